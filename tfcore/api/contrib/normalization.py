"""Batch, layer, instance and group normalisation, as `tf.contrib.layers` spells them."""

from collections.abc import Sequence
from typing import Any

from tfcore.api import branching
from tfcore.api.contrib import scoping
from tfcore.api.contrib.arg_scopes import add_arg_scope
from tfcore.api.layers import arguments
from tfcore.api.layers.core import ZEROS
from tfcore.api.layers.normalization import ONES, BatchNormalization
from tfcore.api.nn import normalization as nn
from tfcore.api.train.moving_averages import assign_moving_average
from tfcore.api.variable_scopes import get_variable, get_variable_scope
from tfcore.graph import dtypes, static
from tfcore.graph.conversion import convert_to_tensor
from tfcore.graph.defaults import add_to_collections, control_dependencies
from tfcore.graph.keys import GraphKeys
from tfcore.graph.tensor import Tensor
from tfcore.ops import basic, joining, shaping

_BATCH_NORM_VARIABLES = "beta", "gamma", "moving_mean", "moving_variance"


class _BatchNorm(BatchNormalization):
    """It leaves its updates in `updates`, for the caller to collect or to run."""

    def __init__(
        self, batch_weights: Any, zero_debias: bool, is_usual: bool, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self._batch_weights = batch_weights
        self._zero_debias = zero_debias
        self._is_usual = is_usual

    def _can_fuse(self, rank: int) -> bool:
        return rank in (2, 4) and self._batch_weights is None

    def _is_like_tf_layers(self) -> bool:
        """Otherwise TensorFlow makes beta first, and updates even a layer that is not trainable."""
        return self._is_usual and not (self.fused and self.input_spec.ndim == 2)

    def _parameter_order(self) -> tuple[str, str]:
        return ("gamma", "beta") if self._is_like_tf_layers() else ("beta", "gamma")

    def add_update(self, updates: Any, inputs: Any = None) -> None:
        if self.trainable or not self._is_like_tf_layers():
            self._updates += updates

    def _moments(self, x: Tensor) -> tuple[Tensor, Tensor]:
        if self._batch_weights is None:
            return super()._moments(x)
        weights = convert_to_tensor(self._batch_weights)
        weights.shape.assert_is_compatible_with(x.shape[:1])
        weights = shaping.reshape(weights, [-1] + [1] * (len(x.shape) - 1))
        return nn.weighted_moments(x, self._averaged_axes(), weights, keep_dims=True)

    def _update_mean(self, mean: Tensor, training: Any) -> Any:
        if not self._zero_debias:
            return super()._update_mean(mean, training)
        if self.fused:
            # Only there are the variables behind the debiasing not model variables.
            get_variable_scope().set_custom_getter(None)
        return branching.smart_cond(
            training,
            lambda: assign_moving_average(
                self.moving_mean, shaping.reshape(mean, [-1]), self.momentum
            ),
            self.moving_mean.read_value,
        )


def _channel_axis(data_format: str) -> int:
    return 1 if scoping.layer_format(data_format) == "channels_first" else -1


@add_arg_scope
def batch_norm(
    inputs: Any,
    decay: Any = 0.999,
    center: bool = True,
    scale: bool = False,
    epsilon: float = 0.001,
    activation_fn: Any = None,
    param_initializers: Any = None,
    param_regularizers: Any = None,
    updates_collections: Any = GraphKeys.UPDATE_OPS,
    is_training: Any = True,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    batch_weights: Any = None,
    fused: bool | None = None,
    data_format: str = "NHWC",
    zero_debias_moving_mean: bool = False,
    scope: Any = None,
    renorm: bool = False,
    renorm_clipping: Any = None,
    renorm_decay: Any = 0.99,
    adjustment: Any = None,
) -> Tensor:
    """With `updates_collections` None, computing the output updates the moving averages."""
    is_usual = batch_weights is None and not zero_debias_moving_mean
    is_usual &= updates_collections == GraphKeys.UPDATE_OPS
    given = {
        f"{name}_{role}": table[name]
        for role, table in [
            ("initializer", param_initializers),
            ("regularizer", param_regularizers),
        ]
        for name in _BATCH_NORM_VARIABLES[: 4 if role == "initializer" else 2]
        if name in (table or ())
    }
    with scoping.layer_scope(scope, "BatchNorm", inputs, reuse) as scope:
        layer = _BatchNorm(
            batch_weights,
            zero_debias_moving_mean,
            is_usual,
            axis=_channel_axis(data_format),
            momentum=decay,
            epsilon=epsilon,
            center=center,
            scale=scale,
            renorm=renorm,
            renorm_clipping=renorm_clipping,
            renorm_momentum=renorm_decay,
            fused=fused,
            trainable=trainable,
            adjustment=adjustment,
            **given,
            **scoping.placed_in(scope),
        )
        y = layer(convert_to_tensor(inputs), training=is_training)
        for name in _BATCH_NORM_VARIABLES:
            scoping.collect_variables(variables_collections, name, getattr(layer, name))
        if updates_collections is not None:
            for update in layer.updates:
                add_to_collections(updates_collections, update)
        elif layer.updates:
            with control_dependencies(layer.updates):
                y = basic.identity(y)
        return scoping.finished(y, scope, outputs_collections, activation_fn)


def _offset_and_scale(
    x: Tensor,
    axes: Sequence[int],
    center: bool,
    scale: bool,
    initializers: Any,
    collections: Any,
    trainable: bool,
) -> list[Tensor | None]:
    """Beta and gamma, or None for either, with the sizes of `axes` and shaped to broadcast."""
    sizes = {axis: arguments.known_size(x.shape, axis, "Normalization") for axis in axes}
    found: list[Tensor | None] = []
    for name, is_wanted, default in [("beta", center, ZEROS), ("gamma", scale, ONES)]:
        found.append(None)
        if is_wanted:
            initializer = (initializers or {}).get(name, default)
            variable = get_variable(name, [*sizes.values()], x.dtype, initializer, None, trainable)
            scoping.collect_variables(collections, name, variable)
            found[-1] = shaping.reshape(variable, [sizes.get(at, 1) for at in range(len(x.shape))])
    return found


def _normalized(x: Tensor, axes: Any, offset: Any, scale: Any, epsilon: float) -> Tensor:
    mean, variance = nn.moments(x, list(axes), keep_dims=True)
    return nn.batch_normalization(x, mean, variance, offset, scale, epsilon)


@add_arg_scope
def layer_norm(
    inputs: Any,
    center: bool = True,
    scale: bool = True,
    activation_fn: Any = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    begin_norm_axis: int = 1,
    begin_params_axis: int = -1,
    scope: Any = None,
) -> Tensor:
    with scoping.layer_scope(scope, "LayerNorm", inputs, reuse) as scope:
        x = convert_to_tensor(inputs)
        rank = len(x.shape)
        normed, varied = (
            range(static.normal_axis(first, rank), rank)
            for first in (begin_norm_axis, begin_params_axis)
        )
        beta, gamma = _offset_and_scale(
            x, varied, center, scale, None, variables_collections, trainable
        )
        y = _normalized(
            x, normed, beta, gamma, 1e-3 if x.dtype.base_dtype is dtypes.float16 else 1e-12
        )
        y.set_shape(x.shape)
        return scoping.finished(y, scope, outputs_collections, activation_fn)


@add_arg_scope
def instance_norm(
    inputs: Any,
    center: bool = True,
    scale: bool = True,
    epsilon: float = 1e-6,
    activation_fn: Any = None,
    param_initializers: Any = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    data_format: str = "NHWC",
    scope: Any = None,
) -> Tensor:
    with scoping.layer_scope(scope, "InstanceNorm", inputs, reuse) as scope:
        x = convert_to_tensor(inputs)
        channels = static.normal_axis(_channel_axis(data_format), len(x.shape))
        beta, gamma = _offset_and_scale(
            x, [channels], center, scale, param_initializers, variables_collections, trainable
        )
        spatial = [axis for axis in range(1, len(x.shape)) if axis != channels]
        y = _normalized(x, spatial, beta, gamma, epsilon)
        return scoping.finished(y, scope, outputs_collections, activation_fn)


@add_arg_scope
def group_norm(
    inputs: Any,
    groups: int = 32,
    channels_axis: int = -1,
    reduction_axes: Any = (-3, -2),
    center: bool = True,
    scale: bool = True,
    epsilon: float = 1e-6,
    activation_fn: Any = None,
    param_initializers: Any = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    scope: Any = None,
    mean_close_to_zero: bool = False,
) -> Tensor:
    """`mean_close_to_zero` only permits a less accurate variance, so it is not needed."""
    with scoping.layer_scope(scope, "GroupNorm", inputs, reuse) as scope:
        x = convert_to_tensor(inputs)
        channels, *reduced = (
            static.normal_axis(axis, len(x.shape)) for axis in (channels_axis, *reduction_axes)
        )
        width = arguments.known_size(x.shape, channels, "group_norm")
        if channels in reduced:
            raise ValueError(f"reduction_axes {reduction_axes} must leave out the channels' axis.")
        if width % groups:
            raise ValueError(f"group_norm cannot split {width} channels into {groups} groups.")

        def grouped(whole: Any) -> Any:
            if whole is None:
                return None
            sizes = shaping.shape(whole)
            split = [sizes[:channels], [groups, width // groups], sizes[channels + 1 :]]
            return shaping.reshape(whole, joining.concat(split, 0))

        beta, gamma = _offset_and_scale(
            x, [channels], center, scale, param_initializers, variables_collections, trainable
        )
        axes = [channels + 1, *(axis + (axis > channels) for axis in reduced)]
        y = _normalized(grouped(x), axes, grouped(beta), grouped(gamma), epsilon)
        y = shaping.reshape(y, shaping.shape(x))
        y.set_shape(x.shape)
        return scoping.finished(y, scope, outputs_collections, activation_fn)
