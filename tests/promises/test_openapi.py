"""Schemathesis sends what the OpenAPI document allows and forbids, and checks every reply."""

from base64 import b64encode
from collections import defaultdict

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from openapi_spec_validator import validate
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from tests.promises.effort import EFFORT

pytestmark = pytest.mark.parametrize("store", ["sqlite", "dynamodb"][: min(EFFORT, 2)])

CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]
FACTS = "/v1/admin/projects/shop/facts"


def test_the_document_is_valid(site):
    validate(site.http.get("/openapi.json").json())


def test_no_call_gets_a_500_or_a_reply_that_the_document_does_not_describe(site, admin):
    schema = schemathesis.openapi.from_dict(site.http.get("/openapi.json").json())
    statuses = defaultdict(set)

    def explore(operation):
        agent = site.agent("shop", conversations=True).at("ivan", "chat-1")
        for scope in ("thread", "user", "project"):
            first = agent.save("k", "Иван", scope=scope, ttl_seconds=600)["fact"]
            agent.save("k", {"a": [1.0]}, scope=scope, description="A note")
        agent.save("gone", 1, scope="project")
        agent.delete("gone", scope="project")
        [fact] = admin.get(FACTS, q="k", scope="project", limit=1)["facts"]
        key = admin.post("/v1/admin/keys", {"role": "admin"})
        caller = admin if "/admin/" in operation.path else agent
        existing = {"project": "shop", "agent": "bot"}
        existing["id"] = key["id"] if "/keys/" in operation.path else fact["id"]
        if "/proposals" in operation.path:
            site.agent("shop", "proposer", {"project": "propose"}).save(key["id"], {"a": 1})
            existing["id"] = admin.get("/v1/admin/projects/shop/proposals")["proposals"][0]["id"]
        said = {"messages": [{"role": "user", "content": f"Я живу в доме {key['id']}"}]}
        agent.post("/v1/messages", said)
        ticket = agent.post("/v1/extractions", {})["ticket"]
        # What random text would never hit.
        working = {
            "restore_fact": {"version": first["version"]},
            "delete_memory": {"key": "k"},
            "create_key": {"role": "admin"},
            "create_fact": {"scope": "project", "key": "new", "value": 1},
            "import_facts": {"records": [{"scope": "project", "key": "imported", "value": 1}]},
            "read_file": {"data": b64encode(b"key,value\na,1\n").decode()},
            "record_messages": said,
            "apply_extraction": {"ticket": ticket, "output": {"facts": []}},
        }.get(operation.definition.raw["operationId"])

        def call(case, real):
            if real:
                case.path_parameters = {name: existing[name] for name in case.path_parameters}
            headers = caller.headers if real else {"Authorization": caller.headers["Authorization"]}
            response = case.call_and_validate(site.url, headers=headers, checks=CHECKS)
            statuses[operation.label].add(response.status_code)

        @given(
            st.one_of([operation.as_strategy(mode) for mode in GenerationMode]),
            st.sampled_from([True, True, True, False]),
        )
        @settings(
            max_examples=15 * EFFORT,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        def fuzz(case, real):
            call(case, real)

        if working:
            names = [parameter.name for parameter in operation.path_parameters]
            call(operation.Case(path_parameters=dict.fromkeys(names), body=working), real=True)
        fuzz()

    for found in schema.get_all_operations():
        explore(found.ok())

    assert [label for label, seen in statuses.items() if 200 not in seen] == []
    assert len(statuses) > 30
