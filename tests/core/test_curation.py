from factkeep.service.domain.clock import DAY
from tests.support.site import ok, refused

FACTS = "/v1/admin/projects/default/facts"


def enter(admin, **fields):
    fact = admin.post(FACTS, {"scope": "project", "key": "hours", "value": "9-18"} | fields)
    return fact, f"{FACTS}/{fact['id']}"


def revisions(admin, path, field="value"):
    return [revision[field] for revision in admin.get(f"{path}/history")["revisions"]]


def test_an_admins_shared_fact_is_manual_and_locked(admin, ivan):
    fact, path = enter(admin)
    assert (fact["source"], fact["locked"], fact["updated_by"]["role"]) == ("manual", True, "admin")
    refused(admin.send("POST", FACTS, {"scope": "project", "key": "hours", "value": 1}), 409)
    refused(ivan.tool("save_memory", key="hours", value=1, scope="project"), 403, "fact_locked")
    refused(ivan.tool("delete_memory", key="hours", scope="project"), 403, "fact_locked")

    ok(admin.send("PATCH", path, {"locked": False}))
    assert ivan.save("hours", "10-19", scope="project")["status"] == "updated"
    assert enter(admin, scope="user", user="ivan")[0]["locked"] is False


def test_an_owner_too_few_or_too_many_is_refused(admin):
    for owner in ({"scope": "user"}, {"scope": "thread"}, {"scope": "project", "user": "ivan"}):
        refused(admin.send("POST", FACTS, {"key": "k", "value": 1} | owner), 400)


def test_an_edit_changes_only_what_is_given(admin, ivan, path_of):
    value = {"id": 12345678901234567890}
    old = ivan.save("order", value, source="extracted", confidence=0.5)["fact"]
    path = path_of("order")

    new = ok(admin.send("PATCH", path, {"description": "d", "expected_version": old["version"]}))

    assert (new["value"], new["source"], new["confidence"]) == (value, "extracted", 0.5)
    assert new["value_json"] == '{"id":12345678901234567890}'
    refused(admin.send("PATCH", path, {"value": 1, "expected_version": old["version"]}), 409)
    refused(admin.send("PATCH", path, {"key": "other"}), 400)
    refused(admin.send("PATCH", path, {"expires_at": "2001-01-01T00:00:00Z"}), 400)
    edited = ok(admin.send("PATCH", path, {"value": 2, "expires_at": "2999-01-01T03:00+03:00"}))
    assert (edited["source"], edited["confidence"]) == ("manual", 1.0)
    assert edited["expires_at"] == "2999-01-01T00:00:00.000000Z"
    cleared = ok(admin.send("PATCH", path, {"expires_at": None, "description": None}))
    assert (cleared["expires_at"], cleared["description"]) == (None, None)


def test_a_replaced_value_is_in_the_history_and_can_be_restored(admin, ivan, path_of):
    first = ivan.save("name", "Иван")["fact"]
    ivan.save("name", "Пётр")
    path = path_of("name")
    assert (ivan.keys(), revisions(admin, path)) == (["name"], ["Пётр", "Иван"])
    assert revisions(admin, path, "updated_by")[0]["agent"] == "bot"

    admin.post(f"{path}/restore", {"version": first["version"]})

    assert ivan.value("name") == "Иван"
    assert revisions(admin, path, "action") == ["restored", "updated", "created"]
    refused(admin.send("POST", f"{path}/restore", {"version": "0"}), 404)


def test_history_is_paged_and_kept_thirty_days(admin, ivan, path_of, clock):
    for number in range(5):
        ivan.save("n", number)
    path = path_of("n")
    first = admin.get(f"{path}/history", limit=2)
    rest = admin.get(f"{path}/history", limit=3, cursor=first["next_cursor"])
    assert ([r["value"] for r in rest["revisions"]], rest["next_cursor"]) == ([2, 1, 0], None)
    clock.advance(30 * DAY + 1)
    assert revisions(admin, path) == [4]


def test_a_deleted_shared_fact_can_be_restored_for_thirty_days(admin, ivan, clock):
    fact, path = enter(admin)
    assert ok(admin.send("DELETE", path)) == {"deleted": True}
    refused(admin.send("GET", path), 404)
    assert (ivan.keys(), revisions(admin, path, "action")) == ([], ["deleted", "created"])

    clock.advance(29 * DAY)
    admin.post(f"{path}/restore", {"version": fact["version"]})
    assert ivan.value("hours") == "9-18"

    ok(admin.send("DELETE", path))
    [version, *_] = revisions(admin, path, "version")
    clock.advance(31 * DAY)
    refused(admin.send("POST", f"{path}/restore", {"version": version}), 404)


def test_a_delete_honours_a_stale_version_and_a_restore_keeps_the_lock(admin):
    old, path = enter(admin, locked=False)
    ok(admin.send("PATCH", path, {"value": "10-19", "locked": True}))
    refused(admin.send("DELETE", path, expected_version=old["version"]), 409)
    refused(admin.send("DELETE", path, {"expected_version": old["version"]}), 409)
    restored = admin.post(f"{path}/restore", {"version": old["version"]})
    assert (restored["value"], restored["locked"]) == ("9-18", True)
    assert ok(admin.send("DELETE", path, expected_version=restored["version"]))["deleted"]


def test_deleting_many_reports_on_each(admin):
    ids = [enter(admin)[0]["id"]] * 2 + ["nonsense"]
    results = admin.post(f"{FACTS}/delete", {"ids": ids})["results"]
    assert [result["deleted"] for result in results] == [True, False, False]
    assert results[2]["error"]["code"] == "fact_not_found"


def test_an_id_opens_nothing_in_another_project(site, admin):
    site.agent("shop")
    _, path = enter(admin, scope="user", user="ivan")
    elsewhere = path.replace("/default/", "/shop/")
    refused(admin.send("GET", elsewhere), 404)
    refused(admin.send("GET", f"{elsewhere}/history"), 404)
    assert ok(admin.send("DELETE", elsewhere)) == {"deleted": False}


def test_a_projects_admin_only_reads_organization_facts_without_authors(site, admin):
    fact, path = enter(admin, scope="organization")
    local = site.issue(role="admin", project="default")

    assert local.get(path) == fact | {"updated_by": None}
    assert revisions(local, path, "updated_by") == [None]
    refused(local.send("PATCH", path, {"value": 1}), 403)
    refused(local.send("DELETE", path), 403)
    refused(local.send("POST", f"{path}/restore", {"version": fact["version"]}), 403)
    refused(local.send("POST", FACTS, {"scope": "organization", "key": "k", "value": 1}), 403)
