import pytest

from factkeep.service.domain.arguments import SaveMemory
from factkeep.service.domain.clock import DAY
from factkeep.service.storage.addresses import ref_of, space_of
from factkeep.service.storage.table import Advance, Item, Put, WriteConflict
from tests.support.site import ok, refused
from tests.support.stores import holds, rows

PROJECT = "/v1/admin/projects/default"


def erase(admin, user):
    return admin.until_done("POST", f"{PROJECT}/erase", {"user": user})


@pytest.mark.parametrize("scope", ["thread", "user"])
def test_deleting_a_private_fact_leaves_no_trace(ivan, admin, table, path_of, scope):
    for number in range(3):
        ivan.save("diagnosis", f"secret-{number}", scope=scope)
    assert holds(table, "secret-0")

    ivan.delete("diagnosis", scope=scope)

    assert not holds(table, "secret-") and not holds(table, "diagnosis")
    refused(admin.send("GET", f"{path_of('diagnosis', scope)}/history"), 404)


def test_a_history_too_long_for_one_transaction_goes_too(ivan, table, monkeypatch):
    monkeypatch.setattr("factkeep.service.storage.writer._REVISIONS_AT_ONCE", 2)
    for number in range(8):
        ivan.save("k", f"secret-{number}")
    assert ivan.delete("k") == {"deleted": True}
    assert not holds(table, "secret-")


def test_an_expired_fact_is_forgotten_with_its_older_history(ivan, service, table, clock):
    ivan.save("k", "secret-1")
    ivan.save("k", "secret-2", ttl_seconds=5)
    ivan.save("later", 1, ttl_seconds=60)
    clock.advance(6)

    assert service.maintenance.run(10)

    assert not holds(table, "secret-")
    assert ivan.keys() == ["later"]


def test_a_new_fact_does_not_inherit_an_expired_ones_history(ivan, table, clock):
    ivan.save("k", "secret-1")
    ivan.save("k", "secret-2", ttl_seconds=5)
    clock.advance(6)
    ivan.save("k", "new")
    assert not holds(table, "secret-")


def test_forgetting_a_thread_touches_only_that_thread(ivan, bot, table):
    ivan.save("draft", "secret-1", scope="thread")
    ivan.save("draft", "secret-2", scope="thread")
    ivan.save("name", "Иван")
    bot.at("ivan", "chat-2").save("other", 1, scope="thread")

    assert ok(ivan.send("DELETE", "/v1/thread")) == {"deleted": 1, "done": True}

    assert (ivan.keys(), bot.at("ivan", "chat-2").keys()) == (["name"], ["other", "name"])
    assert not holds(table, "secret-")
    refused(bot.at("ivan").send("DELETE", "/v1/thread"), 400, "thread_required")


def test_forgetting_a_thread_leaves_its_locked_facts(ivan, admin, path_of):
    for key in ("draft", "rule"):
        ivan.save(key, 1, scope="thread")
    ok(admin.send("PATCH", path_of("rule", "thread"), {"locked": True}))
    assert ivan.until_done("DELETE", "/v1/thread") == 1
    assert ivan.keys() == ["rule"]


def test_erasing_one_user_leaves_the_others_whole(site, bot, admin):
    users = ["acme", "acme-corp", "acme#corp"]
    shop = site.agent("shop").at("acme", "t")
    for agent in [*(bot.at(user, "t") for user in users), shop]:
        agent.save("a", 1)
        agent.save("b", 1, scope="thread")

    assert erase(admin, "acme") == 2

    assert [bot.at(user, "t").keys() for user in users] == [[], ["b", "a"], ["b", "a"]]
    assert shop.keys() == ["b", "a"]


def test_erasure_takes_threads_and_history_and_blanks_the_author(
    bot, admin, service, table, path_of, monkeypatch
):
    for thread in ("one", "two", "three"):
        agent = bot.at("sidorov", thread)
        agent.save("note", "secret-1", scope="thread")
        agent.save("last", f"secret-{thread}")
        agent.save("tip", thread, scope="project")
    agent.save("motto", "x", scope="organization")
    agent.delete("motto", scope="organization")
    version = bot.retrieve("tip")["fact"]["version"]
    monkeypatch.setattr("factkeep.service.domain.limits.WORK_SECONDS", 0)
    assert admin.post(f"{PROJECT}/erase", {"user": "sidorov"})["done"] is False

    erase(admin, "sidorov")
    # SQLite may have left a copy of a row that it moved.
    service.maintenance.run(10)

    assert not holds(table, "secret-") and not holds(table, "sidorov")
    assert admin.get(path_of("tip", "project"))["updated_by"]["agent"] == "bot"
    monkeypatch.undo()
    assert bot.save("tip", "new", scope="project", expected_version=version)["status"] == "updated"


def test_deleting_a_project_removes_all_of_it(site, admin, service, table, clock, project_uid):
    agent = site.agent().at("sidorov", "t")
    for scope in ("thread", "user", "project"):
        agent.save("k", "secret-1", scope=scope)
        agent.save("k", "secret-2", scope=scope)
    agent.at(None, "anonymous").save("k", "secret-3", scope="thread")
    agent.save("motto", "kept", scope="organization")

    assert admin.until_done("DELETE", PROJECT) == 4

    assert not holds(table, "secret-") and not holds(table, "sidorov")
    refused(agent.tool("list_memories"), 401)
    assert site.agent().at("sidorov", "t").keys() == ["motto"]
    clock.advance(DAY)
    service.maintenance.run(10)
    assert not [row for row in rows(table) if project_uid in row]


def test_a_write_that_lands_after_its_project_was_deleted_is_swept(
    ivan, admin, service, table, clock
):
    late = service.auth.agent({name.lower(): value for name, value in ivan.headers.items()})
    admin.until_done("DELETE", PROJECT)
    service.memory.saving.save(late, SaveMemory(key="k", value="secret-1"))
    clock.advance(61)
    service.maintenance.run(10)
    assert not holds(table, "secret-")


def test_a_fact_that_expired_while_the_service_was_off_is_forgotten_whole(
    ivan, service, table, clock, project_uid
):
    ivan.save("k", "secret-1", ttl_seconds=5)
    [stored] = service.facts.get([(space_of("user", project_uid, "ivan"), ref_of("k"))])
    table.write([Put(Item(*stored.space.vector_key(stored.ref), "1", b'"secret-vector"'))])
    clock.advance(40 * DAY)
    assert service.maintenance.run(10)
    assert not holds(table, "secret-")


def test_erasure_leaves_another_projects_user_of_the_same_id(site, admin, ivan, path_of):
    ivan.save("motto", 1, scope="organization")
    site.agent("shop").at("ivan").save("motto", 2, scope="organization")
    erase(admin, "ivan")
    revisions = admin.get(f"{path_of('motto', 'organization')}/history")["revisions"]
    assert [revision["updated_by"]["user"] for revision in revisions] == ["ivan", None]


def test_a_thread_too_long_to_look_through_in_one_call_is_still_forgotten(ivan, monkeypatch):
    for key in "abc":
        ivan.save(key, 1, scope="thread")
    monkeypatch.setattr("factkeep.service.domain.limits.WORK_SECONDS", 0)
    assert ok(ivan.send("DELETE", "/v1/thread")) == {"deleted": 1, "done": False}
    assert ivan.until_done("DELETE", "/v1/thread") == 2 and ivan.keys() == []


@pytest.mark.parametrize("shown", [(Advance,), (Advance, "l#")], ids=["head", "head and entry"])
def test_erasure_waits_for_a_save_that_is_only_partly_visible(
    ivan, admin, table, monkeypatch, shown
):
    """DynamoDB commits a transaction's items one by one, and holds up writes to the rest."""
    write, remove, pending = table.write, table.remove, {}

    def begin(writes):
        pending.update({w.item.key: w for w in writes if type(w) not in shown})
        early = [pending.pop(key) for key in list(pending) if key[1][:2] in shown]
        write([w for w in writes if type(w) in shown] + early)

    def finish_if_touched(keys):
        if touched := pending.keys() & set(keys):
            write([pending.pop(key) for key in list(pending)])
        return touched

    def conflicting(writes):
        if finish_if_touched(w.key for w in writes):
            raise WriteConflict
        write(writes)

    monkeypatch.setattr(table, "write", begin)
    ivan.save("k", "secret-1", scope="thread")
    monkeypatch.setattr(table, "write", conflicting)
    monkeypatch.setattr(table, "remove", lambda keys: (finish_if_touched(keys), remove(keys)))

    erase(admin, "ivan")

    assert not pending and not holds(table, "secret-")
