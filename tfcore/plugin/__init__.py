"""All that a backend sees. `docs/writing-a-backend.md` is the guide."""

from tfcore.plugin import composites, depthwise, dtypes, pooling, primitives
from tfcore.plugin.devices import (
    BackendUnavailableError,
    Device,
    DeviceManager,
    DeviceOptions,
    DeviceOptionsError,
    HostDevice,
)
from tfcore.plugin.hooks import INTERFACE_VERSION, Backend, Gap, hookimpl
from tfcore.plugin.kernels import Kernel, Kernels
from tfcore.plugin.program import Executable, Program
from tfcore.plugin.reference import HOST_KERNELS, array_kernels
from tfcore.plugin.values import PRIMITIVES, Primitive, Value, constant

__all__ = [
    "HOST_KERNELS",
    "INTERFACE_VERSION",
    "PRIMITIVES",
    "Backend",
    "BackendUnavailableError",
    "Device",
    "DeviceManager",
    "DeviceOptions",
    "DeviceOptionsError",
    "Executable",
    "Gap",
    "HostDevice",
    "Kernel",
    "Kernels",
    "Primitive",
    "Program",
    "Value",
    "array_kernels",
    "composites",
    "constant",
    "depthwise",
    "dtypes",
    "hookimpl",
    "pooling",
    "primitives",
]
