"""Array functions that are made of other ops: grids, repeats and coordinates."""

from typing import Any

from tfcore.graph import dtypes, static
from tfcore.graph.conversion import convert_to_tensor
from tfcore.graph.defaults import name_scope
from tfcore.graph.tensor import Tensor
from tfcore.ops import (
    arithmetic,
    casting,
    cumulative,
    division,
    filling,
    gathering,
    joining,
    padding,
    reductions,
    shaping,
    sorting,
)


def meshgrid(*args: Any, indexing: str = "xy", name: str | None = "meshgrid") -> list[Tensor]:
    if indexing not in ("xy", "ij"):
        raise ValueError(f"indexing must be either 'xy' or 'ij', got {indexing!r}.")
    axes = list(range(len(args)))
    if indexing == "xy":
        axes[:2] = reversed(axes[:2])
    with name_scope(name, "meshgrid", args):
        vectors = [convert_to_tensor(vector) for vector in args]
        shape = [shaping.size(vectors[axis]) for axis in axes]
        lines = [
            shaping.reshape(vector, shaping.replaced([1] * len(args), axis, -1))
            for vector, axis in zip(vectors, axes)
        ]
        return [padding.broadcast_to(line, shape) for line in lines]


def repeat(input: Any, repeats: Any, axis: int | None = None, name: str | None = None) -> Tensor:
    with name_scope(name, "Repeat", [input, repeats]):
        tensor = convert_to_tensor(input, name="data")
        if axis is None or tensor.static_shape == ():
            tensor, axis = shaping.reshape(tensor, [-1]), 0
        rank = len(tensor.shape)
        axis = static.normal_axis(axis, rank)
        counts = convert_to_tensor(repeats, name="repeats", preferred_dtype=dtypes.int32)
        if not counts.dtype.is_integer:
            raise TypeError(f"repeats must be integers, got {counts.dtype.name}.")
        counts = casting.cast(counts, dtypes.int32)
        sizes = joining.unstack(shaping.shape(tensor))
        if counts.shape.with_rank_at_most(1).num_elements() == 1:
            count = shaping.reshape(counts, [])
            multiples = shaping.replaced([1] * rank, axis, 1, count)
            copies = padding.tile(shaping.expand_dims(tensor, axis + 1), multiples)
            return shaping.reshape(copies, shaping.replaced(sizes, axis, sizes[axis] * count))
        counts = padding.broadcast_to(counts, [sizes[axis]])
        counts = arithmetic.maximum(counts, 0)
        positions = filling.range(reductions.reduce_sum(counts))
        sources = sorting.searchsorted(cumulative.cumsum(counts), positions, "right")
        return gathering.gather(tensor, sources, axis=axis)


def unravel_index(indices: Any, dims: Any, name: str | None = None) -> Tensor:
    with name_scope(name, "UnravelIndex", [indices, dims]) as name:
        indices = convert_to_tensor(indices, name="indices")
        dims = convert_to_tensor(dims, indices.dtype, "dims")
        indices.shape.with_rank_at_most(1)
        column = joining.concat([[-1], filling.ones_like(shaping.shape(indices))], 0)
        strides = shaping.reshape(cumulative.cumprod(dims, exclusive=True, reverse=True), column)
        return division.floormod(indices // strides, shaping.reshape(dims, column), name)
