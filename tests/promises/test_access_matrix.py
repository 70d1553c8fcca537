"""Every route against every kind of credential. A route without a row here fails the test."""

from base64 import b64encode

import pytest

from factkeep.local.prometheus import Prometheus
from factkeep.service.api.routes import console
from factkeep.service.api.routing import ROUTES
from factkeep.service.domain.clock import iso
from tests.support.site import ok
from tests.support.stores import rows

pytestmark = pytest.mark.parametrize("store", ["sqlite"])

STRANGERS = {
    "none",
    "unknown key",
    "another scheme",
    "a key's id",
    "revoked admin",
    "revoked agent",
    "deleted agent",
    "deleted project's admin",
    "expired admin",
    "expired token",
    "altered token",
    "revoked key's token",
}
ORGANIZATION = {"organization admin", "organization admin as agent"}
PROJECT = ORGANIZATION | {"project admin", "project admin as agent"}
ADMINS = PROJECT | {"other project's admin", "other project's admin as agent"}
AGENT_KEYS = {"agent", "pinned agent"}
AGENTS = AGENT_KEYS | {"token", "organization admin as agent", "project admin as agent"}
VIEWING_AGENTS = {"organization viewer as agent", "project viewer as agent"}
ORGANIZATION_VIEWERS = {"organization viewer", "organization viewer as agent"}
PROJECT_VIEWERS = ORGANIZATION_VIEWERS | VIEWING_AGENTS | {"project viewer"}
READERS = PROJECT | PROJECT_VIEWERS
ALL_READERS = ADMINS | PROJECT_VIEWERS | {"other project's viewer"}
ANYONE = STRANGERS | ALL_READERS | AGENTS | {"agent pinned to another user", "another user's token"}

P = "/v1/admin/projects/{project}"
_LINE = b'{"scope": "project", "key": "imported", "value": 1}\n'
_FILE = {"records": [{"scope": "project", "key": "imported", "value": 1}]}
_NONE = {"facts": []}
_CALL = {"name": "retrieve_memory", "arguments": {"key": "k"}}

# Who is let in, and a body that works for them.
MATRIX = {
    "GET /": (ANYONE, None),
    "GET /console/{name}": (ANYONE, None),
    "GET /console/{name}/{file}": (ANYONE, None),
    "GET /console/{name}/{file}/{nested}": (ANYONE, None),
    "GET /health": (ANYONE, None),
    "GET /openapi.json": (ANYONE, None),
    "GET /v1/tools": (AGENTS | VIEWING_AGENTS, None),
    "POST /v1/tools/{name}": (AGENTS, {"key": "k", "value": 2}),
    "POST /v1/context": (AGENTS | VIEWING_AGENTS, {"query": "k"}),
    "POST /mcp": (
        AGENTS | VIEWING_AGENTS,
        {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": _CALL},
    ),
    "DELETE /v1/thread": (AGENTS, None),
    "POST /v1/messages": (AGENTS, {"messages": [{"role": "user", "content": "secret"}]}),
    "POST /v1/extractions": (AGENTS | VIEWING_AGENTS, {}),
    "POST /v1/extractions/apply": (
        AGENTS,
        lambda fact: {"ticket": fact["ticket"], "output": _NONE},
    ),
    "POST /v1/tokens": (AGENT_KEYS, {"user": "ivan"}),
    "GET /v1/admin/me": (ALL_READERS, None),
    "GET /v1/admin/keys": (ALL_READERS, None),
    "POST /v1/admin/keys": (PROJECT, {"role": "admin", "project": "shop"}),
    "DELETE /v1/admin/keys/{id}": (PROJECT, None),
    "GET /v1/admin/projects": (ALL_READERS, None),
    "GET /v1/admin/audit": (ALL_READERS, None),
    "GET /metrics": (ORGANIZATION | ORGANIZATION_VIEWERS, None),
    "POST /v1/admin/export": (ORGANIZATION | ORGANIZATION_VIEWERS, {}),
    "POST /v1/admin/import/read": (ADMINS, {"data": b64encode(_LINE).decode()}),
    "POST /v1/admin/import": (PROJECT, _FILE | {"project": "shop"}),
    f"GET {P}": (READERS, None),
    f"PUT {P}": (PROJECT, {}),
    f"DELETE {P}": (ORGANIZATION, None),
    # A user with no pinned key: erasure would revoke it, and later rows try each key.
    f"POST {P}/erase": (PROJECT, {"user": "petr"}),
    f"POST {P}/export": (READERS, {}),
    f"POST {P}/import": (PROJECT, _FILE),
    f"GET {P}/agents": (READERS, None),
    f"GET {P}/agents/{{agent}}": (READERS, None),
    f"PUT {P}/agents/{{agent}}": (PROJECT, {"memory_enabled": False}),
    f"DELETE {P}/agents/{{agent}}": (PROJECT, None),
    f"GET {P}/conversations": (READERS, None),
    f"GET {P}/conversations/users": (READERS, None),
    f"GET {P}/conversations/messages": (READERS, None),
    f"POST {P}/conversations/delete": (PROJECT, {"user": "ivan", "thread": "t"}),
    f"GET {P}/facts/{{id}}/messages": (READERS, None),
    f"GET {P}/deleted": (READERS, None),
    f"GET {P}/facts": (READERS, None),
    f"POST {P}/facts": (PROJECT, {"scope": "project", "key": "new", "value": 1}),
    f"POST {P}/facts/delete": (PROJECT, lambda fact: {"ids": [fact["id"]]}),
    f"GET {P}/facts/{{id}}": (READERS, None),
    f"PATCH {P}/facts/{{id}}": (PROJECT, {"value": 2}),
    f"DELETE {P}/facts/{{id}}": (PROJECT, None),
    f"GET {P}/facts/{{id}}/history": (READERS, None),
    f"DELETE {P}/facts/{{id}}/history": (PROJECT, None),
    f"GET {P}/usage": (READERS, None),
    f"GET {P}/proposals": (READERS, None),
    f"GET {P}/proposals/count": (READERS, None),
    f"POST {P}/proposals/approve": (PROJECT, lambda proposal: {"ids": [proposal["id"]]}),
    f"POST {P}/proposals/reject": (PROJECT, lambda proposal: {"ids": [proposal["id"]]}),
    f"POST {P}/proposals/{{id}}/approve": (PROJECT, {}),
    f"POST {P}/proposals/{{id}}/reject": (PROJECT, {}),
    f"POST {P}/facts/{{id}}/restore": (PROJECT, lambda fact: {"version": fact["version"]}),
}
QUERIES = {
    f"GET {P}/conversations": {"user": "ivan"},
    f"GET {P}/conversations/messages": {"user": "ivan", "thread": "t"},
}
NOT_AUDITED = {
    # The fact's history records these.
    f"POST {P}/facts",
    f"PATCH {P}/facts/{{id}}",
    f"POST {P}/facts/{{id}}/restore",
    # As they are called here, these change nothing.
    "POST /v1/admin/import/read",
    f"PUT {P}",
}
FILES = {
    "/console/{name}": "/console/index.html",
    "/console/{name}/{file}": "/console/lib/api.js",
    "/console/{name}/{file}/{nested}": f"/console/{console._digest()}/lib/api.js",
}


def stored(table):
    """The audit log's events, and all else but what reading may write."""
    items = rows(table)
    return {
        "events": {row for row in items if row.startswith("audit#")},
        "data": {row for row in items if not row.startswith(("audit", "usage#", "store "))},
    }


@pytest.fixture
def credentials(site, admin, clock):
    """Each kind's headers. All ask for the user ivan of the project shop."""

    def revoked(caller):
        [key_id] = ids() - before
        ok(admin.send("DELETE", f"/v1/admin/keys/{key_id}"))
        return caller

    def ids():
        return {key["id"] for key in admin.get("/v1/admin/keys")["keys"]}

    def token(agent, user="ivan", **more):
        return agent.post("/v1/tokens", {"user": user, "thread": "t", **more})["token"]

    def agent_key(**more):
        return site.issue(role="agent", project="shop", agent="bot", **more)

    agent = site.agent("shop", conversations=True)
    site.agent("gone")
    keys = {
        "organization admin": admin.key,
        "project admin": site.issue(role="admin", project="shop").key,
        "other project's admin": site.issue(role="admin", project="default").key,
        "organization viewer": site.issue(role="viewer").key,
        "project viewer": site.issue(role="viewer", project="shop").key,
        "other project's viewer": site.issue(role="viewer", project="default").key,
        "expired admin": site.issue(role="admin", expires_at=iso(clock() + 1.5)).key,
        "agent": agent.key,
        "pinned agent": agent_key(user="ivan").key,
        "agent pinned to another user": agent_key(user="olga").key,
        "token": token(agent),
        "another user's token": token(agent, "olga"),
        "unknown key": "fk_admin_" + "x" * 43,
        "a key's id": admin.get("/v1/admin/me")["id"],
        "deleted agent": site.agent("shop", "old").key,
        "deleted project's admin": site.issue(role="admin", project="gone").key,
        "expired token": token(agent, ttl_seconds=1),
        "altered token": token(agent, "olga").rpartition(".")[0] + token(agent)[-44:],
    }
    before = ids()
    keys["revoked admin"] = revoked(site.issue(role="admin")).key
    keys["revoked key's token"] = token(doomed := agent_key())
    keys["revoked agent"] = revoked(doomed).key
    ok(admin.send("DELETE", "/v1/admin/projects/shop/agents/old"))
    admin.until_done("DELETE", "/v1/admin/projects/gone")
    clock.advance(2)

    headers = {kind: {"Authorization": f"Bearer {key}"} for kind, key in keys.items()}
    headers |= {"none": {}, "another scheme": {"Authorization": f"Basic {admin.key}"}}
    for kind in (kind.removesuffix(" as agent") for kind in ANYONE if kind.endswith(" as agent")):
        headers[f"{kind} as agent"] = headers[kind] | {"X-Project-Id": "shop", "X-Agent-Id": "bot"}
    return {kind: own | {"X-User-Id": "ivan", "X-Thread-Id": "t"} for kind, own in headers.items()}


def test_every_route_has_a_row(store):
    assert {f"{route.method} {route.path}" for route in ROUTES} == set(MATRIX)


def test_a_route_is_marked_for_viewers_only_if_it_changes_nothing(store):
    """The matrix shows that the other routes refuse them."""
    marked = {f"{route.method} {route.path}" for route in ROUTES if route.viewer}
    assert {row for row in marked if not row.startswith("GET")} == {
        "POST /v1/context",
        "POST /v1/extractions",
        # It refuses a viewer tool by tool.
        "POST /v1/tools/{name}",
        "POST /v1/admin/export",
        f"POST {P}/export",
    }


def test_each_route_lets_in_exactly_those_it_should(site, admin, service, table, credentials):
    service.agent_calls.metrics = Prometheus(service.usage.backlog)
    assert set(credentials) == ANYONE
    stranger = site.caller("")
    stranger.headers = {}
    proposer = site.agent("shop", "proposer", {"project": "propose"})

    def prepared(row):
        method, template = row.split()
        facts = "/v1/admin/projects/shop/facts"
        site.agent("shop", "spare")
        admin.post(f"{facts}/delete", {"ids": [fact["id"] for fact in admin.get(facts)["facts"]]})
        fact = admin.post(facts, {"scope": "user", "user": "ivan", "key": "k", "value": "secret"})
        fact = ok(admin.send("PATCH", f"{facts}/{fact['id']}", {"description": "A revision"}))
        if "extractions" in row or "conversations" in row:
            agent = credentials["agent"]
            ok(stranger.send("POST", "/v1/messages", MATRIX["POST /v1/messages"][1], headers=agent))
            fact |= ok(stranger.send("POST", "/v1/extractions", {}, headers=agent))
        key = admin.post("/v1/admin/keys", {"role": "admin", "project": "shop"})
        if "proposals" in row:
            proposer.save(f"secret {fact['version']}", 1)
            fact = admin.get("/v1/admin/projects/shop/proposals")["proposals"][0]
        names = {
            "project": "shop",
            "agent": "spare",
            "name": "save_memory",
            "file": "",
            "nested": "",
        }
        path = template.format(**names, id=key["id"] if "keys" in row else fact["id"])
        body = MATRIX[row][1]
        return method, FILES.get(template, path), body(fact) if callable(body) else body

    # Deleting the project ends its credentials, so it comes last.
    for row in sorted(MATRIX, key=lambda row: row == f"DELETE {P}"):
        allowed = MATRIX[row][0]
        call = prepared(row)
        before = rows(table)
        for kind in sorted(ANYONE - allowed):
            response = stranger.send(*call, headers=credentials[kind], **QUERIES.get(row, {}))
            # Another project's key ids are not told from ids that do not exist.
            unseen = row == "DELETE /v1/admin/keys/{id}" and kind in ADMINS
            status = 401 if kind in STRANGERS else 404 if unseen else 403
            assert (row, kind, response.status_code) == (row, kind, status)
            assert "secret" not in response.text
        assert rows(table) == before, row
        for kind in sorted(allowed):
            before = stored(table)
            response = stranger.send(*call, headers=credentials[kind], **QUERIES.get(row, {}))
            assert (row, kind, response.status_code) == (row, kind, 200), response.text
            after = stored(table)
            assert "viewer" not in kind or after["data"] == before["data"], row
            if kind == "organization admin" and "/admin/" in row and call[0] != "GET":
                assert (after["events"] != before["events"]) == (row not in NOT_AUDITED), row
            if call[0] != "GET":
                call = prepared(row)
