"""The layers of `tf.contrib.layers` that have no variables, and `repeat` and `stack`."""

from collections.abc import Callable
from typing import Any

from tfcore.api.contrib import scoping
from tfcore.api.contrib.arg_scopes import add_arg_scope
from tfcore.api.contrib.outputs import collect_named_outputs
from tfcore.api.layers import arguments, core, pooling
from tfcore.api.nn import layers as nn
from tfcore.api.nn import pools
from tfcore.api.variable_scopes import variable_scope
from tfcore.graph import static
from tfcore.graph.conversion import convert_to_tensor
from tfcore.graph.defaults import name_scope
from tfcore.graph.tensor import Tensor
from tfcore.ops import arithmetic, basic, elementary, filling, joining, reductions, shaping


def _pooling(kind: type[pooling.Pooling], default_name: str) -> Callable[..., Tensor]:
    def pool(
        inputs: Any,
        kernel_size: Any,
        stride: Any = 2,
        padding: str = "VALID",
        data_format: str | None = None,
        outputs_collections: Any = None,
        scope: str | None = None,
    ) -> Tensor:
        with name_scope(scope, default_name, [inputs]) as name:
            layer = kind(kernel_size, stride, padding, scoping.layer_format(data_format), name)
            y = layer.call(convert_to_tensor(inputs))
            return collect_named_outputs(outputs_collections, name, y)

    return add_arg_scope(pool)


avg_pool2d = _pooling(pooling.AveragePooling2D, "AvgPool2D")
avg_pool3d = _pooling(pooling.AveragePooling3D, "AvgPool3D")
max_pool2d = _pooling(pooling.MaxPooling2D, "MaxPool2D")
max_pool3d = _pooling(pooling.MaxPooling3D, "MaxPool3D")


@add_arg_scope
def pool(
    inputs: Any,
    kernel_size: Any,
    pooling_type: str,
    padding: str = "VALID",
    data_format: str | None = None,
    dilation_rate: Any = 1,
    stride: Any = 1,
    outputs_collections: Any = None,
    scope: str | None = None,
) -> Tensor:
    with name_scope(scope, f"{pooling_type.lower()}_pool", [inputs]) as name:
        x = convert_to_tensor(inputs)
        window, rates, strides = (
            arguments.per_spatial_axis(value, len(x.shape) - 2, "Each size of the window")
            for value in (kernel_size, dilation_rate, stride)
        )
        y = pools.pool(x, window, pooling_type, padding, rates, strides, name, data_format)
        return collect_named_outputs(outputs_collections, name, y)


@add_arg_scope
def dropout(
    inputs: Any,
    keep_prob: Any = 0.5,
    noise_shape: Any = None,
    is_training: Any = True,
    outputs_collections: Any = None,
    scope: Any = None,
    seed: int | None = None,
) -> Tensor:
    with variable_scope(scope, "Dropout", [inputs]) as scope:
        y = core.dropout_when(is_training, inputs, 1 - keep_prob, noise_shape, seed)
        return collect_named_outputs(outputs_collections, scope.name, y)


@add_arg_scope
def flatten(inputs: Any, outputs_collections: Any = None, scope: str | None = None) -> Tensor:
    with name_scope(scope, "Flatten", [inputs]) as name:
        y = core.Flatten()(convert_to_tensor(inputs))
        return collect_named_outputs(outputs_collections, name, y)


@add_arg_scope
def one_hot_encoding(
    labels: Any,
    num_classes: Any,
    on_value: Any = 1.0,
    off_value: Any = 0.0,
    outputs_collections: Any = None,
    scope: str | None = None,
) -> Tensor:
    with name_scope(scope, "OneHotEncoding", [labels, num_classes]) as name:
        y = filling.one_hot(labels, num_classes, on_value, off_value)
        return collect_named_outputs(outputs_collections, name, y)


@add_arg_scope
def softmax(logits: Any, scope: Any = None) -> Tensor:
    with variable_scope(scope, "softmax", [logits]):
        # Published networks' predictions are fetched by this name.
        return basic.identity(nn.softmax(logits), "Reshape_1")


@add_arg_scope
def maxout(inputs: Any, num_units: int, axis: int = -1, scope: Any = None) -> Tensor:
    """The largest of each run of neighbours along `axis`, which leaves `num_units` there."""
    with variable_scope(scope, "MaxOut", [inputs]):
        x = convert_to_tensor(inputs)
        axis = static.normal_axis(axis, len(x.shape))
        width = arguments.known_size(x.shape, axis, "maxout")
        if width % num_units:
            raise ValueError(f"maxout needs a multiple of {num_units} features, got {width}.")
        sizes = joining.unstack(shaping.shape(x))
        sizes[axis : axis + 1] = map(convert_to_tensor, [num_units, width // num_units])
        return reductions.reduce_max(shaping.reshape(x, sizes), axis + 1)


@add_arg_scope
def unit_norm(inputs: Any, dim: int, epsilon: float = 1e-7, scope: Any = None) -> Tensor:
    with variable_scope(scope, "UnitNorm", [inputs]):
        squares = reductions.reduce_sum(arithmetic.square(inputs), dim, keepdims=True)
        return inputs / elementary.sqrt(epsilon + squares)


def _chain(x: Any, layer: Any, calls: list[Any], default_name: str, options: dict[str, Any]) -> Any:
    """Calls `layer` with each list of arguments in turn, in the scopes NAME/NAME_1 and so on."""
    scope = options.pop("scope", None)
    with variable_scope(scope, default_name, [x]):
        x = convert_to_tensor(x)
        if scope is None:
            scope = getattr(getattr(layer, "func", layer), "__name__", default_name.lower())
        for number, args in enumerate(calls, 1):
            x = layer(x, *args, scope=f"{scope}_{number}", **options)
        return x


def repeat(inputs: Any, repetitions: int, layer: Any, *args: Any, **kwargs: Any) -> Any:
    return _chain(inputs, layer, [args] * repetitions, "Repeat", kwargs)


def stack(inputs: Any, layer: Any, stack_args: Any, **kwargs: Any) -> Any:
    if not isinstance(stack_args, (list, tuple)):
        raise ValueError(f"stack_args must be a list or a tuple, got {stack_args!r}.")
    calls = [args if isinstance(args, (list, tuple)) else [args] for args in stack_args]
    return _chain(inputs, layer, calls, "Stack", kwargs)
