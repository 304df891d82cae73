"""Counts and histograms."""

from typing import Any

import numpy as np

from tfcore.graph import dtypes, lowering, static
from tfcore.graph.constant import constant
from tfcore.graph.conversion import convert_to_tensor
from tfcore.graph.defaults import name_scope
from tfcore.graph.domain import SUMMED, Draw
from tfcore.graph.dtypes import INDICES, DType
from tfcore.graph.keywords import renamed
from tfcore.graph.opdef import Example, Op
from tfcore.graph.static import Spec, StaticShape
from tfcore.graph.tensor import Tensor
from tfcore.ops import (
    arithmetic,
    casting,
    elementary,
    filling,
    gathering,
    joining,
    logic,
    reductions,
    segments,
    shaping,
)
from tfcore.plugin import Value
from tfcore.plugin import primitives as prim

_COUNTABLE = INDICES | {dtypes.float32, dtypes.float64}


def _totals(bins: Value, weights: Value, count: int) -> Value:
    flat = (bins.size,)
    start = prim.full((count,), 0, weights.dtype)
    return prim.scatter(start, prim.reshape(bins, flat), prim.reshape(weights, flat), "sum")


class Bincount(Op, signature="arr: int32, size: int32, weights: T -> bins: T", T=_COUNTABLE):
    """Empty weights stand for ones. Values of `size` or more are dropped."""

    value_inputs = ("size",)
    tolerance = SUMMED

    def infer(self, bins: Spec, size: Spec, weights: Spec) -> StaticShape:
        count = size.scalar()
        if count is not None and count < 0:
            raise ValueError(f"needs a size of 0 or more, got {count}")
        if static.element_count(weights.shape):
            static.merge(bins.shape, weights.shape)
        return (count,)

    def lower(self, bins: Value, size: Value, weights: Value) -> Value:
        lowering.require(bins >= 0, "needs values that are not negative")
        if not weights.size:
            weights = prim.full(bins.shape, 1, weights.dtype)
        return _totals(bins, weights, size.ints()[0])

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        shape = draw.shape()
        size = np.array(draw.integer(0, 9), np.int32)
        weights = draw.moderate(draw.choice([shape, (0,)]))
        return cls(), draw.indices(shape, 8, dtypes.int32), size, weights


def bincount(
    arr: Any,
    weights: Any = None,
    minlength: Any = None,
    maxlength: Any = None,
    dtype: Any = dtypes.int32,
) -> Tensor:
    with name_scope("bincount", values=[arr, weights]):
        bins = convert_to_tensor(arr, dtypes.int32, "arr")
        size = arithmetic.maximum(reductions.reduce_max(bins), -1) + 1
        if minlength is not None:
            size = arithmetic.maximum(size, minlength)
        if maxlength is not None:
            size = arithmetic.minimum(size, maxlength)
        if weights is None:
            return Bincount()(bins, size, constant([], dtype))
        return segments.unsorted_segment_sum(weights, logic.select_v2(bins < size, bins, -1), size)


@renamed(keep_dims="keepdims", reduction_indices="axis", input="input_tensor")
def count_nonzero(
    input_tensor: Any = None,
    axis: Any = None,
    keepdims: bool | None = None,
    dtype: Any = dtypes.int64,
    name: str | None = None,
) -> Tensor:
    with name_scope(name, "count_nonzero", [input_tensor]):
        x = convert_to_tensor(input_tensor, name="input")
        counted = casting.cast(logic.not_equal(x, filling.zeros([], x.dtype)), dtypes.int64)
        return casting.cast(reductions.reduce_sum(counted, axis, keepdims), dtype)


def confusion_matrix(
    labels: Any,
    predictions: Any,
    num_classes: Any = None,
    dtype: Any = dtypes.int32,
    name: str | None = None,
    weights: Any = None,
) -> Tensor:
    """Rows are labels and columns are predictions."""
    with name_scope(name, "confusion_matrix", [labels, predictions, weights]):
        rows, columns = (
            shaping.reshape(casting.cast(x, dtypes.int64), [-1]) for x in (labels, predictions)
        )
        cells = joining.stack([rows, columns], 1)
        if num_classes is None:
            num_classes = reductions.reduce_max(cells) + 1
        count = casting.cast(num_classes, dtypes.int64)
        if weights is None:
            weights = filling.ones_like(rows, dtype)
        amounts = shaping.reshape(casting.cast(weights, dtype), [-1])
        return gathering.scatter_nd(cells, amounts, [count, count])


class HistogramFixedWidth(
    Op,
    signature="values: T, value_range: T, nbins: int32 -> out: dtype",
    T=_COUNTABLE,
    dtype=INDICES,
):
    """Values outside the range fall in the first or the last bin."""

    dtype: DType = dtypes.int32

    value_inputs = ("nbins",)

    def infer(self, x: Spec, limits: Spec, bins: Spec) -> StaticShape:
        static.merge(limits.shape, (2,))
        count = bins.scalar()
        if count is not None and count < 1:
            raise ValueError(f"needs at least one bin, got {count}")
        return (count,)

    def lower(self, x: Value, limits: Value, bins: Value) -> Value:
        (count,) = bins.ints()
        low, high = (prim.reshape(prim.slice_axis(limits, 0, at, at + 1), ()) for at in (0, 1))
        lowering.require(low < high, lambda found: f"needs a rising range, got {found}", limits)
        width = prim.cast(high - low, np.float64) / count
        position = prim.cast(prim.select(x > low, x, low) - low, np.float64) / width
        chosen = prim.cast(prim.minimum(position, count - 1), np.int32)
        return _totals(chosen, prim.full(x.shape, 1, self.dtype.numpy), count)

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        op = cls(dtype=draw.choice([dtypes.int32, dtypes.int64]))
        limits = np.array([draw.integer(-4, 0), draw.integer(1, 4)], draw.dtype.numpy)
        return op, draw.moderate(draw.shape()), limits, np.array(draw.integer(1, 9), np.int32)


def histogram_fixed_width(
    values: Any,
    value_range: Any,
    nbins: Any = 100,
    dtype: Any = dtypes.int32,
    name: str | None = None,
) -> Tensor:
    op = HistogramFixedWidth(dtype=dtype)
    return op(values, value_range, nbins, name=name or "histogram_fixed_width")


def histogram_fixed_width_bins(
    values: Any,
    value_range: Any,
    nbins: Any = 100,
    dtype: Any = dtypes.int32,
    name: str | None = None,
) -> Tensor:
    """The bin of each value."""
    with name_scope(name, "histogram_fixed_width_bins", [values, value_range]):
        x = convert_to_tensor(values, name="values")
        limits = convert_to_tensor(value_range, x.dtype, "value_range")
        fraction = (x - limits[0]) / (limits[1] - limits[0])
        count = casting.cast(nbins, fraction.dtype)
        position = arithmetic.minimum(elementary.floor(count * fraction), count - 1)
        return casting.cast(arithmetic.maximum(position, 0), dtype)
