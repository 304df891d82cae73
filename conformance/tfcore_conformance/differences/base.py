"""The form of a known difference."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tfcore_conformance.comparing import is_inexact, widened
from tfcore_conformance.op_cases import OpCase


@dataclass(frozen=True)
class Difference:
    """A disagreement with TensorFlow, about `aspect`, in the checks of `kind` on `ops`.

    It is excused in the cases that `when` picks. If `values` marks the input elements to blame,
    the case must still agree once those are replaced. `version` is how TensorFlow's starts.
    """

    ops: str
    reason: str
    when: Callable[[OpCase], Any] = lambda case: True
    values: Callable[[np.ndarray], Any] | None = None
    aspect: str = "value"
    kind: str = "oracle"
    version: str = ""

    def without_cause(self, case: OpCase) -> OpCase:
        def replaced(array: np.ndarray) -> np.ndarray:
            assert self.values
            with np.errstate(all="ignore"):
                return np.where(self.values(widened(array)), np.array(0.75, array.dtype), array)

        return case.with_floats(replaced)

    def applies_to(self, case: OpCase) -> bool:
        if not self.when(case):
            return False
        with np.errstate(all="ignore"):
            floats = map(widened, filter(is_inexact, case.arrays))
            return self.values is None or any(np.any(self.values(array)) for array in floats)


def is_channels_first(case: OpCase) -> bool:
    return case.op.attrs()["data_format"].startswith("NC")
