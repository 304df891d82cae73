"""Wrappers that only `tf.contrib.rnn` has."""

import math
from typing import Any

from tfcore.api.initializers import Constant, RandomUniform
from tfcore.api.nn.embeddings import embedding_lookup
from tfcore.api.nn.layers import softmax
from tfcore.api.rnn.base import RNNCell, affine, depth_of, linear
from tfcore.api.rnn.wrappers import ScopelessWrapper, Wrapper
from tfcore.api.variable_scopes import get_variable, get_variable_scope, variable_scope
from tfcore.graph import nest
from tfcore.graph.tensor import Tensor
from tfcore.ops import joining, reductions, shaping
from tfcore.ops.elementary import sigmoid, tanh


class _Projecting(Wrapper):
    def __init__(self, cell: Any, width: int, activation: Any, reuse: Any) -> None:
        super().__init__(cell, _reuse=reuse)
        if width < 1:
            raise ValueError(f"A projection needs a size of 1 or more, got {width}.")
        self._width, self._activation = width, activation

    def _project(self, x: Tensor) -> Tensor:
        projected = linear(x, self._width, bias=True)
        return self._activation(projected) if self._activation else projected


class OutputProjectionWrapper(_Projecting):
    def __init__(
        self, cell: Any, output_size: int, activation: Any = None, reuse: Any = None
    ) -> None:
        super().__init__(cell, output_size, activation, reuse)

    @property
    def output_size(self) -> Any:
        return self._width

    def call(self, inputs: Any, state: Any) -> Any:
        output, state = self._cell(inputs, state)
        return self._project(output), state


class InputProjectionWrapper(_Projecting):
    def __init__(
        self,
        cell: Any,
        num_proj: int,
        activation: Any = None,
        input_size: Any = None,
        reuse: Any = None,
    ) -> None:
        super().__init__(cell, num_proj, activation, reuse)

    def call(self, inputs: Any, state: Any) -> Any:
        return self._cell(self._project(inputs), state)


class EmbeddingWrapper(Wrapper):
    def __init__(
        self,
        cell: Any,
        embedding_classes: int,
        embedding_size: int,
        initializer: Any = None,
        reuse: Any = None,
    ) -> None:
        super().__init__(cell, _reuse=reuse)
        if embedding_classes < 1 or embedding_size < 1:
            raise ValueError("embedding_classes and embedding_size must be 1 or more.")
        self._shape, self._initializer = [embedding_classes, embedding_size], initializer

    def call(self, inputs: Any, state: Any) -> Any:
        unit_variance = RandomUniform(-math.sqrt(3), math.sqrt(3))
        initializer = self._initializer or get_variable_scope().initializer or unit_variance
        table = get_variable("embedding", self._shape, nest.flatten(state)[0].dtype, initializer)
        return self._cell(embedding_lookup(table, shaping.reshape(inputs, [-1])), state)


class HighwayWrapper(ScopelessWrapper):
    def __init__(
        self, cell: Any, couple_carry_transform_gates: bool = True, carry_bias_init: float = 1.0
    ) -> None:
        super().__init__(cell)
        self._is_coupled, self._carry_bias_init = couple_carry_transform_gates, carry_bias_init

    def _mix(self, x: Tensor, output: Tensor) -> Tensor:
        x.shape.assert_is_compatible_with(output.shape)
        depth = depth_of(x.shape)

        def gate(name: str, first_bias: float) -> Tensor:
            kernel = get_variable(f"{name}_w", [depth, depth])
            bias = get_variable(f"{name}_b", [depth], initializer=Constant(first_bias))
            return sigmoid(affine(x, kernel, bias))

        carry = gate("carry", self._carry_bias_init)
        transform = 1 - carry if self._is_coupled else gate("transform", -self._carry_bias_init)
        return x * carry + output * transform

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:  # type: ignore[override]
        output, state = super().__call__(inputs, state, scope)
        return nest.map_structure(self._mix, inputs, output), state


class CompiledWrapper(ScopelessWrapper):
    """Every cell is compiled anyway."""

    def __init__(self, cell: Any, compile_stateful: bool = False) -> None:
        super().__init__(cell)


def attend(query: Tensor, keys: Tensor, weights: Any, memory: Tensor) -> Tensor:
    """The rows of `memory` ([batch, length, depth]), averaged by additive attention."""
    scores = reductions.reduce_sum(weights * tanh(keys + shaping.expand_dims(query, 1)), 2)
    return reductions.reduce_sum(shaping.expand_dims(softmax(scores), 2) * memory, 1)


def keys_of(memory: Tensor, kernel: Any) -> Tensor:
    """`kernel` has the shape of a 1x1 convolution's."""
    depth, width = kernel.shape.as_list()[2:]
    keys = affine(shaping.reshape(memory, [-1, depth]), shaping.reshape(kernel, [depth, width]))
    return shaping.reshape(keys, [-1, shaping.shape(memory)[1], width])


class AttentionCellWrapper(Wrapper):
    """Attends to its own last `attn_length` outputs, which it keeps in its state."""

    zero_state = RNNCell.zero_state

    def __init__(
        self,
        cell: Any,
        attn_length: int,
        attn_size: int | None = None,
        attn_vec_size: int | None = None,
        input_size: int | None = None,
        state_is_tuple: bool = True,
        reuse: Any = None,
    ) -> None:
        super().__init__(cell, _reuse=reuse)
        if nest.is_nested(cell.state_size) and not state_is_tuple:
            raise ValueError("The cell has a tuple as its state, so state_is_tuple must be set.")
        if attn_length < 1:
            raise ValueError(f"attn_length must be 1 or more, got {attn_length}.")
        self._length, self._size = attn_length, attn_size or cell.output_size
        self._key_size = attn_vec_size or self._size
        self._input_size, self._state_is_tuple = input_size, state_is_tuple

    @property
    def _state_sizes(self) -> tuple[Any, int, int]:
        return self._cell.state_size, self._size, self._size * self._length

    @property
    def state_size(self) -> Any:
        return self._state_sizes if self._state_is_tuple else sum(self._state_sizes)

    @property
    def output_size(self) -> Any:
        return self._size

    def call(self, inputs: Any, state: Any) -> Any:
        if not self._state_is_tuple:
            state = joining.split(state, list(self._state_sizes), axis=1)
        inner, context, recent = state
        mixed = linear([inputs, context], self._input_size or depth_of(inputs.shape), bias=True)
        output, inner = self._cell(mixed, inner)
        with variable_scope("attention"):
            memory = shaping.reshape(recent, [-1, self._length, self._size])
            keys = keys_of(memory, get_variable("attn_w", [1, 1, self._size, self._key_size]))
            weights = get_variable("attn_v", [self._key_size])
            context = attend(linear(inner, self._key_size, bias=True), keys, weights, memory)
        with variable_scope("attn_output_projection"):
            output = linear([output, context], self._size, bias=True)
        state = inner, context, joining.concat([recent[:, self._size :], output], 1)
        return output, state if self._state_is_tuple else joining.concat(state, 1)
