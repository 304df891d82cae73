"""tf.contrib.seq2seq and tf.contrib.legacy_seq2seq."""

import itertools

import numpy as np

from feeding import fed, run, uniform
from recurrent import described, loosely_fed, sequences


def _described(tf, decoded, gradients=True):
    # tfcore knows more of the other results' static shapes than TensorFlow does.
    found = described(tf, decoded, gradients)
    return {**found, "shapes": found["shapes"][0]}


def _decode(tf, cell, helper, state, **options):
    seq2seq = tf.contrib.seq2seq
    decoder = seq2seq.BasicDecoder(cell, helper, state, tf.layers.Dense(5))
    return seq2seq.dynamic_decode(decoder, parallel_iterations=1, **options)


def _attention_case(make, **options):
    def case(tf):
        seq2seq, memory = tf.contrib.seq2seq, sequences(tf, 2, 4, 2)
        mechanism = make(seq2seq, (3, memory, loosely_fed(tf, [4, 2])))
        cell = seq2seq.AttentionWrapper(tf.nn.rnn_cell.GRUCell(3), mechanism, **options)
        helper = seq2seq.TrainingHelper(sequences(tf, 2, 4, 2, seed=1), loosely_fed(tf, [2, 3]))
        state = cell.zero_state(tf.shape(memory)[0], tf.float32).clone(cell_state=memory[:, :3, 0])
        results = tf.nest.flatten(_decode(tf, cell, helper, state, impute_finished=True))
        return _described(tf, [x.stack() if hasattr(x, "stack") else x for x in results])

    return case


bahdanau = _attention_case(lambda s, given: s.BahdanauAttention(*given), alignment_history=True)
normed_bahdanau = _attention_case(
    lambda s, given: s.BahdanauAttention(*given, True), output_attention=False
)
scaled_luong = _attention_case(
    lambda s, given: s.LuongAttention(*given, True), attention_layer_size=4, name="attention"
)
two_mechanisms = _attention_case(
    lambda s, given: [s.LuongAttention(*given, False, s.hardmax), s.BahdanauAttention(*given)],
    attention_layer_size=[2, 3],
)
monotonic_bahdanau = _attention_case(
    lambda s, given: s.BahdanauMonotonicAttention(*given, score_bias_init=-1.0)
)
monotonic_luong = _attention_case(
    lambda s, given: s.LuongMonotonicAttention(*given, mode="recursive")
)
hard_monotonic = _attention_case(lambda s, given: s.LuongMonotonicAttention(*given, mode="hard"))


def a_memory_of_another_batch(tf):
    seq2seq = tf.contrib.seq2seq
    mechanism = seq2seq.LuongAttention(3, sequences(tf, 1, 4, 2))
    cell = seq2seq.AttentionWrapper(tf.nn.rnn_cell.GRUCell(3), mechanism)
    described(tf, cell(tf.ones([2, 1]), cell.zero_state(2, tf.float32))[0])


def _helper_case(make, **options):
    def case(tf):
        table, cell = tf.get_variable("table", [5, 5]) * 3, tf.nn.rnn_cell.GRUCell(3)
        given = sequences(tf, 3, 4, 5, unknown=0), fed(tf, np.int32([4, 0, 2]))
        helper = make(tf, tf.contrib.seq2seq, table, given)
        return _described(tf, _decode(tf, cell, helper, uniform(tf, 3, 3), **options))

    return case


training = _helper_case(lambda tf, s, table, given: s.TrainingHelper(*given))
training_cut_short = _helper_case(
    lambda tf, s, table, given: s.TrainingHelper(*given),
    maximum_iterations=3,
    output_time_major=True,
)
training_past_the_inputs = _helper_case(
    lambda tf, s, table, given: s.TrainingHelper(given[0], given[1] + 1)
)
greedy = _helper_case(
    lambda tf, s, table, given: s.GreedyEmbeddingHelper(table, [0, 1, 2], 3), maximum_iterations=5
)
sampled = _helper_case(
    lambda tf, s, table, given: s.SampleEmbeddingHelper(table, [0, 1, 2], 3, 2.0, seed=1),
    maximum_iterations=5,
)
scheduled_embedding = _helper_case(
    lambda tf, s, table, given: s.ScheduledEmbeddingTrainingHelper(*given, table, 0.5, False, 1, 2)
)
scheduled_output = _helper_case(
    lambda tf, s, table, given: s.ScheduledOutputTrainingHelper(
        *given, 0.5, seed=1, next_inputs_fn=tf.tanh, auxiliary_inputs=given[0]
    )
)
inference = _helper_case(
    lambda tf, s, table, given: s.InferenceHelper(
        tf.tanh, [5], tf.float32, table[:3], lambda x: x[:, 0] > 0.5
    ),
    maximum_iterations=3,
)


def _beam_case(end_token, **options):
    def case(tf):
        seq2seq = tf.contrib.seq2seq
        memory, lengths = seq2seq.tile_batch((sequences(tf, 2, 4, 2), loosely_fed(tf, [4, 3])), 3)
        mechanism = seq2seq.BahdanauAttention(3, memory, lengths)
        cell = seq2seq.AttentionWrapper(tf.nn.rnn_cell.LSTMCell(3), mechanism, 4, True)
        state, table = cell.zero_state(6, tf.float32), tf.get_variable("table", [5, 2]) * 3
        decoder = seq2seq.BeamSearchDecoder(
            cell, table, [0, 1], end_token, state, 3, tf.layers.Dense(5), **options
        )
        return _described(tf, seq2seq.dynamic_decode(decoder, maximum_iterations=6), False)

    return case


beams_ending_in_1 = _beam_case(1)
beams_ending_in_2 = _beam_case(2, length_penalty_weight=1.5)
beams_ending_in_3 = _beam_case(3, coverage_penalty_weight=0.5)
beams_ending_in_4 = _beam_case(4, length_penalty_weight=0.6, coverage_penalty_weight=0.2)


def one_sentence_with_a_memory_of_unknown_batch(tf):
    seq2seq, table = tf.contrib.seq2seq, tf.get_variable("table", [5, 2])
    mechanism = seq2seq.LuongAttention(3, sequences(tf, 1, 4, 2))
    cell = seq2seq.AttentionWrapper(tf.nn.rnn_cell.GRUCell(3), mechanism)
    helper = seq2seq.GreedyEmbeddingHelper(table, tf.fill([mechanism.batch_size], 0), 1)
    state = cell.zero_state(mechanism.batch_size, tf.float32)
    return _described(tf, _decode(tf, cell, helper, state, maximum_iterations=3))


def gather_tree(tf):
    ids, parents = (
        fed(tf, np.int32(x)) for x in np.random.RandomState(0).randint(0, 4, (2, 5, 3, 4))
    )
    return run(tf, tf.contrib.seq2seq.gather_tree(ids, parents, [9, 3, 0], 2))


def sequence_loss(tf):
    logits, weights = uniform(tf, 2, 3, 4), fed(tf, [[1, 0.5, 0], [2, 0, 0]])
    targets, results = fed(tf, np.int32([[0, 3, 1], [2, 2, 0]])), []
    for flags in itertools.product([False, True], repeat=4):
        try:
            results.append(
                run(tf, tf.contrib.seq2seq.sequence_loss(logits, targets, weights, *flags))
            )
        except ValueError:
            results.append("refused")
    lists = [tf.unstack(x, axis=1) for x in (logits, targets, weights)]
    legacy = tf.contrib.legacy_seq2seq
    losses = [legacy.sequence_loss(*lists, flag, not flag) for flag in (False, True)]
    return results, run(tf, [losses, legacy.sequence_loss_by_example(*lists)])


def _symbols(tf, seed):
    return tf.unstack(fed(tf, np.int32(np.random.RandomState(seed).randint(0, 4, (3, 2)))))


def legacy_decoders(tf):
    legacy, cells = tf.contrib.legacy_seq2seq, tf.nn.rnn_cell
    steps, memory = tf.unstack(uniform(tf, 2, 2, 3)), uniform(tf, 2, 4, 2, seed=1)
    options = {"output_size": 2, "num_heads": 2, "initial_state_attention": True}
    results = [
        legacy.rnn_decoder(steps, steps[0], cells.GRUCell(3), lambda last, at: last * 2 + at),
        legacy.basic_rnn_seq2seq(steps, steps, cells.GRUCell(2)),
        legacy.tied_rnn_seq2seq(steps, steps, cells.GRUCell(2)),
        legacy.attention_decoder(steps, steps[0], memory, cells.GRUCell(3), **options),
    ]
    return described(tf, results)


def legacy_embedding_models(tf):
    legacy, cell = tf.contrib.legacy_seq2seq, tf.nn.rnn_cell.BasicRNNCell
    given, flag = (_symbols(tf, 0), _symbols(tf, 1)), fed(tf, True)
    projection = tf.get_variable("w", [2, 4]), tf.get_variable("b", [4])
    results = [
        legacy.embedding_rnn_seq2seq(*given, cell(2), 4, 4, 3, projection, True),
        legacy.one2many_rnn_seq2seq(
            given[0], {"a": given[1]}, cell(2), {"a": cell(2)}, 4, {"a": 4}, 3, True
        ),
        legacy.embedding_tied_rnn_seq2seq(*given, cell(2), 4, 3, feed_previous=flag),
        legacy.embedding_attention_seq2seq(*given, cell(2), 4, 4, 3, feed_previous=flag),
    ]
    return described(tf, results)


def legacy_buckets(tf):
    legacy, cells = tf.contrib.legacy_seq2seq, tf.nn.rnn_cell
    source, target = _symbols(tf, 0), _symbols(tf, 1)

    def model(x, y):
        cell = cells.MultiRNNCell([cells.BasicLSTMCell(2)])
        return legacy.embedding_attention_seq2seq(x, y, cell, 4, 4, 3)

    weights, buckets = [tf.ones([2])] * 3, [(1, 2), (3, 3)]
    return described(tf, legacy.model_with_buckets(source, target, target, weights, buckets, model))
