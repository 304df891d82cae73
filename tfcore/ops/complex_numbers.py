"""Making complex numbers, and taking them apart."""

import math
from typing import Any

import numpy as np

from tfcore.graph import dtypes
from tfcore.graph.constant import constant
from tfcore.graph.conversion import convert_to_tensor
from tfcore.graph.defaults import name_scope
from tfcore.graph.domain import ROUNDED, Draw
from tfcore.graph.dtypes import COMPLEX, DType
from tfcore.graph.opdef import Example
from tfcore.graph.operation import Operation
from tfcore.graph.tensor import Tensor
from tfcore.ops import broadcasting, division, filling
from tfcore.ops.families import Binary, Unary
from tfcore.plugin import Value, composites
from tfcore.plugin import dtypes as plugin_dtypes
from tfcore.plugin import primitives as prim

_PARTS = frozenset({dtypes.float32, dtypes.float64})
arctangent2 = composites.rare_elementwise("atan2", plugin_dtypes.FLOATS, np.arctan2)


def conjugate(x: Value) -> Value:
    if x.dtype not in plugin_dtypes.COMPLEX:
        return x
    return prim.make_complex(prim.real(x), -prim.imag(x))


def magnitude(x: Value) -> Value:
    """The modulus, computed so that no square overflows."""
    across, up = prim.abs(prim.real(x)), prim.abs(prim.imag(x))
    larger, smaller = prim.maximum(across, up), prim.minimum(across, up)
    ratio = prim.select(prim.equal(larger, smaller), 1, smaller / larger)
    is_infinite = prim.equal(across, math.inf) | prim.equal(up, math.inf)
    return prim.select(is_infinite, math.inf, larger * prim.sqrt(1 + ratio * ratio))


class Complex(Binary, signature="real: T, imag: T -> out: Tout", T=_PARTS, Tout=COMPLEX):
    Tout: DType = dtypes.complex64

    def lower(self, x: Value, y: Value) -> Value:
        return prim.cast(prim.make_complex(x, y), self.Tout.numpy)

    def gradient(self, op: Operation, upstream: Tensor) -> list[Tensor]:
        return broadcasting.unbroadcast(op, real(upstream), imag(upstream))

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        return cls(Tout=_complex_dtype(draw.dtype)), *super().domain(draw)[1:]


def _complex_dtype(part: DType) -> DType:
    return dtypes.complex128 if part.base_dtype is dtypes.float64 else dtypes.complex64


def complex(real: Any, imag: Any, name: str | None = None) -> Tensor:
    with name_scope(name, "Complex", [real, imag]) as name:
        real = convert_to_tensor(real, name="real")
        return Complex(Tout=_complex_dtype(real.dtype))(real, imag, name=name)


class Conj(Unary, signature="input: T -> output: T", T=COMPLEX):
    def lower(self, x: Value) -> Value:
        return conjugate(x)

    def gradient(self, op: Operation, upstream: Tensor) -> Tensor:
        return conj(upstream)


def conj(x: Any, name: str | None = None) -> Tensor:
    """A real tensor is given back as it is."""
    x = convert_to_tensor(x, name="x")
    if x.dtype.is_floating or x.dtype.is_integer:
        return x
    return Conj()(x, name=name)


class ToReal(Unary, signature="input: T -> output: Tout", family=True, T=COMPLEX, Tout=_PARTS):
    Tout: DType = dtypes.float32

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        return cls(Tout=draw.dtype.real_dtype), draw.tensor(draw.shape())


class Real(ToReal):
    def lower(self, x: Value) -> Value:
        return prim.cast(prim.real(x), self.Tout.numpy)

    def gradient(self, op: Operation, upstream: Tensor) -> Tensor:
        return complex(upstream, 0)


def real(input: Any, name: str | None = None) -> Tensor:
    x = convert_to_tensor(input, name="input")
    return Real(Tout=x.dtype.real_dtype)(x, name=name) if x.dtype.is_complex else x


class Imag(ToReal):
    def lower(self, x: Value) -> Value:
        return prim.cast(prim.imag(x), self.Tout.numpy)

    def gradient(self, op: Operation, upstream: Tensor) -> Tensor:
        return complex(constant(0, upstream.dtype), upstream)


def imag(input: Any, name: str | None = None) -> Tensor:
    x = convert_to_tensor(input, name="input")
    if not x.dtype.is_complex:
        return filling.zeros_like(x, name=name)
    return Imag(Tout=x.dtype.real_dtype)(x, name=name)


class Angle(ToReal):
    tolerance = ROUNDED

    def lower(self, x: Value) -> Value:
        return prim.cast(arctangent2(prim.imag(x), prim.real(x)), self.Tout.numpy)

    def gradient(self, op: Operation, upstream: Tensor) -> Tensor:
        return complex(constant(0, upstream.dtype), upstream) / conj(op.inputs[0])


def angle(input: Any, name: str | None = None) -> Tensor:
    x = convert_to_tensor(input, name="input")
    if not x.dtype.is_complex:
        # As in TensorFlow, even for a negative number.
        return filling.zeros_like(x, name=name)
    return Angle(Tout=x.dtype.real_dtype)(x, name=name)


class ComplexAbs(ToReal, signature="x: T -> y: Tout"):
    tolerance = ROUNDED

    def lower(self, x: Value) -> Value:
        return prim.cast(magnitude(x), self.Tout.numpy)

    def gradient(self, op: Operation, upstream: Tensor) -> Tensor:
        return division.div_no_nan(complex(upstream, 0) * op.inputs[0], complex(op.outputs[0], 0))
