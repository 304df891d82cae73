"""Norms, and the matrix functions that are built from other ops."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tfcore.graph import dtypes
from tfcore.graph.constant import constant
from tfcore.graph.conversion import convert_to_tensor
from tfcore.graph.defaults import name_scope
from tfcore.graph.keywords import renamed
from tfcore.graph.tensor import Tensor
from tfcore.ops import (
    arithmetic,
    basic,
    casting,
    complex_numbers,
    decompositions,
    diagonals,
    division,
    elementary,
    joining,
    logic,
    matmul,
    reductions,
    shaping,
)

_TAYLOR_TERMS = 18
_MOST_SQUARINGS = 32


def _vector_norm(x: Tensor, order: Any, axes: Any, keep: bool) -> Tensor:
    if order in ("euclidean", 2):
        return elementary.sqrt(reductions.reduce_sum(x * complex_numbers.conj(x), axes, keep))
    sizes = elementary.abs(x)
    if order == math.inf:
        return reductions.reduce_max(sizes, axes, keep)
    if order == 1:
        return reductions.reduce_sum(sizes, axes, keep)
    return reductions.reduce_sum(sizes**order, axes, keep) ** (1 / order)


def _matrix_norm(x: Tensor, order: Any, axes: Sequence[int], keep: bool) -> Tensor:
    if order in ("euclidean", "fro"):
        return _vector_norm(x, 2, axes, keep)
    if order in (1, math.inf):
        return reductions.reduce_max(_vector_norm(x, 1, axes[order != 1], True), axes, keep)
    if order != 2:
        raise ValueError(f"A matrix norm is 'euclidean', 'fro', 1, 2 or inf, got {order!r}")
    pair = constant(axes)
    moved = shaping.transpose(x, reductions.order_with_last(x, pair))
    singular = decompositions.svd(moved, compute_uv=False)
    largest = reductions.reduce_max(singular, -1)
    return reductions.restore_axes(largest, x, pair) if keep else largest


@renamed(keep_dims="keepdims")
def norm(
    tensor: Any,
    ord: Any = "euclidean",
    axis: Any = None,
    keepdims: bool | None = None,
    name: str | None = None,
) -> Tensor:
    """A vector norm along one axis or over everything, or a matrix norm over a pair of axes."""
    axes = list(axis) if isinstance(axis, (list, tuple)) else [axis]
    is_whole = all(isinstance(at, (int, np.integer)) for at in axes)
    if axis is not None and not (is_whole and len(axes) == len(set(axes)) in (1, 2)):
        raise ValueError(f"axis must be None, an integer or two different ones, got {axis!r}")
    if len(axes) == 1 and ord != "euclidean" and (isinstance(ord, str) or not ord > 0):
        raise ValueError(f"A vector norm is 'euclidean' or a positive number, got {ord!r}")
    with name_scope(name, "norm", [tensor]):
        find = _matrix_norm if len(axes) == 2 else _vector_norm
        return find(convert_to_tensor(tensor), ord, axis, bool(keepdims))


def normalize(
    tensor: Any, ord: Any = "euclidean", axis: Any = None, name: str | None = None
) -> tuple[Tensor, Tensor]:
    with name_scope(name, "normalize", [tensor]):
        x = convert_to_tensor(tensor)
        length = casting.cast(norm(x, ord, axis, True), x.dtype)
        return x / length, length


def reduce_euclidean_norm(
    input_tensor: Any, axis: Any = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    with name_scope(name, "EuclideanNorm", [input_tensor]) as name:
        x = convert_to_tensor(input_tensor)
        squares = reductions.reduce_sum(x * complex_numbers.conj(x), axis, keepdims)
        if x.dtype.is_integer:
            return casting.cast(
                elementary.sqrt(casting.cast(squares, dtypes.float64)), x.dtype, name
            )
        return elementary.sqrt(squares, name)


def cross(a: Any, b: Any, name: str | None = None) -> Tensor:
    with name_scope(name, "Cross", [a, b]) as name:
        a = convert_to_tensor(a, name="a")
        b = convert_to_tensor(b, name="b", preferred_dtype=a.dtype)
        a.shape.assert_is_compatible_with(b.shape)
        (ax, ay, az), (bx, by, bz) = (joining.unstack(x, 3, -1) for x in (a, b))
        return joining.stack([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx], -1, name)


def trace(x: Any, name: str | None = None) -> Tensor:
    with name_scope(name, "Trace", [x]) as name:
        return reductions.reduce_sum(diagonals.matrix_diag_part(x), -1, name=name)


def logdet(matrix: Any, name: str | None = None) -> Tensor:
    """The logarithm of the determinant of a Hermitian positive definite matrix."""
    with name_scope(name, "logdet", [matrix]):
        diagonal = diagonals.matrix_diag_part(decompositions.cholesky(matrix))
        return 2 * reductions.reduce_sum(elementary.log(complex_numbers.real(diagonal)), -1)


def _noise_level(a: Tensor, singular: Tensor) -> Tensor:
    """The relative size below which a singular value is only rounding."""
    longer = casting.cast(reductions.reduce_max(shaping.shape(a)[-2:]), singular.dtype)
    return longer * np.finfo(singular.dtype.numpy).eps


def matrix_rank(
    a: Any, tol: Any = None, validate_args: bool = False, name: str | None = None
) -> Tensor:
    """The arguments are always validated."""
    with name_scope(name, "matrix_rank", [a]):
        a = convert_to_tensor(a, name="a")
        singular = decompositions.svd(a, compute_uv=False)
        if tol is None:
            tol = _noise_level(a, singular) * reductions.reduce_max(singular, -1, True)
        return reductions.reduce_sum(casting.cast(singular > tol, dtypes.int32), -1)


def pinv(a: Any, rcond: Any = None, validate_args: bool = False, name: str | None = None) -> Tensor:
    """The arguments are always validated."""
    with name_scope(name, "pinv", [a]):
        a = convert_to_tensor(a, name="a")
        singular, left, right = decompositions.svd(a)
        relative = 10 * _noise_level(a, singular) if rcond is None else rcond
        cutoff = (reductions.reduce_max(singular, -1) * relative)[..., None]
        kept = casting.cast(logic.zero_unless(singular > cutoff, singular), a.dtype)
        return matmul.matmul(division.div_no_nan(right, kept[..., None, :]), left, adjoint_b=True)


def expm(input: Any, name: str | None = None) -> Tensor:
    """The matrix exponential: a series on the matrix halved to norm 1, then squared back."""
    with name_scope(name, "matrix_exponential", [input]):
        x = convert_to_tensor(input, name="input")
        size = arithmetic.maximum(_matrix_norm(x, 1, (-2, -1), True), 1)
        halvings = elementary.ceil(elementary.log(size) / math.log(2))
        scale = logic.select_v2(halvings <= _MOST_SQUARINGS, 0.5**halvings, math.nan)
        small = x * casting.cast(basic.stop_gradient(scale), x.dtype)
        one = result = diagonals.eye(shaping.shape(x)[-1], dtype=x.dtype)
        for term in range(_TAYLOR_TERMS, 0, -1):
            result = one + small @ result / term
        for done in range(_MOST_SQUARINGS):
            result = logic.select_v2(halvings > done, result @ result, result)
        return result
