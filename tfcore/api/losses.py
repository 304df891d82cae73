"""`tf.losses`: weighted and reduced losses, which add themselves to a collection."""

from typing import Any

from tfcore.api.nn import cross_entropy
from tfcore.api.weighting import spread_weights
from tfcore.graph import dtypes
from tfcore.graph.constant import constant
from tfcore.graph.conversion import convert_to_tensor
from tfcore.graph.defaults import add_to_collection, get_collection, name_scope
from tfcore.graph.keys import GraphKeys
from tfcore.graph.keywords import renamed
from tfcore.graph.tensor import Tensor
from tfcore.ops import (
    activations,
    arithmetic,
    division,
    elementary,
    filling,
    logic,
    shaping,
)
from tfcore.ops.casting import cast
from tfcore.ops.reductions import reduce_sum


class Reduction:
    NONE = "none"
    SUM = "weighted_sum"
    MEAN = "weighted_mean"
    SUM_OVER_BATCH_SIZE = "weighted_sum_over_batch_size"
    SUM_BY_NONZERO_WEIGHTS = SUM_OVER_NONZERO_WEIGHTS = "weighted_sum_by_nonzero_weights"

    @classmethod
    def all(cls) -> tuple[str, ...]:
        return tuple(value for key, value in vars(Reduction).items() if key.isupper())

    @classmethod
    def validate(cls, key: str) -> None:
        if key not in cls.all():
            raise ValueError(f"Invalid Reduction Key {key!r}. Use one of {set(cls.all())}.")


def add_loss(loss: Any, loss_collection: str | None = GraphKeys.LOSSES) -> None:
    if loss_collection:
        add_to_collection(loss_collection, loss)


def get_losses(scope: str | None = None, loss_collection: str = GraphKeys.LOSSES) -> list[Tensor]:
    return get_collection(loss_collection, scope)


def get_regularization_losses(scope: str | None = None) -> list[Tensor]:
    return get_collection(GraphKeys.REGULARIZATION_LOSSES, scope)


def get_regularization_loss(
    scope: str | None = None, name: str = "total_regularization_loss"
) -> Tensor:
    losses = get_regularization_losses(scope)
    return arithmetic.add_n(losses, name=name) if losses else constant(0.0)


def get_total_loss(
    add_regularization_losses: bool = True, name: str = "total_loss", scope: str | None = None
) -> Tensor:
    penalties = get_regularization_losses(scope) if add_regularization_losses else []
    return arithmetic.add_n(get_losses(scope) + penalties, name=name)


def _is_present(weights: Tensor) -> Tensor:
    return cast(logic.not_equal(weights, 0.0), dtypes.float32)


def compute_weighted_loss(
    losses: Any,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    """The weighting and the sum are in float32, whatever the dtype of `losses` and the result."""
    Reduction.validate(reduction)
    with name_scope(scope, "weighted_loss", [losses, weights]):
        losses = convert_to_tensor(losses)
        weights = spread_weights(weights, losses)
        loss = arithmetic.multiply(cast(losses, dtypes.float32), weights)
        if reduction != Reduction.NONE:
            loss = reduce_sum(loss)
        if reduction == Reduction.MEAN:
            loss = division.div_no_nan(loss, reduce_sum(weights), name="value")
        elif reduction == Reduction.SUM_BY_NONZERO_WEIGHTS:
            loss = division.div_no_nan(loss, reduce_sum(_is_present(weights)), name="value")
        elif reduction == Reduction.SUM_OVER_BATCH_SIZE:
            count = cast(shaping.size(losses), dtypes.float32)
            loss = division.div_no_nan(loss, count, name="value")
        loss = cast(loss, losses.dtype.base_dtype)
        add_loss(loss, loss_collection)
        return loss


def _pair(labels: Any, predictions: Any, dtype: Any = dtypes.float32) -> tuple[Tensor, Tensor]:
    """Both as tensors of one shape and of `dtype`. None stands for that of the predictions."""
    if labels is None or predictions is None:
        raise ValueError("Neither the labels nor the predictions may be None.")
    predictions = convert_to_tensor(predictions)
    dtype = dtype or predictions.dtype.base_dtype
    labels, predictions = cast(labels, dtype), cast(predictions, dtype)
    predictions.shape.assert_is_compatible_with(labels.shape)
    return labels, predictions


def absolute_difference(
    labels: Any,
    predictions: Any,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    with name_scope(scope, "absolute_difference", [predictions, labels, weights]) as scope:
        labels, predictions = _pair(labels, predictions)
        losses = elementary.abs(predictions - labels)
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def mean_squared_error(
    labels: Any,
    predictions: Any,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    with name_scope(scope, "mean_squared_error", [predictions, labels, weights]) as scope:
        labels, predictions = _pair(labels, predictions)
        losses = arithmetic.squared_difference(predictions, labels)
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def huber_loss(
    labels: Any,
    predictions: Any,
    weights: Any = 1.0,
    delta: Any = 1.0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    with name_scope(scope, "huber_loss", [predictions, labels, weights]) as scope:
        labels, predictions = _pair(labels, predictions)
        distance = elementary.abs(predictions - labels)
        near = arithmetic.minimum(distance, delta)
        losses = 0.5 * near * near + delta * (distance - near)
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def log_loss(
    labels: Any,
    predictions: Any,
    weights: Any = 1.0,
    epsilon: Any = 1e-7,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    with name_scope(scope, "log_loss", [predictions, labels, weights]) as scope:
        labels, predictions = _pair(labels, predictions)
        losses = -labels * elementary.log(predictions + epsilon)
        losses -= (1 - labels) * elementary.log(1 - predictions + epsilon)
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def hinge_loss(
    labels: Any,
    logits: Any,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    with name_scope(scope, "hinge_loss", [logits, labels, weights]) as scope:
        labels, logits = _pair(labels, logits)
        losses = activations.relu(1 - (2 * labels - 1) * logits)
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


@renamed(dim="axis")
def cosine_distance(
    labels: Any,
    predictions: Any,
    axis: int | None = None,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    with name_scope(scope, "cosine_distance_loss", [predictions, labels, weights]) as scope:
        if axis is None:
            raise ValueError("You must specify 'axis'.")
        labels, predictions = _pair(labels, predictions)
        losses = 1 - reduce_sum(predictions * labels, axis, keepdims=True)
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def sigmoid_cross_entropy(
    multi_class_labels: Any,
    logits: Any,
    weights: Any = 1.0,
    label_smoothing: float = 0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    with name_scope(
        scope, "sigmoid_cross_entropy_loss", [logits, multi_class_labels, weights]
    ) as scope:
        labels, logits = _pair(multi_class_labels, logits, None)
        if label_smoothing > 0:
            labels = labels * (1 - label_smoothing) + 0.5 * label_smoothing
        losses = cross_entropy.sigmoid_cross_entropy_with_logits(
            labels=labels, logits=logits, name="xentropy"
        )
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def softmax_cross_entropy(
    onehot_labels: Any,
    logits: Any,
    weights: Any = 1.0,
    label_smoothing: float = 0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    with name_scope(scope, "softmax_cross_entropy_loss", [logits, onehot_labels, weights]) as scope:
        labels, logits = _pair(onehot_labels, logits, None)
        if label_smoothing > 0:
            classes = cast(shaping.shape(labels)[-1], labels.dtype.base_dtype)
            labels = labels * (1 - label_smoothing) + label_smoothing / classes
        losses = cross_entropy.softmax_cross_entropy_with_logits(
            labels=labels, logits=logits, name="xentropy"
        )
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def _squeezed_to(x: Tensor, rank: int | None) -> Tensor:
    """Without its last axis, if that is one more than `rank` and may have size 1."""
    shape = x.static_shape
    has_extra = shape and len(shape) - 1 == rank and shape[-1] in (None, 1)
    return shaping.squeeze(x, [-1]) if has_extra else x


def sparse_softmax_cross_entropy(
    labels: Any,
    logits: Any,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    with name_scope(scope, "sparse_softmax_cross_entropy_loss", [logits, labels, weights]) as scope:
        if labels is None or logits is None:
            raise ValueError("Neither the labels nor the logits may be None.")
        labels, logits = convert_to_tensor(labels), convert_to_tensor(logits)
        if labels.static_shape is None:
            labels = shaping.reshape(labels, shaping.shape(logits)[:-1])
        labels = _squeezed_to(labels, logits.shape[:-1].rank)
        rank = labels.shape.rank
        logits = _squeezed_to(logits, None if rank is None else rank + 1)
        weights = _squeezed_to(convert_to_tensor(weights), rank)
        losses = cross_entropy.sparse_softmax_cross_entropy_with_logits(
            labels=labels, logits=logits, name="xentropy"
        )
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def mean_pairwise_squared_error(
    labels: Any,
    predictions: Any,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
) -> Tensor:
    """Within each example, compares the differences between every pair of elements."""
    with name_scope(scope, "mean_pairwise_squared_error", [predictions, labels, weights]):
        labels, predictions = _pair(labels, predictions)
        errors = predictions - labels
        axes = filling.range(1, shaping.rank(errors))

        def per_example(x: Tensor) -> Tensor:
            return reduce_sum(x, axes, keepdims=True)

        count = per_example(_is_present(spread_weights(weights, errors)))
        squares = division.div_no_nan(per_example(arithmetic.square(errors)), count - 1)
        crossed = division.div_no_nan(arithmetic.square(per_example(errors)), count * (count - 1))
        loss = reduce_sum(2 * (squares - crossed) * cast(weights, dtypes.float32), name="value")
        add_loss(loss, loss_collection)
        return loss
