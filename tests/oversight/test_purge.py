import pytest

from tests.support.site import ok, refused
from tests.support.stores import holds

P = "/v1/admin/projects/default"
sqlite_only = pytest.mark.parametrize("store", ["sqlite"])


def with_history(agent, admin, scope, **last):
    for number in range(3):
        agent.save("diagnosis", f"secret-{number}", scope=scope)
    agent.save("diagnosis", **({"value": "secret-3"} | last), scope=scope)
    return f"{P}/facts/{admin.get(f'{P}/facts')['facts'][0]['id']}"


@pytest.mark.parametrize("state", ["live", "deleted", "made again", "expired", "swept"])
def test_a_purged_fact_leaves_no_trace(ivan, admin, table, clock, service, events, state):
    path = with_history(ivan, admin, "project", ttl_seconds=60)
    assert ivan.keys(query="diagnosis") == ["diagnosis"]
    if state in ("deleted", "made again"):
        ivan.delete("diagnosis", scope="project")
    if state == "made again":
        ivan.save("diagnosis", "secret-4", scope="project")
    if state in ("expired", "swept"):
        clock.advance(61)
    if state == "swept":
        service.maintenance.run(10)

    assert ok(admin.send("DELETE", path, purge="true")) == {"deleted": True}

    assert not holds(table, "secret-", "diagnosis")
    assert ivan.keys(query="diagnosis") == [] == admin.get(f"{P}/deleted")["facts"]
    refused(admin.send("GET", f"{path}/history"), 404)
    assert ok(admin.send("DELETE", path, purge="true")) == {"deleted": False}
    assert len(events(action="purge")) == 1


@pytest.mark.parametrize("scope", ["user", "organization"])
def test_purging_history_keeps_the_fact(ivan, admin, table, events, scope):
    path = with_history(ivan, admin, scope, value="kept")
    before = admin.get(path)

    assert ok(admin.send("DELETE", f"{path}/history")) == {"deleted": 3, "done": True}

    assert not holds(table, "secret-") and admin.get(path) == before
    assert [r["value"] for r in admin.get(f"{path}/history")["revisions"]] == ["kept"]
    assert ivan.keys(query="diagnosis") == ["diagnosis"]
    assert events(action="purge_history")[0]["details"]["scope"] == scope


@sqlite_only
def test_a_history_longer_than_one_transaction_goes_too(ivan, admin, table):
    path = with_history(ivan, admin, "project")
    for number in range(250):
        ivan.save("diagnosis", f"secret-{number}", scope="project")
    ok(admin.send("DELETE", path, purge="true"))
    assert not holds(table, "secret-")


@sqlite_only
def test_purging_a_private_fact_is_deleting_it(ivan, admin, table, events):
    ok(admin.send("DELETE", with_history(ivan, admin, "user"), purge="true"))
    assert not holds(table, "secret-") and events()[0]["action"] == "delete_fact"


@sqlite_only
def test_a_purge_is_guarded(site, ivan, admin, table):
    path, own = (
        with_history(ivan, admin, "organization"),
        site.issue(role="admin", project="default"),
    )
    refused(own.send("DELETE", path, purge="true"), 403)
    refused(own.send("DELETE", f"{path}/history"), 403)
    refused(admin.send("DELETE", path, purge="true", expected_version="old"), 409)
    refused(admin.send("DELETE", f"{P}/facts/nothing/history"), 404)
    assert holds(table, "secret-0")


@sqlite_only
def test_a_late_retry_does_not_purge_a_new_fact(ivan, admin):
    path, retrying = (
        with_history(ivan, admin, "project"),
        admin.at(headers={"Idempotency-Key": "1"}),
    )
    ok(retrying.send("DELETE", path, purge="true"))
    ivan.save("diagnosis", "new", scope="project")
    assert ok(retrying.send("DELETE", path, purge="true")) == {"deleted": True}
    assert ivan.value("diagnosis") == "new"
