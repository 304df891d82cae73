"""`SessionRunHook`, what it is given, and the hooks that write no files."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tfcore.api import logs
from tfcore.api.train.global_steps import get_global_step
from tfcore.graph.defaults import get_default_graph


class SessionRunArgs(NamedTuple):
    fetches: Any
    feed_dict: Any = None
    options: Any = None


class SessionRunValues(NamedTuple):
    results: Any
    options: Any
    run_metadata: Any


@dataclass
class SessionRunContext:
    original_args: SessionRunArgs
    session: Any
    stop_requested: bool = False

    def request_stop(self) -> None:
        self.stop_requested = True


class SessionRunHook:
    def begin(self) -> None:
        """Called while ops can still be added to the graph."""

    def after_create_session(self, session: Any, coord: Any) -> None:
        """Called once the variables have their values."""

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs | None:
        """What to fetch and feed beside the caller's own."""
        return None

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        """`run_values.results` are those of this hook's own fetches."""

    def end(self, session: Any) -> None:
        """Called before the session closes, unless an error ended the loop."""


class StepHook(SessionRunHook):
    """A fetched variable has its value at the end of the run, so the step costs no extra run."""

    def begin(self) -> None:
        self._global_step_tensor = get_global_step()
        if self._global_step_tensor is None:
            raise RuntimeError(
                f"Global step should be created to use {type(self).__name__}. "
                "Call tf.train.get_or_create_global_step()."
            )

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs | None:
        return SessionRunArgs(self._global_step_tensor)


def require_one(**choices: Any) -> None:
    if sum(choice is not None for choice in choices.values()) != 1:
        raise ValueError(f"Exactly one of {' and '.join(choices)} must be given.")


class SecondOrStepTimer:
    def __init__(self, every_secs: float | None = None, every_steps: int | None = None) -> None:
        require_one(every_secs=every_secs, every_steps=every_steps)
        self._every_secs = every_secs
        self._every_steps = every_steps or 0
        self.reset()

    def reset(self) -> None:
        self._last_step: int | None = None
        self._last_time = 0.0

    def should_trigger_for_step(self, step: int) -> bool:
        if self._last_step is None:
            return True
        if self._every_secs is None:
            is_due = step >= self._last_step + self._every_steps
        else:
            is_due = time.perf_counter() >= self._last_time + self._every_secs
        return bool(is_due and step != self._last_step)

    def update_last_triggered_step(self, step: int) -> tuple[Any, Any]:
        """The seconds and the steps since the last time, or two Nones."""
        last_time, last_step = self._last_time, self._last_step
        self._last_time, self._last_step = time.perf_counter(), step
        if last_step is None:
            return None, None
        return self._last_time - last_time, step - last_step

    def last_triggered_step(self) -> int | None:
        return self._last_step


class StopAtStepHook(StepHook):
    def __init__(self, num_steps: int | None = None, last_step: int | None = None) -> None:
        require_one(num_steps=num_steps, last_step=last_step)
        self._num_steps = num_steps
        self._last_step = last_step

    def after_create_session(self, session: Any, coord: Any) -> None:
        if self._last_step is None:
            self._last_step = session.run(self._global_step_tensor) + self._num_steps

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if run_values.results >= self._last_step:
            run_context.request_stop()


class GlobalStepWaiterHook(StepHook):
    """Holds each run back until another thread has brought the step this far."""

    def __init__(self, wait_until_step: int) -> None:
        self._wait_until_step = wait_until_step

    def before_run(self, run_context: SessionRunContext) -> None:
        while run_context.session.run(self._global_step_tensor) < self._wait_until_step:
            time.sleep(0.5)


def _element(item: Any) -> Any:
    """A name without an index stands for that op's one output."""
    if isinstance(item, str):
        return get_default_graph().as_graph_element(item if ":" in item else f"{item}:0")
    return item


class LoggingTensorHook(SessionRunHook):
    def __init__(
        self,
        tensors: Any,
        every_n_iter: int | None = None,
        every_n_secs: float | None = None,
        at_end: bool = False,
        formatter: Callable[[dict[Any, Any]], str] | None = None,
    ) -> None:
        self._timer = None
        if not (at_end and every_n_iter is None and every_n_secs is None):
            require_one(every_n_iter=every_n_iter, every_n_secs=every_n_secs)
            self._timer = SecondOrStepTimer(every_n_secs, every_n_iter)
        if every_n_iter is not None and every_n_iter <= 0:
            raise ValueError(f"every_n_iter must be positive, got {every_n_iter}.")
        is_tagged = isinstance(tensors, Mapping)
        self._tensors = dict(sorted(tensors.items())) if is_tagged else {x: x for x in tensors}
        self._at_end = at_end
        self._formatter = formatter

    def begin(self) -> None:
        if self._timer:
            self._timer.reset()
        self._iter_count = 0
        self._fetches = {tag: _element(item) for tag, item in self._tensors.items()}

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs | None:
        is_due = self._timer and self._timer.should_trigger_for_step(self._iter_count)
        return SessionRunArgs(self._fetches) if is_due else None

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if run_values.results is not None:
            self._log_tensors(run_values.results)
        self._iter_count += 1

    def end(self, session: Any) -> None:
        if self._at_end:
            self._log_tensors(session.run(self._fetches))

    def _log_tensors(self, values: dict[Any, Any]) -> None:
        seconds = self._timer and self._timer.update_last_triggered_step(self._iter_count)[0]
        with np.printoptions(suppress=True):
            if self._formatter:
                logs.info(self._formatter(values))
            else:
                shown = ", ".join(f"{tag} = {value!s}" for tag, value in values.items())
                logs.info(shown if seconds is None else f"{shown} ({seconds:.3f} sec)")


class NanLossDuringTrainingError(RuntimeError):
    def __str__(self) -> str:
        return "NaN loss during training."


class NanTensorHook(SessionRunHook):
    def __init__(self, loss_tensor: Any, fail_on_nan_loss: bool = True) -> None:
        self._loss_tensor = loss_tensor
        self._fail_on_nan_loss = fail_on_nan_loss

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs:
        return SessionRunArgs(self._loss_tensor)

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if np.isnan(run_values.results).any():
            if self._fail_on_nan_loss:
                raise NanLossDuringTrainingError
            logs.warning("Model diverged with loss = NaN.")
            run_context.request_stop()


class FeedFnHook(SessionRunHook):
    def __init__(self, feed_fn: Callable[[], Any]) -> None:
        self.feed_fn = feed_fn

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs:
        return SessionRunArgs(None, self.feed_fn())


class FinalOpsHook(SessionRunHook):
    def __init__(self, final_ops: Any, final_ops_feed_dict: Any = None) -> None:
        self._final_ops = final_ops
        self._final_ops_feed_dict = final_ops_feed_dict
        self.final_ops_values: Any = None

    def end(self, session: Any) -> None:
        if self._final_ops is not None:
            self.final_ops_values = session.run(self._final_ops, self._final_ops_feed_dict)
