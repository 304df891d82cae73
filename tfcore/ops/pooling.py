"""Max and average pooling, and their gradients."""

import math
from typing import Any, ClassVar

import numpy as np

from tfcore.graph import dtypes, static
from tfcore.graph.domain import SUMMED, Draw
from tfcore.graph.dtypes import FLOATS, INDICES, REALS, SIGNED, DType
from tfcore.graph.opdef import REGISTRY, Example
from tfcore.graph.operation import Operation
from tfcore.graph.static import Sizes, Spec, StaticShape
from tfcore.graph.tensor import Tensor
from tfcore.ops import filling, shaping
from tfcore.ops.windowing import FORMATS, Windowed, laid_out, parts
from tfcore.plugin import Value, constant, pooling
from tfcore.plugin import primitives as prim


class _Pooling(Windowed, family=True):
    ksize: tuple[int, ...]

    def pooled_shape(self, image: StaticShape) -> Sizes:
        channels = self.image_parts(image)[2]
        return self.output_shape(image, self.spatial_attr("ksize"), channels)

    def window(self, image: tuple[int, ...]) -> dict[str, Any]:
        """The attributes of the pooling primitives, for an image of this shape."""
        sizes = self.spatial_attr("ksize")
        geometry = self.geometry(parts(self.layout(), image)[1], sizes)
        return {"sizes": sizes, "strides": geometry["strides"], "padding": geometry["padding"]}

    @classmethod
    def draw_problem(cls, draw: Draw) -> tuple["_Pooling", Any, Any]:
        """The op, and the shapes of an image before and after pooling."""
        attrs: dict[str, Any] = {"padding": draw.choice(["VALID", "SAME"])}
        layout = FORMATS[cls.spatial_rank][0]
        if "data_format" in cls.attr_types:
            layout = attrs["data_format"] = FORMATS[cls.spatial_rank][draw.choice([0, 0, 1])]
        window = cls.draw_sizes(draw, 3)
        strides = window if draw.boolean() else cls.draw_sizes(draw, 3)
        attrs["ksize"], attrs["strides"] = (laid_out(layout, 1, x, 1) for x in (window, strides))
        op = cls(**attrs)
        image = cls.draw_image(draw, layout, window, draw.choice([1, 2, 3, 17]))
        return op, image, op.pooled_shape(image)


class _EitherLayout(_Pooling, family=True):
    data_format: str = "NHWC"

    # What the types of this op and its gradients have after "MaxPool" or "AvgPool".
    suffix: ClassVar[str] = ""

    def relative(self, type_name: str) -> Any:
        return REGISTRY[type_name.format(self.suffix)](**self.attrs())


class _Volumetric(_EitherLayout, family=True):
    data_format: str = "NDHWC"

    spatial_rank = 3
    suffix = "3D"


def _with_ties(draw: Draw, shape: tuple[int, ...]) -> np.ndarray:
    values = draw.moderate(shape)
    return values.astype(np.int32).astype(values.dtype) if draw.boolean() else values


class MaxPool(
    _EitherLayout,
    signature="input: T -> output: T",
    T=FLOATS | SIGNED | {dtypes.uint8, dtypes.uint16},
):
    def infer(self, image: Spec) -> StaticShape:
        return self.pooled_shape(image.shape)

    def lower(self, image: Value) -> Value:
        pooled = pooling.max_pool(self.to_channels_last(image), **self.window(image.shape))
        return self.from_channels_last(pooled)

    def gradient(self, op: Operation, upstream: Tensor) -> Tensor:
        return self.relative("MaxPool{}Grad")(op.inputs[0], op.outputs[0], upstream)

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        op, image, _ = cls.draw_problem(draw)
        return op, draw.moderate(image)


class _ByMaximum(
    _EitherLayout,
    signature="orig_input: T, orig_output: T, grad: T -> output: T",
    family=True,
    T=REALS,
):
    """Moves `grad` between windows and their first maxima."""

    # The primitive's function, and the type of the op that moves the other way.
    route: ClassVar[Any]
    adjoint: ClassVar[str]
    tolerance = SUMMED

    def lower(self, image: Value, pooled: Value, grad: Value) -> Value:
        window = self.window(image.shape)
        image, grad = self.to_channels_last(image), self.to_channels_last(grad)
        # The maxima must be this image's, whatever was passed. The compiler merges the repeat.
        pooled = pooling.max_pool(image, **window)
        return self.from_channels_last(self.route(image, pooled, grad, **window))

    def gradient(self, op: Operation, upstream: Tensor) -> list[Tensor]:
        image, pooled, _ = op.inputs
        moved_back = self.relative(self.adjoint)(image, pooled, upstream)
        return [filling.zeros_like(image), filling.zeros_like(pooled), moved_back]

    @classmethod
    def draw_pooled(cls, draw: Draw) -> tuple[_Pooling, np.ndarray, np.ndarray]:
        op, shape, _ = cls.draw_problem(draw)
        image = _with_ties(draw, shape)
        wide = op.to_channels_last(constant(image, np.float64))
        pooled = op.from_channels_last(pooling.max_pool(wide, **op.window(shape)))
        return op, image, pooled.host().astype(image.dtype)


class MaxPoolGrad(_ByMaximum):
    route = staticmethod(pooling.max_pool_gradient)
    adjoint = "MaxPool{}GradGrad"

    def infer(self, image: Spec, pooled: Spec, grad: Spec) -> StaticShape:
        static.merge(self.pooled_shape(image.shape), pooled.shape, grad.shape)
        return static.with_rank(image.shape, self.spatial_rank + 2)

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        op, image, pooled = cls.draw_pooled(draw)
        return op, image, pooled, draw.moderate(pooled.shape)


class MaxPoolGradGrad(_ByMaximum):
    route = staticmethod(pooling.at_maximum)
    adjoint = "MaxPool{}Grad"

    def infer(self, image: Spec, pooled: Spec, grad: Spec) -> StaticShape:
        return static.merge(self.pooled_shape(static.merge(image.shape, grad.shape)), pooled.shape)

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        op, image, pooled = cls.draw_pooled(draw)
        return op, image, pooled, draw.moderate(image.shape)


class MaxPoolWithArgmax(
    _Pooling, signature="input: T -> output: T, argmax: Targmax", T=REALS, Targmax=INDICES
):
    Targmax: DType = dtypes.int64
    include_batch_in_index: bool = False

    def infer(self, image: Spec) -> list[StaticShape]:
        return [self.pooled_shape(image.shape)] * 2

    def lower(self, image: Value) -> list[Value]:
        window = self.window(image.shape)
        numbered = image.shape if self.include_batch_in_index else image.shape[1:]
        places = prim.reshape(prim.iota(math.prod(numbered), self.Targmax.numpy), numbered)
        pooled = pooling.max_pool(image, **window)
        places = prim.broadcast(places, image.shape)
        return [pooled, pooling.at_maximum(image, pooled, places, **window)]

    def gradient(self, op: Operation, upstream: Tensor, for_argmax: None) -> Tensor:
        backward = MaxPoolGrad(ksize=self.ksize, strides=self.strides, padding=self.padding)
        return backward(op.inputs[0], op.outputs[0], upstream)

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        op, image, _ = cls.draw_problem(draw)
        choices = {"Targmax": draw.choice([dtypes.int64, dtypes.int32])}
        attrs: Any = op.attrs() | choices | {"include_batch_in_index": draw.boolean()}
        return cls(**attrs), _with_ties(draw, image)


class AvgPool(_EitherLayout, signature="value: T -> output: T", T=FLOATS):
    tolerance = SUMMED

    def infer(self, image: Spec) -> StaticShape:
        return self.pooled_shape(image.shape)

    def lower(self, image: Value) -> Value:
        pooled = pooling.average_pool(self.to_channels_last(image), **self.window(image.shape))
        return self.from_channels_last(pooled)

    def gradient(self, op: Operation, upstream: Tensor) -> Tensor:
        return self.relative("AvgPool{}Grad")(shaping.shape(op.inputs[0]), upstream)

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        op, image, _ = cls.draw_problem(draw)
        return op, draw.moderate(image)


class AvgPoolGrad(
    _EitherLayout, signature="orig_input_shape: int32, grad: T -> output: T", T=FLOATS
):
    value_inputs = ("orig_input_shape",)
    tolerance = SUMMED

    def infer(self, shape: Spec, grad: Spec) -> StaticShape:
        image = static.with_rank(shape.as_shape(), self.spatial_rank + 2)
        static.merge(self.pooled_shape(image), grad.shape)
        return image

    def lower(self, shape: Value, grad: Value) -> Value:
        _, spatial, _ = parts(self.data_format, shape.ints())
        grad, window = self.to_channels_last(grad), self.window(shape.ints())
        return self.from_channels_last(
            pooling.average_pool_gradient(grad, spatial=spatial, **window)
        )

    def gradient(self, op: Operation, upstream: Tensor) -> list[Tensor | None]:
        return [None, self.relative("AvgPool{}")(upstream)]

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        op, image, pooled = cls.draw_problem(draw)
        return op, np.array(image, np.int32), draw.moderate(pooled)


class MaxPool3D(MaxPool, _Volumetric, T=FLOATS): ...


class MaxPool3DGrad(
    MaxPoolGrad,
    _Volumetric,
    signature="orig_input: TInput, orig_output: TInput, grad: T -> output: T",
    T=FLOATS,
    TInput=FLOATS,
): ...


class MaxPool3DGradGrad(MaxPoolGradGrad, _Volumetric): ...


class AvgPool3D(AvgPool, _Volumetric, signature="input: T -> output: T"): ...


class AvgPool3DGrad(AvgPoolGrad, _Volumetric): ...
