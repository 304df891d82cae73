"""Summaries that are named after the tensors they describe."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from tfcore.graph import dtypes
from tfcore.graph.defaults import get_collection, name_scope
from tfcore.graph.keys import GraphKeys
from tfcore.graph.tensor import Tensor
from tfcore.ops import casting, logic, reductions
from tfcore.ops.summaries import histogram, scalar

# The values at which each activation saturates.
_PLATEAUS = {"Relu": {"zeros": 0}, "Relu6": {"zeros": 0, "sixes": 6}}


def summarize_tensor(tensor: Any, tag: str | None = None) -> Tensor:
    summary = scalar if tensor.shape.rank == 0 else histogram
    return summary(tag or f"{tensor.op.name}_summary", tensor)


def summarize_activation(op: Any) -> Tensor:
    for name, level in _PLATEAUS.get(op.op.type, {}).items():
        with name_scope("saturation"):
            share = reductions.reduce_mean(casting.cast(logic.equal(op, level), dtypes.float32))
        scalar(f"{op.op.name}/{name}", share)
    return histogram(f"{op.op.name}/activation", op)


def summarize_tensors(
    tensors: Iterable[Any], summarizer: Callable[[Any], Any] = summarize_tensor
) -> list[Any]:
    return list(map(summarizer, tensors))


def summarize_collection(
    collection: str,
    name_filter: str | None = None,
    summarizer: Callable[[Any], Any] = summarize_tensor,
) -> list[Any]:
    chosen = [x for x in get_collection(collection) if re.match(name_filter or "", x.op.name)]
    return summarize_tensors(chosen, summarizer)


def summarize_activations(
    name_filter: str | None = None, summarizer: Callable[[Any], Any] = summarize_activation
) -> list[Any]:
    return summarize_collection(GraphKeys.ACTIVATIONS, name_filter, summarizer)


summarize_variables = partial(summarize_collection, GraphKeys.GLOBAL_VARIABLES)
summarize_weights = partial(summarize_collection, GraphKeys.WEIGHTS)
summarize_biases = partial(summarize_collection, GraphKeys.BIASES)
