"""A GraphDef's nodes: their attributes, their loops, and an order to build them in."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tfcore.graph.serialization import read_attr, shape_from_proto
from tfcore.graph.shapes import TensorShape

CONTROL = -1
_SAME_WITH_REFS = {f"Ref{x}": x for x in ("Enter", "Exit", "Merge", "NextIteration", "Switch")}
_INPUT_COUNTS = {"Enter": 1, "Exit": 1, "NextIteration": 1, "LoopCond": 1, "Switch": 2}
_REQUIRED = object()


class Port(NamedTuple):
    node: str
    output: int = 0


def parse_input(text: str) -> Port:
    if text.startswith("^"):
        return Port(text[1:], CONTROL)
    name, colon, index = text.partition(":")
    if colon and not index.isdecimal():
        raise ValueError(f"{text!r} is not a valid tensor name.")
    return Port(name, int(index or 0))


class Node:
    def __init__(self, message: Any) -> None:
        self.message = message
        self.name: str = message.name
        self.type: str = _SAME_WITH_REFS.get(message.op, message.op)
        self.ports = list(map(parse_input, message.input))
        self.inputs = [port for port in self.ports if port.output != CONTROL]
        self.consumers: list[Node] = []
        if len(self.inputs) != _INPUT_COUNTS.get(self.type, len(self.inputs)):
            raise ValueError(f"Node '{self.name}' ({self.type}) has {len(self.inputs)} inputs.")

    @property
    def output_shapes(self) -> list[TensorShape]:
        recorded = self.message.attr.get("_output_shapes")
        return list(map(shape_from_proto, recorded.list.shape)) if recorded else []

    def attr(self, name: str, default: Any = _REQUIRED, declared: Any = None) -> Any:
        if name in self.message.attr:
            return read_attr(self.message.attr[name], declared)
        if default is _REQUIRED:
            raise ValueError(f"it has no attribute '{name}'")
        return default


@dataclass
class Loop:
    """The nodes at the edges of one frame. `merges` has each variable's start and next value."""

    name: str
    enters: list[Node] = field(default_factory=list)
    merges: dict[Node, tuple[Node, Node]] = field(default_factory=dict)
    exits: list[Node] = field(default_factory=list)
    test: Node | None = None


class NodeTable:
    """`replaced` are the outputs for which the caller has tensors of its own."""

    def __init__(self, graph_def: Any, replaced: Collection[Port]) -> None:
        self.producer: int = graph_def.versions.producer
        self.nodes: dict[str, Node] = {}
        self._replaced = replaced
        for node in map(Node, graph_def.node):
            if self.nodes.setdefault(node.name, node) is not node:
                raise ValueError(f"Node '{node.name}' is not unique.")
        self.outputs_used: dict[str, int] = defaultdict(int)
        for node in self.nodes.values():
            for port in node.ports:
                if port.node in self.nodes:
                    self.nodes[port.node].consumers.append(node)
                elif port not in replaced:
                    raise ValueError(f"Node '{node.name}': Unknown input node '{port.node}'.")
                self.outputs_used[port.node] = max(self.outputs_used[port.node], port.output + 1)
        if absent := [port.node for port in replaced if not self._mentions(port.node)]:
            raise ValueError(f"Attempted to map inputs that were not found in graph_def: {absent}")
        self.loop_of_exit: dict[Node, Loop] = {}
        self._in_loops: set[Node] = set()
        self._find_loops()

    def _mentions(self, name: str) -> bool:
        return name in self.nodes or name in self.outputs_used

    def source(self, port: Port) -> Node | None:
        return None if port in self._replaced else self.nodes[port.node]

    def steers_loop(self, node: Node) -> bool:
        test = self.source(node.inputs[1]) if node.type == "Switch" else None
        return test is not None and test.type == "LoopCond"

    def _find_loops(self) -> None:
        loops: dict[str, Loop] = {}
        for node in self.nodes.values():
            if node.type == "Enter":
                name = node.attr("frame_name", "")
                loops.setdefault(name, Loop(name)).enters.append(node)
        for loop in loops.values():
            # Count how many frames deep within this one each node is.
            depths, pending = dict.fromkeys(loop.enters, 0), list(loop.enters)
            while pending:
                node = pending.pop()
                if node.type == "Exit" and not depths[node]:
                    loop.exits.append(node)
                    self.loop_of_exit[node] = loop
                    continue
                self._in_loops.add(node)
                if node.type == "LoopCond" and not depths[node]:
                    loop.test = node
                for user in node.consumers:
                    if user not in depths:
                        depths[user] = depths[node] + (user.type == "Enter") - (node.type == "Exit")
                        pending.append(user)
            for enter in loop.enters:
                for merge in (user for user in enter.consumers if user.type == "Merge"):
                    for last in map(self.source, merge.inputs):
                        if last and last.type == "NextIteration":
                            loop.merges[merge] = enter, last

    def top_level(self) -> list[Node]:
        return [node for node in self.nodes.values() if node not in self._in_loops]

    def needs(self, node: Node) -> list[Port]:
        """A loop is built all at once, when its first Exit is."""
        if loop := self.loop_of_exit.get(node):
            return [port for enter in loop.enters for port in enter.ports]
        return node.ports[:1] + node.ports[2:] if self.steers_loop(node) else node.ports

    def in_order(self, targets: Iterable[Node], is_done: Callable[[Node], bool]) -> Iterator[Node]:
        """Each target after all that it needs. A node must be done before the next is asked for."""
        for target in targets:
            stack = [] if is_done(target) else [(target, iter(self.needs(target)))]
            waiting = {target}
            while stack:
                node, ports = stack[-1]
                sources = map(self.source, ports)
                needed = next((x for x in sources if x and not is_done(x)), None)
                if needed is None:
                    stack.pop()
                    yield node
                elif needed in waiting:
                    raise ValueError(
                        f"Node '{needed.name}' is in a cycle that is not a while loop."
                    )
                else:
                    waiting.add(needed)
                    stack.append((needed, iter(self.needs(needed))))
