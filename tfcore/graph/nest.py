"""`tf.nest`: structures of lists, tuples, named tuples and mappings. Mappings go by sorted key."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, MappingView, Sequence
from typing import Any


def is_nested(seq: Any) -> bool:
    return isinstance(seq, (Sequence, Mapping, MappingView)) and not isinstance(seq, (str, bytes))


def children(structure: Any) -> list[Any]:
    if isinstance(structure, Mapping):
        return [structure[key] for key in sorted(structure)]
    return list(structure)


def like(structure: Any, items: Iterable[Any]) -> Any:
    """A structure of the same type that holds `items`, given in the order of `children`."""
    kind: Any = type(structure)
    if isinstance(structure, Mapping):
        by_key = dict(zip(sorted(structure), items))
        return like_mapping(structure, [by_key[key] for key in structure])
    if hasattr(structure, "_fields"):
        return kind(*items)
    return list(items) if isinstance(structure, (MappingView, range)) else kind(items)


def like_mapping(mapping: Mapping[Any, Any], values: Iterable[Any]) -> Any:
    """A mapping of the same type and keys, with `values` in the keys' own order."""
    kind: Any = type(mapping)
    factory = [mapping.default_factory] if isinstance(mapping, defaultdict) else []
    return kind(*factory, zip(mapping, values))


def flatten(structure: Any) -> list[Any]:
    if not is_nested(structure):
        return [structure]
    return [leaf for child in children(structure) for leaf in flatten(child)]


def pack_sequence_as(structure: Any, flat_sequence: Sequence[Any]) -> Any:
    def pack(part: Any, leaves: Iterator[Any]) -> Any:
        if not is_nested(part):
            return next(leaves)
        return like(part, [pack(child, leaves) for child in children(part)])

    if (count := len(flatten(structure))) != len(flat_sequence):
        raise ValueError(
            f"Could not pack sequence: the structure has {count} elements, "
            f"but flat_sequence has {len(flat_sequence)}."
        )
    return pack(structure, iter(flat_sequence))


def assert_same_structure(nest1: Any, nest2: Any, check_types: bool = True) -> None:
    def mismatch(kind: type[Exception], why: str) -> Exception:
        return kind(f"The two structures don't have the same {why}: {nest1} and {nest2}")

    if is_nested(nest1) != is_nested(nest2):
        raise mismatch(ValueError, "nesting")
    if not is_nested(nest1):
        return
    mappings = isinstance(nest1, Mapping) and isinstance(nest2, Mapping)
    if check_types and not mappings and type(nest1).__name__ != type(nest2).__name__:
        raise mismatch(TypeError, "sequence type")
    if len(nest1) != len(nest2) or (mappings and set(nest1) != set(nest2)):
        raise mismatch(ValueError, "elements")
    for first, second in zip(children(nest1), children(nest2)):
        assert_same_structure(first, second, check_types)


def map_structure(func: Callable[..., Any], *structure: Any, check_types: bool = True) -> Any:
    for other in structure[1:]:
        assert_same_structure(structure[0], other, check_types)
    return pack_sequence_as(structure[0], list(map(func, *map(flatten, structure))))
