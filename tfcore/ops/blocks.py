"""Ops that move blocks of an image between its spatial axes and its channels or batch."""

import math
import operator
from typing import Any

import numpy as np

from tfcore.graph import dtypes, static
from tfcore.graph.conversion import convert_to_tensor
from tfcore.graph.defaults import name_scope
from tfcore.graph.domain import Draw
from tfcore.graph.dtypes import ANY, INDICES
from tfcore.graph.keywords import renamed
from tfcore.graph.opdef import Example, Op
from tfcore.graph.operation import Operation
from tfcore.graph.static import Size, Spec, StaticShape
from tfcore.graph.tensor import Tensor
from tfcore.ops import filling, joining, shaping
from tfcore.plugin import Value
from tfcore.plugin import primitives as prim


def _divided(size: Size, divisor: Size, what: str) -> Size:
    if size is None or divisor is None:
        return None
    if size % divisor:
        raise ValueError(f"needs {what} that is divisible by {divisor}, got {size}")
    return size // divisor


class _DepthMove(Op, signature="input: T -> output: T", family=True, T=ANY):
    block_size: int
    data_format: str = "NHWC"

    moves_data = True

    def _moved(self, height: Size, width: Size, depth: Size) -> tuple[Size, Size, Size]:
        raise NotImplementedError

    def _regrouped(self, height: int, width: int, depth: int) -> tuple[int, ...]:
        """Five axes, of which the second and third change places."""
        raise NotImplementedError

    def _shape(self, shape: StaticShape) -> Any:
        sizes = dict(zip(self.data_format, static.with_rank(shape, 4)))
        sizes.update(zip("HWC", self._moved(sizes["H"], sizes["W"], sizes["C"])))
        return tuple(sizes[axis] for axis in self.data_format)

    def infer(self, x: Spec) -> StaticShape:
        if self.data_format not in ("NHWC", "NCHW"):
            raise ValueError(f"needs data_format NHWC or NCHW, got {self.data_format!r}")
        if self.block_size < 2:
            raise ValueError(f"needs a block_size of 2 or more, got {self.block_size}")
        return self._shape(x.shape)

    def lower(self, x: Value) -> Value:
        x = prim.transpose(x, map(self.data_format.index, "NHWC"))
        batch, *image = x.shape
        moved: Any = self._moved(*image)
        x = prim.transpose(prim.reshape(x, (batch, *self._regrouped(*image))), (0, 1, 3, 2, 4, 5))
        return prim.transpose(prim.reshape(x, (batch, *moved)), map("NHWC".index, self.data_format))

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        op = cls(block_size=draw.integer(2, 3), data_format=draw.choice(["NHWC", "NCHW"]))
        factors = {"H": op.block_size, "W": op.block_size}
        if cls is DepthToSpace:
            factors = {"C": op.block_size**2}
        shape = [draw.integer(0, 3) * factors.get(axis, 1) for axis in op.data_format]
        return op, draw.tensor(shape)


class SpaceToDepth(_DepthMove):
    def _moved(self, height: Size, width: Size, depth: Size) -> tuple[Size, Size, Size]:
        block = self.block_size
        rows, columns = _divided(height, block, "a height"), _divided(width, block, "a width")
        return rows, columns, shaping.product(depth, block, block)

    def _regrouped(self, height: int, width: int, depth: int) -> tuple[int, ...]:
        block = self.block_size
        return height // block, block, width // block, block, depth

    def gradient(self, op: Operation, upstream: Tensor) -> Tensor:
        return DepthToSpace(**self.attrs())(upstream)


class DepthToSpace(_DepthMove):
    def _moved(self, height: Size, width: Size, depth: Size) -> tuple[Size, Size, Size]:
        block = self.block_size
        channels = _divided(depth, block**2, "a depth")
        return shaping.product(height, block), shaping.product(width, block), channels

    def _regrouped(self, height: int, width: int, depth: int) -> tuple[int, ...]:
        block = self.block_size
        return height, width, block, block, depth // block**2

    def gradient(self, op: Operation, upstream: Tensor) -> Tensor:
        return SpaceToDepth(**self.attrs())(upstream)


def space_to_depth(
    input: Any, block_size: int, name: str | None = None, data_format: str = "NHWC"
) -> Tensor:
    op = SpaceToDepth(block_size=operator.index(block_size), data_format=data_format)
    return op(input, name=name)


def depth_to_space(
    input: Any, block_size: int, name: str | None = None, data_format: str = "NHWC"
) -> Tensor:
    op = DepthToSpace(block_size=operator.index(block_size), data_format=data_format)
    return op(input, name=name)


def _block_axes(x: Spec, block_shape: Spec, margins: Spec) -> list[tuple[Any, ...]] | None:
    """(size, block, before, after) for each spatial axis."""
    (count,) = static.with_rank(block_shape.shape, 1)
    count, _ = static.merge(margins.shape, (count, 2)) or (None, 2)
    if count is None or x.shape is None:
        return None
    static.with_rank_at_least(x.shape, count + 1)
    blocks = block_shape.ints() or (None,) * count
    widths = margins.ints() or (None,) * (2 * count)
    if any(block is not None and block < 1 for block in blocks) or any(n and n < 0 for n in widths):
        found = f"{static.show(blocks)} and {static.show(widths)}"
        raise ValueError(f"needs positive blocks and margins of 0 or more, got {found}")
    return list(zip(x.shape[1:], blocks, widths[::2], widths[1::2]))


def _blocks_first(count: int) -> list[int]:
    """Takes [batch, (position, offset)..., rest] to [offset..., batch, position..., rest]."""
    return [*range(2, 2 * count + 1, 2), 0, *range(1, 2 * count + 2, 2)]


def _interleaved(first: Any, second: Any) -> list[int]:
    return [size for pair in zip(first, second) for size in pair]


def _draw_blocks(draw: Draw) -> tuple[list[int], list[int], list[list[int]], list[int]]:
    """Blocks, how many of each fit, margins within their extent, and the trailing sizes."""
    blocks = [draw.integer(1, 3) for _ in range(draw.integer(1, 3))]
    counts = [draw.integer(1, 3) for _ in blocks]
    margins = [[draw.integer(0, b * n // 2) for _ in range(2)] for b, n in zip(blocks, counts)]
    return blocks, counts, margins, [draw.integer(0, 3) for _ in range(draw.integer(0, 2))]


class SpaceToBatchND(
    Op,
    signature="input: T, block_shape: Tblock_shape, paddings: Tpaddings -> output: T",
    T=dtypes.REALS,
    Tblock_shape=INDICES,
    Tpaddings=INDICES,
):
    value_inputs = ("block_shape", "paddings")

    def infer(self, x: Spec, block_shape: Spec, paddings: Spec) -> StaticShape:
        if (axes := _block_axes(x, block_shape, paddings)) is None or x.shape is None:
            return None
        counts = [
            _divided(shaping.total(n, *pad), block, "a padded size") for n, block, *pad in axes
        ]
        batch = shaping.product(x.shape[0], *(axis[1] for axis in axes))
        return (batch, *counts, *x.shape[len(axes) + 1 :])

    def lower(self, x: Value, block_shape: Value, paddings: Value) -> Value:
        blocks = block_shape.ints()
        batch, rest = x.shape[0], x.shape[len(blocks) + 1 :]
        x = prim.pad(x, [(0, 0), *paddings.host().tolist(), *[(0, 0)] * len(rest)])
        counts = [size // block for size, block in zip(x.shape[1:], blocks)]
        x = prim.reshape(x, (batch, *_interleaved(counts, blocks), math.prod(rest)))
        x = prim.transpose(x, _blocks_first(len(blocks)))
        return prim.reshape(x, (batch * math.prod(blocks), *counts, *rest))

    def gradient(self, op: Operation, upstream: Tensor) -> Tensor:
        return batch_to_space_nd(upstream, op.inputs[1], op.inputs[2])

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        blocks, counts, margins, rest = _draw_blocks(draw)
        sizes = [block * n - sum(margin) for block, n, margin in zip(blocks, counts, margins)]
        x = draw.tensor((draw.integer(0, 2), *sizes, *rest))
        return cls(), x, draw.ints(blocks), draw.ints(margins)


class BatchToSpaceND(
    Op,
    signature="input: T, block_shape: Tblock_shape, crops: Tcrops -> output: T",
    T=dtypes.REALS,
    Tblock_shape=INDICES,
    Tcrops=INDICES,
):
    value_inputs = ("block_shape", "crops")

    def infer(self, x: Spec, block_shape: Spec, crops: Spec) -> StaticShape:
        if (axes := _block_axes(x, block_shape, crops)) is None or x.shape is None:
            return None
        sizes = [None if None in axis else axis[0] * axis[1] - sum(axis[2:]) for axis in axes]
        if any(size and size < 0 for size in sizes):
            raise ValueError(f"cannot crop more than there is, which leaves {static.show(sizes)}")
        batch = _divided(x.shape[0], shaping.product(*(axis[1] for axis in axes)), "a batch")
        return (batch, *sizes, *x.shape[len(axes) + 1 :])

    def lower(self, x: Value, block_shape: Value, crops: Value) -> Value:
        blocks = block_shape.ints()
        counts, rest = x.shape[1 : len(blocks) + 1], x.shape[len(blocks) + 1 :]
        batch = x.shape[0] // math.prod(blocks)
        x = prim.reshape(x, (*blocks, batch, *counts, math.prod(rest)))
        x = prim.transpose(x, np.argsort(_blocks_first(len(blocks))).tolist())
        x = prim.reshape(x, (batch, *map(operator.mul, counts, blocks), *rest))
        return prim.pad(x, [(0, 0), *(-crops.host()).tolist(), *[(0, 0)] * len(rest)])

    def gradient(self, op: Operation, upstream: Tensor) -> Tensor:
        return space_to_batch_nd(upstream, op.inputs[1], op.inputs[2])

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        blocks, counts, margins, rest = _draw_blocks(draw)
        x = draw.tensor((draw.integer(0, 2) * math.prod(blocks), *counts, *rest))
        return cls(), x, draw.ints(blocks), draw.ints(margins)


def space_to_batch_nd(
    input: Any, block_shape: Any, paddings: Any, name: str | None = None
) -> Tensor:
    return SpaceToBatchND()(input, block_shape, paddings, name=name)


def batch_to_space_nd(input: Any, block_shape: Any, crops: Any, name: str | None = None) -> Tensor:
    return BatchToSpaceND()(input, block_shape, crops, name=name)


@renamed(block_shape="block_size")
def space_to_batch(
    input: Any, paddings: Any, block_size: Any = None, name: str | None = None
) -> Tensor:
    return space_to_batch_nd(input, [block_size] * 2, paddings, name)


@renamed(block_shape="block_size")
def batch_to_space(input: Any, crops: Any, block_size: Any, name: str | None = None) -> Tensor:
    return batch_to_space_nd(input, [block_size] * 2, crops, name)


def required_space_to_batch_paddings(
    input_shape: Any, block_shape: Any, base_paddings: Any = None, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """Paddings that make each size divisible by its block, and crops for what they add."""
    with name_scope(name, "required_space_to_batch_paddings", [input_shape, block_shape]):
        sizes = convert_to_tensor(input_shape, dtypes.int32, "input_shape")
        blocks = convert_to_tensor(block_shape, dtypes.int32, "block_shape")
        sizes.shape.with_rank(1).assert_is_compatible_with(blocks.shape)
        if base_paddings is None:
            base_paddings = filling.zeros([int(blocks.shape[0]), 2], dtypes.int32)
        base = convert_to_tensor(base_paddings, dtypes.int32, "base_paddings")
        added = -(sizes + base[:, 0] + base[:, 1]) % blocks
        crops = joining.stack([filling.zeros_like(added), added], 1, "crops")
        return base + crops, crops
