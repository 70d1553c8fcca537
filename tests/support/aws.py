"""moto on loopback, and a count of what reaches a DynamoDB client."""

import logging
import threading
from contextlib import contextmanager

import pytest
from moto.core.model_instances import reset_model_data
from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server

from factkeep.service.storage.dynamodb import make_client

WRITES = {"PutItem", "UpdateItem", "DeleteItem", "TransactWriteItems", "BatchWriteItem"}


@contextmanager
def moto_server():
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    backend = DomainDispatcherApplication(create_backend_app)
    lock = threading.RLock()

    def one_at_a_time(environ, start_response):
        # Under threads, moto loses writes that it has acknowledged.
        with lock:
            # For its dashboard, moto keeps every object that it has made: gigabytes in a whole run.
            reset_model_data()
            return list(backend(environ, start_response))

    server = make_server("127.0.0.1", 0, one_at_a_time, threaded=True)
    thread = threading.Thread(target=server.serve_forever, daemon=True)
    thread.start()
    try:
        yield f"http://127.0.0.1:{server.port}"
    finally:
        server.shutdown()
        thread.join()


def client_of(url):
    """The product's own DynamoDB client, on an emulator."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", url)
        client = make_client()
    assert client.meta.endpoint_url == url
    return client


@contextmanager
def counted(client):
    """The names of the operations that the client makes meanwhile."""
    calls = []

    def note(model, **_):
        calls.append(model.name)

    client.meta.events.register("before-call.dynamodb", note)
    try:
        yield calls
    finally:
        client.meta.events.unregister("before-call.dynamodb", note)
