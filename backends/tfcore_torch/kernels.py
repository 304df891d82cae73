"""The primitives on PyTorch's tensors, the same on every device."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from tfcore.plugin import Kernels, dtypes
from tfcore.plugin.dtypes import COMPLEX, FLOATS, INTEGERS
from tfcore.plugin.reference import window_counts
from tfcore.plugin.values import Shape
from tfcore_cuda.scalars import RARE_FUNCTIONS

# PyTorch has few kernels for these.
STORED_DTYPES = dtypes.STORABLE - dtypes.dtype_set("uint16 uint32 uint64")
TORCH_DTYPES: dict[np.dtype, torch.dtype] = {x: getattr(torch, x.name) for x in STORED_DTYPES}
NUMPY_DTYPES = {theirs: ours for ours, theirs in TORCH_DTYPES.items()}

_SAME_NAME = "add subtract multiply divide maximum minimum abs floor round sqrt exp expm1 log log1p"
_SAME_NAME += " tanh sin cos less less_equal bitwise_and bitwise_or bitwise_xor complex"
_RENAMED = {
    "remainder": "fmod",
    "negate": "neg",
    "power": "pow",
    "equal": "eq",
    "invert": "bitwise_not",
    "shift_left": "bitwise_left_shift",
    "shift_right": "bitwise_right_shift",
    "select": "where",
}


def tensor_kernels(device: torch.device, deterministic: bool) -> Kernels:
    """All but those for matmul, scatter and convolution."""
    kernels = Kernels()
    for name in _SAME_NAME.split():
        kernels.add(name, getattr(torch, name))
    for name, function in _RENAMED.items():
        kernels.add(name, getattr(torch, function))
    for name in RARE_FUNCTIONS:
        kernels.add(name, getattr(torch, name), FLOATS)
    _add_arithmetic(kernels)
    _add_reductions(kernels, deterministic)
    _add_movement(kernels, device)
    return kernels


def _copy(x: Tensor) -> Tensor:
    return x.clone(memory_format=torch.contiguous_format)


def _by_parts(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """PyTorch scales a complex term by 1, which turns an infinite part's partner into NaN."""
    return lambda *xs: torch.view_as_complex(function(*map(torch.view_as_real, xs)).contiguous())


def _add_arithmetic(kernels: Kernels) -> None:
    for name in ("add", "subtract", "negate"):
        kernels.add(name, _by_parts(getattr(torch, _RENAMED.get(name, name))), COMPLEX)

    def safe_divisor(y: Tensor) -> Tensor:
        """A CPU traps on a divisor of 0, and on the lowest integer over -1."""
        return torch.where(y.abs() == 1, 1, y).masked_fill_(y == 0, 1)

    @kernels.register("divide", INTEGERS)
    def divide_toward_zero(x: Tensor, y: Tensor) -> Tensor:
        quotient = torch.div(x, safe_divisor(y), rounding_mode="trunc")
        return torch.where(y.abs() == 1, x * y, quotient)

    kernels.add("remainder", lambda x, y: torch.fmod(x, safe_divisor(y)), INTEGERS)
    kernels.add("cast", lambda x, *, dtype: x.to(TORCH_DTYPES[dtype], copy=True))
    kernels.add("bitcast", lambda x, *, dtype: _copy(x).view(TORCH_DTYPES[dtype]))
    kernels.add("real", lambda x: _copy(x.real), COMPLEX)
    kernels.add("imag", lambda x: _copy(x.imag), COMPLEX)


def _add_reductions(kernels: Kernels, deterministic: bool) -> None:
    @kernels.register("reduce")
    def reduce(x: Tensor, *, kind: str, axes: Shape) -> Tensor:
        if kind == "sum":
            return x.sum(axes, dtype=x.dtype)
        if kind != "prod":
            return x.amax(axes) if kind == "max" else x.amin(axes)
        for axis in reversed(axes):
            x = x.prod(axis, dtype=x.dtype)
        return x

    @kernels.register("cumulate")
    def cumulate(x: Tensor, *, kind: str, axis: int) -> Tensor:
        scan = torch.cumsum if kind == "sum" else torch.cumprod
        if deterministic and x.numel() == x.shape[axis]:
            # A lone vector is scanned in an order that depends on timing. Two of them are not.
            return scan(x.expand(2, *x.shape), axis + 1, dtype=x.dtype)[0]
        return scan(x, axis, dtype=x.dtype)

    @kernels.register("argsort")
    def argsort(x: Tensor) -> Tensor:
        if x.is_floating_point():
            # CUDA sorts by bits, which would put a NaN with its sign set first.
            x = torch.where(x.isnan(), math.nan, x + 0.0)
        return x.argsort(dim=-1, stable=True)


def _add_movement(kernels: Kernels, device: torch.device) -> None:
    kernels.add("copy", _copy)
    kernels.add("reshape", lambda x, *, shape: x.reshape(shape))
    kernels.add("transpose", lambda x, *, axes: x.permute(axes))
    kernels.add("broadcast", lambda x, *, shape: x.expand(shape))
    kernels.add("reverse", lambda x, *, axes: x.flip(axes))
    kernels.add("concatenate", lambda *xs, axis: torch.cat(xs, axis))

    @kernels.register("iota")
    def iota(*, size: int, dtype: np.dtype) -> Tensor:
        return torch.arange(size, dtype=TORCH_DTYPES[dtype], device=device)

    @kernels.register("slice")
    def take_slice(x: Tensor, *, starts: Shape, stops: Shape, steps: Shape) -> Tensor:
        return x[tuple(map(slice, starts, stops, steps))]

    @kernels.register("pad")
    def pad(x: Tensor, value: Tensor, *, widths: Sequence[tuple[int, int]]) -> Tensor:
        result = _copy(value.expand([size + sum(pair) for size, pair in zip(x.shape, widths)]))
        result[tuple(slice(low, low + size) for size, (low, _) in zip(x.shape, widths))] = x
        return result

    @kernels.register("gather")
    def gather(x: Tensor, indices: Tensor, *, axis: int) -> Tensor:
        clamped = indices.reshape(-1).long().clamp(0, x.shape[axis] - 1)
        shape = (*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :])
        return x.index_select(axis, clamped).reshape(shape)

    @kernels.register("windows")
    def windows(x: Tensor, *, sizes: Shape, strides: Shape, dilations: Shape) -> Tensor:
        batch, *spatial, channel = x.stride()
        shape = (x.shape[0], *window_counts(x.shape[1:-1], sizes, strides, dilations), *sizes)
        steps = [step * factor for step, factor in zip(spatial * 2, strides + dilations)]
        return x.as_strided((*shape, x.shape[-1]), (batch, *steps, channel))
