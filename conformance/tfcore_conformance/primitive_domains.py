"""The operands and attributes that each primitive is tried on.

A domain gives `(operands, attrs)`, as a kernel receives them.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tfcore.graph import dtypes
from tfcore.plugin import constant, pooling
from tfcore.plugin.dtypes import FLOATS, INTEGERS
from tfcore.plugin.reference import window_counts
from tfcore_conformance import arrays
from tfcore_conformance.drawing import Drawer

Arguments = tuple[list[np.ndarray], dict[str, Any]]

_UNARY = """negate abs floor round sqrt exp expm1 log log1p tanh sin cos invert copy real imag
    sigmoid"""
_BINARY = """add subtract multiply divide remainder power maximum minimum equal less less_equal
    bitwise_and bitwise_or bitwise_xor complex"""

DOMAINS: dict[str, Callable[[Drawer], Arguments]] = {}


def _domain(function: Callable[..., Arguments]) -> Callable[..., Arguments]:
    DOMAINS[function.__name__[1:]] = function
    return function


def _every_edge(draw: Drawer, extra: int) -> np.ndarray:
    """All the edge values and then some random ones."""
    dtype = draw.dtype.numpy
    edges = [arrays.edge_values(dtype), draw.tensor([extra])]
    if dtype in FLOATS:
        limits = np.finfo(dtype)
        near_overflow, last_odd = math.log(limits.max) - 0.01, 1 / limits.eps + 1
        far = [limits.max, limits.tiny, near_overflow, last_odd, 0.5 - limits.eps / 4, math.pi, 1e9]
        edges.append(np.array(far + [-value for value in far], dtype))
    return np.concatenate(edges)


def _unary(draw: Drawer) -> np.ndarray:
    if draw.slot.variant == "edges":
        return _every_edge(draw, 201)
    return draw.tensor(() if draw.slot.variant == "scalar" else draw.shape())


def _binary(draw: Drawer) -> list[np.ndarray]:
    if draw.slot.variant == "edges":
        return [_every_edge(draw, 7)[:, None], _every_edge(draw, 8)]
    full = _unary(draw)
    return [full, draw.tensor(draw.broadcastable(full.shape))][:: draw.choice([1, -1])]


def _shift(draw: Drawer) -> Arguments:
    x, counts = _binary(draw)
    most = 8 * x.itemsize - 1
    counts = draw.tensor(counts.shape, low=0, high=most)
    counts.flat[0] = most
    return [x, counts], {}


DOMAINS.update(dict.fromkeys(_UNARY.split(), lambda draw: ([_unary(draw)], {})))
DOMAINS.update(dict.fromkeys(_BINARY.split(), lambda draw: (_binary(draw), {})))
DOMAINS.update(shift_left=_shift, shift_right=_shift)


@_domain
def _select(draw: Drawer) -> Arguments:
    x, y = _binary(draw)
    shape = draw.broadcastable(np.broadcast_shapes(x.shape, y.shape))
    return [draw.tensor(shape, dtypes.bool), x, y], {}


def _conversion(draw: Drawer) -> Arguments:
    return [_every_edge(draw, 50)], {"dtype": dtypes.as_dtype(draw.slot.variant).numpy}


DOMAINS.update(cast=_conversion, bitcast=_conversion)


def _axes(draw: Drawer, rank: int) -> tuple[int, ...]:
    return tuple(sorted(draw.permutation(rank)[: draw.integer(1, rank)]))


def _resized(shape: tuple[int, ...], axis: int, size: int) -> tuple[int, ...]:
    return (*shape[:axis], size, *shape[axis + 1 :])


@_domain
def _reshape(draw: Drawer) -> Arguments:
    shape = draw.shape(2)
    cut = draw.integer(0, len(shape))
    return [draw.tensor(shape)], {"shape": (math.prod(shape[cut:]), *shape[:cut])}


@_domain
def _transpose(draw: Drawer) -> Arguments:
    shape = draw.shape(2, 5, min_size=2)
    return [draw.tensor(shape)], {"axes": tuple(draw.permutation(len(shape)))}


@_domain
def _broadcast(draw: Drawer) -> Arguments:
    shape = draw.shape(1)
    return [draw.tensor(draw.broadcastable(shape))], {"shape": shape}


@_domain
def _slice(draw: Drawer) -> Arguments:
    shape = draw.shape(1)
    starts = tuple(draw.integer(0, size // 3) for size in shape)
    stops = tuple(size - draw.integer(0, (size - 1) // 3) for size in shape)
    steps = tuple(draw.choice([1, 1, 2, 3]) for _ in shape)
    return [draw.tensor(shape)], {"starts": starts, "stops": stops, "steps": steps}


@_domain
def _reverse(draw: Drawer) -> Arguments:
    shape = draw.shape(1)
    return [draw.tensor(shape)], {"axes": _axes(draw, len(shape))}


@_domain
def _pad(draw: Drawer) -> Arguments:
    shape = draw.shape(1)
    widths = tuple((draw.integer(0, 2), draw.integer(0, 2)) for _ in shape)
    return [draw.tensor(shape), draw.tensor(())], {"widths": widths}


@_domain
def _concatenate(draw: Drawer) -> Arguments:
    shape = draw.shape(1)
    axis = draw.integer(0, len(shape) - 1)
    sizes = [shape[axis], *(draw.integer(1, 5) for _ in range(draw.integer(1, 4)))]
    return [draw.tensor(_resized(shape, axis, size)) for size in sizes], {"axis": axis}


@_domain
def _iota(draw: Drawer) -> Arguments:
    # A short one is folded into a constant.
    return [], {"size": 64 + draw.shape(1, 1)[0], "dtype": draw.dtype.numpy}


def _wild_indices(draw: Drawer, shape: tuple[int, ...], limit: int) -> np.ndarray:
    """Most are in range. The others are just outside it or as far outside as can be."""
    indices = draw.indices(shape, limit)
    limits = np.iinfo(indices.dtype)
    outside = [-1, limit, limits.max, limits.min, limits.max // 2 + 1, -limit]
    for at in range(0, min(indices.size, 30), 3):
        indices.flat[at] = draw.choice([indices.flat[at], *outside])
    return indices


@_domain
def _gather(draw: Drawer) -> Arguments:
    shape = draw.shape(1)
    axis = draw.integer(0, len(shape) - 1)
    wanted = draw.choice([(), (7,), (2, 5), (shape[axis],)])
    return [draw.tensor(shape), _wild_indices(draw, wanted, shape[axis])], {"axis": axis}


def _terms(draw: Drawer, shape: tuple[int, ...], kind: str) -> np.ndarray:
    """Values that `kind` combines to the same result in any order, up to rounding."""
    dtype = draw.dtype.numpy
    if dtype.kind == "b" and kind != "replace":
        # Were they evenly mixed, every long row would give the same result.
        flags = np.full(shape, kind == "min")
        flags.flat[draw.integer(0, flags.size - 1)] ^= True
        return flags
    if dtype in INTEGERS:
        return draw.tensor(shape) | (kind == "prod")
    if kind == "replace":
        return draw.tensor(shape)
    if kind == "sum":
        return draw.moderate(shape)
    if kind == "prod":
        factors = draw.tensor(shape, dtypes.int8, low=0, high=1) * 2 - 1
        factors, spacing = factors.astype(dtype), 1 + factors.size // 12
        factors.flat[::spacing] *= draw.tensor(shape, low=0.5, high=2).flat[::spacing]
        return factors
    low = draw.choice([-4, -9, 1])
    values = draw.tensor(shape, low=low, high=low + 8)
    for special in (np.inf, -np.inf, np.nan):
        if draw.slot.scale == "vector" or draw.boolean():
            values.flat[draw.integer(0, values.size - 1)] = special
    return values


@_domain
def _scatter(draw: Drawer) -> Arguments:
    shape, kind = draw.shape(1), draw.slot.variant
    rows = draw.integer(1, 3) * shape[0] + draw.integer(0, 6)
    x, updates = (_terms(draw, _resized(shape, 0, size), kind) for size in (shape[0], rows))
    return [x, _wild_indices(draw, (rows,), shape[0]), updates], {"kind": kind}


@_domain
def _reduce(draw: Drawer) -> Arguments:
    shape, kind = draw.shape(1), draw.slot.variant
    return [_terms(draw, shape, kind)], {"kind": kind, "axes": _axes(draw, len(shape))}


@_domain
def _cumulate(draw: Drawer) -> Arguments:
    shape, kind = draw.shape(1), draw.slot.variant
    return [_terms(draw, shape, kind)], {"kind": kind, "axis": draw.integer(0, len(shape) - 1)}


@_domain
def _matmul(draw: Drawer) -> Arguments:
    *batch, rows, inner, columns = draw.shape(3, 4)
    if draw.slot.scale == "large":
        batch, (rows, inner, columns) = [], draw.choice([(131, 67, 259), (259, 515, 35)])
    shapes = (*batch, rows, inner), (*batch, inner, columns)
    return [_terms(draw, shape, "sum") for shape in shapes], {}


@_domain
def _argsort(draw: Drawer) -> Arguments:
    return [draw.tensor(draw.shape(1, 3))], {}


def _geometry(draw: Drawer) -> tuple[tuple[int, ...], tuple[int, ...], dict[str, Any]]:
    """An image's shape, a window's that fits in it, and the strides and dilations."""
    rank = 2 if draw.slot.scale != "small" else draw.integer(1, 3)
    sizes, strides, dilations = (
        tuple(draw.choice(options) for _ in range(rank))
        for options in ([1, 2, 3, 3], [1, 1, 2, 3], [1, 1, 1, 2])
    )
    room = 29 if draw.slot.scale == "large" else 0
    spatial = [(n - 1) * gap + 1 + room + draw.integer(0, 5) for n, gap in zip(sizes, dilations)]
    shape = (draw.integer(1, 3), *spatial, _channels(draw))
    return shape, sizes, {"strides": strides, "dilations": dilations}


def _channels(draw: Drawer) -> int:
    return draw.choice([1, 2, 3] if draw.slot.scale == "small" else [1, 3, 8, 16, 17, 33, 64])


@_domain
def _windows(draw: Drawer) -> Arguments:
    shape, sizes, steps = _geometry(draw)
    return [draw.tensor(shape)], {"sizes": sizes, **steps}


def _convolution_operands(draw: Drawer, depthwise: bool) -> tuple[Any, Any, Any, dict[str, Any]]:
    """An image, filters and a gradient for their convolution."""
    shape, sizes, steps = _geometry(draw)
    padding = tuple((draw.integer(0, size), draw.integer(0, size)) for size in sizes)
    padded = tuple(size + sum(pair) for size, pair in zip(shape[1:-1], padding))
    channels = draw.choice([1, 1, 2]) if depthwise else _channels(draw)
    outputs = channels * shape[-1] if depthwise else channels
    result = (shape[0], *window_counts(padded, sizes, **steps), outputs)
    x, filters, upstream = map(draw.moderate, (shape, (*sizes, shape[-1], channels), result))
    return x, filters, upstream, {**steps, "padding": padding}


@_domain
def _convolution(draw: Drawer, depthwise: bool = False) -> Arguments:
    x, filters, _, geometry = _convolution_operands(draw, depthwise)
    return [x, filters], geometry


@_domain
def _convolution_filter_gradient(draw: Drawer, depthwise: bool = False) -> Arguments:
    x, filters, upstream, geometry = _convolution_operands(draw, depthwise)
    return [x, upstream], {"sizes": filters.shape[:-2], **geometry}


@_domain
def _convolution_input_gradient(draw: Drawer, depthwise: bool = False) -> Arguments:
    x, filters, upstream, geometry = _convolution_operands(draw, depthwise)
    return [upstream, filters], {"spatial": x.shape[1:-1], **geometry}


DOMAINS.update(
    depthwise_convolution=partial(_convolution, depthwise=True),
    depthwise_filter_gradient=partial(_convolution_filter_gradient, depthwise=True),
    depthwise_input_gradient=partial(_convolution_input_gradient, depthwise=True),
)


def _pooling_operands(draw: Drawer) -> tuple[Any, Any, Any, dict[str, Any]]:
    """An image with many ties, its pooled maxima and a gradient for those."""
    shape, sizes, steps = _geometry(draw)
    padding = tuple((draw.integer(0, size - 1), draw.integer(0, size - 1)) for size in sizes)
    window = {"sizes": sizes, "strides": steps["strides"], "padding": padding}
    x = draw.tensor(shape, dtypes.int8, low=-5, high=1).astype(draw.dtype.numpy)
    pooled = pooling.max_pool(constant(x), **window).host()
    return x, pooled, draw.moderate(pooled.shape), window


@_domain
def _max_pool(draw: Drawer) -> Arguments:
    x, _, _, window = _pooling_operands(draw)
    return [_terms(draw, x.shape, "max")], window


@_domain
def _max_pool_gradient(draw: Drawer) -> Arguments:
    *operands, window = _pooling_operands(draw)
    return operands, window


@_domain
def _average_pool(draw: Drawer) -> Arguments:
    x, _, _, window = _pooling_operands(draw)
    return [draw.moderate(x.shape)], window


@_domain
def _average_pool_gradient(draw: Drawer) -> Arguments:
    x, _, upstream, window = _pooling_operands(draw)
    return [upstream], {"spatial": x.shape[1:-1], **window}


@_domain
def _random_bits(draw: Drawer) -> Arguments:
    state = draw.tensor([3])
    # The last of these carries into the counter's second word.
    state[2] = draw.choice([0, 12345, 2**32 - 2])
    return [state], {"blocks": draw.shape(1, 1)[0]}
