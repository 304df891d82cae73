"""Convolution and pooling."""

import numpy as np

from feeding import fed, run, two_orders, uniform


def _exact(tf, *shape, seed=0):
    """Multiples of a quarter, so that sums do not depend on their order and maxima tie."""
    return fed(tf, np.random.RandomState(seed).randint(-4, 5, shape) / 4)


def _digest(tf, y, xs):
    """The shape, and checksums of the value and of two orders of gradients."""

    def checksum(x):
        signs = tf.cast(tf.range(tf.size(x)) ** 2 % 7 - 3, x.dtype)
        return tf.reduce_sum(tf.reshape(x, [-1]) * signs)

    first = tf.gradients(checksum(y * y), xs)
    second = tf.gradients([checksum(g) for g in first], xs)
    return [str(y.shape), run(tf, [checksum(x) for x in [y] + first + second])]


def _convolved(tf, function, image, filters, *args, **kwargs):
    x, w = _exact(tf, *image), _exact(tf, *filters, seed=1)
    return _digest(tf, function(x, w, *args, **kwargs), [x, w])


def conv2d(tf):
    explicit = [[0, 0], [2, 0], [1, 3], [0, 0]]
    return [
        _convolved(tf, tf.nn.conv2d, (2, 6, 5, 2), (3, 2, 2, 3), strides, padding)
        for strides in (1, [2, 3], [1, 4, 1, 1])
        for padding in ("SAME", "VALID", explicit)
    ]


def conv1d_and_conv3d(tf):
    return [
        _convolved(tf, tf.nn.conv1d, (2, 7, 2), (3, 2, 3), 2, "SAME"),
        _convolved(tf, tf.nn.conv3d, (1, 4, 3, 5, 2), (2, 3, 2, 2, 2), [1, 2, 1, 2, 1], "SAME"),
        _convolved(tf, tf.nn.conv3d, (1, 4, 3, 5, 2), (2, 3, 2, 2, 2), [1, 1, 1, 1, 1], "VALID"),
    ]


def dilated(tf):
    return [
        _convolved(tf, tf.nn.atrous_conv2d, (1, 6, 5, 2), (3, 2, 2, 2), 2, "SAME"),
        _convolved(tf, tf.nn.convolution, (2, 9, 2), (2, 2, 2), "SAME", dilation_rate=[3]),
        _convolved(tf, tf.nn.convolution, (1, 7, 6, 1), (2, 3, 1, 2), "VALID", dilations=[3, 2]),
        _convolved(tf, tf.nn.convolution, (1, 5, 4, 1), (2, 3, 1, 2), "SAME", [2, 1]),
    ]


def transposed(tf):
    nn = tf.nn
    return [
        _convolved(tf, nn.conv2d_transpose, (1, 3, 2, 2), (3, 3, 1, 2), [1, 5, 4, 1], 2),
        _convolved(tf, nn.conv2d_transpose, (1, 2, 2, 2), (2, 3, 3, 2), [1, 6, 7, 3], 3, "VALID"),
        _convolved(tf, nn.conv1d_transpose, (2, 3, 2), (3, 1, 2), [2, 6, 1], 2),
        _convolved(tf, nn.conv3d_transpose, (1, 2, 1, 2, 2), (2, 2, 3, 1, 2), [1, 4, 2, 3, 1], 2),
        _convolved(tf, nn.conv_transpose, (1, 3, 2, 2), (3, 3, 1, 2), [1, 5, 4, 1], 2),
        _convolved(
            tf, nn.atrous_conv2d_transpose, (1, 4, 3, 2), (2, 3, 1, 2), [1, 4, 3, 1], 2, "SAME"
        ),
    ]


def depthwise_and_separable(tf):
    x, w, point = _exact(tf, 2, 5, 5, 2), _exact(tf, 2, 3, 2, 3, seed=1), _exact(tf, 1, 1, 6, 2)
    return [
        _digest(tf, tf.nn.depthwise_conv2d(x, w, [1, 2, 2, 1], "SAME"), [x, w]),
        _digest(tf, tf.nn.depthwise_conv2d(x, w, [1, 1, 1, 1], "VALID", [3, 2]), [x, w]),
        _digest(tf, tf.nn.separable_conv2d(x, w, point, [1, 1, 1, 1], "SAME"), [x, w, point]),
    ]


def static_shapes(tf):
    x, anything = tf.placeholder(tf.float32, [None, 9, None, 4]), tf.placeholder(tf.float32)
    w = tf.zeros([3, 3, 4, 5])
    ys = [
        tf.nn.conv2d(x, w, 2, "VALID"),
        tf.nn.conv2d(anything, w, 2, "SAME"),
        tf.nn.conv2d(x, tf.zeros([3, 3, 9, 5]), 2, "SAME", data_format="NCHW"),
        tf.nn.depthwise_conv2d(x, w, [1, 1, 1, 1], "SAME"),
        tf.nn.conv2d_transpose(x, tf.zeros([3, 3, 2, 4]), [tf.shape(x)[0], 18, 6, 2], 2),
        tf.nn.max_pool(x, 2, 2, "SAME"),
        tf.nn.avg_pool(x, [1, 1, 1, 2], [1, 1, 1, 2], "VALID", "NCHW"),
    ]
    return [str(y.shape) for y in ys]


def empty_batch(tf):
    x, w = _exact(tf, 0, 4, 4, 2), _exact(tf, 2, 2, 2, 1)
    y = tf.nn.avg_pool(tf.nn.conv2d(x, w, 1, "SAME"), 2, 2, "SAME")
    return run(tf, [tf.shape(y), tf.gradients(y, w)])


def window_larger_than_image(tf):
    tf.nn.conv2d(tf.zeros([1, 2, 2, 1]), tf.zeros([3, 3, 1, 1]), 1, "VALID")


def channels_disagree(tf):
    tf.nn.conv2d(tf.zeros([1, 2, 2, 3]), tf.zeros([1, 1, 2, 1]), 1, "VALID")


def unknown_padding(tf):
    tf.nn.max_pool(tf.zeros([1, 2, 2, 3]), 2, 2, "same")


def transpose_to_an_impossible_shape(tf):
    shape = tf.placeholder(tf.int32, [4])
    y = tf.nn.conv2d_transpose(tf.zeros([1, 2, 2, 1]), tf.zeros([2, 2, 1, 1]), shape, 2)
    tf.Session().run(y, {shape: [1, 9, 9, 1]})


def max_pool_sends_ties_to_the_first(tf):
    x = _exact(tf, 2, 6, 5, 2)
    return [
        _digest(tf, tf.nn.max_pool(x, size, stride, padding), [x])
        for size, stride in [(2, 2), (3, 2), ([3, 2], 1), (1, 3)]
        for padding in ("SAME", "VALID")
    ]


def avg_pool_leaves_out_the_padding(tf):
    x = uniform(tf, 1, 4, 3, 1)
    return [
        two_orders(tf, tf.nn.avg_pool(x, size, stride, padding) ** 2, [x])
        for size, stride, padding in [(2, 2, "VALID"), (3, 2, "SAME"), ([3, 2], 1, "SAME")]
    ]


def pooling_in_one_and_three_dimensions(tf):
    line, volume = _exact(tf, 2, 7, 2), uniform(tf, 1, 3, 2, 3, 1)
    return [
        _digest(tf, tf.nn.max_pool1d(line, 3, 2, "SAME"), [line]),
        _digest(tf, tf.nn.avg_pool1d(line, 2, 1, "VALID"), [line]),
        _digest(tf, tf.nn.max_pool_v2(line, 2, 2, "VALID"), [line]),
        _digest(tf, tf.nn.pool(line, [2], "AVG", "SAME", strides=[2]), [line]),
        two_orders(tf, tf.nn.max_pool3d(volume, 2, 2, "SAME") ** 2, [volume]),
        two_orders(tf, tf.nn.avg_pool3d(volume, 2, [1, 2, 1], "SAME") ** 2, [volume]),
    ]


def dilated_pooling(tf):
    x = _exact(tf, 1, 7, 6, 2)
    return [
        _digest(tf, tf.nn.pool(x, [2, 2], kind, "VALID", [3, 2]), [x]) for kind in ("MAX", "AVG")
    ]


def any_function_with_dilation(tf):
    x, w = _exact(tf, 1, 7, 6, 2), _exact(tf, 2, 3, 2, 1)

    def convolve(image, rank, padding):
        return tf.nn.conv2d(image, w, 1, padding)

    return _digest(tf, tf.nn.with_space_to_batch(x, [3, 2], "SAME", convolve, [2, 3]), [x, w])


def dilating_an_image_of_unknown_size(tf):
    x = tf.placeholder(tf.float32, [None, None, 2])
    y = tf.nn.pool(x, [2], "MAX", "VALID", [3])
    return [str(y.shape), tf.Session().run(y, {x: np.cos(np.arange(20)).reshape(2, 5, 2)})]


def max_pool_across_channels(tf):
    return run(tf, tf.nn.max_pool(_exact(tf, 1, 2, 1, 6), [1, 1, 1, 3], [1, 1, 1, 3], "VALID"))


def max_pool_with_argmax(tf):
    x, pool = _exact(tf, 2, 3, 3, 2), tf.nn.max_pool_with_argmax
    results = [
        pool(x, [1, 2, 2, 1], [1, 2, 2, 1], "SAME", include_batch_in_index=b) for b in (False, True)
    ]
    return run(tf, [results, tf.gradients(results[0].output, x)])


def patches(tf):
    x, volume = _exact(tf, 2, 5, 6, 2), _exact(tf, 1, 3, 3, 4, 2)
    results = [
        _digest(tf, tf.extract_image_patches(x, [1, 2, 3, 1], strides, rates, padding), [x])
        for strides, rates in [([1, 2, 1, 1], [1, 1, 1, 1]), ([1, 1, 2, 1], [1, 3, 2, 1])]
        for padding in ("SAME", "VALID")
    ]
    cubes = tf.extract_volume_patches(volume, [1, 2, 2, 2, 1], [1, 1, 2, 2, 1], "SAME")
    return results + [_digest(tf, cubes, [volume])]


def morphology(tf):
    x, w = uniform(tf, 1, 4, 3, 2), uniform(tf, 2, 2, 2, seed=1)
    ys = [
        tf.nn.dilation2d(x, w, [1, 2, 1, 1], [1, 1, 2, 1], "SAME"),
        tf.nn.erosion2d(x, w, [1, 1, 1, 1], [1, 1, 1, 1], "VALID"),
    ]
    return run(tf, [ys, [tf.gradients(y, [x, w]) for y in ys]])


def local_response_normalization(tf):
    x = uniform(tf, 1, 1, 2, 6)
    ys = [tf.nn.lrn(x), tf.nn.lrn(x, 1, bias=2.0, alpha=0.3, beta=0.75)]
    return run(tf, [ys, [tf.gradients(y, x) for y in ys]])


def fused_batch_norm(tf):
    x, scale, offset = uniform(tf, 2, 2, 1, 2), uniform(tf, 2, seed=1), uniform(tf, 2, seed=2)
    training = tf.nn.fused_batch_norm(x, scale, offset, epsilon=0.0)
    inference = tf.nn.fused_batch_norm(x, scale, offset, scale, offset**2, is_training=False)
    gradients = [tf.gradients(tf.sin(y), [x, scale]) for y in (training[0], inference[0])]
    halves = tf.nn.fused_batch_norm(tf.cast(x, tf.float16), scale, offset)
    return [run(tf, [training, inference[0], gradients]), [y.dtype.name for y in halves]]
