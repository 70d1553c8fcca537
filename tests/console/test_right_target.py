"""An action hits the record that is on screen, as it is now."""

import pytest
from playwright.sync_api import expect

from tests.console.driver import P, add, stored
from tests.console.network import Held
from tests.support.site import ok


def double_press(ui, target, pointer):
    """The second press lands on whatever the first has put there."""
    box = target.bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    if pointer == "mouse":
        ui.page.mouse.move(x, y)
    for count in (1, 2):
        if pointer == "mouse":
            ui.page.mouse.down(click_count=count)
            ui.page.mouse.up(click_count=count)
        else:
            ui.page.touchscreen.tap(x, y)
        ui.page.wait_for_timeout(200)


def test_a_tool_never_acts_on_a_user_other_than_the_one_in_the_form(visit, bot):
    ivan, olga = bot.at("ivan"), bot.at("olga")
    ivan.save("city", "Казань")
    olga.save("city", "Тверь")
    ui = visit()
    ui.go("agent-view", agent="bot", user="ivan")
    ui.field("delete_memory").check()
    ui.field("User ID").fill("olga ")
    ui.shows("Press Show")
    expect(ui.button("Call the tool")).to_have_count(0)
    ui.press("Show")
    ui.field("delete_memory").check()
    ui.field("key").fill("city")
    ui.press("Call the tool")
    for part in ("olga", "User", "Тверь"):
        expect(ui.question).to_contain_text(part)
    olga.save("city", "Псков")
    ui.press("Delete")
    expect(ui.question).to_contain_text("Someone changed this record")
    ui.confirm("Cancel")
    ui.press("Call the tool")
    expect(ui.question).to_contain_text("Псков")
    ui.confirm("Delete")
    assert (ivan.value("city"), olga.value("city")) == ("Казань", None)

    ui.go("agent-view", agent="bot", user="ivan")
    ui.field("delete_memory").check()
    ui.field("everything").select_option("true")
    ui.press("Call the tool")
    ui.field("To confirm, type ivan").fill("ivan")
    ui.confirm("Delete")
    assert ivan.value("city") is None


def test_a_stale_row_is_neither_deleted_nor_opened(visit, admin, ivan):
    for key in ("city", "pet", "car", "job"):
        ivan.save(key, "old")
    ui = visit()
    expect(ui.rows).to_have_count(4)
    ivan.save("job", "new job")
    ui.press("Edit: job")
    expect(ui.field("Value")).to_have_value("new job")
    ui.press("Cancel")
    expect(ui.dialog).to_have_count(0)

    ivan.save("city", "Самара")
    ivan.delete("car")
    ui.field("Select all shown").check()
    ui.press("Delete selected")
    ui.press("Delete")
    expect(ui.question).to_contain_text("has just changed")
    expect(ui.question).to_contain_text("Самара")
    ui.shows("Deleted 2 records")
    assert set(stored(admin)) == {"city"}
    ui.confirm("Delete")
    assert not stored(admin)


def test_a_colleagues_new_project_is_found_and_cannot_be_created_again(visit, site, admin):
    ui = visit()
    ui.go("projects")
    ui.press("New project")
    ok(admin.send("PUT", "/v1/admin/projects/shop", {}))
    ui.field("ID").fill("shop")
    ui.press("Create")
    expect(ui.dialog.get_by_role("alert")).to_have_text("This ID is taken.")
    ui.press("Cancel")
    site.agent("bank").save("rate", "7%", scope="project")
    ui.go("memory", project="bank")
    expect(ui.keys).to_have_text(["rate"])


@pytest.mark.parametrize("pointer", ["mouse", "finger"])
def test_a_double_press_acts_once(visit, admin, ivan, pointer):
    for key in ("one", "two"):
        ok(admin.send("DELETE", f"{P}/facts/{add(admin, key)['id']}"))
    ivan.save("city", "Казань")
    ui = visit(has_touch=pointer == "finger")
    ui.go("deleted")
    double_press(ui, ui.button("Restore: two"), pointer)
    expect(ui.keys).to_have_text(["one"])

    # The confirmation's button is moved to where the row's button is, as on a small screen.
    ui.go("memory")
    ui.page.wait_for_timeout(600)
    ui.page.evaluate(
        """() => { const sheet = new CSSStyleSheet();
        sheet.replaceSync("dialog { animation: none !important }"
          + "dialog [type=submit] { position: fixed; inset: 0; z-index: 9 }");
        document.adoptedStyleSheets = [sheet]; }"""
    )
    double_press(ui, ui.button("Delete: city"), pointer)
    expect(ui.question).to_be_visible()
    assert set(stored(admin)) == {"two", "city"}


def test_a_new_key_survives_a_second_enter_and_escape(visit):
    ui = visit()
    ui.go("keys")
    ui.press("New key")
    expect(ui.button("Create")).to_be_enabled()
    ui.field("Name").press("Enter")
    expect(ui.role("group", "Key")).to_be_visible()
    for key in ("Enter", "Enter", "Escape", "Escape", "Escape"):
        ui.page.keyboard.press(key)
    ui.page.evaluate("document.activeElement.blur()")
    for _ in range(3):
        ui.page.keyboard.press("Escape")
    expect(ui.role("group", "Key")).to_be_visible()


def test_a_pasted_id_loses_its_spaces_and_erasing_nobody_says_so(visit, admin, bot):
    ui = visit()
    ui.press("Memory")
    ui.field("Memory scope").select_option("user")
    for label, text in {"Key": "city", "User ID": "ivan\u00a0 ", "Value": "Казань"}.items():
        ui.field(label).fill(text)
    ui.press("Add")
    expect(ui.keys).to_have_text(["city"])
    assert bot.at("ivan").value("city") == "Казань"
    ui.go("keys", agent="bot")
    ui.field("User ID").fill(" ivan")
    ui.press("Create")
    ui.press("I have saved it")
    assert "ivan" in [key["user"] for key in admin.get("/v1/admin/keys")["keys"]]

    def search(user):
        ui.field("User ID").fill(user)
        ui.press("Search")

    def erase(user):
        ui.press("Erase this user")
        ui.field(f"To confirm, type {user}").fill(user)
        ui.confirm("Erase")

    ui.go("user-data")
    search("iwan")
    erase("iwan")
    ui.shows("Nothing was erased")
    search("ivan ")
    ui.shows("Records in this project: 1.")
    bot.at("ivan").save("pet", "кот")
    ui.press("Search")
    ui.shows("Records in this project: 2.")
    erase("ivan")
    ui.shows("Keys revoked: 1.")
    assert not stored(admin)

    bot.at("olga ").save("city", "Тверь")
    search("olga ")
    ui.shows("This ID has a space")
    erase("olga")
    assert not stored(admin)


@pytest.mark.parametrize(
    ("user", "outcome"), [("ivan", "The user is erased."), ("iwan", "Nothing was erased")]
)
def test_an_erasure_that_is_tried_again_says_whether_there_was_a_user(visit, ivan, user, outcome):
    ivan.save("city", "Казань")
    ui = visit()
    ui.go("user-data", user=user)
    ui.shows("Records in this project: 1." if user == "ivan" else "has no records of this user")
    ui.press("Erase this user")
    ui.field(f"To confirm, type {user}").fill(user)
    held = Held(ui.page, "POST", "/erase$")
    ui.press("Erase")
    held.lose_reply()
    ui.shows("may still be made")

    ui.confirm("Erase")

    ui.shows(outcome)
