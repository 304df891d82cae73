"""Streams that work ahead in threads. The threads end with their stream, or with the Session."""

import math
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from tfcore.graph import errors
from tfcore.ops.inputs.recipes import Recipe, Stream

# What AUTOTUNE stands for.
_DEFAULT_PREFETCH = 2
_END = object()


class _Buffer:
    def __init__(self, size: int) -> None:
        self.size = size
        self.items: deque[Any] = deque()
        self.changed = threading.Condition()
        self.is_dropped = False

    def is_low(self) -> bool:
        """Refilling by halves spares a change of threads for each element."""
        return len(self.items) <= self.size // 2 or self.is_dropped

    def fill(self, context: Any, source: Recipe) -> None:
        # Timeouts are for the runs that wait for this thread.
        with context.state.waits.limited_to(math.inf), suppress(errors.CancelledError):
            try:
                for element in source.open():
                    self._add(element)
                    if len(self.items) >= self.size:
                        with self.changed:
                            context.wait(self.changed, self.is_low)
                    if self.is_dropped or context.state.waits.cancelled:
                        return
            except Exception as error:
                self._add(error)
            self._add(_END)

    def _add(self, item: Any) -> None:
        with self.changed:
            self.items.append(item)
            self.changed.notify()


class Prefetch:
    """This is no generator, so that it can go on after Ctrl-C."""

    def __init__(self, recipe: Recipe, source: Recipe, size: int) -> None:
        self._context = recipe.context
        self._buffer = _Buffer(_DEFAULT_PREFETCH if size < 0 else size)
        self._source: Recipe | None = source

    def __iter__(self) -> Stream:
        return self

    def __next__(self) -> Any:
        buffer = self._buffer
        if self._source is not None:
            arguments, self._source = (self._context, self._source), None
            threading.Thread(None, buffer.fill, "tfcore-prefetch", arguments, daemon=True).start()
        with buffer.changed:
            try:
                if not buffer.items:
                    self._context.wait(buffer.changed, lambda: buffer.items)
            except errors.DeadlineExceededError as error:
                return error
            if buffer.items[0] is _END:
                raise StopIteration
            element = buffer.items.popleft()
            if buffer.is_low():
                buffer.changed.notify()
        if isinstance(element, Exception) and not isinstance(element, errors.OpError):
            raise element
        return element

    def __del__(self) -> None:
        self._buffer.is_dropped = True


def prefetch(recipe: Recipe, source: Recipe, size: int) -> Stream:
    return Prefetch(recipe, source, size) if size else source.open()


def in_parallel(context: Any, call: Callable[[Any], Any], stream: Stream, threads: int) -> Stream:
    """`map(call, stream)`, in order."""
    pool = ThreadPoolExecutor(threads, "tfcore-map")
    pending: deque[Future[Any]] = deque()
    finished = threading.Condition()

    def work(element: Any) -> Any:
        with context.state.waits.limited_to(math.inf):
            return call(element)

    def announce(future: Future[Any]) -> None:
        with finished:
            finished.notify()

    try:
        while True:
            while len(pending) < threads and (element := next(stream, None)) is not None:
                pending.append(pool.submit(work, element))
                pending[-1].add_done_callback(announce)
            if not pending:
                return
            try:
                with finished:
                    context.wait(finished, pending[0].done)
            except errors.DeadlineExceededError as error:
                yield error
            else:
                yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
