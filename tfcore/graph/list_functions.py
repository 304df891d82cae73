"""The ops on a list's gradient, which TensorFlow lacks, as functions in a graph's library.

In TensorFlow such a gradient is a TensorList that may be too short, and whose unset elements are
zero. tfcore's importer knows each function by its name and does not read its body.
"""

from typing import Any

import numpy as np

from tfcore.graph import serialization
from tfcore.graph.dtypes import DType, int32, int64, variant

PREFIX = "tfcore_"
SUM = f"{PREFIX}ListSum"
# Positions are one index, a vector of indices, or the lengths of runs of rows.
LAYOUTS = ("item", "rows", "lengths")

# A function's nodes name an input by the output argument that it comes from.
_OUTPUTS = {
    "Add": "z",
    "AddN": "sum",
    "Cast": "y",
    "Maximum": "z",
    "TensorListConcatV2": "tensor",
    "TensorListFromTensor": "output_handle",
    "TensorListGather": "values",
    "TensorListGetItem": "item",
    "TensorListLength": "length",
    "TensorListReserve": "handle",
    "TensorListResize": "output_handle",
    "TensorListSetItem": "output_handle",
    "TensorListSplit": "output_handle",
}


def function_name(kind: str, layout: str, dtype: DType) -> str:
    return f"{PREFIX}{kind}_{layout}_{dtype.name}"


class _Function:
    def __init__(self, message: Any, name: str, result: DType, **arguments: DType) -> None:
        self._message = message
        message.signature.name = name
        message.signature.output_arg.add(name="result", type=int(result))
        for argument, dtype in arguments.items():
            message.signature.input_arg.add(name=argument, type=int(dtype))

    def __call__(self, kind: str, *inputs: Any, **attrs: Any) -> str:
        """Inputs that are not names are int32 constants. The last node added is the result."""
        names = [
            x if isinstance(x, str) else self("Const", dtype=int32, value=np.array(x, np.int32))
            for x in inputs
        ]
        nodes = self._message.node_def
        node = nodes.add(name=f"{kind}_{len(nodes)}", op=kind, input=names)
        for key, value in attrs.items():
            serialization.write_attr(node.attr[key], value)
        self._message.ret["result"] = f"{node.name}:{_OUTPUTS.get(kind, 'output')}:0"
        return self._message.ret["result"]

    def room_for(self, positions: str) -> str:
        flat = self("Reshape", positions, [-1], T=int32)
        return self("Maximum", self("Add", self("Max", flat, [0], T=int32), 1, T=int32), 0, T=int32)

    def give_list(self) -> None:
        """TensorFlow 1.15 misreads what a function has inferred about a list. Reshape drops it."""
        self("Reshape", self._message.ret["result"], [], T=variant)

    def grown(self, listed: str, size: str) -> str:
        size = self("Maximum", self("TensorListLength", listed), size, T=int32)
        return self("TensorListResize", listed, size)


def define_sum(message: Any) -> None:
    add = _Function(message, SUM, variant, x=variant, y=variant)
    terms = [add.grown(one, add("TensorListLength", other)) for one, other in ("xy", "yx")]
    add("AddN", *terms, N=2, T=variant)
    add.give_list()


def define_of(message: Any, layout: str, dtype: DType) -> None:
    add = _Function(message, function_name("ListOf", layout, dtype), variant, at=int32, value=dtype)
    typed = {"element_dtype": dtype, "shape_type": int32}
    if layout == "item":
        listed = add("TensorListReserve", -1, add.room_for("at"), **typed)
        add("TensorListSetItem", listed, "at", "value", element_dtype=dtype)
    elif layout == "rows":
        rows = add("UnsortedSegmentSum", "value", "at", add.room_for("at"), T=dtype, Tindices=int32)
        add("TensorListFromTensor", rows, -1, **typed)
    else:
        add("TensorListSplit", "value", -1, add("Cast", "at", SrcT=int32, DstT=int64), **typed)
    add.give_list()


def define_take(message: Any, layout: str, dtype: DType) -> None:
    name = function_name("ListTake", layout, dtype)
    add = _Function(message, name, dtype, listed=variant, at=int32, shape=int32)
    size = add("Size", "at", T=int32) if layout == "lengths" else add.room_for("at")
    listed = add.grown("listed", size)
    if layout == "item":
        add("TensorListGetItem", listed, "at", "shape", element_dtype=dtype)
        return
    row = add("Slice", "shape", [1], [-1], T=int32, Index=int32)
    if layout == "rows":
        add("TensorListGather", listed, "at", row, element_dtype=dtype)
        return
    rows = add("ConcatV2", [-1], row, 0, N=2, T=int32)
    lengths = add("Cast", "at", SrcT=int32, DstT=int64)
    add("TensorListConcatV2", listed, rows, lengths, element_dtype=dtype, shape_type=int32)
