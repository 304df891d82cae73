"""Loops over the first axis of tensors: `tf.map_fn`, `tf.scan`, `tf.foldl` and `tf.foldr`."""

from collections.abc import Callable
from typing import Any

from tfcore.api.control_flow import while_loop
from tfcore.api.tensor_array import TensorArray
from tfcore.graph import nest
from tfcore.graph.composite import SparseTensor
from tfcore.graph.conversion import convert_to_tensor
from tfcore.graph.defaults import name_scope
from tfcore.graph.shapes import Dimension
from tfcore.graph.tensor import Tensor
from tfcore.ops import shaping


class Rows:
    """A structure of tensors, to be read along their common first axis in a loop."""

    def __init__(self, structure: Any) -> None:
        leaves = nest.flatten(structure)
        if any(isinstance(leaf, SparseTensor) for leaf in leaves):
            raise TypeError("Cannot loop over a SparseTensor. Loop over its values.")
        tensors = [convert_to_tensor(leaf, name="elem") for leaf in leaves]
        self.static_count = Dimension(None)
        for tensor in tensors:
            if tensor.shape.rank == 0:
                raise ValueError(f"Cannot loop over a scalar: {tensor!r}.")
            self.static_count = self.static_count.merge_with(tensor.shape[0])
        known = self.static_count.value
        self.count: Any = shaping.shape(tensors[0])[0] if known is None else known
        arrays = [TensorArray(x.dtype, self.count).unstack(x) for x in tensors]
        self.arrays = nest.pack_sequence_as(structure, arrays)

    def read(self, index: Any) -> Any:
        return nest.map_structure(lambda array: array.read(index), self.arrays)

    def outputs(self, dtypes: Any, infer_shape: bool = True) -> list[TensorArray]:
        """Empty arrays with a place for each row."""
        return [TensorArray(x, self.count, infer_shape=infer_shape) for x in nest.flatten(dtypes)]

    def stacked(self, structure: Any, arrays: list[TensorArray]) -> Any:
        tensors = [array.stack() for array in arrays]
        for tensor in tensors:
            tensor.set_shape([self.static_count] + tensor.shape[1:])
        return nest.pack_sequence_as(structure, tensors)

    def loop(
        self,
        step: Callable[[Tensor, Any], Any],
        state: Any,
        first: int = 0,
        back_prop: bool = True,
        turns: Any = None,
    ) -> Any:
        """The state after `state = step(index, state)` for each index from `first` on."""

        def body(index: Tensor, state: Any) -> tuple[Tensor, Any]:
            return index + 1, step(index, state)

        turns = self.count - first if turns is None else turns
        # A count, unlike a test, costs nothing in each turn.
        start = first, state
        return while_loop(
            lambda *_: True, body, start, back_prop=back_prop, maximum_iterations=turns
        )[1]


def write_all(arrays: list[TensorArray], index: Any, values: Any) -> list[TensorArray]:
    return [array.write(index, x) for array, x in zip(arrays, nest.flatten(values), strict=True)]


def _rows(fn: Any, elems: Any) -> Rows:
    if not callable(fn):
        raise TypeError("fn must be callable.")
    return Rows(elems)


def map_fn(
    fn: Callable[[Any], Any],
    elems: Any,
    dtype: Any = None,
    parallel_iterations: int | None = None,
    back_prop: bool = True,
    swap_memory: bool = False,
    infer_shape: bool = True,
    name: str | None = None,
) -> Any:
    with name_scope(name, "map", nest.flatten(elems)):
        rows = _rows(fn, elems)
        if dtype is None:
            dtype = nest.map_structure(lambda array: array.dtype, rows.arrays)

        def step(index: Tensor, arrays: list[TensorArray]) -> list[TensorArray]:
            result = fn(rows.read(index))
            nest.assert_same_structure(dtype, result)
            return write_all(arrays, index, result)

        arrays = rows.loop(step, rows.outputs(dtype, infer_shape), back_prop=back_prop)
        return rows.stacked(dtype, arrays)


def _start(rows: Rows, initializer: Any, reverse: bool) -> tuple[Callable[[Any], Any], Any, int]:
    """The row that each turn reads, the first accumulator, and the first turn that is left."""

    def place(turn: Any) -> Any:
        return rows.count - 1 - turn if reverse else turn

    if initializer is None:
        return place, rows.read(place(0)), 1
    return place, nest.map_structure(convert_to_tensor, initializer), 0


def scan(
    fn: Callable[[Any, Any], Any],
    elems: Any,
    initializer: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    infer_shape: bool = True,
    reverse: bool = False,
    name: str | None = None,
) -> Any:
    with name_scope(name, "scan", nest.flatten(elems)):
        rows = _rows(fn, elems)
        place, initial, first = _start(rows, initializer, reverse)
        arrays = rows.outputs([x.dtype for x in nest.flatten(initial)], infer_shape)
        if first:
            arrays = write_all(arrays, place(0), initial)

        def step(turn: Tensor, state: Any) -> Any:
            index = place(turn)
            result = fn(state[0], rows.read(index))
            nest.assert_same_structure(initial, result)
            return result, write_all(state[1], index, result)

        _, arrays = rows.loop(step, (initial, arrays), first, back_prop=back_prop)
        return rows.stacked(initial, arrays)


def _fold(title: str, reverse: bool) -> Callable[..., Any]:
    def fold(
        fn: Callable[[Any, Any], Any],
        elems: Any,
        initializer: Any = None,
        parallel_iterations: int = 10,
        back_prop: bool = True,
        swap_memory: bool = False,
        name: str | None = None,
    ) -> Any:
        with name_scope(name, title, nest.flatten(elems)):
            rows = _rows(fn, elems)
            place, initial, first = _start(rows, initializer, reverse)

            def step(turn: Tensor, accumulator: Any) -> Any:
                return fn(accumulator, rows.read(place(turn)))

            return rows.loop(step, initial, first, back_prop=back_prop)

    fold.__name__ = fold.__qualname__ = title
    return fold


foldl = _fold("foldl", reverse=False)
foldr = _fold("foldr", reverse=True)
