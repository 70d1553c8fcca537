import pytest
from playwright.sync_api import expect

from tests.console.driver import P, add
from tests.support.site import ok

WIDE = {"viewport": {"width": 1360, "height": 900}, "color_scheme": "light", "locale": "ru-RU"}
NARROW = {"viewport": {"width": 360, "height": 740}, "color_scheme": "dark", "locale": "en-US"}
LONG = "оченьдлинноеслово" * 11


@pytest.mark.parametrize("look", [WIDE, NARROW], ids=["wide-light-ru", "narrow-dark-en"])
def test_every_screen_passes_axe_and_fits_its_window(visit, site, admin, ivan, look):
    ui = visit(key=None, **look)

    def check(ready):
        expect(ui.page.locator(ready).first).to_be_visible()
        assert not ui.violations(), ui.page.url
        assert ui.page.evaluate(
            "[document.documentElement, ...document.querySelectorAll('.dialog-body, .card')]"
            ".every((element) => element.scrollWidth <= element.clientWidth)"
        ), ui.page.url

    check("input[type=password]")
    ui.sign_in(admin.key)
    check(".steps")

    add(admin, "company", scope="organization")
    add(admin, "limits", {"daily": [1, 2.5]}, ttl_seconds=9999)
    ok(admin.send("DELETE", f"{P}/facts/{add(admin, 'gone')['id']}"))
    ivan.save("topic", "", scope="thread")
    for value in ("short", LONG * 20):
        ivan.at(LONG[:120]).save(LONG, value, description=LONG)
    ui.page.reload()
    ui.rows.get_by_role("checkbox").first.check()
    ui.rows.first.click(button="right")
    check("[role=menu]")
    ui.page.keyboard.press("Escape")
    for action, ready in enumerate(("dialog textarea", ".timeline", "[role=alertdialog]")):
        ui.rows.first.get_by_role("button").nth(action).click()
        if action == 0:
            ui.dialog.locator("summary").click()
        check(ready)
        ui.page.keyboard.press("Escape")

    ui.go("transfer")
    check(".sheet")
    for rows, ready in ((b"a,1,project\nb,2,\n", ".problems"), (b"a,1,project\n", ".figures")):
        ui.choose_file("facts.csv", b"key,value,scope\n" + rows)
        check(ready)

    proposer = site.agent(agent="helper", scopes={"project": "propose"}).at(LONG[:120])
    proposer.save(LONG, LONG * 20, description=LONG)
    screens = [
        ("deleted", {}, "table.deleted"),
        ("agents", {}, ".state"),
        ("agent", {"id": "bot"}, ".scope-setting"),
        ("agent-view", {"agent": "bot", "user": LONG[:120]}, ".halves:has(.seen, .argument)"),
        ("user-data", {"user": LONG[:120]}, ".halves"),
        ("overview", {}, ".chart"),
        ("review", {}, ".proposals li"),
        ("audit", {}, "table.audit"),
        ("memory", {"agent": "bot"}, ".further"),
        ("projects", {}, "table"),
        ("keys", {}, "table.keys"),
        ("keys", {"agent": "bot"}, "dialog select"),
    ]
    for page, params, ready in screens:
        ui.go(page, **params)
        check(ready)
    ui.dialog.locator("button[type=submit]").click()
    check("dialog .code")
