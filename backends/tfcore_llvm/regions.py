"""Render a fused loop nest, with explicit vectors along one of its loops."""

import math
from collections.abc import Callable

import numpy as np

from tfcore.plugin.dtypes import reduction_identity
from tfcore.plugin.schedule import Affine, Instruction, LoopNest, Store
from tfcore_llvm.elementwise import COMBINERS, TRANSCENDENTAL, cast, compute
from tfcore_llvm.ir import Register, Type, Variable, type_of
from tfcore_llvm.kernel import KernelFunction, Machine, Source

# A float32 total of more terms than this is kept in float64.
_SHORT_SUM = 32
# The first loop with this many turns is the one that threads share.
_ENOUGH_ITEMS = 16


def render_region(nest: LoopNest, machine: Machine) -> Source:
    return _Renderer(nest, machine).render()


def _axes_of(at: Affine) -> set[int]:
    return {axis for axis, stride in enumerate(at.strides) if stride}


class _Renderer:
    def __init__(self, nest: LoopNest, machine: Machine) -> None:
        self.nest = nest
        loaded = [step.buffer for step in nest.body if step.name == "load"]
        self.function = KernelFunction(1 + max(loaded + [store.buffer for store in nest.stores]))
        self.depends_on: list[set[int]] = []
        for step in nest.body:
            earlier = (*step.operands, *(() if step.mask is None else (step.mask,)))
            own = _axes_of(step.at) if step.at else set()
            self.depends_on.append(own.union(*(self.depends_on[at] for at in earlier)))

        widest = max(nest.body[store.source].dtype.itemsize for store in nest.stores)
        self.lanes = machine.vector_bytes // max(4, widest)
        axes = range(len(nest.extents))
        self.vector_axis = min(reversed(axes), key=self._cycles, default=None)
        kept = [axis for axis in axes if axis not in nest.reduced]
        self.order = [*kept, *nest.reduced]
        self.kept_loops = len(kept)
        self.shared_axis = max(
            kept, key=lambda axis: min(self._turns(axis), _ENOUGH_ITEMS), default=None
        )

        self.counters: dict[int, Register] = {}
        self.registers: dict[int, Register] = {}
        self.totals: list[tuple[Variable, np.dtype]] = []
        # In the last, partial turn of the vector loop: which lanes are real.
        self.tail: Register | None = None

    def _turns(self, axis: int) -> int:
        return -(-self.nest.extents[axis] // (self.lanes if axis == self.vector_axis else 1))

    def _cycles(self, axis: int) -> float:
        """A rough cost of the whole nest, with vectors along `axis`."""
        cycles = 2.0
        for step in self.nest.body:
            if step.name == "load" and step.at:
                is_indirect = any(axis in self.depends_on[at] for at in step.operands)
                cycles += (
                    2 * self.lanes if is_indirect or step.at.strides[axis] not in (0, 1) else 2
                )
            elif step.name in ("power", "remainder"):
                cycles += 30 * self.lanes
            elif step.name != "literal":
                cycles += 12 if step.name in TRANSCENDENTAL | {"divide", "sqrt"} else 0.5
        for store in self.nest.stores:
            cycles += 2 if store.at.strides[axis] in (0, 1) else 4 * self.lanes
        extent = self.nest.extents[axis]
        return cycles * -(-extent // self.lanes) * math.prod(self.nest.extents) / extent

    def render(self) -> Source:
        self._level(0)
        items = 1 if self.shared_axis is None else self._turns(self.shared_axis)
        cycles = 0 if self.vector_axis is None else self._cycles(self.vector_axis)
        return Source(self.function, items, cycles)

    def _level(self, depth: int) -> None:
        """Emit what the first `depth` loops are enough for, and then the loops inside."""
        entered, newest = set(self.order[:depth]), set(self.order[:depth][-1:])
        for at, step in enumerate(self.nest.body):
            if newest <= self.depends_on[at] <= entered:
                self.registers[at] = self._instruction(step, self._lanes_for(self.depends_on[at]))
        stores = self.nest.stores
        reduces_here = self.nest.reduced and depth == self.kept_loops
        if reduces_here:
            self.totals = [self._start_total(store) for store in stores]
        if depth < len(self.order):
            self._loop(self.order[depth], lambda: self._level(depth + 1))
        elif self.nest.reduced:
            for store, (total, dtype) in zip(stores, self.totals):
                self._accumulate(store, total, dtype)
        else:
            for store in stores:
                self._store(store, self.registers[store.source])
        if reduces_here:
            for store, (total, dtype) in zip(stores, self.totals):
                self._store(store, self._final_total(store, total, dtype))

    def _lanes_for(self, axes: set[int]) -> int:
        return self.lanes if self.vector_axis in axes else 0

    def _loop(self, axis: int, body: Callable[[], None]) -> None:
        function, extent = self.function, self.nest.extents[axis]
        step = self.lanes if axis == self.vector_axis else 1
        whole = extent // step * step
        is_shared = axis == self.shared_axis
        if whole:
            start = function.begin * step if is_shared else 0
            stop = (function.end * step).intrinsic("smin", whole) if is_shared else whole
            with function.loop(start, stop, step) as self.counters[axis]:
                body()
        if whole < extent:
            last = function.end if is_shared else function.constant(self._turns(axis))
            with function.when(last.compare("eq", self._turns(axis))):
                self.counters[axis] = function.constant(whole)
                self.tail = function.vector((whole + at < extent for at in range(step)), "i1")
                body()
                self.tail = None

    def _offset(self, at: Affine) -> Register:
        """The value of `at` in the first lane."""
        terms = [self.counters[axis] * at.strides[axis] for axis in self.order if at.strides[axis]]
        return sum(terms, start=self.function.constant(at.offset))

    def _lane_stride(self, at: Affine) -> int:
        return 0 if self.vector_axis is None else at.strides[self.vector_axis]

    def _lane_offsets(self, at: Affine, scalar: str) -> Register:
        stride = self._lane_stride(at)
        return self.function.vector((lane * stride for lane in range(self.lanes)), scalar)

    def _position(self, at: Affine, scalar: str, lanes: int) -> Register:
        first = self._offset(at).convert("trunc", scalar)
        return first.splat(lanes) + self._lane_offsets(at, scalar) if lanes else first

    def _instruction(self, step: Instruction, lanes: int) -> Register:
        kind = type_of(step.dtype, lanes)
        if step.name == "literal":
            return self.function.constant(np.frombuffer(step.literal, step.dtype)[0], kind)
        if step.at is None:
            operands = [self.registers[at].splat(lanes) for at in step.operands]
            return compute(step.name, operands, self.nest.body[step.operands[0]].dtype, step.dtype)
        if step.name == "position":
            return self._position(step.at, kind.scalar, lanes)
        if step.name == "within":
            scalar = "i32" if math.prod(self.nest.extents) + step.limit < 2**30 else "i64"
            return self._position(step.at, scalar, lanes).compare("ult", step.limit)
        value = self._load(step, step.at, kind.of("i8") if kind.scalar == "i1" else kind)
        return value.compare("ne", 0) if kind.scalar == "i1" else value

    def _address(self, buffer: int, at: Affine, kind: Type, extra: Register | None) -> Register:
        """One address if the lanes are neighbours in memory, and else one for each lane."""
        function = self.function
        address = function.element(function.buffers[buffer], kind.scalar, self._offset(at))
        if extra and extra.type.lanes:
            return function.element(address, kind.scalar, extra + self._lane_offsets(at, "i64"))
        if extra:
            address = function.element(address, kind.scalar, extra)
        if not kind.lanes or self._lane_stride(at) == 1:
            return address
        scalar = "i32" if abs(self._lane_stride(at)) * self.lanes < 2**27 else "i64"
        return function.element(address, kind.scalar, self._lane_offsets(at, scalar))

    def _load(self, step: Instruction, at: Affine, kind: Type) -> Register:
        extra = self.registers[step.operands[0]] if step.operands else None
        address = self._address(step.buffer, at, kind, extra)
        mask = None if step.mask is None else self.registers[step.mask].splat(kind.lanes)
        if not kind.lanes:
            safe = mask.select(address, self.function.buffers[step.buffer]) if mask else address
            return self.function.load(kind, safe)
        if self.tail:
            mask = mask & self.tail if mask else self.tail
        return self.function.load(kind, address, mask)

    def _store(self, store: Store, value: Register) -> None:
        lanes = self._lanes_for(_axes_of(store.at))
        value = value.splat(lanes)
        if value.type.scalar == "i1":
            value = value.convert("zext", "i8")
        address = self._address(store.buffer, store.at, value.type, None)
        self.function.store(value, address, self.tail if lanes else None)

    def _start_total(self, store: Store) -> tuple[Variable, np.dtype]:
        dtype = self.nest.body[store.source].dtype
        terms = math.prod(map(self._turns, self.nest.reduced))
        if store.reduction == "sum" and dtype == np.float32 and terms > _SHORT_SUM:
            dtype = np.dtype(np.float64)
        identity = reduction_identity(str(store.reduction), dtype)
        return Variable(self.function.constant(identity, type_of(dtype, self.lanes))), dtype

    def _accumulate(self, store: Store, total: Variable, dtype: np.dtype) -> None:
        term = self.registers[store.source].splat(self.lanes)
        if (source := self.nest.body[store.source].dtype) != dtype:
            term = cast(term, source, dtype)
        before = total.get()
        after = compute(COMBINERS[str(store.reduction)], [before, term], dtype, dtype)
        total.set(self.tail.select(after, before) if self.tail else after)

    def _final_total(self, store: Store, total: Variable, dtype: np.dtype) -> Register:
        value = total.get()
        if self.vector_axis in self.nest.reduced:
            while (half := value.type.lanes // 2) > 0:
                halves = [value.shuffle(value, range(at, at + half)) for at in (0, half)]
                value = compute(COMBINERS[str(store.reduction)], halves, dtype, dtype)
            value = self.function.emit(type_of(dtype), f"extractelement {value}, i32 0")
        result = self.nest.body[store.source].dtype
        return value if result == dtype else cast(value, dtype, result)
