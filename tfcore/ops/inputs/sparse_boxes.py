"""Sparse tensors as single values, so that queues and datasets can hold and batch them."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from tfcore.graph import dtypes, static
from tfcore.graph.composite import SparseTensor
from tfcore.graph.dtypes import DType
from tfcore.graph.opdef import HostOp, no_gradient
from tfcore.graph.static import Spec, StaticShape
from tfcore.graph.tensor import Tensor
from tfcore.ops.inputs import elements


@dataclass
class _Box:
    indices: np.ndarray
    values: np.ndarray
    sizes: np.ndarray


class BoxSparse(
    HostOp, signature="indices: int64, values: T, shape: int64 -> boxes: variant", T=dtypes.ANY
):
    """One box, or a vector with a box for each row."""

    by_rows: bool = False

    gradient = no_gradient

    def infer(self, *parts: Spec) -> StaticShape:
        return (None,) if self.by_rows else ()

    def run(self, context: Any, indices: np.ndarray, values: Any, sizes: Any) -> np.ndarray:
        if not self.by_rows:
            return elements.boxed(_Box(indices.copy(), values.copy(), sizes.copy()))
        order = np.argsort(indices[:, 0], kind="stable")
        starts = np.searchsorted(indices[order, 0], np.arange(sizes[0] + 1))
        if starts[0] or starts[-1] != len(order):
            raise ValueError(f"needs indices within {sizes[0]} rows")
        rows = (order[start:end] for start, end in pairwise(starts))
        return np.array(
            [_Box(indices[at, 1:], values[at], sizes[1:].copy()) for at in rows], object
        )


class UnboxSparse(
    HostOp, signature="boxes: variant -> indices: int64, values: dtype, shape: int64"
):
    """The axes of `boxes` come first. Each of the others is as long as the longest."""

    dtype: DType

    gradient = no_gradient

    def infer(self, boxes: Spec) -> list[StaticShape]:
        return [(None, None), (None,), (None,)]

    def run(self, context: Any, boxes: np.ndarray) -> list[np.ndarray]:
        held = boxes.reshape(-1).tolist()
        if not boxes.ndim:
            return [held[0].indices, held[0].values, held[0].sizes]
        sizes = elements.stacked([box.sizes for box in held], np.dtype(np.int64)).max(axis=0)
        places = np.indices(boxes.shape).reshape(boxes.ndim, -1).T
        outer = places.repeat([len(box.values) for box in held], axis=0)
        indices = np.hstack([outer, np.concatenate([box.indices for box in held])])
        return [indices, np.concatenate([box.values for box in held]), np.r_[boxes.shape, sizes]]


def box(sparse: SparseTensor, by_rows: bool = False) -> Tensor:
    return BoxSparse(by_rows=by_rows)(*sparse.parts)


def unbox(boxes: Tensor, dtype: DType, rank: static.Size) -> SparseTensor:
    indices, values, sizes = UnboxSparse(dtype=dtype)(boxes)
    indices.set_shape([None, rank])
    sizes.set_shape([rank])
    return SparseTensor(indices, values, sizes)
