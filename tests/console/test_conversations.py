"""Conversations in the console."""

import pytest
from playwright.sync_api import expect

from tests.console.driver import P, stored
from tests.support.talk import Talk, answered, fact


@pytest.fixture
def ivan(site):
    ivan = Talk(site.agent(conversations=True), "ivan", "spring")
    ivan.record("My kettle <b>leaks</b>", answered("Where do you live?"), "I live in Kazan")
    ivan.learn(fact("city", "Kazan", "I live in Kazan"))
    ivan.in_thread("autumn").record("I need a toaster")
    return ivan


def test_the_agents_panel_has_the_switch_and_the_retention(site, admin, visit):
    site.agent()
    console = visit()
    console.go("agent", id="bot")
    console.page.get_by_role("switch", name="Remember conversations").check()
    with console.page.expect_response(lambda reply: "30" in (reply.request.post_data or "")):
        console.field("Keep new messages").select_option(label="30 days")
    agent = admin.get(f"{P}/agents/bot")
    assert (agent["conversations"], agent["conversation_days"]) == (True, 30)


def test_a_fact_leads_to_its_words_and_their_conversation_can_be_deleted(ivan, admin, visit):
    console = visit()
    console.go("memory", edit=stored(admin)["city"]["id"])
    expect(console.role("list", "Extracted from", console.dialog)).to_contain_text(
        "I live in Kazan"
    )
    console.role("link", "Open the conversation").click()
    expect(console.page.locator(".messages [aria-current]")).to_contain_text("I live in Kazan")
    console.shows("My kettle <b>leaks</b>")
    assert console.violations() == []

    console.press("Delete the conversation")
    expect(console.question).to_contain_text("3 messages")
    console.confirm("Delete")
    expect(console.role("list", "Conversations").locator("> li")).to_have_count(1)
    assert ivan.found("kettle toaster") == ["I need a toaster"] and ivan.value("city") == "Kazan"


def test_what_the_agent_sees_has_its_messages(ivan, visit):
    console = visit(locale="ru-RU")
    console.go("agent-view", agent="bot", user="ivan", thread="new", query="toaster")
    expect(console.role("list", "Прошлые сообщения")).to_contain_text("I need a toaster")
    console.shows('user "I need a toaster"')
