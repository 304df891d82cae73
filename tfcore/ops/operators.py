"""Python's operators on tensors and variables, and conversion of what holds tensors."""

import importlib
from collections.abc import Callable
from functools import cache
from typing import Any

from tfcore.graph import constant as _registers_literals  # noqa: F401
from tfcore.graph import dtypes
from tfcore.graph.composite import IndexedSlices, SparseTensor
from tfcore.graph.conversion import convert_to_tensor, register_tensor_conversion_function
from tfcore.graph.defaults import name_scope
from tfcore.graph.tensor import Operand, Tensor

# Each of these also has a reflected form, and names its op after the operator.
_ARITHMETIC = {
    "add": "arithmetic.add_by_operator",
    "sub": "arithmetic.subtract",
    "mul": "arithmetic.multiply",
    "truediv": "division.truediv",
    "div": "division.div",
    "floordiv": "division.floordiv",
    "mod": "division.floormod",
    "pow": "elementary.pow",
    "matmul": "matmul.matmul",
    "and": "logic.logical_and",
    "or": "logic.logical_or",
    "xor": "logic.logical_xor",
}
_PLAIN = {
    "neg": "arithmetic.negative",
    "abs": "elementary.abs",
    "invert": "logic.logical_not",
    "lt": "logic.less",
    "le": "logic.less_equal",
    "gt": "logic.greater",
    "ge": "logic.greater_equal",
    "getitem": "slicing.getitem",
}


@cache
def _function(path: str) -> Callable[..., Any]:
    module, name = path.split(".")
    return getattr(importlib.import_module(f"tfcore.ops.{module}"), name)


def _lazy(path: str) -> Callable[..., Any]:
    return lambda *args, **kwargs: _function(path)(*args, **kwargs)


def _arithmetic(operator: str, path: str, reflected: bool) -> Callable[[Any, Any], Any]:
    def method(self: Any, other: Any) -> Any:
        with name_scope(None, operator, (self, other)) as name:
            tensor = convert_to_tensor(self)
            if not isinstance(other, Operand):
                try:
                    other = convert_to_tensor(other, tensor.dtype, "x" if reflected else "y")
                except TypeError:
                    is_literal = isinstance(other, (int, float, str, bytes))
                    if reflected or is_literal or not hasattr(other, f"__r{operator}__"):
                        raise
                    return NotImplemented
            operands = (other, tensor) if reflected else (tensor, other)
            return _function(path)(*operands, name=name)

    return method


for _operator, _path in _ARITHMETIC.items():
    setattr(Operand, f"__{_operator}__", _arithmetic(_operator, _path, reflected=False))
    setattr(Operand, f"__r{_operator}__", _arithmetic(_operator, _path, reflected=True))
for _operator, _path in _PLAIN.items():
    setattr(Operand, f"__{_operator}__", _lazy(_path))
for _operator, _path in {"mul": "times", "rmul": "times", "truediv": "over"}.items():
    setattr(SparseTensor, f"__{_operator}__", _lazy(f"sparse_dense.{_path}_dense"))


def _first_tensor(items: Any) -> Any:
    # Looking at the kinds first keeps long lists of numbers cheap.
    if set(map(type, items)) <= {int, float, bool}:
        return None
    for item in items:
        found = _first_tensor(item) if isinstance(item, (list, tuple)) else item
        if isinstance(found, Operand):
            return found
    return None


def _stack_nested(items: Any, dtype: dtypes.DType | None, name: str | None, as_ref: bool) -> Any:
    """A list with a tensor anywhere in it is stacked, and its literals take that dtype."""
    if (first := _first_tensor(items)) is None:
        return NotImplemented
    dtype = dtype or first.dtype.base_dtype
    with name_scope(name or "packed", values=[first]) as scope:
        parts: list[Tensor] = []
        for at, item in enumerate(items):
            if isinstance(item, Operand):
                item = convert_to_tensor(item)
                is_same = item.dtype.base_dtype is dtype
                parts.append(item if is_same else _function("casting.cast")(item, dtype))
            else:
                parts.append(convert_to_tensor(item, dtype, str(at)))
        return _function("joining.Pack")()(parts, name=scope)


def _densify(slices: IndexedSlices, dtype: Any, name: str | None, as_ref: bool) -> Tensor:
    if slices.dense_shape is None:
        raise ValueError(f"Tensor conversion requested for {slices}, which has no dense_shape.")
    rows = convert_to_tensor(slices.dense_shape)[0]
    return _function("segments.unsorted_segment_sum")(slices.values, slices.indices, rows, name)


register_tensor_conversion_function((list, tuple), _stack_nested, priority=99)
register_tensor_conversion_function(IndexedSlices, _densify)
