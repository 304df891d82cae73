"""Graphs, attributes, shapes and arrays as protobuf messages."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np

from tfcore.formats import protos
from tfcore.graph import dtypes
from tfcore.graph.constant import fill_with_last, literal_of_shape
from tfcore.graph.dtypes import DType
from tfcore.graph.graph import Graph
from tfcore.graph.literals import as_bytes
from tfcore.graph.operation import Operation
from tfcore.graph.shapes import TensorShape

# The field of an AttrValue for each type of attribute.
_ATTR_FIELDS: dict[Any, str] = {
    bool: "b",
    int: "i",
    float: "f",
    str: "s",
    bytes: "s",
    DType: "type",
    TensorShape: "shape",
    np.ndarray: "tensor",
}

# The field of a TensorProto that lists its elements, and their type there. Others use int_val.
_ELEMENT_FIELDS: dict[DType, tuple[str, Any]] = {
    dtypes.float16: ("half_val", np.uint16),
    dtypes.bfloat16: ("half_val", np.uint16),
    dtypes.float32: ("float_val", np.float32),
    dtypes.float64: ("double_val", np.float64),
    dtypes.complex64: ("scomplex_val", np.float32),
    dtypes.complex128: ("dcomplex_val", np.float64),
    dtypes.int64: ("int64_val", np.int64),
    dtypes.uint32: ("uint32_val", np.uint32),
    dtypes.uint64: ("uint64_val", np.uint64),
    dtypes.bool: ("bool_val", np.bool_),
    dtypes.string: ("string_val", object),
}
# TensorFlow lists these one by one, however many there are.
_NEVER_RAW = dtypes.COMPLEX | {dtypes.float16, dtypes.bfloat16, dtypes.bool, dtypes.string}
# Past this size, an array of one repeated value is written as that value.
_MOST_REPEATS = 1000
_LARGEST_TENSOR = 2**31


def graph_def(graph: Graph, from_version: int | None = None, add_shapes: bool = False) -> Any:
    """`from_version` is accepted for TensorFlow's sake, which also gives the whole graph."""
    from tfcore.graph.dataflow import write_graph

    write_graph(graph, message := protos.GraphDef(), add_shapes)
    return message


def node_def(op: Operation) -> Any:
    node = protos.NodeDef(name=op.name, op=op.type, device=op.device)
    node.input.extend(tensor.name.removesuffix(":0") for tensor in op.inputs)
    node.input.extend(f"^{other.name}" for other in op.control_inputs)
    write_attrs(op, node)
    return node


def write_attrs(op: Operation, node: Any) -> None:
    op_class: type = type(op.definition)
    declared = declared_types(op_class)
    # An imported op that tfcore lacks keeps its attributes as they came.
    for name, attr in getattr(op.definition, "written_attrs", {}).items():
        if not name.startswith("_"):
            node.attr[name].CopyFrom(attr)
    for name, value in op.attrs.items():
        if value is not None:
            write_attr(node.attr[name], value, declared.get(name))
    if op.colocated_with:
        write_attr(node.attr["_class"], tuple(op.colocation_groups()))


@cache
def declared_types(definition: type) -> dict[str, Any]:
    return get_type_hints(definition)


def write_attr(attr: Any, value: Any, declared: Any = None) -> None:
    """The declared type decides the field, since a float attribute may well be given an int."""
    is_list = declared not in _ATTR_FIELDS and isinstance(value, tuple)
    if is_list:
        attr.list.SetInParent()
        declared = get_args(declared)[0] if get_origin(declared) is tuple else None
    for item in value if is_list else [value]:
        field = _ATTR_FIELDS.get(declared) or _field_for(item)
        encoded = _ENCODERS[field](item)
        if is_list:
            getattr(attr.list, field).append(encoded)
        elif field in ("shape", "tensor"):
            getattr(attr, field).CopyFrom(encoded)
        else:
            setattr(attr, field, encoded)


def read_attr(attr: Any, declared: Any = None) -> Any:
    """An AttrValue as an op holds it. Text is `str`, unless it is declared to be `bytes`."""
    is_raw = bytes in (declared, *get_args(declared))

    def decode(field: str, value: Any) -> Any:
        return value if is_raw or field not in _DECODERS else _DECODERS[field](value)

    if (field := attr.WhichOneof("value")) in ("list", None):
        return tuple(decode(x.name, item) for x, items in attr.list.ListFields() for item in items)
    return decode(field, getattr(attr, field))


def shape_from_proto(message: Any) -> TensorShape:
    sizes = [None if dim.size < 0 else dim.size for dim in message.dim]
    return TensorShape(None if message.unknown_rank else sizes)


def _field_for(value: Any) -> str:
    kind = type(value.item() if isinstance(value, np.generic) else value)
    if kind not in _ATTR_FIELDS:
        raise TypeError(f"A GraphDef cannot hold the attribute value {value!r}.")
    return _ATTR_FIELDS[kind]


def public_attr(value: Any) -> Any:
    """An attribute as `Operation.get_attr` gives it."""
    if isinstance(value, tuple):
        return [public_attr(item) for item in value]
    if isinstance(value, (str, float, TensorShape, np.ndarray)):
        return _ENCODERS[_field_for(value)](value)
    return value


def shape_to_proto(shape: Any) -> Any:
    shape = TensorShape(shape)
    if shape.ndims is None:
        return protos.TensorShapeProto(unknown_rank=True)
    sizes = [-1 if size is None else size for size in shape.as_list()]
    return protos.TensorShapeProto(dim=[{"size": size} for size in sizes])


def make_tensor_proto(
    values: Any,
    dtype: Any = None,
    shape: Any = None,
    verify_shape: bool = False,
    allow_broadcast: bool = False,
) -> Any:
    if isinstance(values, protos.TensorProto):
        return values
    array = literal_of_shape(values, dtype, shape, verify_shape)
    if allow_broadcast and np.size(values) not in (1, array.size):
        raise TypeError(f"Expected Tensor's shape: {array.shape}, got {np.shape(values)}.")
    return _tensor_proto(array, dtypes.as_dtype(array.dtype if dtype is None else dtype).base_dtype)


def _tensor_proto(array: np.ndarray, dtype: DType | None = None) -> Any:
    dtype = dtype or dtypes.as_dtype(array.dtype)
    message = protos.TensorProto(dtype=int(dtype), tensor_shape=shape_to_proto(array.shape))
    flat = np.ascontiguousarray(array).reshape(-1)
    if flat.size > _MOST_REPEATS and _is_one_value(flat):
        flat = flat[:1]
    if flat.size > 1 and dtype not in _NEVER_RAW:
        message.tensor_content = flat.tobytes()
    else:
        field, element = _ELEMENT_FIELDS.get(dtype, ("int_val", dtype.numpy))
        getattr(message, field).extend(flat.view(element).tolist())
    return message


def _is_one_value(flat: np.ndarray) -> bool:
    if flat.dtype.hasobject:
        return False
    rows = flat.view(np.uint8).reshape(flat.size, -1)
    return bool((rows == rows[0]).all())


def make_ndarray(tensor: Any) -> np.ndarray:
    """The contents of a TensorProto. If it lists too few elements, the last one repeats."""
    dtype = dtypes.as_dtype(tensor.dtype).base_dtype
    shape = [dim.size for dim in tensor.tensor_shape.dim]
    if not dtype.is_numpy_compatible:
        raise TypeError(f"Unsupported tensor type: {dtype.name}")
    if content := tensor.tensor_content:
        return np.frombuffer(content, dtype.numpy).reshape(shape).copy()
    if min(shape, default=0) < 0 or math.prod(shape) * dtype.numpy.itemsize > _LARGEST_TENSOR:
        raise ValueError(f"A TensorProto cannot have the shape {shape}: the limit is 2GB.")
    field, element = _ELEMENT_FIELDS.get(dtype, ("int_val", dtype.numpy))
    listed = np.array(list(getattr(tensor, field)), element).view(dtype.numpy)
    return fill_with_last(listed, math.prod(shape)).reshape(shape)


_ENCODERS: dict[str, Callable[[Any], Any]] = {
    "b": bool,
    "i": int,
    "f": lambda value: float(np.float32(value)),
    "s": as_bytes,
    "type": lambda value: int(dtypes.as_dtype(value)),
    "shape": shape_to_proto,
    "tensor": _tensor_proto,
}
_DECODERS: dict[str, Callable[[Any], Any]] = {
    "s": lambda value: value.decode(errors="replace"),
    "type": dtypes.as_dtype,
    "shape": shape_from_proto,
    "tensor": make_ndarray,
}
