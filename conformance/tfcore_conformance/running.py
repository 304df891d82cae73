"""Run one check under a profile, honouring the backend's declared gaps."""

import time
import traceback
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from tfcore.plugin import BackendUnavailableError, DeviceOptions, Gap
from tfcore.runtime.backends import load_backend, open_backend
from tfcore_conformance import catalog
from tfcore_conformance.checks.base import Check
from tfcore_conformance.drawing import Slot
from tfcore_conformance.scripts import script_for
from tfcore_conformance.search import Counterexample, Search
from tfcore_conformance.subject import REFERENCE, Subject
from tfcore_conformance.verdicts import Disagreement

_MOST_FAILURES = 3


@dataclass(frozen=True)
class Profile:
    """`rounds` sweeps of every slot, then `explored` examples of Hypothesis's own in each."""

    rounds: int = 1
    explored: int = 0
    seed: int = 0
    shrinks: bool = True


THOROUGH = Profile(rounds=12, explored=4)


@dataclass
class Failure:
    example: str
    message: str
    script: str = ""


@dataclass
class Result:
    title: str
    passed: int = 0
    skipped: dict[str, int] = field(default_factory=dict)
    gaps: list[str] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    seconds: float = 0.0

    @property
    def status(self) -> Literal["failed", "gap", "passed", "skipped"]:
        if self.failures:
            return "failed"
        return "gap" if self.gaps else "passed" if self.passed else "skipped"


def checked_backend(requested: str | None) -> str:
    """This backend's name, or the default one's, if it loads and its gaps name real things."""
    try:
        name, manager = open_backend(requested, DeviceOptions())
    except ValueError as error:
        raise BackendUnavailableError(error) from None
    manager.close()
    known = {check.name for check in catalog.all_checks().values() if check.can_have_gaps}
    for gap in load_backend(name).gaps:
        if gap.name not in known:
            raise BackendUnavailableError(
                f"{name} declares a gap in {gap.name!r}, "
                "but no op or primitive that is checked has that name."
            )
    return name


def run_check(check: Check, subject: Subject, profile: Profile) -> Result:
    started = time.perf_counter()
    gaps = [gap for gap in load_backend(subject.backend).gaps if gap.name == check.name]
    result = Result(check.title, gaps=[gap.reason for gap in gaps])
    if check.can_have_gaps:
        result.failures += filter(None, (_check_gap(check, subject, gap) for gap in gaps))
    search = Search(check, subject, profile.shrinks)
    # One fault tends to show in many slots, so each dtype reports its first.
    passed_over = {dtype for gap in gaps for dtype in gap.dtypes}
    for slot, seed, examples in _schedule(check, profile):
        if slot.dtype.numpy in passed_over or len(result.failures) >= _MOST_FAILURES:
            continue
        if found := search.explore(slot, seed, examples) if examples else search.sweep(slot, seed):
            passed_over.add(slot.dtype.numpy)
            script = script_for(check.title, found, subject)
            result.failures.append(Failure(str(slot), _message(found), script))
    result.passed, result.skipped = search.passed, dict(+search.skipped)
    result.seconds = time.perf_counter() - started
    return result


def _schedule(check: Check, profile: Profile) -> Iterator[tuple[Slot, str, int]]:
    first = profile.seed * profile.rounds
    for turn in range(first, first + profile.rounds):
        for at, slot in enumerate(check.slots(turn)):
            yield slot, f"{check.name} {turn} {at}", 0
    if profile.explored:
        for at, slot in enumerate(check.slots(first)):
            yield slot, f"{check.name} {first} {at}", profile.explored


def _message(found: Counterexample) -> str:
    if isinstance(found.error, Disagreement):
        return str(found.error)
    stage = "drawing the example" if found.case is None else "the example"
    return f"crash: {stage} raised\n" + "".join(traceback.format_exception(found.error, limit=-3))


def _check_gap(check: Check, subject: Subject, gap: Gap) -> Failure | None:
    """A pinned example must be valid, and must still fail."""
    try:
        case = check.pinned(gap)
        check.judge(case, REFERENCE, "direct")
    except Exception as error:
        return Failure("declared gap", f"gap: its example fails on the reference too: {error}")
    try:
        for way in ("direct", "compiled", "minimal"):
            check.judge(case, subject, way)
    except Exception:
        return None
    return Failure("declared gap", f"gap: its example passes, so remove it ({gap.reason})")
