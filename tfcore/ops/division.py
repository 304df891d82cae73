"""Quotients and remainders."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tfcore.graph import dtypes, lowering
from tfcore.graph.constant import constant
from tfcore.graph.conversion import convert_to_tensor
from tfcore.graph.defaults import name_scope
from tfcore.graph.domain import ROUNDED, Draw
from tfcore.graph.dtypes import INEXACT, INTEGERS, NUMBERS, REALS
from tfcore.graph.opdef import Example, no_gradient
from tfcore.graph.operation import Operation
from tfcore.graph.tensor import Tensor
from tfcore.ops import broadcasting, casting, complex_numbers, elementary, logic
from tfcore.ops.families import Binary, Unary
from tfcore.plugin import Value
from tfcore.plugin import dtypes as plugin_dtypes
from tfcore.plugin import primitives as prim


def _checked_divisor(x: Value, y: Value) -> Value:
    if y.dtype in plugin_dtypes.INTEGERS and x.size:
        lowering.require(~prim.equal(y, 0), "Integer division by zero")
    return y


def _overshoots(remainder: Value, y: Value) -> Value:
    """Whether rounding the quotient toward zero rounded it up."""
    return ~prim.equal(remainder, 0) & ((remainder < 0) ^ (y < 0))


def _away_from_zero(draw: Draw, shape: Sequence[int]) -> np.ndarray:
    x = draw.moderate(shape)
    return np.where(np.abs(x) < 0.01, np.ones_like(x), x)


class Division(Binary, family=True):
    @classmethod
    def domain(cls, draw: Draw) -> Example:
        shape = draw.shape()
        first, second = draw.broadcastable(shape), draw.broadcastable(shape)
        if draw.dtype.is_complex:
            return cls(), draw.moderate(first), _away_from_zero(draw, second)
        x, y = draw.tensor(first), draw.tensor(second)
        if draw.dtype.is_integer:
            # TensorFlow crashes on the lowest integer over -1.
            overflows = (y == -1) & (x == draw.dtype.min).any()
            y = np.where((y == 0) | overflows, np.ones_like(y), y)
        return cls(), x, y


class Div(Division, T=NUMBERS):
    """Integer quotients round toward zero."""

    tolerance = ROUNDED

    def lower(self, x: Value, y: Value) -> Value:
        return x / _checked_divisor(x, y)

    def gradient(self, op: Operation, upstream: Tensor) -> list[Tensor]:
        x, y = map(complex_numbers.conj, op.inputs)
        divide = type(self)()
        return broadcasting.unbroadcast(
            op, divide(upstream, y), upstream * divide(divide(-x, y), y)
        )


class RealDiv(Div, T=INEXACT): ...


def realdiv(x: Any, y: Any, name: str | None = None) -> Tensor:
    return RealDiv()(x, y, name=name)


class TruncateDiv(Div, T=INTEGERS): ...


def truncatediv(x: Any, y: Any, name: str | None = None) -> Tensor:
    return TruncateDiv()(x, y, name=name)


class DivNoNan(Div, T=INEXACT):
    def lower(self, x: Value, y: Value) -> Value:
        return prim.select(prim.equal(y, 0), 0, x / y)


def div_no_nan(x: Any, y: Any, name: str | None = None) -> Tensor:
    """Zero wherever `y` is."""
    with name_scope(name, "div_no_nan", [x, y]) as name:
        return DivNoNan()(*_same_dtype(x, y), name=name)


class Xdivy(Division, T=INEXACT):
    tolerance = ROUNDED

    def lower(self, x: Value, y: Value) -> Value:
        return prim.select(prim.equal(x, 0), 0, x / y)

    def gradient(self, op: Operation, upstream: Tensor) -> list[Tensor]:
        x, y = map(complex_numbers.conj, op.inputs)
        slope = xdivy(casting.cast(logic.not_equal(x, 0), x.dtype), y)
        return broadcasting.unbroadcast(op, upstream * slope, upstream * xdivy(-x, y * y))


def xdivy(x: Any, y: Any, name: str | None = None) -> Tensor:
    """Zero wherever `x` is."""
    return Xdivy()(x, y, name=name)


def _same_dtype(x: Any, y: Any) -> tuple[Tensor, Tensor]:
    x = convert_to_tensor(x, name="x")
    y = convert_to_tensor(y, name="y", preferred_dtype=x.dtype)
    if x.dtype.base_dtype is not y.dtype.base_dtype:
        raise TypeError(f"x and y must have the same dtype, got {x.dtype!r} != {y.dtype!r}")
    return x, y


def truediv(x: Any, y: Any, name: str | None = None) -> Tensor:
    """Integers of up to 16 bits are divided as float32, and wider ones as float64."""
    with name_scope(name, "truediv", [x, y]) as name:
        x, y = _same_dtype(x, y)
        if x.dtype.is_integer:
            dtype = dtypes.float32 if x.dtype.size <= 2 else dtypes.float64
            x, y = casting.cast(x, dtype), casting.cast(y, dtype)
        return realdiv(x, y, name)


def divide(x: Any, y: Any, name: str | None = None) -> Any:
    """Python's `x / y`, so without a name it gives a number for two numbers."""
    return x / y if name is None else truediv(x, y, name)


def div(x: Any, y: Any, name: str | None = None) -> Tensor:
    """Python 2's division, which rounds integers down."""
    with name_scope(name, "div", [x, y]) as name:
        x, y = _same_dtype(x, y)
        return floordiv(x, y, name) if x.dtype.is_integer else realdiv(x, y, name)


class FloorDiv(Division, T=REALS):
    gradient = no_gradient

    def lower(self, x: Value, y: Value) -> Value:
        quotient = x / _checked_divisor(x, y)
        if x.dtype in plugin_dtypes.FLOATS:
            return prim.floor(quotient)
        return quotient - prim.cast(_overshoots(x - quotient * y, y), x.dtype)


def floordiv(x: Any, y: Any, name: str | None = None) -> Tensor:
    return floor_div(x, y, name or "floordiv")


def floor_div(x: Any, y: Any, name: str | None = None) -> Tensor:
    return FloorDiv()(x, y, name=name)


class FloorMod(Division, T=REALS):
    """The remainder with the divisor's sign."""

    def lower(self, x: Value, y: Value) -> Value:
        remainder = prim.remainder(x, _checked_divisor(x, y))
        return prim.select(_overshoots(remainder, y), remainder + y, remainder)

    def gradient(self, op: Operation, upstream: Tensor) -> list[Tensor]:
        x, y = op.inputs
        return broadcasting.unbroadcast(op, upstream, upstream * -floor_div(x, y))


def floormod(x: Any, y: Any, name: str | None = None) -> Tensor:
    return FloorMod()(x, y, name=name)


class TruncateMod(Division, T=REALS):
    """The remainder with the dividend's sign."""

    def lower(self, x: Value, y: Value) -> Value:
        return prim.remainder(x, _checked_divisor(x, y))


class Mod(TruncateMod): ...


def truncatemod(x: Any, y: Any, name: str | None = None) -> Tensor:
    return TruncateMod()(x, y, name=name)


class Reciprocal(Unary, T=INEXACT):
    tolerance = ROUNDED

    def lower(self, x: Value) -> Value:
        return 1 / x

    def gradient(self, op: Operation, upstream: Tensor) -> Tensor:
        return elementary.ReciprocalGrad()(op.outputs[0], upstream)

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        shape = draw.shape()
        return cls(), _away_from_zero(draw, shape) if draw.dtype.is_complex else draw.tensor(shape)


class Inv(Reciprocal): ...


def reciprocal(x: Any, name: str | None = None) -> Tensor:
    return Reciprocal()(x, name=name)


def reciprocal_no_nan(x: Any, name: str | None = None) -> Tensor:
    with name_scope(name, "reciprocal_no_nan", [x]) as name:
        x = convert_to_tensor(x, name="x")
        return DivNoNan()(constant(1, x.dtype), x, name=name)
