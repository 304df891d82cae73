"""The layers of `tf.contrib.layers` that have weights and biases."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from tfcore.api.contrib import scoping
from tfcore.api.contrib.arg_scopes import add_arg_scope
from tfcore.api.contrib.initializers import xavier_initializer
from tfcore.api.contrib.outputs import channel_dimension
from tfcore.api.contrib.variables import model_variable
from tfcore.api.layers import convolutional, core
from tfcore.api.layers.core import ZEROS
from tfcore.api.nn import convolutions, embeddings
from tfcore.api.variable_scopes import get_variable, variable_scope
from tfcore.graph.conversion import convert_to_tensor
from tfcore.graph.tensor import Tensor
from tfcore.ops import activations, gathering, masking, shaping

_XAVIER = xavier_initializer()
_CONVOLUTIONS = {1: convolutional.Conv1D, 2: convolutional.Conv2D, 3: convolutional.Conv3D}


def _apply(
    make_layer: Callable[..., core.Affine],
    inputs: Any,
    default_name: str,
    activation_fn: Any = activations.relu,
    normalizer_fn: Any = None,
    normalizer_params: Any = None,
    weights_initializer: Any = _XAVIER,
    weights_regularizer: Any = None,
    biases_initializer: Any = ZEROS,
    biases_regularizer: Any = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    scope: Any = None,
) -> Any:
    """The layer, then the normaliser or else a bias, then the activation."""
    with scoping.layer_scope(scope, default_name, inputs, reuse) as scope:
        layer = make_layer(
            use_bias=not normalizer_fn and biases_initializer is not None,
            kernel_initializer=weights_initializer,
            kernel_regularizer=weights_regularizer,
            bias_initializer=biases_initializer,
            bias_regularizer=biases_regularizer,
            trainable=trainable,
            **scoping.placed_in(scope),
        )
        y = layer(convert_to_tensor(inputs))
        kernels = [weight for weight in layer.weights if weight is not layer.bias]
        scoping.collect_variables(variables_collections, "weights", *kernels)
        scoping.collect_variables(variables_collections, "biases", layer.bias)
        return scoping.finished(
            y, scope, outputs_collections, activation_fn, normalizer_fn, normalizer_params
        )


# In the functions below, `*args` and `**kwargs` are `_apply`'s, from `activation_fn` on.


@add_arg_scope
def fully_connected(inputs: Any, num_outputs: int, *args: Any, **kwargs: Any) -> Any:
    try:
        units = operator.index(num_outputs)
    except TypeError:
        raise ValueError(f"num_outputs must be an integer, got {num_outputs!r}.") from None
    return _apply(partial(core.Dense, units), inputs, "fully_connected", *args, **kwargs)


linear = partial(fully_connected, activation_fn=None)
relu = partial(fully_connected, activation_fn=activations.relu)
relu6 = partial(fully_connected, activation_fn=activations.relu6)
elu = partial(fully_connected, activation_fn=activations.elu)


def _convolution(rank: int | None) -> Callable[..., Any]:
    def convolution(
        inputs: Any,
        num_outputs: int,
        kernel_size: Any,
        stride: Any = 1,
        padding: str = "SAME",
        data_format: str | None = None,
        rate: Any = 1,
        *args: Any,
        conv_dims: int | None = rank,
        **kwargs: Any,
    ) -> Any:
        inputs = convert_to_tensor(inputs)
        found = (inputs.shape.rank or 0) - 2
        if found not in _CONVOLUTIONS or conv_dims not in (None, found):
            needed = "3, 4 or 5" if conv_dims is None else conv_dims + 2
            raise ValueError(f"This convolution needs an input of rank {needed}, got {inputs}.")
        window = kernel_size, stride, padding, scoping.layer_format(data_format), rate
        make_layer = partial(_CONVOLUTIONS[found], num_outputs, *window)
        return _apply(make_layer, inputs, "Conv", *args, **kwargs)

    # `repeat` and `stack` name their scopes after the function.
    convolution.__name__ += f"{rank}d" if rank else ""
    return add_arg_scope(convolution)


convolution, convolution1d, convolution2d, convolution3d = map(_convolution, [None, 1, 2, 3])


def _transposed(kind: type[convolutional.ConvTranspose]) -> Callable[..., Any]:
    def convolution_transpose(
        inputs: Any,
        num_outputs: int,
        kernel_size: Any,
        stride: Any = 1,
        padding: str = "SAME",
        data_format: str | None = None,
        *args: Any,
        **kwargs: Any,
    ) -> Any:
        window = kernel_size, stride, padding, scoping.layer_format(data_format)
        make_layer = partial(kind, num_outputs, *window)
        return _apply(make_layer, inputs, f"Conv{kind.rank}d_transpose", *args, **kwargs)

    convolution_transpose.__name__ = f"convolution{kind.rank}d_transpose"
    return add_arg_scope(convolution_transpose)


convolution2d_transpose = _transposed(convolutional.Conv2DTranspose)
convolution3d_transpose = _transposed(convolutional.Conv3DTranspose)


class _Depthwise(convolutional.SeparableConv2D):
    """The first half of a separable convolution."""

    def build(self, input_shape: Any) -> None:
        channels = self._channels(input_shape)
        shape = [*self.kernel_size, channels, self.depth_multiplier]
        self.depthwise_kernel = self._add("depthwise_kernel", shape, "depthwise")
        self._finish_building(channels * self.depth_multiplier)

    def _convolve(self, x: Tensor, padding: str) -> Tensor:
        return convolutions.depthwise_conv2d(
            x, self.depthwise_kernel, self.strides, padding, self.dilation_rate, None, self._format
        )


@add_arg_scope
def separable_convolution2d(
    inputs: Any,
    num_outputs: int | None,
    kernel_size: Any,
    depth_multiplier: int = 1,
    stride: Any = 1,
    padding: str = "SAME",
    data_format: str = "NHWC",
    rate: Any = 1,
    activation_fn: Any = activations.relu,
    normalizer_fn: Any = None,
    normalizer_params: Any = None,
    weights_initializer: Any = _XAVIER,
    pointwise_initializer: Any = None,
    *args: Any,
    **kwargs: Any,
) -> Any:
    """With `num_outputs` None, the pointwise step is left out."""

    def make_layer(kernel_initializer: Any, kernel_regularizer: Any, **options: Any) -> core.Affine:
        kind = _Depthwise if num_outputs is None else convolutional.SeparableConv2D
        return kind(
            num_outputs or 0,
            kernel_size,
            stride,
            padding,
            scoping.layer_format(data_format),
            rate,
            depth_multiplier,
            depthwise_initializer=kernel_initializer,
            pointwise_initializer=pointwise_initializer or kernel_initializer,
            depthwise_regularizer=kernel_regularizer,
            pointwise_regularizer=kernel_regularizer,
            **options,
        )

    given = activation_fn, normalizer_fn, normalizer_params, weights_initializer
    return _apply(make_layer, inputs, "SeparableConv2d", *given, *args, **kwargs)


@add_arg_scope
def bias_add(
    inputs: Any,
    activation_fn: Any = None,
    initializer: Any = ZEROS,
    regularizer: Any = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    data_format: str = "NHWC",
    scope: Any = None,
) -> Any:
    with scoping.layer_scope(scope, "BiasAdd", inputs, reuse) as scope:
        x = convert_to_tensor(inputs)
        shape = [channel_dimension(x.shape, data_format)]
        biases = get_variable("biases", shape, x.dtype, initializer, regularizer, trainable)
        scoping.collect_variables(variables_collections, "biases", biases)
        y = activations.bias_add(x, biases, data_format)
        return scoping.finished(y, scope, outputs_collections, activation_fn)


def embedding_lookup_unique(
    params: Any, ids: Any, partition_strategy: str = "mod", name: str | None = None
) -> Tensor:
    """Looks each distinct id up once."""
    ids = convert_to_tensor(ids)
    distinct, places = masking.unique(shaping.reshape(ids, [-1]))
    rows = embeddings.embedding_lookup(params, distinct, partition_strategy, name)
    found = gathering.gather(rows, shaping.reshape(places, shaping.shape(ids)))
    found.set_shape(ids.shape.concatenate(rows.shape[1:]))
    return found


def embed_sequence(
    ids: Any,
    vocab_size: int | None = None,
    embed_dim: int | None = None,
    unique: bool = False,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool = True,
    scope: Any = None,
    reuse: Any = None,
) -> Tensor:
    if not (reuse or (vocab_size and embed_dim)):
        raise ValueError(
            f"A new embedding needs vocab_size and embed_dim, got {vocab_size} and {embed_dim}."
        )
    with variable_scope(scope, "EmbedSequence", [ids], reuse=reuse):
        table = model_variable(
            "embeddings",
            [vocab_size, embed_dim],
            initializer=initializer,
            regularizer=regularizer,
            trainable=trainable,
        )
        return (embedding_lookup_unique if unique else embeddings.embedding_lookup)(table, ids)
