"""Discrete Fourier transforms over the last one, two or three axes."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import DTypeLike

from tfcore.graph import dtypes, static
from tfcore.graph.conversion import convert_to_tensor
from tfcore.graph.defaults import name_scope
from tfcore.graph.domain import SUMMED, Draw, Tolerance
from tfcore.graph.dtypes import COMPLEX
from tfcore.graph.opdef import Example, Op
from tfcore.graph.operation import Operation
from tfcore.graph.static import Spec, StaticShape
from tfcore.graph.tensor import Tensor
from tfcore.ops import (
    arithmetic,
    casting,
    complex_numbers,
    filling,
    joining,
    padding,
    reductions,
    shaping,
)
from tfcore.plugin import Primitive, Value, values
from tfcore.plugin import dtypes as plugin_dtypes
from tfcore.plugin import primitives as prim

_TRANSFORMED = Tolerance(SUMMED.ulps, "a sum of some 32 terms of size 4, in any order", floor=128)


def _transform_on_host(x: np.ndarray, *, kind: str, lengths: tuple[int, ...]) -> np.ndarray:
    return getattr(np.fft, f"{kind}n")(x, lengths, range(-len(lengths), 0))


# `kind` is fft, ifft, rfft or irfft, and `lengths` are the signal's sizes on the last axes.
_FOURIER = Primitive("fourier", plugin_dtypes.INEXACT, required=False, on_host=_transform_on_host)


def _transform(
    x: Value, kind: str, lengths: tuple[int, ...], shape: Any, dtype: DTypeLike
) -> Value:
    if x.size == 0:
        return prim.full(shape, 0, dtype)
    return values.apply(_FOURIER, (x,), shape, np.dtype(dtype), kind=kind, lengths=lengths)


def extended(x: Tensor, sizes: Any, rank: int) -> Tensor:
    """With zeros appended to each of the last `rank` axes that is shorter than its size."""
    missing = arithmetic.maximum(sizes - shaping.shape(x)[-rank:], 0)
    after = joining.concat([filling.zeros([shaping.rank(x) - rank], dtypes.int32), missing], 0)
    result = padding.pad(x, joining.stack([filling.zeros_like(after), after], 1))
    if x.static_shape is not None:
        result.set_shape(x.static_shape[:-rank] + (None,) * rank)
    return result


class ComplexTransform(
    Op, signature="input: Tcomplex -> output: Tcomplex", family=True, Tcomplex=COMPLEX
):
    rank: ClassVar[int] = 1
    kind: ClassVar[str] = "fft"
    tolerance = _TRANSFORMED

    def infer(self, x: Spec) -> StaticShape:
        return static.with_rank_at_least(x.shape, self.rank)

    def lower(self, x: Value) -> Value:
        return _transform(x, self.kind, x.shape[-self.rank :], x.shape, x.dtype)

    def gradient(self, op: Operation, upstream: Tensor) -> Tensor:
        # The transform's matrix is symmetric, so its adjoint is its conjugate.
        return complex_numbers.conj(self(complex_numbers.conj(upstream)))

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        return cls(), draw.moderate([draw.integer(0, 2), *_draw_lengths(draw, cls.rank)])


def _draw_lengths(draw: Draw, rank: int) -> list[int]:
    return [draw.integer(1, 36 // rank**2) for _ in range(rank)]


class FFT(ComplexTransform): ...


class FFT2D(FFT):
    rank = 2


class FFT3D(FFT):
    rank = 3


class IFFT(ComplexTransform):
    kind = "ifft"


class IFFT2D(IFFT):
    rank = 2


class IFFT3D(IFFT):
    rank = 3


class RealTransform(Op, family=True):
    """The input may be longer than the transform needs, and is then cut short."""

    rank: ClassVar[int] = 1
    kind: ClassVar[str]
    value_inputs = ("fft_length",)
    tolerance = _TRANSFORMED

    @classmethod
    def sizes(cls, lengths: Sequence[Any]) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
        """The last sizes of the input and of the output."""
        # A real signal's spectrum is symmetric, so only half of the last axis is kept.
        signal, spectrum = tuple(lengths), (*lengths[:-1], lengths[-1] and lengths[-1] // 2 + 1)
        return (signal, spectrum) if cls.kind == "rfft" else (spectrum, signal)

    def infer(self, x: Spec, fft_length: Spec) -> StaticShape:
        needed, produced = self.sizes(static.with_rank(fft_length.as_shape(), self.rank))
        shape = static.with_rank_at_least(x.shape, self.rank)
        if shape is None:
            return None
        if any(
            size and wanted and size < wanted for size, wanted in zip(shape[-self.rank :], needed)
        ):
            raise ValueError(f"needs last sizes of at least {static.show(needed)}")
        return shape[: -self.rank] + produced

    def lower(self, x: Value, fft_length: Value) -> Value:
        shape = x.shape[: -self.rank] + self.sizes(fft_length.ints())[1]
        dtype = np.complex64 if self.kind == "rfft" else np.float32
        return _transform(x, self.kind, fft_length.ints(), shape, dtype)

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        lengths = _draw_lengths(draw, cls.rank)
        shape = [draw.integer(0, 2), *(size + draw.integer(0, 2) for size in cls.sizes(lengths)[0])]
        x = draw.moderate(shape, cls.signature.inputs[0].fixed_dtype)
        return cls(), x, np.array(lengths, np.int32)


class RFFT(RealTransform, signature="input: float32, fft_length: int32 -> output: complex64"):
    kind = "rfft"

    def gradient(self, op: Operation, upstream: Tensor) -> Tensor:
        x, lengths = op.inputs
        whole = extended(complex_numbers.conj(upstream), lengths, self.rank)
        signal = complex_numbers.real((FFT, FFT2D, FFT3D)[self.rank - 1]()(whole))
        return extended(signal, shaping.shape(x)[-self.rank :], self.rank)


class RFFT2D(RFFT):
    rank = 2


class RFFT3D(RFFT):
    rank = 3


class IRFFT(RealTransform, signature="input: complex64, fft_length: int32 -> output: float32"):
    kind = "irfft"

    def gradient(self, op: Operation, upstream: Tensor) -> Tensor:
        x, lengths = op.inputs
        spectrum = (RFFT, RFFT2D, RFFT3D)[self.rank - 1]()(upstream, lengths)
        # A frequency that is not its own mirror image stands for two.
        frequencies = filling.range(shaping.shape(spectrum)[-1])
        has_mirror = (frequencies > 0) & (2 * frequencies < lengths[-1])
        weights = (1 + casting.to_float(has_mirror)) / casting.to_float(
            reductions.reduce_prod(lengths)
        )
        weighted = spectrum * casting.to_complex64(weights)
        return extended(weighted, shaping.shape(x)[-self.rank :], self.rank)


class IRFFT2D(IRFFT):
    rank = 2


class IRFFT3D(IRFFT):
    rank = 3


def _complex_function(op_type: type[ComplexTransform]) -> Callable[..., Tensor]:
    def transform(input: Any, name: str | None = None) -> Tensor:
        is_wide = getattr(input, "dtype", None) == np.complex128
        x = convert_to_tensor(input, preferred_dtype=None if is_wide else dtypes.complex64)
        return op_type()(x, name=name)

    return transform


def _real_function(op_type: type[RealTransform]) -> Callable[..., Tensor]:
    rank, is_forward = op_type.rank, op_type.kind == "rfft"

    def transform(input_tensor: Any, fft_length: Any = None, name: str | None = None) -> Tensor:
        with name_scope(name, op_type.type_name.lower(), [input_tensor, fft_length]) as name:
            x = convert_to_tensor(input_tensor, op_type.signature.inputs[0].fixed_dtype)
            x.shape.with_rank_at_least(rank)
            if fft_length is None:
                sizes = joining.unstack(shaping.shape(x)[-rank:], rank)
                if not is_forward:
                    sizes[-1] = arithmetic.maximum(2 * (sizes[-1] - 1), 0)
                return op_type()(x, sizes, name=name)
            lengths = needed = convert_to_tensor(fft_length, dtypes.int32)
            if not is_forward:
                needed = joining.concat([lengths[:-1], lengths[-1:] // 2 + 1], 0)
            return op_type()(extended(x, needed, rank), lengths, name=name)

    return transform


fft, fft2d, fft3d = map(_complex_function, (FFT, FFT2D, FFT3D))
ifft, ifft2d, ifft3d = map(_complex_function, (IFFT, IFFT2D, IFFT3D))
rfft, rfft2d, rfft3d = map(_real_function, (RFFT, RFFT2D, RFFT3D))
irfft, irfft2d, irfft3d = map(_real_function, (IRFFT, IRFFT2D, IRFFT3D))
