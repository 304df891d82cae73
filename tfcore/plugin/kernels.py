"""A device's table of kernels."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numpy as np

from tfcore.plugin.dtypes import ANY, Dtypes

Kernel: TypeAlias = Callable[..., Any]
KernelT = TypeVar("KernelT", bound=Kernel)


class Kernels:
    """Kernels by primitive name and operand dtype.

    A kernel is called as `kernel(*arrays, **attrs)`. Only a view primitive may return memory that
    it was given, and only `scatter` may write to it.
    """

    def __init__(self, base: "Kernels | None" = None) -> None:
        self._table: dict[tuple[str, np.dtype], Kernel] = dict(base._table) if base else {}

    def add(self, name: str, kernel: Kernel, dtypes: Dtypes = ANY) -> None:
        for dtype in dtypes:
            self._table[name, dtype] = kernel

    def register(self, name: str, dtypes: Dtypes = ANY) -> Callable[[KernelT], KernelT]:
        def decorate(kernel: KernelT) -> KernelT:
            self.add(name, kernel, dtypes)
            return kernel

        return decorate

    def remove(self, name: str, dtypes: Dtypes = ANY) -> None:
        for dtype in dtypes:
            self._table.pop((name, dtype), None)

    def find(self, name: str, dtype: np.dtype) -> Kernel | None:
        return self._table.get((name, dtype))

    def names(self) -> set[str]:
        return {name for name, _ in self._table}
