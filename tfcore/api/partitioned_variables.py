"""Variables that are stored in parts along one axis, and the partitioners that choose how many."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

from tfcore.api.variables import Variable
from tfcore.graph import dtypes
from tfcore.graph.conversion import convert_to_tensor, register_tensor_conversion_function
from tfcore.graph.defaults import name_scope
from tfcore.graph.dtypes import DType
from tfcore.graph.shapes import TensorShape
from tfcore.graph.tensor import Tensor
from tfcore.ops import basic, joining

# From `shape` and `dtype`, the number of parts along each axis.
Partitioner: TypeAlias = Callable[..., list[int]]


class PartitionInfo(NamedTuple):
    """What an initialiser is told of the whole, when it fills one part."""

    full_shape: list[int]
    var_offset: list[int]


def _split_axis(partitions: Sequence[int]) -> int:
    return next((axis for axis, count in enumerate(partitions) if count > 1), 0)


def split_evenly(sizes: list[int], partitions: list[int]) -> Iterator[tuple[list[int], list[int]]]:
    """Each part's offset and shape. The first parts take what is left over."""
    axis = _split_axis(partitions)
    if len(partitions) != len(sizes) or min(partitions) < 1:
        raise ValueError(f"The partitioner gave {partitions} for the shape {sizes}.")
    if math.prod(partitions) != partitions[axis]:
        raise ValueError(f"A variable can be split along only one axis, got {partitions}.")
    least, spare = divmod(sizes[axis], partitions[axis])
    for number in range(partitions[axis]):
        offset, extent = [0] * len(sizes), list(sizes)
        offset[axis], extent[axis] = number * least + min(number, spare), least + (number < spare)
        yield offset, extent


class PartitionedVariable:
    """Iterating gives the parts. As a tensor, it is their concatenation."""

    def __init__(
        self, name: str, shape: Any, dtype: DType, variable_list: Any, partitions: Sequence[int]
    ) -> None:
        self.name = name
        self.shape = TensorShape(shape)
        self.dtype = dtype
        self._variable_list: list[Variable] = list(variable_list)
        self._partitions = list(partitions)

    def __iter__(self) -> Iterator[Variable]:
        return iter(self._variable_list)

    def __len__(self) -> int:
        return len(self._variable_list)

    def get_shape(self) -> TensorShape:
        return self.shape

    def _get_variable_list(self) -> list[Variable]:
        return self._variable_list

    def _get_partitions(self) -> list[int]:
        return self._partitions

    def as_tensor(self) -> Tensor:
        with self._variable_list[0].graph.as_default(), name_scope(None):
            with name_scope(f"{self.name}/ConcatPartitions/"):
                whole = joining.concat(self._variable_list, _split_axis(self._partitions))
            return basic.identity(whole, self.name)

    def _update(
        self, method: Any, value: Any, use_locking: bool, name: str | None, read_value: bool
    ) -> list[Any]:
        if isinstance(value, (list, PartitionedVariable)):
            pieces: list[Any] = list(value)
        else:
            axis = _split_axis(self._partitions)
            sizes = [part.shape.as_list()[axis] for part in self]
            pieces = joining.split(convert_to_tensor(value, self.dtype), sizes, axis)
        return [
            method(part, piece, use_locking, name and f"{name}_{at}", read_value)
            for at, (part, piece) in enumerate(zip(self, pieces, strict=True))
        ]

    def assign(
        self, value: Any, use_locking: bool = False, name: Any = None, read_value: bool = True
    ) -> list[Any]:
        return self._update(Variable.assign, value, use_locking, name, read_value)

    def assign_add(
        self, value: Any, use_locking: bool = False, name: Any = None, read_value: bool = True
    ) -> list[Any]:
        return self._update(Variable.assign_add, value, use_locking, name, read_value)

    def assign_sub(
        self, value: Any, use_locking: bool = False, name: Any = None, read_value: bool = True
    ) -> list[Any]:
        return self._update(Variable.assign_sub, value, use_locking, name, read_value)


def _to_tensor(variable: PartitionedVariable, dtype: Any, name: Any, as_ref: bool) -> Tensor:
    if as_ref:
        raise NotImplementedError(f"{variable.name} is partitioned: use each of its parts.")
    return variable.as_tensor()


register_tensor_conversion_function(PartitionedVariable, _to_tensor)


def _along(axis: int, count: Callable[[list[int], DType], int]) -> Partitioner:
    def partitioner(shape: Any, dtype: DType = dtypes.float32) -> list[int]:
        sizes = TensorShape(shape).as_list()
        if not -len(sizes) <= axis < len(sizes):
            raise ValueError(f"Cannot partition the shape {sizes} along axis {axis}.")
        partitions = [1] * len(sizes)
        partitions[axis] = max(1, min(sizes[axis], count(sizes, dtype)))
        return partitions

    return partitioner


def _byte_count(sizes: list[int], dtype: DType, bytes_per_string: int) -> int:
    return math.prod(sizes) * (
        bytes_per_string if dtype.base_dtype is dtypes.string else dtype.size
    )


def fixed_size_partitioner(num_shards: int, axis: int = 0) -> Partitioner:
    return _along(axis, lambda sizes, dtype: num_shards)


def variable_axis_size_partitioner(
    max_shard_bytes: int,
    axis: int = 0,
    bytes_per_string_element: int = 16,
    max_shards: int | None = None,
) -> Partitioner:
    if max_shard_bytes < 1 or bytes_per_string_element < 1 or (max_shards or 1) < 1:
        raise ValueError("max_shard_bytes, bytes_per_string_element and max_shards must be > 0.")

    def count(sizes: list[int], dtype: DType) -> int:
        slice_bytes = _byte_count(sizes, dtype, bytes_per_string_element) // max(1, sizes[axis])
        needed = math.ceil(sizes[axis] / max(1, max_shard_bytes // max(1, slice_bytes)))
        return min(needed, max_shards or needed)

    return _along(axis, count)


def min_max_variable_partitioner(
    max_partitions: int = 1,
    axis: int = 0,
    min_slice_size: int = 256 << 10,
    bytes_per_string_element: int = 16,
) -> Partitioner:
    def count(sizes: list[int], dtype: DType) -> int:
        total = _byte_count(sizes, dtype, bytes_per_string_element)
        return min(max_partitions, math.ceil(total / min_slice_size))

    return _along(axis, count)
