"""Maths that TensorFlow's recorded answers cannot judge, because they are wrong or missing."""

import math

import numpy as np
import pytest

import tfcore as tf

pytestmark = pytest.mark.usefixtures("engine")


def evaluate(function, *arrays):
    feed = {tf.placeholder(array.dtype, array.shape): array for array in arrays}
    with tf.Session() as session:
        return session.run(function(*feed), feed)


def gradient_of(function):
    return lambda x: tf.gradients(function(x), x)[0]


def test_float32_erf_is_accurate_to_two_epsilons():
    x = np.concatenate([np.linspace(-6, 6, 20000), np.geomspace(1e-30, 1, 500)]).astype(np.float32)
    expected = [math.erf(item) for item in x.tolist()]
    np.testing.assert_allclose(evaluate(tf.erf, x), expected, rtol=2 * np.finfo(np.float32).eps)


def test_floor_division_of_every_pair_of_bytes():
    x = np.arange(-127, 128, dtype=np.int8)
    y = np.delete(np.arange(-128, 128, dtype=np.int8), 128)[:, None]
    quotients, remainders = evaluate(lambda x, y: [x // y, x % y], x, y)
    np.testing.assert_array_equal(quotients, x // y)
    np.testing.assert_array_equal(remainders, x % y)


def test_the_mean_of_pixels_does_not_wrap():
    assert evaluate(tf.reduce_mean, np.full(512, 200, np.uint8)) == 200


def test_the_mean_of_many_halves_has_a_gradient():
    slopes = evaluate(gradient_of(tf.reduce_mean), np.ones(2**17, np.float16))
    assert (slopes == 2.0**-17).all()


def test_saturating_stays_below_a_limit_that_floats_round_up():
    found = evaluate(lambda x: tf.saturate_cast(x, tf.int32), np.float32([1e20, -1e20]))
    assert found.tolist() == [2**31 - 128, -(2**31)]


@pytest.mark.parametrize("exponent", [-4, -3, -0.5, 0, 0.5, 1, 5, 8])
def test_constant_exponents_agree_with_pow(exponent):
    x = np.float32([-np.inf, -2.5, -0.0, 0, 1e-3, 1.7, np.inf, np.nan])
    with np.errstate(all="ignore"):
        expected = np.power(x, np.full_like(x, exponent))
    np.testing.assert_allclose(evaluate(lambda x: x**exponent, x), expected, rtol=1e-6)
    np.testing.assert_allclose(evaluate(tf.pow, x, np.float32(exponent)), expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("options", "expected"),
    [({}, [1, 8, 0, 0]), ({"exclusive": True}, [1, 8, 0, 0]), ({"reverse": True}, [0, 0, 0, 4])],
)
def test_cumprod_has_a_gradient_at_zeros(options, expected):
    slopes = evaluate(gradient_of(lambda x: tf.cumprod(x, **options)), np.float32([2, 0, 3, 0]))
    assert slopes.tolist() == expected


@pytest.mark.parametrize(
    "function",
    [
        tf.cumprod,
        tf.linalg.det,
        tf.linalg.sqrtm,
        lambda x: tf.matrix_solve_ls(x[:, :2], x[:, 2:], 0.5),
        lambda x: tf.linalg.tridiagonal_solve(x, x),
        lambda x: tf.unsorted_segment_prod(x, [0, 0, 1], 2),
        lambda x: tf.math.xlogy(x[0], x[1]) + tf.math.xdivy(x[0], x[1]),
        lambda x: tf.math.multiply_no_nan(x[0], x[1]),
    ],
)
def test_complex_gradients_are_conjugated(function):
    def loss(x):
        return tf.reduce_sum(tf.real(function(x) * (1 + 2j)))

    x, direction = np.random.default_rng(0).normal(size=(2, 3, 3, 2)) @ [1, 1j]
    step = direction * 1e-6
    slopes, above, below = evaluate(
        lambda x: [gradient_of(loss)(x), loss(x + step), loss(x - step)], x
    )
    assert np.vdot(slopes, step).real == pytest.approx((above - below) / 2, rel=1e-6)


def test_the_second_derivative_of_a_determinant():
    def slope_in_first_element(x):
        return gradient_of(tf.linalg.det)(x)[0, 0]

    found = evaluate(gradient_of(slope_in_first_element), np.array([[1.0, 2], [3, 5]]))
    np.testing.assert_allclose(found, [[0, 0], [0, 1]], atol=1e-12)


def test_nan_in_one_matrix_leaves_the_others_alone():
    found = evaluate(
        lambda x: tf.svd(x, compute_uv=False), np.array([np.eye(2), np.full((2, 2), np.nan)])
    )
    np.testing.assert_array_equal(found, [[1, 1], [np.nan, np.nan]])


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("iij,jk->ki", [(2, 2, 3), (3, 4)]),
        ("...i,...i", [(2, 1, 3), (4, 3)]),
        ("ij,kl->", [(2, 3), (1, 2)]),
        ("bi, ,bj -> jib", [(2, 3), (), (2, 0)]),
    ],
)
def test_einsum_agrees_with_numpy(equation, shapes):
    arrays = [np.asarray(np.random.default_rng(0).normal(size=shape)) for shape in shapes]
    found = evaluate(lambda *xs: tf.einsum(equation, *xs), *arrays)
    np.testing.assert_allclose(found, np.einsum(equation, *arrays), rtol=1e-12, strict=True)


def test_inverse_stft_recovers_the_middle_of_a_signal():
    def round_trip(x):
        window = tf.signal.inverse_stft_window_fn(16)
        return tf.signal.inverse_stft(tf.signal.stft(x, 60, 16), 60, 16, window_fn=window)

    x = np.random.default_rng(0).normal(size=300).astype(np.float32)
    np.testing.assert_allclose(evaluate(round_trip, x)[60:240], x[60:240], atol=1e-5)
