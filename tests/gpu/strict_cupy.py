"""A stand-in for the `cupy` module, whose arrays live on a simulated card.

It refuses what CuPy refuses: host arrays as operands, implicit copies to the host, dtypes that it
lacks, and arrays of another card. It also refuses to work during a graph's capture.
"""

import threading
import weakref
from contextlib import contextmanager, nullcontext
from functools import partial, partialmethod
from types import SimpleNamespace

import numpy as np

from gpu.simulated_card import current_card

_FUNCTIONS = """abs add arange arccos arccosh arcsin arcsinh arctan arctan2 arctanh argsort array
    bitwise_and bitwise_or bitwise_xor clip concatenate cos cosh cumprod cumsum divide equal exp
    expm1 floor floor_divide invert left_shift less less_equal log log1p matmul max maximum min
    minimum multiply negative power prod right_shift rint sin sinh sqrt subtract sum take tan tanh
    where"""
_allocator = threading.local()


class ndarray:
    __array_ufunc__ = None

    def __init__(self, contents, card):
        self._contents, self._card = contents, card
        self.shape, self.dtype, self.strides = contents.shape, contents.dtype, contents.strides
        self.flags, self.itemsize = contents.flags, contents.itemsize
        self.data = SimpleNamespace(ptr=contents.ctypes.data)

    def __array__(self, *arguments, **options):
        raise TypeError("Implicit conversion to a NumPy array is not allowed.")

    def __dlpack_device__(self):
        return 2, self._card.ordinal

    def __dlpack__(self, *, dl_device=None, **options):
        if dl_device != (1, 0):
            raise BufferError("The array is on a card.")
        self._card.counts["download"] += 1
        return self._contents.copy().__dlpack__(**options)

    def _view(self, function, *arguments):
        view = function(self._contents, *arguments)
        if view.size and not np.may_share_memory(view, self._contents):
            return _placed(view)
        return ndarray(view, self._card)

    def __getitem__(self, key):
        return self._view(lambda x: x[(*np.index_exp[key], ...)])

    def __setitem__(self, key, value):
        _on_card(self)[key] = _on_card(value)

    def astype(self, dtype, copy=True):
        return (
            self if dtype == self.dtype and not copy else _compute(np.ndarray.astype, self, dtype)
        )

    def copy(self, order="C"):
        return _compute(np.ndarray.copy, self, order)

    def _apply(self, function, *others):
        return _compute(function, self, *others)

    __add__ = partialmethod(_apply, np.add)
    __sub__ = partialmethod(_apply, np.subtract)
    __floordiv__ = partialmethod(_apply, np.floor_divide)
    __mul__ = partialmethod(_apply, np.multiply)
    __lt__ = partialmethod(_apply, np.less)
    __ne__ = partialmethod(_apply, np.not_equal)
    __neg__ = partialmethod(_apply, np.negative)
    __and__ = partialmethod(_apply, np.bitwise_and)
    __eq__ = partialmethod(_apply, np.equal)
    reshape = partialmethod(_view, np.reshape)
    transpose = partialmethod(_view, np.transpose)
    view = partialmethod(_view, np.ndarray.view)
    real = property(
        lambda self: self._view(np.real), lambda self, x: self._view(np.real).__setitem__((), x)
    )
    imag = property(
        lambda self: self._view(np.imag), lambda self, x: self._view(np.imag).__setitem__((), x)
    )


def _on_card(operand):
    if isinstance(operand, np.ndarray):
        raise TypeError("Unsupported type <class 'numpy.ndarray'>")
    if isinstance(operand, (tuple, list)):
        return type(operand)(map(_on_card, operand))
    if not isinstance(operand, ndarray):
        return operand
    with operand._card.lock:
        operand._card.check_idle("run a library's kernel")
    return operand._contents


def empty(shape, dtype):
    dtype = np.dtype(dtype)
    if dtype.char not in "?bhilqBHILQefdFD":
        raise ValueError(f"Unsupported dtype {dtype}")
    block = _allocator.malloc(int(np.prod(shape, dtype=object)) * dtype.itemsize)
    return ndarray(block.view(dtype).reshape(shape), current_card())


def _placed(result):
    result = np.asarray(result)
    # As in CuPy, a result may keep its operands' order in memory.
    is_by_columns = result.flags.f_contiguous and not result.flags.c_contiguous
    array = empty(result.shape[:: -1 if is_by_columns else 1], result.dtype)
    array = array.transpose() if is_by_columns else array
    array._contents[...] = result
    return array


@np.errstate(all="ignore")
def _compute(function, *operands, **options):
    return _placed(function(*_on_card(operands), **options))


def fmod(x, y):
    """As in CuPy, integers go through float64."""
    return _compute(lambda a, b: np.fmod(a, b, dtype=np.float64).astype(a.dtype), x, y)


def broadcast_to(x, shape):
    return x._view(np.broadcast_to, shape)


def flip(x, axes):
    return x._view(np.flip, axes)


class MemoryPool:
    def __init__(self):
        self._limit = None
        self._used = 0

    def set_limit(self, size):
        self._limit = size

    def malloc(self, size):
        card = current_card()
        if self._used + size > (self._limit or card.memory):
            raise MemoryError(f"Out of memory allocating {size:,} bytes")
        with card.lock:
            block = card.allocate(size)
        self._used += size
        weakref.finalize(block, self._release, size)
        return block

    def _release(self, size):
        self._used -= size

    def free_all_blocks(self):
        pass


@contextmanager
def _using_allocator(malloc):
    outer, _allocator.malloc = getattr(_allocator, "malloc", None), malloc
    try:
        yield
    finally:
        _allocator.malloc = outer


globals().update({name: partial(_compute, getattr(np, name)) for name in _FUNCTIONS.split()})
lib = SimpleNamespace(
    stride_tricks=SimpleNamespace(
        as_strided=lambda x, *layout: x._view(np.lib.stride_tricks.as_strided, *layout)
    )
)
cuda = SimpleNamespace(
    MemoryPool=MemoryPool,
    Stream=SimpleNamespace(null=nullcontext()),
    using_allocator=_using_allocator,
    get_current_stream=lambda: SimpleNamespace(ptr=0),
)
