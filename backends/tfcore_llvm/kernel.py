"""The form that every generated kernel has."""

from typing import NamedTuple

from tfcore_llvm.ir import I64, POINTER, Function, Register


class Machine(NamedTuple):
    triple: str
    cpu: str
    features: str
    vector_bytes: int
    vector_registers: int


class KernelFunction(Function):
    """`kernel(arrays, arguments, begin, end)` does work items `begin` to `end`.

    `arguments` holds, for each buffer, an index into the addresses in `arrays` and a byte offset.
    """

    def __init__(self, buffers: int) -> None:
        super().__init__(POINTER, POINTER, I64, I64)
        arrays, arguments, self.begin, self.end = self.parameters
        self.buffers: list[Register] = []
        for at in range(buffers):
            index, offset = (
                self.load(I64, self.element(arguments, "i64", 2 * at + part)) for part in (0, 1)
            )
            base = self.load(POINTER, self.element(arrays, "ptr", index))
            self.buffers.append(self.element(base, "i8", offset))


class Source(NamedTuple):
    """A kernel, its number of independent work items, and about how many cycles they all take."""

    function: Function
    items: int
    cycles: float
