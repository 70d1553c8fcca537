"""Under each fault, a call ends in time with the model's answer or an error that says to retry."""

import random
from contextlib import ExitStack
from itertools import chain, repeat

import pytest

from factkeep.service.bootstrap import Service
from tests.promises.effort import EFFORT
from tests.promises.faults import Wire, troubled_world
from tests.promises.machine import WHO, explore
from tests.promises.model import KEPT_SECONDS, Place
from tests.support.stores import holds, rows

FAULTS = [
    "throttled",
    "server_error",
    "unreachable",
    "lost_reply",
    "slow",
    "conflict",
    "unprocessed",
    "short_page",
    "empty_page",
]
on_moto = pytest.mark.parametrize("wire", ["aws"], indirect=True)
ACME, OTHER = WHO[:2]
NAME, TIP = Place.of(ACME, "user", "name"), Place.of(ACME, "project", "tip")


@pytest.fixture
def exits():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def wire(request):
    """MiniStack is the faster. moto is the harsher, since it ignores a transaction's token."""
    return Wire(request.getfixturevalue(getattr(request, "param", "ministack")))


@pytest.fixture
def world(exits, thread_server, wire):
    return troubled_world(exits, thread_server, wire)


def every_kind_of_call(world):
    for scope in ("user", "user", "thread", "project"):
        world.save(ACME, "tip" if scope == "project" else "name", world.word(), scope)
    world.save(OTHER, "name", world.word())
    world.save(ACME, "name", world.word(), expected_version=world.model.live(NAME).version)
    world.retrieve(ACME, "Name")
    world.list(ACME)
    world.search(ACME, world.words[-1])
    world.edit(TIP, world.model.live(TIP).version, value=world.word())
    world.remove("a", [TIP])
    world.restore(TIP, world.model.records[TIP][0])
    world.browse("a", "t", "project")
    exported = world.export("a")
    world.record(ACME, ["1", "2"])
    world.ask_for_prompt(ACME)
    world.apply_reply(*world.tickets[-1])
    world.delete(ACME, [*world.model.cites][-1].key)
    world.delete(ACME, "name")
    world.check_forgotten()
    world.forget_thread(ACME)
    world.configure("a", "helper", thread_ttl_seconds=10)
    world.import_again("a", exported)
    world.erase("a", "acme")


@pytest.mark.parametrize("fault", FAULTS)
def test_an_outage_from_any_point_of_a_call_ends_in_time_and_loses_nothing(world, wire, fault):
    def outage(attempt):
        # Each attempt gets further before the outage begins, until one gets through.
        healthy = attempt if attempt < 4 * EFFORT else 4 * EFFORT * 2 ** (attempt - 4 * EFFORT)
        return chain(repeat(None, healthy), repeat(fault)).__next__

    world.site.http.plan = outage
    every_kind_of_call(world)
    if EFFORT > 1:
        world.remake_project("a")

    assert wire.injected[fault] > 10
    world.site.http.plan = lambda attempt: lambda: None
    for write in world.writes:
        world.repeat(write)
    world.check_everything()


@on_moto
def test_random_calls_agree_with_the_model_under_random_faults(thread_server, wire):
    def open_world(exits):
        world, dice = troubled_world(exits, thread_server, wire), random.Random(7)
        # A long call gets through once the storm has calmed.
        world.site.http.plan = lambda attempt: (
            lambda: dice.choice(FAULTS) if dice.random() < 0.4 / (1 + attempt) ** 2 else None
        )
        return world

    explore(open_world, 2 * EFFORT, steps=20)
    assert len(+wire.injected) > len(FAULTS) // 2


def test_a_brief_fault_is_retried_without_the_caller_noticing(world, wire):
    for fault in FAULTS:
        world.site.http.plan = lambda _, fault=fault: (
            lambda: None if wire.injected[fault] else fault
        )
        # The credential is read again, so the call has a batched get too.
        world.wait(5)
        world.save(ACME, "name", world.word())
        assert wire.injected[fault] == 1 and not world.site.http.refusals


@on_moto
def test_a_lost_reply_does_not_make_a_save_conflict_with_itself(world, wire):
    """Even with no Idempotency-Key."""
    agent = world.site.agent().at("ivan")
    version = agent.save("k", 1)["fact"]["version"]
    world.site.http.plan = lambda _: lambda: None if wire.injected["lost_reply"] else "lost_reply"
    assert agent.save("k", 2, expected_version=version)["status"] == "updated"
    assert wire.injected["lost_reply"] == 1


def test_lagging_indexes_hide_nothing_from_agents_or_erasure_and_revive_nothing(world, wire, exits):
    world.save(ACME, "name", world.word())
    world.save(ACME, "tip", world.word(), "project")
    world.save(OTHER, "brief", world.word(), ttl_seconds=10)
    world.save(OTHER, "old", world.word())
    wire.freeze_indexes(exits, world.table)

    world.save(OTHER, "brief", world.word(), ttl_seconds=0)
    world.delete(OTHER, "old")
    world.save(ACME, "unindexed", world.word(), "thread")
    world.record(ACME, ["1"])
    world.list(ACME)
    world.search(ACME, world.words[-1])
    world.export("a")
    world.erase("a", "acme")
    world.remove("a", [TIP])
    world.wait(11)
    world.maintain()

    world.check_forgotten()
    assert not holds(world.table, '"acme"')
    world.browse("a")
    world.browse("a", "e")
    world.save(OTHER, "later", world.word())
    listed = world.site.admin.get("/v1/admin/projects/a/facts")["facts"]
    assert [fact["key"] for fact in listed] == ["brief"], "the indexes did not lag"
    world.remake_project("a")
    world.check_forgotten()


@pytest.mark.parametrize("share", [0, 0.5, 1][: 1 + min(EFFORT, 2)])
def test_answers_do_not_depend_on_when_the_ttl_acts(world, wire, share):
    for place in (NAME, TIP):
        world.save(ACME, place.key, world.word(), place.scope)
        world.save(ACME, place.key, world.word(), place.scope, ttl_seconds=10)
    for _ in range(2):
        world.save(ACME, "kept", world.word())
    world.search(ACME, world.words[1])
    world.search(ACME, world.words[1])
    world.save(ACME, "unseen", world.word())

    for seconds in (10, 2 * 86_400, KEPT_SECONDS):
        world.wait(seconds)
        due = wire.run_ttl(world.table, world.model.now, share)
        world.retrieve(ACME, "name")
        world.list(ACME)
        for word in (world.words[1], world.words[-1]):
            world.search(ACME, word)
        world.export("a")
        world.browse("a", scope="project")
        for place in world.model.records:
            world.history(place)
        if seconds == 2 * 86_400:
            world.maintain()
            world.check_forgotten()
    assert due
    world.check_everything()


@on_moto
@pytest.mark.parametrize("store", ["dynamodb"])
def test_a_store_is_set_up_once_though_its_first_writes_fail(wire, table, settings):
    on_wire = type(table)(wire.client, table.name)

    def fail_two_more_writes():
        goal = wire.injected.total() + 2
        wire.choose = lambda: {2: "conflict", 1: "lost_reply"}.get(goal - wire.injected.total())

    fail_two_more_writes()
    credentials = Service(settings, on_wire).credentials
    fail_two_more_writes()
    assert credentials.set_up() and not credentials.set_up()
    assert wire.injected == {"conflict": 2, "lost_reply": 2}
    assert len([row for row in rows(table) if "first key" in row]) == 2
