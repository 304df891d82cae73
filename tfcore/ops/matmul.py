"""Matrix products."""

from typing import Any

from tfcore.graph import static
from tfcore.graph.domain import SUMMED, Draw
from tfcore.graph.dtypes import INDICES, INEXACT
from tfcore.graph.opdef import Example, Op
from tfcore.graph.operation import Operation
from tfcore.graph.static import Spec, StaticShape
from tfcore.graph.tensor import Tensor
from tfcore.plugin import Value
from tfcore.plugin import primitives as prim


def _turned(shape: Any, transposed: bool) -> Any:
    return shape[::-1] if transposed else shape


class MatMul(Op, signature="a: T, b: T -> product: T", T=INEXACT | INDICES):
    transpose_a: bool = False
    transpose_b: bool = False

    tolerance = SUMMED

    def infer(self, a: Spec, b: Spec) -> StaticShape:
        rows, inner_a = _turned(static.with_rank(a.shape, 2), self.transpose_a)
        inner_b, columns = _turned(static.with_rank(b.shape, 2), self.transpose_b)
        static.merge_sizes(inner_a, inner_b, "inner dimensions")
        return rows, columns

    def lower(self, a: Value, b: Value) -> Value:
        return prim.matmul(
            prim.swap_last_axes(a) if self.transpose_a else a,
            prim.swap_last_axes(b) if self.transpose_b else b,
        )

    def gradient(self, op: Operation, upstream: Tensor) -> list[Tensor]:
        (a, b), turn_a, turn_b = op.inputs, self.transpose_a, self.transpose_b
        return [
            matmul(b, upstream, turn_b, True) if turn_a else matmul(upstream, b, False, not turn_b),
            matmul(upstream, a, True, turn_a) if turn_b else matmul(a, upstream, not turn_a, False),
        ]

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        rows, inner, columns = draw.shape(3, 3)
        op = cls(transpose_a=draw.boolean(), transpose_b=draw.boolean())
        a = draw.moderate(_turned((rows, inner), op.transpose_a))
        return op, a, draw.moderate(_turned((inner, columns), op.transpose_b))


def matmul(
    a: Any, b: Any, transpose_a: bool = False, transpose_b: bool = False, name: str | None = None
) -> Tensor:
    return MatMul(transpose_a=transpose_a, transpose_b=transpose_b)(a, b, name=name)
