"""Special functions: error, gamma, beta, zeta and Bessel."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import ml_dtypes
import numpy as np

from tfcore.graph import dtypes, static
from tfcore.graph.constant import constant
from tfcore.graph.conversion import convert_to_tensor
from tfcore.graph.defaults import name_scope
from tfcore.graph.domain import EXACT, Draw, Tolerance
from tfcore.graph.dtypes import FLOATS
from tfcore.graph.opdef import Example, Op
from tfcore.graph.operation import Operation
from tfcore.graph.static import Spec, StaticShape
from tfcore.graph.tensor import Tensor
from tfcore.ops import arithmetic, basic, broadcasting, elementary, filling, logic, reductions
from tfcore.ops.families import Binary
from tfcore.ops.functions import HostFunction
from tfcore.plugin import Primitive, Value, composites, values
from tfcore.plugin import dtypes as plugin_dtypes
from tfcore.plugin import primitives as prim

_WIDE_FLOATS = frozenset({dtypes.float32, dtypes.float64})
_APPROXIMATED = Tolerance(64, "libraries use different series, which cancel near a root", floor=1)

# Least-squares fits, highest power first, that give float32 erf within one epsilon.
# erf(x) / x - 1, in powers of x * x, for x below 1:
_ERF_NEAR_ZERO = (
    7.93342246e-05,
    -0.000803482799,
    0.00519121661,
    -0.0268553987,
    0.112836257,
    -0.376126299,
    0.128379167,
)
# log(erfc(x)), in powers of x - 1, for x from 1 to 4. Beyond that, erf rounds to 1.
_LOG_ERFC = (
    -1.81733086e-05,
    0.000269120483,
    -0.00196865118,
    0.010004368,
    -0.0415442041,
    -0.843110921,
    -2.63896726,
    -1.84960551,
)


def _from_scipy(name: str, formula: Callable[..., Any]) -> Callable[..., Value]:
    """An optional primitive, computed on the host in float64 as `formula(scipy.special, ...)`."""

    def kernel(*arrays: np.ndarray) -> np.ndarray:
        import scipy.special

        result = formula(scipy.special, *(array.astype(np.float64) for array in arrays))
        return np.asarray(result, arrays[0].dtype)

    return composites.rare_elementwise(name, plugin_dtypes.FLOATS, kernel)


def _polynomial(coefficients: Sequence[float], x: Value) -> Value:
    total = values.constant(coefficients[0], x.dtype)
    for coefficient in coefficients[1:]:
        total = total * x + coefficient
    return total


_precise_erf = _from_scipy("precise_erf", lambda scipy, x: scipy.erf(x))


def _expand_erf(x: Value) -> Value:
    if x.dtype != np.float32:
        return _precise_erf(x)
    size = prim.minimum(prim.abs(x), 4)
    near = x + x * _polynomial(_ERF_NEAR_ZERO, size * size)
    far = 1 - prim.exp(_polynomial(_LOG_ERFC, size - 1))
    return prim.select(size < 1, near, prim.select(x < 0, -far, far))


_ERF = Primitive("erf", plugin_dtypes.FLOATS, "elementwise", required=False, expand=_expand_erf)


def _gaussian_slope(x: Tensor) -> Tensor:
    return 2 / math.sqrt(math.pi) * elementary.exp(-(x * x))


class Erf(HostFunction, T=FLOATS):
    compute = functools.partial(values.elementwise, _ERF)

    def derivative(self, x: Tensor, y: Tensor) -> Tensor:
        return _gaussian_slope(x)


def erf(x: Any, name: str | None = None) -> Tensor:
    return arithmetic.keeping_sparsity(Erf(), x, name)


class Erfc(HostFunction, T=FLOATS):
    compute = _from_scipy("erfc", lambda scipy, x: scipy.erfc(x))
    tolerance = Tolerance(512, "in the tail, the rounding of x * x is magnified by exp")

    def derivative(self, x: Tensor, y: Tensor) -> Tensor:
        return -_gaussian_slope(x)


def erfc(x: Any, name: str | None = None) -> Tensor:
    return Erfc()(x, name=name)


class Lgamma(HostFunction, T=FLOATS):
    compute = _from_scipy(
        "lgamma", lambda scipy, x: np.where(np.isinf(x), np.inf, scipy.gammaln(x))
    )
    tolerance = _APPROXIMATED

    def derivative(self, x: Tensor, y: Tensor) -> Tensor:
        return digamma(x)


def lgamma(x: Any, name: str | None = None) -> Tensor:
    return Lgamma()(x, name=name)


def lbeta(x: Any, name: str | None = None) -> Tensor:
    """The logarithm of the multivariate beta function of the last axis."""
    with name_scope(name, "lbeta", [x]):
        x = convert_to_tensor(x, name="x")
        return reductions.reduce_sum(lgamma(x), -1) - lgamma(reductions.reduce_sum(x, -1))


def _is_pole(x: np.ndarray) -> np.ndarray:
    return (x <= 0) & (x == np.floor(x))


class Digamma(HostFunction, T=FLOATS):
    compute = _from_scipy("digamma", lambda scipy, x: np.where(_is_pole(x), np.inf, scipy.psi(x)))
    tolerance = _APPROXIMATED

    def derivative(self, x: Tensor, y: Tensor) -> Tensor:
        return polygamma(constant(1, x.dtype), x)

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        # Whole numbers from zero down are poles. Close beside one, no library is accurate.
        shape = draw.shape()
        if draw.boolean():
            return cls(), draw.tensor(shape, low=0.01, high=100)
        return cls(), np.asarray(np.round(draw.moderate(shape) * 4) / 4, draw.dtype.numpy)


def digamma(x: Any, name: str | None = None) -> Tensor:
    return Digamma()(x, name=name)


class BesselI0e(HostFunction, T=FLOATS):
    compute = _from_scipy("bessel_i0e", lambda scipy, x: scipy.i0e(x))
    tolerance = Tolerance(16, "libraries sum series of different lengths")

    def derivative(self, x: Tensor, y: Tensor) -> Tensor:
        return bessel_i1e(x) - elementary.sign(x) * y


def bessel_i0e(x: Any, name: str | None = None) -> Tensor:
    return BesselI0e()(x, name=name)


class BesselI1e(BesselI0e):
    compute = _from_scipy("bessel_i1e", lambda scipy, x: scipy.i1e(x))

    def derivative(self, x: Tensor, y: Tensor) -> Tensor:
        is_clear = elementary.abs(x) > ml_dtypes.finfo(x.dtype.numpy).eps
        safe = logic.select_v2(is_clear, x, 1)
        slope = bessel_i0e(safe) - y * (elementary.sign(safe) + 1 / safe)
        return logic.select_v2(is_clear, slope, 0.5)


def bessel_i1e(x: Any, name: str | None = None) -> Tensor:
    return BesselI1e()(x, name=name)


def bessel_i0(x: Any, name: str | None = None) -> Tensor:
    with name_scope(name, "bessel_i0", [x]):
        return elementary.exp(elementary.abs(x)) * bessel_i0e(x)


def bessel_i1(x: Any, name: str | None = None) -> Tensor:
    with name_scope(name, "bessel_i1", [x]):
        return elementary.exp(elementary.abs(x)) * bessel_i1e(x)


class BinaryHostFunction(Binary, signature="a: T, x: T -> z: T", family=True, T=_WIDE_FLOATS):
    compute: ClassVar[Callable[..., Value]]
    tolerance = _APPROXIMATED

    def lower(self, first: Value, second: Value) -> Value:
        return type(self).compute(first, second)

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        shape = draw.shape()
        return cls(), *(draw.tensor(draw.broadcastable(shape), low=1.125, high=8) for _ in range(2))


def _igamma_slope_in_a(scipy: Any, a: np.ndarray, x: np.ndarray) -> np.ndarray:
    """By a nine-point difference, on whichever tail is smaller and so keeps its digits."""
    # The longer the step, the less rounding counts. Far out in a tail the function changes faster.
    step = np.minimum(a, np.sqrt(a)) / (32 * np.clip(np.abs(np.log(x / a)), 1, 32))

    def tail(offset: int) -> np.ndarray:
        moved = a + offset * step
        return np.where(x > a, -scipy.gammaincc(moved, x), scipy.gammainc(moved, x))

    weights = enumerate((4 / 5, -1 / 5, 4 / 105, -1 / 280), start=1)
    return sum(weight * (tail(offset) - tail(-offset)) for offset, weight in weights) / step


class IgammaGradA(BinaryHostFunction):
    compute = _from_scipy("igamma_grad_a", _igamma_slope_in_a)
    tolerance = Tolerance(2048, "a finite difference keeps 13 of float64's digits", floor=1)


class Igamma(BinaryHostFunction):
    compute = _from_scipy(
        "igamma", lambda scipy, a, x: np.where(a > 0, scipy.gammainc(a, x), np.nan)
    )

    def gradient(self, op: Operation, upstream: Tensor) -> list[Tensor]:
        a, x = op.inputs
        density = elementary.exp(elementary.xlogy(a - 1, x) - x - lgamma(a))
        return broadcasting.unbroadcast(op, upstream * IgammaGradA()(a, x), upstream * density)


def igamma(a: Any, x: Any, name: str | None = None) -> Tensor:
    return Igamma()(a, x, name=name)


class Igammac(Igamma):
    compute = _from_scipy(
        "igammac", lambda scipy, a, x: np.where(a > 0, scipy.gammaincc(a, x), np.nan)
    )

    def gradient(self, op: Operation, upstream: Tensor) -> list[Tensor]:
        return super().gradient(op, -upstream)


def igammac(a: Any, x: Any, name: str | None = None) -> Tensor:
    return Igammac()(a, x, name=name)


class Zeta(BinaryHostFunction, signature="x: T, q: T -> z: T"):
    compute = _from_scipy("zeta", lambda scipy, x, q: scipy.zeta(x, q))

    def gradient(self, op: Operation, upstream: Tensor) -> list[Tensor | None]:
        x, q = basic.stop_gradient(op.inputs[0]), op.inputs[1]
        return [None, broadcasting.sum_like(upstream * -x * zeta(x + 1, q), q)]


def zeta(x: Any, q: Any, name: str | None = None) -> Tensor:
    return Zeta()(x, q, name=name)


def _polygamma(scipy: Any, order: np.ndarray, x: np.ndarray) -> np.ndarray:
    return np.where(order == np.floor(order), scipy.polygamma(order, x), np.nan)


class Polygamma(BinaryHostFunction):
    compute = _from_scipy("polygamma", _polygamma)

    def gradient(self, op: Operation, upstream: Tensor) -> list[Tensor | None]:
        order, x = op.inputs
        return [None, broadcasting.sum_like(upstream * polygamma(order + 1, x), x)]

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        op, order, x = super().domain(draw)
        return op, np.asarray(np.floor(order - 1), order.dtype), x


def polygamma(a: Any, x: Any, name: str | None = None) -> Tensor:
    return Polygamma()(a, x, name=name)


_betainc = _from_scipy(
    "betainc", lambda scipy, a, b, x: np.where((a > 0) & (b > 0), scipy.betainc(a, b, x), np.nan)
)


class Betainc(Op, signature="a: T, b: T, x: T -> z: T", T=_WIDE_FLOATS):
    """Each input is a scalar or has the one common shape."""

    tolerance = _APPROXIMATED

    def infer(self, *inputs: Spec) -> StaticShape:
        shapes = [spec.shape for spec in inputs if spec.shape != ()]
        return static.merge(*shapes) if shapes else ()

    def lower(self, a: Value, b: Value, x: Value) -> Value:
        return _betainc(a, b, x)

    def gradient(self, op: Operation, upstream: Tensor) -> list[Tensor | None]:
        a, b, x = op.inputs
        powers = elementary.xlogy(a - 1, x) + elementary.xlogy(b - 1, 1 - x)
        density = elementary.exp(powers - (lgamma(a) + lgamma(b) - lgamma(a + b)))
        return [None, None, broadcasting.sum_like(upstream * density, x)]

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        shape = draw.shape()
        a, b = (draw.tensor(draw.choice([shape, ()]), low=0.25, high=8) for _ in range(2))
        return cls(), a, b, draw.tensor(shape, low=0, high=1)


def betainc(a: Any, b: Any, x: Any, name: str | None = None) -> Tensor:
    return Betainc()(a, b, x, name=name)


class NextAfter(BinaryHostFunction, signature="x1: T, x2: T -> output: T"):
    compute = composites.rare_elementwise("nextafter", plugin_dtypes.FLOATS, np.nextafter)
    tolerance = EXACT

    def gradient(self, op: Operation, upstream: Tensor) -> list[Tensor]:
        return broadcasting.unbroadcast(op, upstream, filling.zeros_like(upstream))


def nextafter(x1: Any, x2: Any, name: str | None = None) -> Tensor:
    return NextAfter()(x1, x2, name=name)
