"""How a blocked op waits, so that it answers to timeouts, `Session.close()` and Ctrl-C."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from tfcore.graph import errors

# Waking this often notices a closed Session, and lets Ctrl-C through on every system.
_POLL_SECONDS = 0.05


class _Deadline(threading.local):
    at: float | None = None


class Waits:
    """`timeout_ms` limits each wait of a run that has no limit of its own. 0 is no limit."""

    def __init__(self) -> None:
        self.timeout_ms = 0
        self.cancelled = False
        self._deadline = _Deadline()

    @contextmanager
    def limited_to(self, timeout_ms: float) -> Iterator[None]:
        """Give this thread's waits one deadline."""
        outer, self._deadline.at = self._deadline.at, time.monotonic() + timeout_ms / 1000
        try:
            yield
        finally:
            self._deadline.at = outer

    def until(self, condition: threading.Condition, is_ready: Callable[[], Any]) -> None:
        """The caller holds `condition`."""
        deadline = self._deadline.at
        if deadline is None:
            deadline = time.monotonic() + (self.timeout_ms / 1000 or math.inf)
        while not is_ready():
            if self.cancelled:
                raise errors.CancelledError(None, None, "Session has been closed.")
            left = deadline - time.monotonic()
            if left <= 0:
                raise errors.DeadlineExceededError(None, None, "Timed out waiting for input.")
            condition.wait(min(left, _POLL_SECONDS))
