"""Fill arrays from a seed.

An element depends on the seed and its position alone, so a failure survives while shapes shrink.
"""

import math
from collections.abc import Callable, Iterator, Sequence

import ml_dtypes
import numpy as np

from tfcore.plugin.dtypes import BOOL, COMPLEX, INTEGERS, STRING

_WORDS = [b"", b"a", b"b", b"ab", b"7", b"two words", "é".encode(), b"\xff\x00z"]
_FLOAT_EDGES = [0.0, -0.0, 1.0, -1.0, 0.5, -0.5, 1.5, 2.5, -2.5, 2.0, 3.0, -3.0, 90.0, -90.0]
_FLOAT_EDGES += [math.inf, -math.inf, math.nan]


def edge_values(dtype: np.dtype) -> np.ndarray:
    """Where kernels go wrong. No subnormals, which may be flushed, and no complex infinities."""
    if dtype in BOOL:
        return np.array([False, True])
    if dtype == STRING:
        return np.array(_WORDS, object)
    if dtype in COMPLEX:
        return np.array([0, 1, 0.5, 0.5 + 0.25j, -2 + 1j, -1 - 3j], dtype)
    if dtype in INTEGERS:
        low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
        edges = [0, 1, -1, 2, -2, 7, -7, high, high - 1, high // 2 + 1, low, low + 1]
        return np.array([edge for edge in dict.fromkeys(edges) if edge >= low], dtype)
    return np.array(_FLOAT_EDGES).astype(dtype)


def _uniforms(seed: int, count: int) -> np.ndarray:
    """Four vectors of numbers in [0, 1)."""
    return np.random.default_rng(seed).random((count, 4)).T


def _pick(options: np.ndarray, uniform: np.ndarray) -> np.ndarray:
    return options[(uniform * len(options)).astype(int)]


def _integers(seed: int, count: int, dtype: np.dtype, low: int, high: int) -> np.ndarray:
    return np.random.default_rng(seed).integers(low, high, count, dtype, endpoint=True)


def anything(shape: Sequence[int], dtype: np.dtype, seed: int) -> np.ndarray:
    """A mixture of ordinary values, very large and small ones, and edge values."""
    count = math.prod(shape)
    kind, first, second, third = _uniforms(seed, count)
    edges = _pick(edge_values(dtype), first)
    if dtype in BOOL or dtype == STRING:
        return edges.reshape(shape)
    if dtype in INTEGERS:
        limits = np.iinfo(dtype)
        ordinary = _integers(seed, count, dtype, max(limits.min, -9), 9)
        wide = _integers(seed, count, dtype, limits.min, limits.max)
    elif dtype in COMPLEX:
        ordinary = 8 * first - 4 + (8 * second - 4) * 1j
        wide = ordinary * 10 ** (3 * third - 3)
    else:
        ordinary = 2 * (2 * first - 1) * 4 ** (2 * second - 1)
        # A product of three of these is still neither infinite nor subnormal.
        decades = min(ml_dtypes.finfo(dtype).maxexp // 12, 30) + 1
        wide = np.sign(first - 0.5) * 10 ** (decades * (2 * second - 1))
    mixed = np.where(kind < 0.5, ordinary, wide).astype(dtype)
    return np.where(kind < 0.7, mixed, edges).reshape(shape)


def between(
    shape: Sequence[int], dtype: np.dtype, seed: int, low: float, high: float, ties: bool = True
) -> np.ndarray:
    """Values from `low` to `high`. With `ties`, some are the bounds or whole numbers."""
    count = math.prod(shape)
    if dtype in BOOL or dtype == STRING:
        return anything(shape, dtype, seed)
    if dtype in INTEGERS:
        limits = np.iinfo(dtype)
        low, high = math.ceil(max(low, limits.min)), math.floor(min(high, limits.max))
        return _integers(seed, count, dtype, low, high).reshape(shape)
    kind, first, second, third = _uniforms(seed, count)
    values = low * (1 - first) + high * first
    if dtype in COMPLEX:
        values = values + (low * (1 - second) + high * second) * 1j
    elif ties:
        edges = np.array([low, high, *(x for x in (0, 1, -1, 2) if low <= x <= high)], float)
        values = np.where(kind < 0.8, values, _pick(edges, third))
    return values.astype(dtype).reshape(shape)


def halves(operands: Sequence[np.ndarray]) -> Iterator[list[np.ndarray]]:
    """Each half, along each axis, of arrays that broadcast together."""
    shape = np.broadcast_shapes(*(array.shape for array in operands))
    for axis in range(-len(shape), 0):
        middle = shape[axis] // 2
        for kept in [range(middle), range(middle, shape[axis])] if middle else []:
            yield [
                x.take(kept, axis) if x.ndim >= -axis and x.shape[axis] > 1 else x for x in operands
            ]


def _strided(array: np.ndarray) -> np.ndarray:
    return np.repeat(array, 2, axis=-1)[..., ::2]


def _unaligned(array: np.ndarray) -> np.ndarray:
    """Contiguous, but one element past the start of an allocation."""
    flat = array.reshape(-1)
    return np.concatenate([flat[:1], flat])[min(1, flat.size) :].reshape(array.shape)


def _read_only(array: np.ndarray) -> np.ndarray:
    array = array.copy()
    array.flags.writeable = False
    return array


LAYOUTS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "contiguous": np.ndarray.copy,
    "fortran": lambda array: array.copy("F"),
    "strided": _strided,
    "reversed": lambda array: np.flip(np.flip(array).copy()),
    "unaligned": _unaligned,
    "read-only": _read_only,
}


def laid_out(array: np.ndarray, layout: str) -> np.ndarray:
    """A copy with the same contents, arranged in memory as a user's array might be."""
    return LAYOUTS[layout](array) if array.ndim else array.copy()
