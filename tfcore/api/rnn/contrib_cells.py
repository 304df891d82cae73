"""Cells that only `tf.contrib.rnn` has."""

from collections.abc import Sequence
from typing import Any

from tfcore.api.initializers import Constant, Ones, RandomUniform, Zeros
from tfcore.api.nn.convolutions import convolution
from tfcore.api.nn.layers import dropout
from tfcore.api.nn.normalization import batch_normalization, moments
from tfcore.api.rnn.base import LSTMStateTuple, RNNCell, affine, depth_of, linear
from tfcore.api.rnn.cells import GRUCell, LSTMFamily, UnitsCell, clipped
from tfcore.api.variable_scopes import get_variable, get_variable_scope, variable_scope
from tfcore.graph.shapes import TensorShape
from tfcore.graph.tensor import Tensor
from tfcore.ops import joining, padding
from tfcore.ops.activations import relu
from tfcore.ops.elementary import sigmoid, tanh


class _Normalizing(LSTMFamily):
    __call__ = RNNCell.__call__  # type: ignore[assignment]
    _layer_norm: bool
    _norm_gain: float
    _norm_shift: float

    def _normalized(self, x: Tensor, scope: str) -> Tensor:
        if not self._layer_norm:
            return x
        with variable_scope(scope):
            gain = get_variable("gamma", x.shape[1:], x.dtype, Constant(self._norm_gain))
            shift = get_variable("beta", x.shape[1:], x.dtype, Constant(self._norm_shift))
            mean, variance = moments(x, [1], keep_dims=True)
            return batch_normalization(x, mean, variance, shift, gain, 1e-12)


class LayerNormBasicLSTMCell(_Normalizing):
    def __init__(
        self,
        num_units: int,
        forget_bias: Any = 1.0,
        input_size: Any = None,
        activation: Any = tanh,
        layer_norm: bool = True,
        norm_gain: float = 1.0,
        norm_shift: float = 0.0,
        dropout_keep_prob: Any = 1.0,
        dropout_prob_seed: int | None = None,
        reuse: Any = None,
    ) -> None:
        super().__init__(num_units, activation, reuse)
        self._forget_bias = forget_bias
        self._layer_norm, self._norm_gain, self._norm_shift = layer_norm, norm_gain, norm_shift
        self._keep_prob, self._seed = dropout_keep_prob, dropout_prob_seed

    def call(self, inputs: Any, state: Any) -> Any:
        c, h = state
        # Unlike other cells' biases, this one starts as the scope's initialiser says.
        gates = linear([inputs, h], 4 * self._num_units, bias=False)
        if not self._layer_norm:
            gates += get_variable("bias", [4 * self._num_units], gates.dtype)
        scopes = "input", "transform", "forget", "output"
        i, j, f, o = map(self._normalized, joining.split(gates, 4, axis=1), scopes)
        candidate = self._activation(j)
        if not isinstance(self._keep_prob, float) or self._keep_prob < 1:
            candidate = dropout(candidate, self._keep_prob, seed=self._seed)
        c = self._normalized(c * sigmoid(f + self._forget_bias) + sigmoid(i) * candidate, "state")
        return self._result(c, self._activation(c) * sigmoid(o))


def _sharded(name: str, rows: int, columns: int, dtype: Any, shards: int) -> Tensor:
    counts = [rows // shards + (at < rows % shards) for at in range(shards)]
    parts = [get_variable(f"{name}_{at}", [n, columns], dtype) for at, n in enumerate(counts)]
    return joining.concat(parts, 0)


class CoupledInputForgetGateLSTMCell(_Normalizing):
    """Its input gate is one minus its forget gate. The gates are in the order j, f, o."""

    def __init__(
        self,
        num_units: int,
        use_peepholes: bool = False,
        initializer: Any = None,
        num_proj: int | None = None,
        proj_clip: Any = None,
        num_unit_shards: int = 1,
        num_proj_shards: int = 1,
        forget_bias: Any = 1.0,
        state_is_tuple: bool = True,
        activation: Any = tanh,
        reuse: Any = None,
        layer_norm: bool = False,
        norm_gain: float = 1.0,
        norm_shift: float = 0.0,
    ) -> None:
        """`initializer` has no effect in TensorFlow either."""
        super().__init__(num_units, activation, reuse)
        self._use_peepholes, self._num_proj, self._proj_clip = use_peepholes, num_proj, proj_clip
        self._num_unit_shards, self._num_proj_shards = num_unit_shards, num_proj_shards
        self._forget_bias, self._state_is_tuple = forget_bias, state_is_tuple
        self._layer_norm, self._norm_gain, self._norm_shift = layer_norm, norm_gain, norm_shift

    def call(self, inputs: Any, state: Any) -> Any:
        c, h = self._parts_of(state)
        units, dtype, depth = self._num_units, c.dtype, depth_of(inputs.shape) + self.output_size
        kernel = _sharded("W", depth, 3 * units, dtype, self._num_unit_shards)
        bias = get_variable("B", [3 * units], dtype, Zeros())
        gates = affine([inputs, h], kernel, None if self._layer_norm else bias)
        scopes = "transform", "forget", "output"
        j, f, o = map(self._normalized, joining.split(gates, 3, axis=1), scopes)
        if self._use_peepholes:
            f += get_variable("W_F_diag", [units], dtype) * c
        forget = sigmoid(f + self._forget_bias)
        c = self._normalized(forget * c + (1 - forget) * self._activation(j), "state")
        if self._use_peepholes:
            o += get_variable("W_O_diag", [units], dtype) * c
        h = sigmoid(o) * self._activation(c)
        if self._num_proj:
            projection = _sharded("W_P", units, self._num_proj, dtype, self._num_proj_shards)
            h = clipped(affine(h, projection), self._proj_clip)
        return self._result(c, h)


class NASCell(LSTMFamily):
    """The cell that Zoph and Le found by architecture search (arXiv:1611.01578)."""

    def __init__(
        self,
        num_units: int,
        num_proj: int | None = None,
        use_bias: bool = False,
        reuse: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(num_units, reuse=reuse, **kwargs)
        self._num_proj, self._use_bias = num_proj, use_bias

    def build(self, input_shape: TensorShape) -> None:
        width = 8 * self._num_units
        self._recurrent_kernel = self.add_weight("recurrent_kernel", [self.output_size, width])
        self._kernel = self.add_weight("kernel", [depth_of(input_shape), width])
        self._bias = self.add_weight("bias", [width], None, Zeros()) if self._use_bias else None
        if self._num_proj:
            shape = [self._num_units, self._num_proj]
            self._projection = self.add_weight("projection_weights", shape)

    def call(self, inputs: Any, state: Any) -> Any:
        c, h = state
        xs = joining.split(affine(inputs, self._kernel), 8, axis=1)
        hs = joining.split(affine(h, self._recurrent_kernel, self._bias), 8, axis=1)
        mixed = [x * y if at == 3 else x + y for at, (x, y) in enumerate(zip(xs, hs))]
        functions = sigmoid, relu, sigmoid, relu, tanh, sigmoid, tanh, sigmoid
        leaf = [function(x) for function, x in zip(functions, mixed)]
        c = tanh(tanh(leaf[0] * leaf[1]) + c) * tanh(leaf[2] + leaf[3])
        h = tanh(c * tanh(tanh(leaf[4] * leaf[5]) + sigmoid(leaf[6] + leaf[7])))
        return self._result(c, affine(h, self._projection) if self._num_proj else h)


class UGRNNCell(UnitsCell):
    __call__ = RNNCell.__call__  # type: ignore[assignment]

    def __init__(
        self,
        num_units: int,
        initializer: Any = None,
        forget_bias: Any = 1.0,
        activation: Any = tanh,
        reuse: Any = None,
    ) -> None:
        super().__init__(num_units, activation, reuse)
        self._initializer, self._forget_bias = initializer, forget_bias

    def call(self, inputs: Any, state: Any) -> Any:
        with variable_scope(get_variable_scope(), initializer=self._initializer):
            both = linear([inputs, state], 2 * self._num_units, bias=True)
        gate, candidate = joining.split(both, 2, axis=1)
        gate = sigmoid(gate + self._forget_bias)
        output = gate * state + (1 - gate) * self._activation(candidate)
        return output, output


class SRUCell(UnitsCell):
    def build(self, input_shape: TensorShape) -> None:
        self._kernel = self.add_weight("kernel", [depth_of(input_shape), 4 * self._num_units])
        self._bias = self.add_weight("bias", [2 * self._num_units], initializer=Zeros())

    def call(self, inputs: Any, state: Any) -> Any:
        units = self._num_units
        widths = [units, 2 * units, units]
        candidate, gates, skipped = joining.split(affine(inputs, self._kernel), widths, axis=1)
        forget, reset = joining.split(sigmoid(gates + self._bias), 2, axis=1)
        c = forget * state + (1 - forget) * candidate
        return reset * self._activation(c) + (1 - reset) * skipped, c


def _independent(
    cell: UnitsCell, prefix: str, depth: int, gates: int, initializer: Any, bias_initializer: Any
) -> tuple[Any, Any, Any]:
    """Weights for gates in which each unit sees only its own past."""
    width = gates * cell._num_units
    # TensorFlow spells this one name differently.
    kernel_name = "candidate/kernel" if prefix == "candidate/" else f"{prefix}kernel_w"
    return (
        cell.add_weight(kernel_name, [depth, width], None, initializer),
        cell.add_weight(f"{prefix}kernel_u", [1, width], None, RandomUniform(-1, 1)),
        cell.add_weight(f"{prefix}bias", [width], None, bias_initializer),
    )


def _independently(inputs: Any, state: Tensor, weights: tuple[Any, Any, Any], gates: int) -> Tensor:
    kernel, recurrent, bias = weights
    return affine(inputs, kernel, bias) + padding.tile(state, [1, gates]) * recurrent


class IndRNNCell(UnitsCell):
    def build(self, input_shape: TensorShape) -> None:
        self._weights = _independent(self, "", depth_of(input_shape), 1, None, Zeros())

    def call(self, inputs: Any, state: Any) -> Any:
        output = self._activation(_independently(inputs, state, self._weights, 1))
        return output, output


class IndyGRUCell(GRUCell):
    def build(self, input_shape: TensorShape) -> None:
        depth, kernel, bias = (
            depth_of(input_shape),
            self._kernel_initializer,
            self._bias_initializer,
        )
        self._gates = _independent(self, "gates/", depth, 2, kernel, bias or Ones())
        self._candidate = _independent(self, "candidate/", depth, 1, kernel, bias or Zeros())

    def call(self, inputs: Any, state: Any) -> Any:
        gates = sigmoid(_independently(inputs, state, self._gates, 2))
        reset, update = joining.split(gates, 2, axis=1)
        candidate = self._activation(_independently(inputs, reset * state, self._candidate, 1))
        output = update * state + (1 - update) * candidate
        return output, output


class IndyLSTMCell(LSTMFamily):
    def __init__(
        self,
        num_units: int,
        forget_bias: Any = 1.0,
        activation: Any = None,
        reuse: Any = None,
        kernel_initializer: Any = None,
        bias_initializer: Any = None,
        name: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(num_units, activation, reuse, name, dtype)
        self._forget_bias = forget_bias
        self._initializers = kernel_initializer, bias_initializer or Zeros()

    def build(self, input_shape: TensorShape) -> None:
        self._weights = _independent(self, "", depth_of(input_shape), 4, *self._initializers)

    def call(self, inputs: Any, state: Any) -> Any:
        c, h = state
        return self._result(*self._advance(_independently(inputs, h, self._weights, 4), c))


class ConvLSTMCell(LSTMFamily):
    __call__ = RNNCell.__call__  # type: ignore[assignment]

    def __init__(
        self,
        conv_ndims: int,
        input_shape: Sequence[int],
        output_channels: int,
        kernel_shape: Sequence[int],
        use_bias: bool = True,
        skip_connection: bool = False,
        forget_bias: Any = 1.0,
        initializers: Any = None,
        name: str = "conv_lstm_cell",
    ) -> None:
        """`initializers` has no effect in TensorFlow either."""
        super().__init__(output_channels, name=name)
        if conv_ndims != len(input_shape) - 1:
            raise ValueError(f"Invalid input_shape {input_shape} for conv_ndims={conv_ndims}.")
        self._input_shape, self._kernel_shape = list(input_shape), list(kernel_shape)
        self._use_bias, self._skip_connection = use_bias, skip_connection
        self._forget_bias = forget_bias

    @property
    def output_size(self) -> Any:
        *space, depth = self._input_shape
        return TensorShape([*space, self._num_units + depth * self._skip_connection])

    @property
    def state_size(self) -> Any:
        shape = TensorShape([*self._input_shape[:-1], self._num_units])
        return LSTMStateTuple(shape, shape)

    def call(self, inputs: Any, state: Any) -> Any:
        c, h = state
        both, width = joining.concat([inputs, h], -1), 4 * self._num_units
        kernel = get_variable("kernel", [*self._kernel_shape, both.shape[-1], width], both.dtype)
        gates = convolution(both, kernel, "SAME")
        if self._use_bias:
            gates += get_variable("biases", [width], both.dtype, Zeros())
        c, h = self._advance(gates, c)
        output = joining.concat([h, inputs], -1) if self._skip_connection else h
        return output, LSTMStateTuple(c, h)


class Conv1DLSTMCell(ConvLSTMCell):
    def __init__(self, name: str = "conv_1d_lstm_cell", **kwargs: Any) -> None:
        super().__init__(1, name=name, **kwargs)


class Conv2DLSTMCell(ConvLSTMCell):
    def __init__(self, name: str = "conv_2d_lstm_cell", **kwargs: Any) -> None:
        super().__init__(2, name=name, **kwargs)


class Conv3DLSTMCell(ConvLSTMCell):
    def __init__(self, name: str = "conv_3d_lstm_cell", **kwargs: Any) -> None:
        super().__init__(3, name=name, **kwargs)
