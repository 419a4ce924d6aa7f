"""Listening on loopback, with the agent in a thread of its own."""

from __future__ import annotations

import secrets
import signal
import threading
from contextlib import suppress
from typing import Any

import uvicorn

from conation.interfaces.hosting import listening
from conation.interfaces.terminal import Notices, say, show
from conation.interfaces.web.app import application
from conation.interfaces.web.host import Host


def serve(port: int, notices: Notices, **options: Any) -> None:
    with listening(port) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        host, token = Host(notices=notices._replace(page=notices.page or address), **options), secrets.token_urlsafe(24)
        app = application(lambda: host.agent, token)
        server = uvicorn.Server(uvicorn.Config(app, log_level="warning", lifespan="off", ws="none"))
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        watcher = threading.Thread(target=host.watch, args=[lambda: setattr(server, "should_exit", True)], daemon=True)
        watcher.start()
        try:
            with suppress(KeyboardInterrupt):
                show(f"Open {address}?token={token}")
                say("Ctrl-C stops.", dim=True)
                server.run([listener])
        finally:
            host.close()
            watcher.join()
    if host.faults:
        raise host.faults[0]
