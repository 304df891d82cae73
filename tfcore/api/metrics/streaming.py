"""What the metrics share: their local variables, and lining up their arguments."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from tfcore.api.variables import Variable
from tfcore.api.weighting import spread_weights
from tfcore.graph import dtypes
from tfcore.graph.conversion import convert_to_tensor
from tfcore.graph.defaults import add_to_collections
from tfcore.graph.dtypes import DType
from tfcore.graph.keys import GraphKeys
from tfcore.graph.tensor import Tensor
from tfcore.ops import basic, filling, joining, logic, shaping, state
from tfcore.ops.casting import cast

# The value so far, and the value after one more batch.
Metric: TypeAlias = tuple[Tensor, Tensor]


def running_total(name: str, batch: Tensor, shape: Any = ()) -> Metric:
    variable = Variable(
        lambda: filling.zeros(shape, batch.dtype.base_dtype),
        trainable=False,
        collections=[GraphKeys.LOCAL_VARIABLES, GraphKeys.METRIC_VARIABLES],
        name=name,
    )
    return convert_to_tensor(variable), state.assign_add(variable, batch)


def derived(
    formula: Callable[..., Tensor],
    totals: Sequence[Metric],
    names: Sequence[str | None] = ("value", "update_op"),
) -> Metric:
    before, after = (basic.identity(formula(*row), n) for row, n in zip(zip(*totals), names))
    return before, after


def collected(metric: Metric, metrics_collections: Any, updates_collections: Any) -> Metric:
    for tensor, collections in zip(metric, (metrics_collections, updates_collections)):
        if collections:
            add_to_collections(collections, tensor)
    return metric


def _nearer_in_rank(x: Tensor, other: Tensor, may_grow: bool) -> Tensor:
    """Drop `x`'s last axis, or add one, if that gives it the rank of `other`."""
    if x.static_shape is not None and other.static_shape is not None:
        excess = len(x.static_shape) - len(other.static_shape)
        if excess == 1:
            return shaping.squeeze(x, [-1])
        return shaping.expand_dims(x, -1) if may_grow and excess == -1 else x
    own, wanted = shaping.rank(x), shaping.rank(other)
    is_near = logic.equal(own, wanted + 1) | (logic.equal(own, wanted - 1) & may_grow)
    rank = own + (wanted - own) * cast(is_near, dtypes.int32)
    return shaping.reshape(x, joining.concat([shaping.shape(x), [1]], 0)[:rank])


def aligned(labels: Any, predictions: Any) -> tuple[Tensor, Tensor]:
    """Either may have an extra last axis of size 1. Otherwise their shapes must agree."""
    labels, predictions = convert_to_tensor(labels), convert_to_tensor(predictions)
    pair = _nearer_in_rank(labels, predictions, False), _nearer_in_rank(predictions, labels, False)
    pair[1].shape.assert_is_compatible_with(pair[0].shape)
    return pair


def weights_for(values: Tensor, weights: Any, dtype: DType = dtypes.float32) -> Tensor:
    """A weight for each value. `weights` may lack the last axis, or have an extra one."""
    weights = convert_to_tensor(1.0 if weights is None else weights)
    if weights.static_shape != ():
        weights = _nearer_in_rank(weights, values, True)
    return spread_weights(weights, values, dtype)
