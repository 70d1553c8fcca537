"""The state machine on both stores, and planted bugs that show that it can fail."""

import pytest

from factkeep.service.api import messages
from factkeep.service.domain.facts import Fact
from factkeep.service.operations import paging, reading, saving
from factkeep.service.storage import writer
from factkeep.service.storage.addresses import space_of
from factkeep.service.storage.messages import MessageStore
from factkeep.service.storage.proposals import ProposalStore
from tests.promises.effort import EFFORT
from tests.promises.machine import explore, new_world

RUNS = {"sqlite": 15, "dynamodb": 2}


def test_random_calls_agree_with_a_plain_model(store, thread_server, request):
    client = request.getfixturevalue("dynamodb") if store == "dynamodb" else None
    runs = EFFORT * RUNS[store]
    explore(lambda exits: new_world(exits, thread_server, client), runs, shrink=EFFORT > 1)


def spaces_by_prefix(caller, scopes):
    user = caller.user and caller.user.partition("#")[0]
    return [space_of(scope, caller.project.uid, user, caller.thread) for scope in scopes]


# Each bug, and what the check must say about it.
BUGS = {
    "users share a prefix": (
        ((reading, saving), "spaces_of", spaces_by_prefix),
        "wrong status|wrongly found: True|wrongly shown",
    ),
    "nothing expires": (
        (Fact, "expired", lambda self, now: False),
        "wrongly found: True|forgotten text is stored",
    ),
    "history outlives its fact": (
        (writer._Attempt, "_forget_history", lambda self, deadline: []),
        "forgotten text is stored",
    ),
    "a decided proposal stays": (
        (ProposalStore, "removal", lambda self, proposal: []),
        "wrong proposals|forgotten text is stored",
    ),
    "a fact leaves its message": (
        (MessageStore, "forget", lambda self, space, handles: len(handles)),
        "forgotten text is stored",
    ),
    "a retry is a new call": ((messages, "call_id", lambda request: None), "a retry changed"),
    "a list ends early": ((paging, "make_cursor", lambda listing, position: None), "wrong list"),
}


# The bugs lie above the stores, and a run on moto is slow. One of them shows that the check can see
# what DynamoDB holds.
CASES = [(store, bug) for store in RUNS for bug in BUGS]
USUAL_CASES = [*CASES[: len(BUGS)], ("dynamodb", "history outlives its fact")]


@pytest.mark.xdist_group("planted bugs")
@pytest.mark.parametrize(("store", "bug"), CASES if EFFORT > 1 else USUAL_CASES)
def test_the_check_finds_a_planted_bug_with_its_least_effort(
    bug, store, thread_server, request, monkeypatch
):
    client = request.getfixturevalue("dynamodb") if store == "dynamodb" else None
    (owners, name, broken), reason = BUGS[bug]
    for owner in owners if isinstance(owners, tuple) else [owners]:
        monkeypatch.setattr(owner, name, broken)
    with pytest.raises(AssertionError, match=f"^({reason})"):
        explore(lambda exits: new_world(exits, thread_server, client), min(RUNS.values()))
