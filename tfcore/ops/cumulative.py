"""Running sums and products."""

import math
from typing import Any, ClassVar

import numpy as np

from tfcore.graph import dtypes, lowering, static
from tfcore.graph.domain import SUMMED, Draw, Tolerance
from tfcore.graph.dtypes import FLOATS, INDICES, NUMBERS
from tfcore.graph.opdef import Example, Op
from tfcore.graph.operation import Operation
from tfcore.graph.static import Spec, StaticShape
from tfcore.graph.tensor import Tensor
from tfcore.ops import casting, complex_numbers, division, elementary, logic, reductions
from tfcore.plugin import Value
from tfcore.plugin import primitives as prim


class Cumulative(Op, signature="x: T, axis: Tidx -> out: T", family=True):
    exclusive: bool = False
    reverse: bool = False

    identity: ClassVar[float]
    value_inputs = ("axis",)

    def scan(self, x: Value, axis: int) -> Value:
        """The inclusive, forward form."""
        raise NotImplementedError

    def empty_total(self, dtype: np.dtype) -> float:
        return self.identity

    def infer(self, x: Spec, axis: Spec) -> StaticShape:
        position = axis.scalar()
        if x.rank is not None and position is not None:
            static.normal_axis(position, x.rank)
        return x.shape

    def lower(self, x: Value, position: Value) -> Value:
        axis = static.normal_axis(position.ints()[0], x.ndim)
        flipped = [axis] if self.reverse else []
        result = self.scan(prim.reverse(lowering.widen(x), flipped), axis)
        if self.exclusive:
            result = _delayed(result, axis, 1, self.empty_total(x.dtype))
        return prim.cast(prim.reverse(result, flipped), x.dtype)

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        shape = draw.shape(1)
        x = reductions.bounded_factors(draw, shape) if cls.identity == 1 else draw.moderate(shape)
        op = cls(exclusive=draw.boolean(), reverse=draw.boolean())
        return op, x, draw.ints(draw.axis(len(shape)))


def _delayed(x: Value, axis: int, steps: int, fill: float) -> Value:
    return prim.pad(x, [(steps, -steps) if at == axis else (0, 0) for at in range(x.ndim)], fill)


class Cumsum(Cumulative, T=NUMBERS, Tidx=INDICES):
    identity = 0
    tolerance = SUMMED

    def scan(self, x: Value, axis: int) -> Value:
        return prim.cumulate(x, "sum", axis)

    def gradient(self, op: Operation, upstream: Tensor) -> Tensor:
        return cumsum(upstream, op.inputs[1], self.exclusive, not self.reverse)


def cumsum(
    x: Any, axis: Any = 0, exclusive: bool = False, reverse: bool = False, name: str | None = None
) -> Tensor:
    return Cumsum(exclusive=bool(exclusive), reverse=bool(reverse))(x, axis, name=name)


class Cumprod(Cumulative, T=NUMBERS, Tidx=INDICES):
    identity = 1
    tolerance = Tolerance(32, "up to 32 factors, each rounded, may be grouped in any way")

    def scan(self, x: Value, axis: int) -> Value:
        return prim.cumulate(x, "prod", axis)

    def gradient(self, op: Operation, upstream: Tensor) -> Tensor:
        x, axis = op.inputs
        # Leaving an element out of a product is a division, so the first zero is set to 1. Later
        # zeros stay, and so does the gradient of everything after the first: it is zero.
        is_zero = logic.equal(x, 0)
        zeros_before = cumsum(casting.cast(is_zero, dtypes.int32), axis, True, self.reverse)
        is_first_zero = is_zero & logic.equal(zeros_before, 0)

        def later_terms(products: Tensor) -> Tensor:
            terms = upstream * complex_numbers.conj(products)
            return cumsum(terms, axis, self.exclusive, not self.reverse)

        at_zero = later_terms(self(logic.select_v2(~is_first_zero, x, 1), axis))
        elsewhere = division.div_no_nan(later_terms(op.outputs[0]), complex_numbers.conj(x))
        return logic.select_v2(is_first_zero, at_zero, elsewhere)


def cumprod(
    x: Any, axis: Any = 0, exclusive: bool = False, reverse: bool = False, name: str | None = None
) -> Tensor:
    return Cumprod(exclusive=bool(exclusive), reverse=bool(reverse))(x, axis, name=name)


class CumulativeLogsumexp(Cumulative, T=FLOATS, Tidx=INDICES):
    identity = -math.inf
    # An empty total is the finite limit of the dtype, so `lower` must see the real one.
    moves_data = True
    tolerance = Tolerance(16, "each doubling of the span rounds a logarithm", floor=4)

    def empty_total(self, dtype: np.dtype) -> float:
        return float(dtypes.as_dtype(dtype).min)

    def scan(self, x: Value, axis: int) -> Value:
        # Doubling the span at each step needs no common shift, under which terms would underflow.
        for step in range((x.shape[axis] - 1).bit_length()):
            earlier = _delayed(x, axis, 1 << step, self.identity)
            high, low = prim.maximum(x, earlier), prim.minimum(x, earlier)
            gap = prim.select(prim.equal(high, low), 0, low - high)
            x = high + prim.log1p(prim.exp(gap))
        return x

    def gradient(self, op: Operation, upstream: Tensor) -> Tensor:
        x, axis = op.inputs

        def positive_part(weights: Tensor) -> Tensor:
            counts = (weights > 0) & (op.outputs[0] > x.dtype.min)
            terms = elementary.log(logic.select_v2(counts, weights, 1)) - op.outputs[0]
            terms = logic.select_v2(counts, terms, -math.inf)
            total = cumulative_logsumexp(terms, axis, self.exclusive, not self.reverse)
            return elementary.exp(x + total)

        return positive_part(upstream) - positive_part(-upstream)


def cumulative_logsumexp(
    x: Any, axis: Any = 0, exclusive: bool = False, reverse: bool = False, name: str | None = None
) -> Tensor:
    return CumulativeLogsumexp(exclusive=bool(exclusive), reverse=bool(reverse))(x, axis, name=name)
