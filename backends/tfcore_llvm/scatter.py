"""Scatter into rows, in the order of the indices."""

from typing import NamedTuple

import numpy as np

from tfcore_llvm.elementwise import COMBINERS, compute
from tfcore_llvm.ir import Register, type_of
from tfcore_llvm.kernel import KernelFunction, Machine, Source


class Scatter(NamedTuple):
    kind: str
    dtype: np.dtype
    index_dtype: np.dtype
    updates: int
    rows: int
    width: int


def render_scatter(scatter: Scatter, machine: Machine) -> Source:
    function = KernelFunction(3)
    table, indices, updates = function.buffers
    dtype = np.dtype(np.uint8) if scatter.dtype.kind == "b" else scatter.dtype
    lanes = min(machine.vector_bytes // dtype.itemsize, 1 << (scatter.width - 1).bit_length())
    vector, index_type = type_of(dtype, lanes), type_of(scatter.index_dtype)
    whole = scatter.width // lanes * lanes

    def combine(target: Register, source: Register, mask: Register | None) -> None:
        address = function.element(table, vector.scalar, target)
        value = function.load(vector, function.element(updates, vector.scalar, source), mask)
        if scatter.kind != "replace":
            operands = [function.load(vector, address, mask), value]
            value = compute(COMBINERS[scatter.kind], operands, dtype, dtype)
        function.store(value, address, mask)

    with function.loop(0, scatter.updates) as at:
        row = function.load(index_type, function.element(indices, index_type.scalar, at))
        row = row.convert("sext", "i64")
        with function.when(row.compare("ult", scatter.rows)):
            target, source = row * scatter.width, at * scatter.width
            with function.loop(0, whole, lanes) as column:
                combine(target + column, source + column, None)
            if whole < scatter.width:
                mask = function.vector((whole + n < scatter.width for n in range(lanes)), "i1")
                combine(target + whole, source + whole, mask)
    return Source(function, 1, 0)
