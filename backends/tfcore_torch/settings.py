"""PyTorch's process-wide settings, changed for the length of one kernel call."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch

_lock = threading.RLock()


@contextmanager
def overridden(device_type: str, settings: Mapping[tuple[Any, str], Any]) -> Iterator[None]:
    """`settings` maps (owner, attribute) to a value. A caller's autocast is suspended too."""
    with _lock, torch.autocast(device_type, enabled=False):
        found = {key: old for key, new in settings.items() if (old := getattr(*key)) != new}
        try:
            for key in found:
                setattr(*key, settings[key])
            yield
        finally:
            for key, old in found.items():
                setattr(*key, old)
