"""Write a failure out as a script that reproduces it, and run such a script's case again."""

import dataclasses
import math
from collections import defaultdict
from typing import Any

import numpy as np

from tfcore.graph.dtypes import DType
from tfcore.graph.opdef import Op
from tfcore.graph.shapes import TensorShape
from tfcore.plugin.dtypes import BFLOAT16
from tfcore_conformance import catalog
from tfcore_conformance.comparing import is_inexact, widened
from tfcore_conformance.drawing import Drawer, Slot
from tfcore_conformance.oracle import Oracle
from tfcore_conformance.search import Counterexample
from tfcore_conformance.subject import Subject

_MOST_LITERAL_ELEMENTS = 150


def redraw(title: str, slot: Slot, choices: list[int]) -> Any:
    """The case that these choices lead to."""
    return catalog.find(title).draw(Drawer.replaying(slot, choices))


def reproduce(title: str, case: Any, backend: str, way: str, oracle: str | None = None) -> None:
    """Judge one case. This raises for as long as the fault is there."""
    subject = Subject(backend, Oracle(oracle) if oracle else None)
    try:
        catalog.find(title).judge(case, subject, way)
    finally:
        if subject.oracle:
            subject.oracle.close()


class _TooLarge(Exception): ...


class _Writer:
    def __init__(self) -> None:
        self.imports: set[str] = set()
        self.names: dict[str, set[str]] = defaultdict(set)

    def name_of(self, item: Any) -> str:
        self.names[item.__module__].add(item.__name__)
        return item.__name__

    def source(self, value: Any, separator: str = ", ") -> str:
        if isinstance(value, (np.ndarray, np.generic)):
            return self._array(np.asarray(value))
        if isinstance(value, np.dtype):
            return f"np.dtype({self._dtype(value)})"
        if isinstance(value, (DType, TensorShape)):
            self.imports.add("import tfcore as tf")
            return repr(value) if isinstance(value, DType) else f"tf.TensorShape({value.sizes})"
        if isinstance(value, Op) or dataclasses.is_dataclass(value):
            fields = [f"{name}={self.source(item)}" for name, item in _fields(value).items()]
            return f"{self.name_of(type(value))}({separator.join(fields)})"
        if isinstance(value, dict):
            return "{" + ", ".join(f"{k!r}: {self.source(v)}" for k, v in value.items()) + "}"
        if isinstance(value, list):
            is_long = bool(value) and dataclasses.is_dataclass(value[0])
            return "[" + (",\n        " if is_long else ", ").join(map(self.source, value)) + "]"
        if isinstance(value, tuple):
            return "(" + ", ".join(map(self.source, value)) + "," * (len(value) == 1) + ")"
        if isinstance(value, complex):
            return f"complex({self.source(value.real)}, {self.source(value.imag)})"
        if isinstance(value, float) and not math.isfinite(value):
            self.imports.add("import numpy as np")
            return repr(value).replace("inf", "np.inf").replace("nan", "np.nan")
        return repr(value)

    def _dtype(self, dtype: np.dtype) -> str:
        self.imports.add("import numpy as np")
        if dtype == BFLOAT16:
            return self.name_of(dtype.type)
        return repr(dtype.name)

    def _array(self, array: np.ndarray) -> str:
        if array.size > _MOST_LITERAL_ELEMENTS:
            raise _TooLarge
        if not array.size:
            return f"np.zeros({array.shape}, {self._dtype(array.dtype)})"
        if array.dtype == np.float32:
            # The shortest digits that give the same number.
            contents = array.astype(str).astype(np.float64)
        else:
            contents = widened(array) if is_inexact(array) else array
        return f"np.array({self.source(contents.tolist())}, {self._dtype(array.dtype)})"


def _fields(value: Any) -> dict[str, Any]:
    if isinstance(value, Op):
        return value.attrs()
    return {
        field.name: item
        for field in dataclasses.fields(value)
        if not (
            type(item := getattr(value, field.name)) is type(field.default)
            and item == field.default
        )
    }


def script_for(title: str, found: Counterexample, subject: Subject) -> str:
    writer = _Writer()
    try:
        if found.case is None:
            raise _TooLarge
        case = writer.source(found.case, ",\n    ")
    except _TooLarge:
        writer = _Writer()
        case = f"{writer.name_of(redraw)}({title!r}, {writer.source(found.slot)}, {found.choices})"
    oracle = f", oracle={subject.oracle.python!r}" if subject.oracle else ""
    arguments = f"{title!r}, case, {subject.backend!r}, {found.slot.way!r}{oracle}"
    call = f"{writer.name_of(reproduce)}({arguments})"
    froms = [f"from {at} import {', '.join(sorted(names))}" for at, names in writer.names.items()]
    return "\n".join([*sorted(writer.imports), *sorted(froms), "", f"case = {case}", call, ""])
