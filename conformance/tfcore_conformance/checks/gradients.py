"""Gradients of the first and second order, against finite differences on the reference."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tfcore.graph import dtypes
from tfcore.graph.conversion import convert_to_tensor
from tfcore.graph.errors import OpError
from tfcore.graph.opdef import Op, no_gradient
from tfcore.graph.tensor import Tensor
from tfcore.ops import autodiff
from tfcore_conformance import op_cases
from tfcore_conformance.checks.ops import OpTypeCheck
from tfcore_conformance.differences import NOT_THE_DERIVATIVE
from tfcore_conformance.drawing import Drawer, Slot
from tfcore_conformance.op_cases import Built, OpCase
from tfcore_conformance.subject import REFERENCE, Subject
from tfcore_conformance.verdicts import Disagreement, Skipped, Unsuitable

# Every elementwise function is finite on at least one of these.
_INTERVALS = [(-3.0, 3.0), (0.1, 0.9), (1.1, 3.0)]

Feeds = dict[Tensor, np.ndarray]


def has_gradient(op_type: type[Op]) -> bool:
    signature = op_type.signature
    is_function = bool(signature.inputs and signature.outputs) and not op_type.stateful
    takes_floats = any(dtype.is_floating for dtype in op_cases.dtypes_of(op_type))
    return is_function and takes_floats and op_type.gradient not in (Op.gradient, no_gradient)


class Derivative(NamedTuple):
    """For each of `xs`, the gradient of the sum of `ys` times `weights`, or None."""

    ys: list[Tensor]
    weights: list[Tensor]
    xs: list[Tensor]
    gradients: list[Tensor | None]


def differentiated_outputs(built: Built) -> list[Tensor]:
    """Outputs that want no gradient, such as saved statistics, take no part."""
    outputs, wanted = built.op.outputs, built.op.definition.needs_zero_gradient
    return [y for y in outputs if autodiff.is_differentiable(y) and (y is outputs[0] or wanted(y))]


def add_weights(built: Built, ys: list[Tensor]) -> list[Tensor]:
    """A placeholder like each of `ys`, fed with random numbers."""
    random = np.random.default_rng(len(built.feeds))
    weights = []
    for y, value in zip(ys, evaluate(built, ys, [built.feeds], REFERENCE, "direct")[0]):
        real, imaginary = random.uniform(-1, 1, (2, *value.shape))
        weight = real + 1j * imaginary if y.dtype.is_complex else real
        weights.append(built.feed(np.asarray(weight).astype(value.dtype), y.static_shape))
    return weights


def differentiate(
    built: Built, ys: list[Tensor], xs: list[Tensor], weights: list[Tensor]
) -> Derivative:
    with built.graph.as_default():
        found = autodiff.gradients(ys, xs, weights)
        return Derivative(
            ys, weights, xs, [g if g is None else convert_to_tensor(g) for g in found]
        )


def evaluate(
    built: Built, tensors: Sequence[Tensor], feeds: Sequence[Feeds], subject: Subject, way: str
) -> list[list[np.ndarray]]:
    with subject.session(built.graph, way) as session:
        return [list(map(np.asarray, session.run(list(tensors), each))) for each in feeds]


class GradientCheck(OpTypeCheck):
    kind = "gradients"

    def slots(self, turn: int) -> list[Slot]:
        dtype = dtypes.float64 if dtypes.float64 in self.dtypes else dtypes.float32
        return [Slot(dtype, way="compiled"), Slot(dtype, way=("direct", "minimal")[turn % 2])]

    def draw(self, draw: Drawer) -> OpCase:
        draw.smooth_interval, draw.has_ties = draw.choice(_INTERVALS), False
        case = op_cases.draw_case(self.op_type, draw)
        # As in TensorFlow, a gradient may need to know ranks.
        declared = [shape or (None,) * x.ndim for shape, x in zip(case.declared, case.arrays)]
        return replace(case, declared=declared)

    def judge(self, case: OpCase, subject: Subject, way: str) -> None:
        built = op_cases.build(case)
        if isinstance(op_cases.run(built, REFERENCE), OpError):
            raise Unsuitable
        ys = [y for y in differentiated_outputs(built) if y.dtype.is_floating]
        xs = [x for x in built.inputs if x.dtype.is_floating and x in built.feeds]
        if not (ys and xs):
            raise Skipped("no real float input and output")
        try:
            orders = [differentiate(built, ys, xs, add_weights(built, ys))]
        except NotImplementedError:
            raise Skipped("no gradient with these attributes") from None
        found = list(dict.fromkeys(g for g in orders[0].gradients if g is not None))
        if not found:
            raise Skipped("the gradient is None")
        try:
            every_input = xs + orders[0].weights
            orders.append(differentiate(built, found, every_input, add_weights(built, found)))
        except LookupError as error:
            if type(error) is not LookupError:
                raise
        if (excuse := NOT_THE_DERIVATIVE.get(self.name)) is not None:
            orders = orders[: excuse.from_order - 1]
            if not orders:
                raise Skipped(excuse.reason)
        wanted = [g for derivative in orders for g in derivative.gradients if g is not None]
        results = dict(zip(wanted, evaluate(built, wanted, [built.feeds], subject, way)[0]))
        for order, derivative in enumerate(orders, start=1):
            _check_slopes(built, derivative, results, order)


def _check_slopes(built: Built, derivative: Derivative, results: Feeds, order: int) -> None:
    """Move each input a little in a random direction, and see the weighted sum move to match."""
    ys, weights, xs, gradients = derivative
    epsilon = max(float(np.finfo(tensor.dtype.numpy).eps) for tensor in (*ys, *xs))
    step, random = epsilon ** (1 / 3), np.random.default_rng(order)
    moved = [(x, results[g]) for x, g in zip(xs, gradients) if g is not None]
    feeds = [built.feeds]
    for x, _ in moved:
        direction = step * random.uniform(-1, 1, built.feeds[x].shape)
        for sign in (1, -1):
            shifted = np.asarray(built.feeds[x] + sign * direction, x.dtype.numpy)
            feeds.append({**built.feeds, x: shifted})
    try:
        outputs = evaluate(built, ys, feeds, REFERENCE, "direct")
    except OpError:
        raise Unsuitable from None
    weight = _flat([built.feeds[tensor] for tensor in weights])
    if any([x.shape for x in each] != [x.shape for x in outputs[0]] for each in outputs):
        raise Unsuitable
    middle, *others = (weight * _flat(each) for each in outputs)
    if not middle.size or not (np.abs([middle, *others]) < 1 / epsilon).all():
        raise Unsuitable
    for at, (x, gradient) in enumerate(moved):
        what = f"the gradient of order {order} for input {xs.index(x)}"
        if gradient.shape != built.feeds[x].shape or gradient.dtype != x.dtype.numpy:
            raise Disagreement("shape", f"{what} is {gradient.dtype}{list(gradient.shape)}")
        above, below = others[2 * at], others[2 * at + 1]
        terms = _flat([gradient]) * (_flat([feeds[2 * at + 1][x]]) - _flat([feeds[2 * at + 2][x]]))
        # The second difference bounds the error from curvature, and from a kink inside the step.
        bend = np.abs(above - 2 * middle + below).sum()
        noise = 64 * epsilon * (np.abs(middle).sum() + middle.size)
        if bend > 0.05 * np.abs(above - below).sum() + noise:
            raise Unsuitable
        predicted, measured = terms.sum(), (above - below).sum()
        if not abs(predicted - measured) <= bend + noise + step * np.abs(terms).sum():
            raise Disagreement(
                "gradient",
                f"{what} gives a slope of {predicted / (2 * step):.9g}, "
                f"and finite differences give {measured / (2 * step):.9g}",
            )


def _flat(arrays: Sequence[np.ndarray]) -> np.ndarray:
    return np.concatenate([array.reshape(-1).astype(np.float64) for array in arrays])
