"""The table interface on DynamoDB."""

import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import copy_context
from functools import partial
from secrets import token_hex
from typing import Any, TypeVar

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, HTTPClientError
from botocore.exceptions import ConnectionError as ConnectionFailure
from msgspec.structs import fields

from factkeep.service.domain import limits
from factkeep.service.domain.clock import Deadline, attempts, request_is_late
from factkeep.service.domain.errors import Busy, Unavailable
from factkeep.service.storage.schema import TTL_ATTRIBUTE
from factkeep.service.storage.table import (
    INDEXES,
    NAME_END,
    Advance,
    Check,
    Entry,
    Expect,
    Expected,
    IndexName,
    Item,
    ItemKey,
    Names,
    Page,
    Put,
    Range,
    Write,
    WriteConflict,
    try_write,
)

A = TypeVar("A")
B = TypeVar("B")
Json = dict[str, Any]

_THREADS = 16
_FEW_NAMES = 16
_MANY_NAMES = 4_096
_CONNECT_SECONDS = 2
# Long enough to try again after one attempt has timed out.
_RETRY_SECONDS = limits.STORE_CALL_SECONDS + 1
_MOST_UNANSWERED = 3
# DynamoDB's 1 MB a page counts compressed bodies, which may grow a thousandfold.
_PAGE_BYTES = 16 * 1024 * 1024
_INDEX_FIELDS = {
    field.name: field.encode_name
    for field in fields(Item)
    if any(field.encode_name in pair for pair in INDEXES.values())
}
# Writes are billed by the kilobyte, keys included. And a value full of escapes would not fit
# in an item otherwise.
_COMPRESS_FROM = 600
_CONFLICTS = {
    "ConditionalCheckFailedException",
    "TransactionConflictException",
    "ConditionalCheckFailed",
    "TransactionConflict",
}
_THROTTLES = {
    "ProvisionedThroughputExceededException",
    "ThrottlingException",
    "RequestLimitExceeded",
    "ProvisionedThroughputExceeded",
    "ThrottlingError",
}
_THROTTLED = "The store is throttling requests."


def make_client(session: Any = boto3) -> Any:
    # botocore's own timeouts and ten attempts would outlast the gateway's 29 seconds.
    config = Config(
        connect_timeout=_CONNECT_SECONDS,
        read_timeout=limits.STORE_CALL_SECONDS - _CONNECT_SECONDS,
        retries={"mode": "standard", "total_max_attempts": 1},
        max_pool_connections=4 * _THREADS,
        parameter_validation=False,
        tcp_keepalive=True,
    )
    return session.client("dynamodb", config=config)


class DynamoTable:
    shards = 16
    max_writes = 100
    max_write_bytes = 3_500_000

    def __init__(self, client: Any, name: str, *, streamed: bool = False) -> None:
        self.streamed = streamed
        self.client = client
        self.name = name
        self._pool = ThreadPoolExecutor(_THREADS, "dynamodb")

    def get(self, keys: Sequence[ItemKey]) -> dict[ItemKey, Item]:
        found = self._each(self._get_batch, _batches(keys, 100))
        return {item.key: item for items in found for item in items}

    def query(self, ranges: Sequence[Range]) -> list[Page[Item]]:
        def read(span: Range) -> Page[Item]:
            rows, more = self._page(span, "pk", "sk", ConsistentRead=True)
            items, size = [], 0
            for row in rows:
                if size > _PAGE_BYTES:
                    break
                items.append(item := _to_item(row))
                size += len(item.body)
            return Page(items, more or len(items) < len(rows))

        return self._each(read, ranges)

    def lookup(self, index: IndexName, ranges: Sequence[Range]) -> list[Page[Entry]]:
        partition, sort = INDEXES[index]

        def read(span: Range) -> Page[Entry]:
            rows, more = self._page(span, partition, sort, IndexName=index)
            return Page([Entry(r[sort]["S"], r["pk"]["S"], r["sk"]["S"]) for r in rows], more)

        return self._each(read, ranges)

    def names(self, ranges: Sequence[Range], text: str) -> list[Names]:
        spans = [span._replace(limit=max(span.limit, _FEW_NAMES)) for span in ranges]
        pages = self.lookup("by_key", spans)
        return [_skip(span, page, text) for span, page in zip(spans, pages, strict=True)]

    def write(self, writes: Sequence[Write]) -> None:
        actions = [self._action(write) for write in writes]
        if len(actions) == 1 and "Put" in actions[0]:
            # A transaction costs double.
            self._call("put_item", **actions[0]["Put"])
        else:
            self._call("transact_write_items", TransactItems=actions)

    def write_each(self, groups: Sequence[Sequence[Write]]) -> list[bool]:
        return self._each(partial(try_write, self), groups)

    def remove(self, keys: Sequence[ItemKey]) -> None:
        self._each(self._remove_batch, _batches(keys, 25))

    def expire(self, now: float, deadline: Deadline) -> bool:
        """DynamoDB's TTL does it."""
        return True

    def full(self) -> bool:
        return False

    def scrub(self, *, thorough: bool = False) -> None:
        """There are no files of ours."""

    def close(self) -> None:
        self._pool.shutdown()

    def _each(self, work: Callable[[A], B], jobs: Sequence[A]) -> list[B]:
        if len(jobs) == 1:
            return [work(jobs[0])]
        futures = [self._pool.submit(copy_context().run, work, job) for job in jobs]
        try:
            return [future.result() for future in futures]
        except Exception:
            # Lambda would freeze a job that outlives its request, and let it delete much later.
            wait([future for future in futures if not future.cancel()])
            raise

    def _get_batch(self, keys: list[Json]) -> list[Item]:
        items: list[Item] = []
        for _ in attempts():
            request = {self.name: {"Keys": keys, "ConsistentRead": True}}
            reply = self._call("batch_get_item", RequestItems=request)
            items += map(_to_item, reply["Responses"].get(self.name, ()))
            keys = reply.get("UnprocessedKeys", {}).get(self.name, {}).get("Keys")
            if not keys:
                return items
        raise Busy(_THROTTLED)

    def _remove_batch(self, keys: list[Json]) -> None:
        requests = [{"DeleteRequest": {"Key": key}} for key in keys]
        for _ in attempts():
            try:
                reply = self._call("batch_write_item", RequestItems={self.name: requests})
            except WriteConflict:
                continue
            requests = reply.get("UnprocessedItems", {}).get(self.name)
            if not requests:
                return
        raise Busy(_THROTTLED)

    def _page(self, span: Range, partition: str, sort: str, **how: Any) -> tuple[list[Json], bool]:
        if span.low >= span.high:
            return [], False
        for _ in attempts():
            reply = self._call(
                "query",
                TableName=self.name,
                KeyConditionExpression="#p = :p AND #s BETWEEN :low AND :high",
                ExpressionAttributeNames={"#p": partition, "#s": sort},
                ExpressionAttributeValues={
                    ":p": {"S": span.partition},
                    ":low": {"S": span.low},
                    ":high": {"S": span.high},
                },
                ScanIndexForward=not span.descending,
                # BETWEEN includes the upper bound, which a range leaves out.
                Limit=span.limit + 1,
                **how,
            )
            rows = [row for row in reply["Items"] if row[sort]["S"] != span.high]
            resume = reply.get("LastEvaluatedKey")
            if rows or not resume:
                return rows[: span.limit], bool(resume) or len(rows) > span.limit
            how["ExclusiveStartKey"] = resume
        raise Busy(_THROTTLED)

    def _action(self, write: Write) -> Json:
        table = {"TableName": self.name}
        if isinstance(write, Advance):
            return {"Update": table | _advance(write.item)}
        if isinstance(write, Put):
            return {"Put": table | {"Item": _to_row(write.item)} | _condition(write.expect)}
        kind = "ConditionCheck" if isinstance(write, Check) else "Delete"
        return {kind: table | {"Key": _to_key(write.key)} | _condition(write.expect)}

    def _call(self, operation: str, **arguments: Any) -> Any:
        """Retries here, since botocore's retries know nothing of the request's time."""
        unanswered = 0
        for _ in attempts(Deadline(_RETRY_SECONDS)):
            if request_is_late():
                raise Unavailable("The store is too slow: the request ran out of time.")
            if operation == "transact_write_items" and not unanswered:
                # Under the same token, DynamoDB does not apply a transaction twice.
                arguments["ClientRequestToken"] = token_hex(16)
            try:
                return getattr(self.client, operation)(**arguments)
            except (BotoCoreError, ClientError) as error:
                failure = _transient(error)
                if isinstance(failure, Unavailable):
                    unanswered += 1
                    if unanswered == _MOST_UNANSWERED:
                        break
        raise failure


def _transient(error: BotoCoreError | ClientError) -> Busy | Unavailable:
    """Returns a failure that may pass, and raises any other."""
    if isinstance(error, BotoCoreError):
        failure = Unavailable(f"The store did not answer: {type(error).__name__}.")
        if isinstance(error, ConnectionFailure | HTTPClientError):
            return failure
        raise failure from error
    reasons: Any = error.response.get("CancellationReasons", ())
    code = error.response.get("Error", {}).get("Code", "")
    codes = {code, *(reason.get("Code") for reason in reasons)}
    if codes & _CONFLICTS:
        raise WriteConflict from error
    if codes & _THROTTLES:
        return Busy(_THROTTLED)
    status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
    if status >= 500 or code == "TransactionInProgressException":
        return Unavailable(f"The store failed: {code}.")
    raise Unavailable(f"The store refused the request: {code}.") from error


def _skip(span: Range, page: Page[Entry], text: str) -> Names:
    """A page's names, and a jump over the other entries of its last one."""
    names = [entry.sort.partition(NAME_END)[0] for entry in page.rows]
    greatest: dict[str, str] = {}
    for name, entry in zip(names, page.rows, strict=True):
        if text in name:
            greatest.setdefault(name, entry.sort)
    rest = None
    if page.more:
        # Among rare names, reading on is cheaper than jumping.
        rare = names[-_FEW_NAMES:][0] != names[-1]
        limit = min(2 * span.limit, _MANY_NAMES) if rare else _FEW_NAMES
        rest = span._replace(high=names[-1] + NAME_END, limit=limit)
    return Names(list(greatest.values()), rest)


def _batches(keys: Sequence[ItemKey], size: int) -> list[list[Json]]:
    distinct = [_to_key(key) for key in dict.fromkeys(keys)]
    return [distinct[start : start + size] for start in range(0, len(distinct), size)]


def _condition(expect: Expected) -> Json:
    if expect is Expect.ANYTHING:
        return {}
    if expect is None:
        return {"ConditionExpression": "attribute_not_exists(pk)"}
    return {"ConditionExpression": "ver = :v", "ExpressionAttributeValues": {":v": {"S": expect}}}


def _advance(item: Item) -> Json:
    return {
        "Key": _to_key(item.key),
        "UpdateExpression": "SET ver = :v, n = if_not_exists(n, :start) + :one",
        "ConditionExpression": "attribute_not_exists(pk) OR ver < :v",
        "ExpressionAttributeValues": {
            ":v": {"S": item.ver},
            ":start": {"N": str(item.count)},
            ":one": {"N": "1"},
        },
    }


def _to_key(key: ItemKey) -> Json:
    return {"pk": {"S": key[0]}, "sk": {"S": key[1]}}


def _to_row(item: Item) -> Json:
    row = _to_key(item.key) | {"ver": {"S": item.ver}}
    if len(item.body) >= _COMPRESS_FROM:
        row["zbody"] = {"B": zlib.compress(item.body, 3)}
    elif item.body:
        row["body"] = {"S": item.body.decode()}
    if item.ttl is not None:
        row[TTL_ATTRIBUTE] = {"N": str(item.ttl)}
    if item.count:
        row["n"] = {"N": str(item.count)}
    for name, stored_name in _INDEX_FIELDS.items():
        if (value := getattr(item, name)) is not None:
            row[stored_name] = {"S": value}
    return row


def _to_item(row: Json) -> Item:
    if "zbody" in row:
        body = zlib.decompress(row["zbody"]["B"])
    else:
        body = row["body"]["S"].encode() if "body" in row else b""
    ttl = int(row[TTL_ATTRIBUTE]["N"]) if TTL_ATTRIBUTE in row else None
    count = int(row["n"]["N"]) if "n" in row else 0
    return Item(row["pk"]["S"], row["sk"]["S"], row["ver"]["S"], body, ttl, count)
