"""`slim.model_analyzer`: the sizes of a graph's variables and tensors."""

from collections.abc import Iterable
from typing import Any

from tfcore.graph.graph import Graph

_RULE = "-" * 9


def tensor_description(var: Any) -> str:
    return f"({var.dtype.name} {'x'.join(map(str, var.shape))})"


def analyze_vars(variables: Iterable[Any], print_info: bool = False) -> tuple[int, int]:
    """How many elements the variables have, and how many bytes."""
    lines = [_RULE, "Variables: name (type shape) [size]", _RULE]
    elements = size = 0
    for variable in variables:
        count = variable.shape.num_elements() or 0
        length = count * variable.dtype.size
        elements, size = elements + count, size + length
        lines.append(f"{variable.name} {tensor_description(variable)} [{count}, bytes: {length}]")
    lines += [f"Total size of variables: {elements}", f"Total bytes of variables: {size}"]
    if print_info:
        print(*lines, sep="\n")
    return elements, size


def analyze_ops(graph: Graph, print_info: bool = False) -> int:
    """How many elements the ops' outputs have, where their shapes are known."""
    lines = [_RULE, "Operations: name -> (type shapes) [size]", _RULE]
    total = 0
    for op in graph.get_operations():
        count = sum(output.shape.num_elements() or 0 for output in op.outputs)
        total += count
        shapes = ", ".join(tensor_description(x) for x in op.outputs if x.shape.rank is not None)
        lines.append(f"{op.name} \t-> {shapes} [{count}]")
    if print_info:
        print(*lines, sep="\n")
    return total
