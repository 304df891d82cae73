"""Find out whether there is a card, without importing any array library."""

import ctypes
import os
import sys
from functools import cache
from pathlib import Path

from tfcore.plugin import BackendUnavailableError

_NO_DEVICE = 100
_PCI_DEVICES = Path("/sys/bus/pci/devices")
_NVIDIA, _DISPLAY_CONTROLLER = "0x10de", "0x03"


@cache
def _is_plugged_in() -> bool:
    return any(
        vendor.read_text().startswith(_NVIDIA)
        and vendor.with_name("class").read_text().startswith(_DISPLAY_CONTROLLER)
        for vendor in _PCI_DEVICES.glob("*/vendor")
    )


@cache
def _driver() -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return None


def count_cards() -> int:
    """How many cards CUDA shows. Raises if there is one that the driver cannot reach."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return 0
    driver, count = _driver(), ctypes.c_int()
    if driver is None:
        problem = "its driver's library cannot be loaded"
    else:
        status = driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count))
        if not status or (status == _NO_DEVICE and "CUDA_VISIBLE_DEVICES" in os.environ):
            return count.value
        name = ctypes.c_char_p()
        driver.cuGetErrorName(status, ctypes.byref(name))
        problem = f"its driver answers {name.value.decode() if name.value else status}"
    if _is_plugged_in() or Path("/dev/nvidiactl").exists():
        raise BackendUnavailableError(f"there is an NVIDIA card, but {problem}")
    return 0


def has_card() -> bool:
    return count_cards() > 0
