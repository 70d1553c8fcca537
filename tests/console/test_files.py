import io
import json
import re

import openpyxl
from playwright.sync_api import expect

from tests.console.driver import P, add, stored
from tests.support.site import ok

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


def test_a_file_larger_than_a_request_shows_progress_and_survives_a_stop(visit, admin):
    rows = [{"scope": "project", "key": f"k{n}", "value": f"{n}" + "я" * 50_000} for n in range(50)]
    content = "\n".join(json.dumps(row, ensure_ascii=False) for row in rows).encode()
    ui = visit()
    ui.go("transfer")
    ui.choose_file("large.jsonl", content)
    ui.shows("ready to import")
    held = []

    def hold_once_writing(route):
        if not held and admin.get(f"{P}/facts", limit=1)["facts"]:
            held.append(route)
        else:
            route.continue_()

    ui.page.route(IMPORT, hold_once_writing)
    ui.press("Import 50 records")
    bar = ui.role("progressbar", "Writing records…")
    expect(bar).to_have_attribute("value", re.compile(r"0\.\d"))
    ui.press("Stop")
    ui.shows("Run it again")
    assert not admin.get(f"{P}/facts", q="k49")["facts"]

    ui.page.unroute(IMPORT)
    ui.page.route(IMPORT, lambda route: route.abort(), times=1)
    ui.press("Import 50 records")
    ui.shows("The import is finished.")
    assert values(admin, q="k49") == {"k49": rows[49]["value"]}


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
    backup = ui.download()
    admin.until_done("DELETE", "/v1/admin/projects/shop")
    ui.page.reload()
    ui.choose_file(*backup)
    ui.page.get_by_text("More options", exact=True).click()
    ui.field("This file is a full backup").check()
    ui.press("Import 1 record")
    ui.shows("The import is finished.")
    assert ok(admin.send("GET", "/v1/admin/projects/shop/agents/bot"))["memory_enabled"]
    ui.field("Current project").select_option("shop")
    ui.role("link", "Memory").click()
    expect(ui.row("city")).to_contain_text("Казань")


def test_a_users_export_holds_their_history_and_nobody_elses(visit, ivan):
    ivan.save("city", "Казань")
    ivan.save("city", "Самара")
    ivan.at("olga").save("city", "Тверь")
    ui = visit()
    ui.go("user-data", user="ivan")
    _, content = ui.download()
    assert {json.loads(line).get("value") for line in content.splitlines()} == {"Казань", "Самара"}
