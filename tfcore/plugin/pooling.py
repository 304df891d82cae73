"""Optional primitives for pooling, over any number of spatial axes.

Images are [batch, *spatial, channels]. Each primitive has the attributes `sizes` and `strides` (of
the window) and `padding`, a (low, high) pair per spatial axis. Padding is narrower than the
window, and is neither a maximum nor counted in an average.
"""

import math
from functools import reduce
from typing import Any

import numpy as np

from tfcore.plugin import primitives as prim
from tfcore.plugin.composites import Padding, optional, pad_image, positions, unpatch, windows
from tfcore.plugin.dtypes import FLOATS, REALS, reduction_identity
from tfcore.plugin.values import Shape, Value, apply, constant


def _patches(x: Value, fill: Any, sizes: Shape, strides: Shape, padding: Padding) -> Value:
    return windows(pad_image(x, padding, fill), sizes, strides, (1,) * len(sizes))


def _window_axes(sizes: Shape) -> range:
    return range(1 + len(sizes), 1 + 2 * len(sizes))


def _across_window(pooled: Value, sizes: Shape) -> Value:
    return prim.reshape(pooled, (*pooled.shape[:-1], *(1,) * len(sizes), pooled.shape[-1]))


def _pooled_shape(x: Value, *, sizes: Shape, strides: Shape, padding: Padding) -> Shape:
    counts = positions(x.shape[1:-1], sizes, strides, (1,) * len(sizes), padding)
    return x.shape[0], *counts, x.shape[-1]


def max_pool(x: Value, **window: Any) -> Value:
    """The largest element of each window. NaN wins."""
    return apply(_max_pool, (x,), _pooled_shape(x, **window), x.dtype, **window)


@optional(REALS)
def _max_pool(x: Value, *, sizes: Shape, strides: Shape, padding: Padding) -> Value:
    seen = _patches(x, reduction_identity("max", x.dtype), sizes, strides, padding)
    return prim.reduce(seen, "max", _window_axes(sizes))


def _is_first_maximum(
    x: Value, pooled: Value, *, sizes: Shape, strides: Shape, padding: Padding
) -> Value:
    # NaN equals nothing, so padding cannot tie with a window full of minus infinity.
    fill = np.nan if x.dtype in FLOATS else reduction_identity("max", x.dtype)
    seen = _patches(x, fill, sizes, strides, padding)
    count = math.prod(sizes)
    place = prim.reshape(prim.iota(count), (*sizes, 1))
    is_maximum = prim.equal(seen, _across_window(pooled, sizes))
    if x.dtype not in FLOATS:
        is_maximum &= _patches(prim.full(x.shape, True, bool), False, sizes, strides, padding)
    candidates = prim.select(is_maximum, place, count)
    return prim.equal(place, prim.reduce(candidates, "min", _window_axes(sizes), keep=True))


def at_maximum(x: Value, pooled: Value, wanted: Value, **window: Any) -> Value:
    """For each window, the element of `wanted` in the place of the first maximum of `x`."""
    chosen = prim.select(_is_first_maximum(x, pooled, **window), _patches(wanted, 0, **window), 0)
    return prim.reduce(chosen, "sum", _window_axes(window["sizes"]))


def max_pool_gradient(x: Value, pooled: Value, upstream: Value, **window: Any) -> Value:
    """Add each of `upstream` at its window's first maximum. `pooled` is `max_pool(x)`."""
    if upstream.size == 0:
        return prim.full(x.shape, 0, x.dtype)
    return apply(_max_pool_gradient, (x, pooled, upstream), x.shape, x.dtype, **window)


@optional(REALS)
def _max_pool_gradient(
    x: Value, pooled: Value, upstream: Value, *, sizes: Shape, strides: Shape, padding: Padding
) -> Value:
    is_first = _is_first_maximum(x, pooled, sizes=sizes, strides=strides, padding=padding)
    routed = prim.select(is_first, _across_window(upstream, sizes), 0)
    return unpatch(routed, x.shape[1:-1], strides, (1,) * len(sizes), padding)


def _coverage(
    spatial: Shape, sizes: Shape, strides: Shape, padding: Padding, dtype: np.dtype
) -> Value:
    """How many elements of the image each window holds."""
    if not any(map(any, padding)):
        return constant(math.prod(sizes), dtype)
    counts = positions(spatial, sizes, strides, (1,) * len(sizes), padding)
    along_axes = []
    for extent, size, stride, (low, _), count in zip(spatial, sizes, strides, padding, counts):
        starts = np.arange(count) * stride - low
        along_axes.append(np.minimum(starts + size, extent) - np.maximum(starts, 0))
    return constant(reduce(np.multiply.outer, along_axes)[..., None], dtype)


def average_pool(x: Value, **window: Any) -> Value:
    return apply(_average_pool, (x,), _pooled_shape(x, **window), x.dtype, **window)


@optional(FLOATS)
def _average_pool(x: Value, *, sizes: Shape, strides: Shape, padding: Padding) -> Value:
    total = prim.reduce(_patches(x, 0, sizes, strides, padding), "sum", _window_axes(sizes))
    return total / _coverage(x.shape[1:-1], sizes, strides, padding, x.dtype)


def average_pool_gradient(upstream: Value, *, spatial: Shape, **window: Any) -> Value:
    """The gradient for an image of size `spatial`."""
    shape = (upstream.shape[0], *spatial, upstream.shape[-1])
    if upstream.size == 0:
        return prim.full(shape, 0, upstream.dtype)
    return apply(
        _average_pool_gradient, (upstream,), shape, upstream.dtype, spatial=spatial, **window
    )


@optional(FLOATS)
def _average_pool_gradient(
    upstream: Value, *, spatial: Shape, sizes: Shape, strides: Shape, padding: Padding
) -> Value:
    share = upstream / _coverage(spatial, sizes, strides, padding, upstream.dtype)
    shape = (*share.shape[:-1], *sizes, share.shape[-1])
    repeated = prim.broadcast(_across_window(share, sizes), shape)
    return unpatch(repeated, spatial, strides, (1,) * len(sizes), padding)
