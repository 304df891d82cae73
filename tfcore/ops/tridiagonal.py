"""Tridiagonal matrices, held as [..., 3, n]: the upper, main and lower diagonals, by row."""

from typing import Any

import numpy as np

from tfcore.graph import dtypes, static
from tfcore.graph.conversion import convert_to_tensor
from tfcore.graph.defaults import name_scope
from tfcore.graph.domain import Draw
from tfcore.graph.opdef import Example, Op
from tfcore.graph.operation import Operation
from tfcore.graph.static import Spec, StaticShape
from tfcore.graph.tensor import Tensor
from tfcore.ops import complex_numbers, diagonals, filling, joining, reductions, shaping
from tfcore.ops.matrix_routines import FACTORED, SOLVABLE, MatrixRoutine, require_success
from tfcore.plugin import Value


@MatrixRoutine
def _tridiagonal_solve(bands: np.ndarray, sides: np.ndarray) -> np.ndarray:
    from scipy.linalg import solve_banded

    # LAPACK lines the diagonals up by column.
    by_column = np.stack([np.roll(bands[:, at], 1 - at, -1) for at in range(3)], 1)
    pairs = zip(by_column, sides)
    return np.stack([solve_banded((1, 1), a, b, check_finite=False) for a, b in pairs])


def _moved_up(x: Tensor) -> Tensor:
    return joining.concat([x[..., 1:, :], filling.zeros_like(x[..., :1, :])], -2)


def _moved_down(x: Tensor) -> Tensor:
    return joining.concat([filling.zeros_like(x[..., :1, :]), x[..., :-1, :]], -2)


def _columns(bands: Tensor) -> list[Tensor]:
    return [bands[..., at, :, None] for at in range(3)]


def _from_columns(columns: list[Tensor]) -> Tensor:
    return joining.stack([column[..., 0] for column in columns], -2)


class TridiagonalSolve(
    Op, signature="diagonals: T, rhs: T -> output: T", T=SOLVABLE - {dtypes.float16}
):
    """It always pivots, which gives the same solution wherever not pivoting finds one."""

    partial_pivoting: bool = True

    tolerance = FACTORED

    def infer(self, bands: Spec, sides: Spec) -> StaticShape:
        first, second = (static.with_rank_at_least(spec.shape, 2) for spec in (bands, sides))
        if first is None:
            return second
        static.merge_sizes(first[-2], 3, "numbers of diagonals")
        return static.merge((*first[:-2], first[-1], None), second)

    def lower(self, bands: Value, sides: Value) -> Value:
        (solution,) = _tridiagonal_solve([bands, sides], [sides.shape[-2:]])
        return require_success(solution, [bands, sides], "The matrix is not invertible")

    def gradient(self, op: Operation, upstream: Tensor) -> list[Tensor]:
        upper, main, lower = _columns(complex_numbers.conj(op.inputs[0]))
        for_sides = self(_from_columns([_moved_up(lower), main, _moved_down(upper)]), upstream)
        solution = complex_numbers.conj(op.outputs[0])
        neighbours = _moved_up(solution), solution, _moved_down(solution)
        slopes = [-reductions.reduce_sum(for_sides * x, -1, True) for x in neighbours]
        return [_from_columns(slopes), for_sides]

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        batch, size = [draw.integer(0, 3)] * draw.integer(0, 2), draw.integer(1, 6)
        bands = draw.tensor((*batch, 3, size), low=-0.25, high=0.25)
        bands[..., 1, :] += 2
        sides = draw.moderate((*batch, size, draw.integer(1, 3)))
        return cls(partial_pivoting=draw.boolean()), bands, sides


def _compact(given: Any, layout: str) -> Tensor:
    if layout == "compact":
        return convert_to_tensor(given)
    if layout == "matrix":
        matrix = convert_to_tensor(given)
        parts = matrix[..., :-1, 1:], matrix, matrix[..., 1:, :-1]
        given = [diagonals.matrix_diag_part(part) for part in parts]
    elif layout != "sequence" or len(given) != 3:
        raise ValueError(
            f"diagonals are 'compact', a 'sequence' of three or a 'matrix', not {layout!r}"
        )
    upper, main, lower = map(convert_to_tensor, given)
    # The outer diagonals may leave out the element that lies outside the matrix.
    size, zero = shaping.shape(main)[-1], filling.zeros_like(main[..., :1])
    upper = joining.concat([upper[..., : size - 1], zero], -1)
    lower = joining.concat([zero, lower[..., shaping.shape(lower)[-1] - size + 1 :]], -1)
    return joining.stack([upper, main, lower], -2)


def tridiagonal_solve(
    diagonals: Any,
    rhs: Any,
    diagonals_format: str = "compact",
    transpose_rhs: bool = False,
    conjugate_rhs: bool = False,
    name: str | None = None,
    partial_pivoting: bool = True,
) -> Tensor:
    bands = _compact(diagonals, diagonals_format)
    sides = convert_to_tensor(rhs, preferred_dtype=bands.dtype)
    sides = complex_numbers.conj(sides) if conjugate_rhs else sides
    op = TridiagonalSolve(partial_pivoting=bool(partial_pivoting))
    if bands.shape.rank is not None and sides.shape.rank == bands.shape.rank - 1:
        return op(bands, sides[..., None], name=name)[..., 0]
    return op(bands, shaping.matrix_transpose(sides) if transpose_rhs else sides, name=name)


def tridiagonal_matmul(
    diagonals: Any, rhs: Any, diagonals_format: str = "compact", name: str | None = None
) -> Tensor:
    with name_scope(name, "TridiagonalMatMul", [rhs]):
        upper, main, lower = _columns(_compact(diagonals, diagonals_format))
        x = convert_to_tensor(rhs, preferred_dtype=main.dtype)
        return upper * _moved_up(x) + main * x + lower * _moved_down(x)
