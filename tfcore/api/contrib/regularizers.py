"""The regularisers of `tf.contrib.layers`. One whose scale is zero gives None, not a loss."""

import numbers
from collections.abc import Callable, Iterable
from typing import Any

from tfcore.graph.constant import constant
from tfcore.graph.conversion import convert_to_tensor
from tfcore.graph.defaults import add_to_collection, get_collection, name_scope
from tfcore.graph.keys import GraphKeys
from tfcore.graph.tensor import Tensor
from tfcore.ops import arithmetic, elementary, normalization, reductions

Regularizer = Callable[[Any], Tensor | None]


def _scaled(
    measure: Callable[[Any], Tensor], scale: Any, scope: str | None, kind: str
) -> Regularizer:
    if isinstance(scale, numbers.Real):
        if isinstance(scale, numbers.Integral) or scale < 0:
            raise ValueError(f"The scale of {kind} must be a float of at least 0, got {scale!r}.")
        if scale == 0:
            return lambda weights: None

    def regularize(weights: Any) -> Tensor:
        with name_scope(scope, kind, [weights]) as name:
            factor = convert_to_tensor(scale, weights.dtype.base_dtype, "scale")
            return arithmetic.multiply(factor, measure(weights), name)

    return regularize


def l1_regularizer(scale: Any, scope: str | None = None) -> Regularizer:
    return _scaled(
        lambda x: reductions.reduce_sum(elementary.abs(x)), scale, scope, "l1_regularizer"
    )


def l2_regularizer(scale: Any, scope: str | None = None) -> Regularizer:
    """`scale` times half the sum of squares."""
    return _scaled(normalization.l2_loss, scale, scope, "l2_regularizer")


def l1_l2_regularizer(
    scale_l1: Any = 1.0, scale_l2: Any = 1.0, scope: str | None = None
) -> Regularizer:
    both = [l1_regularizer(scale_l1), l2_regularizer(scale_l2)]
    return sum_regularizer(both, scope or "l1_l2_regularizer")


def sum_regularizer(regularizer_list: Iterable[Any], scope: str | None = None) -> Any:
    regularizers = [regularizer for regularizer in regularizer_list if regularizer is not None]

    def regularize(weights: Any) -> Tensor | None:
        with name_scope(scope, "sum_regularizer", [weights]) as name:
            losses = [loss for each in regularizers if (loss := each(weights)) is not None]
            return arithmetic.add_n(losses, name) if losses else None

    return regularize if regularizers else None


def apply_regularization(regularizer: Regularizer, weights_list: Any = None) -> Tensor:
    """The total penalty, which also joins the regularisation losses."""
    weights = weights_list or get_collection(GraphKeys.WEIGHTS)
    if not weights:
        raise ValueError("There are no weights to regularize.")
    with name_scope("get_regularization_penalty", values=weights) as name:
        losses = [constant(0.0) if loss is None else loss for loss in map(regularizer, weights)]
        for loss in losses:
            if loss.shape.rank != 0:
                raise ValueError(f"A regularizer must give a scalar, got shape {loss.shape}.")
        total = arithmetic.add_n(losses, name)
    add_to_collection(GraphKeys.REGULARIZATION_LOSSES, total)
    return total
