"""A tagger: embeddings, a bidirectional LSTM over rows of unequal length, and a CRF."""

from types import SimpleNamespace

import numpy as np

SIZES = {
    "small": {"batch": 4, "length": 7, "words": 20, "width": 6, "tags": 4},
    "large": {"batch": 32, "length": 50, "words": 5000, "width": 100, "tags": 10},
}


def build(tf, batch, length, words, width, tags):
    tokens = tf.placeholder(tf.int32, [None, None])
    labels = tf.placeholder(tf.int32, [None, None])
    lengths = tf.placeholder(tf.int32, [None])

    embedded = tf.nn.embedding_lookup(tf.get_variable("embedding", [words, width]), tokens)
    cells = [tf.nn.rnn_cell.LSTMCell(width) for _ in range(2)]
    both, _ = tf.nn.bidirectional_dynamic_rnn(*cells, embedded, lengths, dtype=tf.float32)
    scores = tf.layers.dense(tf.concat(both, 2), tags)
    likelihood, transitions = tf.contrib.crf.crf_log_likelihood(scores, labels, lengths)
    loss = -tf.reduce_mean(likelihood)
    best, best_score = tf.contrib.crf.crf_decode(scores, transitions, lengths)

    def feed(step):
        random = np.random.RandomState(step)
        text = random.randint(0, words, (batch, length))
        counts = np.append(length, random.randint(1, length + 1, batch - 1))
        return {tokens: text, labels: text % tags, lengths: counts}

    return SimpleNamespace(
        train_op=tf.train.AdamOptimizer(0.02).minimize(loss),
        loss=loss,
        outputs={"tags": best, "score": best_score},
        feed=feed,
    )
