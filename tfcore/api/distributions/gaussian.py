"""The normal distributions."""

import math
from typing import Any

import numpy as np

from tfcore.api.distributions.base import Parametric, RegisterKL
from tfcore.graph import dtypes
from tfcore.graph.tensor import Operand, Tensor
from tfcore.ops import arithmetic, basic, diagonals, filling, logic, random, shaping, special
from tfcore.ops.arithmetic import maximum, minimum, square
from tfcore.ops.casting import cast
from tfcore.ops.elementary import abs, exp, log, log1p, sqrt
from tfcore.ops.reductions import reduce_sum

_LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)
# Down to here erfc is far from underflow in float64. From here on, the series below is exact.
_FAR_TAIL = -30.0


def _cdf(z: Tensor) -> Tensor:
    return 0.5 * special.erfc(z * -math.sqrt(0.5))


def _log_density(z: Tensor) -> Tensor:
    return -0.5 * square(z) - _LOG_ROOT_TWO_PI


def _log_cdf(narrow: Tensor) -> Tensor:
    z = cast(narrow, dtypes.float64)
    far = minimum(z, _FAR_TAIL)
    series = arithmetic.polyval([-945.0, 105.0, -15.0, 3.0, -1.0, 1.0], 1 / square(far))
    left = log(_cdf(maximum(z, _FAR_TAIL)))
    near = logic.select(z > 0, log1p(-_cdf(-maximum(z, 0))), left)
    return cast(
        logic.select(z < _FAR_TAIL, _log_density(far) + log(series / -far), near), narrow.dtype
    )


def _quantile(narrow: Tensor) -> Tensor:
    """Newton's method on the log of the nearer tail, which is concave: it cannot overshoot."""
    p = cast(narrow, dtypes.float64)
    tail = minimum(p, 1 - p)
    target = log(logic.select_v2(tail > 0, tail, 0.5))
    z = basic.stop_gradient(-sqrt(-2 * target))
    for _ in range(6):
        reached = _log_cdf(z)
        z -= (reached - target) * exp(reached - _log_density(z))
    z = logic.select_v2(tail > 0, z, log(tail))
    return cast(logic.select(p > 0.5, -z, z), narrow.dtype)


class LocationScale(Parametric):
    """Symmetric about `loc`."""

    def __init__(
        self,
        loc: Any,
        scale: Any,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str | None = None,
    ) -> None:
        given = {"loc": loc, "scale": scale}
        self.loc, self.scale = self._adopt(
            given, "scale", validate_args, allow_nan_stats, name or type(self).__name__
        )

    def _standard(self, x: Tensor) -> Tensor:
        return (x - self.loc) / self.scale

    def _mean(self) -> Tensor:
        return self._spread(self.loc)

    def _mode(self) -> Tensor:
        return self._spread(self.loc)


class Normal(LocationScale):
    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        noise = random.random_normal(self._shape_of(n), dtype=self.dtype, seed=seed)
        return noise * self.scale + self.loc

    def _log_prob(self, x: Tensor) -> Tensor:
        return _log_density(self._standard(x)) - log(self.scale)

    def _cdf(self, x: Tensor) -> Tensor:
        return _cdf(self._standard(x))

    def _log_cdf(self, x: Tensor) -> Tensor:
        return _log_cdf(self._standard(x))

    def _survival_function(self, x: Tensor) -> Tensor:
        return _cdf(-self._standard(x))

    def _log_survival_function(self, x: Tensor) -> Tensor:
        return _log_cdf(-self._standard(x))

    def _quantile(self, p: Tensor) -> Tensor:
        return _quantile(p) * self.scale + self.loc

    def _entropy(self) -> Tensor:
        return self._spread(0.5 + _LOG_ROOT_TWO_PI + log(self.scale))

    def _stddev(self) -> Tensor:
        return self._spread(self.scale)


@RegisterKL(Normal, Normal)
def _between_normals(a: Normal, b: Normal, name: str | None = None) -> Tensor:
    ratio = square(a.scale / b.scale)
    return 0.5 * (square((a.loc - b.loc) / b.scale) + ratio - 1 - log(ratio))


class MultivariateNormalDiag(Parametric):
    """The scale of each coordinate is `scale_diag` plus `scale_identity_multiplier`, or else 1."""

    event_rank = parameter_rank = 1

    def __init__(
        self,
        loc: Any = None,
        scale_diag: Any = None,
        scale_identity_multiplier: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "MultivariateNormalDiag",
    ) -> None:
        if loc is None and scale_diag is None:
            raise ValueError("MultivariateNormalDiag needs loc or scale_diag, to know its size.")
        given = {"loc": loc, "scale_diag": scale_diag}
        if isinstance(scale_identity_multiplier, Operand):
            given["multiplier"] = shaping.expand_dims(scale_identity_multiplier, -1)
        elif scale_identity_multiplier is not None:
            given["multiplier"] = np.expand_dims(scale_identity_multiplier, -1).tolist()
        given = {key: x for key, x in given.items() if x is not None}
        tensors = dict(zip(given, self._adopt(given, "", validate_args, allow_nan_stats, name)))
        self.loc = tensors.pop("loc", None)
        with self._name_scope("coordinates"):
            zero = filling.zeros([], self.dtype)
            self._signed_scale = sum(tensors.values(), zero if tensors else zero + 1)
            center = self._spread(zero if self.loc is None else self.loc)
            self._coordinates = Normal(center, abs(self._signed_scale), validate_args)

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        noise = random.random_normal(self._shape_of(n), dtype=self.dtype, seed=seed)
        return noise * self._signed_scale + self._coordinates.loc

    def _log_prob(self, x: Tensor) -> Tensor:
        return reduce_sum(self._coordinates.log_prob(x), -1)

    def _entropy(self) -> Tensor:
        return reduce_sum(self._coordinates.entropy(), -1)

    def _mean(self) -> Tensor:
        return self._coordinates.mean()

    _mode = _mean

    def _stddev(self) -> Tensor:
        return self._coordinates.stddev()

    def _covariance(self) -> Tensor:
        return diagonals.matrix_diag(self.variance())


@RegisterKL(MultivariateNormalDiag, MultivariateNormalDiag)
def _between_vectors(
    a: MultivariateNormalDiag, b: MultivariateNormalDiag, name: str | None = None
) -> Tensor:
    return reduce_sum(_between_normals(a._coordinates, b._coordinates), -1)
