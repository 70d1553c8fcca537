import csv
import re

import pytest
from playwright.sync_api import expect

from tests.console.driver import P, add, stored
from tests.support.site import ok
from tests.support.stores import holds

REVIEWED = {"user": "write", "project": "propose", "organization": "propose"}


@pytest.fixture
def proposer(site):
    return site.agent(agent="helper", scopes=REVIEWED).at("ivan")


def values(admin):
    return {key: fact["value"] for key, fact in stored(admin).items()}


def proposals(ui):
    return ui.page.locator(".proposals > li")


def test_proposals_are_counted_compared_edited_and_decided(visit, admin, proposer):
    add(admin, "discount", "10%", locked=False)
    proposer.save("discount", "<b>50%</b>", scope="project")
    proposer.save("limits", {"id": 10**30}, scope="project")
    proposer.save("junk", "x", scope="project")
    ui = visit()
    expect(ui.page.locator(".badge")).to_have_text("3")
    ui.role("link", "Review 3").click()
    for text in ("10%", "<b>50%</b>", "Agent helper", "ivan", "just now"):
        expect(proposals(ui).last).to_contain_text(text)

    ui.press("Reject: junk")
    ui.press("Edit: limits")
    ui.field("Value, as JSON").fill("{")
    ui.press("Approve")
    expect(ui.dialog.get_by_role("alert")).to_contain_text("valid JSON")
    ui.field("Value, as JSON").fill(f"[{10**30}]")
    ui.press("Approve")
    expect(ui.page.locator(".badge")).to_have_text("1")
    ui.press("Approve: discount")

    ui.shows("Nothing waits for review")
    expect(ui.page.locator(".badge")).to_have_count(0)
    assert values(admin) == {"discount": "<b>50%</b>", "limits": [10**30]}


def test_a_change_that_the_admin_has_not_seen_is_never_replaced(visit, admin, proposer):
    fact = add(admin, "discount", "10%", locked=False)
    proposer.save("discount", "50%", scope="project")
    ui = visit()
    ui.go("review")
    ui.shows("10%")
    ok(admin.send("PATCH", f"{P}/facts/{fact['id']}", {"value": "12%"}))

    ui.press("Approve: discount")
    ui.press("Try again")

    ui.shows("The record has changed since the agent proposed this.")
    expect(proposals(ui)).to_contain_text("12%")
    assert values(admin) == {"discount": "12%"}
    ui.press("Approve anyway: discount")
    ui.shows("Nothing waits for review")
    assert values(admin) == {"discount": "50%"}


def test_many_are_decided_at_once_but_not_into_the_organization(visit, site, admin, proposer):
    for key, scope in (("a", "project"), ("b", "project"), ("motto", "organization")):
        proposer.save(key, "x", scope=scope)
    ui = visit(site.issue(role="admin", project="default").key)
    ui.go("review")
    ui.field("Select all shown").check()
    expect(ui.button("Approve selected").or_(ui.button("Approve: motto"))).to_have_count(0)

    ui.field("Select: motto").uncheck()
    ui.press("Approve selected")
    ui.confirm("Approve")
    ui.field("Select: motto").check()
    ui.press("Reject selected")
    ui.confirm("Reject")

    ui.shows("Nothing waits for review")
    assert values(admin) == {"a": "x", "b": "x"}


def test_the_overview_shows_whether_memory_helps(visit, site, ivan):
    ui = visit()
    ui.go("overview")
    ui.shows("No calls in this period")
    ivan.save("city", "Казань")
    for key in ("city", "city", "city", "phone"):
        ivan.retrieve(key)
    site.agent(agent="other").tool("save_memory")

    ui.press("Refresh")

    figures = ui.page.locator(".totals dd")
    expect(figures.first).to_have_text("6")
    assert figures.all_inner_texts()[:3] == ["6", "25%", "1"]
    expect(ui.row("Retrieves").get_by_role("cell")).to_have_text(
        ["bot", "Retrieves", "4", "25%", "0"]
    )
    bars = ui.role("img", "Calls by day").locator("i")
    saves, retrieves = (bar.bounding_box()["height"] for bar in bars.all())
    assert retrieves == pytest.approx(2 * saves, abs=1)
    ui.field("Agent").select_option("other")
    expect(figures.first).to_have_text("1")


def test_the_audit_log_is_filtered_and_downloaded(visit, site, ivan):
    ivan.at("=1+1").save("k", 1)
    anna = site.issue(role="admin", name="Анна")
    anna.post(f"{P}/export", {"user": "=1+1"})
    site.agent("shop")
    ui = visit()
    ui.go("audit")
    expect(ui.rows.first).to_contain_text("Issued a key")
    ui.shows("Events are kept for 365 days.")

    ui.field("Action").select_option("export")

    expect(ui.rows).to_have_count(1)
    expect(ui.rows).to_contain_text("Анна")
    [row] = csv.DictReader(ui.download()[1].decode("utf-8-sig").splitlines())
    assert (row["action"], row["key_name"], row["user"]) == ("export", "Анна", "'=1+1")
    ui.field("To").fill("2020-01-31")
    ui.shows("Nothing found")
    ui.press("Reset")
    ui.field("Project").select_option("shop")
    expect(ui.rows).to_have_count(3)


def test_a_record_or_its_history_is_purged(visit, admin, ivan, table):
    for key, scope in (("shared", "project"), ("gone", "project"), ("own", "user")):
        ivan.save(key, f"secret-{key}", scope=scope)
        ivan.save(key, "kept", scope=scope)
    ivan.delete("gone", scope="project")
    ui = visit()

    ui.press("History: own")
    expect(ui.button("Purge history")).to_be_visible()
    expect(ui.button("Purge")).to_have_count(0)
    ui.press("Purge history")
    ui.confirm("Purge history")
    expect(ui.page.locator(".timeline > li")).to_have_count(1)
    ui.press("Close")
    ui.press("History: shared")
    ui.press("Purge")
    ui.confirm("Purge")
    expect(ui.keys).to_have_text(["own"])
    ui.go("deleted")
    ui.press("Purge: gone")
    ui.confirm("Purge")

    ui.shows("Nothing was deleted recently")
    assert values(admin) == {"own": "kept"} and not holds(table, "secret-")


def test_the_memory_page_finds_what_an_agent_wrote(visit, admin, ivan):
    add(admin, "rule", "Скидка 10%")
    ivan.save("guess", "скидка 50%", scope="project", source="extracted")
    ivan.save("order", "Со скидкой", memory_type="episodic")
    ui = visit()
    expect(ui.keys).to_have_count(3)
    expect(ui.field("Written by")).to_have_count(0)
    ui.press("More filters")

    ui.field("Text in the value").fill("СКИДК")
    ui.press("Search")
    expect(ui.keys).to_have_text(["guess", "rule"])
    ui.field("Written by").select_option("bot")
    expect(ui.keys).to_have_text(["guess"])
    ui.page.reload()
    ui.field("User ID").fill("ivan")
    ui.field("Type").select_option("episodic")
    expect(ui.keys).to_have_text(["order"])
    ui.press("Reset")
    ui.field("Source").select_option("manual")
    expect(ui.keys).to_have_text(["rule"])
    ui.field("To").fill("2020-01-31")
    ui.shows("Nothing found")
    ui.press("More filters")
    expect(ui.keys).to_have_count(3)


def test_an_agent_is_set_to_propose_and_given_a_limit(visit, site, admin):
    site.agent(scopes={"user": "write"})
    ui = visit()
    ui.go("agent", id="bot")
    ui.role("checkbox", "Project").check()
    ui.shows("With “Propose”, they wait for an admin.")
    ui.role("radio", "Propose").check()
    ui.field("Writes a minute for each user").select_option("60")
    expect(ui.page.locator(".good-text")).to_have_text("Saved")
    agent = admin.get(f"{P}/agents/bot")
    assert (agent["scopes"]["project"], agent["writes_per_minute"]) == ("propose", 60)


def test_a_viewers_key_is_issued_with_an_expiry(visit, site):
    ui = visit()
    ui.go("keys")
    ui.press("New key")
    ui.field("Name").fill("auditor")
    ui.field("Acts as").select_option(label="Organization viewer")
    ui.field("Works for").select_option(label="7 days")
    ui.press("Create")
    viewer = site.caller(ui.role("group", "Key").inner_text())
    ui.press("I have saved it")
    expect(ui.row("auditor")).to_contain_text(re.compile("Organization viewer.*Expires.*Not yet"))
    assert viewer.get("/v1/admin/me")["role"] == "viewer"
    ui.page.reload()
    expect(ui.row("auditor")).to_contain_text(re.compile("Expires.*just now"))


def test_a_viewer_is_offered_nothing_that_it_cannot_do(visit, site, admin, ivan, proposer):
    for value in (1, 2):
        ivan.save("k", value, scope="project")
    ivan.save("city", "Казань"), ivan.save("gone", 1, scope="project")
    ivan.delete("gone", scope="project")
    proposer.save("new", 1, scope="project")
    talker = site.agent(conversations=True).at("ivan", "t")
    talker.post("/v1/messages", {"messages": [{"role": "user", "content": "Привет"}]})
    fact = stored(admin)["k"]["id"]
    ui = visit(site.issue(role="viewer").key)
    ui.shows("Organization viewer")
    changing = "input[type=checkbox], input[type=file], input[type=radio], button, a.button"
    harmless = {
        *("Search", "Reset", "More filters", "View", "History", "Close", "Refresh", "Download"),
        *("Recently deleted", "What the agent sees", "Show the records", "Show", "Copy"),
        *("retrieve_memory", "list_memories", "Call the tool", "curl"),
    }
    for page, params, ready in [
        ("memory", {}, "table"),
        ("memory", {"edit": fact}, "dialog textarea"),
        ("memory", {"history": fact}, ".timeline"),
        ("deleted", {}, "table"),
        ("agents", {}, "table"),
        ("agent", {"id": "bot"}, ".scope-setting"),
        ("agent-view", {"agent": "bot", "user": "ivan"}, ".argument"),
        ("review", {}, ".proposals li"),
        ("audit", {}, "table"),
        ("transfer", {}, "select"),
        ("user-data", {"user": "ivan"}, ".halves"),
        ("projects", {}, "table"),
        ("keys", {"agent": "bot"}, "table"),
    ]:
        ui.go(page, **params)
        expect(ui.page.locator(f"main {ready}").first).to_be_visible()
        expect(ui.page.locator(".spinner")).to_have_count(0)
        offered = ui.page.locator(f"main :is({changing}):not(:disabled)").evaluate_all(
            "all => all.map((one) => (one.ariaLabel ?? (one.labels?.[0] ?? one).innerText).trim())"
        )
        names = {name.partition(":")[0] for name in offered}
        assert {name for name in names - harmless if "MCP" not in name} == set(), ui.page.url
