"""The `tf.assert_*` family. What build time can already tell to be false is raised at once."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from tfcore.graph import dtypes
from tfcore.graph.composite import SparseTensor, is_tensor
from tfcore.graph.conversion import convert_to_tensor
from tfcore.graph.defaults import get_default_graph, name_scope
from tfcore.graph.errors import InvalidArgumentError
from tfcore.graph.folding import static_contents
from tfcore.graph.keywords import renamed
from tfcore.graph.operation import Operation
from tfcore.graph.tensor import Tensor
from tfcore.ops import basic, checks, elementary, logic, reductions, shaping


def _known(tensor: Tensor) -> np.ndarray | None:
    contents = static_contents(tensor)
    return contents if contents is not None and contents.dtype == tensor.dtype.numpy else None


def _assert_all(
    holds: Tensor,
    claim: str,
    operands: dict[str, Tensor],
    data: Any,
    summarize: int | None,
    message: str | None,
) -> Operation:
    if data is None:
        data = [f"Condition {claim} did not hold element-wise:"]
        for label, tensor in operands.items():
            data += [f"{label} ({tensor.name}) = ", tensor]
    data = [message, *data] if message else list(data)
    is_constant = all(tensor.op.type == "Const" for tensor in operands.values())
    if is_constant and (known := _known(holds)) is not None and not known.all():
        lines = (_known(item) if isinstance(item, Tensor) else item for item in data)
        raise InvalidArgumentError(None, None, "\n".join(map(str, lines)))
    return checks.assert_that(reductions.reduce_all(holds), data, summarize)


def _operands(x: Any, y: Any) -> dict[str, Tensor]:
    return {"x": convert_to_tensor(x, name="x"), "y": convert_to_tensor(y, name="y")}


def _comparison(title: str, symbol: str, compare: Callable[..., Tensor]) -> Callable[..., Any]:
    def check(
        x: Any,
        y: Any,
        data: Any = None,
        summarize: int | None = None,
        message: str | None = None,
        name: str | None = None,
    ) -> Operation:
        with name_scope(name, title, [x, y]):
            if is_tensor(x) and not is_tensor(y):
                y = convert_to_tensor(y, name="y", preferred_dtype=x.dtype.base_dtype)
            operands = _operands(x, y)
            holds = compare(*operands.values())
            return _assert_all(holds, f"x {symbol} y", operands, data, summarize, message)

    check.__name__ = check.__qualname__ = title
    return check


def _sign(title: str, symbol: str, compare: Callable[..., Tensor]) -> Callable[..., Any]:
    def check(
        x: Any,
        data: Any = None,
        summarize: int | None = None,
        message: str | None = None,
        name: str | None = None,
    ) -> Operation:
        with name_scope(name, title, [x]):
            x = convert_to_tensor(x, name="x")
            return _assert_all(compare(x, 0), f"x {symbol} 0", {"x": x}, data, summarize, message)

    check.__name__ = check.__qualname__ = title
    return check


assert_equal = _comparison("assert_equal", "==", logic.equal)
assert_none_equal = _comparison("assert_none_equal", "!=", logic.not_equal)
assert_less = _comparison("assert_less", "<", logic.less)
assert_less_equal = _comparison("assert_less_equal", "<=", logic.less_equal)
assert_greater = _comparison("assert_greater", ">", logic.greater)
assert_greater_equal = _comparison("assert_greater_equal", ">=", logic.greater_equal)
assert_positive = _sign("assert_positive", ">", logic.greater)
assert_non_negative = _sign("assert_non_negative", ">=", logic.greater_equal)
assert_negative = _sign("assert_negative", "<", logic.less)
assert_non_positive = _sign("assert_non_positive", "<=", logic.less_equal)


def assert_near(
    x: Any,
    y: Any,
    rtol: Any = None,
    atol: Any = None,
    data: Any = None,
    summarize: int | None = None,
    message: str | None = None,
    name: str | None = None,
) -> Operation:
    """Each tolerance defaults to 10 times the dtype's epsilon."""
    with name_scope(name, "assert_near", [x, y]):
        x = convert_to_tensor(x, name="x")
        y = convert_to_tensor(y, x.dtype.base_dtype, name="y")
        rtol, atol = (10 * np.finfo(x.dtype.numpy).eps if t is None else t for t in (rtol, atol))
        holds = elementary.abs(x - y) < atol + rtol * elementary.abs(y)
        if data is None:
            data = ["x and y not equal to tolerance", f"x ({x.name}) = ", x, f"y ({y.name}) = ", y]
        data = [message, *data] if message else data
        return checks.assert_that(reductions.reduce_all(holds), data, summarize)


def _assert_rank(
    x: Any, ranks: Any, at_least: bool, data: Any, summarize: int | None, message: str | None
) -> Operation:
    x = x if isinstance(x, SparseTensor) else convert_to_tensor(x, name="x")
    if any(convert_to_tensor(rank).shape.rank not in (None, 0) for rank in ranks):
        raise ValueError(f"A rank must be a scalar, got {ranks}.")
    allowed = convert_to_tensor(list(ranks), dtypes.int32)
    known = _known(allowed)
    wording = "at least " if at_least else "in " * (len(ranks) > 1)
    claim = f"{message or ''}.  Tensor {getattr(x, 'name', '')} must have rank {wording}"
    if known is None or x.shape.rank is None:
        holds = (logic.greater_equal if at_least else logic.equal)(shaping.rank(x), allowed)
        data = [claim, allowed, "Received shape: ", shaping.shape(x)] if data is None else data
        return checks.assert_that(reductions.reduce_any(holds), data, summarize)
    if not any(known <= x.shape.rank if at_least else known == x.shape.rank):
        raise ValueError(
            f"{claim}{', '.join(map(str, known))}.  Received rank {x.shape.rank}, shape {x.shape}"
        )
    return basic.no_op("static_checks_determined_all_ok")


def _rank_check(title: str, at_least: bool) -> Callable[..., Operation]:
    def check(
        x: Any,
        rank: Any,
        data: Any = None,
        summarize: int | None = None,
        message: str | None = None,
        name: str | None = None,
    ) -> Operation:
        with name_scope(name, title, [x, rank]):
            return _assert_rank(x, [rank], at_least, data, summarize, message)

    check.__name__ = check.__qualname__ = title
    return check


assert_rank = _rank_check("assert_rank", at_least=False)
assert_rank_at_least = _rank_check("assert_rank_at_least", at_least=True)


def assert_rank_in(
    x: Any,
    ranks: Iterable[Any],
    data: Any = None,
    summarize: int | None = None,
    message: str | None = None,
    name: str | None = None,
) -> Operation:
    with name_scope(name, "assert_rank_in", [x]):
        return _assert_rank(x, list(ranks), False, data, summarize, message)


def assert_integer(x: Any, message: str | None = None, name: str | None = None) -> Operation:
    x = convert_to_tensor(x)
    if not x.dtype.is_integer:
        raise TypeError(f"{message or ''}  Expected an integer tensor, got {x!r}.")
    return basic.no_op(name or "statically_determined_was_integer")


def assert_type(
    tensor: Any, tf_type: Any, message: str | None = None, name: str | None = None
) -> Operation:
    tensor = tensor if isinstance(tensor, SparseTensor) else convert_to_tensor(tensor)
    if tensor.dtype.base_dtype != tf_type:
        raise TypeError(f"{message or ''}  {tensor!r} must be of type {tf_type!r}.")
    return basic.no_op(name or "statically_determined_correct_type")


def assert_scalar(tensor: Any, name: str | None = None, message: str | None = None) -> Tensor:
    tensor = convert_to_tensor(tensor, name=name)
    if tensor.shape.rank != 0:
        raise ValueError(f"{message or ''}  Expected a scalar, got {tensor!r}.")
    return tensor


def assert_proper_iterable(values: Any) -> None:
    is_single = is_tensor(values) or isinstance(values, (np.ndarray, str, bytes))
    if is_single or not isinstance(values, Iterable):
        raise TypeError(f"Expected a list or other iterable of values, got {type(values)}.")


def assert_same_float_dtype(tensors: Sequence[Any] | None = None, dtype: Any = None) -> Any:
    kinds = {tensor.dtype.base_dtype for tensor in tensors or () if tensor is not None}
    kinds = kinds | {dtypes.as_dtype(dtype)} if dtype else kinds or {dtypes.float32}
    if len(kinds) > 1 or not all(kind.is_floating for kind in kinds):
        raise ValueError(f"Expected one floating point type, got {sorted(k.name for k in kinds)}.")
    return kinds.pop()


def is_numeric_tensor(tensor: Any) -> bool:
    return isinstance(tensor, Tensor) and tensor.dtype in dtypes.NUMBERS


@renamed(x="t", message="msg")
def verify_tensor_all_finite(t: Any = None, msg: str = "", name: str | None = None) -> Tensor:
    with name_scope(name, "VerifyFinite", [t]):
        t = convert_to_tensor(t, name="x")
        return basic.with_dependencies([checks.check_numerics(t, msg)], t)


def add_check_numerics_ops() -> Operation:
    """An op that checks every float tensor now in the default graph, in the order of building."""
    checked: list[Tensor] = []
    graph = get_default_graph()
    for op in graph.get_operations():
        for output in op.outputs:
            if output.dtype not in dtypes.FLOATS:
                continue
            if op.block:
                raise ValueError(
                    "add_check_numerics_ops cannot reach inside tf.cond or tf.while_loop. Call "
                    "tf.check_numerics there."
                )
            with graph.control_dependencies(checked):
                checked = [checks.check_numerics(output, output.name)]
    return basic.group(*checked)
