"""The forms that `tf.nn` accepts for window sizes, strides and layouts."""

import operator
from typing import Any

import numpy as np

from tfcore.graph.tensor import Tensor
from tfcore.ops import shaping
from tfcore.ops.windowing import FORMATS, laid_out


def layout(data_format: str | None, spatial_rank: int) -> str:
    """The name of the data format for this many spatial axes. The default is channels-last."""
    if spatial_rank not in FORMATS:
        raise ValueError(f"Inputs need 1, 2 or 3 spatial axes, got {spatial_rank}.")
    last, first = FORMATS[spatial_rank]
    if data_format is not None and not any(data_format in names for names in FORMATS.values()):
        raise ValueError(f"data_format must be {last!r} or {first!r}, got {data_format!r}.")
    return first if data_format and data_format.startswith("NC") else last


def spatial_rank(*shapes: Any) -> int:
    """From the first static shape, of an image or a filter, whose rank is known."""
    for shape in shapes:
        if shape is not None:
            return len(shape) - 2
    raise ValueError("The rank of the input must be known.")


def per_axis(value: Any, data_format: str, what: str) -> tuple[int, ...]:
    """A number for every axis, from one for all spatial axes, one for each, or one for every."""
    rank = len(data_format) - 2
    given = [value] if np.ndim(value) == 0 else value
    try:
        numbers = [1] if value is None else [operator.index(number) for number in given]
    except TypeError:
        raise TypeError(f"{what} must be an int or a list of ints, got {value!r}.") from None
    if len(numbers) == rank + 2:
        return tuple(numbers)
    if len(numbers) not in (1, rank):
        raise ValueError(f"{what} should be of length 1, {rank} or {rank + 2}, got {numbers}.")
    return laid_out(data_format, 1, numbers * (rank // len(numbers)), 1)


def height_axis(data_format: str) -> int:
    """Where a sequence gets an axis of size 1, so that the 2-D ops can work on it."""
    return 2 if data_format.startswith("NC") else 1


def with_height(numbers: tuple[Any, ...], data_format: str) -> tuple[Any, ...]:
    axis = height_axis(data_format)
    return *numbers[:axis], 1, *numbers[axis:]


def as_image(sequence: Any, data_format: str) -> Tensor:
    return shaping.expand_dims(sequence, height_axis(data_format))


def as_sequence(image: Tensor, data_format: str) -> Tensor:
    return shaping.squeeze(image, [height_axis(data_format)])
