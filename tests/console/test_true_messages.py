"""What the console says is what happened, on a bad connection too."""

import json
import re

from playwright.sync_api import expect

from tests.console.driver import P, add, stored
from tests.console.network import Held
from tests.support.site import ok


def edit(admin, fact, **fields):
    return ok(admin.send("PATCH", f"{P}/facts/{fact['id']}", fields))


def test_an_old_lock_or_expiry_comes_back_only_when_it_is_ticked(visit, admin):
    edit(admin, add(admin, "rule", locked=False), locked=True)
    edit(
        admin,
        add(admin, "offer", "old", ttl_seconds=3600),
        value="new",
        ttl_seconds=0,
        locked=False,
    )
    ui = visit()
    ui.press("History: rule")
    ui.press("Restore")
    expect(ui.button("Restore")).to_be_disabled()
    ui.field("Unlock it, so that agents can change it").check()
    ui.confirm("Restore")
    expect(ui.dialog).to_have_count(0)
    assert not stored(admin)["rule"]["locked"]

    ui.press("History: offer")
    ui.press("Restore")
    expect(ui.question).to_contain_text("Let it expire on")
    expect(ui.field("Lock it again")).not_to_be_checked()
    ui.confirm("Restore")
    offer = stored(admin)["offer"]
    assert (offer["value"], offer["expires_at"], offer["locked"]) == ("old", None, False)


def test_a_slow_save_is_never_called_unsaved_and_closes_no_other_editor(visit, admin):
    add(admin, "hours", "9 to 18")
    add(admin, "phone", "123")
    ui = visit()
    ui.press("Edit: hours")
    ui.field("Value").fill("10 to 19")
    save = Held(ui.page, "PATCH", "/facts/")
    ui.press("Save")
    ui.press("Cancel")
    ui.shows("the change may still be made")
    ui.press("Cancel")
    expect(ui.question).to_contain_text("cannot be called back")
    ui.confirm("Close anyway")
    expect(ui.dialog).to_have_count(0)
    ui.press("Edit: phone")
    ui.field("Value").fill("456")
    save.deliver()
    ui.shows("Saved “hours”")
    expect(ui.field("Value")).to_have_value("456")

    save = Held(ui.page, "PATCH", "/facts/")
    ui.press("Save")
    ui.field("Value").fill("456, ask for Olga")
    save.deliver()
    ui.shows("Saved “phone”")
    ui.press("Save")
    expect(ui.dialog).to_have_count(0)
    assert stored(admin)["phone"]["value"] == "456, ask for Olga"


def test_a_hung_request_times_out_and_a_retry_after_a_lost_reply_succeeds(visit, admin):
    ui = visit(locale="en-GB")
    ui.page.clock.install()
    ui.press("Memory")
    ui.field("Key").fill("hours")
    hung = Held(ui.page, "POST", "/facts$")
    ui.press("Add")
    hung.sent()
    ui.page.clock.fast_forward(36_000)
    ui.shows("did not answer in time")

    def retry_after_lost_reply(method, path, button):
        call = Held(ui.page, method, path)
        ui.press(button)
        call.lose_reply()
        ui.shows("cannot be reached")
        ui.press(button)
        expect(ui.page.locator("dialog")).to_have_count(0)

    retry_after_lost_reply("POST", "/facts$", "Add")
    ui.press("Edit: hours")
    ui.field("Value").fill("closed")
    retry_after_lost_reply("PATCH", "/facts/", "Save")
    history = admin.get(f"{P}/facts/{stored(admin)['hours']['id']}/history")["revisions"]
    assert [revision["value"] for revision in history] == ["closed", ""]
    ui.press("Delete: hours")
    retry_after_lost_reply("POST", "/facts/delete", "Delete")
    ui.shows("Deleted 1 record")
    ui.go("projects")
    ui.press("New project")
    ui.field("ID").fill("shop")
    retry_after_lost_reply("PUT", "/shop$", "Create")


def test_a_failure_is_seen_after_its_page_is_left_and_far_down_a_list(visit, admin):
    for number in range(25):
        ok(admin.send("DELETE", f"{P}/facts/{add(admin, f'key_{number}')['id']}"))
    ui = visit()
    ui.go("agent", id="assistant")
    change = Held(ui.page, "PUT", "/agents/")
    ui.role("switch", "Enable memory").click()
    change.sent()
    ui.go("deleted")
    expect(ui.rows).to_have_count(25)
    change.refuse(429, "busy")
    failure = ui.page.get_by_role("alert")
    expect(failure).to_contain_text("This did not go through: Settings of the agent “assistant”")
    ui.press("Close: Settings of the agent “assistant”")

    add(admin, "key_0", "made again")
    ui.press("Restore: key_0")
    expect(failure).to_contain_text("Someone changed this record")
    expect(failure).to_be_in_viewport(ratio=1)


def test_signing_out_ends_every_tab_even_one_that_slept(visit, site):
    first, second, asleep = visit(), visit(), visit()
    asleep.page.goto(f"{site.url}/health")
    first.press("Sign out")
    second.shows("Sign in to the console")
    asleep.page.goto(site.url)
    asleep.shows("Sign in to the console")
    for ui in (second, asleep):
        assert site.admin.key not in ui.page.evaluate("JSON.stringify(sessionStorage)")


def test_each_error_stands_at_its_field_in_russian(visit, admin):
    ui = visit(locale="ru-RU")
    ui.press("Память")
    ui.field("Область памяти").select_option("user")
    ui.dialog.locator("summary").click()
    good = {"Ключ": "город", "ID пользователя": "ivan", "Уверенность": "1"}
    mistakes = [
        ("Ключ", "  ", "Заполните"),
        ("Ключ", "я" * 201, "Не больше 200 символов"),
        ("Ключ", "a\tb", "табуляцию"),
        ("ID пользователя", "я" * 129, "256 байт"),
        ("Описание", "я" * 2001, "Не больше 2.000 символов"),
        ("Значение", "я" * 132_000, "262.144 байт"),
        ("Уверенность", "7", "не больше 1"),
        ("Истекает", "2020-01-01T10:00", "уже прошло"),
    ]
    for label, text in good.items():
        ui.field(label).fill(text)
    for label, text, complaint in mistakes:
        ui.field(label).fill(text)
        ui.press("Добавить")
        expect(ui.field(label)).to_have_accessible_description(re.compile(complaint))
        expect(ui.field(label)).to_be_focused()
        expect(ui.dialog.get_by_role("alert")).to_have_count(1)
        assert not re.search("[a-z]", ui.dialog.get_by_role("alert").inner_text())
        ui.field(label).fill(good.get(label, ""))
    ui.field("JSON").check()
    ui.field("Значение").fill('{"a": {"b": 1, "\\u0062": 2}}')
    ui.shows("имя повторяется дважды")
    expect(ui.button("Добавить")).to_be_disabled()
    assert not stored(admin)


def test_a_conflict_marks_what_differs_and_keeps_the_agents_other_fields(visit, ivan):
    card = {"city": "Kazan", "floor": 3, "id": 10**22, "tags": ["a"], "old": True}
    ivan.save("card", card)
    ui = visit()
    ui.press("Edit: card")
    mine = card | {"city": "Moscow", "tags": ["a", "mine"]}
    ui.field("Value").fill(json.dumps(mine))
    ivan.save("card", {"city": "Kazan", "floor": 7, "id": 10**22, "tags": ["a", "theirs"]})
    ui.press("Save")
    expect(ui.role("group", "Saved version").locator("del")).to_contain_text(['"Kazan"'])
    expect(ui.role("group", "Your version").locator("ins")).to_contain_text(['"Moscow"', '"mine"'])
    ui.press("Save")
    expect(ui.dialog).to_have_count(0)
    merged = {"city": "Moscow", "floor": 7, "id": 10**22, "tags": ["a", "mine", "theirs"]}
    assert ivan.value("card") == merged


def test_history_tells_unnamed_keys_apart_and_names_the_agents_user(visit, site, admin, ivan):
    ivan.save("hours", "by the agent", scope="project")
    keys = [admin.post("/v1/admin/keys", {"role": "admin"}) for _ in range(2)]
    for key in keys:
        edit(site.caller(key["key"]), stored(admin)["hours"], value=key["created_at"])
    ui = visit()
    ui.press("History: hours")
    authors = [f"Admin, key {key['id'][:8]}" for key in reversed(keys)] + ["Agent bot, for ivan"]
    expect(ui.dialog.get_by_role("listitem")).to_contain_text(authors)


def test_saving_keeps_the_place_the_filters_the_line_ends_and_the_back_button(visit, admin):
    add(admin, "key_first", "one\r\ntwo\nthree\r\n")
    for number in range(30):
        add(admin, f"key_{number}")
    ui = visit()
    ui.go("agents")
    ui.go("memory", q="key_")
    ui.press("Edit: key_first")
    position = ui.page.evaluate("scrollY")
    assert position > 500
    ui.field("Value").fill("zero\none\ntwo\nthree\n")
    ui.dialog.locator("summary").click()
    ui.field("Date of the event").fill("2026-05-09")
    ui.press("Save")
    expect(ui.dialog).to_have_count(0)
    expect(ui.rows.last).to_contain_text("zero")
    expect(ui.button("Edit: key_first")).to_be_focused()
    assert abs(ui.page.evaluate("scrollY") - position) < 60
    fact = stored(admin)["key_first"]
    assert fact["value"] == "zero\r\none\r\ntwo\nthree\r\n"
    assert fact["happened_at"] == "2026-05-09T00:00:00.000000Z"

    ui.press("Memory")
    ui.field("Key").fill("other")
    ui.press("Add")
    ui.shows("Your filters hide it")
    expect(ui.rows).to_have_count(31)
    ui.page.go_back()
    expect(ui.role("heading", "Agents")).to_be_visible()
