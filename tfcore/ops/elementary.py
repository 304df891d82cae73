"""Signs, rounding, powers, exponentials and logarithms."""

import math
from typing import Any

import numpy as np

from tfcore.graph import lowering
from tfcore.graph.composite import SparseTensor
from tfcore.graph.conversion import convert_to_tensor
from tfcore.graph.defaults import name_scope
from tfcore.graph.domain import ROUNDED, Draw, Tolerance
from tfcore.graph.dtypes import FLOATS, INDICES, INEXACT, SIGNED
from tfcore.graph.opdef import Example, no_gradient
from tfcore.graph.operation import Operation
from tfcore.graph.tensor import Tensor
from tfcore.ops import (
    activations,
    arithmetic,
    broadcasting,
    casting,
    complex_numbers,
    division,
    filling,
    logic,
)
from tfcore.ops.families import Binary, Unary
from tfcore.ops.functions import Function, FunctionGradient
from tfcore.plugin import Value, composites, values
from tfcore.plugin import dtypes as plugin_dtypes
from tfcore.plugin import primitives as prim

# Up to this exponent, repeated products are nearly as accurate as `pow`, and far faster.
_LARGEST_MULTIPLIED_POWER = 8


class Abs(Unary, T=FLOATS | SIGNED):
    def lower(self, x: Value) -> Value:
        return prim.abs(x)

    def gradient(self, op: Operation, upstream: Tensor) -> Tensor:
        return upstream * sign(op.inputs[0])


def abs(x: Any, name: str | None = None) -> Tensor:
    with name_scope(name, "Abs", [x]) as name:
        if not isinstance(x, SparseTensor):
            x = convert_to_tensor(x, name="x")
        op = complex_numbers.ComplexAbs(Tout=x.dtype.real_dtype) if x.dtype.is_complex else Abs()
        return arithmetic.keeping_sparsity(op, x, name)


class Sign(Function, T=INEXACT | SIGNED):
    def lower(self, x: Value) -> Value:
        if x.dtype in plugin_dtypes.COMPLEX:
            length = prim.cast(complex_numbers.magnitude(x), x.dtype)
            return prim.select(prim.equal(x, 0), 0, x / length)
        return prim.cast(x > 0, x.dtype) - prim.cast(x < 0, x.dtype)

    def gradient(self, op: Operation, upstream: Tensor) -> Tensor:
        return filling.zeros_like(op.inputs[0])


def sign(x: Any, name: str | None = None) -> Tensor:
    return arithmetic.keeping_sparsity(Sign(), x, name)


class Floor(Unary, T=FLOATS):
    gradient = no_gradient

    def lower(self, x: Value) -> Value:
        return prim.floor(x)


def floor(x: Any, name: str | None = None) -> Tensor:
    return Floor()(x, name=name)


class Ceil(Floor):
    def lower(self, x: Value) -> Value:
        return -prim.floor(-x)


def ceil(x: Any, name: str | None = None) -> Tensor:
    return Ceil()(x, name=name)


class Rint(Floor):
    def lower(self, x: Value) -> Value:
        return x if x.dtype in plugin_dtypes.INTEGERS else prim.round(x)


def rint(x: Any, name: str | None = None) -> Tensor:
    return Rint()(x, name=name)


class Round(Rint, T=FLOATS | INDICES): ...


def round(x: Any, name: str | None = None) -> Tensor:
    """Ties go to even."""
    x = convert_to_tensor(x, name="x")
    return x if x.dtype.is_integer else Round()(x, name=name)


def _multiplied_power(x: Value, exponent: int) -> Value:
    if exponent < 2:
        return x if exponent else prim.full(x.shape, 1, x.dtype)
    half = _multiplied_power(x, exponent // 2)
    return half * half * x if exponent % 2 else half * half


def _integer_power(x: Value, y: Value) -> Value:
    if x.size:
        lowering.require(y >= 0, "Integers to negative integer powers are not allowed")
    largest = np.iinfo(y.dtype).max if y.array is None else y.array.max(initial=1)
    result = values.constant(1, x.dtype)
    for bit in range(int(largest).bit_length()):
        result = prim.select(prim.equal(y & (1 << bit), 0), result, result * x)
        x = x * x
    return result


def _constant_power(x: Value, exponent: float) -> Value | None:
    """`x ** exponent` without `pow`, if there is a cheaper way."""
    is_float = x.dtype in plugin_dtypes.FLOATS
    if is_float and exponent in (0.5, -0.5):
        root = prim.select(prim.equal(x, -math.inf), math.inf, prim.abs(prim.sqrt(x)))
        return root if exponent > 0 else 1 / root
    if exponent in range(_LARGEST_MULTIPLIED_POWER + 1):
        return _multiplied_power(x, int(exponent.real))
    if is_float and -exponent in range(_LARGEST_MULTIPLIED_POWER // 2 + 1):
        return _multiplied_power(1 / x, int(-exponent))
    return None


class Pow(Binary, T=INEXACT | INDICES):
    tolerance = Tolerance(8, "a small whole exponent becomes repeated products")

    def lower(self, x: Value, y: Value) -> Value:
        result = None if y.array is None or y.size != 1 else _constant_power(x, y.array.item())
        if result is not None:
            return prim.broadcast(result, values.broadcast_shape((x, y)))
        return _integer_power(x, y) if x.dtype in plugin_dtypes.INTEGERS else prim.power(x, y)

    def gradient(self, op: Operation, upstream: Tensor) -> list[Tensor]:
        x, y, result = map(complex_numbers.conj, (*op.inputs, *op.outputs))
        has_logarithm = logic.not_equal(x, 0) if x.dtype.is_complex else x > 0
        logarithm = log(logic.select_v2(has_logarithm, x, 1))
        return broadcasting.unbroadcast(
            op, upstream * y * pow(x, y - 1), upstream * result * logarithm
        )

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        shape = draw.shape()
        first, second = draw.broadcastable(shape), draw.broadcastable(shape)
        if draw.dtype.is_integer:
            return cls(), draw.moderate(first), draw.tensor(second, low=0, high=15)
        if draw.dtype.is_complex:
            return cls(), *(draw.tensor(sizes, low=0.5, high=1.5) for sizes in (first, second))
        common = np.array(draw.integer(-10, 18) / 2, draw.dtype.numpy)
        return cls(), draw.tensor(first), common if draw.boolean() else draw.tensor(second)


def pow(x: Any, y: Any, name: str | None = None) -> Tensor:
    return Pow()(x, y, name=name)


class ReciprocalGrad(FunctionGradient):
    def lower(self, y: Value, upstream: Value) -> Value:
        return -upstream * complex_numbers.conjugate(y * y)

    def slope_of_slope(self, y: Tensor) -> Tensor:
        return -2 * y


class SqrtGrad(FunctionGradient):
    def lower(self, y: Value, upstream: Value) -> Value:
        return upstream * 0.5 / complex_numbers.conjugate(y)

    def slope_of_slope(self, y: Tensor) -> Tensor:
        return -0.5 / (y * y)


class Sqrt(Function):
    def lower(self, x: Value) -> Value:
        return prim.sqrt(x)

    def gradient(self, op: Operation, upstream: Tensor) -> Tensor:
        return SqrtGrad()(op.outputs[0], upstream)


def sqrt(x: Any, name: str | None = None) -> Tensor:
    return arithmetic.keeping_sparsity(Sqrt(), x, name)


class RsqrtGrad(FunctionGradient):
    def lower(self, y: Value, upstream: Value) -> Value:
        y = complex_numbers.conjugate(y)
        return -0.5 * (upstream * y) * (y * y)

    def slope_of_slope(self, y: Tensor) -> Tensor:
        return -1.5 * (y * y)


class Rsqrt(Function):
    def lower(self, x: Value) -> Value:
        return 1 / prim.sqrt(x)

    def gradient(self, op: Operation, upstream: Tensor) -> Tensor:
        return RsqrtGrad()(op.outputs[0], upstream)


def rsqrt(x: Any, name: str | None = None) -> Tensor:
    return Rsqrt()(x, name=name)


class Exp(Function):
    def lower(self, x: Value) -> Value:
        return prim.exp(x)

    def derivative(self, x: Tensor, y: Tensor) -> Tensor:
        return y


def exp(x: Any, name: str | None = None) -> Tensor:
    return Exp()(x, name=name)


class Expm1(Function):
    def lower(self, x: Value) -> Value:
        return prim.expm1(x)

    def derivative(self, x: Tensor, y: Tensor) -> Tensor:
        return exp(x)


def expm1(x: Any, name: str | None = None) -> Tensor:
    return Expm1()(x, name=name)


class Log(Function):
    def lower(self, x: Value) -> Value:
        return prim.log(x)

    def derivative(self, x: Tensor, y: Tensor) -> Tensor:
        return division.reciprocal(x)


def log(x: Any, name: str | None = None) -> Tensor:
    return Log()(x, name=name)


class Log1p(Function):
    def lower(self, x: Value) -> Value:
        return prim.log1p(x)

    def derivative(self, x: Tensor, y: Tensor) -> Tensor:
        return division.reciprocal(1 + x)


def log1p(x: Any, name: str | None = None) -> Tensor:
    return Log1p()(x, name=name)


class Xlogy(Binary, T=INEXACT):
    tolerance = ROUNDED

    def lower(self, x: Value, y: Value) -> Value:
        return prim.select(prim.equal(x, 0), 0, x * prim.log(y))

    def gradient(self, op: Operation, upstream: Tensor) -> list[Tensor]:
        x, y = map(complex_numbers.conj, op.inputs)
        slope = xlogy(casting.cast(logic.not_equal(x, 0), x.dtype), y)
        return broadcasting.unbroadcast(op, upstream * slope, upstream * division.xdivy(x, y))

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        if not draw.dtype.is_complex:
            return super().domain(draw)
        shape = draw.shape()
        return cls(), draw.moderate(shape), draw.tensor(draw.broadcastable(shape), low=1, high=4)


def xlogy(x: Any, y: Any, name: str | None = None) -> Tensor:
    """Zero wherever `x` is."""
    return Xlogy()(x, y, name=name)


class Sin(Function):
    def lower(self, x: Value) -> Value:
        return prim.sin(x)

    def derivative(self, x: Tensor, y: Tensor) -> Tensor:
        return cos(x)


def sin(x: Any, name: str | None = None) -> Tensor:
    return Sin()(x, name=name)


class Cos(Function):
    def lower(self, x: Value) -> Value:
        return prim.cos(x)

    def derivative(self, x: Tensor, y: Tensor) -> Tensor:
        return -sin(x)


def cos(x: Any, name: str | None = None) -> Tensor:
    return Cos()(x, name=name)


class TanhGrad(FunctionGradient):
    conjugates = False

    def lower(self, y: Value, upstream: Value) -> Value:
        return upstream * (1 - y * y)

    def slope_of_slope(self, y: Tensor) -> Tensor:
        return -2 * y


class Tanh(Function):
    def lower(self, x: Value) -> Value:
        return prim.tanh(x)

    def gradient(self, op: Operation, upstream: Tensor) -> Tensor:
        return TanhGrad()(complex_numbers.conj(op.outputs[0]), upstream)


def tanh(x: Any, name: str | None = None) -> Tensor:
    return arithmetic.keeping_sparsity(Tanh(), x, name)


class SigmoidGrad(FunctionGradient):
    conjugates = False

    def lower(self, y: Value, upstream: Value) -> Value:
        return upstream * y * (1 - y)

    def slope_of_slope(self, y: Tensor) -> Tensor:
        return 1 - 2 * y


class Sigmoid(Function):
    def lower(self, x: Value) -> Value:
        return composites.sigmoid(x)

    def gradient(self, op: Operation, upstream: Tensor) -> Tensor:
        return SigmoidGrad()(complex_numbers.conj(op.outputs[0]), upstream)


def sigmoid(x: Any, name: str | None = None) -> Tensor:
    return Sigmoid()(x, name=name)


def log_sigmoid(x: Any, name: str | None = None) -> Tensor:
    with name_scope(name, "LogSigmoid", [x]) as name:
        return arithmetic.negative(activations.softplus(arithmetic.negative(x)), name)
