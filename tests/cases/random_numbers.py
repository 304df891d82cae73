import zlib

import numpy as np


def _runs(tf, fetches, feeds=None):
    """Two runs, since the second shows how far the first moved each stream."""
    with tf.Session() as session:
        return [session.run(fetches, feeds) for _ in range(2)]


def _checksums(runs):
    return [[zlib.crc32(np.ascontiguousarray(array).tobytes()) for array in run] for run in runs]


def _nodes(tf, *builds):
    found = []
    for build in builds:
        with tf.Graph().as_default() as graph:
            n = tf.placeholder(tf.int32, [], "n")
            build(n)
            found.append(" ".join(f"{op.name}:{op.type}" for op in graph.get_operations()[1:]))
    return found


def seeds(tf):
    found = [tf.get_seed(None), tf.get_seed(3), tf.get_seed(-1)]
    tf.set_random_seed(0)
    found += [tf.get_seed(None), tf.get_seed(2**40)]
    tf.no_op()
    return [*found, tf.get_seed(None)]


def uniform_streams_bit_for_bit(tf):
    floats = [
        tf.random_uniform([1003], dtype=dtype, seed=5)
        for dtype in (tf.float16, tf.bfloat16, tf.float32, tf.float64)
    ]
    bounds = [
        (tf.int32, -3, 10),
        (tf.int32, -(2**31), 2**31 - 1),
        (tf.int64, 5, 12),
        (tf.int64, -7, 2**62 + 2**61),
        (tf.int64, -(2**62), 2**63 - 1),
    ]
    integers = [tf.random_uniform([17, 59], low, high, dtype, 6) for dtype, low, high in bounds]
    return _checksums(_runs(tf, [tf.cast(x, tf.float64) for x in floats] + integers))


def normal_streams(tf):
    return _runs(
        tf,
        [
            sample(shape, 1, 2, dtype, seed=7)
            for sample in (tf.random_normal, tf.truncated_normal)
            for shape, dtype in (([], tf.float32), ([5], tf.float32), ([3], tf.float64))
        ],
    )


def half_precision_normals(tf):
    samples = tf.random_normal, tf.truncated_normal
    return _runs(tf, [sample([5], dtype=tf.float16, seed=7) for sample in samples])


def long_truncated_streams(tf):
    dtypes = tf.float32, tf.float64
    samples = [tf.truncated_normal([140001], dtype=dtype, seed=1) for dtype in dtypes]
    return [[x[::20000], np.abs(x).max(), x.astype(float).std()] for x in _runs(tf, samples)[1]]


def fed_and_empty_shapes(tf):
    n = tf.placeholder(tf.int32, [])
    samples = [tf.random_uniform([n], seed=1), tf.random_normal([n], seed=2)]
    samples += [tf.truncated_normal([n], seed=3), tf.random_uniform([n], 0, n, tf.int32, 4)]
    with tf.Session() as session:
        return [session.run(samples, {n: size}) for size in (3, 0, 1)]


def shuffles(tf):
    values = [tf.range(9), [["a", "b"], ["c", "d"], ["e", "f"]], [1.5], 2, tf.zeros([0])]
    long = tf.random_shuffle(tf.range(3000), seed=2)
    return _runs(tf, [tf.random_shuffle(value, seed=2) for value in values] + [long[-3:]])


def classes(tf):
    logits = tf.placeholder(tf.float32, [None, 4])
    samples = [
        tf.multinomial(logits, 5, seed=3),
        tf.random.categorical(tf.cast(logits, tf.float64), 3, tf.int32, seed=4),
        tf.multinomial(tf.cast(logits, tf.float16), 1, seed=5),
    ]
    feeds = {logits: [[0, 1, -np.inf, 0.5], [900, 900, 899, 0]]}
    return [[x.dtype.name, str(x.shape)] for x in samples], _runs(tf, samples, feeds)


def crops(tf):
    tf.set_random_seed(4)
    image = tf.placeholder(tf.int32, [None, 5])
    results = [tf.random_crop(image, [2, 2]), tf.image.random_crop(image, [4, 1], seed=1)]
    feeds = {image: np.arange(20).reshape(4, 5)}
    return str(results[0].shape), _runs(tf, [*results, tf.random_uniform([])], feeds)


def crop_that_is_too_large(tf):
    image = tf.placeholder(tf.int32, [None])
    return _runs(tf, tf.random_crop(image, [3]), {image: [1, 2]})


def gammas(tf):
    alpha = tf.placeholder(tf.float32, [3])
    samples = tf.random_gamma([4], alpha, 2.0, seed=8)
    wide = tf.random.gamma([2], 30, dtype=tf.float64, seed=9)
    return _runs(tf, [samples, wide, tf.gradients(samples, alpha)], {alpha: [0.4, 1, 3.5]})


def poissons(tf):
    samples = [
        tf.random_poisson([0.0, 2.5, 40.0], [6], seed=8),
        tf.random.poisson(np.array([3.0, 1000.0]), [6], tf.int64, seed=9),
        tf.random_poisson(12, [4], tf.int32, seed=10),
    ]
    return _runs(tf, samples)


def stateless(tf):
    seed = tf.placeholder(tf.int32, [2])
    samples = [
        tf.random.stateless_uniform([3], seed),
        tf.random.stateless_uniform([3], tf.cast(seed, tf.int64), 0, 100, tf.int64),
        tf.random.stateless_normal([3], seed, 1, 2),
        tf.random.stateless_truncated_normal([5], seed),
        tf.random.stateless_categorical([[0.0, 1.0, 0.5]], 6, seed),
    ]
    return _runs(tf, samples, {seed: [-5, 7]})


def empty_integer_interval(tf):
    return _runs(tf, tf.random_uniform([2], 3, 3, tf.int32))


def integers_without_maxval(tf):
    return tf.random_uniform([2], dtype=tf.int32)


def nodes_that_graph_seeds_count(tf):
    return _nodes(
        tf,
        lambda n: [tf.zeros([999]), tf.zeros([1000]), tf.ones(3), tf.ones(n)],
        lambda n: [tf.zeros([n, 2]), tf.ones([2, 3, n]), tf.zeros([n])],
        lambda n: [tf.zeros_like(n), tf.ones_like(n), tf.zeros_like(tf.range(n))],
        lambda n: [tf.random_uniform([n]), tf.random_uniform([], 0, n, tf.int32)],
        lambda n: [tf.random_normal([2]), tf.truncated_normal([2]), tf.random_shuffle([1])],
        lambda n: [tf.multinomial([[1.0]], n), tf.random_gamma([n], 1), tf.random_poisson(1, [2])],
        lambda n: [tf.orthogonal_initializer()([2, 3]), tf.initializers.identity()([2, 3])],
        lambda n: [tf.constant_initializer(1)([2000]), tf.glorot_normal_initializer()([2])],
    )


def initializers(tf):
    tf.set_random_seed(11)
    made = [
        tf.zeros_initializer(),
        tf.ones_initializer(tf.int32),
        tf.constant_initializer([1, 2]),
        tf.random_uniform_initializer(-1, 1),
        tf.random_normal_initializer(1, 0.1),
        tf.truncated_normal_initializer(stddev=0.1, dtype=tf.float64),
        tf.uniform_unit_scaling_initializer(1.4),
        tf.variance_scaling_initializer(2, "fan_out", "normal"),
        tf.variance_scaling_initializer(3, "fan_avg", "untruncated_normal"),
        tf.glorot_uniform_initializer(),
        tf.glorot_normal_initializer(),
        tf.orthogonal_initializer(2),
        tf.initializers.he_normal(),
        tf.initializers.he_uniform(),
        tf.initializers.lecun_normal(),
        tf.initializers.lecun_uniform(3),
    ]
    values = [initializer([2, 1, 3]) for initializer in made]
    values += [
        tf.glorot_uniform_initializer()(shape) for shape in ([], [2], tf.TensorShape([0, 1]))
    ]
    values += [tf.initializers.identity(2)([2, 3]), tf.initializers.orthogonal()([3, 2])]
    return [[x.dtype.name, value] for x, value in zip(values, tf.Session().run(values))]


def initializer_configs(tf):
    made = [
        tf.zeros_initializer(),
        tf.constant_initializer(2),
        tf.random_uniform_initializer(seed=1),
        tf.truncated_normal_initializer(),
        tf.initializers.he_uniform(),
        tf.glorot_uniform_initializer(4),
        tf.initializers.identity(),
    ]
    return [sorted(type(each).from_config(each.get_config()).get_config().items()) for each in made]


def bad_initializers(tf):
    builds = [
        lambda: tf.constant_initializer(tf.constant(1.0)),
        lambda: tf.constant_initializer([1, 2, 3])([2]),
        lambda: tf.constant_initializer([1, 2], verify_shape=True)([2, 2]),
        lambda: tf.random_normal_initializer(dtype=tf.int32),
        lambda: tf.variance_scaling_initializer(0),
        lambda: tf.variance_scaling_initializer(mode="FAN_IN"),
        lambda: tf.orthogonal_initializer()([3]),
        lambda: tf.initializers.identity()([1, 2, 3]),
    ]
    found = []
    for build in builds:
        try:
            found.append(str(build()))
        except (TypeError, ValueError) as error:
            found.append(type(error).__name__)
    return found
