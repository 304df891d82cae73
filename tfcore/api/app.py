"""`tf.app.run` and `tf.flags`, over absl."""

import functools
import sys
from collections.abc import Callable, Iterator
from typing import Any

from absl import app, flags, logging

# A flag belongs to the module that defines it, which is never this one.
flags.disclaim_key_flags()
# Many programs have a --log_dir of their own.
flags.FLAGS["log_dir"].allow_override = True

_OLD_KEYWORDS = {"flag_name": "name", "default_value": "default", "docstring": "help"}


class _ParsedOnUse:
    """absl's FLAGS, which parse `sys.argv` when the first of them is read."""

    # Programs list their flags through FLAGS.__dict__["__flags"].
    __dict__ = vars(flags.FLAGS)

    def __getattr__(self, name: str) -> Any:
        if not flags.FLAGS.is_parsed() and name in flags.FLAGS:
            flags.FLAGS(sys.argv)
        return getattr(flags.FLAGS, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(flags.FLAGS, name, value)

    def __delattr__(self, name: str) -> None:
        delattr(flags.FLAGS, name)

    def __getitem__(self, name: str) -> Any:
        return flags.FLAGS[name]

    def __setitem__(self, name: str, flag: Any) -> None:
        flags.FLAGS[name] = flag

    def __iter__(self) -> Iterator[str]:
        return iter(flags.FLAGS)

    def __len__(self) -> int:
        return len(flags.FLAGS)

    def __dir__(self) -> list[str]:
        return dir(flags.FLAGS)

    def __str__(self) -> str:
        return str(flags.FLAGS)

    def __call__(self, argv: list[str], known_only: bool = False) -> list[str]:
        return flags.FLAGS(argv, known_only)

    def flag_values_dict(self) -> dict[str, Any]:
        # Programs print and save these, so they must not be the defaults by mistake.
        if not flags.FLAGS.is_parsed():
            flags.FLAGS(sys.argv, known_only=True)
        return flags.FLAGS.flag_values_dict()


FLAGS = _ParsedOnUse()


def __getattr__(name: str) -> Any:
    """The rest of `absl.flags`."""
    found = getattr(flags, name)
    if not name.startswith("DEFINE_"):
        return found

    @functools.wraps(found)
    def define(*arguments: Any, **keywords: Any) -> Any:
        return found(*arguments, **{_OLD_KEYWORDS.get(k, k): v for k, v in keywords.items()})

    return define


def _parse_known_flags(argv: list[str]) -> list[str]:
    try:
        return flags.FLAGS(argv, known_only=True)
    except flags.Error as error:
        sys.exit(f"{error}\nPass --help to list the flags.")


def run(main: Callable[[list[str]], Any] | None = None, argv: list[str] | None = None) -> None:
    """Parse the flags, call `main` with the other arguments, and exit with its result."""
    # absl would show each of tf.logging's lines a second time.
    logging.get_absl_handler().addFilter(lambda record: record.name != "tensorflow")
    app.run(main or sys.modules["__main__"].main, argv, flags_parser=_parse_known_flags)
