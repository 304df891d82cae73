"""Sums, differences and products."""

import functools
from collections.abc import Sequence
from typing import Any

from tfcore.graph import dtypes, static
from tfcore.graph.domain import SUMMED, Draw
from tfcore.graph.dtypes import INEXACT, NUMBERS, SIGNED
from tfcore.graph.opdef import Example, Op
from tfcore.graph.operation import Operation
from tfcore.graph.static import Spec, StaticShape
from tfcore.graph.tensor import Tensor
from tfcore.ops import broadcasting
from tfcore.ops.families import Binary, Unary
from tfcore.plugin import Value
from tfcore.plugin import primitives as prim


class AddV2(Binary, T=NUMBERS):
    def lower(self, x: Value, y: Value) -> Value:
        return x + y

    def gradient(self, op: Operation, upstream: Tensor) -> list[Tensor]:
        return broadcasting.unbroadcast(op, upstream, upstream)


class Add(AddV2, T=NUMBERS | {dtypes.string}): ...


def add(x: Any, y: Any, name: str | None = None) -> Tensor:
    return Add()(x, y, name=name)


def add_by_operator(x: Tensor, y: Tensor, name: str) -> Tensor:
    return (Add if x.dtype.base_dtype is dtypes.string else AddV2)()(x, y, name=name)


class Sub(Binary, T=NUMBERS):
    def lower(self, x: Value, y: Value) -> Value:
        return x - y

    def gradient(self, op: Operation, upstream: Tensor) -> list[Tensor]:
        return broadcasting.unbroadcast(op, upstream, -upstream)


def subtract(x: Any, y: Any, name: str | None = None) -> Tensor:
    return Sub()(x, y, name=name)


class Mul(Binary, T=NUMBERS):
    def lower(self, x: Value, y: Value) -> Value:
        return x * y

    def gradient(self, op: Operation, upstream: Tensor) -> list[Tensor]:
        x, y = op.inputs
        return broadcasting.unbroadcast(op, upstream * y, upstream * x)


def multiply(x: Any, y: Any, name: str | None = None) -> Tensor:
    return Mul()(x, y, name=name)


class Neg(Unary, T=INEXACT | SIGNED):
    def lower(self, x: Value) -> Value:
        return -x

    def gradient(self, op: Operation, upstream: Tensor) -> Tensor:
        return -upstream


def negative(x: Any, name: str | None = None) -> Tensor:
    return Neg()(x, name=name)


class AddN(Op, signature="inputs: N * T -> sum: T", T=NUMBERS):
    tolerance = SUMMED

    def infer(self, inputs: list[Spec]) -> StaticShape:
        return static.merge(*(spec.shape for spec in inputs))

    def lower(self, inputs: list[Value]) -> Value:
        return functools.reduce(prim.add, inputs)

    def gradient(self, op: Operation, upstream: Tensor) -> list[Tensor]:
        return [upstream] * len(op.inputs)

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        shape = draw.shape()
        return cls(), [draw.moderate(shape) for _ in range(draw.integer(1, 5))]


def add_n(inputs: Sequence[Any], name: str | None = None) -> Tensor:
    return AddN()(inputs, name=name)
