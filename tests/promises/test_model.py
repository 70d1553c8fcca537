"""The state machine on both stores, and planted bugs that show that it can fail."""

import pytest

from chalicelib.api.messages import Request
from chalicelib.domain.facts import Fact
from chalicelib.services import memory, paging, writer
from chalicelib.storage.layout import space_of
from tests.promises.effort import EFFORT
from tests.promises.machine import explore, new_world


def test_random_calls_agree_with_a_plain_model(store, thread_server, request):
    client = request.getfixturevalue("dynamodb") if store == "dynamodb" else None
    runs = EFFORT * (2 if client else 15)
    explore(lambda exits: new_world(exits, thread_server, client), runs, shrink=EFFORT > 1)


def spaces_by_prefix(caller, scopes):
    user = caller.user and caller.user.partition("#")[0]
    return [space_of(scope, caller.project.uid, user, caller.thread) for scope in scopes]


BUGS = {
    "users share a prefix": (memory, "spaces_of", spaces_by_prefix),
    "nothing expires": (Fact, "expired", lambda self, now: False),
    "history outlives its fact": (writer._Attempt, "_forget_history", lambda self, deadline: []),
    "a retry is a new call": (Request, "call_id", lambda self: None),
    "a list ends early": (paging, "make_cursor", lambda listing, position: None),
}


@pytest.mark.parametrize("bug", BUGS)
def test_the_model_finds_a_planted_bug(bug, thread_server, monkeypatch):
    monkeypatch.setattr(*BUGS[bug])
    with pytest.raises(AssertionError):
        explore(lambda exits: new_world(exits, thread_server), 200)
