"""A two-layer graph convolutional network, whose features and adjacency are fed sparse."""

from types import SimpleNamespace

import numpy as np

SIZES = {
    "small": {"nodes": 12, "features": 10, "per_node": 2, "width": 4},
    "large": {"nodes": 20000, "features": 1500, "per_node": 10, "width": 64},
}
CLASSES = 3


def _random_rows(random, rows, columns, per_row):
    """A sparse matrix whose rows each add up to 1, as indices, values and shape."""
    pairs = np.stack(
        [np.arange(rows).repeat(per_row), random.randint(columns, size=rows * per_row)]
    )
    indices = np.unique(pairs.T, axis=0)
    values = 1 / np.bincount(indices[:, 0])[indices[:, 0]]
    return indices, values.astype(np.float32), (rows, columns)


def build(tf, nodes, features, per_node, width):
    random = np.random.RandomState(0)
    x, adjacency = tf.sparse_placeholder(tf.float32), tf.sparse_placeholder(tf.float32)
    labels, is_known = tf.placeholder(tf.int32, [None]), tf.placeholder(tf.float32, [None])
    first = tf.get_variable("first", [features, width])
    second = tf.get_variable("second", [width, CLASSES])
    hidden = tf.sparse_tensor_dense_matmul(adjacency, tf.sparse_tensor_dense_matmul(x, first))
    logits = tf.sparse_tensor_dense_matmul(adjacency, tf.matmul(tf.nn.relu(hidden), second))
    losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits)
    loss = tf.reduce_sum(losses * is_known) / tf.reduce_sum(is_known) + 5e-4 * tf.nn.l2_loss(first)
    train_op = tf.train.AdamOptimizer(0.05).minimize(loss)
    whole_graph = {
        x: _random_rows(random, nodes, features, per_node),
        adjacency: _random_rows(random, nodes, nodes, per_node),
        labels: random.randint(CLASSES, size=nodes),
        is_known: np.arange(nodes) % 3 > 0,
    }
    return SimpleNamespace(
        train_op=train_op, loss=loss, outputs={"logits": logits}, feed=lambda step: whole_graph
    )
