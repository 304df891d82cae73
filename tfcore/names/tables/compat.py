EXPORTS = {
    "tfcore.api.behavior": {
        "tf": """disable_control_flow_v2=keep_v1_behavior disable_eager_execution=keep_v1_behavior
            disable_tensor_equality=keep_v1_behavior disable_v2_behavior=keep_v1_behavior
            disable_v2_tensorshape=keep_v1_behavior
            enable_eager_execution=refuse_v2_behavior enable_tensor_equality=refuse_v2_behavior
            enable_v2_behavior=refuse_v2_behavior enable_v2_tensorshape=refuse_v2_behavior
            control_flow_v2_enabled=has_v2_behavior""",
        "tf tf.python.eager.context": "executing_eagerly=has_v2_behavior",
        "tf.python.framework.ops": "executing_eagerly_outside_functions=has_v2_behavior",
    },
    "tfcore.api.compat": {
        "tf.compat": """as_bytes as_str=as_text as_str_any as_text bytes_or_text_types
            complex_types integral_types path_to_str real_types""",
    },
    "tfcore.graph.shapes": {"tf.compat": "dimension_at_index dimension_value"},
    "tfcore.graph.versions": {
        "tf": """__compiler_version__=COMPILER_VERSION __git_version__=GIT_VERSION
            __version__=VERSION""",
        "tf tf.version": """COMPILER_VERSION GIT_VERSION GRAPH_DEF_VERSION
            GRAPH_DEF_VERSION_MIN_CONSUMER GRAPH_DEF_VERSION_MIN_PRODUCER VERSION""",
    },
}

INCLUDES = {"tf.compat.v1": "tf"}
