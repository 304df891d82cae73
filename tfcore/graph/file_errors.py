"""The system's errors, as the `tf.errors` that TensorFlow raises for them."""

import errno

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
    errno.EMFILE: errors.ResourceExhaustedError,
}


def from_os_error(error: OSError, what_failed: str) -> errors.OpError:
    return _BY_ERRNO.get(error.errno, errors.UnknownError)(None, None, f"{what_failed}: {error}")
