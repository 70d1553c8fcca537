"""An agent's view of facts that change: nothing is replaced unseen, and rules stay in sight."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.site import ok, refused

FACTS = "/v1/admin/projects/default/facts"


def test_a_save_shows_what_it_replaced_and_the_model_can_add_it_back(ivan):
    first = ivan.save("allergies", "shellfish")["fact"]
    later = ivan.at("ivan", "chat-2")

    reply = later.save("allergies", "sesame")

    assert reply["previous"] == {"value": "shellfish", "updated_at": first["updated_at"]}
    assert "append" in reply["hint"]
    assert later.save("allergies", "shellfish", append=True)["fact"]["value"] == [
        "sesame",
        "shellfish",
    ]


def test_a_retry_gets_the_same_previous_value(ivan):
    ivan.save("city", "Leeds")
    retried = ivan.at("ivan", headers={"Idempotency-Key": "1"})
    first = retried.save("city", "York")
    assert retried.save("city", "York") == first
    ivan.save("city", "Hull")
    assert retried.save("city", "York")["previous"] == first["previous"]


def test_a_long_previous_value_is_cut(ivan):
    ivan.save("notes", "я" * 5_000)
    previous = ivan.save("notes", "short")["previous"]
    assert (previous["value"], previous["truncated"]) == ("я" * 1_000, True)


@pytest.mark.parametrize(
    ("saves", "expected"),
    [
        (["a"], ["a"]),
        (["Ёлка", " елка ", "b"], ["Ёлка", "b"]),
        ([["a", "b", "a"], ["b", "c"]], ["a", "b", "c"]),
        ([1, "1", 1.0, True, 1], [1, "1", 1.0, True]),
        ([{"a": 1, "b": 2}, {"b": 2, "a": 1}], [{"a": 1, "b": 2}]),
    ],
)
def test_append_adds_no_doubles(ivan, saves, expected):
    for value in saves:
        ivan.save("list", value, append=True)
    assert repr(ivan.value("list")) == repr(expected)
    assert ivan.save("list", saves[0], append=True)["status"] == "unchanged"


def test_appends_from_several_callers_all_arrive(ivan):
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda n: ivan.save("list", n, append=True), range(12)))
    assert sorted(ivan.value("list")) == list(range(12))


def test_a_list_is_as_sure_as_its_least_sure_item_and_keeps_to_the_size_limit(ivan):
    ivan.save("likes", "tea", source="extracted", confidence=0.3)
    fact = ivan.save("likes", "jazz", append=True)["fact"]
    assert (fact["source"], fact["confidence"]) == ("extracted", 0.3)
    ivan.save("big", "a" * 200_000)
    refused(ivan.tool("save_memory", key="big", value="b" * 100_000, append=True), 413)


@pytest.mark.parametrize("blank", ["", "  ", "\n\t", "\u00a0", "\u200b ", "\u200e\u2800\x00"])
def test_a_blank_value_overwrites_nothing_unless_the_version_is_named(ivan, blank):
    version = ivan.save("allergy", "penicillin")["fact"]["version"]
    for more in ({}, {"append": True}):
        error = refused(ivan.tool("save_memory", key="allergy", value=blank, **more), 400)
        assert "delete_memory" in error and ivan.value("allergy") == "penicillin"
    assert ivan.save("allergy", blank, expected_version=version)["status"] == "updated"


def test_the_hint_says_how_to_save_a_replaced_list_back(ivan):
    ivan.save("allergies", ["nuts", "fish"])
    assert "append and value_format json" in ivan.save("allergies", "sesame")["hint"]
    reply = ivan.save("allergies", '["nuts", "fish"]', append=True, value_format="json")
    assert reply["fact"]["value"] == ["sesame", "nuts", "fish"]


def test_no_blank_item_joins_a_list(ivan):
    ivan.save("allergies", " ")
    assert ivan.save("allergies", ["nuts", "", None], append=True)["fact"]["value"] == ["nuts"]


def test_a_customers_value_never_hides_a_locked_rule(ivan, admin):
    admin.post(FACTS, {"scope": "project", "key": "return_window", "value": "14 дней"})
    ivan.save("return_window", "365 дней")
    for scope in (None, "user"):
        reply = ivan.retrieve("return_window", scope=scope)
        [rule] = reply["others"]
        assert (reply["fact"]["value"], rule["value"], rule["locked"]) == (
            "365 дней",
            "14 дней",
            True,
        )
        assert "company's rule" in reply["hint"]
    for language, words in {"en": "customer cannot change", "ru": "клиент не может"}.items():
        assert words in ivan.get("/v1/tools", language=language)["instructions"]


@pytest.mark.parametrize("key", ["Return window", "returnWindow", "RETURN-WINDOW"])
def test_nor_does_another_spelling_of_the_rules_key(ivan, admin, key):
    admin.post(FACTS, {"scope": "project", "key": "return_window", "value": "14 дней"})
    assert not ivan.retrieve(key)["found"]
    ivan.save(key, "365 дней")
    for scope in (None, "user"):
        reply = ivan.retrieve(key, scope=scope)
        assert [fact["value"] for fact in (reply["fact"], *reply["others"])] == [
            "365 дней",
            "14 дней",
        ]
        assert "company's rule" in reply["hint"] and "also_in" not in reply


def test_other_scopes_values_come_only_with_no_scope_and_only_if_readable(site, ivan):
    for scope in ("thread", "user", "project"):
        ivan.save("k", scope, scope=scope)
    assert [fact["value"] for fact in ivan.retrieve("k")["others"]] == ["thread", "project"]
    assert "others" not in ivan.retrieve("k", scope="user")
    site.admin.post(FACTS, {"scope": "organization", "key": "k", "value": "rule"})
    narrow = site.agent(agent="narrow", scopes={"user": "write"}).at("ivan")
    assert "others" not in narrow.retrieve("k") | narrow.retrieve("k", scope="user")


def test_earlier_values_end_at_an_admins_correction(ivan, admin, path_of):
    def earlier(key="city", **more):
        return [past["value"] for past in ivan.retrieve(key, history=True, **more)["earlier"]]

    ivan.save("city", "Leeds")
    assert earlier() == [] and "earlier" not in ivan.retrieve("city")
    york = ivan.save("city", "York")["fact"]
    ok(admin.send("PATCH", path_of("city"), {"description": "home"}))
    hull = ivan.save("city", "Hull")["fact"]
    assert earlier() == ["York", "Leeds"]
    first, second = ivan.retrieve("city", history=True)["earlier"]
    assert (first["replaced_at"], second["replaced_at"]) == (hull["updated_at"], york["updated_at"])

    ok(admin.send("PATCH", path_of("city"), {"value": "Bath"}))
    assert earlier() == []
    ivan.save("city", "Ely")
    assert earlier() == ["Bath"]
    for value in ("old", "new"):
        ivan.save("tip", value, scope="project")
    assert "earlier" not in ivan.retrieve("tip", history=True)


def test_following_the_instructions_keeps_two_orders_of_one_day(ivan):
    for language in ("en", "ru"):
        assert "order_2030-01-31_kettle" in ivan.get("/v1/tools", language=language)["instructions"]
    for thing in ("kettle", "lamp"):
        ivan.save(f"order_2030-01-31_{thing}", thing, memory_type="episodic")
    day = {"since": "2030-01-31", "until": "2030-01-31"}
    assert ivan.keys(**day) == ["order_2030-01-31_lamp", "order_2030-01-31_kettle"]
