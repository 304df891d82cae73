"""What is being judged, and the ways in which it can be run."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from tfcore.graph.graph import Graph
from tfcore.plugin import Device, DeviceManager, DeviceOptions
from tfcore.runtime.backends import open_backend
from tfcore.runtime.session import Session
from tfcore.runtime.state import Mode
from tfcore_conformance.oracle import Oracle


class Way(NamedTuple):
    mode: Mode
    optional_kernels: bool


WAYS = {
    "direct": Way("direct", True),
    "compiled": Way("compiled", True),
    "minimal": Way("direct", False),
    # Starts direct, and compiles what keeps coming.
    "auto": Way("auto", True),
}


@dataclass(frozen=True)
class Subject:
    backend: str
    oracle: Oracle | None = None

    def session(self, graph: Graph, way: str) -> Session:
        mode, optional = WAYS[way]
        return Session(graph=graph, backend=self.backend, mode=mode, optional_kernels=optional)

    def manager(self, options: DeviceOptions | None = None) -> DeviceManager:
        return open_backend(self.backend, options or DeviceOptions()).manager

    @contextmanager
    def device(self) -> Iterator[Device]:
        """The device that a Session would prefer."""
        with closing(self.manager()) as manager:
            yield min(manager.devices, key=lambda device: device.type == "CPU")


REFERENCE = Subject("numpy")
