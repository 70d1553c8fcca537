"""Calls a deployed stack as an agent would, in a project that exists only meanwhile."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from secrets import token_hex
from typing import Any

import httpx

from factkeep.service.bootstrap import Service
from factkeep.service.domain.admin_inputs import AgentChange, NewKey
from factkeep.service.domain.identity import AdminCaller
from infra.errors import InfraError

# A new API and a new role take some seconds to reach every part of AWS.
PATIENCE_SECONDS = 60.0
_NOT_YET = {403, 429, 500, 502, 503, 504}
_FACT = {"key": "pet", "value": "a dog called Rex"}
# It shares no word with the fact, so only the model can find it.
_QUERY = "домашняя собака"


def smoke_test(url: str, service: Service) -> None:
    with httpx.Client(base_url=url, timeout=35) as http, _agent_key(service) as key:
        http.headers.update({"Authorization": f"Bearer {key}", "X-User-Id": "smoke-test"})
        patience = time.monotonic() + PATIENCE_SECONDS

        def check(what: str, expected: str, path: str, body: Any = None) -> None:
            while True:
                problem, may_pass = _problem(http, expected, path, body)
                if problem is None:
                    return
                if not may_pass or time.monotonic() >= patience:
                    raise InfraError(f"The smoke test failed at {what}: {problem}")
                time.sleep(2)

        key_only, value = {"key": _FACT["key"]}, _FACT["value"]
        mcp = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
        check("the health check", "ok", "health")
        check("the console", "<html", "")
        check("saving", value, "v1/tools/save_memory", _FACT)
        check("retrieving", value, "v1/tools/retrieve_memory", key_only)
        check("loading the model", "hybrid", "v1/tools/list_memories", {"query": _QUERY})
        check("search by meaning", value, "v1/tools/list_memories", {"query": _QUERY})
        check("MCP", "save_memory", "mcp", mcp)
        check("deleting", "true", "v1/tools/delete_memory", key_only)


def probe(url: str) -> str | None:
    """What is wrong, if anything. It writes nothing: refusing a key takes a read of the table."""
    headers = {"Authorization": f"Bearer fk_agent_{token_hex(20)}"}
    with httpx.Client(base_url=url, timeout=35, headers=headers) as http:
        return _problem(http, "unauthenticated", "v1/admin/projects", status=401)[0]


def _problem(
    http: httpx.Client, expected: str, path: str, body: Any = None, status: int = 200
) -> tuple[str | None, bool]:
    """And whether it may pass by itself."""
    try:
        reply = http.request("GET" if body is None else "POST", path, json=body)
    except httpx.TransportError as error:
        return f"no answer from {http.base_url}: {error}", True
    if reply.status_code == status and expected in reply.text:
        return None, False
    return f"{reply.status_code} {reply.text[:300]}", reply.status_code in _NOT_YET


@contextmanager
def _agent_key(service: Service) -> Iterator[str]:
    """Made in the table itself, since nobody but the tenant holds an admin key."""
    owner, project = AdminCaller(), f"smoke-test-{token_hex(4)}"
    service.projects.put(owner, project)
    try:
        settings = AgentChange(memory_enabled=True, scopes={"user": "write"})
        service.projects.put_agent(service.auth.enter(owner, project), "agent", settings)
        wanted = NewKey(role="agent", project=project, agent="agent")
        yield service.credentials.issue(owner, wanted)["key"]
    finally:
        while not service.erasure.delete_project(owner, project)["done"]:
            pass
