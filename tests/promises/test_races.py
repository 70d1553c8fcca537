"""Concurrent clients on two server processes that share a store."""

import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.promises.effort import EFFORT
from tests.promises.histories import (
    KEYS,
    UNKNOWN,
    Call,
    linearizable,
    record,
    saved_values,
    unexplained,
)
from tests.promises.planted import BUGS
from tests.support.servers import serve


@contextmanager
def two_servers(arguments, **how):
    """Yields the first, and what makes six agents for a user, three on each."""
    with serve(*arguments, **how) as one, serve(*arguments, **how) as two:
        key = one.agent().key
        yield one, lambda user: [site.caller(key, user) for site in (one, two) * 3]


def test_two_processes_act_as_one_copy_with_one_history(serve_arguments, store):
    count = EFFORT * (40 if store == "sqlite" else 10)
    with two_servers(serve_arguments) as (site, agents_of):
        agents = agents_of("ivan")
        for scope in ("user", "project"):
            calls = record(agents, scope, count, [])
            assert unexplained(calls) == []
            assert {"conflict", "created", "updated"} <= {call.result for call in calls}
            assert UNKNOWN not in {call.result for call in calls}
        for key in KEYS:
            saves = [c.value for c in calls if c.key == key and c.result in ("created", "updated")]
            assert saved_values(site.admin, key) == sorted(saves)

        def swap(agent, value, version):
            return agent.tool("save_memory", key="k", value=value, expected_version=version)

        with ThreadPoolExecutor(len(agents)) as pool:
            for _ in range(3 * EFFORT):
                version = agents[0].save("k", "open")["fact"]["version"]
                replies = list(pool.map(swap, agents, range(6), [version] * 6))
                statuses = [reply.status_code for reply in replies]
                assert sorted(statuses) == [200, 409, 409, 409, 409, 409]
                assert {agent.value("k") for agent in agents} == {statuses.index(200)}


@pytest.mark.parametrize("store", ["sqlite", "dynamodb"][: min(EFFORT, 2)])
def test_the_check_finds_each_planted_bug(serve_arguments):
    command, root = (sys.executable, "-m", "tests.promises.planted"), Path(__file__).parents[2]
    with two_servers(serve_arguments, command=command, cwd=root) as (_, agents_of):
        assert unexplained(record(agents_of("no bug"), "user", 20, [])) == []
        for bug in BUGS:
            calls = []
            assert any(unexplained(record(agents_of(bug), "user", 20, calls)) for _ in range(20)), (
                bug
            )


@pytest.mark.parametrize(
    ("explained", "later"),
    [
        (True, [Call("save", "updated", 2, 5, "b"), Call("read", "a", 3, 4)]),
        (False, [Call("save", "updated", 2, 3, "b"), Call("read", "a", 4, 5)]),
        (
            False,
            [Call("save", "updated", 2, 9, "b"), Call("read", "b", 3, 4), Call("read", "a", 5, 6)],
        ),
        (False, [Call("save", "updated", 2, 5, v, expected="a") for v in "bc"]),
        (False, [Call("save", "conflict", 2, 5, v, expected="a") for v in "bc"]),
        (False, [Call("delete", True, 2, 3), Call("read", "a", 4, 5)]),
        (
            True,
            [Call("save", UNKNOWN, 2, 3, "b"), Call("read", "a", 4, 5), Call("read", "b", 6, 7)],
        ),
        (False, [Call("read", "b", 2, 3), Call("save", UNKNOWN, 4, 5, "b")]),
    ],
)
def test_the_checker_tells_possible_histories_from_impossible_ones(explained, later):
    assert linearizable([Call("save", "created", 0, 1, "a"), *later]) == explained
