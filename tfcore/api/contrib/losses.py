"""`slim.losses`: those of `tf.losses`, with predictions first and weights for leading axes."""

from typing import Any

from tfcore.api import losses as core
from tfcore.api.contrib.arg_scopes import add_arg_scope
from tfcore.graph.conversion import convert_to_tensor
from tfcore.graph.keys import GraphKeys
from tfcore.graph.keywords import renamed
from tfcore.graph.tensor import Tensor
from tfcore.ops import shaping

_UNREDUCED: dict[str, Any] = {"loss_collection": None, "reduction": core.Reduction.NONE}


@add_arg_scope
def add_loss(loss: Any, loss_collection: str | None = GraphKeys.LOSSES) -> None:
    core.add_loss(loss, loss_collection)


def _aligned(weights: Any, losses: Any) -> Tensor:
    """With axes of size 1 added or dropped at the end, to match the rank of `losses`."""
    weights = convert_to_tensor(weights)
    missing = len(convert_to_tensor(losses).shape) - len(weights.shape)
    if missing < 0:
        return shaping.squeeze(weights, list(range(missing, 0)))
    return weights[(..., *[None] * missing)] if missing and len(weights.shape) else weights


def compute_weighted_loss(losses: Any, weights: Any = 1.0, scope: str | None = None) -> Tensor:
    loss = core.compute_weighted_loss(losses, _aligned(weights, losses), scope, None)
    add_loss(loss)
    return loss


def absolute_difference(
    predictions: Any, labels: Any = None, weights: Any = 1.0, scope: str | None = None
) -> Tensor:
    losses = core.absolute_difference(labels, predictions, **_UNREDUCED)
    return compute_weighted_loss(losses, weights, scope)


def mean_squared_error(
    predictions: Any, labels: Any = None, weights: Any = 1.0, scope: str | None = None
) -> Tensor:
    losses = core.mean_squared_error(labels, predictions, **_UNREDUCED)
    return compute_weighted_loss(losses, weights, scope)


def log_loss(
    predictions: Any,
    labels: Any = None,
    weights: Any = 1.0,
    epsilon: Any = 1e-7,
    scope: str | None = None,
) -> Tensor:
    losses = core.log_loss(labels, predictions, epsilon=epsilon, **_UNREDUCED)
    return compute_weighted_loss(losses, weights, scope)


@renamed(dim="axis")
def cosine_distance(
    predictions: Any,
    labels: Any = None,
    axis: int | None = None,
    weights: Any = 1.0,
    scope: str | None = None,
) -> Tensor:
    losses = core.cosine_distance(labels, predictions, axis, **_UNREDUCED)
    return compute_weighted_loss(shaping.squeeze(losses, [axis]), weights, scope)


def hinge_loss(logits: Any, labels: Any = None, scope: str | None = None) -> Tensor:
    """One loss for each element. They join no collection."""
    return core.hinge_loss(labels, logits, scope=scope, **_UNREDUCED)


def sigmoid_cross_entropy(
    logits: Any,
    multi_class_labels: Any,
    weights: Any = 1.0,
    label_smoothing: float = 0,
    scope: str | None = None,
) -> Tensor:
    losses = core.sigmoid_cross_entropy(
        multi_class_labels, logits, 1.0, label_smoothing, **_UNREDUCED
    )
    return compute_weighted_loss(losses, weights, scope)


def softmax_cross_entropy(
    logits: Any,
    onehot_labels: Any,
    weights: Any = 1.0,
    label_smoothing: float = 0,
    scope: str | None = None,
) -> Tensor:
    losses = core.softmax_cross_entropy(onehot_labels, logits, 1.0, label_smoothing, **_UNREDUCED)
    return compute_weighted_loss(losses, weights, scope)


def sparse_softmax_cross_entropy(
    logits: Any, labels: Any, weights: Any = 1.0, scope: str | None = None
) -> Tensor:
    losses = core.sparse_softmax_cross_entropy(labels, logits, **_UNREDUCED)
    return compute_weighted_loss(losses, weights, scope)
