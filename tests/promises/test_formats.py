"""Every release opens whole what an earlier one stored or exported.

The files in formats/ are never changed. A new format gets a folder of its own:
PROMISES_WRITE_SAMPLE=1 pytest tests/promises/test_formats.py -k has_a_sample
"""

import json
import os
from io import BytesIO
from pathlib import Path

import pytest

from factkeep.client.transfer import import_file
from factkeep.service.domain.clock import DAY
from factkeep.service.storage.migration import FORMAT
from tests.promises.samples import SHOP, WRITTEN_AT, dump, export_of, fill, load, look
from tests.support.stores import holds

FORMATS = Path(__file__).parent / "formats"
STORE_FILES = {"sqlite": "sqlite.sql", "dynamodb": "dynamodb.jsonl"}
every_format = pytest.mark.parametrize("folder", sorted(FORMATS.iterdir()), ids=lambda f: f.name)


@pytest.fixture
def clock(clock):
    clock.now = WRITTEN_AT
    return clock


def narrowed(now, then):
    """Without the fields that replies have gained since."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {name: narrowed(now[name], then[name]) for name in then if name in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(narrowed, now, then))
    return now


def assert_same(now, then):
    # As text, in which 1, 1.0 and true differ.
    assert json.dumps(narrowed(now, then), indent=1) == json.dumps(then, indent=1)


def test_the_current_format_has_a_sample(store, request):
    folder = FORMATS / str(FORMAT)
    path = folder / STORE_FILES[store]
    if os.environ.get("PROMISES_WRITE_SAMPLE") and not path.exists():
        site, settings, table = map(request.getfixturevalue, ("site", "settings", "table"))
        credentials = fill(site)
        folder.mkdir(exist_ok=True)
        path.write_text(dump(settings, table), "utf-8")
        notes = {"credentials": credentials, "seen": look(site, credentials)}
        (folder / f"{store}-replies.json").write_text(
            json.dumps(notes, ensure_ascii=False), "utf-8"
        )
        if store == "sqlite":
            (folder / "export.jsonl").write_bytes(export_of(site))
    assert path.exists()


@every_format
def test_an_earlier_store_opens_whole_and_goes_on_working(folder, store, settings, clock, request):
    client = request.getfixturevalue("table").client if settings.table else None
    load((folder / STORE_FILES[store]).read_text("utf-8"), settings, client)
    notes = json.loads((folder / f"{store}-replies.json").read_text("utf-8"))
    clock.advance(10)
    site, service = map(request.getfixturevalue, ("site", "service"))

    assert_same(look(site, notes["credentials"]), notes["seen"])

    ivan = site.caller(notes["credentials"]["token"])
    version = ivan.retrieve("name")["fact"]["version"]
    assert ivan.save("name", "Пётр", expected_version=version)["status"] == "updated"
    assert holds(service.table, "short-lived")
    clock.advance(2 * DAY)
    assert service.maintenance.run(20) and not holds(service.table, "short-lived")
    assert site.admin.until_done("POST", f"{SHOP}/erase", {"user": "иван#1"}) == 4
    assert not holds(service.table, "иван#1", "Ваня", "Возврат", "елка")


@every_format
def test_an_earlier_export_is_imported_whole(folder, site):
    def records(content):
        found = map(json.loads, content.splitlines())
        names = ("type", "project", "agent", "scope", "user", "thread", "key")
        # These say which release and which store the file came from.
        own = {"format": None, "export_stamp": None}
        kept = (record | own for record in found if record.get("type") not in ("end", "proposal"))
        return {repr([record.get(name) for name in names]): record for record in kept}

    content = (folder / "export.jsonl").read_bytes()
    assert import_file(site.admin.post, BytesIO(content)).ok
    now, then = records(export_of(site)), records(content)
    assert now.keys() == then.keys()
    assert_same(now, then)
