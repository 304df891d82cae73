"""Spread checks over processes, and survive a backend that takes its process down."""

import multiprocessing
import os
import queue
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, ProcessPoolExecutor, ThreadPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from functools import cache

from tfcore_conformance import catalog
from tfcore_conformance.oracle import Oracle
from tfcore_conformance.running import Failure, Profile, Result, run_check
from tfcore_conformance.subject import Subject

_QUIET_SECONDS = 30
# A process keeps its TensorFlow, which ends when its input is closed.
_oracle = cache(Oracle)


def _work(title: str, backend: str, oracle: str | None, profile: Profile) -> Result:
    subject = Subject(backend, _oracle(oracle) if oracle else None)
    return run_check(catalog.find(title), subject, profile)


def _end_with_parent() -> None:
    """A worker would otherwise wait for ever if the command were killed."""

    def watch() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        parent.join()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _new_worker() -> ProcessPoolExecutor:
    # CUDA does not survive a fork.
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _end_with_parent)


def run_in_processes(
    titles: Sequence[str], backend: str, oracle: str | None, profile: Profile, jobs: int
) -> Iterator[Result]:
    """Results as they finish. Each worker is a pool of one, so a crash points at one check."""
    idle: queue.SimpleQueue[ProcessPoolExecutor] = queue.SimpleQueue()
    for _ in range(jobs):
        idle.put(_new_worker())

    def run(title: str) -> Result:
        worker = idle.get()
        try:
            return worker.submit(_work, title, backend, oracle, profile).result()
        except BrokenProcessPool:
            worker.shutdown()
            worker = _new_worker()
            message = "crash: the process died. Run this check with --jobs 0 under a debugger."
            return Result(title, failures=[Failure("unknown example", message)])
        finally:
            idle.put(worker)

    dispatch = ThreadPoolExecutor(jobs)
    try:
        pending = {dispatch.submit(run, title): title for title in titles}
        while pending:
            done = wait(pending, _QUIET_SECONDS, FIRST_COMPLETED).done
            if not done:
                running = [title for future, title in pending.items() if future.running()]
                print("Still running:", *running, flush=True)
            for future in done:
                del pending[future]
                yield future.result()
    finally:
        dispatch.shutdown(cancel_futures=True)
        while not idle.empty():
            idle.get().shutdown()
