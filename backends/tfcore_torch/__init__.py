"""The torch backend: PyTorch's tensors, on CUDA where there is a card and else on the CPU."""

import logging
from functools import cache
from importlib.util import find_spec

from tfcore.plugin import Backend, BackendUnavailableError, DeviceManager, DeviceOptions, hookimpl
from tfcore_cuda import detection


@cache
def _can_use_cards() -> bool:
    import torch

    try:
        if not detection.has_card():
            return False
        if not torch.cuda.is_available():
            raise BackendUnavailableError(
                f"there is an NVIDIA card, but PyTorch {torch.__version__} cannot use it"
            )
    except BackendUnavailableError as error:
        logging.getLogger("tensorflow").warning("Backend 'torch' has only the CPU: %s.", error)
        return False
    return True


def _open(options: DeviceOptions) -> DeviceManager:
    if find_spec("torch") is None:
        raise BackendUnavailableError("PyTorch is not installed (the extra is torch)")
    from tfcore_cuda.manager import CudaDeviceManager
    from tfcore_torch.devices import TorchCpu, TorchGpu

    if options.device_count.get("GPU") != 0 and _can_use_cards():
        return CudaDeviceManager(options, TorchGpu)
    return DeviceManager([TorchCpu() for _ in range(options.device_count.get("CPU", 1))])


@hookimpl
def tfcore_backend() -> Backend:
    return Backend(interface_version=1, open=_open, finds_gpu=detection.has_card)
