import csv

import pytest
from playwright.sync_api import expect

from tests.console.driver import P, add, stored
from tests.support.site import ok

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
