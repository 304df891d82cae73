"""The same cases in a real TensorFlow. Backends share lowering rules, so all could be wrong."""

from abc import abstractmethod
from dataclasses import replace
from functools import partial

import numpy as np

from tfcore.graph import dtypes, static
from tfcore.graph.domain import Tolerance
from tfcore.graph.errors import OpError
from tfcore.graph.signature import Argument
from tfcore.ops import autodiff
from tfcore_conformance import op_cases
from tfcore_conformance.checks import gradients
from tfcore_conformance.checks.base import in_rotating_ways
from tfcore_conformance.checks.ops import OpTypeCheck, compare_outcomes, describe
from tfcore_conformance.comparing import compare, largest_finite
from tfcore_conformance.differences import differences_for
from tfcore_conformance.drawing import Drawer, Slot
from tfcore_conformance.op_cases import OpCase
from tfcore_conformance.oracle import Oracle
from tfcore_conformance.subject import REFERENCE, Subject
from tfcore_conformance.verdicts import Disagreement, Skipped, Unsuitable

_SAME_DERIVATIVE = Tolerance(
    4096, "the formulas may differ, and a wrong one is off by far more", floor=1, cancels=True
)


class _AgainstTensorFlow(OpTypeCheck):
    def judge(self, case: OpCase, subject: Subject, way: str) -> None:
        assert subject.oracle
        try:
            self.compare_with(subject.oracle, case, subject, way)
        except Disagreement as found:
            known = next(
                differences_for(case, self.kind, found.aspect, subject.oracle.version), None
            )
            if known is None:
                raise
            if known.values is None:
                raise Skipped(f"known difference: {known.reason}") from None
            self.judge(known.without_cause(case), subject, way)

    @abstractmethod
    def compare_with(self, oracle: Oracle, case: OpCase, subject: Subject, way: str) -> None: ...


class OracleCheck(_AgainstTensorFlow):
    kind = "oracle"

    def slots(self, turn: int) -> list[Slot]:
        return in_rotating_ways(self.valid_slots(turn) + self.index_slots(), turn)

    def compare_with(self, oracle: Oracle, case: OpCase, subject: Subject, way: str) -> None:
        built = op_cases.build(case)
        answer = oracle.ask(built, built.graph.as_graph_def().SerializeToString(), built.results)
        got = op_cases.run(built, subject, way, case.layout)
        # TensorFlow rounds to 16 bits after every step.
        compare_outcomes(case, got, answer.outcome, rounds_halves_once=False)
        for tensor, theirs in zip(built.op.outputs, answer.static_shapes):
            ours = tensor.static_shape
            if not static.compatible(ours, theirs) or static.merge(ours, theirs) != ours:
                problem = f"TensorFlow infers {static.show(theirs)} for {tensor!r}"
                raise Disagreement("static shape", problem)


class OracleGradientCheck(_AgainstTensorFlow):
    """This sees what finite differences cannot: ties, kinks, complex numbers and None."""

    kind = "oracle-gradients"

    def slots(self, turn: int) -> list[Slot]:
        real = dtypes.float64 if dtypes.float64 in self.dtypes else dtypes.float32
        slots = [Slot(real), Slot(real, variant="ties"), Slot(real, "vector", variant="ties")]
        if dtypes.complex128 in self.dtypes:
            slots.append(Slot(dtypes.complex128))
        return in_rotating_ways(slots, turn)

    def draw(self, draw: Drawer) -> OpCase:
        draw.smooth_interval = (-3, 3)
        draw.has_ties = draw.slot.variant == "ties"
        case = op_cases.draw_case(self.op_type, draw)
        # Many of TensorFlow's gradients take only int32 axes and sizes.
        narrowed = [
            x.astype(np.int32) if x.dtype == np.int64 and _may_be_int32(case, argument) else x
            for argument, x in case.arguments()
        ]
        return replace(case.with_arrays(narrowed), declared=())

    def compare_with(self, oracle: Oracle, case: OpCase, subject: Subject, way: str) -> None:
        built = op_cases.build(case)
        if isinstance(op_cases.run(built, REFERENCE), OpError):
            raise Unsuitable
        ys = gradients.differentiated_outputs(built)
        xs = [x for x in built.inputs if autodiff.is_differentiable(x)]
        if not (ys and xs):
            raise Skipped("no float input and output")
        weights = gradients.add_weights(built, ys)
        answer = oracle.ask(built, built.graph.as_graph_def().SerializeToString(), ys, xs, weights)
        if isinstance(answer.outcome, OpError):
            raise Skipped(f"TensorFlow's gradient raises {describe(answer.outcome).split()[0]}")
        try:
            ours = gradients.differentiate(built, ys, xs, weights).gradients
        except NotImplementedError as error:
            raise Disagreement("none", str(error)) from None
        present = [gradient is not None for gradient in ours]
        if present != answer.present:
            raise Disagreement("none", f"inputs with a gradient: {present}, not {answer.present}")
        wanted = [gradient for gradient in ours if gradient is not None]
        (got,) = gradients.evaluate(built, wanted, [built.feeds], subject, way)
        for at, (found, expected) in enumerate(zip(got, answer.outcome)):
            compare(
                f"gradient {at}",
                found,
                expected,
                _SAME_DERIVATIVE,
                magnitude=partial(largest_finite, expected),
                # At a pole, or outside the function's domain, no value is right.
                where=np.isfinite(expected),
            )


def _may_be_int32(case: OpCase, argument: Argument) -> bool:
    return case.op.signature.accepted.get(argument.type_name) == dtypes.INDICES
