"""What recorded answers cannot show: how often array ops are traced, and where we go further."""

import itertools

import numpy as np
import pytest

import tfcore as tf
from tfcore.graph import lowering
from tfcore.graph.opdef import HostOp

DATA = np.arange(60, dtype=np.float32).reshape(10, 3, 2)


@pytest.fixture
def lowered(monkeypatch):
    """The ops that have been lowered, which grows with every trace."""
    ops, lower = [], lowering.lower
    monkeypatch.setattr(lowering, "lower", lambda op, *rest: ops.append(op) or lower(op, *rest))
    return ops


@pytest.mark.parametrize(
    ("build", "key"),
    [
        (lambda x, i: x[i], lambda i: np.s_[i]),
        (lambda x, i: x[-1 - i, 1:, 0], lambda i: np.s_[-1 - i, 1:, 0]),
        (lambda x, i: x[i : i + 2], lambda i: np.s_[i : i + 2]),
        (lambda x, i: x[2 * i : 2 * i + 2, ..., 1], lambda i: np.s_[2 * i : 2 * i + 2, ..., 1]),
        (lambda x, i: tf.slice(x, [i, 0, 1], [3, -1, 1]), lambda i: np.s_[i : i + 3, :, 1:]),
    ],
)
def test_a_moving_slice_and_its_gradient_are_traced_once(build, key, engine, lowered):
    x, i = tf.placeholder(tf.float32, [None, 3, 2]), tf.placeholder(tf.int32, [])
    part = build(x, i)
    fetches = [part, *tf.gradients(part * part / 2, x)]
    with tf.Session() as session:
        session.run(fetches, {x: DATA, i: 0})
        assert lowered
        lowered.clear()
        for at in range(1, 5):
            found, slope = session.run(fetches, {x: DATA, i: at})
            expected = np.zeros_like(DATA)
            expected[key(at)] = DATA[key(at)]
            np.testing.assert_array_equal(found, DATA[key(at)], strict=True)
            np.testing.assert_array_equal(slope, expected)
    assert not lowered


def test_fed_bounds_mean_what_they_do_in_numpy(engine):
    start, stop = tf.placeholder(tf.int32, []), tf.placeholder(tf.int64, [])
    part = tf.constant(DATA)[None, ..., start:stop, :]
    with tf.Session() as session:
        for first, last in itertools.product(range(-4, 5), repeat=2):
            found = session.run(part, {start: first, stop: last})
            np.testing.assert_array_equal(found, DATA[None, ..., first:last, :], strict=True)


def test_random_crops_are_traced_once(engine, lowered):
    x = tf.placeholder(tf.float32, [None, 3, 2])
    crop = tf.random_crop(x, [tf.shape(x)[0] // 2, 2, 2], seed=1)
    with tf.Session() as session:
        session.run(crop, {x: DATA})
        lowered.clear()
        corners = {session.run(crop, {x: DATA})[0, 0, 0] for _ in range(20)}
    assert len(corners) > 5
    assert not lowered


def test_gradients_of_rearranging_need_no_host_op():
    x = tf.placeholder(tf.float32, None)
    y = tf.transpose(tf.tile(tf.concat([x, x[1:]], -1), [2, 1]))
    tf.gradients(tf.gather(tf.slice(y, [1, 0], [-1, 2]), [0], axis=1), x)
    operations = tf.get_default_graph().get_operations()
    assert not [op for op in operations if isinstance(op.definition, HostOp)]


def test_gather_gradient_with_batch_axes_and_unknown_rank(engine):
    x, axis = tf.placeholder(tf.float32), tf.placeholder(tf.int32, [])
    picked = tf.gather(x, [[2, 2], [0, 1]], axis=axis, batch_dims=1)
    slope = tf.Session().run(tf.gradients(picked, x)[0], {x: np.zeros((2, 2, 3)), axis: -1})
    assert slope.tolist() == [[[0, 0, 2]] * 2, [[1, 1, 0]] * 2]


def test_an_index_out_of_range_is_named(engine):
    i = tf.placeholder(tf.int32, [])
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"\[-3, 3\) on axis 1, got 3"):
        tf.Session().run(tf.constant(DATA)[:, i], {i: 3})


def test_other_diagonals_are_refused_and_not_ignored():
    with pytest.raises(NotImplementedError, match="k=0"):
        tf.matrix_diag([1, 2], k=1)


def test_unseeded_streams_differ_between_ops_runs_and_sessions(engine):
    samplers = tf.random_uniform, tf.random_uniform, tf.random_normal, tf.truncated_normal
    samples = [sample([8]) for sample in samplers]
    sessions = tf.Session(), tf.Session()
    drawn = [value.tobytes() for session in sessions * 2 for value in session.run(samples)]
    assert len(set(drawn)) == len(drawn)


def test_rejection_samplers_finish_on_impossible_parameters(engine):
    gammas, counts = tf.Session().run(
        [tf.random_gamma([], [-1, 0, np.nan]), tf.random_poisson([-1, np.inf, np.nan], [])]
    )
    assert np.isnan(gammas).all()
    np.testing.assert_array_equal(counts, [0, np.inf, np.nan])
