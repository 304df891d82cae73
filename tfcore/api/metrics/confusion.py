"""Metrics of a yes-or-no prediction, from the four cells of its confusion matrix."""

from collections.abc import Callable, Sequence
from functools import partial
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
from tfcore.graph.conversion import convert_to_tensor
from tfcore.graph.defaults import control_dependencies
from tfcore.graph.tensor import Tensor
from tfcore.ops import arithmetic, checks, elementary, gathering, logic, shaping
from tfcore.ops.casting import cast
from tfcore.ops.division import div_no_nan
from tfcore.ops.reductions import argmin, reduce_all, reduce_sum

# Each cell's label and prediction.
_CELLS = {
    "true_positives": (True, True),
    "false_negatives": (True, False),
    "true_negatives": (False, False),
    "false_positives": (False, True),
}
_EPSILON = 1e-7


def _weights_in(cell: str, labels: Tensor, predictions: Tensor, weights: Tensor) -> Tensor:
    label, prediction = _CELLS[cell]
    is_in = logic.equal(labels, label) & logic.equal(predictions, prediction)
    return cast(is_in, dtypes.float32) * weights


def _count(
    cell: str,
    labels: Any,
    predictions: Any,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> Metric:
    with variable_scope(name, cell, [labels, predictions, weights]):
        labels, predictions = aligned(cast(labels, dtypes.bool), cast(predictions, dtypes.bool))
        batch = _weights_in(cell, labels, predictions, weights_for(predictions, weights))
        return collected(
            running_total("count", reduce_sum(batch)), metrics_collections, updates_collections
        )


def _counts_at(
    cells: Sequence[str], thresholds: Any, labels: Any, predictions: Any, weights: Any
) -> list[Metric]:
    """For each cell, its count when predictions above each threshold are taken as yes."""
    labels, predictions = aligned(cast(labels, dtypes.bool), cast(predictions, dtypes.float32))
    is_valid = (predictions >= 0) & (predictions <= 1)
    check = checks.assert_that(
        reduce_all(is_valid), ["predictions must be in [0, 1]:", predictions]
    )
    weights = weights_for(predictions, weights)
    labels, predictions, weights = (
        shaping.reshape(x, [-1]) for x in (labels, predictions, weights)
    )
    with control_dependencies([check]):
        is_above = predictions > convert_to_tensor(thresholds, dtypes.float32)[:, None]
    batches = [reduce_sum(_weights_in(cell, labels, is_above, weights), 1) for cell in cells]
    return [running_total(cell, x, [len(thresholds)]) for cell, x in zip(cells, batches)]


def _count_at_thresholds(
    cell: str,
    labels: Any,
    predictions: Any,
    thresholds: Any,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> Metric:
    with variable_scope(name, cell, [labels, predictions, weights]):
        (count,) = _counts_at([cell], thresholds, labels, predictions, weights)
        return collected(count, metrics_collections, updates_collections)


def _rate(
    title: str,
    mistakes: str,
    labels: Any,
    predictions: Any,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> Metric:
    with variable_scope(name, title, [labels, predictions, weights]):
        counts = [
            _count(cell, labels, predictions, weights) for cell in ("true_positives", mistakes)
        ]
        return collected(
            derived(lambda hits, misses: div_no_nan(hits, hits + misses), counts),
            metrics_collections,
            updates_collections,
        )


def _share(hits: Tensor, misses: Tensor) -> Tensor:
    return hits / (_EPSILON + hits + misses)


def _rate_at_thresholds(
    title: str,
    mistakes: str,
    labels: Any,
    predictions: Any,
    thresholds: Any,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> Metric:
    with variable_scope(name, f"{title}_at_thresholds", [labels, predictions, weights]):
        counts = _counts_at(["true_positives", mistakes], thresholds, labels, predictions, weights)
        return collected(
            derived(_share, counts, [f"{title}_value", f"{title}_update_op"]),
            metrics_collections,
            updates_collections,
        )


true_positives = partial(_count, "true_positives")
true_negatives = partial(_count, "true_negatives")
false_positives = partial(_count, "false_positives")
false_negatives = partial(_count, "false_negatives")
true_positives_at_thresholds = partial(_count_at_thresholds, "true_positives")
true_negatives_at_thresholds = partial(_count_at_thresholds, "true_negatives")
false_positives_at_thresholds = partial(_count_at_thresholds, "false_positives")
false_negatives_at_thresholds = partial(_count_at_thresholds, "false_negatives")
precision = partial(_rate, "precision", "false_positives")
recall = partial(_rate, "recall", "false_negatives")
precision_at_thresholds = partial(_rate_at_thresholds, "precision", "false_positives")
recall_at_thresholds = partial(_rate_at_thresholds, "recall", "false_negatives")


def _evenly_spaced(count: int) -> list[float]:
    """The thresholds between the two ends."""
    return [at / (count - 1) for at in range(1, count - 1)]


def _interpolated_precision_area(tp: Tensor, fn: Tensor, tn: Tensor, fp: Tensor) -> Tensor:
    """Between two thresholds, true positives are taken to grow in step with all positives.

    Precision is then `slope + offset / positives`, which integrates in closed form.
    """
    positives = tp + fp
    more, fewer, gained = positives[:-1], positives[1:], tp[:-1] - tp[1:]
    slope = div_no_nan(gained, more - fewer)
    offset = tp[1:] - slope * fewer
    growth = elementary.log(logic.select_v2(fewer > 0, div_no_nan(more, fewer), 1))
    return reduce_sum(div_no_nan(slope * (gained + offset * growth), (tp + fn)[1:]))


# A strip's height, from those of its two sides.
_HEIGHTS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "trapezoidal": lambda left, right: (left + right) / 2,
    "careful_interpolation": lambda left, right: (left + right) / 2,
    "minoring": arithmetic.minimum,
    "majoring": arithmetic.maximum,
}


def auc(
    labels: Any,
    predictions: Any,
    weights: Any = None,
    num_thresholds: int = 200,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    curve: str = "ROC",
    name: str | None = None,
    summation_method: str = "trapezoidal",
    thresholds: Any = None,
) -> Metric:
    if curve not in ("ROC", "PR"):
        raise ValueError(f"curve must be 'ROC' or 'PR', got {curve!r}.")
    if summation_method not in _HEIGHTS:
        raise ValueError(f"summation_method must be in {list(_HEIGHTS)}, got {summation_method!r}.")

    def area(tp: Tensor, fn: Tensor, tn: Tensor, fp: Tensor) -> Tensor:
        if (curve, summation_method) == ("PR", "careful_interpolation"):
            return _interpolated_precision_area(tp, fn, tn, fp)
        tiny = 1e-6
        recalls = (tp + tiny) / (tp + fn + tiny)
        if curve == "ROC":
            x, y = fp / (fp + tn + tiny), recalls
        else:
            x, y = recalls, (tp + tiny) / (tp + fp + tiny)
        return reduce_sum((x[:-1] - x[1:]) * _HEIGHTS[summation_method](y[:-1], y[1:]))

    inner = _evenly_spaced(num_thresholds) if thresholds is None else sorted(thresholds)
    with variable_scope(name, "auc", [labels, predictions, weights]):
        edges = [-_EPSILON, *inner, 1 + _EPSILON]
        counts = _counts_at(list(_CELLS), edges, labels, predictions, weights)
        return collected(derived(area, counts), metrics_collections, updates_collections)


def _require_a_fraction(title: str, target: float) -> None:
    if not 0 <= target <= 1:
        raise ValueError(f"`{title}` must be in the range [0, 1], got {target}.")


def sensitivity_at_specificity(
    labels: Any,
    predictions: Any,
    specificity: float,
    weights: Any = None,
    num_thresholds: int = 200,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> Metric:
    """Of thresholds that come equally near, the lowest counts."""

    def sensitivity(tp: Tensor, fn: Tensor, tn: Tensor, fp: Tensor) -> Tensor:
        nearest = argmin(elementary.abs(_share(tn, fp) - specificity))
        return gathering.gather(_share(tp, fn), nearest)

    _require_a_fraction("specificity", specificity)
    with variable_scope(name, "sensitivity_at_specificity", [labels, predictions, weights]):
        edges = [-_EPSILON, *_evenly_spaced(num_thresholds), 1 + _EPSILON]
        counts = _counts_at(list(_CELLS), edges, labels, predictions, weights)
        return collected(derived(sensitivity, counts), metrics_collections, updates_collections)


def specificity_at_sensitivity(
    labels: Any,
    predictions: Any,
    sensitivity: float,
    weights: Any = None,
    num_thresholds: int = 200,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> Metric:
    """Of thresholds that come equally near, the highest counts."""

    def specificity(tp: Tensor, fn: Tensor, tn: Tensor, fp: Tensor) -> Tensor:
        nearest = argmin(elementary.abs(_share(tp, fn) - sensitivity)[::-1])
        return gathering.gather(_share(tn, fp)[::-1], nearest)

    _require_a_fraction("sensitivity", sensitivity)
    with variable_scope(name, "specificity_at_sensitivity", [labels, predictions, weights]):
        edges = [-_EPSILON, *_evenly_spaced(num_thresholds), 1 - _EPSILON]
        counts = _counts_at(list(_CELLS), edges, labels, predictions, weights)
        return collected(derived(specificity, counts), metrics_collections, updates_collections)
