"""Add nodes to a GraphDef under TensorFlow's rules for branches and loop frames."""

from __future__ import annotations

import copy
from collections import Counter
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from tfcore.graph import dtypes, serialization
from tfcore.graph.blocks import Block
from tfcore.graph.dtypes import DType
from tfcore.graph.graph import Graph
from tfcore.graph.operation import Operation
from tfcore.graph.tensor import Tensor


class NodeWriter:
    """Writes at the top level. Inputs and results are names as a NodeDef has them."""

    def __init__(self, graph: Graph, message: Any) -> None:
        self.block: Block | None = None
        self.outer: NodeWriter | None = None
        # A node that depends on nothing else in its block waits for this, to run only with it.
        self.pivot = ""
        self._graph = graph
        self._message = message
        self._name_counts: Counter[str] = Counter()
        self._scope = self._device = ""
        self._controls: Sequence[str] = ()
        self._brought: dict[str, str] = {}
        self._invariants: set[str] = set()

    def for_op(self, op: Operation, controls: Sequence[str]) -> Self:
        """A writer of the nodes that stand for `op`."""
        writer = object.__new__(type(self))
        vars(writer).update(vars(self), _scope=op.name, _device=op.device, _controls=controls)
        return writer

    def _start_within(self, outer: NodeWriter, block: Block | None) -> None:
        vars(self).update(vars(outer), _controls=(), _brought={}, _invariants=set())
        self.outer, self.block = outer, block

    def _new_name(self, kind: str) -> str:
        stem = f"{self._scope}/{kind}"
        while True:
            number = self._name_counts[stem]
            self._name_counts[stem] += 1
            if not self._graph._has_operation(name := f"{stem}_{number}" if number else stem):
                return name

    def node(self, kind: str, inputs: Sequence[str], name: str = "", **attrs: Any) -> Any:
        node = self._message.node.add(name=name or self._new_name(kind), op=kind, input=inputs)
        node.device = self._device
        node.input.extend(self._controls)
        if self.pivot and self._invariants.issuperset(node.input):
            node.input.append(f"^{self.pivot}")
        for key, value in attrs.items():
            serialization.write_attr(
                node.attr[key], value.base_dtype if isinstance(value, DType) else value
            )
        return node

    def add(self, kind: str, inputs: Sequence[str], name: str = "", **attrs: Any) -> str:
        return self.node(kind, inputs, name, **attrs).name

    def const(self, value: Any) -> str:
        array = np.asarray(value)
        return self.add("Const", [], dtype=dtypes.as_dtype(array.dtype), value=array)

    def cast(self, value: str, source: DType, target: DType) -> str:
        same = source.base_dtype is target
        return value if same else self.add("Cast", [value], SrcT=source, DstT=target)

    def merge(self, values: Sequence[str], dtype: DType, name: str = "") -> str:
        return self._uncontrolled().add("Merge", values, name, T=dtype, N=len(values))

    def _uncontrolled(self) -> Self:
        writer = copy.copy(self)
        writer._controls = ()
        return writer

    def branches(self, predicate: str, blocks: Sequence[Block | None]) -> list[Branch]:
        """Writers for the true and the false branch."""
        predicate = self.add("Identity", [predicate], self._new_name("pred_id"), T=dtypes.bool)
        outer = self._uncontrolled()
        switch = outer.add("Switch", [predicate, predicate], T=dtypes.bool)
        return [Branch(outer, x, predicate, switch, side) for x, side in zip(blocks, (":1", ""))]

    def bring(self, outer_name: str, dtype: DType) -> str:
        """What stands in this block for a tensor of the one around it."""
        if outer_name not in self._brought:
            self._brought[outer_name] = self._bring(outer_name, "Ref" * dtype._is_ref_dtype, dtype)
        return self._brought[outer_name]

    def _bring(self, outer_name: str, prefix: str, dtype: DType) -> str:
        raise NotImplementedError


class Branch(NodeWriter):
    outer: NodeWriter

    def __init__(
        self, outer: NodeWriter, block: Block | None, predicate: str, switch: str, side: str
    ) -> None:
        self._start_within(outer, block)
        self.predicate, self._side = predicate, side
        self.pivot = outer.add("Identity", [switch + side], T=dtypes.bool)

    def _bring(self, outer_name: str, prefix: str, dtype: DType) -> str:
        return self.outer.add(f"{prefix}Switch", [outer_name, self.predicate], T=dtype) + self._side


class Frame(NodeWriter):
    outer: NodeWriter

    def __init__(self, outer: NodeWriter, block: Block) -> None:
        self._start_within(outer, block)
        self.pivot, self._frame_name = "", outer._scope

    def for_body(self, block: Block) -> Frame:
        body = copy.copy(self)
        body.block = block
        return body

    def _enter(self, kind: str, value: str, dtype: DType, is_constant: bool) -> str:
        # One turn at a time, as tfcore runs it, keeps effects in the same order.
        frame = {"frame_name": self._frame_name, "parallel_iterations": 1}
        return self.outer.add(kind, [value], "", T=dtype, is_constant=is_constant, **frame)

    def _bring(self, outer_name: str, prefix: str, dtype: DType) -> str:
        name = self._enter(f"{prefix}Enter", outer_name, dtype, is_constant=True)
        self._invariants.add(name)
        return name

    def carry(self, start: str, like: Tensor) -> Any:
        """A loop variable's Merge node, which still lacks its second input."""
        entered = self._enter("Enter", start, like.dtype, is_constant=False)
        shapes = like.shape, type(like.shape)([])
        return self.node("Merge", [entered], T=like.dtype, N=2, _output_shapes=shapes)
