"""What stands in an imported graph for an op that tfcore lacks."""

from collections.abc import Collection
from typing import Any

from tfcore.graph.opdef import HostOp


class Missing(HostOp, family=True):
    """It keeps the node's type and attributes, so that the graph can be written out again."""

    stateful = True

    def __init__(self, node_def: Any, cause: str, lacking: Collection[str]) -> None:
        self.type_name = node_def.op  # type: ignore[misc]
        self.written_attrs = node_def.attr
        self._cause = cause
        self._lacking = lacking

    def run(self, context: Any, *inputs: Any) -> Any:
        listed = ", ".join(sorted(self._lacking))
        raise NotImplementedError(
            f"cannot run: {self._cause}. In this graph tfcore lacks {listed}."
        )
