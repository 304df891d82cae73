"""Ops that fail a run on bad data. They are lowered, so they do not split a compiled step."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tfcore.graph import dtypes, lowering, static
from tfcore.graph.domain import Draw
from tfcore.graph.opdef import Example, Op
from tfcore.graph.operation import Operation
from tfcore.graph.static import Spec, StaticShape
from tfcore.graph.tensor import Tensor
from tfcore.ops import printing
from tfcore.plugin import Value
from tfcore.plugin import primitives as prim


class Assert(Op, signature="condition: bool, data: *T ->"):
    summarize: int = 3

    moves_data = True

    def infer(self, condition: Spec, data: list[Spec]) -> list[StaticShape]:
        if static.element_count(condition.shape) not in (None, 1):
            raise ValueError(f"needs a scalar condition, got shape {static.show(condition.shape)}")
        return []

    def lower(self, condition: Value, data: list[Value]) -> None:
        def explain(*arrays: np.ndarray) -> str:
            shown = (f"[{printing.first_elements(x, self.summarize)}]" for x in arrays)
            return f"assertion failed: {' '.join(shown)}"

        lowering.require(condition, explain, *data)

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        data = [draw.tensor(draw.shape(), dtypes.float32)]
        return cls(summarize=draw.integer(-1, 4)), np.array(True), data


def assert_that(
    condition: Any, data: Sequence[Any], summarize: int | None = None, name: str | None = None
) -> Operation:
    return Assert(summarize=3 if summarize is None else summarize)(condition, data, name=name)


class CheckNumerics(Op, signature="tensor: T -> output: T", T=dtypes.FLOATS):
    message: str

    def infer(self, x: Spec) -> StaticShape:
        return x.shape

    def lower(self, x: Value) -> Value:
        def explain(found: np.ndarray) -> str:
            tests = {"Inf": np.isinf, "NaN": np.isnan}
            kinds = " and ".join(kind for kind, test in tests.items() if test(found).any())
            return f"failed: {self.message} : Tensor had {kinds} values"

        lowering.require(prim.abs(x) < np.inf, explain, x)
        return x

    def gradient(self, op: Operation, upstream: Tensor) -> Tensor:
        problem = "Not a number (NaN) or infinity (Inf) values detected in gradient."
        return check_numerics(upstream, f"{problem} {self.message}")

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        return cls(message="checked"), draw.moderate(draw.shape())


def check_numerics(tensor: Any, message: str, name: str | None = None) -> Tensor:
    return CheckNumerics(message=message)(tensor, name=name)
