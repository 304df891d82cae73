"""`tf.layers.dense` and the like, each of which makes a layer and calls it once."""

import inspect
from collections.abc import Callable
from typing import Any

from tfcore.api.layers import convolutional, core, normalization, pooling
from tfcore.api.layers.base import Layer, snake_case
from tfcore.graph.tensor import Tensor


def _parameter(name: str, default: Any = inspect.Parameter.empty) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD, default=default)


def _function(kind: type[Layer], order: str | None = None) -> Callable[..., Tensor]:
    """It takes `inputs`, then the class's arguments, then `reuse` if the layer has variables.

    `order` lists the arguments after `inputs` where TensorFlow arranges them otherwise.
    """
    known = dict(inspect.signature(kind).parameters)
    del known["kwargs"]
    if "trainable" in known:
        known["reuse"] = _parameter("reuse", None)
    names = order.split() if order else [*known]
    known.update(training=_parameter("training", False), name=_parameter("name", None))
    signature = inspect.Signature([_parameter("inputs"), *(known[name] for name in names)])

    def function(*args: Any, **kwargs: Any) -> Tensor:
        try:
            options = signature.bind(*args, **kwargs).arguments
        except TypeError as error:
            raise TypeError(f"tf.layers.{function.__name__}(): {error}") from None
        inputs = options.pop("inputs")
        mode = {"training": options.pop("training")} if "training" in options else {}
        if "reuse" in names:
            options.update(_reuse=options.pop("reuse", None), _scope=options.get("name"))
        return kind(**options)(inputs, **mode)

    function.__name__ = function.__qualname__ = snake_case(kind.__name__)
    function.__dict__["__signature__"] = signature
    return function


dense = _function(core.Dense)
dropout = _function(core.Dropout, "rate noise_shape seed training name")
flatten = _function(core.Flatten, "name data_format")
conv1d = _function(convolutional.Conv1D)
conv2d = _function(convolutional.Conv2D)
conv3d = _function(convolutional.Conv3D)
conv2d_transpose = _function(convolutional.Conv2DTranspose)
conv3d_transpose = _function(convolutional.Conv3DTranspose)
separable_conv1d = _function(convolutional.SeparableConv1D)
separable_conv2d = _function(convolutional.SeparableConv2D)
average_pooling1d = _function(pooling.AveragePooling1D)
average_pooling2d = _function(pooling.AveragePooling2D)
average_pooling3d = _function(pooling.AveragePooling3D)
max_pooling1d = _function(pooling.MaxPooling1D)
max_pooling2d = _function(pooling.MaxPooling2D)
max_pooling3d = _function(pooling.MaxPooling3D)
batch_normalization = _function(
    normalization.BatchNormalization,
    """axis momentum epsilon center scale beta_initializer gamma_initializer
    moving_mean_initializer moving_variance_initializer beta_regularizer gamma_regularizer
    beta_constraint gamma_constraint training trainable name reuse renorm renorm_clipping
    renorm_momentum fused virtual_batch_size adjustment""",
)
