"""Inputs that reach a backend through placeholders, for the cases. It runs on Python 3.7."""

import numpy as np


def uniform(tf, *shape, seed=0):
    return fed(tf, np.random.RandomState(seed).uniform(-2, 2, shape))


def fed(tf, value):
    value = np.asarray(value)
    value = value.astype(np.float32) if value.dtype == float else value
    tensor = tf.placeholder(value.dtype, value.shape)
    tf.add_to_collection("feeds", (tensor, value))
    return tensor


def run(tf, fetches):
    return tf.Session().run(fetches, dict(tf.get_collection("feeds")))


def two_orders(tf, y, xs):
    """The value, and the first two derivatives of a sum that weights its elements unequally."""
    weights = tf.reshape(tf.cos(tf.cast(tf.range(tf.size(y)), y.dtype)), tf.shape(y))
    first = [tf.convert_to_tensor(g) for g in tf.gradients(y * weights, xs)]
    squares = tf.add_n([tf.reduce_sum(g * g) for g in first])
    second = tf.gradients(squares, xs, unconnected_gradients="zero")
    return [str(y.shape), y.dtype.name, run(tf, [y, first, second])]
