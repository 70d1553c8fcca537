from playwright.sync_api import expect

from tests.console.driver import P, add, stored

EXACT = '{"id":12345678901234567890,"rate":1.0}'


def test_a_new_record_is_manual_and_reaches_the_agent(visit, admin, ivan):
    ui = visit(locale="ru-RU")
    ui.press("Память")
    ui.field("Область памяти").select_option(label="Диалог")
    typed = {"Ключ": "код", "Значение": "007", "Описание": "домофон"}
    for label, text in (typed | {"ID пользователя": "ivan", "ID диалога": "chat-1"}).items():
        ui.field(label).fill(text)
    ui.dialog.get_by_text("Тип, уверенность, даты и защита").click()
    ui.field("Тип").select_option(label="Событие")
    ui.field("Уверенность").fill("0.75")
    ui.field("Истекает").fill("2099-03-01T12:30")
    ui.field("Защита от изменений").check()
    ui.press("Добавить")
    expect(ui.keys).to_have_text(["код"])
    expected = {
        "scope": "thread",
        "value": "007",
        "description": "домофон",
        "source": "manual",
        "memory_type": "episodic",
        "confidence": 0.75,
        "expires_at": "2099-03-01T09:30:00.000000Z",
        "locked": True,
    }
    assert expected.items() <= ivan.retrieve("код")["fact"].items()


def test_json_is_a_choice_is_checked_as_typed_and_a_taken_key_loses_nothing(visit, admin):
    add(admin, "taken")
    ui = visit(locale="ru-RU")
    ui.press("Память")
    # An owner typed for another scope must not be sent along.
    ui.field("Область памяти").select_option("user")
    ui.field("ID пользователя").fill("ivan")
    ui.field("Область памяти").select_option("project")
    ui.field("Ключ").fill("taken")
    ui.field("Значение").fill(EXACT[:-1])
    ui.field("JSON").check()
    ui.shows("Некорректный JSON")
    expect(ui.button("Добавить")).to_be_disabled()
    ui.field("Значение").fill(EXACT)
    ui.press("Выровнять")
    expect(ui.field("Значение")).to_have_value('{\n  "id": 12345678901234567890,\n  "rate": 1.0\n}')
    ui.press("Добавить")
    expect(ui.dialog.get_by_role("alert")).to_contain_text("уже есть запись с таким ключом")
    ui.field("Ключ").fill("as_json")
    ui.press("Добавить")
    expect(ui.row("as_json")).to_contain_text('{"id": 12345678901234567890, "rate": 1.0}')

    ui.press("Память")
    ui.field("Ключ").fill("as_text")
    ui.field("Значение").fill(EXACT)
    ui.press("Добавить")
    expect(ui.rows).to_have_count(3)
    facts = stored(admin)
    assert facts["as_json"]["value_json"] == EXACT and facts["as_json"]["locked"]
    assert facts["as_text"]["value"] == EXACT


def test_editing_a_description_leaves_everything_else_exact(visit, admin):
    before = {
        "account": add(admin, "account", EXACT, value_format="json", ttl_seconds=999),
        "letter": add(admin, "letter", " one\r\ntwo\r\n", confidence=0.3),
    }
    ui = visit(locale="ru-RU")
    ui.press("Редактировать: account")
    expect(ui.field("Область памяти")).to_be_disabled()
    expect(ui.field("Ключ")).to_have_value("account")
    expect(ui.field("Ключ")).not_to_be_editable()
    ui.field("Описание").fill("заметка")
    ui.press("Сохранить")
    expect(ui.row("account")).to_contain_text("заметка")
    ui.row("letter").click(button="right")
    ui.role("menuitem", "Редактировать").click()
    ui.field("Описание").fill("заметка")
    ui.press("Сохранить")
    expect(ui.row("letter")).to_contain_text("заметка")
    for key, fact in stored(admin).items():
        changed = {name for name in fact if fact[name] != before[key][name]}
        assert changed == {"description", "version", "updated_at"}


def test_a_conflict_shows_both_versions_and_keeps_both(visit, admin, ivan):
    ivan.save("city", "Казань")
    ui = visit()
    ui.press("Edit: city")
    ui.field("Value").fill("Москва")
    ivan.save("city", "Самара", description="moved in May")
    ui.press("Save")
    expect(ui.role("group", "Saved version")).to_contain_text("Самара")
    expect(ui.role("group", "Your version")).to_contain_text("Москва")
    assert not ui.violations()
    assert ivan.value("city") == "Самара"
    ui.press("Save")
    expect(ui.dialog).to_have_count(0)
    fact = stored(admin)["city"]
    assert (fact["value"], fact["description"]) == ("Москва", "moved in May")
    revisions = admin.get(f"{P}/facts/{fact['id']}/history")["revisions"]
    assert [revision["value"] for revision in revisions] == ["Москва", "Самара", "Казань"]


def test_a_new_description_does_not_undo_the_agents_new_value(visit, ivan):
    ivan.save("city", "Казань")
    ui = visit()
    ui.press("Edit: city")
    ui.field("Description").fill("home")
    ivan.save("city", "Самара")
    ui.press("Save")
    expect(ui.field("Value")).to_have_value("Самара")
    ui.press("Save")
    expect(ui.dialog).to_have_count(0)
    fact = ivan.retrieve("city")["fact"]
    assert (fact["value"], fact["description"]) == ("Самара", "home")


def test_a_record_deleted_meanwhile_comes_back_only_when_asked(visit, admin, ivan):
    ivan.save("city", "Казань")
    ui = visit()
    ui.go("memory", q="another", edit=stored(admin)["city"]["id"])
    ui.field("Value", ui.dialog).fill("Москва")
    ivan.delete("city")
    ui.press("Save")
    ui.shows("deleted while you were editing")
    assert ivan.value("city") is None
    ui.press("Add")
    expect(ui.dialog).to_have_count(0)
    assert ivan.value("city") == "Москва"


def test_unsaved_text_survives_escape_going_back_a_refusal_and_a_lost_connection(visit, admin):
    add(admin, "hours", "9 to 18")
    ui = visit(locale="ru-RU")
    ui.press("Редактировать: hours")
    ui.field("Значение").fill("10 to 19")
    ui.page.keyboard.press("Escape")
    ui.confirm("Отмена")
    with ui.page.expect_event("dialog") as asked:
        ui.page.once("dialog", lambda dialog: dialog.dismiss())
        ui.page.evaluate("history.back()")
    assert "Уйти с этой страницы?" in asked.value.message
    ui.field("Описание").fill("я" * 2001)
    ui.press("Сохранить")
    expect(ui.dialog.get_by_role("alert")).to_contain_text("символов")
    ui.field("Описание").fill("")
    ui.page.context.set_offline(True)
    ui.press("Сохранить")
    expect(ui.dialog.get_by_role("alert")).to_contain_text("Нет связи")
    expect(ui.field("Значение")).to_have_value("10 to 19")
    ui.page.keyboard.press("Escape")
    ui.confirm("Всё равно закрыть")
    expect(ui.dialog).to_have_count(0)
    assert stored(admin)["hours"]["value"] == "9 to 18"


def test_a_record_is_added_edited_and_deleted_by_keyboard_alone(visit, admin):
    ui = visit()
    keyboard = ui.page.keyboard
    ui.tab_to(ui.button("Memory"))
    keyboard.press("Enter")
    for label, text in (("Key", "hours"), ("Value", "9 to 18")):
        ui.tab_to(ui.field(label, ui.dialog))
        keyboard.type(text)
    keyboard.press("Control+Enter")
    expect(ui.keys).to_have_text(["hours"])
    expect(ui.button("Memory")).to_be_focused()

    tick = ui.field("Select: hours")
    ui.tab_to(tick)
    keyboard.press("ContextMenu")
    expect(ui.role("menuitem", "Edit")).to_be_focused()
    keyboard.press("ArrowUp")
    expect(ui.role("menuitem", "Delete")).to_be_focused()
    keyboard.press("Home")
    keyboard.press("Enter")
    expect(ui.field("Value")).to_be_focused()
    keyboard.press("Control+A")
    keyboard.type("closed")
    keyboard.press("Control+Enter")
    expect(ui.row("hours")).to_contain_text("closed")
    expect(tick).to_be_focused()

    keyboard.press("Space")
    ui.tab_to(ui.button("Delete selected"))
    keyboard.press("Enter")
    expect(ui.button("Cancel")).to_be_focused()
    keyboard.press("Tab")
    keyboard.press("Enter")
    expect(ui.role("heading", "Memory")).to_be_focused()
    assert not stored(admin)
