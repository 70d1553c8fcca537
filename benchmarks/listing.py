"""The console's list and key search on SQLite, at 10,000 and 1,000,000 facts, over HTTP."""

import math
import random
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from itertools import product
from pathlib import Path
from typing import cast

from msgspec import Raw

from benchmarks.harness import ADMIN_KEY, PROJECT, fill, medians, prefill, scratch, show
from factkeep.service.bootstrap import Service
from factkeep.service.domain.facts import Fact
from factkeep.service.domain.identity import AdminCaller
from factkeep.service.operations.admin_listing import FactFilter
from factkeep.service.settings import Settings
from factkeep.service.storage.dynamodb import DynamoTable
from factkeep.service.storage.sqlite import SqliteTable
from factkeep.service.storage.table import Entry, IndexName, Names, Page, Range
from tests.support.servers import serve
from tests.support.site import Caller

SIZES = (10_000, 1_000_000)
_TOPICS = ["order", "delivery", "payment", "profile", "support", "trip", "заказ", "адрес"]
_DETAILS = ["city", "date", "status", "note", "total", "code", "owner", "язык", "срок", "тип"]
_KEYS = [f"{t}_{d}_{n}" for t, d, n in product(_TOPICS, _DETAILS, range(6))]

CASES: dict[str, dict[str, str]] = {
    "First page": {},
    "Scope filter, common": {"scope": "thread"},
    "Scope filter, rare": {"scope": "project"},
    "One user": {"user": "user-7"},
    "Whole key, common": {"q": "name"},
    "Whole key, rare": {"q": "warranty_terms_2"},
    "Prefix, common": {"q": "deliv"},
    "Prefix, rare": {"q": "warr"},
    "Middle, rare": {"q": "anty_ter"},
    "No match": {"q": "zebra"},
}


def facts(count: int, *, distinct: bool) -> Iterator[Fact]:
    """Users with 20 facts each, after the rare facts, which are thus the oldest."""
    chance, value = random.Random(1), Raw('"Казань, улица Баумана, дом 7"'.encode())
    for number in range(5):
        yield Fact(scope="project", key=f"warranty_terms_{number}", value=value)
    for number in range(count // 20):
        for place, key in enumerate(["name", *chance.sample(_KEYS, 19)]):
            yield Fact(
                scope="user" if place < 15 else "thread",
                key=f"{key}_{number}" if distinct and place else key,
                value=value,
                user=f"user-{number}",
                thread=None if place < 15 else "chat",
            )


def full_page(admin: Caller, filters: dict[str, str]) -> None:
    found, cursor = 0, None
    while found < 50:
        page = admin.get(f"{PROJECT}/facts", cursor=cursor, **filters)
        found += len(page["facts"])
        if not (cursor := page["next_cursor"]):
            return


def timings(title: str, *, distinct: bool) -> None:
    with scratch() as folder, ExitStack() as servers:
        admins = {}
        for size in SIZES:
            prefill(folder / str(size), facts(size, distinct=distinct))
            server = serve("--data", folder / str(size), env={"FACTKEEP_MODEL": "off"})
            admins[size] = servers.enter_context(server).admin
        jobs = {(c, s): partial(full_page, admins[s], CASES[c]) for c, s in product(CASES, SIZES)}
        took = medians(jobs, 15)
    small, large = SIZES
    rows = [(c, took[c, small], took[c, large], took[c, large] / took[c, small]) for c in CASES]
    show(title, ["Median ms", f"{small:,} facts", f"{large:,} facts", "Ratio"], rows)


class Metered(SqliteTable):
    """Sharded as DynamoDB is, and adding up what DynamoDB would charge for the index reads."""

    shards = 16
    queries = 0
    units = 0.0

    def lookup(self, index: IndexName, ranges: Sequence[Range]) -> list[Page[Entry]]:
        pages = super().lookup(index, ranges)
        for span, page in zip(ranges, pages, strict=True):
            # The attributes' names take 17 bytes.
            size = sum(len((span.partition + "".join(row)).encode()) + 17 for row in page.rows)
            self.queries += 1
            self.units += 0.5 * max(1, math.ceil(size / 4_096))
        return pages

    def names(self, ranges: Sequence[Range], text: str) -> list[Names]:
        return DynamoTable.names(cast(DynamoTable, self), ranges, text)


def read_units(folder: Path, size: int) -> Iterator[list[object]]:
    table = Metered(folder)
    with closing(Service(Settings(model="off"), table)) as service:
        service.credentials.set_up(ADMIN_KEY)
        fill(service, facts(size, distinct=False))
        caller = service.auth.enter(AdminCaller(), "default")
        for case, wanted in (("Whole key, rare", 1), ("Prefix, rare", 5), ("Middle, rare", 5)):
            table.queries, table.units, found, cursor = 0, 0.0, 0, None
            while found < wanted:
                asked = FactFilter(q=CASES[case]["q"], cursor=cursor)
                page = service.admin_listing.facts(caller, asked)
                found, cursor = found + len(page["facts"]), page["next_cursor"]
            yield [case, size, table.queries, table.units]


def on_dynamodb() -> None:
    with scratch() as folder:
        rows = sorted(row for size in SIZES for row in read_units(folder / str(size), size))
    title = "A rare key until it is shown, as DynamoDB would bill it"
    show(title, ["Search", "Facts", "Queries", "Read units"], rows)


def main() -> None:
    timings(f"Listing, with {len(_KEYS) + 6} distinct keys", distinct=False)
    timings("Listing, where 95% of the facts have a key of their own", distinct=True)
    on_dynamodb()


if __name__ == "__main__":
    main()
