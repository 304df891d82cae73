"""What each primitive means, in plain Python: the judge of the reference kernels themselves.

A model takes an index of the result, then a kernel's arguments, and gives that one element.
"""

import cmath
import itertools
import math
import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tfcore.plugin.dtypes import BOOL, HALVES, INTEGERS

Index = tuple[int, ...]


def evaluate(name: str, shape: Index, dtype: np.dtype, inputs: list[Any], attrs: Any) -> np.ndarray:
    arrays = [_as_python(array) for array in inputs]
    if name in _ELEMENTWISE:
        operands = [np.broadcast_to(array, shape).flat for array in arrays]
        elements = [_ELEMENTWISE[name](*items) for items in zip(*operands)]
    elif name == "bitcast":
        return np.frombuffer(inputs[0].tobytes(), dtype).reshape(shape)
    else:
        elements = [_BY_INDEX[name](index, *arrays, **attrs) for index in _indices(shape)]
    with np.errstate(all="ignore"):
        return np.array([_stored(element, dtype) for element in elements], dtype).reshape(shape)


def _as_python(array: np.ndarray) -> np.ndarray:
    return (array.astype(np.float64) if array.dtype in HALVES else array).astype(object)


def _indices(shape: Any) -> Iterator[Index]:
    return itertools.product(*map(range, shape))


def _stored(element: Any, dtype: np.dtype) -> Any:
    if dtype in BOOL:
        return element != 0
    if dtype.kind != "c" and isinstance(element, complex):
        element = element.real
    if dtype not in INTEGERS:
        return element
    low, span = int(np.iinfo(dtype).min), 2 ** (8 * dtype.itemsize)
    is_finite = isinstance(element, int) or math.isfinite(element)
    return (int(element) - low) % span + low if is_finite else 0


def _function(name: str, at_pole: float | None = None) -> Callable[[Any], Any]:
    """Python raises where IEEE 754 gives an infinity or a NaN."""

    def apply(x: Any) -> Any:
        try:
            if isinstance(x, complex):
                return (_COMPLEX_FUNCTIONS.get(name) or getattr(cmath, name))(x)
            return getattr(math, name)(x)
        except OverflowError:
            return math.inf
        except ValueError:
            return -math.inf if x == at_pole else math.nan

    return apply


_COMPLEX_FUNCTIONS: dict[str, Any] = {
    "expm1": lambda x: cmath.exp(x) - 1,
    "log1p": lambda x: cmath.log(1 + x),
}


def _divide(x: Any, y: Any) -> Any:
    if isinstance(x, int):
        return abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1) if y else 0
    if y != 0:
        return x / y
    return math.nan if isinstance(x, complex) else x * math.copysign(math.inf, y)


def _remainder(x: Any, y: Any) -> Any:
    if isinstance(x, int):
        return x - y * _divide(x, y)
    return math.nan if y == 0 or math.isinf(x) else math.fmod(x, y)


def _power(x: Any, y: Any) -> Any:
    if isinstance(x, complex):
        return cmath.exp(y * cmath.log(x)) if x else 0
    try:
        return math.pow(x, y)
    except (OverflowError, ValueError):
        if x < 0 and y % 1:
            return math.nan
        return math.copysign(math.inf, x if y % 2 == 1 else 1)


def _whole(function: Callable[[float], int]) -> Callable[[float], float]:
    return lambda x: math.copysign(function(x), x) if math.isfinite(x) else x


def _nan_wins(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda x, y: math.nan if x != x or y != y else function(x, y)


_exp = _function("exp")
_ELEMENTWISE: dict[str, Callable[..., Any]] = {
    **{name: _function(name) for name in ("sqrt", "exp", "expm1", "tanh", "sin", "cos")},
    "log": _function("log", at_pole=0),
    "log1p": _function("log1p", at_pole=-1),
    "sigmoid": lambda x: 1 / (1 + _exp(-x)),
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "negate": operator.neg,
    "divide": _divide,
    "remainder": _remainder,
    "power": _power,
    "maximum": _nan_wins(max),
    "minimum": _nan_wins(min),
    "abs": abs,
    "floor": _whole(math.floor),
    "round": _whole(round),
    "equal": operator.eq,
    "less": operator.lt,
    "less_equal": operator.le,
    "bitwise_and": operator.and_,
    "bitwise_or": operator.or_,
    "bitwise_xor": operator.xor,
    "invert": lambda x: not x if isinstance(x, bool) else ~x,
    "shift_left": operator.lshift,
    "shift_right": operator.rshift,
    "select": lambda condition, x, y: x if condition else y,
    "cast": lambda x: x,
    "copy": lambda x: x,
    "real": lambda x: x.real,
    "imag": lambda x: x.imag,
    "complex": complex,
}
_COMBINERS: dict[str, Callable[..., Any]] = {
    "sum": operator.add,
    "prod": operator.mul,
    "max": _nan_wins(max),
    "min": _nan_wins(min),
    "replace": lambda old, new: new,
}
_BY_INDEX: dict[str, Callable[..., Any]] = {}


def _model(function: Callable[..., Any]) -> Callable[..., Any]:
    _BY_INDEX[function.__name__[1:]] = function
    return function


def _combined(kind: str, items: Any) -> Any:
    return list(itertools.accumulate(items, _COMBINERS[kind]))[-1]


def _with(index: Index, axis: int, position: int) -> Index:
    return (*index[:axis], position, *index[axis + 1 :])


@_model
def _reshape(index: Index, x: Any, *, shape: Index) -> Any:
    return x.flat[sum(at * math.prod(shape[axis + 1 :]) for axis, at in enumerate(index))]


@_model
def _transpose(index: Index, x: Any, *, axes: Index) -> Any:
    return x[tuple(index[axes.index(axis)] for axis in range(x.ndim))]


@_model
def _broadcast(index: Index, x: Any, *, shape: Index) -> Any:
    return x[tuple(at % size for at, size in zip(index[len(shape) - x.ndim :], x.shape))]


@_model
def _slice(index: Index, x: Any, *, starts: Index, stops: Index, steps: Index) -> Any:
    return x[tuple(start + at * step for at, start, step in zip(index, starts, steps))]


@_model
def _reverse(index: Index, x: Any, *, axes: Index) -> Any:
    return x[tuple(-1 - at if axis in axes else at for axis, at in enumerate(index))]


@_model
def _pad(index: Index, x: Any, fill: Any, *, widths: Any) -> Any:
    source = tuple(at - low for at, (low, _) in zip(index, widths))
    return x[source] if all(0 <= at < size for at, size in zip(source, x.shape)) else fill[()]


@_model
def _concatenate(index: Index, first: Any, *rest: Any, axis: int) -> Any:
    position = index[axis]
    for piece in (first, *rest):
        if position < piece.shape[axis]:
            return piece[_with(index, axis, position)]
        position -= piece.shape[axis]
    raise IndexError(index)


@_model
def _iota(index: Index, *, size: int, dtype: np.dtype) -> int:
    return index[0]


@_model
def _gather(index: Index, x: Any, indices: Any, *, axis: int) -> Any:
    position = min(max(indices[index[axis : axis + indices.ndim]], 0), x.shape[axis] - 1)
    return x[(*index[:axis], position, *index[axis + indices.ndim :])]


@_model
def _scatter(index: Index, x: Any, indices: Any, updates: Any, *, kind: str) -> Any:
    hits = [updates[_with(index, 0, at)] for at, row in enumerate(indices) if row == index[0]]
    return _combined(kind, [x[index], *hits])


@_model
def _reduce(index: Index, x: Any, *, kind: str, axes: Index) -> Any:
    kept = iter(index)
    ranges = [range(size) if axis in axes else [next(kept)] for axis, size in enumerate(x.shape)]
    return _combined(kind, (x[at] for at in itertools.product(*ranges)))


@_model
def _cumulate(index: Index, x: Any, *, kind: str, axis: int) -> Any:
    return _combined(kind, (x[_with(index, axis, at)] for at in range(index[axis] + 1)))


@_model
def _matmul(index: Index, a: Any, b: Any) -> Any:
    *batch, row, column = index
    return sum(a[(*batch, row, at)] * b[(*batch, at, column)] for at in range(a.shape[-1]))


@_model
def _argsort(index: Index, x: Any) -> int:
    keys = [(item != item, 0 if item != item else item) for item in x[index[:-1]]]
    return sorted(range(len(keys)), key=keys.__getitem__)[index[-1]]


@_model
def _windows(index: Index, x: Any, *, sizes: Index, strides: Index, dilations: Index) -> Any:
    position, tap = index[1 : 1 + len(sizes)], index[1 + len(sizes) : -1]
    pixel = _pixel(position, tap, strides, dilations, [(0, 0)] * len(sizes))
    return x[(index[0], *pixel, index[-1])]


def _pixel(position: Index, tap: Index, strides: Index, dilations: Index, padding: Any) -> Index:
    """Where in the unpadded image one tap of one window falls."""
    along = zip(position, tap, strides, dilations, padding)
    return tuple(at * stride + k * dilation - low for at, k, stride, dilation, (low, _) in along)


def _padded_image(x: Any, batch: int, pixel: Index, channel: int) -> Any:
    inside = all(0 <= at < size for at, size in zip(pixel, x.shape[1:]))
    return x[(batch, *pixel, channel)] if inside else 0


@_model
def _convolution(index: Index, x: Any, filters: Any, **geometry: Any) -> Any:
    return sum(
        _padded_image(x, index[0], _pixel(index[1:-1], at[:-1], **geometry), at[-1])
        * filters[(*at, index[-1])]
        for at in _indices(filters.shape[:-1])
    )


@_model
def _convolution_filter_gradient(
    index: Index, x: Any, upstream: Any, *, sizes: Index, **geometry: Any
) -> Any:
    return sum(
        _padded_image(x, at[0], _pixel(at[1:], index[:-2], **geometry), index[-2])
        * upstream[(*at, index[-1])]
        for at in _indices(upstream.shape[:-1])
    )


@_model
def _convolution_input_gradient(
    index: Index, upstream: Any, filters: Any, *, spatial: Index, **geometry: Any
) -> Any:
    return sum(
        upstream[(index[0], *position, channel)] * filters[(*tap, index[-1], channel)]
        for position in _indices(upstream.shape[1:-1])
        for tap in _indices(filters.shape[:-2])
        if _pixel(position, tap, **geometry) == index[1:-1]
        for channel in range(upstream.shape[-1])
    )


@_model
def _depthwise_convolution(index: Index, x: Any, filters: Any, **geometry: Any) -> Any:
    return _convolution(index, x, _block_diagonal(filters), **geometry)


@_model
def _depthwise_input_gradient(index: Index, upstream: Any, filters: Any, **geometry: Any) -> Any:
    return _convolution_input_gradient(index, upstream, _block_diagonal(filters), **geometry)


@_model
def _depthwise_filter_gradient(index: Index, x: Any, upstream: Any, **geometry: Any) -> Any:
    output = index[-2] * (upstream.shape[-1] // x.shape[-1]) + index[-1]
    return _convolution_filter_gradient((*index[:-1], output), x, upstream, **geometry)


def _block_diagonal(filters: Any) -> Any:
    """The ordinary filters that do what these depthwise ones do."""
    *window, channels, _ = filters.shape
    own = np.eye(channels, dtype=int).astype(object)[:, :, None]
    return (own * filters[..., None, :]).reshape(*window, channels, -1)


def _window(position: Index, spatial: Index, sizes: Index, strides: Index, padding: Any) -> Any:
    """The pixels of one pooling window that lie inside the image, in row-major order."""
    pixels = (_pixel(position, tap, strides, (1,) * len(sizes), padding) for tap in _indices(sizes))
    return [pixel for pixel in pixels if all(0 <= at < n for at, n in zip(pixel, spatial))]


def _pooled(index: Index, x: Any, window: Any) -> dict[Index, Any]:
    pixels = _window(index[1:-1], x.shape[1:-1], **window)
    return {pixel: x[(index[0], *pixel, index[-1])] for pixel in pixels}


@_model
def _max_pool(index: Index, x: Any, **window: Any) -> Any:
    return _combined("max", _pooled(index, x, window).values())


@_model
def _average_pool(index: Index, x: Any, **window: Any) -> Any:
    seen = _pooled(index, x, window)
    return sum(seen.values()) / len(seen)


@_model
def _max_pool_gradient(index: Index, x: Any, pooled: Any, upstream: Any, **window: Any) -> Any:
    places = [(index[0], *position, index[-1]) for position in _indices(pooled.shape[1:-1])]
    seen = {at: _pooled(at, x, window) for at in places}
    winners = {at: max(pixels, key=pixels.__getitem__) for at, pixels in seen.items()}
    return sum(upstream[at] for at in places if winners[at] == index[1:-1])


@_model
def _average_pool_gradient(index: Index, upstream: Any, **window: Any) -> Any:
    windows = {at: _window(at, **window) for at in _indices(upstream.shape[1:-1])}
    return sum(
        upstream[(index[0], *at, index[-1])] / len(pixels)
        for at, pixels in windows.items()
        if index[1:-1] in pixels
    )


@_model
def _random_bits(index: Index, state: Any, *, blocks: int) -> int:
    def halves(number: int) -> tuple[int, int]:
        return number % 2**32, (number >> 32) % 2**32

    key, words = halves(state[0]), (*halves(state[2] + index[0]), *halves(state[1]))
    for _ in range(10):
        first, second = halves(words[0] * 0xD2511F53), halves(words[2] * 0xCD9E8D57)
        words = (second[1] ^ words[1] ^ key[0], second[0], first[1] ^ words[3] ^ key[1], first[0])
        key = (key[0] + 0x9E3779B9) % 2**32, (key[1] + 0xBB67AE85) % 2**32
    return words[index[1]]
