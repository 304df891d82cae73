"""A register-tiled matrix product. Its left operand may be a view of image windows, which makes
it a convolution too.

A tile is a few rows, by a panel of a few vectors of columns. For each block of the
inner axis, the panel of the right operand is first packed where the cache holds it.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tfcore.plugin.schedule import Run
from tfcore_llvm.ir import I64, Register, Type, Variable, type_of
from tfcore_llvm.kernel import KernelFunction, Machine, Source

Axis = tuple[Run, ...]

_PANEL_BYTES = 64 * 1024
_LONGEST_BLOCK = 512
# More rows would need more address registers than x86-64 has.
_MOST_ROWS = 8


class Product(NamedTuple):
    """The axes of both operands, as in a `View`."""

    dtype: np.dtype
    left: tuple[Axis, ...]
    right: tuple[Axis, ...]


def render_matmul(product: Product, machine: Machine) -> Source:
    return _Renderer(product, machine).render()


def _extent(runs: Sequence[Run]) -> int:
    return math.prod(run.extent for run in runs)


def _ceiling(a: int, b: int) -> int:
    return -(-a // b)


def _even_share(total: int, most: int) -> int:
    """The size of each of the fewest equal parts that are no larger than `most`."""
    return _ceiling(total, _ceiling(total, most))


def _offset(runs: Sequence[Run], index: Register) -> Register:
    offset = index.like(0)
    for run in reversed(runs[1:]):
        offset, index = offset + index % run.extent * run.stride, index // run.extent
    return offset + index * runs[0].stride if runs else offset


def _transposed(rows: list[Register]) -> list[Register]:
    """Interleaving the two halves log2(n) times transposes n vectors of n lanes."""
    count, half = len(rows), len(rows) // 2
    for _ in range(count.bit_length() - 1):
        rows = [
            rows[at].shuffle(
                rows[at + half], [start + n + side for n in range(half) for side in (0, count)]
            )
            for at in range(half)
            for start in (0, half)
        ]
    return rows


class _Renderer:
    def __init__(self, product: Product, machine: Machine) -> None:
        self.function = KernelFunction(3)
        self.product = product
        self.rows, self.inner = map(_extent, product.left[-2:])
        (self.inner_run,), (self.column_run,) = product.right[-2:]
        self.columns = self.column_run.extent
        self.lanes = machine.vector_bytes // product.dtype.itemsize
        self.vector = type_of(product.dtype, self.lanes)

        vectors = _ceiling(self.columns, self.lanes)
        self.panel_vectors = _even_share(vectors, machine.vector_registers // 8)
        self.panel_width = self.panel_vectors * self.lanes
        self.panels = _ceiling(vectors, self.panel_vectors)
        spare = machine.vector_registers - self.panel_vectors - 2
        self.tile_rows = _even_share(self.rows, min(_MOST_ROWS, spare // self.panel_vectors))
        self.tiles = _ceiling(self.rows, self.tile_rows)
        longest = min(_LONGEST_BLOCK, _PANEL_BYTES // (self.panel_vectors * machine.vector_bytes))
        self.block = _even_share(self.inner, longest)

        is_compact = abs(self.inner_run.stride) <= 2 * self.panel_width
        is_little_used = self.tiles <= (8 if is_compact else 2)
        self.packs = self.column_run.stride != 1 or not is_little_used
        self.packed = self.function.allocate(
            self.vector, self.packs * (self.block + self.lanes) * self.panel_vectors
        )
        self.has_inner_table = len(product.left[-1]) > 1
        self.inner_table = self.function.allocate(I64, self.has_inner_table * self.block)

    def _at(self, base: Register, offset: Register | int) -> Register:
        return self.function.element(base, self.vector.scalar, offset)

    def render(self) -> Source:
        function, tiles = self.function, self.tiles
        # Threads share out the longer side. Whole rows are also how the loops around share work, so
        # each thread keeps to memory that its own cache holds.
        shared_panels = 1 if self.rows > self.columns else self.panels
        with function.loop(function.begin // tiles, (function.end + (tiles - 1)) // tiles) as strip:
            first = (function.begin - strip * tiles).intrinsic("smax", 0)
            stop = (function.end - strip * tiles).intrinsic("smin", tiles)
            with function.loop(0, self.panels // shared_panels) as own_panel:
                self._panel(strip // shared_panels, strip % shared_panels + own_panel, first, stop)
        count = math.prod(map(_extent, self.product.left[:-2]))
        cycles = count * self.inner * (self.rows + 8) * _ceiling(self.columns, self.lanes) / 2
        return Source(function, count * shared_panels * tiles, cycles)

    def _panel(self, batch: Register, panel: Register, first: Register, stop: Register) -> None:
        function, column = self.function, panel * self.panel_width
        batches = [[run for axis in axes[:-2] for run in axis] for axes in self.product[1:]]
        left, right, result = function.buffers
        bases = (
            self._at(left, _offset(batches[0], batch)),
            self._at(right, _offset(batches[1], batch) + column * self.column_run.stride),
            self._at(result, batch * (self.rows * self.columns) + column),
        )
        whole_panels, last_width = divmod(self.columns, self.panel_width)
        if whole_panels:
            with function.when(panel < whole_panels):
                self._strip(*bases, first, stop, self.panel_width)
        if last_width:
            with function.when(panel.compare("eq", whole_panels)):
                self._strip(*bases, first, stop, last_width)

    def _masks(self, width: int) -> list[Register | None]:
        """For each vector of a panel, its real lanes, or None if all are."""
        whole: list[Register | None] = [None] * (width // self.lanes)
        rest = width % self.lanes
        partial = self.function.vector((lane < rest for lane in range(self.lanes)), "i1")
        return whole + [partial] * (rest > 0)

    def _strip(
        self,
        left: Register,
        right: Register,
        result: Register,
        first: Register,
        stop: Register,
        width: int,
    ) -> None:
        function = self.function
        with function.loop(0, self.inner, self.block) as start:
            length = (start.like(self.inner) - start).intrinsic("smin", self.block)
            panel = self._at(right, start * self.inner_run.stride)
            if self.packs:
                self._pack(panel, length, width)
            if self.has_inner_table:
                with function.loop(0, length) as at:
                    offset = _offset(self.product.left[-1], start + at)
                    function.store(offset, function.element(self.inner_table, "i64", at))
            with function.loop(first, stop) as tile:
                # The last tile repeats its last row, rather than needing code of its own.
                rows = [
                    (tile * self.tile_rows + at).intrinsic("smin", self.rows - 1)
                    if self.rows % self.tile_rows
                    else tile * self.tile_rows + at
                    for at in range(self.tile_rows)
                ]
                totals = self._tile(left, panel, rows, start, length, width)
                self._write(result, rows, totals, start, width)

    def _pack(self, panel: Register, length: Register, width: int) -> None:
        function, lanes, stride = self.function, self.lanes, self.column_run.stride
        if stride != 1 and self.inner_run.stride == 1:
            self._pack_transposed(panel, length, width)
            return
        with function.loop(0, length) as at:
            row = self._at(panel, at * self.inner_run.stride)
            for number, mask in enumerate(self._masks(width)):
                address = self._at(row, number * lanes * stride)
                if stride != 1:
                    offsets = function.vector((lane * stride for lane in range(lanes)), "i64")
                    address = self._at(address, offsets)
                target = self._at(self.packed, at * self.panel_width + number * lanes)
                function.store(function.load(self.vector, address, mask), target)

    def _pack_transposed(self, panel: Register, length: Register, width: int) -> None:
        function, lanes = self.function, self.lanes
        with function.loop(0, width, lanes) as column, function.loop(0, length, lanes) as at:
            remaining = (length - at).convert("trunc", "i32").splat(lanes)
            mask = function.vector(range(lanes), "i32") < remaining
            sources = [
                (column + lane).intrinsic("smin", width - 1) * self.column_run.stride + at
                for lane in range(lanes)
            ]
            square = [function.load(self.vector, self._at(panel, x), mask) for x in sources]
            for lane, row in enumerate(_transposed(square)):
                function.store(row, self._at(self.packed, (at + lane) * self.panel_width + column))

    def _tile(
        self,
        left: Register,
        panel: Register,
        rows: list[Register],
        start: Register,
        length: Register,
        width: int,
    ) -> list[list[Register]]:
        function, masks = self.function, self._masks(width)
        *_, row_runs, inner_runs = self.product.left
        if not self.has_inner_table:
            left = self._at(left, start * inner_runs[0].stride)
        row_starts = [self._at(left, _offset(row_runs, row)) for row in rows]
        totals = [[Variable(function.constant(0, self.vector)) for _ in masks] for _ in rows]
        with function.loop(0, length) as at:
            if self.packs:
                source, masks = self._at(self.packed, at * self.panel_width), [None] * len(masks)
            else:
                source = self._at(panel, at * self.inner_run.stride)
            columns = [
                function.load(self.vector, self._at(source, number * self.lanes), mask)
                for number, mask in enumerate(masks)
            ]
            if self.has_inner_table:
                offset = function.load(I64, function.element(self.inner_table, "i64", at))
            else:
                offset = at * inner_runs[0].stride
            for row_start, row_totals in zip(row_starts, totals):
                factor = function.load(Type(self.vector.scalar), self._at(row_start, offset))
                factors = factor.splat(self.lanes)
                for column, total in zip(columns, row_totals):
                    total.set(factors.intrinsic("fmuladd", column, total.get()))
        return [[total.get() for total in row_totals] for row_totals in totals]

    def _write(
        self,
        result: Register,
        rows: list[Register],
        totals: list[list[Register]],
        start: Register,
        width: int,
    ) -> None:
        function = self.function
        cells = [
            (Variable(total), self._at(result, row * self.columns + number * self.lanes), mask)
            for row, row_totals in zip(rows, totals)
            for number, (total, mask) in enumerate(zip(row_totals, self._masks(width)))
        ]
        # A repeated row must be added to once, so every load comes before any store.
        if self.block < self.inner:
            with function.when(start > 0):
                for total, address, mask in cells:
                    total.set(total.get() + function.load(self.vector, address, mask))
        for total, address, mask in cells:
            function.store(total.get(), address, mask)
