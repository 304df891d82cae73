"""The suite's `Draw`, which turns a sequence of integer choices into shapes and arrays."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from tfcore.graph import dtypes
from tfcore.graph.domain import Draw
from tfcore.graph.dtypes import DType
from tfcore_conformance import arrays
from tfcore_conformance.verdicts import Unsuitable

Scale = Literal["small", "empty", "vector", "large"]

MOST_ELEMENTS = 1_500_000
_SMALL_SIZES = [1, 2, 3, 2, 3, 4, 5]
_VECTOR_SIZES = [7, 8, 9, 15, 16, 17, 19, 31, 32, 33, 35, 63, 64, 65, 67]
# By rank. Above rank 1 they come to more elements than backends leave to one thread.
_LARGE_SHAPES = [[], [1031], [263, 521], [37, 59, 67], [5, 23, 35, 37], [3, 7, 11, 19, 33]]
_LONG_VECTOR = 140_003


@dataclass(frozen=True)
class Slot:
    """What is settled before an example is drawn, so that even a short run covers every kind.

    `way` is a key of `subject.WAYS`. What `variant` means is up to each check.
    """

    dtype: DType = dtypes.float32
    scale: Scale = "small"
    way: str = "direct"
    variant: str = ""

    def __str__(self) -> str:
        return " ".join(filter(None, [self.dtype.name, self.scale, self.variant, self.way]))


class Drawer(Draw):
    """`choose(n)` gives an integer from 0 to n. `choices` records them, for a replay."""

    def __init__(self, slot: Slot, choose: Callable[[int], int]) -> None:
        self.slot = slot
        self.dtype = slot.dtype
        self.choices: list[int] = []
        # If set, floats that the domain leaves unbounded lie in this interval.
        self.smooth_interval: tuple[float, float] | None = None
        # Whether some bounded floats are whole numbers, and so sit on kinks and ties.
        self.has_ties = True
        self.spoils_indices = False
        self.has_spoiled_indices = False
        # Off for ops, whose domains may square a length.
        self.allows_long_vectors = False
        self._choose = choose
        self._scale = slot.scale
        self._index_dtype: DType | None = None
        self._seeds_drawn = 0

    @classmethod
    def replaying(cls, slot: Slot, choices: Iterable[int]) -> "Drawer":
        remaining = iter(choices)
        return cls(slot, lambda most: next(remaining))

    def integer(self, low: int, high: int) -> int:
        if high < low:
            raise ValueError(f"There is no integer from {low} to {high} to draw.")
        if high == low:
            return int(low)
        self.choices.append(self._choose(int(high) - int(low)))
        return int(low) + self.choices[-1]

    def seed(self) -> int:
        # Arrays stay different from each other even when every choice has shrunk to 0.
        self._seeds_drawn += 1
        return self.integer(0, 0xFFFF) + (self._seeds_drawn << 16)

    def permutation(self, count: int) -> list[int]:
        if count <= 8:
            return super().permutation(count)
        return np.random.default_rng(self.seed()).permutation(count).tolist()

    def shape(self, min_rank: int = 0, max_rank: int = 4, min_size: int = 0) -> tuple[int, ...]:
        """Only an example's first shape has the slot's scale, since domains multiply shapes."""
        scale, self._scale = self._scale, "small"
        # A failure that does not need the scale shrinks out of it.
        if scale != "small" and (max_rank == 0 or not self.integer(0, 255)):
            scale = "small"
        lowest = 0 if scale == "small" else 1 + (scale == "large" and not self.allows_long_vectors)
        rank = self.integer(min(max(min_rank, lowest), max_rank), max_rank)
        if scale == "large":
            sizes = self._large_sizes(rank)
        else:
            sizes = [self.choice(_SMALL_SIZES) for _ in range(rank)]
        if scale == "empty":
            sizes[self.integer(0, rank - 1)] = 0
        if scale == "vector":
            for axis in {rank - 1 - self.choice([0, 0, 1]) % rank, self.integer(0, rank - 1)}:
                sizes[axis] = self.choice(_VECTOR_SIZES)
        return tuple(max(size, min_size) for size in sizes)

    def _large_sizes(self, rank: int) -> list[int]:
        if rank == 1 and self.allows_long_vectors:
            return [_LONG_VECTOR]
        sizes = [*_LARGE_SHAPES[min(rank, 5)], *[1] * (rank - 5)]
        return [sizes[at] for at in self.permutation(rank)]

    def tensor(
        self,
        shape: Sequence[int],
        dtype: DType | None = None,
        *,
        low: float | None = None,
        high: float | None = None,
    ) -> np.ndarray:
        dtype = dtype or self.dtype
        shape, seed = _affordable(shape), self.seed()
        smooth = self.smooth_interval if dtype.is_floating or dtype.is_complex else None
        if low is None and high is None:
            if smooth is None:
                return arrays.anything(shape, dtype.numpy, seed)
            low, high = smooth
        reach = math.inf if dtype.is_integer else 4 if smooth else 100
        bottom: Any = high - reach if low is None and high is not None else low
        top = bottom + reach if high is None else high
        return arrays.between(shape, dtype.numpy, seed, bottom, top, self.has_ties)

    def indices(self, shape: Sequence[int], limit: int, dtype: DType | None = None) -> np.ndarray:
        self._index_dtype = self._index_dtype or self.choice([dtypes.int32, dtypes.int64])
        numpy = (dtype or self._index_dtype).numpy
        if math.prod(shape) and limit <= 0:
            raise Unsuitable
        found = arrays.between(_affordable(shape), numpy, self.seed(), 0, max(0, limit - 1))
        if self.spoils_indices and found.size:
            outside = np.array(self.choice([limit, -1, limit + 100, -limit - 1])).astype(numpy)
            found.flat[self.integer(0, found.size - 1)] = outside
            self.has_spoiled_indices = True
        return found

    def layout(self) -> str:
        return self.choice(["contiguous", *arrays.LAYOUTS])


def _affordable(shape: Sequence[int]) -> tuple[int, ...]:
    sizes = tuple(map(int, shape))
    if math.prod(sizes) > MOST_ELEMENTS:
        raise Unsuitable
    return sizes
