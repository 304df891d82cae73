"""Sparse tensors."""

import numpy as np

from feeding import fed, run, two_orders, uniform

_AT = [[0, 1], [0, 3], [2, 0], [2, 1], [2, 2], [3, 3]]
_CUBE = [[0, 0, 1], [0, 2, 0], [0, 2, 3], [1, 0, 1], [1, 1, 1], [1, 1, 2]]


def _sparse(tf, at=_AT, shape=(5, 4), seed=0, values=None):
    values = uniform(tf, len(at), seed=seed) if values is None else fed(tf, values)
    at = np.array(at, np.int64).reshape(-1, len(shape))
    return tf.SparseTensor(fed(tf, at), values, fed(tf, np.array(shape, np.int64)))


def _cube(tf):
    return _sparse(tf, _CUBE, (2, 3, 4))


def _empty(tf):
    return _sparse(tf, [])


def _with_gradient(tf, y, xs):
    values = getattr(y, "values", y)
    weights = tf.reshape(tf.cos(tf.to_float(tf.range(tf.size(values)))), tf.shape(values))
    return run(tf, [y, [tf.convert_to_tensor(g) for g in tf.gradients(values * weights, xs)]])


def matmul_with_adjoints(tf):
    results = []
    for adjoint_a in (False, True):
        for adjoint_b in (False, True):
            a = _sparse(tf, [*_AT[::-1], _AT[0]])
            a = tf.SparseTensor(a.indices, a.values, [5, 4])
            b = uniform(tf, *(5 if adjoint_a else 4, 3)[:: -1 if adjoint_b else 1])
            y = tf.sparse_tensor_dense_matmul(a, b, adjoint_a, adjoint_b)
            results.append([y.name, two_orders(tf, y, [a.values, b])[1:]])
    return results


def matmul_of_a_placeholder_of_unknown_rank(tf):
    a = tf.sparse_placeholder(tf.float32)
    y = tf.sparse.sparse_dense_matmul(a, np.ones((4, 2), np.float32))
    feeds = [(_AT, np.arange(6.0), [5, 4]), (np.zeros((0, 2)), [], [1, 4])]
    return [str(y.shape), [tf.Session().run(y, {a: feed}) for feed in feeds]]


def matmul_index_out_of_range(tf):
    return run(tf, tf.sparse.matmul(_sparse(tf, [[0, 4]]), uniform(tf, 4, 2)))


def matmul_sizes_differ(tf):
    return run(tf, tf.sparse.matmul(_sparse(tf), uniform(tf, 3, 2)))


def matmul_of_a_dense_tensor(tf):
    tf.sparse.matmul(tf.ones([2, 2]), tf.ones([2, 2]))


def to_dense(tf):
    x, default = _cube(tf), uniform(tf)
    words = tf.SparseTensor([[1]], ["a"], [3])
    return [
        _with_gradient(tf, tf.sparse.to_dense(x, default), [x.values, default]),
        run(tf, [tf.sparse.to_dense(words, "-"), tf.sparse.to_dense(_empty(tf))]),
        run(tf, tf.sparse_to_dense(fed(tf, [3, 1]), fed(tf, [4]), 1.0, 0.5, False)),
        run(tf, tf.sparse_to_dense(2, [4], 7)),
        str(tf.sparse.to_dense(words, "").shape),
    ]


def to_dense_out_of_order(tf):
    return run(tf, tf.sparse.to_dense(_sparse(tf, _AT[::-1])))


def to_dense_repeated(tf):
    return run(tf, tf.sparse.to_dense(_sparse(tf, [[1, 1], [1, 1]])))


def to_dense_outside(tf):
    return run(tf, tf.sparse.to_dense(_sparse(tf, [[1, 4]]), validate_indices=False))


def reorder_and_transpose(tf):
    x, cube = _sparse(tf, _AT[3:] + _AT[:3]), _cube(tf)
    ys = [tf.sparse_reorder(x), tf.sparse_transpose(x)]
    return [
        [_with_gradient(tf, y, [x.values]) for y in ys],
        run(tf, [tf.sparse.transpose(cube, [2, 0, 1]), tf.sparse.reorder(_empty(tf))]),
        str(tf.sparse.transpose(tf.SparseTensor([[0, 1]], [1], [2, 3]), [1, 0]).shape),
    ]


def reshape_and_expand(tf):
    x = _cube(tf)
    ys = [tf.sparse_reshape(x, shape) for shape in ([-1], [4, -1], [2, 2, 3, 2])]
    known = tf.SparseTensor([[0, 1]], [1], [2, 3])
    ys += [tf.sparse.expand_dims(known, axis) for axis in (None, 0, 1, -2)]
    return [run(tf, ys), str(tf.sparse.reshape(known, [-1, 2]).shape)]


def reshape_to_another_size(tf):
    return run(tf, tf.sparse_reshape(_cube(tf), [5, -1]))


def reset_shape(tf):
    x = _sparse(tf)
    return run(tf, [tf.sparse_reset_shape(y) for y in (x, _empty(tf))]) + run(
        tf, [tf.sparse.reset_shape(x, [6, 4])]
    )


def reset_to_a_smaller_shape(tf):
    return run(tf, tf.sparse_reset_shape(_sparse(tf), [4, 4]))


def retain_slice_and_split(tf):
    x = _sparse(tf)
    ys = [tf.sparse_retain(x, x.values > 0.3), tf.sparse_slice(x, [1, 1], [9, 2])]
    pieces = [tf.sparse_split(sp_input=x, num_split=3, axis=axis) for axis in (0, 1)]
    return [[_with_gradient(tf, y, [x.values]) for y in ys], run(tf, pieces)]


def concat(tf):
    a, b, c = _sparse(tf), _sparse(tf, [[0, 0], [4, 2]], seed=1), _sparse(tf, [[1, 1]], (2, 2))
    known = tf.SparseTensor([[0, 1]], [1], [2, 3])
    ys = [tf.sparse_concat(axis, [a, b, _empty(tf)]) for axis in (0, -1)]
    ys.append(tf.sparse.concat(1, [a, c], expand_nonconcat_dim=True))
    return [run(tf, ys), str(tf.sparse.concat(1, [known, known]).shape)]


def concat_of_unequal_shapes(tf):
    return run(tf, tf.sparse_concat(1, [_sparse(tf), _sparse(tf, [[1, 1]], (2, 2))]))


def add_and_extremes(tf):
    a, b = _sparse(tf), _sparse(tf, [[0, 0], [0, 3], [2, 1], [4, 2]], seed=1)
    dense = uniform(tf, 5, 4)
    sums = [tf.sparse_add(a, b), tf.sparse.add(a, b, thresh=1.0)]
    return [
        [_with_gradient(tf, y, [a.values, b.values]) for y in sums],
        _with_gradient(tf, tf.sparse_add(dense, a), [a.values, dense]),
        run(tf, [tf.sparse_maximum(a, b), tf.sparse_minimum(a, b), tf.sparse_add(a, a * -1.0)]),
        run(tf, tf.sparse_add(_empty(tf), _empty(tf))),
    ]


def add_of_unequal_shapes(tf):
    return run(tf, tf.sparse_add(_sparse(tf), _sparse(tf, shape=(6, 4))))


def times_and_over_dense(tf):
    x, results = _cube(tf), []
    for shape in [(), (4,), (3, 1), (2, 1, 4)]:
        dense = uniform(tf, *shape, seed=3)
        wanted = [x.values, dense] if shape else [x.values]
        results += [
            _with_gradient(tf, y, wanted) if shape else run(tf, y) for y in (x * dense, x / dense)
        ]
    whole = _sparse(tf, values=np.arange(6, dtype=np.int32))
    return [results, run(tf, [whole / 2, whole * 3]), (whole / 2).dtype.name]


def times_a_larger_dense(tf):
    return run(tf, _sparse(tf) * uniform(tf, 5, 3))


def reductions(tf):
    x, results = _cube(tf), []
    for axis in (None, 0, -1, [0, 2]):
        for keep in (False, True):
            others = [
                tf.sparse_reduce_max,
                tf.sparse_reduce_max_sparse,
                tf.sparse_reduce_sum_sparse,
            ]
            results.append(_with_gradient(tf, tf.sparse_reduce_sum(x, axis, keep), [x.values]))
            results.append(run(tf, [reduce(x, axis, keep) for reduce in others]))
    return results


def softmax(tf):
    return [_with_gradient(tf, tf.sparse_softmax(x), [x.values]) for x in (_sparse(tf), _cube(tf))]


def fill_empty_rows(tf):
    x, default = _sparse(tf, [[2, 3], [0, 1], [2, 0]]), uniform(tf)
    filled, is_empty = tf.sparse_fill_empty_rows(x, default)
    return [
        _with_gradient(tf, filled, [x.values, default]),
        run(tf, [is_empty, tf.sparse.fill_empty_rows(_empty(tf), 2.0)]),
    ]


def ids_as_coordinates(tf):
    ids = _sparse(tf, values=[5, 1, 0, 4, 2, 1])
    values = _sparse(tf)
    merged = [tf.sparse_merge(ids, values, 6), tf.sparse_merge([ids, ids], values, [6, 7])]
    return run(tf, [tf.sparse_to_indicator(ids, 6), merged])


def constructors(tf):
    slices = tf.IndexedSlices(uniform(tf, 3, 2), tf.constant([4, 0, 2]), tf.constant([5, 2]))
    dense = fed(tf, [[0, 2], [3, 0]])
    product = tf.sparse_matmul(uniform(tf, 2, 3), uniform(tf, 2, 3), True, a_is_sparse=True)
    made = [tf.sparse.eye(2, 3), tf.sparse.from_dense(dense), tf.sparse_mask(slices, [0])]
    return run(tf, [made, product])


def segments(tf):
    data, rows, ids = (
        uniform(tf, 4, 2),
        fed(tf, np.int32([3, 0, 0, 1])),
        fed(tf, np.int32([0, 0, 2, 2])),
    )
    return [
        _with_gradient(tf, reduce(data, rows, ids, num_segments=count), [data])
        for reduce in (tf.sparse_segment_sum, tf.sparse_segment_mean, tf.sparse_segment_sqrt_n)
        for count in (None, 4)
    ]


def embedding_lookup_sparse(tf):
    table, ids = uniform(tf, 6, 2), _sparse(tf, values=[5, 1, 0, 1, 2, 1])
    gapless = [[0, 0], [0, 1], [1, 0], [1, 1], [1, 2], [2, 0]]
    weights, results = _sparse(tf, gapless, values=np.arange(1.0, 7)), []
    for combiner in ("sum", "mean", "sqrtn"):
        y = tf.nn.embedding_lookup_sparse(table, ids, None, combiner=combiner, max_norm=1.0)
        results += [str(y.shape), _with_gradient(tf, y, [table])]
        bags = tf.SparseTensor(weights.indices, ids.values, ids.dense_shape)
        y = tf.nn.embedding_lookup_sparse([table[:3], table[3:]], bags, weights, combiner=combiner)
        results += [str(y.shape), _with_gradient(tf, y, [table, weights.values])]
    return results


def embedding_lookup_sparse_of_halves(tf):
    ids = _sparse(tf, values=[5, 1, 0, 1, 2, 1])
    y = tf.nn.embedding_lookup_sparse(tf.ones([6, 2], tf.float16), ids, None, name="bags")
    return [y.name, y.dtype.name, run(tf, y)]


def safe_lookup_keeps_the_width(tf):
    ids = tf.sparse_placeholder(tf.int64, [None, None])
    return str(tf.nn.safe_embedding_lookup_sparse(tf.ones([6, 2]), ids).shape)


def safe_embedding_lookup_sparse(tf):
    table = uniform(tf, 6, 2)
    ids = _sparse(tf, _CUBE, (2, 3, 4), values=[5, -1, 0, 1, 2, 3])
    weights = _sparse(tf, _CUBE, (2, 3, 4), values=[1.0, 2, 3, -1, 2, 0.5])
    return [
        _with_gradient(
            tf, tf.nn.safe_embedding_lookup_sparse(table, ids, given, combiner, default), [table]
        )
        for given, combiner, default in [
            (None, "mean", None),
            (None, "sqrtn", 4),
            (weights, "sum", None),
            (weights, "mean", 4),
        ]
    ]


def safe_lookup_moves_only_the_rows_in_use(tf):
    table = tf.Variable(np.ones((5, 1), np.float32))
    ids = tf.sparse_placeholder(tf.int64)
    loss = tf.reduce_sum(tf.nn.safe_embedding_lookup_sparse(table, ids))
    step = tf.train.MomentumOptimizer(0.1, 0.9).minimize(loss)
    session = tf.Session()
    session.run(tf.global_variables_initializer())
    for bag in ([0, 1], [-1, 3], [-1, -1]):
        session.run(step, {ids: ([[0, 0], [0, 1]], bag, [1, 2])})
    return session.run(table)
