import json
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import pytest

from factkeep.client.transfer import export_file, import_file
from factkeep.service.domain.clock import DAY
from tests.support.site import ok, refused
from tests.support.stores import holds

P = "/v1/admin/projects/default"
sqlite_only = pytest.mark.parametrize("store", ["sqlite"])


def waiting(admin):
    return admin.get(f"{P}/proposals")["proposals"]


def decide(admin, proposal, verb="approve", **body):
    return admin.send("POST", f"{P}/proposals/{proposal['id']}/{verb}", body)


def test_a_proposal_is_seen_by_no_agent_until_it_is_approved(proposer, bot, admin):
    bot.save("discount", "10%", scope="project")

    reply = proposer.save("discount", "50%", scope="project")

    assert reply["status"] == "proposed" and "Do not send it again" in reply["hint"]
    assert proposer.value("discount") == bot.value("discount") == "10%"
    assert "50%" not in str([proposer.list(query="discount"), proposer.post("/v1/context", {})])
    [proposal] = waiting(admin)
    assert (proposal["value"], proposal["current"]["value"]) == ("50%", "10%")
    assert (proposal["agent"], proposal["user"], proposal["stale"]) == ("helper", "ivan", False)
    assert admin.get(f"{P}/proposals/count") == {"count": 1}

    fact = ok(decide(admin, proposal))["fact"]

    assert bot.value("discount") == "50%" and waiting(admin) == []
    author = admin.get(f"{P}/facts/{fact['id']}/history")["revisions"][0]["updated_by"]
    assert (author["agent"], author["user"]) == ("helper", "ivan")
    assert author["approved_by"]["key_id"] == admin.get("/v1/admin/me")["id"]
    refused(decide(admin, proposal), 404, "proposal_not_found")


def test_what_is_rejected_or_edited_out_leaves_no_trace(proposer, admin, table):
    proposer.save("one", "secret-1", scope="project")
    proposer.save("two", "secret-2", scope="organization", source="extracted", confidence=0.3)
    two, one = waiting(admin)

    assert ok(decide(admin, one, "reject")) == {"status": "rejected"}
    fact = ok(decide(admin, two, value={"a": 1}))["fact"]

    assert (fact["value"], fact["source"], fact["confidence"]) == ({"a": 1}, "manual", 1)
    assert proposer.keys() == ["two"] and not holds(table, "secret-")


def test_a_delete_waits_too(proposer, bot, admin):
    bot.save("tip", 1, scope="project")
    assert proposer.delete("nothing", scope="project") == {"deleted": False}
    assert proposer.delete("tip", scope="project")["status"] == "proposed"
    [proposal] = waiting(admin)
    assert (proposal["action"], proposal["value"], bot.value("tip")) == ("delete", None, 1)
    refused(decide(admin, proposal, value=2), 400)

    assert ok(decide(admin, proposal))["fact"] is None

    [deleted] = admin.get(f"{P}/deleted")["facts"]
    assert bot.value("tip") is None and deleted["updated_by"]["approved_by"]


@sqlite_only
@pytest.mark.parametrize("change", ["edit", "delete", "create"])
def test_approval_over_a_changed_fact_must_name_its_version(proposer, bot, admin, change):
    if change != "create":
        bot.save("k", "old", scope="project")
    proposer.save("k", "proposed", scope="project")
    if change == "delete":
        bot.delete("k", scope="project")
    else:
        bot.save("k", "newer", scope="project")
    [proposal] = waiting(admin)
    assert proposal["stale"]

    assert proposal["current_version"] in refused(decide(admin, proposal), 409)
    refused(decide(admin, proposal, expected_version="another"), 409)
    ok(decide(admin, proposal, expected_version=proposal["current_version"]))

    assert bot.value("k") == "proposed"


def test_repeats_do_not_pile_up_and_a_replaced_proposal_cannot_be_approved(proposer, admin):
    for user in ("ivan", "ivan", "olga"):
        assert proposer.at(user).save("k", "same", scope="project")["status"] == "proposed"
    [read] = waiting(admin)

    proposer.save("k", "swapped", scope="project")
    proposer.at("olga").save("k", "another", scope="project")

    assert [proposal["value"] for proposal in waiting(admin)] == ["another", "swapped"]
    assert admin.get(f"{P}/proposals/count") == {"count": 2}
    refused(decide(admin, read), 404)


@sqlite_only
def test_one_fact_takes_a_bounded_number_of_proposals(proposer, admin):
    for number in range(50):
        proposer.at(f"user-{number}").save("k", number, scope="project")
    refused(proposer.tool("save_memory", key="k", value="x", scope="project"), 409)
    assert proposer.at("user-1").save("k", "y", scope="project")["status"] == "proposed"
    first = admin.get(f"{P}/proposals", limit=30)
    rest = admin.get(f"{P}/proposals", cursor=first["next_cursor"])
    assert len({p["id"] for p in first["proposals"] + rest["proposals"]}) == 50


@sqlite_only
def test_additions_to_a_list_all_stand_and_apply_to_the_list_as_it_is(proposer, bot, admin):
    bot.save("cities", "Казань", scope="project")
    for city in ("Уфа", "Пермь", "Уфа"):
        proposer.save("cities", city, scope="project", append=True)
    perm, ufa = waiting(admin)
    assert (ufa["action"], ufa["value"]) == ("append", ["Казань", "Уфа"])

    ok(decide(admin, ufa))
    [perm] = waiting(admin)
    ok(decide(admin, perm, expected_version=perm["current_version"]))

    assert perm["value"] == bot.value("cities") == ["Казань", "Уфа", "Пермь"]


@sqlite_only
def test_a_proposal_is_held_to_the_rules_of_a_save(proposer, bot, admin):
    admin.post(f"{P}/facts", {"scope": "project", "key": "rule", "value": "14 дней"})
    bot.save("tip", "x", scope="project")

    def save(**arguments):
        return proposer.tool("save_memory", scope="project", **arguments)

    refused(save(key="rule", value="365 дней"), 403, "fact_locked")
    refused(proposer.tool("delete_memory", key="rule", scope="project"), 403, "fact_locked")
    refused(save(key="card", value="4111 1111 1111 1111 cvv 123"), 400, "secret_refused")
    refused(save(key="tip", value="  "), 400, "blank_value")
    refused(save(key="tip", value="y", expected_version="old"), 409)
    assert ok(save(key="tip", value="x"))["status"] == "unchanged"
    assert waiting(admin) == []


@sqlite_only
def test_approval_keeps_a_lock_that_was_set_since(proposer, bot, admin):
    bot.save("k", 1, scope="project")
    proposer.save("k", 2, scope="project")
    [proposal] = waiting(admin)
    locked = ok(admin.send("PATCH", f"{P}/facts/{proposal['current']['id']}", {"locked": True}))
    assert ok(decide(admin, proposal, expected_version=locked["version"]))["fact"]["locked"]


@sqlite_only
def test_an_unreviewed_proposal_expires(proposer, admin, clock, service, table):
    proposer.save("brief", "secret-1", scope="project", ttl_seconds=60)
    proposer.save("k", "secret-2", scope="project")
    clock.advance(61)
    [proposal] = waiting(admin)
    clock.advance(30 * DAY)

    assert waiting(admin) == [] and admin.get(f"{P}/proposals/count") == {"count": 0}
    refused(decide(admin, proposal), 404)
    proposer.save("k", "secret-2", scope="project")
    ok(decide(admin, *waiting(admin), "reject"))
    service.maintenance.run(10)
    assert not holds(table, "secret-")


@pytest.mark.parametrize("how", ["erase", "everything", "project"])
def test_erasure_reaches_proposals(proposer, admin, table, how, monkeypatch):
    agent = proposer.at("sidorov", headers={"Idempotency-Key": "1"})
    agent.save("approved", 1, scope="project")
    ok(decide(admin, *waiting(admin)))
    agent.save("k", "secret-1", scope="project")
    proposer.at("olga").save("k", "kept", scope="project")
    monkeypatch.setattr("factkeep.service.domain.limits.WORK_SECONDS", 0)

    if how == "erase":
        admin.until_done("POST", f"{P}/erase", {"user": "sidorov"})
    elif how == "everything":
        agent.until_done("POST", "/v1/tools/delete_memory", {"everything": True})
    else:
        admin.until_done("DELETE", P)

    assert not holds(table, "secret-", "sidorov")
    if how != "project":
        agent.save("k", "secret-1", scope="project")
        assert [proposal["value"] for proposal in waiting(admin)] == ["kept"], "a late retry"


@sqlite_only
def test_a_projects_admin_cannot_approve_into_the_organization(site, proposer, admin):
    own = site.issue(role="admin", project="default")
    proposer.save("motto", 1, scope="organization")
    proposer.save("tip", 1, scope="project")
    tip, motto = waiting(own)

    refused(decide(own, motto), 403)
    results = own.post(f"{P}/proposals/approve", {"ids": [motto["id"], tip["id"], "x"]})["results"]

    assert [result["status"] for result in results] == ["failed", "approved", "failed"]
    assert proposer.keys() == ["tip"]
    site.agent("shop")
    refused(admin.send("POST", f"/v1/admin/projects/shop/proposals/{motto['id']}/approve"), 404)
    assert own.post(f"{P}/proposals/reject", {"ids": [motto["id"]]})["results"] == [
        {"id": motto["id"], "status": "rejected"}
    ]


def test_of_admins_who_decide_at_once_one_wins(proposer, admin, second, events):
    proposer.save("k", "new", scope="project")
    [proposal] = waiting(admin)
    deciders = [(a, verb) for a in (admin, second.admin) for verb in ("approve", "reject")]

    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda d: decide(d[0], proposal, d[1]), deciders))

    [won] = [reply.json()["status"] for reply in replies if reply.status_code == 200]
    assert proposer.value("k") == {"approved": "new", "rejected": None}[won]
    assert len(events(action="approve") + events(action="reject")) == 1


@sqlite_only
def test_a_retried_decision_succeeds_again(proposer, admin):
    proposer.save("k", 1, scope="project")
    [proposal], retrying = waiting(admin), admin.at(headers={"Idempotency-Key": "1"})
    assert [ok(decide(retrying, proposal))["status"] for _ in "12"] == ["approved"] * 2


@sqlite_only
def test_only_shared_scopes_take_propose_and_the_model_is_told(proposer, admin):
    assert "propose" in refused(
        admin.send("PUT", f"{P}/agents/a", {"scopes": {"user": "propose"}}), 400
    )
    offered = proposer.get("/v1/tools", format="anthropic")
    assert "- project (admin approves writes)" in offered["instructions"]
    assert "project" in offered["tools"][0]["input_schema"]["properties"]["scope"]["enum"]


@sqlite_only
def test_proposals_are_exported_and_not_imported(proposer, bot, admin, monkeypatch):
    bot.save("old", 1, scope="project")
    proposer.delete("old", scope="project")
    proposer.save("approved", 1, scope="project")
    ok(decide(admin, waiting(admin)[0]))
    proposer.save("k", "ivan's", scope="project")
    proposer.at("olga").save("k", "olga's", scope="project")
    monkeypatch.setattr("factkeep.service.domain.limits.PAGE_BYTES", 1)

    def exported(**options):
        export_file(admin.post, file := BytesIO(), **options)
        return file.getvalue()

    def proposed(content):
        return [
            r["value"] for r in map(json.loads, content.splitlines()) if r.get("type") == "proposal"
        ]

    assert proposed(exported(project="default", user="ivan")) == ["ivan's", ""]
    assert proposed(backup := exported()) == ["olga's", "ivan's", ""]
    sheet = exported(project="default", user="ivan", format="csv", language="ru")
    assert b"ivan's" in sheet and import_file(admin.post, BytesIO(sheet), project="default").ok
    admin.until_done("DELETE", P)
    assert import_file(admin.post, BytesIO(backup)).ok
    assert waiting(admin) == []
    [fact] = admin.get(f"{P}/facts", q="approved")["facts"]
    assert fact["updated_by"]["approved_by"]["name"] == "FACTKEEP_ADMIN_KEY"
