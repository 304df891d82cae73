"""Small models that each strain one part of saving. Each gives its loss, from a fed [2, 3] `x`."""


def _weights(tf, name, *shape, **options):
    return tf.get_variable(name, shape, initializer=tf.ones_initializer(), **options)


def branches(tf, x):
    w, count = _weights(tf, "w", 3), tf.Variable(0.0, trainable=False, name="count")
    copy = tf.Variable(w.initialized_value() * 2, name="copy")
    positive = tf.reduce_sum(x) > 0

    def nested():
        inner = tf.tanh(x * w)
        return tf.cond(x[0, 0] > 0, lambda: inner * inner, lambda: tf.exp(inner) + copy), w

    y, z = tf.cond(positive, nested, lambda: (tf.sigmoid(x + w), tf.ones([3])))
    again = tf.cond(positive, lambda: tf.cond(positive, lambda: y * z, lambda: y), lambda: -y)
    counted = tf.cond(positive, lambda: count.assign_add(1.0), lambda: count.assign_sub(2.0))
    tf.add_to_collection(tf.GraphKeys.UPDATE_OPS, counted)
    return tf.reduce_sum(again) + 0.1 * count


def loops(tf, x):
    w = _weights(tf, "w", 3, 3)

    def inner(j, h):
        return j + 1, tf.tanh(tf.matmul(h, w))

    def outer(i, h):
        g = tf.cond(i > 0, lambda: tf.tanh(h * x), lambda: tf.matmul(h, w))
        return i + 1, tf.while_loop(lambda j, _: j <= i, inner, (0, g))[1] + x

    nested = tf.while_loop(lambda i, _: i < 9, outer, (0, x), maximum_iterations=3)[1]

    def halve():
        return tf.while_loop(lambda h: tf.reduce_sum(h * h) > 0.3, lambda h: h / 2, [x])

    halved = tf.cond(x[0, 1] > 0, halve, lambda: x)

    def repeat():
        return tf.while_loop(lambda j, _: j < 2, inner, (0, x))[1]

    repeated = tf.cond(x[0, 2] > 0, repeat, lambda: x)
    return tf.reduce_sum(tf.square(nested + halved + repeated))


def arrays(tf, x):
    w = _weights(tf, "w", 3)
    scanned = tf.scan(lambda total, row: tf.tanh(total * w + row), x, tf.zeros([3]))
    start = tf.TensorArray(tf.float32, 0, dynamic_size=True, clear_after_read=False)
    _, grown = tf.while_loop(
        lambda i, _: i < 3, lambda i, ta: (i + 1, ta.write(i, scanned * w[i])), [0, start]
    )
    parts = tf.TensorArray(tf.float32, 2, infer_shape=False).split(grown.concat(), [2, 4])
    return tf.reduce_sum(tf.square(parts.read(1))) + tf.reduce_sum(grown.gather([0, 2, 0]))


def resources(tf, x):
    with tf.variable_scope("", use_resource=True):
        w, table = _weights(tf, "w", 3, 3), _weights(tf, "table", 5, 3)
    parts = _weights(tf, "parts", 4, 3, partitioner=tf.fixed_size_partitioner(2))
    rows = tf.gather(table, [4, 1]) + tf.nn.embedding_lookup(parts, [3, 0])
    return tf.reduce_sum(tf.nn.softplus(tf.concat([tf.matmul(x, w), rows], 1)))


def images(tf, x):
    image = tf.tile(x[:, None, None], [1, 4, 4, 1]) * _weights(tf, "pixels", 4, 4, 1)
    y = tf.nn.lrn(tf.nn.conv2d(image, _weights(tf, "w", 2, 2, 3, 3), [1] * 4, "SAME"), 1)
    scale, offset = _weights(tf, "scale", 3), _weights(tf, "offset", 3)
    y, _, variance = tf.nn.fused_batch_norm(y, scale, offset)
    y, _, _ = tf.nn.fused_batch_norm(
        tf.nn.softsign(y), scale, offset, [0.1] * 3, [2.0] * 3, is_training=False
    )
    pooled = tf.nn.max_pool(y, [1, 2, 2, 1], [1, 2, 2, 1], "VALID")
    return tf.reduce_sum(tf.square(pooled)) + tf.stop_gradient(variance[0])
