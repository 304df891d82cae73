"""The two ways to turn a traced program into an executable, and the cost of each."""

from tfcore.compiler.binding import Target
from tfcore.compiler.interpreter import interpret
from tfcore.compiler.rewriting import expand, own_outputs, rewrite, simplify
from tfcore.plugin import Executable, Program

# Work is counted in units of about a nanosecond. It is never measured, so that a seeded program
# switches at the same step, and so gives the same bits, every time.
_CALL_WORK = 2_000
_COMPILE_WORK = 1_000_000
_LEAST_COMPILED_VALUES = 20


def direct(program: Program, target: Target) -> Executable:
    with target.device.running():
        return interpret(own_outputs(expand(program, target.kernels)), target)


def compiled(program: Program, target: Target) -> Executable:
    device = target.device
    if device.restate and target.optional_kernels:
        program = rewrite(program, device.restate)
    simplified = simplify(expand(program, target.kernels))
    program = own_outputs(simplified)
    with device.running():
        if target.optional_kernels and all(map(target.stores, program.values)):
            if device.code_generator:
                from tfcore.compiler.fusion import schedule

                return device.code_generator.load(schedule(simplified, target))
            if not any(map(target.runs_on_host, program.values)) and (
                whole := device.compile(program)
            ):
                return whole
        return interpret(program, target)


def runs_to_repay_compiling(program: Program) -> float:
    """How many direct runs of an expanded program take as long as compiling it would."""
    values = [value for value in program.values if value.primitive.kind != "leaf"]
    count = max(len(values), _LEAST_COMPILED_VALUES)
    direct_work = count * _CALL_WORK + sum(value.size for value in values) // 2
    return count * _COMPILE_WORK / direct_work
