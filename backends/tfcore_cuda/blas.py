"""cuBLAS through its C interface.

CuPy refuses to call it during a graph's capture, and PyTorch takes its precision from a setting
that the whole process shares.
"""

import ctypes
from ctypes import c_int, c_int64, c_size_t, c_void_p
from functools import cache
from typing import Any

import numpy as np
from cuda.pathfinder import load_nvidia_dynamic_lib

from tfcore_cuda.products import WORKSPACE_BYTES, Product

# Each dtype's cudaDataType and cublasComputeType.
_CODES = {"f": (0, 68), "d": (1, 70), "F": (4, 68), "D": (5, 70)}
_COMPUTE_32F, _COMPUTE_TF32 = 68, 77
_DEFAULT_ALGORITHM = -1
_ALLOCATION_FAILED = 3
_ONE_AND_ZERO = {code: np.array([1, 0], code) for code in _CODES}


@cache
def _library() -> ctypes.CDLL:
    library = ctypes.CDLL(load_nvidia_dynamic_lib("cublas").abs_path)
    matrices: list[Any] = [c_void_p, c_int, c_int64, c_int64]
    arguments: list[Any] = [
        *(c_void_p, c_int, c_int, c_int64, c_int64, c_int64),
        *(c_void_p, *matrices, *matrices, c_void_p, *matrices),
        *(c_int64, c_int, c_int),
    ]
    library.cublasGemmStridedBatchedEx_64.argtypes = arguments
    library.cublasSetStream_v2.argtypes = [c_void_p, c_void_p]
    library.cublasSetWorkspace_v2.argtypes = [c_void_p, c_void_p, c_size_t]
    return library


def _check(status: int) -> None:
    if status == _ALLOCATION_FAILED:
        raise MemoryError("cuBLAS could not allocate memory")
    if status:
        raise RuntimeError(f"cuBLAS failed with status {status}.")


class Blas:
    """A handle, for the card that is current. One thread may use it at a time."""

    def __init__(self) -> None:
        self._handle = c_void_p()
        _check(_library().cublasCreate_v2(ctypes.byref(self._handle)))

    def multiply(self, product: Product, addresses: list[int], stream: int) -> None:
        """`addresses` are those of the two operands, the result and the workspace."""
        library, dtype, left, right = _library(), product.dtype, product.left, product.right
        kind, compute = _CODES[dtype.char]
        if product.allow_tf32 and compute == _COMPUTE_32F:
            compute = _COMPUTE_TF32
        one = _ONE_AND_ZERO[dtype.char].ctypes.data
        _check(library.cublasSetStream_v2(self._handle, stream))
        _check(library.cublasSetWorkspace_v2(self._handle, addresses[3], WORKSPACE_BYTES))
        # cuBLAS stores by columns, so it is asked for the transpose: right' times left'.
        _check(
            library.cublasGemmStridedBatchedEx_64(
                *(self._handle, right.by_columns, left.by_columns),
                *(product.columns, product.rows, product.inner, one),
                *(addresses[1], kind, right.pitch, right.batch_stride),
                *(addresses[0], kind, left.pitch, left.batch_stride),
                one + dtype.itemsize,
                *(addresses[2], kind, product.columns, product.rows * product.columns),
                *(product.batch, compute, _DEFAULT_ALGORITHM),
            )
        )
