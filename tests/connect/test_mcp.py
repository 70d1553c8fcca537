import asyncio
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec.json import encode

from factkeep.compact import compact

TOOLS = ["save_memory", "retrieve_memory", "list_memories", "delete_memory"]
BRIDGE = [sys.executable, "-m", "factkeep", "mcp"]
VERSIONS = {"auto": "2026-07-28", "legacy": "2025-11-25"}


def rpc(caller, method, params=None, headers=None, **query):
    message = {"jsonrpc": "2.0", "id": 7, "method": method, "params": params or {}}
    return caller.send("POST", "/mcp", message, headers=headers, **query)


async def use_every_tool(server, mode):
    from mcp import Client

    async with Client(server, mode=mode) as client:
        assert client.protocol_version == VERSIONS[mode]
        assert "long-term memory" in client.instructions
        tools = (await client.list_tools()).tools
        assert [tool.name for tool in tools] == TOOLS
        assert [tool.annotations.read_only_hint for tool in tools] == [False, True, True, False]
        assert [tool.annotations.destructive_hint for tool in tools] == [True, False, False, True]

        async def call(name, **arguments):
            result = await client.call_tool(name, arguments, meta={"progressToken": 1})
            assert result.content[0].text == compact(encode(result.structured_content))
            return result.structured_content

        value = {"id": 10**30, "имя": "Иван"}
        await call("save_memory", key="kept", value="yes")
        saved = await call("save_memory", key="card", value=json.dumps(value), value_format="json")
        assert saved["status"] == "created"
        assert (await call("retrieve_memory", key="card"))["fact"]["value"] == value
        assert await call("delete_memory", key="card") == {"deleted": True}
        assert [fact["key"] for fact in (await call("list_memories"))["facts"]] == ["kept"]
        mistake = await client.call_tool("save_memory", {"key": "k", "value": "v", "user_id": "b"})
        assert mistake.is_error and "`user_id`" in mistake.content[0].text


@pytest.mark.parametrize(("mode", "store"), [("auto", "dynamodb"), ("legacy", "sqlite")])
def test_the_python_client_calls_every_tool(site, ivan, bot, mode):
    import httpx2
    from mcp.client.streamable_http import streamable_http_client

    async def run():
        async with httpx2.AsyncClient(headers=ivan.headers) as http:
            await use_every_tool(streamable_http_client(f"{site.url}/mcp", http_client=http), mode)

    asyncio.run(run())
    assert (ivan.keys(), bot.at("petr", "chat-1").keys()) == (["kept"], [])


@pytest.mark.parametrize("mode", VERSIONS)
def test_a_stdio_client_gets_in_through_the_bridge(site, bot, mode):
    from mcp import StdioServerParameters

    env = {"FACTKEEP_URL": site.url, "FACTKEEP_KEY": bot.key, "FACTKEEP_USER": "иван 100%"}
    server = StdioServerParameters(command=BRIDGE[0], args=BRIDGE[1:], env=env)
    asyncio.run(use_every_tool(server, mode))
    assert bot.at("иван 100%").keys() == ["kept"]


def test_the_bridge_answers_every_request_whatever_goes_wrong(site):
    lines = [
        b"not json",
        b"",
        b'{"jsonrpc":"2.0","method":"notifications/initialized"}',
        b'{"jsonrpc":"2.0","id":"a","method":"ping"}',
    ]

    def errors(url, key):
        env = {"FACTKEEP_URL": url, "FACTKEEP_KEY": key}
        done = subprocess.run(BRIDGE, input=b"\n".join(lines), env=env, capture_output=True)
        assert (done.returncode, done.stderr) == (0, b"")
        return [
            (r.get("id"), r["error"]["message"]) for r in map(json.loads, done.stdout.splitlines())
        ]

    [(none, _), (asked, message)] = errors(site.url, "wrong")
    assert (none, asked) == (None, "a") and "key is not valid" in message
    assert "no such route" in errors(f"{site.url}/elsewhere", "any")[1][1]


@pytest.mark.parametrize(("generation", "version"), [(1, "2025-11-25"), (2, "2026-07-28")])
def test_the_typescript_sdk_calls_every_tool(node, site, bot, generation, version):
    seen = json.loads(node("sdk.js", generation, f"{site.url}/mcp", bot.key))
    assert (seen["version"], seen["tools"]) == (version, TOOLS)
    assert "long-term memory" in seen["instructions"]
    fact = seen["saved"]["structuredContent"]["fact"]
    assert fact["value"] == "Иван"
    assert seen["retrieved"]["structuredContent"]["fact"] == fact
    assert seen["listed"]["structuredContent"]["facts"] == [fact]
    assert seen["deleted"]["structuredContent"] == {"deleted": True}
    assert seen["mistake"]["isError"]


EITHER = ["tools-list", "tools-call-simple-text", "tools-call-error", "dns-rebinding-protection"]
SCENARIOS = {
    "2025-11-25": [*EITHER, "server-initialize", "ping"],
    "2026-07-28": [*EITHER, "server-stateless", "caching", "http-header-validation"],
}
# They need prompts, resources, or the suite's own diagnostic tools.
NOT_FOR_US = {
    "sep-2549-prompts-list-caching-hints",
    "sep-2549-resources-list-caching-hints",
    "sep-2549-resources-templates-list-caching-hints",
    "sep-2575-server-rejects-undeclared-capability",
    "sep-2575-missing-capability-http-400",
    "sep-2575-http-server-no-independent-requests-on-stream",
    "sep-2575-server-no-log-without-loglevel",
}
STAND_INS = {"test_simple_text": "list_memories", "test_error_handling": "save_memory"}


def test_the_conformance_suite_passes(node, site, ivan, thread_server, tmp_path):
    app = thread_server.handler

    def with_credential(event, context):
        headers = event["headers"]
        headers |= {name.lower(): value for name, value in ivan.headers.items()}
        for theirs, ours in STAND_INS.items():
            event["body"] = event["body"].replace(theirs.encode(), ours.encode())
            if headers.get("mcp-name") == theirs:
                headers["mcp-name"] = ours
        return app(event, context)

    def run(version):
        suite = "node_modules/@modelcontextprotocol/conformance/dist/index.js"
        options = ["--suite", "all", "--spec-version", version, "-o", tmp_path / version]
        # Its status also counts the scenarios that do not apply.
        url = f"{site.url}/mcp"
        node("--import", "./node20.js", suite, "server", "--url", url, *options, check=False)

    thread_server.handler = with_credential
    with ThreadPoolExecutor() as pool:
        list(pool.map(run, SCENARIOS))
    for version, scenarios in SCENARIOS.items():
        for scenario in scenarios:
            [report] = (tmp_path / version).glob(f"server-{scenario}-2*/checks.json")
            checks = [c for c in json.loads(report.read_text()) if c["id"] not in NOT_FOR_US]
            assert [c for c in checks if c["status"] in ("FAILURE", "WARNING")] == []
            assert any(check["status"] == "SUCCESS" for check in checks)


def test_a_stranger_gets_a_json_rpc_error_under_its_id(site):
    reply = rpc(site.caller("wrong"), "tools/list")
    assert (reply.status_code, reply.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert (reply.json()["id"], reply.json()["error"]["data"]["code"]) == (7, "unauthenticated")
    assert site.caller("wrong").send("POST", "/mcp", b"{").status_code == 401


@pytest.mark.parametrize(
    ("body", "status", "code"),
    [
        (b"{", 400, -32700),
        (b"\xff", 400, -32700),
        (b"[" * 100_000, 400, -32700),
        (b"", 400, -32600),
        ([], 400, -32600),
        ([{"jsonrpc": "2.0", "id": 1, "method": "ping"}] * 21, 400, -32600),
        ({"jsonrpc": "2.0", "id": None, "method": "ping"}, 400, -32600),
        ({"jsonrpc": "2.0", "id": 1, "method": "ping", "params": [1]}, 400, -32600),
        ({"jsonrpc": "2.0", "id": 1, "method": "prompts/list"}, 200, -32601),
        ({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": []}}, 200, -32602),
    ],
    ids=lambda given: str(given)[:20],
)
def test_a_malformed_message_is_refused(ivan, body, status, code):
    reply = ivan.send("POST", "/mcp", body)
    assert (reply.status_code, reply.json()["error"]["code"]) == (status, code)


def test_an_unknown_id_is_left_out_but_in_the_older_revisions(ivan):
    def reply(version):
        return ivan.send("POST", "/mcp", b"{", headers={"MCP-Protocol-Version": version}).json()

    assert "id" not in reply("2026-07-28") and "id" not in reply("2025-11-25")
    assert reply("2025-06-18")["id"] is None


@pytest.mark.parametrize("store", ["sqlite", "dynamodb"])
def test_a_batch_runs_in_order_and_once(ivan):
    def call(id, name, **arguments):
        params = {"name": name, "arguments": arguments}
        return {"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params}

    notice = {"jsonrpc": "2.0", "method": "notifications/initialized"}
    batch = [
        call(1, "save_memory", key="city", value="Kazan"),
        notice,
        "nonsense",
        {"jsonrpc": "2.0", "id": 2, "method": "initialize"},
        call(3, "save_memory", key="city", value="Perm"),
        call(4, "retrieve_memory", key="city"),
    ]
    for _attempt in range(2):
        replies = ivan.send("POST", "/mcp", batch, headers={"Idempotency-Key": "same"}).json()
        assert [reply["id"] for reply in replies] == [1, None, 2, 3, 4]
        created, bad, early, updated, found = replies
        assert bad["error"]["code"] == early["error"]["code"] == -32600
        statuses = [reply["result"]["structuredContent"]["status"] for reply in (created, updated)]
        assert statuses == ["created", "updated"]
        assert found["result"]["structuredContent"]["fact"]["value"] == "Perm"
    assert ivan.send("POST", "/mcp", [notice]).status_code == 202
    later = ivan.send("POST", "/mcp", batch, headers={"MCP-Protocol-Version": "2025-06-18"})
    assert (later.status_code, later.json()["error"]["code"]) == (400, -32600)


def test_only_requests_by_post_are_answered(ivan):
    assert [ivan.send(method, "/mcp").status_code for method in ("GET", "DELETE")] == [405, 405]
    call = {"name": "save_memory", "arguments": {"key": "k", "value": "v"}}
    reply = ivan.send("POST", "/mcp", {"jsonrpc": "2.0", "method": "tools/call", "params": call})
    assert (reply.status_code, reply.content, ivan.keys()) == (202, b"", [])


def test_a_page_of_another_origin_is_refused(ivan):
    for origin in ("https://example.com", "http://localhost.example.com", "null"):
        assert rpc(ivan, "ping", headers={"Origin": origin}).status_code == 403


def test_the_handshake_agrees_on_a_revision_and_a_language(ivan):
    def opened(version, **query):
        return rpc(ivan, "initialize", {"protocolVersion": version}, **query).json()["result"]

    assert opened("2025-03-26")["protocolVersion"] == "2025-03-26"
    assert opened("1999-01-01")["protocolVersion"] == "2025-11-25"
    assert "память" in opened("2025-11-25", language="ru")["instructions"]
