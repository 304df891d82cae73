"""Write the ops on lists as TensorFlow's TensorList ops."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from tfcore.graph import dtypes, list_functions
from tfcore.graph.blocks import BlockOp
from tfcore.graph.dtypes import DType, int32, int64
from tfcore.graph.graph import Graph
from tfcore.graph.node_writer import NodeWriter
from tfcore.graph.operation import Operation
from tfcore.graph.shapes import TensorShape
from tfcore.graph.tensor import Tensor

_ANY_SHAPE = TensorShape(None)


def _shape(out: NodeWriter, shape: TensorShape) -> str:
    sizes = -1 if shape.sizes is None else [-1 if size is None else size for size in shape.sizes]
    return out.const(np.array(sizes, np.int32))


def empty(out: NodeWriter, dtype: DType, name: str = "") -> str:
    inputs = [_shape(out, _ANY_SHAPE), out.const(np.int32(-1))]
    return out.add("EmptyTensorList", inputs, name, element_dtype=dtype, shape_type=int32)


def push(out: NodeWriter, listed: str, value: str, dtype: DType) -> str:
    return out.add("TensorListPushBack", [listed, value], element_dtype=dtype)


def get_item(out: NodeWriter, listed: str, position: str, like: Tensor, name: str) -> str:
    inputs = [listed, position, _shape(out, like.shape)]
    return out.add("TensorListGetItem", inputs, name, element_dtype=like.dtype)


class _Families:
    """Lists that flow into one another. TensorFlow wants their dtype from the start."""

    def __init__(self, ops: list[Operation]) -> None:
        self._parents: dict[Tensor, Tensor] = {}
        for op in ops:
            for group in _same_lists(op):
                lists = [self._root(x) for x in group if x.dtype.base_dtype is dtypes.variant]
                self._parents.update({x: lists[0] for x in lists if x is not lists[0]})
        self._dtypes: dict[Tensor, DType] = {}
        self._growing: set[Tensor] = set()
        for op in ops:
            if op.type in ("ListPut", "ListGet", "ListConcat", "ListTake"):
                self._dtypes[self._root(op.inputs[0])] = op.attrs["T"]
            elif op.type == "ListOf":
                self._dtypes[self._root(op.outputs[0])] = op.attrs["T"]
            elif op.type == "ListNew" and op.attrs["dynamic_size"]:
                self._growing.add(self._root(op.outputs[0]))

    def _root(self, tensor: Tensor) -> Tensor:
        path = []
        while tensor in self._parents:
            path.append(tensor)
            tensor = self._parents[tensor]
        self._parents.update(dict.fromkeys(path, tensor))
        return tensor

    def dtype(self, tensor: Tensor) -> DType:
        return self._dtypes.get(self._root(tensor), dtypes.float32)

    def grows(self, tensor: Tensor) -> bool:
        return self._root(tensor) in self._growing


def _same_lists(op: Operation) -> list[Any]:
    if isinstance(op.definition, BlockOp):
        blocks = op.definition.blocks
        rows = [block.carried for block in blocks if block.carried]
        rows += [op.inputs[1:], blocks[-1].results] if rows else [x.results for x in blocks]  # type: ignore[list-item]
        return list(zip(op.outputs, *rows))
    if op.type == "ListSum":
        return [(*op.inputs, *op.outputs)]
    is_passing = op.type in ("ListPut", "Identity", "IdentityN", "StopGradient")
    return list(zip(op.inputs, op.outputs)) if is_passing else []


class ListExporter:
    def __init__(self, graph: Graph, message: Any) -> None:
        self._graph = graph
        self._message = message
        self._defined: set[str] = set()
        self._writers = {
            "ListNew": self._new,
            "ListSize": self._size,
            "ListPut": self._put,
            "ListGet": self._get,
            "ListConcat": self._concat,
            "ListOfNothing": self._nothing,
            "ListSum": self._sum,
            "ListOf": self._of_or_take,
            "ListTake": self._of_or_take,
        }

    @cached_property
    def _families(self) -> _Families:
        return _Families(self._graph.get_operations())

    def write(self, op: Operation, inputs: list[str], out: NodeWriter) -> bool:
        """False if it is not an op on lists."""
        if writer := self._writers.get(op.type):
            writer(op, inputs, out)
        return writer is not None

    def _new(self, op: Operation, inputs: list[str], out: NodeWriter) -> None:
        inputs = [_shape(out, _ANY_SHAPE), out.cast(inputs[0], op.inputs[0].dtype, int32)]
        dtype = self._families.dtype(op.outputs[0])
        out.add("TensorListReserve", inputs, op.name, element_dtype=dtype, shape_type=int32)

    def _size(self, op: Operation, inputs: list[str], out: NodeWriter) -> None:
        out.add("TensorListLength", inputs, op.name)

    def _put(self, op: Operation, inputs: list[str], out: NodeWriter) -> None:
        (listed, positions, value), dtype = inputs, op.attrs["T"]
        if op.attrs["by_lengths"]:
            inputs = [
                value,
                _shape(out, _ANY_SHAPE),
                out.cast(positions, op.inputs[1].dtype, int64),
            ]
            out.add("TensorListSplit", inputs, op.name, element_dtype=dtype, shape_type=int32)
            return
        positions = out.cast(positions, op.inputs[1].dtype, int32)
        if op.inputs[1].static_shape != ():
            inputs = [listed, value, positions]
            out.add("TensorListScatterIntoExistingList", inputs, op.name, element_dtype=dtype)
            return
        if self._families.grows(op.inputs[0]):
            needed = out.add("Add", [positions, out.const(np.int32(1))], T=int32)
            size = out.add("Maximum", [out.add("TensorListLength", [listed]), needed], T=int32)
            listed = out.add("TensorListResize", [listed, size])
        out.add("TensorListSetItem", [listed, positions, value], op.name, element_dtype=dtype)

    def _get(self, op: Operation, inputs: list[str], out: NodeWriter) -> None:
        positions = out.cast(inputs[1], op.inputs[1].dtype, int32)
        if op.inputs[1].static_shape == ():
            get_item(out, inputs[0], positions, op.outputs[0], op.name)
        else:
            inputs = [inputs[0], positions, _shape(out, op.outputs[0].shape[1:])]
            out.add("TensorListGather", inputs, op.name, element_dtype=op.attrs["T"])

    def _concat(self, op: Operation, inputs: list[str], out: NodeWriter) -> None:
        attrs = {"element_dtype": op.attrs["T"], "element_shape": op.attrs["element_shape"]}
        out.add("TensorListConcat", inputs, op.name, **attrs)

    def _nothing(self, op: Operation, inputs: list[str], out: NodeWriter) -> None:
        empty(out, self._families.dtype(op.outputs[0]), op.name)

    def _function(self, name: str, define: Callable[..., None], *arguments: Any) -> str:
        if name not in self._defined:
            self._defined.add(name)
            define(self._message.library.function.add(), *arguments)
        return name

    def _sum(self, op: Operation, inputs: list[str], out: NodeWriter) -> None:
        out.add(self._function(list_functions.SUM, list_functions.define_sum), inputs, op.name)

    def _of_or_take(self, op: Operation, inputs: list[str], out: NodeWriter) -> None:
        is_take, dtype = op.type == "ListTake", op.attrs["T"]
        positions = op.inputs[is_take]
        inputs[is_take] = out.cast(inputs[is_take], positions.dtype, int32)
        layout = "item" if positions.static_shape == () else "rows"
        layout = "lengths" if op.attrs["by_lengths"] else layout
        name = list_functions.function_name(op.type, layout, dtype)
        define = list_functions.define_take if is_take else list_functions.define_of
        out.add(self._function(name, define, layout, dtype), inputs, op.name)
