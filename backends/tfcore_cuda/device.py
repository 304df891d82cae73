"""A GPU as a Session sees it. A subclass supplies the arrays, and the kernels of direct runs."""

import math
import operator
import os
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tfcore.plugin import Device, DeviceOptionsError, Kernels, dtypes
from tfcore.plugin.values import Shape
from tfcore_cuda import products, winograd
from tfcore_cuda.generator import CudaGenerator
from tfcore_cuda.launches import Launch
from tfcore_cuda.philox import random_bits_launch
from tfcore_cuda.scatter import SCATTERED_DTYPES, scatter_launch

if TYPE_CHECKING:
    from tfcore_cuda.driver import Card

_DLPACK_CUDA = 2


def _switch(name: str) -> bool:
    setting = os.environ.get(name) or "0"
    if setting not in ("0", "1"):
        raise DeviceOptionsError(f"{name} must be 0 or 1, but is {setting!r}.")
    return setting == "1"


class Settings(NamedTuple):
    allow_tf32: bool = False
    deterministic: bool = False

    @classmethod
    def from_environment(cls) -> "Settings":
        return cls(_switch("TFCORE_ALLOW_TF32"), _switch("TFCORE_DETERMINISTIC"))


class CudaDevice(Device):
    """`running()` must enter the card, and make the library use the default stream."""

    type = "GPU"
    # Whether the library's own kernels may run inside `record`.
    captures_library_calls = False

    def __init__(self, card: "Card", fraction: float, settings: Settings, kernels: Kernels) -> None:
        self.card = card
        self.settings = settings
        self.description = "device: {}, name: {}, compute capability: {}.{}".format(
            card.ordinal, card.name, *card.capability
        )
        self.memory_limit = int(card.memory * (fraction or 1))
        self.code_generator = CudaGenerator(self)
        # The transforms would magnify TF32's rounding.
        self.restate = None if settings.allow_tf32 else winograd.restate
        self.kernels = Kernels(kernels)
        self.kernels.add("matmul", self._matmul, dtypes.INEXACT)
        self.kernels.add("scatter", self._scatter, SCATTERED_DTYPES)
        self.kernels.add("random_bits", self._random_bits)
        self.kernels.add(winograd.TRANSFORM.name, self._transform)
        self._arena: Any = None
        self._workspace: Any = None

    @abstractmethod
    def empty(self, shape: Shape, dtype: np.dtype) -> Any: ...

    @abstractmethod
    def address(self, array: Any) -> int: ...

    @abstractmethod
    def dtype_of(self, array: Any) -> np.dtype | None:
        """None for a dtype that this device does not store."""

    @abstractmethod
    def strides(self, array: Any) -> Sequence[int]:
        """In elements."""

    @abstractmethod
    def contiguous(self, array: Any) -> Any:
        """The array itself if it is in row-major order, and else a copy that is."""

    @abstractmethod
    def as_dtype(self, array: Any, dtype: np.dtype) -> Any:
        """The same memory as a vector of bytes, read as `dtype`."""

    @abstractmethod
    def borrow(self, value: Any) -> Any:
        """A view of a DLPack array on this card, ready to be read on the default stream."""

    def assign(self, target: Any, source: Any) -> None:
        target[...] = source

    def record(self, work: Callable[[int], None]) -> Callable[[], None]:
        return self.card.record(work)

    def close(self) -> None:
        self._arena = self._workspace = None

    def stored_dtype(self, array: Any) -> np.dtype:
        dtype = self.dtype_of(array)
        assert dtype is not None
        return dtype

    def from_host(self, array: np.ndarray) -> Any:
        with self.running():
            result = self.empty(array.shape, array.dtype)
            if array.size:
                self.card.upload(self.address(result), np.ascontiguousarray(array))
        return result

    def to_host(self, array: Any) -> np.ndarray:
        result = np.empty(array.shape, self.stored_dtype(array))
        if result.size:
            with self.running():
                array = self.contiguous(array)
                self.card.download(result, self.address(array))
        return result

    def from_peer(self, array: Any, source: "CudaDevice") -> Any:
        dtype = source.stored_dtype(array)
        with source.running():
            array = source.contiguous(array)
        with self.running():
            result = self.empty(tuple(array.shape), dtype)
            if size := math.prod(array.shape) * dtype.itemsize:
                self.card.copy_from(self.address(result), source.card, source.address(array), size)
        return result

    def from_dlpack(self, value: Any, dtype: np.dtype) -> Any:
        if tuple(value.__dlpack_device__()) != (_DLPACK_CUDA, self.card.ordinal):
            return None
        with self.card:
            view = self.borrow(value)
        found = self.dtype_of(view)
        if found is None or (found != dtype and {found, dtype} & (dtypes.COMPLEX | dtypes.HALVES)):
            return None
        convert = self.kernels.find("cast", found)
        assert convert
        with self.running():
            copy = convert(view, dtype=dtype)
            # The caller may change or free its array, on any stream, as soon as the run returns.
            self.card.wait()
        return copy

    def arena(self, size: int) -> Any:
        """Scratch memory. A Session runs one program at a time, so all of its programs share it."""
        if self._arena is None or self._arena.shape[0] < size:
            self._arena = None
            self._arena = self.empty((size,), np.dtype(np.uint8))
        return self._arena

    def launch(self, function: Any, launch: Launch, addresses: list[int], stream: int) -> None:
        moved = map(operator.add, addresses, launch.offsets) if launch.offsets else addresses
        self.card.launch(function, launch, [*moved, *launch.numbers], stream)

    def workspace(self) -> int:
        """The address of cuBLAS's scratch memory, which never moves."""
        if self._workspace is None:
            self._workspace = self.empty((products.WORKSPACE_BYTES,), np.dtype(np.uint8))
        return self.address(self._workspace)

    def multiply(self, product: products.Product, addresses: list[int], stream: int) -> None:
        self.card.multiply(product, [*addresses, self.workspace()], stream)

    def scatter_launch(
        self, kind: str, dtype: np.dtype, shape: Shape, index_dtype: np.dtype, updates: int
    ) -> Launch:
        sizes = shape[0], math.prod(shape[1:]), updates
        return scatter_launch(kind, dtype, index_dtype, *sizes, self.settings.deterministic)

    def _launch_now(self, launch: Launch, *arrays: Any) -> list[Any]:
        (function,), plain = self.card.load([launch]), list(map(self.contiguous, arrays))
        self.launch(function, launch, list(map(self.address, plain)), 0)
        return plain

    def _scatter(self, x: Any, indices: Any, updates: Any, *, kind: str) -> Any:
        if 0 in x.shape:
            return x
        dtype, index_dtype = self.stored_dtype(x), self.stored_dtype(indices)
        launch = self.scatter_launch(kind, dtype, x.shape, index_dtype, indices.shape[0])
        return self._launch_now(launch, x, indices, updates)[0]

    def _random_bits(self, state: Any, *, blocks: int) -> Any:
        words = self.empty((blocks, 4), np.dtype(np.int32))
        return self._launch_now(random_bits_launch(blocks), state, words)[1]

    def _transform(self, x: Any, *, transform: winograd.Transform) -> Any:
        result = self.empty(transform.shape, self.stored_dtype(x))
        return self._launch_now(winograd.transform_launch(transform), x, result)[1]

    def _matrices(self, x: Any) -> tuple[Any, products.Matrices]:
        layout = products.matrices_at(x.shape, self.strides(x))
        return (x, layout) if layout else (self.contiguous(x), products.contiguous(x.shape))

    def _matmul(self, a: Any, b: Any) -> Any:
        dtype, (operands, layouts) = self.stored_dtype(a), zip(*map(self._matrices, (a, b)))
        product = products.product_of(dtype, [a.shape, b.shape], layouts, self.settings.allow_tf32)
        result = self.empty((*a.shape[:-1], b.shape[-1]), dtype)
        self.multiply(product, list(map(self.address, (*operands, result))), 0)
        return result
