"""`Session.partial_run`: several runs, each of which is fed what the earlier ones computed."""

import copy
from collections.abc import Callable, Mapping
from typing import Any

from tfcore.compiler.pruning import Pruned
from tfcore.graph import dtypes, errors
from tfcore.graph.graph import Graph
from tfcore.graph.operation import Operation
from tfcore.graph.tensor import Tensor
from tfcore.runtime.feeds import feeder_for
from tfcore.runtime.fetches import collect_leaves, picker_for


def _elements(fetches: Any, graph: Graph) -> tuple[list[Tensor], list[Operation]]:
    leaves: list[Any] = []
    tensors: list[Tensor] = []
    targets: list[Operation] = []
    collect_leaves(fetches, leaves)
    for leaf in leaves:
        picker_for(leaf, graph, tensors, targets)
    return tensors, targets


def _is_state(op: Operation) -> bool:
    """Whether it stands for a variable, a queue or the like, and so must not become a value."""
    kinds = [tensor.dtype for tensor in op.outputs]
    return not op.inputs and any(x is dtypes.resource or x is not x.base_dtype for x in kinds)


def _invalid(problem: str) -> errors.OpError:
    return errors.InvalidArgumentError(None, None, problem)


class PartialRun:
    """The handle that `partial_run_setup` gives."""

    def __init__(self, graph: Graph, run: Callable[..., Any], fetches: Any, feeds: Any) -> None:
        self._graph = graph
        self._run = run
        tensors, targets = _elements(fetches, graph)
        self._unfetched: set[Tensor | Operation] = {*tensors, *targets}
        unfed: list[Tensor] = []
        for key in feeds if isinstance(feeds, (list, tuple)) else [] if feeds is None else [feeds]:
            feeder_for(key, graph, unfed, {})
        self._unfed = set(unfed)
        self._known: dict[Tensor, Any] = {}
        self._finished: set[Operation] = set()

    def run(self, fetches: Any, feed_dict: Mapping[Any, Any]) -> Any:
        tensors, targets = _elements(fetches, self._graph)
        asked: set[Tensor | Operation] = {*tensors, *targets}
        for element in asked - self._unfetched:
            raise _invalid(f"The fetch {element.name} was not set up, or was already fetched.")
        known = self._known | self._fed(feed_dict)
        needed = Pruned(tensors, targets, {*known, *self._unfed})
        for tensor in needed.given.keys() - known.keys():
            raise _invalid(f"The fetches need {tensor.name}, which has not been fed yet.")
        for op in self._finished.intersection(needed.inputs):
            problem = f"'{op.name}' ran in an earlier part, and this part would run it again."
            raise errors.UnimplementedError(None, None, problem)
        unfetched = self._unfetched - asked
        kept = self._needed_later(needed, known, unfetched)
        results, values = self._run([fetches, kept], known)
        self._known = known | {tensor: copy.copy(x) for tensor, x in zip(kept, values)}
        self._unfed -= known.keys()
        self._unfetched = unfetched
        self._finished.update(
            x for x in needed.inputs if x.definition.stateful and not _is_state(x)
        )
        return results

    def _fed(self, feed_dict: Mapping[Any, Any]) -> dict[Tensor, Any]:
        tensors: list[Tensor] = []
        arrays: list[Any] = []
        for key, value in feed_dict.items():
            feeder_for(key, self._graph, tensors, {})(value, arrays)
        for tensor in set(tensors) - self._unfed:
            raise _invalid(f"The feed {tensor.name} was not set up, or was already fed.")
        return {tensor: array.copy() for tensor, array in zip(tensors, arrays)}

    def _needed_later(
        self, now: Pruned, known: Mapping[Tensor, Any], unfetched: set[Tensor | Operation]
    ) -> list[Tensor]:
        made = {x for op in now.inputs if not _is_state(op) for x in op.outputs}
        made = set(filter(self._graph.is_feedable, made)).difference(known, self._unfed)
        later = Pruned(
            [x for x in unfetched if isinstance(x, Tensor)],
            [x for x in unfetched if isinstance(x, Operation)],
            {*made, *known, *self._unfed},
        )
        return sorted(made.intersection(later.given), key=lambda tensor: tensor.name)
