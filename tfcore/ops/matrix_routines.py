"""What the linear algebra ops share: LAPACK routines as optional primitives, and test matrices."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from tfcore.graph import dtypes, lowering, static
from tfcore.graph.defaults import name_scope
from tfcore.graph.domain import Draw, Tolerance
from tfcore.graph.dtypes import INEXACT
from tfcore.graph.static import Sizes, Spec
from tfcore.graph.tensor import Tensor
from tfcore.ops import complex_numbers, shaping
from tfcore.plugin import Primitive, Value, values
from tfcore.plugin import dtypes as plugin_dtypes
from tfcore.plugin import primitives as prim

Shapes: TypeAlias = Sequence[tuple[int, ...]]

SOLVABLE = INEXACT - {dtypes.bfloat16}
FACTORED = Tolerance(256, "a factorisation of a well-conditioned matrix", floor=1)


class MatrixRoutine:
    """Decorates a function of stacks of matrices, [batch, rows, columns], into a primitive.

    A primitive has one result, so each matrix's results are flattened into one row. That row is
    NaN if the routine fails on the matrix.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        name = f"matrix{function.__name__}"
        self._primitive = Primitive(name, plugin_dtypes.INEXACT, required=False, on_host=self._run)

    def _run(self, *stacks: np.ndarray, width: int, **attrs: Any) -> np.ndarray:
        count, dtype = len(stacks[0]), stacks[0].dtype
        try:
            results = lowering.as_list(self._function(*stacks, **attrs))
        except np.linalg.LinAlgError:
            if count == 1:
                return np.full((1, width), np.nan, dtype)
            singles = ([stack[at : at + 1] for stack in stacks] for at in range(count))
            return np.concatenate([self._run(*single, width=width, **attrs) for single in singles])
        return np.concatenate([result.reshape(count, -1) for result in results], 1, dtype=dtype)

    def __call__(self, inputs: Sequence[Value], shapes: Shapes, **attrs: Any) -> list[Value]:
        """`shapes` are those of the results for one matrix."""
        batch, dtype = inputs[0].shape[:-2], inputs[0].dtype
        if inputs[0].size == 0:
            return [prim.full(batch + shape, 0, dtype) for shape in shapes]
        count, widths = math.prod(batch), [math.prod(shape) for shape in shapes]
        stacks = tuple(prim.reshape(x, (count, *x.shape[-2:])) for x in inputs)
        width = sum(widths)
        rows = values.apply(self._primitive, stacks, (count, width), dtype, width=width, **attrs)
        starts = [sum(widths[:at]) for at in range(len(widths))]
        return [
            prim.reshape(prim.slice_axis(rows, 1, start, start + size), batch + shape)
            for start, size, shape in zip(starts, widths, shapes)
        ]


def require_success(result: Value, inputs: Sequence[Value], message: str) -> Value:
    """Fail the run if a routine failed on finite inputs. A NaN that came in just spreads."""
    ok = prim.reduce(prim.equal(result, result), "min")
    for x in inputs:
        size = complex_numbers.magnitude(x) if x.dtype in plugin_dtypes.COMPLEX else prim.abs(x)
        ok |= ~prim.reduce(size < math.inf, "min")
    lowering.require(ok, message)
    return result


def square_shape(x: Spec) -> Sizes | None:
    """The shape of a batch of square matrices."""
    shape = static.with_rank_at_least(x.shape, 2)
    if shape is None:
        return None
    size = static.merge_sizes(shape[-2], shape[-1], "numbers of rows and columns")
    return *shape[:-2], size, size


def adjoint(matrix: Any, name: str | None = None) -> Tensor:
    with name_scope(name, "adjoint", [matrix]):
        return complex_numbers.conj(shaping.matrix_transpose(matrix))


def draw_matrices(draw: Draw, square: bool = True) -> np.ndarray:
    """Matrices whose singular values are well apart, and far from zero."""
    batch = [draw.integer(0, 3) for _ in range(draw.integer(0, 2))]
    rows = draw.integer(0, 5)
    columns = rows if square else draw.integer(0, 5)
    noise = draw.tensor((*batch, rows, columns), low=-0.0625, high=0.0625)
    return (noise + np.eye(rows, columns) * np.arange(1, columns + 1)).astype(noise.dtype)
