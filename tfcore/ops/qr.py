"""The QR decomposition."""

from typing import Any, NamedTuple

import numpy as np

from tfcore.graph import dtypes, static
from tfcore.graph.domain import Draw, Tolerance
from tfcore.graph.opdef import Example, HostOp
from tfcore.graph.static import Spec, StaticShape
from tfcore.graph.tensor import Tensor


class Qr(HostOp, signature="input: T -> q: T, r: T", T={dtypes.float32, dtypes.float64}):
    full_matrices: bool = False

    tolerance = Tolerance(32, "reflections round differently in each library", floor=8)

    def infer(self, x: Spec) -> list[StaticShape]:
        if (shape := static.with_rank_at_least(x.shape, 2)) is None:
            return [None, None]
        *batch, rows, columns = shape
        smaller = None if rows is None or columns is None else min(rows, columns)
        inner = rows if self.full_matrices else smaller
        return [(*batch, rows, inner), (*batch, inner, columns)]

    def run(self, context: Any, x: np.ndarray) -> list[np.ndarray]:
        return list(np.linalg.qr(x, "complete" if self.full_matrices else "reduced"))

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        rows, columns = draw.integer(1, 4), draw.integer(1, 4)
        batch = [draw.integer(0, 3) for _ in range(draw.integer(0, 1))]
        # A heavy diagonal keeps the factors well conditioned.
        x = draw.tensor((*batch, rows, columns), low=0.25, high=1)
        return cls(full_matrices=draw.boolean()), x + 5 * np.eye(rows, columns, dtype=x.dtype)


class QrResult(NamedTuple):
    q: Tensor
    r: Tensor


def qr(input: Any, full_matrices: bool = False, name: str | None = None) -> QrResult:
    return QrResult(*Qr(full_matrices=bool(full_matrices))(input, name=name))
