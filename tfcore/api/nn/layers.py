"""Dense layers, composed activations and dropout."""

import numbers
from collections.abc import Callable
from typing import Any

from tfcore.graph import dtypes, static
from tfcore.graph.conversion import convert_to_tensor
from tfcore.graph.defaults import name_scope
from tfcore.graph.keywords import renamed
from tfcore.graph.shapes import TensorShape
from tfcore.graph.tensor import Operand, Tensor
from tfcore.ops import (
    activations,
    casting,
    elementary,
    filling,
    joining,
    logic,
    matmul,
    random,
    reductions,
    shaping,
)
from tfcore.ops.softmax import LogSoftmax, Softmax


def xw_plus_b(x: Any, weights: Any, biases: Any, name: str | None = None) -> Tensor:
    with name_scope(name, "xw_plus_b", [x, weights, biases]) as name:
        return activations.bias_add(matmul.matmul(x, weights), biases, name=name)


def relu_layer(x: Any, weights: Any, biases: Any, name: str | None = None) -> Tensor:
    with name_scope(name, "relu_layer", [x, weights, biases]) as name:
        return activations.relu(xw_plus_b(x, weights, biases), name=name)


def crelu(features: Any, name: str | None = None, axis: int = -1) -> Tensor:
    with name_scope(name, "CRelu", [features]) as name:
        x = convert_to_tensor(features, name="features")
        return activations.relu(joining.concat([x, -x], axis, name=name))


def swish(features: Any) -> Tensor:
    x = convert_to_tensor(features, name="features")
    return x * elementary.sigmoid(x)


def zero_fraction(value: Any, name: str | None = None) -> Tensor:
    with name_scope(name, "zero_fraction", [value]):
        is_zero = logic.logical_not(casting.cast(value, dtypes.bool))
        # Counting in float32 would stop at 2**24.
        fraction = reductions.reduce_mean(casting.cast(is_zero, dtypes.float64))
        return casting.cast(fraction, dtypes.float32, name="fraction")


def swap_with_last(x: Tensor, axis: Any, name: str | None = None) -> Tensor:
    rank = shaping.rank(x) if x.static_shape is None else len(x.static_shape)
    if not isinstance(axis, Operand) and not isinstance(rank, Tensor):
        static.normal_axis(axis, rank)
    axis, axes = axis % rank, filling.range(rank)
    moves = casting.cast(logic.equal(axes, axis), dtypes.int32)
    moves -= casting.cast(logic.equal(axes, rank - 1), dtypes.int32)
    return shaping.transpose(x, axes + moves * (rank - 1 - axis), name=name)


def is_last_axis(x: Tensor, axis: Any) -> bool:
    return axis in (None, -1) or (x.static_shape is not None and axis == len(x.static_shape) - 1)


def _along(op: Callable[..., Tensor], logits: Any, axis: Any, name: str | None) -> Tensor:
    x = convert_to_tensor(logits)
    if is_last_axis(x, axis):
        return op(x, name=name)
    result = swap_with_last(op(swap_with_last(x, axis)), axis, name)
    result.set_shape(x.shape)
    return result


@renamed(dim="axis")
def softmax(logits: Any, axis: Any = None, name: str | None = None) -> Tensor:
    return _along(Softmax(), logits, axis, name)


@renamed(dim="axis")
def log_softmax(logits: Any, axis: Any = None, name: str | None = None) -> Tensor:
    return _along(LogSoftmax(), logits, axis, name)


def _noise_shape(x: Tensor, wanted: Any) -> Any:
    """None, for the whole shape or for one size, stands for that of `x`."""
    if wanted is None:
        return shaping.shape(x)
    sizes = wanted.as_list() if isinstance(wanted, TensorShape) else wanted
    if not isinstance(sizes, (list, tuple)) or all(size is not None for size in sizes):
        return sizes
    own = x.shape.with_rank(len(sizes)).as_list()
    sizes = [mine if size is None else size for size, mine in zip(sizes, own)]
    return [shaping.shape(x)[at] if size is None else size for at, size in enumerate(sizes)]


def check_dropout_rate(rate: Any) -> None:
    if isinstance(rate, numbers.Real) and not 0 <= float(rate) < 1:
        raise ValueError(f"rate (1 - keep_prob) must be in the range [0, 1), got {rate}.")


def dropout(
    x: Any,
    keep_prob: Any = None,
    noise_shape: Any = None,
    seed: int | None = None,
    name: str | None = None,
    rate: Any = None,
) -> Tensor:
    """Builds as many nodes as TensorFlow does, since those that follow are seeded by the count."""
    if (keep_prob is None) == (rate is None):
        raise ValueError("dropout needs exactly one of `keep_prob` and `rate`.")
    if rate is None:
        rate = 1.0 - keep_prob
    with name_scope(name, "dropout", [x]):
        x = convert_to_tensor(x, name="x")
        if not x.dtype.is_floating:
            raise ValueError(f"dropout scales x, so it must be a float tensor, not {x.dtype.name}.")
        check_dropout_rate(rate)
        if isinstance(rate, numbers.Real) and rate == 0:
            return x
        rate = convert_to_tensor(rate, x.dtype, "rate")
        rate.shape.assert_has_rank(0)
        noise = random.random_uniform(_noise_shape(x, noise_shape), seed=seed, dtype=x.dtype)
        scale = 1 / (1 - rate)
        is_kept = noise >= rate
        result = x * scale * casting.cast(is_kept, x.dtype)
        result.set_shape(x.shape)
        return result
