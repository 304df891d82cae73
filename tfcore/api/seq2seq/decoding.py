"""`dynamic_decode`, and the decoder that follows a helper."""

from contextlib import suppress
from typing import Any, NamedTuple

from tfcore.api.control_flow import while_loop
from tfcore.api.functional import write_all
from tfcore.api.layers.base import Layer
from tfcore.api.rnn import runners
from tfcore.api.rnn.base import assert_like_rnncell
from tfcore.api.seq2seq.helpers import Helper
from tfcore.api.variable_scopes import variable_scope
from tfcore.graph import dtypes, nest
from tfcore.graph.conversion import convert_to_tensor
from tfcore.graph.folding import constant_value
from tfcore.graph.shapes import TensorShape
from tfcore.ops import filling, logic, reductions


class Decoder:
    # A subclass gives these, most often as properties.
    batch_size: Any
    output_size: Any
    output_dtype: Any
    # A decoder that reorders its rows must say itself which of them are finished.
    tracks_own_finished = False

    def initialize(self, name: str | None = None) -> tuple[Any, Any, Any]:
        """Which rows are finished from the start, the first inputs and the first state."""
        raise NotImplementedError

    def step(self, time: Any, inputs: Any, state: Any, name: str | None = None) -> Any:
        """The outputs, the next state, the next inputs and which rows are finished."""
        raise NotImplementedError

    def finalize(self, outputs: Any, final_state: Any, sequence_lengths: Any) -> tuple[Any, Any]:
        return outputs, final_state


class CellDecoder(Decoder):
    """It runs a cell, and then an optional layer on the cell's outputs."""

    def __init__(self, cell: Any, output_layer: Any) -> None:
        assert_like_rnncell("cell", cell)
        if output_layer is not None and not isinstance(output_layer, Layer):
            raise TypeError(f"output_layer must be a Layer, got {type(output_layer)}.")
        self._cell, self._output_layer = cell, output_layer

    def _rnn_output_size(self) -> Any:
        size = self._cell.output_size
        if self._output_layer is None:
            return size
        batched = nest.map_structure(lambda part: [None] + TensorShape(part), size)
        shapes = self._output_layer.compute_output_shape(batched)
        return nest.map_structure(lambda shape: shape[1:], shapes)

    def _projected(self, outputs: Any) -> Any:
        return outputs if self._output_layer is None else self._output_layer(outputs)


class BasicDecoderOutput(NamedTuple):
    rnn_output: Any
    sample_id: Any


class BasicDecoder(CellDecoder):
    def __init__(
        self, cell: Any, helper: Any, initial_state: Any, output_layer: Any = None
    ) -> None:
        super().__init__(cell, output_layer)
        if not isinstance(helper, Helper):
            raise TypeError(f"helper must be a Helper, got {type(helper)}.")
        self._helper, self._initial_state = helper, initial_state

    @property
    def batch_size(self) -> Any:
        return self._helper.batch_size

    @property
    def output_size(self) -> Any:
        return BasicDecoderOutput(self._rnn_output_size(), self._helper.sample_ids_shape)

    @property
    def output_dtype(self) -> Any:
        dtype = nest.flatten(self._initial_state)[0].dtype
        kinds = nest.map_structure(lambda _: dtype, self._rnn_output_size())
        return BasicDecoderOutput(kinds, self._helper.sample_ids_dtype)

    def initialize(self, name: str | None = None) -> tuple[Any, Any, Any]:
        return *self._helper.initialize(), self._initial_state

    def step(self, time: Any, inputs: Any, state: Any, name: str | None = None) -> Any:
        outputs, state = self._cell(inputs, state)
        outputs = self._projected(outputs)
        ids = self._helper.sample(time=time, outputs=outputs, state=state)
        finished, inputs, state = self._helper.next_inputs(
            time=time, outputs=outputs, state=state, sample_ids=ids
        )
        return BasicDecoderOutput(outputs, ids), state, inputs, finished


def dynamic_decode(
    decoder: Decoder,
    output_time_major: bool = False,
    impute_finished: bool = False,
    maximum_iterations: Any = None,
    parallel_iterations: int = 32,
    swap_memory: bool = False,
    scope: Any = None,
) -> tuple[Any, Any, Any]:
    """Step `decoder` until every row has finished. Gives the outputs, the state and the lengths."""
    if not isinstance(decoder, Decoder):
        raise TypeError(f"decoder must be a Decoder, got {type(decoder)}.")

    def body(time: Any, arrays: Any, state: Any, inputs: Any, finished: Any, lengths: Any) -> Any:
        outputs, new_state, new_inputs, ended = decoder.step(time, inputs, state)
        new_state, inputs = runners.shaped_like((state, inputs), (new_state, new_inputs))
        if impute_finished:
            outputs = runners.zero_finished(finished, outputs)
            new_state = runners.keep_finished(finished, state, new_state)
        lengths = logic.select_v2(finished, lengths, time + 1)
        finished = ended if decoder.tracks_own_finished else finished | ended
        return time + 1, write_all(arrays, time, outputs), new_state, inputs, finished, lengths

    with variable_scope(scope, "decoder"):
        finished, inputs, state = decoder.initialize()
        finished, sizes = convert_to_tensor(finished), decoder.output_size
        batch_size = constant_value(decoder.batch_size)
        arrays = runners.output_arrays(
            sizes,
            nest.flatten(decoder.output_dtype),
            None if batch_size is None else int(batch_size),
            size=0,
            dynamic_size=True,
        )
        _, arrays, state, _, _, lengths = while_loop(
            lambda *carried: ~reductions.reduce_all(carried[4]),
            body,
            (0, arrays, state, inputs, finished, filling.zeros_like(finished, dtypes.int32)),
            maximum_iterations=maximum_iterations,
        )
        outputs = nest.pack_sequence_as(sizes, [array.stack() for array in arrays])
        with suppress(NotImplementedError):
            outputs, state = decoder.finalize(outputs, state, lengths)
        if not output_time_major:
            outputs = nest.map_structure(runners.transpose_batch_time, outputs)
    return outputs, state, lengths
