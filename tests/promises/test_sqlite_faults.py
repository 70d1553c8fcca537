"""kill -9, a locked file and a full disk."""

import random
import resource
import shutil
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from factkeep.service.domain import limits
from factkeep.service.domain.clock import Deadline
from factkeep.service.storage.sqlite import SqliteTable
from factkeep.service.storage.table import NAME_END, Item, Put, Range, scan, try_write
from tests.promises.effort import EFFORT, GATEWAY_SECONDS
from tests.promises.histories import KEYS, UNKNOWN, Client, record, saved_values, unexplained
from tests.support.servers import serve
from tests.support.site import ok, refused
from tests.support.stores import holds
from tests.support.talk import Talk, fact, said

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


@pytest.mark.parametrize("kept", [2_000, 5_000])
def test_no_stray_copy_of_a_forgotten_row_stays_in_a_file_of_any_size(table, monkeypatch, kept):
    scrubber = "factkeep.service.storage.sqlite.scrubber"
    monkeypatch.setattr(f"{scrubber}._LARGEST_VACUUM_BYTES", 0)
    monkeypatch.setattr(f"{scrubber}._STEP_BYTES", 256 * 1024)
    dice = random.Random(0)
    words = [f"secret-{number:05}" for number in range(kept + 4_000)]
    dice.shuffle(words)

    def item(word):
        body = word.encode() + b"." * dice.choice([*range(400), 9_000])
        return Item("p", word, "1", body, index_partition="s", name_key=f"{word}{NAME_END}")

    items = {word: item(word) for word in words}
    table.write([*map(Put, items.values())])
    forgotten = dice.sample(words, 4_000)
    table.remove([("p", word) for word in forgotten])
    table.scrub()
    assert holds(table, *forgotten) or sqlite3.sqlite_version_info > (3, 40, 1), "none was left"

    # Each process takes one short step, while another goes on writing to pages that it has cached.
    steps, finished, left = 0, False, sorted({*words} - {*forgotten})
    while not finished:
        with closing(SqliteTable(table.path.parent)) as restarted:
            finished = restarted.expire(0, Deadline(0))
        table.write([Put(items[word]) for word in dice.sample(left, 30)])
        steps += 1

    assert steps > 5 and not holds(table, *forgotten) and is_sound(table)
    assert [row.body for row in scan(table, Range("p"))] == [items[word].body for word in left]


def test_a_mostly_erased_file_shrinks(ivan, admin, service, table):
    for number in range(24):
        ivan.save(f"k{number}", "x" * 250_000)
    admin.until_done("POST", ERASE, {"user": "ivan"})
    assert table.path.stat().st_size > 6_000_000
    assert service.maintenance.run(10) and table.path.stat().st_size < 500_000


def test_writes_that_wait_together_share_a_commit_and_keep_their_own_outcomes(table):
    statements = []
    table._database._writer.set_trace_callback(statements.append)
    writes = [
        [Put(Item("p", key, str(number), b""), None)] for number, key in enumerate("aabcdefg")
    ]
    with ThreadPoolExecutor(8) as pool:
        with table._database.writing():
            outcomes = [pool.submit(try_write, table, write) for write in writes]
            while len(table._commits._waiting) < 8:
                time.sleep(0.001)
        outcomes = [outcome.result() for outcome in outcomes]
    assert statements.count("COMMIT") == 1
    assert sorted(outcomes[:2]) == [False, True] and all(outcomes[2:])
    assert table.get([("p", "a")])["p", "a"].ver == str(outcomes.index(True))


def fill_up(agent):
    """Saves until the store refuses. Returns the keys that were acknowledged."""
    for number in range(500):
        response = agent.tool("save_memory", key=f"{number:03}", value="x" * 20_000)
        if response.is_error:
            assert number and "retry" in refused(response, 503)
            return [f"{saved:03}" for saved in range(number)]
    raise AssertionError("the disk never filled")


def test_a_file_at_its_largest_size_refuses_saves_and_still_lets_facts_be_forgotten(ivan, table):
    [[pages]] = table._database._writer.execute("PRAGMA page_count")
    table._database._writer.execute(f"PRAGMA max_page_count = {pages + 40}")
    saved = fill_up(ivan)
    assert ivan.keys() == saved
    assert ivan.delete(saved[0]) == {"deleted": True}
    assert ivan.save("small", 1)["status"] == "created" and is_sound(table)


@contextmanager
def on_a_small_disk(folder, megabytes):
    """A server whose folder is a tmpfs. Yields it, and that folder as seen from outside."""
    mount = f'mount -t tmpfs -o size={megabytes}m small "$0" && exec "$@"'
    inside = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, folder]
    if not shutil.which("unshare") or subprocess.run([*inside, "true"]).returncode:
        pytest.skip("needs a mount namespace")
    with serve("--data", folder, command=[*inside, sys.executable, "-m", "factkeep"]) as site:
        yield site, Path(f"/proc/{site.process.pid}/root{folder}")


@pytest.mark.parametrize(("megabytes", "filler"), [(4, "saves"), (12, "another program")])
def test_a_really_full_disk_says_so_and_still_forgets(store, tmp_path, megabytes, filler):
    with on_a_small_disk(tmp_path, megabytes) as (site, disk):
        ivan = Talk(site.agent(conversations=True), "ivan", "chat")
        ivan.record("I live in Kazan", said("secret-message", id="1"), "secret-thread in Kazan")
        ivan.learn(fact("city", "Kazan", "I live in Kazan"))
        ivan.save("tip", "t" * 20_000, scope="project")
        for number in range(40):
            ivan.save(f"secret-{number}", "s" * 20_000)
        if filler == "another program":
            with pytest.raises(OSError, match="No space"):
                (disk / "other").write_bytes(bytes(megabytes * 2**20))
        for number in range(500):
            if ivan.tool("save_memory", key=f"{number}", value="x" * 20_000).is_error:
                break
        refused(ivan.tool("save_memory", key="more", value="x" * 20_000), 503, "disk_full")
        refused(ivan.send("GET", "/health"), 503, "disk_full")

        assert ivan.value("secret-0") and ivan.delete("secret-0") == {"deleted": True}
        assert ivan.delete("tip", scope="project") == {"deleted": True}
        long = {"messages": [said("x" * 20_000)] * 5}
        refused(ivan.send("POST", "/v1/messages", long), 503, "disk_full")
        assert ivan.delete("city")["deleted"] and ivan.tool("delete_memory", message="1").is_success
        assert ivan.until_done("DELETE", "/v1/thread") == 1
        assert site.admin.until_done("POST", ERASE, {"user": "ivan"}) >= 39
        assert not any(b"secret-" in file.read_bytes() for file in disk.iterdir())

        (disk / "other").unlink(missing_ok=True)
        assert ivan.save("later", 1)["status"] == "created"
        assert ivan.get("/health") == {"status": "ok"}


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
