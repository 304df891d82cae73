"""Every primitive on every dtype: the backend against the reference, and that against Python."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from tfcore.compiler import pipeline
from tfcore.compiler.binding import Target
from tfcore.compiler.rewriting import copy_of
from tfcore.graph.domain import EXACT, ROUNDED, SUMMED, Tolerance
from tfcore.graph.dtypes import DType, as_dtype
from tfcore.plugin import (
    PRIMITIVES,
    Device,
    Gap,
    HostDevice,
    Program,
    Value,
    composites,
    depthwise,
    dtypes,
    pooling,
)
from tfcore.plugin import primitives as prim
from tfcore.plugin.values import program_input
from tfcore_conformance import arrays, models
from tfcore_conformance.checks.base import Check, in_rotating_ways
from tfcore_conformance.comparing import check_owned, check_unchanged, compare, is_inexact
from tfcore_conformance.drawing import Drawer, Slot
from tfcore_conformance.primitive_domains import DOMAINS
from tfcore_conformance.subject import WAYS, Subject
from tfcore_conformance.verdicts import Skipped, Unsuitable

_MOST_MODELLED_ELEMENTS = 2000
# The models of primitives on images visit many windows for each element.
_MOST_MODELLED_PIXELS = 150
_SUMS = ("matmul", "convolution", "depthwise", "average_pool", "max_pool_gradient")
_KINDS = {
    "reduce": ["max", "sum", "min", "prod"],
    "scatter": ["sum", "replace", "max", "min", "prod"],
    "cumulate": ["sum", "prod"],
}
# Where the function that makes a primitive's node differs from its kernel in name or arguments.
_BUILDERS: dict[str, Callable[..., Value]] = {
    "copy": copy_of,
    "complex": prim.make_complex,
    "pad": lambda x, fill, widths: prim.pad(x, widths, fill),
    "concatenate": lambda *pieces, axis: prim.concatenate(pieces, axis),
    "depthwise_convolution": depthwise.convolution,
    "depthwise_filter_gradient": depthwise.convolution_filter_gradient,
    "depthwise_input_gradient": depthwise.convolution_input_gradient,
}
_FUNCTIONS = {"power", "exp", "expm1", "log", "log1p", "tanh", "sin", "cos", "sigmoid"}
_COMPLEX_FUNCTION = Tolerance(64, "made from real functions, whose errors add up", floor=1)


@dataclass(frozen=True)
class PrimitiveCase:
    """The arguments of one kernel call."""

    inputs: Sequence[np.ndarray]
    attrs: dict[str, Any] = field(default_factory=dict)
    layout: str = "contiguous"


class PrimitiveCheck(Check):
    kind = "primitives"
    can_have_gaps = True

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.primitive = PRIMITIVES[name]
        self.dtypes = sorted(map(as_dtype, self.primitive.dtypes), key=int)

    def slots(self, turn: int) -> list[Slot]:
        if self.name in ("cast", "bitcast"):
            pairs = [(a, b) for a in self.dtypes for b in self.dtypes if self._converts(a, b)]
            return _in_both_ways([Slot(a, variant=b.name) for a, b in pairs])
        main, other = self.dtypes[0], self.dtypes[turn % len(self.dtypes)]
        if self.primitive.kind == "elementwise":
            edges = [Slot(dtype, variant="edges") for dtype in self.dtypes]
            shapes = [Slot(main, variant="scalar"), Slot(main, "vector"), Slot(other, "large")]
            return _in_both_ways(edges + shapes) + in_rotating_ways([Slot(other)] * 2, turn)
        often, once = [], []
        for variant in _KINDS.get(self.name, [""]):
            often += [Slot(main, scale, variant=variant) for scale in ("vector", "small", "large")]
            once += [
                Slot(dtype, "small" if (turn + at) % 3 else "vector", variant=variant)
                for at, dtype in enumerate(self.dtypes[1:])
                if _combines(variant, dtype.numpy)
            ]
        if self.name in _KINDS:
            return _in_both_ways(often) + in_rotating_ways(once, turn)
        return _in_both_ways(often + often[:2]) + in_rotating_ways(once, turn)

    def _converts(self, source: DType, target: DType) -> bool:
        """Whether a kernel is ever asked for this, and not for two conversions in turn."""
        if self.name == "bitcast":
            return source is not target and source.size == target.size
        value = prim.cast(operand := program_input((1,), source.numpy), target.numpy)
        return value.primitive is prim.CAST and value.inputs[0] is operand

    def draw(self, draw: Drawer) -> PrimitiveCase:
        draw.allows_long_vectors = True
        inputs, attrs = DOMAINS[self.name](draw)
        case = PrimitiveCase([np.asarray(array) for array in inputs], attrs, draw.layout())
        if all(value.primitive is not self.primitive for value in self._program(case).values):
            raise Unsuitable
        return case

    def parts(self, case: PrimitiveCase) -> Iterator[PrimitiveCase]:
        if self.primitive.kind == "elementwise":
            yield from (replace(case, inputs=half) for half in arrays.halves(case.inputs))

    def pinned(self, gap: Gap) -> PrimitiveCase:
        return PrimitiveCase([np.asarray(array) for array in gap.inputs], dict(gap.attrs))

    def _program(self, case: PrimitiveCase) -> Program:
        builder = (vars(pooling) | vars(composites) | vars(prim) | _BUILDERS)[self.name]
        inputs = [program_input(array.shape, array.dtype) for array in case.inputs]
        return Program(inputs, [builder(*inputs, **case.attrs)])

    def judge(self, case: PrimitiveCase, subject: Subject, way: str) -> None:
        program = self._program(case)
        reference = partial(_run, program, HostDevice(), "direct")
        # A second call, on other data, shows whether the first left anything behind.
        others = [array[::-1] if array.ndim else array for array in case.inputs]
        calls = [list(case.inputs), others]
        with subject.device() as device:
            if not {value.dtype for value in program.values} <= device.dtypes:
                raise Skipped("the device leaves the dtype to the host")
            found = _run(program, device, way, calls, case.layout)
        expected = reference(calls)
        for inputs, got, wanted in zip(calls, found, expected):
            self._compare("the result", replace(case, inputs=inputs), got, wanted, reference)
        (result,) = program.outputs
        most = _MOST_MODELLED_PIXELS if "strides" in case.attrs else _MOST_MODELLED_ELEMENTS
        if max(result.size, *(array.size for array in case.inputs), 0) <= most:
            modelled = models.evaluate(self.name, result.shape, result.dtype, calls[0], case.attrs)
            what = "judged by plain Python, the reference's result"
            self._compare(what, case, expected[0], modelled, reference)

    def _compare(
        self, what: str, case: PrimitiveCase, got: np.ndarray, expected: np.ndarray, reference: Any
    ) -> None:
        def magnitude() -> np.ndarray:
            sizes = [np.abs(x).astype(x.dtype) if is_inexact(x) else x for x in case.inputs]
            if self.name == "max_pool_gradient":
                sizes[:2] = case.inputs[:2]
            return np.abs(reference([sizes])[0])

        tolerance = self._tolerance(case, expected.dtype)
        picks_a_zero = self.name in ("maximum", "minimum") or case.attrs.get("kind") in (
            "max",
            "min",
        )
        compare(
            what,
            got,
            expected,
            tolerance,
            magnitude=magnitude,
            signed_zeros=tolerance is EXACT and not picks_a_zero,
            where=self._where_defined(case, expected.dtype),
        )

    def _tolerance(self, case: PrimitiveCase, dtype: np.dtype) -> Tolerance:
        if self.name.startswith(_SUMS) or case.attrs.get("kind") in ("sum", "prod"):
            return SUMMED
        if self.name in _FUNCTIONS:
            return _COMPLEX_FUNCTION if dtype in dtypes.COMPLEX else ROUNDED
        is_rounded = dtype in dtypes.COMPLEX and self.name in ("multiply", "divide", "sqrt")
        return ROUNDED if is_rounded else EXACT

    def _where_defined(self, case: PrimitiveCase, dtype: np.dtype) -> Any:
        """False where the primitive's contract allows any value."""
        if self.name in ("divide", "remainder") and dtype in dtypes.INTEGERS:
            return case.inputs[1] != 0
        if self.name == "power" and dtype in dtypes.COMPLEX:
            return case.inputs[0] != 0
        if self.name == "cast" and dtype in dtypes.INTEGERS and is_inexact(case.inputs[0]):
            whole, limits = np.trunc(case.inputs[0].astype(np.float64)), np.iinfo(dtype)
            return (whole >= float(limits.min)) & (whole < float(limits.max + 1))
        return True


def _combines(kind: str, dtype: np.dtype) -> bool:
    if kind in ("max", "min"):
        return dtype in dtypes.REALS | dtypes.BOOL
    return kind not in ("sum", "prod") or dtype in dtypes.NUMBERS


def _in_both_ways(slots: list[Slot]) -> list[Slot]:
    return [replace(slot, way=way) for slot in slots for way in ("direct", "compiled")]


def executable_for(program: Program, device: Device, way: str) -> Any:
    mode, optional_kernels = WAYS[way]
    target = Target(device, optional_kernels, lambda value: None)
    return (pipeline.compiled if mode == "compiled" else pipeline.direct)(program, target)


def _run(
    program: Program,
    device: Device,
    way: str,
    calls: list[list[np.ndarray]],
    layout: str = "contiguous",
) -> list[np.ndarray]:
    """One result for each call. They are read only after the last call, as a Session's may be."""
    executable = executable_for(program, device, way)
    originals = [array for inputs in calls for array in inputs]
    fed = [[arrays.laid_out(array, layout) for array in inputs] for inputs in calls]
    with device.running():
        placed = [list(map(device.from_host, inputs)) for inputs in fed]
    outputs = [executable(list(inputs))[0] for inputs in placed]
    with device.running():
        results = [device.to_host(output) for output in outputs]
        operands = [device.to_host(array) for inputs in placed for array in inputs]
    for operand, original in zip(operands, originals):
        check_unchanged("an operand", operand, original)
    check_owned(results, [array for inputs in fed for array in inputs])
    return results
