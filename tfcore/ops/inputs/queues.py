"""The ops of queues. `tfcore.api.queues` has their classes."""

from typing import Any, ClassVar

import numpy as np

from tfcore.graph import static
from tfcore.graph.dtypes import DType
from tfcore.graph.opdef import HostOp, no_gradient
from tfcore.graph.operation import Operation
from tfcore.graph.shapes import TensorShape
from tfcore.graph.static import Spec, StaticShape
from tfcore.ops.inputs import elements
from tfcore.ops.inputs.queue_state import Queue, ShufflingQueue


class InputOp(HostOp, family=True):
    """A host op with state or effects, whose outputs are scalars unless it says otherwise."""

    stateful = True
    gradient = no_gradient

    def infer(self, *inputs: Any, **unused: Any) -> Any:
        return [()] * len(self.signature.outputs)


class Resource(InputOp, signature="-> handle: resource", family=True):
    """It gives the object that a Session keeps for it, or for all ops of one `shared_name`."""

    container: str = ""
    shared_name: str = ""

    def create(self, name: str) -> Any:
        raise NotImplementedError

    def run(self, context: Any) -> np.ndarray:
        key = (self.type_name, self.container, self.shared_name) if self.shared_name else None
        return context.resource(lambda: elements.boxed(self.create(context.op.name)), key)


class FIFOQueueV2(Resource):
    component_types: tuple[DType, ...]
    shapes: tuple[TensorShape, ...] = ()
    capacity: int = -1

    pads: ClassVar[bool] = False

    def _arguments(self, name: str) -> tuple[Any, ...]:
        shapes = [shape.sizes for shape in self.shapes]
        if any(shape is None or (None in shape and not self.pads) for shape in shapes):
            known = "rank" if self.pads else "size"
            raise ValueError(f"needs shapes of known {known}, got {list(map(static.show, shapes))}")
        return name, self.capacity, [dtype.numpy for dtype in self.component_types], shapes

    def create(self, name: str) -> Queue:
        return Queue(*self._arguments(name))


class PaddingFIFOQueueV2(FIFOQueueV2):
    pads = True


class RandomShuffleQueueV2(FIFOQueueV2):
    min_after_dequeue: int = 0
    seed: int = 0
    seed2: int = 0

    def create(self, name: str) -> Queue:
        reserve = self.min_after_dequeue
        if reserve < 0 or 0 <= self.capacity <= reserve:
            raise ValueError(f"needs 0 <= min_after_dequeue < {self.capacity}, got {reserve}")
        words = elements.random_words(self.seed, self.seed2)
        return ShufflingQueue(reserve, words, *self._arguments(name))


class QueueEnqueueV2(InputOp, signature="handle: resource, components: *Tcomponents ->"):
    timeout_ms: int = -1

    def run(self, context: Any, handle: np.ndarray, parts: list[np.ndarray]) -> None:
        queue = handle.item()
        queue.check([part.dtype for part in parts], [part.shape for part in parts])
        queue.put(context, [[part.copy()[()] for part in parts]])


class QueueEnqueueManyV2(QueueEnqueueV2):
    def infer(self, handle: Spec, parts: list[Spec]) -> list[StaticShape]:
        shapes = [static.with_rank_at_least(part.shape, 1) for part in parts]
        static.merge(*[shape and shape[:1] for shape in shapes])
        return []

    def run(self, context: Any, handle: np.ndarray, parts: list[np.ndarray]) -> None:
        queue = handle.item()
        queue.check([part.dtype for part in parts], [part.shape[1:] for part in parts])
        queue.put(context, list(zip(*[part.copy() for part in parts])))


class QueueDequeueV2(InputOp, signature="handle: resource -> components: *component_types"):
    component_types: tuple[DType, ...]
    timeout_ms: int = -1

    def infer(self, *inputs: Spec) -> list[StaticShape]:
        return [None] * len(self.component_types)

    def suppliers(self, op: Operation) -> list[Operation]:
        users = op.inputs[0].consumers()
        return [other for other in users if isinstance(other.definition, QueueEnqueueV2)]

    def run(self, context: Any, handle: np.ndarray, *unused: Any) -> list[Any]:
        return list(handle.item().take(context, 1)[0])


class QueueDequeueManyV2(
    QueueDequeueV2, signature="handle: resource, n: int32 -> components: *component_types"
):
    allows_fewer: ClassVar[bool] = False

    def run(self, context: Any, handle: np.ndarray, *count: Any) -> list[Any]:
        return handle.item().take_batch(context, count[0].item(), self.allows_fewer)


class QueueDequeueUpToV2(QueueDequeueManyV2):
    allows_fewer = True


class QueueCloseV2(InputOp, signature="handle: resource ->"):
    cancel_pending_enqueues: bool = False

    def run(self, context: Any, handle: np.ndarray) -> None:
        handle.item().close(self.cancel_pending_enqueues)


class QueueSizeV2(InputOp, signature="handle: resource -> size: int32"):
    def run(self, context: Any, handle: np.ndarray) -> int:
        return len(handle.item().items)


class QueueIsClosedV2(InputOp, signature="handle: resource -> is_closed: bool"):
    def run(self, context: Any, handle: np.ndarray) -> bool:
        return handle.item().closed
