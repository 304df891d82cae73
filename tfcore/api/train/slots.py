"""Slots: variables that hold an optimiser's or an average's state for another variable."""

from contextlib import nullcontext
from typing import Any

from tfcore.api.variable_scopes import get_variable, variable_scope
from tfcore.api.variables import Variable
from tfcore.graph.defaults import colocate_with
from tfcore.graph.shapes import TensorShape
from tfcore.ops import filling, shaping


def create_slot_with_initializer(
    primary: Any,
    initializer: Any,
    shape: Any,
    dtype: Any,
    name: str,
    colocate_with_primary: bool = True,
) -> Variable:
    """A variable named `primary/name`, under the current variable scope."""
    is_function = callable(initializer)
    with (
        variable_scope(None, f"{primary.op.name}/{name}", [primary]) as scope,
        colocate_with(primary) if colocate_with_primary else nullcontext(),
    ):
        scope.set_partitioner(None)
        # With no name of its own, the slot takes that of its scope.
        slot = get_variable(
            "",
            shape if is_function else None,
            dtype if is_function else None,
            initializer,
            trainable=False,
            validate_shape=TensorShape(shape).is_fully_defined(),
            use_resource=getattr(primary, "_is_resource", None),
        )
    whole = getattr(primary, "_save_slice_info", None)
    if whole and slot.shape.rank == len(whole.full_shape):
        # Checkpoints hold TensorFlow's name, which is cut by length even under a variable scope.
        suffix = "/" + slot.op.name[len(primary.op.name) + 1 :]
        slot._save_slice_info = Variable.SaveSliceInfo(
            whole.full_name + suffix, whole.full_shape, whole.var_offset, whole.var_shape
        )
    return slot


def create_slot(primary: Any, val: Any, name: str, colocate_with_primary: bool = True) -> Variable:
    return create_slot_with_initializer(primary, val, val.shape, None, name, colocate_with_primary)


def create_filled_slot(
    primary: Any, fill: Any, name: str, dtype: Any = None, colocate_with_primary: bool = True
) -> Variable:
    """A slot of the primary's shape. `fill` is called with that shape and a dtype."""
    dtype = dtype or primary.dtype.base_dtype
    if primary.shape.is_fully_defined():
        initial = fill
    else:
        value = primary.initialized_value() if isinstance(primary, Variable) else primary
        initial = fill(shaping.shape(value), dtype=dtype)
    return create_slot_with_initializer(
        primary, initial, primary.shape, dtype, name, colocate_with_primary
    )


def create_zeros_slot(
    primary: Any, name: str, dtype: Any = None, colocate_with_primary: bool = True
) -> Variable:
    return create_filled_slot(primary, filling.zeros, name, dtype, colocate_with_primary)
