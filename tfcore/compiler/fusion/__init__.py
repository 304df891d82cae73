"""Decide what is fused and where every value lives. A backend only renders the result."""

from tfcore.compiler.binding import Target
from tfcore.compiler.fusion.grouping import group
from tfcore.compiler.fusion.memory import assign_memory
from tfcore.compiler.fusion.partition import Partition
from tfcore.compiler.fusion.reshaping import reshape_work
from tfcore.compiler.rewriting import own_outputs
from tfcore.plugin import Program
from tfcore.plugin.schedule import Schedule


def schedule(program: Program, target: Target) -> Schedule:
    generator = target.device.code_generator
    assert generator
    program = own_outputs(reshape_work(program, generator))
    partition = Partition(program, generator)
    return assign_memory(program, group(program, partition), target, generator)
