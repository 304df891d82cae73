"""The direct way to run a program: one kernel call for each primitive."""

from typing import Any

from tfcore.compiler.binding import Target
from tfcore.compiler.rewriting import copy_of, without_reshapes
from tfcore.plugin import Executable, Kernel, Program
from tfcore.plugin import primitives as prim
from tfcore.plugin.values import Value


def _memory_of(value: Value) -> Value:
    while value.primitive.kind == "view":
        value = value.inputs[0]
    return value


def _overwritable(program: Program) -> set[Value]:
    """The scatters that are the last to use their operand's memory, and may change it."""
    scatters = [value for value in program.values if value.primitive is prim.SCATTER]
    if not scatters:
        return set()
    last_user: dict[Value, Value | None] = {
        _memory_of(operand): value for value in program.values for operand in value.inputs
    }
    last_user.update(dict.fromkeys(map(_memory_of, program.outputs)))
    donated = {program.inputs[at] for at in program.donations.values()}
    return {
        value
        for value in scatters
        if last_user.get(target := without_reshapes(value.inputs[0])) is value
        and (target in donated or target.primitive.kind not in ("leaf", "view"))
        and target not in map(_memory_of, value.inputs[1:])
    }


def _on_a_copy(kernel: Kernel, copy: Kernel) -> Kernel:
    return lambda first, *others: kernel(copy(first), *others)


def interpret(program: Program, target: Target) -> Executable:
    register_of = {value: at for at, value in enumerate(program.inputs)}
    initial: list[Any] = []
    for value in program.values:
        if value.array is not None:
            register_of[value] = len(register_of)
            initial.append(target.constant(value.array))

    computed = [value for value in program.values if value not in register_of]
    last_user = {operand: value for value in computed for operand in value.inputs}
    for value in (*program.outputs, *register_of):
        last_user.pop(value, None)
    overwritable = _overwritable(program)
    free: list[int] = []
    steps = []
    for value in computed:
        kernel = target.bind(value)
        if value.primitive is prim.SCATTER and value not in overwritable:
            kernel = _on_a_copy(kernel, target.bind(copy_of(value.inputs[0])))
        # Reusing a register is what lets go of the array in it.
        free += dict.fromkeys(register_of[x] for x in value.inputs if last_user.get(x) is value)
        if not free:
            free.append(len(program.inputs) + len(initial))
            initial.append(None)
        register_of[value] = free.pop()
        steps.append((kernel, [register_of[x] for x in value.inputs], register_of[value]))

    outputs = [register_of[value] for value in program.outputs]
    running = target.device.running

    def run(inputs: list[Any]) -> list[Any]:
        registers = inputs + initial
        fetch = registers.__getitem__
        with running():
            for kernel, operands, result in steps:
                registers[result] = kernel(*map(fetch, operands))
        return list(map(fetch, outputs))

    return run
