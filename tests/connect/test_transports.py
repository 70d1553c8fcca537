"""What is particular to HTTP, and to running in process."""

import asyncio
import json
import shutil
import socket
import sqlite3
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import factkeep
from factkeep import Admin, ConnectionFailed, Memory, Unavailable
from factkeep.local import maintenance_thread
from factkeep.service.search.model.preparation import prepare
from tests.support.servers import ADMIN_KEY, ThreadServer, serve

TIMED_OUT = {"statusCode": 504, "headers": {}, "body": '{"message": "Endpoint timed out"}'}


def python(code, *arguments):
    done = subprocess.run([sys.executable, "-c", code, *map(str, arguments)], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout.decode()


@pytest.fixture
def lose_a_reply(site, thread_server):
    """The next call takes effect, `meanwhile` runs, and the gateway reports a timeout."""

    def arm(meanwhile=lambda: None):
        app = thread_server.handler

        def once(event, context):
            thread_server.handler = app
            app(event, context)
            meanwhile()
            return TIMED_OUT

        thread_server.handler = once

    return arm


@pytest.mark.parametrize("awaited", [False, True])
def test_a_retried_save_does_not_undo_a_later_one(memory, ivan, lose_a_reply, awaited):
    ivans = memory.bind("ivan")
    lose_a_reply(lambda: ivan.save("city", "later"))
    saved = (ivans.as_async() if awaited else ivans).save("city", "first")
    assert (asyncio.run(saved) if awaited else saved).status == "created"
    assert ivans.get("city") == "later"


def test_a_key_is_never_issued_twice(site, lose_a_reply):
    admin = Admin(site.url, ADMIN_KEY)
    lose_a_reply()
    issued = admin.create_key("admin", name="once")
    assert site.caller(issued.key).get("/v1/admin/me")["name"] == "once"
    assert [key.name for key in list(admin.keys())].count("once") == 1


def test_retries_end(site, bot, thread_server):
    attempts = []
    thread_server.handler = lambda event, _: attempts.append(event) or TIMED_OUT
    with pytest.raises(Unavailable, match="504"):
        Memory(site.url, bot.key, retries=2).get("k")
    assert len(attempts) == 3


def test_silence_and_a_closed_port_are_told_apart():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        memory = Memory(f"http://127.0.0.1:{silent.getsockname()[1]}", "k", timeout=0.1, retries=0)
        with pytest.raises(ConnectionFailed, match="may have taken effect"):
            memory.save("k", 1)
    with pytest.raises(ConnectionFailed, match="Check that the service runs"):
        memory.save("k", 1)


def test_a_missing_key_or_a_bad_url_is_named():
    with pytest.raises(factkeep.Unauthenticated, match="FACTKEEP_KEY"):
        Memory()
    with pytest.raises(factkeep.BadInput, match="http://"):
        Memory("localhost:8765", "key")


def test_a_token_opens_one_user(site, memory):
    memory.bind("ivan").save("name", "Ivan")
    holder = Memory(site.url, memory.bind("ivan").token().token)
    assert holder.get("name") == "Ivan"
    with pytest.raises(factkeep.Forbidden):
        holder.bind("petr").get("name")


def test_one_async_client_outlives_its_event_loop(memory):
    ivans = memory.bind("ivan").as_async()
    asyncio.run(ivans.save("k", 1))
    assert asyncio.run(ivans.get("k")) == 1


def test_hundreds_of_users_at_once_each_get_their_own_reply(memory):
    async def visit(shared):
        async with shared:
            saves = (shared.bind(user).save("me", user) for user in range(300))
            return [saved.fact.value for saved in await asyncio.gather(*saves)]

    assert asyncio.run(visit(memory.as_async())) == list(range(300))


@pytest.mark.parametrize("local", [False, True])
def test_threads_share_a_client(memory, tmp_path, local):
    shared = Memory(data=tmp_path / "folder") if local else memory

    def visit(user):
        shared.bind(user).save("me", user)
        return [fact.value for fact in shared.bind(user).facts()]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(visit, range(40))) == [[user] for user in range(40)]


FORKING = """
import os, sys, factkeep
remote, local = factkeep.Memory(*sys.argv[1:3]), factkeep.Memory(data=sys.argv[3])
for user in "ab":
    remote.bind(user).save("me", user)
child = os.fork()
user = "a" if child else "b"
assert {remote.bind(user).get("me") for _ in range(50)} == {user}
if child:
    assert os.wait()[1] == 0
else:
    try:
        local.list()
    except factkeep.Unavailable as error:
        print(error)
"""


def test_a_forked_process_shares_no_connection(site, bot, tmp_path):
    assert "forked" in python(
        "import warnings; warnings.simplefilter('ignore')" + FORKING,
        site.url,
        bot.key,
        tmp_path / "folder",
    )


def test_the_client_loads_no_server_code():
    code = """import sys, json, factkeep
first = set(sys.modules)
factkeep.Memory(key="k"), factkeep.AsyncAdmin(key="k")
[getattr(factkeep, n) for n in dir(factkeep)]
print(json.dumps([[name.split(".")[0] for name in seen] for seen in (first, sys.modules)]))"""
    at_import, in_use = map(set, json.loads(python(code)))
    assert not at_import & {"httpx", "msgspec"}
    heavy = "chalice boto3 botocore uvicorn pydantic numpy langchain agents pydantic_ai"
    assert not in_use & set(heavy.split())


def test_a_folder_used_in_process_can_be_served_later(tmp_path):
    with Memory(data=tmp_path, user="ivan") as local:
        local.save("name", "Ivan")
        with serve("--data", tmp_path) as site:
            shown = next(line for line in site.process.stdout if "Agent key" in line)
            remote = Memory(site.url, shown.split()[-1], user="ivan")
            assert remote.get("name") == "Ivan"
            remote.save("city", "Ufa")
            assert local.get("city") == "Ufa"


def test_in_process_a_key_is_obeyed(tmp_path):
    admin = Admin(data=tmp_path)
    issued = admin.create_key("agent", project="default", agent="assistant", user="ivan")
    pinned = Memory(key=issued.key, data=tmp_path)
    pinned.save("name", "Ivan")
    with pytest.raises(factkeep.Forbidden):
        pinned.bind("petr").get("name")
    admin.revoke_key(issued.id)
    with pytest.raises(factkeep.Unauthenticated):
        pinned.get("name")


def test_in_process_expired_facts_leave_the_file(tmp_path, monkeypatch):
    def stored(folder):
        with closing(sqlite3.connect(folder / "factkeep.db")) as db:
            return db.execute("SELECT count(*) FROM items WHERE sk LIKE 'f#%'").fetchone()[0]

    monkeypatch.setattr(maintenance_thread, "_SQLITE_PAUSE", 0.05)
    with Memory(data=tmp_path / "script", user="ivan") as script:
        script.save("code", "1234", ttl_seconds=1)
    running = Memory(data=tmp_path / "running", user="ivan")
    running.save("code", "1234", ttl_seconds=1)
    deadline = time.monotonic() + 20
    while stored(tmp_path / "running"):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    assert stored(tmp_path / "script") == 1
    Memory(data=tmp_path / "script").close()
    assert stored(tmp_path / "script") == 0


def test_in_process_search_is_by_meaning(tmp_path, monkeypatch):
    monkeypatch.setenv("FACTKEEP_MODEL", str(prepare("")))
    with Memory(data=tmp_path, user="ivan") as memory:
        memory.save("city", "Казань")
        memory.save("pet", "a cat")
        found = memory.list("где живёт клиент")
    assert (found.search, found.facts[0].key) == ("hybrid", "city")


def test_closing_stops_maintenance_and_a_removed_folder_starts_empty(tmp_path):
    before, folder = set(threading.enumerate()), tmp_path / "folder"
    with Memory(data=folder, user="ivan") as first:
        first.save("name", "Ivan")
        shutil.rmtree(folder)
        with Memory(data=folder, user="ivan") as second:
            assert second.get("name") is None
    assert set(threading.enumerate()) <= before


def test_a_file_is_no_data_folder(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(factkeep.FactkeepError, match="Cannot open the data folder"):
        Memory(data=tmp_path / "file")


@pytest.mark.parametrize(
    ("method", "path", "body", "status"),
    [
        ("POST", "/v1/tools/save_memory", b'\xef\xbb\xbf{"key": "a", "value": 1}', 200),
        ("POST", "/v1/tools/list_memories", b" ", 200),
        ("POST", "/v1/tools/save_memory", b'{"key": "a"', 400),
        ("POST", "/v1/tools/forget", b"{}", 404),
        ("GET", "/v1/nowhere", b"", 404),
        ("PUT", "/v1/context", b"", 405),
    ],
)
def test_a_request_gets_the_same_status_in_process_as_over_http(
    method, path, body, status, tmp_path
):
    def status_from(memory):
        try:
            memory.request(method, path, body)
        except factkeep.FactkeepError as error:
            return error.status
        return 200

    with Memory(data=tmp_path, user="ivan") as local:
        assert status_from(local) == status
        app = local._transport._service.app
        key = Admin(data=tmp_path).create_key("agent", project="default", agent="assistant").key
        with closing(ThreadServer()) as server, Memory(server.url, key, user="ivan") as remote:
            server.handler = app
            assert status_from(remote) == status


@pytest.mark.parametrize("store", ["sqlite"])
def test_the_client_takes_a_transport(site, bot):
    class Recording(factkeep.HttpTransport):
        def send(self, call, headers):
            paths.append(call.path)
            return super().send(call, headers)

    paths = []
    with Memory(key=bot.key, user="ivan", transport=Recording(site.url)) as memory:
        memory.save("name", "Ivan")
        assert memory.get("name") == "Ivan"
    assert paths == ["/v1/tools/save_memory", "/v1/tools/retrieve_memory"]
    with pytest.raises(factkeep.BadInput, match="Give one"):
        Memory(site.url, transport=Recording(site.url))
