"""`tfcore inspect`: what a checkpoint, a graph or a SavedModel holds."""

import argparse
import math
import os
import re
import sys
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

import numpy as np

from tfcore.api.importer import import_nodes
from tfcore.api.saving import messages, saved_models, warm_starts
from tfcore.formats import protos
from tfcore.formats.staging import staging
from tfcore.graph import checkpoints, dtypes, errors, serialization
from tfcore.graph.graph import Graph

Weights: TypeAlias = Iterable[tuple[str, Any]]


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="tfcore inspect", description="List what a file holds.")
    parser.add_argument(
        "path",
        help="a checkpoint (prefix, file or folder), a GraphDef, a .meta file or a SavedModel",
    )
    parser.add_argument("--npz", metavar="FILE", help="also write the weights to this numpy file")
    options = parser.parse_args(argv)
    try:
        weights = _inspect(options.path)
        if options.npz:
            print(f"Wrote {_write_npz(options.npz, weights)} arrays to {options.npz}.")
    except (errors.OpError, OSError, ValueError) as error:
        print(f"tfcore inspect: {error}", file=sys.stderr)
        return 1
    return 0


def _inspect(path: str) -> Weights:
    if os.path.basename(path) in ("saved_model.pb", "saved_model.pbtxt", "checkpoint"):
        path = path if os.path.isdir(path) else os.path.dirname(path) or "."
    if saved_models.contains_saved_model(path):
        graphs = [_meta_graph(x) for x in saved_models.parse_saved_model(path).meta_graphs]
        prefix = os.path.join(path, "variables", "variables")
        return _checkpoint(prefix) if checkpoints.exists(prefix) else graphs[0]
    prefix = re.sub(r"\.(index|data-\d+-of-\d+)$", "", path)
    if prefix != path or checkpoints.exists(path) or not os.path.isfile(path):
        return _checkpoint(prefix)
    if not path.endswith(".meta"):
        if not (graph_def := messages.read_message(path, protos.GraphDef)).node:
            raise messages.damaged(path, protos.GraphDef)
        return _graph(graph_def)
    constants = _meta_graph(messages.read_message(path, protos.MetaGraphDef))
    prefix = path.removesuffix(".meta")
    return _checkpoint(prefix) if checkpoints.exists(prefix) else constants


def _table(heading: str, rows: list[tuple[str, ...]]) -> None:
    print(heading)
    widths = [max(map(len, column)) for column in zip(*rows)]
    for row in rows:
        print("  " + "  ".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip())


def _checkpoint(path: str) -> Weights:
    reader = warm_starts.load_checkpoint(path)
    shapes, kinds = reader.get_variable_to_shape_map(), reader.get_variable_to_dtype_map()
    total = sum(map(math.prod, shapes.values()))
    rows: list[tuple[str, ...]] = [(x, kinds[x].name, str(shapes[x])) for x in sorted(shapes)]
    _table(f"Checkpoint: {len(shapes)} tensors, {total:,} values", rows)
    return ((name, reader.get_tensor(name)) for name in sorted(shapes))


def _describe(dtype: int, shape: Any) -> tuple[str, str]:
    try:
        return dtypes.as_dtype(dtype).name, str(serialization.shape_from_proto(shape))
    except TypeError:
        return f"dtype {dtype}", ""


def _meta_graph(message: Any) -> Weights:
    if tags := message.meta_info_def.tags:
        print("Tags:", ", ".join(tags))
    for key, signature in sorted(message.signature_def.items()):
        rows: list[tuple[str, ...]] = [
            (side, name, info.name, *_describe(info.dtype, info.tensor_shape))
            for side, infos in (("input", signature.inputs), ("output", signature.outputs))
            for name, info in sorted(infos.items())
        ]
        _table(f"Signature {key}:", rows)
    print("Collections:", ", ".join(sorted(message.collection_def)) or "none")
    return _graph(message.graph_def, message.meta_info_def.stripped_op_list)


def _graph(graph_def: Any, op_list: Any = None) -> Iterator[tuple[str, Any]]:
    nodes = graph_def.node
    counts = Counter(node.op for node in nodes).most_common()
    _table(f"Graph: {len(nodes)} nodes", [(kind, str(count)) for kind, count in counts])
    unknown = protos.AttrValue(shape={"unknown_rank": True})
    fed: list[tuple[str, ...]] = [
        (x.name, *_describe(x.attr.get("dtype", unknown).type, x.attr.get("shape", unknown).shape))
        for x in nodes
        if x.op == "Placeholder"
    ]
    _table("Placeholders:", fed)
    used = {text.lstrip("^").partition(":")[0] for node in nodes for text in node.input}
    _table("Outputs:", [(node.name, node.op) for node in nodes if node.name not in used])
    with Graph().as_default(), warnings.catch_warnings(action="ignore"):
        lacking = import_nodes(graph_def, None, "", op_list).lacking
    print("Ops that tfcore lacks:", ", ".join(sorted(lacking)) or "none")
    constants = (node for node in nodes if node.op == "Const")
    return ((x.name, serialization.make_ndarray(x.attr["value"].tensor)) for x in constants)


def _write_npz(path: str, weights: Weights) -> int:
    """One array at a time, and in dtypes that numpy loads without pickle or plugins."""
    with staging(os.path.dirname(path)) as files:
        with zipfile.ZipFile(temporary := files.new_path(), "x") as archive:
            for name, value in weights:
                array = np.asarray(value)
                if array.dtype.hasobject or array.dtype == dtypes.bfloat16.numpy:
                    array = array.astype(bytes if array.dtype.hasobject else np.float32)
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, array, allow_pickle=False)
            count = len(archive.namelist())
        files.commit(temporary, path)
    return count
