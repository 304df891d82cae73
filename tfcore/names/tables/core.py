EXPORTS = {
    "tfcore.graph.composite": {
        "tf": "IndexedSlices SparseTensor SparseTensorValue is_tensor",
        "tf.sparse": "SparseTensor",
    },
    "tfcore.graph.constant": {"tf": "constant"},
    "tfcore.graph.conversion": {"tf": "convert_to_tensor register_tensor_conversion_function"},
    "tfcore.graph.defaults": {
        "tf": """add_to_collection add_to_collections colocate_with control_dependencies device
            get_collection get_collection_ref get_default_graph init_scope name_scope
            container reset_default_graph""",
    },
    "tfcore.graph.device_spec": {"tf": "DeviceSpec"},
    "tfcore.graph.dtypes": {
        "tf tf.dtypes": """DType as_dtype bfloat16 bool complex128 complex64 double float16 float32
            float64 half int16 int32 int64 int8 qint16 qint32 qint8 quint16 quint8 resource string
            uint16 uint32 uint64 uint8 variant""",
    },
    "tfcore.graph.errors": {"tf": "OpError", "tf.errors": "*"},
    "tfcore.graph.folding": {"tf": "get_static_value=constant_value"},
    "tfcore.graph.graph": {"tf": "Graph"},
    "tfcore.graph.keys": {"tf": "GraphKeys"},
    "tfcore.graph.nest": {
        "tf.nest": "assert_same_structure flatten is_nested map_structure pack_sequence_as",
    },
    "tfcore.graph.operation": {"tf": "Operation"},
    "tfcore.graph.shapes": {"tf": "Dimension TensorShape dimension_at_index dimension_value"},
    "tfcore.graph.stacks": {"tf": "get_default_session"},
    "tfcore.graph.tensor": {"tf": "Tensor"},
    "tfcore.ops.autodiff": {
        "tf": """AggregationMethod NoGradient NotDifferentiable=NoGradient RegisterGradient
            UnconnectedGradients gradients""",
    },
    "tfcore.ops.basic": {
        "tf": """group identity identity_n no_op placeholder placeholder_with_default
            sparse_placeholder stop_gradient tuple=make_tuple""",
        "tf.sparse": "placeholder=sparse_placeholder",
    },
    "tfcore.runtime.backends": {"tf": "register_backend set_default_backend"},
    "tfcore.runtime.session": {"tf": "InteractiveSession Session"},
}
