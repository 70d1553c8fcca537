"""Recording, with search by keywords. `tests/search/test_messages.py` has the model."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from factkeep.service.domain.clock import DAY
from tests.support.aws import counted
from tests.support.site import ok, refused
from tests.support.stores import holds, rows
from tests.support.talk import PROJECT, Talk, answered, fact, said, texts


def conversation(admin, thread="chat-1", **more):
    return admin.get(f"{PROJECT}/conversations/messages", user="ivan", thread=thread, **more)


def test_a_message_comes_back_as_it_was_sent(ivan):
    sent = said("Кот  съел\n«шнурок» 🐈", id="m1", name="Иван", at="2026-03-05T11:10:00+03:00")
    assert ivan.record(sent, answered(" \n")) == 1
    [message] = ivan.list(query="шнурок")["messages"]
    assert message.pop("handle")
    assert message == {
        "id": "m1",
        "thread": "chat-1",
        "role": "user",
        "name": "Иван",
        "at": "2026-03-05T08:10:00.000000Z",
        "text": sent["content"],
    }


def test_an_id_is_taken_once_in_each_thread(ivan, admin):
    assert ivan.record(said("one", id="1"), said("double", id="1"), said("two", id="2")) == 2
    assert ivan.record(said("changed", id="2"), said("three", id="3")) == 1
    assert ivan.record(said("changed", id="3")) == 0
    assert ivan.in_thread("chat-2").record(said("elsewhere", id="1")) == 1
    assert ivan.record("same", "same") == 2
    assert texts(conversation(admin)) == ["one", "two", "three", "same", "same"]


def test_a_retry_records_nothing_more_even_after_an_erasure(bot, admin, table):
    retrying = Talk(bot, "ivan", "chat-1", {"Idempotency-Key": "1"})
    assert [retrying.record("kettle", "toaster") for _ in range(2)] == [2, 2]
    assert texts(conversation(admin)) == ["kettle", "toaster"]
    admin.until_done("POST", f"{PROJECT}/erase", {"user": "ivan"})
    retrying.record("kettle", "toaster")
    assert not holds(table, "kettle")


def test_a_full_batch_keeps_its_order_through_pages(ivan, admin):
    sent = [f"line {n}" for n in range(200)]
    assert ivan.record(*sent) == 200
    first = conversation(admin, limit=150)
    assert texts(first) + texts(conversation(admin, cursor=first["next_cursor"])) == sent


def test_parallel_recordings_lose_and_double_nothing(ivan, admin):
    def record(n):
        return ivan.record(said(f"own {n}"), said("common", id="common"))

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(record, range(8))) == 9
    assert len(conversation(admin)["messages"]) == ivan.piece()["messages"] == 9


@pytest.mark.parametrize(
    ("messages", "cause"),
    [
        ([said("fine"), said("x" * 20_001)], "20,001 characters; the limit is 20,000"),
        ([said("fine")] * 201, "at most 200"),
        ([said("fine"), {"role": "system", "content": "x"}], "messages.1.role"),
        ([said("fine"), said("x", at="yesterday")], "messages.1.at"),
        ([said("fine"), said(["parts"])], "messages.1.content"),
    ],
)
@pytest.mark.parametrize("store", ["sqlite"])
def test_bad_input_is_refused_whole(ivan, table, messages, cause):
    assert cause in refused(ivan.send("POST", "/v1/messages", {"messages": messages}), 400)
    assert not holds(table, "fine")


@pytest.mark.parametrize("store", ["sqlite"])
def test_recording_needs_the_setting_the_user_scope_and_both_ids(site, bot, ivan):
    ivan.record("kettle")
    off = site.agent(agent="off").at("ivan", "t")
    reader = site.agent(agent="reader", scopes={"thread": "write"}).at("ivan", "t")
    for caller, status, code in (
        (off, 403, "conversations_off"),
        (reader, 403, "scope_off"),
        (bot.at(None, "t"), 400, "user_required"),
        (bot.at("ivan"), 400, "thread_required"),
    ):
        refused(caller.send("POST", "/v1/messages", {"messages": [said("x")]}), status, code)
    for caller in (off, reader):
        assert "messages" not in caller.list(query="kettle")
        assert caller.post("/v1/context", {"query": "kettle"})["text"] == ""
        refused(caller.send("POST", "/v1/extractions", {}), 403)


def test_a_secret_is_masked_before_it_is_stored(site, ivan, table):
    ivan.record("Pay for the kettle with 4111 1111 1111 1111, please")
    [text] = ivan.found("kettle")
    assert text.startswith("Pay for the kettle with ") and text.endswith(", please")
    assert not holds(table, "4111 1111")
    trusting = Talk(site.agent(agent="b", conversations=True, secrets="allow"), "olga", "t")
    trusting.record("kettle 4111 1111 1111 1111")
    assert trusting.found("kettle") == ["kettle 4111 1111 1111 1111"]


def test_messages_cross_no_user_and_no_project(site, bot, ivan):
    ivan.record("my kettle leaks")
    [message], piece = ivan.list(query="kettle")["messages"], ivan.piece()
    elsewhere = site.agent("other", conversations=True)
    for stranger in (Talk(bot, "olga", "chat-1"), Talk(elsewhere, "ivan", "chat-1")):
        stranger.record("a toaster")
        assert stranger.found("kettle") == texts(stranger.in_thread("t").block("kettle")) == []
        assert "kettle" not in stranger.piece()["prompt"]
        assert not ok(stranger.tool("delete_memory", message=message["handle"]))["deleted"]
        refused(stranger.send_reply(piece, {"facts": []}), 400, "bad_ticket")
    assert ivan.found("kettle") == ["my kettle leaks"]


def test_a_message_expires_by_its_recording_and_leaves_nothing(site, service, clock, table):
    ivan = Talk(site.agent(conversations=True, conversation_days=2), "ivan", "chat-1")
    ivan.record(said("old kettle", id="1", at="2020-01-01T00:00:00Z"))
    piece = ivan.piece()
    assert service.maintenance.run(30)
    clock.advance(1.5 * DAY)
    ivan.record("new kettle")
    assert ivan.found("kettle") == ["old kettle", "new kettle"]

    clock.advance(DAY)
    assert ivan.found("kettle") == ["new kettle"]
    assert ivan.apply(piece, fact("kettle", "old", "old kettle"))[0]["status"] == "rejected"
    assert ivan.record(said("reused id", id="1")) == 1
    assert service.maintenance.run(30)
    assert not holds(table, "old kettle") and "reused id" in ivan.found("reused")

    clock.advance(2 * DAY)
    assert service.maintenance.run(30)
    assert not holds(table, "kettle", "reused")
    assert not [row for row in rows(table) if re.search(r"\bc#", row)]


@pytest.mark.parametrize("store", ["dynamodb"])
def test_a_turn_takes_the_round_trips_of_a_save(ivan, dynamodb, monkeypatch):
    monkeypatch.setattr("factkeep.service.auth.authenticator.CACHE_SECONDS", 3_600)
    ivan.list()
    with counted(dynamodb) as calls:
        ivan.record("Hello", answered("Good morning"))
    assert calls == ["Query", "TransactWriteItems"]


def test_an_admin_lists_users_and_their_conversations(bot, ivan, admin):
    ivan.record(said("first", at="2026-01-01T10:00:00Z"), answered("ok", at="2026-01-01T10:01:00Z"))
    ivan.in_thread("chat-2").record("second")
    for user in ("olga", "petr"):
        Talk(bot, user, "t").record("hello")
    bot.at("silent").save("name", "Silent")

    def every(path, field, **query):
        found, cursor = [], None
        while True:
            page = admin.get(f"{PROJECT}/{path}", limit=1, cursor=cursor, **query)
            found += page[field]
            if not (cursor := page["next_cursor"]):
                return found

    assert sorted(every("conversations/users", "users")) == ["ivan", "olga", "petr"]
    latest_first = admin.get(f"{PROJECT}/conversations", user="ivan")["conversations"]
    assert [(c["thread"], c["messages"], c["opening"]) for c in latest_first] == [
        ("chat-2", 1, "second"),
        ("chat-1", 2, "first"),
    ]
    paged = every("conversations", "conversations", user="ivan")
    assert sorted(paged, key=lambda c: c["thread"], reverse=True) == latest_first
