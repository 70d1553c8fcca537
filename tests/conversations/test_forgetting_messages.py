"""Every way that messages go, and that a forgotten fact does not come back through them."""

import re

import pytest

from factkeep.service.domain.clock import DAY, iso
from tests.support.site import ok, refused
from tests.support.stores import holds, rows
from tests.support.talk import PROJECT, Talk, answered, fact, said, texts

PEANUTS = fact("allergy", "peanuts", "allergic to peanuts")
FORGOTTEN = "It has been forgotten since the user said it."


def test_one_message_goes_by_its_handle_or_its_id_and_a_resent_history_leaves_it_out(ivan, table):
    history = [said("red kettle", id="1"), said("blue kettle", id="2"), said("tin kettle", id="3")]
    ivan.record(*history)
    handle = ivan.list(query="red")["messages"][0]["handle"]
    elsewhere = ivan.in_thread("chat-2")
    assert ok(elsewhere.tool("delete_memory", message="2")) == {"deleted": False}
    assert ok(elsewhere.tool("delete_memory", message=handle)) == {"deleted": True}
    assert ok(elsewhere.tool("delete_memory", message=handle)) == {"deleted": False}
    assert ok(ivan.tool("delete_memory", message="2")) == {"deleted": True}
    assert ivan.record(*history) == 0
    assert ivan.found("kettle") == ["tin kettle"] and not holds(table, "red kettle", "blue kettle")
    refused(ivan.tool("delete_memory", message="3", key="k"), 400)


@pytest.mark.parametrize("scopes", [None, {"user": "write"}], ids=["thread scope", "none"])
def test_a_thread_takes_its_messages_and_frees_their_ids(site, table, scopes):
    ivan = Talk(site.agent(scopes=scopes, conversations=True), "ivan", "chat-1")
    ivan.record(*(said(f"red kettle {n}", id=str(n)) for n in range(50)))
    ivan.in_thread("chat-2").record("blue kettle")
    assert len(ivan.found("kettle")) == 10
    assert ivan.until_done("DELETE", "/v1/thread") == 50
    assert ivan.found("kettle") == ["blue kettle"] and not holds(table, "red kettle")
    assert ivan.record(said("anew", id="1")) == 1


def test_an_admin_deletes_one_conversation(ivan, admin, table):
    ivan.record("red kettle")
    ivan.in_thread("chat-2").record("blue kettle")
    body = {"user": "ivan", "thread": "chat-1"}
    assert admin.until_done("POST", f"{PROJECT}/conversations/delete", body) == 1
    assert ivan.found("kettle") == ["blue kettle"] and not holds(table, "red kettle")


@pytest.mark.parametrize("way", ["erase", "everything", "project"])
def test_all_of_a_users_messages_go_and_a_late_reply_brings_nothing_back(
    bot, ivan, admin, table, service, way
):
    ivan.record("I am allergic to peanuts")
    Talk(bot, "olga", "chat-1").record("a toaster")
    piece = ivan.piece()
    assert ivan.found("peanuts") and service.maintenance.run(30)
    if way == "project":
        assert admin.until_done("DELETE", PROJECT) == 2
        assert not holds(table, "peanuts", "toaster")
        return
    if way == "erase":
        assert admin.until_done("POST", f"{PROJECT}/erase", {"user": "ivan"}) == 1
    else:
        assert ok(ivan.tool("delete_memory", everything=True)) == {"deleted": 1, "done": True}
    assert ivan.apply(piece, PEANUTS)[0]["status"] == "rejected"
    assert not holds(table, "peanuts", '"ivan"') and holds(table, "toaster")
    ivan.record("a kettle")
    assert ivan.found("peanuts kettle") == ["a kettle"]


@pytest.mark.parametrize("by", ["agent", "admin"])
def test_a_fact_takes_the_messages_of_all_its_values(ivan, admin, table, by):
    ivan.record("I am allergic to peanuts", "I like trains")
    ivan.learn(PEANUTS)
    ivan.record("no, to walnuts")
    ivan.learn(fact("allergy", "walnuts", "to walnuts"))
    if by == "agent":
        assert ivan.delete("allergy") == {"deleted": True}
    else:
        [saved] = admin.get(f"{PROJECT}/facts")["facts"]
        ok(admin.send("DELETE", f"{PROJECT}/facts/{saved['id']}"))
    assert not holds(table, "peanuts", "walnuts") and ivan.found("trains") == ["I like trains"]


def test_the_reply_names_other_messages_and_no_extraction_learns_from_them(ivan):
    ivan.record("I am allergic to peanuts", answered("No peanuts, then."), "I live in Kazan")
    ivan.save("allergy", "peanuts")
    piece = ivan.piece()
    reply = ivan.delete("allergy")
    assert sorted(texts(reply)) == ["I am allergic to peanuts", "No peanuts, then."]
    assert "peanuts" not in ivan.piece()["prompt"]
    late = PEANUTS, PEANUTS | {"key": "diet"}, fact("Allergy", "nuts", "I live in Kazan")
    results = ivan.apply(piece, *late, fact("city", "Kazan", "I live in Kazan"))
    assert [r["status"] for r in results] == [*["rejected"] * 3, "created"]


def test_a_key_forgotten_before_it_was_learned_waits_for_a_new_statement(ivan):
    ivan.record("I am allergic to peanuts")
    assert ivan.delete("allergy") == {"deleted": False}
    assert ivan.learn(PEANUTS) == [FORGOTTEN]
    ivan.record(said("I am allergic to peanuts", at="2026-01-01T00:00:00Z"))
    assert ivan.learn(PEANUTS) == [FORGOTTEN]
    ivan.record("Do remember: I am allergic to peanuts")
    assert ivan.learn(PEANUTS) == ["created"]


def test_a_first_conversation_recorded_after_the_delete_does_not_revive_the_fact(
    ivan, service, clock, table
):
    said_at = iso(clock())
    ivan.save("allergy", "peanuts")
    ivan.delete("allergy")
    ivan.record(said("I am allergic to peanuts", at=said_at))
    assert ivan.learn(PEANUTS) == [FORGOTTEN]
    Talk(ivan, "olga").delete("never saved")
    for _ in range(2):
        assert service.maintenance.run(30)
        clock.advance(366 * DAY)
    assert not [row for row in rows(table) if re.search(r"\bc#", row)]


def test_a_delete_between_the_check_and_the_write_wins(ivan, service, monkeypatch):
    ivan.record(said("I am allergic to peanuts", id="1"))
    commit = service.writer.commit

    def late(*arguments, **more):
        ok(ivan.tool("delete_memory", message="1"))
        return commit(*arguments, **more)

    monkeypatch.setattr(service.writer, "commit", late)
    assert ivan.learn(PEANUTS) == [FORGOTTEN] and ivan.keys() == []


def test_a_delete_that_is_refused_or_repeated_late_takes_no_message(bot, ivan, admin):
    retrying = Talk(bot, "ivan", "chat-1", {"Idempotency-Key": "1"})
    retrying.delete("allergy")
    ivan.record("I am allergic to peanuts")
    ivan.learn(PEANUTS)
    retrying.delete("allergy")
    [saved] = admin.get(f"{PROJECT}/facts")["facts"]
    path = f"{PROJECT}/facts/{saved['id']}"
    ok(admin.send("PATCH", path, {"locked": True}))
    refused(ivan.tool("delete_memory", key="allergy"), 403, "fact_locked")
    refused(admin.send("DELETE", path, expected_version=saved["version"]), 409)
    assert ivan.found("peanuts") == ["I am allergic to peanuts"]
