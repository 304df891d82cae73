"""The Levenshtein distance between the sequences that two sparse tensors hold."""

from collections import defaultdict
from typing import Any

import numpy as np

from tfcore.graph import dtypes, static
from tfcore.graph.domain import Draw
from tfcore.graph.opdef import Example, HostOp, no_gradient
from tfcore.graph.static import Spec, StaticShape
from tfcore.graph.tensor import Tensor
from tfcore.ops import sparse_layout


def _levenshtein(first: np.ndarray, second: np.ndarray) -> int:
    shorter, longer = sorted((first, second), key=len)
    row = steps = np.arange(len(longer) + 1)
    for item in shorter:
        reached = row + 1
        np.minimum(reached[1:], row[:-1] + (longer != item), out=reached[1:])
        # Insertions carry along the row, at a cost of one a step.
        row = np.minimum.accumulate(reached - steps) + steps
    return int(row[-1])


def _sequences(indices: np.ndarray, shape: np.ndarray) -> dict[tuple[int, ...], list[int]]:
    """For each place in the leading axes, its entries in order."""
    if (outside := indices[((indices < 0) | (indices >= shape))[:, :-1].any(1)]).size:
        raise ValueError(f"got the index {outside[0].tolist()}, outside the shape {shape.tolist()}")
    places, found = indices[:, :-1].tolist(), defaultdict(list)
    for at in np.argsort(indices[:, -1], kind="stable").tolist():
        found[tuple(places[at])].append(at)
    return found


class EditDistance(
    HostOp,
    signature="hypothesis_indices: int64, hypothesis_values: T, hypothesis_shape: int64, "
    "truth_indices: int64, truth_values: T, truth_shape: int64 -> output: float32",
    T=dtypes.REALS | {dtypes.string},
):
    normalize: bool = True

    value_inputs = ("hypothesis_shape", "truth_shape")
    gradient = no_gradient

    def infer(self, *parts: Spec) -> StaticShape:
        guessed, true = (sparse_layout.count_and_rank(*x)[1] for x in (parts[:3], parts[3:]))
        rank = static.merge_sizes(guessed, true, "ranks")
        if rank is not None and rank < 2:
            raise ValueError(f"needs sparse tensors of rank 2 or more, got rank {rank}")
        first, second = parts[2].value, parts[5].value
        if first is None or second is None:
            return None if rank is None else (None,) * (rank - 1)
        return tuple(np.maximum(first, second)[:-1].tolist())

    def run(self, context: Any, *parts: np.ndarray) -> np.ndarray:
        guesses, truths = _sequences(parts[0], parts[2]), _sequences(parts[3], parts[5])
        result = np.zeros(np.maximum(parts[2], parts[5])[:-1], np.float32)
        # Equal values get equal numbers, so that strings and numbers compare alike.
        codes = np.unique(np.concatenate([parts[1], parts[4]]), return_inverse=True)[1]
        guessed, true = np.split(codes, [len(parts[1])])
        for place in {*guesses, *truths}:
            truth = true[truths[place]]
            distance = _levenshtein(guessed[guesses[place]], truth)
            scale = len(truth) if self.normalize else 1
            result[place] = distance / scale if scale else np.inf
        return result

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        parts, rank = [], draw.integer(2, 3)
        for _ in range(2):
            sizes = tuple(draw.integer(1, 4) for _ in range(rank))
            indices, values, shape = sparse_layout.draw_entries(draw, sizes)
            pool = draw.moderate((3,))
            parts += [indices, pool[[draw.integer(0, 2) for _ in values]], shape]
        return cls(normalize=draw.boolean()), *parts


def edit_distance(
    hypothesis: Any, truth: Any, normalize: bool = True, name: str | None = "edit_distance"
) -> Tensor:
    parts = [*sparse_layout.as_sparse(hypothesis).parts, *sparse_layout.as_sparse(truth).parts]
    return EditDistance(normalize=bool(normalize))(*parts, name=name)
