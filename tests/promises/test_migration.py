"""The upgrade from format 1, interrupted at every one of its writes."""

import copy
import re
from contextlib import closing, contextmanager, suppress
from itertools import count
from pathlib import Path

import msgspec
import pytest

from factkeep.service.bootstrap import Service, open_table
from factkeep.service.storage.schema import create_table
from factkeep.service.storage.table import Put, Range, scan
from tests.promises.samples import WRITTEN_AT, load
from tests.support.stores import rows

SAMPLE = Path(__file__).parent / "formats" / "1"
STORE_FILES = {"sqlite": "sqlite.sql", "dynamodb": "dynamodb.jsonl"}


class Crash(BaseException):
    """Nothing catches it, as nothing runs after a kill."""


@pytest.fixture
def old_store(store, settings, request):
    """Opens a new copy of the sample, with the leftovers that format 1 never cleared."""
    numbers = count()

    @contextmanager
    def open_copy():
        number, client = next(numbers), None
        own = settings.model_copy(update={"data": settings.data.with_name(f"copy-{number}")})
        if settings.table:
            client = request.getfixturevalue("dynamodb")
            create_table(client, settings.table)
        load((SAMPLE / STORE_FILES[store]).read_text("utf-8"), own, client)
        with closing(open_table(own)) as table:
            # A thread whose facts have expired, and a project whose deletion was left halfway.
            thread = next(filter(None, (re.search(r"t#\w+#0{32}#\w+", r) for r in rows(table))))[0]
            table.remove([item.key for item in scan(table, Range(thread))])
            [project] = table.get([("projects", "default")]).values()
            project.body = msgspec.json.encode(
                msgspec.json.decode(project.body) | {"deleting": True}
            )
            table.write([Put(project)])
            yield own, table, thread
        if client:
            client.delete_table(TableName=settings.table)

    return open_copy


def upgrade(settings, table):
    service = Service(settings, table, lambda: WRITTEN_AT + 10)
    assert service.maintenance.run(60)
    return service


def crashing(table, met):
    """The same store, which crashes at each write that it has not met before.

    Of writes that go side by side, half are done by then.
    """
    faulty = copy.copy(table)

    def guarded(name):
        def write(writes):
            # Random versions aside, a write that is repeated looks the same.
            looks = re.sub(r"ver='\w{16}'|expect='\w{16}'|due_key='[^']*'", "", repr(writes))
            if writes and looks not in met:
                met.add(looks)
                if name != "write":
                    getattr(table, name)(writes[: len(writes) // 2])
                raise Crash
            return getattr(table, name)(writes)

        return write

    for name in ("write", "write_each", "remove"):
        setattr(faulty, name, guarded(name))
    return faulty


def contents(table):
    """Without the random versions of the jobs that wait for a later time."""
    return sorted(row for row in rows(table) if not re.search(r"\bsweep#", row))


def test_an_upgrade_that_is_interrupted_at_every_write_ends_as_a_calm_one(old_store):
    with old_store() as (settings, table, thread):
        facts = sorted(row for row in rows(table) if re.search(r" [fh]#", row))
        service = upgrade(settings, table)
        expected = contents(table)
        assert facts and set(facts) <= set(expected)
        assert not [row for row in expected if thread in row or "index#" in row]
        assert [found.record.id for found in service.directory.projects.scan()] == ["shop"]

    with old_store() as (settings, table, _):
        met = set()
        while len(met) < 100:
            with suppress(Crash):
                upgrade(settings, crashing(table, met))
                break
            assert set(facts) <= set(rows(table))
        assert 15 < len(met) < 100 and contents(table) == expected
