"""`arg_scope`: default keyword arguments for chosen functions, within a `with` block."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])
Defaults = dict[str, dict[str, Any]]

_open_scopes: list[Defaults] = [{}]


def current_arg_scope() -> Defaults:
    return _open_scopes[-1]


def arg_scope_func_key(op: Any) -> str:
    return getattr(op, "_key_op", str(op))


def has_arg_scope(func: Any) -> bool:
    return hasattr(func, "_key_op")


def add_arg_scope(func: Function) -> Function:
    key = arg_scope_func_key(func)

    @functools.wraps(func)
    def call(*args: Any, **kwargs: Any) -> Any:
        return func(*args, **{**current_arg_scope().get(key, {}), **kwargs})

    call.__dict__["_key_op"] = key
    return cast(Function, call)


@contextmanager
def arg_scope(list_ops_or_scope: Any, **kwargs: Any) -> Iterator[Defaults]:
    """Adds defaults for a list of functions, or replaces them all by a scope yielded earlier."""
    if isinstance(list_ops_or_scope, dict):
        if kwargs:
            raise ValueError("An arg_scope that is entered again takes no keyword arguments.")
        scope = dict(list_ops_or_scope)
    elif isinstance(list_ops_or_scope, (list, tuple)):
        scope = dict(current_arg_scope())
        for function in list_ops_or_scope:
            if not has_arg_scope(function):
                raise ValueError(f"{function!r} is not decorated with @add_arg_scope.")
            key = arg_scope_func_key(function)
            scope[key] = {**scope.get(key, {}), **kwargs}
    else:
        raise TypeError(
            f"arg_scope needs a list of functions or a scope, got {list_ops_or_scope!r}."
        )
    _open_scopes.append(scope)
    try:
        yield scope
    finally:
        _open_scopes.pop()
