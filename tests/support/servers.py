"""Real servers on loopback: one in a thread of the tests, or `factkeep serve` as a process."""

import os
import re
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager

from factkeep.local.asgi import AsgiApp
from factkeep.local.server import http_server
from tests.support.site import Site

ADMIN_KEY = "an-admin-key-that-only-the-tests-use"


class ThreadServer:
    """Serves whichever Lambda handler was last put in `handler`."""

    def __init__(self):
        self.handler = None
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self._server = http_server(AsgiApp(lambda event, context: self.handler(event, context)))
        self._thread = threading.Thread(target=self._server.run, args=([self._listener],))
        self._thread.start()

    def close(self):
        self._server.should_exit = True
        self._thread.join()


@contextmanager
def serve(*arguments, command=(sys.executable, "-m", "factkeep"), env=None, cwd=None):
    """Yields a Site that also has `process`, and the `banner` up to the address."""
    process = subprocess.Popen(
        [*command, "serve", "--port", "0", *map(str, arguments)],
        env=os.environ | {"FACTKEEP_ADMIN_KEY": ADMIN_KEY} | (env or {}),
        cwd=cwd,
        stdout=subprocess.PIPE,
        text=True,
    )
    try:
        banner = ""
        while not (address := re.search(r"http://\S+", banner)):
            line = process.stdout.readline()
            assert line, "the server ended before it served"
            banner += line
        site = Site(address[0], ADMIN_KEY)
        site.process, site.banner = process, banner
        with site.http:
            yield site
    finally:
        process.terminate()
        process.wait(30)
        process.stdout.close()
