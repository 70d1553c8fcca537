"""A sign-out, a lost reply or a colleague comes in the middle of a change."""

import pytest
from playwright.sync_api import expect

from factkeep.service.domain.clock import iso
from tests.console.driver import P, add, stored
from tests.console.network import Held
from tests.support.site import ok

KEYS = "/v1/admin/keys"
PHONE = {"width": 375, "height": 700}
UNSAVED_KEY = "There may be a new key that nobody has saved."


def revoke(admin, caller):
    ok(admin.send("DELETE", f"{KEYS}/{caller.get('/v1/admin/me')['id']}"))


def named(admin, name):
    return [key["id"] for key in admin.get(KEYS)["keys"] if key["name"] == name]


@pytest.mark.parametrize(
    ("fate", "said"),
    [("deliver", "It was carried out."), ("lose_reply", "It may have been carried out")],
)
def test_a_sign_out_in_another_tab_says_what_became_of_a_save(visit, site, admin, fate, said):
    add(admin, "diagnosis", "old")
    ui, other = visit(), visit()
    ui.press("Edit: diagnosis")
    ui.field("Value").fill("new")
    save = Held(ui.page, "PATCH", "/facts/")
    ui.press("Save")
    save.sent()
    other.press("Sign out")
    ui.shows("It may have been carried out")
    ui.sign_in(site.issue(role="viewer", project="default").key)
    ui.go("agents")
    expect(ui.keys).to_have_text(["assistant"])

    with ui.page.expect_event(
        "requestfinished" if fate == "deliver" else "requestfailed",
        lambda request: request.method == "PATCH",
    ):
        getattr(save, fate)()

    expect(ui.page.get_by_role("alert")).to_contain_text(said)
    assert "diagnosis" not in ui.page.inner_text("body")
    assert stored(admin)["diagnosis"]["value"] == "new"


def test_a_revoked_key_says_that_the_change_was_not_made(visit, site, admin):
    colleague = site.issue(role="admin")
    ui = visit(colleague.key, locale="ru-RU")
    ui.go("agent", id="assistant")
    expect(ui.role("switch", "Включить память")).to_be_checked()
    revoke(admin, colleague)
    ui.role("switch", "Включить память").click()
    ui.shows("Ваш ключ больше не действует")
    ui.shows("Оно ничего не изменило.")
    assert not ui.violations()
    assert admin.get(f"{P}/agents/assistant")["memory_enabled"]


@pytest.mark.parametrize("ending", ["lost", "cancelled"])
def test_a_key_that_is_asked_for_again_is_the_same_key(visit, site, admin, ending):
    ui = visit()
    ui.go("keys")
    ui.press("New key")
    ui.field("Name").fill("site")
    ui.field("Works for").select_option("7")
    first = Held(ui.page, "POST", "/keys$")
    ui.press("Create")
    if ending == "lost":
        first.lose_reply()
    else:
        first.sent()
        ui.press("Cancel")
    ui.shows("no second key will be made")
    expect(ui.field("Name")).to_be_disabled()
    ui.press("Create")
    key = ui.role("group", "Key").inner_text()
    ui.press("I have saved it")
    if ending == "cancelled":
        with ui.page.expect_response("**/keys"):
            first.deliver()

    assert len(named(admin, "site")) == 1
    assert site.caller(key, "ivan").list()["facts"] == []
    expect(ui.page.locator("dialog, [role=alert]")).to_have_count(0)


def test_a_key_that_nobody_saved_is_reported(visit, admin):
    ui = visit()
    ui.go("keys", agent="assistant")
    slow = Held(ui.page, "POST", "/keys$")
    ui.press("Create")
    slow.sent()
    ui.press("Cancel")
    ui.shows("You stopped waiting")
    ui.press("Cancel")
    ui.shows(UNSAVED_KEY)

    ui.press("New key")
    ui.press("Create")
    shown = ui.role("group", "Key").inner_text()
    slow.deliver()
    expect(ui.page.get_by_text(UNSAVED_KEY)).to_have_count(0)
    expect(ui.role("group", "Key")).to_have_text(shown)
    ui.press("I have saved it")
    expect(ui.role("group", "Key")).not_to_have_text(shown)

    visit().press("Sign out")
    ui.shows("Sign in to the console")
    ui.shows(UNSAVED_KEY)


def test_a_hung_settings_change_is_cancelled_and_tried_again_within_sight(visit, admin):
    ui = visit(viewport=PHONE)
    ui.go("agent", id="assistant")
    hung = Held(ui.page, "PUT", "/agents/")
    ui.field("Thread").uncheck()
    hung.sent()
    ui.field("User").uncheck()
    expect(ui.button("Cancel")).to_be_in_viewport(ratio=1)
    ui.press("Cancel")
    ui.shows("the change may still be made")
    expect(ui.field("Thread")).to_be_in_viewport()
    expect(ui.field("User")).to_be_checked()
    with ui.page.expect_response("**/agents/assistant"):
        hung.deliver()
    expect(ui.field("Thread")).not_to_be_checked()
    assert set(admin.get(f"{P}/agents/assistant")["scopes"]) == {"user", "project", "organization"}

    ui.press("Try again")
    expect(ui.page.get_by_text("Saved", exact=True)).to_be_in_viewport()
    assert set(admin.get(f"{P}/agents/assistant")["scopes"]) == {"project", "organization"}


def test_lists_and_messages_follow_lost_replies_and_colleagues(visit, site, admin):
    site.issue(role="viewer", name="old")
    site.agent("shop")
    ui = visit()

    def lose(method, path, button):
        call = Held(ui.page, method, path)
        ui.press(button)
        call.lose_reply()
        ui.shows("may still be made")

    ui.go("keys")
    ui.press("Revoke: old")
    lose("DELETE", "/keys/", "Revoke")
    ui.confirm("Cancel")
    expect(ui.row("old")).to_have_count(0)

    ui.go("agents")
    ui.press("New agent")
    ui.field("ID").fill(" sales\u00a0")
    lose("PUT", "/agents/sales$", "Create")
    site.agent(agent="theirs")
    ui.field("ID").fill("theirs")
    ui.press("Create")
    expect(ui.dialog.get_by_role("alert")).to_have_text("This ID is taken.")
    ui.press("Cancel")
    expect(ui.keys).to_have_text(["assistant", "sales", "theirs"])

    ui.go("projects")
    ui.press("Delete: shop")
    admin.until_done("DELETE", "/v1/admin/projects/shop")
    ui.field("To confirm, type shop").fill("shop")
    ui.confirm("Delete")
    ui.shows("This project had been deleted already.")


def test_an_expired_key_is_marked_and_does_not_finish_the_setup(visit, site, admin, clock):
    ok(admin.send("DELETE", f"{KEYS}/{named(admin, 'first key')[0]}"))
    clock.advance(-60)
    fields = {"project": "default", "agent": "assistant", "user": "ivan"}
    site.issue(role="agent", expires_at=iso(clock.now + 1), **fields)
    ui = visit()
    expect(ui.page.locator("[aria-current=step]")).to_contain_text("Give it a key")
    ui.go("agent", id="assistant")
    expect(ui.role("region", "Access keys")).to_contain_text("Only for the user ivanExpired")


def test_a_deletion_does_not_go_on_under_the_next_persons_key(visit, site, admin):
    site.agent("shop")
    ui = visit()
    ui.go("projects")
    ui.press("Delete: shop")
    ui.field("To confirm, type shop").fill("shop")
    first_part = Held(ui.page, "DELETE", "/shop$")
    ui.press("Delete")
    first_part.sent()
    visit().press("Sign out")
    ui.sign_in(site.issue(role="admin").key)
    expect(ui.keys).to_have_text(["default", "shop"])

    first_part.sent().fulfill(json={"deleted": 1, "done": False})

    ui.page.wait_for_timeout(300)
    ui.shows("wholly or in part")
    assert not admin.get("/v1/admin/projects/shop")["deleting"]
