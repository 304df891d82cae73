"""What TensorFlow's recorded answers cannot show of checks, printing, RNNs and CTC."""

import itertools

import numpy as np
import pytest

import tfcore as tf


def test_print_writes_to_standard_error_the_first_n_times(engine, capsys):
    x = tf.placeholder(tf.float32, [2, 2])
    y = tf.Print(x, [x / 3, "text", tf.size(x)], "seen: ", first_n=2)
    with tf.Session() as session:
        for _ in range(3):
            session.run(y, {x: [[1, 2], [3, 4]]})
    line = "seen: [[0.333333343 0.666666687][1...]...][text][4]\n"
    assert capsys.readouterr().err == line * 2


def test_a_failed_assertion_shows_its_message_and_data(engine):
    x = tf.placeholder(tf.int32, [2], name="x")
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"\[sign\].*\(x:0\) = \] \[1 -2\]"):
        tf.Session().run(tf.assert_positive(x, message="sign"), {x: [1, -2]})


def test_a_py_func_cannot_change_what_was_fed(engine):
    x, given = tf.placeholder(tf.float64, [2]), np.ones(2)
    cleared = tf.py_func(lambda array: np.multiply(array, 0, out=array), [x], tf.float64)
    assert tf.Session().run(cleared, {x: given}).tolist() == [0, 0]
    assert given.tolist() == [1, 1]


def test_a_case_of_many_branches_does_not_nest_deeply(engine):
    x = tf.placeholder(tf.int32, [])
    y = tf.case([(x <= k, lambda k=k: tf.constant(k)) for k in range(400)])
    assert tf.Session().run(y, {x: 321}) == 321


def test_an_rnn_over_no_steps_gives_its_first_state(engine):
    x = tf.placeholder(tf.float32, [None, None, 3])
    results = tf.nn.dynamic_rnn(tf.nn.rnn_cell.GRUCell(4), x, dtype=tf.float32)
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        outputs, state = session.run(results, {x: np.ones((2, 0, 3))})
    assert outputs.shape == (2, 0, 4)
    assert state.tolist() == [[0] * 4] * 2


@pytest.mark.parametrize("labels", [[], [1], [2, 2], [1, 2, 1]])
def test_ctc_loss_sums_every_path_and_ignores_padding(engine, labels):
    logits = np.random.RandomState(0).randn(5, 1, 3)
    chances = np.exp(logits[:, 0]) / np.exp(logits[:, 0]).sum(1, keepdims=True)
    total = sum(
        chances[range(4), path].prod()
        for path in itertools.product(range(3), repeat=4)
        if [label for label, _ in itertools.groupby(path) if label] == labels
    )
    x = tf.placeholder(tf.float64, logits.shape)
    loss = tf.nn.ctc_loss_v2([[*labels, 0]], x, [len(labels)], [4])
    found, (gradient,) = tf.Session().run([loss, tf.gradients(loss, x)], {x: logits})
    assert found == pytest.approx([-np.log(total)])
    assert gradient[:4].all() and not gradient[4].any()
