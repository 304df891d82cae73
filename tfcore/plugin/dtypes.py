"""The numpy dtypes that primitives work on, and the sets that kernels are registered for."""

from typing import TypeAlias

import ml_dtypes
import numpy as np

Dtypes: TypeAlias = frozenset[np.dtype]

BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
STRING = np.dtype(object)


def dtype_set(names: str) -> Dtypes:
    return frozenset(map(np.dtype, names.split()))


BOOL = dtype_set("bool")
SIGNED = dtype_set("int8 int16 int32 int64")
UNSIGNED = dtype_set("uint8 uint16 uint32 uint64")
INTEGERS = SIGNED | UNSIGNED
# Arithmetic on 16-bit floats is lowered to float32, so backends only move and cast them.
HALVES = dtype_set("float16") | {BFLOAT16}
FLOATS = dtype_set("float32 float64")
COMPLEX = dtype_set("complex64 complex128")
INEXACT = FLOATS | COMPLEX
REALS = INTEGERS | FLOATS
NUMBERS = REALS | COMPLEX
STORABLE = BOOL | NUMBERS | HALVES
ANY = STORABLE | {STRING}


def extreme(dtype: np.dtype, *, highest: bool) -> float:
    """The value that no other of this dtype lies beyond."""
    if dtype in INTEGERS:
        return np.iinfo(dtype).max if highest else np.iinfo(dtype).min
    if dtype in BOOL:
        return highest
    return np.inf if highest else -np.inf


def reduction_identity(kind: str, dtype: np.dtype) -> float:
    """The result of reducing no elements with `kind`: sum, prod, max or min."""
    if kind in ("sum", "prod"):
        return int(kind == "prod")
    return extreme(dtype, highest=kind == "min")
