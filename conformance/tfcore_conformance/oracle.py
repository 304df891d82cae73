"""A real TensorFlow in a child process, as an outside judge."""

import itertools
import os
import pickle
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tfcore.graph import errors
from tfcore.graph.static import StaticShape
from tfcore.graph.tensor import Tensor
from tfcore.plugin.dtypes import BFLOAT16
from tfcore_conformance import oracle_child
from tfcore_conformance.verdicts import Skipped

if TYPE_CHECKING:
    from tfcore_conformance.op_cases import Built


class OracleUnavailableError(RuntimeError):
    """The Python that was named cannot run TensorFlow."""


class Answer(NamedTuple):
    """`present` is False for each gradient that is None, which the other two leave out."""

    outcome: list[np.ndarray] | errors.OpError
    static_shapes: list[StaticShape]
    present: list[bool]


class Oracle:
    def __init__(self, python: str) -> None:
        self.python = python
        self._child: Any = None
        self._version = ""
        self._serials = itertools.count()

    @property
    def version(self) -> str:
        self._start()
        return self._version

    def _start(self) -> None:
        if self._child:
            return
        quiet = {**os.environ, "TF_CPP_MIN_LOG_LEVEL": "3", "CUDA_VISIBLE_DEVICES": ""}
        quiet["TF_ENABLE_ONEDNN_OPTS"] = "0"
        # Isolated, so that this package's modules and environment cannot shadow its own.
        command = [self.python, "-I", oracle_child.__file__]
        with tempfile.TemporaryFile("w+", errors="replace") as log:
            try:
                self._child = subprocess.Popen(
                    command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, env=quiet
                )
                self._version = pickle.load(self._child.stdout)
            except (OSError, EOFError, pickle.UnpicklingError) as error:
                self.close()
                log.seek(0)
                cause = (log.read().strip().splitlines() or [str(error)])[-1]
                problem = f"The oracle {self.python} cannot run TensorFlow: {cause}"
                raise OracleUnavailableError(problem) from None

    def ask(
        self,
        built: "Built",
        graph_def: bytes,
        fetches: Sequence[Tensor],
        xs: Sequence[Tensor] = (),
        weights: Sequence[Tensor] = (),
    ) -> Answer:
        """The values of `fetches` or, given `xs`, TensorFlow's own gradients of them."""
        reply = self._exchange(
            {
                "graph": graph_def,
                "target": built.op.name,
                "runs": built.runs,
                "initializers": [op.name for op in built.initializers],
                "feeds": {x.name: oracle_child.pack(array) for x, array in built.feeds.items()},
                "fetches": [tensor.name for tensor in fetches],
                "xs": [tensor.name for tensor in xs],
                "weights": [tensor.name for tensor in weights],
            }
        )
        if "lacks" in reply:
            raise Skipped(reply["lacks"])
        if "code" in reply:
            kind = errors.exception_type_from_error_code(reply["code"])
            return Answer(kind(None, None, reply["message"]), [], [])
        results = [oracle_child.unpack(packed, BFLOAT16) for packed in reply["results"]]
        shapes = [None if shape is None else tuple(shape) for shape in reply["static_shapes"]]
        return Answer(results, shapes, reply["present"])

    def _exchange(self, request: dict[str, Any]) -> dict[str, Any]:
        self._start()
        serial = next(self._serials)
        try:
            pickle.dump({"serial": serial, **request}, self._child.stdin, protocol=4)
            self._child.stdin.flush()
            # A crash between requests is taken for this one's, whose real reply then comes late.
            while (reply := pickle.load(self._child.stdout)).get("serial", serial) != serial:
                pass
            return reply
        except (OSError, EOFError, pickle.UnpicklingError):
            self.close()
            raise Skipped("TensorFlow's process failed") from None

    def close(self) -> None:
        child, self._child = self._child, None
        if child:
            # It ends when its input does.
            with suppress(OSError):
                child.communicate()
