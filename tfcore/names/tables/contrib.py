_FRAMEWORK = "tf.contrib.framework tf.contrib.slim"
_LAYERS = "tf.contrib.layers"
_OPS = "tf.contrib.framework.python.ops"
_INNER = "tf.contrib.layers.python.layers"

EXPORTS = {
    "tfcore.api.assertions": {"tf.contrib.framework": "assert_same_float_dtype assert_scalar"},
    "tfcore.api.branching": {f"{_INNER}.utils": "smart_cond static_cond=smart_cond"},
    "tfcore.api.contrib.arg_scopes": {
        _FRAMEWORK: "add_arg_scope arg_scope arg_scope_func_key current_arg_scope has_arg_scope",
    },
    "tfcore.api.contrib.external_optimizer": {"tf.contrib.opt": "*"},
    "tfcore.api.contrib.hparams": {
        "tf.contrib.training tf.contrib.training.python.training.hparam": "HParams parse_values",
    },
    "tfcore.api.contrib.initializers": {
        _LAYERS: """variance_scaling_initializer xavier_initializer
            xavier_initializer_conv2d=xavier_initializer""",
    },
    "tfcore.api.contrib.learning": {"tf.contrib.slim.learning": "train train_step"},
    "tfcore.api.contrib.losses": {"tf.contrib.losses": "*"},
    "tfcore.api.contrib.model_analyzer": {"tf.contrib.slim.model_analyzer": "*"},
    "tfcore.api.contrib.normalization": {_LAYERS: "batch_norm group_norm instance_norm layer_norm"},
    "tfcore.api.contrib.outputs": {f"{_INNER}.utils": "*"},
    "tfcore.api.contrib.regularizers": {
        _LAYERS: """apply_regularization l1_l2_regularizer l1_regularizer l2_regularizer
            sum_regularizer""",
    },
    "tfcore.api.contrib.summaries": {
        _LAYERS: """summarize_activation summarize_activations summarize_biases
            summarize_collection summarize_tensor summarize_tensors summarize_variables
            summarize_weights""",
    },
    "tfcore.api.contrib.training": {
        _LAYERS: "OPTIMIZER_CLS_NAMES OPTIMIZER_SUMMARIES optimize_loss",
        "tf.contrib.slim.learning": "create_train_op=create_slim_train_op",
        "tf.contrib.training": "create_train_op",
        "tf.contrib.slim.learning tf.contrib.training": """add_gradients_summaries
            clip_gradient_norms multiply_gradients""",
    },
    "tfcore.api.contrib.variables": {_FRAMEWORK: "*"},
    "tfcore.api.contrib.weighted": {
        _LAYERS: """bias_add conv1d=convolution1d conv2d=convolution2d conv3d=convolution3d
            conv2d_transpose=convolution2d_transpose conv3d_transpose=convolution3d_transpose
            convolution convolution1d convolution2d convolution3d convolution2d_transpose
            convolution3d_transpose elu embed_sequence embedding_lookup_unique fully_connected
            linear relu relu6 separable_conv2d=separable_convolution2d separable_convolution2d""",
    },
    "tfcore.api.contrib.weightless": {
        _LAYERS: """avg_pool2d avg_pool3d dropout flatten max_pool2d max_pool3d maxout
            one_hot_encoding pool repeat softmax stack unit_norm""",
    },
    "tfcore.api.losses": {
        "tf.contrib.losses": "get_losses get_regularization_losses get_total_loss",
    },
    "tfcore.api.train.global_steps": {
        _FRAMEWORK: """assert_global_step create_global_step get_global_step
            get_or_create_global_step""",
    },
    "tfcore.graph.composite": {"tf.contrib.framework": "is_tensor"},
    "tfcore.graph.defaults": {"tf.contrib.framework": "get_name_scope"},
    "tfcore.graph.folding": {f"tf.contrib.util {_INNER}.utils": "constant_value"},
    "tfcore.graph.serialization": {"tf.contrib.util": "make_ndarray make_tensor_proto"},
    "tfcore.ops.sorting": {"tf.contrib.framework": "argsort sort"},
}

INCLUDES = {
    "tf.contrib.slim": f"{_LAYERS} tf.contrib.framework",
    "tf.contrib.slim.losses": "tf.contrib.losses",
    "tf.contrib.slim.utils": f"{_INNER}.utils",
    f"""{_INNER} {_INNER}.initializers {_INNER}.layers {_INNER}.normalization {_INNER}.optimizers
    {_INNER}.regularizers tf.contrib.slim.initializers tf.contrib.slim.layers
    tf.contrib.slim.regularizers""": _LAYERS,
    f"{_OPS} {_OPS}.variables tf.contrib.slim.variables": "tf.contrib.framework",
}
