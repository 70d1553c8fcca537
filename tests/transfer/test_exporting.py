"""Export, and that importing it gives the same facts."""

import csv
import io
import json

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from factkeep import Forbidden, Unavailable
from factkeep.client.transfer import export_file
from factkeep.files import xlsx
from factkeep.service.domain import limits
from factkeep.service.storage import export_scan
from tests.support.site import ok, refused

sqlite_only = pytest.mark.parametrize("store", ["sqlite"])
FORMULAS = ["=1+1", "+7 495 000-00-00", "-5", "@SUM(A1)", "\t=1", " =1", "'=1", "''"]
TEXTS = [*FORMULAS, "007", "", " ", "a\r\nb\rc\n", '"a";b,c', '{"a":1}', "_x0041_\0\x1b<&>😀\uffff"]
NUMBERS = ["0.1", "1.0", "1.10", "1e400", "-3", "1" * 40, "false", '{"a":[1.50,null]}']


@pytest.fixture
def filled(site, ivan, clock):
    for number, text in enumerate(TEXTS):
        ivan.save(f"text {number}", text, description=text)
    for number, text in enumerate(NUMBERS):
        ivan.save(f"number {number}", text, value_format="json", scope="thread", confidence=0.35)
    ivan.at(" =a#б ", "@t").save("=key", "😀" * 20_000 + "я" * 20_000, scope="thread")
    ivan.at(None, "t").save("anonymous", "v", scope="thread", ttl_seconds=9_000)
    ivan.save("shared", "v", scope="project", memory_type="procedural", source="extracted")
    site.admin.post(
        "/v1/admin/projects/default/facts", {"scope": "project", "key": "l", "value": 1}
    )
    ivan.save("everyone's", "v", scope="organization")
    ivan.save("expired", "v", ttl_seconds=1)
    ivan.save("deleted", "v", scope="project")
    ivan.delete("deleted", scope="project")
    clock.advance(2)
    return len(TEXTS) + len(NUMBERS) + 4


@pytest.mark.parametrize("store", ["sqlite"])
@pytest.mark.parametrize("language", ["en", "ru"])
@pytest.mark.parametrize("format", ["jsonl", "csv", "xlsx"])
def test_export_then_import_gives_the_same_facts(files, filled, format, language):
    files.admin.put_project("copy")
    file = files.dump(format=format, language=language)

    assert files.load(file, "copy").counts.created == filled
    assert files.lines("copy") == files.lines()
    assert files.load(file, overwrite=True).counts.unchanged == filled


def test_everything_moves_between_stores_and_back(site, files, filled, empty_store):
    site.agent("shop", thread_ttl_seconds=600).at("petr").save("k", "v", scope="organization")
    files.admin.put_agent("shop", "bot", scopes={})
    files.admin.put_project("empty")
    original = files.lines(None)

    dry = empty_store.load(files.dump(None), None, dry_run=True)
    assert empty_store.load(files.dump(None), None).counts == dry.counts
    assert empty_store.lines(None) == original

    for project in ("default", "shop", "empty"):
        files.admin.delete_project(project)
    assert files.load(empty_store.dump(None), None, overwrite=True).counts.projects == 3
    # The organization's two facts stayed, and the erased users do not return as their authors.
    assert files.lines(None)[2:] == original[2:]
    assert [r["updated_by"]["user"] for r in files.records(scope="organization")] == [None, None]
    assert all(f'"value":{text},'.encode() in b"".join(original) for text in NUMBERS)


@sqlite_only
def test_each_line_of_a_project_is_a_stamped_fact(files, ivan):
    shown = ivan.save("k", "v", happened_at="2026-05-01")["fact"]

    [line] = files.records()

    assert line.pop("format") == 2 and line.pop("export_stamp")
    assert line.keys() == shown.keys() - {"version"} | {"user", "thread", "updated_by"}
    assert all(line[name] == shown[name] for name in shown.keys() - {"version"})


@sqlite_only
def test_an_agents_settings_are_replaced_only_when_told(files):
    backup = files.dump(None)
    files.admin.put_agent("default", "assistant", memory_enabled=False)

    for overwrite in (False, True):
        assert files.load(backup, None, overwrite=overwrite).counts.agents == overwrite
        assert files.admin.get_agent("default", "assistant").memory_enabled is overwrite


@sqlite_only
def test_no_exported_cell_is_a_formula(files, filled):
    table = [*csv.reader(io.StringIO(files.dump(format="csv").decode("utf-8-sig"), newline=""))]
    sheet = openpyxl.load_workbook(io.BytesIO(files.dump(format="xlsx"))).active

    assert len(table) == sheet.max_row == filled + 1
    assert not [c for row in table for c in row if c.lstrip().startswith(tuple("=+-@"))]
    cells = [cell for row in sheet.iter_rows() for cell in row if cell.value is not None]
    assert {cell.data_type for cell in cells} == {"s"}
    assert {*FORMULAS, "007"} <= {cell.value for cell in cells}
    assert max(len(cell.value.encode("utf-16-le")) for cell in cells) <= 2 * 32_767


@sqlite_only
def test_a_workbook_goes_on_in_another_sheet(files, monkeypatch):
    files.load([{"user": "u", "key": f"k{number}", "value": "v"} for number in range(9)])
    monkeypatch.setattr(xlsx, "SHEET_ROWS", 4)
    monkeypatch.setattr(limits, "PAGE_BYTES", 500)

    file = files.dump(format="xlsx")

    assert [sheet.max_row for sheet in openpyxl.load_workbook(io.BytesIO(file))] == [4, 4, 4]
    assert files.load(file).counts.unchanged == 9


@sqlite_only
@pytest.mark.parametrize("format", ["csv", "xlsx"])
def test_an_empty_project_gives_a_sheet_with_its_header(files, format):
    assert files.load(files.dump(format=format)).counts.rows == 0


def test_an_export_resumes_at_any_point(site, files, ivan, no_time, monkeypatch):
    monkeypatch.setattr(export_scan, "_REGISTRY_PAGE", 3)
    monkeypatch.setattr(export_scan, "_FIRST_PAGE", 2)
    for number in range(6):
        ivan.save(f"k{number}", number)
        ivan.at("ivan", f"t{number % 3}").save("k", number, scope="thread")
        ivan.save(f"k{number % 2}", number, scope="project")
    site.agent("shop").at("petr").save("k", 1, scope="organization")
    whole, about_ivan = files.dump(None), files.dump(user="ivan")
    assert (whole.count(b"\n"), about_ivan.count(b"\n")) == (18, 18)
    no_time()
    files.requests.clear()

    assert (files.dump(None), files.dump(user="ivan")) == (whole, about_ivan)
    assert len(files.requests) > 35


@sqlite_only
def test_a_users_export_has_all_about_them_and_nothing_else(site, files, files_as, ivan):
    petr, namesake = ivan.at("petr", "chat-1"), site.agent("shop").at("ivan")
    ivan.save("city", "Москва")
    ivan.save("city", "Казань")
    ivan.save("topic", "mine", scope="thread")
    ivan.save("tip", "replaced", scope="project")
    ivan.save("rule", "his own", scope="organization")
    petr.save("tip", "petr's", scope="project")
    petr.save("topic", "petr's", scope="thread")
    namesake.save("rule", "the namesake's", scope="organization")
    namesake.save("city", "the namesake's")
    private = {("fact", "Казань"), ("revision", "Москва"), ("fact", "mine")}

    def about_ivan(files):
        return {(r.get("type", "fact"), r["value"]) for r in files.records(user="ivan")}

    assert about_ivan(files) == private | {("revision", "replaced"), ("revision", "his own")}
    own = files_as(site.issue(role="admin", project="default").key)
    assert about_ivan(own) == private | {("revision", "replaced")}
    for format in ("jsonl", "csv", "xlsx"):
        counts = files.load(files.dump(user="ivan", format=format), overwrite=True).counts
        assert (counts.unchanged, counts.updated, counts.revisions) == (2, 0, 3)


@sqlite_only
def test_a_projects_admin_exports_only_what_they_may_read(site, files_as, files, ivan):
    site.agent("shop").at("petr").save("rule", "v", scope="organization")
    own = files_as(site.issue(role="admin", project="default").key)

    assert [r["updated_by"] for r in own.records(scope="organization")] == [None]
    assert [r["updated_by"]["user"] for r in files.records(scope="organization")] == ["petr"]
    for project in ("shop", None):
        with pytest.raises(Forbidden):
            own.dump(project)


@sqlite_only
def test_a_cursor_serves_only_its_own_export(site, admin, ivan, no_time):
    site.agent("shop")
    ivan.save("k", "v")
    no_time()
    cursor = ok(admin.send("POST", "/v1/admin/projects/default/export", {}))["next_cursor"]

    for project, more in (("shop", {}), ("default", {"user": "petr"})):
        reply = admin.send(
            "POST", f"/v1/admin/projects/{project}/export", {"cursor": cursor} | more
        )
        refused(reply, 400, "bad_cursor")


@sqlite_only
@pytest.mark.parametrize("format", ["jsonl", "csv"])
def test_no_reply_outgrows_lambdas_limit(files, admin, format):
    values = [[""] * 87_000] * 3 + ["\0" * 262_000] * 2
    files.load([{"user": "u", "key": f"k{n}", "value": value} for n, value in enumerate(values)])
    cursor, rows = None, 0

    while cursor or not rows:
        body = {"format": format, "cursor": cursor}
        reply = admin.send("POST", "/v1/admin/projects/default/export", body)
        assert len(json.dumps(reply.text)) < 6_000_000
        cursor, rows = reply.json()["next_cursor"], rows + reply.json()["rows"]


@sqlite_only
def test_a_failed_export_leaves_the_old_file(files, ivan, tmp_path, no_time):
    ivan.save("k", "v")
    (folder := tmp_path / "out").mkdir()
    (path := folder / "facts.jsonl").write_text("old")
    no_time()

    def fails_later(route, body):
        if body["cursor"]:
            raise Unavailable("gone")
        return files.post(route, body)

    with pytest.raises(Unavailable):
        export_file(fails_later, path, project="default")
    assert [(found.name, found.read_text()) for found in folder.iterdir()] == [(path.name, "old")]
    assert export_file(files.post, path, project="default") == 1
    assert path.stat().st_mode & 0o777 == 0o600


TEXT = st.text(st.sampled_from("'\"=-,;\t\r\n _x0A\ufeff") | st.characters(codec="utf-8"))


@sqlite_only
@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(TEXT, min_size=1, max_size=8), st.sampled_from(["csv", "xlsx"]))
def test_any_text_survives_a_sheet(files, texts, format):
    file = [
        {"user": text[:20] or "u", "key": f"k{number}", "value": text, "description": text}
        for number, text in enumerate(texts)
    ]
    files.load(file, overwrite=True)

    counts = files.load(files.dump(format=format), overwrite=True, dry_run=True).counts

    assert counts.unchanged == counts.rows >= len(texts)


def test_a_workbooks_cells_have_the_text_format_under_bold_headings():
    file = xlsx.xlsx_piece(xlsx.Archive(), ["a", "b", "c"], [["1", "", "007"]], last=True)

    header, row = openpyxl.load_workbook(io.BytesIO(file)).active

    assert {(cell.number_format, cell.font.b) for cell in header} == {("@", True)}
    assert {(cell.number_format, cell.font.b) for cell in row} == {("@", False)}
