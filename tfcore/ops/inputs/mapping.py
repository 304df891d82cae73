"""The streams that call a function for each element."""

import itertools
import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from tfcore.graph.errors import OpError
from tfcore.ops.inputs import background, elements, sources, vectorizing
from tfcore.ops.inputs.elements import Element
from tfcore.ops.inputs.recipes import Recipe, Stream, invalid
from tfcore.ops.inputs.subgraphs import BoundFunction

# The sizes of the batches that are mapped at once. Each is traced separately, so they are few.
_BATCH_SIZES = 8, 64, 512
_MOST_BATCH_BYTES = 1 << 23


def _attempt(function: Callable[[Element], Any], element: Any) -> Any:
    if isinstance(element, OpError):
        return element
    try:
        return function(element)
    except OpError as error:
        return error


def mapped(recipe: Recipe, source: Recipe, function: BoundFunction, threads: int) -> Stream:
    context, subgraph, call = recipe.context, function.subgraph, partial(_attempt, function)
    if threads < 0:
        threads = os.cpu_count() or 1
    if threads > 1 and subgraph.gains_from_threads:
        return background.in_parallel(context, call, source.open(), threads)

    def bind_for_batches() -> Any:
        rewritten = vectorizing.vectorized(subgraph)
        return rewritten is not None and context.bind(*rewritten)

    run = source.is_pure and context.resource(bind_for_batches, (subgraph, "batches"))
    return _in_batches(source.open(), function, run) if run else map(call, source.open())


def _bytes_in(element: Element) -> int:
    return sum(
        len(part) if isinstance(part, bytes) else part.nbytes for part in map(_sizable, element)
    )


def _sizable(part: Any) -> Any:
    return b"".join(part.flat) if isinstance(part, np.ndarray) and part.dtype.hasobject else part


def _in_batches(stream: Stream, function: BoundFunction, run: Callable[..., Any]) -> Stream:
    """Whatever goes wrong with a batch, its elements are mapped one by one instead."""
    call, count = partial(_attempt, function), 1
    while rows := list(itertools.islice(stream, count)):
        is_tried = len(rows) >= _BATCH_SIZES[0] and not any(isinstance(x, OpError) for x in rows)
        results = _map_batch(rows, function, run) if is_tried else None
        if results is None:
            results = list(map(call, rows))
            if is_tried and not any(isinstance(result, OpError) for result in results):
                # The elements are sound, so it is their shapes that differ.
                yield from results
                break
        if not isinstance(results[0], OpError):
            most = _MOST_BATCH_BYTES / (_bytes_in(rows[0]) + _bytes_in(results[0]) + 1)
            count = max([1, *(size for size in _BATCH_SIZES if size <= most)])
        yield from results
    yield from map(call, stream)


def _map_batch(rows: list[Element], function: BoundFunction, run: Any) -> list[Any] | None:
    count = len(rows)
    rows = rows + rows[-1:] * (min(size for size in _BATCH_SIZES if size >= count) - count)
    try:
        results = run([*map(elements.stacked, zip(*rows), function.dtypes), *function.captured])
    except (OpError, ValueError):
        return None
    # A view would keep its whole batch alive in a shuffle's buffer.
    columns = [x[:count] if x.ndim == 1 else map(np.ndarray.copy, x[:count]) for x in results]
    return list(zip(*columns))


def _truth(predicate: BoundFunction, element: Element) -> bool:
    (answer,) = predicate(element)
    if answer.shape:
        raise invalid(f"A predicate must give a scalar, got shape {list(answer.shape)}.")
    return bool(answer)


def filtered(recipe: Recipe, source: Recipe, predicate: BoundFunction, ends: bool) -> Stream:
    """If it `ends`, it does so at the first element that fails the test."""
    test = partial(_truth, predicate)
    for element in source.open():
        if answer := _attempt(test, element):
            yield element if answer is True else answer
        elif ends:
            return


def _opened(function: BoundFunction, element: Any) -> Stream:
    result = _attempt(function, element)
    return iter([result]) if isinstance(result, OpError) else result[0].open()


def interleave(
    recipe: Recipe, source: Recipe, function: BoundFunction, cycle: int, block: int
) -> Stream:
    unopened = map(partial(_opened, function), source.open())
    if cycle == 1:
        yield from itertools.chain.from_iterable(unopened)
        return
    streams: list[Stream | None] = [None] * ((os.cpu_count() or 1) if cycle < 0 else cycle)
    if not streams:
        raise invalid("cycle_length must be above 0.")
    is_busy = True
    while is_busy:
        is_busy = False
        for at, stream in enumerate(streams):
            if (stream := stream or next(unopened, None)) is not None:
                is_busy, taken = True, 0
                for element in itertools.islice(stream, block):
                    taken += 1
                    yield element
                streams[at] = stream if taken == block else None


def group_by_window(
    recipe: Recipe, source: Recipe, key_of: Any, reduce: BoundFunction, size_of: Any
) -> Stream:
    groups: dict[Any, list[Element]] = defaultdict(list)
    sizes: dict[Any, int] = {}

    def flushed(key: Any) -> Stream:
        return _opened(reduce, [key, Recipe(recipe.context, sources.listed, groups.pop(key))])

    def add(element: Element) -> Iterable[Any]:
        (key,) = key_of(element)
        if key not in sizes:
            (sizes[key],) = size_of([key])
        if sizes[key] < 1:
            raise invalid(f"Window size must be greater than zero, but got {sizes[key]}.")
        groups[key].append(element)
        return flushed(key) if len(groups[key]) == sizes[key] else ()

    for element in source.open():
        ready = _attempt(add, element)
        yield from [ready] if isinstance(ready, OpError) else ready
    for key in sorted(groups):
        yield from flushed(key)


def scan(recipe: Recipe, source: Recipe, state: Element, function: BoundFunction) -> Stream:
    """The function takes and gives the state first."""
    count = len(state)
    for element in source.open():
        result = element if isinstance(element, OpError) else _attempt(function, [*state, *element])
        if not isinstance(result, OpError):
            state, result = result[:count], result[count:]
        yield result


def last(recipe: Recipe, source: Recipe, element: Any) -> Stream:
    """One element: the first failure, or else the last of `source`, or else the one given."""
    for element in source.open():
        if isinstance(element, OpError):
            break
    yield element
