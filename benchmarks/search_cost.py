"""Round trips and read units of search on DynamoDB, with a project scope of 10,000 facts.

They are calculated: the calls are counted at the table interface, on SQLite, and each item is
sized as DynamoDB would store it. A unit is 4 KB, for each item of a batch, absent ones too, and
for each page of a query. Requests sent side by side make one round trip.
"""

from collections import Counter
from contextlib import closing
from math import ceil

from benchmarks.harness import scratch, show
from benchmarks.search_corpus import QUERIES, caller_of, corpus, indexed_service
from factkeep.service.bootstrap import Service
from factkeep.service.operations.context import ContextRequest
from factkeep.service.storage.dynamodb import DynamoTable, _to_row
from factkeep.service.tools.catalog import TOOLS, call_tool

FACTS = 10_000
# A fact's index keys are stored with it, but not read back through the interface.
INDEX_KEY_BYTES = 200


def size(item):
    row = _to_row(item)
    values = (next(iter(value.values())) for value in row.values())
    data = sum(len(v if isinstance(v, bytes) else v.encode()) for v in values)
    return sum(map(len, row)) + data + INDEX_KEY_BYTES * item.sk.startswith("f#")


class Meter:
    shards = DynamoTable.shards

    def __init__(self, table):
        self._table = table
        self.counts = Counter()

    def __getattr__(self, name):
        return getattr(self._table, name)

    def get(self, keys):
        found = self._table.get(keys)
        units = sum(ceil(size(found[key]) / 4_096) if key in found else 1 for key in keys)
        self.counts.update(trips=bool(keys), items=len(found), units=units)
        return found

    def query(self, ranges):
        pages = self._table.query(ranges)
        units = sum(max(1, ceil(sum(map(size, page.rows)) / 4_096)) for page in pages)
        self.counts.update(trips=1, items=sum(len(page.rows) for page in pages), units=units)
        return pages

    def write(self, writes):
        self.counts.update(trips=1, writes=1)
        self._table.write(writes)

    def row(self, name, job):
        self.counts.clear()
        job()
        return name, *(self.counts[column] for column in ("trips", "writes", "items", "units"))


def main():
    with (
        scratch() as folder,
        closing(indexed_service(folder, list(corpus(FACTS)), "project")) as filled,
    ):
        meter = Meter(filled.table)
        service, caller = Service(filled.settings, meter), caller_of(filled)

        def tool(name, **arguments):
            return call_tool(service.memory, caller, TOOLS[name], arguments)

        def search():
            while "note" in (reply := tool("list_memories", query=QUERIES[0], limit=5)):
                pass
            assert len(reply["facts"]) == 5

        def context():
            service.context.block(caller, ContextRequest(query=QUERIES[0]))

        rows = [
            meter.row("First search in a process", search),
            meter.row("Warm search for 5", search),
            meter.row("Context block", context),
            meter.row("Retrieve that misses", lambda: tool("retrieve_memory", key="notes_17")),
        ]
        tool("save_memory", key="note_5", value="The customer moved to Perm", scope="project")
        rows.append(meter.row("Search after one fact changed", search))
        show(
            f"Search on DynamoDB, calculated: four scopes, {FACTS:,} project facts",
            ["Call", "Round trips", "Of them writes", "Items read", "Read units"],
            rows,
        )


if __name__ == "__main__":
    main()
