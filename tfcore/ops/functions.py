"""Base classes for smooth elementwise functions."""

from collections.abc import Callable
from typing import ClassVar

from tfcore.graph import static
from tfcore.graph.domain import ROUNDED, Draw, Tolerance
from tfcore.graph.dtypes import INEXACT
from tfcore.graph.opdef import Example, Op
from tfcore.graph.operation import Operation
from tfcore.graph.static import Spec, StaticShape
from tfcore.graph.tensor import Tensor
from tfcore.ops.families import Unary
from tfcore.plugin import Value


class Function(Unary, family=True, T=INEXACT):
    """A subclass gives `lower` and `derivative`."""

    tolerance = ROUNDED

    def derivative(self, x: Tensor, y: Tensor) -> Tensor:
        """The slope at `x`, where the function's value is `y`."""
        raise NotImplementedError

    def gradient(self, op: Operation, upstream: Tensor) -> Tensor:
        from tfcore.ops import complex_numbers

        return upstream * complex_numbers.conj(self.derivative(op.inputs[0], op.outputs[0]))

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        if draw.dtype.is_complex:
            # Libraries differ on the branch cuts, at poles and at infinity.
            return cls(), draw.tensor(draw.shape(), low=0.125, high=0.75)
        return cls(), (draw.moderate if draw.boolean() else draw.tensor)(draw.shape())


class HostFunction(Function, family=True):
    """A subclass gives `compute`, an optional primitive."""

    compute: ClassVar[Callable[..., Value]]

    def lower(self, x: Value) -> Value:
        return type(self).compute(x)


class FunctionGradient(Op, signature="y: T, dy: T -> z: T", family=True, T=INEXACT):
    """The gradient `dy` times a function's slope, worked out from the function's value `y`."""

    # Whether it conjugates `y` itself, or leaves that to its caller. TensorFlow has both kinds.
    conjugates: ClassVar[bool] = True
    tolerance = Tolerance(4, "a few rounded operations, one of them a difference", cancels=True)

    def slope_of_slope(self, y: Tensor) -> Tensor:
        """How the slope changes with `y`."""
        raise NotImplementedError

    def infer(self, y: Spec, upstream: Spec) -> StaticShape:
        return static.merge(y.shape, upstream.shape)

    def gradient(self, op: Operation, upstream: Tensor) -> list[Tensor]:
        from tfcore.ops import complex_numbers

        conj, (y, first) = complex_numbers.conj, op.inputs
        if self.conjugates:
            for_y = conj(upstream) * first * self.slope_of_slope(conj(y))
        else:
            for_y = upstream * conj(first * self.slope_of_slope(y))
        return [for_y, self(conj(y), upstream)]

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        shape = draw.shape()
        return cls(), draw.tensor(shape, low=0.125, high=0.75), draw.moderate(shape)
