"""Ops that ask for a shape, or change it without moving data."""

import math
from typing import Any

import numpy as np

from tfcore.graph import dtypes, static
from tfcore.graph.composite import SparseTensor
from tfcore.graph.constant import constant
from tfcore.graph.conversion import convert_to_tensor
from tfcore.graph.defaults import name_scope
from tfcore.graph.domain import Draw
from tfcore.graph.dtypes import ANY, INDICES, DType
from tfcore.graph.opdef import Example, Op
from tfcore.graph.operation import Operation
from tfcore.graph.static import Spec, StaticShape
from tfcore.graph.tensor import Tensor
from tfcore.plugin import Value, values
from tfcore.plugin import primitives as prim


class Shape(Op, signature="input: T -> output: out_type", T=ANY, out_type=INDICES):
    out_type: DType = dtypes.int32

    reads_only_shapes = True
    moves_data = True

    def infer(self, x: Spec) -> StaticShape:
        return (x.rank,)

    def partial_contents(self, x: Spec) -> np.ndarray | None:
        return None if x.shape is None else np.array(x.shape, object)

    def lower(self, x: Value) -> Value:
        return values.constant(x.shape, self.out_type.numpy)

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        return cls(out_type=draw.choice([dtypes.int32, dtypes.int64])), draw.tensor(draw.shape())


def shape(input: Any, name: str | None = None, out_type: Any = dtypes.int32) -> Tensor:
    with name_scope(name, "Shape", [input]) as name:
        if isinstance(input, SparseTensor):
            from tfcore.ops import casting

            return casting.cast(input.dense_shape, out_type)
        tensor = convert_to_tensor(input)
        if tensor.shape.is_fully_defined():
            return constant(tensor.static_shape, out_type, name=name)
        return Shape(out_type=out_type)(tensor, name=name)


def _resolved(sizes: static.Sizes, count: static.Size) -> static.Sizes:
    """`sizes` with its -1 worked out from the number of elements."""
    given = [size for size in sizes if size != -1]
    if len(given) < len(sizes) - 1 or any(size is not None and size < 0 for size in given):
        raise ValueError(f"needs sizes of 0 or more and at most one -1, got {static.show(sizes)}")
    missing, product = None, static.element_count(given)
    if count is not None and product is not None:
        # As in TensorFlow, a -1 beside a 0 comes out as 1.
        missing = count // product if product and -1 in sizes else 1
        if missing * product != count:
            raise ValueError(f"cannot give {count} elements the shape {static.show(sizes)}")
    return tuple(missing if size == -1 else size for size in sizes)


class Reshape(Op, signature="tensor: T, shape: Tshape -> output: T", T=ANY, Tshape=INDICES):
    value_inputs = ("shape",)
    moves_data = True

    def infer(self, x: Spec, shape: Spec) -> StaticShape:
        if shape.rank not in (None, 0, 1):
            raise ValueError(f"needs a vector of sizes, got shape {static.show(shape.shape)}")
        sizes = shape.ints()
        return None if sizes is None else _resolved(sizes, static.element_count(x.shape))

    def lower(self, x: Value, shape: Value) -> Value:
        sizes: Any = _resolved(shape.ints(), x.size)
        return prim.reshape(x, sizes)

    def gradient(self, op: Operation, upstream: Tensor) -> Tensor:
        return reshape(upstream, shape(op.inputs[0]))

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        sizes = draw.shape()
        target = [sizes[at] for at in draw.permutation(len(sizes))]
        if math.prod(sizes) and draw.boolean():
            target[:2] = [-1]
        return cls(), draw.tensor(sizes), draw.ints(target)


def reshape(tensor: Any, shape: Any, name: str | None = None) -> Tensor:
    return Reshape()(tensor, shape, name=name)
