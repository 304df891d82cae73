EXPORTS = {
    "tfcore.api.branching": {
        "tf.python.layers.utils": "constant_value=smart_constant_value smart_cond",
    },
    "tfcore.api.initializers": {
        "tf.keras.initializers": """Constant Identity Initializer Ones Orthogonal VarianceScaling
            Zeros constant=Constant glorot_normal=GlorotNormal glorot_uniform=GlorotUniform
            he_normal he_uniform identity=Identity lecun_normal lecun_uniform ones=Ones
            orthogonal=Orthogonal zeros=Zeros""",
    },
    "tfcore.api.layers.base": {"tf.layers": "InputSpec Layer"},
    "tfcore.api.layers.by_name": {
        "tf.keras.activations": "get=activation",
        "tf.keras.initializers": "get=initializer",
        "tf.keras.regularizers": "get=regularizer",
    },
    "tfcore.api.layers.convolutional": {
        "tf.layers": """Conv1D Conv2D Conv2DTranspose Conv3D Conv3DTranspose SeparableConv1D
            SeparableConv2D""",
    },
    "tfcore.api.layers.core": {"tf.layers": "Dense Dropout Flatten"},
    "tfcore.api.layers.functions": {"tf.layers": "*"},
    "tfcore.api.layers.keras": {
        "tf.keras.initializers": """RandomNormal RandomUniform TruncatedNormal normal=RandomNormal
            random_normal=RandomNormal random_uniform=RandomUniform
            truncated_normal=TruncatedNormal uniform=RandomUniform""",
        "tf.keras.regularizers": "L1L2 l1 l1_l2 l2",
    },
    "tfcore.api.layers.normalization": {"tf.layers": "BatchNormalization"},
    "tfcore.api.layers.pooling": {
        "tf.layers": """AveragePooling1D AveragePooling2D AveragePooling3D MaxPooling1D MaxPooling2D
            MaxPooling3D""",
    },
}

INCLUDES = {
    """tf.python.layers.base tf.python.layers.convolutional tf.python.layers.core
    tf.python.layers.layers tf.python.layers.normalization tf.python.layers.pooling""": "tf.layers",
    "tf.contrib.keras.initializers tf.python.keras.initializers": "tf.keras.initializers",
    "tf.contrib.keras.regularizers tf.python.keras.regularizers": "tf.keras.regularizers",
}
