"""A tfcore backend that runs on JAX."""

from tfcore.plugin import Backend, DeviceManager, DeviceOptions, hookimpl
from tfcore_jax.device import JaxDevice


def _open(options: DeviceOptions) -> DeviceManager:
    return DeviceManager([JaxDevice() for _ in range(options.device_count.get("CPU", 1))])


@hookimpl
def tfcore_backend() -> Backend:
    return Backend(interface_version=1, open=_open)
