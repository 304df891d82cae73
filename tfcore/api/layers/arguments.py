"""The forms in which layers accept sizes, paddings, layouts and the training flag."""

import operator
from typing import Any

import numpy as np

from tfcore.api import branching
from tfcore.api.nn.arguments import layout
from tfcore.graph import dtypes
from tfcore.graph.shapes import TensorShape
from tfcore.graph.tensor import Operand, Tensor
from tfcore.ops import casting, shaping


def per_spatial_axis(value: Any, rank: int, what: str) -> tuple[int, ...]:
    if isinstance(value, TensorShape):
        value = value.as_list()
    try:
        numbers = tuple(map(operator.index, [value] * rank if np.ndim(value) == 0 else value))
    except TypeError:
        numbers = ()
    if len(numbers) != rank or min(numbers) < 1:
        raise ValueError(f"{what} must be a positive integer or {rank} of them, got {value!r}.")
    return numbers


def _choice(value: Any, choices: tuple[str, ...], what: str) -> str:
    if not isinstance(value, str) or value.lower() not in choices:
        raise ValueError(f"{what} must be one of {choices}, got {value!r}.")
    return value.lower()


def padding(value: Any, may_be_causal: bool = False) -> str:
    return _choice(value, ("valid", "same", "causal")[: 2 + may_be_causal], "padding")


def data_format(value: Any) -> str:
    return _choice(value or "channels_last", ("channels_last", "channels_first"), "data_format")


def op_format(layer_format: str, rank: int) -> str:
    """The name that `tf.nn` has for a layer's data format, such as "NHWC"."""
    return layout("NCHW" if layer_format == "channels_first" else "NHWC", rank)


def known_size(shape: TensorShape, axis: int, who: str) -> int:
    size = shape[axis].value
    if size is None:
        raise ValueError(f"{who} needs a known size on axis {axis} of its input, got {shape}.")
    return int(size)


def flag(training: Any) -> bool | Tensor:
    """A bool if it is known while the graph is built, and otherwise a bool scalar."""
    if isinstance(training, Operand):
        known = branching.smart_constant_value(training) if isinstance(training, Tensor) else None
        if known is None:
            return shaping.reshape(casting.cast(training, dtypes.bool), [])
        training = known
    if training not in (None, False, True):
        raise TypeError(f"The training flag must be a bool or a tensor, got {training!r}.")
    return bool(training)
