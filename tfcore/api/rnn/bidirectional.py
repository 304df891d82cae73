"""Run cells in both directions. Each row is reversed within its own length."""

from collections.abc import Callable, Sequence
from typing import Any

from tfcore.api.rnn.runners import dynamic_rnn, static_rnn
from tfcore.api.variable_scopes import get_variable_scope, variable_scope
from tfcore.graph import dtypes, nest
from tfcore.ops import casting, joining, padding


def reverse_in_time(values: Any, lengths: Any, time_axis: int) -> Any:
    def reverse(x: Any) -> Any:
        if lengths is None:
            return padding.reverse(x, [time_axis])
        counts = casting.cast(lengths, dtypes.int32)
        return padding.reverse_sequence(x, counts, time_axis, 1 - time_axis)

    return nest.map_structure(reverse, values)


def _reverse_steps(steps: Sequence[Any], lengths: Any) -> list[Any]:
    if lengths is None:
        return list(reversed(steps))
    stacked = [joining.stack(list(column)) for column in zip(*map(nest.flatten, steps))]
    columns = [joining.unstack(x, len(steps)) for x in reverse_in_time(stacked, lengths, 0)]
    return [nest.pack_sequence_as(steps[0], step) for step in zip(*columns)]


def bidirectional_dynamic_rnn(
    cell_fw: Any,
    cell_bw: Any,
    inputs: Any,
    sequence_length: Any = None,
    initial_state_fw: Any = None,
    initial_state_bw: Any = None,
    dtype: Any = None,
    parallel_iterations: int | None = None,
    swap_memory: bool = False,
    time_major: bool = False,
    scope: Any = None,
) -> tuple[Any, Any]:
    def run(name: str, cell: Any, x: Any, state: Any) -> tuple[Any, Any]:
        with variable_scope(name) as own:
            return dynamic_rnn(
                cell, x, sequence_length, state, dtype, time_major=time_major, scope=own
            )

    def reverse(values: Any) -> Any:
        return reverse_in_time(values, sequence_length, 0 if time_major else 1)

    with variable_scope(scope or "bidirectional_rnn"):
        forward, state_fw = run("fw", cell_fw, inputs, initial_state_fw)
        backward, state_bw = run("bw", cell_bw, reverse(inputs), initial_state_bw)
    return (forward, reverse(backward)), (state_fw, state_bw)


def static_bidirectional_rnn(
    cell_fw: Any,
    cell_bw: Any,
    inputs: Sequence[Any],
    initial_state_fw: Any = None,
    initial_state_bw: Any = None,
    dtype: Any = None,
    sequence_length: Any = None,
    scope: Any = None,
) -> tuple[Any, Any, Any]:
    def run(name: str, cell: Any, x: Any, state: Any) -> tuple[Any, Any]:
        with variable_scope(name) as own:
            return static_rnn(cell, x, state, dtype, sequence_length, own)

    with variable_scope(scope or "bidirectional_rnn"):
        forward, state_fw = run("fw", cell_fw, inputs, initial_state_fw)
        reversed_inputs = _reverse_steps(inputs, sequence_length)
        backward, state_bw = run("bw", cell_bw, reversed_inputs, initial_state_bw)
    backward = _reverse_steps(backward, sequence_length)
    outputs = nest.map_structure(lambda *pair: joining.concat(pair, -1), forward, backward)
    return outputs, state_fw, state_bw


def _stacked(
    layer: Callable[..., Any], inputs: Any, cells: Any, states: Any, scope: Any
) -> tuple[Any, Any, Any]:
    """`cells` and `states` each hold a list for each direction."""
    states = [[None] * len(cells[0]) if given is None else given for given in states]
    counts = [len(items) for items in (*cells, *states)]
    if len(set(counts)) != 1 or not counts[0]:
        raise ValueError(
            f"Each layer needs a cell and a state in both directions, got lists of {counts}."
        )
    final = []
    with variable_scope(scope or "stack_bidirectional_rnn"):
        for at, arguments in enumerate(zip(*cells, *states)):
            with variable_scope(f"cell_{at}"):
                inputs, *pair = layer(inputs, *arguments)
            final.append(pair)
    states_fw, states_bw = zip(*final)
    return inputs, states_fw, states_bw


def stack_bidirectional_rnn(
    cells_fw: Sequence[Any],
    cells_bw: Sequence[Any],
    inputs: Sequence[Any],
    initial_states_fw: Any = None,
    initial_states_bw: Any = None,
    dtype: Any = None,
    sequence_length: Any = None,
    scope: Any = None,
) -> tuple[Any, Any, Any]:
    def layer(x: Any, fw: Any, bw: Any, state_fw: Any, state_bw: Any) -> Any:
        given = fw, bw, x, state_fw, state_bw, dtype, sequence_length
        return static_bidirectional_rnn(*given, scope=get_variable_scope())

    states = initial_states_fw, initial_states_bw
    return _stacked(layer, inputs, (cells_fw, cells_bw), states, scope)


def stack_bidirectional_dynamic_rnn(
    cells_fw: Sequence[Any],
    cells_bw: Sequence[Any],
    inputs: Any,
    initial_states_fw: Any = None,
    initial_states_bw: Any = None,
    dtype: Any = None,
    sequence_length: Any = None,
    parallel_iterations: int | None = None,
    time_major: bool = False,
    scope: Any = None,
    swap_memory: bool = False,
) -> tuple[Any, Any, Any]:
    def layer(x: Any, fw: Any, bw: Any, state_fw: Any, state_bw: Any) -> Any:
        outputs, states = bidirectional_dynamic_rnn(
            fw, bw, x, sequence_length, state_fw, state_bw, dtype, time_major=time_major
        )
        return joining.concat(outputs, 2), *states

    states = initial_states_fw, initial_states_bw
    return _stacked(layer, inputs, (cells_fw, cells_bw), states, scope)
