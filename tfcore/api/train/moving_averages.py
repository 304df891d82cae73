"""Exponential moving averages of variables and tensors."""

from collections.abc import Iterable
from typing import Any

from tfcore.api.train import slots
from tfcore.api.variable_collections import (
    global_variables,
    moving_average_variables,
    trainable_variables,
)
from tfcore.api.variable_scopes import get_variable, get_variable_scope, variable_scope
from tfcore.api.variables import Variable
from tfcore.graph import dtypes
from tfcore.graph.conversion import convert_to_tensor
from tfcore.graph.defaults import add_to_collection, colocate_with, init_scope, name_scope
from tfcore.graph.keys import GraphKeys
from tfcore.graph.operation import Operation
from tfcore.graph.tensor import Tensor
from tfcore.ops import arithmetic, basic, casting, filling, state


def assign_moving_average(
    variable: Any, value: Any, decay: Any, zero_debias: bool = True, name: str | None = None
) -> Tensor:
    """Move `variable` toward `value`. `zero_debias` corrects for its having started at zero."""
    with name_scope(name, "AssignMovingAvg", [variable, value, decay]) as scope:
        rate = casting.cast(convert_to_tensor(1.0 - decay, name="decay"), variable.dtype.base_dtype)
        if not zero_debias:
            return state.assign_sub(variable, (variable - value) * rate, name=scope)
        with variable_scope(variable.op.name), colocate_with(variable):
            biased = _new_zeros("biased", variable.shape, variable.dtype)
            steps = _new_zeros("local_step", [], variable.dtype)
        total, count = biased.assign_sub((biased - value) * rate), steps.assign_add(1)
        return state.assign(variable, total / (1 - (1 - rate) ** count), name=scope)


def _new_zeros(name: str, shape: Any, dtype: dtypes.DType) -> Variable:
    scope, free, number = get_variable_scope(), name, 0
    while not scope.reuse and scope._has_variable(free):
        number += 1
        free = f"{name}_{number}"
    return get_variable(free, shape, dtype, filling.zeros, trainable=False)


class ExponentialMovingAverage:
    def __init__(
        self,
        decay: Any,
        num_updates: Any = None,
        zero_debias: bool = False,
        name: str = "ExponentialMovingAverage",
    ) -> None:
        self._decay = decay
        self._num_updates = num_updates
        self._zero_debias = zero_debias
        self.name = name
        self._averages: dict[Any, Variable] = {}

    def apply(self, var_list: Iterable[Any] | None = None) -> Operation:
        """An op that updates the averages. A variable's starts at its value, a tensor's at zero."""
        items = trainable_variables() if var_list is None else list(var_list)
        for item in items:
            if not item.dtype.is_floating:
                raise TypeError(f"Only floats can be averaged, got {item!r}.")
            if item not in self._averages:
                with init_scope():
                    self._averages[item] = self._new_average(item)
        with name_scope(self.name) as scope:
            decay = convert_to_tensor(self._decay, name="decay")
            if self._num_updates is not None:
                count = casting.cast(self._num_updates, decay.dtype.base_dtype)
                decay = arithmetic.minimum(decay, (1.0 + count) / (10.0 + count))
            updates = [
                assign_moving_average(
                    self._averages[item], item, decay, self._zero_debias and _starts_at_zero(item)
                )
                for item in items
            ]
            return basic.group(*updates, name=scope)

    def _new_average(self, item: Any) -> Variable:
        if _starts_at_zero(item):
            return slots.create_zeros_slot(item, self.name, colocate_with_primary=False)
        add_to_collection(GraphKeys.MOVING_AVERAGE_VARIABLES, item)
        return slots.create_slot(item, item.initialized_value(), self.name)

    def average(self, var: Any) -> Variable | None:
        return self._averages.get(var)

    def average_name(self, var: Any) -> str:
        if var in self._averages:
            return self._averages[var].op.name
        return var.graph.unique_name(f"{var.op.name}/{self.name}", mark_as_used=False)

    def variables_to_restore(
        self, moving_avg_variables: Iterable[Variable] | None = None
    ) -> dict[str, Variable]:
        """For a Saver: averaged variables under their averages' names, the rest under their own."""
        if moving_avg_variables is None:
            moving_avg_variables = trainable_variables() + moving_average_variables()
        names = {self.average_name(var): var for var in moving_avg_variables}
        averaged = set(names.values())
        return {var.op.name: var for var in global_variables() if var not in averaged} | names


def _starts_at_zero(item: Any) -> bool:
    return not isinstance(item, Variable)
