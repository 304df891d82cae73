"""Replace files so that a crash or a full disk leaves either the old one or the new one."""

import os
import sys
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

_PREFIX = ".tfcore-partial-"


class Staging:
    """Temporary files in one directory."""

    def __init__(self, directory: str, handle: int | None) -> None:
        self._directory = directory
        self._handle = handle
        self.paths: list[str] = []

    def new_path(self) -> str:
        self.paths.append(os.path.join(self._directory, _PREFIX + uuid.uuid4().hex))
        return self.paths[-1]

    def holding(self, contents: bytes) -> str:
        with open(path := self.new_path(), "xb") as file:
            file.write(contents)
            file.flush()
            os.fsync(file.fileno())
        return path

    def commit(self, temporary: str, path: str) -> None:
        os.replace(temporary, path)
        if self._handle is not None:
            # Renames must reach the disk in order. Some file systems cannot sync a directory.
            with suppress(OSError):
                os.fsync(self._handle)


@contextmanager
def staging(directory: str) -> Iterator[Staging]:
    """Writers take turns in a directory, so any temporary file there is a killed writer's."""
    directory, handle = directory or ".", None
    with ExitStack() as cleanup:
        if sys.platform != "win32":
            import fcntl

            handle = os.open(directory, os.O_RDONLY)
            cleanup.callback(os.close, handle)
            # Where a directory cannot be locked, leftovers stay.
            with suppress(OSError):
                fcntl.flock(handle, fcntl.LOCK_EX)
                cleanup.callback(fcntl.flock, handle, fcntl.LOCK_UN)
                for name in os.listdir(directory):
                    if name.startswith(_PREFIX):
                        os.remove(os.path.join(directory, name))
        files = Staging(directory, handle)
        try:
            yield files
        finally:
            for path in files.paths:
                remove_if_present(path)


def write_atomically(path: str, contents: bytes) -> None:
    with staging(os.path.dirname(path)) as files:
        files.commit(files.holding(contents), path)


def remove_if_present(path: str) -> None:
    with suppress(FileNotFoundError):
        os.remove(path)
