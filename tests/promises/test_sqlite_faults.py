"""kill -9, a locked file and a full disk."""

import random
import resource
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from factkeep.service.domain import limits
from factkeep.service.domain.clock import Deadline
from factkeep.service.storage.sqlite import SqliteTable
from factkeep.service.storage.table import Item, Put
from tests.promises.effort import EFFORT, GATEWAY_SECONDS
from tests.promises.histories import KEYS, UNKNOWN, Client, record, saved_values, unexplained
from tests.support.servers import serve
from tests.support.site import ok, refused
from tests.support.stores import holds, rows

pytestmark = pytest.mark.parametrize("store", ["sqlite"])
ERASE = "/v1/admin/projects/default/erase"


def another_program(table):
    return closing(sqlite3.connect(table.path, isolation_level=None))


def is_sound(table):
    with another_program(table) as db:
        return db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_kill_9_loses_no_acknowledged_change_and_splits_none_from_its_history(settings):
    key, calls = None, {"user": [], "project": []}
    for _ in range(1 + EFFORT):
        with serve("--data", settings.data) as site, ThreadPoolExecutor(2) as pool:
            key = key or site.agent().key
            agents, goal = [site.caller(key, "ivan")] * 3, len(calls["user"]) + 60
            runs = [pool.submit(record, agents, scope, 10**6, calls[scope]) for scope in calls]
            while len(calls["user"]) < goal and not runs[0].done():
                time.sleep(0.001)
            site.process.kill()
        assert all(UNKNOWN in {call.result for call in run.result()} for run in runs)

    with serve("--data", settings.data) as site:
        for scope, made in calls.items():
            reader = Client("last", site.caller(key, "ivan"), scope, made)
            values = {name: reader.call("read", name) for name in KEYS}
            assert unexplained(made) == []
        for name, value in values.items():
            own = [call for call in calls["project"] if call.key == name and call.kind == "save"]
            sure = {call.value for call in own if call.result in ("created", "updated")}
            unsure = {call.value for call in own if call.result == UNKNOWN}
            assert sure | {value} - {None} <= set(saved_values(site.admin, name)) <= sure | unsure
    with closing(SqliteTable(settings.data)) as table:
        assert is_sound(table)


@pytest.fixture
def scale(monkeypatch):
    """Shortens every wait alike, unless the long run is asked for."""
    scale = 1 if EFFORT > 1 else 1 / 20
    for name in ("WORK_SECONDS", "REQUEST_SECONDS", "STORE_CALL_SECONDS"):
        monkeypatch.setattr(limits, name, scale * getattr(limits, name))
    return scale


def test_a_locked_file_refuses_writes_in_time_and_still_answers_reads(scale, ivan, admin, table):
    ivan.save("kept", 1)
    with another_program(table) as db, ThreadPoolExecutor(8) as pool:
        db.execute("BEGIN IMMEDIATE")
        # They queue behind one another: for their key, for the connection, and for the file.
        writes = [pool.submit(ivan.tool, "save_memory", key=key, value=2) for key in "aaabc"]
        writes += [
            pool.submit(ivan.tool, "delete_memory", key="kept"),
            pool.submit(admin.send, "POST", ERASE, {"user": "ivan"}),
        ]
        assert ivan.value("kept") == 1
        for response in [write.result() for write in writes]:
            assert "retry" in refused(response, 429 if response.status_code == 429 else 503)
            assert scale < 1 or response.elapsed.total_seconds() < GATEWAY_SECONDS
    assert ivan.save("a", 2)["status"] == "created" and ivan.keys() == ["a", "kept"]


def test_a_request_that_has_run_out_of_time_starts_no_write(ivan, monkeypatch):
    assert limits.REQUEST_SECONDS + limits.STORE_CALL_SECONDS < GATEWAY_SECONDS
    monkeypatch.setattr(limits, "REQUEST_SECONDS", 0)
    assert "retry" in refused(ivan.tool("save_memory", key="k", value=1), 503)
    assert ivan.value("k") is None


def test_a_reader_in_the_way_only_delays_the_scrubbing_of_the_files(ivan, service, table):
    ivan.save("k", "secret-1")
    with another_program(table) as db:
        db.execute("BEGIN")
        db.execute("SELECT count(*) FROM items").fetchall()
        assert ivan.delete("k") == {"deleted": True}
        assert ivan.value("k") is None and holds(table, "secret-1")
    service.maintenance.run(10)
    assert not holds(table, "secret-1")


def test_no_stray_copy_of_a_forgotten_row_stays_in_the_file(table):
    dice = random.Random(0)
    words = [f"secret-{number:05}" for number in range(6_000)]
    items = (Item("p", word, "1", word.encode() + b"." * dice.randrange(400)) for word in words)
    table.write([Put(item) for item in items])
    forgotten = dice.sample(words, 4_000)
    table.remove([("p", word) for word in forgotten])
    table.scrub()
    assert holds(table, *forgotten) or sqlite3.sqlite_version_info > (3, 40, 1), "none was left"

    with closing(SqliteTable(table.path.parent)) as restarted:
        assert restarted.expire(0, Deadline())

    assert not holds(table, *forgotten) and len(rows(table)) == 2_000


def fill_up(agent):
    """Saves until the store refuses. Returns the keys that were acknowledged."""
    for number in range(500):
        response = agent.tool("save_memory", key=f"{number:03}", value="x" * 20_000)
        if response.is_error:
            assert number and "retry" in refused(response, 503)
            return [f"{saved:03}" for saved in range(number)]
    raise AssertionError("the disk never filled")


def test_a_full_disk_refuses_saves_and_still_lets_facts_be_forgotten(ivan, table):
    [[pages]] = table._database._writer.execute("PRAGMA page_count")
    table._database._writer.execute(f"PRAGMA max_page_count = {pages + 40}")
    saved = fill_up(ivan)
    assert ivan.keys() == saved
    assert ivan.delete(saved[0]) == {"deleted": True}
    assert ivan.save("small", 1)["status"] == "created" and is_sound(table)


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_files_that_cannot_grow_lose_nothing_and_revive_nothing(settings, table):
    with serve("--data", settings.data) as site:
        agent = site.agent().at("ivan")
        agent.save("gone", "secret-1")
        agent.delete("gone")
        pid, unlimited = site.process.pid, resource.RLIM_INFINITY
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (400_000, unlimited))
        saved = fill_up(agent)
        assert agent.keys() == saved
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
        assert ok(agent.tool("save_memory", key="later", value=1))["status"] == "created"
        site.process.kill()
    with serve("--data", settings.data) as site:
        assert site.caller(agent.key, "ivan").keys() == [*saved, "later"]
    assert is_sound(table) and not holds(table, "secret-1")
