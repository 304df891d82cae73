"""The cupy backend on simulated cards."""

import sys
from contextlib import contextmanager

import pytest

import tfcore_cupy
from gpu import strict_cupy
from gpu.simulated_card import SimulatedCard
from tfcore_cuda import detection, manager


@contextmanager
def simulated_cards(count):
    cards = [SimulatedCard(ordinal) for ordinal in range(count)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(detection, "count_cards", lambda: count)
        patch.setattr(manager, "open_card", cards.__getitem__)
        patch.setattr(tfcore_cupy, "find_spec", lambda name: strict_cupy)
        patch.setitem(sys.modules, "cupy", strict_cupy)
        real = sys.modules.pop("tfcore_cupy.device", None)
        try:
            yield cards
        finally:
            sys.modules.pop("tfcore_cupy.device", None)
            if real:
                sys.modules["tfcore_cupy.device"] = real
