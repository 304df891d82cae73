"""Where a resized image samples the original, along one axis.

Positions are computed in float32 because TensorFlow's are, and that decides which pixel is nearest.
"""

from typing import NamedTuple

import numpy as np

# Cubic weights are looked up by a position's fraction, rounded to this many steps.
_CUBIC_STEPS = 1024


class Taps(NamedTuple):
    """Output pixel i is the sum over t of `weights[i, t]` times input pixel `indices[i, t]`."""

    indices: np.ndarray
    weights: np.ndarray

    def transposed(self, size: int) -> "Taps":
        """The taps that send a gradient back to the `size` input pixels."""
        outputs, taps = np.nonzero(self.weights)
        order = np.argsort(self.indices[outputs, taps], kind="stable")
        outputs, taps = outputs[order], taps[order]
        inputs = self.indices[outputs, taps]
        slots = np.arange(len(inputs)) - np.searchsorted(inputs, inputs)
        shape = size, slots.max(initial=0) + 1
        result = Taps(np.zeros(shape, np.int32), np.zeros(shape, np.float32))
        result.indices[inputs, slots] = outputs
        result.weights[inputs, slots] = self.weights[outputs, taps]
        return result


class Axis(NamedTuple):
    """By default the first pixels coincide and the last do not, as in TensorFlow 1."""

    old: int
    new: int
    align_corners: bool
    half_pixel_centers: bool

    @property
    def scale(self) -> np.float32:
        ends = int(self.align_corners and self.new > 1)
        return np.float32(self.old - ends) / np.float32(self.new - ends)

    def positions(self) -> np.ndarray:
        half = np.float32(0.5 * self.half_pixel_centers)
        return (np.arange(self.new, dtype=np.float32) + half) * self.scale - half

    def taps(self, indices: np.ndarray, weights: np.ndarray) -> Taps:
        return Taps(np.clip(indices, 0, self.old - 1).astype(np.int32), weights.astype(np.float32))


def nearest(axis: Axis) -> Taps:
    centres = np.arange(axis.new, dtype=np.float32) + np.float32(0.5 * axis.half_pixel_centers)
    indices = np.floor((centres * axis.scale).astype(float) + 0.5 * axis.align_corners)
    return axis.taps(indices[:, None], np.ones((axis.new, 1)))


def linear(axis: Axis) -> Taps:
    positions = axis.positions()
    below = np.floor(positions)
    fraction = positions - below
    return axis.taps(
        np.stack([below, np.ceil(positions)], 1), np.stack([1 - fraction, fraction], 1)
    )


def cubic(axis: Axis) -> Taps:
    """Keys' cubic convolution. With half-pixel centres, pixels beyond the edge do not count."""
    positions = axis.positions()[:, None]
    below, offsets = np.floor(positions), np.arange(-1, 3)
    distance = np.abs(np.rint((positions - below) * _CUBIC_STEPS) / _CUBIC_STEPS - offsets)
    a = -0.5 if axis.half_pixel_centers else -0.75
    near = np.polyval([a + 2, -(a + 3), 0, 1], distance)
    weights = np.where(distance <= 1, near, a * np.polyval([1, -5, 8, -4], distance))
    indices = below + offsets
    if axis.half_pixel_centers:
        weights *= (indices >= 0) & (indices < axis.old)
        weights /= weights.sum(1, keepdims=True)
    return axis.taps(indices, weights)


def area(axis: Axis) -> Taps:
    edges = np.arange(axis.new + 1, dtype=np.float32)[:, None] * axis.scale
    starts, stops = edges[:-1], edges[1:]
    if axis.scale == 0:
        return nearest(axis)
    indices = np.floor(starts) + np.arange((np.ceil(stops) - np.floor(starts)).max())
    overlap = np.minimum(indices + 1, stops) - np.maximum(indices, starts)
    return axis.taps(indices, np.maximum(overlap, 0) / axis.scale)
