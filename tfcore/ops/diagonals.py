"""Diagonals and bands of matrices."""

import math
import operator
from typing import Any

import numpy as np

from tfcore.graph import dtypes, lowering, static
from tfcore.graph.conversion import convert_to_tensor
from tfcore.graph.defaults import name_scope
from tfcore.graph.domain import Draw
from tfcore.graph.dtypes import INDICES, NUMBERS
from tfcore.graph.opdef import Example, Op
from tfcore.graph.operation import Operation
from tfcore.graph.static import Spec, StaticShape
from tfcore.graph.tensor import Operand, Tensor
from tfcore.ops import arithmetic, filling, joining
from tfcore.plugin import Value
from tfcore.plugin import primitives as prim

_ELEMENTS = NUMBERS | {dtypes.bool}


def _offsets(rows: int, columns: int) -> Value:
    """How far above the main diagonal each element of a matrix lies."""
    return prim.iota(columns) - prim.reshape(prim.iota(rows), (rows, 1))


def _with_diagonal(x: Value, diagonal: Value) -> Value:
    *batch, rows, columns = x.shape
    shape = (*batch, 1, columns) if rows >= columns else (*batch, rows, 1)
    return prim.select(prim.equal(_offsets(rows, columns), 0), prim.reshape(diagonal, shape), x)


def _diagonal_matrix(diagonal: Value) -> Value:
    shape = diagonal.shape + diagonal.shape[-1:]
    return _with_diagonal(prim.full(shape, 0, diagonal.dtype), diagonal)


def _diagonal_of(x: Value) -> Value:
    *batch, rows, columns = x.shape
    flat = prim.reshape(x, (*batch, rows * columns))
    stop = max(0, min(rows, columns) * (columns + 1) - columns)
    return prim.slice_axis(flat, len(batch), 0, stop, columns + 1)


def _diagonal_shape(shape: StaticShape) -> StaticShape:
    if (shape := static.with_rank_at_least(shape, 2)) is None:
        return None
    *batch, rows, columns = shape
    return (*batch, static.smaller(rows, columns))


class Diag(Op, signature="diagonal: T -> output: T", T=NUMBERS):
    def infer(self, x: Spec) -> StaticShape:
        shape = static.with_rank_at_least(x.shape, 1)
        return shape and shape * 2

    def lower(self, x: Value) -> Value:
        return prim.reshape(_diagonal_matrix(prim.reshape(x, (x.size,))), x.shape * 2)

    def gradient(self, op: Operation, upstream: Tensor) -> Tensor:
        return diag_part(upstream)

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        return cls(), draw.tensor([draw.integer(0, 5) for _ in range(draw.integer(1, 2))])


def diag(diagonal: Any, name: str | None = None) -> Tensor:
    return Diag()(diagonal, name=name)


class DiagPart(Op, signature="input: T -> diagonal: T", T=NUMBERS):
    moves_data = True

    def infer(self, x: Spec) -> StaticShape:
        if x.shape is None:
            return None
        half, odd = divmod(len(x.shape), 2)
        if odd or not half:
            raise ValueError(f"needs an even rank of 2 or more, got {len(x.shape)}")
        return static.merge(x.shape[:half], x.shape[half:])

    def lower(self, x: Value) -> Value:
        shape = x.shape[: x.ndim // 2]
        return prim.reshape(_diagonal_of(prim.reshape(x, (math.prod(shape),) * 2)), shape)

    def gradient(self, op: Operation, upstream: Tensor) -> Tensor:
        return diag(upstream)

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        return cls(), draw.tensor([draw.integer(0, 5) for _ in range(draw.integer(1, 2))] * 2)


def diag_part(input: Any, name: str | None = None) -> Tensor:
    return DiagPart()(input, name=name)


def _only_main_diagonal(**given: tuple[Any, int]) -> None:
    """TensorFlow 1.15 takes these arguments and then ignores them."""
    for argument, (value, default) in given.items():
        if isinstance(value, Operand) or value != default:
            raise NotImplementedError(f"TensorFlow 1.15 supports only {argument}={default}.")


class MatrixDiag(Op, signature="diagonal: T -> output: T", T=_ELEMENTS):
    def infer(self, x: Spec) -> StaticShape:
        shape = static.with_rank_at_least(x.shape, 1)
        return shape and shape + shape[-1:]

    def lower(self, x: Value) -> Value:
        return _diagonal_matrix(x)

    def gradient(self, op: Operation, upstream: Tensor) -> Tensor:
        return matrix_diag_part(upstream)

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        return cls(), draw.tensor((*draw.shape(max_rank=2), draw.integer(0, 5)))


def matrix_diag(
    diagonal: Any,
    name: str | None = "diag",
    k: Any = 0,
    num_rows: Any = -1,
    num_cols: Any = -1,
    padding_value: Any = 0,
) -> Tensor:
    _only_main_diagonal(
        k=(k, 0), num_rows=(num_rows, -1), num_cols=(num_cols, -1), padding_value=(padding_value, 0)
    )
    return MatrixDiag()(diagonal, name=name)


class MatrixDiagPart(Op, signature="input: T -> diagonal: T", T=_ELEMENTS):
    moves_data = True

    def infer(self, x: Spec) -> StaticShape:
        return _diagonal_shape(x.shape)

    def lower(self, x: Value) -> Value:
        return _diagonal_of(x)

    def gradient(self, op: Operation, upstream: Tensor) -> Tensor:
        return matrix_set_diag(filling.zeros_like(op.inputs[0]), upstream)

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        return cls(), draw.tensor(draw.shape(min_rank=2))


def matrix_diag_part(
    input: Any, name: str | None = "diag_part", k: Any = 0, padding_value: Any = 0
) -> Tensor:
    """The main diagonal is never padded."""
    _only_main_diagonal(k=(k, 0))
    return MatrixDiagPart()(input, name=name)


class MatrixSetDiag(Op, signature="input: T, diagonal: T -> output: T", T=_ELEMENTS):
    moves_data = True

    def infer(self, x: Spec, diagonal: Spec) -> StaticShape:
        merged = static.merge(_diagonal_shape(x.shape), diagonal.shape)
        static.with_rank_at_least(merged, 1)
        return merged and merged[:-1] + (x.shape or (None, None))[-2:]

    def lower(self, x: Value, diagonal: Value) -> Value:
        return _with_diagonal(x, diagonal)

    def gradient(self, op: Operation, upstream: Tensor) -> list[Tensor]:
        kept = matrix_set_diag(upstream, filling.zeros_like(op.inputs[1]))
        return [kept, matrix_diag_part(upstream)]

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        shape = draw.shape(min_rank=2)
        return cls(), draw.tensor(shape), draw.tensor((*shape[:-2], min(shape[-2:])))


def matrix_set_diag(input: Any, diagonal: Any, name: str | None = "set_diag", k: Any = 0) -> Tensor:
    _only_main_diagonal(k=(k, 0))
    return MatrixSetDiag()(input, diagonal, name=name)


class MatrixBandPart(
    Op,
    signature="input: T, num_lower: Tindex, num_upper: Tindex -> band: T",
    T=_ELEMENTS,
    Tindex=INDICES,
):
    def infer(self, x: Spec, lower: Spec, upper: Spec) -> StaticShape:
        static.merge((), lower.shape, upper.shape)
        return static.with_rank_at_least(x.shape, 2)

    def lower(self, x: Value, lower: Value, upper: Value) -> Value:
        rows, columns = x.shape[-2:]
        explain = f"needs a band of at most {rows} and {columns}, got {{}} and {{}}".format
        lowering.require((lower <= rows) & (upper <= columns), explain, lower, upper)
        above = prim.cast(_offsets(rows, columns), lower.dtype)
        inside = ((lower < 0) | (-above <= lower)) & ((upper < 0) | (above <= upper))
        return prim.select(inside, x, 0)

    def gradient(self, op: Operation, upstream: Tensor) -> Tensor:
        return self(upstream, *op.inputs[1:])

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        shape = draw.shape(min_rank=2)
        widths = draw.ints([draw.integer(-1, size) for size in shape[-2:]])
        return cls(), draw.tensor(shape), *map(np.array, widths)


def matrix_band_part(input: Any, num_lower: Any, num_upper: Any, name: str | None = None) -> Tensor:
    return MatrixBandPart()(input, num_lower, num_upper, name=name)


def eye(
    num_rows: Any,
    num_columns: Any = None,
    batch_shape: Any = None,
    dtype: Any = dtypes.float32,
    name: str | None = None,
) -> Tensor:
    is_square = num_columns is None
    sizes = [num_rows, num_rows if is_square else num_columns]
    batch = [] if batch_shape is None else batch_shape
    with name_scope(name, "eye", [*sizes, batch]):
        if any(isinstance(part, Operand) for part in (*sizes, batch)):
            batch = convert_to_tensor(batch, dtypes.int32, "shape")
            length: Any = joining.concat([batch, [arithmetic.minimum(*sizes)]], 0)
            shape: Any = None if is_square else joining.concat([batch, sizes], 0)
        else:
            rows, columns = map(operator.index, sizes)
            is_square = rows == columns
            length, shape = [*batch, min(rows, columns)], [*batch, rows, columns]
        ones = filling.ones(length, dtype)
        return (
            matrix_diag(ones) if is_square else matrix_set_diag(filling.zeros(shape, dtype), ones)
        )
