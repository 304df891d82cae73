"""The many spellings of convolution and of its transpose."""

from typing import Any

from tfcore.api.nn import arguments
from tfcore.api.nn.arguments import layout, per_axis
from tfcore.graph import dtypes
from tfcore.graph.conversion import convert_to_tensor
from tfcore.graph.defaults import name_scope
from tfcore.graph.keywords import renamed
from tfcore.graph.tensor import Tensor
from tfcore.ops import casting, joining, shaping
from tfcore.ops import convolution as ops


def _attrs(
    rank: int, strides: Any, padding: Any, data_format: str | None, dilations: Any
) -> dict[str, Any]:
    """The attributes of the op. A convolution along one axis runs as a 2-D one."""
    form = layout(data_format, rank)
    steps = {"strides": strides, "dilations": dilations}
    attrs: dict[str, Any] = {key: per_axis(value, form, key) for key, value in steps.items()}
    if rank == 1:
        attrs = {key: arguments.with_height(value, form) for key, value in attrs.items()}
    if isinstance(padding, (list, tuple)):
        if not all(isinstance(pair, (list, tuple)) and len(pair) == 2 for pair in padding):
            raise ValueError(f"A padding list needs a pair for each axis, got {padding!r}.")
        attrs["explicit_paddings"] = tuple(int(width) for pair in padding for width in pair)
        padding = "EXPLICIT"
    return attrs | {"padding": padding, "data_format": layout(form, max(rank, 2))}


@renamed(input="value")
def conv1d(
    value: Any = None,
    filters: Any = None,
    stride: Any = None,
    padding: Any = None,
    use_cudnn_on_gpu: bool | None = None,
    data_format: str | None = None,
    name: str | None = None,
    dilations: Any = None,
) -> Tensor:
    with name_scope(name, "conv1d", [value, filters]) as name:
        form = layout(data_format, 1)
        op = ops.Conv2D(**_attrs(1, stride, padding, form, dilations))
        image = op(arguments.as_image(value, form), shaping.expand_dims(filters, 0), name=name)
        return arguments.as_sequence(image, form)


@renamed(filters="filter")
def conv2d(
    input: Any,
    filter: Any = None,
    strides: Any = None,
    padding: Any = None,
    use_cudnn_on_gpu: bool = True,
    data_format: str | None = "NHWC",
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    op = ops.Conv2D(**_attrs(2, strides, padding, data_format, dilations))
    return op(input, filter, name=name)


@renamed(filters="filter")
def conv3d(
    input: Any,
    filter: Any = None,
    strides: Any = None,
    padding: Any = None,
    data_format: str | None = "NDHWC",
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    op = ops.Conv3D(**_attrs(3, strides, padding, data_format, dilations))
    return op(input, filter, name=name)


@renamed(filters="filter", dilations="dilation_rate")
def convolution(
    input: Any,
    filter: Any = None,
    padding: Any = None,
    strides: Any = None,
    dilation_rate: Any = None,
    name: str | None = None,
    data_format: str | None = None,
) -> Tensor:
    """Over 1, 2 or 3 spatial axes, as the ranks imply."""
    with name_scope(name, "convolution", [input, filter]) as name:
        image = convert_to_tensor(input, name="input")
        filters = convert_to_tensor(filter, name="filter", preferred_dtype=image.dtype)
        rank = arguments.spatial_rank(image.static_shape, filters.static_shape)
        form = layout(data_format, rank)
        convolve: Any = (conv1d, conv2d, conv3d)[rank - 1]
        return convolve(
            image, filters, strides, padding, data_format=form, dilations=dilation_rate, name=name
        )


def atrous_conv2d(
    value: Any, filters: Any, rate: Any, padding: str, name: str | None = None
) -> Tensor:
    return convolution(value, filters, padding, dilation_rate=rate, name=name)


@renamed(filters="filter")
def conv2d_backprop_input(
    input_sizes: Any,
    filter: Any = None,
    out_backprop: Any = None,
    strides: Any = None,
    padding: Any = None,
    use_cudnn_on_gpu: bool = True,
    data_format: str | None = "NHWC",
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    op = ops.Conv2DBackpropInput(**_attrs(2, strides, padding, data_format, dilations))
    return op(input_sizes, filter, out_backprop, name=name)


def conv2d_backprop_filter(
    input: Any,
    filter_sizes: Any,
    out_backprop: Any,
    strides: Any,
    padding: Any,
    use_cudnn_on_gpu: bool = True,
    data_format: str | None = "NHWC",
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    op = ops.Conv2DBackpropFilter(**_attrs(2, strides, padding, data_format, dilations))
    return op(input, filter_sizes, out_backprop, name=name)


def conv3d_backprop_filter(
    input: Any,
    filter_sizes: Any,
    out_backprop: Any,
    strides: Any,
    padding: str,
    data_format: str | None = "NDHWC",
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    op = ops.Conv3DBackpropFilterV2(**_attrs(3, strides, padding, data_format, dilations))
    return op(input, filter_sizes, out_backprop, name=name)


def conv1d_transpose(
    input: Any,
    filters: Any,
    output_shape: Any,
    strides: Any,
    padding: str = "SAME",
    data_format: str | None = "NWC",
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    with name_scope(name, "conv1d_transpose", [input, filters, output_shape]) as name:
        form = layout(data_format, 1)
        op = ops.Conv2DBackpropInput(**_attrs(1, strides, padding, form, dilations))
        sizes = joining.unstack(casting.cast(output_shape, dtypes.int32), 3)
        sizes = list(arguments.with_height(tuple(sizes), form))
        filters, image = shaping.expand_dims(filters, 0), arguments.as_image(input, form)
        return arguments.as_sequence(op(sizes, filters, image, name=name), form)


@renamed(input="value", filters="filter")
def conv2d_transpose(
    value: Any = None,
    filter: Any = None,
    output_shape: Any = None,
    strides: Any = None,
    padding: Any = "SAME",
    data_format: str | None = "NHWC",
    name: str | None = None,
    dilations: Any = None,
) -> Tensor:
    op = ops.Conv2DBackpropInput(**_attrs(2, strides, padding, data_format, dilations))
    return op(output_shape, filter, value, name=name or "conv2d_transpose")


@renamed(input="value", filters="filter")
def conv3d_transpose(
    value: Any = None,
    filter: Any = None,
    output_shape: Any = None,
    strides: Any = None,
    padding: str = "SAME",
    data_format: str | None = "NDHWC",
    name: str | None = None,
    dilations: Any = None,
) -> Tensor:
    op = ops.Conv3DBackpropInputV2(**_attrs(3, strides, padding, data_format, dilations))
    return op(output_shape, filter, value, name=name or "conv3d_transpose")


def conv_transpose(
    input: Any,
    filters: Any,
    output_shape: Any,
    strides: Any,
    padding: str = "SAME",
    data_format: str | None = None,
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    with name_scope(name, "conv_transpose", [input, filters, output_shape]) as name:
        sizes = convert_to_tensor(output_shape, name="output_shape")
        rank = len(list(sizes)) - 2
        form = layout(data_format, rank)
        transpose: Any = (conv1d_transpose, conv2d_transpose, conv3d_transpose)[rank - 1]
        return transpose(
            input, filters, sizes, strides, padding, form, dilations=dilations, name=name
        )


def atrous_conv2d_transpose(
    value: Any, filters: Any, output_shape: Any, rate: Any, padding: str, name: str | None = None
) -> Tensor:
    name = name or "atrous_conv2d_transpose"
    return conv2d_transpose(value, filters, output_shape, 1, padding, name=name, dilations=rate)


def depthwise_conv2d_native(
    input: Any,
    filter: Any,
    strides: Any,
    padding: str,
    data_format: str | None = "NHWC",
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    op = ops.DepthwiseConv2dNative(**_attrs(2, strides, padding, data_format, dilations))
    return op(input, filter, name=name)


def depthwise_conv2d_backprop_input(
    input_sizes: Any,
    filter: Any,
    out_backprop: Any,
    strides: Any,
    padding: str,
    data_format: str | None = "NHWC",
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    attrs = _attrs(2, strides, padding, data_format, dilations)
    op = ops.DepthwiseConv2dNativeBackpropInput(**attrs)
    return op(input_sizes, filter, out_backprop, name=name)


def depthwise_conv2d_backprop_filter(
    input: Any,
    filter_sizes: Any,
    out_backprop: Any,
    strides: Any,
    padding: str,
    data_format: str | None = "NHWC",
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    attrs = _attrs(2, strides, padding, data_format, dilations)
    op = ops.DepthwiseConv2dNativeBackpropFilter(**attrs)
    return op(input, filter_sizes, out_backprop, name=name)


@renamed(dilations="rate")
def depthwise_conv2d(
    input: Any,
    filter: Any,
    strides: Any,
    padding: str,
    rate: Any = None,
    name: str | None = None,
    data_format: str | None = None,
) -> Tensor:
    name = name or "depthwise"
    return depthwise_conv2d_native(input, filter, strides, padding, data_format, rate, name)


@renamed(dilations="rate")
def separable_conv2d(
    input: Any,
    depthwise_filter: Any,
    pointwise_filter: Any,
    strides: Any,
    padding: str,
    rate: Any = None,
    name: str | None = None,
    data_format: str | None = None,
) -> Tensor:
    with name_scope(name, "separable_conv2d", [input, depthwise_filter, pointwise_filter]) as name:
        spread = depthwise_conv2d(
            input, depthwise_filter, strides, padding, rate, data_format=data_format
        )
        pointwise = convert_to_tensor(pointwise_filter, spread.dtype, "pointwise_filter")
        pointwise.shape.assert_is_compatible_with([1, 1, None, None])
        return conv2d(spread, pointwise, 1, "VALID", data_format=data_format, name=name)
