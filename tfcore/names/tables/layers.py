EXPORTS = {
    "tfcore.api.layers.base": {"tf.layers tf.python.layers.base": "InputSpec Layer"},
    "tfcore.api.layers.core": {"tf.layers": "Dense"},
}

INCLUDES = {"tf.python.layers.core": "tf.layers"}
