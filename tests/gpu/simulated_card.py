"""A card that runs the generated CUDA on the CPU, and refuses what a real one would get wrong."""

import ctypes
import subprocess
import tempfile
import threading
import weakref
from collections import Counter
from pathlib import Path

import numpy as np

from tfcore_cuda.compiling import kernel_name, module_source
from tfcore_cuda.scalars import HALF_CONVERSIONS

_HEADER = Path(__file__).with_name("cuda_on_cpu.h")
_MOST_WORDS = 96
_functions = {}


class _Current(threading.local):
    def __init__(self):
        self.cards = []


_current = _Current()


def current_card():
    assert _current.cards, "No card is current."
    return _current.cards[-1]


def _compile(kernels):
    source = module_source(kernels).replace(HALF_CONVERSIONS, "")
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/kernels.so"
        options = ["-w", "-shared", "-fPIC", "-ffp-contract=off", "-include", _HEADER, "-o", path]
        subprocess.run(["g++", *options, "-xc++", "-"], input=source, text=True, check=True)
        library = ctypes.CDLL(path)
    return {key: (library, library[kernel_name(at)]) for at, key in enumerate(kernels)}


class SimulatedCard:
    """`counts` tallies what was asked of it, and `kernels` collects all that it loaded."""

    lock = threading.RLock()
    name = "Simulated card"
    capability = (9, 0)
    memory = 2**30
    capture_stream = 7

    def __init__(self, ordinal):
        self.ordinal = ordinal
        self.counts = Counter()
        self.kernels = set()
        self._blocks = weakref.WeakValueDictionary()
        self._captured = None

    def __enter__(self):
        _current.cards.append(self)

    def __exit__(self, *exception):
        _current.cards.pop()

    @property
    def bytes_in_use(self):
        return sum(block.nbytes for block in list(self._blocks.values()))

    def allocate(self, size):
        self.check_idle("allocate")
        block = np.full(size, 0xA5, np.uint8)
        self._blocks[block.ctypes.data] = block
        return block

    def check_idle(self, action):
        assert current_card() is self, f"Another card is current, so this one cannot {action}."
        assert self._captured is None, f"Cannot {action} during a capture."

    def _bytes_at(self, address, size=None):
        for start, block in list(self._blocks.items()):
            if start <= address and address + (size or 1) <= start + block.nbytes:
                return block[address - start :][:size]
        raise AssertionError(f"{address:#x} is not in the memory of card {self.ordinal}.")

    def _submit(self, stream, work):
        with self.lock:
            assert current_card() is self
            assert stream == (0 if self._captured is None else self.capture_stream)
            self._captured.append(work) if stream else work()

    def load(self, launches):
        keys = [(launch.code, launch.threads) for launch in launches]
        with self.lock:
            self.check_idle("load a module")
            self.kernels.update(keys)
            if new := [key for key in dict.fromkeys(keys) if key not in _functions]:
                _functions.update(_compile(new))
        return [_functions[key] for key in keys]

    def launch(self, function, launch, words, stream):
        assert 0 < launch.blocks < 2**31 and 0 < launch.threads <= 1024
        assert len(words) == launch.code.partition(")")[0].count(",") + 1
        self.counts["launch"] += 1

        def work():
            offsets = launch.offsets or [0] * (len(words) - len(launch.numbers))
            for word, offset in zip(words, offsets):
                self._bytes_at(word - offset)
            library, kernel = function
            arguments = (ctypes.c_uint64 * _MOST_WORDS)(*words)
            library.launch(kernel, launch.blocks, launch.threads, arguments, "sync" in launch.code)

        self._submit(stream, work)

    def prepare_blas(self):
        pass

    def multiply(self, product, addresses, stream):
        def matrices(address, rows, columns, layout):
            by_columns, pitch, batch_stride = layout
            assert pitch >= (rows if by_columns else columns), "cuBLAS refuses this pitch."
            steps = (batch_stride, 1, pitch) if by_columns else (batch_stride, pitch, 1)
            strides = [step * product.dtype.itemsize for step in steps]
            shape = product.batch, rows, columns
            return np.ndarray(shape, product.dtype, self._bytes_at(address), 0, strides)

        @np.errstate(all="ignore")
        def work():
            _, _, rows, inner, columns, left, right, _ = product
            result = matrices(addresses[2], rows, columns, (False, columns, rows * columns))
            result[...] = matrices(addresses[0], rows, inner, left) @ matrices(
                addresses[1], inner, columns, right
            )

        self._submit(stream, work)

    def record(self, work):
        with self.lock:
            self.check_idle("start a capture")
            captured = self._captured = []
            try:
                work(self.capture_stream)
            finally:
                self._captured = None
        self.counts["record"] += 1

        def replay():
            self.counts["replay"] += 1
            for step in captured:
                self._submit(0, step)

        return replay

    def _copy(self, action, target, source):
        with self.lock:
            self.check_idle(action)
            self.counts[action] += 1
            target[...] = source

    def upload(self, address, array):
        assert array.flags.c_contiguous
        self._copy("upload", self._bytes_at(address, array.nbytes), _as_bytes(array))

    def download(self, array, address):
        self._copy("download", _as_bytes(array), self._bytes_at(address, array.nbytes))

    def copy_from(self, target, other, source, size):
        self._copy("copy_from", self._bytes_at(target, size), other._bytes_at(source, size))

    def wait(self):
        self.counts["wait"] += 1


def _as_bytes(array):
    return array.reshape(-1).view(np.uint8)
