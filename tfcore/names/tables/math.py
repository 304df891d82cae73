EXPORTS = {
    "tfcore.ops.arithmetic": {"tf tf.math": "add add_n multiply negative subtract"},
    "tfcore.ops.matmul": {"tf tf.linalg": "matmul"},
    "tfcore.ops.reductions": {"tf tf.math": "reduce_sum"},
}
