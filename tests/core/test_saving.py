import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.site import ok, refused

SAVE = "/v1/tools/save_memory"


def test_a_new_fact_has_every_field_and_no_owner(ivan):
    reply = ivan.save("name", "Иван")

    fact = reply.pop("fact")
    assert reply == {"status": "created"}
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z", fact["created_at"])
    assert fact == {
        "scope": "user",
        "key": "name",
        "value": "Иван",
        "description": None,
        "memory_type": "semantic",
        "source": "explicit",
        "confidence": 1.0,
        "version": fact["version"],
        "created_at": fact["created_at"],
        "updated_at": fact["created_at"],
        "happened_at": fact["created_at"],
        "expires_at": None,
        "locked": False,
    }
    assert ivan.retrieve("name") == {"found": True, "fact": fact}


def test_a_value_comes_back_as_it_was_written(ivan):
    digits = "1234567890" * 4
    texts = ['""', '"007"', r'"{\"a\":1}"', "0.1", "1.0", "1", "false", digits, f"0.{digits}"]
    texts += ["1.10", "1e400", "-0.0", '{"b":[1.0,null],"a":{}}', "[" * 64 + "]" * 64]
    for text in texts:
        assert ok(ivan.send("POST", SAVE, b'{"key":"k","value":%s}' % text.encode()))
        assert f'"value":{text},' in ivan.tool("retrieve_memory", key="k").text


def test_json_is_parsed_only_when_the_call_says_so(ivan):
    assert ivan.save("a", '{"n": 1}')["fact"]["value"] == '{"n": 1}'
    assert ivan.save("a", '{"n": 1}', value_format="json")["fact"]["value"] == {"n": 1}


@pytest.mark.parametrize("value", ["я" * 131_072, "\x01" * 262_144], ids=["letters", "escapes"])
def test_the_largest_value_fits(ivan, value):
    ivan.save("big", value)
    ivan.save("big", value[1:])
    assert ivan.value("big") == value[1:]


def test_a_new_value_keeps_description_type_and_expiry_but_not_source_or_confidence(ivan):
    given = {"description": "home", "memory_type": "episodic", "source": "extracted"}
    first = ivan.save("city", "Казань", confidence=0.5, ttl_seconds=60, **given)["fact"]

    reply = ivan.save("city", "Москва")

    fact = reply["fact"]
    assert reply["status"] == "updated"
    assert (fact["source"], fact["confidence"]) == ("explicit", 1.0)
    for kept in ("description", "memory_type", "expires_at", "created_at"):
        assert fact[kept] == first[kept]
    cleared = ivan.save("city", "Москва", ttl_seconds=0, description="")["fact"]
    assert (cleared["expires_at"], cleared["description"]) == (None, None)


def test_saving_the_same_again_changes_nothing(ivan):
    first = ivan.save("name", "Иван")["fact"]
    assert ivan.save("name", "Иван") == {"status": "unchanged", "fact": first}


def test_keys_are_trimmed_and_composed_but_otherwise_exact(ivan):
    ivan.save("  и\u0306од ", 1)
    ivan.save("😀" * 200, 2)
    assert [ivan.value(key) for key in ("йод", "Йод", "😀" * 200)] == [1, None, 2]


def test_a_twin_key_in_the_same_scope_is_pointed_out(ivan):
    ivan.save("favorite_color", "blue")
    ivan.save("favorite color", "green", scope="thread")

    [twin] = ivan.save("Favorite color", "red")["similar"]

    assert (twin["key"], twin["value"]) == ("favorite_color", "blue")
    assert "blue" in [fact["value"] for fact in ivan.retrieve("favoriteColor")["similar"]]


def test_each_of_many_twins_is_still_its_own_fact(ivan):
    keys = ["a" + "_" * n + "b" for n in range(12)]
    assert {ivan.save(key, 1)["status"] for key in keys} == {"created"}
    assert {ivan.save(key, 2)["status"] for key in keys} == {"updated"}


def test_a_stale_version_conflicts_even_with_an_equal_value_or_after_a_delete(ivan):
    old = ivan.save("name", "Иван")["fact"]["version"]
    ivan.save("name", "Пётр", expected_version=old)
    refused(ivan.tool("save_memory", key="name", value="Пётр", expected_version=old), 409)
    ivan.delete("name")
    refused(ivan.tool("save_memory", key="name", value="Иван", expected_version=old), 409)
    ivan.save("name", "Иван")
    refused(ivan.tool("save_memory", key="name", value="Иван", expected_version=old), 409)


def test_of_edits_of_one_version_exactly_one_wins(ivan):
    version = ivan.save("n", -1)["fact"]["version"]

    def edit(value):
        return ivan.tool("save_memory", key="n", value=value, expected_version=version).status_code

    with ThreadPoolExecutor(6) as pool:
        statuses = list(pool.map(edit, range(6)))
    assert sorted(statuses) == [200] + [409] * 5
    assert ivan.value("n") == statuses.index(200)


def test_a_retry_gets_the_first_reply_and_undoes_nothing(ivan):
    version = ivan.save("city", "Омск")["fact"]["version"]
    call = {"key": "city", "value": "Казань", "expected_version": version}

    def attempt():
        return ok(ivan.send("POST", SAVE, call, headers={"Idempotency-Key": "call-1"}))

    first = attempt()
    assert attempt() == first
    ivan.save("city", "Москва")
    assert attempt() == first
    assert ivan.value("city") == "Москва"


def test_a_late_retry_neither_revives_a_forgotten_fact_nor_deletes_a_new_one(ivan):
    retrying = ivan.at("ivan", headers={"Idempotency-Key": "same"})
    retrying.save("city", "Казань")
    assert retrying.delete("city") == {"deleted": True}

    assert retrying.save("city", "Казань")["status"] == "created"
    assert ivan.value("city") is None
    ivan.save("city", "Омск")
    assert retrying.delete("city") == {"deleted": True}
    assert ivan.value("city") == "Омск"


def test_the_retry_of_a_delete_that_found_nothing_spares_a_later_fact(ivan):
    retrying = ivan.at("ivan", headers={"Idempotency-Key": "same"})
    assert retrying.delete("city") == {"deleted": False}
    ivan.save("city", "Омск")
    assert retrying.delete("city") == {"deleted": False}
    assert ivan.value("city") == "Омск"


def test_one_idempotency_key_from_two_users_marks_two_calls(bot):
    for user in ("ivan", "olga"):
        bot.at(user, headers={"Idempotency-Key": "1"}).save("plan", "free")
    assert bot.at("olga").value("plan") == "free"


def test_an_expired_fact_is_gone_before_the_store_removes_it(ivan, clock):
    old = ivan.save("code", "1234", ttl_seconds=1, description="one-time")["fact"]
    clock.advance(2)

    assert ivan.retrieve("code") == {"found": False, "similar": []}
    assert ivan.retrieve("Code")["similar"] == []
    assert ivan.keys() == []
    refused(ivan.tool("save_memory", key="code", value=1, expected_version=old["version"]), 409)
    reply = ivan.save("code", "5678")
    assert reply["status"] == "created"
    assert (reply["fact"]["description"], reply["fact"]["expires_at"]) == (None, None)


def test_thread_facts_take_the_agents_default_expiry(site, clock):
    agent = site.agent(thread_ttl_seconds=60).at("ivan", "chat")
    agent.save("draft", 1, scope="thread")
    agent.save("kept", 1, scope="thread", ttl_seconds=0)
    agent.save("name", 1)
    clock.advance(61)
    assert agent.keys() == ["kept", "name"]


def test_sloppy_arguments_are_understood(ivan):
    call = {"key": "a", "value": 1, "namespace": "Thread", "confidence": "0.50", "source": None}
    fact = ivan.post(SAVE, call | {"memory_type": " Episodic", "ttl_seconds": "60"})["fact"]

    assert (fact["scope"], fact["confidence"], fact["memory_type"]) == ("thread", 0.5, "episodic")
    assert ivan.keys(limit="5", scope=None, query="", memory_type="") == ["a"]
    assert ivan.keys(scope="User") == []
    assert ivan.save("b", 1, expected_version="", ttl_seconds="")["status"] == "created"


def test_bad_input_is_refused_by_name_and_changes_nothing(ivan, bot):
    def call(**fields):
        return json.dumps({"key": "k", "value": "v"} | fields).encode()

    cases = [
        (b"{", 400, "not valid JSON"),
        (b"[]", 400, "JSON object"),
        (b'{"key": "k", "value": "\xff"}', 400, "UTF-8"),
        (b'{"key": "k", "value": NaN}', 400, "not valid JSON"),
        (b'{"key": "k", "value": %s}' % (b"9" * 5_000), 400, "JSON"),
        (b"[" * 200_000, 400, "64 levels"),
        (b'{"key": "k", "value": %s}' % (b"[" * 65 + b"]" * 65), 400, "64 levels"),
        (b'{"key": "k", "memory_type": "xyz"}', 400, "'semantic', 'episodic' or 'procedural'"),
        (call(value="\ud800"), 400, "JSON"),
        (call(value=None), 400, "`value` is required"),
        (call(value="null", value_format="json"), 400, "null"),
        (call(value="{a}", value_format="json"), 400, "value_format"),
        (call(value="я" * 131_073), 413, "256 KB"),
        (call(user_id="olga"), 400, "`user_id`"),
        (call(key=7), 400, "`key`"),
        (call(key=" "), 400, "empty"),
        (call(key="a\nb"), 400, "control"),
        (call(key="k" * 201), 400, "200"),
        (call(description="d" * 2_001), 400, "2000"),
        (call(scope="galaxy"), 400, "organization"),
        (call(scope="user", namespace="project"), 400, "differ"),
        (call(source="manual"), 400, "extracted"),
        (call(confidence=1.5), 400, "`confidence`"),
        (call(confidence="nan"), 400, "`confidence`"),
        (call(confidence=True), 400, "`confidence`"),
        (call(ttl_seconds=-1), 400, "`ttl_seconds`"),
        (call(ttl_seconds=10**30), 400, "`ttl_seconds`"),
        (b" " * (4 * 1024 * 1024 + 1), 413, "4 MB"),
    ]
    for body, status, cause in cases:
        assert cause in refused(ivan.send("POST", SAVE, body), status)
    for user, cause in (("x" * 257, "256"), ("%FF", "UTF-8")):
        assert cause in refused(bot.send("POST", SAVE, call(), headers={"X-User-Id": user}), 400)
    assert ivan.keys() == bot.at("olga").keys() == []
