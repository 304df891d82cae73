"""One use of an op: drawn from its domain, built into a graph and run."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tfcore.graph import dtypes, static
from tfcore.graph.constant import constant
from tfcore.graph.dtypes import DType, as_dtype
from tfcore.graph.errors import OpError
from tfcore.graph.graph import Graph
from tfcore.graph.literals import to_array
from tfcore.graph.opdef import Op
from tfcore.graph.operation import Operation
from tfcore.graph.shapes import TensorShape
from tfcore.graph.signature import Argument
from tfcore.graph.static import StaticShape
from tfcore.graph.tensor import Tensor
from tfcore.ops import basic, state
from tfcore_conformance import arrays
from tfcore_conformance.comparing import check_owned, check_unchanged, is_inexact, largest_finite
from tfcore_conformance.drawing import MOST_ELEMENTS, Drawer
from tfcore_conformance.subject import REFERENCE, Subject
from tfcore_conformance.verdicts import Unsuitable

# The results, or the error that the run ended in.
Outcome = list[np.ndarray] | OpError


@dataclass(frozen=True)
class OpCase:
    """`declared` holds each input's static shape; if it is empty they are fully known."""

    op: Op
    inputs: Sequence[Any]
    declared: Sequence[StaticShape] = ()
    feeds_value_inputs: bool = False
    layout: str = "contiguous"
    # The inputs were spoiled, so they may be refused, or lie where results are not defined.
    spoiled: bool = False
    has_bad_indices: bool = False

    def arguments(self) -> Iterator[tuple[Argument, np.ndarray]]:
        for argument, given in zip(self.op.signature.inputs, self.inputs, strict=True):
            for array in given if argument.is_list else [given]:
                yield argument, array

    @property
    def arrays(self) -> list[np.ndarray]:
        return [array for _, array in self.arguments()]

    def grouped(self, flat: Sequence[Any]) -> list[Any]:
        items = iter(flat)
        return [
            [next(items) for _ in given] if argument.is_list else next(items)
            for argument, given in zip(self.op.signature.inputs, self.inputs)
        ]

    def with_arrays(self, flat: Sequence[np.ndarray]) -> "OpCase":
        return replace(self, inputs=self.grouped(flat))

    def with_floats(self, change: Callable[[np.ndarray], Any]) -> "OpCase":
        return self.with_arrays(
            [np.asarray(change(x)) if is_inexact(x) else x for x in self.arrays]
        )

    def fully_known(self) -> "OpCase":
        return replace(self, declared=(), feeds_value_inputs=False)


def has_domain(op_type: type[Op]) -> bool:
    return getattr(op_type.domain, "__func__", None) is not vars(Op)["domain"].__func__


def dtypes_of(op_type: type[Op]) -> list[DType]:
    """The dtypes of the op's first type attribute, float32 first."""
    signature = op_type.signature
    arguments = [*signature.inputs, *signature.outputs]
    used = {argument.type_name for argument in arguments} | set(op_type.attr_types)
    options = [accepted for attr, accepted in signature.accepted.items() if attr in used]
    options += [frozenset({x.fixed_dtype}) for x in arguments if x.fixed_dtype]
    usable = [dtype for dtype in next(iter(options), ()) if dtype.is_numpy_compatible]
    return sorted(usable, key=int) or [dtypes.float32]


def case_of(op: Op, inputs: Sequence[Any]) -> OpCase:
    def as_array(value: Any, argument: Argument) -> np.ndarray:
        is_numpy = isinstance(value, (np.ndarray, np.generic)) and value.dtype.kind not in "SU"
        return np.asarray(value) if is_numpy else to_array(value, argument.fixed_dtype)

    converted = [
        [as_array(x, argument) for x in given] if argument.is_list else as_array(given, argument)
        for argument, given in zip(op.signature.inputs, inputs, strict=True)
    ]
    return OpCase(op, converted)


def draw_case(op_type: type[Op], draw: Drawer) -> OpCase:
    with np.errstate(all="ignore"):
        op, *inputs = op_type.domain(draw)
    case = case_of(op, inputs)
    sizes = [static.element_count(output.static_shape) for output in build(case).op.outputs]
    if any(size and size > MOST_ELEMENTS for size in sizes):
        raise Unsuitable
    return replace(
        case,
        declared=[_partly_known(array.shape, draw) for array in case.arrays],
        feeds_value_inputs=bool(op.value_inputs) and draw.boolean(),
        layout=draw.layout(),
        has_bad_indices=draw.has_spoiled_indices,
    )


def _partly_known(shape: tuple[int, ...], draw: Drawer) -> StaticShape:
    knowledge = draw.choice(["all", "some", "some", "none"])
    if knowledge == "some":
        return tuple(draw.choice([size, None]) for size in shape)
    return shape if knowledge == "all" else None


@dataclass
class Built:
    """A case as a graph. `results` are the op's outputs, then its variables' final values."""

    op: Operation
    inputs: list[Tensor]
    results: list[Tensor]
    feeds: dict[Tensor, np.ndarray]
    initializers: list[Operation] = field(default_factory=list)

    @property
    def graph(self) -> Graph:
        return self.op.graph

    @property
    def runs(self) -> int:
        """An op with state runs twice, to show what the first run left behind."""
        return 2 if self.op.definition.stateful else 1

    def feed(self, array: np.ndarray, shape: StaticShape) -> Tensor:
        with self.graph.as_default():
            return _placeholder(array, shape, self.feeds)


def _placeholder(array: np.ndarray, shape: StaticShape, feeds: dict[Tensor, np.ndarray]) -> Tensor:
    tensor = basic.placeholder(as_dtype(array.dtype), shape)
    feeds[tensor] = array
    return tensor


def build(case: OpCase) -> Built:
    feeds: dict[Tensor, np.ndarray] = {}
    inputs, variables, initializers = [], [], []
    with Graph().as_default() as graph:
        for at, (argument, array) in enumerate(case.arguments()):
            if argument.is_ref:
                dtype = as_dtype(array.dtype)
                variable = state.VariableV2(shape=TensorShape(array.shape), dtype=dtype)()
                initial = _placeholder(array, array.shape, feeds)
                initializers.append(state.Assign()(variable, initial).op)
                variables.append(variable)
                inputs.append(variable)
            elif argument.name in case.op.value_inputs and not case.feeds_value_inputs:
                inputs.append(constant(array))
            else:
                shape = case.declared[at] if case.declared else array.shape
                inputs.append(_placeholder(array, shape, feeds))
        op = case.op.build(*case.grouped(inputs))
        with graph.control_dependencies([op]):
            finals = [basic.identity(variable) for variable in variables]
    return Built(op, inputs, [*op.outputs, *finals], feeds, initializers)


def run(built: Built, subject: Subject, way: str = "direct", layout: str = "contiguous") -> Outcome:
    """Also holds the backend to its promises about the memory of feeds and fetches."""
    feeds = {tensor: arrays.laid_out(array, layout) for tensor, array in built.feeds.items()}
    fetched = []
    with subject.session(built.graph, way) as session:
        if built.initializers:
            session.run(built.initializers, feeds)
        try:
            for _ in range(built.runs):
                fetched += session.run([built.op, *built.results], feeds)[1:]
        except OpError as error:
            return error
    for tensor, array in feeds.items():
        check_unchanged(f"the feed for {tensor.name}", array, built.feeds[tensor])
    results = [np.array(x, object) if isinstance(x, bytes) else np.asarray(x) for x in fetched]
    check_owned(results, list(feeds.values()))
    return results


def cancelling_magnitude(case: OpCase, expected: list[np.ndarray], at: int) -> Any:
    """The size of the terms that result `at` is made from, as `Tolerance.cancels` defines it."""
    largest = largest_finite(*case.arrays, expected[at])
    absolute = case.with_floats(lambda array: np.abs(array).astype(array.dtype))
    outcome = run(build(absolute), REFERENCE)
    if isinstance(outcome, OpError) or outcome[at].shape != expected[at].shape:
        return largest
    sizes = np.abs(outcome[at]).astype(np.float64)
    if expected[at].dtype == np.float16:
        # The sum of magnitudes can overflow where the sum itself does not.
        sizes = np.minimum(sizes, float(np.finfo(np.float16).max))
    return np.fmax(np.where(np.isfinite(sizes), sizes, 0), largest)
