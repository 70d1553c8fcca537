"""Recording what concurrent clients saw, and checking that one order of their calls explains it."""

import random
from concurrent.futures import ThreadPoolExecutor
from math import inf
from time import monotonic
from typing import NamedTuple

import httpx

from tests.promises.administering import id_of
from tests.promises.model import Place
from tests.support.site import ok

KEYS = ["name", "Name", "город"]
UNKNOWN = "no reply"


class Call(NamedTuple):
    """Every saved value is new, so `expected` names a version by its value."""

    kind: str
    result: object
    start: float
    end: float
    value: str | None = None
    expected: str | None = None
    key: str = KEYS[0]


def _after(state, call):
    """The result that a call has on a key with this value, and the value after it."""
    if call.kind == "read":
        return state, state
    if call.kind == "delete":
        return state is not None, None
    if call.expected not in (None, state):
        return "conflict", state
    return "created" if state is None else "updated", call.value


def linearizable(calls):
    """Wing and Gong's search. A call with no reply may take effect at any later time, or never."""
    calls = sorted(calls, key=lambda call: call.start)
    needed = sum(1 << n for n, call in enumerate(calls) if call.result != UNKNOWN)
    waiting, seen = [(0, None)], set()
    while waiting:
        done, state = waiting.pop()
        if done & needed == needed:
            return True
        first_end = inf
        for number, call in enumerate(calls):
            if done >> number & 1:
                continue
            if call.start > first_end:
                break
            if call.result != UNKNOWN:
                first_end = min(first_end, call.end)
            result, value = _after(state, call)
            if call.result in (result, UNKNOWN) and (done | 1 << number, value) not in seen:
                seen.add((done | 1 << number, value))
                waiting.append((done | 1 << number, value))
    return False


def unexplained(calls):
    """The keys whose calls no order explains."""
    return [key for key in KEYS if not linearizable([c for c in calls if c.key == key])]


class Client:
    def __init__(self, name, agent, scope, calls):
        self.name, self.agent, self.scope, self.calls = name, agent, scope, calls
        self.last_seen = {}

    def run(self, count):
        """It stops at the first call that has no reply."""
        dice = random.Random(self.name)
        for number in range(count):
            key, value = dice.choice(KEYS), f"{self.name}-{number}."
            kind = dice.choice(["read", "list", "save", "swap", "swap", "swap", "delete"])
            if self.call(kind, key, value) == UNKNOWN:
                return

    def call(self, kind, key, value=None):
        seen = self.last_seen.get(key, {}) if kind == "swap" else {}
        start = monotonic()
        try:
            result = self._send(kind, key, value, seen.get("version"))
        except httpx.TransportError:
            result = UNKNOWN
        kind = {"list": "read", "swap": "save"}.get(kind, kind)
        self.calls.append(Call(kind, result, start, monotonic(), value, seen.get("value"), key))
        if result == "conflict":
            self.call("read", key)
        return result

    def _send(self, kind, key, value, version):
        agent, scope = self.agent, self.scope
        if kind == "delete":
            return agent.delete(key, scope=scope)["deleted"]
        if kind == "read":
            self.last_seen[key] = agent.retrieve(key, scope=scope).get("fact", {})
        elif kind == "list":
            facts = agent.list(scope=scope)["facts"]
            self.last_seen[key] = next((fact for fact in facts if fact["key"] == key), {})
        else:
            given = {"key": key, "value": value, "scope": scope, "expected_version": version}
            response = agent.tool("save_memory", **given)
            if response.status_code == 409:
                return "conflict"
            self.last_seen[key] = ok(response)["fact"]
            return ok(response)["status"]
        return self.last_seen[key].get("value")


def record(agents, scope, count, calls):
    """Runs a client on each agent at once, and adds their calls to `calls`."""
    first = len(calls)
    clients = [Client(f"v{first}-{n}", agent, scope, calls) for n, agent in enumerate(agents)]
    with ThreadPoolExecutor(len(clients)) as pool:
        list(pool.map(lambda client: client.run(count), clients))
    return calls


def saved_values(admin, key):
    """Every value in the history of a project fact."""
    path = f"/v1/admin/projects/default/facts/{id_of(Place('project', '', None, None, key))}"
    revisions, page = [], {"next_cursor": ""}
    while page["next_cursor"] is not None:
        page = admin.get(f"{path}/history", cursor=page["next_cursor"])
        revisions += page["revisions"]
    return sorted(revision["value"] for revision in revisions if revision["action"] != "deleted")
