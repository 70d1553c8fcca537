"""Each operation on DynamoDB: CPU beside bare botocore, round trips, capacity and price.

An operation runs once on moto, and its traffic is recorded. The timed runs answer from that
recording, so neither moto nor the network is counted. Capacity follows from the items' sizes.
"""

import json
import math
import os
import time
from base64 import b64decode
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from functools import partial
from io import BytesIO
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

from botocore import xform_name
from botocore.awsrequest import AWSResponse
from urllib3 import HTTPResponse

from benchmarks.harness import fill, medians, profiles, show
from factkeep.service.api.app import App
from factkeep.service.auth import authenticator
from factkeep.service.bootstrap import Service
from factkeep.service.domain.admin_inputs import NewKey
from factkeep.service.domain.clock import Deadline
from factkeep.service.domain.identity import AdminCaller
from factkeep.service.search.model.preparation import prepare
from factkeep.service.settings import Settings
from factkeep.service.storage.dynamodb import DynamoTable, make_client
from factkeep.service.storage.layout import JOURNAL
from factkeep.service.storage.schema import create_table
from factkeep.service.storage.table import INDEXES
from infra.tenants import Tenant
from tests.support.aws import WRITES, moto_server

Json = dict[str, Any]
Items = dict[tuple[str, str], Json]

# Dollars per million, in us-east-1.
_READ, _WRITE, _GATEWAY_AND_CALL, _GB_SECOND = 0.125, 0.625, 3.70, 16.67
_LOGS = 0.50 * 0.7  # 700 bytes a request
# Assumed, since Lambda bills the wait for the store too.
_READ_MS, _WRITE_MS = 5, 20
# A worker's time for each save of a batch, as `fan_out` measures it.
_EMBEDDING_SECONDS = 0.008
_GB = Tenant.model_fields["memory_mb"].default / 1_024

_PLAIN = {"check_similar": False}
_RETRY = {"Idempotency-Key": "1"}
CASES: list[tuple[str, str, Json, Json]] = [
    ("Retrieve", "retrieve_memory", {"key": "fact_7"}, {}),
    ("Save, new", "save_memory", {"key": "city", "value": "Казань", **_PLAIN}, {}),
    ("Save, new value", "save_memory", {"key": "city", "value": "Москва"}, {}),
    ("Save, the same", "save_memory", {"key": "city", "value": "Москва"}, {}),
    ("Save, new, retry-safe", "save_memory", {"key": "job", "value": "врач", **_PLAIN}, _RETRY),
    ("Save, new value, retry-safe", "save_memory", {"key": "job", "value": "пилот"}, _RETRY),
    ("List 50", "list_memories", {}, {}),
    ("Search, 10 results", "list_memories", {"query": "где живёт клиент", "limit": 10}, {}),
    ("Delete", "delete_memory", {"key": "fact_3"}, {}),
]


class Exchange(NamedTuple):
    operation: str
    request: Json
    reply: bytes


@contextmanager
def hooked(client: Any, event: str, hook: Callable[..., Any]) -> Iterator[None]:
    client.meta.events.register(f"{event}.dynamodb", hook)
    yield
    client.meta.events.unregister(f"{event}.dynamodb", hook)


def record(client: Any, work: Callable[[], object]) -> list[Exchange]:
    requests, replies = [], []
    with (
        hooked(client, "provide-client-params", lambda params, **_: requests.append(params)),
        hooked(
            client,
            "after-call",
            lambda model, http_response, **_: replies.append((model.name, http_response.content)),
        ),
    ):
        work()
    return [
        Exchange(name, sent, body) for sent, (name, body) in zip(requests, replies, strict=True)
    ]


def cpu(client: Any, handler: Callable[[], object], traffic: list[Exchange]) -> dict[str, float]:
    replies = cycle(traffic)

    def answer(request: Any, **_: Any) -> AWSResponse:
        operation, _, body = next(replies)
        assert request.headers["X-Amz-Target"].decode().endswith(f".{operation}")
        return AWSResponse(request.url, 200, {}, HTTPResponse(BytesIO(body), preload_content=False))

    def bare() -> None:
        for operation, request, _ in traffic:
            getattr(client, xform_name(operation))(**request)

    with hooked(client, "before-send", answer):
        return medians({"handler": handler, "bare": bare}, 200, time.process_time)


def size(item: Json, names: Any = None) -> int:
    def of(value: Json) -> int:
        [(kind, content)] = value.items()
        if kind == "B":
            return len(b64decode(content) if isinstance(content, str) else content)
        return len(content.encode()) if kind == "S" else len(content) // 2 + 2

    return sum(len(name) + of(item[name]) for name in names or item)


def read_units(traffic: list[Exchange]) -> int:
    units = 0
    for operation, request, reply in traffic:
        if operation == "Query":
            units += max(1, math.ceil(sum(map(size, json.loads(reply)["Items"])) / 4_096))
        elif operation == "BatchGetItem":
            [asked], [found] = (
                request["RequestItems"].values(),
                json.loads(reply)["Responses"].values(),
            )
            # A key that finds nothing costs a unit too.
            units += len(asked["Keys"]) + sum(math.ceil(size(item) / 4_096) - 1 for item in found)
    return units


def write_units(traffic: list[Exchange], before: Items, after: Items) -> int:
    units = 0
    for operation, request, _ in traffic:
        if operation not in WRITES:
            continue
        for action in request.get("TransactItems") or [{"Put": request}]:
            [details] = action.values()
            named = details.get("Item") or details["Key"]
            key = named["pk"]["S"], named["sk"]["S"]
            old, new = before.get(key, {}), after.get(key, {})
            kilobytes = max(1, math.ceil(max(size(old), size(new)) / 1_024))
            units += kilobytes * (2 if "TransactItems" in request else 1)
            for _, sort in INDEXES.values():
                if old.get(sort) != new.get(sort):
                    units += (sort in old) + (sort in new)
    return units


def dollars(traffic: list[Exchange], reads: int, writes: int, cpu_ms: float) -> float:
    waits = sum(_WRITE_MS if each.operation in WRITES else _READ_MS for each in traffic)
    running = math.ceil(cpu_ms + waits) / 1_000 * _GB * _GB_SECOND
    return _GATEWAY_AND_CALL + _LOGS + running + reads * _READ + writes * _WRITE


def measure(service: Service, client: Any) -> Iterator[list[object]]:
    def items() -> Items:
        pages = client.get_paginator("scan").paginate(TableName="bench")
        return {(i["pk"]["S"], i["sk"]["S"]): i for page in pages for i in page["Items"]}

    new_key = NewKey(role="agent", project="default", agent="assistant")
    key = service.credentials.issue(AdminCaller(), new_key)["key"]
    app = App(service.settings, service)

    def call(tool: str, arguments: Json, headers: Json) -> None:
        identity = {"Authorization": f"Bearer {key}", "X-User-Id": "user-0", "X-Thread-Id": "chat"}
        event = {
            "requestContext": {"resourcePath": "/v1/tools/{name}", "httpMethod": "POST"},
            "pathParameters": {"name": tool},
            "multiValueQueryStringParameters": None,
            "stageVariables": None,
            "headers": identity | headers,
            "body": json.dumps(arguments),
        }
        assert app(event, None)["statusCode"] == 200

    call("list_memories", {}, {})
    for name, tool, arguments, headers in CASES:
        handler = partial(call, tool, arguments, headers)
        if "query" in arguments:
            for _ in range(4):
                handler()
        before = items()
        traffic = record(client, handler)
        reads, writes = read_units(traffic), write_units(traffic, before, items())
        took = cpu(client, handler, traffic)
        price = dollars(traffic, reads, writes, took["handler"])
        ratio = took["handler"] / took["bare"]
        yield [name, took["handler"], took["bare"], ratio, len(traffic), reads, writes, price]

    for name, value in (("A new fact", "кошка Муся"), ("A new value", "кот Барсик и пёс Шарик")):
        before = items()
        call("save_memory", {"key": "pet", "value": value, **_PLAIN}, {})
        entries = [key for key in items().keys() - before.keys() if key[1].startswith(JOURNAL)]
        before, follow = items(), partial(service.embedding_jobs.follow, entries, Deadline(60))
        traffic = record(client, follow)
        reads, writes = read_units(traffic), write_units(traffic, before, items())
        price = reads * _READ + writes * _WRITE + _EMBEDDING_SECONDS * _GB * _GB_SECOND
        yield [f"{name}'s embedding", "", "", "", len(traffic), reads, writes, price]


def main() -> None:
    prepare()
    authenticator.CACHE_SECONDS = math.inf
    with moto_server() as url, Path(os.devnull).open("w") as nowhere:
        os.environ["AWS_ENDPOINT_URL"] = url
        client = make_client()
        create_table(client, "bench")
        # As in a stack: every request is logged and measured.
        settings = Settings(table="bench", tenant="bench", log_level="INFO")
        service = Service(settings, DynamoTable(client, "bench", streamed=True))
        service.credentials.set_up()
        fill(service, profiles(1, 60))
        with redirect_stdout(nowhere), redirect_stderr(nowhere):
            rows = list(measure(service, client))
    header = ["Call", "CPU ms", "Bare botocore", "Ratio", "Round trips", "Read units"]
    show("DynamoDB, four scopes readable", [*header, "Write units", "$ a million"], rows)


if __name__ == "__main__":
    main()
