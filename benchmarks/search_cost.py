"""Round trips and read units of search on DynamoDB, with a project scope of 10,000 facts.

The calls are counted on moto. Units are worked out from the sizes of the items that came back:
4 KB a unit, for each item of a batch, absent ones too, and for each page of a query.
"""

import os
from collections import Counter
from contextlib import closing
from math import ceil

import boto3
from botocore.config import Config

from benchmarks.harness import scratch, show
from benchmarks.search_corpus import QUERIES, caller_of, corpus, indexed_service
from chalicelib.bootstrap import Service
from chalicelib.services.context import ContextRequest
from chalicelib.services.memory import spaces_of
from chalicelib.settings import Settings
from chalicelib.storage.dynamodb import DynamoTable
from chalicelib.storage.journal import head_keys
from chalicelib.storage.schema import create_table
from chalicelib.storage.table import Put, Range, scan
from chalicelib.tools.catalog import TOOLS, call_tool
from tests.support.aws import moto_server

FACTS = 10_000


def size(row):
    values = (next(iter(value.values())) for value in row.values())
    return sum(map(len, row)) + sum(len(v if isinstance(v, bytes) else v.encode()) for v in values)


class Meter:
    def __init__(self, client):
        self.counts = Counter()
        client.meta.events.register("before-parameter-build.dynamodb", self._asked)
        client.meta.events.register("after-call.dynamodb", self._answered)

    def _asked(self, params, model, **_):
        self.counts["calls"] += 1
        if model.name == "BatchGetItem":
            self.counts["units"] += sum(len(r["Keys"]) for r in params["RequestItems"].values())

    def _answered(self, parsed, model, **_):
        if model.name == "Query":
            rows = parsed["Items"]
            self.counts["units"] += max(1, ceil(sum(map(size, rows)) / 4_096))
        elif model.name == "BatchGetItem":
            rows = [row for found in parsed["Responses"].values() for row in found]
            self.counts["units"] += sum(ceil(size(row) / 4_096) - 1 for row in rows)
        else:
            rows = []
            self.counts["writes"] += 1
        self.counts["items"] += len(rows)

    def row(self, name, job):
        self.counts.clear()
        job()
        return name, *(self.counts[column] for column in ("calls", "writes", "items", "units"))


def main():
    with (
        scratch() as folder,
        closing(indexed_service(folder, list(corpus(FACTS)), "project")) as local,
        moto_server() as url,
    ):
        os.environ["AWS_ENDPOINT_URL"] = url
        # moto answers one call at a time, and slowly, so parallel reads wait long for their turn.
        client = boto3.client("dynamodb", config=Config(read_timeout=300))
        create_table(client, "facts")
        table, caller = DynamoTable(client, "facts"), caller_of(local)
        service = Service(Settings(table="facts"), table)
        [space] = spaces_of(caller, ["project"])
        heads = local.table.get(head_keys(space)).values()
        # moto copies the table for each transaction, so the items are copied in one by one.
        for item in (*scan(local.table, Range(space.pk)), *heads):
            table.write([Put(item)])
        meter = Meter(client)

        def tool(name, **arguments):
            return call_tool(service.memory, caller, TOOLS[name], arguments)

        def search(limit=5):
            while "note" in (reply := tool("list_memories", query=QUERIES[0], limit=limit)):
                pass
            assert len(reply["facts"]) == limit

        def context():
            service.context.block(caller, ContextRequest(query=QUERIES[0]))

        rows = [
            meter.row("First search in a process", search),
            meter.row("Warm search for 5", search),
            meter.row("Warm search for 50", lambda: search(50)),
            meter.row("Context block", context),
            meter.row("Retrieve that misses", lambda: tool("retrieve_memory", key="notes_17")),
        ]
        tool("save_memory", key="note_5", value="The customer moved to Perm", scope="project")
        rows.append(meter.row("Search after one fact changed", search))
        show(
            f"Search on DynamoDB: four scopes, {FACTS:,} project facts",
            ["Call", "Requests", "Of them writes", "Items read", "Read units"],
            rows,
        )


if __name__ == "__main__":
    main()
