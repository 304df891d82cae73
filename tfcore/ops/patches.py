"""Laying each window of an image out along the channel axis."""

import math
import operator
from typing import Any

from tfcore.graph import static
from tfcore.graph.domain import Draw
from tfcore.graph.dtypes import REALS
from tfcore.graph.keywords import renamed
from tfcore.graph.opdef import Example
from tfcore.graph.operation import Operation
from tfcore.graph.static import Spec, StaticShape
from tfcore.graph.tensor import Tensor
from tfcore.ops import filling, joining, reductions, segments, shaping
from tfcore.ops.windowing import Windowed
from tfcore.plugin import Value, composites
from tfcore.plugin import primitives as prim


class _Patches(Windowed, family=True, T=REALS):
    ksizes: tuple[int, ...]

    def infer(self, image: Spec) -> StaticShape:
        window = self.spatial_attr("ksizes")
        depth = static.element_count([*window, self.image_parts(image.shape)[2]])
        return self.output_shape(image.shape, window, depth)

    def lower(self, image: Value) -> Value:
        window = self.spatial_attr("ksizes")
        geometry = self.geometry(image.shape[1:-1], window)
        seen = composites.windows(
            composites.pad_image(image, geometry.pop("padding")), window, **geometry
        )
        depth = math.prod(window) * image.shape[-1]
        return prim.reshape(seen, (*seen.shape[: image.ndim - 1], depth))

    def gradient(self, op: Operation, upstream: Tensor) -> Tensor:
        shape = shaping.shape(op.inputs[0])
        batch, spatial, channels = shape[0], shape[1:-1], shape[-1]
        pixels = reductions.reduce_prod(spatial)
        # The patches of an image of pixel numbers say where each element came from. Padding
        # comes out as -1, which a segment sum drops.
        numbered = shaping.reshape(
            filling.range(pixels) + 1, joining.concat([[1], spatial, [1]], 0)
        )
        sources = shaping.reshape(self(numbered) - 1, [-1])
        rows = shaping.reshape(upstream, [batch, shaping.size(sources), channels])
        sums = segments.unsorted_segment_sum(shaping.transpose(rows, [1, 0, 2]), sources, pixels)
        return shaping.reshape(shaping.transpose(sums, [1, 0, 2]), shape)

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        steps = [name for name in ("ksizes", "strides", "rates") if name in cls.attr_types]
        attrs = {name: (1, *cls.draw_sizes(draw, 3), 1) for name in steps}
        op = cls(padding=draw.choice(["VALID", "SAME"]), **attrs)
        reaches = [(n - 1) * step + 1 for n, step in zip(op.ksizes[1:], op.spatial_dilations())]
        return op, draw.tensor(cls.draw_image(draw, op.layout(), reaches, draw.integer(1, 3)))


class ExtractImagePatches(_Patches, signature="images: T -> patches: T"):
    rates: tuple[int, ...]

    def spatial_dilations(self) -> tuple[int, ...]:
        return self.spatial_attr("rates")


class ExtractVolumePatches(_Patches, signature="input: T -> patches: T"):
    spatial_rank = 3


@renamed(sizes="ksizes")
def extract_image_patches(
    images: Any,
    ksizes: Any = None,
    strides: Any = None,
    rates: Any = None,
    padding: Any = None,
    name: str | None = None,
) -> Tensor:
    op = ExtractImagePatches(
        ksizes=_ints(ksizes), strides=_ints(strides), rates=_ints(rates), padding=padding
    )
    return op(images, name=name)


def extract_volume_patches(
    input: Any, ksizes: Any, strides: Any, padding: str, name: str | None = None
) -> Tensor:
    op = ExtractVolumePatches(ksizes=_ints(ksizes), strides=_ints(strides), padding=padding)
    return op(input, name=name)


def _ints(numbers: Any) -> tuple[int, ...]:
    return tuple(map(operator.index, numbers))
