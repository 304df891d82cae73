"""How an op describes its inputs and its accuracy to the conformance suite.

Nothing here depends on Hypothesis: the suite supplies the `Draw`.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from tfcore.graph.dtypes import DType

Choice = TypeVar("Choice")


@dataclass(frozen=True)
class Tolerance:
    """How far a float result may be from the reference, in units of its dtype's epsilon.

    An element may be off by `ulps` x epsilon x the largest of: its own magnitude, `floor`, and (if
    `cancels`) the largest input, the largest result and the op's result on the inputs' magnitudes.
    """

    ulps: float
    reason: str
    floor: float = 0.0
    cancels: bool = False


EXACT = Tolerance(0, "data is moved or compared, or the operation is correctly rounded")
ROUNDED = Tolerance(4, "a few operations, each rounded, or one library function")
SUMMED = Tolerance(16, "terms may be added in any order", cancels=True)


class Draw(ABC):
    """The source of one example. `dtype` is the one chosen for the op's first type attribute."""

    dtype: DType

    @abstractmethod
    def integer(self, low: int, high: int) -> int:
        """From `low` to `high`, both included. Failures shrink toward `low`."""

    @abstractmethod
    def shape(self, min_rank: int = 0, max_rank: int = 4, min_size: int = 0) -> tuple[int, ...]:
        """Mostly small, but at times on either side of a vector width or a thread threshold."""

    @abstractmethod
    def tensor(
        self,
        shape: Sequence[int],
        dtype: DType | None = None,
        *,
        low: float | None = None,
        high: float | None = None,
    ) -> np.ndarray:
        """Without bounds, any values: NaN, infinities, signed zeros and integer extremes too."""

    @abstractmethod
    def indices(self, shape: Sequence[int], limit: int, dtype: DType | None = None) -> np.ndarray:
        """Integers in [0, limit), with repeats. When errors are being tested, some lie outside.

        Without a `dtype` they are int32 or int64, the same throughout one example.
        """

    def choice(self, options: Sequence[Choice]) -> Choice:
        return options[self.integer(0, len(options) - 1)]

    def boolean(self) -> bool:
        return bool(self.integer(0, 1))

    def axis(self, rank: int) -> int:
        return self.integer(0, rank - 1) - rank * self.boolean()

    def permutation(self, count: int) -> list[int]:
        remaining = list(range(count))
        return [remaining.pop(self.integer(0, len(remaining) - 1)) for _ in range(count)]

    def moderate(self, shape: Sequence[int], dtype: DType | None = None) -> np.ndarray:
        """Values whose sums and products stay finite in any order."""
        return self.tensor(shape, dtype, low=-4, high=4)

    def broadcastable(self, shape: Sequence[int]) -> tuple[int, ...]:
        """A shape that broadcasts to `shape`."""
        kept = shape[self.choice([0, 0, self.integer(0, len(shape))]) :]
        return tuple(self.choice([size, size, 1]) for size in kept)

    def ints(self, values: Any) -> np.ndarray:
        """Axes or sizes, as int32 or int64."""
        return np.array(values, self.choice([np.int32, np.int64]))
