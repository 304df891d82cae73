"""The initialisers of `tf.contrib.layers`."""

import math
from typing import Any

from tfcore.api import initializers
from tfcore.graph import dtypes
from tfcore.graph.dtypes import DType
from tfcore.graph.tensor import Tensor
from tfcore.ops import random

# Contrib's rough allowance for the variance that truncation removes.
_TRUNCATION_ALLOWANCE = 1.3


class _VarianceScaling(initializers.VarianceScaling):
    def _build(self, shape: Any, dtype: DType, full_shape: Any) -> Tensor:
        """Each part of a partitioned variable is scaled by its own shape."""
        if not dtype.is_floating:
            raise TypeError(f"This initializer needs a floating-point dtype, got {dtype.name}.")
        if self.distribution == "uniform":
            return super()._build(shape, dtype, shape)
        stddev = math.sqrt(_TRUNCATION_ALLOWANCE * self.variance(shape))
        return random.truncated_normal(shape, 0.0, stddev, dtype, self.seed)


def variance_scaling_initializer(
    factor: float = 2.0,
    mode: str = "FAN_IN",
    uniform: bool = False,
    seed: int | None = None,
    dtype: Any = dtypes.float32,
) -> initializers.Initializer:
    if mode not in ("FAN_IN", "FAN_OUT", "FAN_AVG"):
        raise TypeError(f"mode must be FAN_IN, FAN_OUT or FAN_AVG, got {mode!r}.")
    return _VarianceScaling(factor, mode.lower(), "uniform" if uniform else "normal", seed, dtype)


def xavier_initializer(
    uniform: bool = True, seed: int | None = None, dtype: Any = dtypes.float32
) -> initializers.Initializer:
    return variance_scaling_initializer(1.0, "FAN_AVG", uniform, seed, dtype)
