"""The run-time value of a TensorArray, of a history, and of their gradients."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from tfcore.plugin import Device


class TensorList:
    """Arrays by position, all on `device`. In a gradient, a missing one is zero."""

    def __init__(
        self, items: dict[int, Any], device: Device | None, size: int = 0, can_grow: bool = False
    ) -> None:
        self.items = items
        self.device = device
        self.size = size
        self.can_grow = can_grow

    def boxed(self) -> np.ndarray:
        """As the scalar that a variant tensor holds."""
        box = np.empty((), object)
        box[()] = self
        return box

    def resolved(self, add: Callable[[TensorList, TensorList], TensorList]) -> TensorList:
        return self


class PendingSum(TensorList):
    """A sum of gradient lists, worked out when it is first read.

    A loop adds one element to such a sum on every turn. So that this costs O(1), a sum takes over
    the worked-out value of its terms, which can always work theirs out again.
    """

    def __init__(self, *terms: TensorList) -> None:
        self._terms = terms
        self._total: TensorList | None = None

    def resolved(self, add: Callable[[TensorList, TensorList], TensorList]) -> TensorList:
        """`add(total, term)` may change `total`."""
        if self._total is not None:
            return self._total
        pending, owned, shared = list(self._terms), [TensorList({}, None)], []
        while pending:
            term = pending.pop()
            if not isinstance(term, PendingSum):
                shared.append(term)
            elif term._total is None:
                pending += term._terms
            else:
                owned.append(term._total)
                term._total = None
        total, *smaller = sorted(owned, key=lambda term: -len(term.items))
        for term in (*smaller, *shared):
            total = add(total, term)
        self._total = total
        return total
