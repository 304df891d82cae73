"""Comparisons, boolean algebra and selection."""

import math
from collections.abc import Callable
from typing import Any

from tfcore.graph import dtypes, static
from tfcore.graph.constant import constant
from tfcore.graph.defaults import name_scope
from tfcore.graph.domain import Draw
from tfcore.graph.dtypes import ANY, FLOATS, NUMBERS, REALS
from tfcore.graph.opdef import Example, Op, no_gradient
from tfcore.graph.operation import Operation
from tfcore.graph.static import Sizes, Spec, StaticShape
from tfcore.graph.tensor import Tensor
from tfcore.ops import broadcasting, filling, reductions, shaping
from tfcore.ops.families import Binary, Unary
from tfcore.plugin import Value, values
from tfcore.plugin import primitives as prim

_BOOL_PAIR = "x: bool, y: bool -> z: bool"


class Predicate(Binary, signature="x: T, y: T -> z: bool", family=True, T=REALS):
    gradient = no_gradient

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        op, x, y = super().domain(draw)
        return op, x, draw.choice([y, y, x])


class Less(Predicate):
    def lower(self, x: Value, y: Value) -> Value:
        return x < y


def less(x: Any, y: Any, name: str | None = None) -> Tensor:
    return Less()(x, y, name=name)


class LessEqual(Predicate):
    def lower(self, x: Value, y: Value) -> Value:
        return x <= y


def less_equal(x: Any, y: Any, name: str | None = None) -> Tensor:
    return LessEqual()(x, y, name=name)


class Greater(Predicate):
    def lower(self, x: Value, y: Value) -> Value:
        return x > y


def greater(x: Any, y: Any, name: str | None = None) -> Tensor:
    return Greater()(x, y, name=name)


class GreaterEqual(Predicate):
    def lower(self, x: Value, y: Value) -> Value:
        return x >= y


def greater_equal(x: Any, y: Any, name: str | None = None) -> Tensor:
    return GreaterEqual()(x, y, name=name)


def _unstretchable(first: Sizes, second: Sizes) -> list[Sizes]:
    """The pairs of sizes that must be equal for two shapes to broadcast."""
    return [pair for pair in zip(first[::-1], second[::-1]) if 1 not in pair]


class Equal(Predicate, T=NUMBERS | {dtypes.bool, dtypes.string}):
    # If False, shapes that do not broadcast are simply unequal.
    incompatible_shape_error: bool = True

    def infer(self, x: Spec, y: Spec) -> StaticShape:
        if self.incompatible_shape_error or () in (x.shape, y.shape):
            return super().infer(x, y)
        if x.shape is None or y.shape is None:
            return None
        pairs = _unstretchable(x.shape, y.shape)
        if any(None in pair for pair in pairs):
            return None
        return super().infer(x, y) if all(a == b for a, b in pairs) else ()

    def lower(self, x: Value, y: Value) -> Value:
        if any(a != b for a, b in _unstretchable(x.shape, y.shape)):
            return values.constant(False)
        return prim.equal(x, y)

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        _, x, y = super().domain(draw)
        if draw.integer(0, 7) == 7:
            return cls(incompatible_shape_error=False), x, draw.tensor(draw.shape(0, 1))
        return cls(), x, y


def equal(x: Any, y: Any, name: str | None = None) -> Tensor:
    return Equal()(x, y, name=name)


class NotEqual(Equal):
    def lower(self, x: Value, y: Value) -> Value:
        return ~super().lower(x, y)


def not_equal(x: Any, y: Any, name: str | None = None) -> Tensor:
    return NotEqual()(x, y, name=name)


class LogicalAnd(Binary, signature=_BOOL_PAIR):
    gradient = no_gradient

    def lower(self, x: Value, y: Value) -> Value:
        return x & y

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        shape = draw.shape()
        return cls(), *(draw.tensor(draw.broadcastable(shape), dtypes.bool) for _ in range(2))


def logical_and(x: Any, y: Any, name: str | None = None) -> Tensor:
    return LogicalAnd()(x, y, name=name)


class LogicalOr(LogicalAnd):
    def lower(self, x: Value, y: Value) -> Value:
        return x | y


def logical_or(x: Any, y: Any, name: str | None = None) -> Tensor:
    return LogicalOr()(x, y, name=name)


class LogicalNot(Unary, signature="x: bool -> y: bool"):
    gradient = no_gradient

    def lower(self, x: Value) -> Value:
        return ~x

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        return cls(), draw.tensor(draw.shape(), dtypes.bool)


def logical_not(x: Any, name: str | None = None) -> Tensor:
    return LogicalNot()(x, name=name)


def logical_xor(x: Any, y: Any, name: str | None = "LogicalXor") -> Tensor:
    return logical_and(logical_or(x, y), logical_not(logical_and(x, y)), name)


class FloatTest(Unary, signature="x: T -> y: bool", family=True, T=FLOATS):
    gradient = no_gradient


class IsNan(FloatTest):
    def lower(self, x: Value) -> Value:
        return ~prim.equal(x, x)


def is_nan(x: Any, name: str | None = None) -> Tensor:
    return IsNan()(x, name=name)


class IsInf(FloatTest):
    def lower(self, x: Value) -> Value:
        return prim.equal(prim.abs(x), math.inf)


def is_inf(x: Any, name: str | None = None) -> Tensor:
    return IsInf()(x, name=name)


class IsFinite(FloatTest):
    def lower(self, x: Value) -> Value:
        return prim.abs(x) < math.inf


def is_finite(x: Any, name: str | None = None) -> Tensor:
    return IsFinite()(x, name=name)


class Select(Op, signature="condition: bool, t: T, e: T -> output: T", T=ANY):
    """The condition is a scalar, a vector that picks rows, or has the shape of both choices."""

    moves_data = True

    def infer(self, condition: Spec, if_true: Spec, if_false: Spec) -> StaticShape:
        shape = static.merge(if_true.shape, if_false.shape)
        if not condition.shape or (shape is None and condition.rank == 1):
            return shape
        if condition.rank == 1 and shape:
            return static.merge_sizes(condition.shape[0], shape[0], "row counts"), *shape[1:]
        return static.merge(condition.shape, shape)

    def lower(self, condition: Value, if_true: Value, if_false: Value) -> Value:
        shape = condition.shape + (1,) * (if_true.ndim - condition.ndim)
        return prim.select(prim.reshape(condition, shape), if_true, if_false)

    def gradient(self, op: Operation, upstream: Tensor) -> list[Tensor | None]:
        condition, zeros = op.inputs[0], filling.zeros_like(upstream)
        return [None, select(condition, upstream, zeros), select(condition, zeros, upstream)]

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        shape = draw.shape()
        condition = draw.tensor(draw.choice([shape, shape[:1], ()]), dtypes.bool)
        return cls(), condition, draw.tensor(shape), draw.tensor(shape)


def select(condition: Any, x: Any, y: Any, name: str | None = None) -> Tensor:
    return Select()(condition, x, y, name=name)


class SelectV2(Op, signature="condition: bool, t: T, e: T -> output: T", T=ANY):
    """All three inputs broadcast."""

    moves_data = True

    def infer(self, condition: Spec, if_true: Spec, if_false: Spec) -> StaticShape:
        return static.broadcast(condition.shape, static.broadcast(if_true.shape, if_false.shape))

    def lower(self, condition: Value, if_true: Value, if_false: Value) -> Value:
        return prim.select(condition, if_true, if_false)

    def gradient(self, op: Operation, upstream: Tensor) -> list[Tensor | None]:
        condition, if_true, if_false = op.inputs
        return [
            None,
            broadcasting.sum_like(zero_unless(condition, upstream), if_true),
            broadcasting.sum_like(zero_where(condition, upstream), if_false),
        ]

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        shape = draw.shape()
        kinds = dtypes.bool, draw.dtype, draw.dtype
        return cls(), *(draw.tensor(draw.broadcastable(shape), dtype) for dtype in kinds)


def select_v2(condition: Any, x: Any, y: Any, name: str | None = None) -> Tensor:
    return SelectV2()(condition, x, y, name=name)


def zero_unless(condition: Tensor, x: Tensor) -> Tensor:
    return select_v2(condition, x, 0)


def zero_where(condition: Tensor, x: Tensor) -> Tensor:
    return select_v2(condition, constant(0, x.dtype), x)


def _all_neighbours(x: Any, compare: Callable[..., Tensor], name: str) -> Tensor:
    with name_scope(name, values=[x]):
        flat = shaping.reshape(x, [-1])
        return reductions.reduce_all(compare(flat[:-1], flat[1:]))


def is_non_decreasing(x: Any, name: str | None = None) -> Tensor:
    return _all_neighbours(x, less_equal, name or "is_non_decreasing")


def is_strictly_increasing(x: Any, name: str | None = None) -> Tensor:
    return _all_neighbours(x, less, name or "is_strictly_increasing")
