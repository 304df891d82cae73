"""A plan: the steps of one kind of run, which pass arrays through numbered slots."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, TypeAlias

from tfcore.compiler.dependencies import Dependencies
from tfcore.compiler.ordering import Stage, order
from tfcore.compiler.versions import Current, Snapshot, Source, Versions
from tfcore.graph.operation import Operation
from tfcore.graph.tensor import Tensor
from tfcore.plugin import Device

Item: TypeAlias = Tensor | Snapshot


@dataclass
class Segment:
    """Ops on one device that are traced together.

    Its program depends on the shapes of `inputs` and on the contents of `known_inputs`. Those and
    `known_outputs` are shape arithmetic, which stays on the host.
    """

    device: Device
    body: list[tuple[Operation, list[Source]] | Snapshot] = field(default_factory=list)
    inputs: dict[Item, int] = field(default_factory=dict)
    known_inputs: dict[Item, int] = field(default_factory=dict)
    outputs: dict[Item, int] = field(default_factory=dict)
    known_outputs: dict[Item, int] = field(default_factory=dict)

    @property
    def reads(self) -> list[int]:
        return [*self.inputs.values(), *self.known_inputs.values()]


@dataclass
class HostCall:
    op: Operation
    reads: list[int]
    outputs: list[int]


@dataclass
class Transfer:
    source: Device
    target: Device
    reads: list[int]
    output: int


Step: TypeAlias = Segment | HostCall | Transfer


@dataclass
class Plan:
    """`slots` is their state at the start. The first ones are for the feeds, in order.

    `borrowed` slots hold arrays that the run did not make, which must be copied if fetched.
    """

    slots: list[Any]
    steps: list[Step]
    fetches: list[int]
    borrowed: set[int]


class _Planner:
    def __init__(
        self, graph: Dependencies, place: Callable[[Operation], Device], host: Device
    ) -> None:
        self.graph = graph
        self.place = place
        self.host = host
        self.stages = order(graph, place)
        self.versions = Versions(graph, self.stages, place)
        self.plan = Plan([], [], [], set())
        self.slots: dict[tuple[Item, Device], int] = {}
        self.producers: dict[Item, Segment] = {}
        for tensor in graph.fed:
            self._new_slot(tensor, host, borrowed=True)

    def build(self, fetches: Sequence[Tensor]) -> Plan:
        fetched = [self.versions.fetched(tensor) for tensor in fetches]
        snapshots: dict[Operation | None, dict[Snapshot, None]] = defaultdict(dict)
        for source in chain(*self.versions.sources.values(), fetched):
            if isinstance(source, Snapshot):
                snapshots[source.after][source] = None

        prologues: dict[Device, Segment] = {}
        for snapshot in snapshots[None]:
            device = self.place(snapshot.variable)
            self._add_snapshot(prologues.setdefault(device, Segment(device)), snapshot)
        self.plan.steps += prologues.values()

        for stage, known in zip(self.stages, self._known_items()):
            if stage.device is None:
                self._add_host_call(stage.ops[0])
                continue
            segment = Segment(stage.device)
            for op in stage.ops:
                self._add_op(segment, op, known)
                for snapshot in snapshots[op]:
                    self._add_snapshot(segment, snapshot)
            for tensor, is_data in stage.depends_on_data.items():
                if tensor in known and not is_data and tensor not in self.graph.fed:
                    segment.known_outputs[tensor] = -1
            self.plan.steps.append(segment)

        self.plan.fetches = [self._slot(item, self.host) for item in fetched]
        for step in self.plan.steps:
            if isinstance(step, Segment):
                step.known_outputs = {
                    k: slot for k, slot in step.known_outputs.items() if slot >= 0
                }
        return self.plan

    def _known_items(self) -> list[Collection[Source]]:
        """For each stage, the items whose contents must be known when it is traced."""
        wanted_later: set[Source] = set()
        result = []
        for stage in reversed(self.stages):
            known = self._known_in(stage, wanted_later) if stage.device else set()
            wanted_later |= known
            result.append(known)
        return list(reversed(result))

    def _known_in(self, stage: Stage, wanted_later: set[Source]) -> set[Source]:
        known: set[Source] = {
            tensor
            for tensor, is_data in stage.depends_on_data.items()
            if tensor in wanted_later and not is_data
        }
        for op in reversed(stage.ops):
            sources = self.versions.sources[op]
            if needed := op.definition.needed_values(op):
                known.update(item for item, tensor in zip(sources, op.inputs) if tensor in needed)
            results = [tensor for tensor in op.outputs if tensor not in self.graph.fed]
            if not op.definition.reads_only_shapes and not known.isdisjoint(results):
                known.update(sources)
        return known

    def _add_op(self, segment: Segment, op: Operation, known: Collection[Source]) -> None:
        sources = self.versions.sources[op]
        for source in sources:
            if isinstance(source, Current) or self.producers.get(source) is segment:
                continue
            if isinstance(source, Tensor) and self.graph.is_constant(source):
                continue
            if source in known:
                segment.known_inputs[source] = self._slot(source, self.host)
            else:
                segment.inputs[source] = self._slot(source, segment.device)
        segment.body.append((op, sources))
        self.producers.update({t: segment for t in op.outputs if t not in self.graph.fed})

    def _add_snapshot(self, segment: Segment, snapshot: Snapshot) -> None:
        segment.body.append(snapshot)
        self.producers[snapshot] = segment

    def _add_host_call(self, op: Operation) -> None:
        sources: Any = self.versions.sources[op]
        reads = [self._slot(source, self.host) for source in sources]
        outputs = [self._new_slot(tensor, self.host, borrowed=True) for tensor in op.outputs]
        self.plan.steps.append(HostCall(op, reads, outputs))

    def _memory_of(self, device: Device) -> Device:
        return self.host if device.holds_numpy_arrays else device

    def _new_slot(self, item: Item, device: Device, borrowed: bool = False) -> int:
        slot = len(self.plan.slots)
        self.plan.slots.append(None)
        # A tensor that is fed keeps the slot of its feed, even if its op runs too.
        self.slots.setdefault((item, self._memory_of(device)), slot)
        if borrowed:
            self.plan.borrowed.add(slot)
        return slot

    def _slot(self, item: Item, device: Device) -> int:
        """The slot that holds `item` on `device`, arranging for it to be filled."""
        device = self._memory_of(device)
        if (item, device) in self.slots:
            return self.slots[item, device]
        producer = self.producers.get(item)
        is_known = producer is not None and item in producer.known_outputs
        home = self.host if producer is None or is_known else self._memory_of(producer.device)
        if device is not home:
            transfer = Transfer(
                home, device, [self._slot(item, home)], self._new_slot(item, device)
            )
            self.plan.steps.append(transfer)
            return transfer.output
        slot = self._new_slot(item, home, borrowed=producer is None or is_known)
        if producer is None:
            assert isinstance(item, Tensor)
            self.plan.slots[slot] = item.op.definition.attrs()["value"]
        else:
            (producer.known_outputs if is_known else producer.outputs)[item] = slot
        return slot


def build_plan(
    fetches: Sequence[Tensor],
    targets: Sequence[Operation],
    feeds: Sequence[Tensor],
    place: Callable[[Operation], Device],
    host: Device,
) -> Plan:
    """Feeds, fetches and the arguments of host ops are numpy arrays, said to be on `host`."""
    graph = Dependencies(fetches, targets, dict.fromkeys(feeds))
    return _Planner(graph, place, host).build(fetches)
