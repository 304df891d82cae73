"""The rarer circular and hyperbolic functions, which a backend need not implement."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tfcore.graph.domain import ROUNDED
from tfcore.graph.dtypes import FLOATS
from tfcore.graph.operation import Operation
from tfcore.graph.tensor import Tensor
from tfcore.ops import broadcasting, complex_numbers, elementary
from tfcore.ops.families import Binary
from tfcore.ops.functions import HostFunction
from tfcore.plugin import Value, composites
from tfcore.plugin import dtypes as plugin_dtypes


def _from_numpy(name: str, function: np.ufunc) -> Callable[..., Value]:
    return composites.rare_elementwise(name, plugin_dtypes.INEXACT, function)


class Tan(HostFunction):
    compute = _from_numpy("tan", np.tan)

    def derivative(self, x: Tensor, y: Tensor) -> Tensor:
        return 1 + y * y


def tan(x: Any, name: str | None = None) -> Tensor:
    return Tan()(x, name=name)


class Asin(HostFunction):
    compute = _from_numpy("asin", np.arcsin)

    def derivative(self, x: Tensor, y: Tensor) -> Tensor:
        return elementary.rsqrt(1 - x * x)


def asin(x: Any, name: str | None = None) -> Tensor:
    return Asin()(x, name=name)


class Acos(HostFunction):
    compute = _from_numpy("acos", np.arccos)

    def derivative(self, x: Tensor, y: Tensor) -> Tensor:
        return -elementary.rsqrt(1 - x * x)


def acos(x: Any, name: str | None = None) -> Tensor:
    return Acos()(x, name=name)


class Atan(HostFunction):
    compute = _from_numpy("atan", np.arctan)

    def derivative(self, x: Tensor, y: Tensor) -> Tensor:
        return 1 / (1 + x * x)


def atan(x: Any, name: str | None = None) -> Tensor:
    return Atan()(x, name=name)


class Atan2(Binary, signature="y: T, x: T -> z: T", T=FLOATS):
    tolerance = ROUNDED

    def lower(self, y: Value, x: Value) -> Value:
        return complex_numbers.arctangent2(y, x)

    def gradient(self, op: Operation, upstream: Tensor) -> list[Tensor]:
        y, x = op.inputs
        scale = upstream / (x * x + y * y)
        return broadcasting.unbroadcast(op, x * scale, -y * scale)


def atan2(y: Any, x: Any, name: str | None = None) -> Tensor:
    return Atan2()(y, x, name=name)


class Sinh(HostFunction):
    compute = _from_numpy("sinh", np.sinh)

    def derivative(self, x: Tensor, y: Tensor) -> Tensor:
        return cosh(x)


def sinh(x: Any, name: str | None = None) -> Tensor:
    return Sinh()(x, name=name)


class Cosh(HostFunction):
    compute = _from_numpy("cosh", np.cosh)

    def derivative(self, x: Tensor, y: Tensor) -> Tensor:
        return sinh(x)


def cosh(x: Any, name: str | None = None) -> Tensor:
    return Cosh()(x, name=name)


class Asinh(HostFunction):
    compute = _from_numpy("asinh", np.arcsinh)

    def derivative(self, x: Tensor, y: Tensor) -> Tensor:
        return 1 / cosh(y)


def asinh(x: Any, name: str | None = None) -> Tensor:
    return Asinh()(x, name=name)


class Acosh(HostFunction):
    compute = _from_numpy("acosh", np.arccosh)

    def derivative(self, x: Tensor, y: Tensor) -> Tensor:
        return 1 / sinh(y)


def acosh(x: Any, name: str | None = None) -> Tensor:
    return Acosh()(x, name=name)


class Atanh(HostFunction):
    compute = _from_numpy("atanh", np.arctanh)

    def derivative(self, x: Tensor, y: Tensor) -> Tensor:
        return 1 / (1 - x * x)


def atanh(x: Any, name: str | None = None) -> Tensor:
    return Atanh()(x, name=name)
