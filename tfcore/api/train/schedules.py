"""Learning rates as functions of the global step."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from tfcore.graph import dtypes
from tfcore.graph.conversion import convert_to_tensor
from tfcore.graph.defaults import name_scope
from tfcore.graph.tensor import Tensor
from tfcore.ops import arithmetic, basic, casting, elementary, logic, random


@contextmanager
def _schedule(
    name: str | None, default_name: str, learning_rate: Any, global_step: Any, *settings: Any
) -> Iterator[tuple[Any, ...]]:
    """Gives the scope's name, then every argument as a tensor of the rate's dtype."""
    if global_step is None:
        raise ValueError(f"global_step is required for {default_name}.")
    with name_scope(name, default_name, [learning_rate, global_step, *settings]) as scope:
        rate = convert_to_tensor(learning_rate, name="learning_rate")
        dtype = rate.dtype.base_dtype
        yield scope, rate, *(casting.cast(value, dtype) for value in (global_step, *settings))


def _periods(step: Tensor, length: Tensor, staircase: bool) -> Tensor:
    return elementary.floor(step / length) if staircase else step / length


def _falling_cosine(half_turns: Tensor) -> Tensor:
    return 0.5 * (1.0 + elementary.cos(math.pi * half_turns))


def exponential_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    decay_rate: Any,
    staircase: bool = False,
    name: str | None = None,
) -> Tensor:
    given = learning_rate, global_step, decay_steps, decay_rate
    with _schedule(name, "ExponentialDecay", *given) as (scope, rate, step, length, factor):
        return arithmetic.multiply(rate, factor ** _periods(step, length, staircase), scope)


def natural_exp_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    decay_rate: Any,
    staircase: bool = False,
    name: str | None = None,
) -> Tensor:
    factor = elementary.exp(arithmetic.negative(decay_rate))
    return exponential_decay(learning_rate, global_step, decay_steps, factor, staircase, name)


def inverse_time_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    decay_rate: Any,
    staircase: bool = False,
    name: str | None = None,
) -> Tensor:
    given = learning_rate, global_step, decay_steps, decay_rate
    with _schedule(name, "InverseTimeDecay", *given) as (scope, rate, step, length, factor):
        return basic.identity(rate / (1 + factor * _periods(step, length, staircase)), scope)


def polynomial_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    end_learning_rate: Any = 0.0001,
    power: Any = 1.0,
    cycle: bool = False,
    name: str | None = None,
) -> Tensor:
    given = learning_rate, global_step, decay_steps, end_learning_rate, power
    with _schedule(name, "PolynomialDecay", *given) as (scope, rate, step, length, end, exponent):
        if cycle:
            length = length * arithmetic.maximum(elementary.ceil(step / length), 1)
        remaining = 1 - arithmetic.minimum(step, length) / length
        return arithmetic.add((rate - end) * remaining**exponent, end, scope)


def cosine_decay(
    learning_rate: Any, global_step: Any, decay_steps: Any, alpha: Any = 0.0, name: Any = None
) -> Tensor:
    given = learning_rate, global_step, decay_steps, alpha
    with _schedule(name, "CosineDecay", *given) as (scope, rate, step, length, least):
        wave = _falling_cosine(arithmetic.minimum(step, length) / length)
        return arithmetic.multiply(rate, (1 - least) * wave + least, scope)


def cosine_decay_restarts(
    learning_rate: Any,
    global_step: Any,
    first_decay_steps: Any,
    t_mul: Any = 2.0,
    m_mul: Any = 1.0,
    alpha: Any = 0.0,
    name: str | None = None,
) -> Tensor:
    given = learning_rate, global_step, first_decay_steps, t_mul, m_mul, alpha
    with _schedule(name, "SGDRDecay", *given) as (scope, rate, step, first, growth, fade, least):
        elapsed = step / first
        # The periods' lengths are a geometric series, unless they are all the same.
        is_steady = logic.equal(growth, 1)
        solved = elementary.log(1 - elapsed * (1 - growth)) / elementary.log(growth)
        restarts = elementary.floor(logic.select(is_steady, elapsed, solved))
        start = logic.select(is_steady, restarts, (1 - growth**restarts) / (1 - growth))
        wave = fade**restarts * _falling_cosine((elapsed - start) / growth**restarts)
        return arithmetic.multiply(rate, (1 - least) * wave + least, scope)


def _linear_cosine(step: Tensor, length: Tensor, waves: Any, offset: Any, least: Any) -> Tensor:
    done = arithmetic.minimum(step, length)
    return (offset + (length - done) / length) * _falling_cosine(2 * waves * done / length) + least


def linear_cosine_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    num_periods: Any = 0.5,
    alpha: Any = 0.0,
    beta: Any = 0.001,
    name: str | None = None,
) -> Tensor:
    given = learning_rate, global_step, decay_steps, num_periods, alpha, beta
    with _schedule(name, "LinearCosineDecay", *given) as (scope, rate, *settings):
        return arithmetic.multiply(rate, _linear_cosine(*settings), scope)


def noisy_linear_cosine_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    initial_variance: Any = 1.0,
    variance_decay: Any = 0.55,
    num_periods: Any = 0.5,
    alpha: Any = 0.0,
    beta: Any = 0.001,
    name: str | None = None,
) -> Tensor:
    given = decay_steps, initial_variance, variance_decay, num_periods, alpha, beta
    with _schedule(name, "NoisyLinearCosineDecay", learning_rate, global_step, *given) as tensors:
        scope, rate, step, length, variance, fade, waves, offset, least = tensors
        deviation = elementary.sqrt(variance / (1 + arithmetic.minimum(step, length)) ** fade)
        noise = random.random_normal(step.shape, stddev=deviation, dtype=deviation.dtype)
        factor = _linear_cosine(step, length, waves, offset + noise, least)
        return arithmetic.multiply(rate, factor, scope)


def piecewise_constant(
    x: Any, boundaries: Sequence[Any], values: Sequence[Any], name: str | None = None
) -> Tensor:
    """`values[i]` for the first `boundaries[i]` that `x` does not pass, or else the last value."""
    if len(boundaries) != len(values) - 1:
        raise ValueError("The length of boundaries should be 1 less than the length of values")
    with name_scope(name, "PiecewiseConstant", [x, *boundaries, *values]):
        x = convert_to_tensor(x)
        *earlier, result = [convert_to_tensor(value) for value in values]
        for boundary, value in zip(boundaries[::-1], earlier[::-1]):
            limit = convert_to_tensor(boundary)
            if limit.dtype.base_dtype is dtypes.int32 and x.dtype.base_dtype is dtypes.int64:
                limit = casting.cast(limit, dtypes.int64)
            if limit.dtype.base_dtype is not x.dtype.base_dtype:
                raise ValueError(f"Boundaries must have the dtype of x, got {limit!r} and {x!r}.")
            if value.dtype.base_dtype is not result.dtype.base_dtype:
                raise ValueError(f"Values must have one dtype, got {value!r} and {result!r}.")
            result = logic.select(x <= limit, value, result)
        return result
