"""Matrix products in the terms that cuBLAS takes them."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tfcore.plugin.values import Shape

# What NVIDIA recommends for its largest cards.
WORKSPACE_BYTES = 32 * 2**20


class Matrices(NamedTuple):
    """Where a stack of matrices lies: elements from one row (or column) and matrix to the next."""

    by_columns: bool
    pitch: int
    batch_stride: int


class Product(NamedTuple):
    """[batch, rows, inner] times [batch, inner, columns], into a contiguous result."""

    dtype: np.dtype
    batch: int
    rows: int
    inner: int
    columns: int
    left: Matrices
    right: Matrices
    allow_tf32: bool


def contiguous(shape: Shape) -> Matrices:
    return Matrices(False, shape[-1], shape[-2] * shape[-1])


def matrices_at(shape: Shape, strides: Sequence[int]) -> Matrices | None:
    """None if cuBLAS cannot read this layout."""
    batch = [(size, stride) for size, stride in zip(shape[:-2], strides) if size > 1]
    if any(outer != size * inner for (_, outer), (size, inner) in pairwise(batch)):
        return None
    batch_stride = batch[-1][1] if batch else 0
    axes = list(zip(shape[-2:], strides[-2:]))
    for by_columns, ((lines, pitch), (length, step)) in enumerate([axes, axes[::-1]]):
        pitch = pitch if lines > 1 else length
        if (step == 1 or length == 1) and length <= pitch < 2**31 and batch_stride >= 0:
            return Matrices(bool(by_columns), pitch, batch_stride)
    return None


def product_of(
    dtype: np.dtype, shapes: Sequence[Shape], layouts: Sequence[Matrices], allow_tf32: bool
) -> Product:
    (*batch, rows, inner), (left, right) = shapes[0], layouts
    return Product(dtype, math.prod(batch), rows, inner, shapes[1][-1], left, right, allow_tf32)
