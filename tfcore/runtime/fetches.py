"""From the fetches of a run to tensors and operations, and from arrays back to its result."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np

from tfcore.graph import nest
from tfcore.graph.composite import Composite
from tfcore.graph.errors import InaccessibleTensorError
from tfcore.graph.graph import Graph
from tfcore.graph.operation import Operation
from tfcore.graph.tensor import Tensor

# Picks one fetch's result out of all the fetched arrays.
Picker: TypeAlias = Callable[[list[Any]], Any]

PLAIN_LEAVES = frozenset({Tensor, Operation, str})


def collect_leaves(fetches: Any, leaves: list[Any]) -> None:
    if isinstance(fetches, (list, tuple, Mapping)):
        for item in fetches.values() if isinstance(fetches, Mapping) else fetches:
            if type(item) in PLAIN_LEAVES:
                leaves.append(item)
            else:
                collect_leaves(item, leaves)
    elif fetches is None or fetches.__hash__ is None:
        raise TypeError(f"Fetch argument {fetches!r} has invalid type {type(fetches)!r}")
    else:
        leaves.append(fetches)


def restructure(fetches: Any, results: Iterator[Any]) -> Any:
    """The structure of `fetches`, holding `results` in the order of `collect_leaves`."""
    if not isinstance(fetches, (list, tuple, Mapping)):
        return next(results)
    items = [
        next(results) if type(item) in PLAIN_LEAVES else restructure(item, results)
        for item in (fetches.values() if isinstance(fetches, Mapping) else fetches)
    ]
    if type(fetches) is list:
        return items
    if isinstance(fetches, Mapping):
        return nest.like_mapping(fetches, items)
    return nest.like(fetches, items)


def picker_for(leaf: Any, graph: Graph, tensors: list[Tensor], targets: list[Operation]) -> Picker:
    """Append what `leaf` stands for to `tensors` or `targets`, and give the way to its result."""
    if isinstance(leaf, Composite):
        parts = [None if p is None else picker_for(p, graph, tensors, targets) for p in leaf.parts]
        return lambda arrays: leaf.value_type(*[pick and pick(arrays) for pick in parts])
    try:
        element = graph.as_graph_element(leaf)
    except TypeError:
        raise TypeError(
            f"Fetch argument {leaf!r} has invalid type {type(leaf)!r}, must be a string or Tensor."
        ) from None
    except (ValueError, KeyError) as error:
        raise ValueError(
            f"Fetch argument {leaf!r} cannot be interpreted as a Tensor. ({error.args[0]})"
        ) from None
    if not graph.is_fetchable(element):
        raise InaccessibleTensorError(
            f"{element.name!r} is not fetchable. If it is inside a tf.cond or tf.while_loop, "
            "return it from there."
        )
    if isinstance(element, Operation):
        targets.append(element)
        return lambda arrays: None
    position = len(tensors)
    tensors.append(element)

    def pick(arrays: list[Any]) -> np.ndarray:
        array = arrays[position]
        return np.ascontiguousarray(array) if array.shape else array[()]

    return pick
