"""A card with CuPy's arrays, from a memory pool of its own."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any

import cupy
import numpy as np

from tfcore.plugin import Kernels, array_kernels, dtypes
from tfcore.plugin.values import Shape
from tfcore_cuda.device import CudaDevice, Settings
from tfcore_cuda.scalars import RARE_FUNCTIONS

if TYPE_CHECKING:
    from tfcore_cuda.driver import Card


def _divide_toward_zero(x: Any, y: Any) -> Any:
    floored = x // y
    return cupy.where(((x < 0) != (y < 0)) & (floored * y != x), floored + 1, floored)


@cache
def _kernels() -> Kernels:
    kernels = array_kernels(cupy)
    # CuPy's fmod takes integers through float64, which cannot hold these.
    wide = dtypes.dtype_set("int64 uint64")
    kernels.add("divide", _divide_toward_zero, wide)
    kernels.add("remainder", lambda x, y: x - _divide_toward_zero(x, y) * y, wide)
    for name in RARE_FUNCTIONS:
        function = "arc" + name[1:] if name.startswith("a") else name
        kernels.add(name, getattr(cupy, function), dtypes.FLOATS)
    return kernels


class CupyDevice(CudaDevice):
    # CuPy's support for bfloat16 is partial.
    dtypes = dtypes.STORABLE - {dtypes.BFLOAT16}

    def __init__(self, card: "Card", fraction: float, settings: Settings) -> None:
        super().__init__(card, fraction, settings, _kernels())
        self._pool = cupy.cuda.MemoryPool()
        if fraction:
            with card:
                self._pool.set_limit(size=self.memory_limit)

    @contextmanager
    def running(self) -> Iterator[None]:
        with self.card, cupy.cuda.Stream.null, cupy.cuda.using_allocator(self._pool.malloc):
            yield

    def empty(self, shape: Shape, dtype: np.dtype) -> Any:
        return cupy.empty(shape, dtype)

    def address(self, array: Any) -> int:
        return array.data.ptr

    def dtype_of(self, array: Any) -> np.dtype | None:
        return array.dtype if array.dtype in self.dtypes else None

    def strides(self, array: Any) -> Sequence[int]:
        return [stride // array.itemsize for stride in array.strides]

    def contiguous(self, array: Any) -> Any:
        return array if array.flags.c_contiguous else array.copy("C")

    def as_dtype(self, array: Any, dtype: np.dtype) -> Any:
        return array.view(dtype)

    def borrow(self, value: Any) -> Any:
        view = value if isinstance(value, cupy.ndarray) else cupy.from_dlpack(value)
        if (stream := cupy.cuda.get_current_stream()).ptr:
            stream.synchronize()
        return view

    def close(self) -> None:
        super().close()
        with self.card.lock, self.running():
            self._pool.free_all_blocks()
