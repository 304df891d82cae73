"""Operations on the bits of integers."""

from typing import Any

from tfcore.graph.dtypes import INTEGERS
from tfcore.graph.tensor import Tensor
from tfcore.ops.families import Binary, Unary
from tfcore.plugin import Value
from tfcore.plugin import primitives as prim


class BitwiseAnd(Binary, T=INTEGERS):
    def lower(self, x: Value, y: Value) -> Value:
        return x & y


def bitwise_and(x: Any, y: Any, name: str | None = None) -> Tensor:
    return BitwiseAnd()(x, y, name=name)


class BitwiseOr(Binary, T=INTEGERS):
    def lower(self, x: Value, y: Value) -> Value:
        return x | y


def bitwise_or(x: Any, y: Any, name: str | None = None) -> Tensor:
    return BitwiseOr()(x, y, name=name)


class BitwiseXor(Binary, T=INTEGERS):
    def lower(self, x: Value, y: Value) -> Value:
        return x ^ y


def bitwise_xor(x: Any, y: Any, name: str | None = None) -> Tensor:
    return BitwiseXor()(x, y, name=name)


class Invert(Unary, T=INTEGERS):
    def lower(self, x: Value) -> Value:
        return ~x


def invert(x: Any, name: str | None = None) -> Tensor:
    return Invert()(x, name=name)


def _clamped(count: Value) -> Value:
    return prim.minimum(prim.maximum(count, 0), 8 * count.dtype.itemsize - 1)


class LeftShift(Binary, T=INTEGERS):
    def lower(self, x: Value, count: Value) -> Value:
        return x << _clamped(count)


def left_shift(x: Any, y: Any, name: str | None = None) -> Tensor:
    return LeftShift()(x, y, name=name)


class RightShift(Binary, T=INTEGERS):
    def lower(self, x: Value, count: Value) -> Value:
        return x >> _clamped(count)


def right_shift(x: Any, y: Any, name: str | None = None) -> Tensor:
    return RightShift()(x, y, name=name)
