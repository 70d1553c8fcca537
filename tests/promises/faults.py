"""DynamoDB's bad days, injected where botocore would put a request on the wire.

Time is virtual: a timeout or a pause moves the clock that deadlines read, and takes none.
"""

import json
import random
import threading
from collections import Counter
from io import BytesIO
from socket import IPPROTO_TCP, TCP_NODELAY

import httpx
import pytest
from botocore.awsrequest import AWSResponse
from botocore.exceptions import ConnectTimeoutError, ReadTimeoutError
from botocore.httpsession import URLLib3Session
from urllib3 import HTTPResponse

from factkeep.service.storage.schema import TTL_ATTRIBUTE, create_table
from tests.promises.effort import GATEWAY_SECONDS
from tests.promises.machine import new_world
from tests.support.aws import WRITES, client_of

COLD_START_SECONDS = 3
# With none, a run would spend its real time on hundreds of like retries.
_FAULT_SECONDS = 0.8
_DATA_CALLS = WRITES | {"Query", "BatchGetItem"}
_FROM_THE_START = {"pk": {"S": "nothing was read yet"}}


class Wire:
    """`choose` names the fault that the next call meets, or None. Each fault is a method."""

    def __init__(self, url):
        self.client, self.plain = client_of(url), client_of(url)
        self.client.meta.events.register("before-send.dynamodb", self._intercept)
        self.choose = lambda: None
        self.now = 0.0
        self.injected = Counter()
        self.stale_copy = None
        self._session = URLLib3Session(socket_options=[(IPPROTO_TCP, TCP_NODELAY, 1)])
        self._lock, self._thread = threading.Lock(), threading.local()
        config = self.client.meta.config
        self._longest = config.connect_timeout + config.read_timeout

    def monotonic(self):
        self._thread.now = self.now
        return self.now

    def sleep(self, seconds):
        """From when this thread last looked at the clock, so that parallel waits overlap."""
        self._thread.now = getattr(self._thread, "now", self.now) + seconds
        self.now = max(self.now, self._thread.now)

    def throttled(self, operation, body, send):
        if operation == "TransactWriteItems":
            return _cancelled(body, "ThrottlingError")
        return _error("ProvisionedThroughputExceededException")

    def server_error(self, operation, body, send):
        return _error("InternalServerError", 500)

    def unreachable(self, operation, body, send):
        self.sleep(self.client.meta.config.connect_timeout)
        raise ConnectTimeoutError(endpoint_url="the table")

    def lost_reply(self, operation, body, send):
        if operation in WRITES:
            send(body)
            self.sleep(self._longest)
            raise ReadTimeoutError(endpoint_url="the table")

    def slow(self, operation, body, send):
        self.sleep(self._longest - 0.01)
        return send(body)

    def conflict(self, operation, body, send):
        if operation == "TransactWriteItems":
            return _cancelled(body, "TransactionConflict")
        return _error("TransactionConflictException") if operation in WRITES else None

    def unprocessed(self, operation, body, send):
        """Half of a batch is left, or all of a batch of one."""
        if not operation.startswith("Batch"):
            return None
        [(table, wanted)] = body["RequestItems"].items()
        reads = operation == "BatchGetItem"
        items = wanted["Keys"] if reads else wanted
        half = len(items) // 2
        done, left = (wanted | {"Keys": p} if reads else p for p in (items[:half], items[half:]))
        status, reply = send({"RequestItems": {table: done}}) if half else (200, {"Responses": {}})
        return status, reply | {"UnprocessedKeys" if reads else "UnprocessedItems": {table: left}}

    def short_page(self, operation, body, send):
        return send(body | {"Limit": 1}) if operation == "Query" else None

    def empty_page(self, operation, body, send):
        if operation != "Query":
            return None
        return 200, {
            "Items": [],
            "LastEvaluatedKey": body.get("ExclusiveStartKey", _FROM_THE_START),
        }

    def freeze_indexes(self, exits, table):
        """Until `stale_copy` is cleared, the indexes answer as they would now."""
        name = f"{table.name}-stale"
        create_table(self.plain, name)
        exits.callback(self.plain.delete_table, TableName=name)
        for item in self._items(table):
            self.plain.put_item(TableName=name, Item=item)
        self.stale_copy = name

    def run_ttl(self, table, now, share=1.0):
        """DynamoDB removes what is due whenever it likes, and in no order."""
        due = [
            i for i in self._items(table) if float(i.get(TTL_ATTRIBUTE, {"N": "inf"})["N"]) < now
        ]
        for item in random.Random(0).sample(due, round(share * len(due))):
            self.plain.delete_item(TableName=table.name, Key={k: item[k] for k in ("pk", "sk")})
        return len(due)

    def _items(self, table):
        pages = self.plain.get_paginator("scan").paginate(TableName=table.name)
        return [item for page in pages for item in page["Items"]]

    def _intercept(self, request, event_name, **_):
        operation = event_name.rpartition(".")[2]
        if operation not in _DATA_CALLS:
            return None

        def send(body):
            if body.get("ExclusiveStartKey") == _FROM_THE_START:
                del body["ExclusiveStartKey"]
            if self.stale_copy and "IndexName" in body:
                body["TableName"] = self.stale_copy
            request.body = json.dumps(body).encode()
            request.headers["Content-Length"] = str(len(request.body))
            response = self._session.send(request)
            return response.status_code, json.loads(response.content)

        with self._lock:
            body, reply = json.loads(request.body), None
            if fault := self.choose():
                self.injected[fault] += 1
                reply = getattr(self, fault)(operation, body, send)
                if reply is None:
                    # It does not apply to this kind of call.
                    self.injected[fault] -= 1
                elif fault != "slow":
                    self.sleep(_FAULT_SECONDS)
            status, content = reply or send(body)
        raw = HTTPResponse(BytesIO(json.dumps(content).encode()), preload_content=False)
        return AWSResponse(request.url, status, {}, raw)


def _error(code, status=400, **more):
    return status, {"__type": f"com.amazonaws.dynamodb.v20120810#{code}", "message": code, **more}


def _cancelled(body, reason):
    reasons = [{"Code": "None"} for _ in body["TransactItems"][1:]] + [{"Code": reason}]
    return _error("TransactionCanceledException", CancellationReasons=reasons)


class Retrying(httpx.Client):
    """Does as the errors say, and checks each reply's time. `plan` sets an attempt's faults."""

    def __init__(self, url, wire):
        super().__init__(base_url=url, timeout=60)
        self.wire = wire
        self.plan = lambda attempt: lambda: None
        self.refusals = 0

    def send(self, request, **options):
        for attempt in range(100):
            self.wire.choose, began = self.plan(attempt), self.wire.now
            response = super().send(request, **options)
            self.wire.choose = lambda: None
            assert self.wire.now - began < GATEWAY_SECONDS - COLD_START_SECONDS, request
            if response.status_code in (429, 503):
                assert response.headers["Retry-After"]
                errors = [response.json()["error"]]
            else:
                assert response.status_code < 500, response.text
                errors = [r["error"] for r in response.json().get("results", ()) if "error" in r]
            unfinished = '"done":false' in response.text and '"deleted"' in response.text
            unfinished |= "Search again" in response.text
            if not (errors or unfinished):
                return response
            assert all("retry" in error["hint"] for error in errors)
            self.refusals += 1
        raise AssertionError(f"{request} never got through")


def troubled_world(exits, server, wire):
    """A world on DynamoDB whose `site.http` is a `Retrying`, with no fault planned yet."""
    patch = exits.enter_context(pytest.MonkeyPatch.context())
    patch.setattr("factkeep.service.domain.clock.monotonic", wire.monotonic)
    patch.setattr("factkeep.service.domain.clock.sleep", wire.sleep)
    http = exits.enter_context(Retrying(server.url, wire))
    world = new_world(exits, server, wire.client, http)
    world.calm = False
    return world
