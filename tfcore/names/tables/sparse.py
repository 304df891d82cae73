_COMPOSED = """add fill_empty_rows mask maximum merge minimum reduce_max reduce_max_sparse
    reduce_sum reduce_sum_sparse reset_shape retain segment_mean segment_sqrt_n segment_sum slice
    softmax split to_indicator transpose"""

EXPORTS = {
    "tfcore.api.nn.sparse_embeddings": {
        "tf.nn": "embedding_lookup_sparse safe_embedding_lookup_sparse"
    },
    "tfcore.api.sparse": {
        "tf": "sparse_matmul=mostly_zero_matmul "
        + " ".join(f"sparse_{name}={name}" for name in _COMPOSED.split()),
        "tf.sparse": f"expand_dims eye from_dense {_COMPOSED}",
    },
    "tfcore.ops.sparse_dense": {
        "tf": "sparse_tensor_dense_matmul sparse_tensor_to_dense sparse_to_dense",
        "tf.sparse": """matmul=sparse_tensor_dense_matmul to_dense=sparse_tensor_to_dense
            sparse_dense_matmul=sparse_tensor_dense_matmul""",
    },
    "tfcore.ops.sparse_layout": {
        "tf": "convert_to_tensor_or_sparse_tensor sparse_concat sparse_reorder sparse_reshape",
        "tf.sparse": "concat=sparse_concat reorder=sparse_reorder reshape=sparse_reshape",
    },
}
