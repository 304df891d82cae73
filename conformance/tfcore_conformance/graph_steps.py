"""What random graphs are made of. Each step is written twice: with tfcore and with numpy.

Values are small whole numbers, so every result is exact whatever the order of the arithmetic, and
any difference is a fault.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import tfcore as tf
from tfcore.graph.domain import Draw

Shape = tuple[int, ...]

MOST_ELEMENTS = 300_000


class Step(NamedTuple):
    """`arguments` draws the constant arguments. `partner` says whether a second operand fits."""

    build: Callable[..., Any]
    model: Callable[..., Any]
    arguments: Callable[[Draw, Shape], tuple[Any, ...]] = lambda draw, shape: ()
    partner: Callable[[Shape, Shape], bool] | None = None
    min_rank: int = 0


def _broadcasts(first: Shape, second: Shape) -> bool:
    fits = all(a == b or 1 in (a, b) for a, b in zip(first[::-1], second[::-1]))
    return fits and math.prod(np.broadcast_shapes(first, second)) <= MOST_ELEMENTS


def _number(draw: Draw, shape: Shape) -> tuple[int]:
    return (draw.choice([1, 0, -1, 2, 3]),)


def _axis(draw: Draw, shape: Shape) -> tuple[int]:
    return (draw.integer(0, len(shape) - 1),)


def _reduction(draw: Draw, shape: Shape) -> tuple[Shape, bool]:
    axes = draw.permutation(len(shape))[: draw.choice([1, draw.integer(1, len(shape))])]
    return tuple(axes), draw.boolean()


def _new_shape(draw: Draw, shape: Shape) -> tuple[Shape]:
    cut = draw.integer(0, len(shape))
    front, back = math.prod(shape[:cut]), math.prod(shape[cut:])
    return (draw.choice([(front, back), (back, front), shape[::-1], (front * back,)]),)


def _bounds(draw: Draw, shape: Shape) -> tuple[int, int, int]:
    (axis,) = _axis(draw, shape)
    return axis, draw.integer(0, shape[axis] - 1), draw.choice([1, 1, 2, -1, -2])


def _sliced(x: Any, axis: int, start: int, step: int) -> Any:
    return x[(*[slice(None)] * axis, slice(start, None, step))]


def _widths(draw: Draw, shape: Shape) -> tuple[Any, int]:
    widths = tuple((draw.choice([0, 0, 1, 2]), draw.choice([0, 1])) for _ in shape)
    return widths, draw.choice([0, 3])


def _positions(draw: Draw, shape: Shape) -> tuple[Shape, int]:
    (axis,) = _axis(draw, shape)
    return tuple(draw.integer(0, shape[axis] - 1) for _ in range(draw.integer(1, 5))), axis


def segment_ids(rows: int, count: int) -> np.ndarray:
    return np.arange(rows, dtype=np.int32) * 7 // 2 % count


def _segment_sum(x: np.ndarray, count: int) -> np.ndarray:
    return np.stack([x[segment_ids(len(x), count) == at].sum(0) for at in range(count)])


def _squash(x: Any) -> Any:
    # At no whole number does this come near a tie.
    return tf.cast(tf.round(8 * tf.tanh(tf.cast(x, tf.float32))), x.dtype.base_dtype)


def _branch(x: Any) -> Any:
    return tf.cond(tf.reduce_max(x) > 2, lambda: x - 3, lambda: -x)


def _turn(x: Any, y: Any) -> Any:
    return (x + x - y) % 5


def _loop(x: Any, y: Any) -> Any:
    return tf.while_loop(lambda n, x: n < 3, lambda n, x: (n + 1, _turn(x, y)), [0, x + y])[1]


def _reducing(name: str) -> Step:
    return Step(
        lambda x, axes, keep: getattr(tf, f"reduce_{name}")(x, axes, keepdims=keep),
        lambda x, axes, keep: getattr(np, name)(x, axes, keepdims=keep),
        _reduction,
        min_rank=1,
    )


def _binary(build: Callable[..., Any], model: Callable[..., Any] | None = None) -> Step:
    return Step(build, model or build, partner=_broadcasts)


STEPS = {
    "identity": Step(lambda x: tf.identity(x), lambda x: x),
    "negate": Step(lambda x: -x, lambda x: -x),
    "abs": Step(abs, abs),
    "scale": Step(lambda x, by: x * by, lambda x, by: x * by, _number),
    "shift": Step(lambda x, by: x + by, lambda x, by: x + by, _number),
    "wrap": Step(lambda x: x % 17 - 8, lambda x: x % 17 - 8),
    "squash": Step(_squash, lambda x: np.rint(8 * np.tanh(x))),
    "add": _binary(lambda x, y: x + y),
    "subtract": _binary(lambda x, y: x - y),
    "multiply": _binary(lambda x, y: x * y),
    "maximum": _binary(lambda x, y: tf.maximum(x, y), np.maximum),
    "less": _binary(lambda x, y: tf.cast(x < y, x.dtype.base_dtype), np.less),
    "select": _binary(
        lambda x, y: tf.where_v2(x > y, y, x - y), lambda x, y: np.where(x > y, y, x - y)
    ),
    "branch": Step(_branch, lambda x: x - 3 if x.max() > 2 else -x),
    "loop": _binary(_loop, lambda x, y: _turn(_turn(_turn(x + y, y), y), y)),
    "sum": _reducing("sum"),
    "max": _reducing("max"),
    "cumsum": Step(lambda x, axis: tf.cumsum(x, axis), np.cumsum, _axis, min_rank=1),
    "matmul": Step(
        lambda x, y: tf.matmul(x, y, transpose_b=True),
        lambda x, y: x @ y.T,
        partner=lambda x, y: len(x) == len(y) == 2 and x[1] == y[1] and max(x + y) <= 1100,
    ),
    "reshape": Step(lambda x, shape: tf.reshape(x, shape), np.reshape, _new_shape),
    "transpose": Step(
        lambda x, axes: tf.transpose(x, axes),
        np.transpose,
        lambda draw, shape: (tuple(draw.permutation(len(shape))),),
        min_rank=2,
    ),
    "reverse": Step(lambda x, axis: tf.reverse(x, [axis]), np.flip, _axis, min_rank=1),
    "slice": Step(_sliced, _sliced, _bounds, min_rank=1),
    "pad": Step(
        lambda x, widths, fill: tf.pad(x, widths, constant_values=fill),
        lambda x, widths, fill: np.pad(x, widths, constant_values=fill),
        _widths,
        min_rank=1,
    ),
    "tile": Step(
        lambda x, times: tf.tile(x, times),
        np.tile,
        lambda draw, shape: (tuple(draw.choice([1, 1, 2]) for _ in shape),),
        min_rank=1,
    ),
    "concat": Step(
        lambda x, y, axis: tf.concat([x, y], axis),
        lambda x, y, axis: np.concatenate([x, y], axis),
        _axis,
        lambda x, y: x == y,
        min_rank=1,
    ),
    "gather": Step(
        lambda x, positions, axis: tf.gather(x, positions, axis=axis),
        np.take,
        _positions,
        min_rank=1,
    ),
    "segment_sum": Step(
        lambda x, n: tf.unsorted_segment_sum(x, segment_ids(int(x.shape[0]), n), n),
        _segment_sum,
        lambda draw, shape: (draw.integer(1, 4),),
        min_rank=1,
    ),
}


def _scatter_add(old: np.ndarray, updates: np.ndarray) -> np.ndarray:
    return old + _segment_sum(updates, len(old))


def _build_scatter_add(variable: Any, updates: Any) -> Any:
    rows = int(variable.shape[0])
    return tf.scatter_add(variable, segment_ids(rows, rows), updates)


# Each takes a variable and a value of its shape.
WRITES = {
    "assign": Step(lambda variable, x: tf.assign(variable, x), lambda old, x: x),
    "assign_add": Step(lambda variable, x: tf.assign_add(variable, x), np.add),
    "scatter_add": Step(_build_scatter_add, _scatter_add, min_rank=1),
}
