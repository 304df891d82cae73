"""The `tf.train` batchers: a queue that runners fill with examples, and batches taken from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

from tfcore.api.queues import queues
from tfcore.api.queues.producers import summarize_fullness
from tfcore.api.queues.runners import QueueRunner, add_queue_runner
from tfcore.graph import nest
from tfcore.graph.composite import SparseTensor
from tfcore.graph.conversion import convert_to_tensor
from tfcore.graph.defaults import name_scope
from tfcore.graph.shapes import TensorShape
from tfcore.graph.tensor import Tensor
from tfcore.ops import arithmetic, filling, gathering, masking, shaping, sparse_layout
from tfcore.ops.inputs import sparse_boxes


def _listed(tensors: Any) -> list[Any]:
    listed = nest.children(tensors) if isinstance(tensors, Mapping) else list(tensors)
    if not listed:
        raise ValueError("Expected at least one tensor to batch.")
    return [sparse_layout.convert_to_tensor_or_sparse_tensor(item) for item in listed]


def _enqueue(queue: queues.QueueBase, parts: list[Tensor], many: bool, keep: Tensor | None) -> Any:
    if keep is None:
        return queue.enqueue_many(parts) if many else queue.enqueue(parts)
    if not many:
        parts = [shaping.expand_dims(part, 0) for part in parts]
    if keep.shape.ndims == 0:
        keep = filling.fill(shaping.shape(parts[0])[:1], keep)
    kept = shaping.reshape(masking.where(keep), [-1])
    return queue.enqueue_many([gathering.gather(part, kept) for part in parts])


@dataclass
class _Batcher:
    batch_size: Any
    capacity: int
    many: bool
    shapes: Any
    allows_fewer: bool
    shared_name: str | None
    keep: Any = None
    pads: bool = False
    # The least number to leave in a queue that shuffles, and its seed.
    shuffling: tuple[int, int | None] | None = None

    def _queue(self, rows: list[list[Tensor]]) -> queues.QueueBase:
        dtypes = [part.dtype.base_dtype for part in rows[0]]
        if any([part.dtype.base_dtype for part in row] != dtypes for row in rows):
            raise TypeError(f"Expected the dtypes {dtypes} in every list of tensors.")
        shapes = self.shapes or [
            reduce(TensorShape.merge_with, [part.shape[int(self.many) :] for part in column])
            for column in zip(*rows)
        ]
        if self.shuffling:
            reserve, seed = self.shuffling
            arguments = self.capacity, reserve, dtypes, shapes
            return queues.RandomShuffleQueue(*arguments, seed=seed, shared_name=self.shared_name)
        kind = queues.PaddingFIFOQueue if self.pads else queues.FIFOQueue
        return kind(self.capacity, dtypes, shapes, shared_name=self.shared_name)

    def _summarize(self, queue: queues.QueueBase) -> None:
        if not self.shuffling:
            summarize_fullness(f"fraction_of_{self.capacity}_full", queue.size(), self.capacity)
            return
        reserve, room = self.shuffling[0], self.capacity - self.shuffling[0]
        spare = arithmetic.maximum(0, queue.size() - reserve)
        summarize_fullness(f"fraction_over_{reserve}_of_{room}_full", spare, room)

    def __call__(self, sources: Sequence[Any], threads: int, name: str) -> Any:
        if not sources:
            raise ValueError("Expected at least one list of tensors to batch.")
        if self.shuffling and self.capacity <= self.shuffling[0]:
            raise ValueError(f"capacity {self.capacity} must be bigger than min_after_dequeue.")
        first = sources[0]
        with name_scope(name, values=nest.flatten(sources)) as scope:
            given = list(map(_listed, sources))
            keep = None if self.keep is None else convert_to_tensor(self.keep)
            if keep is not None and keep.shape.ndims not in (0, int(self.many)):
                raise ValueError("`keep_input` must be a scalar, or a vector with `enqueue_many`.")
            rows = [
                [sparse_boxes.box(x, self.many) if isinstance(x, SparseTensor) else x for x in row]
                for row in given
            ]
            queue = self._queue(rows)
            enqueues = [_enqueue(queue, row, self.many, keep) for row in rows]
            add_queue_runner(QueueRunner(queue, enqueues * threads))
            self._summarize(queue)
            take = queue.dequeue_up_to if self.allows_fewer else queue.dequeue_many
            batches = list(
                map(self._restored, given[0], nest.flatten(take(self.batch_size, scope)))
            )
        if isinstance(first, Mapping):
            return dict(zip(sorted(first), batches))
        return batches[0] if len(batches) == 1 else batches

    def _restored(self, given: Any, batch: Tensor) -> Any:
        if not isinstance(given, SparseTensor):
            return batch
        rank = given.shape.ndims
        return sparse_boxes.unbox(batch, given.dtype, rank and rank + 1 - self.many)


def batch(
    tensors: Any,
    batch_size: Any,
    num_threads: int = 1,
    capacity: int = 32,
    enqueue_many: bool = False,
    shapes: Any = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    common = batch_size, capacity, enqueue_many, shapes, allow_smaller_final_batch, shared_name
    batcher = _Batcher(*common, pads=dynamic_pad)
    return batcher([tensors], num_threads, name or "batch")


def batch_join(
    tensors_list: Sequence[Any],
    batch_size: Any,
    capacity: int = 32,
    enqueue_many: bool = False,
    shapes: Any = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    common = batch_size, capacity, enqueue_many, shapes, allow_smaller_final_batch, shared_name
    batcher = _Batcher(*common, pads=dynamic_pad)
    return batcher(tensors_list, 1, name or "batch_join")


def shuffle_batch(
    tensors: Any,
    batch_size: Any,
    capacity: int,
    min_after_dequeue: int,
    num_threads: int = 1,
    seed: int | None = None,
    enqueue_many: bool = False,
    shapes: Any = None,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    common = batch_size, capacity, enqueue_many, shapes, allow_smaller_final_batch, shared_name
    batcher = _Batcher(*common, shuffling=(min_after_dequeue, seed))
    return batcher([tensors], num_threads, name or "shuffle_batch")


def shuffle_batch_join(
    tensors_list: Sequence[Any],
    batch_size: Any,
    capacity: int,
    min_after_dequeue: int,
    seed: int | None = None,
    enqueue_many: bool = False,
    shapes: Any = None,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    common = batch_size, capacity, enqueue_many, shapes, allow_smaller_final_batch, shared_name
    batcher = _Batcher(*common, shuffling=(min_after_dequeue, seed))
    return batcher(tensors_list, 1, name or "shuffle_batch_join")


def maybe_batch(
    tensors: Any,
    keep_input: Any,
    batch_size: Any,
    num_threads: int = 1,
    capacity: int = 32,
    enqueue_many: bool = False,
    shapes: Any = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    common = batch_size, capacity, enqueue_many, shapes, allow_smaller_final_batch, shared_name
    batcher = _Batcher(*common, keep_input, pads=dynamic_pad)
    return batcher([tensors], num_threads, name or "maybe_batch")


def maybe_batch_join(
    tensors_list: Sequence[Any],
    keep_input: Any,
    batch_size: Any,
    capacity: int = 32,
    enqueue_many: bool = False,
    shapes: Any = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    common = batch_size, capacity, enqueue_many, shapes, allow_smaller_final_batch, shared_name
    batcher = _Batcher(*common, keep_input, pads=dynamic_pad)
    return batcher(tensors_list, 1, name or "maybe_batch_join")


def maybe_shuffle_batch(
    tensors: Any,
    batch_size: Any,
    capacity: int,
    min_after_dequeue: int,
    keep_input: Any,
    num_threads: int = 1,
    seed: int | None = None,
    enqueue_many: bool = False,
    shapes: Any = None,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    common = batch_size, capacity, enqueue_many, shapes, allow_smaller_final_batch, shared_name
    batcher = _Batcher(*common, keep_input, shuffling=(min_after_dequeue, seed))
    return batcher([tensors], num_threads, name or "maybe_shuffle_batch")


def maybe_shuffle_batch_join(
    tensors_list: Sequence[Any],
    batch_size: Any,
    capacity: int,
    min_after_dequeue: int,
    keep_input: Any,
    seed: int | None = None,
    enqueue_many: bool = False,
    shapes: Any = None,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    common = batch_size, capacity, enqueue_many, shapes, allow_smaller_final_batch, shared_name
    batcher = _Batcher(*common, keep_input, shuffling=(min_after_dequeue, seed))
    return batcher(tensors_list, 1, name or "maybe_shuffle_batch_join")
