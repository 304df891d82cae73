"""Helpers tell a `BasicDecoder` what it produced in a step, and what to read next."""

from collections.abc import Callable
from functools import partial
from typing import Any

from tfcore.api.functional import Rows
from tfcore.api.nn.embeddings import embedding_lookup
from tfcore.api.rnn.runners import keep_finished, transpose_batch_time
from tfcore.graph import dtypes, nest
from tfcore.graph.conversion import convert_to_tensor
from tfcore.graph.defaults import name_scope
from tfcore.graph.shapes import TensorShape
from tfcore.graph.tensor import Tensor
from tfcore.ops import (
    casting,
    filling,
    joining,
    logic,
    random,
    reductions,
    sampling,
    shaping,
)


class Helper:
    @property
    def batch_size(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define batch_size.")

    @property
    def sample_ids_shape(self) -> TensorShape:
        return TensorShape([])

    @property
    def sample_ids_dtype(self) -> Any:
        return dtypes.int32

    def initialize(self, name: str | None = None) -> tuple[Any, Any]:
        """Which rows are finished from the start, and the first inputs."""
        raise NotImplementedError

    def sample(self, time: Any, outputs: Any, state: Any, name: str | None = None) -> Any:
        raise NotImplementedError

    def next_inputs(
        self, time: Any, outputs: Any, state: Any, sample_ids: Any, name: str | None = None
    ) -> tuple[Any, Any, Any]:
        """Which rows are now finished, the next inputs and the next state."""
        raise NotImplementedError


class _StockHelper(Helper):
    _batch_size: Any = None

    @property
    def batch_size(self) -> Any:
        if self._batch_size is None:
            raise ValueError("batch_size is not known until initialize has been called.")
        return self._batch_size

    def sample(self, time: Any, outputs: Any, state: Any = None, name: str | None = None) -> Any:
        return reductions.argmax(outputs, -1, output_type=dtypes.int32)


class CustomHelper(_StockHelper):
    def __init__(
        self,
        initialize_fn: Callable[[], Any],
        sample_fn: Callable[..., Any],
        next_inputs_fn: Callable[..., Any],
        sample_ids_shape: Any = None,
        sample_ids_dtype: Any = None,
    ) -> None:
        self._initialize_fn, self._sample_fn = initialize_fn, sample_fn
        self._next_inputs_fn = next_inputs_fn
        self._ids_shape = TensorShape(sample_ids_shape or [])
        self._ids_dtype = sample_ids_dtype or dtypes.int32

    @property
    def sample_ids_shape(self) -> TensorShape:
        return self._ids_shape

    @property
    def sample_ids_dtype(self) -> Any:
        return self._ids_dtype

    def initialize(self, name: str | None = None) -> tuple[Any, Any]:
        finished, inputs = self._initialize_fn()
        if self._batch_size is None:
            self._batch_size = shaping.size(finished)
        return finished, inputs

    def sample(self, time: Any, outputs: Any, state: Any = None, name: str | None = None) -> Any:
        return self._sample_fn(time=time, outputs=outputs, state=state)

    def next_inputs(
        self, time: Any, outputs: Any, state: Any, sample_ids: Any, name: str | None = None
    ) -> Any:
        return self._next_inputs_fn(time=time, outputs=outputs, state=state, sample_ids=sample_ids)


class InferenceHelper(CustomHelper):
    def __init__(
        self,
        sample_fn: Callable[[Any], Any],
        sample_shape: Any,
        sample_dtype: Any,
        start_inputs: Any,
        end_fn: Callable[[Any], Any],
        next_inputs_fn: Callable[[Any], Any] | None = None,
    ) -> None:
        def advance(state: Any, sample_ids: Any, **unused: Any) -> Any:
            inputs = next_inputs_fn(sample_ids) if next_inputs_fn else sample_ids
            return end_fn(sample_ids), inputs, state

        start_inputs = convert_to_tensor(start_inputs, name="start_inputs")
        self._batch_size = shaping.shape(start_inputs)[0]
        super().__init__(
            lambda: (filling.zeros([self._batch_size], dtypes.bool), start_inputs),
            lambda outputs, **unused: sample_fn(outputs),
            advance,
            sample_shape,
            sample_dtype,
        )


class _Steps:
    """Inputs by time, and zeros once every row has finished."""

    def __init__(self, inputs: Any, time_major: bool) -> None:
        def arranged(x: Any) -> Tensor:
            x = convert_to_tensor(x) if time_major else transpose_batch_time(x)
            # With a step of zeros to point at, the decoder's loop needs no branch.
            blank = filling.zeros(joining.concat([[1], shaping.shape(x)[1:]], 0), x.dtype)
            return joining.concat([blank, x], 0)

        self._rows = Rows(nest.map_structure(arranged, inputs))

    def read(self, time: Any, finished: Tensor) -> Any:
        index = convert_to_tensor(time + 1)
        return self._rows.read(logic.zero_where(reductions.reduce_all(finished), index))


class TrainingHelper(_StockHelper):
    def __init__(
        self, inputs: Any, sequence_length: Any, time_major: bool = False, name: str | None = None
    ) -> None:
        with name_scope(name, "TrainingHelper", [*nest.flatten(inputs), sequence_length]):
            self.inputs = nest.map_structure(convert_to_tensor, inputs)
            self.sequence_length = self._sequence_length = convert_to_tensor(sequence_length)
            if self.sequence_length.shape.rank not in (None, 1):
                raise ValueError(f"sequence_length must be a vector, got {self.sequence_length}.")
            self._steps = _Steps(self.inputs, time_major)
            self._batch_size = shaping.size(self.sequence_length)

    def _read(self, time: Any) -> tuple[Tensor, Any]:
        finished = casting.cast(self.sequence_length, dtypes.int32) <= time
        return finished, self._steps.read(time, finished)

    def initialize(self, name: str | None = None) -> tuple[Any, Any]:
        return self._read(0)

    def next_inputs(
        self, time: Any, outputs: Any, state: Any, sample_ids: Any = None, name: str | None = None
    ) -> Any:
        return *self._read(time + 1), state


def embedder(embedding: Any) -> Callable[[Any], Any]:
    return embedding if callable(embedding) else partial(embedding_lookup, embedding)


def _probability(value: Any) -> Tensor:
    probability = convert_to_tensor(value, name="sampling_probability")
    if probability.shape.rank not in (0, 1):
        raise ValueError(f"sampling_probability must be a scalar or a vector, got {probability}.")
    return probability


def _coin_flips(probability: Tensor, count: Any, seed: int | None) -> Tensor:
    return random.random_uniform([count], dtype=probability.dtype, seed=seed) < probability


def _draw_ids(logits: Any, seed: int | None) -> Tensor:
    return shaping.squeeze(sampling.categorical(logits, 1, dtypes.int32, seed), [1])


class ScheduledEmbeddingTrainingHelper(TrainingHelper):
    """At times it feeds back an id drawn from the outputs. Other rows' sample ids are -1."""

    def __init__(
        self,
        inputs: Any,
        sequence_length: Any,
        embedding: Any,
        sampling_probability: Any,
        time_major: bool = False,
        seed: int | None = None,
        scheduling_seed: int | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(inputs, sequence_length, time_major, name)
        self._embedding_fn = embedder(embedding)
        self._sampling_probability = _probability(sampling_probability)
        self._seed, self._scheduling_seed = seed, scheduling_seed

    def sample(self, time: Any, outputs: Any, state: Any = None, name: str | None = None) -> Any:
        chosen = _coin_flips(self._sampling_probability, self.batch_size, self._scheduling_seed)
        return logic.select_v2(chosen, _draw_ids(outputs, self._seed), -1)

    def next_inputs(
        self, time: Any, outputs: Any, state: Any, sample_ids: Any = None, name: str | None = None
    ) -> Any:
        finished, given = self._read(time + 1)
        is_given = sample_ids < 0
        drawn = self._embedding_fn(logic.zero_where(is_given, sample_ids))
        return finished, keep_finished(is_given, given, drawn), state


class ScheduledOutputTrainingHelper(TrainingHelper):
    """At times it feeds back the outputs themselves. The sample ids are 1 in those rows."""

    def __init__(
        self,
        inputs: Any,
        sequence_length: Any,
        sampling_probability: Any,
        time_major: bool = False,
        seed: int | None = None,
        next_inputs_fn: Callable[[Any], Any] | None = None,
        auxiliary_inputs: Any = None,
        name: str | None = None,
    ) -> None:
        self._auxiliary = None
        if auxiliary_inputs is not None:
            self._auxiliary = _Steps(auxiliary_inputs, time_major)
            inputs = _side_by_side(inputs, auxiliary_inputs)
        super().__init__(inputs, sequence_length, time_major, name)
        self._sampling_probability = _probability(sampling_probability)
        self._seed, self._next_inputs_fn = seed, next_inputs_fn

    def sample(self, time: Any, outputs: Any, state: Any = None, name: str | None = None) -> Any:
        chosen = _coin_flips(self._sampling_probability, self.batch_size, self._seed)
        return casting.cast(chosen, dtypes.int32)

    def next_inputs(
        self, time: Any, outputs: Any, state: Any, sample_ids: Any = None, name: str | None = None
    ) -> Any:
        finished, given = self._read(time + 1)
        own = self._next_inputs_fn(outputs) if self._next_inputs_fn else outputs
        if self._auxiliary:
            own = _side_by_side(own, self._auxiliary.read(time + 1, finished))
        return finished, keep_finished(logic.equal(sample_ids, 0), given, own), state


def _side_by_side(first: Any, second: Any) -> Any:
    return nest.map_structure(lambda *pair: joining.concat(pair, -1), first, second)


def checked_tokens(start_tokens: Any, end_token: Any) -> tuple[Tensor, Tensor]:
    start = convert_to_tensor(start_tokens, dtypes.int32, name="start_tokens")
    end = convert_to_tensor(end_token, dtypes.int32, name="end_token")
    if start.shape.rank != 1 or end.shape.rank != 0:
        raise ValueError(
            f"start_tokens must be a vector and end_token a scalar, got shapes {start.shape} and "
            f"{end.shape}."
        )
    return start, end


class GreedyEmbeddingHelper(_StockHelper):
    def __init__(self, embedding: Any, start_tokens: Any, end_token: Any) -> None:
        self._embedding_fn = embedder(embedding)
        self._start_tokens, self._end_token = checked_tokens(start_tokens, end_token)
        self._batch_size = shaping.size(self._start_tokens)
        self._start_inputs = self._embedding_fn(self._start_tokens)

    def initialize(self, name: str | None = None) -> tuple[Any, Any]:
        return filling.zeros([self._batch_size], dtypes.bool), self._start_inputs

    def next_inputs(
        self, time: Any, outputs: Any, state: Any, sample_ids: Any, name: str | None = None
    ) -> Any:
        finished = logic.equal(sample_ids, self._end_token)
        # The last step's inputs go unused, and the end token need not have an embedding.
        ids = logic.select(reductions.reduce_all(finished), self._start_tokens, sample_ids)
        return finished, self._embedding_fn(ids), state


class SampleEmbeddingHelper(GreedyEmbeddingHelper):
    def __init__(
        self,
        embedding: Any,
        start_tokens: Any,
        end_token: Any,
        softmax_temperature: Any = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(embedding, start_tokens, end_token)
        self._softmax_temperature, self._seed = softmax_temperature, seed

    def sample(self, time: Any, outputs: Any, state: Any = None, name: str | None = None) -> Any:
        temperature = self._softmax_temperature
        return _draw_ids(outputs if temperature is None else outputs / temperature, self._seed)
