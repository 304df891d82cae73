"""Reductions along axes."""

from typing import Any

from tfcore.graph import dtypes, static
from tfcore.graph.constant import constant
from tfcore.graph.conversion import convert_to_tensor
from tfcore.graph.domain import SUMMED, Draw
from tfcore.graph.dtypes import INDICES, NUMBERS
from tfcore.graph.keywords import renamed
from tfcore.graph.opdef import Example, Op
from tfcore.graph.static import Spec, StaticShape
from tfcore.graph.tensor import Tensor
from tfcore.plugin import Value
from tfcore.plugin import primitives as prim


class Reduction(Op, signature="input: T, reduction_indices: Tidx -> output: T", family=True):
    keep_dims: bool = False

    value_inputs = ("reduction_indices",)

    def infer(self, x: Spec, axes: Spec) -> StaticShape:
        listed: Any = axes.ints()
        if x.shape is None or listed is None or None in listed:
            return (None,) * len(x.shape) if x.shape is not None and self.keep_dims else None
        reduced = static.normal_axes(listed, len(x.shape))
        sizes = enumerate(x.shape)
        return tuple(
            1 if at in reduced else n for at, n in sizes if self.keep_dims or at not in reduced
        )

    def reduce(self, x: Value, kind: str, axes: Value) -> Value:
        return prim.reduce(x, kind, static.normal_axes(axes.ints(), x.ndim), self.keep_dims)

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        shape = draw.shape()
        axes = [at - len(shape) * draw.boolean() for at in range(len(shape)) if draw.boolean()]
        return cls(keep_dims=draw.boolean()), draw.moderate(shape), draw.ints(axes)


class Sum(Reduction, T=NUMBERS, Tidx=INDICES):
    tolerance = SUMMED

    def lower(self, x: Value, axes: Value) -> Value:
        return self.reduce(x, "sum", axes)


@renamed(keep_dims="keepdims", reduction_indices="axis")
def reduce_sum(
    input_tensor: Any, axis: Any = None, keepdims: bool | None = None, name: str | None = None
) -> Tensor:
    x = convert_to_tensor(input_tensor)
    if axis is None:
        axis = constant(range(len(x.shape)), dtypes.int32)
    return Sum(keep_dims=bool(keepdims))(x, axis, name=name)
