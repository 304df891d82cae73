"""The ops that write and read checkpoints."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from tfcore.graph.dtypes import ANY, DType
from tfcore.graph.opdef import HostOp, no_gradient
from tfcore.graph.static import Spec, StaticShape

if TYPE_CHECKING:
    from tfcore.graph.checkpoints import Part


def parts_of(names: np.ndarray, specs: np.ndarray, dtypes: Sequence[DType]) -> list[Part]:
    from tfcore.graph.checkpoints import Part

    rows = zip(names.flat, specs.flat, dtypes, strict=True)
    return [Part(name.decode(), spec.decode(), dtype) for name, spec, dtype in rows]


class SaveV2(
    HostOp,
    signature="prefix: string, tensor_names: string, shape_and_slices: string, tensors: *dtypes ->",
    dtypes=ANY,
):
    stateful = True

    def run(self, context: Any, prefix: Any, names: Any, specs: Any, tensors: Any) -> None:
        from tfcore.graph import checkpoints

        with checkpoints.writing(os.fsdecode(prefix.item())) as writer:
            for part, array in zip(parts_of(names, specs, context.op.attrs["dtypes"]), tensors):
                checkpoints.write_part(writer, part, array)


class RestoreV2(
    HostOp,
    signature="prefix: string, tensor_names: string, shape_and_slices: string -> tensors: *dtypes",
):
    dtypes: tuple[DType, ...]

    stateful = True
    gradient = no_gradient

    def infer(self, *inputs: Spec) -> list[StaticShape]:
        return [None] * len(self.dtypes)

    def run(self, context: Any, prefix: Any, names: Any, specs: Any) -> list[np.ndarray]:
        from tfcore.graph.checkpoints import CheckpointReader

        parts = parts_of(names, specs, self.dtypes)
        with closing(CheckpointReader(prefix.item())) as reader:
            reader.require(part.name for part in parts)
            return [reader.read(part) for part in parts]


class ShardedFilename(
    HostOp, signature="basename: string, shard: int32, num_shards: int32 -> filename: string"
):
    def infer(self, *inputs: Spec) -> StaticShape:
        return ()

    def run(self, context: Any, basename: Any, shard: Any, shards: Any) -> np.ndarray:
        return np.array(b"%s-%05d-of-%05d" % (basename.item(), shard, shards), object)


class MergeV2Checkpoints(
    HostOp, signature="checkpoint_prefixes: string, destination_prefix: string ->"
):
    """The last step of a sharded save in a graph from TensorFlow. The result has one shard."""

    delete_old_dirs: bool = True

    stateful = True

    def run(self, context: Any, prefixes: np.ndarray, destination: np.ndarray) -> None:
        from tfcore.graph import checkpoints

        sources, target = list(map(os.fsdecode, prefixes.flat)), os.fsdecode(destination.item())
        with checkpoints.writing(target) as writer:
            for source in sources:
                with closing(checkpoints.CheckpointReader(source)) as reader:
                    for part in reader.stored_parts():
                        checkpoints.write_part(writer, part, reader.read(part))
        for source in set(sources) - {target}:
            checkpoints.remove(source)
            if self.delete_old_dirs:
                with suppress(OSError):
                    os.rmdir(os.path.dirname(source))
