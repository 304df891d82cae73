"""The rule by which losses and metrics take their `weights`."""

from typing import Any

from tfcore.graph import dtypes
from tfcore.graph.dtypes import DType
from tfcore.graph.tensor import Tensor
from tfcore.ops import padding, shaping
from tfcore.ops.casting import cast


def spread_weights(weights: Any, values: Tensor, dtype: DType = dtypes.float32) -> Tensor:
    """A weight for each value."""
    weights = cast(weights, dtype)
    given, wanted = weights.static_shape, values.static_shape
    if given and wanted is not None:
        fits = (a in (None, 1) or b in (None, a) for a, b in zip(given, wanted))
        if len(given) != len(wanted) or not all(fits):
            raise ValueError(
                f"weights of shape {weights.shape} can not be broadcast to values of shape "
                f"{values.shape}: they must be a scalar, or have the same rank."
            )
    return padding.broadcast_to(weights, shaping.shape(values))
