import io
import json
import random
import re
from pathlib import Path

import openpyxl
import pytest
from playwright.sync_api import expect

from factkeep.files import reading
from tests.console.driver import add, stored
from tests.console.network import Held
from tests.support.site import ok
from tests.support.stores import hold_indexes_back
from tests.transfer.workbooks import as_excel_saves, workbook

IMPORT = re.compile(r"/import$")


def values(admin, **filters):
    return {key: fact["value"] for key, fact in stored(admin, **filters).items()}


def test_a_file_is_checked_first_and_overwrites_only_when_told(visit, admin):
    add(admin, "телефон", "старый")
    ui = visit(locale="ru-RU")
    ui.role("link", "Импорт и экспорт").click()
    good = "\ufeffБаза знаний;;\nКлюч;Значение;Область\nкод;007;Проект\nтелефон;+7 495;Проект\n"
    ui.choose_file("база.csv", f"{good}код;008;Проект\n;;\nчасы;9;\n".encode())
    ui.shows("Нужно исправить 2 строки. Ничего не записано.")
    expect(ui.role("group", "Строки с ошибками").locator("td")).to_contain_text(
        ["5", "уже есть в строке 3", "7", "Не указана область"]
    )
    expect(ui.page.get_by_role("button", name="Импортировать")).to_have_count(0)

    ui.choose_file("база.csv", f"{good}часы;9;\n".encode())
    ui.field("Область, если не указана в строке").select_option(label="Проект")
    ui.shows("Файл готов к импорту")
    assert values(admin) == {"телефон": "старый"}
    ui.press("Импортировать 2 записи")
    ui.shows("Импорт завершён.")
    assert values(admin) == {"телефон": "старый", "код": "007", "часы": "9"}
    ui.field("Перезаписывать существующие записи").check()
    ui.press("Импортировать 1 запись")
    ui.shows("Импорт завершён.")
    assert values(admin)["телефон"] == "+7 495"


def test_another_encoding_and_unknown_columns_are_named_and_can_be_settled(visit, admin):
    ui = visit()
    ui.go("transfer")
    content = "Ключ;Значение;Область;Отдел\nгород;Казань;Проект;Склад\n"
    ui.choose_file("old.csv", content.encode("cp1251"))
    expect(ui.page.get_by_role("alert")).to_contain_text("not in the chosen encoding")
    ui.field("Encoding").select_option(label="Windows-1251")
    ui.press("Skip these columns: Отдел")
    ui.press("Import 1 record")
    ui.shows("The import is finished.")
    assert values(admin) == {"город": "Казань"}


def test_columns_are_mapped_and_the_options_outlast_a_mended_file(visit, admin):
    ui = visit(locale="ru-RU")
    ui.go("transfer")
    catalogue = "Артикул;Наименование;Цена\nA-1;Чайник;1990 ₽\n"
    ui.choose_file("каталог.csv", f"{catalogue};Утюг;5\n".encode())
    ui.shows("В файле нет столбцов «Ключ» и «Значение»")
    for heading, field in (("Артикул", "Ключ"), ("Цена", "Значение"), ("Наименование", "Описание")):
        ui.field(f"Столбец «{heading}»").select_option(label=field)
    ui.field("Область, если не указана в строке").select_option(label="Проект")
    ui.shows("Не указан ключ.")

    ui.choose_file("каталог.csv", catalogue.encode())
    expect(ui.role("group", "Новые записи, как они прочитаны")).to_contain_text("1990 ₽")
    assert not ui.violations()
    ui.press("Импортировать 1 запись")
    ui.shows("Импорт завершён.")
    assert values(admin) == {"A-1": "1990 ₽"}


def test_errors_and_skipped_rows_name_their_sheet(visit):
    def add_notes(sheet):
        sheet.title = "Цены"
        sheet.parent.create_sheet("Заметки").append(["a", "b"])

    ui = visit(locale="ru-RU")
    ui.go("transfer")
    rows = [["user", "key", "value", "confidence"], ["u", "k", "v", 7]]
    ui.choose_file("book.xlsx", workbook(*rows, edit=add_notes))

    expect(ui.role("group", "Строки с ошибками").locator("td")).to_contain_text(
        ["Цены", "Поле «Уверенность» заполнено неверно. Укажите число от 0 до 1."]
    )
    ui.shows("Лист «Заметки» пропущен")


@pytest.mark.parametrize("store", ["sqlite", "dynamodb"])
def test_an_edited_export_shows_old_beside_new_and_leaves_later_changes(
    visit, ivan, table, monkeypatch
):
    hold_indexes_back(table, monkeypatch)
    for key, value in (("tea", "green"), ("city", "Москва"), ("pet", "кот")):
        ivan.save(key, value)
    ui = visit()
    ui.go("transfer")
    ui.field("Format").select_option("csv")
    name, content = ui.download()
    ivan.save("city", "Казань")
    ivan.delete("pet")

    ui.choose_file(name, content.replace(b"green", b"black"))
    ui.field("Overwrite existing records").check()
    expect(ui.role("group", "Will be overwritten").locator("td")).to_contain_text(
        ["tea", "green", "black"]
    )
    expect(ui.row("city")).to_contain_text(re.compile("Казань.*Москва"))
    expect(ui.row("pet")).to_contain_text("No longer exists")
    assert not ui.violations()
    ui.press("Import 1 record")
    ui.shows("The import is finished.")
    assert [ivan.value(key) for key in ("tea", "city", "pet")] == ["black", "Казань", None]

    ui.field("Also write the rows whose record has changed or gone since the export").check()
    ui.press("Import 2 records")
    ui.shows("The import is finished.")
    assert [ivan.value(key) for key in ("city", "pet")] == ["Москва", "кот"]


def test_json_lines_larger_than_a_request_keep_their_numbers_and_row_numbers(visit, admin):
    noise = random.Random(1)
    rows = [
        {"user": "u", "key": f"k{n}", "value": noise.randbytes(100_000).hex()} for n in range(50)
    ]
    content = "".join(json.dumps(row) + "\n" for row in rows)
    content += '{"user": "u", "key": "exact", "value": 1.10}\n'
    ui = visit()
    ui.go("transfer")

    ui.choose_file("large.jsonl", f'{content}{{"user": "u", "key": "k0", "value": 1}}'.encode())
    expect(ui.role("group", "Rows with errors").locator("td")).to_contain_text(["52", "in row 1."])
    ui.choose_file("large.jsonl", content.encode())
    ui.press("Import 51 records")

    ui.shows("The import is finished.")
    assert stored(admin, q="exact")["exact"]["value_json"] == "1.10"


def test_a_sheet_past_the_limit_names_the_command(visit):
    ui = visit()
    ui.go("transfer")
    ui.choose_file("big.xlsx", as_excel_saves(["key"]) + random.Random(1).randbytes(4_500_000))

    ui.shows("factkeep import big.xlsx --project default")


@pytest.mark.parametrize("ending", ["stop", "lost reply"])
def test_an_interrupted_import_says_what_is_written_and_goes_on(visit, admin, monkeypatch, ending):
    monkeypatch.setattr(reading, "BATCH_ROWS", 10)
    ui = visit()
    ui.go("transfer")
    ui.choose_file(
        "a.csv", ("user,key,value\n" + "".join(f"u,k{n},v\n" for n in range(35))).encode()
    )
    ui.shows("Nothing is written yet")
    sent = []

    def lose_replies_after_the_first(route):
        sent.append(reply := route.fetch())
        if len(sent) == 1:
            route.fulfill(response=reply)
        elif ending == "lost reply":
            route.abort()

    ui.page.route(IMPORT, lose_replies_after_the_first)
    ui.press("Import 35 records")
    if ending == "stop":
        while len(sent) < 2:
            ui.page.wait_for_timeout(20)
        ui.press("Stop")
    ui.shows("Records written so far: 10, and perhaps more")
    expect(ui.page.locator("body")).not_to_contain_text("Nothing is written yet")
    assert len(values(admin)) == 20

    ui.page.unroute(IMPORT)
    ui.press("Continue the import")
    ui.shows("The import is finished.")
    assert len(values(admin)) == 35


def test_leaving_the_page_asks_first_and_says_that_the_import_stopped(visit, admin, monkeypatch):
    monkeypatch.setattr(reading, "BATCH_ROWS", 10)
    ui = visit()
    ui.go("transfer")
    ui.choose_file(
        "a.csv", ("user,key,value\n" + "".join(f"u,k{n},v\n" for n in range(35))).encode()
    )
    ui.shows("Nothing is written yet")
    sent = []

    def hold_the_second(route):
        sent.append(route)
        if len(sent) == 1:
            route.fallback()

    ui.page.route(IMPORT, hold_the_second)
    ui.press("Import 35 records")
    while len(sent) < 2:
        ui.page.wait_for_timeout(20)
    ui.page.once("dialog", lambda dialog: dialog.dismiss())
    ui.press("Sign out")
    ui.shows("Writing records")
    ui.page.once("dialog", lambda dialog: dialog.accept())
    ui.role("link", "Memory").click()

    ui.shows("The import of “a.csv” stopped when its page was left.")
    ui.shows("Records written so far: 10, and perhaps more")
    assert len(values(admin)) == 10


@pytest.mark.parametrize("cause", ["sign-out", "revocation"])
def test_an_import_that_ends_with_its_session_says_how_far_it_got(
    visit, site, admin, monkeypatch, cause
):
    monkeypatch.setattr(reading, "BATCH_ROWS", 10)
    key = admin.post("/v1/admin/keys", {"role": "admin"})
    ui = visit(key["key"])
    ui.go("transfer")
    rows = "".join(f"u,k{n},v\n" for n in range(35))
    ui.choose_file("patients.csv", f"user,key,value\n{rows}".encode())
    ui.shows("Nothing is written yet")
    # The later route is asked first.
    second, first = (Held(ui.page, "POST", "/import$") for _ in range(2))
    ui.press("Import 35 records")
    first.deliver()
    second.sent()

    if cause == "sign-out":
        visit().press("Sign out")
    else:
        admin.send("DELETE", f"/v1/admin/keys/{key['id']}")
        second.deliver()

    ui.shows("The import stopped when you were signed out.")
    ui.shows("Records written so far: 10")
    assert "patients" not in ui.page.inner_text("body")
    assert len(values(admin)) == 10


def test_mem0s_export_is_imported(visit, admin, clock):
    clock.now = max(clock.now, 1_800_000_000)
    ui = visit()
    ui.go("transfer")
    ui.choose_file(
        "mem0.json", (Path(__file__).parents[1] / "transfer/data/mem0.json").read_bytes()
    )
    ui.press("Import 4 records")
    ui.shows("The import is finished.")
    assert "Name is Ivan Petrov" in values(admin, user="ivan").values()


def test_a_workbook_goes_out_and_comes_back_into_another_project(visit, site, admin, ivan):
    ivan.save("formula", "=1+1")
    ivan.save("код", "007", scope="project")
    site.agent("copy")
    ui = visit()
    ui.go("transfer")
    name, content = ui.download()
    ui.shows("Exported 2 rows.")
    cells = [cell for row in openpyxl.load_workbook(io.BytesIO(content)).active for cell in row]
    assert name.endswith(".xlsx")
    assert {("=1+1", "s"), ("007", "s")} <= {(cell.value, cell.data_type) for cell in cells}

    ui.field("Current project").select_option("copy")
    ui.choose_file(name, content)
    ui.press("Import 2 records")
    ui.role("link", "Show the records").click()
    expect(ui.row("formula")).to_contain_text("=1+1")
    expect(ui.row("код")).to_contain_text("007")


def test_a_full_backup_brings_back_a_deleted_project(visit, site, admin):
    site.agent("shop").at("ivan").save("city", "Казань")
    ui = visit()
    ui.go("transfer")
    ui.field("What to export").select_option("everything")
    ui.shows("A backup leaves out keys, history")
    backup = ui.download()
    admin.until_done("DELETE", "/v1/admin/projects/shop")
    ui.page.reload()
    ui.choose_file(*backup)
    expect(ui.page.locator(".figures")).to_have_text(
        re.compile(r"New\s*1\s*Projects\s*1\s*Agents\s*1")
    )
    ui.press("Import 1 record")
    ui.shows("The import is finished.")
    assert ok(admin.send("GET", "/v1/admin/projects/shop/agents/bot"))["memory_enabled"]
    ui.field("Current project").select_option("shop")
    ui.role("link", "Memory").click()
    expect(ui.row("city")).to_contain_text("Казань")


def test_messages_that_are_left_out_are_counted(visit):
    message = {"type": "message", "user": "u", "thread": "t", "id": "1", "role": "user"}
    message |= {"content": "Hello", "expires_at": "2020-01-01T00:00:00Z"}
    ui = visit()
    ui.go("transfer")

    ui.choose_file("talk.jsonl", json.dumps(message).encode())

    expect(ui.page.locator(".figures")).to_have_text(re.compile(r"Messages left out.*1"))


def test_a_users_export_holds_their_history_and_nobody_elses(visit, ivan):
    ivan.save("city", "Казань")
    ivan.save("city", "Самара")
    ivan.at("olga").save("city", "Тверь")
    ui = visit()
    ui.go("user-data", user="ivan")
    name, content = ui.download()
    assert name.startswith("factkeep-default-user-ivan-")
    assert {json.loads(line).get("value") for line in content.splitlines()} == {"Казань", "Самара"}
