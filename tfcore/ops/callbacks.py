"""`tf.py_func`: a Python function of numpy arrays as an op."""

import itertools
import traceback
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tfcore.graph import dtypes, errors
from tfcore.graph.dtypes import DType
from tfcore.graph.opdef import HostOp, no_gradient
from tfcore.graph.static import Spec, StaticShape

_ERRORS: dict[type[Exception], type[errors.OpError]] = {
    ValueError: errors.InvalidArgumentError,
    TypeError: errors.InvalidArgumentError,
    StopIteration: errors.OutOfRangeError,
    MemoryError: errors.ResourceExhaustedError,
    NotImplementedError: errors.UnimplementedError,
}
_tokens = itertools.count()


def as_op_error(error: Exception, op: Any) -> errors.OpError:
    """What a run raises for an exception from the user's own function."""
    matches = (kind for cause, kind in _ERRORS.items() if isinstance(error, cause))
    report = f"{type(error).__name__}: {error}\n{''.join(traceback.format_exception(error))}"
    return next(matches, errors.UnknownError)(None, op, report)


def _as_array(value: Any, dtype: DType, at: int) -> np.ndarray:
    array = np.array(value, object if dtype is dtypes.string else None)
    if dtype is dtypes.string and all(isinstance(item, (str, bytes)) for item in array.flat):
        encoded = [item.encode() if isinstance(item, str) else bytes(item) for item in array.flat]
        return np.array(encoded, object).reshape(array.shape)
    if dtype is dtypes.string or array.dtype != dtype.numpy:
        found = np.asarray(value).dtype
        raise ValueError(f"needs {dtype.name} as its function's result {at}, got {found}")
    return array


class PyFunc(HostOp, signature="input: *Tin -> output: *Tout"):
    token: str
    Tout: tuple[DType, ...]

    stateful = True
    gradient = no_gradient
    # No GraphDef can hold it, so it is not an attribute.
    function = None

    def infer(self, inputs: list[Spec]) -> list[StaticShape]:
        return [None] * len(self.Tout)

    def run(self, context: Any, inputs: list[np.ndarray]) -> list[np.ndarray]:
        function: Any = self.function
        if function is None:
            raise ValueError("has no function: a saved graph does not keep a py_func's code")
        try:
            returned = function(*[array.copy()[()] for array in inputs])
        except Exception as error:
            raise as_op_error(error, context.op) from error
        if not isinstance(returned, (list, tuple)):
            returned = [] if returned is None else [returned]
        if len(returned) != len(self.Tout):
            raise ValueError(f"needs {len(self.Tout)} results of its function, got {len(returned)}")
        return list(map(_as_array, returned, self.Tout, itertools.count()))


class PyFuncStateless(PyFunc):
    stateful = False


def py_func(
    func: Callable[..., Any],
    inp: Sequence[Any],
    Tout: Any,
    stateful: bool = True,
    name: str | None = None,
) -> Any:
    if not callable(func):
        raise ValueError(f"func must be callable, got {func!r}.")
    is_list = isinstance(Tout, (list, tuple))
    kinds = tuple(dtypes.as_dtype(kind).base_dtype for kind in (Tout if is_list else [Tout]))
    call: Any = (PyFunc if stateful else PyFuncStateless)(
        token=f"pyfunc_{next(_tokens)}", Tout=kinds
    )
    call.function = func
    op = call.build(inp, name=name)
    return (list(op.outputs) or op) if is_list else op.outputs[0]


def numpy_function(
    func: Callable[..., Any], inp: Sequence[Any], Tout: Any, name: str | None = None
) -> Any:
    return py_func(func, inp, Tout, name=name)
