"""Listening on loopback, with the agent in a thread of its own."""

from __future__ import annotations

import signal
import socket
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import uvicorn

from conation.interfaces.fleets import opened
from conation.interfaces.hosting import listening
from conation.interfaces.options import Stored
from conation.interfaces.terminal import Notices, WrongCall, say, show
from conation.interfaces.web import tokens
from conation.interfaces.web.app import Site, application
from conation.interfaces.web.host import Host
from conation.persistence import claims
from conation.persistence.format import HoldsFleet


def serve(port: int, renew_token: bool, notices: Notices, **options: Any) -> None:
    member = options["member"]
    where = member or (options["store"] and Stored(str(options["store"]), None))
    file = tokens.file_for(where.store if where else None, where.agent if where else None, options["file"])
    with listening(port) as listener:
        if where and _is_whole_fleet(where):
            if options["actions"] or options["calendars"] or notices.urls:
                raise WrongCall("the page of a whole fleet runs no agent; give that to `conation fleet run`")
            fleet = opened(where.store, options["file"])
            return _listen(_server(Site(fleet=fleet), token := tokens.token(file, renew_token)), listener, token)
        host = Host(notices=notices._replace(page=notices.page or _address(listener)), **options)
        server = _server(Site(lambda: host.agent), token := tokens.token(file, renew_token))
        watcher = threading.Thread(target=host.watch, args=[lambda: setattr(server, "should_exit", True)], daemon=True)
        watcher.start()
        try:
            _listen(server, listener, token)
        finally:
            host.close()
            watcher.join()
    if host.faults:
        raise host.faults[0]
    return None


def _is_whole_fleet(where: Stored) -> bool:
    if where.is_in_fleet:
        return where.agent is None
    try:
        claims.equipment(Path(where.store))
    except HoldsFleet:
        return True
    return False


def _address(listener: socket.socket) -> str:
    return f"http://127.0.0.1:{listener.getsockname()[1]}/"


def _server(site: Site, token: str) -> uvicorn.Server:
    return uvicorn.Server(uvicorn.Config(application(site, token), log_level="warning", lifespan="off", ws="none"))


def _listen(server: uvicorn.Server, listener: socket.socket, token: str) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        show(f"Open {_address(listener)}?token={token}")
        say("Ctrl-C stops.", dim=True)
        server.run([listener])
