"""Promise 3, for search, suggestions and the context block."""

import json

from tests.support.site import refused


def seen(agent):
    """The values that each of the three ways shows. All must agree."""
    searched = {fact["value"] for fact in agent.list(query="door code")["facts"]}
    suggested = {fact["value"] for fact in agent.retrieve("doorcode")["similar"]}
    for body in ({"query": "what is the door code"}, {}):
        block = agent.post("/v1/context", body)
        assert {fact["value"] for fact in block["facts"]} == searched == suggested
        assert block["text"].count("door_code") == len(searched)
    return searched


def test_nothing_crosses_a_user_thread_or_project(site, bot):
    other = site.agent("other")
    owners = {
        "a": bot.at("acme", "1"),
        "b": bot.at("acme", "2"),
        "c": bot.at("acme#1", "1"),
        "d": bot.at(None, "1"),
        "e": other.at("acme", "1"),
    }
    for name, agent in owners.items():
        agent.save("door_code", f"thread {name}", scope="thread")
    for name in "ace":
        owners[name].save("door_code", f"user {name}", scope="user")
    other.save("door_code", "project e", scope="project")
    other.save("door_code", "everyone", scope="organization")

    assert {name: seen(agent) - {"everyone"} for name, agent in owners.items()} == {
        "a": {"thread a", "user a"},
        "b": {"thread b", "user a"},
        "c": {"thread c", "user c"},
        "d": {"thread d"},
        "e": {"thread e", "user e", "project e"},
    }
    assert seen(bot) == {"everyone"}


def test_a_scope_that_is_switched_off_is_gone_though_it_is_cached(site, ivan):
    for scope in ("user", "project"):
        ivan.save("door_code", scope, scope=scope)
    assert seen(ivan) == {"user", "project"}
    site.agent(scopes={"user": "read"})
    assert seen(ivan) == {"user"}
    refused(ivan.tool("list_memories", query="door", scope="project"), 403, "scope_off")
    site.agent(memory_enabled=False)
    refused(ivan.tool("list_memories", query="door"), 403, "memory_off")
    assert ivan.post("/v1/context", {"query": "door"}) == {"text": "", "facts": []}


def test_anothers_facts_change_nothing_in_a_reply(bot, ivan, no_time_to_embed):
    ivan.save("door_code", "4411")
    before = json.dumps(ivan.list(query="door code"))
    for number in range(3):
        bot.at("olga").save(f"door_{number}", "code", check_similar=False)
    assert bot.at("olga").list(query="door")["pending"] == 3
    assert json.dumps(ivan.list(query="door code")) == before
