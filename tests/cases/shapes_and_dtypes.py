"""TensorShape, Dimension, DType, and the conversion of values to tensors."""

import operator
import pickle

import numpy as np

_NAMES = """float16 bfloat16 float32 float64 int8 int16 int32 int64 uint8 uint16 uint32 uint64
    complex64 complex128 bool string qint8 quint8 qint16 quint16 qint32 resource variant"""
_DTYPES = _NAMES.split()


def _each(function, *columns):
    """The repr of what the function gives for each row, or the name of what it raises."""
    results = []
    for row in zip(*columns):
        try:
            results.append(repr(function(*row)))
        except Exception as error:
            results.append(type(error).__name__)
    return results


def _pairs(items):
    return zip(*[(first, second) for first in items for second in items])


def dimension_construction(tf):
    values = [0, 3, None, -1, 2.0, 2.5, "3", True, np.int64(4), np.array(5), tf.float32, [1]]
    return _each(tf.Dimension, values)


def dimension_operators(tf):
    items = [tf.Dimension(6), tf.Dimension(None), 4, None, 2.0]
    names = ["add", "sub", "mul", "floordiv", "truediv", "mod", "eq", "ne", "lt", "ge"]
    return {name: " ".join(_each(getattr(operator, name), *_pairs(items))) for name in names}


def dimension_in_python(tf):
    uses = [
        int,
        bool,
        hash,
        str,
        lambda size: len(range(size)),
        lambda size: [0] * size,
        lambda size: size * -1,
        lambda size: size == -1,
        lambda size: size != "a",
        lambda size: size * 0.5,
        lambda size: size**2,
        lambda size: np.zeros([size, 2]).shape,
        lambda size: str(np.prod([size, size])),
        lambda size: "%d" % size,  # noqa: UP031
        lambda size: f"{size}",
        lambda size: pickle.loads(pickle.dumps(size)),
        lambda size: size.merge_with(3),
        lambda size: size.is_compatible_with(0),
    ]
    sizes = [tf.Dimension(3), tf.Dimension(0), tf.Dimension(None)]
    return [" ".join(_each(use, sizes)) for use in uses]


def shape_construction(tf):
    proto = tf.TensorShape([None, 2]).as_proto()
    values = [None, [], 3, (1, None), np.array([2, 3]), range(2), [-1], [1.5], [[1]], proto]
    return _each(tf.TensorShape, [*values, tf.Dimension(2), tf.TensorShape(None).as_proto()])


def shape_in_python(tf):
    uses = [
        str,
        len,
        bool,
        hash,
        list,
        lambda shape: shape.as_list(),
        lambda shape: (shape.ndims, shape.rank, shape.dims),
        lambda shape: (shape.num_elements(), shape.is_fully_defined()),
        lambda shape: shape[0],
        lambda shape: shape[-1],
        lambda shape: shape[1:],
        lambda shape: shape[:2],
        lambda shape: shape[:-1],
        lambda shape: shape[::-1],
        lambda shape: shape.with_rank(2),
        lambda shape: shape.with_rank_at_least(1),
        lambda shape: shape.with_rank_at_most(1),
        lambda shape: shape + [1],
        lambda shape: (1,) + shape,
        lambda shape: shape and 3 in shape,
        lambda shape: shape == (2, 3),
        lambda shape: shape and shape != [2, 3],
        lambda shape: shape == [-1, 3],
        lambda shape: shape == None,  # noqa: E711
        lambda shape: pickle.loads(pickle.dumps(shape)),
        lambda shape: " ".join(str(shape.as_proto()).split()),
    ]
    shapes = [tf.TensorShape(sizes) for sizes in (None, [], [2, 3], [None, 3], [0, None])]
    return [" | ".join(_each(use, shapes)) for use in uses]


def shape_pairs(tf):
    first, second = _pairs([None, [], [2, 3], [None, 3], [2, None], [4, 3]])
    methods = """__eq__ is_compatible_with merge_with concatenate assert_same_rank
        most_specific_compatible_shape"""

    def apply(name):
        return lambda a, b: str(getattr(tf.TensorShape(a), name)(tf.TensorShape(b)))

    return {name: " ".join(_each(apply(name), first, second)) for name in methods.split()}


def dtype_properties(tf):
    properties = """name as_datatype_enum is_bool is_integer is_floating is_complex is_unsigned
        is_quantized is_numpy_compatible real_dtype base_dtype"""
    dtypes = [getattr(tf, name) for name in _DTYPES]
    return [" ".join(repr(getattr(dtype, p)) for p in properties.split()) for dtype in dtypes]


def dtype_sizes(tf):
    return [getattr(tf, name).size for name in _DTYPES[:15]]


def dtype_ranges(tf):
    dtypes = [getattr(tf, name) for name in _DTYPES]
    return _each(lambda dtype: (float(dtype.min), float(dtype.max)), dtypes)


def dtype_spellings(tf):
    values = [float, bool, object, np.float16, np.dtype("U3"), np.uint64]
    values += ["float", "double", "half", "int", "int64", "float32_ref", "f4", 1, 101, 0, 99, None]
    return _each(tf.as_dtype, values), _each(lambda value: tf.float32 == value, values)


def dtype_from_its_number(tf):
    return _each(tf.DType, [1, 9, 101, 0, 50]), tf.DType(3) == tf.int32


def reference_dtypes(tf):
    ref = tf.Variable(1.0).dtype
    return [
        [str(ref), repr(ref), ref == tf.float32, ref.base_dtype == tf.float32, ref.is_floating],
        [ref.is_compatible_with(tf.float32), tf.float32.is_compatible_with(ref)],
        [ref.as_numpy_dtype is np.float32, pickle.loads(pickle.dumps(ref)) == ref],
    ]


def _describe(tf, tensor):
    value = tf.make_ndarray(tensor.op.get_attr("value"))
    return f"{tensor.dtype.name} {tensor.shape} {value.tolist()}"


def inferred_dtypes(tf):
    values = [1, 2**31, -(2**31), 2**64, 0.5, 1e40, True, 1j, "é", b"a\0", None, [], [[]], ()]
    values += [[1, 0.5], [True, 1], [1, "a"], ["a", b"b"], [[1], [2, 3]], {1}, {"a": 1}]
    values += [tf.Dimension(2), tf.TensorShape([2]), np.float64(1), np.int16(1), np.array(["a"])]
    values += [np.zeros(0, int), [np.float64(1)], [np.int64(1)], [np.float16(1)], bytearray(b"a")]
    values += [[np.float32(1), 2]]
    return _each(lambda value: _describe(tf, tf.convert_to_tensor(value)), values)


def requested_dtypes(tf):
    values = [1, 300, -1, 1.5, 1.0, True, 1j, "1", [], [1, 0.5], np.array(1.5), np.int64(1)]
    values += [np.float32(1.5), [np.float32(1.5)], np.array([True])]
    return {
        name: " | ".join(
            _each(lambda value, name=name: _describe(tf, tf.constant(value, name)), values)
        )
        for name in ["uint8", "int32", "float32", "complex64", "bool", "string"]
    }


def constants_with_shapes(tf):
    values = [7, [1, 2], [1, 2, 3, 4], [1] * 5, [], "a", [[1, 2]], np.arange(4), np.arange(2)]
    shapes = [[2, 2]] * 9
    values += [7, [7], [1, 2]]
    shapes += [[None], [], tf.TensorShape([2])]
    return [
        _each(
            lambda value, shape, verify=verify: _describe(
                tf, tf.constant(value, shape=shape, verify_shape=verify)
            ),
            values,
            shapes,
        )
        for verify in (False, True)
    ]


def constant_keeps_a_copy(tf):
    array = np.zeros(2)
    x = tf.constant(array)
    array += 1
    with tf.Session() as session:
        session.run(x)[:] = 5
        return session.run(x)


def converting_tensors(tf):
    x, variable = tf.constant(1), tf.Variable(1.0)
    calls = [
        lambda: tf.convert_to_tensor(x) is x,
        lambda: tf.convert_to_tensor(x, tf.float32),
        lambda: tf.convert_to_tensor(x, preferred_dtype=tf.float32) is x,
        lambda: tf.convert_to_tensor(1, preferred_dtype=tf.float64).dtype,
        lambda: tf.convert_to_tensor(1.5, preferred_dtype=tf.int32).dtype,
        lambda: tf.convert_to_tensor(variable).name,
        lambda: tf.convert_to_tensor(variable, tf.int32),
        lambda: tf.convert_to_tensor([x, 2]),
        lambda: tf.convert_to_tensor([[x], [2]], name="n"),
        lambda: tf.convert_to_tensor([x, 0.5]),
        lambda: tf.convert_to_tensor(x.op),
        lambda: tf.convert_to_tensor(tf.TensorShape([None])),
        lambda: tf.constant(x),
    ]
    return _each(lambda call: call(), calls)


def tensor_protos(tf):
    values = [1, [1, 2], 0.5, [True, False], [1j, 2], b"a", [], np.float16([1, 2]), np.uint8(3)]
    values += [np.uint64(2**63), np.zeros([2, 0], np.int64), np.int8([-1, 1]), np.uint16(9)]
    protos = [tf.make_tensor_proto(value) for value in values]
    return [proto.SerializeToString() for proto in protos]


def tensor_proto_round_trips(tf):
    def round_trip(name):
        dtype = tf.as_dtype(name)
        arrays = [np.array(value).astype(dtype.as_numpy_dtype) for value in (1, [[0], [1]], [])]
        results = [tf.make_ndarray(tf.make_tensor_proto(array)) for array in arrays]
        return [(str(result.dtype), result.astype(complex).real.tolist()) for result in results]

    return _each(
        round_trip, [name for name in _DTYPES[:15] if name not in ("bfloat16", "uint32", "uint64")]
    )
