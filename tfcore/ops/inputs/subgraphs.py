"""The functions that datasets call: a block of the graph, run through a plan of its own."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tfcore.graph.blocks import Block
from tfcore.graph.constant import Const
from tfcore.graph.opdef import HostOp
from tfcore.graph.operation import Operation
from tfcore.graph.tensor import Tensor
from tfcore.ops import basic, random
from tfcore.ops.inputs import files, images
from tfcore.ops.inputs.elements import Element


def _variable_of(tensor: Tensor) -> Operation | None:
    op = tensor.op
    if isinstance(op.definition, basic.Identity) and not op.control_inputs:
        op = op.inputs[0].op
    return op if not op.inputs and op.outputs[0].dtype._is_ref_dtype else None


class Subgraph:
    """`ops` are all that were built for it, those of inner blocks too.

    The values of `captured` are fixed when an iterator starts. Variables are read at each call.
    """

    def __init__(self, block: Block, ops: list[Operation]) -> None:
        self.block = block
        self.ops = ops
        self.variables = {x: owner for x in block.captured if (owner := _variable_of(x))}
        self.captured = []
        for tensor in block.captured:
            if isinstance(tensor.op.definition, Const):
                tensor.graph.prevent_feeding(tensor)
            elif tensor not in self.variables:
                self.captured.append(tensor)
        kinds = [op.definition for op in ops]
        # Whether calling it early, or not at all, cannot be noticed.
        self.is_pure = not (
            any(kind.stateful and not isinstance(kind, files.ReadFile) for kind in kinds)
            or any(_variable_of(tensor) for op in ops for tensor in op.inputs)
            or self.variables
        )
        # Threads pay only for work that lets go of the interpreter, and would reorder seeded draws.
        self.gains_from_threads = any(map(_is_slow, kinds)) and not any(
            isinstance(kind, random.RandomOp) and (kind.seed or kind.seed2) for kind in kinds
        )


def _is_slow(kind: Any) -> bool:
    is_callback = isinstance(kind, HostOp) and kind.type_name.startswith("PyFunc")
    return is_callback or isinstance(kind, (images.ImageDecoder, files.ReadFile))


class BoundFunction:
    """A subgraph in one Session, with the values that it captures."""

    def __init__(self, context: Any, subgraph: Subgraph, captured: Sequence[np.ndarray]) -> None:
        block = subgraph.block
        self.subgraph = subgraph
        self.captured = list(captured)
        self.dtypes = [tensor.dtype.numpy for tensor in block.carried]
        feeds = [*block.carried, *subgraph.captured]
        self._run: Callable[[list[Any]], list[Any]] = context.resource(
            lambda: context.bind(block.results, feeds, block, subgraph.variables), subgraph
        )

    def __call__(self, element: Element) -> Element:
        arrays = [*map(np.asarray, element, self.dtypes), *self.captured]
        return [result if result.ndim else result[()] for result in self._run(arrays)]
