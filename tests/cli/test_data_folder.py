"""The commands that open a data folder themselves: `mcp`, the admin commands and `backup`."""

import io
import json
import shutil
import subprocess
import sys
import threading
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from factkeep import Admin, Memory
from factkeep.cli import main
from tests.support.servers import ADMIN_KEY, serve


def call(name, **arguments):
    params = {"name": name, "arguments": arguments}
    return {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}


SAVE, LIST = call("save_memory", key="editor", value="vim"), call("list_memories")


@pytest.fixture
def mcp(run, monkeypatch):
    def talk(options, *messages):
        lines = "\n".join(map(json.dumps, messages)).encode()
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(lines)))
        return [json.loads(line) for line in run(f"mcp {options}").out.splitlines()]

    return talk


def keys_in(reply):
    return [fact["key"] for fact in reply["result"]["structuredContent"]["facts"]]


def test_local_mcp_needs_no_further_option(mcp, ask):
    [saved] = mcp("--data memory", SAVE)
    assert saved["result"]["structuredContent"]["fact"]["scope"] == "user"
    [[listed]] = mcp("--data memory", [LIST])
    assert keys_in(listed) == ["editor"]
    assert keys_in(*mcp("--data memory --user olga", LIST)) == []
    [fact] = ask("facts list --data memory")
    assert (fact["user"], fact["value"]) == ("local", "vim")


def test_today_is_this_machines(tmp_path):
    opening = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize"})
    command = [sys.executable, "-m", "factkeep", "mcp", "--data", tmp_path]
    # At any hour, one of the two is on another day than UTC.
    for zone in ("Pacific/Kiritimati", "Etc/GMT+12"):
        days = [datetime.now(ZoneInfo(zone)).date()]
        env = {"TZ": zone, "FACTKEEP_MODEL": "off"}
        reply = subprocess.check_output(command, input=opening, text=True, env=env)
        days.append(datetime.now(ZoneInfo(zone)).date())
        assert any(str(day) in reply for day in days)


def test_hints_name_options_and_not_headers(mcp, site, bot, monkeypatch):
    def hint(options, message=SAVE):
        text = json.dumps(mcp(options, message))
        assert "X-" not in text and "header" not in text
        return text

    assert "--thread" in hint("--data memory", call("list_memories", scope="thread"))
    assert "--user" in hint("--data memory --user undefined")
    assert "agent key" in hint("--user ivan")
    monkeypatch.setenv("FACTKEEP_KEY", bot.key)
    assert "--user" in hint("")


def test_each_repository_gets_a_project(mcp, run, ask, tmp_path, monkeypatch):
    def git(*arguments):
        author = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        subprocess.run(["git", *author, *arguments], check=True, capture_output=True)

    def inside(folder, message):
        (tmp_path / folder).mkdir(exist_ok=True)
        monkeypatch.chdir(tmp_path / folder)
        return mcp(f"--data {tmp_path}/memory --per-repository", message)[0]

    for folder in ("a/My Shop", "b/My Shop"):
        git("init", folder)
    git("-C", "a/My Shop", "commit", "--allow-empty", "-m", "Start")
    git("-C", "a/My Shop", "worktree", "add", str(tmp_path / "branch"))
    inside("a/My Shop", SAVE)
    seen = {f: keys_in(inside(f, LIST)) for f in ("a/My Shop/src", "branch", "b/My Shop", "plain")}
    assert seen == {"a/My Shop/src": ["editor"], "branch": ["editor"], "b/My Shop": [], "plain": []}
    names = [project["id"][:8] for project in ask(f"projects list --data {tmp_path}/memory")]
    assert names == ["default", "my-shop-", "my-shop-"]
    assert "default, my-shop-" in run(f"facts list --data {tmp_path}/memory", status=1).err
    assert "--data" in run("mcp --per-repository", status=1).err


def test_admin_commands_open_a_folder_but_not_a_mistyped_one(run, ask, tmp_path):
    assert "not a factkeep data folder" in run("facts list --data memroy", status=1).err
    assert not (tmp_path / "memroy").exists()
    (tmp_path / "memory").mkdir()
    run("facts add --data memory --scope user --user ivan city Kazan")
    assert "Kazan" in run("export --data memory --all").out
    assert ask("facts list -p default") == []
    run("erase --data memory --user ivan --yes")
    assert ask("facts list --data memory") == []
    with pytest.raises(SystemExit, match="2"):
        main(["facts", "list"])


def test_an_agents_key_is_for_the_folders_only_project(run, ask, tmp_path):
    (tmp_path / "memory").mkdir()
    assert ask("keys create --data memory --agent assistant")["project"] == "default"
    assert ask("keys create --data memory --admin")["project"] is None
    run("projects create shop --data memory")
    assert "default, shop" in run("keys create --data memory --agent assistant", status=1).err


def test_a_backup_of_a_busy_server_restores_with_keys_and_history(run, tmp_path):
    with serve("--data", "live") as site:
        key = site.agent().key
        ivan, saved, done = Memory(site.url, key, user="ivan"), [], threading.Event()
        ivan.save("city", "Kazan")
        ivan.save("city", "Perm")
        ivan.bind("petr").save("pet", "a-ferret-that-was-erased")
        Admin(site.url, ADMIN_KEY).erase("default", "petr")

        def keep_saving():
            while not done.is_set():
                saved.append(ivan.save(f"n{len(saved):05}", "x").fact.key)

        (writer := threading.Thread(target=keep_saving)).start()
        while len(saved) < 20 and writer.is_alive():
            done.wait(0.01)
        before = len(saved)
        try:
            run("backup --data live backups/monday")
        finally:
            done.set()
            writer.join()
        ivan.delete("city")

    [file] = (tmp_path / "backups/monday").iterdir()
    assert file.stat().st_mode & 0o077 == 0 and b"ferret" not in file.read_bytes()
    # The steps in docs/server.md.
    (tmp_path / "live").rename("live.old")
    shutil.copytree("backups/monday", "live")
    with serve("--data", "live", env={"FACTKEEP_ADMIN_KEY": ""}) as site:
        ivan, admin = Memory(site.url, key, user="ivan"), Admin(site.url, ADMIN_KEY)
        kept = sorted(fact.key for fact in ivan.facts() if fact.key != "city")
        assert len(kept) >= before and kept == saved[: len(kept)]
        [city] = (fact for fact in admin.facts("default") if fact.key == "city")
        assert [past.value for past in admin.history("default", city.id)] == ["Perm", "Kazan"]
        assert ivan.search("Perm")[0].key == "city"
        assert ivan.save("city", "Ufa").status == "updated"


def test_a_backup_that_fails_leaves_nothing_and_replaces_nothing(run, tmp_path):
    assert "not a factkeep data folder" in run("backup copy", status=1).err
    Memory(data="memory", user="ivan").save("city", "Kazan")
    assert "not empty" in run("backup --data memory memory", status=1).err
    (tmp_path / "broken").mkdir()
    (tmp_path / "broken/factkeep.db").write_bytes(b"not a database" * 100)
    assert "No backup was made" in run("backup --data broken copy", status=1).err
    assert list((tmp_path / "copy").iterdir()) == []


@pytest.mark.parametrize(("options", "env"), [(["--user", ""], {}), ([], {"FACTKEEP_USER": ""})])
def test_an_empty_user_does_not_become_the_local_one(tmp_path, options, env):
    command = [sys.executable, "-m", "factkeep", "mcp", "--data", tmp_path, *options]
    done = subprocess.run(command, input="", text=True, capture_output=True, env=env)
    assert done.returncode == 1 and "user id must be text, and not empty" in done.stderr
