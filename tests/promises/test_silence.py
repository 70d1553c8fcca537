"""What the service writes about itself, and whom it talks to."""

import socket
import sys
import traceback
from base64 import b64encode
from urllib.parse import urlsplit

import pytest

from factkeep.service.api.app import App
from factkeep.service.search.model.preparation import prepare
from tests.support.servers import ADMIN_KEY, serve
from tests.support.site import refused
from tests.support.talk import said

SECRET = "zqsecretx"
P = "/v1/admin/projects/default"
# It prints each address that Python is asked to reach, and reaches none but loopback.
WATCHED = """
import sys

def watch(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo"):
        host, port = arguments[:2] if event == "socket.getaddrinfo" else arguments[-1][:2]
        sys.stderr.write(f"reached {host}:{port}\\n")
        if host != "127.0.0.1":
            raise OSError("not loopback")

sys.addaudithook(watch)
from factkeep.cli import main
sys.exit(main())
"""


def say_secrets_everywhere(site):
    """Returns the credentials that were used."""
    admin, bot = site.admin, site.agent(conversations=True)
    agent = bot.at(SECRET, SECRET, {"Idempotency-Key": SECRET, "User-Agent": SECRET})
    token = bot.post("/v1/tokens", {"user": SECRET})["token"]
    agent.save(SECRET, {SECRET: SECRET}, description=SECRET)
    assert site.caller(token).list(query=SECRET)["search"] == "hybrid"
    agent.retrieve(f"{SECRET}s")
    agent.post("/v1/messages", {"messages": [said(SECRET, id=SECRET, name=SECRET)]})
    ticket = agent.post("/v1/extractions", {})["ticket"]
    output = {"facts": [{"key": SECRET, "value": SECRET, "quote": SECRET}]}
    agent.post("/v1/extractions/apply", {"ticket": ticket, "output": output})
    refused(agent.send("POST", "/v1/extractions/apply", {"ticket": ticket, "output": SECRET}), 400)
    admin.get(f"{P}/conversations/messages", user=SECRET, thread=SECRET)
    agent.post("/v1/context", {"query": SECRET})
    call = {"name": "save_memory", "arguments": {"key": SECRET, "value": SECRET}}
    agent.post("/mcp", {"jsonrpc": "2.0", "id": SECRET, "method": "tools/call", "params": call})
    [fact] = admin.get(f"{P}/facts", q=SECRET, user=SECRET)["facts"]
    admin.get(f"{P}/facts/{fact['id']}/history")
    admin.post(f"{P}/export", {"user": SECRET})
    file = f"key,value,scope\n{SECRET},{SECRET},{SECRET}\n".encode()
    [batch] = admin.post("/v1/admin/import/read", {"data": b64encode(file).decode()})["batches"]
    admin.post(f"{P}/import", f'{{"records": {batch["records"]}}}'.encode())
    for response in (
        agent.tool("save_memory", key=SECRET, value=SECRET, scope=SECRET, **{SECRET: 1}),
        agent.tool("save_memory", key=SECRET, value=1, expected_version=SECRET),
        agent.send("POST", "/v1/tools/save_memory", f'{{"{SECRET}'.encode()),
        agent.send("POST", f"/v1/tools/{SECRET}"),
        admin.send("GET", f"/{SECRET}", q=SECRET),
        admin.send("GET", f"{P}/facts/{SECRET}", cursor=SECRET),
        site.caller(SECRET).tool("list_memories"),
    ):
        assert response.is_client_error
    with socket.create_connection(("127.0.0.1", urlsplit(site.url).port)) as raw:
        raw.sendall(f"{SECRET} /{SECRET} {SECRET}\r\n\r\n".encode())
        assert b" 400 " in raw.recv(1_000)
    site.agent(agent="proposer", scopes={"project": "propose"}).at(SECRET).save(SECRET, SECRET)
    [proposal] = admin.get(f"{P}/proposals")["proposals"]
    admin.post(f"{P}/proposals/{proposal['id']}/approve", {"value": SECRET})
    assert SECRET not in admin.send("GET", "/metrics").text + str(admin.get(f"{P}/usage"))
    admin.post(f"{P}/erase", {"user": SECRET})
    return [ADMIN_KEY, bot.key, token]


def test_logs_and_metrics_hold_nothing_that_callers_sent_and_nobody_is_called(
    serve_arguments, settings, request, capfd
):
    env = {"FACTKEEP_LOG_LEVEL": "INFO", "FACTKEEP_TENANT": "t", "FACTKEEP_MODEL": str(prepare(""))}
    with serve(*serve_arguments, command=(sys.executable, "-uc", WATCHED), env=env) as site:
        credentials = say_secrets_everywhere(site)
        site.process.terminate()
        metrics = site.process.stdout.read()
    log = capfd.readouterr().err

    assert metrics.count('"Duration"') > 20 and log.count('"route"') > 20
    assert [text for text in (SECRET, *credentials) if text in metrics + log] == []
    reached = {line.split()[1] for line in log.splitlines() if line.startswith("reached ")}
    assert reached == (
        {urlsplit(request.getfixturevalue("aws")).netloc} if settings.table else set()
    )


@pytest.mark.parametrize("store", ["sqlite"])
def test_a_crash_is_logged_by_its_place_and_not_its_message(
    ivan, service, thread_server, monkeypatch, caplog, capfd
):
    def crash(*_):
        raise ValueError(SECRET)

    monkeypatch.setattr(service.table, "query", crash)
    monkeypatch.setattr(service.table, "lookup", crash)
    app = thread_server.handler = App(service.settings, service)

    reply = refused(ivan.tool("save_memory", key="k", value=1), 500)
    with pytest.raises(RuntimeError) as raised:
        app.background.on_schedule()

    failures = [record for record in caplog.records if record.message == "failure"]
    assert {(r.error, r.stack[-1].split()[-1]) for r in failures} == {("ValueError", "crash")}
    assert {"/v1/tools/{name}", "maintenance: expire"} <= {r.where for r in failures}
    logged = repr([vars(record) for record in caplog.records])
    assert SECRET not in reply + logged + "".join(capfd.readouterr())
    assert SECRET not in "".join(traceback.format_exception(raised.value))
