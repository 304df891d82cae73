"""`tf.Operation`: a node of a graph."""

from __future__ import annotations

import linecache
import os
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from tfcore.graph.dtypes import DType
from tfcore.graph.stacks import run_in_session
from tfcore.graph.static import StaticShape
from tfcore.graph.tensor import Tensor

if TYPE_CHECKING:
    from tfcore.graph.blocks import Block
    from tfcore.graph.graph import Graph
    from tfcore.graph.opdef import Op

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


class SourceLine(NamedTuple):
    file: str
    line: int
    function: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line} in {self.function}()"


def users_line() -> SourceLine:
    """The innermost call from outside tfcore."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
        frame = frame.f_back
    return SourceLine(frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name)


class Operation:
    """`definition` is the op with its attributes. `type_attrs` are those that its inputs imply."""

    def __init__(
        self,
        graph: Graph,
        name: str,
        definition: Op,
        inputs: Sequence[Tensor],
        type_attrs: dict[str, Any],
        outputs: Iterable[tuple[DType, StaticShape]],
    ) -> None:
        self.graph = graph
        self.name = name
        self.definition = definition
        self.type = definition.type_name
        self.inputs = tuple(inputs)
        self.type_attrs = type_attrs
        self.outputs = [Tensor(self, index, *output) for index, output in enumerate(outputs)]
        self.control_inputs: list[Operation] = []
        self.device = ""
        # The branch or loop that it is in.
        self.block: Block | None = None
        self.colocated_with: Operation | None = None
        # The name under which its gradient is looked up.
        self.gradient_name = self.type
        self.built_at = users_line()
        self._id = 0

    @property
    def attrs(self) -> dict[str, Any]:
        return {**self.type_attrs, **self.definition.attrs()}

    def get_attr(self, name: str) -> Any:
        attrs = self.attrs
        if name not in attrs:
            raise ValueError(f"Operation '{self.name}' has no attr named '{name}'.")
        from tfcore.graph.serialization import public_attr

        return public_attr(attrs[name])

    @property
    def node_def(self) -> Any:
        from tfcore.graph.serialization import node_def

        return node_def(self)

    @property
    def traceback(self) -> tuple[tuple[str, int, str, str], ...]:
        """Only the program's innermost frame, since keeping whole stacks slows building."""
        file, line, function = self.built_at
        return ((file, line, function, linecache.getline(file, line).strip()),)

    def values(self) -> tuple[Tensor, ...]:
        return tuple(self.outputs)

    def colocation_groups(self) -> list[bytes]:
        return [f"loc:@{(self.colocated_with or self).name}".encode()]

    def run(self, feed_dict: Any = None, session: Any = None) -> None:
        run_in_session(self, feed_dict, session, "execute operation using `run()`")

    def __str__(self) -> str:
        return str(self.node_def)

    def __repr__(self) -> str:
        return f"<tf.Operation '{self.name}' type={self.type}>"
