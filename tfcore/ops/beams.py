"""`gather_tree`: whole sequences from the steps of a beam search."""

from typing import Any

import numpy as np

from tfcore.graph import dtypes, static
from tfcore.graph.domain import Draw
from tfcore.graph.opdef import Example, HostOp, no_gradient
from tfcore.graph.static import Spec, StaticShape
from tfcore.graph.tensor import Tensor


class GatherTree(
    HostOp,
    signature="step_ids: T, parent_ids: T, max_sequence_lengths: int32, end_token: T -> beams: T",
    T={dtypes.int32},
):
    gradient = no_gradient

    def infer(self, ids: Spec, parents: Spec, lengths: Spec, end_token: Spec) -> StaticShape:
        static.with_rank(end_token.shape, 0)
        (batch,) = static.with_rank(lengths.shape, 1)
        return static.merge(ids.shape, parents.shape, (None, batch, None))

    def run(
        self, context: Any, ids: np.ndarray, parents: np.ndarray, lengths: np.ndarray, end: Any
    ) -> np.ndarray:
        steps, batch, width = ids.shape
        result, beams = np.full_like(ids, end), np.tile(np.arange(width), (batch, 1))
        for time in reversed(range(steps)):
            rows = np.flatnonzero(time < lengths)[:, None]
            followed = beams[rows[:, 0]]
            if ((followed < 0) | (followed >= width)).any():
                raise ValueError(f"needs parent ids in [0, {width}), got others at step {time + 1}")
            result[time, rows[:, 0]] = ids[time, rows, followed]
            beams[rows[:, 0]] = parents[time, rows, followed]
        return np.where(np.logical_or.accumulate(result == end), end, result)

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        steps, batch, width = shape = [draw.integer(1, 4) for _ in range(3)]
        ids, parents = (draw.tensor(shape, low=0, high=top) for top in (5, width - 1))
        lengths = draw.tensor([batch], dtypes.int32, low=0, high=steps + 1)
        return cls(), ids, parents, lengths, np.array(draw.integer(0, 5), np.int32)


def gather_tree(
    step_ids: Any,
    parent_ids: Any,
    max_sequence_lengths: Any,
    end_token: Any,
    name: str | None = None,
) -> Tensor:
    """All are [time, batch, beam]. A beam holds only `end_token` after its first."""
    return GatherTree()(step_ids, parent_ids, max_sequence_lengths, end_token, name=name)
