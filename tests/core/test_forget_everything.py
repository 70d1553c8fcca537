from tests.support.site import ok, refused
from tests.support.stores import holds

FACTS = "/v1/admin/projects/default/facts"


def forget(agent):
    return ok(agent.tool("delete_memory", everything=True))


def test_one_call_leaves_nothing_in_any_thread(site, ivan, table):
    for value in ("secret-1", "secret-2"):
        ivan.save("name", value)
    for thread in ("chat-1", "last week"):
        ivan.at("ivan", thread).save("draft", "secret-3", scope="thread")
    ivan.save("tip", "shared", scope="project")
    olga, elsewhere = ivan.at("olga", "chat-1"), site.agent("other").at("ivan")
    for agent in (olga, elsewhere):
        agent.save("name", "kept")
    with_no_threads = site.agent(agent="narrow", scopes={"user": "write"}).at("ivan")

    assert forget(with_no_threads) == {"deleted": 3, "done": True}

    assert not holds(table, "secret-")
    assert ivan.keys() == ["tip"] and olga.value("name") == elsewhere.value("name") == "kept"
    assert site.admin.get(FACTS, q="tip")["facts"][0]["updated_by"]["user"] is None


def test_locked_facts_stay_and_the_reply_says_so(ivan, admin, table):
    for owner in ({"scope": "user"}, {"scope": "thread", "thread": "old"}):
        admin.post(FACTS, {"user": "ivan", "key": "debt", "value": 1, "locked": True} | owner)
    for scope in ("user", "thread"):
        ivan.at("ivan", "old").save("name", "secret-1", scope=scope)
    ivan.save("draft", "secret-2", scope="thread")

    reply = forget(ivan)

    assert (reply["deleted"], reply["done"], reply["locked"]) == (3, True, 2)
    assert "admin" in reply["hint"] and not holds(table, "secret-")
    assert ivan.at("ivan", "old").keys() == ["debt", "debt"]
    assert admin.until_done("POST", "/v1/admin/projects/default/erase", {"user": "ivan"}) == 2


def test_it_never_claims_to_be_done_before_it_is(ivan, table, monkeypatch):
    for number in range(3):
        ivan.at("ivan", f"chat-{number}").save("draft", "secret-1", scope="thread")
    monkeypatch.setattr("factkeep.service.domain.limits.WORK_SECONDS", 0)
    replies = [forget(ivan)]
    while not replies[-1]["done"]:
        assert "Call again" in replies[-1]["hint"]
        replies.append(forget(ivan))
    assert len(replies) > 1 and sum(reply["deleted"] for reply in replies) == 3
    assert not holds(table, "secret-")


def test_a_late_retry_leaves_what_was_said_since(ivan):
    ivan.save("name", "Иван")
    retried = ivan.at("ivan", headers={"Idempotency-Key": "1"})
    first = forget(retried)
    ivan.save("name", "Пётр")
    assert forget(retried) == first and ivan.value("name") == "Пётр"


def test_it_needs_the_user_scope_and_must_be_meant(site, ivan):
    ivan.save("name", "Иван")
    reader = site.agent(agent="reader", scopes={"user": "read", "thread": "write"}).at("ivan", "t")
    refused(reader.tool("delete_memory", everything=True), 403, "scope_read_only")
    assert "everything" not in str(reader.get("/v1/tools"))
    refused(ivan.at(None, "chat-1").tool("delete_memory", everything=True), 400, "user_required")
    for unclear in ({}, {"key": ""}, {"everything": False}):
        assert "`key` is required" in refused(ivan.tool("delete_memory", **unclear), 400)
    for narrower in ({"key": "name"}, {"scope": "thread"}):
        refused(ivan.tool("delete_memory", everything=True, **narrower), 400)
    assert ivan.value("name") == "Иван"
