"""`factkeep serve` as a process, on both stores."""

import re
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import httpx
import pytest

from tests.support.servers import serve
from tests.support.site import refused

on_sqlite = pytest.mark.parametrize("store", ["sqlite"])


def customer_service(site):
    contacts = {"scope": "organization", "key": "contacts", "value": "+7 495 000-00-00"}
    site.admin.post("/v1/admin/projects/default/facts", contacts)
    support = site.agent("support", scopes={"user": "write", "organization": "read"})
    support.at("ivan", "monday").save("name", "Иван")
    yield
    facts = support.at("ivan", "friday").list()["facts"]
    assert [fact["value"] for fact in facts] == ["Иван", "+7 495 000-00-00"]
    assert support.at("olga", "friday").keys() == ["contacts"]


def team_knowledge(site):
    scopes = {"project": "write"}
    site.agent("team", "writer", scopes).save("deploy_day", "Tuesday")
    yield
    assert site.agent("team", "reader", scopes).value("deploy_day") == "Tuesday"
    assert site.agent("other", "reader", scopes).value("deploy_day") is None


def scratch_notes(site):
    notes = site.agent("notes", scopes={"thread": "write"})
    notes.at("ivan", "one").save("step", 3)
    yield
    places = [("ivan", "one"), ("ivan", "two"), ("olga", "one"), (None, "one")]
    assert [notes.at(*place).value("step") for place in places] == [3, None, None, None]


def test_three_scenarios_hold_across_a_restart(serve_arguments):
    with httpx.Client(timeout=60) as http:
        with serve(*serve_arguments) as first:
            first.http = first.admin.http = http
            http.base_url = first.url
            scenarios = [run(first) for run in (customer_service, team_knowledge, scratch_notes)]
            for scenario in scenarios:
                next(scenario)
        with serve(*serve_arguments) as second:
            http.base_url = second.url
            for scenario in scenarios:
                assert next(scenario, "checked") == "checked"


def test_two_processes_on_one_store_keep_each_others_facts(serve_arguments):
    with serve(*serve_arguments) as one, serve(*serve_arguments) as two:
        key = one.agent().key
        agents = [site.caller(key, "ivan") for site in (one, two)]
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda n: agents[n % 2].save(f"key-{n}", n), range(20)))
        assert len(agents[0].keys()) == len(agents[1].keys()) == 20


@on_sqlite
def test_every_acknowledged_fact_survives_kill_9(serve_arguments):
    acknowledged, enough = [], threading.Event()

    def write(agent, name):
        with suppress(httpx.TransportError):
            for number in count():
                acknowledged.append(agent.save(f"{name}-{number}", number)["fact"]["key"])
                if len(acknowledged) > 200:
                    enough.set()

    with serve(*serve_arguments) as site, ThreadPoolExecutor(4) as pool:
        agent = site.agent().at("ivan")
        writers = [pool.submit(write, agent, name) for name in "abcd"]
        reached = enough.wait(60)
        site.process.kill()
    assert reached and [writer.result() for writer in writers] == [None] * 4
    with serve(*serve_arguments) as site:
        assert set(acknowledged) <= set(site.caller(agent.key, "ivan").keys(limit=200))


@on_sqlite
def test_concurrent_requests_never_see_each_others_identity(bot):
    def visit(number):
        agent = bot.at(f"user-{number}")
        return agent.save("n", number)["fact"]["value"], agent.value("n")

    with ThreadPoolExecutor(40) as pool:
        assert list(pool.map(visit, range(160))) == [(n, n) for n in range(160)]


def test_the_first_start_shows_keys_and_a_call_that_works(tmp_path):
    with serve("--data", tmp_path, env={"FACTKEEP_ADMIN_KEY": ""}) as site:
        text = ""
        while "-d '" not in text:
            text += site.process.stdout.readline()
        admin, agent = re.findall(r"key: (\S+)", text)
        pasted = subprocess.check_output(text[text.index("export") :], shell=True, text=True)
        assert '"created"' in pasted and site.caller(agent, "ivan").value("name") == "Ivan"
        settings = site.caller(admin).get("/v1/admin/projects/default/agents/assistant")
        assert list(settings["scopes"].values()) == ["write", "write", "read", "read"]
    with serve("--data", tmp_path) as site:
        assert "Lost the admin key?" in site.process.stdout.readline()
        assert site.admin.get("/v1/admin/me") and site.caller(admin).get("/v1/admin/me")


def test_create_table_makes_the_table_and_can_be_repeated(dynamodb):
    for _ in range(2):
        with serve("--table", "made-by-serve", "--create-table") as site:
            assert site.admin.get("/v1/admin/projects/default")["id"] == "default"
    ttl = dynamodb.describe_time_to_live(TableName="made-by-serve")["TimeToLiveDescription"]
    assert ttl["TimeToLiveStatus"] == "ENABLED"


def test_a_start_that_cannot_work_says_why(tmp_path, aws, monkeypatch):
    def failure(*arguments):
        command = [sys.executable, "-m", "factkeep", "serve", "--port", "0", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=60)
        assert done.returncode == 1 and "Traceback" not in done.stderr
        return done.stderr

    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in failure("--port", taken.getsockname()[1])
    assert "--create-table" in failure("--table", "missing")
    monkeypatch.setenv("FACTKEEP_ADMIN_KEY", "short")
    assert "32" in failure()


@on_sqlite
def test_unknown_routes_and_methods_get_the_usual_error(site, ivan):
    assert site.http.get("/health").json() == {"status": "ok"}
    refused(site.http.get("/v2/nothing"), 404)
    refused(site.http.put("/health"), 405)
    assert "save_memory" in refused(ivan.tool("remember"), 404)


@on_sqlite
def test_a_chunked_body_is_read_and_an_identity_sent_twice_is_refused(site, ivan):
    chunks = iter([b'{"key": "k",', b' "value": 1}'])
    assert site.http.post("/v1/tools/save_memory", content=chunks, headers=ivan.headers).is_success
    twice = [*ivan.headers.items(), ("X-User-Id", "olga")]
    refused(site.http.post("/v1/tools/list_memories", headers=twice), 400)
