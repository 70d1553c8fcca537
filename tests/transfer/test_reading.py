"""What is read from a file, and what is said about the rest."""

import base64
import gzip
import io
import json
import tracemalloc
from datetime import datetime
from pathlib import Path

import pytest

from factkeep import BadInput
from factkeep.files.number_formats import shown
from factkeep.files.reading import Reader
from factkeep.files.rows import ReadOptions
from tests.support.site import refused
from tests.transfer.workbooks import as_excel_saves, repacked, workbook

WORKBOOKS = Path(__file__).parent / "data" / "workbooks"
CATALOGUE = "Артикул;Наименование;Цена\nA-1;Чайник;1990\nA-2;Утюг;2490\n"


@pytest.fixture
def store():
    return "sqlite"


def records(file):
    batches = Reader(ReadOptions()).batches(io.BytesIO(file))
    return [record for batch in batches for record in json.loads(batch.records)]


@pytest.mark.parametrize(
    ("name", "text"), json.loads((WORKBOOKS / "expected.json").read_bytes()).items()
)
def test_a_workbooks_cell_is_read_as_it_is_shown(name, text):
    assert records((WORKBOOKS / name).read_bytes()) == [{"key": "k", "value": text}]


@pytest.mark.parametrize(
    ("number", "code", "text"),
    [
        (1234.5, '"$"#,##0.00', "$1234.50"),
        (-1234.5, '"$"#,##0.00', "-$1234.50"),
        (1234.5, r"#,##0.00\ [$₽-419]", "1234.50 ₽"),
        (1234567, r'#\ ##0\ "шт."', "1234567 шт."),
        (1234567, r"#\ ###\ ##0", "1234567"),
        (-5, r'_-* #,##0.00\ "₽"_-;\-* #,##0.00\ "₽"_-;_-* "-"??\ "₽"_-;_-@_-', "-5.00 ₽"),
        (0, r'_-* #,##0.00\ "₽"_-;\-* #,##0.00\ "₽"_-;_-* "-"??\ "₽"_-;_-@_-', "- ₽"),
        (-5, "0.00;[Red]0.00", "-5.00"),
        (-5, "0_);(0)", "(5)"),
        (-731, "00000;@", "-00731"),
        (-0.001, "0.00", "0.00"),
        (2.675, "0.00", "2.68"),
        (0.5, "#.##", "0.5"),
        (2, "0.0#", "2.0"),
        (0.125, "0.0%", "12.5%"),
        (15, '0" %"', "15 %"),
        (2.5, 'General" м²"', "2.5 м²"),
        (100, "General", "100"),
        (1500000, '0.0,," млн"', "1.5 млн"),
        (1.5, "# ?/?", "1 1/2"),
        (0.25, "?/8", "2/8"),
        (12345, "0.00E+00", "1.23E+04"),
        (7, ";;;", "7"),
        (47911.6, r"[$-419]d\ mmmm\ yyyy\ \г\.;@", "2031-03-04"),
        (47911.6, r"[$-F800]dddd\,\ mmmm\ dd\,\ yyyy", "2031-03-04"),
        (47911.6, "mmm-yy", "2031-03"),
        (47911.6, "d-mmm", "--03-04"),
        (47911.6, "m/d/yy h:mm AM/PM", "2031-03-04 14:24"),
        (47911.6, "h:mm:ss", "14:24:00"),
        (90.5 / 86_400, "mm:ss.0", "01:30.5"),
        (1.5, "[h]:mm:ss", "36:00:00"),
        (0.0625, "[mm]:ss", "90:00"),
    ],
)
def test_a_number_keeps_what_its_format_shows(number, code, text):
    assert shown(number, code, datetime(1899, 12, 30)) == text


def test_a_strict_open_xml_workbook_is_read():
    def strict(_, xml):
        usual, own = b"http://schemas.openxmlformats.org/", b"http://purl.oclc.org/ooxml/"
        for part in (b"spreadsheetml/2006/main", b"officeDocument/2006/relationships"):
            xml = xml.replace(usual + part, own + part.replace(b"2006/", b""))
        return xml

    file = repacked(as_excel_saves(["key", "value"], ["k", "_x0041_ x005F_"]), strict)

    assert records(file) == [{"key": "k", "value": "_x0041_ x005F_"}]


def test_a_workbooks_texts_are_not_held_in_memory():
    def peak(count):
        file = as_excel_saves(
            ["key", "value"], *([f"k{n}", f"{n} {'я' * 4_000}"] for n in range(count))
        )
        tracemalloc.start()
        rows = sum(len(batch.rows) for batch in Reader(ReadOptions()).batches(io.BytesIO(file)))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert rows == count
        return most

    assert peak(3_600) < 1.3 * peak(1_200)


def test_what_is_left_out_of_a_workbook_is_named(files):
    def add_sheets(sheet):
        for name, rows in (
            ("Второй", [["Ключ", "Значения"], ["b", "b"]]),
            ("Третий", [["c", "c"], ["d", "d"]]),
            ("Скрытый", [["key", "value"], ["e", "e"]]),
            ("Пустой", []),
        ):
            more = sheet.parent.create_sheet(name)
            more.sheet_state = "hidden" if name == "Скрытый" else "visible"
            for row in rows:
                more.append(row)

    file = workbook(["Title"], ["key", "value"], ["a", "a"], edit=add_sheets)
    report = files.load(file, scope="project")

    assert files.values() == {"a": "a", "b": "b"}
    assert [(note.code, note.sheet, note.count) for note in report.notes] == [
        ("above_header", "Sheet", 1),
        ("no_header", "Третий", 2),
        ("hidden_sheet", "Скрытый", 2),
    ]


@pytest.mark.parametrize("user", ["7.91256E+10", "7,91256E+10"])
def test_an_id_that_a_spreadsheet_rounded_is_a_bad_row(files, user):
    assert files.problems(f"user;key;value\n{user};k;v\n")[2].startswith("rounded_id")


def test_a_quote_that_an_inch_mark_closes_is_a_bad_row(files):
    swallowed = 'key,value\nshop,"Ромашка\nhours,9-18\nscreen,27"\n'
    meant = 'key,value\naddress,"Москва,\nул. Ленина, 27"\n'

    assert files.problems(swallowed, scope="project")[2].startswith("open_quote")
    assert [note.code for note in files.load(meant, scope="project").notes] == ["several_lines"]
    assert files.values() == {"address": "Москва,\nул. Ленина, 27"}


def test_a_catalogues_author_is_no_facts_author(files):
    file = "Ключ;Значение;Автор\nisbn-1;Война и мир;Толстой\n"

    with pytest.raises(BadInput, match="unknown: 'Автор'"):
        files.load(file, scope="project")
    files.load(file, scope="project", columns={"автор": "Описание"})

    assert files.records()[0]["description"] == "Толстой"


def test_columns_of_any_name_can_be_mapped(files):
    with pytest.raises(BadInput, match=r"'Артикул', 'Наименование', 'Цена'.*--column"):
        files.load(CATALOGUE, scope="project")
    with pytest.raises(BadInput, match="'price', which is no field"):
        files.load(CATALOGUE, scope="project", columns={"Цена": "price"})

    columns = {"Артикул": "key", "Наименование": "value", "Цена": "value"}
    files.load(CATALOGUE, scope="project", columns=columns)
    files.load(
        [{"sku": "B", "text": "Фен"}], scope="project", columns={"sku": "key", "text": "value"}
    )

    assert files.values() == {
        "A-1": {"Наименование": "Чайник", "Цена": "1990"},
        "A-2": {"Наименование": "Утюг", "Цена": "2490"},
        "B": "Фен",
    }


@pytest.mark.parametrize("first", ["```json", "// facts"])
def test_a_fence_or_a_comment_is_a_line_that_is_not_json(files, first):
    problems = files.problems(first + '\n{"user": "u", "key": "k", "value": 1}\n```\n')

    assert list(problems) == [1, 3] and "not valid JSON" in problems[1]


@pytest.mark.parametrize("other", ['"b"', '"\\u003a"'])
def test_a_name_that_stands_twice_is_a_bad_row(files, other):
    line = f'{{"user": "u", "key": "k", "value": {{"a": 1, "a": {other}}}}}'

    assert "'a' twice" in files.problems(line)[1]


def test_values_full_of_fractions_are_spread_over_requests(files):
    file = [{"user": "u", "key": f"k{n}", "value": [0.5] * 40_000} for n in range(3)]

    assert files.load(file).counts.created == 3


def test_a_long_value_is_previewed_where_it_differs(files):
    files.load([{"user": "u", "key": "k", "value": "a" * 5_000 + "old"}])

    report = files.load([{"user": "u", "key": "k", "value": "a" * 5_000 + "new"}], dry_run=True)

    [shown] = report.changes[0].differences
    assert (shown.old, shown.new) == ("…" + "a" * 40 + "old", "…" + "a" * 40 + "new")


def read(admin, data, **options):
    body = {"data": base64.b64encode(data).decode(), **options}
    return admin.send("POST", "/v1/admin/import/read", body)


def test_the_service_reads_json_lines_in_parts(admin):
    start = b'{"format":2,"type":"project","project":"a"}\n\n'
    first = read(admin, start, last=False).json()

    rest = read(admin, b'{"value":1.10}\n{"type":"end"}\n', position=first["position"]).json()

    assert first["backup"] and rest["batches"][0]["rows"] == [3, 4]
    assert rest["batches"][0]["records"].startswith('[{"value":1.10}')
    refused(read(admin, b"{}\n", position=first["position"]), 400, "incomplete_backup")


def test_a_file_too_large_for_the_service_names_the_command(admin):
    bomb = gzip.compress(b"key,value\n" + b"\n" * 2**26, 1)

    assert "factkeep import" in refused(read(admin, bomb, gzip=True), 413)
    refused(read(admin, b"plain", gzip=True), 400)


@pytest.mark.parametrize(
    "again", ["User,Key,Value", "\ufeffuser,key,value", "Пользователь,Ключ,Значение"]
)
def test_the_header_of_a_joined_file_is_no_fact(again):
    found = records(f"user,key,value\nu,a,1\n{again}\nu,key,value\n".encode())

    assert [(record["user"], record["key"]) for record in found] == [("u", "a"), ("u", "key")]


def test_a_second_table_with_other_columns_is_refused(files):
    problems = files.problems("user,key,value\nu,a,1\n\nkey,user,value\nb,u,2\n")

    assert problems[4].startswith("second_header")


def test_an_open_quote_is_found_in_a_file_typed_with_spaces(files):
    file = 'user, key, value\nu, a, "Монитор\nu, b, Мышь\nu, c, 27"\n'

    assert files.problems(file)[2].startswith("open_quote")


@pytest.mark.parametrize("top", ["~~~\n", "Here is the file:\n\n```jsonl\n"])
def test_what_a_chat_model_puts_above_json_is_named(files, top):
    problems = files.problems(top + '{"user": "u", "key": "k", "value": 1}\n')

    assert problems[1].startswith("bad_json")


@pytest.mark.parametrize("layout", ['{"results": [\n%s,\n%s\n]}', "[%s,\n%s]"])
def test_a_document_with_a_record_on_each_line_is_read(layout):
    file = layout % ('{"key": "a", "value": 1}', '{"key": "b", "value": 2}')

    assert [record["key"] for record in records(file.encode())] == ["a", "b"]


def test_a_mapped_field_named_items_is_a_value(files):
    row = {"sku": "kit", "items": [{"key": "bolt", "value": 2}]}

    files.load([row], scope="project", columns={"sku": "key", "items": "value"})

    assert files.values() == {"kit": row["items"]}
