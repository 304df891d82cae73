"""The suite as pytest tests. In a test file of your own:

from tfcore_conformance.pytest_suite import conformance_test

test_conformance = conformance_test("my_backend")
"""

from collections.abc import Collection
from typing import Any

import pytest

from tfcore_conformance import catalog
from tfcore_conformance.checks.base import Check
from tfcore_conformance.oracle import Oracle
from tfcore_conformance.reports import describe_failures
from tfcore_conformance.running import Profile, checked_backend, run_check
from tfcore_conformance.subject import Subject

_DEFAULT = Profile()


def conformance_test(
    backend: str,
    profile: Profile = _DEFAULT,
    *,
    kinds: Collection[str] = (),
    ops: Collection[str] = (),
    oracle: Oracle | None = None,
) -> Any:
    """A test function with one case for each check."""
    checks = catalog.select(kinds, ops, with_oracle=oracle is not None)
    if not checks:
        raise ValueError("No check is both of those kinds and for those ops.")

    @pytest.mark.parametrize("check", checks, ids=[check.title for check in checks])
    def test(check: Check) -> None:
        result = run_check(check, Subject(checked_backend(backend), oracle), profile)
        if result.failures:
            pytest.fail(describe_failures(result), pytrace=False)
        if result.gaps:
            pytest.xfail("; ".join(result.gaps))
        if not result.passed:
            pytest.skip("; ".join(result.skipped))

    return test
