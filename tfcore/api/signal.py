"""Framing, windows, the short-time Fourier transform, cosine transforms and mel features."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tfcore.graph import dtypes
from tfcore.graph.constant import constant
from tfcore.graph.conversion import convert_to_tensor
from tfcore.graph.defaults import name_scope
from tfcore.graph.folding import constant_value
from tfcore.graph.tensor import Tensor
from tfcore.ops import (
    arithmetic,
    casting,
    complex_numbers,
    elementary,
    filling,
    fourier,
    gathering,
    joining,
    logic,
    padding,
    reductions,
    segments,
    shaping,
)


def _int32(value: Any) -> Tensor:
    return casting.cast(value, dtypes.int32)


def _pad_axis(x: Tensor, axis: int, count: Any, fill: Any) -> Tensor:
    """Append `count` elements along `axis`."""
    rank = shaping.rank(x)
    after = _int32(logic.equal(filling.range(rank), axis % rank)) * count
    padded = padding.pad(
        x, joining.stack([filling.zeros_like(after), after], 1), constant_values=fill
    )
    if x.static_shape is not None:
        sizes = list(x.static_shape)
        sizes[axis] = None
        padded.set_shape(sizes)
    return padded


def _frame_positions(count: Any, length: Any, step: Any) -> Tensor:
    return filling.range(count)[:, None] * step + filling.range(length)


def frame(
    signal: Any,
    frame_length: Any,
    frame_step: Any,
    pad_end: bool = False,
    pad_value: Any = 0,
    axis: int = -1,
    name: str | None = None,
) -> Tensor:
    """Replace `axis` with two: the frames, and the samples in each."""
    with name_scope(name, "frame", [signal]):
        x, length, step = convert_to_tensor(signal), _int32(frame_length), _int32(frame_step)
        samples = shaping.shape(x)[axis]
        if pad_end:
            count = -(-samples // step)
            missing = arithmetic.maximum((count - 1) * step + length - samples, 0)
            x = _pad_axis(x, axis, missing, pad_value)
        else:
            count = arithmetic.maximum((samples - length) // step + 1, 0)
        return gathering.gather(x, _frame_positions(count, length, step), axis=axis)


def overlap_and_add(signal: Any, frame_step: Any, name: str | None = None) -> Tensor:
    """From [..., frames, samples] to one signal, in which frames start `frame_step` apart."""
    with name_scope(name, "overlap_and_add", [signal]):
        x, step = convert_to_tensor(signal), _int32(frame_step)
        x.shape.with_rank_at_least(2)
        sizes, axes = shaping.shape(x), filling.range(shaping.rank(x))
        count, length = sizes[-2], sizes[-1]
        frames_first = shaping.transpose(x, joining.concat([axes[-2:], axes[:-2]], 0))
        positions, total = _frame_positions(count, length, step), (count - 1) * step + length
        summed = segments.unsorted_segment_sum(
            frames_first, positions, arithmetic.maximum(total, 0)
        )
        return shaping.transpose(summed, joining.concat([axes[1:-1], [0]], 0))


def _raised_cosine(length: Any, periodic: Any, dtype: Any, level: float) -> Tensor:
    if not dtypes.as_dtype(dtype).is_floating:
        raise ValueError(f"A window needs a floating point dtype, got {dtype}")
    length = _int32(length)
    # As in TensorFlow, a window of odd length is symmetric even if `periodic` is set.
    period = length - 1 + _int32(periodic) * (1 - length % 2)
    turns = casting.cast(filling.range(length), dtype) / casting.cast(
        arithmetic.maximum(period, 1), dtype
    )
    return logic.select_v2(length > 1, level - (1 - level) * elementary.cos(2 * math.pi * turns), 1)


def hann_window(
    window_length: Any, periodic: Any = True, dtype: Any = dtypes.float32, name: str | None = None
) -> Tensor:
    with name_scope(name, "hann_window", [window_length]):
        return _raised_cosine(window_length, periodic, dtype, 0.5)


def hamming_window(
    window_length: Any, periodic: Any = True, dtype: Any = dtypes.float32, name: str | None = None
) -> Tensor:
    with name_scope(name, "hamming_window", [window_length]):
        return _raised_cosine(window_length, periodic, dtype, 0.54)


def _transform_length(fft_length: Any, frame_length: Any) -> Tensor:
    """By default, the least power of two that holds a frame."""
    if fft_length is not None:
        return _int32(fft_length)
    powers = constant(2 ** np.arange(31), dtypes.int32)
    return reductions.reduce_min(logic.select_v2(powers >= _int32(frame_length), powers, 2**30))


def stft(
    signals: Any,
    frame_length: Any,
    frame_step: Any,
    fft_length: Any = None,
    window_fn: Callable[..., Any] | None = hann_window,
    pad_end: bool = False,
    name: str | None = None,
) -> Tensor:
    with name_scope(name, "stft", [signals]):
        frames = frame(signals, frame_length, frame_step, pad_end)
        if window_fn is not None:
            frames *= window_fn(_int32(frame_length), dtype=frames.dtype)
        return fourier.rfft(frames, [_transform_length(fft_length, frame_length)])


def inverse_stft(
    stfts: Any,
    frame_length: Any,
    frame_step: Any,
    fft_length: Any = None,
    window_fn: Callable[..., Any] | None = hann_window,
    name: str | None = None,
) -> Tensor:
    with name_scope(name, "inverse_stft", [stfts]):
        frames = fourier.irfft(stfts, [_transform_length(fft_length, frame_length)])
        frames = _with_length(frames, _int32(frame_length))
        if window_fn is not None:
            frames *= window_fn(_int32(frame_length), dtype=frames.dtype)
        return overlap_and_add(frames, frame_step)


def inverse_stft_window_fn(
    frame_step: Any, forward_window_fn: Callable[..., Any] = hann_window, name: str | None = None
) -> Callable[..., Tensor]:
    """The `window_fn` with which `inverse_stft` undoes `stft`."""

    def window(frame_length: Any, dtype: Any) -> Tensor:
        with name_scope(name, "inverse_stft_window_fn", [frame_length]):
            forward = convert_to_tensor(forward_window_fn(frame_length, dtype=dtype))
            phases = filling.range(_int32(frame_length)) % _int32(frame_step)
            energy = segments.unsorted_segment_sum(forward * forward, phases, frame_step)
            return forward / gathering.gather(energy, phases)

    return window


def _with_length(x: Tensor, length: Any) -> Tensor:
    """The last axis cut short, or filled out with zeros."""
    result = fourier.extended(x, length, 1)[..., :length]
    if x.static_shape is not None:
        result.set_shape([*x.static_shape[:-1], constant_value(length)])
    return result


def dct(
    input: Any,
    type: int = 2,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    name: str | None = None,
) -> Tensor:
    if axis != -1 or type not in (1, 2, 3) or (n is not None and n < 1):
        raise ValueError(f"dct needs axis -1, type 1, 2 or 3 and a positive n, got {axis, type, n}")
    if norm not in ((None,) if type == 1 else (None, "ortho")):
        raise ValueError(f"A dct of type {type} cannot have norm={norm!r}")
    with name_scope(name, "dct", [input]):
        x = convert_to_tensor(input, dtypes.float32)
        x = x if n is None else _with_length(x, n)
        if type == 1:
            return complex_numbers.real(fourier.rfft(joining.concat([x, x[..., -2:0:-1]], -1)))
        count = shaping.shape(x)[-1]
        size, positions = casting.to_float(count), casting.to_float(filling.range(count))
        phase = elementary.exp(complex_numbers.complex(0.0, -math.pi / 2 * positions / size))
        if norm:
            first, rest = elementary.rsqrt(size), elementary.sqrt(2 / size)
        else:
            first, rest = constant(2.0 if type == 2 else 1.0), constant(2.0)
        weights = phase * casting.to_complex64(logic.select_v2(positions > 0, rest, first))
        if type == 2:
            result = fourier.rfft(x, [2 * count])[..., :count] * weights
        else:
            result = fourier.fft(_with_length(casting.to_complex64(x) * weights, 2 * count))[
                ..., :count
            ]
        result = complex_numbers.real(result)
        result.set_shape(x.shape)
        return result


def idct(
    input: Any,
    type: int = 2,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    name: str | None = None,
) -> Tensor:
    return dct(input, {2: 3, 3: 2}.get(type, type), n, axis, norm, name)


def _shifted(x: Any, axes: Any, direction: int) -> Tensor:
    result = x = convert_to_tensor(x)
    for axis in range(len(x.shape)) if axes is None else np.ravel(axes).tolist():
        count = shaping.shape(x)[axis]
        order = (filling.range(count) - direction * (count // 2)) % count
        result = gathering.gather(result, order, axis=axis)
    return result


def fftshift(x: Any, axes: Any = None, name: str | None = None) -> Tensor:
    with name_scope(name, "fftshift", [x]):
        return _shifted(x, axes, 1)


def ifftshift(x: Any, axes: Any = None, name: str | None = None) -> Tensor:
    with name_scope(name, "ifftshift", [x]):
        return _shifted(x, axes, -1)


def linear_to_mel_weight_matrix(
    num_mel_bins: Any = 20,
    num_spectrogram_bins: Any = 129,
    sample_rate: float = 8000,
    lower_edge_hertz: float = 125.0,
    upper_edge_hertz: float = 3800.0,
    dtype: Any = dtypes.float32,
    name: str | None = None,
) -> Tensor:
    """Triangular filters, evenly spaced on HTK's mel scale, as [spectrogram bins, mel bins]."""
    if num_mel_bins < 1 or not 0 <= lower_edge_hertz < upper_edge_hertz <= sample_rate / 2:
        raise ValueError(
            f"Need at least one mel bin and 0 <= lower edge < upper edge <= {sample_rate / 2} Hz, "
            f"got {num_mel_bins} bins from {lower_edge_hertz} to {upper_edge_hertz} Hz."
        )
    with name_scope(name, "linear_to_mel_weight_matrix", [num_spectrogram_bins]):
        # The filters are ratios of mel distances, so the scale's constant factor cancels.
        low, high = (math.log1p(hertz / 700) for hertz in (lower_edge_hertz, upper_edge_hertz))
        count = _int32(num_spectrogram_bins)
        hertz = filling.range(count) / arithmetic.maximum(count - 1, 1) * (sample_rate / 2)
        position = (elementary.log1p(hertz / 700) - low) * ((num_mel_bins + 1) / (high - low))
        distance = elementary.abs(position[:, None] - np.arange(1.0, num_mel_bins + 1))
        return casting.cast(arithmetic.maximum(1 - distance, 0), dtype)


def mfccs_from_log_mel_spectrograms(log_mel_spectrograms: Any, name: str | None = None) -> Tensor:
    with name_scope(name, "mfccs_from_log_mel_spectrograms", [log_mel_spectrograms]):
        x = convert_to_tensor(log_mel_spectrograms, dtypes.float32)
        return dct(x) * elementary.rsqrt(2 * casting.to_float(shaping.shape(x)[-1]))
