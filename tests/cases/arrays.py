import numpy as np


def _data(*shape):
    return np.arange(1, 1 + np.prod(shape), dtype=np.float32).reshape(shape)


def _feed(tf, arrays, hidden=0):
    """Placeholders for `arrays`, with this many leading sizes of the float ones unknown."""
    feeds = {}
    for array in arrays:
        if not isinstance(array, np.ndarray):
            array = np.array(array)
            array = array.astype(
                {"i": np.int32, "f": np.float32}.get(array.dtype.kind, array.dtype)
            )
        shape = list(array.shape)
        if array.dtype.kind == "f":
            shape = None if hidden is None else [None] * len(shape[:hidden]) + shape[hidden:]
        feeds[tf.placeholder(array.dtype, shape)] = array
    return feeds


def _listed(result):
    return list(result) if isinstance(result, (list, tuple)) else [result]


def _values(tf, build, *arrays):
    """Each result's dtype, static shape and value."""
    feeds = _feed(tf, arrays, hidden=1)
    results = _listed(build(*feeds))
    with tf.Session() as session:
        values = session.run(results, feeds)
    return [[y.dtype.name, str(y.shape), value] for y, value in zip(results, values)]


def _slopes(tf, ys, xs):
    loss = 0
    for y in ys:
        weights = tf.reshape(tf.cast(tf.range(tf.size(y)) % 3 + 1, y.dtype), tf.shape(y))
        loss += tf.reduce_sum(y * y * weights) / 2
    return [tf.convert_to_tensor(slope) for slope in tf.gradients(loss, xs) if slope is not None]


def _derivatives(tf, build, *arrays, hidden=1):
    """Static shapes, then the values and two orders of gradients, flattened."""
    feeds = _feed(tf, arrays, hidden)
    floats = [x for x in feeds if x.dtype.is_floating]
    results = _listed(build(*feeds))
    first = _slopes(tf, results, floats)
    with tf.Session() as session:
        values = session.run(results + first + _slopes(tf, first, floats), feeds)
    return [str(y.shape) for y in results], [[str(v.shape), v.ravel()] for v in values]


def _failures(tf, arrays, *builds):
    """For each function, the error at build time with shapes known, and at run time without."""
    found = []
    for build in builds:
        for hidden in 0, None:
            try:
                feeds = _feed(tf, arrays, hidden)
                with tf.Session() as session:
                    session.run(build(*feeds), feeds)
                found.append("ok")
            except (TypeError, ValueError, tf.errors.OpError) as error:
                found.append(type(error).__name__)
    return found


def measures(tf):
    def build(x):
        return [
            tf.shape(x, out_type=tf.int64),
            tf.size(x),
            tf.rank(x),
            *tf.shape_n([x, x[0]]),
            tf.broadcast_dynamic_shape(tf.shape(x), [4, 1, 1]),
            tf.invert_permutation([2, 0, 1]),
            tf.size(tf.SparseTensor([[0, 0]], [1], [2, 5])),
        ]

    return _values(tf, build, _data(2, 3))


def static_shapes_pass_through_shape_arithmetic(tf):
    x = tf.placeholder(tf.float32, [None, 4, 6])
    shape = tf.shape(x)
    results = [
        tf.reshape(x, [shape[0], 24]),
        tf.reshape(x, tf.concat([shape[:2], [3, 2]], 0)),
        tf.zeros([shape[0], 7]),
        tf.zeros(shape),
        tf.fill(tf.stack([shape[0], 2]), 1.0),
        tf.ones_like(x),
        tf.tile(x, [shape[0], 2, 1]),
        tf.random_uniform(shape),
        tf.ensure_shape(x, [2, None, None]),
        tf.broadcast_to(x, [3, shape[0], 4, 6]),
        tf.eye(shape[0]),
    ]
    return [str(y.shape) for y in results], str(tf.broadcast_static_shape(x.shape, x.shape[2:]))


def reshaping(tf):
    def build(x):
        return [
            tf.expand_dims(x, -1),
            tf.expand_dims(x, dim=1),
            tf.squeeze(x),
            tf.squeeze(x, squeeze_dims=[-2]),
            tf.transpose(x),
            tf.transpose(x, [2, 0, 1]),
            tf.matrix_transpose(x),
        ]

    return _derivatives(tf, build, _data(2, 1, 3))


def transposing_with_unknown_rank_and_fed_axes(tf):
    def build(x, perm):
        return [tf.transpose(x), tf.transpose(x, perm), tf.matrix_transpose(x)]

    return _derivatives(tf, build, _data(2, 2, 3), [1, 2, 0], hidden=None)[1]


def conjugate_transpose(tf):
    return _values(tf, lambda x: tf.transpose(x, conjugate=True), np.array([[1j, 2 + 3j]]))


def filled(tf):
    def build(x, n):
        return [
            tf.zeros([n, 2], tf.int64),
            tf.ones(n),
            tf.zeros(2, tf.bool),
            tf.zeros([2], tf.string),
            tf.ones([], tf.complex64),
            tf.zeros(x.shape[1:], tf.float16),
            tf.zeros(np.array([1, 2])),
            tf.zeros_like(x),
            tf.zeros_like(x, tf.int32, optimize=False),
            tf.ones_like(x, tf.bool),
            tf.fill([n], "a"),
        ]

    return _values(tf, build, _data(1, 2), 2)


def fill_gradient(tf):
    return _derivatives(tf, lambda x: tf.fill([2, 2], x), 3.0)


def ranges(tf):
    def build(n, step):
        return [
            tf.range(n),
            tf.range(n, -3, -2),
            tf.range(0, 1, step),
            tf.range(2, dtype=tf.float64),
            tf.range(np.int64(1), 3),
            tf.range(3, 3),
            tf.range(0, 100, 0.1)[-1],
            tf.linspace(step, 1.0, n),
            tf.linspace(2.0, 5.0, 1),
        ]

    return _values(tf, build, 4, 0.3)


def one_hots(tf):
    def build(i):
        return [
            tf.one_hot(i, 3),
            tf.one_hot(i, 2, 5, -1, axis=0),
            tf.one_hot(i, 2, "y", "n"),
            tf.one_hot(i, 2, on_value=True, off_value=False),
            tf.one_hot(tf.cast(i[0], tf.uint8), 2, dtype=tf.int64),
            tf.one_hot(i, 2, on_value=0.5, dtype=tf.float32),
        ]

    return _values(tf, build, [1, -1, 2])


def joined(tf):
    def build(x, y, axis):
        return [
            tf.concat([x, y, [[9, 9]]], 0),
            tf.concat([x, y[:, :1], x[:, :0]], -1),
            tf.concat([x, y], axis),
            tf.concat(x, 0),
            tf.stack([x, y], -2),
            tf.stack([[x[0, 0], 1], [2, 3]]),
        ]

    return _derivatives(tf, build, _data(2, 2), -_data(2, 2), 1)


def taken_apart(tf):
    def build(x, sizes):
        return [
            *tf.split(x, 2, 1),
            *tf.split(x, [1, -1, 0], -1),
            tf.split(x, sizes, 1)[1],
            tf.split(x, x.shape[1].value, 1)[2],
            tf.unstack(x, axis=1)[1],
            *tf.unstack(x, 2),
        ]

    return _derivatives(tf, build, _data(2, 4), [3, 1])


def subscripts(tf):
    def build(x):
        return [
            x[1],
            x[-1, ::-2],
            x[..., 1:],
            x[:, tf.newaxis, 2:0:-1, 0],
            x[None, ..., None, -2],
            x[:, 5:9],
            x[0, -9:9:2, ::-1],
            x[np.int32(0), x.shape[2] :],
            x[[1, 2]],
            tf.strided_slice(x, [0, 1], [2, 3]),
            tf.strided_slice(x, [1, 0], [0, 3], [1, 2], shrink_axis_mask=1, begin_mask=2),
        ]

    return _derivatives(tf, build, _data(2, 3, 2))


def subscripts_that_are_fed(tf):
    def build(x, i, j):
        return [
            x[i],
            x[:, j],
            x[j, 1:, i],
            x[..., None, i],
            x[None, i, ::-1],
            x[:, i : i + 2],
            x[..., j : j + 9],
            x[i, j - 1 : i + 5, None],
            x[:, i:j],
            x[:, i + 1 : i],
            x[:, i:],
            x[:, ::j],
            x[tf.cast(i, tf.int64)],
            x[:, tf.shape(x)[1] - 1],
        ]

    return _derivatives(tf, build, _data(2, 3, 2), 1, -1)[1]


def subscripts_with_unknown_rank(tf):
    def build(x, i):
        return [x[i], x[..., i : i + 1], x[i, 1:]]

    return _derivatives(tf, build, _data(2, 3), 1, hidden=None)


def subscript_by_mask(tf):
    return _values(tf, lambda x: [x[x > 2], x[np.array([False, True])]], _data(2, 2))


def slices(tf):
    def build(x, i):
        return [
            tf.slice(x, [0, 1], [-1, 2]),
            tf.slice(x, [i, 0], [1, -1]),
            tf.slice(x, [i, i], [2, 1]),
            tf.slice(x, [i, i], [-1, i]),
            tf.slice(x, [3, 0], [0, 1]),
        ]

    return _derivatives(tf, build, _data(3, 3), 1)[1]


def sliced_assignment(tf):
    v, i = tf.Variable(_data(2, 3)), tf.placeholder(tf.int32, [])
    with tf.Session() as session:
        session.run(v.initializer)
        steps = [v[i].assign([7, 8, 9]), v[:, ::-2].assign(-v[:, :2]), v[i, 1:].assign([0, 0])]
        return [session.run(step, {i: -1}) for step in steps]


def padded(tf):
    def build(x, widths):
        return [
            tf.pad(x, [[1, 0], [0, 2]]),
            tf.pad(x, widths, constant_values=7),
            tf.pad(x, [[1, 0], [2, 1]], "reflect"),
            tf.pad(x, [[0, 2], [3, 1]], "SYMMETRIC"),
        ]

    return _derivatives(tf, build, _data(2, 3), [[0, 1], [1, 0]])


def repeated(tf):
    def build(x, counts):
        return [
            tf.tile(x, [2, 1]),
            tf.tile(x, counts),
            tf.tile(x, [0, 2]),
            tf.broadcast_to(x[:1], [2, 2, 2]),
            tf.repeat(x, 2, 1),
            tf.repeat(x, counts, 0),
            tf.repeat(x, [1, 0, 2, 1]),
        ]

    return _derivatives(tf, build, _data(2, 2), [1, 2])[1]


def reordered(tf):
    def build(x, lengths):
        return [
            tf.reverse(x, [0, -1]),
            tf.reverse_sequence(x, lengths, 1, 0),
            tf.reverse_sequence(tf.transpose(x), lengths, seq_dim=1, batch_dim=2),
            tf.roll(x, -4, 1),
            tf.roll(x, lengths, [1, -1]),
        ]

    return _derivatives(tf, build, _data(2, 3, 2), [2, 3])


def gathered(tf):
    def build(x, i):
        return [
            tf.gather(x, i),
            tf.gather(x, 1, axis=-1),
            tf.gather(x, i, axis=1),
            tf.gather(x, i, batch_dims=1),
            tf.batch_gather(x, i),
            tf.gather_nd(x, i),
            tf.gather_nd(x, i[:, :1]),
            tf.gather_nd(x, i, batch_dims=1),
        ]

    return _derivatives(tf, build, _data(2, 3, 2), [[1, 1], [0, 1]], hidden=0)


def gather_past_the_batch_axes(tf):
    return _values(
        tf, lambda x, i: tf.gather(x, i, axis=2, batch_dims=1), _data(2, 2, 3), [[2], [0]]
    )[0][2]


def gather_along_a_fed_axis(tf):
    return _values(tf, lambda x, axis: tf.gather(x, [1, 1, 0], axis=axis), _data(2, 3), -1)


def kinds_of_gradient(tf):
    x = tf.placeholder(tf.float32, [4, 2])
    results = [
        tf.gather(x, [[1]]),
        tf.gather(x, [1], axis=1),
        tf.gather_nd(x, [[1]]),
        tf.gather_nd(x, [[1, 0]]),
        tf.gather(tf.concat([x, x], 1), [1]),
        x[1],
        tf.zeros_like(x),
        tf.ones_like(x),
        tf.one_hot([1], 2, x[0, 0]),
        tf.linspace(x[0, 0], 1.0, 2),
    ]
    return [type(tf.gradients(y, x)[0]).__name__ for y in results]


def scattered(tf):
    def build(x, updates, i):
        return [
            tf.scatter_nd(i, updates, [3, 2]),
            tf.scatter_nd([[0, 1], [0, 1]], updates[0], [1, 2]),
            tf.tensor_scatter_nd_update(x, i, updates),
            tf.tensor_scatter_nd_add(x, i, updates),
            tf.tensor_scatter_sub(x, i, updates),
        ]

    return _derivatives(tf, build, _data(3, 2), -_data(2, 2), [[2], [0]])


def partitioned_and_stitched(tf):
    def build(x, parts):
        pieces = tf.dynamic_partition(x, parts, 3)
        places = tf.dynamic_partition(tf.range(3), parts, 3)
        return [*pieces, tf.dynamic_stitch(places, pieces), tf.dynamic_stitch([1, 0], [x[0], x[2]])]

    return _derivatives(tf, build, _data(3, 2), [2, 0, 2])


def masked(tf):
    def build(x):
        return [
            tf.boolean_mask(x, [False, True]),
            tf.boolean_mask(x, x[0] > 1, axis=1),
            tf.boolean_mask(x, x > 4),
            tf.where(x > 2, x, -x),
            tf.where_v2(x[0] > 2, x, 0.5),
        ]

    return _derivatives(tf, build, _data(2, 3))


def chosen_by_value(tf):
    def build(x, words):
        return [
            tf.where(x > 2),
            tf.where(x - 1),
            *tf.unique(words),
            *tf.unique_with_counts(x, tf.int64),
            *tf.setdiff1d(x, [1]),
            tf.sequence_mask(x),
            tf.sequence_mask([x[:2]], 2, tf.float32),
            tf.unravel_index(x, [2, 2]),
        ]

    return _values(tf, build, [3, 1, 3, 0], np.array([b"b", b"a", b"b"], object))


def strings_move_like_numbers(tf):
    def build(x, i):
        return [
            tf.tile(x, [2])[::-3],
            x[i],
            x[2:],
            tf.gather(x, [i]),
            tf.pad(x, [[1, 0]]),
            tf.stack([x, ["c", "d"]], 1),
            tf.zeros_like(x),
            tf.dynamic_stitch([[1, 0]], [x]),
        ]

    return _values(tf, build, np.array([b"a", b"b"], object), 1)


def grids(tf):
    def build(x, y):
        return [*tf.meshgrid(x, y), *tf.meshgrid(x, y, [5.0], indexing="ij")]

    return _derivatives(tf, build, _data(2), _data(3))[1]


def diagonals(tf):
    def build(x):
        return [
            tf.diag(x[0]),
            tf.diag_part(x[:, :2]),
            tf.matrix_diag(x),
            tf.matrix_diag_part(x),
            tf.linalg.diag_part(tf.transpose(x)),
            tf.matrix_set_diag(x, -x[:, 2]),
            tf.matrix_band_part(x, 0, 1),
            tf.linalg.band_part(x, -1, 0),
        ]

    return _derivatives(tf, build, _data(2, 3))


def identity_matrices(tf):
    def build(n):
        return [tf.eye(2), tf.eye(1, 2, [2], tf.int32), tf.eye(n), tf.eye(n, 1, dtype=tf.bool)]

    return _values(tf, build, 2)


def blocks(tf):
    def build(x):
        deep = tf.space_to_depth(x, 2)
        batched = tf.space_to_batch_nd(x, [1, 3], [[0, 0], [1, 1]])
        return [
            deep,
            tf.depth_to_space(deep[..., ::-1], 2),
            batched,
            tf.batch_to_space_nd(batched, [3], [[1, 2]]),
            tf.batch_to_space(tf.space_to_batch(x, [[0, 0], [2, 0]], 2), [[1, 0], [0, 1]], 2),
        ]

    paddings = tf.required_space_to_batch_paddings([5, 4], [3, 2], [[1, 1], [0, 0]])
    return _derivatives(tf, build, _data(1, 2, 4, 2)), tf.Session().run(paddings)


def bad_shapes(tf):
    return _failures(
        tf,
        [_data(2, 3)],
        lambda x: tf.reshape(x, [4, -1]),
        lambda x: tf.expand_dims(x, 3),
        lambda x: tf.squeeze(x, [0]),
        lambda x: tf.transpose(x, [0, 2]),
        lambda x: tf.ensure_shape(x, [3, None]),
        lambda x: tf.concat([x, [[1.0]]], 0),
        lambda x: tf.concat([x, x], 2),
        lambda x: tf.stack([x, x[0]]),
        lambda x: tf.unstack(x, 3),
        lambda x: tf.split(x, 2, 1),
        lambda x: tf.split(x, [2, 2], 1),
        lambda x: tf.tile(x, [2]),
        lambda x: tf.pad(x, [[1, 1]]),
        lambda x: tf.pad(x, [[2, 0], [0, 0]], "REFLECT"),
        lambda x: tf.broadcast_to(x, [2, 2]),
        lambda x: tf.reverse(x, [0, -2]),
        lambda x: tf.boolean_mask(x, [True, True, True]),
        lambda x: tf.gather(x, 0, axis=2),
        lambda x: tf.gather_nd(x, [0, 0, 0]),
        lambda x: tf.diag_part(x),
        lambda x: tf.slice(x, [0, 2], [1, 2]),
        lambda x: x[2],
        lambda x: x[0, -4],
        lambda x: x[0, 0, 0],
        lambda x: x[::0],
        lambda x: x[..., ...],
    )


def bad_indices(tf):
    return _failures(
        tf,
        [_data(2, 3), 3],
        lambda x, i: x[:, i],
        lambda x, i: x[-i],
        lambda x, i: tf.slice(x, [0, i], [1, 1]),
        lambda x, i: tf.gather(x, i),
        lambda x, i: tf.gather(x, [[0], [i]], batch_dims=1),
        lambda x, i: tf.gather_nd(x, [[0, i]]),
        lambda x, i: tf.scatter_nd([[i], [0]], x, [3, 3]),
        lambda x, i: tf.reverse_sequence(x, [1, i + 1], 1),
        lambda x, i: tf.dynamic_partition(x, [0, i], 2),
        lambda x, i: tf.invert_permutation([0, i]),
        lambda x, i: tf.matrix_band_part(x, i, 0),
        lambda x, i: tf.zeros([-i]),
        lambda x, i: tf.range(i, 0),
        lambda x, i: tf.one_hot(0, -i),
    )


def bad_arguments(tf):
    return _failures(
        tf,
        [_data(2, 3)],
        lambda x: x[0.5],
        lambda x: x[np.array([0, 1])],
        lambda x: tf.concat(1, [x, x]),
        lambda x: tf.concat([x, tf.cast(x, tf.int32)], 0),
        lambda x: tf.stack([x, tf.cast(x, tf.int32)]),
        lambda x: tf.zeros([None, 2]),
        lambda x: tf.zeros(tf.TensorShape([None, 2])),
        lambda x: tf.expand_dims(x),
        lambda x: tf.where(x > 0, x),
        lambda x: tf.one_hot([1], 2, 1, 0.5),
        lambda x: tf.one_hot(x, 2),
        lambda x: tf.gather(x, [0.0]),
        lambda x: tf.pad(x, [[0, 0], [0, 0]], "wrap"),
        lambda x: tf.range(3, 0),
        lambda x: x[0].assign([1, 2, 3]),
    )
