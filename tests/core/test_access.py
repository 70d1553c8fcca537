import time

import pytest

from factkeep.service.auth import authenticator
from factkeep.service.bootstrap import Service
from factkeep.service.domain.errors import Unauthenticated
from tests.support.site import ok, refused
from tests.support.stores import holds

PROJECT = "/v1/admin/projects/default"
KEYS = "/v1/admin/keys"


def test_nothing_runs_without_a_valid_credential(site, bot):
    refused(site.http.post("/v1/tools/list_memories"), 401)
    refused(site.caller(bot.key[:-1]).tool("list_memories"), 401)
    refused(bot.send("GET", KEYS), 403)
    refused(site.admin.tool("list_memories"), 403, "agent_required")


def test_keys_are_shown_once_and_stored_hashed(admin, bot, table):
    assert not holds(table, bot.key) and not holds(table, admin.key)
    listed = admin.get(KEYS)["keys"]
    assert len(listed) == 3 and not any("key" in key or "digest" in key for key in listed)


def test_a_pinned_key_acts_for_its_user_only(site, ivan):
    ivan.save("name", "Иван")
    pinned = site.issue(role="agent", project="default", agent="bot", user="ivan")
    assert pinned.value("name") == pinned.at("ivan").value("name") == "Иван"
    refused(pinned.at("olga").tool("list_memories"), 403, "wrong_identity")
    refused(pinned.send("POST", "/v1/tokens", {"user": "olga"}), 403, "wrong_identity")


def test_a_token_is_for_one_user_and_thread_and_a_short_time(site, bot, ivan, clock):
    ivan.save("draft", 1, scope="thread")
    minted = bot.post("/v1/tokens", {"user": "ivan", "thread": "chat-1", "ttl_seconds": 60})
    token = site.caller(minted["token"])
    threadless = site.caller(bot.post("/v1/tokens", {"user": "ivan"})["token"])

    assert token.value("draft") == 1
    for widened in (token.at("olga"), token.at("ivan", "chat-2"), threadless.at(None, "chat-1")):
        refused(widened.tool("list_memories"), 403)
    refused(token.send("POST", "/v1/tokens", {"user": "ivan"}), 403)
    head, _, signature = token.key.split(".")
    spliced = f"{head}.{threadless.key.split('.')[1]}.{signature}"
    refused(site.caller(spliced).tool("list_memories"), 401)
    clock.advance(61)
    refused(token.tool("list_memories"), 401)


def test_a_revoked_key_dies_with_its_tokens_here_at_once_and_elsewhere_soon(
    site, admin, service, monkeypatch
):
    issued = admin.post(KEYS, {"role": "agent", "project": "default", "agent": "assistant"})
    agent = site.caller(issued["key"])
    token = site.caller(agent.post("/v1/tokens", {"user": "ivan"})["token"])
    elsewhere = Service(service.settings, service.table).auth
    headers = {"authorization": f"Bearer {agent.key}"}
    assert elsewhere.agent(headers).agent.id == "assistant"

    ok(admin.send("DELETE", f"{KEYS}/{issued['id']}"))

    refused(agent.tool("list_memories"), 401)
    refused(token.tool("list_memories"), 401)
    monkeypatch.setattr(authenticator, "monotonic", lambda: time.monotonic() + 5)
    with pytest.raises(Unauthenticated):
        elsewhere.agent(headers)


def test_the_last_admin_key_cannot_be_revoked(site, admin):
    own = f"{KEYS}/{admin.get('/v1/admin/me')['id']}"
    site.issue(role="admin", project="default")
    refused(admin.send("DELETE", own), 409, "last_admin_key")
    site.issue(role="admin")
    ok(admin.send("DELETE", own))
    refused(admin.send("GET", KEYS), 401)


def test_settings_left_out_of_a_change_keep_their_values(admin):
    def put(**change):
        return ok(admin.send("PUT", f"{PROJECT}/agents/new", change))

    assert put() == {
        "id": "new",
        "memory_enabled": False,
        "scopes": {},
        "thread_ttl_seconds": None,
        "secrets": "refuse",
        "conversations": False,
        "conversation_days": 365,
        "writes_per_minute": None,
    }
    assert put(memory_enabled=True, thread_ttl_seconds=9)["scopes"] == {"thread": "write"}
    put(scopes={"user": "read"})
    assert put(memory_enabled=False)["thread_ttl_seconds"] == 9
    assert put(memory_enabled=True, thread_ttl_seconds=0) == {
        "id": "new",
        "memory_enabled": True,
        "scopes": {"user": "read"},
        "thread_ttl_seconds": None,
        "secrets": "refuse",
        "conversations": False,
        "conversation_days": 365,
        "writes_per_minute": None,
    }
    refused(admin.send("PUT", f"{PROJECT}/agents/Bad.Id", {}), 400)
    refused(admin.send("PUT", "/v1/admin/projects/nowhere/agents/a", {}), 404)


def test_a_changed_setting_holds_at_once(admin, ivan):
    ivan.save("k", 1)
    ok(admin.send("PUT", f"{PROJECT}/agents/bot", {"memory_enabled": False}))
    refused(ivan.tool("list_memories"), 403, "memory_off")


def test_an_agent_made_again_does_not_revive_its_old_keys(site, admin, ivan):
    ivan.save("k", 1)
    ok(admin.send("DELETE", f"{PROJECT}/agents/bot"))
    assert "bot" not in [key["agent"] for key in admin.get(KEYS)["keys"]]
    assert site.agent().at("ivan").value("k") == 1
    refused(ivan.tool("list_memories"), 401)


def test_a_projects_admin_stays_inside_it(site, bot):
    site.agent("shop")
    local = site.issue(role="admin", project="default")
    agent_key = {"role": "agent", "project": "default"}

    assert [p["id"] for p in local.get("/v1/admin/projects")["projects"]] == ["default"]
    assert {key["project"] for key in local.get(KEYS)["keys"]} == {"default"}
    assert local.post(KEYS, agent_key | {"agent": "assistant"})["key"]
    refused(local.send("GET", "/v1/admin/projects/shop/agents"), 403)
    refused(local.send("POST", KEYS, {"role": "admin"}), 403)
    refused(local.send("POST", KEYS, agent_key | {"agent": "bot"}), 403)
    refused(local.send("PUT", f"{PROJECT}/agents/a", {"scopes": {"organization": "write"}}), 403)
    refused(local.send("DELETE", f"{KEYS}/{site.admin.get('/v1/admin/me')['id']}"), 404)
    acting = local.at("ivan", headers={"X-Agent-Id": "bot"})
    assert acting.save("k", 1)["status"] == "created"
    refused(acting.tool("save_memory", key="k", value=1, scope="organization"), 403)


def test_collections_are_paged(site, admin):
    for name in ("a", "b"):
        site.agent(name)
    first = admin.get("/v1/admin/projects", limit=2)
    rest = admin.get("/v1/admin/projects", limit=2, cursor=first["next_cursor"])
    assert [p["id"] for p in first["projects"] + rest["projects"]] == ["a", "b", "default"]
    assert rest["next_cursor"] is None
