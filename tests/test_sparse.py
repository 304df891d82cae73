"""What sparse tensors cost. Their answers are in `cases/sparse.py`."""

import numpy as np

import tfcore as tf
from tfcore.graph.opdef import HostOp


def test_a_training_step_has_no_host_op():
    x, ids = tf.sparse_placeholder(tf.float32), tf.sparse_placeholder(tf.int64)
    table = tf.Variable(tf.ones([5, 3]))
    results = [
        tf.sparse.matmul(tf.sparse.softmax(tf.sparse.transpose(x * table)), table),
        tf.sparse.reduce_sum(x / table, 1),
        tf.nn.embedding_lookup_sparse(table, ids, x),
        tf.nn.safe_embedding_lookup_sparse(table, ids, x, default_id=1),
    ]
    tf.train.AdamOptimizer().minimize(sum(map(tf.reduce_sum, results)))
    ops = tf.get_default_graph().get_operations()
    assert [op.type for op in ops if isinstance(op.definition, HostOp)] == []


def test_the_dense_size_costs_nothing_and_does_not_overflow(engine):
    far = 2**40
    x = tf.sparse_placeholder(tf.float32, [None, None])
    both = tf.sparse.add(x, tf.sparse.transpose(x))
    fetches = both, tf.sparse.softmax(both), tf.sparse.reduce_sum_sparse(both, 0)
    feed = [[far - 1, 0], [0, far - 1], [0, 1]], [1, 2, 3], [far, far]
    total, shares, columns = tf.Session().run(fetches, {x: feed})
    assert total.indices.tolist() == [[0, 1], [0, far - 1], [1, 0], [far - 1, 0]]
    np.testing.assert_allclose(shares.values, [0.5, 0.5, 1, 1])
    assert columns.indices.tolist() == [[0], [1], [far - 1]]
    assert columns.values.tolist() == [6, 3, 3]
