"""The pluggy hook through which a backend announces itself."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pluggy

from tfcore.plugin.devices import DeviceManager, DeviceOptions
from tfcore.plugin.dtypes import ANY, Dtypes

# Raised whenever a backend written for the last value could stop working.
INTERFACE_VERSION = 1

hookspec = pluggy.HookspecMarker("tfcore")
hookimpl = pluggy.HookimplMarker("tfcore")


@dataclass(frozen=True)
class Gap:
    """An op or primitive that the backend is known to get wrong, on `dtypes`.

    The conformance suite passes over those. It runs the example that `inputs` (numpy arrays) and
    `attrs` pin instead, and fails if that comes out right, so a gap cannot outlive its cause.
    """

    name: str
    reason: str
    inputs: Sequence[Any]
    attrs: Mapping[str, Any] = field(default_factory=dict)
    dtypes: Dtypes = ANY


@dataclass(frozen=True)
class Backend:
    """`interface_version` is the `INTERFACE_VERSION` that the backend was written for.

    A candidate for the default GPU backend is opened only if `finds_gpu` says yes. That should be
    quick, and raise BackendUnavailableError for a GPU that is there but cannot be used.
    """

    interface_version: int
    open: Callable[[DeviceOptions], DeviceManager]
    gaps: Sequence[Gap] = ()
    finds_gpu: Callable[[], bool] | None = None


@hookspec(firstresult=True)
def tfcore_backend() -> Backend:
    """Describe the backend. If it cannot run, this or `open` raises BackendUnavailableError."""
    raise NotImplementedError
