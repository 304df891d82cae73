"""Run a segment: trace it for each new set of shapes, and compile the ones that keep coming."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from tfcore.compiler import pipeline
from tfcore.compiler.diagnostics import failure
from tfcore.compiler.plan import Segment
from tfcore.compiler.rewriting import expand
from tfcore.compiler.tracing import Trace, trace
from tfcore.graph import errors
from tfcore.graph.static import show
from tfcore.plugin import Executable
from tfcore.runtime.state import SessionState

_MOST_VARIANTS = 128
# Most segments only ever see one or two shapes, and for long, so the first is compiled early: once
# it has cost this share of compiling. Each further one waits twice as long, up to the full cost.
_FIRST_SHARE = 1 / 64


class _Variant:
    """A segment's program for one set of shapes."""

    __slots__ = ("cells", "layout_version", "run", "runs_until_compiled", "trace", "writes")

    def __init__(self, found: Trace, run: Executable, state: SessionState) -> None:
        self.trace = found
        self.run = run
        self.layout_version = state.layout_version
        self.cells = [state.cell(owner) for owner in found.reads]
        self.writes = [(state.cell(write.owner), write.output) for write in found.writes]
        self.runs_until_compiled = 0


class SegmentStep:
    def __init__(self, segment: Segment, state: SessionState) -> None:
        self._segment = segment
        self._state = state
        self._target = state.targets[segment.device]
        self._inputs = list(segment.inputs.values())
        self._known_inputs = list(segment.known_inputs.values())
        self._outputs = list(segment.outputs.values())
        self._known_outputs = list(segment.known_outputs.values())
        self._variants: dict[Hashable, _Variant] = {}
        self._share = _FIRST_SHARE

    def __call__(self, slots: list[Any]) -> None:
        arrays = [slots[slot] for slot in self._inputs]
        key: list[Hashable] = [array.shape for array in arrays]
        for slot in self._known_inputs:
            key += slots[slot].shape, _contents_key(slots[slot])
        state = self._state
        with state.lock:
            if state.closed:
                raise errors.CancelledError(None, None, "Session has been closed.")
            variant = self._variants.get(tuple(key))
            try:
                if variant is None or variant.layout_version != state.layout_version:
                    variant = self._find_variant(tuple(key), arrays, slots)
                if variant.runs_until_compiled:
                    self._count_run(variant)
                if variant.cells:
                    arrays += [cell.array for cell in variant.cells]
                results = variant.run(arrays)
            except self._segment.device.memory_errors as error:
                raise self._out_of_memory(variant, error) from None
            if variant.trace.checks:
                self._check(variant, arrays, results)
            if variant.writes:
                self._commit(variant, results)
        for slot, result in zip(self._outputs, results):
            slots[slot] = result
        if self._known_outputs:
            for slot, result in zip(self._known_outputs, variant.trace.known_outputs):
                slots[slot] = result

    def _find_variant(self, key: Hashable, arrays: list[Any], slots: list[Any]) -> _Variant:
        state = self._state
        variant = self._variants.pop(key, None)
        if variant is None or any(
            state.shape_of(owner) != shape for owner, shape in variant.trace.assumed_shapes.items()
        ):
            known = [slots[slot] for slot in self._known_inputs]
            variant = self._new_variant(
                trace(self._segment, [array.shape for array in arrays], known, state)
            )
        variant.layout_version = state.layout_version
        if len(self._variants) >= _MOST_VARIANTS:
            direct = (old for old, other in self._variants.items() if other.runs_until_compiled)
            del self._variants[next(direct, next(iter(self._variants)))]
        self._variants[key] = variant
        return variant

    def _new_variant(self, found: Trace) -> _Variant:
        state, target = self._state, self._target
        expanded = expand(found.program, target.kernels)
        runs = pipeline.runs_to_repay_compiling(expanded)
        # Very large work is compiled at once: that is sooner, and takes far less memory.
        if state.mode == "compiled" or (state.mode == "auto" and runs <= 1):
            return _Variant(found, pipeline.compiled(found.program, target), state)
        variant = _Variant(found, pipeline.direct(expanded, target), state)
        if state.mode == "auto":
            variant.runs_until_compiled = 2 + int(runs * self._share)
        return variant

    def _count_run(self, variant: _Variant) -> None:
        if variant.runs_until_compiled == 1:
            variant.run = pipeline.compiled(variant.trace.program, self._target)
            self._share = min(1, self._share * 2)
        variant.runs_until_compiled -= 1

    def _commit(self, variant: _Variant, results: Sequence[Any], checks_passed: int = -1) -> None:
        if checks_passed < 0 and len(variant.trace.program.donations) == len(variant.writes):
            for cell, output in variant.writes:
                cell.array = results[output]
            return
        for (cell, output), write in zip(variant.writes, variant.trace.writes):
            if checks_passed < 0 or write.guards <= checks_passed:
                self._state.layout_version += cell.shape != write.shape
                cell.array, cell.shape = results[output], write.shape

    def _check(self, variant: _Variant, arrays: list[Any], results: Sequence[Any]) -> None:
        to_host = self._segment.device.to_host
        failed = to_host(results[-1]).tobytes().find(0)
        if failed < 0:
            return
        self._commit(variant, results, checks_passed=failed)
        check, everything = variant.trace.checks[failed], [*arrays, *results]
        shown = [to_host(everything[at]) if isinstance(at, int) else at for at in check.shown]
        raise failure(check.error, check.op, check.explain(*shown))

    def _out_of_memory(self, variant: _Variant | None, error: BaseException) -> errors.OpError:
        where = f"OOM on {self._state.placer.name_of(self._segment.device)}: {error}"
        values = variant.trace.program.values if variant else []
        largest = max((v for v in values if v.origin), key=lambda v: v.size, default=None)
        if largest is None:
            return errors.ResourceExhaustedError(None, None, where)
        problem = f"{where}\n  The largest tensor has shape {show(largest.shape)}"
        return failure(errors.ResourceExhaustedError, largest.origin, problem)


def _contents_key(array: np.ndarray) -> Hashable:
    return tuple(array.flat) if array.dtype.hasobject else array.tobytes()
