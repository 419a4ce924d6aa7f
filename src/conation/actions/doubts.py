"""Which exceptions leave a call in doubt. Libraries are known by name, so that none is imported."""

from __future__ import annotations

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
_DEEPEST = 100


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
    if not (found := _unanswered(error, False, set())):
        return ""
    if isinstance(found, InDoubt):
        return f"could not tell: {str(found).rstrip('.')}" if str(found) else "could not tell"
    return "timed out" if _is_late(found) else "lost its connection"


def _names(error: BaseException) -> set[str]:
    return {kind.__name__ for kind in type(error).__mro__}


def _is_late(error: BaseException) -> bool:
    return any("Timeout" in name for name in _names(error))


def _wrapped(error: BaseException) -> list[BaseException]:
    inner = [error.__cause__, *error.args, *(error.exceptions if isinstance(error, BaseExceptionGroup) else ())]
    return [one for one in inner if isinstance(one, BaseException)]


def _wraps_unsent(error: BaseException, depth: int = 0) -> bool:
    inner = _wrapped(error) if depth < _DEEPEST else ()
    return bool(_names(error) & _NEVER_SENT) or any(_wraps_unsent(one, depth + 1) for one in inner)


def _unanswered(error: BaseException, is_unsent: bool, seen: set[int]) -> BaseException | None:
    """An exception that says that a request may have arrived.

    One that says that nothing was sent speaks for those that it wraps, but not for an earlier try in its context.
    """
    if id(error) in seen or len(seen) > _DEEPEST:
        return None
    seen.add(id(error))
    names = _names(error)
    is_unsent = is_unsent or bool(names & _NEVER_SENT)
    if names & _SENT or (not is_unsent and (_is_late(error) or (names & _UNANSWERED and not _wraps_unsent(error)))):
        return error
    earlier = [] if error.__suppress_context__ or error.__context__ is None else [(error.__context__, False)]
    found = (_unanswered(one, flag, seen) for one, flag in [*((one, is_unsent) for one in _wrapped(error)), *earlier])
    return next((one for one in found if one is not None), None)
