"""Metrics of the k best-scored classes, where an example may have several labels."""

from functools import partial
from typing import Any, NamedTuple

from tfcore.api.metrics.streaming import Metric, collected, derived, running_total
from tfcore.api.weighting import spread_weights
from tfcore.graph import dtypes
from tfcore.graph.composite import SparseTensor, SparseTensorValue
from tfcore.graph.conversion import convert_to_tensor
from tfcore.graph.defaults import name_scope
from tfcore.graph.tensor import Tensor
from tfcore.ops import (
    arithmetic,
    cumulative,
    division,
    filling,
    joining,
    logic,
    padding,
    segments,
    shaping,
    sorting,
    sparse_layout,
)
from tfcore.ops.casting import cast
from tfcore.ops.gathering import gather
from tfcore.ops.reductions import reduce_any, reduce_sum


class _Entries(NamedTuple):
    """Classes, each with the number of its example."""

    examples: Tensor
    classes: Tensor

    def is_new(self) -> Tensor:
        """True once for each class of each example."""
        pairs = joining.stack(self, 1)
        _, _, groups = sparse_layout.group_equal_rows(pairs, [0, 0])
        places = sparse_layout.positions(groups)
        firsts = segments.unsorted_segment_min(places, groups, shaping.size(groups))
        return logic.equal(gather(firsts, groups), places)


def _entries(classes: Any, count: Tensor) -> _Entries:
    """From a dense or sparse tensor with a row, or a single class, for each of `count` examples."""
    classes = sparse_layout.convert_to_tensor_or_sparse_tensor(classes)
    if isinstance(classes, SparseTensor):
        rows = sparse_layout.sparse_reshape(classes, [count, -1])
        return _Entries(rows.indices[:, 0], cast(rows.values, dtypes.int64))
    table = shaping.reshape(classes, [count, shaping.size(classes) // arithmetic.maximum(count, 1)])
    examples = padding.broadcast_to(filling.range(count)[:, None], shaping.shape(table))
    return _Entries(*(shaping.reshape(cast(x, dtypes.int64), [-1]) for x in (examples, table)))


def _as_table(chosen: Any, weights: Any) -> tuple[Tensor, Tensor]:
    """The chosen classes as [examples, k], and each example's weight."""
    chosen = cast(chosen, dtypes.int64)
    weights = spread_weights(1.0 if weights is None else weights, chosen[..., 0], dtypes.float64)
    shape = [shaping.size(weights), shaping.shape(chosen)[-1]]
    return shaping.reshape(chosen, shape), shaping.reshape(weights, [-1])


def _title(stem: str, k: int | None, class_id: int | None) -> str:
    return f"{stem}_at_{'k' if k is None else k}" + (
        "" if class_id is None else f"_class{class_id}"
    )


def _rate_at_top_k(
    stem: str,
    labels: Any,
    predictions_idx: Any,
    k: int | None = None,
    class_id: int | None = None,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> Metric:
    """Labels and predictions are both taken as sets. With nothing counted yet, the value is NaN."""
    with name_scope(name, _title(stem, k, class_id), [predictions_idx, weights]) as scope:
        chosen, weights = _as_table(predictions_idx, weights)

        def total(entries: _Entries, is_counted: Any = True) -> Tensor:
            if class_id is not None:
                is_counted &= logic.equal(entries.classes, class_id)
            counted = cast(entries.is_new() & is_counted, dtypes.float64)
            return reduce_sum(counted * gather(weights, entries.examples))

        wanted = _entries(labels, shaping.size(weights))
        is_found = reduce_any(
            logic.equal(gather(chosen, wanted.examples), wanted.classes[:, None]), 1
        )
        hits = total(wanted, is_found)
        if stem == "recall":
            mistake, misses = "false_negative", total(wanted, ~is_found)
        else:
            mistake, misses = (
                "false_positive",
                total(_entries(chosen, shaping.size(weights))) - hits,
            )
        counts = [
            running_total(_title("true_positive", k, class_id), hits),
            running_total(_title(mistake, k, class_id), misses),
        ]
        rate = derived(lambda hits, misses: hits / (hits + misses), counts, [scope, "update"])
        return collected(rate, metrics_collections, updates_collections)


def _rate_at_k(
    stem: str,
    labels: Any,
    predictions: Any,
    k: int,
    class_id: int | None = None,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> Metric:
    chosen = sorting.top_k(predictions, k).indices
    return _rate_at_top_k(
        stem, labels, chosen, k, class_id, weights, metrics_collections, updates_collections, name
    )


precision_at_top_k = partial(_rate_at_top_k, "precision")
recall_at_top_k = partial(_rate_at_top_k, "recall")
precision_at_k = partial(_rate_at_k, "precision")
recall_at_k = partial(_rate_at_k, "recall")


def average_precision_at_k(
    labels: Any,
    predictions: Any,
    k: int,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> Metric:
    """Dense labels outside the range of the classes are padding."""
    if k < 1:
        raise ValueError(f"k must be at least 1, got {k}.")
    with name_scope(name, _title("average_precision", k, None), [predictions, weights]) as scope:
        predictions = convert_to_tensor(predictions)
        chosen, weights = _as_table(sorting.top_k(predictions, k).indices, weights)
        count = shaping.size(weights)
        wanted = _entries(labels, count)

        def per_example(x: Tensor) -> Tensor:
            return segments.unsorted_segment_sum(cast(x, dtypes.float64), wanted.examples, count)

        matches = logic.equal(gather(chosen, wanted.examples), wanted.classes[:, None])
        hits = arithmetic.minimum(per_example(matches), 1)
        precisions = cumulative.cumsum(hits, 1) / filling.range(1, k + 1, dtype=dtypes.float64)
        classes = shaping.shape(predictions, out_type=dtypes.int64)[-1]
        is_label = (wanted.classes >= 0) & (wanted.classes < classes)
        if isinstance(labels, SparseTensor | SparseTensorValue):
            # As in TensorFlow, these form a set, in which all the strays count as one label.
            tidied = logic.select_v2(wanted.classes < classes, wanted.classes, -1)
            is_label = _Entries(wanted.examples, tidied).is_new()
        averages = reduce_sum(precisions * hits, 1) / arithmetic.minimum(per_example(is_label), k)
        most = running_total("max_1", reduce_sum(weights))
        total = running_total("total", reduce_sum(averages * weights))
        return collected(
            derived(division.div_no_nan, [total, most], ["mean", scope]),
            metrics_collections,
            updates_collections,
        )
