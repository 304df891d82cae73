"""tf.math, tf.linalg and tf.signal. Each table row becomes a case of its own."""

import operator

import numpy as np

NAN, INF = float("nan"), float("inf")


def _numbers(*shape, low=-1.0, high=1.0, dtype=np.float64):
    stream = np.random.RandomState(sum(shape) + 10 * len(shape))
    real, imag = stream.uniform(low, high, (2, *shape))
    return np.asarray(real + 1j * imag if np.dtype(dtype).kind == "c" else real, dtype)


def _f32(*values):
    return np.array(values, np.float32)


def _i32(*values):
    return np.array(values, np.int32)


def _short(x):
    """Eight digits, which is more than the comparison looks at."""
    if x is None or np.asarray(x).dtype != np.float64:
        return x
    return np.reshape([float(f"{item:.8g}") for item in np.ravel(x)], np.shape(x))


def _case(name, function, *arrays, order=0, shapes="batch"):
    """The results' dtypes, static shapes and values, and their gradients up to `order`.

    `function` takes `tf` and the inputs, or is a name under `tf`.
    """

    def case(tf):
        def placeholder(x):
            known = {"batch": (None,) * min(1, x.ndim) + x.shape[1:], "full": x.shape}
            return tf.placeholder(tf.as_dtype(x.dtype), known.get(shapes))

        feed = {placeholder(np.asarray(x)): x for x in arrays}
        inputs = list(feed)
        is_name = isinstance(function, str)
        found = operator.attrgetter(function)(tf)(*inputs) if is_name else function(tf, *inputs)
        outputs = level = list(found) if isinstance(found, (list, tuple)) else [found]
        fetched = list(outputs)
        for _ in range(order):
            level = [y for y in level if y is not None and not y.dtype.is_integer]
            weights = [_weights(tf, y) for y in level]
            slopes = tf.gradients(level, inputs, weights)
            level = [None if x is None else tf.convert_to_tensor(x) for x in slopes]
            fetched += level
        with tf.Session() as session:
            values = iter(session.run([x for x in fetched if x is not None], feed))
        described = [f"{y.dtype.name} {y.shape}" for y in outputs]
        return [described, [None if x is None else _short(next(values)) for x in fetched]]

    assert name not in globals()
    globals()[name] = case


def _weights(tf, y):
    ramp = tf.cast(tf.reshape(tf.range(tf.size(y)) % 5 + 1, tf.shape(y)), y.dtype)
    return ramp * (0.25 + 0.5j if y.dtype.is_complex else 0.25)


# Elementwise functions
_SMOOTH = "square sqrt rsqrt reciprocal exp expm1 log log1p sin cos tan tanh sigmoid sinh cosh"
_SMOOTH += " asinh atanh negative"
_REAL_ONLY = " asin acos atan erf erfc lgamma digamma bessel_i0 bessel_i1 bessel_i0e log_sigmoid"
_POSITIVE = _numbers(2, low=0.1, high=0.9)
_COMPLEX = _numbers(2, low=0.1, high=0.9, dtype=np.complex128)
_EDGES = _f32(0, -0.5, 1, -1, 2.5, -3, 100, -100, INF, -INF, NAN)


def _each(*names):
    return lambda tf, *inputs: [getattr(tf.math, name)(*inputs) for name in names]


for _name in (_SMOOTH + _REAL_ONLY).split():
    _case(f"smooth_{_name}", f"math.{_name}", _POSITIVE, order=2)
_case("smooth_acosh", "acosh", _POSITIVE + 1, order=2)
_case("smooth_on_complex", _each(*_SMOOTH.split()), _COMPLEX, order=1)
_case("edges_of_powers", _each("sqrt", "rsqrt", "reciprocal", "exp", "expm1", "log"), _EDGES)
_case("edges_of_saturation", _each("tanh", "sigmoid", "erf", "erfc", "log_sigmoid"), _EDGES)
_case("edges_of_gamma", _each("lgamma", "digamma"), _EDGES[:-3])
_case("edges_of_rounding", _each("abs", "sign", "floor", "ceil", "round", "rint"), _EDGES)
_case("float_tests", _each("is_nan", "is_inf", "is_finite"), _EDGES)
_case("kinks", _each("abs", "sign", "floor", "bessel_i1e"), _f32(-1, 0, 2), order=1)
_case("integer_signs", _each("abs", "sign", "negative", "square", "round"), _i32(-3, 0, 2))
_case("complex_parts", _each("real", "imag", "conj", "abs", "angle"), _COMPLEX, order=2)
_case("complex_sign", _each("sign", "abs"), np.array([0, 3e30 + 4e30j, -2j], np.complex64))
_case("parts_of_reals", _each("real", "imag", "conj", "angle"), _f32(-2, 0, 1))
_case("make_complex", "complex", _numbers(2, 2), _POSITIVE, order=1)

_BINARY = "add subtract multiply divide pow squared_difference maximum minimum floormod"
for _name in (_BINARY + " xlogy xdivy multiply_no_nan divide_no_nan").split():
    _case(f"binary_{_name}", f"math.{_name}", _POSITIVE[:, None] + 1, _POSITIVE, order=2)
_case("binary_atan2", "atan2", _POSITIVE - 0.5, -_POSITIVE, order=2)
_case("binary_on_complex", _each("multiply", "divide", "pow"), _COMPLEX[:, None], _COMPLEX, order=1)
_case("complex_squared_difference", "squared_difference", _COMPLEX, _COMPLEX[::-1], order=1)
_case("broadcast_at_run_time", "multiply", _numbers(1, 2), _numbers(2, 1, 1), order=1, shapes=None)
_case("broadcast_mismatch", "add", _f32(1, 2), _f32(1, 2, 3))
_case("ties", _each("maximum", "minimum"), _f32(1, 2, 3), _f32(2), order=1)
_GUARDED = _each("xlogy", "xdivy", "multiply_no_nan", "divide_no_nan")
_case("guarded_zeros", _GUARDED, _f32(0, 0, 2, INF), _f32(0, 3, 0, 0))
_case("igamma", _each("igamma", "igammac"), _POSITIVE * 4, _numbers(2, 1) + 2, order=1)
_case("igamma_edges", _each("igamma", "igammac"), _f32(0, 1, -1, 2, 2), _f32(1, 0, 1, -1, 50))
_case("zeta", _each("zeta", "polygamma"), np.array([2.0, 3.0]), _POSITIVE + 1, order=1)
_case("betainc", "betainc", _POSITIVE + 1, np.float64(2), _POSITIVE, order=1)
_case("lbeta", "lbeta", _numbers(2, 3) + 2, order=1)
_case("nextafter", lambda tf, x: tf.math.nextafter(x, 2 * x) - x > 0, _f32(1, -1))
_case("polyval", lambda tf, x: tf.math.polyval([2.0, -1.0, 0.5], x), _f32(1, 3), order=1)

# Powers and division
_case(
    "constant_powers", lambda tf, x: [x**n for n in (0, 1, 2, 3, 0.5, -0.5, -1, -2, 9)], _EDGES[:-2]
)
_case("power_of_negative", lambda tf, x: [x**2, x**3], _f32(-2, 0, 3), order=2)
_case("power_gradient_in_exponent", "pow", _f32(-2, 0, 3), _f32(2, 2, 2), order=1)
_case("integer_power", "pow", _i32(2, -3, 0, 1, -1), _i32(10, 3, 0, 2**30, 2**30 + 1))
_case("integer_power_negative", "pow", _i32(2), _i32(-1))


def _divisions(tf, x, y):
    return [x / y, x // y, x % y, tf.div(x, y), tf.truncatemod(x, y)]


_case("integer_division", _divisions, _i32(7, -7, 7, -7, 6, 0), _i32(2, 2, -2, -2, -3, -1))
_case("float_division", _divisions, _f32(7.5, -7.5, 6, -1e-10, 1), _f32(-2, 2, -3, 1, 0))
_case("small_integer_division", lambda tf, x: [x / 2, x // 2, tf.truncatediv(x, 2)], np.int16([-7]))
_case("remainder_of_zero", "mod", _i32(1, 2), _i32(1, 0))
_case("mixed_division", "truediv", _i32(1), _f32(1))

# Logic and casts
_COMPARISONS = _each("equal", "not_equal", "less", "less_equal", "greater", "greater_equal")
_BOOLS = np.array([True, False])
_case("comparisons", _COMPARISONS, _f32(1, 2, NAN)[:, None], _f32(2, NAN))
_case("logical", _each("logical_and", "logical_or", "logical_xor"), _BOOLS[:, None], _BOOLS)
_case("monotonic", _each("is_non_decreasing", "is_strictly_increasing"), _i32(1, 2, 2))
_case("select_rows", "where", _BOOLS, _numbers(2, 2), -_numbers(2, 2), order=1)
_case("select_broadcasts", "where_v2", _BOOLS, _numbers(2, 1), np.float64(3), order=1)
_case("select_mismatch", "where", _BOOLS, _f32(1, 2, 3), _f32(1, 2, 3))
_TARGETS = ["int8", "uint8", "int64", "bool", "float16", "float64", "complex64"]
_case("casts", lambda tf, x: [tf.cast(x, to) for to in _TARGETS], _f32(0, 0.9, 2.7, 100.3))
_case("cast_wraps", lambda tf, x: [tf.cast(x, to) for to in _TARGETS], _i32(-1, 300))
_case("cast_gradient", lambda tf, x: [tf.to_float(x), tf.to_complex128(x)], _POSITIVE, order=1)
_case("cast_bfloat16", lambda tf, x: tf.to_float(tf.to_bfloat16(x)), _f32(1.007, -3.14159))
_case("cast_string", "to_float", np.array([b"1"], object))
_case(
    "saturate", lambda tf, x: [tf.saturate_cast(x, to) for to in _TARGETS[:2]], _f32(-300, 3, 300)
)
_WIDTHS = ["uint8", "int16", "float32", "int64", "complex64"]
_case("bitcasts", lambda tf, x: [tf.bitcast(x, to) for to in _WIDTHS], _i32([2**30, -(2**30) + 5]))
_case("bitcast_complex", lambda tf, x: tf.bitcast(x, tf.float64), _COMPLEX)
_case("bitcast_mismatch", lambda tf, x: tf.bitcast(x, tf.int64), _i32([1, 2, 3]))
_BITWISE = ["bitwise_and", "bitwise_or", "bitwise_xor", "left_shift", "right_shift"]
_case(
    "bitwise",
    lambda tf, x, y: [tf.bitwise.invert(x), *(getattr(tf.bitwise, f)(x, y) for f in _BITWISE)],
    *(np.int8([-100, 77, 5, 5]), np.int8([2, 1, -1, 9])),
)

# Reductions
_CUBE = _numbers(2, 1, 3)
for _name in ["sum", "mean", "prod", "max", "min", "logsumexp", "variance", "std"]:
    _case(
        f"reduce_{_name}",
        lambda tf, x, name=f"reduce_{_name}": [
            getattr(tf.math, name)(x, *options) for options in [(), (-1,), ([2, 0], True)]
        ],
        _CUBE,
        order=2,
    )
_REDUCTIONS = _each("reduce_sum", "reduce_mean", "reduce_prod", "reduce_max", "reduce_min")
_case("reduce_fed_axes", _REDUCTIONS, _CUBE, _i32(-1, 1), order=1, shapes=None)
_case("reduce_unknown_rank", _REDUCTIONS, _CUBE, order=1, shapes=None)
_case("reduce_no_axes", lambda tf, x: _REDUCTIONS(tf, x, []), _POSITIVE, order=1)
_case("reduce_nothing", _REDUCTIONS, np.zeros((0, 2), np.float32), order=1)
_case("reduce_integers", _REDUCTIONS, np.int8([100, 10, -3]))
_case("reduce_negative_mean", _REDUCTIONS, _i32(-3, -4))
_case("reduce_ties", _each("reduce_max", "reduce_min"), _f32(1, 3, 3, 1, 1), order=1)
_case(
    "reduce_zero_factors", lambda tf, x: tf.reduce_prod(x, 1), _f32([0, 2, 3], [0, 0, 5]), order=1
)
_case("reduce_bad_axis", lambda tf, x: tf.reduce_sum(x, 1), _POSITIVE)
_case(
    "reduce_old_keywords",
    lambda tf, x: tf.reduce_sum(x, reduction_indices=0, keep_dims=True),
    _CUBE,
)
_case("reduce_bools", _each("reduce_all", "reduce_any", "count_nonzero"), _BOOLS)
_case("logsumexp_edges", lambda tf, x: tf.reduce_logsumexp(x, 1), _f32([-INF, -INF], [1e3, 1e3]))
_case("arg_extremes", _each("argmax", "argmin"), _f32([1, NAN, -INF], [3, 2, -INF], [3, 2, -INF]))
_case("argmax_options", lambda tf, x: tf.argmax(x, dimension=-1, output_type=tf.int32), _CUBE)
_case("argmax_of_nothing", "argmax", _f32())
_case("add_n", lambda tf, x, y: [tf.add_n([x, y, x]), tf.add_n([x])], _CUBE, -_CUBE, order=1)
_case("accumulate_n", lambda tf, x: tf.accumulate_n([x, x], [2]), _POSITIVE)
_SLICED = _numbers(2, 2), _i32(1, 1)
_case(
    "add_n_slices",
    lambda tf, *xs: tf.add_n([tf.IndexedSlices(*xs, tf.constant([3, 2]))] * 2),
    *_SLICED,
)

# Running totals, segments, sorting and counting
for _name in ("cumsum", "cumprod", "cumulative_logsumexp"):
    _case(
        f"running_{_name}",
        lambda tf, x, name=_name: [
            getattr(tf.math, name)(x, -1, *flags)
            for flags in [(), (True,), (False, True), (True, True)]
        ],
        _numbers(1, 3),
        order=1 if "log" in _name else 2,
    )
_ROWS = np.array([[1.0, 2.0], [1.0, -3.0], [4.0, 0.0], [0.5, 6.0]])
for _name in ["sum", "mean", "prod", "max", "min"]:
    _case(
        f"segment_{_name}", f"segment_{_name}", _ROWS, _i32(0, 0, 2, 2), order=int(_name != "prod")
    )
for _name in ["sum", "mean", "sqrt_n", "prod", "max", "min"]:
    _case(
        f"unsorted_segment_{_name}",
        lambda tf, x, ids, name=_name: getattr(tf, f"unsorted_segment_{name}")(x, ids, 3),
        *(_ROWS, _i32(2, 2, 2, -1)),
        order=1,
    )
_case(
    "segment_grid",
    "unsorted_segment_sum",
    _CUBE,
    _i32([1], [-1]),
    np.int64(2),
    order=1,
    shapes="full",
)
_case("segment_integer_mean", "segment_mean", _i32(-3, -4, 5), _i32(0, 0, 1))
_case("segment_of_nothing", "segment_sum", _f32(), _i32())
_case("segment_unsorted_ids", "segment_sum", _f32(1, 2), _i32(1, 0))
_case("segment_id_too_large", "unsorted_segment_sum", _f32(1, 2), _i32(0, 2), np.int32(2))
_case("top_k", lambda tf, x: tf.nn.top_k(x, 2), _f32([1, 3, 3], [2, 0, 1]), order=1)
_case("top_k_too_many", "nn.top_k", _f32(1, 2), np.int32(3))
_case(
    "sort",
    lambda tf, x: [tf.sort(x, 0), tf.argsort(x, 0), tf.sort(x, -1, "DESCENDING")],
    _ROWS,
    order=1,
    shapes="full",
)
_case("sort_integers", lambda tf, x: [tf.sort(x), tf.argsort(x)], _i32(3, -5, 3, 0))
_case(
    "searchsorted",
    lambda tf, *xs: [tf.searchsorted(*xs), tf.searchsorted(*xs, side="right")],
    *(_f32([1, 2, 2, 5]), _f32([0, 2, 3, 9])),
)
_case(
    "bincount",
    lambda tf, x: [tf.bincount(x), tf.bincount(x, None, 6), tf.bincount(x, None, 0, 2)],
    _i32(1, 3, 1),
)
_case("bincount_weights", "bincount", _i32(1, 3, 1), _f32(0.5, 2, 4), order=1)
_case("bincount_negative", "bincount", _i32(1, -1))
_case("confusion", "confusion_matrix", _i32(0, 2, 2), _i32(1, 2, 2))
_case(
    "confusion_weights",
    lambda tf, x, w: tf.confusion_matrix(x, x, 2, tf.float32, weights=w),
    _i32(1, 1),
    _f32(0.5, 2),
)
_case("confusion_out_of_range", lambda tf, x: tf.confusion_matrix(x, x, 2), _i32(2))
_case(
    "histogram",
    lambda tf, *xs: [tf.histogram_fixed_width(*xs, 5), tf.histogram_fixed_width_bins(*xs, 5)],
    *(_f32(-1, 0, 1.5, 2, 5, 15), _f32(0, 5)),
)

# Clipping and norms
_case("clip_by_value", lambda tf, x: tf.clip_by_value(x, -1, 1), _f32(-2, -1, 0, 1, 2), order=1)
_case(
    "clip_by_norm",
    lambda tf, x: [tf.clip_by_norm(x, 1), tf.clip_by_norm(x, 1, [1])],
    _f32([3, 4], [0, 0]),
    order=1,
)
_case("clip_by_average_norm", lambda tf, x: tf.clip_by_average_norm(x, 1.0), _f32(3, 4))


def _clip_together(tf, x, values, indices):
    clipped, norm = tf.clip_by_global_norm([x, None, tf.IndexedSlices(values, indices)], 1.0)
    assert clipped[1] is None
    return clipped[0], clipped[2].values, norm


_case("clip_by_global_norm", _clip_together, _f32(3, 4), _f32([12]), _i32(1), order=1)
_case("clip_by_infinite_norm", _clip_together, _f32(3, INF), _f32([12]), _i32(1))
_case(
    "vector_norms",
    lambda tf, x: [tf.norm(x), *(tf.norm(x, n, 1) for n in (1, 2, 3, INF))],
    _numbers(2, 3),
    order=1,
)
_case(
    "matrix_norms",
    lambda tf, x: [tf.norm(x, n, [0, 2], True) for n in ("fro", 1, INF)],
    _CUBE,
    order=1,
)
_case("spectral_norm", lambda tf, x: tf.norm(x, 2, [0, 1]), _numbers(2, 3), order=1, shapes="full")
_case(
    "other_norms",
    lambda tf, x: [*tf.linalg.normalize(x, 1, 1), tf.math.reduce_euclidean_norm(x, 0)],
    _ROWS,
)
_case("unknown_norm", lambda tf, x: tf.norm(x, "fro"), _ROWS)

# Products
_FLAGS = [{}, {"transpose_a": True}, {"adjoint_b": True}, {"adjoint_a": True, "transpose_b": True}]
for _name, _a, _b in [
    ("plain", (), ()),
    ("batch", (2,), (2,)),
    ("shared", (2,), ()),
    ("left", (), (2,)),
]:
    _case(
        f"matmul_{_name}",
        lambda tf, a, b: [tf.matmul(a, b, **flags) for flags in _FLAGS],
        *(
            _numbers(*_a, 2, 2, dtype=np.complex128),
            _numbers(*_b, 2, 2, low=0, dtype=np.complex128),
        ),
        order=1,
        shapes="full",
    )
_case(
    "matmul_unknown_rank", "matmul", _numbers(2, 1, 1, 3), _numbers(2, 3, 1), order=2, shapes=None
)
_case("matmul_mismatch", "matmul", _numbers(1, 2), _numbers(3, 1))
_case("matvec", "linalg.matvec", _CUBE, _numbers(3), order=1, shapes="full")
_case("cross", "cross", _numbers(2, 3), _numbers(2, 3)[::-1], order=1)
_EQUATIONS = {
    "ij,jk->ik": [(2, 3), (3, 1)],
    "ij,jk": [(1, 3), (3, 2)],
    "bij,bkj->bki": [(2, 1, 3), (2, 2, 3)],
    "abc,cde->abde": [(2, 1, 3), (3, 1, 2)],
    "i,j->ij": [(2,), (3,)],
    "i,i->": [(3,), (3,)],
    "ij->j": [(2, 3)],
    "ii": [(2, 2)],
    "...ij,...jk->...ik": [(2, 1, 3), (2, 3, 1)],
    "bi,ijk,bj->bk": [(2, 1), (1, 3, 2), (2, 3)],
}
for _at, (_equation, _shapes) in enumerate(_EQUATIONS.items()):
    _case(
        f"einsum_{_at}",
        lambda tf, *xs, equation=_equation: tf.einsum(equation, *xs),
        *(_numbers(*shape) for shape in _shapes),
        order=1,
    )
_case("einsum_unknown_axis", lambda tf, x: tf.einsum("ij->k", x), _ROWS)
_AXES = [1, 0, [[2, 0], [0, 1]], [-1, 0]]
_case(
    "tensordot",
    lambda tf, a, b: [tf.tensordot(a, b, axes) for axes in _AXES],
    _CUBE,
    _numbers(3, 2),
    order=1,
)
_case(
    "tensordot_fed_axes",
    "tensordot",
    _CUBE,
    _numbers(3, 2),
    _i32([2, 0], [0, 1]),
    order=1,
    shapes=None,
)

# Linear algebra
_SQUARE = _numbers(1, 3, 3) + np.diag([2.0, 3.0, 5.0])
_DEFINITE = _SQUARE @ _SQUARE.transpose(0, 2, 1)
_SIDES, _TALL = _numbers(1, 3, 2), _numbers(1, 3, 2, low=0)
_case("inverse", lambda tf, x: tf.linalg.inv(x), _SQUARE, order=2)
_case("inverse_adjoint", lambda tf, x: tf.linalg.inv(x, True), _SQUARE + 1j * _DEFINITE)
_case("inverse_singular", "linalg.inv", np.ones((2, 2)))
_case("inverse_not_square", "linalg.inv", _TALL)
_case("determinant", "linalg.det", _SQUARE, order=1)
_case("log_determinant", "linalg.slogdet", -_SQUARE)
_case("logdet", "linalg.logdet", _DEFINITE, order=1)
_case(
    "solve",
    lambda tf, *xs: [tf.matrix_solve(*xs), tf.matrix_solve(*xs, True)],
    _SQUARE,
    _SIDES,
    order=2,
)
_case(
    "triangular_solve",
    lambda tf, *xs: [
        tf.matrix_triangular_solve(*xs, *flags) for flags in [(), (False,), (True, True)]
    ],
    *(_SQUARE, _SIDES),
    order=1,
)
_case("triangular_singular", "matrix_triangular_solve", np.zeros((1, 1)), np.ones((1, 1)))
_case("cholesky", "cholesky", _DEFINITE, order=2)
_case("cholesky_indefinite", "cholesky", -_DEFINITE)
_case("cholesky_solve", "cholesky_solve", _SQUARE, _SIDES)
for _name, _matrix in [("tall", _TALL), ("wide", _TALL.transpose(0, 2, 1))]:
    _case(
        f"least_squares_{_name}",
        lambda tf, *xs: [tf.matrix_solve_ls(*xs), tf.matrix_solve_ls(*xs, 0.5)],
        *(_matrix, _numbers(1, _matrix.shape[1], 1)),
        order=1,
    )
_case(
    "least_squares_low_rank",
    lambda tf, *xs: tf.matrix_solve_ls(*xs, fast=False),
    np.ones((1, 3, 2)),
    _SIDES,
)
_case("qr", "qr", _TALL, order=1)
_case("qr_full", lambda tf, x: tf.qr(x, True), _TALL)
_case("lu", "linalg.lu", _SQUARE[:, [1, 2, 0]])
# Squaring hides the arbitrary signs of the vectors.
_case("eigh", lambda tf, x: [tf.square(y) for y in tf.linalg.eigh(x)], _SQUARE, order=1)
_case("eigvalsh", "linalg.eigvalsh", _SQUARE, order=1)
_case("svd", lambda tf, x: [tf.square(y) for y in tf.svd(x)], _TALL, order=1)
_case(
    "svd_full",
    lambda tf, x: [tf.square(y) for y in tf.svd(x, True)],
    _TALL.transpose(0, 2, 1),
    order=1,
)
_case("singular_values", lambda tf, x: tf.svd(x, compute_uv=False), _TALL, order=1)
_case(
    "pinv",
    lambda tf, x: [tf.linalg.pinv(x), tf.linalg.matrix_rank(x)],
    np.outer([1.0, 2, 3], [1, 2]),
    shapes="full",
)
_case("sqrtm", "linalg.sqrtm", _SQUARE, order=1)
_case("logm", "linalg.logm", _SQUARE + 0j)
_case("expm", "linalg.expm", _SQUARE, order=1)
_BANDS = _numbers(1, 3, 3) + [[0], [3], [0]]
_case("tridiagonal_solve", "linalg.tridiagonal_solve", _BANDS, _SIDES, order=1, shapes="full")
_case("tridiagonal_matmul", "linalg.tridiagonal_matmul", _BANDS, _SIDES, order=1, shapes="full")
_case(
    "tridiagonal_layouts",
    lambda tf, x, y: [
        tf.linalg.tridiagonal_solve(x, y, "matrix"),
        tf.linalg.tridiagonal_solve((y, y + 3, y[:, 1:]), y, "sequence"),
    ],
    *(_SQUARE, _numbers(1, 3)),
    shapes="full",
)
_case("trace", "trace", _SQUARE, order=1)

# Signals
_WAVE = _numbers(1, 7, dtype=np.float32)
for _suffix, _shape in [("", (1, 3)), ("2d", (1, 2, 3)), ("3d", (2, 1, 3))]:
    _spectrum, _order = _numbers(*_shape, dtype=np.complex64), int(_suffix != "3d")
    _case(f"fft{_suffix}", f"signal.fft{_suffix}", _spectrum, order=1)
    _case(f"ifft{_suffix}", f"signal.ifft{_suffix}", _spectrum, order=1)
    _case(f"rfft{_suffix}", f"signal.rfft{_suffix}", _spectrum.real, order=_order, shapes="full")
    _case(f"irfft{_suffix}", f"signal.irfft{_suffix}", _spectrum, order=_order, shapes="full")
_case("rfft_lengths", lambda tf, x: [tf.signal.rfft(x, [4]), tf.signal.rfft(x, [9])], _WAVE)
_case(
    "irfft_lengths", lambda tf, x: [tf.signal.irfft(x, [3]), tf.signal.irfft(x, [16])], _WAVE + 1j
)
_case(
    "shifts", lambda tf, x: [tf.signal.fftshift(x), tf.signal.ifftshift(x, 1)], _WAVE, shapes="full"
)
_case(
    "windows",
    lambda tf: [tf.signal.hann_window(n) for n in (1, 4, 5)] + [tf.signal.hamming_window(4, False)],
)
_case(
    "frame",
    lambda tf, x: [tf.signal.frame(x, 3, 2), tf.signal.frame(x, 2, 3, True, 9)],
    _WAVE,
    order=1,
)
_case(
    "overlap_and_add", lambda tf, x: tf.signal.overlap_and_add(x, 1), _SIDES, order=1, shapes="full"
)
_case("stft", lambda tf, x: tf.signal.stft(x, 3, 2, pad_end=True), _WAVE, order=1)
_case(
    "inverse_stft",
    lambda tf, x: tf.signal.inverse_stft(x, 4, 2, window_fn=tf.signal.inverse_stft_window_fn(2)),
    _numbers(1, 2, 3, dtype=np.complex64),
    order=1,
    shapes="full",
)
_KINDS = [(1, None), (2, None), (2, "ortho"), (3, None), (3, "ortho")]
_case(
    "dct", lambda tf, x: [tf.signal.dct(x, kind, norm=norm) for kind, norm in _KINDS], _WAVE[:, :3]
)
_case("idct", lambda tf, x: [tf.signal.idct(x), tf.signal.dct(x, n=2)], _WAVE[:, :3])
_case("mel", lambda tf: tf.signal.linear_to_mel_weight_matrix(2, 6, dtype=tf.float64))
_case("mfccs", "signal.mfccs_from_log_mel_spectrograms", _WAVE)


def names(tf):
    x, n = tf.placeholder(tf.float32, [2, 2]), tf.placeholder(tf.int32, [2])
    tensors = [
        x / 2,
        n / 2,
        n // 2,
        n % 2,
        x**2,
        abs(x),
        x @ x,
        x > 0,
        tf.div(x, x),
        tf.floordiv(x, x),
    ]
    tensors += [
        tf.divide(x, x),
        tf.to_float(n),
        tf.cast(n, tf.int64),
        tf.reduce_mean(x),
        tf.argmax(x),
    ]
    tensors += [tf.reduce_any(x > 0, name="any"), tf.clip_by_value(x, 0, 1), tf.clip_by_norm(x, 1)]
    tensors += [tf.nn.top_k(x).indices, tf.tensordot(x, x, 1), tf.round(x), tf.cumsum(x)]
    tensors += [tf.div_no_nan(x, x), tf.global_norm([x]), tf.logical_xor(x > 0, x > 1)]
    return [(y.name, y.op.type) for y in tensors[:19]] + [y.name for y in tensors[19:]]


def sparse_stays_sparse(tf):
    x = tf.SparseTensor([[1]], [-4.0], [3])
    with tf.Session() as session:
        return [y.values for y in session.run([tf.abs(x), tf.negative(x), tf.cast(x, tf.int32)])]
