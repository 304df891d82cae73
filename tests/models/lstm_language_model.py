"""Stacked LSTMs, run in a loop, that predict the next word. Gradients are clipped by their norm."""

from types import SimpleNamespace

import numpy as np

SIZES = {
    "small": {"batch": 4, "length": 6, "vocabulary": 9, "width": 5},
    "large": {"batch": 20, "length": 35, "vocabulary": 10000, "width": 200},
}


def build(tf, batch, length, vocabulary, width):
    words = tf.placeholder(tf.int32, [batch, None])
    inputs = tf.nn.embedding_lookup(
        tf.get_variable("embedding", [vocabulary, width]), words[:, :-1]
    )
    cell = tf.nn.rnn_cell.MultiRNNCell([tf.nn.rnn_cell.BasicLSTMCell(width) for _ in range(2)])
    states, last = tf.nn.dynamic_rnn(cell, inputs, initial_state=cell.zero_state(batch, tf.float32))
    loss = tf.losses.sparse_softmax_cross_entropy(words[:, 1:], tf.layers.dense(states, vocabulary))
    weights = tf.trainable_variables()
    gradients, _ = tf.clip_by_global_norm(tf.gradients(loss, weights), 0.25)
    train_op = tf.train.GradientDescentOptimizer(1.0).apply_gradients(zip(gradients, weights))

    def feed(step):
        return {words: np.random.RandomState(step).zipf(1.5, (batch, length + 1)) % vocabulary}

    return SimpleNamespace(train_op=train_op, loss=loss, outputs={"last": last[-1].h}, feed=feed)
