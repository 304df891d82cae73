"""Keras's regularisers, and those of its initialisers whose defaults are not TensorFlow's."""

from dataclasses import dataclass
from typing import Any

from tfcore.api import initializers
from tfcore.graph.constant import constant
from tfcore.graph.tensor import Tensor
from tfcore.ops import arithmetic, elementary
from tfcore.ops.reductions import reduce_sum

_DEFAULT_PENALTY = 0.01
_DEFAULT_SPREAD = 0.05


class RandomNormal(initializers.RandomNormal):
    def __init__(
        self,
        mean: Any = 0.0,
        stddev: Any = _DEFAULT_SPREAD,
        seed: Any = None,
        dtype: Any = "float32",
    ) -> None:
        super().__init__(mean, stddev, seed, dtype)


class TruncatedNormal(initializers.TruncatedNormal):
    def __init__(
        self,
        mean: Any = 0.0,
        stddev: Any = _DEFAULT_SPREAD,
        seed: Any = None,
        dtype: Any = "float32",
    ) -> None:
        super().__init__(mean, stddev, seed, dtype)


class RandomUniform(initializers.RandomUniform):
    def __init__(
        self,
        minval: Any = -_DEFAULT_SPREAD,
        maxval: Any = _DEFAULT_SPREAD,
        seed: Any = None,
        dtype: Any = "float32",
    ) -> None:
        super().__init__(minval, maxval, seed, dtype)


@dataclass(eq=False)
class L1L2:
    """Unlike `tf.contrib.layers.l2_regularizer`, it does not halve the sum of squares."""

    l1: float = 0.0
    l2: float = 0.0

    def __call__(self, x: Any) -> Tensor:
        terms = (self.l1, elementary.abs), (self.l2, arithmetic.square)
        penalties = [weight * reduce_sum(measure(x)) for weight, measure in terms if weight]
        return arithmetic.add_n(penalties) if penalties else constant(0.0)


def l1(l: float = _DEFAULT_PENALTY) -> L1L2:  # noqa: E741
    return L1L2(l1=l)


def l2(l: float = _DEFAULT_PENALTY) -> L1L2:  # noqa: E741
    return L1L2(l2=l)


def l1_l2(l1: float = _DEFAULT_PENALTY, l2: float = _DEFAULT_PENALTY) -> L1L2:
    return L1L2(l1, l2)
