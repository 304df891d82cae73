"""Where tfcore knowingly departs from an outside judge, and why. `docs/support.md` lists these."""

from collections.abc import Iterator
from typing import NamedTuple

from tfcore_conformance.differences import arrays, maths, networks, tensorflow2
from tfcore_conformance.differences.base import Difference
from tfcore_conformance.op_cases import OpCase


class NotTheDerivative(NamedTuple):
    from_order: int
    reason: str


# Gradients that follow TensorFlow where it does not follow calculus.
NOT_THE_DERIVATIVE: dict[str, NotTheDerivative] = {
    **dict.fromkeys(
        ("DynamicStitch", "TensorScatterUpdate"),
        NotTheDerivative(1, "Of rows with equal indices, the overwritten ones get a gradient too."),
    ),
    "Cholesky": NotTheDerivative(1, "It is made symmetric, though only one triangle is read."),
}


DIFFERENCES = [x for group in (arrays, maths, networks, tensorflow2) for x in group.DIFFERENCES]


def differences_for(case: OpCase, kind: str, aspect: str, version: str) -> Iterator[Difference]:
    for difference in DIFFERENCES:
        if (
            case.op.type_name in difference.ops.split()
            and (kind, aspect) == (difference.kind, difference.aspect)
            and version.startswith(difference.version)
            and difference.applies_to(case)
        ):
            yield difference
