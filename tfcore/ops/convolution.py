"""Convolutions and their two gradients. Each of the three has the other two as its gradients."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from tfcore.graph import static
from tfcore.graph.domain import SUMMED, Draw
from tfcore.graph.dtypes import FLOATS, INDICES
from tfcore.graph.opdef import REGISTRY, Example
from tfcore.graph.operation import Operation
from tfcore.graph.static import Size, Sizes, Spec, StaticShape
from tfcore.graph.tensor import Tensor
from tfcore.ops import shaping
from tfcore.ops.windowing import FORMATS, Windowed, laid_out, parts
from tfcore.plugin import Value, composites, depthwise
from tfcore.plugin import primitives as prim
from tfcore.plugin.composites import Padding


def _by_group(
    function: Callable[..., Value], groups: int, first: Value, second: Value, **attrs: Any
) -> Value:
    """Join the results for each group. Every operand and result is grouped on its last axis."""

    def share(x: Value, group: int) -> Value:
        width = x.shape[-1] // groups
        return prim.slice_axis(x, x.ndim - 1, group * width, (group + 1) * width)

    results = [function(share(first, at), share(second, at), **attrs) for at in range(groups)]
    return prim.concatenate(results, first.ndim - 1)


class _Convolution(Windowed, family=True, T=FLOATS):
    """The attributes and checks that a convolution shares with its gradients.

    Filters with fewer input channels than the image split the channels into groups.
    """

    data_format: str = "NHWC"
    dilations: tuple[int, ...] = (1, 1, 1, 1)

    # The types of the convolution, its input's gradient and its filter's gradient.
    relatives: ClassVar[tuple[str, str, str]]
    is_depthwise: ClassVar[bool] = False
    tolerance = SUMMED

    def forward(self, image: Tensor, filters: Tensor) -> Tensor:
        return REGISTRY[self.relatives[0]](**self.attrs())(image, filters)

    def for_input(self, image: Tensor, filters: Tensor, upstream: Tensor) -> Tensor:
        return REGISTRY[self.relatives[1]](**self.attrs())(shaping.shape(image), filters, upstream)

    def for_filter(self, image: Tensor, filters: Tensor, upstream: Tensor) -> Tensor:
        return REGISTRY[self.relatives[2]](**self.attrs())(image, shaping.shape(filters), upstream)

    def spatial_dilations(self) -> tuple[int, ...]:
        return self.spatial_attr("dilations")

    def output_channels(self, channels: Size, inputs: Size, outputs: Size) -> Size:
        if 0 in (channels, inputs):
            raise ValueError("needs at least one input channel")
        if self.is_depthwise:
            return static.element_count([static.merge_sizes(channels, inputs, "channels"), outputs])
        if channels and inputs and (channels % inputs or (outputs or 0) % (channels // inputs)):
            raise ValueError(
                f"cannot apply a filter from {inputs} to {outputs} channels to an image with "
                f"{channels} channels"
            )
        return outputs

    def convolved_shape(self, image: StaticShape, filters: StaticShape) -> Sizes:
        *window, inputs, outputs = static.with_rank(filters, self.spatial_rank + 2)
        channels = self.output_channels(self.image_parts(image)[2], inputs, outputs)
        return self.output_shape(image, tuple(window), channels)

    def check_upstream(self, image: StaticShape, filters: StaticShape, upstream: Spec) -> None:
        expected = self.convolved_shape(image, filters)
        if not static.compatible(expected, upstream.shape):
            raise ValueError(
                f"got a tensor of shape {static.show(upstream.shape)}, but convolving "
                f"{static.show(image)} with {static.show(filters)} gives {static.show(expected)}"
            )

    def kernels(self, channels: int, filters: tuple[int, ...]) -> tuple[Any, int, tuple[int, ...]]:
        """The module of primitives to use, how many groups to apply it to, and its filter shape."""
        *window, inputs, outputs = filters
        if self.is_depthwise:
            return depthwise, 1, filters
        if inputs == 1 < channels:
            return depthwise, 1, (*window, channels, outputs // channels)
        return composites, channels // inputs, filters

    @classmethod
    def draw_attrs(cls, draw: Draw, layout: str) -> dict[str, Any]:
        return {
            "strides": laid_out(layout, 1, cls.draw_sizes(draw, 3), 1),
            "dilations": laid_out(layout, 1, cls.draw_sizes(draw, draw.choice([1, 1, 2])), 1),
            "padding": draw.choice(["VALID", "SAME"]),
        }

    @classmethod
    def draw_problem(cls, draw: Draw) -> tuple["_Convolution", Any, Any, Any]:
        """The op, and the shapes of an image, its filters and their convolution."""
        layout = FORMATS[cls.spatial_rank][draw.choice([0, 0, 1])]
        op = cls(data_format=layout, **cls.draw_attrs(draw, layout))
        window = cls.draw_sizes(draw, 3)
        groups = 1 if cls.is_depthwise else draw.choice([1, 1, 1, 2])
        inputs, outputs = draw.choice([1, 2, 3, 9]), draw.choice([1, 2, 5, 17])
        reaches = [(size - 1) * step + 1 for size, step in zip(window, op.spatial_dilations())]
        image = cls.draw_image(draw, layout, reaches, inputs * groups)
        filters = (*window, inputs, outputs * groups)
        return op, image, filters, op.convolved_shape(image, filters)


class _Forward(_Convolution, signature="input: T, filter: T -> output: T", family=True):
    def infer(self, image: Spec, filters: Spec) -> StaticShape:
        return self.convolved_shape(image.shape, filters.shape)

    def lower(self, image: Value, filters: Value) -> Value:
        image = self.to_channels_last(image)
        kernels, groups, shape = self.kernels(image.shape[-1], filters.shape)
        geometry = self.geometry(image.shape[1:-1], shape[:-2])
        filters = prim.reshape(filters, shape)
        return self.from_channels_last(
            _by_group(kernels.convolution, groups, image, filters, **geometry)
        )

    def gradient(self, op: Operation, upstream: Tensor) -> list[Tensor]:
        image, filters = op.inputs
        return [self.for_input(image, filters, upstream), self.for_filter(image, filters, upstream)]

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        op, image, filters, _ = cls.draw_problem(draw)
        return op, draw.moderate(image), draw.moderate(filters)


class _InputGradient(_Convolution, family=True):
    value_inputs = ("input_sizes",)

    def infer(self, sizes: Spec, filters: Spec, upstream: Spec) -> StaticShape:
        image = static.with_rank(sizes.as_shape(), self.spatial_rank + 2)
        self.check_upstream(image, filters.shape, upstream)
        return image

    def lower(self, sizes: Value, filters: Value, upstream: Value) -> Value:
        _, spatial, channels = parts(self.data_format, sizes.ints())
        kernels, groups, shape = self.kernels(channels, filters.shape)
        attrs = self.geometry(spatial, shape[:-2]) | {"spatial": spatial}
        upstream, filters = self.to_channels_last(upstream), prim.reshape(filters, shape)
        return self.from_channels_last(
            _by_group(kernels.convolution_input_gradient, groups, upstream, filters, **attrs)
        )

    def gradient(self, op: Operation, image: Tensor) -> list[Tensor | None]:
        _, filters, upstream = op.inputs
        return [None, self.for_filter(image, filters, upstream), self.forward(image, filters)]

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        op, image, filters, output = cls.draw_problem(draw)
        return op, np.array(image, np.int32), draw.moderate(filters), draw.moderate(output)


class _FilterGradient(
    _Convolution,
    signature="input: T, filter_sizes: int32, out_backprop: T -> output: T",
    family=True,
):
    value_inputs = ("filter_sizes",)

    def infer(self, image: Spec, sizes: Spec, upstream: Spec) -> StaticShape:
        filters = static.with_rank(sizes.as_shape(), self.spatial_rank + 2)
        self.check_upstream(image.shape, filters, upstream)
        return filters

    def lower(self, image: Value, sizes: Value, upstream: Value) -> Value:
        image, upstream = self.to_channels_last(image), self.to_channels_last(upstream)
        kernels, groups, shape = self.kernels(image.shape[-1], sizes.ints())
        attrs = self.geometry(image.shape[1:-1], shape[:-2]) | {"sizes": shape[:-2]}
        result = _by_group(kernels.convolution_filter_gradient, groups, image, upstream, **attrs)
        return prim.reshape(result, sizes.ints())

    def gradient(self, op: Operation, filters: Tensor) -> list[Tensor | None]:
        image, _, upstream = op.inputs
        return [self.for_input(image, filters, upstream), None, self.forward(image, filters)]

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        op, image, filters, output = cls.draw_problem(draw)
        return op, draw.moderate(image), np.array(filters, np.int32), draw.moderate(output)


class _Planar(_Convolution, family=True):
    use_cudnn_on_gpu: bool = True
    explicit_paddings: tuple[int, ...] = ()

    relatives = ("Conv2D", "Conv2DBackpropInput", "Conv2DBackpropFilter")

    def fixed_padding(self) -> Padding | None:
        widths = self.explicit_paddings
        if self.padding != "EXPLICIT" and not widths:
            return super().fixed_padding()
        if self.padding == "EXPLICIT" and len(widths) == 8 and min(widths) >= 0:
            pairs = list(zip(widths[::2], widths[1::2]))
            batch, spatial, channels = parts(self.data_format, pairs)
            if batch == channels == (0, 0):
                return spatial
        raise ValueError(
            "needs explicit padding as 4 pairs that are not negative, with zeros for the batch and "
            f"channel axes, got {self.padding!r} and {list(widths)}"
        )

    @classmethod
    def draw_attrs(cls, draw: Draw, layout: str) -> dict[str, Any]:
        attrs = super().draw_attrs(draw, layout)
        if draw.choice([False, False, True]):
            pairs = [(draw.integer(0, 3), draw.integer(0, 3)) for _ in range(2)]
            widths = sum(laid_out(layout, (0, 0), pairs, (0, 0)), ())
            attrs |= {"padding": "EXPLICIT", "explicit_paddings": widths}
        return attrs


class _Volumetric(_Convolution, family=True):
    data_format: str = "NDHWC"
    dilations: tuple[int, ...] = (1, 1, 1, 1, 1)

    spatial_rank = 3
    relatives = ("Conv3D", "Conv3DBackpropInputV2", "Conv3DBackpropFilterV2")


class _Depthwise(_Convolution, family=True):
    is_depthwise = True
    relatives = (
        "DepthwiseConv2dNative",
        "DepthwiseConv2dNativeBackpropInput",
        "DepthwiseConv2dNativeBackpropFilter",
    )


_FOR_INPUT = "input_sizes: {}, filter: T, out_backprop: T -> output: T"


class Conv2D(_Forward, _Planar): ...


class Conv2DBackpropInput(_InputGradient, _Planar, signature=_FOR_INPUT.format("int32")): ...


class Conv2DBackpropFilter(_FilterGradient, _Planar): ...


class Conv3D(_Forward, _Volumetric): ...


class Conv3DBackpropInputV2(
    _InputGradient, _Volumetric, signature=_FOR_INPUT.format("Tshape"), Tshape=INDICES
): ...


class Conv3DBackpropFilterV2(_FilterGradient, _Volumetric): ...


class DepthwiseConv2dNative(_Forward, _Depthwise): ...


class DepthwiseConv2dNativeBackpropInput(
    _InputGradient, _Depthwise, signature=_FOR_INPUT.format("int32")
): ...


class DepthwiseConv2dNativeBackpropFilter(_FilterGradient, _Depthwise): ...
