"""Random runs of every kind of call, by several identities, against the model."""

import sys
import tempfile
import uuid
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)

from factkeep.service.settings import Settings
from factkeep.service.storage.dynamodb import DynamoTable
from factkeep.service.storage.schema import create_table
from factkeep.service.storage.sqlite import SqliteTable
from tests.promises.administering import AGENTS
from tests.promises.model import KEPT_SECONDS, SCOPES, Place, Who
from tests.promises.world import PART_OF_A_KEY, START, World

# Joined with a separator, or decoded twice, some of these would be one.
WHO = [
    Who("a", "bot", "acme", "corp#1"),
    Who("a", "bot", "acme#corp", "1"),
    Who("a", "helper", "acme", "corp#1"),
    Who("a-b", "bot", "acme", "corp#1"),
    Who("a", "bot", "acme", "Чат / 2"),
    Who("a", "bot", None, "corp#1"),
    Who("a", "helper", "acme%23corp", None),
]
KEYS = ["name", "Name", f"ё{PART_OF_A_KEY}F", "ΐ" * 199 + "\U0010ffff"]
FRESH = "a word not used before"
VALUES = [FRESH, {"in": [FRESH]}, "007", '{"a":1}', "", 1, 1.0, True, 10**40, [0.1, None]]

who = st.sampled_from(WHO)
projects = st.sampled_from(sorted(dict(AGENTS)))
keys = st.sampled_from([*KEYS, " name ", "е\u0308ж #1/%2F"])
values = st.sampled_from([FRESH] * 6 + VALUES)
scopes = st.sampled_from([None, *SCOPES])
ttls = st.sampled_from([None, None, None, 0, 10, 86_400])
limits = st.sampled_from([50, 1, 3])
picks = st.integers(0, 11)


class Machine(RuleBasedStateMachine):
    """A `pick` counts back from the newest of something, so that calls meet what exists."""

    def __init__(self, open_world):
        super().__init__()
        self.exits = ExitStack()
        self.world = open_world(self.exits)
        self.model = self.world.model

    def teardown(self):
        with self.exits:
            # Hypothesis also tears a failed run down, when its first error is the one to show.
            if sys.exception() is None:
                self.world.check_everything()
                self.wind_down()

    def wind_down(self):
        """Ends every run with the calls that random steps reach too seldom."""
        world = self.world
        for caller in WHO[:2]:
            world.save(caller, "last", world.word(), "user")
            world.save(caller, "last", world.word(), "user")
            world.save(caller, "brief", world.word(), "user", ttl_seconds=10)
        world.repeat(world.writes[-3])
        world.list(WHO[1], limit=1)
        world.wait(10)
        world.retrieve(WHO[1], "brief")
        world.delete(WHO[1], "last", "user")
        world.maintain()
        world.check_forgotten()
        for _ in range(2):
            world.propose(WHO[0], "project", "reviewed", world.word())
            world.decide(self.model.proposals[-1], "approve")
        world.purge(Place.of(WHO[0], "project", "reviewed"))
        world.record(WHO[0], ["last"])
        world.ask_for_prompt(WHO[0])
        for _ in range(2):
            world.apply_reply(*world.tickets[-1])
        world.delete(WHO[0], [*self.model.cites][-1].key)
        world.check_forgotten()

    def value(self, shape):
        if shape in VALUES[:2]:
            return self.world.word() if shape == FRESH else {"in": [self.world.word()]}
        return shape

    def place(self, pick):
        return _pick(list(self.model.records), pick)

    def version(self, place, kind):
        live = self.model.live(place)
        if kind == "current":
            return live and live.version
        # The key's first version, even if it has been forgotten and made again since.
        return kind and next((v for where, v in self.world.versions if where == place), None)

    @initialize(saves=st.lists(st.tuples(who, keys, scopes), min_size=4, max_size=4))
    def begin(self, saves):
        for caller, key, scope in [(WHO[0], "name", "user"), *saves]:
            self.world.save(caller, key, self.world.word(), scope)
        self.exports = [("a", self.world.export("a"))]

    @rule(
        caller=who,
        key=keys,
        value=values,
        scope=scopes,
        ttl=ttls,
        more=st.sampled_from(
            [
                {},
                {"description": "Заметка"},
                {"memory_type": "episodic", "confidence": 0.5},
                {"happened_at": START - 100},
                {"append": True},
            ]
        ),
    )
    def save(self, caller, key, value, scope, ttl, more):
        self.world.save(caller, key, self.value(value), scope, ttl_seconds=ttl, **more)
        self.world.retrieve(caller, key)

    @precondition(lambda self: self.model.records)
    @rule(
        pick=picks,
        value=values,
        ttl=ttls,
        version=st.sampled_from([None, "current", "first"]),
        append=st.booleans(),
    )
    def save_again(self, pick, value, ttl, version, append):
        place = self.place(pick)
        caller, expected = _member(place, pick), self.version(place, version)
        self.world.save(
            caller, place.key, self.value(value), place.scope, expected, ttl, append=append
        )
        self.world.retrieve(caller, place.key, place.scope)

    @rule(caller=who, key=keys, scope=scopes)
    def retrieve(self, caller, key, scope):
        self.world.retrieve(caller, key, scope)

    @rule(caller=who, scope=scopes, kind=st.sampled_from([None, None, "episodic"]), limit=limits)
    def list(self, caller, scope, kind, limit):
        self.world.list(caller, scope, kind, limit)

    @rule(caller=who, since=st.sampled_from([None, START - 100, START, START + 10]), limit=limits)
    def list_newest(self, caller, since, limit):
        self.world.list_newest(caller, since, limit)

    @rule(caller=who)
    def forget_everything(self, caller):
        self.world.forget_everything(caller)
        self.world.check_forgotten()

    @rule(caller=who, pick=picks, limit=limits)
    def search(self, caller, pick, limit):
        self.world.search(caller, _pick(self.world.words, pick), limit=limit)
        self.world.context(caller, _pick(self.world.words, pick))

    @precondition(lambda self: self.model.records)
    @rule(pick=picks, named=st.booleans())
    def delete(self, pick, named):
        place = self.place(pick)
        self.world.delete(_member(place, pick), place.key, place.scope if named else None)
        self.world.check_forgotten()

    @rule(caller=who)
    def forget_thread(self, caller):
        self.world.forget_thread(caller)
        self.world.check_forgotten()

    @rule(caller=who, ids=st.lists(st.sampled_from(["1", "2", "#1"]), min_size=1, max_size=3))
    def record(self, caller, ids):
        self.world.record(caller, ids)
        self.world.search(caller, self.world.words[-1])
        self.world.ask_for_prompt(caller)

    @precondition(lambda self: self.world.tickets)
    @rule(pick=picks)
    def learn(self, pick):
        self.world.apply_reply(*_pick(self.world.tickets, pick))

    @precondition(lambda self: self.model.messages)
    @rule(caller=who, pick=picks)
    def forget_message(self, caller, pick):
        said = _pick(self.model.messages, pick)
        for asker in (caller, said.who):
            self.world.forget_message(asker, said.id)
        self.world.check_forgotten()

    @rule(pick=picks)
    def repeat_a_write(self, pick):
        self.world.repeat(_pick(self.world.writes, pick))

    @rule(
        caller=st.sampled_from(WHO[:5]),
        scope=st.sampled_from(SCOPES),
        key=st.sampled_from(KEYS),
        value=values,
        ttl=ttls,
    )
    def create(self, caller, scope, key, value, ttl):
        self.world.create(Place.of(caller, scope, key), self.value(value), ttl)

    @precondition(lambda self: self.model.records)
    @rule(
        pick=picks,
        change=st.fixed_dictionaries(
            {},
            optional={
                "value": values,
                "locked": st.booleans(),
                "description": st.sampled_from([None, "A note"]),
                "ttl_seconds": st.sampled_from([0, 10]),
            },
        ),
        version=st.sampled_from([None, "current", "first"]),
    )
    def edit(self, pick, change, version):
        place = self.place(pick)
        change = {name: self.value(given) for name, given in change.items()}
        self.world.edit(place, self.version(place, version), **change)

    @precondition(lambda self: self.model.records)
    @rule(project=projects, several=st.lists(picks, min_size=1, max_size=2))
    def remove(self, project, several):
        self.world.remove(project, [self.place(pick) for pick in several])
        self.world.browse_deleted(project, 1)

    @precondition(lambda self: self.model.records)
    @rule(pick=picks, age=picks, limit=limits)
    def restore(self, pick, age, limit):
        place = _pick(sorted(self.model.records, key=lambda p: len(self.model.records[p])), pick)
        self.world.restore(place, _pick([r for r in self.model.records[place] if r.certain], age))
        self.world.history(place, limit)

    @rule(
        project=projects,
        q=st.sampled_from(["", "", "AM", "ЕЖ", "%", "ΐΐ"]),
        scope=scopes,
        user=st.sampled_from([None, None, "acme"]),
        limit=limits,
    )
    def browse(self, project, q, scope, user, limit):
        self.world.browse(project, q, scope, user, limit)

    @rule(
        caller=who,
        scope=st.sampled_from(SCOPES[2:]),
        key=st.sampled_from(KEYS[:3]),
        value=st.sampled_from([FRESH, FRESH, "007", None]),
    )
    def propose(self, caller, scope, key, value):
        self.world.propose(caller, scope, key, self.value(value))
        self.world.retrieve(caller, key)
        self.world.check_forgotten()

    @precondition(lambda self: self.model.proposals)
    @rule(pick=picks, how=st.sampled_from([("approve",), ("approve", True), ("reject",)]))
    def decide(self, pick, how):
        self.world.decide(_pick(self.model.proposals, pick), *how)
        self.world.check_forgotten()

    @precondition(lambda self: self.model.records)
    @rule(pick=picks, whole=st.booleans())
    def purge(self, pick, whole):
        (self.world.purge if whole else self.world.purge_history)(self.place(pick))
        self.world.check_forgotten()

    @rule(project=projects)
    def export(self, project):
        self.exports.append((project, self.world.export(project)))

    @rule(pick=picks)
    def import_again(self, pick):
        self.world.import_again(*_pick(self.exports, pick))

    @rule(caller=st.sampled_from([w for w in WHO if w.user]), pick=picks)
    def erase(self, caller, pick):
        if pick == 7:
            self.world.remake_project(caller.project)
        else:
            self.world.erase(caller.project, caller.user)
        self.world.check_forgotten()

    @rule(
        change=st.fixed_dictionaries(
            {},
            optional={
                "memory_enabled": st.booleans(),
                "scopes": st.dictionaries(
                    st.sampled_from(SCOPES), st.sampled_from(["write", "read"]), min_size=1
                ),
                "thread_ttl_seconds": st.sampled_from([None, 10]),
            },
        )
    )
    def configure(self, change):
        self.world.configure("a", "helper", **change)

    @rule(seconds=st.sampled_from([1, 9, 10, 10, 86_400, KEPT_SECONDS]), caller=who)
    def wait(self, seconds, caller):
        self.world.wait(seconds)
        self.world.list(caller)

    @rule()
    def maintain(self):
        self.world.maintain()
        self.world.check_forgotten()


def _pick(things, back):
    return things[-1 - back % len(things)]


def _member(place, pick):
    return _pick([w for w in WHO if Place.of(w, place.scope, place.key) == place], pick)


def new_world(exits, server, client=None, http=None):
    """On a new DynamoDB table where a client is given, and otherwise on SQLite."""
    folder = Path(exits.enter_context(tempfile.TemporaryDirectory()))
    name = client and f"facts-{uuid.uuid4().hex}"
    if client:
        create_table(client, name)
        exits.callback(client.delete_table, TableName=name)
    table = exits.enter_context(closing(DynamoTable(client, name) if name else SqliteTable(folder)))
    world = World(Settings(table=name, data=folder, model="off"), table, server, http)
    patch = exits.enter_context(pytest.MonkeyPatch.context())
    patch.setattr("factkeep.service.auth.authenticator.monotonic", lambda: world.model.now)
    return world


def explore(open_world, runs, steps=40, shrink=False):
    phases = [Phase.generate, *([Phase.shrink] if shrink else [])]
    run_state_machine_as_test(
        lambda: Machine(open_world),
        settings=settings(
            max_examples=runs,
            stateful_step_count=steps,
            phases=phases,
            report_multiple_bugs=False,
            suppress_health_check=list(HealthCheck),
        ),
    )
