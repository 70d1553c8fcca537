"""Export, let the world move on, edit the file, and import it."""

import io
import json
import time

import openpyxl
import pytest

from factkeep import BadInput
from factkeep.service.domain.clock import iso
from tests.support.stores import hold_indexes_back, holds

sqlite_only = pytest.mark.parametrize("store", ["sqlite"])
every_format = pytest.mark.parametrize("format", ["jsonl", "csv", "xlsx"])


def edited(file, old, new):
    if not file.startswith(b"PK"):
        assert old.encode() in file
        return file.replace(old.encode(), new.encode())
    book = openpyxl.load_workbook(io.BytesIO(file))
    for cell in (cell for row in book.active for cell in row if cell.value == old):
        cell.value = new
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def stale(report):
    return {(c.key, c.exists) for c in report.changes if c.status == "stale"}


@pytest.fixture
def facts(ivan, table):
    for key, value in (("city", "Москва"), ("pet", "кот"), ("tea", "green"), ("car", "Lada")):
        ivan.save(key, value)
    ivan.at("olga-the-erased").save("phone", "555")
    ivan.save("tip", "shared", scope="project")


@pytest.fixture
def move_on(files, ivan):
    def move_on():
        ivan.save("city", "Казань")
        ivan.delete("pet")
        ivan.delete("tip", scope="project")
        files.admin.erase("default", "olga-the-erased")

    return move_on


@pytest.mark.parametrize(
    ("store", "format"), [("sqlite", "jsonl"), ("sqlite", "csv"), ("dynamodb", "xlsx")]
)
def test_only_the_edited_row_is_written(files, facts, move_on, table, format, monkeypatch):
    hold_indexes_back(table, monkeypatch)
    file = edited(files.dump(format=format), "green", "black")
    move_on()

    dry = files.load(file, overwrite=True, dry_run=True)
    report = files.load(file, overwrite=True)

    assert files.values() == {"city": "Казань", "tea": "black", "car": "Lada"}
    assert not holds(table, "olga-the-erased")
    assert (report.counts.updated, report.counts.unchanged, report.counts.stale) == (1, 1, 4)
    assert stale(report) == {("city", True), ("pet", False), ("tip", False), ("phone", False)}
    assert (dry.counts, dry.changes) == (report.counts, report.changes)
    [change] = [change for change in dry.changes if change.status == "updated"]
    assert [(d.field, d.old, d.new) for d in change.differences] == [("value", "green", "black")]


@sqlite_only
def test_an_edited_row_does_not_replace_a_newer_value(files, facts, move_on):
    file = edited(files.dump(), "Москва", "Тверь")
    move_on()

    assert ("city", True) in stale(files.load(file, overwrite=True))
    assert files.values()["city"] == "Казань"


@sqlite_only
def test_history_says_who_imported_a_change_and_when(files, facts, move_on, clock):
    file = edited(files.dump(), "green", "black")
    move_on()
    clock.advance(100)
    began = iso(clock())

    counts = files.load(file, overwrite=True, force=True).counts

    assert (counts.created, counts.updated, counts.stale) == (3, 2, 0)
    written = {r["key"]: r for r in files.records() if r["updated_at"] > began}
    assert written.keys() == {"city", "pet", "tea", "phone", "tip"}
    assert {record["updated_by"]["role"] for record in written.values()} == {"admin"}
    [tea] = [fact for fact in files.admin.facts("default") if fact.key == "tea"]
    new, old = files.admin.history("default", tea.id)
    assert (new.action, old.updated_by.role) == ("imported", "agent")
    assert new.updated_at > old.updated_at and new.created_at == old.created_at


def test_an_emptied_project_is_restored_whole_over_many_batches(
    files, ivan, small_batches, table, monkeypatch
):
    hold_indexes_back(table, monkeypatch)
    for number in range(9):
        ivan.save(f"k{number}", number)
    before, file = files.lines(), files.dump()
    for number in range(9):
        ivan.delete(f"k{number}")

    assert files.load(file).counts.created == 9
    assert files.lines() == before


@pytest.mark.parametrize("by", ["admin", "agent"])
def test_a_projects_last_user_stays_erased(files, ivan, site, by):
    ivan.save("city", "Казань")
    file = files.dump()
    if by == "admin":
        files.admin.erase("default", "ivan")
    else:
        ivan.post("/v1/tools/delete_memory", {"everything": True})

    assert stale(files.load(file, overwrite=True)) == {("city", False)}
    assert files.values() == {}
    files.admin.put_project("copy")
    assert files.load(file, "copy").counts.created == 1
    assert files.load(file, force=True).counts.created == 1


@sqlite_only
def test_another_project_takes_every_row_and_an_edited_one_is_the_admins(files, site, facts):
    site.agent("copy").at("petr").save("own", "v")

    assert files.load(edited(files.dump(), "green", "black"), "copy").counts.created == 6

    authors = {r["key"]: r["updated_by"]["role"] for r in files.records("copy")}
    assert (authors["tea"], authors["car"]) == ("admin", "agent")


@sqlite_only
def test_a_row_copied_under_a_new_key_is_a_new_fact(files, facts):
    assert files.load(edited(files.dump(), '"tea"', '"drink"')).counts.created == 1


@sqlite_only
def test_a_deleted_organization_fact_stays_deleted_only_in_its_own_store(files, ivan, empty_store):
    for key in ("kept", "deleted"):
        ivan.save(key, "v", scope="organization")
    file = files.dump(scope="organization")
    ivan.delete("deleted", scope="organization")
    empty_store.load([{"scope": "organization", "key": "own", "value": 1}])

    assert stale(files.load(file)) == {("deleted", False)}
    assert empty_store.load(file).counts.created == 2


@sqlite_only
@every_format
@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ("green", "", "value_required"),
        ("green", "  ", "value_required"),
        ("olga-the-erased", "olga ", "stray_space"),
        ("olga-the-erased", "7.91256E+10", "rounded_id"),
    ],
)
def test_a_slip_in_an_exported_row_is_a_bad_row(files, facts, format, old, new, code):
    problems = files.problems(edited(files.dump(format=format), old, new), overwrite=True)

    assert [problem.partition(":")[0] for problem in problems.values()] == [code]


@sqlite_only
def test_an_export_of_format_1_does_not_revert_a_later_change(files, facts, ivan, clock):
    rows = [row | {"format": 1, "export_stamp": None} for row in files.records()]
    rows = [row | {"value": "black"} if row["key"] == "tea" else row for row in rows]
    clock.advance(1)
    ivan.save("city", "Казань")

    report = files.load(rows, overwrite=True)

    assert stale(report) == {("city", True)} and report.counts.updated == 1
    assert (ivan.value("city"), ivan.value("tea")) == ("Казань", "black")
    assert files.load(rows, overwrite=True, force=True).counts.updated == 1
    assert ivan.value("city") == "Москва"


@pytest.mark.parametrize("format", [1, "1"], ids=["as JSON has it", "as a sheet has it"])
def test_an_export_of_format_1_does_not_bring_an_erased_user_back(files, facts, table, format):
    rows = [row | {"format": format, "export_stamp": None} for row in files.records()]
    files.admin.erase("default", "olga-the-erased")
    rows.append({"user": "petr", "key": "typed in", "value": "v"})

    report = files.load(rows, overwrite=True)

    assert stale(report) == {("phone", False)} and report.counts.created == 1
    assert not holds(table, "olga-the-erased")
    files.admin.put_project("copy")
    assert files.load(rows, "copy").counts.created == len(rows)
    assert files.load(rows, force=True).counts.created == 1


@sqlite_only
def test_a_slip_in_an_export_of_format_1_is_told_by_what_is_stored(files, facts, empty_store):
    rows = [
        {"format": 1, "scope": "user", "user": "ivan", "key": "tea", "value": ""},
        {"format": 1, "scope": "user", "user": "ivan ", "key": "car", "value": "Lada"},
    ]

    problems = files.problems(rows, overwrite=True).values()

    assert [problem.partition(":")[0] for problem in problems] == ["value_required", "stray_space"]
    assert empty_store.load(rows).counts.created == 2


@sqlite_only
@pytest.mark.parametrize(
    ("user", "code"),
    [
        ("ivan ", "stray_space"),
        ("\u200bivan", "stray_space"),
        ("7.91256e+10", "rounded_id"),
        ("7,91256E+010", "rounded_id"),
    ],
)
def test_a_slip_in_an_id_makes_no_new_user(files, user, code):
    row = {"scope": "user", "key": "k", "value": 1}

    assert files.problems([row | {"user": user}])[1].startswith(code)
    assert files.problems([row], user=user)[1].startswith(code)


@sqlite_only
@pytest.mark.parametrize("field", ["created_at", "updated_at"])
def test_a_rows_time_cannot_lie_in_the_future(files, field):
    row = {"user": "u", "key": "k", "value": 1, field: iso(time.time() + 3_600)}

    assert files.problems([row])[1].startswith(f"future_time: `{field}`")


@sqlite_only
@pytest.mark.parametrize("format", [1, 2])
def test_a_backup_restores_the_first_agents_settings_on_a_new_server(files, empty_store, format):
    settings = {"scopes": {"user": "read"}, "secrets": "allow", "writes_per_minute": 5}
    files.admin.put_agent("default", "assistant", **settings)
    files.admin.put_project("shop")
    records = files.records(None)
    if format == 1:
        records = [r | {"format": 1, "export_stamp": None} for r in records if r["type"] != "end"]
    empty_store.load([{"user": "u", "key": "a first try", "value": 1}])

    counts = empty_store.load(records, None).counts

    assert (counts.projects, counts.agents, counts.agents_kept) == (1, 1, 0)
    restored = empty_store.admin.get_agent("default", "assistant")
    assert restored == files.admin.get_agent("default", "assistant")


@sqlite_only
def test_an_old_backup_does_not_undo_a_change_of_an_agent(files, facts):
    backup = files.dump(None)
    files.admin.put_agent("default", "assistant", scopes={"user": "read"})
    files.admin.delete_agent("default", "bot")

    report = files.load(backup, None, overwrite=True)

    assert report.counts.agents_kept == 2 and stale(report) == {("assistant", True), ("bot", False)}
    assert files.admin.get_agent("default", "assistant").scopes == {"user": "read"}
    assert files.load(backup, None, overwrite=True, force=True).counts.agents == 2


@sqlite_only
def test_a_backup_cut_at_any_line_is_refused(files, facts, empty_store):
    lines = files.dump(None).splitlines(keepends=True)
    assert json.loads(lines[-1])["type"] == "end"

    for kept in range(1, len(lines)):
        with pytest.raises(BadInput, match=f"incomplete: it stops at line {kept},"):
            empty_store.load(b"".join(lines[:kept]), None)
    assert empty_store.values() == {}


@sqlite_only
def test_the_preview_shows_that_an_overwrite_locks_a_shared_fact(files, facts):
    row = {"scope": "project", "key": "tip", "value": "new"}

    [change] = files.load([row], overwrite=True, dry_run=True).changes

    assert [(d.field, d.new) for d in change.differences] == [("value", "new"), ("locked", "true")]
