from playwright.sync_api import expect

from tests.console.driver import P, add, stored
from tests.support.site import ok, refused


def settings_of(ui, admin, agent):
    expect(ui.page.get_by_role("status").filter(has_text="Сохранено")).to_be_visible()
    return admin.get(f"{P}/agents/{agent}")


def test_an_agents_memory_is_set_in_its_right_panel(visit, admin):
    ui = visit(locale="ru-RU")
    ui.role("link", "Агенты").click()
    ui.press("Новый агент")
    ui.field("ID").fill("assistant")
    expect(ui.button("Создать")).to_be_disabled()
    ui.field("ID").fill("sales")
    ui.press("Создать")
    switch = ui.role("switch", "Включить память")
    expect(switch).not_to_be_checked()
    switch.check()
    expect(ui.field("Диалог")).to_be_checked()
    assert settings_of(ui, admin, "sales")["scopes"] == {"thread": "write"}

    for scope in ("Пользователь", "Проект", "Организация"):
        ui.field(scope).check()
    ui.field("Чтение", ui.field("Доступ: Проект")).check()
    ui.field("Хранить новые записи диалога").select_option(label="7 дней")
    saved = settings_of(ui, admin, "sales")
    assert saved["thread_ttl_seconds"] == 7 * 86400
    assert saved["scopes"] == {
        "thread": "write",
        "user": "write",
        "project": "read",
        "organization": "read",
    }
    ui.field("Хранить новые записи диалога").select_option(label="Пока не удалят")
    assert not settings_of(ui, admin, "sales")["thread_ttl_seconds"]
    ok(admin.send("PUT", f"{P}/agents/sales", {"scopes": {"thread": "write", "user": "read"}}))
    ui.field("Диалог").uncheck()
    assert settings_of(ui, admin, "sales")["scopes"] == {"user": "read"}
    expect(ui.field("Организация")).not_to_be_checked()

    ui.page.context.set_offline(True)
    switch.click()
    ui.shows("Нет связи")
    expect(switch).to_be_checked()
    ui.page.context.set_offline(False)
    ui.page.get_by_text("Долгосрочная память").click()
    expect(switch).to_be_hidden()

    ui.press("Удалить")
    ui.confirm("Удалить")
    expect(ui.keys).to_have_text(["assistant"])


def test_the_agents_view_shows_its_facts_context_and_instructions(visit, admin, ivan):
    add(admin, "account", '{"id":12345678901234567890,"value":[1.0]}', value_format="json")
    ivan.save("city", "живёт в Москве")
    ivan.at("olga").save("secret", "only for Olga")
    ui = visit()
    ui.role("link", "What the agent sees").click()
    ui.field("Agent").select_option("bot")
    facts = ui.role("region", "Facts")
    expect(facts.locator(".key")).to_have_text(["account"])
    expect(facts).to_contain_text('{"id": 12345678901234567890, "value": [1.0]}')
    ui.field("User ID").fill("ivan")
    ui.press("Show")
    expect(facts.locator(".key")).to_have_text(["city", "account"])
    caller = ivan.at("ivan")
    instructions = caller.get("/v1/tools", format="anthropic")["instructions"]
    expect(ui.role("group", "Instructions")).to_have_text(instructions)
    expect(ui.role("group", "Context block")).to_have_text(caller.post("/v1/context", {})["text"])

    ui.field("Search by content").fill("москва")
    ui.page.keyboard.press("Enter")
    expect(facts.locator(".key")).to_have_text(["city"])
    expect(facts).to_contain_text("matched words only")


def test_a_tool_can_be_tried_as_the_agent(visit, site, admin):
    add(admin, "rule", "be kind")
    ui = visit()
    ui.go("agent-view", agent="assistant", user="иван#1")
    ui.field("save_memory").check()
    ui.field("key").fill("count")
    ui.field("value").fill("12345678901234567890")
    ui.field("value_format").select_option("json")
    ui.press("Call the tool")
    expect(ui.role("group", "Reply")).to_contain_text('"value": 12345678901234567890')
    expect(ui.role("region", "Facts").locator(".key")).to_have_text(["count", "rule"])
    assert stored(admin)["count"]["user"] == "иван#1"

    ui.field("delete_memory").check()
    ui.field("key").fill("count")
    ui.press("Call the tool")
    ui.confirm("Delete")
    expect(ui.role("group", "Reply")).to_contain_text('"deleted": true')
    assert set(stored(admin)) == {"rule"}

    site.agent(agent="mute", memory_enabled=False)
    ui.go("agent-view", agent="mute")
    ui.page.reload()
    ui.shows("Memory is off")


def test_a_key_is_shown_once_and_works_until_it_is_revoked(visit, site, ivan):
    ivan.at("д'Арк").save("city", "Руан")
    ui = visit(permissions=["clipboard-read", "clipboard-write"])
    ui.role("link", "Access keys").click()
    ui.press("New key")
    ui.field("Name").fill("website")
    ui.field("Agent").select_option("bot")
    ui.press("Create")
    ui.press("Copy: Key")
    ui.shows("Copied")
    key = ui.page.evaluate("navigator.clipboard.readText()")

    expect(ui.role("group", "Client configuration")).to_contain_text(key)
    assert site.caller(key, "д'Арк").value("city") == "Руан"

    ui.press("I have saved it")
    expect(ui.dialog).to_have_count(0)
    assert key not in ui.page.content()
    ui.press("Revoke: website")
    ui.confirm("Revoke")
    expect(ui.row("website")).to_have_count(0)
    refused(site.caller(key).tool("list_memories"), 401)


def test_the_last_admin_key_stays_and_revoking_your_own_signs_you_out(visit):
    ui = visit()
    ui.go("keys")
    own = ui.rows.filter(has_text="Your key")
    expect(own).to_contain_text("cannot be revoked")
    expect(own.get_by_role("button")).to_have_count(0)
    ui.press("New key")
    ui.field("Acts as").select_option(label="Organization admin")
    ui.press("Create")
    key = ui.role("group", "Key").inner_text()
    ui.press("I have saved it")
    own.get_by_role("button").click()
    expect(ui.question).to_contain_text("will be signed out")
    ui.confirm("Revoke")
    ui.sign_in(key)
    expect(own).to_contain_text("cannot be revoked")


def test_from_no_project_each_next_step_is_offered(visit, admin):
    add(admin, "hours")
    ui = visit()
    ui.role("link", "Projects").click()
    ui.press("Delete: default")
    expect(ui.button("Delete")).to_be_disabled()
    ui.field("To confirm, type default").fill("default")
    ui.confirm("Delete")
    assert admin.get("/v1/admin/projects")["projects"] == []

    def next_step(name):
        ui.role("link", "Memory").click()
        ui.role("link", name, ui.page.locator("[aria-current=step]")).click()

    ui.role("link", "Memory").click()
    ui.press("New project")
    ui.field("ID").fill("shop")
    ui.press("Create")
    expect(ui.field("Current project")).to_have_value("shop")
    next_step("Go to agents")
    ui.press("New agent")
    ui.field("ID").fill("seller")
    ui.press("Create")
    expect(ui.role("heading", "seller")).to_be_visible()
    next_step("Open the agent")
    ui.field("Enable memory").check()
    expect(ui.field("Thread")).to_be_checked()
    next_step("Create a key")
    ui.press("Create", ui.dialog)
    ui.press("I have saved it")
    ui.role("link", "Memory").click()
    expect(ui.page.locator("[aria-current=step]")).to_contain_text("Import a file")


def test_switching_projects_never_shows_one_for_another(visit, site, admin):
    add(admin, "in_default")
    site.agent("shop").save("in_shop", "value", scope="project")
    ui = visit()
    expect(ui.keys).to_have_text(["in_default"])
    ui.field("Current project").select_option("shop")
    expect(ui.keys).to_have_text(["in_shop"])
    ui.go("memory", project="gone")
    ui.shows("There is no such project.")
    expect(ui.rows).to_have_count(0)


def test_one_user_is_erased_and_the_others_stay(visit, admin, ivan):
    ivan.save("city", "Казань")
    ivan.save("topic", "возврат", scope="thread")
    ivan.at("ivan2").save("pet", "кот")
    ui = visit()
    ui.role("link", "User data").click()
    ui.field("User ID").fill("ivan")
    ui.press("Search")
    ui.shows("Records in this project: 2.")
    ui.press("Erase this user")
    expect(ui.question).to_contain_text("cannot be undone")
    ui.field("To confirm, type ivan").fill("ivan")
    ui.confirm("Erase")
    ui.shows("Records deleted: 2.")
    assert set(stored(admin)) == {"pet"}


def test_a_project_admin_is_told_why_an_agent_can_get_no_key_from_them(visit, site, bot):
    ui = visit(site.issue(role="admin", project="default").key)
    ui.go("keys", agent="bot")
    expect(ui.dialog).to_contain_text("only an organization admin can give it a key")
    expect(ui.button("Create")).to_be_disabled()
    ui.field("Agent").select_option("assistant")
    ui.press("Create")
    expect(ui.role("group", "Key")).to_be_visible()
