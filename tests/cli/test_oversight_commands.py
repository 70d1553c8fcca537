import pytest

from factkeep import Admin, Busy, Conflict, Memory


@pytest.fixture
def memory(site, run):
    run("agents set -p default helper --memory --scope user=write --scope project=propose")
    key = run("keys create -p default --agent helper").out.strip()
    with Memory(site.url, key, user="ivan") as memory:
        yield memory


def test_proposals_are_listed_edited_approved_and_rejected(run, ask, memory):
    run("facts add -p default --scope project discount 10% --no-locked")
    assert memory.save("discount", "50%", scope="project").status == "proposed"
    for key in ("tip", "junk"):
        memory.save(key, [1], scope="project")
    junk, tip, discount = (proposal["id"] for proposal in ask("proposals list -p default"))
    assert run("proposals list -p default").out.splitlines()[-1].split()[1:7] == [
        *("project", "discount", "10%", "50%", "helper", "ivan")
    ]
    assert "[1]" in run("proposals show -p default", tip).out

    run("proposals approve -p default --value 15%", discount)
    failed = run("proposals approve -p default", tip, "nothing", status=1)
    run("proposals reject -p default", junk, status=1)
    run("proposals reject -p default --yes", junk)

    assert failed.out == "Approved 1 proposal.\n" and "no such proposal" in failed.err
    assert [memory.get(key) for key in ("discount", "tip", "junk")] == ["15%", [1], None]
    [fact] = ask("facts list -p default --agent helper --contains 15 --source manual")
    assert "agent helper for ivan (approved by " in run("facts history -p default", fact["id"]).out


def test_the_client_approves_over_a_changed_fact_only_when_told(site, memory):
    with Admin(site.url, site.admin.key) as admin:
        fact = admin.create_fact("default", "project", "k", 1, locked=False)
        assert memory.delete("k", scope="project").status == "proposed"
        admin.edit_fact("default", fact.id, value=2)
        [proposal] = admin.proposals("default")
        assert (proposal.stale, proposal.current.value, admin.count_proposals("default")) == (
            True,
            2,
            1,
        )
        with pytest.raises(Conflict):
            admin.approve("default", proposal.id)
        admin.approve("default", proposal.id, expected_version=proposal.current_version)
        assert memory.get("k") is None


def test_purging_asks_first(run, ask):
    fact = ask("facts add -p default --scope project k 1")["id"]
    run("facts edit -p default --value 2", fact)
    run("facts purge -p default", fact, status=1)
    assert ask("facts purge -p default --history --yes", fact) == {"deleted": 1}
    assert ask("facts purge -p default --yes", fact) == {"deleted": True}
    assert ask("facts list -p default --deleted") == []
    assert [event["action"] for event in ask("audit -p default --limit 2")] == [
        "purge",
        "purge_history",
    ]


def test_a_viewer_reads_usage_and_the_audit_log(run, ask, memory, monkeypatch):
    memory.get("city")
    viewer = ask("keys create --viewer --name auditor --expires-at 2999-01-01T00:00:00Z")
    monkeypatch.setenv("FACTKEEP_KEY", viewer["key"])

    assert run("usage -p default").out.split()[-7:] == [
        "helper",
        "retrieve_memory",
        *["1", "1", "of", "1", "0"],
    ]
    assert viewer["id"] in run("audit --action issue_key --since 2020-01-01").out
    assert "2999-01-01" in run("keys list").out
    assert "viewer" in run("projects create shop", status=1).err


def test_the_client_does_not_wait_out_an_agents_write_limit(run, ask, memory, monkeypatch):
    assert ask("agents set -p default helper --writes-per-minute 1")["writes_per_minute"] == 1
    memory.save("k", 1)
    with pytest.raises(Busy) as raised:
        memory.save("k", 2)
    assert raised.value.code == "rate_limited"
    assert ask("usage -p default")["usage"][0]["errors"] == 1
    told = memory.call_tool("save_memory", {"key": "k", "value": "2"})
    assert told.is_error and "Stop writing" in told.text
