"""The system's errors, as the `tf.errors` that TensorFlow raises for them."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tfcore.graph import errors

_BY_ERRNO: dict[int | None, type[errors.OpError]] = {
    errno.ENOENT: errors.NotFoundError,
    errno.EEXIST: errors.AlreadyExistsError,
    errno.EACCES: errors.PermissionDeniedError,
    errno.EPERM: errors.PermissionDeniedError,
    errno.EROFS: errors.PermissionDeniedError,
    errno.EISDIR: errors.FailedPreconditionError,
    errno.ENOTDIR: errors.FailedPreconditionError,
    errno.ENOSPC: errors.ResourceExhaustedError,
    errno.EDQUOT: errors.ResourceExhaustedError,
    errno.EFBIG: errors.ResourceExhaustedError,
    errno.EMFILE: errors.ResourceExhaustedError,
}


def from_os_error(error: OSError, what_failed: str) -> errors.OpError:
    return _BY_ERRNO.get(error.errno, errors.UnknownError)(None, None, f"{what_failed}: {error}")


def local_path(path: Any) -> str:
    """Refuses the URL of any other file system, which would else become a directory `gs:`."""
    text = os.fsdecode(path).removeprefix("file://")
    if re.match(r"[A-Za-z][A-Za-z0-9.]+://", text):
        raise errors.UnimplementedError(
            None, None, f"Only local files are supported, got {text!r}."
        )
    return text


@contextmanager
def trying(action: str, path: Any) -> Iterator[str]:
    local = local_path(path)
    try:
        yield local
    except OSError as error:
        raise from_os_error(error, f"Cannot {action} {local!r}") from None
