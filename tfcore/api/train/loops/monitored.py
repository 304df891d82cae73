"""Sessions that initialise or restore themselves, start queue runners and call hooks."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NoReturn, Self

from tfcore.api import logs
from tfcore.api.queues.coordinator import Coordinator
from tfcore.api.queues.runners import start_queue_runners
from tfcore.api.train.loops.hooks import (
    SessionRunArgs,
    SessionRunContext,
    SessionRunHook,
    SessionRunValues,
)
from tfcore.api.train.loops.scaffold import Scaffold
from tfcore.api.train.loops.session_manager import SessionManager
from tfcore.api.train.loops.writing_hooks import (
    CheckpointSaverHook,
    StepCounterHook,
    SummarySaverHook,
)
from tfcore.formats import protos
from tfcore.graph import errors
from tfcore.graph.defaults import get_default_graph
from tfcore.graph.graph import Graph
from tfcore.runtime.session import Session

Hooks = Iterable[SessionRunHook] | None


class SessionCreator(ABC):
    @abstractmethod
    def create_session(self) -> Session: ...


def _manager_for(scaffold: Scaffold) -> SessionManager:
    scaffold.finalize()
    return SessionManager(
        scaffold.local_init_op, scaffold.ready_op, scaffold.ready_for_local_init_op
    )


class ChiefSessionCreator(SessionCreator):
    def __init__(
        self,
        scaffold: Scaffold | None = None,
        master: str = "",
        config: Any = None,
        checkpoint_dir: Any = None,
        checkpoint_filename_with_path: Any = None,
    ) -> None:
        self._scaffold = scaffold or Scaffold()
        self._master = master
        self._config = config
        self._sources = checkpoint_dir, checkpoint_filename_with_path

    def create_session(self) -> Session:
        scaffold = self._scaffold
        return _manager_for(scaffold).prepare_session(
            self._master,
            scaffold.init_op,
            scaffold.saver,
            *self._sources,
            config=self._config,
            init_feed_dict=scaffold.init_feed_dict,
            init_fn=scaffold.init_fn,
        )


class WorkerSessionCreator(SessionCreator):
    def __init__(
        self,
        scaffold: Scaffold | None = None,
        master: str = "",
        config: Any = None,
        max_wait_secs: float = 1800,
    ) -> None:
        self._scaffold = scaffold or Scaffold()
        self._arguments = master, config, max_wait_secs

    def create_session(self) -> Session:
        return _manager_for(self._scaffold).wait_for_session(*self._arguments)


def _merged_options(given: Iterable[Any]) -> Any:
    """The most detailed trace and the longest timeout that anyone asks for."""
    merged = protos.RunOptions()
    for options in given:
        if options is not None:
            level, timeout = merged.trace_level, merged.timeout_in_ms
            merged.MergeFrom(options)
            merged.trace_level = max(level, options.trace_level)
            merged.timeout_in_ms = max(timeout, options.timeout_in_ms)
    return merged


def _merged_feeds(given: Iterable[Any]) -> dict[Any, Any]:
    merged: dict[Any, Any] = {}
    for feeds in filter(None, given):
        if twice := merged.keys() & feeds.keys():
            raise RuntimeError(f"A hook feeds what is already fed: {list(twice)}.")
        merged.update(feeds)
    return merged


class MonitoredSession:
    # After these it makes a new session, from the last checkpoint, and tries the step again.
    _recovers_from: tuple[type[Exception], ...] = (errors.AbortedError, errors.UnavailableError)

    @dataclass
    class StepContext:
        session: Session
        run_with_hooks: Callable[..., Any]

        def request_stop(self) -> NoReturn:
            raise StopIteration("The step function asked to stop.")

    def __init__(
        self,
        session_creator: SessionCreator | None = None,
        hooks: Hooks = None,
        stop_grace_period_secs: float = 120,
    ) -> None:
        self._creator = session_creator or ChiefSessionCreator()
        self._hooks = list(hooks or ())
        self._grace_secs = stop_grace_period_secs
        self._graph = get_default_graph()
        self._was_finalized = self._graph.finalized
        self._session: Session | None = None
        self._stop_requested = False
        for hook in self._hooks:
            hook.begin()
        self._start()

    def _start(self) -> None:
        with self._graph.as_default():
            self._session = session = self._creator.create_session()
            self._coord = Coordinator(clean_stop_exception_types=())
            try:
                start_queue_runners(session, self._coord)
                for hook in self._hooks:
                    hook.after_create_session(session, self._coord)
            except BaseException:
                self._shut_down()
                raise

    def _shut_down(self) -> None:
        """Raises what a thread reported to the coordinator."""
        session, self._session = self._session, None
        assert session
        try:
            self._coord.request_stop()
            self._coord.join(None, self._grace_secs, ignore_live_threads=True)
        finally:
            session.close()

    @property
    def graph(self) -> Graph | None:
        return self._session.graph if self._session else None

    def _tf_sess(self) -> Session:
        if self._session is None:
            raise RuntimeError("Session is already closed.")
        return self._session

    def should_stop(self) -> bool:
        return self._session is None or self._stop_requested or self._coord.should_stop()

    def run(
        self, fetches: Any, feed_dict: Any = None, options: Any = None, run_metadata: Any = None
    ) -> Any:
        return self._retrying(lambda: self._run_hooked(fetches, feed_dict, options, run_metadata))

    def run_step_fn(self, step_fn: Callable[[StepContext], Any]) -> Any:
        return self._retrying(lambda: step_fn(self.StepContext(self._tf_sess(), self._run_hooked)))

    def _retrying(self, step: Callable[[], Any]) -> Any:
        while True:
            try:
                return step()
            except self._recovers_from as error:
                logs.warning("Starting a new session after this error: %s", error)
                with suppress(*self._recovers_from):
                    self._shut_down()
                self._start()

    def _run_hooked(
        self, fetches: Any, feed_dict: Any = None, options: Any = None, run_metadata: Any = None
    ) -> Any:
        session = self._tf_sess()
        if self._stop_requested:
            raise RuntimeError("Run called even after should_stop requested.")
        context = SessionRunContext(SessionRunArgs(fetches, feed_dict), session)
        requests = [hook.before_run(context) or _NO_REQUEST for hook in self._hooks]
        wanted = [x.fetches for x in requests if x.fetches is not None]
        feeds = _merged_feeds([feed_dict, *[x.feed_dict for x in requests]])
        options = _merged_options([options, *[x.options for x in requests]])
        metadata = protos.RunMetadata() if run_metadata is None else run_metadata
        try:
            results = iter(session.run([fetches, *wanted], feeds, options, metadata))
        except errors.OpError:
            # A failed input thread closes its queue, and its error says more than an empty queue.
            self._coord.raise_requested_exception()
            raise
        result = next(results)
        for hook, request in zip(self._hooks, requests):
            own = None if request.fetches is None else next(results)
            hook.after_run(context, SessionRunValues(own, options, metadata))
        self._stop_requested = context.stop_requested
        return result

    def close(self) -> None:
        self._close(is_clean=True)

    def _close(self, is_clean: bool) -> None:
        session = self._tf_sess()
        try:
            for hook in self._hooks if is_clean else ():
                hook.end(session)
        finally:
            self._graph.finalized = self._was_finalized
            self._shut_down()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *exception: object) -> bool:
        """Running out of input is the normal way for a loop to end."""
        is_clean = kind in (None, errors.OutOfRangeError, StopIteration)
        if self._session:
            self._close(is_clean)
        return is_clean


_NO_REQUEST = SessionRunArgs(None)


class SingularMonitoredSession(MonitoredSession):
    """It keeps one session throughout, whatever the error."""

    _recovers_from = ()

    def __init__(
        self,
        hooks: Hooks = None,
        scaffold: Scaffold | None = None,
        master: str = "",
        config: Any = None,
        checkpoint_dir: Any = None,
        stop_grace_period_secs: float = 120,
        checkpoint_filename_with_path: Any = None,
    ) -> None:
        creator = ChiefSessionCreator(
            scaffold, master, config, checkpoint_dir, checkpoint_filename_with_path
        )
        super().__init__(creator, hooks, stop_grace_period_secs)

    def raw_session(self) -> Session:
        return self._tf_sess()


_NOT_GIVEN: Any = object()


def _interval(secs: Any, steps: Any, default: tuple[Any, Any]) -> tuple[Any, Any]:
    """Seconds and steps, each None if it is turned off."""
    if secs is _NOT_GIVEN and steps is _NOT_GIVEN:
        return default
    secs, steps = (x if x is not _NOT_GIVEN and x and x > 0 else None for x in (secs, steps))
    return secs, steps


def MonitoredTrainingSession(
    master: str = "",
    is_chief: bool = True,
    checkpoint_dir: Any = None,
    scaffold: Scaffold | None = None,
    hooks: Hooks = None,
    chief_only_hooks: Hooks = None,
    save_checkpoint_secs: float | None = _NOT_GIVEN,
    save_summaries_steps: int | None = _NOT_GIVEN,
    save_summaries_secs: float | None = _NOT_GIVEN,
    config: Any = None,
    stop_grace_period_secs: float = 120,
    log_step_count_steps: int | None = 100,
    max_wait_secs: float = 7200,
    save_checkpoint_steps: int | None = _NOT_GIVEN,
    summary_dir: Any = None,
) -> MonitoredSession:
    scaffold = scaffold or Scaffold()
    if not is_chief:
        worker = WorkerSessionCreator(scaffold, master, config, max_wait_secs)
        return MonitoredSession(worker, hooks, stop_grace_period_secs)
    own = list(chief_only_hooks or ())
    if summary_dir := summary_dir or checkpoint_dir:
        if log_step_count_steps and log_step_count_steps > 0:
            own.append(StepCounterHook(log_step_count_steps, output_dir=summary_dir))
        secs, steps = _interval(save_summaries_secs, save_summaries_steps, (None, 100))
        if secs or steps:
            own.append(SummarySaverHook(steps, secs, summary_dir, scaffold=scaffold))
    secs, steps = _interval(save_checkpoint_secs, save_checkpoint_steps, (600, None))
    if checkpoint_dir and (secs or steps):
        own.append(CheckpointSaverHook(checkpoint_dir, secs, steps, scaffold=scaffold))
    chief = ChiefSessionCreator(scaffold, master, config, checkpoint_dir)
    return MonitoredSession(chief, [*own, *(hooks or ())], stop_grace_period_secs)
