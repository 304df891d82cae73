"""Decide which value of a variable each read sees.

A read sees the writes that it depends on, and comes before those that it is not ordered with.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from tfcore.compiler.dependencies import Dependencies
from tfcore.compiler.ordering import Stage
from tfcore.compiler.pruning import ref_positions
from tfcore.graph.operation import Operation
from tfcore.graph.tensor import Tensor
from tfcore.plugin import Device


@dataclass(frozen=True)
class Current:
    """A variable as it stands when the op runs: its value, or the variable itself."""

    variable: Operation
    as_ref: bool


@dataclass(frozen=True)
class Snapshot:
    """A variable's value after the write `after`, or else at the start of the run."""

    variable: Operation
    after: Operation | None


Source: TypeAlias = Tensor | Current | Snapshot


class Versions:
    """`sources[op]` says where each input of `op` comes from."""

    def __init__(
        self, graph: Dependencies, stages: Sequence[Stage], place: Callable[[Operation], Device]
    ) -> None:
        self._graph = graph
        self._writes: dict[Operation, list[Operation]] = defaultdict(list)
        for stage in stages:
            for op in stage.ops:
                for variable in graph.written.get(op, ()):
                    self._writes[variable].append(op)

        # Sets of writes are bit masks, since every op has one.
        self._bit = {op: 1 << number for number, op in enumerate(graph.written)}
        self._follows: dict[Operation, int] = {}
        for op in graph.ops:
            self._follows[op] = 0
            for earlier in graph.before[op]:
                self._follows[op] |= self._follows[earlier] | self._bit.get(earlier, 0)

        self.sources: dict[Operation, list[Source]] = {}
        done: Counter[Operation] = Counter()
        for stage in stages:
            for op in stage.ops:
                self.sources[op] = self._sources(op, stage.device, done, place)
                done.update(graph.written.get(op, ()))

    def _sources(
        self,
        op: Operation,
        device: Device | None,
        done: Counter[Operation],
        place: Callable[[Operation], Device],
    ) -> list[Source]:
        inputs, use = self._graph.pruned.inputs[op], self._graph.pruned.block_ops.get(op)
        sources: list[Source] = list(inputs)
        for at, tensor in enumerate(inputs):
            if (variable := self._graph.variables.get(tensor)) is None:
                continue
            writes = self._writes[variable]
            seen = done[variable]
            while seen and not self._follows[op] & self._bit[writes[seen - 1]]:
                seen -= 1
            is_at_hand = seen == done[variable] and place(variable) is device
            # A block reads a variable for itself, unless it needs a value that is gone by now.
            is_for_block = use is not None and at >= use.leading
            is_current = seen == done[variable] or variable in self._graph.written.get(op, ())
            if at in ref_positions(op) or (is_for_block and is_current):
                sources[at] = Current(variable, as_ref=True)
            elif is_at_hand and tensor not in op.definition.needed_values(op):
                sources[at] = Current(variable, as_ref=False)
            else:
                sources[at] = Snapshot(variable, writes[seen - 1] if seen else None)
        return sources

    def fetched(self, tensor: Tensor) -> Tensor | Snapshot:
        """A write's output is the value that it left. A variable is its value at the run's end."""
        if (variable := self._graph.variables.get(tensor)) is None:
            return tensor
        if tensor.op in self._graph.written:
            return Snapshot(variable, tensor.op)
        writes = self._writes[variable]
        return Snapshot(variable, writes[-1] if writes else None)
