"""Resizing a batch of images, one axis at a time."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from tfcore.graph import dtypes, static
from tfcore.graph.domain import EXACT, Draw, Tolerance
from tfcore.graph.dtypes import FLOATS, SIGNED
from tfcore.graph.opdef import Example, Op
from tfcore.graph.operation import Operation
from tfcore.graph.static import Sizes, Spec, StaticShape
from tfcore.graph.tensor import Tensor
from tfcore.ops import casting, filling, interpolation, matmul, shaping
from tfcore.ops.interpolation import Axis, Taps
from tfcore.plugin import Value, constant
from tfcore.plugin import primitives as prim

_PIXELS = FLOATS | SIGNED | {dtypes.uint8, dtypes.uint16}
_HEIGHT, _WIDTH = 1, 2


def _along(axis: int, table: np.ndarray) -> Value:
    """A table that broadcasts against an image that was gathered along `axis` by one like it."""
    return constant(table.reshape(table.shape + (1,) * (3 - axis)))


def _weighted_sum(image: Value, axis: int, taps: Taps) -> Value:
    terms = prim.gather(image, constant(taps.indices), axis)
    terms *= _along(axis, taps.weights.astype(image.dtype))
    if not taps.weights.all():
        # A tap that only fills out the table must not bring in an infinity.
        terms = prim.select(_along(axis, taps.weights != 0), terms, 0)
    return prim.reduce(terms, "sum", [axis + 1])


def _resized_shape(images: Spec, size: Sizes) -> Sizes:
    batch, *old, channels = static.with_rank(images.shape, 4)
    if any(extent is not None and extent <= 0 for extent in (*old, *size)):
        raise ValueError(f"needs positive sizes, got {static.show(old)} and {static.show(size)}")
    return batch, *size, channels


def _requested(size: Spec) -> Sizes:
    static.merge(size.shape, (2,))
    return size.ints() or (None, None)


class _Sampling(Op, family=True):
    align_corners: bool = False

    rule: ClassVar[Callable[[Axis], Taps]]
    tolerance = Tolerance(16, "weights are rounded, and terms added in any order", floor=4)

    def taps(self, old: int, new: int) -> Taps:
        centred = getattr(self, "half_pixel_centers", False)
        return type(self).rule(Axis(old, new, self.align_corners, centred))

    def send_back(self, upstream: Value, spatial: tuple[int, ...]) -> Value:
        for axis, old in enumerate(spatial, start=_HEIGHT):
            taps = self.taps(old, upstream.shape[axis]).transposed(old)
            upstream = _weighted_sum(upstream, axis, taps)
        return upstream

    @classmethod
    def draw_problem(cls, draw: Draw) -> tuple[Op, tuple[int, ...], tuple[int, ...]]:
        """The op, and the shapes of a batch before and after resizing."""
        flag = draw.choice([None, *cls.attr_types])
        batch, channels = draw.choice([1, 2, 0]), draw.choice([1, 3, 9])
        old, new = ((batch, draw.integer(1, 9), draw.integer(1, 9), channels) for _ in range(2))
        return cls(**({flag: True} if flag else {})), old, new


class _Centred(_Sampling, family=True):
    half_pixel_centers: bool = False

    def __init__(self, **attrs: Any) -> None:
        super().__init__(**attrs)
        if self.align_corners and self.half_pixel_centers:
            raise ValueError("If half_pixel_centers is True, align_corners must be False.")


class _Resize(
    _Sampling, signature="images: T, size: int32 -> resized_images: float32", family=True, T=_PIXELS
):
    value_inputs = ("size",)

    def infer(self, images: Spec, size: Spec) -> StaticShape:
        return _resized_shape(images, _requested(size))

    def along(self, images: Value, axis: int, taps: Taps) -> Value:
        return _weighted_sum(prim.cast(images, np.float32), axis, taps)

    def lower(self, images: Value, size: Value) -> Value:
        for axis in (_WIDTH, _HEIGHT):
            images = self.along(images, axis, self.taps(images.shape[axis], size.ints()[axis - 1]))
        return images

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        op, old, new = cls.draw_problem(draw)
        return op, draw.moderate(old), np.array(new[1:3], np.int32)


class _ResizeGradient(
    _Centred, signature="grads: float32, original_image: T -> output: T", family=True, T=FLOATS
):
    forward: ClassVar[type[Op]]

    def infer(self, upstream: Spec, original: Spec) -> StaticShape:
        shape = static.with_rank(original.shape, 4)
        return static.merge(shape, _resized_shape(upstream, shape[1:3]))

    def lower(self, upstream: Value, original: Value) -> Value:
        return self.send_back(prim.cast(upstream, original.dtype), original.shape[1:3])

    def gradient(self, op: Operation, upstream: Tensor) -> Tensor:
        return self.forward(**self.attrs())(upstream, shaping.shape(op.inputs[0])[1:3])

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        op, old, new = cls.draw_problem(draw)
        return op, draw.moderate(new, dtypes.float32), draw.moderate(old)


class ResizeBilinear(_Resize, _Centred):
    rule = interpolation.linear

    def along(self, images: Value, axis: int, taps: Taps) -> Value:
        # In this form a flat region keeps its value exactly, so it survives a cast to integers.
        first, second = (
            prim.cast(prim.gather(images, constant(indices), axis), np.float32)
            for indices in taps.indices.T.copy()
        )
        return first + (second - first) * _along(axis, taps.weights[:, 1].copy())

    def gradient(self, op: Operation, upstream: Tensor) -> Tensor:
        return ResizeBilinearGrad(**self.attrs())(upstream, op.inputs[0])


class ResizeBilinearGrad(_ResizeGradient):
    rule = interpolation.linear
    forward = ResizeBilinear


class ResizeBicubic(_Resize, _Centred):
    rule = interpolation.cubic

    def gradient(self, op: Operation, upstream: Tensor) -> Tensor:
        return ResizeBicubicGrad(**self.attrs())(upstream, op.inputs[0])


class ResizeBicubicGrad(_ResizeGradient):
    rule = interpolation.cubic
    forward = ResizeBicubic


class ResizeArea(_Resize):
    rule = interpolation.area

    def gradient(self, op: Operation, upstream: Tensor) -> Tensor:
        old, new = shaping.shape(op.inputs[0]), shaping.shape(upstream)
        for axis in (_HEIGHT, _WIDTH):
            # Resizing an identity matrix gives the [new, old] matrix of weights.
            identity = filling.one_hot(filling.range(old[axis]), old[axis])
            weights = self(identity[None, :, None, :], [new[axis], 1])[0, :, 0, :]
            moved = shaping.transpose(upstream, [0, 2, 3, 1])
            rows = matmul.matmul(shaping.reshape(moved, [-1, new[axis]]), weights)
            moved = shaping.reshape(rows, [new[0], shaping.shape(moved)[1], new[3], old[axis]])
            upstream = shaping.transpose(moved, [0, 1, 3, 2])
        return casting.cast(upstream, op.inputs[0].dtype.base_dtype)


class ResizeNearestNeighbor(
    _Resize, _Centred, signature="images: T, size: int32 -> resized_images: T"
):
    rule = interpolation.nearest
    moves_data = True
    tolerance = EXACT

    def along(self, images: Value, axis: int, taps: Taps) -> Value:
        return prim.gather(images, constant(taps.indices[:, 0]), axis)

    def gradient(self, op: Operation, upstream: Tensor) -> Tensor:
        return ResizeNearestNeighborGrad(**self.attrs())(upstream, shaping.shape(op.inputs[0])[1:3])


class ResizeNearestNeighborGrad(_Centred, signature="grads: T, size: int32 -> output: T", T=FLOATS):
    rule = interpolation.nearest
    value_inputs = ("size",)

    def infer(self, upstream: Spec, size: Spec) -> StaticShape:
        return _resized_shape(upstream, _requested(size))

    def lower(self, upstream: Value, size: Value) -> Value:
        return self.send_back(upstream, size.ints())

    def gradient(self, op: Operation, upstream: Tensor) -> Tensor:
        return ResizeNearestNeighbor(**self.attrs())(upstream, shaping.shape(op.inputs[0])[1:3])

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        op, old, new = cls.draw_problem(draw)
        return op, draw.moderate(new), np.array(old[1:3], np.int32)


def _public(kind: type[_Centred]) -> Callable[..., Tensor]:
    def resize(
        images: Any,
        size: Any,
        align_corners: bool = False,
        name: str | None = None,
        half_pixel_centers: bool = False,
    ) -> Tensor:
        op = kind(align_corners=align_corners, half_pixel_centers=half_pixel_centers)
        return op(images, size, name=name)

    return resize


resize_bilinear = _public(ResizeBilinear)
resize_bicubic = _public(ResizeBicubic)
resize_nearest_neighbor = _public(ResizeNearestNeighbor)


def resize_area(
    images: Any, size: Any, align_corners: bool = False, name: str | None = None
) -> Tensor:
    return ResizeArea(align_corners=align_corners)(images, size, name=name)
