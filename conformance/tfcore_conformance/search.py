"""Drive a check with Hypothesis: sweep its slots, explore further if asked, and shrink a failure.

Hypothesis starts its own search with the simplest examples, which a run of one example per slot
would never get past. So the sweep feeds it seeded random bytes, and it takes over from there.
"""

import random
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import hypothesis
from hypothesis import HealthCheck, Phase, Verbosity, strategies
from hypothesis.database import InMemoryExampleDatabase
from hypothesis.errors import Unsatisfiable

from tfcore_conformance.checks.base import Check
from tfcore_conformance.drawing import Drawer, Slot
from tfcore_conformance.subject import Subject
from tfcore_conformance.verdicts import Skipped, Unsuitable

_ATTEMPTS = 12
_BYTES_PER_EXAMPLE = 8192
_MOST_SHRINKS = 200


@dataclass
class Counterexample:
    """`case` is None if it was the drawing that failed."""

    slot: Slot
    choices: list[int]
    case: Any
    error: Exception


class _ShrunkEnough(BaseException):
    """Not an Exception, so that Hypothesis lets it through."""


class Search:
    def __init__(self, check: Check, subject: Subject, shrinks: bool = True) -> None:
        self.check = check
        self.subject = subject
        self.passed = 0
        self.skipped: Counter[str] = Counter()
        self._shrinks_left = self._most_shrinks = _MOST_SHRINKS * shrinks
        self._slot = Slot()
        self._smallest: Counterexample | None = None
        self._settled = False
        self._database = InMemoryExampleDatabase()
        self._replay = self._property([Phase.reuse, Phase.shrink])

    def sweep(self, slot: Slot, seed: str) -> Counterexample | None:
        """Judge one random example."""
        self._begin(slot)
        source = random.Random(seed)
        try:
            for _ in range(_ATTEMPTS):
                self._replay.hypothesis.fuzz_one_input(source.randbytes(_BYTES_PER_EXAMPLE))
                if self._settled:
                    return None
        except Exception:
            return self._shrink(self._replay)
        self.skipped["no suitable example was drawn"] += 1
        return None

    def explore(self, slot: Slot, seed: str, examples: int) -> Counterexample | None:
        """Let Hypothesis choose, which it does with a bias toward boundaries."""
        self._begin(slot)
        test = self._property([Phase.generate, Phase.shrink], examples)
        return self._shrink(hypothesis.seed(seed)(test))

    def _begin(self, slot: Slot) -> None:
        self._slot, self._smallest, self._settled = slot, None, False
        self._shrinks_left = self._most_shrinks

    def _shrink(self, test: Any) -> Counterexample | None:
        try:
            with suppress(_ShrunkEnough, Unsatisfiable):
                test()
        except Exception:
            if self._smallest is None:
                raise
        self._database.data.clear()
        found = self._smallest
        while found and found.case and self._most_shrinks and (part := self._failing_part(found)):
            found = part
        return found

    def _failing_part(self, found: Counterexample) -> Counterexample | None:
        for case in self.check.parts(found.case):
            try:
                self.check.judge(case, self.subject, found.slot.way)
            except Exception as error:
                if type(error) is type(found.error):
                    return replace(found, case=case, error=error)
        return None

    def _property(self, phases: list[Phase], examples: int = 100) -> Any:
        @hypothesis.settings(
            database=self._database,
            deadline=None,
            derandomize=False,
            max_examples=examples,
            phases=phases,
            report_multiple_bugs=False,
            suppress_health_check=list(HealthCheck),
            verbosity=Verbosity.quiet,
        )
        @hypothesis.given(strategies.data())
        def holds(data: strategies.DataObject) -> None:
            self._try(Drawer(self._slot, lambda most: data.draw(strategies.integers(0, most))))

        return holds

    def _try(self, draw: Drawer) -> None:
        if self._smallest:
            self._shrinks_left -= 1
            if self._shrinks_left < 0:
                raise _ShrunkEnough
        case = None
        try:
            case = self.check.draw(draw)
            self.check.judge(case, self.subject, draw.slot.way)
        except Unsuitable:
            hypothesis.reject()
        except Skipped as skip:
            self.skipped[str(skip)] += self._smallest is None
        except Exception as error:
            found = Counterexample(draw.slot, draw.choices, case, error)
            self._smallest = min(found, self._smallest or found, key=_simplicity)
            raise
        else:
            self.passed += self._smallest is None
        self._settled = True


def _simplicity(found: Counterexample) -> tuple[int, list[int]]:
    return len(found.choices), found.choices
