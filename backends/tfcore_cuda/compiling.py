"""From generated CUDA to a card's machine code, by NVRTC. This needs no card."""

from collections.abc import Sequence
from typing import Any

from cuda.bindings import nvrtc

from tfcore_cuda.scalars import PRELUDE


def kernel_name(position: int) -> str:
    return f"tfcore_{position}"


def module_source(kernels: Sequence[tuple[str, int]]) -> str:
    """`kernels` holds each one's code and its number of threads per block."""
    return PRELUDE + "".join(
        f'extern "C" __global__ void __launch_bounds__({threads}) {kernel_name(at)}{code}'
        for at, (code, threads) in enumerate(kernels)
    )


def _checked(answer: tuple[Any, ...]) -> Any:
    status, *results = answer
    if status:
        raise RuntimeError(f"NVRTC failed with {status.name}.")
    return results[0] if results else None


def compile_module(source: str, architecture: int) -> bytes:
    # A value that is computed twice must come out the same, so nothing is contracted into an FMA.
    options = [f"--gpu-architecture=sm_{architecture}".encode(), b"--fmad=false", b"-w"]
    program = _checked(nvrtc.nvrtcCreateProgram(source.encode(), b"tfcore.cu", 0, [], []))
    try:
        if nvrtc.nvrtcCompileProgram(program, len(options), options)[0]:
            log = bytearray(_checked(nvrtc.nvrtcGetProgramLogSize(program)))
            _checked(nvrtc.nvrtcGetProgramLog(program, log))
            raise RuntimeError(f"NVRTC cannot compile for sm_{architecture}: {log[:-1].decode()}")
        binary = bytearray(_checked(nvrtc.nvrtcGetCUBINSize(program)))
        _checked(nvrtc.nvrtcGetCUBIN(program, binary))
        return bytes(binary)
    finally:
        nvrtc.nvrtcDestroyProgram(program)
