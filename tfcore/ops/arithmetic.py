"""Sums, differences, products and extremes."""

import functools
from collections.abc import Sequence
from typing import Any

from tfcore.graph import dtypes, static
from tfcore.graph.composite import IndexedSlices, SparseTensor
from tfcore.graph.conversion import convert_to_tensor
from tfcore.graph.defaults import name_scope
from tfcore.graph.domain import ROUNDED, SUMMED, Draw
from tfcore.graph.dtypes import INEXACT, NUMBERS, REALS, SIGNED
from tfcore.graph.opdef import Example, Op
from tfcore.graph.operation import Operation
from tfcore.graph.static import Spec, StaticShape
from tfcore.graph.tensor import Tensor
from tfcore.ops import basic, broadcasting, complex_numbers, filling, logic
from tfcore.ops.families import Binary, Unary
from tfcore.plugin import Value
from tfcore.plugin import primitives as prim


def keeping_sparsity(op: Op, x: Any, name: str | None) -> Any:
    """Apply an op that maps zero to zero, so that a SparseTensor can stay one."""
    if isinstance(x, SparseTensor):
        return SparseTensor(x.indices, op(x.values, name=name), x.dense_shape)
    return op(x, name=name)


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


class Product(Binary, family=True):
    """Its complex form is several operations, which may cancel or overflow part way."""

    tolerance = ROUNDED

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        if not draw.dtype.is_complex:
            return super().domain(draw)
        shape = draw.shape()
        return cls(), *(draw.moderate(draw.broadcastable(shape)) for _ in range(2))


class Mul(Product, T=NUMBERS):
    def lower(self, x: Value, y: Value) -> Value:
        return x * y

    def gradient(self, op: Operation, upstream: Tensor) -> list[Tensor]:
        x, y = map(complex_numbers.conj, op.inputs)
        return broadcasting.unbroadcast(op, upstream * y, upstream * x)


def multiply(x: Any, y: Any, name: str | None = None) -> Tensor:
    return Mul()(x, y, name=name)


class MulNoNan(Product, T=INEXACT):
    def lower(self, x: Value, y: Value) -> Value:
        return prim.select(prim.equal(y, 0), 0, x * y)

    def gradient(self, op: Operation, upstream: Tensor) -> list[Tensor]:
        x, y = map(complex_numbers.conj, op.inputs)
        for_x, for_y = multiply_no_nan(upstream, y), multiply_no_nan(x, upstream)
        return broadcasting.unbroadcast(op, for_x, for_y)


def multiply_no_nan(x: Any, y: Any, name: str | None = None) -> Tensor:
    """Zero wherever `y` is, even if `x` is NaN or infinite."""
    return MulNoNan()(x, y, name=name or "multiply_no_nan")


def scalar_mul(scalar: Any, x: Any, name: str | None = None) -> Any:
    if not isinstance(x, IndexedSlices):
        x = convert_to_tensor(x)
    scalar = convert_to_tensor(scalar, x.dtype, "scalar")
    if scalar.static_shape != ():
        raise ValueError(f"Only scalar multiply works, got shape {scalar.shape}")
    if isinstance(x, IndexedSlices):
        return IndexedSlices(multiply(scalar, x.values, name), x.indices, x.dense_shape)
    return multiply(scalar, x, name)


class Neg(Unary, T=INEXACT | SIGNED):
    def lower(self, x: Value) -> Value:
        return -x

    def gradient(self, op: Operation, upstream: Tensor) -> Tensor:
        return -upstream


def negative(x: Any, name: str | None = None) -> Tensor:
    return keeping_sparsity(Neg(), x, name)


class Square(Unary, T=INEXACT | SIGNED):
    tolerance = ROUNDED

    def lower(self, x: Value) -> Value:
        return x * x

    def gradient(self, op: Operation, upstream: Tensor) -> Tensor:
        return upstream * (complex_numbers.conj(op.inputs[0]) * 2)

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        return cls(), (draw.moderate if draw.dtype.is_complex else draw.tensor)(draw.shape())


def square(x: Any, name: str | None = None) -> Tensor:
    return keeping_sparsity(Square(), x, name)


class SquaredDifference(Product, T=INEXACT | SIGNED):
    def lower(self, x: Value, y: Value) -> Value:
        difference = x - y
        return complex_numbers.conjugate(difference) * difference

    def gradient(self, op: Operation, upstream: Tensor) -> list[Tensor]:
        x, y = op.inputs
        for_x = (upstream * 2) * (x - y)
        return broadcasting.unbroadcast(op, for_x, -for_x)


def squared_difference(x: Any, y: Any, name: str | None = None) -> Tensor:
    return SquaredDifference()(x, y, name=name)


def _route_gradient(op: Operation, upstream: Tensor, x_wins: Tensor) -> list[Tensor]:
    for_x, for_y = logic.zero_unless(x_wins, upstream), logic.zero_where(x_wins, upstream)
    return broadcasting.unbroadcast(op, for_x, for_y)


class Maximum(Binary, T=REALS):
    """At a tie the whole gradient goes to `x`."""

    def lower(self, x: Value, y: Value) -> Value:
        return prim.maximum(x, y)

    def gradient(self, op: Operation, upstream: Tensor) -> list[Tensor]:
        return _route_gradient(op, upstream, op.inputs[0] >= op.inputs[1])


def maximum(x: Any, y: Any, name: str | None = None) -> Tensor:
    return Maximum()(x, y, name=name)


class Minimum(Binary, T=REALS):
    def lower(self, x: Value, y: Value) -> Value:
        return prim.minimum(x, y)

    def gradient(self, op: Operation, upstream: Tensor) -> list[Tensor]:
        return _route_gradient(op, upstream, op.inputs[0] <= op.inputs[1])


def minimum(x: Any, y: Any, name: str | None = None) -> Tensor:
    return Minimum()(x, y, name=name)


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
    if not isinstance(inputs, (list, tuple)) or not inputs:
        raise ValueError("inputs must be a list of at least one Tensor or IndexedSlices.")
    terms = [convert_to_tensor(term) for term in inputs]
    if len(terms) == 1:
        return basic.identity(terms[0], name) if name else terms[0]
    return AddN()(terms, name=name)


def accumulate_n(
    inputs: Sequence[Any], shape: Any = None, tensor_dtype: Any = None, name: str | None = None
) -> Tensor:
    total = add_n(inputs, name)
    if tensor_dtype is not None and total.dtype.base_dtype != tensor_dtype:
        raise TypeError(f"tensor_dtype is {tensor_dtype}, but input is of type {total.dtype}")
    total.set_shape(shape)
    return total


def polyval(coeffs: Sequence[Any], x: Any, name: str | None = None) -> Tensor:
    """The polynomial with these coefficients, highest power first."""
    with name_scope(name, "polyval", [*coeffs, x]):
        x = convert_to_tensor(x, name="x")
        if not len(coeffs):
            return filling.zeros_like(x)
        terms = [convert_to_tensor(term, preferred_dtype=x.dtype) for term in coeffs]
        return functools.reduce(lambda total, term: term + total * x, terms)
