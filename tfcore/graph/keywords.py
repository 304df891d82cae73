"""TensorFlow's deprecated keyword names, mapped onto the current ones."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])


def renamed(**current_names: str) -> Callable[[Function], Function]:
    """`@renamed(keep_dims="keepdims")` lets callers use either keyword."""

    def decorate(function: Function) -> Function:
        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            for old, new in current_names.items():
                if (value := kwargs.pop(old, None)) is not None:
                    if kwargs.get(new) is not None:
                        raise ValueError(f"Cannot specify both '{old}' and '{new}'")
                    kwargs[new] = value
            return function(*args, **kwargs)

        call.__dict__["renamed_keywords"] = current_names
        return cast(Function, call)

    return decorate
