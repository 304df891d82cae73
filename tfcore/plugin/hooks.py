"""The pluggy hook through which a backend announces itself."""

from collections.abc import Callable
from dataclasses import dataclass

import pluggy

from tfcore.plugin.devices import DeviceManager, DeviceOptions

# Raised whenever a backend written for the last value could stop working.
INTERFACE_VERSION = 1

hookspec = pluggy.HookspecMarker("tfcore")
hookimpl = pluggy.HookimplMarker("tfcore")


@dataclass(frozen=True)
class Backend:
    """`interface_version` is the `INTERFACE_VERSION` that the backend was written for."""

    interface_version: int
    open: Callable[[DeviceOptions], DeviceManager]


@hookspec(firstresult=True)
def tfcore_backend() -> Backend:
    """Describe the backend. If it cannot run, this or `open` raises BackendUnavailableError."""
    raise NotImplementedError
