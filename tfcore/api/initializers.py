"""Initialisers: callables that build a variable's first value from its shape."""

import inspect
import math
from typing import Any, Self

import numpy as np

from tfcore.graph import dtypes
from tfcore.graph.constant import constant
from tfcore.graph.dtypes import DType
from tfcore.graph.shapes import TensorShape
from tfcore.graph.tensor import Tensor
from tfcore.ops import decompositions, diagonals, elementary, filling, random, shaping, slicing

# The standard deviation of a standard normal that is cut off at -2 and 2.
_TRUNCATED_STDDEV = 0.87962566103423978


class Initializer:
    """A subclass keeps each argument of its constructor in an attribute of the same name."""

    dtype: DType

    def __call__(self, shape: Any, dtype: Any = None, partition_info: Any = None) -> Tensor:
        """`partition_info.full_shape` is the whole variable's shape, if this is a part of one."""
        dtype = self.dtype if dtype is None else dtypes.as_dtype(dtype).base_dtype
        return self._build(shape, dtype, getattr(partition_info, "full_shape", shape))

    def _build(self, shape: Any, dtype: DType, full_shape: Any) -> Tensor:
        raise NotImplementedError

    def get_config(self) -> dict[str, Any]:
        names = inspect.signature(type(self)).parameters
        config = {name: getattr(self, name) for name in names if hasattr(self, name)}
        return {k: v.name if isinstance(v, DType) else v for k, v in config.items()}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**config)


def _floating(dtype: Any) -> DType:
    found = dtypes.as_dtype(dtype)
    if not found.is_floating:
        raise ValueError(f"Expected floating point type, got {found}.")
    return found


def _sizes(shape: Any) -> list[int]:
    return list(map(int, TensorShape(shape)))


class Zeros(Initializer):
    def __init__(self, dtype: Any = dtypes.float32) -> None:
        self.dtype = dtypes.as_dtype(dtype)

    def _build(self, shape: Any, dtype: DType, full_shape: Any) -> Tensor:
        return filling.zeros(shape, dtype)


class Ones(Initializer):
    def __init__(self, dtype: Any = dtypes.float32) -> None:
        self.dtype = dtypes.as_dtype(dtype)

    def _build(self, shape: Any, dtype: DType, full_shape: Any) -> Tensor:
        return filling.ones(shape, dtype)


class Constant(Initializer):
    def __init__(
        self, value: Any = 0, dtype: Any = dtypes.float32, verify_shape: bool = False
    ) -> None:
        if not (np.isscalar(value) or isinstance(value, (list, tuple, np.ndarray))):
            raise TypeError(
                f"Invalid type for initial value: {type(value)} (expected Python scalar, list or "
                "tuple of values, or numpy.ndarray)."
            )
        self.value = value
        self.dtype = dtypes.as_dtype(dtype)
        self._verify_shape = verify_shape

    def __call__(
        self,
        shape: Any,
        dtype: Any = None,
        partition_info: Any = None,
        verify_shape: bool | None = None,
    ) -> Tensor:
        verify = self._verify_shape if verify_shape is None else verify_shape
        dtype = self.dtype if dtype is None else dtype
        return constant(self.value, dtype, shape, verify_shape=verify)


class RandomUniform(Initializer):
    def __init__(
        self,
        minval: Any = 0,
        maxval: Any = None,
        seed: int | None = None,
        dtype: Any = dtypes.float32,
    ) -> None:
        self.minval = minval
        self.maxval = maxval
        self.seed = seed
        self.dtype = dtypes.as_dtype(dtype)

    def _build(self, shape: Any, dtype: DType, full_shape: Any) -> Tensor:
        return random.random_uniform(shape, self.minval, self.maxval, dtype, self.seed)


class _Normal(Initializer):
    def __init__(
        self,
        mean: Any = 0.0,
        stddev: Any = 1.0,
        seed: int | None = None,
        dtype: Any = dtypes.float32,
    ) -> None:
        self.mean = mean
        self.stddev = stddev
        self.seed = seed
        self.dtype = _floating(dtype)


class RandomNormal(_Normal):
    def _build(self, shape: Any, dtype: DType, full_shape: Any) -> Tensor:
        return random.random_normal(shape, self.mean, self.stddev, dtype, self.seed)


class TruncatedNormal(_Normal):
    def _build(self, shape: Any, dtype: DType, full_shape: Any) -> Tensor:
        return random.truncated_normal(shape, self.mean, self.stddev, dtype, self.seed)


class UniformUnitScaling(Initializer):
    def __init__(
        self, factor: float = 1.0, seed: int | None = None, dtype: Any = dtypes.float32
    ) -> None:
        self.factor = factor
        self.seed = seed
        self.dtype = _floating(dtype)

    def _build(self, shape: Any, dtype: DType, full_shape: Any) -> Tensor:
        limit = math.sqrt(3 / max(1, math.prod(_sizes(full_shape)[:-1]))) * self.factor
        return random.random_uniform(shape, -limit, limit, dtype, self.seed)


def fans(shape: Any) -> tuple[int, int]:
    """How many inputs reach each output of a weight tensor, and how many outputs each input."""
    sizes = _sizes(shape)
    if len(sizes) < 2:
        return math.prod(sizes), math.prod(sizes)
    window = math.prod(sizes[:-2])
    return window * sizes[-2], window * sizes[-1]


class VarianceScaling(Initializer):
    def __init__(
        self,
        scale: float = 1.0,
        mode: str = "fan_in",
        distribution: str = "truncated_normal",
        seed: int | None = None,
        dtype: Any = dtypes.float32,
    ) -> None:
        if scale <= 0:
            raise ValueError(f"`scale` must be positive, got {scale}.")
        if mode not in ("fan_in", "fan_out", "fan_avg"):
            raise ValueError(f"`mode` must be fan_in, fan_out or fan_avg, got {mode!r}.")
        known = "normal", "truncated_normal", "untruncated_normal", "uniform"
        if distribution.lower() not in known:
            raise ValueError(f"`distribution` must be one of {known}, got {distribution!r}.")
        self.scale = scale
        self.mode = mode
        self.distribution = distribution.lower()
        self.seed = seed
        self.dtype = _floating(dtype)

    def variance(self, shape: Any) -> float:
        fan_in, fan_out = fans(shape)
        fan = {"fan_in": fan_in, "fan_out": fan_out, "fan_avg": (fan_in + fan_out) / 2}[self.mode]
        return self.scale / max(1, fan)

    def _build(self, shape: Any, dtype: DType, full_shape: Any) -> Tensor:
        variance = self.variance(full_shape)
        if self.distribution == "uniform":
            limit = math.sqrt(3 * variance)
            return random.random_uniform(shape, -limit, limit, dtype, self.seed)
        if self.distribution == "untruncated_normal":
            return random.random_normal(shape, 0.0, math.sqrt(variance), dtype, self.seed)
        stddev = math.sqrt(variance) / _TRUNCATED_STDDEV
        return random.truncated_normal(shape, 0.0, stddev, dtype, self.seed)


class GlorotUniform(VarianceScaling):
    def __init__(self, seed: int | None = None, dtype: Any = dtypes.float32) -> None:
        super().__init__(1.0, "fan_avg", "uniform", seed, dtype)


class GlorotNormal(VarianceScaling):
    def __init__(self, seed: int | None = None, dtype: Any = dtypes.float32) -> None:
        super().__init__(1.0, "fan_avg", "truncated_normal", seed, dtype)


def he_normal(seed: int | None = None) -> VarianceScaling:
    return VarianceScaling(2.0, "fan_in", "truncated_normal", seed)


def he_uniform(seed: int | None = None) -> VarianceScaling:
    return VarianceScaling(2.0, "fan_in", "uniform", seed)


def lecun_normal(seed: int | None = None) -> VarianceScaling:
    return VarianceScaling(1.0, "fan_in", "truncated_normal", seed)


def lecun_uniform(seed: int | None = None) -> VarianceScaling:
    return VarianceScaling(1.0, "fan_in", "uniform", seed)


class Orthogonal(Initializer):
    def __init__(
        self, gain: float = 1.0, seed: int | None = None, dtype: Any = dtypes.float32
    ) -> None:
        self.gain = gain
        self.seed = seed
        self.dtype = _floating(dtype)

    def _build(self, shape: Any, dtype: DType, full_shape: Any) -> Tensor:
        sizes = _sizes(shape)
        if len(sizes) < 2:
            raise ValueError(f"An orthogonal initializer needs rank 2 or more, got shape {sizes}.")
        rows, columns = math.prod(sizes[:-1]), sizes[-1]
        tall = max(rows, columns), min(rows, columns)
        q, r = decompositions.qr(random.random_normal(tall, dtype=dtype, seed=self.seed))
        # With the diagonal of r made positive, q is unique and uniformly distributed.
        q *= elementary.sign(diagonals.diag_part(r))
        if rows < columns:
            q = shaping.matrix_transpose(q)
        return self.gain * shaping.reshape(q, sizes)


class Identity(Initializer):
    def __init__(self, gain: float = 1.0, dtype: Any = dtypes.float32) -> None:
        self.gain = gain
        self.dtype = _floating(dtype)

    def __call__(self, shape: Any, dtype: Any = None, partition_info: Any = None) -> Tensor:
        sizes = _sizes(getattr(partition_info, "full_shape", shape))
        if len(sizes) != 2:
            raise ValueError(f"An identity initializer needs a matrix, got shape {sizes}.")
        matrix = diagonals.eye(sizes[0], sizes[1], dtype=self.dtype if dtype is None else dtype)
        if partition_info is not None:
            matrix = slicing.slice(matrix, partition_info.var_offset, shape)
        return self.gain * matrix
