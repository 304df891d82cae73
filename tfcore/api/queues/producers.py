"""The `tf.train` producers: queues that a runner fills with the rows of a tensor, in epochs."""

from collections.abc import Sequence
from typing import Any

from tfcore.api.queues.queues import FIFOQueue, QueueBase
from tfcore.api.queues.runners import QueueRunner, add_queue_runner
from tfcore.api.variables import Variable
from tfcore.graph import dtypes
from tfcore.graph.constant import constant
from tfcore.graph.conversion import convert_to_tensor
from tfcore.graph.defaults import control_dependencies, name_scope
from tfcore.graph.keys import GraphKeys
from tfcore.graph.tensor import Tensor
from tfcore.ops import (
    basic,
    casting,
    checks,
    filling,
    gathering,
    logic,
    sampling,
    shaping,
    state,
    summaries,
)
from tfcore.ops.inputs import files


def _local_variable(value: Any, name: str, validate_shape: bool = True) -> Variable:
    return Variable(value, False, [GraphKeys.LOCAL_VARIABLES], validate_shape, name=name)


def match_filenames_once(pattern: Any, name: str | None = None) -> Variable:
    with name_scope(name, "matching_filenames", [pattern]) as scope:
        return _local_variable(files.matching_files(pattern), scope, validate_shape=False)


def limit_epochs(tensor: Any, num_epochs: int | None = None, name: str | None = None) -> Any:
    if num_epochs is None:
        return tensor
    if num_epochs <= 0:
        raise ValueError(f"num_epochs must be > 0 not {num_epochs}.")
    with name_scope(name, "limit_epochs", [tensor]) as scope:
        epochs = _local_variable(constant(0, dtypes.int64), "epochs")
        with control_dependencies([state.count_up_to(epochs, num_epochs)]):
            return basic.identity(tensor, scope)


def summarize_fullness(name: str, size: Tensor, room: int) -> None:
    summaries.scalar(name, casting.cast(size, dtypes.float32) * (1.0 / room))


def input_producer(
    input_tensor: Any,
    element_shape: Any = None,
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
    shared_name: str | None = None,
    summary_name: str | None = None,
    name: str | None = None,
    cancel_op: Any = None,
) -> QueueBase:
    with name_scope(name, "input_producer", [input_tensor]) as scope:
        rows = convert_to_tensor(input_tensor, name="input_tensor")
        shape = rows.shape[1:].merge_with(element_shape)
        if not shape.is_fully_defined():
            raise ValueError("`input_tensor` needs a fully defined shape, or an `element_shape`.")
        rows = limit_epochs(sampling.random_shuffle(rows, seed) if shuffle else rows, num_epochs)
        queue = FIFOQueue(capacity, [rows.dtype], [shape], shared_name=shared_name, name=scope)
        add_queue_runner(QueueRunner(queue, [queue.enqueue_many([rows])], cancel_op=cancel_op))
        if summary_name is not None:
            summarize_fullness(summary_name, queue.size(), capacity)
        return queue


def string_input_producer(
    string_tensor: Any,
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
    shared_name: str | None = None,
    name: str | None = None,
    cancel_op: Any = None,
) -> QueueBase:
    problem = "string_input_producer requires a non-null input tensor"
    if isinstance(string_tensor, (list, tuple)) and not string_tensor:
        raise ValueError(problem)
    with name_scope(name, "input_producer", [string_tensor]) as scope:
        strings = files.as_paths(string_tensor)
        # Under a graph seed, the shuffle follows from the number of nodes. TensorFlow has this one.
        constant(problem)
        check = checks.assert_that(logic.greater(shaping.size(strings), 0), [problem])
        with control_dependencies([check]):
            strings = basic.identity(strings)
        options = num_epochs, shuffle, seed, capacity, shared_name
        summary = f"fraction_of_{capacity}_full"
        return input_producer(strings, [], *options, summary, scope, cancel_op)


def range_input_producer(
    limit: Any,
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
    shared_name: str | None = None,
    name: str | None = None,
) -> QueueBase:
    with name_scope(name, "input_producer", [limit]) as scope:
        options = num_epochs, shuffle, seed, capacity, shared_name
        summary = f"fraction_of_{capacity}_full"
        return input_producer(filling.range(limit), [], *options, summary, scope)


def slice_input_producer(
    tensor_list: Sequence[Any],
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
    shared_name: str | None = None,
    name: str | None = None,
) -> list[Tensor]:
    with name_scope(name, "input_producer", tensor_list):
        tensors = [convert_to_tensor(tensor) for tensor in tensor_list]
        if not tensors:
            raise ValueError("Expected at least one tensor in slice_input_producer().")
        count = shaping.shape(tensors[0])[0]
        at = range_input_producer(count, num_epochs, shuffle, seed, capacity, shared_name).dequeue()
        return [gathering.gather(tensor, at) for tensor in tensors]
