"""`tf.TensorArray`."""

import copy
from dataclasses import dataclass
from typing import Any, Self

from tfcore.graph import dtypes
from tfcore.graph.conversion import convert_to_tensor
from tfcore.graph.defaults import name_scope
from tfcore.graph.folding import static_contents
from tfcore.graph.operation import Operation
from tfcore.graph.shapes import TensorShape
from tfcore.graph.tensor import Tensor
from tfcore.ops import basic, filling, lists, shaping


@dataclass
class _Learned:
    """All the versions of one array share what their writes reveal."""

    element_shape: TensorShape


class TensorArray:
    """Each element is written once. It can be read again, whatever `clear_after_read` says."""

    def __init__(
        self,
        dtype: Any,
        size: Any = None,
        dynamic_size: bool | None = None,
        clear_after_read: bool | None = None,
        tensor_array_name: str | None = None,
        handle: Any = None,
        flow: Tensor | None = None,
        infer_shape: bool = True,
        element_shape: Any = None,
        colocate_with_first_write_call: bool = True,
        name: str | None = None,
    ) -> None:
        if (size is None) == (flow is None):
            raise ValueError("A TensorArray needs a size, or else the flow of an existing one.")
        self.dtype = dtypes.as_dtype(dtype).base_dtype
        self.dynamic_size = bool(dynamic_size)
        self._infer_shape = infer_shape or element_shape is not None
        self._learned = _Learned(TensorShape(element_shape))
        self._static_size = None
        if flow is None:
            with name_scope(name, "TensorArray", [size]) as scope:
                size = convert_to_tensor(size, name="size")
                flow = lists.ListNew(dynamic_size=self.dynamic_size)(size, name=scope)
            known = None if dynamic_size else static_contents(size)
            self._static_size = None if known is None else known.item()
        self.flow: Tensor = flow

    @property
    def handle(self) -> Tensor:
        return self.flow

    @property
    def element_shape(self) -> TensorShape:
        return self._learned.element_shape

    def with_flow(self, flow: Tensor) -> Self:
        result = copy.copy(self)
        result.flow = flow
        return result

    def identity(self) -> Self:
        return self.with_flow(basic.identity(self.flow))

    def _value(self, value: Any) -> Tensor:
        tensor = convert_to_tensor(value, name="value", preferred_dtype=self.dtype)
        if tensor.dtype.base_dtype is not self.dtype:
            raise ValueError(f"TensorArray dtype is {self.dtype.name}, but was given {tensor!r}.")
        return tensor

    def _learn(self, shape: TensorShape) -> None:
        if not self.element_shape.is_compatible_with(shape):
            raise ValueError(f"Inconsistent shapes: saw {shape} but expected {self.element_shape}.")
        if self._infer_shape:
            self._learned.element_shape = self.element_shape.merge_with(shape)

    def write(self, index: Any, value: Any, name: str | None = None) -> Self:
        with name_scope(name, "TensorArrayWrite", [self.flow, index, value]) as scope:
            value = self._value(value)
            self._learn(value.shape)
            return self.with_flow(lists.ListPut()(self.flow, _of_rank(index, 0), value, name=scope))

    def scatter(self, indices: Any, value: Any, name: str | None = None) -> Self:
        with name_scope(name, "TensorArrayScatter", [self.flow, indices, value]) as scope:
            value = self._value(value)
            self._learn(value.shape[1:])
            return self.with_flow(
                lists.ListPut()(self.flow, _of_rank(indices, 1), value, name=scope)
            )

    def unstack(self, value: Any, name: str | None = None) -> Self:
        with name_scope(name, "TensorArrayUnstack", [self.flow, value]):
            value = self._value(value)
            return self.scatter(filling.range(shaping.shape(value)[0]), value)

    def split(self, value: Any, lengths: Any, name: str | None = None) -> Self:
        with name_scope(name, "TensorArraySplit", [self.flow, value, lengths]) as scope:
            value, lengths = self._value(value), _of_rank(lengths, 1)
            self._learn([None] + value.shape[1:])
            put = lists.ListPut(by_lengths=True)
            return self.with_flow(put(self.flow, lengths, value, name=scope))

    def _get(self, positions: Tensor, name: str) -> Tensor:
        get = lists.ListGet(T=self.dtype, element_shape=self.element_shape)
        return get(self.flow, positions, name=name)

    def read(self, index: Any, name: str | None = None) -> Tensor:
        with name_scope(name, "TensorArrayReadV3", [self.flow, index]) as scope:
            return self._get(_of_rank(index, 0), scope)

    def gather(self, indices: Any, name: str | None = None) -> Tensor:
        with name_scope(name, "TensorArrayGatherV3", [self.flow, indices]) as scope:
            return self._get(_of_rank(indices, 1), scope)

    def stack(self, name: str | None = None) -> Tensor:
        with name_scope(name, "TensorArrayStack", [self.flow]):
            stacked = self.gather(filling.range(self.size()))
        stacked.set_shape([self._static_size] + self.element_shape)
        return stacked

    def concat(self, name: str | None = None) -> Tensor:
        join = lists.ListConcat(T=self.dtype, element_shape=self.element_shape)
        return join(self.flow, name=name or "TensorArrayConcatV3")[0]

    def size(self, name: str | None = None) -> Tensor:
        return lists.ListSize()(self.flow, name=name or "TensorArraySizeV3")

    def close(self, name: str | None = None) -> Operation:
        return basic.no_op(name)


def _of_rank(positions: Any, rank: int) -> Tensor:
    tensor = convert_to_tensor(positions, name="index", preferred_dtype=dtypes.int32)
    if tensor.shape.with_rank(rank) and tensor.static_shape is None:
        return shaping.reshape(tensor, [-1] * rank)
    return tensor
