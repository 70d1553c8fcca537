"""Runs a function when Lambda retires this instance.

Lambda sends SIGTERM, and waits half a second, only to a runtime that has an extension. So this
registers one that asks for no events.
"""

import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from http.client import HTTPConnection, HTTPException

_API = "/2020-01-01/extension"
_REGISTER_SECONDS = 1


def on_shutdown(work: Callable[[], None]) -> None:
    """Call it while the function's module loads. Outside Lambda it does nothing."""
    if not (host := os.environ.get("AWS_LAMBDA_RUNTIME_API")):
        return
    try:
        connection = HTTPConnection(host, timeout=_REGISTER_SECONDS)
        name = {"Lambda-Extension-Name": "factkeep-shutdown"}
        connection.request("POST", f"{_API}/register", '{"events": []}', name)
        identifier = connection.getresponse().getheader("Lambda-Extension-Identifier")
        connection.close()
    except (OSError, HTTPException):
        # The last seconds of usage are not worth a failed start.
        return
    if not identifier:
        return

    def terminate(*_: object) -> None:
        work()
        sys.exit(0)

    signal.signal(signal.SIGTERM, terminate)
    threading.Thread(target=_ready, args=(host, identifier), daemon=True).start()


def _ready(host: str, identifier: str) -> None:
    """Lambda's start waits for this request. With no events, it is never answered."""
    with suppress(OSError, HTTPException):
        connection = HTTPConnection(host)
        headers = {"Lambda-Extension-Identifier": identifier}
        connection.request("GET", f"{_API}/event/next", headers=headers)
        connection.getresponse()
