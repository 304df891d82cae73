"""`tf.train.SessionManager`: a session whose variables are restored or initialised."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from tfcore.api.compat import as_str_any
from tfcore.api.saving.state_files import get_checkpoint_state
from tfcore.graph import errors
from tfcore.graph.defaults import get_default_graph
from tfcore.graph.graph import Graph
from tfcore.runtime.session import Session


def _lack(session: Session, ready_op: Any) -> str | None:
    """Why the model is not ready, if it is not."""
    if ready_op is None:
        return None
    try:
        names = session.run(ready_op)
    except errors.FailedPreconditionError as error:
        if "uninitialized" not in str(error):
            raise
        return str(error)
    # Only report_uninitialized_variables gives names. Other ready ops fail instead.
    if names is None or not np.size(names) or np.asarray(names).dtype.kind in "iu":
        return None
    return "Variables not initialized: " + ", ".join(map(as_str_any, np.ravel(names)))


class SessionManager:
    def __init__(
        self,
        local_init_op: Any = None,
        ready_op: Any = None,
        ready_for_local_init_op: Any = None,
        graph: Graph | None = None,
        recovery_wait_secs: float = 30,
        local_init_run_options: Any = None,
    ) -> None:
        if ready_for_local_init_op is not None and local_init_op is None:
            raise ValueError("A ready_for_local_init_op needs a local_init_op.")
        self._local_init_op = local_init_op
        self._ready_op = ready_op
        self._ready_for_local_init_op = ready_for_local_init_op
        self._graph = graph or get_default_graph()
        self._recovery_wait_secs = recovery_wait_secs
        self._local_init_run_options = local_init_run_options

    @contextmanager
    def _new_session(self, master: str, config: Any) -> Iterator[Session]:
        """It is closed only if preparing it fails."""
        session = Session(master, self._graph, config)
        try:
            yield session
        except BaseException:
            session.close()
            raise

    def _restore(
        self, session: Session, saver: Any, directory: Any, path: Any, wait_secs: float
    ) -> bool:
        if directory and path:
            raise ValueError("Give checkpoint_dir or checkpoint_filename_with_path, not both.")
        if saver is None or not (directory or path):
            return False
        if path:
            saver.restore(session, path)
            return True
        deadline = time.monotonic() + wait_secs
        while not (state := get_checkpoint_state(directory)):
            if time.monotonic() >= deadline:
                return False
            time.sleep(self._recovery_wait_secs)
        saver.restore(session, state.model_checkpoint_path)
        saver.recover_last_checkpoints(state.all_model_checkpoint_paths)
        return True

    def _finish(self, session: Session) -> str | None:
        """Initialise what is local, and tell what is still lacking."""
        if self._local_init_op is not None:
            if lack := _lack(session, self._ready_for_local_init_op):
                return lack
            session.run(self._local_init_op, options=self._local_init_run_options)
        return _lack(session, self._ready_op)

    def prepare_session(
        self,
        master: str,
        init_op: Any = None,
        saver: Any = None,
        checkpoint_dir: Any = None,
        checkpoint_filename_with_path: Any = None,
        wait_for_checkpoint: bool = False,
        max_wait_secs: float = 7200,
        config: Any = None,
        init_feed_dict: Any = None,
        init_fn: Callable[[Session], Any] | None = None,
    ) -> Session:
        sources = checkpoint_dir, checkpoint_filename_with_path
        with self._new_session(master, config) as session:
            if not self._restore(session, saver, *sources, wait_for_checkpoint and max_wait_secs):
                if init_op is None and init_fn is None and self._local_init_op is None:
                    raise RuntimeError(
                        "There is no checkpoint, and no init_op, init_fn or local_init_op."
                    )
                if init_op is not None:
                    session.run(init_op, init_feed_dict)
                if init_fn:
                    init_fn(session)
            if lack := self._finish(session):
                raise RuntimeError(f"Init operations did not make model ready. {lack}")
            return session

    def recover_session(
        self,
        master: str,
        saver: Any = None,
        checkpoint_dir: Any = None,
        checkpoint_filename_with_path: Any = None,
        wait_for_checkpoint: bool = False,
        max_wait_secs: float = 7200,
        config: Any = None,
    ) -> tuple[Session, bool]:
        """The session, and whether a checkpoint made it ready."""
        sources = checkpoint_dir, checkpoint_filename_with_path
        with self._new_session(master, config) as session:
            restored = self._restore(
                session, saver, *sources, wait_for_checkpoint and max_wait_secs
            )
            return session, not self._finish(session) and restored

    def wait_for_session(
        self, master: str, config: Any = None, max_wait_secs: float = math.inf
    ) -> Session:
        """No other process can initialise a Session's variables, so this never waits."""
        with self._new_session(master, config) as session:
            if lack := self._finish(session):
                problem = f"Sessions share no variables, so only a chief can train. {lack}"
                raise errors.DeadlineExceededError(None, None, problem)
            return session
