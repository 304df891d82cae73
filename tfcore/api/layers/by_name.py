"""Activations, initialisers and regularisers that are given as Keras's strings, such as "relu"."""

from collections.abc import Mapping
from typing import Any

from tfcore.api import initializers
from tfcore.api.layers import keras
from tfcore.api.nn import layers
from tfcore.ops import activations, arithmetic, elementary

_INITIALIZERS: Mapping[str, Any] = {
    spelling: make
    for spellings, make in {
        "zeros zero Zeros": initializers.Zeros,
        "ones one Ones": initializers.Ones,
        "constant Constant": initializers.Constant,
        "normal random_normal RandomNormal": keras.RandomNormal,
        "uniform random_uniform RandomUniform": keras.RandomUniform,
        "truncated_normal TruncatedNormal": keras.TruncatedNormal,
        "VarianceScaling": initializers.VarianceScaling,
        "orthogonal Orthogonal": initializers.Orthogonal,
        "identity Identity": initializers.Identity,
        "glorot_normal GlorotNormal": initializers.GlorotNormal,
        "glorot_uniform GlorotUniform": initializers.GlorotUniform,
        "he_normal": initializers.he_normal,
        "he_uniform": initializers.he_uniform,
        "lecun_normal": initializers.lecun_normal,
        "lecun_uniform": initializers.lecun_uniform,
    }.items()
    for spelling in spellings.split()
}
_ACTIVATIONS: Mapping[str, Any] = {
    "elu": activations.elu,
    "exponential": elementary.exp,
    "hard_sigmoid": lambda x: arithmetic.maximum(arithmetic.minimum(0.2 * x + 0.5, 1), 0),
    "linear": lambda x: x,
    "relu": activations.relu,
    "selu": activations.selu,
    "sigmoid": elementary.sigmoid,
    "softmax": layers.softmax,
    "softplus": activations.softplus,
    "softsign": activations.softsign,
    "tanh": elementary.tanh,
}
_REGULARIZERS: Mapping[str, Any] = {"l1": keras.l1(), "l2": keras.l2(), "l1_l2": keras.l1_l2()}


def _find(identifier: Any, table: Mapping[str, Any], kind: str) -> Any:
    if identifier is None or callable(identifier):
        return identifier
    if not isinstance(identifier, str) or identifier not in table:
        raise ValueError(f"Unknown {kind} {identifier!r}: give a callable or one of {[*table]}.")
    return table[identifier]


def initializer(identifier: Any) -> Any:
    found = _find(identifier, _INITIALIZERS, "initializer")
    return found() if isinstance(identifier, str) else found


def activation(identifier: Any) -> Any:
    """None stands for the identity."""
    return _find("linear" if identifier is None else identifier, _ACTIVATIONS, "activation")


def regularizer(identifier: Any) -> Any:
    return _find(identifier, _REGULARIZERS, "regularizer")
