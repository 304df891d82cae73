"""tfcore's primitives on JAX. A primitive or dtype that is left out here runs on the host."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from tfcore.plugin import Kernels
from tfcore.plugin.dtypes import (
    BOOL,
    COMPLEX,
    FLOATS,
    INTEGERS,
    NUMBERS,
    REALS,
    STORABLE,
    dtype_set,
)

Shape = tuple[int, ...]
Widths = tuple[tuple[int, int], ...]

KERNELS = Kernels()


_SAME_NAME = {
    "add subtract multiply maximum minimum abs floor equal less less_equal matmul": STORABLE,
    "bitwise_and bitwise_or bitwise_xor invert": INTEGERS | BOOL,
    "power sqrt exp expm1 log tanh sin cos": FLOATS,
    "real imag": COMPLEX,
}
for names, accepted in _SAME_NAME.items():
    for name in names.split():
        KERNELS.add(name, getattr(jnp, name), accepted)
# XLA's float64 log1p is off by some 20 units in the last place, so that is left to the host.
KERNELS.add("log1p", jnp.log1p, dtype_set("float32"))
KERNELS.add("negate", jnp.negative, STORABLE)
KERNELS.add("round", jnp.rint, FLOATS)
KERNELS.add("shift_left", jnp.left_shift, INTEGERS)
KERNELS.add("shift_right", jnp.right_shift, INTEGERS)
KERNELS.add("select", jnp.where, STORABLE)
# JAX's arrays never change, so an array is as good as its copy.
KERNELS.add("copy", lambda x: x, STORABLE)


@KERNELS.register("divide", NUMBERS)
def divide(x: Array, y: Array) -> Array:
    # If XLA could see that the divisor repeats, it would multiply by a rounded reciprocal.
    x, y = jnp.broadcast_arrays(x, y)
    return lax.div(x, lax.optimization_barrier(y))


@KERNELS.register("remainder", REALS)
def remainder(x: Array, y: Array) -> Array:
    return lax.rem(*jnp.broadcast_arrays(x, y))


@KERNELS.register("complex", FLOATS)
def make_complex(real: Array, imag: Array) -> Array:
    return lax.complex(*jnp.broadcast_arrays(real, imag))


@KERNELS.register("cast", STORABLE)
def cast(x: Array, *, dtype: np.dtype) -> Array:
    return x.astype(dtype)


@KERNELS.register("bitcast", STORABLE)
def bitcast(x: Array, *, dtype: np.dtype) -> Array:
    return lax.bitcast_convert_type(x, dtype)


@KERNELS.register("reshape", STORABLE)
def reshape(x: Array, *, shape: Shape) -> Array:
    return x.reshape(shape)


@KERNELS.register("transpose", STORABLE)
def transpose(x: Array, *, axes: Shape) -> Array:
    return x.transpose(axes)


@KERNELS.register("broadcast", STORABLE)
def broadcast(x: Array, *, shape: Shape) -> Array:
    return jnp.broadcast_to(x, shape)


@KERNELS.register("slice", STORABLE)
def take_slice(x: Array, *, starts: Shape, stops: Shape, steps: Shape) -> Array:
    return lax.slice(x, starts, stops, steps)


@KERNELS.register("reverse", STORABLE)
def reverse(x: Array, *, axes: Shape) -> Array:
    return lax.rev(x, axes)


@KERNELS.register("pad", STORABLE)
def pad(x: Array, fill: Array, *, widths: Widths) -> Array:
    return lax.pad(x, fill, [(low, high, 0) for low, high in widths])


@KERNELS.register("concatenate", STORABLE)
def concatenate(*pieces: Array, axis: int) -> Array:
    return lax.concatenate(pieces, axis)


@KERNELS.register("iota", STORABLE)
def iota(*, size: int, dtype: np.dtype) -> Array:
    return lax.iota(dtype, size)


@KERNELS.register("gather", STORABLE)
def gather(x: Array, indices: Array, *, axis: int) -> Array:
    return jnp.take(x, jnp.clip(indices, 0, x.shape[axis] - 1), axis, mode="clip")


@KERNELS.register("scatter", STORABLE)
def scatter(x: Array, indices: Array, updates: Array, *, kind: str) -> Array:
    # JAX counts a negative index from the end, where tfcore skips it.
    rows = jnp.where((indices < 0) | (indices >= len(x)), len(x), indices)
    if kind != "replace":
        method = {"sum": "add", "prod": "multiply"}.get(kind, kind)
        return getattr(x.at[rows], method)(updates, mode="drop")
    # JAX lets any duplicate win, so find the last one for each row.
    last = jnp.full(len(x), -1).at[rows].max(jnp.arange(len(rows)), mode="drop")
    return jnp.where((last >= 0).reshape(-1, *[1] * (x.ndim - 1)), updates[last], x)


@KERNELS.register("reduce", STORABLE)
def reduce(x: Array, *, kind: str, axes: Shape) -> Array:
    result = getattr(jnp, kind)(x, axes).astype(x.dtype)
    if kind in ("max", "min") and x.dtype in FLOATS:
        # XLA's vectorised reductions drop NaN.
        return jnp.where(jnp.isnan(x).any(axes), np.nan, result)
    return result


@KERNELS.register("cumulate", STORABLE)
def cumulate(x: Array, *, kind: str, axis: int) -> Array:
    return getattr(lax, f"cum{kind}")(x, axis)


@KERNELS.register("argsort", REALS)
def argsort(x: Array) -> Array:
    return jnp.argsort(x, axis=-1, stable=True).astype(np.int64)


# An optional primitive, which would otherwise be expanded into the ones above.
@KERNELS.register("convolution", FLOATS)
def convolution(x: Array, filters: Array, *, strides: Shape, dilations: Shape, padding: Any) -> Any:
    spatial = "DHW"[-len(strides) :]
    layout = (f"N{spatial}C", f"{spatial}IO", f"N{spatial}C")
    return lax.conv_general_dilated(
        x, filters, strides, padding, rhs_dilation=dilations, dimension_numbers=layout
    )
