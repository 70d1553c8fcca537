import io
import sys

import pytest

from tests.support.site import refused

NASTY = "a\x1b[2J\x9b\u202e\r\nb"


def test_projects_are_created_listed_and_deleted(run, ask):
    run("projects create shop")
    run("facts add -p shop --scope project k v")

    assert [line.split()[0] for line in run("projects list").out.splitlines()] == [
        "PROJECT",
        "default",
        "shop",
    ]
    assert ask("projects delete shop --yes") == {"deleted": 1, "done": True}
    assert [project["id"] for project in ask("projects list")] == ["default"]


def test_an_agent_keeps_the_settings_that_are_left_out(run, ask):
    run("agents set -p default help --memory --scope user=write --scope project=read")
    run("agents set -p default help --scope project=off --scope thread=write --thread-ttl 60")

    assert ask("agents show -p default help") == {
        "id": "help",
        "memory_enabled": True,
        "scopes": {"thread": "write", "user": "write"},
        "thread_ttl_seconds": 60,
        "secrets": "refuse",
        "conversations": False,
        "conversation_days": 365,
        "writes_per_minute": None,
    }
    assert "thread=write user=write" in run("agents list -p default").out
    run("agents delete -p default help --yes")
    assert [agent["id"] for agent in ask("agents list -p default")] == ["assistant"]


def test_a_key_is_printed_alone_works_and_is_revoked(run, ask, site):
    issued = run("keys create -p default --agent assistant --user ivan --name phone")
    caller = site.caller(issued.out.strip())
    [key] = [key for key in ask("keys list -p default") if key["name"] == "phone"]

    assert caller.save("k", "v")["fact"]["scope"] == "user"
    assert key["id"] in issued.err and caller.key not in run("keys list").out
    run(f"keys revoke {key['id']} --yes")
    refused(caller.tool("list_memories"), 401)


def test_a_fact_is_entered_edited_deleted_and_restored(run, ask):
    exact = '{"id":12345678901234567890,"n":0.12345678901234567890123}'
    fact = ask("facts add -p default --scope Project order --value-format json", exact)
    at = f"-p default {fact['id']}"

    assert exact in run(f"facts edit {at} --description note --no-locked --json").out
    stale = run(f"facts edit {at} --value x --expected-version {fact['version']}", status=1)
    assert "changed since" in stale.err
    run(f"facts edit {at} --value 007")
    assert "not deleted" in run(f"facts restore {at}", status=1).err
    run(f"facts delete {at} --yes")
    assert ask("facts list -p default") == []
    assert fact["id"] in run("facts list -p default --deleted").out
    assert ask(f"facts restore {at}")["value"] == "007"
    assert exact in run(f"facts restore {at} {fact['version']}").out
    actions = [line.split()[3] for line in run(f"facts history {at}").out.splitlines()[1:]]
    assert actions == ["restored", "restored", "deleted", "updated", "updated", "created"]


def test_a_list_is_filtered_and_says_when_it_is_cut(run, ask, ivan):
    for key in ("Ёлка", "city", "citizen"):
        ivan.save(key, "v")
    ivan.at("petr").save("city", "v")

    assert [fact["key"] for fact in ask("facts list -p default -q ЕЛ")] == ["Ёлка"]
    assert len(ask("facts list -p default --user ivan -q cit")) == 2
    assert "more than these 3" in run("facts list -p default --limit 3").err
    assert run("facts list -p default --limit 4").err == ""


def test_deleting_an_unknown_fact_fails(run):
    assert "nope: There is no such fact" in run("facts delete -p default -y nope", status=1).err


def test_control_characters_never_reach_the_terminal(run, ask, ivan):
    ivan.at(NASTY).save("k\u202e", NASTY, description=NASTY)
    run("keys create --admin --name", NASTY)
    [fact] = ask("facts list -p default")
    commands = [f"facts {action} -p default {fact['id']}" for action in ("show", "history")]
    results = [
        run(command + form)
        for command in (*commands, "facts list -p default", "keys list")
        for form in ("", " --json")
    ]
    results.append(run("erase -p default --user", NASTY, status=1))

    assert fact["value"] == NASTY
    for _, out, err in results:
        assert "\\u001b" in out + err and (out + err).replace("\n", "").isprintable()


@pytest.mark.parametrize(("answer", "status", "left"), [("y", 0, None), ("", 1, "v")])
def test_erasure_asks_first(run, ivan, monkeypatch, answer, status, left):
    ivan.save("k", "v")
    assert "add --yes" in run("erase -p default --user ivan", status=1).err
    monkeypatch.setattr(sys, "stdin", keyboard := io.StringIO(answer + "\n"))
    keyboard.isatty = lambda: True

    assert "cannot be undone" in run("erase -p default --user ivan", status=status).err
    assert ivan.value("k") == left


def test_failures_are_one_line_that_names_the_cause(run, monkeypatch):
    assert "no project shop" in run("facts list -p shop", status=1).err
    assert "missing.csv: No such file" in run("import missing.csv -p default", status=1).err
    monkeypatch.delenv("FACTKEEP_KEY")
    assert "FACTKEEP_KEY" in run("projects list", status=1).err


@pytest.mark.parametrize("form", ["", " --json"])
def test_erasing_nobody_is_a_failure(run, ivan, form):
    ivan.save("k", "v")

    result = run(f"erase -p default --yes{form} --user", "ivan ", status=1)

    assert 'holds nothing about "ivan "' in result.err and not result.out
    assert ivan.value("k") == "v"


def test_erasing_a_user_with_only_a_key_says_that_it_is_revoked(run):
    run("keys create -p default --agent assistant --user olga")

    assert "revoked 1 key" in run("erase -p default --yes --user olga").out
