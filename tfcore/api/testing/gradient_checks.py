"""`tf.test.compute_gradient`: a gradient beside its finite differences."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from tfcore.graph.conversion import convert_to_tensor
from tfcore.ops import autodiff, basic


def _reals(array: Any) -> np.ndarray:
    """A flat view, in which each complex element is two real ones."""
    flat = np.ascontiguousarray(array).reshape(-1)
    return flat.view(flat.real.dtype)


def _jacobians(
    x: Any, value: np.ndarray, y: Any, y_shape: Sequence[int], delta: float, feeds: dict[Any, Any]
) -> tuple[np.ndarray, np.ndarray]:
    upstream = basic.placeholder(y.dtype.base_dtype, y_shape)
    (gradient,) = autodiff.gradients(y, x, upstream, unconnected_gradients="zero")
    gradient = convert_to_tensor(gradient)
    seed = np.zeros(y_shape, y.dtype.numpy)
    inputs, outputs = _reals(value), _reals(seed)
    feeds = {**feeds, x: value}
    derived, measured = np.zeros((2, inputs.size, outputs.size), inputs.dtype)
    for column in range(outputs.size):
        outputs[column] = 1
        derived[:, column] = _reals(gradient.eval({**feeds, upstream: seed}))
        outputs[column] = 0
    for row, centre in enumerate(inputs.copy()):
        sides = []
        for step in (delta, -delta):
            inputs[row] = centre + step
            sides.append(_reals(y.eval(feeds)))
        inputs[row] = centre
        measured[row] = (sides[0] - sides[1]) / (2 * delta)
    return derived, measured


def compute_gradient(
    x: Any,
    x_shape: Any,
    y: Any,
    y_shape: Sequence[int],
    x_init_value: Any = None,
    delta: float = 1e-3,
    init_targets: Iterable[Any] | None = None,
    extra_feed_dict: dict[Any, Any] | None = None,
) -> Any:
    """The derived and the measured Jacobian, each [x's size, y's size]; a list for a list `x`."""
    for target in init_targets or ():
        target.run()
    if isinstance(x, list):
        starts = x_init_value or [None] * len(x)
        return [
            compute_gradient(one, shape, y, y_shape, start, delta, None, extra_feed_dict)
            for one, shape, start in zip(x, x_shape, starts, strict=True)
        ]
    if x_init_value is None:
        x_init_value = np.random.random_sample(x_shape)
        if x.dtype.is_complex:
            x_init_value = x_init_value + 1j * np.random.random_sample(x_shape)
    value = np.array(x_init_value, x.dtype.numpy, order="C")
    if value.size != math.prod(x_shape):
        raise ValueError(f"x_shape is {x_shape}, but x_init_value has shape {value.shape}.")
    return _jacobians(x, value, y, y_shape, delta, extra_feed_dict or {})


def compute_gradient_error(x: Any, *arguments: Any, **keywords: Any) -> float:
    """The largest difference between the Jacobians of `compute_gradient`."""
    found = compute_gradient(x, *arguments, **keywords)
    pairs = found if isinstance(x, list) else [found]
    return np.max([np.abs(derived - measured).max(initial=0) for derived, measured in pairs])
