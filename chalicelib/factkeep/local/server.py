"""Opens the store, shows the first keys, and serves until it is stopped."""

import gc
import os
import signal
import socket
import sys
from contextlib import closing

import uvicorn

from factkeep.local.asgi import AsgiApp
from factkeep.local.maintenance_thread import MaintenanceThread
from factkeep.local.prometheus import Prometheus
from factkeep.service.api.app import App
from factkeep.service.bootstrap import Service
from factkeep.service.domain.errors import BadInput, Unavailable
from factkeep.service.operations.credentials import FirstKeys
from factkeep.service.settings import Settings

_SWITCH_SECONDS = 0.0003
_REVOKED = (
    "The key in FACTKEEP_ADMIN_KEY was revoked or replaced, and will not work again. "
    "Set the variable to a new key, or unset it."
)


def serve(settings: Settings, host: str, port: int, *, create_table: bool = False) -> None:
    # The port comes first: keys are shown once, and must not be spent on a start that fails.
    with _listen(host, port) as listener, closing(_open(settings, create_table)) as service:
        given_key = os.environ.get("FACTKEEP_ADMIN_KEY") or None
        keys = service.credentials.set_up(given_key)
        if given_key and service.credentials.is_revoked(given_key):
            print(_REVOKED, file=sys.stderr, flush=True)
        service.agent_calls.metrics = Prometheus(service.usage.backlog)
        service.flusher.start()
        app = App(settings, service)
        print(_welcome(settings, _url(listener), keys, given_key), flush=True)
        if service.model.off:
            print(f"Search is by keywords only: {service.model.absence}.", flush=True)
        service.model.start_preparing()
        service.searcher.leave_backlogs()
        maintenance = MaintenanceThread(service, app.observer.failure)
        maintenance.start()
        # Or each full collection walks the libraries again, which is a tenth of an import's time.
        gc.freeze()
        # A thread gives up the GIL at each call to SQLite. Beside one that computes, it would wait
        # 5 ms to get it back, while it holds the write lock.
        sys.setswitchinterval(_SWITCH_SECONDS)
        # uvicorn passes the signal on once it has stopped. Dying of it would lose the usage counts.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        try:
            with closing(AsgiApp(app)) as asgi:
                http_server(asgi).run([listener])
        finally:
            maintenance.stop()


def http_server(asgi: AsgiApp) -> uvicorn.Server:
    config = uvicorn.Config(
        asgi,
        lifespan="off",
        ws="none",
        # The access log would hold query strings.
        access_log=False,
        log_level="error",
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=15,
    )
    return uvicorn.Server(config)


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2_048)
    except (OSError, OverflowError) as error:
        raise BadInput(
            f"Cannot listen on {host}:{port}: {error}.", "Choose another --port or --host."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _open(settings: Settings, create_table: bool) -> Service:
    if settings.table:
        return _open_dynamodb(settings, settings.table, create_table)
    if create_table:
        raise BadInput("--create-table needs a table.", "Name it with --table.")
    try:
        return Service(settings, fetch_model=True)
    except (OSError, Unavailable) as error:
        raise BadInput(
            f"Cannot open the data folder {settings.data}: {error}", "Choose another with --data."
        ) from error


def _open_dynamodb(settings: Settings, name: str, create: bool) -> Service:
    from botocore.exceptions import BotoCoreError, ClientError

    from factkeep.service.storage.dynamodb import DynamoTable, make_client
    from factkeep.service.storage.schema import create_table

    try:
        client = make_client()
        if create:
            create_table(client, name)
        return Service(settings, DynamoTable(client, name), fetch_model=True)
    except (BotoCoreError, ClientError, Unavailable) as error:
        raise BadInput(
            f"Cannot open the table {name}: {error}",
            "Check the AWS region and credentials; add --create-table if it is new.",
        ) from error


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _welcome(settings: Settings, url: str, keys: FirstKeys | None, given_key: str | None) -> str:
    store = f"the table {settings.table}" if settings.table else settings.data.resolve()
    running = f"factkeep keeps its facts in {store}\nConsole and API: {url}"
    if keys is None:
        return f"{running}\nLost the admin key? Start with FACTKEEP_ADMIN_KEY set to a new one."
    return f"""{running}

This first start made the project "default" and the agent "assistant".
These keys are shown only now:

  Admin key: {"the value of FACTKEEP_ADMIN_KEY" if given_key else keys.admin}
  Agent key: {keys.agent}

Save a first fact:

  export FACTKEEP_URL={url} FACTKEEP_KEY={keys.agent}
  curl $FACTKEEP_URL/v1/tools/save_memory -H "Authorization: Bearer $FACTKEEP_KEY" \\
    -H "X-User-Id: ivan" -d '{{"key": "name", "value": "Ivan"}}'
"""
