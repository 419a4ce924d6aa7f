"""Listening on loopback, with the agent in a thread of its own."""

from __future__ import annotations

import socket
import threading
from pathlib import Path
from typing import Any

import uvicorn

from conation.interfaces.fleets import opened
from conation.interfaces.hosting import listening
from conation.interfaces.options import Stored
from conation.interfaces.signals import interrupt_on_sigterm, stopping
from conation.interfaces.terminal import Notices, WrongCall, say, show
from conation.interfaces.web import tokens
from conation.interfaces.web.app import Site, application
from conation.interfaces.web.host import Host
from conation.persistence import claims
from conation.persistence.format import HoldsFleet


def serve(file: Path | None, port: int, renew_token: bool, notices: Notices, **options: Any) -> None:
    where = options["member"] or (options["store"] and Stored(str(options["store"]), None))
    token_file = tokens.file_for(where.store if where else None, where.agent if where else None, file)
    with listening(port) as listener:
        if where and _is_whole_fleet(where):
            if options["actions"] or options["calendars"] or notices.urls:
                raise WrongCall("the page of a whole fleet runs no agent; give that to `conation fleet run`")
            interrupt_on_sigterm()
            page = _Page(Site(fleet=opened(where.store, file)), tokens.token(token_file, renew_token))
            with stopping(lambda _: page.stop()):
                return page.show(listener)
        host = Host(notices=notices._replace(page=notices.page or _address(listener)), **options)
        with stopping(lambda _: host.close()):
            host.open(file)
            page = _Page(Site(lambda: host.agent), tokens.token(token_file, renew_token))
            (watcher := threading.Thread(target=host.watch, args=[page.stop], daemon=True)).start()
            try:
                page.show(listener)
            finally:
                host.close()
                watcher.join()
    if host.faults:
        raise host.faults[0]
    return None


class _Page(uvicorn.Server):
    def __init__(self, site: Site, token: str) -> None:
        super().__init__(uvicorn.Config(application(site, token), log_level="warning", lifespan="off", ws="none"))
        self._token = token

    def show(self, listener: socket.socket) -> None:
        """Answer requests until `stop` is called, or a signal comes."""
        show(f"Open {_address(listener)}?token={self._token}")
        say("Ctrl-C stops.", dim=True)
        self.run([listener])

    def stop(self) -> None:
        self.should_exit = True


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
