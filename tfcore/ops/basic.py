"""Placeholders, and the ops that only pass values on or order others."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tfcore.graph import dtypes, nest, static
from tfcore.graph.composite import IndexedSlices, SparseTensor
from tfcore.graph.constant import constant
from tfcore.graph.conversion import convert_to_tensor
from tfcore.graph.defaults import get_default_graph, graph_of, name_scope
from tfcore.graph.domain import Draw
from tfcore.graph.dtypes import ANY, DType
from tfcore.graph.opdef import Example, Op, no_gradient
from tfcore.graph.operation import Operation
from tfcore.graph.shapes import TensorShape
from tfcore.graph.static import Spec, StaticShape
from tfcore.graph.tensor import Tensor
from tfcore.ops.families import Unary
from tfcore.plugin import Value


class Placeholder(Op, signature="-> output: dtype", dtype=ANY):
    dtype: DType
    shape: TensorShape = TensorShape(None)

    def infer(self) -> StaticShape:
        return self.shape.sizes

    def lower(self) -> Value:
        raise ValueError(
            f"You must feed a value for this placeholder tensor, with dtype {self.dtype.name} "
            f"and shape {static.show(self.shape.sizes)}"
        )


def placeholder(dtype: Any, shape: Any = None, name: str | None = None) -> Tensor:
    # One that is made inside a branch or a loop must still be feedable.
    with get_default_graph().scoped(block=None):
        return Placeholder(dtype=dtype, shape=TensorShape(shape))(name=name)


def sparse_placeholder(dtype: Any, shape: Any = None, name: str | None = None) -> SparseTensor:
    def part(suffix: str) -> str | None:
        return name and f"{name}/{suffix}"

    sizes = shape if isinstance(shape, Tensor) else TensorShape(shape)
    if isinstance(sizes, Tensor):
        rank, dense_shape = TensorShape(sizes.static_shape)[0].value, sizes
    elif sizes.is_fully_defined():
        rank, dense_shape = sizes.rank, constant(sizes.as_list(), dtypes.int64, name=part("shape"))
    else:
        rank, dense_shape = sizes.rank, placeholder(dtypes.int64, [sizes.rank], part("shape"))
    values = placeholder(dtype, [None], part("values"))
    return SparseTensor(
        placeholder(dtypes.int64, [None, rank], part("indices")), values, dense_shape
    )


class PassThrough(Unary, signature="input: T -> output: T", family=True, T=ANY):
    moves_data = True

    def lower(self, x: Value) -> Value:
        return x

    def gradient(self, op: Operation, upstream: Tensor) -> Tensor:
        return upstream


class Identity(PassThrough):
    keeps_sparse_gradients = True


def identity(input: Any, name: str | None = None) -> Tensor:
    return Identity()(input, name=name)


class StopGradient(PassThrough):
    gradient = no_gradient  # type: ignore[assignment]


def stop_gradient(input: Any, name: str | None = None) -> Tensor:
    return StopGradient()(input, name=name)


class PlaceholderWithDefault(Op, signature="input: dtype -> output: dtype", dtype=ANY):
    shape: TensorShape

    moves_data = True
    # It may be fed, so its default is not known to be its value.
    foldable = False

    def infer(self, default: Spec) -> StaticShape:
        static.merge(default.shape, self.shape.sizes)
        return self.shape.sizes

    def lower(self, default: Value) -> Value:
        return default

    def gradient(self, op: Operation, upstream: Tensor) -> Tensor:
        return upstream

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        shape = draw.shape()
        return cls(shape=TensorShape([draw.choice([n, None]) for n in shape])), draw.tensor(shape)


def placeholder_with_default(input: Any, shape: Any, name: str | None = None) -> Tensor:
    return PlaceholderWithDefault(shape=TensorShape(shape))(input, name=name)


class IdentityN(Op, signature="input: *T -> output: *T", T=ANY):
    moves_data = True
    keeps_sparse_gradients = True

    def infer(self, inputs: list[Spec]) -> list[StaticShape]:
        return [spec.shape for spec in inputs]

    def lower(self, inputs: list[Value]) -> list[Value]:
        return inputs

    def gradient(self, op: Operation, *upstream: Tensor) -> Sequence[Tensor]:
        return upstream

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        return cls(), [draw.tensor(draw.shape()), np.array(draw.integer(0, 9), np.int32)]


def identity_n(input: Sequence[Any], name: str | None = None) -> list[Tensor]:
    return IdentityN()(input, name=name)


class NoOp(Op):
    def lower(self) -> None:
        return None

    @classmethod
    def domain(cls, draw: Draw) -> Example:
        return (cls(),)


def no_op(name: str | None = None) -> Operation:
    return NoOp()(name=name)


def group(*inputs: Any, name: str | None = None) -> Operation:
    members = nest.flatten(inputs)
    graph = graph_of(members)
    with graph.as_default(), graph.control_dependencies(members):
        return no_op(name or "group_deps")


def with_dependencies(dependencies: Sequence[Any], output: Any, name: str | None = None) -> Any:
    """`output`, but not before `dependencies` have run."""
    graph = graph_of([*dependencies, output])
    with graph.as_default(), graph.control_dependencies(dependencies):
        name = name or "control_dependency"
        if isinstance(output, IndexedSlices):
            return IndexedSlices(identity(output.values, name), output.indices, output.dense_shape)
        return group(output, name=name) if isinstance(output, Operation) else identity(output, name)


def make_tuple(
    tensors: Sequence[Any], name: str | None = None, control_inputs: Sequence[Any] | None = None
) -> list[Any]:
    """The same values, none of them ready before all are."""
    with name_scope(name, "tuple", tensors):
        items = [
            item
            if item is None or isinstance(item, (Operation, IndexedSlices))
            else convert_to_tensor(item)
            for item in tensors
        ]
        waited_for = [item for item in (*items, *(control_inputs or ())) if item is not None]
        if not waited_for:
            raise ValueError(f"Must have at least one Tensor: {tensors}")
        gate = group(*waited_for)
        return [None if item is None else with_dependencies([gate], item) for item in items]
