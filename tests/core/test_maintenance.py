"""Background work: what it finishes, what it leaves behind, and what cannot stop it."""

import time

import pytest

from factkeep.local import maintenance_thread
from factkeep.service.bootstrap import Service
from factkeep.service.domain import jsontext, limits
from factkeep.service.domain.arguments import SaveMemory
from factkeep.service.domain.clock import iso
from factkeep.service.operations import maintenance
from factkeep.service.storage.addresses import ref_of, space_of
from factkeep.service.storage.layout import digest
from factkeep.service.storage.table import Item, Put
from factkeep.service.storage.work_queue import EXPIRE, enqueue
from tests.support.site import ok, refused
from tests.support.stores import holds, rows

PROJECT = "/v1/admin/projects/default"
sqlite_only = pytest.mark.parametrize("store", ["sqlite"])


def test_expired_threads_leave_no_row_with_their_user(bot, service, table, clock):
    for thread in ("a", "b"):
        for number in range(12):
            bot.at("ivan", thread).save(f"k{number % 7}", number, scope="thread", ttl_seconds=5)
    bot.at("olga", "a").save("brief", 1, scope="thread", ttl_seconds=5)
    bot.at("olga", "a").save("kept", 1, scope="thread")
    clock.advance(6)

    assert service.maintenance.run(20)

    assert not [row for row in rows(table) if digest("ivan") in row]
    assert bot.at("olga", "a").keys() == ["kept"]
    assert not any(service.maintenance.backlog().values())


@pytest.mark.parametrize("key", ["gone", "a", "b", "c"])
def test_a_save_into_a_space_that_is_being_retired_can_still_be_erased(
    ivan, admin, service, table, monkeypatch, key
):
    ivan.save("gone", 1)
    ivan.delete("gone")
    write_each = table.write_each

    def save_first(groups):
        if groups:
            monkeypatch.undo()
            ivan.save(key, "secret-1")
        return write_each(groups)

    monkeypatch.setattr(table, "write_each", save_first)
    assert service.maintenance.run(20) and ivan.keys(query="secret") == [key]
    assert admin.until_done("POST", f"{PROJECT}/erase", {"user": "ivan"}) == 1
    assert not holds(table, "secret-")


def test_more_expiries_than_fit_in_a_transaction_go_with_their_history(
    ivan, service, table, clock, monkeypatch
):
    monkeypatch.setattr(table, "max_writes", 12)
    for number in range(16):
        ivan.save(f"k{number % 8}", f"secret-{number}", ttl_seconds=5)
    for number in range(10):
        ivan.save("long history", f"secret-{number}", ttl_seconds=5)
    ivan.save("large", "secret-" * 5_000, ttl_seconds=5)
    clock.advance(6)
    assert service.maintenance.run(20) and not holds(table, "secret-")


def test_a_failing_job_or_kind_of_work_stops_no_other(bot, service, table, clock, project_uid):
    for user in ("a", "b", "c", "d"):
        bot.at(user).save("k", f"secret-{user}", ttl_seconds=5)
    broken = Item(*space_of("user", project_uid, "b").fact_key(ref_of("x")), "1", b"not JSON")
    table.write([Put(enqueue(broken, EXPIRE, table.shards, iso(clock() + 5)))])
    table.write([Put(enqueue(Item("any", "job", "1", b""), "doomed", table.shards))])
    service.maintenance.register("doomed", lambda *_: 1 / 0)
    clock.advance(6)

    outcome = service.maintenance.run(20)

    assert not outcome and not outcome.out_of_time and outcome.failures.keys() == {EXPIRE, "doomed"}
    assert not holds(table, "secret-")
    waiting = {queue: count for queue, count in service.maintenance.backlog().items() if count}
    assert waiting == {EXPIRE: 1, "doomed": 1}


@sqlite_only
def test_endless_work_of_one_kind_starves_no_other(ivan, service, table, clock):
    ivan.save("k", "secret-1", ttl_seconds=5)
    clock.advance(6)
    table.write([Put(enqueue(Item("any", "job", "1", b""), "migrate", 1))])
    service.maintenance.register("migrate", lambda _, deadline: time.sleep(deadline.left))
    outcome = service.maintenance.run(0.2)
    assert outcome.out_of_time and not holds(table, "secret-", digest("ivan"))


def test_a_project_deletion_that_is_left_halfway_finishes_by_itself(
    bot, admin, service, table, clock, project_uid, monkeypatch
):
    for user in ("a", "b", "c"):
        bot.at(user).save("k", "secret-1")
    with monkeypatch.context() as patch:
        patch.setattr("factkeep.service.domain.limits.WORK_SECONDS", 0)
        assert not ok(admin.send("DELETE", PROJECT))["done"]
    assert holds(table, "secret-")

    for _ in range(2):
        clock.advance(61)
        assert service.maintenance.run(20)
        refused(admin.send("GET", PROJECT), 404)
        assert not holds(table, "secret-")
    assert not [row for row in rows(table) if row.startswith("gone")]


def test_an_erasure_hides_no_later_fact_from_a_warm_instance(ivan, admin, service, clock):
    """The instance behind gives its save a version before the one that the cache has seen."""
    behind = Service(service.settings, service.table, lambda: clock() - 5)
    caller = behind.auth.agent({name.lower(): value for name, value in ivan.headers.items()})
    keys = (f"k{number}" for number in range(99))
    first, second = [k for k in keys if int(ref_of(k), 16) % 4 == int(ref_of("allergy"), 16) % 4][
        :2
    ]
    ivan.save(first, "tea")
    assert ivan.keys(query="tea") == [first]
    admin.until_done("POST", f"{PROJECT}/erase", {"user": "ivan"})

    behind.memory.saving.save(caller, SaveMemory(key="allergy", value="peanuts"))
    ivan.save(second, "coffee", check_similar=False)

    assert ivan.keys(query="peanuts") == ["allergy"]


@sqlite_only
def test_the_thread_rests_while_the_model_is_prepared_or_a_job_fails(ivan, service, monkeypatch):
    ivan.save("k", 1)
    monkeypatch.setattr(type(service.model), "preparing", True)
    service.maintenance.register_chore("doomed", lambda _: 1 / 0)
    pauses, reports = [], []
    thread = maintenance_thread.MaintenanceThread(service, lambda *failure: reports.append(failure))
    monkeypatch.setattr(thread._stopping, "wait", lambda s: pauses.append(s) or len(pauses) > 3)

    thread.run()

    assert pauses == [maintenance_thread._SQLITE_PAUSE] * 4 and len(reports) == 1
    assert service.maintenance.backlog()["embed"] == 1


@sqlite_only
@pytest.mark.parametrize("route", ["import", "export"])
def test_beside_a_transfer_the_thread_forgets_and_leaves_indexing_for_later(
    ivan, admin, service, clock, monkeypatch, route
):
    def one_pass():
        thread, waits = maintenance_thread.MaintenanceThread(service, print), iter([False, True])
        monkeypatch.setattr(thread._stopping, "wait", lambda _: next(waits))
        thread.run()
        return {queue for queue, due in service.maintenance.backlog().items() if due}

    ivan.save("kept", 1, check_similar=False)
    ivan.save("brief", 1, ttl_seconds=60, check_similar=False)
    clock.advance(61)
    body = {"records": []} if route == "import" else {}

    monkeypatch.setattr(maintenance, "_TRANSFER_GAP_SECONDS", 600)
    monkeypatch.setattr(limits, "REQUEST_SECONDS", 600)
    admin.post(f"{PROJECT}/{route}", body)
    assert service.maintenance.backlog()["expire"] == 1
    assert one_pass() == {"embed"}

    monkeypatch.setattr(maintenance, "_TRANSFER_GAP_SECONDS", 0)
    admin.post(f"{PROJECT}/{route}", body)
    assert one_pass() == set()


@sqlite_only
@pytest.mark.parametrize("value_format", ["text", "json"])
def test_megabytes_of_fractions_are_refused_before_they_are_all_read(
    ivan, monkeypatch, value_format
):
    read = []
    monkeypatch.setattr(jsontext, "_read_number", lambda digits: read.append(digits) or 1.5)
    numbers = f"[{','.join(['1.5'] * 1_000_000)}]"
    value = f'"{numbers}"' if value_format == "json" else numbers
    body = f'{{"key": "k", "value_format": "{value_format}", "value": {value}}}'
    assert "256 KB" in refused(ivan.send("POST", "/v1/tools/save_memory", body.encode()), 413)
    assert len(read) < 70_000
    assert ivan.save("k", [1.5] * 65_535)["status"] == "created"
