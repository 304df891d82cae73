"""Run a schedule: kernel by kernel at first, and then as a CUDA graph.

A graph holds addresses. So feeds and results pass through fixed places in the arena, variables are
used where they lie, and the graph is dropped when one of those or the arena has moved.
"""

import itertools
import math
import threading
from collections.abc import Callable, Sequence
from functools import partial
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple

from tfcore.plugin import dtypes
from tfcore.plugin.schedule import Buffer, Call, Region, Schedule, View
from tfcore.plugin.values import Shape
from tfcore_cuda import products, winograd
from tfcore_cuda.copying import MOST_COPIES, copies_launch
from tfcore_cuda.launches import Launch, parts_to_cover
from tfcore_cuda.philox import random_bits_launch
from tfcore_cuda.regions import render_region
from tfcore_cuda.scatter import SCATTERED_DTYPES

if TYPE_CHECKING:
    from tfcore_cuda.device import CudaDevice

_ALIGNMENT = 256


def matrices_of(view: View) -> products.Matrices | None:
    if not view.is_strided:
        return None
    extents, strides = zip(*(run for (run,) in view.axes))
    return products.matrices_at(extents, strides)


def _bytes_of(buffer: Buffer) -> int:
    return math.prod(buffer.shape) * buffer.dtype.itemsize


def _buffers_of(step: Region | Call) -> list[Buffer]:
    if isinstance(step, Region):
        return step.buffers
    operands = [view.buffer for view in step.operands]
    return operands if step.value.primitive.name == "scatter" else [*operands, step.result]


class _Memory:
    """Where each buffer is during one run: in an array of its own, or else in the arena."""

    def __init__(
        self, device: "CudaDevice", arena: Any, places: dict[Buffer, int], arrays: dict[Buffer, Any]
    ) -> None:
        self._device = device
        self._arena = arena
        self._places = places
        self._arrays = arrays

    def address(self, buffer: Buffer) -> int:
        if buffer in self._arrays:
            return self._device.address(self._arrays[buffer])
        return self._device.address(self._arena) + self._places.get(buffer, buffer.position)

    def array(self, buffer: Buffer, shape: Shape) -> Any:
        if buffer in self._arrays:
            return self._arrays[buffer].reshape(shape)
        start = self._places.get(buffer, buffer.position)
        elements = self._device.as_dtype(
            self._arena[start : start + _bytes_of(buffer)], buffer.dtype
        )
        return elements.reshape(shape)


class _Step(NamedTuple):
    # Takes the memory and a stream.
    run: Callable[[_Memory, int], None]
    can_be_captured: bool = True


def _kernel_step(
    device: "CudaDevice", function: Any, launch: Launch, buffers: list[Buffer]
) -> _Step:
    def run(memory: _Memory, stream: int) -> None:
        device.launch(function, launch, list(map(memory.address, buffers)), stream)

    return _Step(run)


def _product_step(device: "CudaDevice", call: Call) -> _Step:
    shapes = [operand.shape for operand in call.value.inputs]
    layouts = [
        matrices_of(view) or products.contiguous(shape)
        for view, shape in zip(call.operands, shapes)
    ]
    dtype = call.value.dtype
    product = products.product_of(dtype, shapes, layouts, device.settings.allow_tf32)
    device.workspace()

    def run(memory: _Memory, stream: int) -> None:
        operands = [memory.address(x.buffer) + x.offset * dtype.itemsize for x in call.operands]
        device.multiply(product, [*operands, memory.address(call.result)], stream)

    return _Step(run)


def _library_step(device: "CudaDevice", call: Call) -> _Step:
    def run(memory: _Memory, stream: int) -> None:
        operands = [
            memory.array(x.buffer, y.shape) for x, y in zip(call.operands, call.value.inputs)
        ]
        device.assign(memory.array(call.result, call.value.shape), call.kernel(*operands))

    return _Step(run, device.captures_library_calls and not call.on_host)


def _generated(device: "CudaDevice", step: Region | Call) -> Launch | None:
    if isinstance(step, Region):
        return render_region(step)
    value = step.value
    if value.primitive.name == "scatter" and value.dtype in SCATTERED_DTYPES:
        indices = value.inputs[1]
        return device.scatter_launch(
            value.attrs["kind"], value.dtype, value.shape, indices.dtype, indices.size
        )
    if value.primitive.name == "random_bits":
        return random_bits_launch(**value.attrs)
    if value.primitive is winograd.TRANSFORM:
        return winograd.transform_launch(**value.attrs)
    return None


def _load_steps(device: "CudaDevice", schedule: Schedule) -> list[_Step]:
    launches = [_generated(device, step) for step in schedule.steps]
    functions = iter(device.card.load([launch for launch in launches if launch]))
    steps = []
    for step, launch in zip(schedule.steps, launches):
        if launch:
            steps.append(_kernel_step(device, next(functions), launch, _buffers_of(step)))
            continue
        assert isinstance(step, Call)
        uses_blas = step.value.primitive.name == "matmul" and step.value.dtype in dtypes.INEXACT
        steps.append((_product_step if uses_blas else _library_step)(device, step))
    return steps


def _run_steps(steps: Sequence[_Step], memory: _Memory, stream: int = 0) -> None:
    for step in steps:
        step.run(memory, stream)


class _Copies(NamedTuple):
    """Between the inputs or outputs at `positions` and their `places` in the arena."""

    function: Any
    launch: Launch
    positions: list[int]
    places: list[int]


class LoadedSchedule:
    def __init__(self, schedule: Schedule, device: "CudaDevice") -> None:
        self._device = device
        self._outputs = schedule.outputs
        self._steps = _load_steps(device, schedule)
        used = dict.fromkeys(itertools.chain.from_iterable(map(_buffers_of, schedule.steps)))
        self._constants = {x: device.contiguous(x.contents) for x in used if x.role == "constant"}
        self._variables = [x for x in schedule.inputs if x.is_variable and x in used]

        self._places: dict[Buffer, int] = {}
        self._arena_bytes = schedule.arena_bytes
        self._feeds = self._stage([x for x in schedule.inputs if x in used and not x.is_variable])
        self._results = self._stage([x for x in schedule.outputs if x.role == "output"])

        # The addresses of the last run, and once those have repeated, the parts that replay it.
        self._addresses: list[int] = []
        self._parts: list[Callable[[], None] | list[_Step]] | None = None
        # Libraries set themselves up once per thread, in ways that a capture does not allow.
        self._thread = threading.local()

    def _stage(self, buffers: Sequence[Buffer]) -> list[_Copies]:
        """Give each a place in the arena."""
        for buffer in buffers:
            self._places[buffer] = self._arena_bytes
            self._arena_bytes += parts_to_cover(_bytes_of(buffer), _ALIGNMENT) * _ALIGNMENT
        filled, staged = list(filter(_bytes_of, buffers)), []
        for first in range(0, len(filled), MOST_COPIES):
            batch = filled[first : first + MOST_COPIES]
            launch = copies_launch(list(map(_bytes_of, batch)))
            (function,) = self._device.card.load([launch])
            positions, places = [x.position for x in batch], [self._places[x] for x in batch]
            staged.append(_Copies(function, launch, positions, places))
        return staged

    def __call__(self, inputs: list[Any]) -> list[Any]:
        device = self._device
        address, contiguous = device.address, device.contiguous
        with device.running():
            # All that can run out of memory is asked for before any variable changes.
            arena = device.arena(self._arena_bytes)
            inputs = list(map(contiguous, inputs))
            outputs = [
                inputs[x.position] if x.role == "input" else device.empty(x.shape, x.dtype)
                for x in self._outputs
            ]
            start = address(arena)
            for function, launch, positions, places in self._feeds:
                ends = [start + at for at in places] + [address(inputs[at]) for at in positions]
                device.launch(function, launch, ends, 0)
            self._run(arena, [inputs[x.position] for x in self._variables])
            for function, launch, positions, places in self._results:
                ends = [address(outputs[at]) for at in positions] + [start + at for at in places]
                device.launch(function, launch, ends, 0)
        return outputs

    def _run(self, arena: Any, variables: list[Any]) -> None:
        def memory() -> _Memory:
            arrays = self._constants | dict(zip(self._variables, variables))
            return _Memory(self._device, arena, self._places, arrays)

        addresses = list(map(self._device.address, [arena, *variables]))
        if addresses != self._addresses:
            self._addresses, self._parts = addresses, None
        elif self._parts is None and getattr(self._thread, "has_run", False):
            self._parts = self._record(memory())
        for part in self._parts or [self._steps]:
            if callable(part):
                part()
            else:
                _run_steps(part, memory())
        self._thread.has_run = True

    def _record(self, memory: _Memory) -> list[Callable[[], None] | list[_Step]]:
        runs = itertools.groupby(self._steps, attrgetter("can_be_captured"))
        try:
            return [
                self._device.record(partial(_run_steps, list(steps), memory))
                if can_be_captured
                else list(steps)
                for can_be_captured, steps in runs
            ]
        except self._device.memory_errors:
            # A graph takes memory of its own, and the steps have already run without one.
            return [self._steps]
