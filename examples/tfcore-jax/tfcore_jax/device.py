"""JAX's CPU, as a tfcore device."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import jax
import numpy as np

from tfcore.plugin import HOST_KERNELS, Device, Executable, Kernel, Kernels, Program
from tfcore_jax.kernels import KERNELS

# Below this many elements, optimising machine code takes longer than it will ever save.
_SMALL = 10_000
_QUICK_COMPILE = {"xla_backend_optimization_level": 0, "xla_cpu_use_fusion_emitters": False}


def _direct_kernels() -> Kernels:
    """XLA takes tens of milliseconds over each new shape, too long for a program that runs once.

    So until a program is compiled, the reference kernels stand in for JAX's.
    """

    def through_numpy(kernel: Kernel) -> Kernel:
        def run(*arrays: jax.Array, **attrs: Any) -> jax.Array:
            with np.errstate(all="ignore"):
                return jax.device_put(np.asarray(kernel(*map(np.array, arrays), **attrs)))

        return run

    kernels = Kernels(KERNELS)
    for name, dtype in itertools.product(KERNELS.names(), Device.dtypes):
        if KERNELS.find(name, dtype) and (reference := HOST_KERNELS.find(name, dtype)):
            kernels.add(name, through_numpy(reference), frozenset({dtype}))
    return kernels


class JaxDevice(Device):
    type = "CPU"
    description = f"JAX {jax.__version__}"
    kernels = _direct_kernels()

    def __init__(self) -> None:
        self._device = jax.devices("cpu")[0]

    def from_host(self, array: np.ndarray) -> jax.Array:
        # JAX may go on reading an array after `run` has returned and its owner has reused it.
        return jax.device_put(np.array(array, order="C"), self._device)

    def to_host(self, array: jax.Array) -> np.ndarray:
        with self.running():
            return np.array(array.block_until_ready())

    @contextmanager
    def running(self) -> Iterator[None]:
        """The settings last only this long, so other JAX code in the process keeps its own."""
        try:
            with jax.enable_x64(True), jax.default_device(self._device):
                yield
        except jax.errors.JaxRuntimeError as error:
            if "out of memory" in str(error).lower():
                raise MemoryError(str(error)) from None
            raise

    def compile(self, program: Program) -> Executable:
        """Trace the kernels under `jax.jit`, so that XLA fuses the whole program."""
        # Constants go in as arguments. XLA would regroup the arithmetic around those it could see.
        constants = [value for value in program.values if value.array is not None]
        constant_arrays = [self.from_host(value.host()) for value in constants]
        is_small = all(value.size < _SMALL for value in program.values)

        @partial(jax.jit, compiler_options=_QUICK_COMPILE if is_small else None)
        def whole(arrays: list[Any]) -> list[Any]:
            known = dict(zip([*program.inputs, *constants], arrays))
            for value in program.values:
                if value not in known:
                    kernel = KERNELS.find(value.primitive.name, value.operand_dtype)
                    assert kernel, "programs that need the host are never offered"
                    known[value] = kernel(*(known[x] for x in value.inputs), **value.attrs)
            return [known[value] for value in program.outputs]

        def run(inputs: list[Any]) -> list[Any]:
            with self.running():
                return whole(inputs + constant_arrays)

        return run
