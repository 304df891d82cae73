"""The streams that datasets start from."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from tfcore.formats import records, streams
from tfcore.graph import static
from tfcore.graph.errors import OpError
from tfcore.ops import callbacks
from tfcore.ops.inputs.elements import Element, shape_of
from tfcore.ops.inputs.files import Splitter, records_in
from tfcore.ops.inputs.recipes import Recipe, Stream, invalid


def listed(recipe: Recipe, elements: Sequence[Element]) -> Stream:
    return iter(elements)


def tensors(recipe: Recipe, parts: Element) -> Stream:
    yield parts


def rows_of(parts: Element) -> Stream:
    shapes = list(map(shape_of, parts))
    if () in shapes or len({shape[0] for shape in shapes}) > 1:
        shown = ", ".join(map(static.show, shapes))
        return iter([invalid(f"All components must have the same first dimension, got {shown}.")])
    return zip(*parts)


def tensor_slices(recipe: Recipe, parts: Element) -> Stream:
    return rows_of(parts)


def counting(recipe: Recipe, start: int, stop: int, step: int) -> Stream:
    if not step:
        return iter([invalid("step must be a non-zero integer.")])
    return zip(map(np.int64, range(start, stop, step)))


def _file_records(paths: Any, split: Splitter, compression: bytes) -> Stream:
    try:
        streams.check_compression(compression.decode())
    except ValueError as error:
        yield invalid(error)
        return
    for path in paths.flat if isinstance(paths, np.ndarray) else [paths]:
        try:
            yield from zip(records_in(path, split, compression.decode()))
        except OpError as error:
            yield error


def tf_records(recipe: Recipe, paths: Any, compression: bytes) -> Stream:
    return _file_records(paths, records.read, compression)


def text_lines(recipe: Recipe, paths: Any, compression: bytes) -> Stream:
    return _file_records(paths, streams.lines, compression)


def fixed_length_records(
    recipe: Recipe, paths: Any, compression: bytes, size: int, header: int, footer: int
) -> Stream:
    layout: Any = {"size": size, "header": header, "footer": footer, "hop": size}
    return _file_records(
        paths, partial(streams.fixed_records, **layout, is_exact=True), compression
    )


def generated(
    recipe: Recipe, generator: Callable[..., Any], args: Element, convert: Callable[[Any], Element]
) -> Stream:
    try:
        for value in generator(*args):
            try:
                yield convert(value)
            except (TypeError, ValueError, OverflowError) as error:
                yield invalid(f"`generator` yielded an element that does not fit: {error}")
    except Exception as error:
        yield callbacks.as_op_error(error, recipe.context.op)
