"""The suite bites: each of these backends has one fault, and the default profile finds it."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import tfcore as tf
from tfcore.compiler.binding import Target
from tfcore.compiler.interpreter import interpret
from tfcore.compiler.rewriting import rewrite
from tfcore.plugin import HOST_KERNELS, Backend, DeviceManager, HostDevice, Kernels, hookimpl
from tfcore.plugin import primitives as prim
from tfcore.plugin.dtypes import FLOATS, INTEGERS, NUMBERS, dtype_set
from tfcore.runtime import backends
from tfcore_conformance import catalog
from tfcore_conformance.running import Profile, run_check
from tfcore_conformance.subject import Subject

FAULTS = {}
DOUBLE = dtype_set("float64")


def right(name, *arrays, **attrs):
    return HOST_KERNELS.find(name, np.dtype(np.float32))(*arrays, **attrs)


def faulty_device(check, aspect):
    """`check` is the part of the default profile that must catch it."""

    def register(device):
        FAULTS[device.__name__] = device, check, aspect
        return device

    return register


def faulty_kernel(primitive, dtypes=NUMBERS, aspect="value", check=None):
    def register(kernel):
        kernels = Kernels(HOST_KERNELS)
        kernels.add(primitive, kernel, dtypes)
        device = type(kernel.__name__, (HostDevice,), {"kernels": kernels})
        faulty_device(check or f"primitives/{primitive}", aspect)(device)

    return register


@faulty_kernel("reduce", INTEGERS, "dtype")
def sum_widens_integers(x, *, kind, axes):
    return getattr(np, kind)(x, axes)


@faulty_kernel("reduce", aspect="shape")
def reduce_keeps_axes(x, *, kind, axes):
    return np.expand_dims(right("reduce", x, kind=kind, axes=axes), axes)


@faulty_kernel("exp", DOUBLE)
def float32_inside_float64(x):
    return np.exp(x.astype(np.float32)).astype(np.float64)


@faulty_kernel("matmul", dtype_set("float32"))
def matmul_in_reduced_precision(a, b):
    return np.matmul(*(x.astype(np.float16).astype(np.float32) for x in (a, b)))


@faulty_kernel("matmul", dtype_set("int64"))
def integer_matmul_through_floats(a, b):
    return (a.astype(np.float64) @ b.astype(np.float64)).astype(np.int64)


@faulty_kernel("maximum", FLOATS)
def maximum_drops_nan(x, y):
    return np.fmax(x, y)


@faulty_kernel("reduce", FLOATS)
def reduce_max_drops_nan(x, *, kind, axes):
    return np.fmax.reduce(x, axes) if kind == "max" else right("reduce", x, kind=kind, axes=axes)


@faulty_kernel("reduce", FLOATS)
def reduce_max_starts_from_zero(x, *, kind, axes):
    return x.max(axes, initial=0) if kind == "max" else right("reduce", x, kind=kind, axes=axes)


@faulty_kernel("remainder", INTEGERS)
def flooring_remainder(x, y):
    return np.mod(x, y)


@faulty_kernel("select", INTEGERS, check="ops/FloorMod")
def truncating_modulo(condition, corrected, truncated):
    return np.where(condition, truncated, truncated)


@faulty_kernel("divide", INTEGERS)
def flooring_division(x, y):
    return x // y


@faulty_kernel("round", FLOATS)
def rounds_half_away_from_zero(x):
    return np.where(np.abs(x) % 1 == 0.5, np.trunc(x) + np.sign(x), np.rint(x))


@faulty_kernel("negate", FLOATS)
def loses_the_sign_of_zero(x):
    return 0 - x


@faulty_kernel("less_equal", FLOATS)
def nan_is_less_or_equal(x, y):
    return ~(x > y)


@faulty_kernel("less", dtype_set("uint64"))
def compares_unsigned_as_signed(x, y):
    return x.astype(np.int64) < y.astype(np.int64)


@faulty_kernel("add", dtype_set("int8"))
def add_saturates(x, y):
    return np.clip(x.astype(int) + y, -128, 127).astype(np.int8)


@faulty_kernel("log1p", FLOATS)
def log1p_loses_small_numbers(x):
    return np.log(1 + x)


@faulty_kernel("tanh", FLOATS)
def tanh_overflows(x):
    return np.expm1(2 * x) / (np.expm1(2 * x) + 2)


@faulty_kernel("cast", FLOATS)
def cast_rounds_to_integers(x, *, dtype):
    return (np.rint(x) if dtype in INTEGERS else x).astype(dtype)


@faulty_kernel("gather")
def wraps_indices(x, indices, *, axis):
    return np.take(x, indices % x.shape[axis], axis)


@faulty_kernel("scatter")
def loses_duplicate_indices(x, indices, updates, *, kind):
    rows, first = np.unique(indices, return_index=True)
    chosen = (rows, updates[first]) if kind == "sum" else (indices, updates)
    return right("scatter", x, *chosen, kind=kind)


@faulty_kernel("scatter")
def first_duplicate_wins(x, indices, updates, *, kind):
    return right("scatter", x, indices[::-1], updates[::-1], kind=kind)


@faulty_kernel("argsort")
def unstable_sort(x):
    return x.shape[-1] - 1 - np.argsort(x[..., ::-1], kind="stable")


@faulty_kernel("abs", FLOATS, "memory")
def overwrites_its_input(x):
    result = np.abs(x)
    if x.flags.writeable:
        x[...] = result
    return result


@faulty_kernel("copy", aspect="memory")
def copy_shares_memory(x):
    return x


@faulty_kernel("multiply", FLOATS)
def wrong_vector_tail(x, y):
    result = np.array(x * y, order="C")
    if result.size > 16:
        result.reshape(-1)[result.size // 16 * 16 :] = 0
    return result


@faulty_kernel("add", dtype_set("float32"))
def threads_drop_the_last_chunk(x, y):
    result = np.array(x + y, order="C")
    if result.size > 100_000:
        result.reshape(-1)[-1000:] = 0
    return result


@faulty_kernel("sqrt", FLOATS)
def ignores_strides(x):
    return np.sqrt(np.ravel(x, "K") if min(x.strides, default=0) >= 0 else np.flip(x)).reshape(
        x.shape
    )


@faulty_kernel("convolution", FLOATS)
def optional_kernel_ignores_dilation(x, filters, *, strides, dilations, padding):
    padded = np.pad(x, [(0, 0), *padding, (0, 0)])
    geometry = {"sizes": filters.shape[:-2], "strides": strides}
    counts = right("windows", padded, dilations=dilations, **geometry).shape[: x.ndim - 1]
    patches = right("windows", padded, dilations=(1,) * len(strides), **geometry)
    return np.tensordot(patches[tuple(map(slice, counts))], filters, x.ndim - 1)


@faulty_kernel("reduce", dtype_set("bool"), "error", check="ops/GatherV2")
def misses_failed_checks(x, *, kind, axes):
    return x.max(axes)


def interpreted(program):
    return interpret(program, Target(HostDevice(), True, lambda value: None))


@faulty_device("graphs/vector-0", "value")
class FusionDropsAReversal(HostDevice):
    """Only in the middle of a program, so that no single primitive shows it."""

    def compile(self, program):
        def rule(value):
            is_fused = value.primitive is prim.REVERSE and value.inputs[0].primitive.kind != "leaf"
            return value.inputs[0] if is_fused else value

        return interpreted(rewrite(program, rule))


@faulty_device("sessions/compiled", "value")
class UpdatesVariablesTooEarly(HostDevice):
    """It writes each output in place before it computes the next."""

    def compile(self, program):
        parts = [interpreted(replace(program, outputs=[x], donations={})) for x in program.outputs]

        def run(inputs):
            outputs = []
            for at, part in enumerate(parts):
                outputs += part(inputs)
                if at in program.donations:
                    inputs[program.donations[at]] = outputs[-1]
            return outputs

        return run


@faulty_device("primitives/add", "memory")
class ReusesOutputBuffers(HostDevice):
    def compile(self, program):
        run, buffers = interpreted(program), [np.empty(x.shape, x.dtype) for x in program.outputs]

        def run_into_buffers(inputs):
            for buffer, result in zip(buffers, run(inputs)):
                buffer[...] = result
            return buffers

        return run_into_buffers


@faulty_device("sessions/auto", "value")
class CachesFeedsByAddress(HostDevice):
    holds_numpy_arrays = False

    def __init__(self):
        self.uploads = {}

    def from_host(self, array):
        key = array.ctypes.data, array.shape
        return self.uploads.setdefault(key, (array, array.copy()))[1]


@faulty_device("devices/transfers", "contract")
class TransferTurnsScalarsIntoVectors(HostDevice):
    def from_host(self, array):
        return np.ascontiguousarray(array)


@faulty_device("devices/out-of-memory", "crash")
class HidesItsMemoryErrors(HostDevice):
    memory_errors = ()


@faulty_device("devices/release", "contract")
class LeaksArrays(HostDevice):
    leaked = []

    def from_host(self, array):
        self.leaked.append(array)
        return array


def test_there_are_enough_faults():
    assert len(FAULTS) >= 20


@pytest.mark.parametrize("name", FAULTS)
def test_the_default_profile_catches(name, monkeypatch):
    device, title, aspect = FAULTS[name]

    def open_devices(options):
        return DeviceManager([device() for _ in range(options.device_count.get("CPU", 1))])

    monkeypatch.setattr(backends, "_registered", {})
    plugin = SimpleNamespace(tfcore_backend=hookimpl(lambda: Backend(1, open_devices)))
    tf.register_backend("faulty", plugin)
    result = run_check(catalog.find(title), Subject("faulty"), Profile(shrinks=False))
    messages = [failure.message for failure in result.failures]
    assert any(message.startswith(f"{aspect}:") for message in messages), messages
    assert not any("reference" in message for message in messages), messages
