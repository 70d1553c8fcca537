"""The contract of the table interface, and the journal on it."""

import pytest

from factkeep.service.bootstrap import Service
from factkeep.service.domain.arguments import SaveMemory
from factkeep.service.storage.addresses import ref_of, space_of
from factkeep.service.storage.migration import UnknownFormat
from factkeep.service.storage.table import (
    Advance,
    Check,
    Delete,
    Item,
    Put,
    Range,
    WriteConflict,
    scan,
)


def item(sk, ver="1", **more):
    return Item("p", sk, ver, b"{}", **more)


@pytest.mark.parametrize(
    "failing",
    [
        Put(item("a"), None),
        Put(item("a"), "2"),
        Put(item("c"), "1"),
        Delete(("p", "a"), "2"),
        Check(("p", "a"), None),
        Advance(item("a", "1", queue="q", due_key="d")),
    ],
)
def test_one_failed_condition_stops_the_whole_write(table, failing):
    table.write([Put(item("a"))])
    with pytest.raises(WriteConflict):
        table.write([Put(item("b")), failing])
    assert list(scan(table, Range("p"))) == [item("a")]


def test_a_head_counts_its_advances(table):
    for ver in "12":
        table.write([Advance(item("head", ver, queue="q", due_key="d"))])
    head = table.get([("p", "head")])["p", "head"]
    assert (head.ver, head.count) == ("2", 2)


@pytest.mark.parametrize("descending", [False, True])
def test_ranges_page_through_the_table_and_an_index(table, descending):
    keys = ["a", "b", "b b", "z", "я", "😀"]
    table.write([Put(item(key, index_partition="s", time_key=key)) for key in keys])
    expected = sorted(keys[1:-1], reverse=descending)

    assert [row.sk for row in scan(table, Range("p", "b", "😀", 1, descending))] == expected
    [page] = table.lookup("by_time", [Range("s", "b", "😀", 3, descending)])
    assert ([entry.sort for entry in page.rows], page.more) == (expected[:3], True)


def test_gets_and_removals_take_any_number_of_keys(table):
    keys = [("p", f"{number:03}") for number in range(300)]
    table.write([Put(item(sk)) for _, sk in keys[::3]])
    assert sorted(table.get(keys + keys[:1])) == keys[::3]
    table.remove(keys[1:])
    assert list(table.get(keys)) == keys[:1]


def test_a_store_of_a_later_format_is_refused(service):
    service.table.write([Put(Item("store", "format", "3", b"{}"))])
    with pytest.raises(UnknownFormat):
        Service(service.settings, service.table)


def test_the_journal_names_what_changed_or_says_that_it_cannot(service, ivan, admin, project_uid):
    journal, space = service.facts.journal, space_of("user", project_uid, "ivan")

    def position():
        return journal.positions([space])[space]

    ivan.save("a", 1)
    ivan.save("b", 1)
    seen = position()
    service.maintenance.run(10)
    assert journal.changes(space, seen, position()) == {}
    ivan.save("c", 1)
    ivan.delete("a")
    assert set(journal.changes(space, seen, position())) == {ref_of("a"), ref_of("c")}

    admin.until_done("POST", "/v1/admin/projects/default/erase", {"user": "ivan"})
    ivan.save("a", 2)
    ivan.save("b", 2)
    assert journal.changes(space, seen, position()) is None


def test_a_writer_whose_clock_is_behind_still_writes_in_order(service, ivan, clock):
    behind = Service(service.settings, service.table, lambda: clock() - 3_600)
    caller = behind.auth.agent({name.lower(): value for name, value in ivan.headers.items()})
    newest = ivan.save("k0", 1)["fact"]["version"]
    ivan.delete("k0")
    assert (
        behind.memory.saving.save(caller, SaveMemory(key="k0", value=2))["fact"]["version"] > newest
    )


def test_a_page_of_bodies_that_compress_well_stays_small(table):
    body = b'"%s"' % (b"a" * 1_000_000)
    for first in range(0, 24, 12):
        table.write([Put(Item("p", f"{n:02}", "1", body)) for n in range(first, first + 12)])
    [page] = table.query([Range("p")])
    assert page.more and len(page.rows) < 20
    assert len(list(scan(table, Range("p")))) == 24
