"""From TensorFlow's Switch, Merge, Enter and Exit to ops that own blocks.

Each tensor has a *path*: the branches that must be taken for it to have a value. A node is built
in the block for its inputs' paths. A branch stays open until one of its Merges is used. Nodes that
come later, as gradients do, go in a new branch that recalls the old one's tensors.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from tfcore.api.importer.builder import Builder
from tfcore.api.importer.nodes import CONTROL, Loop, Node, Port
from tfcore.graph import dtypes
from tfcore.graph.blocks import Block
from tfcore.graph.constant import constant
from tfcore.graph.operation import Operation
from tfcore.graph.static import StaticShape
from tfcore.graph.tensor import Tensor
from tfcore.ops import basic, casting, logic
from tfcore.ops.control_flow import If, While


class Arm(NamedTuple):
    predicate: Tensor
    when: bool


Path: TypeAlias = tuple[Arm, ...]


class Edge(NamedTuple):
    """An output, or with no tensor a control edge. Its users must also wait for `after`."""

    tensor: Tensor | None
    path: Path = ()
    after: tuple[Operation, ...] = ()


@dataclass(eq=False)
class _Cond:
    path: Path
    predicate: Tensor
    steering: Tensor
    blocks: dict[bool, Block]
    merges: list[Node] = field(default_factory=list)
    is_open: bool = True


def _joined(paths: Iterable[Path]) -> Path | None:
    """None if they can never hold together."""
    arms = dict.fromkeys(arm for path in sorted(paths, key=len, reverse=True) for arm in path)
    return tuple(arms) if len({arm.predicate for arm in arms}) == len(arms) else None


class Region:
    """The top level, or one of a loop's test, body and ending, in the graph's current block.

    `given` has the loop's Enters and Merges. `side` is the live output of its Switches.
    """

    def __init__(
        self,
        builder: Builder,
        mapped: Mapping[Port, Edge],
        given: Mapping[Node, Tensor],
        side: int = 1,
    ) -> None:
        self.builder, self.graph, self.table = builder, builder.graph, builder.table
        self.mapped = mapped
        # An output that can never have a value is None.
        self.edges: dict[Port, Edge | None] = {}
        self._side = side
        self._base = self.graph.current_block
        self._open: dict[tuple[Path, Tensor], _Cond] = {}
        self._steering: dict[tuple[Path, Tensor], Tensor] = {}
        self._homes: dict[Block | None, tuple[_Cond, Path]] = {}
        self._merging: dict[str, _Cond] = {}
        self._recalled: dict[tuple[Block, Tensor], Tensor] = {}
        self._dead: set[str] = set()
        # The branches that this loop is in, and what each recalled tensor stands for.
        self._assumed: Path = ()
        self._originals: dict[Tensor, Tensor] = {}
        self._frames: tuple[str, ...] = ()
        for node, tensor in given.items():
            self._set(node, [tensor], ())

    def build(self, targets: Iterable[Node]) -> None:
        for node in self.table.in_order(targets, self._is_done):
            if node.type == "Merge":
                self._merge(node)
            elif node.type == "ControlTrigger":
                self._trigger(node)
            else:
                self._add(node)

    def close(self) -> None:
        while self._open:
            self._close(next(iter(self._open.values())))

    def value_of(self, node: Node) -> Tensor:
        """The output of a node that a loop needs on every turn."""
        self.build([node])
        edge = self._edge(Port(node.name))
        if edge is None or edge.path:
            raise ValueError(f"'{node.name}' lacks a value on some turns of its loop.")
        return self._settled(edge)

    def _is_done(self, node: Node) -> bool:
        name = node.name
        return Port(name, CONTROL) in self.edges or name in self._merging or name in self._dead

    def _set(
        self, node: Node, outputs: Sequence[Tensor], path: Path, after: tuple[Operation, ...] = ()
    ) -> None:
        self.edges[Port(node.name, CONTROL)] = Edge(None, path, after)
        for at, tensor in enumerate(outputs):
            self.edges[Port(node.name, at)] = Edge(tensor, path, after)

    def _set_op(self, node: Node, op: Operation, path: Path) -> None:
        self._set(node, op.outputs, path)
        # A branch's pivot only says where a node belongs, which the path says too.
        is_pivot = op.type == "Identity" and not op.control_inputs and bool(path)
        is_pivot = is_pivot and self._origin(op.inputs[0]) is path[-1].predicate
        self.edges[Port(node.name, CONTROL)] = Edge(None, path, () if is_pivot else (op,))

    def _edge(self, port: Port) -> Edge | None:
        if port in self.mapped:
            return self.mapped[port]
        if cond := self._merging.get(port.node):
            self._close(cond)
        if port not in self.edges and port.node not in self._dead:
            raise ValueError(f"Node '{port.node}' has no output {port.output}.")
        return self.edges.get(port)

    def _add(self, node: Node) -> None:
        found = [self._edge(port) for port in self.table.needs(node)]
        edges = [edge for edge in found if edge]
        path = _joined(edge.path for edge in edges)
        if path is None or len(edges) < len(found):
            self._dead.add(node.name)
            return
        inputs = [edge.tensor for edge in edges if edge.tensor is not None]
        after = tuple(op for edge in edges for op in edge.after)
        if node in self.table.loop_of_exit:
            self._loop(self.table.loop_of_exit[node], path, after)
        elif self.table.steers_loop(node):
            self._set(node, inputs * 2, path, after)
            self.edges[Port(node.name, 1 - self._side)] = None
        elif node.type == "Switch":
            self._switch(node, inputs, path, after)
        elif _passes_on(node, inputs):
            self._set(node, inputs, path, after)
        else:
            with self._inside(path, after):
                self._set_op(node, self.builder.build(node, list(map(self._seen, inputs))), path)

    # Branches

    def _origin(self, predicate: Tensor) -> Tensor:
        while predicate in self._originals or predicate.op.type == "Identity":
            is_recalled = predicate in self._originals
            predicate = self._originals[predicate] if is_recalled else predicate.op.inputs[0]
        return predicate

    def _switch(
        self, node: Node, inputs: list[Tensor], path: Path, after: tuple[Operation, ...]
    ) -> None:
        data, steering = inputs
        key = path, self._origin(steering)
        starts_cond = node.inputs[0] == node.inputs[1]
        if starts_cond and (earlier := self._open.get(key)) and earlier.merges:
            self._close(earlier)
        self._steering[key] = steering
        self._set(node, [], path, after)
        for when in (False, True):
            inner = _joined([path, (Arm(key[1], when),)])
            if Arm(key[1], when) in self._assumed:
                inner = path
            elif Arm(key[1], not when) in self._assumed:
                inner = None
            self.edges[Port(node.name, when)] = None if inner is None else Edge(data, inner, after)

    def _cond_at(self, path: Path, predicate: Tensor) -> _Cond:
        if (key := (path, predicate)) not in self._open:
            with self.graph.scoped(block=self._block_at(path)):
                blocks = {when: Block(self.graph) for when in (True, False)}
            steering = self._steering.get(key, predicate)
            cond = self._open[key] = _Cond(path, predicate, steering, blocks)
            for when, block in blocks.items():
                self._homes[block] = cond, (*path, Arm(predicate, when))
        return self._open[key]

    def _block_at(self, path: Path) -> Block | None:
        if not path:
            return self._base
        return self._cond_at(path[:-1], path[-1].predicate).blocks[path[-1].when]

    @contextmanager
    def _inside(self, path: Path, after: Iterable[Operation] = ()) -> Iterator[None]:
        waited = [self._reachable(op) for op in dict.fromkeys(after)]
        with self.graph.scoped(block=self._block_at(path)), self.graph.control_dependencies(waited):
            yield

    def _seen(self, tensor: Tensor) -> Tensor:
        """What stands for `tensor` now, if the branch that made it is closed."""
        cond, path = self._homes.get(tensor.op.block, (None, ()))
        if cond is None or cond.is_open:
            return tensor
        here, home = self._block_at(path), tensor.op.block
        assert here and home
        if (here, tensor) not in self._recalled:
            history = self._seen(home.history_of(tensor))
            self._recalled[here, tensor] = here.scan(history, tensor)
            self._originals[self._recalled[here, tensor]] = tensor
        return self._recalled[here, tensor]

    def _reachable(self, op: Operation) -> Operation:
        """An op outside every closed branch that waits for `op`, if that runs at all."""
        while (home := self._homes.get(block := op.block)) and not home[0].is_open:
            assert block
            with self.graph.scoped(block=block, control_inputs=(op,)):
                token = basic.identity(constant(True), "ran")
            with self.graph.scoped(block=block.parent, control_inputs=()):
                op = basic.identity(block.history_of(token), "ran").op
        return op

    def _settled(self, edge: Edge) -> Tensor:
        """The edge's tensor, once what it waits for has run."""
        assert edge.tensor is not None
        with self._inside(edge.path, edge.after):
            tensor = self._seen(edge.tensor)
            return basic.identity(tensor) if edge.after else tensor

    def _merge(self, node: Node) -> None:
        live = [edge for port in node.inputs if (edge := self._edge(port))]
        waits = [edge for port in node.ports[len(node.inputs) :] if (edge := self._edge(port))]
        after = tuple(op for edge in waits for op in edge.after)
        live = [edge._replace(after=edge.after + after) for edge in live]
        if not live:
            self._dead.add(node.name)
        elif len(live) == 1:
            (edge,) = live
            value = self._settled(edge)
            with self._inside(edge.path):
                position = next(at for at, port in enumerate(node.inputs) if self._edge(port))
                self._name_merge(node, value, position, edge.path)
        elif _are_opposite(live):
            cond = self._cond_at(live[0].path[:-1], live[0].path[-1].predicate)
            for edge in live:
                block = cond.blocks[edge.path[-1].when]
                block.results.append(block.admit(self._settled(edge)))
            cond.merges.append(node)
            self._merging[node.name] = cond
        else:
            cause = "Merge (of other than a cond's two branches)"
            self.builder.lacking.add(cause)
            with self._inside(()):
                op = self.builder.stand_in(node, [], self.builder.exact_name(node), cause)
            self.builder.record(node, op)
            self._set_op(node, op, ())

    def _name_merge(self, node: Node, value: Tensor, position: Any, path: Path) -> None:
        name = self.builder.exact_name(node)
        if self.table.outputs_used[node.name] > 1:
            op = basic.IdentityN().build([value, position], name=name)
        else:
            op = basic.identity(value, name).op
        self.builder.record(node, op)
        self._set_op(node, op, path)

    def _close(self, cond: _Cond) -> None:
        inner = [
            other
            for other in self._open.values()
            if other.blocks[True].parent in cond.blocks.values()
        ]
        for other in inner:
            self._close(other)
        with self._inside(cond.path):
            steering = self._seen(cond.steering)
            op = If(cond.blocks[True], cond.blocks[False]).add(steering, "If")
            cond.is_open = False
            del self._open[cond.path, cond.predicate]
            for node, value in zip(cond.merges, op.outputs):
                del self._merging[node.name]
                position = None
                if self.table.outputs_used[node.name] > 1:
                    second = self._edge(node.inputs[1])
                    assert second
                    position = casting.cast(
                        logic.equal(steering, second.path[-1].when), dtypes.int32
                    )
                self._name_merge(node, value, position, cond.path)

    def _trigger(self, node: Node) -> None:
        """It waits for its inputs, and runs even if their branches are not taken."""
        edges = [edge for port in node.ports if (edge := self._edge(port))]
        self.close()
        with self._inside((), [op for edge in edges for op in edge.after]):
            op = basic.no_op(self.builder.exact_name(node))
        self.builder.record(node, op)
        self._set_op(node, op, ())

    # Loops

    def _loop(self, loop: Loop, path: Path, after: tuple[Operation, ...]) -> None:
        if loop.test is None:
            raise ValueError(f"The loop '{loop.name}' has no LoopCond node.")
        if loop.name in self._frames:
            raise ValueError(f"The loop '{loop.name}' uses its own result.")
        with self._inside(path, after):
            entered = {node: self._entering(node) for node in loop.enters}
            initial = [entered[enter] for enter, _ in loop.merges.values()]
            test, body = Block(self.graph), Block(self.graph)
            for block, ends in (
                (body, [last for _, last in loop.merges.values()]),
                (test, [loop.test]),
            ):
                carried = {
                    merge: block.carry(start.dtype.base_dtype, _invariant(merge))
                    for merge, start in zip(loop.merges, initial)
                }
                with block.building():
                    inner = self._within(loop, path, entered | carried, side=1)
                    block.results = [block.admit(inner.value_of(node)) for node in ends]
                    inner.close()
            op = While(test, body).add(constant(dtypes.int64.max, dtypes.int64), initial, "While")
        with self._inside(path):
            final = entered | dict(zip(loop.merges, op.outputs))
            ending = self._within(loop, path, final, side=0)
            for node in loop.exits:
                ending.build(filter(None, map(self.table.source, node.ports)))
                edge = ending._edge(node.inputs[0])
                if edge is None:
                    raise ValueError(f"'{node.name}' does not leave its loop when the loop ends.")
                left = basic.identity(ending._settled(edge), self.builder.exact_name(node)).op
                self.builder.record(node, left)
                self._set_op(node, left, path)
            ending.close()

    def _within(self, loop: Loop, path: Path, given: Mapping[Node, Tensor], side: int) -> Region:
        region = Region(self.builder, self.mapped, given, side)
        region._assumed, region._originals = self._assumed + path, self._originals
        region._frames = (*self._frames, loop.name)
        return region

    def _entering(self, node: Node) -> Tensor:
        edge = self._edge(node.inputs[0])
        assert edge and edge.tensor is not None
        return self._seen(edge.tensor)


def _invariant(merge: Node) -> StaticShape:
    shapes = merge.output_shapes
    return shapes[0].sizes if shapes else None


def _are_opposite(edges: list[Edge]) -> bool:
    if len(edges) != 2 or not all(edge.path for edge in edges):
        return False
    (*outer, arm), other = edges[0].path, edges[1].path
    return other == (*outer, Arm(arm.predicate, not arm.when))


def _passes_on(node: Node, inputs: list[Tensor]) -> bool:
    """Whether the node needs no op of its own. A variable must stay a variable."""
    if node.type == "Identity" and len(inputs) == 1 and inputs[0].dtype._is_ref_dtype:
        return node.attr("T", None) is dtypes.resource
    return node.type in ("NextIteration", "LoopCond", "RefIdentity")
