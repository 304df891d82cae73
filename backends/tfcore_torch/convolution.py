"""Convolution and its gradients, by cuDNN or oneDNN. Images stay channels-last throughout."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import torch
from torch import Tensor

from tfcore.plugin import Kernels
from tfcore.plugin.composites import Padding
from tfcore.plugin.dtypes import FLOATS
from tfcore.plugin.values import Shape

# Given a convolution's number of multiplications, the settings to run it under.
Configure = Callable[[int], AbstractContextManager[Any]]


def _image(x: Tensor) -> Tensor:
    return x.contiguous().movedim(-1, 1)


def _weights(filters: Tensor) -> Tensor:
    return _image(filters.movedim(-1, 0))


def _split(padding: Padding) -> tuple[list[int], list[tuple[int, int]]]:
    """PyTorch pads both ends alike. The result is that share, and the rest."""
    return [min(pair) for pair in padding], [(a - min(a, b), b - min(a, b)) for a, b in padding]


def _padded(x: Tensor, widths: list[tuple[int, int]]) -> Tensor:
    flat = [width for pair in reversed(widths) for width in pair]
    return torch.constant_pad_nd(x, [0, 0, *flat]) if any(flat) else x


def add_convolutions(kernels: Kernels, configure: Configure) -> None:
    def backward(
        upstream: Tensor, x: Tensor, weights: Tensor, geometry: tuple[Any, ...], wanted: int
    ) -> Tensor:
        mask = [at == wanted for at in range(3)]
        with configure(upstream.numel() * math.prod(weights.shape[1:])):
            return torch.ops.aten.convolution_backward.default(
                _image(upstream), x, weights, None, *geometry, False, [0] * (x.ndim - 2), 1, mask
            )[wanted]

    @kernels.register("convolution", FLOATS)
    def convolution(
        x: Tensor, filters: Tensor, *, strides: Shape, dilations: Shape, padding: Padding
    ) -> Tensor:
        even, rest = _split(padding)
        operands = _image(_padded(x, rest)), _weights(filters)
        with configure(math.prod(x.shape[:-1]) * filters.numel() // math.prod(strides)):
            result = torch.convolution(
                *operands, None, strides, even, dilations, False, [0] * len(even), 1
            )
        return result.movedim(1, -1)

    @kernels.register("convolution_filter_gradient", FLOATS)
    def filter_gradient(
        x: Tensor,
        upstream: Tensor,
        *,
        sizes: Shape,
        strides: Shape,
        dilations: Shape,
        padding: Padding,
    ) -> Tensor:
        even, rest = _split(padding)
        weights = _image(x.new_empty((upstream.shape[-1], *sizes, x.shape[-1])))
        image = _image(_padded(x, rest))
        result = backward(upstream, image, weights, (strides, even, dilations), 1)
        return result.movedim((0, 1), (-1, -2))

    @kernels.register("convolution_input_gradient", FLOATS)
    def input_gradient(
        upstream: Tensor,
        filters: Tensor,
        *,
        spatial: Shape,
        strides: Shape,
        dilations: Shape,
        padding: Padding,
    ) -> Tensor:
        even, rest = _split(padding)
        extents = [size + sum(pair) for size, pair in zip(spatial, rest)]
        image = _image(upstream.new_empty((upstream.shape[0], *extents, filters.shape[-2])))
        result = backward(upstream, image, _weights(filters), (strides, even, dilations), 0)
        return _padded(result.movedim(1, -1), [(-low, -high) for low, high in rest])
