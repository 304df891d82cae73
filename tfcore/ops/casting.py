"""Changing a tensor's dtype."""

from collections.abc import Callable
from typing import Any

import ml_dtypes
import numpy as np

from tfcore.graph import dtypes, lowering, static
from tfcore.graph.composite import IndexedSlices, SparseTensor
from tfcore.graph.conversion import convert_to_tensor
from tfcore.graph.defaults import name_scope
from tfcore.graph.domain import Draw
from tfcore.graph.dtypes import ANY, INDICES, INEXACT, NUMBERS, DType
from tfcore.graph.errors import UnimplementedError
from tfcore.graph.opdef import Example, Op, no_gradient
from tfcore.graph.operation import Operation
from tfcore.graph.static import Sizes, Spec, StaticShape
from tfcore.graph.tensor import Operand, Tensor
from tfcore.ops import arithmetic
from tfcore.ops.families import Unary
from tfcore.plugin import Value, values
from tfcore.plugin import dtypes as plugin_dtypes
from tfcore.plugin import primitives as prim

# Casts of anything longer than this are not shape arithmetic.
_LONGEST_SHAPE = 32


class Cast(Unary, signature="x: SrcT -> y: DstT", SrcT=ANY, DstT=ANY):
    DstT: DType
    Truncate: bool = False

    def partial_contents(self, x: Spec) -> np.ndarray | None:
        count = static.element_count(x.shape)
        if count is None or count > _LONGEST_SHAPE or not {x.dtype, self.DstT} <= INDICES:
            return None
        return np.array(x.ints(), object).reshape(x.shape) if x.value is None else None  # type: ignore[arg-type]

    def lower(self, x: Value) -> Value:
        target = self.DstT.numpy
        if x.dtype != target and plugin_dtypes.STRING in (x.dtype, target):
            source = dtypes.as_dtype(x.dtype).name
            message = f"Cast {source} to {self.DstT.name} is not supported"
            lowering.require(values.constant(False), message, error=UnimplementedError)
            return prim.full(x.shape, b"" if target == plugin_dtypes.STRING else 0, target)
        if self.Truncate and x.dtype in plugin_dtypes.INEXACT and self.DstT in INEXACT:
            x = _without_low_bits(
                x, np.finfo(x.dtype).nmant - ml_dtypes.finfo(self.DstT.real_dtype.numpy).nmant
            )
        return prim.cast(x, target)

    def gradient(self, op: Operation, upstream: Tensor) -> Tensor | None:
        source = op.inputs[0].dtype.base_dtype
        return cast(upstream, source) if {source, self.DstT} <= INEXACT else None

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        targets = sorted(NUMBERS | {dtypes.bool}, key=int) if draw.dtype.numpy.kind != "O" else []
        op = cls(DstT=draw.choice(targets or [draw.dtype]), Truncate=draw.boolean())
        if draw.dtype in INEXACT and op.DstT.is_integer:
            # A float that does not fit may become any integer.
            return op, draw.tensor(draw.shape(), low=0 if op.DstT.is_unsigned else -127, high=127)
        return op, draw.tensor(draw.shape())


def _without_low_bits(x: Value, count: int) -> Value:
    if count <= 0:
        return x
    if x.dtype in plugin_dtypes.COMPLEX:
        return prim.make_complex(*(_without_low_bits(f(x), count) for f in (prim.real, prim.imag)))
    bits = prim.bitcast(x, f"i{x.dtype.itemsize}") & -(1 << count)
    return prim.select(prim.equal(x, x), prim.bitcast(bits, x.dtype), x)


def cast(x: Any, dtype: Any, name: str | None = None) -> Any:
    target = dtypes.as_dtype(dtype).base_dtype
    if isinstance(x, Operand) and x.dtype is target:  # type: ignore[attr-defined]
        return x
    with name_scope(name, "Cast", [x]) as name:
        if isinstance(x, SparseTensor):
            return SparseTensor(x.indices, cast(x.values, target, name), x.dense_shape)
        if isinstance(x, IndexedSlices):
            return IndexedSlices(cast(x.values, target, name), x.indices, x.dense_shape)
        x = convert_to_tensor(x, name="x")
        return x if x.dtype.base_dtype is target else Cast(DstT=target)(x, name=name)


def _cast_to(dtype: DType, default_name: str) -> Callable[..., Tensor]:
    def convert(x: Any, name: str | None = default_name) -> Tensor:
        return cast(x, dtype, name)

    return convert


to_float = _cast_to(dtypes.float32, "ToFloat")
to_double = _cast_to(dtypes.float64, "ToDouble")
to_bfloat16 = _cast_to(dtypes.bfloat16, "ToBFloat16")
to_int32 = _cast_to(dtypes.int32, "ToInt32")
to_int64 = _cast_to(dtypes.int64, "ToInt64")
to_complex64 = _cast_to(dtypes.complex64, "ToComplex64")
to_complex128 = _cast_to(dtypes.complex128, "ToComplex128")


def saturate_cast(value: Any, dtype: Any, name: str | None = None) -> Tensor:
    """Cast, after clamping to the range of `dtype`."""
    with name_scope(name, "saturate_cast", [value]) as name:
        value = convert_to_tensor(value, name="value")
        source, target = value.dtype.base_dtype, dtypes.as_dtype(dtype).base_dtype
        low, high = int(target.min), int(target.max)
        if int(source.min) < low:
            value = arithmetic.maximum(value, np.array(low, source.numpy))
        if int(source.max) > high:
            limit = np.array(high, source.numpy)
            # float32 rounds the largest int32 up, to a value that would overflow.
            if int(limit) > high:
                limit = np.nextafter(limit, np.zeros_like(limit))
            value = arithmetic.minimum(value, limit)
        return cast(value, target, name)


def _as_words(x: Value) -> Value:
    """The bits as unsigned integers, with a new last axis that holds each element's parts."""
    if x.dtype in plugin_dtypes.COMPLEX:
        parts = [_as_words(prim.real(x)), _as_words(prim.imag(x))]
        return prim.concatenate(parts, x.ndim)
    return prim.reshape(prim.bitcast(x, f"u{x.dtype.itemsize}"), (*x.shape, 1))


def _regrouped(words: Value, width: int) -> Value:
    """The same little-endian bytes, as a vector of unsigned integers `width` bytes wide."""
    narrow, wide = sorted((words.dtype.itemsize, width))
    shifts = values.constant(np.arange(0, wide, narrow) * 8, f"u{wide}")
    if width < words.dtype.itemsize:
        words = prim.cast(prim.reshape(words, (words.size, 1)) >> shifts, f"u{width}")
    elif width > words.dtype.itemsize:
        rows = prim.reshape(words, (words.size // shifts.size, shifts.size))
        words = prim.reduce(prim.cast(rows, shifts.dtype) << shifts, "sum", [1])
    return prim.reshape(words, (words.size,))


class Bitcast(Op, signature="input: T -> output: type", T=NUMBERS, type=NUMBERS):
    type: DType

    moves_data = True
    gradient = no_gradient

    def _shape(self, shape: Sizes, width: int) -> Sizes:
        if width >= self.type.size:
            return shape if width == self.type.size else (*shape, width // self.type.size)
        count = self.type.size // width
        if not shape or shape[-1] not in (None, count):
            raise ValueError(f"needs a last axis of size {count} to make one {self.type.name}")
        return shape[:-1]

    def infer(self, x: Spec) -> StaticShape:
        return None if x.shape is None else self._shape(x.shape, x.dtype.size)

    def lower(self, x: Value) -> Value:
        part = self.type.real_dtype.numpy
        flat = prim.bitcast(_regrouped(_as_words(x), part.itemsize), part)
        if self.type.is_complex:
            flat = prim.make_complex(*(prim.slice_axis(flat, 0, at, flat.size, 2) for at in (0, 1)))
        shape: Any = self._shape(x.shape, x.dtype.itemsize)
        return prim.reshape(flat, shape)

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        op = cls(type=draw.choice(sorted(NUMBERS, key=int)))
        count = op.type.size // draw.dtype.size
        return op, draw.moderate(draw.shape(0, 3) + ((count,) if count > 1 else ()))


def bitcast(input: Any, type: Any, name: str | None = None) -> Tensor:
    return Bitcast(type=type)(input, name=name)
