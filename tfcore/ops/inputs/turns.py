"""A lock for host ops."""

import threading
from typing import Any


class Turns:
    """Waiting for a turn answers to timeouts and to a closing Session, unlike a plain lock."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._freed = threading.Condition()

    def take(self, context: Any) -> None:
        if not self._lock.acquire(blocking=False):
            with self._freed:
                context.wait(self._freed, lambda: self._lock.acquire(blocking=False))

    def give_back(self) -> None:
        self._lock.release()
        with self._freed:
            self._freed.notify()
