import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from prometheus_client.parser import text_string_to_metric_families

from factkeep import Admin, Memory
from factkeep.service.domain.clock import DAY, iso
from factkeep.service.domain.errors import Unavailable
from tests.support.servers import serve
from tests.support.site import refused

USAGE = "/v1/admin/projects/default/usage"
sqlite_only = pytest.mark.parametrize("store", ["sqlite"])


def counts(admin, **query):
    names = ("calls", "lookups", "misses", "errors")
    return {
        row["tool"]: [row[name] for name in names] for row in admin.get(USAGE, **query)["usage"]
    }


@sqlite_only
def test_calls_misses_and_errors_are_counted_for_each_tool(site, ivan, admin):
    ivan.post("/v1/context", {"query": "city"})
    ivan.save("city", "Казань")
    ivan.tool("save_memory", key="no value")
    ivan.send("POST", "/v1/tools/save_memory", b"{")
    ivan.retrieve("city"), ivan.retrieve("phone")
    call = {"name": "retrieve_memory", "arguments": {"key": "phone"}}
    ivan.post("/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})
    ivan.list(), ivan.list(query="city"), ivan.list(query="zebra")
    ivan.get("/v1/tools", format="openai")
    site.agent("shop").at("ivan").retrieve("city")

    assert counts(admin) == {
        "context": [1, 1, 1, 0],
        "list_memories": [3, 2, 1, 0],
        "retrieve_memory": [3, 3, 2, 0],
        "save_memory": [3, 0, 0, 2],
    }
    assert sum(admin.get(USAGE)["backlog"].values()) > 0


def test_instances_add_up_by_day_and_agent(site, ivan, admin, second, clock):
    first_day = iso(clock())[:10]
    for _ in range(2):
        ivan.retrieve("k"), second.caller(ivan.key, "olga").retrieve("k")
        second.service.flusher.flush()
    clock.advance(DAY)
    site.agent(agent="other").retrieve("k")
    next_day = iso(clock())[:10]

    def rows(**query):
        return [(r["day"], r["agent"], r["calls"]) for r in admin.get(USAGE, **query)["usage"]]

    assert rows() == [(first_day, "bot", 4), (next_day, "other", 1)]
    assert rows(until=first_day) + rows(since=next_day) == rows()
    clock.advance(92 * DAY)
    assert rows(since="2000-01-01") == []


@sqlite_only
def test_counts_wait_while_the_store_takes_no_writes(ivan, admin, table, monkeypatch):
    def fail(_):
        raise Unavailable("The store failed.")

    ivan.retrieve("k")
    monkeypatch.setattr(table, "write", fail)
    assert counts(admin) == {}
    ivan.retrieve("k")
    monkeypatch.undo()
    assert counts(admin) == {"retrieve_memory": [2, 2, 2, 0]}


def test_a_short_script_leaves_its_counts(tmp_path):
    with Memory(data=tmp_path, user="ivan") as memory:
        memory.save("k", 1)
    with Admin(data=tmp_path) as admin:
        assert [row["calls"] for row in admin.request("GET", USAGE)["usage"]] == [1]
        assert admin.request("GET", "/v1/admin/audit")["events"] == []


@sqlite_only
def test_the_server_has_prometheus_metrics_and_stores_its_counts_as_it_stops(serve_arguments):
    with serve(*serve_arguments) as site:
        agent = site.agent().at("sidorov")
        agent.retrieve("diagnosis"), agent.send("GET", "/diagnosis")
        refused(site.http.get("/metrics"), 401)
        refused(agent.send("GET", "/metrics"), 403)
        refused(site.issue(role="admin", project="default").send("GET", "/metrics"), 403)
        text = site.issue(role="viewer").send("GET", "/metrics").text

    samples = [s for family in text_string_to_metric_families(text) for s in family.samples]
    [misses] = [s for s in samples if s.name == "factkeep_misses_total"]
    assert misses.labels == {"project": "default", "agent": "bot", "tool": "retrieve_memory"}
    assert misses.value == 1 and "sidorov" not in text and "diagnosis" not in text
    assert {"factkeep_backlog", "factkeep_request_duration_seconds_count"} <= {
        s.name for s in samples
    }
    with serve(*serve_arguments) as site:
        assert counts(site.admin) == {"retrieve_memory": [1, 1, 1, 0]}


LAMBDA = """
import signal, sys
from app import app
from factkeep.local.gateway import invoke

headers = [("Authorization", "Bearer " + sys.argv[1])]
reply = invoke(app, "POST", "/v1/tools/list_memories", None, headers, b"{}")
print(reply["statusCode"], flush=True)
signal.pause()
"""


@sqlite_only
def test_a_lambda_instance_stores_its_counts_when_it_is_retired(bot, admin, settings, request):
    asked, ready = [], threading.Event()

    class ExtensionsApi(BaseHTTPRequestHandler):
        def do_POST(self):
            asked.append((self.path, self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.send_header("Lambda-Extension-Identifier", "the-id")
            self.end_headers()

        def do_GET(self):
            asked.append((self.path, self.headers["Lambda-Extension-Identifier"]))
            ready.set()

    with ThreadingHTTPServer(("127.0.0.1", 0), ExtensionsApi) as api:
        threading.Thread(target=api.serve_forever, daemon=True).start()
        env = {
            "AWS_LAMBDA_RUNTIME_API": f"127.0.0.1:{api.server_port}",
            "FACTKEEP_DATA": str(settings.data),
        }
        with subprocess.Popen(
            [sys.executable, "-c", LAMBDA, bot.key],
            cwd=request.config.rootpath,
            env=os.environ | env,
            stdout=subprocess.PIPE,
        ) as instance:
            status = instance.stdout.readline()
            ready.wait(10)
            instance.terminate()
        api.shutdown()

    assert status == b"200\n" and counts(admin) == {"list_memories": [1, 0, 0, 0]}
    assert asked == [
        ("/2020-01-01/extension/register", b'{"events": []}'),
        ("/2020-01-01/extension/event/next", "the-id"),
    ]
