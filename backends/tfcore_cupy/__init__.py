"""The cupy backend: CuPy's arrays, and generated CUDA for the programs that repeat."""

from importlib.util import find_spec

from tfcore.plugin import Backend, BackendUnavailableError, DeviceManager, DeviceOptions, hookimpl
from tfcore_cuda import detection


def _open(options: DeviceOptions) -> DeviceManager:
    if find_spec("cupy") is None:
        raise BackendUnavailableError("CuPy is not installed (the extra is cuda12 or cuda13)")
    if not detection.has_card():
        raise BackendUnavailableError("there is no NVIDIA card")
    from tfcore_cuda.manager import CudaDeviceManager
    from tfcore_cupy.device import CupyDevice

    return CudaDeviceManager(options, CupyDevice)


@hookimpl
def tfcore_backend() -> Backend:
    return Backend(interface_version=1, open=_open, finds_gpu=detection.has_card)
