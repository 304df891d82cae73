"""`slim.learning.train`: a whole training loop, with checkpoints and summaries."""

import logging
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from tfcore.api.train.global_steps import get_or_create_global_step
from tfcore.api.train.loops.supervisor import USE_DEFAULT, Supervisor
from tfcore.graph.constant import constant
from tfcore.graph.defaults import get_default_graph
from tfcore.graph.errors import OutOfRangeError
from tfcore.ops import logic

_log = logging.getLogger("tensorflow")


def train_step(
    sess: Any, train_op: Any, global_step: Any, train_step_kwargs: Mapping[str, Any]
) -> tuple[Any, bool]:
    """The loss, and whether to stop. The keys should_log and should_stop hold bool tensors."""
    start = time.perf_counter()
    loss, step = sess.run([train_op, global_step])
    seconds = time.perf_counter() - start
    keys = {"should_log", "should_stop"} & train_step_kwargs.keys()
    found = sess.run({key: train_step_kwargs[key] for key in keys})
    if found.get("should_log"):
        _log.info("global step %d: loss = %.4f (%.3f sec/step)", step, loss, seconds)
    return loss, found.get("should_stop", False)


def _step_tests(global_step: Any, number_of_steps: int | None, log_every: int) -> dict[str, Any]:
    tests = {"should_stop": global_step >= number_of_steps if number_of_steps else constant(False)}
    if log_every > 0:
        tests["should_log"] = logic.equal(global_step % log_every, 0)
    return tests


def train(
    train_op: Any,
    logdir: Any,
    train_step_fn: Any = train_step,
    train_step_kwargs: Any = USE_DEFAULT,
    log_every_n_steps: int = 1,
    graph: Any = None,
    master: str = "",
    is_chief: bool = True,
    global_step: Any = None,
    number_of_steps: int | None = None,
    init_op: Any = USE_DEFAULT,
    init_feed_dict: Any = None,
    local_init_op: Any = USE_DEFAULT,
    init_fn: Any = None,
    ready_op: Any = USE_DEFAULT,
    summary_op: Any = USE_DEFAULT,
    save_summaries_secs: float = 600,
    summary_writer: Any = USE_DEFAULT,
    startup_delay_steps: int = 0,
    saver: Any = None,
    save_interval_secs: float = 600,
    sync_optimizer: Any = None,
    session_config: Any = None,
    session_wrapper: Any = None,
    trace_every_n_steps: int | None = None,
    ignore_live_threads: bool = False,
) -> Any:
    """Trains until the global step reaches `number_of_steps` or the input ends. Gives the loss."""
    if train_op is None:
        raise ValueError("train_op cannot be None.")
    if number_of_steps is not None and number_of_steps <= 0:
        raise ValueError(f"number_of_steps must be positive or None, got {number_of_steps}.")
    if logdir is None and (saver is not None or summary_op not in (None, USE_DEFAULT)):
        raise ValueError("A saver or a summary_op needs a logdir.")
    if sync_optimizer is not None or trace_every_n_steps or (startup_delay_steps and not is_chief):
        raise NotImplementedError(
            "tfcore's slim.learning.train has no sync_optimizer, trace_every_n_steps or "
            "startup_delay_steps."
        )
    graph = graph or get_default_graph()
    with graph.as_default():
        global_step = get_or_create_global_step() if global_step is None else global_step
        if train_step_kwargs is USE_DEFAULT:
            train_step_kwargs = _step_tests(global_step, number_of_steps, log_every_n_steps)
    supervisor = Supervisor(
        graph,
        ready_op,
        is_chief=is_chief,
        init_op=init_op,
        init_feed_dict=init_feed_dict,
        local_init_op=local_init_op,
        logdir=logdir,
        summary_op=summary_op,
        saver=saver or USE_DEFAULT,
        global_step=global_step,
        save_summaries_secs=save_summaries_secs,
        save_model_secs=save_interval_secs,
        summary_writer=summary_writer,
        init_fn=init_fn,
    )
    loss, should_stop = None, False
    with supervisor.managed_session(master, session_config) as session:
        wrapped = session if session_wrapper is None else session_wrapper(session)
        with suppress(OutOfRangeError):
            while not (should_stop or supervisor.should_stop()):
                loss, should_stop = train_step_fn(wrapped, train_op, global_step, train_step_kwargs)
        # The thread that saves must end first, or its older checkpoint could become the latest.
        try:
            supervisor.stop(close_summary_writer=False, ignore_live_threads=ignore_live_threads)
        finally:
            if supervisor.save_path:
                supervisor.saver.save(session, supervisor.save_path, global_step)
    return loss
