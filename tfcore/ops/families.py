"""Base classes for ops that differ in little more than their formula."""

from tfcore.graph import static
from tfcore.graph.domain import Draw
from tfcore.graph.opdef import Example, Op
from tfcore.graph.static import Spec, StaticShape


class Unary(Op, signature="x: T -> y: T", family=True):
    """Elementwise, with one input."""

    def infer(self, x: Spec) -> StaticShape:
        return x.shape

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        return cls(), draw.tensor(draw.shape())


class Binary(Op, signature="x: T, y: T -> z: T", family=True):
    """Elementwise, with two inputs that broadcast."""

    def infer(self, x: Spec, y: Spec) -> StaticShape:
        return static.broadcast(x.shape, y.shape)

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        shape = draw.shape()
        return cls(), *(draw.tensor(draw.broadcastable(shape)) for _ in range(2))
