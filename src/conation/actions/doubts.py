"""Which exceptions leave a call in doubt. Libraries are known by name, so that none is imported."""

from __future__ import annotations

from collections.abc import Iterator

from conation.logic.errors import ConationError

STOPPED = "was under way when the agent stopped"

_SENT = {
    *("ReadTimeout", "WriteTimeout", "ReadError", "WriteError", "RemoteProtocolError"),  # httpx, httpcore, requests
    *("ReadTimeoutError", "ChunkedEncodingError", "RemoteDisconnected", "IncompleteRead"),  # urllib3, http.client
    *("ServerDisconnectedError", "ClientPayloadError", "SocketTimeoutError"),  # aiohttp
    *("TimeoutExpired", "InDoubt"),
}
_NEVER_SENT = {
    *("ConnectionRefusedError", "gaierror", "ConnectError", "ConnectTimeout", "PoolTimeout"),
    *("NewConnectionError", "ConnectTimeoutError", "ClientConnectorError", "ConnectionTimeoutError"),
}
_UNANSWERED = {"ConnectionError", "ClientConnectionError", "NetworkError", "APIConnectionError"}


class InDoubt(ConationError):
    """An action raises this to say that it cannot tell whether it has had its effect."""


def is_exit(error: BaseException | None) -> bool:
    """Whether an exception is one, such as `KeyboardInterrupt`, that is meant to end the program."""
    return not isinstance(error, Exception | None) and type(error).__name__ != "CancelledError"


def doubt_of(error: BaseException) -> str:
    """Return why a call that ended with this exception may have happened, or "" if it simply failed.

    The exceptions that led to it count too, since libraries wrap them.
    """
    if not isinstance(error, Exception):
        return STOPPED if is_exit(error) else "was broken off"
    names = {kind.__name__ for cause in _causes(error) for kind in type(cause).__mro__}
    is_late = any("Timeout" in name for name in names)
    if not (names & _SENT or ((is_late or names & _UNANSWERED) and not names & _NEVER_SENT)):
        return ""
    if isinstance(error, InDoubt):
        return f"could not tell: {str(error).rstrip('.')}" if str(error) else "could not tell"
    return "timed out" if is_late else "lost its connection"


def _causes(error: BaseException) -> Iterator[BaseException]:
    todo, seen = [error], set[int]()
    for one in todo:
        if id(one) not in seen:
            seen.add(id(one))
            yield one
            context = None if one.__suppress_context__ else one.__context__
            inner = [
                one.__cause__,
                context,
                *one.args,
                *(one.exceptions if isinstance(one, BaseExceptionGroup) else ()),
            ]
            todo += [other for other in inner if isinstance(other, BaseException)]
