"""Losses over many classes that look only at the true ones and a sample of the rest."""

from typing import Any

from tfcore.api.nn import cross_entropy
from tfcore.api.nn.embeddings import embedding_lookup
from tfcore.graph import dtypes
from tfcore.graph.conversion import convert_to_tensor
from tfcore.graph.defaults import name_scope
from tfcore.graph.tensor import Tensor
from tfcore.ops import (
    basic,
    candidates,
    elementary,
    filling,
    joining,
    logic,
    masking,
    matmul,
    shaping,
)
from tfcore.ops.casting import cast
from tfcore.ops.reductions import reduce_any, reduce_sum

_IMPOSSIBLE = -float(dtypes.float32.max)


def _matches(true_classes: Tensor, sampled: Tensor) -> Tensor:
    """As [batch, true classes, sampled classes]."""
    return logic.equal(shaping.expand_dims(true_classes, -1), sampled)


def compute_accidental_hits(
    true_classes: Any,
    sampled_candidates: Any,
    num_true: int,
    seed: int | None = None,
    name: str | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """The row and the place in the sample of each true class there, and a logit to cancel it."""
    with name_scope(name, "ComputeAccidentalHits", [true_classes, sampled_candidates]):
        true_classes = convert_to_tensor(true_classes, dtypes.int64)
        true_classes.shape.assert_is_compatible_with([None, num_true])
        hits = masking.where(_matches(true_classes, sampled_candidates))
        rows = cast(hits[:, 0], dtypes.int32)
        return rows, hits[:, 2], filling.fill(shaping.shape(rows), _IMPOSSIBLE)


def _logits_and_targets(
    weights: Any,
    biases: Any,
    labels: Any,
    inputs: Any,
    num_sampled: int,
    num_classes: int,
    num_true: int,
    sampled_values: Any,
    remove_accidental_hits: bool,
    partition_strategy: str,
    seed: int | None,
) -> tuple[Tensor, Tensor]:
    """Each row has its true classes first. Logits are corrected for how often a class is drawn."""
    inputs, labels = convert_to_tensor(inputs), cast(labels, dtypes.int64)
    dtype = inputs.dtype.base_dtype
    if sampled_values is None:
        sampled_values = candidates.log_uniform_candidate_sampler(
            labels, num_true, num_sampled, True, num_classes, seed
        )
    sampled, true_counts, sampled_counts = map(basic.stop_gradient, sampled_values)
    sampled, labels = cast(sampled, dtypes.int64), shaping.reshape(labels, [-1, num_true])

    def score_parts(ids: Tensor, counts: Tensor) -> tuple[Tensor, Tensor]:
        rows, offsets = (
            cast(embedding_lookup(table, ids, partition_strategy), dtype)
            for table in (weights, biases)
        )
        offsets = shaping.reshape(offsets, shaping.shape(ids))
        return rows, offsets - cast(elementary.log(counts), dtype)

    rows, offsets = score_parts(labels, true_counts)
    true_logits = reduce_sum(shaping.expand_dims(inputs, 1) * rows, -1) + offsets
    rows, offsets = score_parts(sampled, sampled_counts)
    sampled_logits = matmul.matmul(inputs, rows, transpose_b=True) + offsets
    if remove_accidental_hits:
        is_hit = reduce_any(_matches(labels, sampled), 1)
        sampled_logits += cast(is_hit, dtype) * max(_IMPOSSIBLE, float(dtype.min))
    targets = [filling.ones_like(true_logits) / num_true, filling.zeros_like(sampled_logits)]
    return joining.concat([true_logits, sampled_logits], 1), joining.concat(targets, 1)


def nce_loss(
    weights: Any,
    biases: Any,
    labels: Any,
    inputs: Any,
    num_sampled: int,
    num_classes: int,
    num_true: int = 1,
    sampled_values: Any = None,
    remove_accidental_hits: bool = False,
    partition_strategy: str = "mod",
    name: str | None = "nce_loss",
) -> Tensor:
    with name_scope(name, "nce_loss", [inputs, labels]):
        sampling = (num_sampled, num_classes, num_true, sampled_values, remove_accidental_hits)
        logits, targets = _logits_and_targets(
            weights, biases, labels, inputs, *sampling, partition_strategy, None
        )
        losses = cross_entropy.sigmoid_cross_entropy_with_logits(labels=targets, logits=logits)
        return reduce_sum(losses, 1)


def sampled_softmax_loss(
    weights: Any,
    biases: Any,
    labels: Any,
    inputs: Any,
    num_sampled: int,
    num_classes: int,
    num_true: int = 1,
    sampled_values: Any = None,
    remove_accidental_hits: bool = True,
    partition_strategy: str = "mod",
    name: str | None = "sampled_softmax_loss",
    seed: int | None = None,
) -> Tensor:
    with name_scope(name, "sampled_softmax_loss", [inputs, labels]):
        sampling = (num_sampled, num_classes, num_true, sampled_values, remove_accidental_hits)
        logits, targets = _logits_and_targets(
            weights, biases, labels, inputs, *sampling, partition_strategy, seed
        )
        return cross_entropy.softmax_cross_entropy_with_logits_v2(targets, logits)
