"""CSV and XLSX files as people save them."""

import base64
import csv
import io
import random
import re
import struct
import zipfile
from datetime import date, datetime

import pytest

from factkeep import BadInput, TooLarge
from tests.transfer.workbooks import SHEET, as_excel_saves, in_sheet, repacked, workbook

pytestmark = pytest.mark.parametrize("store", ["sqlite"])

CLEAN = 'user,key,value,confidence\nivan,код,007,0.5\nivan,tel,"+7 495, доб. 1",1\n'
either_kind = pytest.mark.parametrize("saved", [workbook, as_excel_saves])


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("\ufeff" + CLEAN.replace("\n", "\r\n"), None),
        (CLEAN.replace("\n", "\r").rstrip(), None),
        (
            'Отчёт "Факты", март;;;\n;;;\nПользователь;КЛЮЧ;Значение *;Уверенность;\n\n'
            "ivan ;код;007;0,5;\n;;;;\nivan;tel;+7 495, доб. 1;100%\n",
            None,
        ),
        ("sep=;\nUser ID;Key;Value;Confidence\nivan;код;007;,5\nivan;tel;+7 495, доб. 1;\n", None),
        ('user, key, value, confidence\nivan, код, 007, 0.5\nivan, tel, "+7 495, доб. 1", 1', None),
        (CLEAN.replace("\nivan,tel", "\nuser,key,value,confidence\nivan,tel"), None),
        (
            "user\tkey\tvalue\tconfidence\nivan\tкод\t007\t0,5\nivan\ttel\t+7 495, доб. 1\n",
            "utf-16",
        ),
        (CLEAN, "windows-1251"),
    ],
)
def test_a_csv_as_people_save_it_gives_the_clean_result(files, text, encoding):
    files.load(text.encode(encoding or "utf-8"), encoding=encoding)

    found = {(r["user"], r["key"], r["value"], r["confidence"]) for r in files.records()}
    assert found == {("ivan", "код", "007", 0.5), ("ivan", "tel", "+7 495, доб. 1", 1.0)}


def test_russian_names_and_written_times_are_understood(files):
    times = ["31.01.2040", "2040/1/31 0:00", "1/31/2040 12:00 AM", "2040-01-31 03:00+03:00"]
    times += ["31 января 2040 г.", "Jan 31, 2040", "31-Jan-2040 00:00"]
    rows = "".join(f"ПРОЕКТ;k{n};[1];json;нет;Эпизодическая;{t}\n" for n, t in enumerate(times))
    files.load("Область;Ключ;Значение;Формат значения;Заблокировано;Тип;Истекает\n" + rows)

    found = [(r["value"], r["locked"], r["memory_type"], r["expires_at"]) for r in files.records()]
    assert found == [([1], False, "episodic", "2040-01-31T00:00:00.000000Z")] * 7


def test_an_apostrophe_is_a_guard_only_in_an_export(files):
    files.load("user,key,value,export_format\nu,typed,'=1,\nu,exported,'=1,1\n")

    assert files.values() == {"typed": "'=1", "exported": "=1"}


@pytest.mark.parametrize(
    ("content", "options", "code", "cause"),
    [
        (CLEAN.encode("cp1251"), {}, "bad_encoding", "not UTF-8 text.*--encoding"),
        (CLEAN.encode("utf-16"), {}, "bad_encoding", "utf-16"),
        (CLEAN, {"encoding": "cp1251"}, "bad_encoding", "would garble"),
        (CLEAN, {"encoding": "zlib"}, "bad_input", "`encoding` should be"),
        (" \n", {}, "empty_file", "empty"),
        ("", {}, "empty_file", "empty"),
        ("name,text\na,b\n", {}, "no_header", "`key` and `value`"),
        ("key,value,Ключ\n", {}, "repeated_column", "Two columns"),
        ("key,value,customer\n", {}, "unknown_columns", "'customer'"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", {}, "old_workbook", "old XLS"),
        (workbook(["key", "value"])[:-200], {}, "bad_file", "cut short"),
        (workbook(["a", "b"]), {}, "no_header", "`key` and `value`"),
        (workbook(["key", "value"]), {"sheet": "Other"}, "no_sheet", "'Sheet'"),
        (
            in_sheet(workbook(["key", "value"]), b"</c>", b"</d>"),
            {},
            "bad_file",
            "sheet 'Sheet' is damaged",
        ),
        (
            repacked(workbook([1]), lambda _, xml: b'<!DOCTYPE a [<!ENTITY b "c">]>' + xml),
            {},
            "bad_file",
            "damaged",
        ),
    ],
    ids=lambda given: given if isinstance(given, str) else "",
)
def test_an_unreadable_file_is_refused_with_its_cause(files, content, options, code, cause):
    with pytest.raises(BadInput, match=cause) as refusal:
        files.load(content, **options)

    assert refusal.value.code == code


def test_an_unknown_column_is_named_and_can_be_left_out(files, admin):
    data = "user,key,value,Заметка\nu,k,v,x\n".encode()

    refusal = admin.send("POST", "/v1/admin/import/read", {"data": base64.b64encode(data).decode()})

    assert refusal.json()["error"]["columns"][3] == {
        "heading": "Заметка",
        "field": None,
        "sample": "x",
    }
    assert files.load(data, ignore=["заметка"]).counts.created == 1
    assert files.load([{"user": "u", "key": "j", "value": 1, "x": 2}], ignore=["x"]).ok


def test_rows_are_numbered_as_a_spreadsheet_shows_them(files):
    text = 'Title\nkey,value\na,"two\nlines"\n\nb,1,5\nc,"Ромашка" ООО\nd,\ne,fine\nf,"open\ng,h\n'

    problems = files.problems(text, scope="project")

    assert list(problems) == [5, 6, 7, 9]
    assert "Column 3" in problems[5] and "double quote" in problems[6]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1251"])
def test_a_batch_may_end_anywhere_in_a_csv(files, small_batches, encoding):
    values = {f"k{n}": f'я{"ю" * (n % 17)}\r\n"{n}";\n' for n in range(150)}
    csv.writer(text := io.StringIO(), delimiter=";").writerows([("key", "value"), *values.items()])
    options = {"scope": "project", "encoding": encoding}

    assert list(files.problems((text.getvalue() + "bad\r\n").encode(encoding), **options)) == [152]
    files.load(text.getvalue().encode(encoding), **options)
    assert files.values() == values


def test_a_quote_that_never_closes_is_refused_by_row(files):
    with pytest.raises(BadInput, match="Row 3"):
        files.load('user,key,value\nu,a,b\nu,c,"d\n' + "u,e,f\n" * 400_000)


def test_a_cell_gives_the_text_that_it_shows(files):
    cells = {
        "007": ("007", "@"),
        "042": (42, "000"),
        "79161234567": (79161234567, "General"),
        "+7 (916) 123-45-67": (9161234567, r"\+\7\ \(000\)\ 000\-00\-00"),
        "(916) 123-4567": (9161234567, r"[<=9999999]###\-####;\(###\)\ ###\-####"),
        "0.3": (0.1 + 0.2, "General"),
        "0.00001": (1e-05, "General"),
        "1234.50": (1234.5, "#,##0.00"),
        "15%": (0.15, "0%"),
        "2030-01-31": (date(2030, 1, 31), "dd.mm.yyyy"),
        "2030-01-31 09:30": (datetime(2030, 1, 31, 9, 30), "dd.mm.yyyy hh:mm"),
        "true": (True, "General"),
    }

    def fill(sheet):
        for text, (value, code) in cells.items():
            sheet.append([None, text, value])
            sheet.cell(sheet.max_row, 3).number_format = code

    files.load(workbook(["Факты"], [], [None, "Ключ", "Значение"], edit=fill), scope="project")

    assert files.values() == {text: text for text in cells}


def test_cells_that_would_be_misread_are_bad_rows(files):
    rows = [["user", "key", "value"], ["u", "a", "=1+1"], ["u", "b", "#N/A"], ["u", "c", "v"]]
    rows += [[None, "d", "v"], [123456789012345678, "e", "v"]]
    file = workbook(*rows, edit=lambda sheet: sheet.merge_cells("A4:A5"))

    problems = files.problems(file, scope="project")

    assert "C2 is a formula" in problems[2] and "#N/A" in problems[3]
    assert "A4:A5 are merged" in problems[4] and "rounded" in problems[6]


def test_every_visible_sheet_with_a_header_is_read(files):
    def add_sheets(sheet):
        for name, value in (("More", "b"), ("Hidden", "c")):
            more = sheet.parent.create_sheet(name)
            more.append(["value", "key"])
            more.append([value, value])
        more.sheet_state = "hidden"
        sheet.parent.create_sheet("Notes", 0).append(["Read me"])

    file = workbook(["key", "value"], ["a", "a"], edit=add_sheets)

    assert [(p.sheet, p.row) for p in files.load(file).problems] == [("More", 2), ("Sheet", 2)]
    files.load(file, scope="project")
    assert files.values() == {"a": "a", "b": "b"}
    assert files.load(file, scope="project", sheet="hidden").counts.created == 1


@either_kind
def test_a_workbook_from_another_writer_is_read(files, saved):
    def restyle(name, xml):
        runs = b"<r><t>ri</t></r><r><rPr><b/></rPr><t>ch</t></r><rPh><t>x</t></rPh>"
        xml = xml.replace(b"<t>plain</t>", runs)
        if name in (SHEET, "xl/sharedStrings.xml"):
            xml = re.sub(rb"<(/?)(\w)", rb"\n<\1x:\2", re.sub(rb' r="\w+"', b"", xml))
            xml = re.sub(rb"\n(</x:[tv]>)", rb"\1", xml).replace(b"xmlns=", b"xmlns:x=")
        return xml

    file = repacked(saved(["key", "value"], ["k", "plain"]), restyle, zipfile.ZIP_STORED)
    files.load(file, scope="project")

    assert files.values() == {"k": "rich"}


@either_kind
def test_a_batch_may_end_anywhere_in_a_workbook(files, small_batches, saved):
    values = {f"k{n}": f"значение {n * 37 % 41}" * 4 for n in range(90)}

    files.load(saved(["key", "value"], *values.items()), scope="project")

    assert files.values() == values


def test_a_workbook_larger_than_a_request_is_read(files):
    noise = random.Random(1)
    values = {
        f"k{n}": base64.b85encode(noise.randbytes(22_500)).decode().strip("=") for n in range(200)
    }
    file = as_excel_saves(["key", "value"], *values.items())
    assert len(file) > 4 * 2**20

    files.load(file, scope="project")

    assert files.values() == values


def test_a_zip_bomb_is_refused_before_it_is_unpacked(files):
    bomb = in_sheet(workbook(["key", "value"]), b"<sheetData>", b"<sheetData>" + b" " * 40_000_000)

    with pytest.raises(TooLarge, match="unpacks to 38 MB"):
        files.load(bomb)

    lying = bytearray(bomb)
    struct.pack_into("<I", lying, bomb.rindex(SHEET.encode()) - 22, 9_000_000)
    with pytest.raises(BadInput, match="damaged"):
        files.load(bytes(lying))
