"""An encoder-decoder transformer that learns to copy padded sequences."""

from types import SimpleNamespace

import numpy as np

SIZES = {
    "small": {"batch": 4, "length": 5, "vocabulary": 7, "width": 8, "heads": 2, "depth": 1},
    "large": {"batch": 16, "length": 50, "vocabulary": 4000, "width": 256, "heads": 8, "depth": 3},
}


def build(tf, batch, length, vocabulary, width, heads, depth):
    tokens = tf.placeholder(tf.int32, [None, length])
    is_real = tf.to_float(tf.not_equal(tokens, 0))
    table = tf.get_variable("embedding", [vocabulary, width])
    angles = np.outer(np.arange(length), 1e-4 ** np.linspace(0, 1, width // 2))
    positions = np.hstack([np.sin(angles), np.cos(angles)]).astype(np.float32)

    def embed(ids):
        return tf.nn.embedding_lookup(table, ids) * width**0.5 + positions

    def split_heads(x, name):
        x = tf.layers.dense(x, width, use_bias=False, name=name)
        return tf.transpose(tf.reshape(x, [-1, length, heads, width // heads]), [0, 2, 1, 3])

    def residual(x, change):
        return tf.contrib.layers.layer_norm(x + change, begin_norm_axis=-1)

    def attend(x, memory, is_visible):
        with tf.variable_scope(None, "attention"):
            scores = tf.matmul(split_heads(x, "q"), split_heads(memory, "k"), transpose_b=True)
            weights = tf.nn.softmax(scores * (width / heads) ** -0.5 - 1e9 * (1 - is_visible))
            mixed = tf.transpose(tf.matmul(weights, split_heads(memory, "v")), [0, 2, 1, 3])
            return residual(x, tf.layers.dense(tf.reshape(mixed, [-1, length, width]), width))

    def feed_forward(x):
        with tf.variable_scope(None, "feed_forward"):
            hidden = tf.layers.dense(x, 4 * width, tf.nn.relu)
            return residual(x, tf.layers.conv1d(hidden, width, 1))

    source_mask = is_real[:, None, None, :]
    past_mask = tf.matrix_band_part(tf.ones([length, length]), -1, 0)
    memory, state = embed(tokens), embed(tf.pad(tokens[:, :-1], [[0, 0], [1, 0]]))
    with tf.variable_scope("encoder"):
        for _ in range(depth):
            memory = feed_forward(attend(memory, memory, source_mask))
    with tf.variable_scope("decoder"):
        for _ in range(depth):
            state = feed_forward(attend(attend(state, state, past_mask), memory, source_mask))
    logits = tf.einsum("btd,vd->btv", state, table)
    targets = 0.9 * tf.one_hot(tokens, vocabulary) + 0.1 / vocabulary
    losses = tf.nn.softmax_cross_entropy_with_logits_v2(labels=targets, logits=logits)
    loss = tf.reduce_sum(losses * is_real) / tf.reduce_sum(is_real)
    global_step = tf.train.get_or_create_global_step()
    rate = 0.01 * tf.minimum(1.0, tf.to_float(global_step + 1) / 5)
    train_op = tf.train.AdamOptimizer(rate, beta2=0.98).minimize(loss, global_step)

    def feed(step):
        random = np.random.RandomState(step)
        is_used = np.arange(length) < random.randint(length // 2, length + 1, (batch, 1))
        return {tokens: random.randint(1, vocabulary, (batch, length)) * is_used}

    return SimpleNamespace(train_op=train_op, loss=loss, outputs={"logits": logits}, feed=feed)
