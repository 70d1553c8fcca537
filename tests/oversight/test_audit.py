from io import BytesIO

import pytest

from factkeep.client.transfer import export_file, import_file
from factkeep.service.domain.clock import DAY, iso
from factkeep.service.domain.errors import Unavailable
from factkeep.service.storage.table import Put
from tests.support.site import ok, refused
from tests.support.stores import holds, rows

P = "/v1/admin/projects/default"
AS_BOT = {"X-Project-Id": "default", "X-Agent-Id": "bot"}
sqlite_only = pytest.mark.parametrize("store", ["sqlite"])


def test_it_says_who_did_what_and_holds_no_text_of_a_fact(site, ivan, admin, events):
    ivan.save("diagnosis", "secret-1")
    ivan.save("supplier", "secret-2", scope="project")
    shared, private = (f"{P}/facts/{fact['id']}" for fact in admin.get(f"{P}/facts")["facts"])
    anna = site.issue(role="admin", name="Анна")
    earlier = len(events())

    ok(anna.send("PUT", "/v1/admin/projects/shop"))
    ok(anna.send("PUT", f"{P}/agents/bot", {"writes_per_minute": 5}))
    key = anna.post("/v1/admin/keys", {"role": "viewer", "project": "default"})
    ok(anna.send("DELETE", f"/v1/admin/keys/{key['id']}"))
    anna.get(private)
    export_file(anna.post, file := BytesIO())
    assert import_file(anna.post, BytesIO(file.getvalue()), dry_run=True).ok
    assert import_file(anna.post, BytesIO(file.getvalue())).ok
    ok(anna.send("DELETE", private))
    ok(anna.send("DELETE", shared, purge="true"))
    anna.until_done("POST", f"{P}/erase", {"user": "olga"})
    ok(anna.send("DELETE", f"{P}/agents/bot"))
    anna.until_done("DELETE", "/v1/admin/projects/shop")

    log = events()[:-earlier][::-1]
    assert [(event["action"], event["project"], event["user"]) for event in log] == [
        ("create_project", "shop", None),
        ("change_agent", "default", None),
        ("issue_key", "default", None),
        ("revoke_key", "default", None),
        ("read_user", "default", "ivan"),
        ("export", None, None),
        ("import", None, None),
        ("delete_fact", "default", "ivan"),
        ("purge", "default", None),
        ("erase", "default", None),
        ("delete_agent", "default", None),
        ("delete_project", "shop", None),
    ]
    assert {event["actor"]["name"] for event in log} == {"Анна"}
    assert log[1]["details"] == {"agent": "bot", "writes_per_minute": 5}
    assert log[2]["details"] == {"key_id": key["id"], "role": "viewer"}
    assert not [t for t in ("secret-", "diagnosis", "supplier", key["key"]) if t in str(log)]


@sqlite_only
def test_no_change_and_no_export_goes_without_its_event(ivan, proposer, admin, table, monkeypatch):
    ivan.save("k", 1, scope="project")
    proposer.save("new", 1, scope="project")
    [fact], [proposal] = admin.get(f"{P}/facts")["facts"], admin.get(f"{P}/proposals")["proposals"]
    key = admin.post("/v1/admin/keys", {"role": "viewer"})
    write, before = table.write, rows(table)

    def failing_events(writes):
        if any(isinstance(w, Put) and w.item.pk.startswith("audit#") for w in writes):
            raise Unavailable("The store failed.")
        write(writes)

    monkeypatch.setattr(table, "write", failing_events)
    for call in [
        ("PUT", f"{P}/agents/bot", {"memory_enabled": False}),
        ("DELETE", f"{P}/agents/bot"),
        ("POST", "/v1/admin/keys", {"role": "admin"}),
        ("DELETE", f"/v1/admin/keys/{key['id']}"),
        ("DELETE", f"{P}/facts/{fact['id']}"),
        ("POST", f"{P}/proposals/{proposal['id']}/approve"),
        ("POST", f"{P}/proposals/{proposal['id']}/reject"),
        ("POST", f"{P}/erase", {"user": "ivan"}),
        ("POST", f"{P}/export", {}),
        ("DELETE", P),
    ]:
        refused(admin.send(*call), 503)
        assert rows(table) == before, call


@sqlite_only
def test_a_refused_or_empty_change_leaves_no_event(site, ivan, admin, events):
    own = site.issue(role="admin", project="default")
    before = events()
    refused(own.send("PUT", f"{P}/agents/new", {"scopes": {"organization": "write"}}), 403)
    refused(own.send("POST", "/v1/admin/export", {}), 403)
    ok(admin.send("PUT", f"{P}/agents/bot", {"memory_enabled": True}))
    ok(admin.send("DELETE", f"{P}/agents/nobody"))
    ivan.save("k", 1)
    assert events() == before


@sqlite_only
@pytest.mark.parametrize(
    "way", ["list", "fact", "history", "tool", "block", "conversations", "messages", "prompt"]
)
def test_each_way_to_read_a_user_is_recorded_once_a_visit(site, admin, events, clock, way):
    ivan = site.agent(conversations=True).at("ivan", "t")
    ivan.save("k", 1)
    ivan.post("/v1/messages", {"messages": [{"role": "user", "content": "Я живу в Казани"}]})
    fact = f"{P}/facts/{admin.get(f'{P}/facts')['facts'][0]['id']}"
    read = {
        "list": lambda: admin.get(f"{P}/facts", user="ivan"),
        "fact": lambda: admin.get(fact),
        "history": lambda: admin.get(f"{fact}/history"),
        "tool": lambda: admin.at("ivan", headers=AS_BOT).retrieve("k"),
        "block": lambda: admin.at("ivan", headers=AS_BOT).post("/v1/context", {}),
        "conversations": lambda: admin.get(f"{P}/conversations", user="ivan"),
        "messages": lambda: admin.get(f"{P}/conversations/messages", user="ivan", thread="t"),
        "prompt": lambda: admin.at("ivan", headers=AS_BOT).post("/v1/extractions", {}),
    }[way]
    read(), read()
    assert [event["user"] for event in events(action="read_user")] == ["ivan"]
    clock.advance(601)
    read()
    assert len(events(action="read_user")) == 2


def test_erasure_blanks_the_user_and_looking_again_does_not_bring_them_back(
    site, bot, admin, events, table
):
    for user in ("sidorov", "olga"):
        bot.at(user).save("k", 1)
        admin.get(f"{P}/facts", user=user)
    admin.post(f"{P}/export", {"user": "sidorov"})
    before = events()

    admin.until_done("POST", f"{P}/erase", {"user": "sidorov"})
    admin.post(f"{P}/export", {"user": "sidorov"})
    site.issue(role="viewer").get(f"{P}/facts", user="sidorov")

    assert not holds(table, "sidorov")
    kept = events(project="default", until=before[0]["at"])[:3]
    assert kept == [e | {"user": "olga" if e["user"] == "olga" else None} for e in before[:3]]
    admin.until_done("DELETE", P)
    assert not holds(table, "olga") and len(events(project="default")) > 3


def test_filters_and_pages(site, admin, events, clock):
    clock.advance(2 * DAY)
    since = iso(clock())
    for name in "abcde":
        ok(admin.send("PUT", f"{P}/agents/{name}", {}))
    site.agent("shop")

    def agents(**filters):
        found, cursor = [], ""
        while cursor is not None:
            page = admin.get("/v1/admin/audit", limit=2, cursor=cursor, **filters)
            found, cursor = found + page["events"], page["next_cursor"]
        return "".join(event["details"].get("agent", "-")[0] for event in found)

    assert (
        agents(project="default", since=since)
        == agents(project="default", action="change_agent")
        == "edcba"
    )
    assert agents(since=since[:10]) == "bb-edcba"
    assert agents(until=iso(clock() - DAY)[:10]) == "a-" and agents(actor="nobody") == ""
    assert "change_agent" in refused(admin.send("GET", "/v1/admin/audit", action="edit"), 400)
    cursor = admin.get("/v1/admin/audit", limit=1)["next_cursor"]
    refused(admin.send("GET", "/v1/admin/audit", project="shop", cursor=cursor), 400)


@sqlite_only
def test_a_projects_admin_sees_only_that_projects_events(site, admin, events):
    site.agent("shop", "earlier")
    admin.until_done("DELETE", "/v1/admin/projects/shop")
    ok(admin.send("PUT", "/v1/admin/projects/shop"))
    own = site.issue(role="viewer", project="shop")
    admin.post("/v1/admin/export", {})

    assert [event["action"] for event in events(own)] == ["issue_key", "create_project"]
    refused(own.send("GET", "/v1/admin/audit", project="default"), 403)


@sqlite_only
def test_events_cannot_be_changed_and_go_after_a_year(admin, events, clock, service, table):
    for method in ("POST", "PUT", "PATCH", "DELETE"):
        refused(admin.send(method, "/v1/admin/audit", {}), 405)
    clock.advance(364 * DAY)
    assert events() and admin.get("/v1/admin/audit")["kept_days"] == 365
    clock.advance(2 * DAY)
    assert events() == []
    service.maintenance.run(10)
    assert not holds(table, "issue_key")
