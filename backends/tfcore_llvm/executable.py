"""Load a schedule: each run of generated kernels becomes one native call."""

import itertools
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from tfcore.plugin import Executable
from tfcore.plugin.schedule import Buffer, Call, Region, Schedule, View
from tfcore_llvm import jit, pool
from tfcore_llvm.generator import NATIVE_DTYPES, Arena, is_native_matmul
from tfcore_llvm.matmul import Product, render_matmul
from tfcore_llvm.regions import render_region
from tfcore_llvm.scatter import Scatter, render_scatter

# Handing out a chunk costs some hundreds of cycles, and moving its data between cores more.
_CYCLES_PER_CHUNK = 12_000
_MOST_CHUNKS_PER_THREAD = 4

# Takes all the arrays of a run. A true result means that an input must first be made plain.
Part = Callable[[tuple[Any, ...]], Any]


def _plain(array: Any) -> np.ndarray:
    return np.require(np.asarray(array), requirements=["C", "A"])


def _request(step: Region | Call) -> jit.Request | None:
    if isinstance(step, Region):
        return render_region, step.rebased()[0]
    value = step.value
    if is_native_matmul(value):
        return render_matmul, Product(value.dtype, *(view.axes for view in step.operands))
    if value.primitive.name == "scatter" and value.dtype in NATIVE_DTYPES:
        indices, rows = value.inputs[1], value.shape[0]
        sizes = indices.size, rows, value.size // rows
        return render_scatter, Scatter(value.attrs["kind"], value.dtype, indices.dtype, *sizes)
    return None


class _Loader:
    """A run's arrays are its inputs, its new outputs, the constants, and last the arena."""

    def __init__(self, schedule: Schedule, threads: int) -> None:
        self.threads = threads
        self.fresh = [buffer for buffer in schedule.outputs if buffer.role == "output"]
        used = itertools.chain.from_iterable(map(self._buffers_of, schedule.steps))
        constants = list(dict.fromkeys(buffer for buffer, _ in used if buffer.role == "constant"))
        self.constants = [_plain(buffer.contents) for buffer in constants]
        self.index_of = {x: at for at, x in enumerate([*schedule.inputs, *self.fresh, *constants])}
        self.addresses = np.zeros(len(self.index_of) + 1, np.uint64)

    @staticmethod
    def _buffers_of(step: Region | Call) -> list[tuple[Buffer, int]]:
        if isinstance(step, Region):
            return list(zip(step.buffers, step.rebased()[1]))
        return [*((view.buffer, view.offset) for view in step.operands), (step.result, 0)]

    def _locate(self, buffer: Buffer, offset: int) -> tuple[int, int]:
        """Which array holds this element, and at which byte."""
        start = buffer.position if buffer.role == "temporary" else 0
        return self.index_of.get(buffer, len(self.index_of)), start + offset * buffer.dtype.itemsize

    def _chunks(self, code: jit.Code) -> int:
        worthwhile = min(code.items, int(code.cycles // _CYCLES_PER_CHUNK))
        if self.threads == 1 or worthwhile < self.threads:
            return max(1, min(worthwhile, self.threads))
        return self.threads * min(_MOST_CHUNKS_PER_THREAD, max(1, worthwhile // (4 * self.threads)))

    def native(self, steps: Sequence[tuple[Region | Call, jit.Code]]) -> Part:
        arguments = [
            np.array([self._locate(*use) for use in self._buffers_of(step)], np.int64)
            for step, _ in steps
        ]
        chunks = [self._chunks(code) for _, code in steps]
        threads = self.threads if max(chunks, default=1) > 1 else 1
        words = [pool.pool_address(threads), self.addresses.ctypes.data, len(steps)]
        for (_, code), table, count in zip(steps, arguments, chunks):
            words += code.address, table.ctypes.data, code.items, count
        program = np.array(words, np.uint64)
        part = partial(pool.native_run(), program.ctypes.data)
        vars(part)["keep_alive"] = program, arguments, self.addresses, [code for _, code in steps]
        return part

    def _viewer(self, view: View, shape: tuple[int, ...]) -> Callable[[Any], np.ndarray]:
        index, offset = self._locate(view.buffer, view.offset)
        dtype = view.buffer.dtype
        is_flat = len(view.axes) != len(shape)
        strides = None if is_flat else [run.stride * dtype.itemsize for (run,) in view.axes]
        return lambda arrays: np.ndarray(shape, dtype, arrays[index], offset, strides)

    def library_call(self, call: Call) -> Part:
        operands = [
            self._viewer(view, x.shape) for view, x in zip(call.operands, call.value.inputs)
        ]
        result = self._viewer(View(call.result, 0, ()), call.value.shape)

        def run(arrays: tuple[Any, ...]) -> None:
            with np.errstate(all="ignore"):
                result(arrays)[...] = call.kernel(*[view(arrays) for view in operands])

        return run


def load(schedule: Schedule, arena: Arena, threads: int) -> Executable:
    loader = _Loader(schedule, min(threads or pool.usable_cores(), pool.usable_cores()))
    requests = [_request(step) for step in schedule.steps]
    codes = jit.compile_kernels([request for request in requests if request])
    parts: list[Part] = []
    batch: list[tuple[Region | Call, jit.Code]] = []
    for step, request in zip(schedule.steps, requests):
        if request:
            batch.append((step, codes[request]))
            continue
        assert isinstance(step, Call)
        # The first part is native even if it is empty, because it checks the inputs.
        parts += [loader.native(batch)] if batch or not parts else []
        parts.append(loader.library_call(step))
        batch = []
    first, *rest = parts + ([loader.native(batch)] if batch or not parts else [])

    arena.reserve(schedule.arena_bytes)
    fresh = [(buffer.shape, buffer.dtype) for buffer in loader.fresh]
    outputs = [loader.index_of[buffer] for buffer in schedule.outputs]
    constants = loader.constants

    def run(inputs: list[Any]) -> list[Any]:
        arrays = (*inputs, *itertools.starmap(np.empty, fresh), *constants, arena.memory)
        if first(arrays):
            arrays = tuple(map(_plain, arrays))
            first(arrays)
        for part in rest:
            part(arrays)
        return [arrays[at] for at in outputs]

    return run
