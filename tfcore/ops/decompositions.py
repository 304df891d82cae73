"""Matrix factorisations, roots and logarithms."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tfcore.graph import dtypes, static
from tfcore.graph.domain import Draw
from tfcore.graph.dtypes import COMPLEX, INDICES, DType
from tfcore.graph.opdef import Example, Op
from tfcore.graph.operation import Operation
from tfcore.graph.static import Spec, StaticShape
from tfcore.graph.tensor import Tensor
from tfcore.ops import complex_numbers, diagonals, division, joining, matmul, shaping, solving
from tfcore.ops.matrix_routines import (
    FACTORED,
    SOLVABLE,
    MatrixRoutine,
    adjoint,
    draw_matrices,
    require_success,
    square_shape,
)
from tfcore.plugin import Value
from tfcore.plugin import primitives as prim


@MatrixRoutine
def _cholesky(matrices: np.ndarray) -> np.ndarray:
    return np.linalg.cholesky(matrices)


@MatrixRoutine
def _qr(matrices: np.ndarray, *, full: bool) -> Sequence[np.ndarray]:
    return np.linalg.qr(matrices, "complete" if full else "reduced")


@MatrixRoutine
def _eigh(matrices: np.ndarray, *, vectors: bool) -> Any:
    return np.linalg.eigh(matrices) if vectors else np.linalg.eigvalsh(matrices)


def _finite(matrices: np.ndarray) -> np.ndarray:
    """An iterative routine may never return from an infinity."""
    if not np.isfinite(matrices).all():
        raise np.linalg.LinAlgError
    return matrices


@MatrixRoutine
def _svd(matrices: np.ndarray, *, vectors: bool, full: bool) -> Any:
    if not vectors:
        return np.linalg.svdvals(_finite(matrices))
    left, singular, right = np.linalg.svd(_finite(matrices), full)
    return singular, left, right.conj().mT


@MatrixRoutine
def _lu(matrices: np.ndarray) -> Sequence[np.ndarray]:
    from scipy.linalg import lu

    rows, lower, upper = lu(matrices, check_finite=False, p_indices=True)
    if not np.diagonal(upper, axis1=1, axis2=2).all():
        raise np.linalg.LinAlgError
    return np.tril(lower, -1) + upper, np.argsort(rows)


def _each(function: Callable[..., np.ndarray], matrices: np.ndarray) -> np.ndarray:
    precise = _finite(matrices).astype(np.result_type(matrices, np.float64))
    results = np.stack([function(matrix) for matrix in precise])
    if np.iscomplexobj(results) and not np.iscomplexobj(matrices):
        raise np.linalg.LinAlgError
    return results


@MatrixRoutine
def _square_root(matrices: np.ndarray) -> np.ndarray:
    from scipy.linalg import sqrtm

    return _each(sqrtm, matrices)


@MatrixRoutine
def _logarithm(matrices: np.ndarray) -> np.ndarray:
    from scipy.linalg import logm

    return _each(logm, matrices)


def _lower_half(x: Tensor) -> Tensor:
    """The lower triangle, with its diagonal halved."""
    return diagonals.matrix_band_part(x, -1, 0) - diagonals.matrix_band_part(x, 0, 0) / 2


def _inverse_gaps(x: Tensor) -> Tensor:
    """1 / (x[j] - x[i]) at [i, j], and zero where the two are equal."""
    return division.reciprocal_no_nan(x[..., None, :] - x[..., None])


class SquareFunction(Op, signature="input: T -> output: T", family=True, T=SOLVABLE):
    tolerance = FACTORED

    def infer(self, x: Spec) -> Any:
        return square_shape(x)

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        return cls(), draw_matrices(draw)


def _draw_hermitian(draw: Draw) -> np.ndarray:
    """Only the lower triangle counts, so a real diagonal is all that it takes."""
    x = draw_matrices(draw)
    return np.where(np.eye(x.shape[-1], dtype=bool), x.real, x)


class Cholesky(SquareFunction):
    def lower(self, x: Value) -> Value:
        message = "Cholesky decomposition was not successful: the input is not positive definite"
        return require_success(_cholesky([x], [x.shape[-2:]])[0], [x], message)

    def gradient(self, op: Operation, upstream: Tensor) -> Tensor:
        factor = op.outputs[0]
        middle = _lower_half(matmul.matmul(factor, upstream, adjoint_a=True))
        one_side = solving.matrix_triangular_solve(factor, middle, adjoint=True)
        both = solving.matrix_triangular_solve(factor, adjoint(one_side), adjoint=True)
        return (both + adjoint(both)) / 2

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        return cls(), _draw_hermitian(draw)


def cholesky(input: Any, name: str | None = None) -> Tensor:
    return Cholesky()(input, name=name)


class MatrixSquareRoot(SquareFunction):
    def lower(self, x: Value) -> list[Value]:
        return _square_root([x], [x.shape[-2:]])

    def gradient(self, op: Operation, upstream: Tensor) -> Tensor:
        # Solve root @ z + z @ root = upstream, as one system in all the elements of z.
        root, sizes = adjoint(op.outputs[0]), shaping.shape(upstream)
        one, count = diagonals.eye(sizes[-1], dtype=root.dtype), sizes[-1] * sizes[-1]
        from_left = root[..., :, None, :, None] * one[:, None, :]
        from_right = one[:, None, :, None] * shaping.matrix_transpose(root)[..., None, :, None, :]
        system = shaping.reshape(
            from_left + from_right, joining.concat([sizes[:-2], [count, count]], 0)
        )
        sides = shaping.reshape(upstream, joining.concat([sizes[:-2], [count, 1]], 0))
        return shaping.reshape(solving.matrix_solve(system, sides), sizes)


def matrix_square_root(input: Any, name: str | None = None) -> Tensor:
    return MatrixSquareRoot()(input, name=name)


class MatrixLogarithm(SquareFunction, T=COMPLEX):
    def lower(self, x: Value) -> list[Value]:
        return _logarithm([x], [x.shape[-2:]])


def logm(input: Any, name: str | None = None) -> Tensor:
    return MatrixLogarithm()(input, name=name)


class Lu(
    SquareFunction, signature="input: T -> lu: T, p: output_idx_type", output_idx_type=INDICES
):
    output_idx_type: DType = dtypes.int32

    def infer(self, x: Spec) -> list[StaticShape]:
        shape = square_shape(x)
        return [shape, shape and shape[:-1]]

    def lower(self, x: Value) -> list[Value]:
        factors, rows = _lu([x], [x.shape[-2:], x.shape[-1:]])
        require_success(factors, [x], "Input is not invertible")
        return [factors, prim.cast(rows, self.output_idx_type.numpy)]

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        x = draw_matrices(draw)
        op = cls(output_idx_type=draw.choice([dtypes.int32, dtypes.int64]))
        return op, x[..., draw.permutation(x.shape[-1]), :]


class LuFactors(NamedTuple):
    lu: Tensor
    p: Tensor


def lu(input: Any, output_idx_type: Any = dtypes.int32, name: str | None = None) -> LuFactors:
    return LuFactors(*Lu(output_idx_type=output_idx_type)(input, name=name))


def _with_batch(x: Spec, shapes_of_one: Callable[..., Any], count: int) -> list[StaticShape]:
    shape = static.with_rank_at_least(x.shape, 2)
    if shape is None:
        return [None] * count
    return [shape[:-2] + result for result in shapes_of_one(*shape[-2:])]


def _check_real(op: Operation) -> None:
    if op.inputs[0].dtype.is_complex:
        raise NotImplementedError(f"{op.type} '{op.name}' has no gradient for complex matrices.")


class Qr(Op, signature="input: T -> q: T, r: T", T=SOLVABLE):
    full_matrices: bool = False

    tolerance = FACTORED

    def _shapes(self, rows: Any, columns: Any) -> list[Any]:
        inner = rows if self.full_matrices else static.smaller(rows, columns)
        return [(rows, inner), (inner, columns)]

    def infer(self, x: Spec) -> list[StaticShape]:
        return _with_batch(x, self._shapes, 2)

    def lower(self, x: Value) -> list[Value]:
        return _qr([x], self._shapes(*x.shape[-2:]), full=self.full_matrices)

    def gradient(self, op: Operation, for_q: Tensor, for_r: Tensor) -> Tensor:
        _check_real(op)
        rows, columns = (op.inputs[0].static_shape or (None, None))[-2:]
        if self.full_matrices and (rows is None or static.smaller(rows, columns) != rows):
            raise NotImplementedError(f"Qr '{op.name}' has no gradient for spare columns of q.")
        q, r = op.outputs
        # The leading square of r decides q. Any columns after it are only multiplied by q.
        count = shaping.shape(r)[-2]
        square, for_square, for_rest = r[..., :count], for_r[..., :count], for_r[..., count:]
        for_q += op.inputs[0][..., count:] @ adjoint(for_rest)
        lower = _lower_half(square @ adjoint(for_square) - adjoint(for_q) @ q)
        combined = adjoint(for_q + q @ (lower + adjoint(lower)))
        leading = adjoint(solving.matrix_triangular_solve(square, combined, lower=False))
        return joining.concat([leading, q @ for_rest], -1)

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        x = draw_matrices(draw, square=False)
        # Under an all-zero column, and with no columns, libraries choose different bases.
        return cls(full_matrices=draw.boolean() and x.size > 0), x + x.dtype.type(0.125)


class QrFactors(NamedTuple):
    q: Tensor
    r: Tensor


def qr(input: Any, full_matrices: bool = False, name: str | None = None) -> QrFactors:
    return QrFactors(*Qr(full_matrices=bool(full_matrices))(input, name=name))


def _no_vectors(x: Value) -> Value:
    return prim.full((0,), 0, x.dtype)


class SelfAdjointEigV2(Op, signature="input: T -> e: T, v: T", T=SOLVABLE):
    """The sign of each vector is arbitrary."""

    compute_v: bool = True

    tolerance = FACTORED

    def infer(self, x: Spec) -> list[StaticShape]:
        shape = square_shape(x)
        return [shape and shape[:-1], shape if self.compute_v else (0,)]

    def lower(self, x: Value) -> list[Value]:
        if self.compute_v:
            return _eigh([x], [x.shape[-1:], x.shape[-2:]], vectors=True)
        return [*_eigh([x], [x.shape[-1:]], vectors=False), _no_vectors(x)]

    def gradient(self, op: Operation, for_values: Tensor, for_vectors: Tensor) -> Tensor:
        found, vectors = op.outputs if self.compute_v else self_adjoint_eig(op.inputs[0])
        middle = diagonals.matrix_diag(for_values)
        if self.compute_v:
            middle += _inverse_gaps(found) * (adjoint(vectors) @ for_vectors)
        full = vectors @ middle @ adjoint(vectors)
        return _lower_half(full + adjoint(full))

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        return cls(compute_v=draw.boolean()), _draw_hermitian(draw)


def self_adjoint_eig(tensor: Any, name: str | None = None) -> tuple[Tensor, Tensor]:
    found, vectors = SelfAdjointEigV2()(tensor, name=name)
    return found, vectors


def self_adjoint_eigvals(tensor: Any, name: str | None = None) -> Tensor:
    return SelfAdjointEigV2(compute_v=False)(tensor, name=name)[0]


class Svd(Op, signature="input: T -> s: T, u: T, v: T", T=SOLVABLE):
    """The sign of each pair of vectors is arbitrary."""

    compute_uv: bool = True
    full_matrices: bool = False

    tolerance = FACTORED

    def _shapes(self, rows: Any, columns: Any) -> list[Any]:
        count = static.smaller(rows, columns)
        bases = [(size, size if self.full_matrices else count) for size in (rows, columns)]
        return [(count,), *bases]

    def infer(self, x: Spec) -> list[StaticShape]:
        shapes = _with_batch(x, self._shapes, 3)
        return shapes if self.compute_uv else [shapes[0], (0,), (0,)]

    def lower(self, x: Value) -> list[Value]:
        shapes = self._shapes(*x.shape[-2:])
        if self.compute_uv:
            return _svd([x], shapes, vectors=True, full=self.full_matrices)
        return [*_svd([x], shapes[:1], vectors=False, full=False), _no_vectors(x), _no_vectors(x)]

    def gradient(self, op: Operation, for_singular: Tensor, *for_bases: Tensor) -> Tensor:
        singular, *bases = op.outputs if self.compute_uv else Svd()(op.inputs[0])
        count = shaping.shape(singular)[-1]
        left, right = (basis[..., :count] for basis in bases)
        result = (left * for_singular[..., None, :]) @ adjoint(right)
        if not self.compute_uv:
            return result
        _check_real(op)
        result += _through_basis(bases[0], for_bases[0], singular) @ adjoint(right)
        return result + left @ adjoint(_through_basis(bases[1], for_bases[1], singular))

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        x = draw_matrices(draw, square=False)
        return cls(compute_uv=draw.boolean(), full_matrices=draw.boolean() and x.size > 0), x


def _through_basis(basis: Tensor, upstream: Tensor, singular: Tensor) -> Tensor:
    """The gradient that arrives through one set of singular vectors, times the other set."""
    count, row = shaping.shape(singular)[-1], singular[..., None, :]
    vectors, for_vectors = basis[..., :count], upstream[..., :count]
    overlap = adjoint(vectors) @ for_vectors
    rotation = _inverse_gaps(singular * singular) * (overlap - adjoint(overlap)) * row
    # The spare columns of a full basis turn to stay at right angles to the others.
    spare = basis[..., count:] @ (adjoint(upstream[..., count:]) @ vectors)
    return vectors @ rotation + division.div_no_nan(for_vectors - vectors @ overlap - spare, row)


def svd(
    tensor: Any, full_matrices: bool = False, compute_uv: bool = True, name: str | None = None
) -> Any:
    """`(s, u, v)`, with `tensor = u @ diag(s) @ adjoint(v)`, or `s` alone."""
    op = Svd(compute_uv=bool(compute_uv), full_matrices=bool(full_matrices))
    singular, left, right = op(tensor, name=name)
    singular = complex_numbers.real(singular)
    return (singular, left, right) if compute_uv else singular
