"""Make the op, or the ops, that one node stands for."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from tfcore.api.importer.nodes import Node, NodeTable, Port
from tfcore.api.importer.rules import RULES, registered
from tfcore.graph import dtypes, serialization, static
from tfcore.graph.blocks import BlockOp, BlockParameter
from tfcore.graph.defaults import name_scope
from tfcore.graph.dtypes import DType
from tfcore.graph.graph import Graph
from tfcore.graph.opdef import Op
from tfcore.graph.operation import Operation
from tfcore.graph.scoped_names import with_scope
from tfcore.graph.shapes import TensorShape
from tfcore.graph.tensor import Tensor
from tfcore.ops import all_ops, basic
from tfcore.ops.missing import Missing

# Up to this version of the format, a placeholder's shape of no axes meant any shape.
_LAST_WITHOUT_SCALAR_SHAPES = 21
_MOST_OUTPUTS = 100_000


class Builder:
    def __init__(self, graph: Graph, table: NodeTable, op_list: Any, keep_devices: bool) -> None:
        self.graph = graph
        self.table = table
        self.built: dict[str, Operation] = {}
        self.lacking: set[str] = set()
        # Nodes whose dtypes rest on a guess about an op that tfcore lacks.
        self.doubtful: set[str] = set()
        self._keep_devices = keep_devices
        self._op_defs = {op.name: op for op in op_list.op} if op_list else {}
        self._types = {
            name: kind
            for name, kind in all_ops().items()
            if not issubclass(kind, (BlockOp, BlockParameter))
        }
        # Every name is taken now, so that the parts of a composed op cannot take one later.
        scope = graph.get_name_scope()
        free_first = sorted(table.nodes, key=lambda x: graph._has_operation(with_scope(x, scope)))
        self._names = {name: graph.claim_name(with_scope(name, scope)) for name in free_first}

    def exact_name(self, node: Node) -> str:
        """A node that a loop's test and its body both use is built twice."""
        name = self._names[node.name]
        return (self.graph.claim_name(name) if node.name in self.built else name) + "/"

    def build(self, node: Node, inputs: Sequence[Tensor]) -> Operation:
        name = self.exact_name(node)
        if any(port.node in self.doubtful for port in node.inputs):
            self.doubtful.add(node.name)
        try:
            with self.graph.device(node.message.device * self._keep_devices):
                op = self._make(node, inputs, name)
        except NotImplementedError as error:
            self.lacking.add(f"{node.type} ({error})" if error.args else node.type)
            op = self.stand_in(node, inputs, name, f"tfcore lacks {node.type} {error}".strip())
        except (TypeError, ValueError, IndexError, AttributeError) as error:
            if node.name not in self.doubtful:
                raise ValueError(f"Cannot import '{node.name}' ({node.type}): {error}") from None
            op = self.stand_in(node, inputs, name, "it follows an op that tfcore lacks")
        self.record(node, op)
        return op

    def record(self, node: Node, op: Operation) -> None:
        self.built.setdefault(node.name, op)
        for output, shape in zip(op.outputs, node.output_shapes):
            # They may be out of date, after an edit of the graph or with an input_map.
            with suppress(ValueError):
                output.static_shape = static.merge(output.static_shape, shape.sizes)

    def _make(self, node: Node, inputs: Sequence[Tensor], name: str) -> Operation:
        if node.type in self._types:
            kind, changes = self._types[node.type], {}
            is_old = self.table.producer <= _LAST_WITHOUT_SCALAR_SHAPES
            if (
                is_old
                and node.type == "Placeholder"
                and not node.attr("shape", TensorShape([])).rank
            ):
                changes["shape"] = TensorShape(None)
            return registered(kind, node, inputs, name, **changes)
        if node.type not in RULES:
            raise NotImplementedError
        with name_scope(name):
            made = RULES[node.type](node, name, *inputs)
        if isinstance(made, list):
            return basic.IdentityN().build(made, name=name)
        op = made if isinstance(made, Operation) else made.op
        return op if f"{op.name}/" == name else basic.identity(made, name).op

    def stand_in(self, node: Node, inputs: Sequence[Tensor], name: str, cause: str) -> Operation:
        self.doubtful.add(node.name)
        outputs = [(dtype.base_dtype, None) for dtype in self._output_dtypes(node)]
        kept = type(node.message)(op=node.message.op, attr=node.message.attr)
        op = Operation(
            self.graph, name[:-1], Missing(kept, cause, self.lacking), inputs, {}, outputs
        )
        self.graph.add_operation(op)
        return op

    def _output_dtypes(self, node: Node) -> list[DType]:
        """From the op's definition if the file has it. Otherwise its users and attributes tell."""
        if op_def := self._op_defs.get(node.type):
            found: list[DType] = []
            for output in op_def.output_arg:
                if output.type_list_attr:
                    found += node.attr(output.type_list_attr, ())
                    continue
                default = next(
                    (x.default_value for x in op_def.attr if x.name == output.type_attr), None
                )
                dtype = node.attr(output.type_attr, default.type if default else output.type)
                found += [dtypes.as_dtype(dtype)] * min(
                    node.attr(output.number_attr, 1), _MOST_OUTPUTS
                )
            return found
        count = max(self.table.outputs_used[node.name], len(node.output_shapes), 1)
        return [self._guessed_dtype(node, at) for at in range(min(count, _MOST_OUTPUTS))]

    def _guessed_dtype(self, node: Node, at: int) -> DType:
        port = Port(node.name, at)
        for user in node.consumers:
            kind: type[Op] | None = self._types.get(user.type)
            if kind and port in user.inputs:
                with suppress(KeyError, IndexError, TypeError):
                    attrs = {
                        key: serialization.read_attr(x) for key, x in user.message.attr.items()
                    }
                    taken = [
                        x for argument in kind.signature.inputs for x in argument.dtypes(attrs)
                    ]
                    return taken[user.inputs.index(port)]
        for key in ("output_types", "component_types", "Tout"):
            if isinstance(listed := node.attr(key, None), tuple) and at < len(listed):
                return listed[at]
        named = (node.attr(key, None) for key in ("out_type", "dtype", "T"))
        return next((x for x in named if isinstance(x, DType)), dtypes.float32)
