EXPORTS = {
    "tfcore.api.grids": {"tf": "meshgrid repeat unravel_index"},
    "tfcore.ops.blocks": {
        "tf": "batch_to_space required_space_to_batch_paddings",
        "tf tf.manip": "batch_to_space_nd space_to_batch_nd",
        "tf tf.nn": "depth_to_space space_to_batch space_to_depth",
    },
    "tfcore.ops.diagonals": {
        "tf": """diag diag_part eye matrix_band_part matrix_diag matrix_diag_part
            matrix_set_diag""",
        "tf.linalg": """band_part=matrix_band_part diag=matrix_diag diag_part=matrix_diag_part eye
            set_diag=matrix_set_diag tensor_diag=diag tensor_diag_part=diag_part""",
    },
    "tfcore.ops.filling": {
        "tf": "fill lin_space=linspace linspace one_hot ones ones_like range zeros zeros_like",
    },
    "tfcore.ops.gathering": {
        "tf": """batch_gather dynamic_stitch gather tensor_scatter_add=tensor_scatter_nd_add
            tensor_scatter_nd_add tensor_scatter_nd_sub tensor_scatter_nd_update
            tensor_scatter_sub=tensor_scatter_nd_sub
            tensor_scatter_update=tensor_scatter_nd_update""",
        "tf tf.manip": "gather_nd scatter_nd",
    },
    "tfcore.ops.joining": {"tf": "concat parallel_stack split stack unstack"},
    "tfcore.ops.masking": {
        "tf": """boolean_mask dynamic_partition sequence_mask setdiff1d unique unique_with_counts
            where where_v2""",
    },
    "tfcore.ops.padding": {
        "tf": "broadcast_to pad reverse_sequence reverse_v2=reverse",
        "tf tf.manip": "reverse roll tile",
    },
    "tfcore.ops.shaping": {
        "tf": """broadcast_dynamic_shape broadcast_static_shape ensure_shape expand_dims rank shape
            shape_n size squeeze transpose""",
        "tf tf.linalg": "matrix_transpose",
        "tf tf.manip": "reshape",
        "tf tf.math": "invert_permutation",
        "tf.linalg": "transpose=matrix_transpose",
    },
    "tfcore.ops.slicing": {"tf": "newaxis slice strided_slice"},
}
