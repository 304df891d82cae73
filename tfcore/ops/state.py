"""The op that declares a variable, and those that assign to all of it."""

from typing import Any

import numpy as np

from tfcore.graph import errors, lowering, static
from tfcore.graph.domain import Draw
from tfcore.graph.dtypes import ANY, INDICES, NUMBERS, DType
from tfcore.graph.lowering import Ref
from tfcore.graph.opdef import Example, Op, no_gradient
from tfcore.graph.operation import Operation
from tfcore.graph.shapes import TensorShape
from tfcore.graph.static import Spec, StaticShape
from tfcore.graph.tensor import Tensor
from tfcore.plugin import Value
from tfcore.plugin import primitives as prim
from tfcore.plugin.values import constant


class VariableV2(Op, signature="-> ref: Ref[dtype]", dtype=ANY):
    shape: TensorShape
    dtype: DType
    container: str = ""
    shared_name: str = ""

    stateful = True

    def infer(self) -> StaticShape:
        return self.shape.sizes


class Assign(Op, signature="ref: Ref[T], value: T -> output_ref: Ref[T]", T=ANY):
    validate_shape: bool = True
    use_locking: bool = True

    stateful = True
    moves_data = True
    gradient = no_gradient

    def infer(self, ref: Spec, value: Spec) -> StaticShape:
        return static.merge(ref.shape, value.shape) if self.validate_shape else value.shape

    def lower(self, ref: Ref, value: Value) -> Ref:
        if self.validate_shape and ref.shape is None:
            static.merge(ref.declared_shape, value.shape)
        return ref.write(value)

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        # For a Ref input, the array is the variable's value before the op runs.
        shape = draw.shape()
        return cls(), draw.tensor(shape), draw.tensor(shape)


def assign(
    ref: Any,
    value: Any,
    validate_shape: bool | None = None,
    use_locking: bool | None = None,
    name: str | None = None,
) -> Tensor:
    if isinstance(ref, Tensor) and hasattr(ref, "assign"):
        # It is a slice of a variable.
        return ref.assign(value, name=name)
    op = Assign(validate_shape=validate_shape is not False, use_locking=use_locking is not False)
    return op(ref, value, name=name)


class Update(Op, family=True):
    """An op that changes a variable. Updates never interleave, whatever `use_locking` says."""

    use_locking: bool = False

    stateful = True
    gradient = no_gradient


def read(ref: Ref) -> Value:
    """The variable's value, ready for arithmetic."""
    return lowering.widen(ref.read())


def write(ref: Ref, value: Value) -> Ref:
    """Store a value that was computed from `read`."""
    return ref.write(prim.cast(value, ref.read().dtype))


class _Accumulate(
    Update, signature="ref: Ref[T], value: T -> output_ref: Ref[T]", family=True, T=NUMBERS
):
    def infer(self, ref: Spec, value: Spec) -> StaticShape:
        return static.merge(ref.shape, value.shape)

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        shape = draw.shape()
        return cls(), draw.tensor(shape), draw.tensor(shape)


class AssignAdd(_Accumulate):
    def lower(self, ref: Ref, value: Value) -> Ref:
        return write(ref, read(ref) + value)


def assign_add(
    ref: Any, value: Any, use_locking: bool | None = None, name: str | None = None
) -> Tensor:
    return AssignAdd(use_locking=bool(use_locking))(ref, value, name=name)


class AssignSub(_Accumulate):
    def lower(self, ref: Ref, value: Value) -> Ref:
        return write(ref, read(ref) - value)


def assign_sub(
    ref: Any, value: Any, use_locking: bool | None = None, name: str | None = None
) -> Tensor:
    return AssignSub(use_locking=bool(use_locking))(ref, value, name=name)


class CountUpTo(Op, signature="ref: Ref[T] -> output: T", T=INDICES):
    limit: int

    stateful = True
    gradient = no_gradient

    def infer(self, ref: Spec) -> StaticShape:
        return static.with_rank(ref.shape, 0)

    def lower(self, ref: Ref) -> Value:
        count = ref.read()
        below = prim.cast(count, np.int64) < self.limit
        lowering.require(below, f"Reached limit of {self.limit}", error=errors.OutOfRangeError)
        ref.write(count + 1)
        return count

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        return cls(limit=draw.integer(10, 20)), draw.tensor((), low=-9, high=9)


def count_up_to(ref: Any, limit: int, name: str | None = None) -> Tensor:
    """The variable's value before it is incremented. At `limit` it raises OutOfRangeError."""
    return CountUpTo(limit=int(limit))(ref, name=name)


class IsVariableInitialized(Op, signature="ref: Ref[dtype] -> is_initialized: bool", dtype=ANY):
    stateful = True
    writes_refs = False
    gradient = no_gradient

    def infer(self, ref: Spec) -> StaticShape:
        return ()

    def lower(self, ref: Ref) -> Value:
        return constant(ref.shape is not None)

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        return cls(), draw.tensor(draw.shape())


def is_variable_initialized(variable: Any) -> Tensor:
    return IsVariableInitialized()(variable)


class InitializedValue(Op, signature="ref: Ref[T], initial_value: T -> output: T", T=ANY):
    """A variable's value, or its initial value while it has none. TensorFlow uses a cond."""

    stateful = True
    writes_refs = False
    moves_data = True

    @staticmethod
    def initializers(op: Operation) -> list[Operation]:
        """In a run that has one of these, it goes first, so initialising again starts afresh."""
        writes = (other for other in op.inputs[1].consumers() if other.type == "Assign")
        return [write for write in writes if write.inputs == op.inputs and write._id < op._id]

    def infer(self, ref: Spec, initial_value: Spec) -> StaticShape:
        return static.common(ref.shape, initial_value.shape)

    def lower(self, ref: Ref, initial_value: Value) -> Value:
        return initial_value if ref.shape is None else ref.read()

    def gradient(self, op: Operation, upstream: Tensor) -> Tensor:
        return upstream

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        shape = draw.shape()
        return cls(), draw.tensor(shape), draw.tensor(shape)
