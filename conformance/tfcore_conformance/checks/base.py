"""A check: a property of one op, primitive or part of the interface."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, ClassVar

from tfcore.plugin import Gap
from tfcore_conformance.drawing import Drawer, Slot
from tfcore_conformance.subject import Subject

_ROTATION = ["compiled", "direct", "compiled", "minimal"]


class Check(ABC):
    kind: ClassVar[str]
    can_have_gaps: ClassVar[bool] = False

    def __init__(self, name: str) -> None:
        self.name = name

    @property
    def title(self) -> str:
        return f"{self.kind}/{self.name}"

    @abstractmethod
    def slots(self, turn: int) -> Sequence[Slot]:
        """One round of examples. Successive turns pair dtypes, scales and ways differently."""

    @abstractmethod
    def draw(self, draw: Drawer) -> Any:
        """A case: plain data that `scripts` can write out."""

    @abstractmethod
    def judge(self, case: Any, subject: Subject, way: str) -> None:
        """Raise a Disagreement unless the property holds."""

    def parts(self, case: Any) -> Iterable[Any]:
        """Smaller cases cut out of this one, for when its choices will shrink no further."""
        return ()

    def pinned(self, gap: Gap) -> Any:
        """The case that a declared gap pins, for a check that `can_have_gaps`."""
        raise NotImplementedError


def in_rotating_ways(slots: Iterable[Slot], turn: int) -> list[Slot]:
    return [
        replace(slot, way=_ROTATION[(turn + at) % len(_ROTATION)]) for at, slot in enumerate(slots)
    ]
