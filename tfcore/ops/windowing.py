"""What the ops that slide a window over an image share: layout, padding and output sizes."""

from collections.abc import Sequence
from typing import Any, ClassVar, TypeVar

from tfcore.graph import static
from tfcore.graph.domain import Draw
from tfcore.graph.opdef import Op
from tfcore.graph.static import Size, Sizes, StaticShape
from tfcore.plugin import Value
from tfcore.plugin import primitives as prim
from tfcore.plugin.composites import Padding

Item = TypeVar("Item")

# For each number of spatial axes, the name of channels-last and then of channels-first.
FORMATS = {1: ("NWC", "NCW"), 2: ("NHWC", "NCHW"), 3: ("NDHWC", "NCDHW")}


def laid_out(data_format: str, batch: Item, spatial: Sequence[Item], channels: Item) -> tuple:
    if data_format.startswith("NC"):
        return batch, channels, *spatial
    return batch, *spatial, channels


def parts(data_format: str, items: Sequence[Item]) -> tuple[Item, tuple[Item, ...], Item]:
    """The batch's, the spatial axes' and the channels' items, from one for each axis."""
    if data_format.startswith("NC"):
        return items[0], tuple(items[2:]), items[1]
    return items[0], tuple(items[1:-1]), items[-1]


def same_padding(extent: int, reach: int, stride: int) -> tuple[int, int]:
    """Enough for one window per stride, with any odd element at the end."""
    total = max(0, (-(-extent // stride) - 1) * stride + reach - extent)
    return total // 2, total - total // 2


class Windowed(Op, family=True):
    """Subclasses declare these as attributes, or fix them."""

    spatial_rank: ClassVar[int] = 2
    strides: tuple[int, ...]
    padding: str

    def layout(self) -> str:
        return getattr(self, "data_format", FORMATS[self.spatial_rank][0])

    def spatial_attr(self, name: str) -> tuple[int, ...]:
        """The spatial entries of an attribute that has one for each axis, once checked."""
        values = tuple(getattr(self, name))
        if len(values) != self.spatial_rank + 2 or min(values) < 1:
            raise ValueError(f"needs {self.spatial_rank + 2} positive {name}, got {list(values)}")
        batch, spatial, channels = parts(self.layout(), values)
        if (batch, channels) != (1, 1):
            raise ValueError(f"needs {name} of 1 on the batch and channel axes, got {list(values)}")
        return spatial

    def spatial_dilations(self) -> tuple[int, ...]:
        return (1,) * self.spatial_rank

    def fixed_padding(self) -> Padding | None:
        """None if it depends on the size of the image."""
        if self.padding not in ("SAME", "VALID"):
            raise ValueError(f"needs padding 'SAME' or 'VALID', got {self.padding!r}")
        return None if self.padding == "SAME" else ((0, 0),) * self.spatial_rank

    def image_parts(self, shape: StaticShape) -> tuple[Size, Sizes, Size]:
        if self.layout() not in (known := FORMATS[self.spatial_rank]):
            raise ValueError(f"needs a data_format among {known}, got {self.layout()!r}")
        return parts(self.layout(), static.with_rank(shape, self.spatial_rank + 2))

    def output_shape(self, image: StaticShape, window: Sizes, channels: Size) -> Sizes:
        batch, spatial, _ = self.image_parts(image)
        strides, dilations = self.spatial_attr("strides"), self.spatial_dilations()
        padding = self.fixed_padding()
        if 0 in window:
            raise ValueError(f"needs a window that is not empty, got {static.show(window)}")
        counts: list[Size] = []
        for at, (extent, size, stride) in enumerate(zip(spatial, window, strides)):
            if extent is None or (size is None and padding):
                counts.append(None)
            elif size is None or padding is None:
                counts.append(-(-extent // stride))
            else:
                room = extent + sum(padding[at]) - (size - 1) * dilations[at]
                if room <= 0:
                    raise ValueError(
                        f"cannot fit a window of {static.show(window)}, with dilations "
                        f"{list(dilations)}, in an image of {static.show(spatial)}"
                    )
                counts.append(-(-room // stride))
        return laid_out(self.layout(), batch, counts, channels)

    def geometry(self, spatial: Sequence[int], window: Sequence[int]) -> dict[str, Any]:
        """The attributes of the convolution primitives, for an image of this size."""
        strides, dilations = self.spatial_attr("strides"), self.spatial_dilations()
        reaches = [(size - 1) * dilation + 1 for size, dilation in zip(window, dilations)]
        padding = self.fixed_padding() or tuple(map(same_padding, spatial, reaches, strides))
        return {"strides": strides, "dilations": dilations, "padding": padding}

    def to_channels_last(self, image: Value) -> Value:
        batch, spatial, channels = parts(self.layout(), range(image.ndim))
        return prim.transpose(image, (batch, *spatial, channels))

    def from_channels_last(self, image: Value) -> Value:
        last = image.ndim - 1
        return prim.transpose(image, laid_out(self.layout(), 0, range(1, last), last))

    @classmethod
    def draw_sizes(cls, draw: Draw, largest: int) -> list[int]:
        return [draw.integer(1, largest) for _ in range(cls.spatial_rank)]

    @classmethod
    def draw_image(cls, draw: Draw, layout: str, reaches: Sequence[int], channels: int) -> tuple:
        """The shape of an image that holds at least one window."""
        spatial = [reach + draw.integer(0, 10 - 2 * cls.spatial_rank) for reach in reaches]
        return laid_out(layout, draw.choice([1, 2, 3, 0]), spatial, channels)
