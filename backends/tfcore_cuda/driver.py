"""One card, through the CUDA driver. This is all that touches the hardware, but for the libraries.

Work goes to the default stream, so it runs in order, also between Sessions and threads.
"""

import ctypes
import threading
import weakref
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np
from cuda.bindings import driver

from tfcore_cuda.blas import Blas
from tfcore_cuda.compiling import compile_module, kernel_name, module_source
from tfcore_cuda.launches import Launch
from tfcore_cuda.products import Product

_MOST_KERNELS = 4096
_ATTRIBUTE = driver.CUdevice_attribute


def _checked(answer: tuple[Any, ...]) -> Any:
    if status := answer[0]:
        is_full = status == driver.CUresult.CUDA_ERROR_OUT_OF_MEMORY
        raise (MemoryError if is_full else RuntimeError)(f"CUDA failed with {status.name}")
    return answer[-1]


class Function:
    """A loaded kernel. Its module is unloaded with the last of its kernels."""

    def __init__(self, module: "_Module", position: int) -> None:
        self._module = module
        name = kernel_name(position).encode()
        self.handle = _checked(driver.cuModuleGetFunction(module.handle, name))


class _Module:
    def __init__(self, card: "Card", binary: bytes) -> None:
        self.handle = _checked(driver.cuModuleLoadData(binary))
        weakref.finalize(self, card.unused_modules.append, self.handle).atexit = False


class Card:
    """Entering it makes it the thread's current card, which the methods need."""

    # Held to use cuBLAS, to capture a graph, and for whatever would disturb a capture.
    lock = threading.RLock()

    def __init__(self, ordinal: int) -> None:
        _checked(driver.cuInit(0))
        self.ordinal = ordinal
        self._device = device = _checked(driver.cuDeviceGet(ordinal))
        self.name = _checked(driver.cuDeviceGetName(256, device)).partition(b"\0")[0].decode()
        self.memory: int = _checked(driver.cuDeviceTotalMem(device))
        self.capability = tuple(
            _checked(driver.cuDeviceGetAttribute(attribute, device))
            for attribute in (
                _ATTRIBUTE.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                _ATTRIBUTE.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
            )
        )
        self.unused_modules: list[Any] = []
        self._functions: dict[tuple[str, int], Function] = {}
        self._blas: Blas | None = None

    @cached_property
    def _context(self) -> Any:
        return _checked(driver.cuDevicePrimaryCtxRetain(self._device))

    @cached_property
    def capture_stream(self) -> int:
        non_blocking = driver.CUstream_flags.CU_STREAM_NON_BLOCKING
        return int(_checked(driver.cuStreamCreate(non_blocking.value)))

    def __enter__(self) -> None:
        if self.ordinal == 0 and not int(_checked(driver.cuCtxGetCurrent())):
            # As a library's first call would. CuPy counts on a thread keeping its context.
            _checked(driver.cuCtxSetCurrent(self._context))
        _checked(driver.cuCtxPushCurrent(self._context))

    def __exit__(self, *exception: object) -> None:
        driver.cuCtxPopCurrent()

    def load(self, launches: Sequence[Launch]) -> list[Function]:
        """Compile the kernels that are new, all together."""
        keys = [(launch.code, launch.threads) for launch in launches]
        with self.lock:
            known = self._functions
            if new := [key for key in dict.fromkeys(keys) if key not in known]:
                major, minor = self.capability
                module = _Module(self, compile_module(module_source(new), 10 * major + minor))
                known.update({key: Function(module, at) for at, key in enumerate(new)})
            functions = [known[key] for key in keys]
            while len(known) > _MOST_KERNELS:
                del known[next(iter(known))]
            while self.unused_modules:
                self.wait()
                _checked(driver.cuModuleUnload(self.unused_modules.pop()))
        return functions

    def launch(self, function: Function, launch: Launch, words: list[int], stream: int) -> None:
        arguments = tuple(words), (ctypes.c_void_p,) * len(words)
        grid = launch.blocks, 1, 1, launch.threads, 1, 1
        _checked(driver.cuLaunchKernel(function.handle, *grid, 0, stream, arguments, 0))

    def prepare_blas(self) -> Blas:
        with self.lock:
            self._blas = self._blas or Blas()
            return self._blas

    def multiply(self, product: Product, addresses: list[int], stream: int) -> None:
        with self.lock:
            self.prepare_blas().multiply(product, addresses, stream)

    def record(self, work: Callable[[int], None]) -> Callable[[], None]:
        """Capture what `work` sends to the stream that it is given. The result replays it."""
        # Relaxed, because the garbage collector may free memory at any moment.
        mode = driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED
        with self.lock:
            _checked(driver.cuStreamBeginCapture(self.capture_stream, mode))
            try:
                work(self.capture_stream)
            finally:
                captured = driver.cuStreamEndCapture(self.capture_stream)
            graph = _checked(captured)
            try:
                executable = _checked(driver.cuGraphInstantiate(graph, 0))
            finally:
                driver.cuGraphDestroy(graph)

        def replay() -> None:
            _checked(driver.cuGraphLaunch(executable, 0))

        weakref.finalize(replay, driver.cuGraphExecDestroy, executable).atexit = False
        return replay

    def upload(self, address: int, array: np.ndarray) -> None:
        """The driver has read `array` by the time that this returns."""
        _checked(driver.cuMemcpyHtoDAsync(address, array.ctypes.data, array.nbytes, 0))

    def download(self, array: np.ndarray, address: int) -> None:
        _checked(driver.cuMemcpyDtoH(array.ctypes.data, address, array.nbytes))

    def copy_from(self, target: int, other: "Card", source: int, size: int) -> None:
        """Ordered with the work of both cards."""
        _checked(driver.cuMemcpyPeer(target, self._context, source, other._context, size))

    def wait(self) -> None:
        _checked(driver.cuStreamSynchronize(0))


open_card = cache(Card)
