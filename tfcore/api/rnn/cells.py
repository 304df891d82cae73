"""The cells of `tf.nn.rnn_cell`. Users' subclasses read their underscored attributes."""

from typing import Any

from tfcore.api import clipping
from tfcore.api.initializers import Ones, Zeros
from tfcore.api.layers import by_name
from tfcore.api.partitioned_variables import fixed_size_partitioner
from tfcore.api.rnn.base import LayerRNNCell, LSTMStateTuple, affine, depth_of
from tfcore.graph.shapes import TensorShape
from tfcore.graph.tensor import Tensor
from tfcore.ops import joining
from tfcore.ops.elementary import sigmoid, tanh


class UnitsCell(LayerRNNCell):
    """By default its state and its output are one vector of `num_units`."""

    def __init__(
        self,
        num_units: int,
        activation: Any = None,
        reuse: Any = None,
        name: Any = None,
        dtype: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(name=name, dtype=dtype, _reuse=reuse, **kwargs)
        self._num_units = num_units
        self._activation = by_name.activation(activation) if activation else tanh

    @property
    def state_size(self) -> Any:
        return self._num_units

    @property
    def output_size(self) -> Any:
        return self._num_units


class BasicRNNCell(UnitsCell):
    def build(self, input_shape: TensorShape) -> None:
        units = self._num_units
        self._kernel = self.add_weight("kernel", [depth_of(input_shape) + units, units])
        self._bias = self.add_weight("bias", [units], initializer=Zeros())
        self.built = True

    def call(self, inputs: Any, state: Any) -> Any:
        output = self._activation(affine([inputs, state], self._kernel, self._bias))
        return output, output


class GRUCell(UnitsCell):
    """The gates are in the order reset, update."""

    _variable_names = "gates/kernel", "gates/bias", "candidate/kernel", "candidate/bias"

    def __init__(
        self,
        num_units: int,
        activation: Any = None,
        reuse: Any = None,
        kernel_initializer: Any = None,
        bias_initializer: Any = None,
        name: Any = None,
        dtype: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(num_units, activation, reuse, name, dtype, **kwargs)
        self._kernel_initializer = kernel_initializer
        self._bias_initializer = bias_initializer

    def build(self, input_shape: TensorShape) -> None:
        units, names = self._num_units, iter(self._variable_names)

        def weights(width: int, default_bias: Any) -> tuple[Any, Any]:
            shape = [depth_of(input_shape) + units, width]
            kernel = self.add_weight(next(names), shape, None, self._kernel_initializer)
            bias_initializer = self._bias_initializer or default_bias
            return kernel, self.add_weight(next(names), [width], None, bias_initializer)

        self._gate_kernel, self._gate_bias = weights(2 * units, Ones())
        self._candidate_kernel, self._candidate_bias = weights(units, Zeros())
        self.built = True

    def call(self, inputs: Any, state: Any) -> Any:
        gates = sigmoid(affine([inputs, state], self._gate_kernel, self._gate_bias))
        reset, update = joining.split(gates, 2, axis=1)
        candidate = affine([inputs, reset * state], self._candidate_kernel, self._candidate_bias)
        output = update * state + (1 - update) * self._activation(candidate)
        return output, output


def clipped(x: Tensor, limit: Any) -> Tensor:
    return x if limit is None else clipping.clip_by_value(x, -limit, limit)


class LSTMFamily(UnitsCell):
    """The state and the gate equations of every LSTM. The gates are in the order i, j, f, o."""

    _forget_bias: Any = 1.0
    _state_is_tuple = True
    _num_proj: int | None = None
    _use_peepholes = False
    _cell_clip: Any = None
    _w_i_diag: Any
    _w_f_diag: Any
    _w_o_diag: Any

    @property
    def output_size(self) -> Any:
        return self._num_proj or self._num_units

    @property
    def state_size(self) -> Any:
        sizes = LSTMStateTuple(self._num_units, self.output_size)
        return sizes if self._state_is_tuple else sum(sizes)

    def _parts_of(self, state: Any) -> Any:
        if self._state_is_tuple:
            return state
        return joining.split(state, [self._num_units, self.output_size], axis=1)

    def _result(self, c: Tensor, h: Tensor) -> tuple[Tensor, Any]:
        return h, LSTMStateTuple(c, h) if self._state_is_tuple else joining.concat([c, h], 1)

    def _advance(self, gates: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
        i, j, f, o = joining.split(gates, 4, axis=-1)
        if self._use_peepholes:
            i, f = i + self._w_i_diag * c, f + self._w_f_diag * c
        c = sigmoid(f + self._forget_bias) * c + sigmoid(i) * self._activation(j)
        c = clipped(c, self._cell_clip)
        if self._use_peepholes:
            o += self._w_o_diag * c
        return c, sigmoid(o) * self._activation(c)


class BasicLSTMCell(LSTMFamily):
    def __init__(
        self,
        num_units: int,
        forget_bias: Any = 1.0,
        state_is_tuple: bool = True,
        activation: Any = None,
        reuse: Any = None,
        name: Any = None,
        dtype: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(num_units, activation, reuse, name, dtype, **kwargs)
        self._forget_bias = forget_bias
        self._state_is_tuple = state_is_tuple

    def build(self, input_shape: TensorShape) -> None:
        units = self._num_units
        self._kernel = self.add_weight("kernel", [depth_of(input_shape) + units, 4 * units])
        self._bias = self.add_weight("bias", [4 * units], initializer=Zeros())
        self.built = True

    def call(self, inputs: Any, state: Any) -> Any:
        c, h = self._parts_of(state)
        return self._result(*self._advance(affine([inputs, h], self._kernel, self._bias), c))


class LSTMCell(LSTMFamily):
    _peephole_names = "w_f_diag", "w_i_diag", "w_o_diag"

    def __init__(
        self,
        num_units: int,
        use_peepholes: bool = False,
        cell_clip: Any = None,
        initializer: Any = None,
        num_proj: int | None = None,
        proj_clip: Any = None,
        num_unit_shards: int | None = None,
        num_proj_shards: int | None = None,
        forget_bias: Any = 1.0,
        state_is_tuple: bool = True,
        activation: Any = None,
        reuse: Any = None,
        name: Any = None,
        dtype: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(num_units, activation, reuse, name, dtype, **kwargs)
        self._use_peepholes, self._cell_clip = use_peepholes, cell_clip
        self._initializer = initializer
        self._num_proj, self._proj_clip = num_proj, proj_clip
        self._num_unit_shards, self._num_proj_shards = num_unit_shards, num_proj_shards
        self._forget_bias = forget_bias
        self._state_is_tuple = state_is_tuple

    def _weight(self, name: str, shape: list[int], shards: int | None = None) -> Any:
        partitioner = None if shards is None else fixed_size_partitioner(shards)
        return self.add_weight(name, shape, None, self._initializer, partitioner=partitioner)

    def build(self, input_shape: TensorShape) -> None:
        units, depth = self._num_units, depth_of(input_shape) + self.output_size
        self._kernel = self._weight("kernel", [depth, 4 * units], self._num_unit_shards)
        self._bias = self.add_weight("bias", [4 * units], initializer=Zeros())
        for name in self._peephole_names if self._use_peepholes else ():
            setattr(self, f"_{name}", self._weight(name, [units]))
        if self._num_proj:
            shape = [units, self._num_proj]
            self._proj_kernel = self._weight("projection/kernel", shape, self._num_proj_shards)
        self.built = True

    def call(self, inputs: Any, state: Any) -> Any:
        c, h = self._parts_of(state)
        c, h = self._advance(affine([inputs, h], self._kernel, self._bias), c)
        if self._num_proj:
            h = clipped(affine(h, self._proj_kernel), self._proj_clip)
        return self._result(c, h)
