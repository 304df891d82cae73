"""`tf.import_graph_def`.

`nodes` reads NodeDefs, `builder` makes the ops for one node (with `rules` for the types that
tfcore composes), and `regions` turns Switch, Merge, Enter and Exit into blocks.
"""

import warnings
from collections.abc import Iterable, Mapping
from typing import Any

from tfcore.api.importer.builder import Builder
from tfcore.api.importer.nodes import NodeTable, parse_input
from tfcore.api.importer.regions import Edge, Region
from tfcore.formats import protos
from tfcore.graph.conversion import convert_to_tensor
from tfcore.graph.defaults import graph_of, name_scope
from tfcore.graph.operation import Operation


class Imported:
    """Finds what was imported by its name in the GraphDef."""

    def __init__(self, scope: str, builder: Builder, region: Region) -> None:
        self.scope = scope
        self.lacking = builder.lacking
        self._builder = builder
        self._region = region

    def get(self, name: str) -> Any:
        if ":" not in name:
            return self._builder.built.get(name)
        port = parse_input(name)
        if edge := self._region.mapped.get(port) or self._region.edges.get(port):
            return edge.tensor
        op = self._builder.built.get(port.node)
        return op.outputs[port.output] if op and port.output < len(op.outputs) else None

    def __getitem__(self, name: str) -> Any:
        if (found := self.get(name)) is None:
            raise ValueError(f"Requested return element {name!r} not found in graph_def.")
        return found

    def new_name(self, name: str) -> str:
        return self[name].name


def import_nodes(
    graph_def: Any,
    input_map: Mapping[Any, Any] | None,
    name: str,
    op_list: Any = None,
    keep_devices: bool = True,
) -> Imported:
    if not isinstance(input_map, (dict, type(None))):
        raise TypeError("input_map must be a dictionary mapping strings to Tensor objects.")
    given = {parse_input(_text(key)): value for key, value in (input_map or {}).items()}
    table = NodeTable(graph_def, given)
    graph = graph_of(given.values())
    with graph.as_default(), name_scope(name) if name else graph.scoped():
        with name_scope("_inputs") if given else graph.scoped():
            mapped = {port: _edge_for(value) for port, value in given.items()}
        builder = Builder(graph, table, op_list, keep_devices)
        region = Region(builder, mapped, {})
        region.build(table.top_level())
        region.close()
        imported = Imported(graph.get_name_scope(), builder, region)
    for port, edge in mapped.items():
        old, new = region.edges.get(port), edge.tensor
        was = old.tensor if old and port.node not in builder.doubtful else None
        if was is not None and new is not None and was.dtype.base_dtype is not new.dtype.base_dtype:
            raise ValueError(f"input_map gives {new!r} for {was!r}, which has another dtype.")
    if builder.lacking:
        warnings.warn(
            f"This graph has ops that tfcore lacks: {', '.join(sorted(builder.lacking))}. Only a "
            "run that needs one of them will fail.",
            stacklevel=3,
        )
    return imported


def _text(name: Any) -> str:
    if not isinstance(name, (str, bytes)):
        raise TypeError(f"The names of nodes and tensors are strings, got {name!r}.")
    return name if isinstance(name, str) else name.decode()


def _edge_for(value: Any) -> Edge:
    if isinstance(value, Operation):
        return Edge(None, after=(value,))
    is_variable = hasattr(value, "_ref")
    return Edge(convert_to_tensor(value, as_ref=is_variable))


def import_graph_def(
    graph_def: Any,
    input_map: Mapping[Any, Any] | None = None,
    return_elements: Iterable[Any] | None = None,
    name: str | None = None,
    op_dict: Any = None,
    producer_op_list: Any = None,
) -> list[Any] | None:
    if not isinstance(graph_def, protos.GraphDef):
        if getattr(getattr(graph_def, "DESCRIPTOR", None), "name", None) != "GraphDef":
            raise TypeError(f"graph_def must be a GraphDef proto, got {type(graph_def)}.")
        graph_def = protos.GraphDef.FromString(graph_def.SerializeToString())
    if isinstance(return_elements, (str, bytes)):
        raise TypeError("return_elements must be a list of strings.")
    wanted = None if return_elements is None else list(map(_text, return_elements))
    scope = "import" if name is None else name
    imported = import_nodes(graph_def, input_map, scope, producer_op_list)
    return None if wanted is None else [imported[element] for element in wanted]
