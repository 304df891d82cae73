"""Random whole graphs, which is where faults of fusion, aliasing and ordering show."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import tfcore as tf
from tfcore.graph import dtypes
from tfcore_conformance import arrays
from tfcore_conformance.checks.base import Check
from tfcore_conformance.comparing import check_owned, check_unchanged, compare
from tfcore_conformance.drawing import Drawer, Scale, Slot
from tfcore_conformance.graph_steps import MOST_ELEMENTS, STEPS, WRITES
from tfcore_conformance.subject import REFERENCE, Subject
from tfcore_conformance.verdicts import Unsuitable

_RUNS = 2
# Sums and products of operands up to this size stay exact in float32.
_LARGEST_OPERAND = 100


@dataclass(frozen=True)
class Node:
    """`operands` and `after` number the graph's values: feeds, then variables, then nodes."""

    step: str
    operands: tuple[int, ...]
    arguments: tuple[Any, ...] = ()
    after: tuple[int, ...] = ()


@dataclass(frozen=True)
class GraphCase:
    feeds: Sequence[np.ndarray]
    variables: Sequence[np.ndarray]
    nodes: Sequence[Node]
    fetches: Sequence[int]
    layout: str = "contiguous"


class _Model:
    """One run of every node, in int64. A read sees just the writes that it depends on."""

    def __init__(self, feeds: Sequence[np.ndarray], variables: Sequence[np.ndarray]) -> None:
        self.values = [array.astype(np.int64) for array in (*feeds, *variables)]
        self.variables = range(len(feeds), len(self.values))
        self.writes: dict[int, list[int]] = {at: [] for at in self.variables}
        self._follows: list[set[int]] = [set() for _ in self.values]

    def add(self, node: Node) -> None:
        earlier = {*node.operands, *node.after}
        follows = earlier.union(*(self._follows[at] for at in earlier))
        operands = [self._read(at, follows) for at in node.operands]
        if node.step != "wrap" and max(np.abs(x).max() for x in operands) > _LARGEST_OPERAND:
            raise Unsuitable
        if node.step in WRITES:
            self.writes[node.operands[0]].append(len(self.values))
        result = (WRITES | STEPS)[node.step].model(*operands, *node.arguments)
        self.values.append(np.asarray(result, np.int64))
        self._follows.append(follows)

    def _read(self, at: int, follows: set[int]) -> np.ndarray:
        variable = next((v for v, writes in self.writes.items() if at == v or at in writes), None)
        if variable is None:
            return self.values[at]
        return self.values[max(follows.intersection(self.writes[variable]), default=variable)]

    def fetch(self, at: int) -> np.ndarray:
        """A variable is fetched as it stands at the end of the run."""
        return self.values[max(self.writes.get(at) or [at])]


class _Grower:
    def __init__(self, draw: Drawer) -> None:
        self.draw = draw
        shape = draw.shape(1, 3)
        self.feeds = [self._whole_numbers(shape), self._whole_numbers(draw.broadcastable(shape))]
        options = [shape, shape, draw.broadcastable(shape)]
        count = draw.integer(0, 2)
        self.variables = [self._whole_numbers(draw.choice(options)) for _ in range(count)]
        self.model = _Model(self.feeds, self.variables)
        self.nodes: list[Node] = []
        # The values that may be operands.
        self.pool = list(range(len(self.model.values)))

    def _whole_numbers(self, shape: Sequence[int]) -> np.ndarray:
        return self.draw.tensor(shape, dtypes.int32, low=-4, high=4).astype(self.draw.dtype.numpy)

    def _shape(self, at: int) -> tuple[int, ...]:
        return self.model.values[at].shape

    def _pick(self, options: list[int]) -> int:
        """Recent values are likelier, which makes chains long enough to fuse."""
        return self.draw.choice(options[::-1][: self.draw.choice([2, len(options)])])

    def _add(self, node: Node) -> None:
        self.model.add(node)
        self.nodes.append(node)
        at, value = len(self.model.values) - 1, self.model.values[-1]
        if value.size > MOST_ELEMENTS:
            raise Unsuitable
        if node.step not in WRITES and np.abs(value).max() > 12:
            self._add(Node("wrap", (at,)))
        else:
            self.pool.append(at)

    def grow(self) -> None:
        draw = self.draw
        if self.variables and draw.integer(0, 3) == 3:
            self._write(draw.choice(self.model.variables))
            return
        name, first = draw.choice(list(STEPS)), self._pick(self.pool)
        step, shape, operands = STEPS[name], self._shape(first), [first]
        if len(shape) < step.min_rank:
            return
        if step.partner:
            fitting = [at for at in self.pool if step.partner(shape, self._shape(at))]
            if not fitting:
                return
            operands.append(self._pick(fitting))
        after = (self._pick(self.pool),) if draw.integer(0, 5) == 5 else ()
        self._add(Node(name, tuple(operands), step.arguments(draw, shape), after))

    def _write(self, variable: int) -> None:
        name, shape = self.draw.choice(list(WRITES)), self._shape(variable)
        if len(shape) >= WRITES[name].min_rank:
            value = self._pick([at for at in self.pool if self._shape(at) == shape])
            # Writes to one variable are ordered, or the result would not be defined.
            self._add(Node(name, (variable, value), after=tuple(self.model.writes[variable][-1:])))


class GraphCheck(Check):
    """The name is a scale and a number, so that the work spreads over processes."""

    kind = "graphs"

    def __init__(self, scale: Scale, part: int) -> None:
        super().__init__(f"{scale}-{part}")
        self.scale: Scale = scale

    def slots(self, turn: int) -> list[Slot]:
        kinds = [dtypes.float32, dtypes.int32, dtypes.float32, dtypes.float64, dtypes.float32]
        slots = [Slot(dtype, self.scale, "compiled") for dtype in kinds]
        slots.append(Slot(dtypes.float32, self.scale, ("direct", "minimal")[turn % 2]))
        return slots if self.scale == "large" else slots * 2

    def draw(self, draw: Drawer) -> GraphCase:
        graph = _Grower(draw)
        # A choice for each node, in place of a count, lets shrinking drop any one of them.
        while len(graph.nodes) < 24 and draw.integer(0, 39):
            graph.grow()
        used = {at for node in graph.nodes for at in node.operands}
        fetches = [at for at in graph.pool if at not in used or draw.integer(0, 7) == 7]
        return GraphCase(graph.feeds, graph.variables, graph.nodes, fetches, draw.layout())

    def judge(self, case: GraphCase, subject: Subject, way: str) -> None:
        modelled = _modelled(case)
        expected = _run(case, REFERENCE, "direct")
        for (what, wanted), got in zip(modelled.items(), expected, strict=True):
            compare(f"judged by numpy, the reference's {what}", got, wanted)
        for what, got, wanted in zip(modelled, _run(case, subject, way), expected, strict=True):
            compare(what, got, wanted)


def _feeds_of_run(case: GraphCase, run: int) -> list[np.ndarray]:
    return [np.asarray(array - run, array.dtype) for array in case.feeds]


def _modelled(case: GraphCase) -> dict[str, np.ndarray]:
    results, variables, dtype = {}, case.variables, case.feeds[0].dtype
    for run in range(_RUNS):
        model = _Model(_feeds_of_run(case, run), variables)
        for node in case.nodes:
            model.add(node)
        results.update({f"value {at} of run {run}": model.fetch(at) for at in case.fetches})
        variables = [model.fetch(at) for at in model.variables]
    results.update({f"final variable {at}": value for at, value in enumerate(variables)})
    return {what: value.astype(dtype) for what, value in results.items()}


def _run(case: GraphCase, subject: Subject, way: str) -> list[np.ndarray]:
    with tf.Graph().as_default() as graph:
        placeholders = [tf.placeholder(array.dtype, array.shape) for array in case.feeds]
        variables = [tf.Variable(array) for array in case.variables]
        values, writes = [*placeholders, *variables], []
        for node in case.nodes:
            operands = [values[at] for at in node.operands]
            with tf.control_dependencies([values[at] for at in node.after]):
                values.append((WRITES | STEPS)[node.step].build(*operands, *node.arguments))
            if node.step in WRITES:
                writes.append(values[-1].op)
    fetches, fetched, fed = [values[at] for at in case.fetches], [], []
    with subject.session(graph, way) as session:
        session.run([variable.initializer for variable in variables])
        for run in range(_RUNS):
            originals = _feeds_of_run(case, run)
            feeds = [arrays.laid_out(array, case.layout) for array in originals]
            fetched += session.run([fetches, writes], dict(zip(placeholders, feeds)))[0]
            for feed, original in zip(feeds, originals):
                check_unchanged("a feed", feed, original)
            fed += feeds
        fetched += session.run(variables)
    results = list(map(np.asarray, fetched))
    # A variable and the last write to it are one value, which may be fetched as one array.
    check_owned(list({id(array): array for array in results}.values()), fed)
    return results


def graph_checks() -> list[Check]:
    parts: dict[Scale, int] = {"large": 2, "vector": 4, "small": 2}
    return [GraphCheck(scale, part) for scale, count in parts.items() for part in range(count)]
