"""Reverses sequences: a GRU encoder, an LSTM decoder with attention, and beam search."""

from types import SimpleNamespace

import numpy as np

SIZES = {
    "small": {"batch": 4, "length": 6, "words": 9, "width": 8},
    "large": {"batch": 32, "length": 30, "words": 2000, "width": 128},
}
START, END, BEAMS = 0, 1, 3


def build(tf, batch, length, words, width):
    seq2seq, cells = tf.contrib.seq2seq, tf.nn.rnn_cell
    source = tf.placeholder(tf.int32, [None, None])
    target = tf.placeholder(tf.int32, [None, None])
    lengths = tf.placeholder(tf.int32, [None])
    starts = tf.fill(tf.shape(lengths), START)

    table = tf.get_variable("embedding", [words, width])
    embedded = tf.nn.embedding_lookup(table, source)
    encoded = tf.nn.dynamic_rnn(cells.GRUCell(width), embedded, lengths, dtype=tf.float32)

    def decoder_parts(memory, summary, counts):
        attention = seq2seq.BahdanauAttention(width, memory, counts)
        cell = seq2seq.AttentionWrapper(cells.LSTMCell(width), attention, width)
        state = cell.zero_state(tf.size(counts), tf.float32)
        state = state.clone(cell_state=cells.LSTMStateTuple(summary, summary))
        return cell, state, tf.layers.Dense(words, name="logits")

    with tf.variable_scope("decode"):
        cell, state, layer = decoder_parts(*encoded, lengths)
        shifted = tf.concat([starts[:, None], target[:, :-1]], 1)
        helper = seq2seq.TrainingHelper(tf.nn.embedding_lookup(table, shifted), lengths)
        taught, _, _ = seq2seq.dynamic_decode(seq2seq.BasicDecoder(cell, helper, state, layer))
    weights = tf.sequence_mask(lengths, dtype=tf.float32)
    loss = seq2seq.sequence_loss(taught.rnn_output, target, weights)

    with tf.variable_scope("decode", reuse=True):
        cell, state, layer = decoder_parts(*seq2seq.tile_batch((*encoded, lengths), BEAMS))
        search = seq2seq.BeamSearchDecoder(cell, table, starts, END, state, BEAMS, layer, 0.6)
        found, last, _ = seq2seq.dynamic_decode(search, maximum_iterations=length)

    gradients, variables = zip(*tf.train.AdamOptimizer().compute_gradients(loss))
    clipped, _ = tf.clip_by_global_norm(gradients, 1.0)

    def feed(step):
        random = np.random.RandomState(step)
        text = random.randint(2, words, (batch, length))
        counts = np.append(length, random.randint(2, length + 1, batch - 1))
        answers = np.full_like(text, END)
        for row, count in enumerate(counts):
            answers[row, : count - 1] = text[row, : count - 1][::-1]
        return {source: text, target: answers, lengths: counts}

    return SimpleNamespace(
        train_op=tf.train.AdamOptimizer(0.01).apply_gradients(zip(clipped, variables)),
        loss=loss,
        outputs={"ids": found.predicted_ids, "log_probs": last.log_probs, "lengths": last.lengths},
        feed=feed,
    )
