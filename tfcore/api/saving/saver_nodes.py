"""The nodes that a Saver adds to a graph, and what a graph's saver nodes stand for."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tfcore.api.partitioned_variables import PartitionedVariable
from tfcore.api.variables import Variable
from tfcore.graph import nest
from tfcore.graph.checkpoints import Part
from tfcore.graph.constant import Const
from tfcore.graph.operation import Operation
from tfcore.graph.tensor import Tensor
from tfcore.ops import basic, saving, shaping, state
from tfcore.runtime.checkpointing import Stored


class SaveSpec(NamedTuple):
    tensor: Any
    slice_spec: str
    name: str


class SaveableObject:
    """Something to save: `specs` say what is written, and `restore` puts it back."""

    def __init__(self, op: Any, specs: Sequence[SaveSpec], name: str) -> None:
        self.op = op
        self.specs = specs
        self.name = name

    def restore(self, restored_tensors: Sequence[Tensor], restored_shapes: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define `restore`.")


class _SavedVariable(SaveableObject):
    def restore(self, restored_tensors: Sequence[Tensor], restored_shapes: Any) -> Tensor:
        (value,) = restored_tensors
        if restored_shapes is not None:
            value = shaping.reshape(value, restored_shapes[0])
        return state.assign(self.op, value, validate_shape=self.op.shape.is_fully_defined())


def names_of(var_list: Any) -> dict[str, list[Any]]:
    """What is saved under each name: one thing, or the slices of a partitioned variable."""
    if isinstance(var_list, dict):
        return {
            name: list(x) if isinstance(x, (list, tuple, PartitionedVariable)) else [x]
            for name, x in var_list.items()
        }
    if not isinstance(var_list, (list, tuple, set)):
        raise TypeError(f"Variables to save should be passed in a dict or a list: {var_list}")
    named: dict[str, list[Any]] = {}
    for item in dict.fromkeys(nest.flatten(list(var_list))):
        for member in item if isinstance(item, PartitionedVariable) else [item]:
            if isinstance(member, SaveableObject):
                name = member.name
            else:
                info = getattr(member, "_save_slice_info", None)
                name = info.full_name if info else _reference(member).op.name
            named.setdefault(name, []).append(member)
    return named


def _reference(item: Any) -> Tensor:
    tensor = item._ref() if isinstance(item, Variable) else item
    if not (isinstance(tensor, Tensor) and tensor.op.type == "VariableV2"):
        raise TypeError(f"Variable to save is not a Variable: {item}")
    return tensor


def saveables_of(var_list: Any) -> list[SaveableObject]:
    found: list[SaveableObject] = []
    for name, members in sorted(names_of(var_list).items()):
        if not isinstance(name, str):
            raise TypeError(f"The names in a checkpoint must be strings, got {name!r}.")
        for member in dict.fromkeys(members):
            if isinstance(member, SaveableObject):
                found.append(member)
                continue
            info = getattr(member, "_save_slice_info", None)
            if info is None and len(members) > 1:
                raise ValueError(f"At least two variables have the same name: {name}")
            tensor = _reference(member)
            found.append(
                _SavedVariable(tensor, [SaveSpec(tensor, info.spec if info else "", name)], name)
            )
    for op, count in Counter(saveable.op for saveable in found).items():
        if count > 1 and op is not None:
            raise ValueError(f"The same saveable will be restored with two names: {op.name}")
    return found


def build(saveables: list[SaveableObject], filename: str, reshape: bool) -> dict[str, str]:
    """Add TensorFlow's nodes for saving and restoring. Gives the names for a SaverDef."""
    default = basic.placeholder_with_default(filename, (), "filename")
    prefix = basic.placeholder_with_default(default, (), "Const")
    specs = [spec for saveable in saveables for spec in saveable.specs]
    names = np.array([spec.name.encode() for spec in specs], object)
    slices = np.array([spec.slice_spec.encode() for spec in specs], object)
    save = saving.SaveV2()(prefix, names, slices, [_value(spec.tensor) for spec in specs])
    saved = basic.with_dependencies([save], prefix)
    restored = iter(saving.RestoreV2(dtypes=save.attrs["dtypes"])(prefix, names, slices))
    assignments = [
        saveable.restore(
            [next(restored) for _ in saveable.specs],
            [shaping.shape(spec.tensor) for spec in saveable.specs] if reshape else None,
        )
        for saveable in saveables
    ]
    return {
        "filename_tensor_name": prefix.name,
        "save_tensor_name": saved.name,
        "restore_op_name": basic.group(*assignments, name="restore_all").name,
    }


def _value(tensor: Any) -> Any:
    return tensor() if callable(tensor) else tensor


def _source(tensor: Tensor) -> Tensor:
    while tensor.op.type in ("Identity", "Snapshot") and not tensor.op.control_inputs:
        tensor = tensor.op.inputs[0]
    return tensor


def _effects(end: Operation, passed: Sequence[str]) -> list[Operation]:
    """The ops that `end` waits for, looking through those whose types are `passed`."""
    found, pending = {end: None}, [end]
    while pending:
        if (op := pending.pop()).type in passed:
            pending += [other for other in op.control_inputs if other not in found]
            found.update(dict.fromkeys(op.control_inputs))
    return [op for op in found if op.type not in passed]


def _parts(op: Operation) -> list[Part] | None:
    names, specs = (tensor.op.definition for tensor in op.inputs[1:3])
    if not (isinstance(names, Const) and isinstance(specs, Const)):
        return None
    return saving.parts_of(names.value, specs.value, op.attrs["dtypes"])


def variables_saved(save_tensor: Tensor) -> list[Stored] | None:
    """None unless it saves nothing but variables. TensorFlow's shards become one."""
    items = []
    for op in _effects(save_tensor.op, ("Identity", "MergeV2Checkpoints", "Pack")):
        if op.type != "SaveV2" or (parts := _parts(op)) is None:
            return None
        items += [Stored(_source(x).op, part) for x, part in zip(op.inputs[3:], parts)]
    return items if items and all(x.variable.type == "VariableV2" for x in items) else None


def variables_restored(restore_op: Operation) -> list[Stored] | None:
    """None unless it does nothing but assign what it reads."""
    items, parts = [], {}
    for op in _effects(restore_op, ("NoOp",)):
        if op.type != "Assign" or (value := _source(op.inputs[1])).op.type != "RestoreV2":
            return None
        if value.op not in parts:
            parts[value.op] = _parts(value.op)
        if (listed := parts[value.op]) is None or op.inputs[0].op.type != "VariableV2":
            return None
        items.append(Stored(op.inputs[0].op, listed[value.value_index], op.attrs["validate_shape"]))
    return items or None
