"""Choose the cards that a Session's options ask for, and put CPUs beside them."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tfcore.plugin import Device, DeviceManager, DeviceOptions, DeviceOptionsError
from tfcore_cuda import detection
from tfcore_cuda.device import CudaDevice, Settings
from tfcore_cuda.philox import random_bits_launch
from tfcore_llvm import LlvmDeviceManager

if TYPE_CHECKING:
    from tfcore_cuda.driver import Card


def open_card(ordinal: int) -> "Card":
    # The driver's bindings are there only beside a CUDA build of an array library.
    from tfcore_cuda import driver

    return driver.open_card(ordinal)


def chosen_cards(options: DeviceOptions) -> Sequence[int]:
    wanted = options.device_count.get("GPU")
    count = 0 if wanted == 0 else detection.count_cards()
    listed = options.visible_devices
    if not count:
        return []
    if len(set(listed)) < len(listed) or not set(listed) <= set(range(count)):
        raise DeviceOptionsError(
            f"visible_device_list must name different cards from 0 to {count - 1}, "
            f"but names {', '.join(map(str, listed))}."
        )
    return (listed or range(count))[:wanted]


class CudaDeviceManager(DeviceManager):
    """The CPUs are those of the llvm backend."""

    def __init__(
        self,
        options: DeviceOptions,
        new_device: Callable[["Card", float, Settings], CudaDevice],
    ) -> None:
        settings, fraction = Settings.from_environment(), options.memory_fraction
        if fraction < 0:
            raise DeviceOptionsError(f"per_process_gpu_memory_fraction is negative: {fraction}")
        self._cpus = LlvmDeviceManager(options)
        cards = map(open_card, chosen_cards(options))
        self._gpus = [new_device(card, min(fraction, 1), settings) for card in cards]
        super().__init__([*self._cpus.devices, *self._gpus])
        for gpu in self._gpus[:1]:
            _try_out(gpu)

    def transfer(self, array: Any, source: Device, target: Device) -> Any:
        if isinstance(source, CudaDevice) and isinstance(target, CudaDevice):
            return target.from_peer(array, source)
        # These devices need no `running()` around a copy.
        return target.from_host(source.to_host(array))

    def close(self) -> None:
        self._cpus.close()
        for gpu in self._gpus:
            gpu.close()


_known_to_work: set[tuple[type, "Card"]] = set()


def _try_out(gpu: CudaDevice) -> None:
    """Fail now, and not in the middle of a run, if a library is missing or lacks this card."""
    if (type(gpu), gpu.card) in _known_to_work:
        return
    with gpu.running():
        gpu.card.load([random_bits_launch(1)])
        gpu.card.prepare_blas()
        x = gpu.from_host(np.ones(1, np.float32))
        gpu.to_host(x + x)
    _known_to_work.add((type(gpu), gpu.card))
