"""`tf.errors`: what a run can raise."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar

if TYPE_CHECKING:
    from tfcore.graph.operation import Operation

OK = 0
_BY_CODE: dict[int, type[OpError]] = {}


class OpError(Exception):
    code: ClassVar[int] = 2

    def __init_subclass__(cls, code: int | None = None) -> None:
        if code is not None:
            cls.code = code
            _BY_CODE[code] = cls

    def __init__(
        self, node_def: Any, op: Operation | None, message: str, error_code: int | None = None
    ) -> None:
        super().__init__(message)
        self._node_def = node_def
        self.op = op
        self.message = message
        self.error_code = self.code if error_code is None else error_code

    @property
    def node_def(self) -> Any:
        return self.op.node_def if self._node_def is None and self.op else self._node_def

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (None, None, self.message, self.error_code)


class CancelledError(OpError, code=1): ...


class UnknownError(OpError, code=2): ...


class InvalidArgumentError(OpError, code=3): ...


class DeadlineExceededError(OpError, code=4): ...


class NotFoundError(OpError, code=5): ...


class AlreadyExistsError(OpError, code=6): ...


class PermissionDeniedError(OpError, code=7): ...


class ResourceExhaustedError(OpError, code=8): ...


class FailedPreconditionError(OpError, code=9): ...


class AbortedError(OpError, code=10): ...


class OutOfRangeError(OpError, code=11): ...


class UnimplementedError(OpError, code=12): ...


class InternalError(OpError, code=13): ...


class UnavailableError(OpError, code=14): ...


class DataLossError(OpError, code=15): ...


class UnauthenticatedError(OpError, code=16): ...


CANCELLED, UNKNOWN, INVALID_ARGUMENT, DEADLINE_EXCEEDED = 1, 2, 3, 4
NOT_FOUND, ALREADY_EXISTS, PERMISSION_DENIED, RESOURCE_EXHAUSTED = 5, 6, 7, 8
FAILED_PRECONDITION, ABORTED, OUT_OF_RANGE, UNIMPLEMENTED = 9, 10, 11, 12
INTERNAL, UNAVAILABLE, DATA_LOSS, UNAUTHENTICATED = 13, 14, 15, 16


class OperatorNotAllowedInGraphError(TypeError):
    """Python asked for something that a symbolic tensor does not have, such as a truth value."""


class InaccessibleTensorError(ValueError):
    """A tensor inside a branch or a loop was asked for outside it."""


def exception_type_from_error_code(error_code: int) -> type[OpError]:
    return _BY_CODE[error_code]


def error_code_from_exception_type(cls: type[OpError]) -> int:
    return cls.code
