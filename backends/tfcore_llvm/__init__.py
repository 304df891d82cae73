"""The numpy backend: the reference kernels, run one at a time."""

from tfcore.plugin import Backend, DeviceManager, DeviceOptions, HostDevice, hookimpl


def _open(options: DeviceOptions) -> DeviceManager:
    return DeviceManager([HostDevice() for _ in range(options.device_count.get("CPU", 1))])


@hookimpl
def tfcore_backend() -> Backend:
    return Backend(interface_version=1, open=_open)
