"""The hooks that write checkpoints, summaries and timelines."""

import os
from collections.abc import Sequence
from typing import Any

from tfcore.api import gfile, logs
from tfcore.api.saving import messages
from tfcore.api.summary.timeline import Timeline
from tfcore.api.summary.writer import FileWriterCache
from tfcore.api.train.loops.hooks import (
    SecondOrStepTimer,
    SessionRunArgs,
    SessionRunContext,
    SessionRunValues,
    StepHook,
    require_one,
)
from tfcore.api.train.loops.scaffold import Scaffold
from tfcore.formats import protos
from tfcore.graph import nest
from tfcore.graph.graph import Graph
from tfcore.graph.keys import GraphKeys


def record_graph(graph: Graph, directory: str | None, writer: Any) -> None:
    if directory is not None:
        path = os.path.join(directory, "graph.pbtxt")
        messages.write_message(path, graph.as_graph_def(add_shapes=True), as_text=True)
    if writer:
        writer.add_graph(graph)


def save_checkpoint(saver: Any, session: Any, path: str, step: Any, writer: Any) -> None:
    logs.info("Saving checkpoints for %s into %s.", step, path)
    saver.save(session, path, global_step=step)
    if writer:
        writer.add_session_log(protos.SessionLog(status="CHECKPOINT", checkpoint_path=path), step)


def report_step_rate(timer: SecondOrStepTimer, step_tensor: Any, step: int, writer: Any) -> None:
    seconds, steps = timer.update_last_triggered_step(step)
    if seconds:
        tag, rate = f"{step_tensor.op.name}/sec", steps / seconds
        logs.info("%s: %g", tag, rate)
        if writer:
            writer.add_summary(protos.Summary(value=[{"tag": tag, "simple_value": rate}]), step)


class CheckpointSaverListener:
    def begin(self) -> None:
        """Called while ops can still be added to the graph."""

    def before_save(self, session: Any, global_step_value: int) -> None:
        """Called before each save."""

    def after_save(self, session: Any, global_step_value: int) -> bool | None:
        """True stops the training."""
        return None

    def end(self, session: Any, global_step_value: int) -> None:
        """Called after the last save."""


class CheckpointSaverHook(StepHook):
    """Saves at the start, at each interval and at the end."""

    def __init__(
        self,
        checkpoint_dir: gfile.Path,
        save_secs: float | None = None,
        save_steps: int | None = None,
        saver: Any = None,
        checkpoint_basename: str = "model.ckpt",
        scaffold: Scaffold | None = None,
        listeners: Sequence[CheckpointSaverListener] | None = None,
    ) -> None:
        if saver is not None and scaffold is not None:
            raise ValueError("Give either saver or scaffold, not both.")
        require_one(save_secs=save_secs, save_steps=save_steps)
        self._checkpoint_dir = gfile.local_path(checkpoint_dir)
        self._save_path = os.path.join(self._checkpoint_dir, checkpoint_basename)
        self._timer = SecondOrStepTimer(save_secs, save_steps)
        self._saver = saver
        self._scaffold = scaffold
        self._listeners = listeners or ()

    def begin(self) -> None:
        super().begin()
        self._summary_writer = FileWriterCache.get(self._checkpoint_dir)
        for listener in self._listeners:
            listener.begin()

    def after_create_session(self, session: Any, coord: Any) -> None:
        record_graph(session.graph, self._checkpoint_dir, self._summary_writer)
        self._save(session, session.run(self._global_step_tensor))

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        step = run_values.results
        if self._timer.should_trigger_for_step(step) and self._save(run_context.session, step):
            run_context.request_stop()

    def end(self, session: Any) -> None:
        step = session.run(self._global_step_tensor)
        if step != self._timer.last_triggered_step():
            self._save(session, step)
        for listener in self._listeners:
            listener.end(session, step)

    def _get_saver(self, session: Any) -> Any:
        if self._saver or self._scaffold:
            return self._scaffold.saver if self._scaffold else self._saver
        savers = session.graph.get_collection(GraphKeys.SAVERS)
        if len(savers) != 1:
            raise RuntimeError(f"The graph has {len(savers)} savers, so give the hook one.")
        return savers[0]

    def _save(self, session: Any, step: int) -> bool:
        """Whether a listener asks to stop."""
        self._timer.update_last_triggered_step(step)
        for listener in self._listeners:
            listener.before_save(session, step)
        saver = self._get_saver(session)
        save_checkpoint(saver, session, self._save_path, step, self._summary_writer)
        answers = [listener.after_save(session, step) for listener in self._listeners]
        return any(answers)


class _EventHook(StepHook):
    def __init__(self, timer: SecondOrStepTimer, output_dir: Any, summary_writer: Any) -> None:
        self._timer = timer
        self._output_dir = output_dir
        self._summary_writer = summary_writer

    def begin(self) -> None:
        super().begin()
        self._next_step: int | None = None
        if self._summary_writer is None and self._output_dir:
            self._summary_writer = FileWriterCache.get(self._output_dir)


class StepCounterHook(_EventHook):
    def __init__(
        self,
        every_n_steps: int | None = 100,
        every_n_secs: float | None = None,
        output_dir: Any = None,
        summary_writer: Any = None,
    ) -> None:
        require_one(every_n_steps=every_n_steps, every_n_secs=every_n_secs)
        super().__init__(SecondOrStepTimer(every_n_secs, every_n_steps), output_dir, summary_writer)

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if self._timer.should_trigger_for_step(step := run_values.results):
            report_step_rate(self._timer, self._global_step_tensor, step, self._summary_writer)


class SummarySaverHook(_EventHook):
    def __init__(
        self,
        save_steps: int | None = None,
        save_secs: float | None = None,
        output_dir: Any = None,
        summary_writer: Any = None,
        scaffold: Scaffold | None = None,
        summary_op: Any = None,
    ) -> None:
        require_one(scaffold=scaffold, summary_op=summary_op)
        require_one(save_steps=save_steps, save_secs=save_secs)
        super().__init__(SecondOrStepTimer(save_secs, save_steps), output_dir, summary_writer)
        self._scaffold = scaffold
        self._summary_op = summary_op

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs:
        summary_op = self._scaffold.summary_op if self._scaffold else self._summary_op
        is_due = self._next_step is None or self._timer.should_trigger_for_step(self._next_step)
        wanted = nest.flatten(summary_op) if is_due and summary_op is not None else []
        return SessionRunArgs([self._global_step_tensor, *wanted])

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        step, *summaries = run_values.results
        if summaries:
            self._timer.update_last_triggered_step(step)
        if writer := self._summary_writer:
            if self._next_step is None:
                # TensorBoard then drops what an earlier run wrote beyond this step.
                writer.add_session_log(protos.SessionLog(status="START"), step)
            for summary in summaries:
                writer.add_summary(summary, step)
        self._next_step = step + 1


class ProfilerHook(_EventHook):
    """Traces a step at each interval, never the first, into `timeline-STEP.json`."""

    def __init__(
        self,
        save_steps: int | None = None,
        save_secs: float | None = None,
        output_dir: gfile.Path = "",
        show_dataflow: bool = True,
        show_memory: bool = False,
    ) -> None:
        require_one(save_steps=save_steps, save_secs=save_secs)
        timer = SecondOrStepTimer(save_secs, save_steps)
        super().__init__(timer, gfile.local_path(output_dir) or ".", None)
        self._shown = show_dataflow, show_memory

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs:
        step = self._next_step
        self._is_tracing = step is not None and self._timer.should_trigger_for_step(step)
        options = protos.RunOptions(trace_level="FULL_TRACE") if self._is_tracing else None
        return SessionRunArgs(self._global_step_tensor, options=options)

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        step, metadata = run_values.results, run_values.run_metadata
        if self._next_step is None:
            self._timer.update_last_triggered_step(step - 1)
        # A run that trains nothing would give a second trace the same name.
        elif self._is_tracing and step != self._timer.last_triggered_step():
            self._timer.update_last_triggered_step(step)
            trace = Timeline(metadata.step_stats).generate_chrome_trace_format(*self._shown)
            path = os.path.join(self._output_dir, f"timeline-{step}.json")
            gfile.write_string_to_file(path, trace)
            self._summary_writer.add_run_metadata(metadata, f"step_{step}")
        self._next_step = step + 1
