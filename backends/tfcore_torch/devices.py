"""A CPU and a card, with PyTorch's tensors."""

import weakref
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from tfcore.plugin import HOST_KERNELS, Device, Kernels, dtypes
from tfcore.plugin.values import Shape
from tfcore_cuda.device import CudaDevice, Settings
from tfcore_torch.convolution import add_convolutions
from tfcore_torch.kernels import NUMPY_DTYPES, STORED_DTYPES, TORCH_DTYPES, tensor_kernels
from tfcore_torch.settings import overridden

if TYPE_CHECKING:
    from tfcore_cuda.driver import Card

# From this many multiplications on, timing cuDNN's algorithms is worth its cost.
_WORTH_TUNING = 10**8


def _as_numpy(x: Tensor) -> np.ndarray:
    if x.dtype is torch.bfloat16:
        return x.view(torch.int16).numpy().view(dtypes.BFLOAT16)
    return x.numpy()


def _by_numpy(function: Any) -> Callable[..., Tensor]:
    @np.errstate(all="ignore")
    def kernel(*operands: Tensor) -> Tensor:
        return torch.from_numpy(np.asarray(function(*map(_as_numpy, operands))))

    return kernel


def _in_full_precision(work: int = 0) -> AbstractContextManager[None]:
    owners = torch.backends.mkldnn.matmul, torch.backends.mkldnn.conv  # type: ignore[attr-defined]
    reduced = [owner for owner in owners if owner.fp32_precision != "none"]
    return overridden("cpu", {(owner, "fp32_precision"): "ieee" for owner in reduced})


@cache
def _cpu_kernels() -> Kernels:
    kernels = tensor_kernels(torch.device("cpu"), deterministic=False)
    add_convolutions(kernels, _in_full_precision)

    # On a CPU, PyTorch's sqrt is not correctly rounded and the others overflow too early.
    exact = {"sqrt": np.sqrt, "remainder": np.fmod, "sinh": np.sinh, "cosh": np.cosh}
    for name, function in exact.items():
        kernels.add(name, _by_numpy(function), dtypes.FLOATS)

    @kernels.register("matmul")
    def matmul(a: Tensor, b: Tensor) -> Tensor:
        with _in_full_precision():
            return a @ b

    @kernels.register("scatter")
    def scatter(x: Tensor, indices: Tensor, updates: Tensor, *, kind: str) -> Tensor:
        """PyTorch leaves open which duplicate wins. numpy works on the same memory."""
        reference = HOST_KERNELS.find("scatter", NUMPY_DTYPES[x.dtype])
        assert reference
        with np.errstate(all="ignore"):
            reference(*map(_as_numpy, (x, indices, updates)), kind=kind)
        return x

    return kernels


class TorchCpu(Device):
    dtypes = STORED_DTYPES

    def __init__(self) -> None:
        self.kernels = _cpu_kernels()

    def from_host(self, array: np.ndarray) -> Tensor:
        with self.running():
            result = torch.empty(array.shape, dtype=TORCH_DTYPES[array.dtype], device="cpu")
            _as_numpy(result)[...] = array
        return result

    def to_host(self, array: Tensor) -> np.ndarray:
        return _as_numpy(array)

    @contextmanager
    def running(self) -> Iterator[None]:
        try:
            with torch.inference_mode():
                yield
        except RuntimeError as error:
            if "DefaultCPUAllocator" not in str(error):
                raise
            raise MemoryError(str(error)) from None


def _with_cudnn_settings(settings: Settings, work: int) -> AbstractContextManager[None]:
    cudnn: Any = torch.backends.cudnn
    precision = "tf32" if settings.allow_tf32 else "ieee"
    wanted = {
        (cudnn.conv, "fp32_precision"): precision,
        (cudnn, "enabled"): True,
        (cudnn, "deterministic"): settings.deterministic,
        (cudnn, "benchmark"): work >= _WORTH_TUNING and not settings.deterministic,
    }
    return overridden("cuda", wanted)


@cache
def _gpu_kernels(device: torch.device, settings: Settings) -> Kernels:
    kernels = tensor_kernels(device, settings.deterministic)
    add_convolutions(kernels, partial(_with_cudnn_settings, settings))
    return kernels


# For each card, the memory fraction that was found, and then those that open Sessions ask for.
_fractions: dict[int, list[float]] = defaultdict(list)


def _limit_memory(ordinal: int, fraction: float) -> Callable[[], None]:
    """PyTorch has one limit for the whole process, so the lowest holds. The result lifts it."""
    fractions = _fractions[ordinal]

    def lift() -> None:
        fractions.remove(fraction)
        torch.cuda.set_per_process_memory_fraction(min(fractions), ordinal)
        if len(fractions) == 1:
            fractions.clear()

    if not fractions:
        fractions.append(torch.cuda.get_per_process_memory_fraction(ordinal))
    fractions.append(fraction)
    torch.cuda.set_per_process_memory_fraction(min(fractions), ordinal)
    return lift


class TorchGpu(CudaDevice):
    dtypes = STORED_DTYPES
    memory_errors = (MemoryError, torch.OutOfMemoryError)
    captures_library_calls = True

    def __init__(self, card: "Card", fraction: float, settings: Settings) -> None:
        self._device = torch.device("cuda", card.ordinal)
        super().__init__(card, fraction, settings, _gpu_kernels(self._device, settings))
        self._stream = torch.cuda.default_stream(self._device)
        self._graphs: weakref.WeakSet[torch.cuda.CUDAGraph] = weakref.WeakSet()
        lift = _limit_memory(card.ordinal, float(fraction)) if fraction else lambda: None
        self._lift_limit = weakref.finalize(self, lift)
        self._lift_limit.atexit = False

    def _is_on_another_stream(self) -> bool:
        return torch.accelerator.current_stream(self.card.ordinal).stream_id != 0

    def running(self) -> AbstractContextManager[None]:
        return self._on_default_stream() if self._is_on_another_stream() else self.card

    @contextmanager
    def _on_default_stream(self) -> Iterator[None]:
        with self.card, torch.cuda.stream(self._stream):
            yield

    def assign(self, target: Tensor, source: Tensor) -> None:
        # The target may have been made while the caller was in inference mode.
        with torch.inference_mode():
            target.copy_(source)

    def empty(self, shape: Shape, dtype: np.dtype) -> Tensor:
        return torch.empty(shape, dtype=TORCH_DTYPES[dtype], device=self._device)

    def address(self, array: Tensor) -> int:
        return array.data_ptr()

    def dtype_of(self, array: Tensor) -> np.dtype | None:
        return NUMPY_DTYPES.get(array.dtype)

    def strides(self, array: Tensor) -> Sequence[int]:
        return array.stride()

    def contiguous(self, array: Tensor) -> Tensor:
        return array.contiguous()

    def as_dtype(self, array: Tensor, dtype: np.dtype) -> Tensor:
        return array.view(TORCH_DTYPES[dtype])

    def borrow(self, value: Any) -> Tensor:
        if isinstance(value, Tensor):
            view = value.detach()
        else:
            # Some versions of PyTorch abort on a negative stride.
            is_flipped = any(stride < 0 for stride in getattr(value, "strides", ()))
            view = torch.from_dlpack(value.copy() if is_flipped else value)
        if self._is_on_another_stream():
            torch.cuda.current_stream(self._device).synchronize()
        return view

    def record(self, work: Callable[[int], None]) -> Callable[[], None]:
        """PyTorch's own capture, so that its allocator keeps what the graph uses."""
        graph = torch.cuda.CUDAGraph()
        stream = torch.cuda.ExternalStream(self.card.capture_stream, self._device)
        # Graphs replay one at a time and keep nothing between replays, so they share their memory.
        sibling = next(iter(self._graphs), None)
        pool = sibling.pool() if sibling else None
        with self.card.lock, torch.cuda.stream(stream):
            # This makes tensors for PyTorch's random generator, which others need to change.
            with torch.inference_mode(False):
                graph.capture_begin(pool, capture_error_mode="relaxed")
            try:
                work(self.card.capture_stream)
            finally:
                graph.capture_end()
        self._graphs.add(graph)
        return graph.replay

    def close(self) -> None:
        super().close()
        with self.card.lock, self.card:
            for graph in list(self._graphs):
                graph.reset()
            torch.cuda.empty_cache()
            self._lift_limit()
