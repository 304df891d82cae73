"""What `tf.contrib.layers` puts around a layer of `tf.layers`: names, collections, last steps."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from tfcore.api.contrib import outputs
from tfcore.api.contrib.variables import model_variable
from tfcore.api.partitioned_variables import PartitionedVariable
from tfcore.api.variable_scopes import VariableScope, variable_scope
from tfcore.graph.defaults import get_collection_ref

_CONTRIB_NAMES = {
    "kernel": "weights",
    "bias": "biases",
    "depthwise_kernel": "depthwise_weights",
    "pointwise_kernel": "pointwise_weights",
}
_PASSED_ON = """shape dtype initializer regularizer trainable collections caching_device partitioner
    use_resource synchronization aggregation"""


def _as_model_variable(getter: Callable[..., Any], name: str, **options: Any) -> Any:
    prefix, slash, last = name.rpartition("/")
    passed = {key: options.pop(key) for key in _PASSED_ON.split() if key in options}
    renamed = prefix + slash + _CONTRIB_NAMES.get(last, last)
    return model_variable(renamed, **passed, custom_getter=partial(getter, **options))


@contextmanager
def layer_scope(scope: Any, default_name: str, inputs: Any, reuse: Any) -> Iterator[VariableScope]:
    """Variables made in it are model variables, and have contrib's names."""
    with variable_scope(
        scope, default_name, [inputs], reuse=reuse, custom_getter=_as_model_variable
    ) as entered:
        yield entered


def placed_in(scope: VariableScope) -> dict[str, Any]:
    """Arguments that make a layer use `scope` itself rather than a child of it."""
    return {"name": scope.name, "_scope": scope}


def collect_variables(variables_collections: Any, role: str, *variables: Any) -> None:
    for key in outputs.get_variable_collections(variables_collections, role) or ():
        members = get_collection_ref(key)
        for whole in variables:
            parts = whole if isinstance(whole, PartitionedVariable) else [whole]
            members += [part for part in parts if part is not None and part not in members]


def finished(
    y: Any,
    scope: VariableScope,
    outputs_collections: Any,
    activation_fn: Any,
    normalizer_fn: Any = None,
    normalizer_params: Any = None,
) -> Any:
    if normalizer_fn is not None:
        y = normalizer_fn(y, **(normalizer_params or {}))
    if activation_fn is not None:
        y = activation_fn(y)
    return outputs.collect_named_outputs(outputs_collections, scope.name, y)


def layer_format(data_format: str | None) -> str:
    """`tf.layers`' name for a data format such as "NHWC"."""
    if data_format not in (None, "NWC", "NHWC", "NDHWC", "NCW", "NCHW", "NCDHW"):
        raise ValueError(f"data_format must be NHWC, NCHW or the like, got {data_format!r}.")
    return "channels_first" if data_format and data_format.startswith("NC") else "channels_last"
