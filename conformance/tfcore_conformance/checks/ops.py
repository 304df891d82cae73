"""Every op over its domain: the backend against the reference, and that against other judges."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from tfcore.graph import dtypes, static
from tfcore.graph.errors import OpError
from tfcore.graph.folding import static_contents
from tfcore.graph.opdef import Op
from tfcore.ops.families import Binary, Unary
from tfcore.plugin import Gap
from tfcore_conformance import arrays, op_cases
from tfcore_conformance.checks.base import Check, in_rotating_ways
from tfcore_conformance.comparing import compare
from tfcore_conformance.drawing import Drawer, Scale, Slot
from tfcore_conformance.op_cases import Built, OpCase, Outcome
from tfcore_conformance.subject import REFERENCE, Subject
from tfcore_conformance.verdicts import Disagreement, Skipped, Unsuitable

_SCALES: list[Scale] = ["vector", "small", "vector", "small", "small"]


class OpTypeCheck(Check):
    def __init__(self, op_type: type[Op]) -> None:
        super().__init__(op_type.type_name)
        self.op_type = op_type
        self.dtypes = op_cases.dtypes_of(op_type)

    def valid_slots(self, turn: int) -> list[Slot]:
        """Each dtype once, and the main one at every scale."""
        main, other = self.dtypes[0], self.dtypes[turn % len(self.dtypes)]
        slots = [Slot(main, "vector"), Slot(main), Slot(other, "large"), Slot(other, "empty")]
        for at, dtype in enumerate(self.dtypes[1:], turn):
            slots.append(Slot(dtype, _SCALES[at % len(_SCALES)]))
        return slots

    def index_slots(self) -> list[Slot]:
        """Examples with an index out of range, if the domain draws indices at all."""
        for choose in (lambda most: most, lambda most: (most + 1) // 2):
            draw = Drawer(Slot(self.dtypes[0]), choose)
            draw.spoils_indices = True
            try:
                with np.errstate(all="ignore"):
                    self.op_type.domain(draw)
            except Exception:
                continue  # The valid slots report a domain that raises.
            if draw.has_spoiled_indices:
                return [Slot(self.dtypes[0], variant="bad indices")] * 3
        return []

    def draw(self, draw: Drawer) -> OpCase:
        draw.spoils_indices = draw.slot.variant == "bad indices"
        case = op_cases.draw_case(self.op_type, draw)
        if draw.spoils_indices and not draw.has_spoiled_indices:
            raise Unsuitable
        return _spoil_shapes(case, draw) if draw.slot.variant == "bad shapes" else case

    def parts(self, case: OpCase) -> Iterator[OpCase]:
        if isinstance(case.op, (Unary, Binary)) and not case.spoiled:
            yield from map(case.fully_known().with_arrays, arrays.halves(case.arrays))


def _spoil_shapes(case: OpCase, draw: Drawer) -> OpCase:
    """Give one input another shape, or other contents if they decide shapes."""
    flat = case.arrays
    at = draw.integer(0, len(flat) - 1)
    array, argument = flat[at], list(case.arguments())[at][0]
    decides_shapes = argument.name in case.op.value_inputs and array.dtype.kind == "i"
    if decides_shapes and array.size and draw.integer(0, 2):
        flat[at] = array.copy()
        flat[at].flat[draw.integer(0, array.size - 1)] = draw.choice([-1, 0, 9, -9])
    else:
        grown = list(array.shape or [1])
        grown[draw.integer(0, len(grown) - 1)] += 1
        shape = draw.choice([grown, grown, array.shape[1:], (2, *array.shape), (*array.shape, 1)])
        filler = array if array.size else np.full(1, b"" if array.dtype == object else 1)
        flat[at] = np.resize(filler, shape).astype(array.dtype)
    unknown = [None] * len(flat)
    return replace(case.with_arrays(flat), declared=unknown, feeds_value_inputs=True, spoiled=True)


class OpCheck(OpTypeCheck):
    kind = "ops"
    can_have_gaps = True

    def slots(self, turn: int) -> list[Slot]:
        bad_shapes = [Slot(self.dtypes[0], variant="bad shapes")] * 2
        invalid = self.index_slots() + (bad_shapes if self.op_type.signature.inputs else [])
        return in_rotating_ways(self.valid_slots(turn) + invalid, turn)

    def pinned(self, gap: Gap) -> OpCase:
        return op_cases.case_of(self.op_type(**gap.attrs), gap.inputs)

    def judge(self, case: OpCase, subject: Subject, way: str) -> None:
        try:
            built = op_cases.build(case)
        except ValueError:
            if case.spoiled:
                raise Skipped("refused at build time") from None
            raise
        expected = op_cases.run(built, REFERENCE)
        got = op_cases.run(built, subject, way, case.layout)
        # State is rounded to its dtype between one run and the next.
        compare_outcomes(case, got, expected, rounds_halves_once=built.runs == 1)
        if isinstance(expected, OpError):
            if case.spoiled or case.has_bad_indices:
                return
            raise Skipped("the domain gave an example that the op refuses")
        _check_inference(built, expected)
        if not case.spoiled:
            _check_inference(op_cases.build(case.fully_known()), expected)
            _check_accuracy(case, built, expected)


def describe(outcome: Outcome) -> str:
    if isinstance(outcome, OpError):
        return f"{type(outcome).__name__} ({outcome.message.splitlines()[0][:200]})"
    return "a result"


def compare_outcomes(
    case: OpCase, got: Outcome, expected: Outcome, rounds_halves_once: bool = True
) -> None:
    if isinstance(got, OpError) or isinstance(expected, OpError):
        if type(got) is not type(expected):
            raise Disagreement("error", f"got {describe(got)}, not {describe(expected)}")
        return
    for at, (found, wanted) in enumerate(zip(got, expected, strict=True)):
        compare(
            f"result {at}",
            found,
            wanted,
            case.op.tolerance,
            magnitude=partial(op_cases.cancelling_magnitude, case, expected, at),
            signed_zeros=case.op.moves_data,
            rounds_halves_once=rounds_halves_once,
            where=not case.spoiled,
        )


def _check_inference(built: Built, results: list[np.ndarray]) -> None:
    """Nothing that build time claims may be contradicted by the run."""
    for tensor, result in zip(built.op.outputs, results):
        if result.dtype != tensor.dtype.numpy:
            raise Disagreement("static dtype", f"{tensor!r} came out as {result.dtype}")
        if not static.compatible(tensor.static_shape, result.shape):
            raise Disagreement("static shape", f"{tensor!r} came out with shape {result.shape}")
        contents = static_contents(tensor) if tensor.dtype.is_integer else None
        if contents is not None and any(
            known is not None and known != actual
            for known, actual in zip(contents.flat, result.flat, strict=True)
        ):
            raise Disagreement("static value", f"{tensor!r} was {contents}, and came out {result}")


def _check_accuracy(case: OpCase, built: Built, results: list[np.ndarray]) -> None:
    """The reference's float32 results are within the op's tolerance of its float64 ones."""
    op, single = case.op, np.dtype(np.float32)
    takes_variable = any(argument.is_ref for argument in op.signature.inputs)
    if not op.tolerance.ulps or (op.stateful and not takes_variable):
        return
    if dtypes.float32 not in built.op.type_attrs.values():
        return
    wide = [
        x.astype(np.float64) if x.dtype == single and not argument.fixed_dtype else x
        for argument, x in case.arguments()
    ]
    try:
        precise = op_cases.run(op_cases.build(case.with_arrays(wide)), REFERENCE)
    except TypeError:
        return  # The op does not take float64.
    if isinstance(precise, OpError):
        return
    for at, (result, exact) in enumerate(zip(results, precise)):
        if result.dtype == single and exact.dtype == np.float64:
            with np.errstate(all="ignore"):
                rounded = exact.astype(single)
            compare(
                f"judged by float64, the reference's result {at}",
                result,
                rounded,
                op.tolerance,
                magnitude=partial(op_cases.cancelling_magnitude, case, results, at),
                where=np.isfinite(result) & np.isfinite(rounded),
            )
