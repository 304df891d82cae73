"""`tf.logging`, on the standard logger named "tensorflow"."""

import logging
import sys
from collections import Counter
from typing import Any

DEBUG, INFO, WARN = logging.DEBUG, logging.INFO, logging.WARNING
ERROR, FATAL = logging.ERROR, logging.CRITICAL


class _Console(logging.Handler):
    """Writes to standard error, unless the program's own logging already shows the line."""

    def emit(self, record: logging.LogRecord) -> None:
        handlers = _logger.handlers + (logging.root.handlers if _logger.propagate else [])
        if not any(
            getattr(other, "stream", None) in (sys.stderr, sys.stdout)
            and record.levelno >= other.level
            for other in handlers
        ):
            try:
                print(self.format(record), file=sys.stderr, flush=True)
            except Exception:
                self.handleError(record)


_logger = logging.getLogger("tensorflow")
_console = _Console()
_console.setFormatter(logging.Formatter(logging.BASIC_FORMAT))
_logger.addHandler(_console)
_calls_by_line: Counter[tuple[str, int]] = Counter()

debug, info, warning, error = _logger.debug, _logger.info, _logger.warning, _logger.error
fatal, log = _logger.critical, _logger.log
get_verbosity, set_verbosity = _logger.getEffectiveLevel, _logger.setLevel


def get_logger() -> logging.Logger:
    return _logger


def flush() -> None:
    for handler in _logger.handlers:
        handler.flush()


def _earlier_calls() -> int:
    """How often the line that called our caller has done so before."""
    frame = sys._getframe(2)
    line = frame.f_code.co_filename, frame.f_lineno
    _calls_by_line[line] += 1
    return _calls_by_line[line] - 1


def log_if(level: int, msg: Any, condition: Any, *args: Any) -> None:
    if condition:
        log(level, msg, *args, stacklevel=2)


def log_every_n(level: int, msg: Any, n: int, *args: Any) -> None:
    if _earlier_calls() % n == 0:
        log(level, msg, *args, stacklevel=2)


def log_first_n(level: int, msg: Any, n: int, *args: Any) -> None:
    if _earlier_calls() < n:
        log(level, msg, *args, stacklevel=2)
