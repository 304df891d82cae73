"""How the cases compare a recurrent model. It runs on Python 3.7."""

import zlib

import numpy as np


def _digest(array):
    """A few numbers that depend on every element and on its place."""
    array = np.asarray(array)
    if array.dtype.kind != "f":
        return array
    values = np.nan_to_num(array.astype(float)).clip(-99, 99).ravel()
    weights = np.cos(np.arange(values.size))
    return [array.shape, 1 + values.dot(weights) / max(values.size, 1) ** 0.5]


def described(tf, results, gradients=True):
    """The variables, then the results and their gradients once the weights are set by name."""
    results = tf.nest.flatten(results)
    variables = tf.global_variables()
    session = tf.Session()
    session.run(tf.global_variables_initializer())
    # A constant initial value shows, and a random one does not.
    first = [x.flat[0] if x.min() == x.max() else None for x in session.run(variables)]
    for variable in variables:
        random = np.random.RandomState(zlib.crc32(variable.name.encode()))
        variable.load(random.uniform(-1, 1, variable.shape.as_list()), session)
    fetches = list(results)
    feeds = dict(tf.get_collection("feeds"))
    if gradients:
        total = sum(tf.reduce_sum(tf.sin(x)) for x in results if x.dtype.is_floating)
        found = tf.gradients(total, variables + [x for x in feeds if x.dtype.is_floating])
        fetches += [tf.convert_to_tensor(x) for x in found if x is not None]
    return {
        "variables": [f"{v.name} {v.shape} {v.dtype.name}" for v in variables],
        "initial": first,
        "shapes": [f"{x.shape} {x.dtype.name}" for x in results],
        "values": [_digest(x) for x in session.run(fetches, feeds)],
    }


def loosely_fed(tf, value, unknown=1):
    """A placeholder whose first `unknown` sizes are not declared."""
    value = np.asarray(value)
    value = value.astype(np.float32 if value.dtype == float else np.int32)
    tensor = tf.placeholder(value.dtype, (None,) * unknown + value.shape[unknown:])
    tf.add_to_collection("feeds", (tensor, value))
    return tensor


def sequences(tf, *shape, unknown=2, seed=0):
    return loosely_fed(tf, np.random.RandomState(seed).uniform(-1, 1, shape), unknown)
