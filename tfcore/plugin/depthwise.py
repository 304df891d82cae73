"""Optional primitives for depthwise convolution, where each channel has filters of its own.

Filters are [*window, channels, multiplier], and output channel `c * multiplier + m` comes from
input channel `c`. Images and attributes are as for the convolutions in `composites`.
"""

from typing import Any

from tfcore.plugin import primitives as prim
from tfcore.plugin.composites import (
    Padding,
    apply_bilinear,
    optional,
    pad_image,
    positions,
    unpatch,
    windows,
)
from tfcore.plugin.dtypes import REALS
from tfcore.plugin.values import Shape, Value


def _patches(x: Value, sizes: Shape, strides: Shape, dilations: Shape, padding: Padding) -> Value:
    """As [batch, *positions, *window, channels, 1]."""
    seen = windows(pad_image(x, padding), sizes, strides, dilations)
    return prim.reshape(seen, (*seen.shape, 1))


def _by_channel(upstream: Value, channels: int) -> Value:
    """As [batch, *positions, 1 for each axis of the window, channels, multiplier]."""
    *leading, outputs = upstream.shape
    window = (1,) * (upstream.ndim - 2)
    return prim.reshape(upstream, (*leading, *window, channels, outputs // channels))


def convolution(x: Value, filters: Value, **geometry: Any) -> Value:
    *sizes, channels, multiplier = filters.shape
    counts = positions(x.shape[1:-1], tuple(sizes), **geometry)
    shape = (x.shape[0], *counts, channels * multiplier)
    return apply_bilinear(_depthwise_convolution, x, filters, shape, **geometry)


@optional(REALS)
def _depthwise_convolution(x: Value, filters: Value, **geometry: Any) -> Value:
    terms = _patches(x, filters.shape[:-2], **geometry) * filters
    total = prim.reduce(terms, "sum", range(x.ndim - 1, terms.ndim - 2))
    return prim.reshape(total, (*total.shape[:-2], x.shape[-1] * filters.shape[-1]))


def convolution_filter_gradient(
    x: Value, upstream: Value, *, sizes: Shape, **geometry: Any
) -> Value:
    shape = (*sizes, x.shape[-1], upstream.shape[-1] // x.shape[-1])
    return apply_bilinear(_depthwise_filter_gradient, x, upstream, shape, sizes=sizes, **geometry)


@optional(REALS)
def _depthwise_filter_gradient(x: Value, upstream: Value, **geometry: Any) -> Value:
    terms = _patches(x, **geometry) * _by_channel(upstream, x.shape[-1])
    return prim.reduce(terms, "sum", range(x.ndim - 1))


def convolution_input_gradient(
    upstream: Value, filters: Value, *, spatial: Shape, **geometry: Any
) -> Value:
    shape = (upstream.shape[0], *spatial, filters.shape[-2])
    primitive = _depthwise_input_gradient
    return apply_bilinear(primitive, upstream, filters, shape, spatial=spatial, **geometry)


@optional(REALS)
def _depthwise_input_gradient(upstream: Value, filters: Value, **geometry: Any) -> Value:
    terms = _by_channel(upstream, filters.shape[-2]) * filters
    return unpatch(prim.reduce(terms, "sum", [terms.ndim - 1]), **geometry)
