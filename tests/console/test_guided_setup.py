"""The setup ends with an agent that saves and reads, whichever snippet is pasted."""

import asyncio
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.console.driver import P, add


async def save_and_read(server, key):
    import httpx2
    from mcp import Client, StdioServerParameters
    from mcp.client.streamable_http import streamable_http_client

    async with httpx2.AsyncClient(headers=server.get("headers")) as http:
        if "url" in server:
            transport = streamable_http_client(server["url"], http_client=http)
        else:
            assert server["command"] == "factkeep"
            arguments = ["-m", "factkeep", *server["args"]]
            transport = StdioServerParameters(
                command=sys.executable, args=arguments, env=server["env"], cwd=Path.cwd()
            )
        async with Client(transport) as client:
            assert len((await client.list_tools()).tools) == 4
            await client.call_tool("save_memory", {"key": key, "value": "saved"})
            found = await client.call_tool("retrieve_memory", {"key": key})
            return found.structured_content["fact"]


@pytest.mark.parametrize("scope", ["thread", "user"])
def test_every_snippet_saves_and_reads(visit, admin, scope):
    add(admin, "company", scope="organization")
    admin.send("DELETE", f"{P}/agents/assistant")
    ui = visit()

    def next_step(name):
        ui.role("link", "Memory").click()
        expect(ui.keys).to_have_text(["company"])
        ui.role("link", name, ui.page.locator("[aria-current=step]")).click()

    next_step("Go to agents")
    ui.press("New agent")
    ui.field("ID").fill("seller")
    ui.press("Create")
    ui.field("Enable memory").check()
    ui.shows("from one conversation to the next, tick User")
    if scope == "user":
        ui.field("Thread").uncheck()
        ui.shows("No scope is on")
        ui.field("User").check()
    expect(ui.page.get_by_role("status").filter(has_text="Saved")).to_be_visible()
    next_step("Create a key")
    ui.press("Create", ui.dialog)
    expect(ui.role("group", "Key")).to_be_visible()
    needed = ui.field(f"{scope.title()} ID")
    needed.fill("")
    expect(ui.dialog).to_contain_text(f"There is no {scope} ID")
    needed.fill("д'Арк 1")

    def snippet(client):
        ui.field(client).check()
        return ui.role("group", "Client configuration").inner_text()

    # Playwright has this thread's event loop.
    with ThreadPoolExecutor(1) as other_thread:
        for client in ("MCP over HTTP", "MCP over stdio"):
            server = json.loads(snippet(client))["mcpServers"]["factkeep"]
            fact = other_thread.submit(asyncio.run, save_and_read(server, client)).result()
            assert (fact["scope"], fact["value"]) == (scope, "saved")
    replies = subprocess.run(
        snippet("curl"), shell=True, capture_output=True, check=True, text=True
    )
    _, end = json.JSONDecoder().raw_decode(replies.stdout)
    listed = {fact["key"] for fact in json.loads(replies.stdout[end:])["facts"]}
    assert listed == {"MCP over HTTP", "MCP over stdio", "first_fact"}

    ui.press("I have saved it")
    ui.role("link", "Memory").click()
    expect(ui.rows).to_have_count(4)
    expect(ui.page.locator(".steps")).to_have_count(0)


def test_a_project_admin_lands_in_their_own_project(visit, site):
    site.agent("shop").save("hours", "9 to 18", scope="project")
    ui = visit()
    ui.go("agents")
    ui.press("Sign out")
    ui.sign_in(site.issue(role="admin", project="shop").key)
    expect(ui.keys).to_have_text(["hours"])


def test_a_fact_that_the_agent_sees_expands_and_leads_to_its_record(visit, admin, ivan):
    ivan.save("story", "word " * 400 + "the end", scope="thread")
    ui = visit()
    ui.go("agent-view", agent="bot", user="ivan")
    ui.shows("There is no thread ID")
    ui.go("agent-view", agent="bot", user="ivan", thread="chat-1")
    facts = ui.role("region", "Facts")
    facts.get_by_text("story").click()
    expect(facts).to_contain_text("the end")
    expect(facts).to_contain_text("Agent bot, for ivan")
    ui.role("link", "Open the record").click()
    expect(ui.field("Thread ID", ui.dialog)).to_have_value("chat-1")
    ui.press("Cancel")

    ui.go("agent", id="bot")
    ui.role("switch", "Refuse secrets").uncheck()
    expect(ui.page.get_by_role("status").filter(has_text="Saved")).to_be_visible()
    assert admin.get(f"{P}/agents/bot")["secrets"] == "allow"


def test_a_doubtful_match_is_marked(visit, ivan):
    ivan.save("city", "lives in Kazan")
    ivan.save("trip", "flew over Kazan once on the way to a long conference about trains")
    query = "trains conference schedule in Kazan"
    weak = [fact.get("weak", False) for fact in ivan.list(query=query)["facts"]]
    assert weak == [False, True]
    ui = visit()
    ui.go("agent-view", agent="bot", user="ivan", query=query)
    expect(ui.page.locator(".seen").filter(has_text="Weak match")).to_contain_text(["city"])


def test_a_call_that_reaches_no_scope_is_told_why(site, admin):
    caller = site.agent(scopes={"thread": "write"}).at("ivan")
    assert "no thread id" in caller.list()["note"]
    hello = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {}}
    assert "no thread id" in caller.post("/mcp", hello)["result"]["instructions"]
    admin.send("PUT", f"{P}/agents/bot", {"scopes": {}})
    assert "no scope is on" in caller.list()["note"]
