"""The block and fused cells of `tf.contrib.rnn`: the usual cells, under other variable names."""

from typing import Any

from tfcore.api.layers.base import Layer
from tfcore.api.rnn.base import LSTMStateTuple
from tfcore.api.rnn.bidirectional import reverse_in_time
from tfcore.api.rnn.cells import GRUCell, LSTMCell
from tfcore.api.rnn.runners import dynamic_rnn, static_rnn
from tfcore.graph.shapes import TensorShape
from tfcore.ops import joining


class LSTMBlockCell(LSTMCell):
    _peephole_names = "w_i_diag", "w_f_diag", "w_o_diag"

    def __init__(
        self,
        num_units: int,
        forget_bias: Any = 1.0,
        cell_clip: Any = None,
        use_peephole: bool = False,
        dtype: Any = None,
        reuse: Any = None,
        name: Any = "lstm_cell",
    ) -> None:
        limit = cell_clip if cell_clip and cell_clip > 0 else None
        options = {"forget_bias": forget_bias, "reuse": reuse, "name": name, "dtype": dtype}
        super().__init__(num_units, use_peephole, limit, **options)


class GRUBlockCellV2(GRUCell):
    def __init__(
        self,
        num_units: Any = None,
        cell_size: Any = None,
        reuse: Any = None,
        name: Any = "gru_cell",
    ) -> None:
        if (num_units is None) == (cell_size is None):
            raise ValueError("Exactly one of num_units or cell_size must be provided.")
        super().__init__(num_units or cell_size, reuse=reuse, name=name)


class GRUBlockCell(GRUBlockCellV2):
    _variable_names = "w_ru", "b_ru", "w_c", "b_c"


class FusedRNNCell:
    """Called with a whole time-major sequence, as a tensor or a list of steps."""

    def __call__(
        self,
        inputs: Any,
        initial_state: Any = None,
        dtype: Any = None,
        sequence_length: Any = None,
        scope: Any = None,
    ) -> tuple[Any, Any]:
        is_list = isinstance(inputs, list)
        whole = joining.stack(inputs) if is_list else inputs
        outputs, state = self._run(whole, initial_state, dtype, sequence_length, scope)
        return joining.unstack(outputs) if is_list else outputs, state

    def _run(self, inputs: Any, state: Any, dtype: Any, lengths: Any, scope: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define __call__.")


class FusedRNNCellAdaptor(FusedRNNCell):
    def __init__(self, cell: Any, use_dynamic_rnn: bool = False) -> None:
        self._cell, self._use_dynamic_rnn = cell, use_dynamic_rnn

    def _run(self, inputs: Any, state: Any, dtype: Any, lengths: Any, scope: Any) -> Any:
        cell = self._cell
        if self._use_dynamic_rnn:
            return dynamic_rnn(cell, inputs, lengths, state, dtype, time_major=True, scope=scope)
        outputs, state = static_rnn(cell, joining.unstack(inputs), state, dtype, lengths, scope)
        return joining.stack(outputs), state


class TimeReversedFusedRNN(FusedRNNCell):
    def __init__(self, cell: Any) -> None:
        self._cell = cell

    def _run(self, inputs: Any, state: Any, dtype: Any, lengths: Any, scope: Any) -> Any:
        outputs, state = self._cell(
            reverse_in_time(inputs, lengths, 0),
            initial_state=state,
            dtype=dtype,
            sequence_length=lengths,
            scope=scope,
        )
        return reverse_in_time(outputs, lengths, 0), state


class LSTMBlockFusedCell(Layer):
    def __init__(
        self,
        num_units: int,
        forget_bias: Any = 1.0,
        cell_clip: Any = None,
        use_peephole: bool = False,
        reuse: Any = None,
        dtype: Any = None,
        name: Any = "lstm_fused_cell",
    ) -> None:
        super().__init__(name=name, dtype=dtype, _reuse=reuse)
        self.num_units = num_units
        self._cell = LSTMBlockCell(num_units, forget_bias, cell_clip, use_peephole, dtype, reuse)

    def build(self, input_shape: Any) -> None:
        step_shape: TensorShape = input_shape[0] if isinstance(input_shape, list) else input_shape
        self._cell._scope, self._cell._dtype = self._scope, self._dtype
        self._cell.build(step_shape[-2:])
        self._trainable_weights = self._cell.trainable_weights

    def call(
        self, inputs: Any, initial_state: Any = None, dtype: Any = None, sequence_length: Any = None
    ) -> Any:
        state = None if initial_state is None else LSTMStateTuple(*initial_state)
        run = FusedRNNCellAdaptor(self._cell, use_dynamic_rnn=True)
        return run(inputs, state, dtype, sequence_length)
