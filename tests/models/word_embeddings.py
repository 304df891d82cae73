"""Skip-gram word vectors with noise-contrastive estimation. Every update is sparse."""

from types import SimpleNamespace

import numpy as np

SIZES = {
    "small": {"batch": 8, "vocabulary": 20, "width": 4, "negatives": 3},
    "large": {"batch": 128, "vocabulary": 50000, "width": 128, "negatives": 64},
}


def build(tf, batch, vocabulary, width, negatives):
    words = tf.placeholder(tf.int32, [batch])
    neighbours = tf.placeholder(tf.int64, [batch, 1])
    noise = tf.placeholder(tf.int64, [negatives])
    vectors = tf.get_variable("vectors", [vocabulary, width])
    expected = negatives / vocabulary
    losses = tf.nn.nce_loss(
        tf.get_variable("weights", [vocabulary, width]),
        tf.get_variable("biases", [vocabulary]),
        neighbours,
        tf.nn.embedding_lookup(vectors, words),
        negatives,
        vocabulary,
        sampled_values=(noise, tf.fill([batch, 1], expected), tf.fill([negatives], expected)),
    )
    loss = tf.reduce_mean(losses)
    train_op = tf.train.AdagradOptimizer(0.5).minimize(loss)
    unit = tf.nn.l2_normalize(vectors, 1)
    similarity = tf.matmul(unit[:2], unit, transpose_b=True)

    def feed(step):
        random = np.random.RandomState(step)
        chosen = random.zipf(1.3, batch) % vocabulary
        nearby = (chosen + random.randint(1, 3, batch)) % vocabulary
        drawn = random.randint(vocabulary, size=negatives)
        return {words: chosen, neighbours: nearby[:, None], noise: drawn}

    outputs = {"similarity": similarity}
    return SimpleNamespace(train_op=train_op, loss=loss, outputs=outputs, feed=feed)
