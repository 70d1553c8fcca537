import colorsys
import re

from playwright.sync_api import expect

from tests.console.driver import add, stored
from tests.support.site import ok

LIST = re.compile(r"/facts\?")


def one_of_each(admin, ivan):
    add(admin, "company", "Ромашка", scope="organization")
    add(admin, "Приём_заказов", "с 9 до 18")
    ivan.save("city", "Казань")
    ivan.at("olga").save("city_of_birth", "Тверь")
    ivan.save("topic", "возврат", scope="thread")


def test_the_table_shows_every_scope_newest_first_with_its_owner(visit, admin, ivan):
    one_of_each(admin, ivan)
    ui = visit(locale="ru-RU")
    expect(ui.keys).to_have_text(["topic", "city_of_birth", "city", "Приём_заказов", "company"])
    expect(ui.page.get_by_role("columnheader")).to_contain_text(
        ["Область", "Ключ", "Значение", "Обновлено", "Действия"]
    )
    expect(ui.page.locator(".trail")).to_have_text("Текстовые агентыПамять")
    expect(ui.row("topic").locator(".owner")).to_have_text(["ivan", "chat-1"])
    hues = {"Диалог": 215, "Пользователь": 135, "Проект": 28, "Организация": 268}
    for name, hue in hues.items():
        tag = ui.rows.get_by_text(name, exact=True).first
        colour = re.findall(r"\d+", tag.evaluate("tag => getComputedStyle(tag).color"))
        assert abs(colorsys.rgb_to_hsv(*map(int, colour))[0] * 360 - hue) < 15, name


def test_filters_apply_live_in_the_address_and_reset(visit, admin, ivan):
    one_of_each(admin, ivan)
    ui = visit(locale="ru-RU")
    search = ui.field("Поиск по ключу")
    search.fill("ПРИЕМ")
    search.press("Enter")
    expect(ui.keys).to_have_text(["Приём_заказов"])
    search.fill("cit")
    ui.press("Найти")
    expect(ui.keys).to_have_text(["city_of_birth", "city"])
    ui.field("ID пользователя").fill("olga")
    ui.field("Область").select_option(label="Пользователь")
    expect(ui.keys).to_have_text(["city_of_birth"])

    ui.page.reload()
    expect(ui.keys).to_have_text(["city_of_birth"])
    expect(search).to_have_value("cit")
    ui.page.go_back()
    expect(ui.keys).to_have_text(["city_of_birth", "city"])
    expect(ui.field("ID пользователя")).to_have_value("")

    ui.field("Область").select_option(label="Диалог")
    ui.shows("Ничего не найдено")
    ui.press("Сбросить")
    expect(ui.rows).to_have_count(5)
    expect(search).to_have_value("")
    expect(ui.field("Область")).to_have_value("")
    ui.role("link", "ivan").first.click()
    expect(ui.keys).to_have_text(["topic", "city"])


def test_a_search_that_spans_requests_never_says_nothing_found_early(visit, admin):
    older, newer = add(admin, "needle_1"), add(admin, "needle_2")
    ui = visit()
    expect(ui.rows).to_have_count(2)
    held = []

    def reply(facts, cursor):
        while not held:
            ui.page.wait_for_timeout(10)
        held.pop().fulfill(json={"facts": facts, "next_cursor": cursor})

    # A real search this slow needs a million facts, so its pages are played back.
    ui.page.route(LIST, lambda route: held.append(route))
    ui.go("memory", q="needle")
    for cursor in ("a", "b"):
        reply([], cursor)
        ui.shows("Still searching…")
        expect(ui.page.get_by_text("Nothing found")).to_have_count(0)
    reply([older], "c")
    expect(ui.keys).to_have_text(["needle_1"])
    ui.press("Show more")
    ui.shows("Still searching…")
    reply([newer, older], None)
    expect(ui.keys).to_have_text(["needle_2", "needle_1"])
    ui.shows("2 records")


def test_a_failed_list_says_so_and_can_be_tried_again(visit, admin):
    add(admin, "hours")
    ui = visit()
    expect(ui.rows).to_have_count(1)
    ui.page.route(LIST, lambda route: route.fulfill(status=504, body="timeout"), times=1)
    ui.go("memory", q="hours")
    expect(ui.page.get_by_role("alert")).to_contain_text("HTTP 504")
    expect(ui.page.get_by_text("Nothing found")).to_have_count(0)
    ui.press("Try again")
    expect(ui.keys).to_have_text(["hours"])


def test_deleting_asks_first_and_says_whether_it_can_be_undone(visit, admin, ivan):
    one_of_each(admin, ivan)
    ui = visit(locale="ru-RU")
    ui.press("Удалить: city")
    expect(ui.question).to_contain_text("нельзя отменить")
    ui.confirm("Отмена")
    assert ivan.value("city") == "Казань"
    ui.row("city").click(button="right")
    ui.role("menuitem", "Удалить").click()
    ui.confirm("Удалить")
    expect(ui.row("city")).to_have_count(0)
    assert ivan.value("city") is None

    ui.press("Удалить: company")
    expect(ui.question).to_contain_text("30 дней")
    expect(ui.question).not_to_contain_text("нельзя отменить")
    ui.confirm("Удалить")
    assert "company" not in stored(admin)
    ui.role("link", "Недавно удалённые").click()
    expect(ui.keys).to_have_text(["company"])
    ui.press("Восстановить: company")
    ui.shows("Недавно удалённых записей нет")
    assert ivan.value("company") == "Ромашка"


def test_ticked_rows_are_deleted_together_and_shift_ticks_a_range(visit, admin, ivan):
    one_of_each(admin, ivan)
    ui = visit(locale="ru-RU")
    ui.field("Выбрать: city_of_birth").click()
    ui.field("Выбрать: Приём_заказов").click(modifiers=["Shift"])
    ui.shows("Выбрано: 3")
    ui.press("Удалить выбранные")
    expect(ui.question).to_contain_text("Удалить 3 записи?")
    expect(ui.question).to_contain_text("пользователей и диалогов (2)")
    ui.confirm("Удалить")
    expect(ui.keys).to_have_text(["topic", "company"])
    assert set(stored(admin)) == {"topic", "company"}

    ui.field("Выбрать: topic").click()
    ui.field("Область").select_option(label="Организация")
    expect(ui.keys).to_have_text(["company"])
    expect(ui.button("Удалить выбранные")).to_have_count(0)


def test_many_records_come_by_the_page_and_go_in_batches(visit, admin):
    for number in range(160):
        add(admin, f"key_{number:03}")
    ui = visit()
    for shown in (50, 100):
        expect(ui.rows).to_have_count(shown)
        ui.press("Show more")
    expect(ui.rows).to_have_count(150)
    ui.field("Select all shown").check()
    ui.rows.first.click(button="right")
    ui.role("menuitem", "Delete selected").click()
    ui.confirm("Delete")
    expect(ui.keys).to_have_text([f"key_{number:03}" for number in range(9, -1, -1)])
    assert len(stored(admin)) == 10


def test_history_says_who_changed_what_and_restores(visit, ivan):
    ivan.save("name", "Иван Петров")
    ivan.save("name", "Пётр Петров", description="from the passport")
    ui = visit()
    ui.press("History: name")
    latest, first = (ui.dialog.get_by_role("listitem").nth(at) for at in (0, 1))
    expect(latest).to_contain_text(re.compile(r"Record changed.*\d:\d\d.*Agent bot"))
    expect(latest.locator("del")).to_have_text(["Иван"])
    expect(latest.locator("ins")).to_have_text(["Пётр", "from the passport"])

    ivan.save("name", "Павел")
    ui.press("Restore", first)
    ui.press("Restore")
    expect(ui.question.get_by_role("alert")).to_contain_text("Someone changed this record")
    assert ivan.value("name") == "Павел"
    ui.confirm("Cancel")
    expect(latest).to_contain_text("Павел")
    ui.press("Restore", ui.dialog.get_by_role("listitem").filter(has_text="Record created"))
    ui.confirm("Restore")
    expect(ui.dialog).to_have_count(0)
    expect(ui.row("name")).to_contain_text("Иван Петров")
    assert ivan.value("name") == "Иван Петров"


def test_markup_in_any_field_shows_as_text(visit, admin, bot):
    markup = '<img src=x onerror=alert(1)>"&amp;{n|#?%'
    caller = bot.at(markup, markup)
    caller.save(markup, "before")
    caller.save(markup, markup, description=markup)
    ok(admin.send("POST", "/v1/admin/keys", {"role": "admin", "name": markup}))
    ui = visit()
    injected = ui.page.locator("img[src=x]")
    expect(ui.rows.get_by_text(markup, exact=True)).to_have_count(4)
    ui.role("link", markup).click()
    expect(ui.field("User ID")).to_have_value(markup)
    ui.press(f"Delete: {markup}")
    expect(ui.question.get_by_role("heading")).to_have_text(f"Delete “{markup}”?")
    ui.confirm("Cancel")
    ui.press(f"History: {markup}")
    expect(ui.dialog.locator("ins").first).to_have_text(markup)
    expect(injected).to_have_count(0)
    for page in ("agent-view", "user-data", "keys"):
        ui.go(page, user=markup)
        expect(ui.page.locator("bdi").get_by_text(markup, exact=True).first).to_be_visible()
        expect(injected).to_have_count(0)


def test_a_projects_admin_only_reads_the_organizations_records(visit, site, admin, bot):
    add(admin, "company", scope="organization")
    ui = visit(site.issue(role="admin", project="default").key)
    expect(ui.row("company").get_by_role("button")).to_have_count(2)
    expect(ui.row("company").get_by_role("checkbox")).to_have_count(0)
    ui.press("View: company")
    expect(ui.field("Value")).not_to_be_editable()
    expect(ui.button("Save")).to_have_count(0)
    ui.page.keyboard.press("Escape")
    ui.press("Memory")
    expect(ui.field("Memory scope").locator("option")).to_have_text(["Thread", "User", "Project"])
    ui.go("agent", id="assistant")
    expect(ui.field("Write", ui.field("Access: Organization"))).to_be_disabled()
    ui.go("projects")
    expect(ui.keys).to_have_text(["default"])
    expect(ui.page.get_by_role("main").get_by_role("button")).to_have_count(0)
