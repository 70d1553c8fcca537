import pytest

from factkeep.service.domain.clock import iso
from tests.support.servers import ADMIN_KEY, serve
from tests.support.site import ok, refused
from tests.support.stores import rows

KEYS = "/v1/admin/keys"
ME = "/v1/admin/me"
sqlite_only = pytest.mark.parametrize("store", ["sqlite"])


def listed(admin, name):
    return next(key for key in admin.get(KEYS)["keys"] if key["name"] == name)


@sqlite_only
def test_a_viewer_sees_what_an_agent_sees_and_cannot_write_as_one(site, ivan, proposer, table):
    ivan.save("k", 1)
    viewer = site.issue(role="viewer")
    assert viewer.get(ME)["role"] == "viewer"
    for agent in ("bot", "helper"):
        acting = viewer.at("ivan", "chat-1", {"X-Project-Id": "default", "X-Agent-Id": agent})
        assert acting.value("k") == 1
        before = rows(table)
        for name, arguments in [
            ("save_memory", {"key": "k", "value": 2}),
            ("save_memory", {"key": "k", "value": 2, "scope": "project"}),
            ("delete_memory", {"key": "k"}),
            ("delete_memory", {"everything": True}),
        ]:
            refused(acting.tool(name, **arguments), 403, "viewer_read_only")
            call = {"name": name, "arguments": arguments}
            message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
            assert acting.post("/mcp", message)["result"]["isError"]
        assert rows(table) == before
    refused(site.admin.send("POST", KEYS, {"role": "viewer", "user": "ivan"}), 400)


@sqlite_only
def test_a_key_stops_at_its_expiry_with_its_tokens(site, admin, bot, clock):
    ends = iso(clock() + 60)
    agent = site.issue(role="agent", project="default", agent="bot", expires_at=ends, name="a")
    token = agent.post("/v1/tokens", {"user": "ivan"})
    assert listed(admin, "a")["expires_at"] == token["expires_at"] == ends
    site.caller(token["token"]).list()

    clock.advance(61)

    refused(agent.tool("list_memories"), 401, "key_expired")
    refused(site.caller(token["token"]).tool("list_memories"), 401)
    assert "past" in refused(admin.send("POST", KEYS, {"role": "admin", "expires_at": ends}), 400)


@sqlite_only
def test_a_viewer_or_an_expired_key_does_not_count_as_another_admin(site, admin, clock):
    site.issue(role="viewer")
    site.issue(role="admin", expires_at=iso(clock() + 5), name="brief")
    clock.advance(6)
    refused(admin.send("DELETE", f"{KEYS}/{admin.get(ME)['id']}"), 409, "last_admin_key")
    ok(admin.send("DELETE", f"{KEYS}/{listed(admin, 'brief')['id']}"))


def test_last_use_reaches_other_instances_and_revives_no_key(site, admin, second, service, clock):
    viewer = site.issue(role="viewer", name="v")
    assert listed(admin, "v")["last_used_at"] is None
    before = iso(clock())
    viewer.get(ME)
    used = listed(admin, "v")["last_used_at"]
    assert used > before and listed(second.admin, "v")["last_used_at"] is None

    service.flusher.flush()

    assert listed(second.admin, "v")["last_used_at"] == used
    clock.advance(61)
    viewer.get(ME)
    ok(second.admin.send("DELETE", f"{KEYS}/{listed(admin, 'v')['id']}"))
    service.flusher.flush()
    refused(second.caller(viewer.key).send("GET", ME), 401)


@sqlite_only
def test_a_key_is_revoked_even_if_its_last_use_is_stored_meanwhile(
    site, admin, service, monkeypatch
):
    viewer = site.issue(role="viewer")
    key_id, commit = viewer.get(ME)["id"], service.directory.commit

    def after_a_flush(*writes):
        monkeypatch.undo()
        service.flusher.flush()
        return commit(*writes)

    monkeypatch.setattr(service.directory, "commit", after_a_flush)
    ok(admin.send("DELETE", f"{KEYS}/{key_id}"))
    refused(viewer.send("GET", ME), 401)


def test_a_replaced_or_revoked_environment_key_stays_dead(site, service):
    def working():
        return [name for name, key in keys.items() if site.caller(key).send("GET", ME).is_success]

    issued = site.issue(role="admin", name="FACTKEEP_ADMIN_KEY")
    keys = {"first": ADMIN_KEY, "second": "2" * 32, "issued": issued.key}
    for value in (keys["second"], None, ADMIN_KEY):
        service.credentials.set_up(value)
        assert working() == ["second", "issued"]

    ok(issued.send("DELETE", f"{KEYS}/{site.caller(keys['second']).get(ME)['id']}"))
    service.credentials.set_up(keys["second"])

    assert working() == ["issued"]


@sqlite_only
def test_the_server_says_when_its_variable_holds_a_dead_key(site, serve_arguments, service, capfd):
    service.credentials.set_up("2" * 32)
    with serve(*serve_arguments) as restarted:
        refused(restarted.admin.send("GET", ME), 401)
    assert "FACTKEEP_ADMIN_KEY was revoked or replaced" in capfd.readouterr().err


def test_a_retry_gets_the_same_key_unless_it_was_revoked(site, admin, table):
    def issue(caller, call="1"):
        body = {"role": "viewer", "name": "once"}
        return caller.send("POST", KEYS, body, headers={"Idempotency-Key": call})

    first = ok(issue(admin))
    assert ok(issue(admin)) == first
    assert [key["name"] for key in admin.get(KEYS)["keys"]].count("once") == 1
    assert site.caller(first["key"]).get(ME)["id"] == first["id"]
    assert first["key"].removeprefix("fk_viewer_") not in repr(rows(table))
    others = [issue(admin, "2"), issue(site.issue(role="admin"))]
    assert first["key"] not in [ok(other)["key"] for other in others]

    ok(admin.send("DELETE", f"{KEYS}/{first['id']}"))
    refused(issue(admin), 409, "key_revoked")
    refused(site.caller(first["key"]).send("GET", ME), 401)
