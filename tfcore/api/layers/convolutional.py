"""Convolution layers: plain, transposed and separable."""

from typing import Any

from tfcore.api.layers import arguments
from tfcore.api.layers.base import InputSpec
from tfcore.api.layers.core import ZEROS, Affine
from tfcore.api.nn import convolutions
from tfcore.api.nn.arguments import as_image, as_sequence
from tfcore.graph.tensor import Tensor
from tfcore.ops import joining, shaping
from tfcore.ops.padding import pad
from tfcore.ops.windowing import laid_out, parts


class _Windowed(Affine):
    rank: int

    def __init__(
        self,
        filters: Any,
        kernel_size: Any,
        strides: Any,
        padding: str,
        data_format: str,
        dilation_rate: Any,
        activation: Any,
        use_bias: bool,
        **kwargs: Any,
    ) -> None:
        super().__init__(activation, use_bias, **kwargs)
        self.filters = int(filters)
        self.kernel_size = arguments.per_spatial_axis(kernel_size, self.rank, "kernel_size")
        self.strides = arguments.per_spatial_axis(strides, self.rank, "strides")
        self.dilation_rate = arguments.per_spatial_axis(dilation_rate, self.rank, "dilation_rate")
        self.padding = arguments.padding(padding, may_be_causal=self.rank == 1)
        self.data_format = arguments.data_format(data_format)
        self.input_spec = InputSpec(ndim=self.rank + 2)
        self._format = arguments.op_format(self.data_format, self.rank)

    def _channels(self, input_shape: Any) -> int:
        return self._fix_width(input_shape, 1 if self.data_format == "channels_first" else -1)

    def call(self, inputs: Any) -> Any:
        padding = self.padding.upper()
        if padding == "CAUSAL":
            past = self.dilation_rate[0] * (self.kernel_size[0] - 1)
            inputs = pad(inputs, laid_out(self._format, (0, 0), [(past, 0)], (0, 0)))
            padding = "VALID"
        bias_format = "NCHW" if self.data_format == "channels_first" else "NHWC"
        return self._finish(self._convolve(inputs, padding), bias_format)

    def _convolve(self, x: Tensor, padding: str) -> Tensor:
        raise NotImplementedError


class Conv(_Windowed):
    def __init__(
        self,
        filters: Any,
        kernel_size: Any,
        strides: Any = 1,
        padding: str = "valid",
        data_format: str = "channels_last",
        dilation_rate: Any = 1,
        activation: Any = None,
        use_bias: bool = True,
        kernel_initializer: Any = None,
        bias_initializer: Any = ZEROS,
        kernel_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        kernel_constraint: Any = None,
        bias_constraint: Any = None,
        trainable: bool = True,
        name: Any = None,
        **kwargs: Any,
    ) -> None:
        kwargs.update(trainable=trainable, name=name, activity_regularizer=activity_regularizer)
        window = kernel_size, strides, padding, data_format, dilation_rate
        super().__init__(filters, *window, activation, use_bias, **kwargs)
        self._describe("kernel", kernel_initializer, kernel_regularizer, kernel_constraint)
        self._describe("bias", bias_initializer, bias_regularizer, bias_constraint)

    def build(self, input_shape: Any) -> None:
        channels = self._channels(input_shape)
        self.kernel = self._add("kernel", [*self.kernel_size, channels, self.filters])
        self._finish_building(self.filters)

    def _convolve(self, x: Tensor, padding: str) -> Tensor:
        name = ("conv1d", "Conv2D", "Conv3D")[self.rank - 1]
        steps = self.strides, self.dilation_rate
        return convolutions.convolution(x, self.kernel, padding, *steps, name, self._format)


class Conv1D(Conv):
    rank = 1


class Conv2D(Conv):
    rank = 2


class Conv3D(Conv):
    rank = 3


class ConvTranspose(_Windowed):
    def __init__(
        self,
        filters: Any,
        kernel_size: Any,
        strides: Any = 1,
        padding: str = "valid",
        data_format: str = "channels_last",
        activation: Any = None,
        use_bias: bool = True,
        kernel_initializer: Any = None,
        bias_initializer: Any = ZEROS,
        kernel_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        kernel_constraint: Any = None,
        bias_constraint: Any = None,
        trainable: bool = True,
        name: Any = None,
        **kwargs: Any,
    ) -> None:
        kwargs.update(trainable=trainable, name=name, activity_regularizer=activity_regularizer)
        window = kernel_size, strides, padding, data_format, 1
        super().__init__(filters, *window, activation, use_bias, **kwargs)
        self._describe("kernel", kernel_initializer, kernel_regularizer, kernel_constraint)
        self._describe("bias", bias_initializer, bias_regularizer, bias_constraint)

    def build(self, input_shape: Any) -> None:
        channels = self._channels(input_shape)
        self.kernel = self._add("kernel", [*self.kernel_size, self.filters, channels])
        self._finish_building(self.filters)

    def _output_sizes(self, input_sizes: list[Any]) -> tuple[Any, ...]:
        """From Dimensions, for the static shape, or from tensors."""
        batch, spatial, _ = parts(self._format, input_sizes)
        grown = [
            size * stride + (max(window - stride, 0) if self.padding == "valid" else 0)
            for size, stride, window in zip(spatial, self.strides, self.kernel_size)
        ]
        return laid_out(self._format, batch, grown, self.filters)

    def _convolve(self, x: Tensor, padding: str) -> Tensor:
        sizes = joining.stack(self._output_sizes(joining.unstack(shaping.shape(x))))
        op = convolutions.conv2d_transpose if self.rank == 2 else convolutions.conv3d_transpose
        y = op(x, self.kernel, sizes, self.strides, padding, self._format)
        y.set_shape(self._output_sizes(list(x.shape)))
        return y


class Conv2DTranspose(ConvTranspose):
    rank = 2


class Conv3DTranspose(ConvTranspose):
    rank = 3


class SeparableConv(_Windowed):
    def __init__(
        self,
        filters: Any,
        kernel_size: Any,
        strides: Any = 1,
        padding: str = "valid",
        data_format: str = "channels_last",
        dilation_rate: Any = 1,
        depth_multiplier: int = 1,
        activation: Any = None,
        use_bias: bool = True,
        depthwise_initializer: Any = None,
        pointwise_initializer: Any = None,
        bias_initializer: Any = ZEROS,
        depthwise_regularizer: Any = None,
        pointwise_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        depthwise_constraint: Any = None,
        pointwise_constraint: Any = None,
        bias_constraint: Any = None,
        trainable: bool = True,
        name: Any = None,
        **kwargs: Any,
    ) -> None:
        kwargs.update(trainable=trainable, name=name, activity_regularizer=activity_regularizer)
        window = kernel_size, strides, padding, data_format, dilation_rate
        super().__init__(filters, *window, activation, use_bias, **kwargs)
        self._describe(
            "depthwise", depthwise_initializer, depthwise_regularizer, depthwise_constraint
        )
        self._describe(
            "pointwise", pointwise_initializer, pointwise_regularizer, pointwise_constraint
        )
        self._describe("bias", bias_initializer, bias_regularizer, bias_constraint)
        self.depth_multiplier = int(depth_multiplier)

    def build(self, input_shape: Any) -> None:
        channels = self._channels(input_shape)
        spreading = [*self.kernel_size, channels, self.depth_multiplier]
        mixing = [1] * self.rank + [channels * self.depth_multiplier, self.filters]
        self.depthwise_kernel = self._add("depthwise_kernel", spreading, "depthwise")
        self.pointwise_kernel = self._add("pointwise_kernel", mixing, "pointwise")
        self._finish_building(self.filters)


class SeparableConv1D(SeparableConv):
    rank = 1

    def _convolve(self, x: Tensor, padding: str) -> Tensor:
        y = convolutions.separable_conv2d(
            as_image(x, self._format),
            shaping.expand_dims(self.depthwise_kernel, 0),
            shaping.expand_dims(self.pointwise_kernel, 0),
            self.strides,
            padding,
            (1, *self.dilation_rate),
            data_format=arguments.op_format(self.data_format, 2),
        )
        return as_sequence(y, self._format)


class SeparableConv2D(SeparableConv):
    rank = 2

    def _convolve(self, x: Tensor, padding: str) -> Tensor:
        kernels = self.depthwise_kernel, self.pointwise_kernel
        return convolutions.separable_conv2d(
            x, *kernels, self.strides, padding, self.dilation_rate, data_format=self._format
        )
