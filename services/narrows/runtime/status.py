"""Errors to gRPC status codes, and back."""

from typing import Any

from grpc import StatusCode

from narrows.engine import errors

_CODES: dict[type, StatusCode] = {
    errors.InvalidInput: StatusCode.INVALID_ARGUMENT,
    errors.NotFound: StatusCode.NOT_FOUND,
    errors.Conflict: StatusCode.ALREADY_EXISTS,
    errors.Unavailable: StatusCode.UNAVAILABLE,
    errors.Overloaded: StatusCode.RESOURCE_EXHAUSTED,
    errors.Unauthenticated: StatusCode.UNAUTHENTICATED,
    errors.Forbidden: StatusCode.PERMISSION_DENIED,
}
_ERRORS: dict[StatusCode, type[errors.NarrowsError]] = {
    **{code: kind for kind, code in _CODES.items()},
    StatusCode.DEADLINE_EXCEEDED: errors.Unavailable,
    StatusCode.CANCELLED: errors.Unavailable,
}
# A status travels in a header, and gRPC drops a reply whose headers pass 8 KiB once percent-encoded.
_MESSAGE_BYTES = 2000

FROM_SERVER = ("narrows-status", "1")
"""Trailing metadata that tells a status that narrows gave from one that gRPC or a proxy made up."""


def status_of(error: BaseException) -> tuple[StatusCode, str]:
    """What a caller is told. An error that narrows did not raise on purpose is for the server's log alone."""
    if not isinstance(error, errors.NarrowsError):
        return StatusCode.INTERNAL, "internal error; see the server's log"
    code = next((_CODES[kind] for kind in type(error).__mro__ if kind in _CODES), StatusCode.INTERNAL)
    return code, str(error).encode(errors="replace")[:_MESSAGE_BYTES].decode(errors="ignore")


def error_of_call(failure: Any) -> errors.NarrowsError:
    """The error that a failed gRPC call stands for."""
    code = failure.code()
    # gRPC gives these codes when a connection breaks under a write, which is worth a retry.
    if code in (StatusCode.INTERNAL, StatusCode.UNKNOWN) and FROM_SERVER not in list(
        failure.trailing_metadata() or ()
    ):
        code = StatusCode.UNAVAILABLE
    return error_from(code, failure.details())


def error_from(code: StatusCode, message: str | None) -> errors.NarrowsError:
    return _ERRORS.get(code, errors.NarrowsError)(message or code.name)
