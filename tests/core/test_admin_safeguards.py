"""What keeps an admin's call from changing the wrong thing, or claiming what did not happen."""

import pytest

from factkeep.service.domain.clock import DAY, iso
from factkeep.service.storage.addresses import locate
from factkeep.service.storage.facts import FactStore
from factkeep.service.storage.table import Put
from factkeep.service.storage.work_queue import EXPIRE, enqueue
from tests.support.site import ok, refused

P = "/v1/admin/projects/default"


def add(admin, key, value="value", scope="project", **more):
    return admin.post(f"{P}/facts", {"scope": scope, "key": key, "value": value, **more})


def test_a_bulk_delete_leaves_a_fact_that_has_changed(admin, ivan):
    facts = [add(admin, key, scope="user", user="ivan") for key in ("city", "pet")]
    ivan.save("city", "Самара")
    versions = {fact["id"]: fact["version"] for fact in facts}
    body = {"ids": list(versions), "expected_versions": versions}
    city, pet = admin.post(f"{P}/facts/delete", body)["results"]
    assert (city["error"]["code"], pet["deleted"]) == ("version_conflict", True)
    assert ivan.keys() == ["city"]
    refused(admin.send("POST", f"{P}/facts/delete", body | {"ids": [facts[0]["id"]]}), 400)


def test_a_restore_keeps_the_present_lock_and_expiry_unless_asked(admin):
    old = add(admin, "offer", "old", ttl_seconds=3600)
    path = f"{P}/facts/{old['id']}"
    ok(admin.send("PATCH", path, {"value": "new", "ttl_seconds": 0, "locked": False}))

    def restored(**options):
        fact = admin.post(f"{path}/restore", {"version": old["version"], **options})
        return fact["value"], fact["expires_at"], fact["locked"]

    assert restored() == ("old", None, False)
    assert restored(with_expiry=True) == ("old", old["expires_at"], False)
    assert restored(with_lock=True) == ("old", old["expires_at"], True)


@pytest.mark.parametrize("queued", [False, True], ids=["new", "format 1"])
def test_a_deleted_fact_is_kept_for_30_days_despite_its_expiry(
    admin, service, table, clock, queued
):
    fact = add(admin, "offer", ttl_seconds=60)
    ok(admin.send("DELETE", f"{P}/facts/{fact['id']}"))
    if queued:
        project = service.auth.enter(
            service.auth.admin({"authorization": f"Bearer {admin.key}"}), "default"
        )
        space, ref = locate(project.project.uid, fact["id"])
        store = FactStore(table, 90 * DAY)
        [stored] = store.get([(space, ref)])
        item = store.item(space, ref, stored.fact, stored.ver)
        enqueue(item, EXPIRE, table.shards, iso(clock() + 60))
        table.write([Put(item, stored.ver)])
    clock.advance(29 * DAY)
    assert service.maintenance.run(10)
    assert not service.maintenance.backlog().get(EXPIRE)
    assert not ok(admin.send("DELETE", f"{P}/facts/{fact['id']}"))["deleted"]
    [deleted] = admin.get(f"{P}/deleted")["facts"]
    back = admin.post(f"{P}/facts/{fact['id']}/restore", {"version": deleted["version"]})
    assert (back["value"], back["expires_at"]) == ("value", None)


def test_erasure_revokes_only_that_users_keys_and_says_when_it_found_nothing(site, admin, bot):
    site.agent("shop")
    own, namesake, other = (
        site.issue(role="agent", project=project, agent="bot", user=user)
        for project, user in (("default", "ivan"), ("shop", "ivan"), ("default", "olga"))
    )
    own.save("tip", "shared", scope="project")
    nothing = {"deleted": 0, "done": True, "revoked_keys": 0, "found": False}
    assert admin.post(f"{P}/erase", {"user": "ivan "}) == nothing
    assert admin.post(f"{P}/erase", {"user": "ivan"}) == nothing | {
        "revoked_keys": 1,
        "found": True,
    }
    refused(own.tool("list_memories"), 401)
    for caller in (namesake, other):
        ok(caller.tool("list_memories"))
    bot.at("petr").save("tip", "only as an author", scope="project")
    assert admin.post(f"{P}/erase", {"user": "petr"})["found"]


def test_one_fact_is_looked_up_by_its_key(admin, ivan):
    ivan.save("topic", "возврат", scope="thread")
    wanted = {"scope": "thread", "key": "topic", "user": "ivan", "thread": "chat-1"}
    assert [fact["value"] for fact in admin.get(f"{P}/facts", **wanted)["facts"]] == ["возврат"]
    assert admin.get(f"{P}/facts", **wanted | {"user": "olga"})["facts"] == []
    refused(admin.send("GET", f"{P}/facts", **wanted, q="top"), 400)


@pytest.mark.parametrize("store", ["sqlite"])
@pytest.mark.parametrize(
    ("given", "problem"),
    [
        ({"key": "я" * 201}, ("key", "too_long", 200)),
        ({"key": None}, ("key", "required", None)),
        ({"user": "ivan "}, ("user", "stray_space", None)),
        ({"user": None}, ("user", "required", None)),
        ({"confidence": 2}, ("confidence", "too_big", 1)),
        ({"happened_at": "soon"}, ("happened_at", "not_time", None)),
        ({"value": "{", "value_format": "json"}, ("value", "not_json", None)),
        (
            {"value": '[{"a":1,"\\u0061":2}]', "value_format": "json"},
            ("value", "duplicate_name", None),
        ),
    ],
)
def test_bad_input_names_its_field_and_reason(admin, given, problem):
    body = {"scope": "user", "user": "ivan", "key": "city", "value": "x"} | given
    reply = admin.send("POST", f"{P}/facts", body)
    refused(reply, 400)
    assert tuple(map(reply.json()["error"].get, ("field", "reason", "limit"))) == problem


@pytest.mark.parametrize("store", ["sqlite"])
def test_a_name_twice_in_a_body_and_a_spaced_id_on_a_key_are_refused(admin, ivan):
    body = b'{"key": "card", "value": {"city": "Kazan", "city": "Tver"}}'
    assert "'city' twice" in refused(ivan.send("POST", "/v1/tools/save_memory", body), 400)
    assert ivan.keys() == []
    key = {"role": "agent", "project": "default", "agent": "bot", "user": "ivan\u00a0"}
    assert "space" in refused(admin.send("POST", "/v1/admin/keys", key), 400)
