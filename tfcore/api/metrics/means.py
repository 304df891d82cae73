"""Metrics that are weighted means."""

from collections.abc import Callable
from typing import Any

from tfcore.api.metrics.streaming import (
    Metric,
    aligned,
    collected,
    derived,
    running_total,
    weights_for,
)
from tfcore.api.variable_scopes import variable_scope
from tfcore.graph import dtypes
from tfcore.graph.tensor import Tensor
from tfcore.ops import arithmetic, counting, diagonals, elementary, logic, shaping
from tfcore.ops.casting import cast
from tfcore.ops.division import div_no_nan
from tfcore.ops.gathering import scatter_nd
from tfcore.ops.reductions import reduce_mean, reduce_sum


def _ratio(total: Tensor, count: Tensor) -> Tensor:
    return div_no_nan(total, arithmetic.maximum(count, 0))


def mean(
    values: Any,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> Metric:
    with variable_scope(name, "mean", [values, weights]):
        values = cast(values, dtypes.float32)
        weights = weights_for(values, weights)
        total = running_total("total", reduce_sum(values * weights))
        count = running_total("count", reduce_sum(weights))
        return collected(derived(_ratio, [total, count]), metrics_collections, updates_collections)


def mean_tensor(
    values: Any,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> Metric:
    with variable_scope(name, "mean", [values, weights]):
        values = cast(values, dtypes.float32)
        values.shape.assert_is_fully_defined()
        weights = weights_for(values, weights)
        total = running_total("total_tensor", values * weights, values.shape)
        count = running_total("count_tensor", weights, values.shape)
        return collected(derived(_ratio, [total, count]), metrics_collections, updates_collections)


def _mean_of(title: str, score: Callable[[Tensor, Tensor], Tensor]) -> Callable[..., Metric]:
    def metric(
        labels: Any,
        predictions: Any,
        weights: Any = None,
        metrics_collections: Any = None,
        updates_collections: Any = None,
        name: str | None = None,
    ) -> Metric:
        scores = score(*aligned(labels, predictions))
        return mean(scores, weights, metrics_collections, updates_collections, name or title)

    metric.__name__ = metric.__qualname__ = title
    return metric


def _is_right(labels: Tensor, predictions: Tensor) -> Tensor:
    return logic.equal(labels, cast(predictions, labels.dtype.base_dtype))


accuracy = _mean_of("accuracy", _is_right)
mean_absolute_error = _mean_of("mean_absolute_error", lambda a, b: elementary.abs(a - b))
mean_squared_error = _mean_of("mean_squared_error", arithmetic.squared_difference)


def root_mean_squared_error(
    labels: Any,
    predictions: Any,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> Metric:
    squares = mean_squared_error(
        labels, predictions, weights, name=name or "root_mean_squared_error"
    )
    return collected(
        (elementary.sqrt(squares[0]), elementary.sqrt(squares[1])),
        metrics_collections,
        updates_collections,
    )


def mean_relative_error(
    labels: Any,
    predictions: Any,
    normalizer: Any,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> Metric:
    labels, predictions = aligned(labels, predictions)
    errors, normalizer = aligned(elementary.abs(labels - predictions), normalizer)
    return mean(
        div_no_nan(errors, normalizer),
        weights,
        metrics_collections,
        updates_collections,
        name or "mean_relative_error",
    )


def mean_cosine_distance(
    labels: Any,
    predictions: Any,
    dim: int,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> Metric:
    labels, predictions = aligned(labels, predictions)
    cosines = reduce_sum(labels * predictions, dim, keepdims=True)
    before, after = mean(cosines, weights, name=name or "mean_cosine_distance")
    return collected((1 - before, 1 - after), metrics_collections, updates_collections)


def percentage_below(
    values: Any,
    threshold: Any,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> Metric:
    is_below = logic.less(values, threshold)
    return mean(
        is_below,
        weights,
        metrics_collections,
        updates_collections,
        name or "percentage_below_threshold",
    )


def _flat(x: Any) -> Tensor:
    return shaping.reshape(x, [-1])


def _classes_and_weights(labels: Any, predictions: Any, weights: Any) -> list[Tensor]:
    """All three as vectors. Only their sizes need to match."""
    flat = [_flat(cast(x, dtypes.int64)) for x in (labels, predictions)]
    flat[0].shape.assert_is_compatible_with(flat[1].shape)
    return [*flat, weights_for(flat[0], _flat(1.0 if weights is None else weights), dtypes.float64)]


def mean_iou(
    labels: Any,
    predictions: Any,
    num_classes: int,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> Metric:
    """Classes that never appear are left out. The update gives the confusion matrix."""
    with variable_scope(name, "mean_iou", [labels, predictions, weights]):
        labels, predictions, weights = _classes_and_weights(labels, predictions, weights)
        batch = counting.confusion_matrix(
            labels, predictions, num_classes, dtypes.float64, weights=weights
        )
        matrix, update = running_total("total_confusion_matrix", batch, [num_classes] * 2)
        overlaps = diagonals.diag_part(matrix)
        unions = reduce_sum(matrix, 0) + reduce_sum(matrix, 1) - overlaps
        seen = counting.count_nonzero(unions, dtype=dtypes.float64)
        value = div_no_nan(reduce_sum(div_no_nan(overlaps, unions)), seen)
        return collected(
            (cast(value, dtypes.float32), update), metrics_collections, updates_collections
        )


def mean_per_class_accuracy(
    labels: Any,
    predictions: Any,
    num_classes: int,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> Metric:
    """The update gives each class's accuracy."""
    with variable_scope(name, "mean_accuracy", [labels, predictions, weights]):
        labels, predictions, weights = _classes_and_weights(labels, predictions, weights)
        weights = cast(weights, dtypes.float32)
        right = weights * cast(logic.equal(labels, predictions), dtypes.float32)
        total, count = (
            running_total(title, scatter_nd(labels[:, None], x, [num_classes]), [num_classes])
            for title, x in (("total", weights), ("count", right))
        )
        before, after = derived(_ratio, [count, total], (None, "update_op"))
        return collected(
            (reduce_mean(before, name="mean_accuracy"), after),
            metrics_collections,
            updates_collections,
        )
