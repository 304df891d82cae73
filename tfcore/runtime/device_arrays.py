"""The little arithmetic that lists of arrays need, on whichever device holds them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tfcore.compiler import pipeline
from tfcore.graph.lowering import widen
from tfcore.graph.tensor_list import PendingSum, TensorList
from tfcore.plugin import HOST_KERNELS, Device, Kernel, Program
from tfcore.plugin import primitives as prim
from tfcore.plugin.values import Shape, program_input
from tfcore.runtime.state import SessionState


class DeviceArrays:
    def __init__(self, state: SessionState, device: Device, dtype: np.dtype) -> None:
        self.device = device
        self._state = state
        self._dtype = dtype

    def _kernel(self, name: str) -> Kernel:
        kernels = HOST_KERNELS if self.device.holds_numpy_arrays else self.device.kernels
        kernel = kernels.find(name, self._dtype)
        assert kernel, name
        return kernel

    def from_host(self, array: np.ndarray) -> Any:
        return self._state.move(array, self._state.placer.host, self.device)

    def zeros(self, shape: Shape) -> Any:
        return self.from_host(np.full(shape, b"" if self._dtype.hasobject else 0, self._dtype))

    def split(self, array: Any, lengths: Sequence[int], drop_axis: bool) -> list[Any]:
        """Consecutive runs of rows, as views."""
        rest, pieces, start = tuple(array.shape[1:]), [], 0
        take, reshape = self._kernel("slice"), self._kernel("reshape")
        zeros, steps = (0,) * len(rest), (1,) * len(array.shape)
        with self.device.running():
            for length in lengths:
                piece = take(
                    array, starts=(start, *zeros), stops=(start + length, *rest), steps=steps
                )
                pieces.append(reshape(piece, shape=rest) if drop_axis else piece)
                start += length
        return pieces

    def join(self, pieces: Sequence[Any], add_axis: bool) -> Any:
        shapes = {tuple(piece.shape[0 if add_axis else 1 :]) for piece in pieces}
        if len(shapes) > 1:
            raise ValueError(f"needs elements of one shape, got {sorted(shapes)[:2]}")
        reshape = self._kernel("reshape")
        with self.device.running():
            if add_axis:
                shape = (1, *shapes.pop())
                pieces = [reshape(piece, shape=shape) for piece in pieces]
            return self._kernel("concatenate")(*pieces, axis=0)

    def items_of(self, box: np.ndarray) -> TensorList:
        """The list in a variant, with its sums made and its arrays on this device."""
        found: TensorList = box.item().resolved(self._add_lists)
        if found.device is not self.device:
            found.items, found.device = self._moved(found), self.device
        return found

    def _moved(self, source: TensorList) -> dict[int, Any]:
        origin, move = source.device, self._state.move
        if origin is None or origin is self.device:
            return source.items
        return {at: move(item, origin, self.device) for at, item in source.items.items()}

    def _add_lists(self, total: TensorList, term: TensorList) -> TensorList:
        total.items, total.device = self._moved(total), self.device
        for at, item in self._moved(term).items():
            self.accumulate(total.items, at, item)
        return total

    def accumulate(self, items: dict[int, Any], at: int, item: Any) -> None:
        items[at] = self._add(items[at], item) if at in items else item

    def _add(self, first: Any, second: Any) -> Any:
        if self._dtype.hasobject:
            return PendingSum(first[()], second[()]).boxed()
        inputs = [program_input(first.shape, self._dtype) for _ in range(2)]
        total = prim.cast(widen(inputs[0]) + widen(inputs[1]), self._dtype)
        run = pipeline.direct(Program(inputs, [total]), self._state.targets[self.device])
        return run([first, second])[0]
