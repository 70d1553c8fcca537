import pytest

from factkeep.service.domain import limits
from tests.support.site import refused

SCOPES = ["thread", "user", "project", "organization"]


def test_each_scope_is_shared_by_exactly_its_members(site, bot, ivan):
    for scope in SCOPES:
        ivan.save(scope, 1, scope=scope)

    assert ivan.keys() == SCOPES
    assert site.agent(agent="other").at("ivan", "chat-1").keys() == SCOPES
    assert bot.at("ivan", "chat-2").keys() == SCOPES[1:]
    assert bot.at("olga", "chat-1").keys() == SCOPES[2:]
    assert bot.at(None, "chat-1").keys() == SCOPES[2:]
    assert site.agent("shop").at("ivan", "chat-1").keys() == SCOPES[3:]


def test_ids_are_exact_and_decoded_once(bot):
    users = ["acme", "acme-corp", "acme#corp", "Acme", "acme ", "a%23b", "a#b", "иван@пример.рф"]
    owners = [(user, "t") for user in users] + [("a", "b#t"), (None, "t"), ("0" * 32, "t")]
    for number, owner in enumerate(owners):
        bot.at(*owner).save("n", number, scope="thread")
    assert [bot.at(*owner).value("n") for owner in owners] == list(range(len(owners)))


@pytest.mark.parametrize("first", range(4))
def test_the_default_scope_follows_the_settings(site, first):
    on = ["user", "thread", "project", "organization"][first:]
    agent = site.agent(scopes=dict.fromkeys(on, "write")).at("ivan", "chat")
    assert agent.save("k", 1)["fact"]["scope"] == on[0]


def test_a_write_never_falls_through_to_a_wider_scope(site, bot):
    assert "X-User-Id" in refused(bot.at(None, "chat").tool("save_memory", key="k", value=1), 400)
    refused(bot.at("").tool("delete_memory", key="k"), 400, "user_required")
    refused(bot.tool("save_memory", key="k", value=1, scope="thread"), 400, "thread_required")
    reader = site.agent(agent="reader", scopes={"user": "read", "project": "write"}).at("ivan")
    refused(reader.tool("save_memory", key="k", value=1), 403, "scope_read_only")
    assert bot.at("ivan", "chat").keys() == []


def test_a_refusal_offers_only_scopes_that_the_call_can_reach(site):
    agent = site.agent(scopes={"thread": "write", "user": "write", "project": "read"}).at("ivan")

    message = refused(agent.tool("save_memory", key="k", value=1, scope="project"), 403)

    assert message.endswith("can write here: user.")


def test_a_read_skips_a_scope_whose_id_is_missing_unless_it_is_named(bot):
    bot.save("k", 1, scope="project")
    assert bot.value("k") == 1
    refused(bot.tool("retrieve_memory", key="k", scope="user"), 400)
    refused(bot.tool("list_memories", scope="thread"), 400)


def test_what_is_off_is_neither_read_nor_written(site, ivan):
    ivan.save("k", 1)
    notes = site.agent(agent="notes", scopes={"thread": "write"}).at("ivan", "chat-1")
    assert notes.retrieve("k") == {"found": False, "similar": []}
    assert notes.delete("k") == {"deleted": False}
    refused(notes.tool("retrieve_memory", key="k", scope="user"), 403, "scope_off")
    off = site.agent(agent="off", memory_enabled=False).at("ivan", "chat-1")
    for tool in ("retrieve_memory", "delete_memory"):
        refused(off.tool(tool, key="k"), 403, "memory_off")
    refused(off.tool("list_memories"), 403, "memory_off")


def test_retrieve_prefers_the_default_scope_then_the_narrowest(ivan):
    for scope in SCOPES:
        ivan.save("k", scope, scope=scope)
    reply = ivan.retrieve("k")
    assert (reply["fact"]["value"], reply["also_in"]) == ("user", ["thread", *SCOPES[2:]])

    assert ivan.delete("k") == {"deleted": True, "also_in": ["thread", *SCOPES[2:]]}
    assert ivan.value("k") == "thread"
    assert ivan.value("k", scope="project") == "project"


def test_a_page_fills_across_scopes_and_ends_without_a_cursor(ivan):
    for scope in SCOPES:
        for name in "ab":
            ivan.save(name, 1, scope=scope)
    first = ivan.list(limit=5)
    assert [fact["scope"] for fact in first["facts"]] == ["thread"] * 2 + ["user"] * 2 + ["project"]
    rest = ivan.list(limit=3, cursor=first["next_cursor"])
    assert (len(rest["facts"]), rest["next_cursor"]) == (3, None)


def test_a_limit_past_the_cap_still_yields_every_fact(ivan, fill):
    keys = fill(260)
    assert len(ivan.list()["facts"]) == 50
    assert sorted(ivan.keys(limit=300)) == keys


def test_a_filter_applies_before_the_limit_even_when_time_runs_out(ivan, fill, monkeypatch):
    fill(12)
    ivan.save("trip", 1, memory_type="episodic")
    assert [fact["key"] for fact in ivan.list(memory_type="episodic", limit=1)["facts"]] == ["trip"]
    monkeypatch.setattr("factkeep.service.operations.paging.Deadline.passed", True)
    assert ivan.keys(memory_type="episodic") == ["trip"]


def test_another_callers_cursor_is_refused(ivan, bot, fill):
    fill(3)
    cursor = ivan.list(limit=1)["next_cursor"]
    refused(bot.at("olga", "chat-1").tool("list_memories", cursor=cursor), 400, "bad_cursor")
    refused(ivan.tool("list_memories", cursor="не курсор"), 400, "bad_cursor")


def test_a_page_ends_before_it_floods_a_models_context(ivan, monkeypatch):
    monkeypatch.setattr("factkeep.service.operations.reading.PAGE_CHARS", 4_000)
    for key in "abc":
        ivan.save(key, "x" * 5_000, description="y" * 2_000)
    assert len(ivan.list()["facts"]) == 2 and sorted(ivan.keys()) == ["a", "b", "c"]


def test_a_long_value_is_cut_in_a_list_and_whole_when_retrieved(ivan):
    ivan.save("policy", "ю" * 5_000)
    ivan.save("short", "ю" * limits.EXCERPT_CHARS)
    long, short = ivan.list()["facts"]
    assert (long["truncated"], len(long["value"])) == (True, limits.EXCERPT_CHARS)
    assert "truncated" not in short
    assert len(ivan.value("policy")) == 5_000
