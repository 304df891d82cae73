"""Where tfcore knowingly departs from an outside judge, and why. `docs/support.md` lists these."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tfcore_conformance.comparing import is_inexact, widened
from tfcore_conformance.op_cases import OpCase


class NotTheDerivative(NamedTuple):
    from_order: int
    reason: str


# Gradients that follow TensorFlow where it does not follow calculus.
NOT_THE_DERIVATIVE: dict[str, NotTheDerivative] = {}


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


DIFFERENCES = [
    Difference(
        "Maximum Minimum Max Min",
        "NaN always wins. In TensorFlow that depends on the operands' order and position.",
        values=np.isnan,
    ),
]


def differences_for(case: OpCase, kind: str, aspect: str, version: str) -> Iterator[Difference]:
    for difference in DIFFERENCES:
        if (
            case.op.type_name in difference.ops.split()
            and (kind, aspect) == (difference.kind, difference.aspect)
            and version.startswith(difference.version)
            and difference.applies_to(case)
        ):
            yield difference
