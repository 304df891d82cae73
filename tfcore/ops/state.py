"""The op that declares a variable, and those that assign to all of it."""

from typing import Any

from tfcore.graph import static
from tfcore.graph.domain import Draw
from tfcore.graph.dtypes import ANY, DType
from tfcore.graph.lowering import Ref
from tfcore.graph.opdef import Example, Op, no_gradient
from tfcore.graph.shapes import TensorShape
from tfcore.graph.static import Spec, StaticShape
from tfcore.graph.tensor import Tensor
from tfcore.plugin import Value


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
    op = Assign(validate_shape=validate_shape is not False, use_locking=use_locking is not False)
    return op(ref, value, name=name)
