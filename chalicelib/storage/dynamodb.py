"""The table interface on DynamoDB."""

import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from chalicelib.domain.errors import Busy, Unavailable
from chalicelib.storage.schema import TTL_ATTRIBUTE
from chalicelib.storage.table import (
    EDGE,
    INDEXES,
    Advance,
    Check,
    Entry,
    Expect,
    Expected,
    IndexName,
    Item,
    ItemKey,
    Page,
    Put,
    Range,
    Sifted,
    Write,
    WriteConflict,
    attempts,
)

A = TypeVar("A")
B = TypeVar("B")
Json = dict[str, Any]

_THREADS = 16
_INDEX_FIELDS = tuple(dict.fromkeys(name for pair in INDEXES.values() for name in pair))
# Capacity is billed by size, and a value full of escapes would not fit in an item otherwise.
_COMPRESS_FROM = 2_048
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
        connect_timeout=2,
        read_timeout=5,
        retries={"mode": "standard", "total_max_attempts": 3},
        max_pool_connections=4 * _THREADS,
        parameter_validation=False,
        tcp_keepalive=True,
    )
    return session.client("dynamodb", config=config)


class DynamoTable:
    shards = 16
    max_writes = 100
    max_write_bytes = 3_500_000

    def __init__(self, client: Any, name: str) -> None:
        self.client = client
        self.name = name
        self._pool = ThreadPoolExecutor(_THREADS, "dynamodb")

    def get(self, keys: Sequence[ItemKey]) -> dict[ItemKey, Item]:
        found = self._each(self._get_batch, _batches(keys, 100))
        return {item.key: item for items in found for item in items}

    def query(self, ranges: Sequence[Range]) -> list[Page[Item]]:
        def read(span: Range) -> Page[Item]:
            rows, more = self._page(span, "pk", "sk", ConsistentRead=True)
            return Page([_to_item(row) for row in rows], more)

        return self._each(read, ranges)

    def lookup(self, index: IndexName, ranges: Sequence[Range]) -> list[Page[Entry]]:
        partition, sort = INDEXES[index]

        def read(span: Range) -> Page[Entry]:
            rows, more = self._page(span, partition, sort, IndexName=index)
            return Page([Entry(r[sort]["S"], r["pk"]["S"], r["sk"]["S"]) for r in rows], more)

        return self._each(read, ranges)

    def sift(self, index: IndexName, ranges: Sequence[Range], text: str) -> list[Sifted]:
        # A filter expression cannot name a key, and would save no read units.
        return [
            Sifted(
                [entry for entry in page.rows if text in entry.sort],
                [entry.sort for entry in page.rows[-EDGE:] if page.more],
            )
            for page in self.lookup(index, ranges)
        ]

    def write(self, writes: Sequence[Write]) -> None:
        actions = [self._action(write) for write in writes]
        if len(actions) == 1 and "Put" in actions[0]:
            # A transaction costs double.
            self._call("put_item", **actions[0]["Put"])
        else:
            self._call("transact_write_items", TransactItems=actions)

    def remove(self, keys: Sequence[ItemKey]) -> None:
        self._each(self._remove_batch, _batches(keys, 25))

    def expire(self, now: float) -> None:
        """DynamoDB's TTL does it."""

    def scrub(self) -> None:
        """There are no files of ours."""

    def close(self) -> None:
        self._pool.shutdown()

    def _each(self, work: Callable[[A], B], jobs: Sequence[A]) -> list[B]:
        return [work(jobs[0])] if len(jobs) == 1 else list(self._pool.map(work, jobs))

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
        try:
            return getattr(self.client, operation)(**arguments)
        except ClientError as error:
            reasons: Any = error.response.get("CancellationReasons", ())
            code = error.response.get("Error", {}).get("Code", "")
            codes = {code, *(reason.get("Code") for reason in reasons)}
            if codes & _CONFLICTS:
                raise WriteConflict from error
            if codes & _THROTTLES:
                raise Busy(_THROTTLED) from error
            raise Unavailable(f"The store refused the request: {code}.") from error
        except BotoCoreError as error:
            raise Unavailable(f"The store did not answer: {type(error).__name__}.") from error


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
        "UpdateExpression": "SET ver = :v, #q = :q, due_key = :d ADD n :one",
        "ConditionExpression": "attribute_not_exists(pk) OR ver < :v",
        "ExpressionAttributeNames": {"#q": "queue"},
        "ExpressionAttributeValues": {
            ":v": {"S": item.ver},
            ":q": {"S": item.queue},
            ":d": {"S": item.due_key},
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
    for name in _INDEX_FIELDS:
        if (value := getattr(item, name)) is not None:
            row[name] = {"S": value}
    return row


def _to_item(row: Json) -> Item:
    if "zbody" in row:
        body = zlib.decompress(row["zbody"]["B"])
    else:
        body = row["body"]["S"].encode() if "body" in row else b""
    ttl = int(row[TTL_ATTRIBUTE]["N"]) if TTL_ATTRIBUTE in row else None
    count = int(row["n"]["N"]) if "n" in row else 0
    return Item(row["pk"]["S"], row["sk"]["S"], row["ver"]["S"], body, ttl, count)
