"""Choosing among overlapping bounding boxes."""

from typing import Any

import numpy as np

from tfcore.graph import dtypes, static
from tfcore.graph.conversion import convert_to_tensor
from tfcore.graph.defaults import name_scope
from tfcore.graph.domain import Draw
from tfcore.graph.opdef import Example, HostOp, no_gradient
from tfcore.graph.static import Spec, StaticShape
from tfcore.graph.tensor import Tensor


class NonMaxSuppressionV3(
    HostOp,
    signature="boxes: T, scores: T, max_output_size: int32, iou_threshold: T_threshold, "
    "score_threshold: T_threshold -> selected_indices: int32",
    T={dtypes.float32},
    T_threshold={dtypes.float32},
):
    gradient = no_gradient

    def infer(self, boxes: Spec, scores: Spec, *limits: Spec) -> StaticShape:
        (count,) = static.with_rank(scores.shape, 1)
        static.merge(boxes.shape, (count, 4))
        for limit in limits:
            static.with_rank(limit.shape, 0)
        return (None,)

    def run(
        self, context: Any, boxes: Any, scores: Any, most: Any, overlap: Any, lowest: Any
    ) -> np.ndarray:
        if not 0 <= overlap <= 1:
            raise ValueError(f"needs an iou_threshold in [0, 1], got {overlap}")
        corners = boxes.reshape(-1, 2, 2)
        lows, highs = corners.min(1), corners.max(1)
        areas = (highs - lows).prod(1)
        remaining = np.argsort(-scores, kind="stable")
        remaining = remaining[scores[remaining] > lowest]
        chosen: list[int] = []
        while len(remaining) and len(chosen) < most:
            best, remaining = remaining[0], remaining[1:]
            chosen.append(best)
            sides = np.minimum(highs[best], highs[remaining]) - np.maximum(
                lows[best], lows[remaining]
            )
            shared = np.maximum(sides, 0).prod(1)
            union = areas[best] + areas[remaining] - shared
            remaining = remaining[shared / np.where(union > 0, union, 1) <= overlap]
        return np.array(chosen, np.int32)

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        count = draw.integer(0, 12)
        scores = np.array(draw.permutation(count), np.float32)
        limits = [np.array(draw.choice(x), np.float32) for x in ([0.47, 0.09], [-np.inf, 2.5])]
        corners = draw.moderate((count, 2)).round()
        boxes = np.hstack([corners, corners + draw.tensor((count, 2), low=1, high=4).round()])
        most = np.array(draw.integer(0, 12), np.int32)
        return cls(), boxes, scores, most, *limits


def non_max_suppression(
    boxes: Any,
    scores: Any,
    max_output_size: Any,
    iou_threshold: Any = 0.5,
    score_threshold: Any = -np.inf,
    name: str | None = None,
) -> Tensor:
    with name_scope(name, "non_max_suppression", [boxes, scores]):
        op = NonMaxSuppressionV3()
        limits = (convert_to_tensor(x, dtypes.float32) for x in (iou_threshold, score_threshold))
        return op(boxes, scores, max_output_size, *limits)
