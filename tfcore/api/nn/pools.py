"""The many spellings of pooling."""

from typing import Any, NamedTuple

from tfcore.api.nn import arguments
from tfcore.api.nn.arguments import layout, per_axis
from tfcore.api.nn.dilation import with_space_to_batch
from tfcore.graph import dtypes
from tfcore.graph.conversion import convert_to_tensor
from tfcore.graph.defaults import name_scope
from tfcore.graph.keywords import renamed
from tfcore.graph.tensor import Tensor
from tfcore.ops import pooling as ops
from tfcore.ops import shaping
from tfcore.ops.windowing import parts

_OPS = {"MAX": (ops.MaxPool, ops.MaxPool3D), "AVG": (ops.AvgPool, ops.AvgPool3D)}


def _max_over_channels(image: Tensor, size: int, name: str) -> Tensor:
    channels = image.shape.with_rank(4).as_list()[3]
    if channels is None or channels % size:
        raise ValueError(f"Cannot pool {channels} channels in groups of {size}.")
    op = ops.MaxPool(ksize=(1, 1, size, 1), strides=(1, 1, size, 1), padding="VALID")
    pooled = op(shaping.reshape(image, [-1, 1, channels, 1]))
    shape = shaping.shape(image)
    return shaping.reshape(pooled, [shape[0], shape[1], shape[2], channels // size], name)


def _pool(
    kind: str,
    rank: int | None,
    value: Any,
    ksize: Any,
    strides: Any,
    padding: str,
    data_format: str | None,
    name: str,
) -> Tensor:
    with name_scope(name, values=[value]) as name:
        image = convert_to_tensor(value, name="input")
        rank = rank or arguments.spatial_rank(image.static_shape, data_format)
        form = layout(data_format, rank)
        sizes, steps = per_axis(ksize, form, "ksize"), per_axis(strides, form, "strides")
        is_across_channels = form == "NHWC" and sizes[:3] == (1, 1, 1) and sizes[3] > 1
        if kind == "MAX" and is_across_channels and sizes == steps:
            return _max_over_channels(image, sizes[3], name)
        if rank == 1:
            sizes, steps = (arguments.with_height(numbers, form) for numbers in (sizes, steps))
            image = arguments.as_image(image, form)
        op = _OPS[kind][rank == 3](
            ksize=sizes, strides=steps, padding=padding, data_format=layout(form, max(rank, 2))
        )
        pooled = op(image, name=name)
        return arguments.as_sequence(pooled, form) if rank == 1 else pooled


def _spelling(kind: str, rank: int | None, default_name: str) -> Any:
    @renamed(input="value")
    def function(
        value: Any = None,
        ksize: Any = None,
        strides: Any = None,
        padding: Any = None,
        data_format: str | None = None,
        name: str | None = None,
    ) -> Tensor:
        return _pool(kind, rank, value, ksize, strides, padding, data_format, name or default_name)

    return function


max_pool = _spelling("MAX", 2, "MaxPool")
max_pool1d = _spelling("MAX", 1, "MaxPool1d")
max_pool2d = _spelling("MAX", 2, "MaxPool2d")
max_pool3d = _spelling("MAX", 3, "MaxPool3D")
max_pool_v2 = _spelling("MAX", None, "MaxPool")
avg_pool = _spelling("AVG", 2, "AvgPool")
avg_pool1d = _spelling("AVG", 1, "AvgPool1D")
avg_pool3d = _spelling("AVG", 3, "AvgPool3D")
avg_pool_v2 = _spelling("AVG", None, "AvgPool")


@renamed(dilations="dilation_rate")
def pool(
    input: Any,
    window_shape: Any,
    pooling_type: str,
    padding: str,
    dilation_rate: Any = None,
    strides: Any = None,
    name: str | None = None,
    data_format: str | None = None,
) -> Tensor:
    if pooling_type not in _OPS:
        raise ValueError(f"pooling_type must be 'MAX' or 'AVG', got {pooling_type!r}.")
    name, rank = name or f"{pooling_type.lower()}_pool", len(window_shape)

    def undilated(image: Tensor, rank: int, padding: str) -> Tensor:
        return _pool(pooling_type, rank, image, window_shape, strides, padding, data_format, name)

    form = layout(data_format, rank)
    rates = parts(form, per_axis(dilation_rate, form, "dilation_rate"))[1]
    if max(rates) > 1 and (padding == "SAME" or max(per_axis(strides, form, "strides")) > 1):
        raise ValueError("Pooling with a dilation_rate above 1 needs VALID padding and no strides.")
    return with_space_to_batch(input, rates, padding, undilated, data_format=form)


class MaxPoolWithArgmax(NamedTuple):
    output: Tensor
    argmax: Tensor


@renamed(output_dtype="Targmax")
def max_pool_with_argmax(
    input: Any,
    ksize: Any,
    strides: Any,
    padding: str,
    data_format: str = "NHWC",
    Targmax: Any = None,
    name: str | None = None,
    include_batch_in_index: bool = False,
) -> MaxPoolWithArgmax:
    if data_format != "NHWC":
        raise ValueError(f"max_pool_with_argmax takes only 'NHWC' data, got {data_format!r}.")
    op = ops.MaxPoolWithArgmax(
        ksize=per_axis(ksize, data_format, "ksize"),
        strides=per_axis(strides, data_format, "strides"),
        padding=padding,
        Targmax=Targmax or dtypes.int64,
        include_batch_in_index=include_batch_in_index,
    )
    return MaxPoolWithArgmax(*op(input, name=name))
