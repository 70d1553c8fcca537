from concurrent.futures import ThreadPoolExecutor

import pytest

from factkeep.service.api.routing import ROUTES
from tests.support.aws import counted
from tests.support.site import ok, refused
from tests.support.stores import holds

sqlite_only = pytest.mark.parametrize("store", ["sqlite"])


def save(agent, number=0):
    return agent.tool("save_memory", key=f"k{number}", value=number)


def test_a_runaway_is_stopped_and_nobody_else_is(site, bot, clock):
    limited = site.agent(agent="limited", writes_per_minute=5)
    ivan = limited.at("ivan", "chat-1")
    for number in range(5):
        ok(save(ivan, number))
        clock.advance(4)

    response = save(ivan.at("ivan", "chat-2"), 5)

    assert "5 writes a minute" in refused(response, 429, "rate_limited")
    assert response.headers["Retry-After"] == "40" and len(ivan.keys()) == 5
    ok(save(limited.at("olga"))), ok(save(bot.at("ivan")))
    clock.advance(40)
    ok(save(ivan, 5))


@sqlite_only
def test_every_kind_of_write_counts(site, table):
    scopes = {"thread": "write", "user": "write", "project": "propose"}
    agent = site.agent(scopes=scopes, writes_per_minute=1)
    ivan = agent.at("sidorov", "chat-1")
    ivan.delete("k")

    refused(ivan.tool("delete_memory", key="k"), 429)
    refused(ivan.tool("save_memory", key="k", value=1, scope="project"), 429)
    writing = [route for route in ROUTES if "agent" in route.needs and not route.viewer]
    assert len(writing) >= 4
    for route in writing:
        response = ivan.send(route.method, route.path, {"user": "sidorov"})
        assert response.status_code == (200 if route.path == "/v1/tokens" else 429), route.path
    refused(save(site.caller(agent.post("/v1/tokens", {"user": "sidorov"})["token"])), 429)
    call = {"name": "save_memory", "arguments": {"key": "k", "value": 1}}
    result = ivan.post("/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})
    assert result["result"]["isError"] and "rate_limited" in str(result)
    ivan.post("/v1/context", {})
    assert not holds(table, "sidorov")
    site.agent(scopes=scopes, writes_per_minute=None)
    ok(save(ivan))


@sqlite_only
def test_instances_share_the_limit_to_within_a_quarter_each(site, second):
    agent = site.agent(writes_per_minute=40)
    callers = [agent.at("ivan"), second.caller(agent.key, "ivan")]
    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(lambda n: save(callers[n % 2], n), range(100)))
    assert {reply.status_code for reply in replies} == {200, 429}
    assert 40 <= sum(reply.is_success for reply in replies) <= 50


@pytest.mark.parametrize("store", ["dynamodb"])
def test_a_modest_writer_and_a_refused_one_cost_no_round_trip(site, dynamodb, monkeypatch):
    monkeypatch.setattr("factkeep.service.auth.authenticator.CACHE_SECONDS", 3_600)
    ivan = site.agent(writes_per_minute=8).at("ivan")
    ivan.list()
    with counted(dynamodb) as calls:
        ivan.save("k", 1), ivan.save("k", 2)
    assert calls.count("TransactWriteItems") == 2 and "PutItem" not in calls
    assert [save(ivan).status_code for _ in range(7)] == [200] * 6 + [429]
    with counted(dynamodb) as calls:
        refused(save(ivan), 429)
    assert calls == []
