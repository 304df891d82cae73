"""`tf.test.TestCase` and `tf.test.main`."""

import atexit
import functools
import random
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np
from absl.testing import absltest

from tfcore.api import app
from tfcore.api.testing.assertions import ArrayAssertions
from tfcore.formats import protos
from tfcore.graph.defaults import get_default_graph, reset_default_graph
from tfcore.graph.graph import Graph
from tfcore.graph.stacks import get_default_session
from tfcore.runtime.local_devices import gpu_device_name
from tfcore.runtime.session import Session

_SEED = 87654321


@functools.cache
def get_temp_dir() -> str:
    """One directory for the process, which is removed when it ends."""
    directory = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, directory, ignore_errors=True)
    return directory


def main(argv: list[str] | None = None) -> None:
    app.run(lambda arguments: absltest.main(argv=arguments), argv)


def _new_session(graph: Graph | None, config: Any, force_gpu: bool) -> Session:
    config = config or protos.ConfigProto(allow_soft_placement=not force_gpu)
    return Session(graph=graph, config=config)


@contextmanager
def _as_defaults(session: Session, use_gpu: bool, force_gpu: bool) -> Iterator[Session]:
    device = (gpu_device_name() or "/device:GPU:0") if force_gpu else "/device:CPU:0"
    placed = nullcontext() if use_gpu and not force_gpu else session.graph.device(device)
    with session.graph.as_default(), session.as_default(), placed:
        yield session


class TestCase(ArrayAssertions):
    """Each test starts with an empty graph and fixed seeds."""

    _cached: tuple[Session, tuple[Any, ...]] | None = None
    _temp_dir: str | None = None

    def setUp(self) -> None:
        super().setUp()
        random.seed(_SEED)
        np.random.seed(_SEED)
        reset_default_graph()
        get_default_graph().seed = _SEED

    def get_temp_dir(self) -> str:
        self._temp_dir = self._temp_dir or tempfile.mkdtemp(dir=get_temp_dir())
        return self._temp_dir

    def evaluate(self, tensors: Any) -> Any:
        if session := get_default_session():
            return session.run(tensors)
        with self.test_session() as session:
            return session.run(tensors)

    @contextmanager
    def session(
        self,
        graph: Graph | None = None,
        config: Any = None,
        use_gpu: bool = False,
        force_gpu: bool = False,
    ) -> Iterator[Session]:
        with _new_session(graph, config, force_gpu) as new, _as_defaults(new, use_gpu, force_gpu):
            yield new

    def _shared_session(self, graph: Graph | None, config: Any, force_gpu: bool) -> Session:
        if self._cached is None:
            self._cached = _new_session(graph, config, force_gpu), (graph, config, force_gpu)
            self.addCleanup(self._cached[0].close)
            self.addCleanup(setattr, self, "_cached", None)
        return self._cached[0]

    def cached_session(
        self,
        graph: Graph | None = None,
        config: Any = None,
        use_gpu: bool = False,
        force_gpu: bool = False,
    ) -> Any:
        """The same session throughout one test."""
        if self._cached and self._cached[1] != (graph, config, force_gpu):
            raise ValueError("The cached session has another graph, config or force_gpu.")
        return _as_defaults(self._shared_session(graph, config, force_gpu), use_gpu, force_gpu)

    def test_session(
        self,
        graph: Graph | None = None,
        config: Any = None,
        use_gpu: bool = False,
        force_gpu: bool = False,
    ) -> Any:
        if self._testMethodName == "test_session":
            self.skipTest("Not a test.")
        if graph is not None:
            return self.session(graph, config, use_gpu, force_gpu)
        return _as_defaults(self._shared_session(None, config, force_gpu), use_gpu, force_gpu)

    test_session.__test__ = False  # type: ignore[attr-defined]
