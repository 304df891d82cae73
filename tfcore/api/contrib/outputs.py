"""Collecting layers' outputs under aliases, and the other helpers of `slim.utils`."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from tfcore.api.layers import arguments
from tfcore.graph.defaults import add_to_collections, get_collection, get_default_graph
from tfcore.graph.shapes import TensorShape


class NamedOutputs(NamedTuple):
    name: str
    outputs: Any


def append_tensor_alias(tensor: Any, alias: str) -> Any:
    tensor.aliases = [*getattr(tensor, "aliases", ()), alias.removesuffix("/")]
    return tensor


def get_tensor_aliases(tensor: Any) -> list[str]:
    return getattr(tensor, "aliases", None) or [tensor.name.removesuffix(":0")]


def gather_tensors_aliases(tensors: Iterable[Any]) -> list[str]:
    return [alias for tensor in tensors for alias in get_tensor_aliases(tensor)]


def collect_named_outputs(collections: Any, alias: str, outputs: Any) -> Any:
    if collections:
        add_to_collections(collections, append_tensor_alias(outputs, alias))
    return outputs


def convert_collection_to_dict(collection: str, clear_collection: bool = False) -> dict[str, Any]:
    tensors = get_collection(collection)
    if clear_collection:
        get_default_graph().clear_collection(collection)
    return {alias: tensor for tensor in tensors for alias in get_tensor_aliases(tensor)}


def get_variable_collections(variables_collections: Any, name: str) -> Any:
    is_per_variable = isinstance(variables_collections, dict)
    return variables_collections.get(name) if is_per_variable else variables_collections


def channel_dimension(shape: TensorShape, data_format: str, min_rank: int = 1) -> int:
    if shape.rank is None or shape.rank < min_rank:
        raise ValueError(f"The input needs a known rank of at least {min_rank}, got {shape}.")
    return arguments.known_size(shape, 1 if data_format.startswith("NC") else -1, "The layer")


def last_dimension(shape: TensorShape, min_rank: int = 1) -> int:
    return channel_dimension(shape, "NHWC", min_rank)


def n_positive_integers(n: int, value: Any) -> tuple[int, ...]:
    return arguments.per_spatial_axis(value, n, "The value")


def two_element_tuple(int_or_tuple: Any) -> tuple[int, ...]:
    return n_positive_integers(2, int_or_tuple)
