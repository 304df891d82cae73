"""The wording of errors that a run raises."""

from collections.abc import Sequence

from tfcore.graph.errors import OpError
from tfcore.graph.operation import Operation
from tfcore.graph.static import StaticShape, show

_MOST_INPUTS_SHOWN = 8


def failure(
    error: type[OpError], op: Operation, problem: str, shapes: Sequence[StaticShape] | None = None
) -> OpError:
    """An error that names the op, its inputs (with `shapes`, as they were) and the user's line."""
    # A problem is either a sentence of its own, or the rest of one that starts with the op.
    subject = f"{op.type} '{op.name}'"
    own_sentence = not problem[:1].islower()
    lines = [problem, f"  in {subject}"] if own_sentence else [f"{subject} {problem}."]
    for at, tensor in enumerate(op.inputs[:_MOST_INPUTS_SHOWN]):
        shape = tensor.static_shape if shapes is None else shapes[at]
        declared = (
            "" if shape == tensor.static_shape else f" (declared {show(tensor.static_shape)})"
        )
        lines.append(f"  input '{tensor.name}': {tensor.dtype.name} {show(shape)}{declared}")
    lines.append(f"  built at {op.built_at}")
    return error(None, op, "\n".join(lines))
