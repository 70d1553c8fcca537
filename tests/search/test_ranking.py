import random

import pytest

from benchmarks import recall as benchmark
from tests.support.site import refused

pytestmark = pytest.mark.parametrize("store", ["sqlite"])


def test_a_question_in_either_language_finds_a_short_keyed_fact(profile):
    for query, key in {
        "где живёт клиент": "city",
        "where does the user live": "city",
        "кем он работает": "job_title",
        "does he have a cat": "pet",
        "ЛЮБИМЫЙ ЦВЕТ": "favorite_color",
    }.items():
        assert profile.keys(query=query)[0] == key, query
    reply = profile.list(query="кот")
    assert (reply["search"], reply["pending"], reply.get("note")) == ("hybrid", 0, None)


def test_most_keyed_questions_are_answered_and_unrelated_ones_get_little(bot):
    facts = benchmark.read(benchmark.OWN / "keyed.facts.jsonl")
    for fact in facts:
        bot.at(fact["group"]).save(fact["id"], fact["text"])

    def search(group, text):
        while bot.at(group).list(query=text)["pending"]:
            pass
        return bot.at(group).list(query=text)["facts"]

    queries = benchmark.read(benchmark.OWN / "keyed.queries.jsonl")[::3]
    first, five, _, unrelated = map(float, benchmark.score(facts, queries, search)[:4])
    assert first > 75 and five > 95 and unrelated < 1


@pytest.fixture
def customer(profile):
    for key, value in {
        "plan": "Премиум",
        "subscription": "Премиум",
        "payment": "карта",
        "phone": "+7 495 000-00-00",
        "order_id": "A-10293",
        "delivery_address": "ул. Баумана, 5",
        "hobby": "рыбалка",
        "language": "русский",
        "car": "Лада Веста",
    }.items():
        profile.save(key, value)
    return profile


def test_a_word_for_the_owner_does_not_lead_the_search(customer, embedded):
    customer.save("note", "постоянный клиент, a loyal customer")
    for query in ("где живёт клиент", "Where does the customer live?", "город нашего клиента"):
        assert customer.keys(query=query)[0] == "city", query
    embedded.clear()
    assert customer.keys(query="клиент")[0] == "note"
    assert embedded == ["клиент"]


def test_a_query_that_nothing_answers_gets_a_few_facts_marked_weak(customer):
    for query in ("курс биткоина", "kubernetes ingress", "номер полки", "the French revolution"):
        reply = customer.list(query=query)
        assert reply["facts"] == [] or "Nothing matches closely" in reply["note"], query
        assert all(fact["weak"] for fact in reply["facts"]), query
        assert len(reply["facts"]) <= 5 and reply["next_cursor"] is None, query


def test_gibberish_gets_nothing_unless_a_fact_holds_it(customer):
    for query in ("zzzzqqq", "asdfgh", "!!!", "?!", "ывапролд", "qqwwzz789"):
        assert customer.keys(query=query) == [], query
    assert all(fact["weak"] for fact in customer.list(query="йцукен")["facts"])
    customer.save("promo", "ZZZZQQQ")
    assert customer.keys(query="zzzzqqq") == ["promo"]


@pytest.mark.parametrize("model", ["on", "off"])
def test_the_start_of_a_word_finds_its_key(customer, elsewhere, model):
    agent = customer if model == "on" else elsewhere(customer, None, model="off")
    for query in ("addr", "deliv", "Deliv_Addr", "delivery addr"):
        assert agent.keys(query=query)[0] == "delivery_address", query
    assert agent.keys(query="fav")[0] == "favorite_color"
    customer.delete("favorite_color")
    assert "favorite_color" not in agent.keys(query="fav")


def test_a_whole_word_comes_before_a_key_that_it_only_begins(customer):
    customer.save("category", "B2")
    assert customer.keys(query="cat")[:2] == ["pet", "category"]


@pytest.mark.parametrize("model", ["on", "off"])
def test_keywords_match_word_forms_keys_descriptions_and_json(profile, elsewhere, model):
    profile.save("a1", "живёт в Москве")
    profile.save("a2", "Ёлки нарядили")
    profile.save("a3", 17, description="number of unpaid invoices")
    profile.save("a4", {"order": {"items": [{"title": "чайники"}], "trackingCode": "ZX-90417"}})
    profile.save("deliveryWindow", "10-12")
    profile.save("a5", "She works in IT")
    agent = profile if model == "on" else elsewhere(profile, None, model="off")
    for query, key in {
        "москва": "a1",
        "елка": "a2",
        "invoice": "a3",
        "чайник": "a4",
        "zx-90417": "a4",
        "tracking code": "a4",
        "delivery windows": "deliveryWindow",
        "a2": "a2",
        "what about IT": "a5",
    }.items():
        assert agent.keys(query=query)[0] == key, query


def test_with_the_model_off_the_reply_says_keywords(profile, elsewhere):
    reply = elsewhere(profile, None, model="off").list(query="где живёт клиент")
    assert (reply["facts"], reply["search"], reply["pending"]) == ([], "keywords", 0)
    assert "switched off" in reply["note"]


def test_a_rule_deep_in_a_long_policy_is_found_and_shown(profile, policy):
    profile.save("handbook", policy, scope="project")
    while (reply := profile.list(query="можно ли привести собаку в офис"))["pending"]:
        pass
    [found] = [fact for fact in reply["facts"] if fact["key"] == "handbook"]
    assert found is reply["facts"][0] and found["truncated"]
    assert "kept on a leash" in found["value"] and len(found["value"]) <= 1_000


def test_rules_in_a_policy_too_long_to_compare_by_word_are_shown(profile, service):
    chance = random.Random(1)
    parts = (
        "The department head|Each employee|The finance team|A contractor|Internal audit",
        "must review|shall file|approves|keeps a copy of|signs|may request",
        "the quarterly report|purchase orders|vendor contracts|timesheets|the training plan",
        "within five working days.|before the end of the month.|using the approved template.",
    )
    lines = [" ".join(chance.choice(part.split("|")) for part in parts) for _ in range(600)]
    lines[170] = "Gifts from suppliers worth over 50 euros must be refused."
    lines[480] = "Passwords must be changed every ninety days."
    profile.save("handbook", " ".join(lines), scope="project")
    assert service.maintenance.run(60)
    for query, line in {
        "may I accept a present from a vendor": 170,
        "можно ли принять подарок от поставщика": 170,
        "как часто менять пароль": 480,
    }.items():
        found = profile.list(query=query)["facts"][0]["value"]
        assert lines[line] in found and len(found) <= 1_000, query
        assert lines[line] in profile.post("/v1/context", {"query": query})["text"], query


def test_an_excerpt_shows_matches_that_stand_far_apart(ivan, policy):
    ivan.save("handbook", f"Dogs must be vaccinated before their first visit here.\n{policy}")
    while (reply := ivan.list(query="dogs"))["pending"]:
        pass
    shown = reply["facts"][0]["value"]
    assert shown.startswith("Dogs must be vaccinated") and "kept on a leash" in shown


def test_one_long_fact_does_not_crowd_out_the_rest(ivan):
    ivan.save("log", "The invoice was sent again. " * 700)
    ivan.save("billing", "Send every invoice to the accountant")
    assert sorted(ivan.keys(query="invoice")) == ["billing", "log"]


def test_scopes_and_types_narrow_a_search(ivan):
    ivan.save("lunch", "soup", scope="thread", memory_type="episodic")
    ivan.save("lunch", "soup", scope="project")

    def scopes(**more):
        return sorted(fact["scope"] for fact in ivan.list(query="soup", **more)["facts"])

    assert scopes() == ["project", "thread"]
    assert scopes(scope="project") == scopes(memory_type="semantic") == ["project"]
    assert scopes(memory_type="procedural") == scopes(scope="user") == []


@pytest.mark.parametrize("model", ["on", "off"])
def test_pages_reach_every_match_once(ivan, load, service, elsewhere, model):
    load({f"n{n}": f"invoice {n} is overdue" for n in range(130)} | {"pet": "cat"})
    agent = ivan if model == "on" else elsewhere(ivan, None, model="off")
    assert getattr(agent, "service", service).maintenance.run(60)
    assert sorted(agent.keys(query="invoices", limit=25)) == sorted(f"n{n}" for n in range(130))


def test_a_cursor_belongs_to_its_query(ivan):
    ivan.save("a", "red apple")
    ivan.save("b", "green apple")
    cursor = ivan.list(query="apple", limit=1)["next_cursor"]
    refused(ivan.tool("list_memories", query="pear", cursor=cursor), 400, "bad_cursor")
    refused(ivan.at("olga").tool("list_memories", query="apple", cursor=cursor), 400, "bad_cursor")


def test_the_quick_pass_of_a_large_scope_keeps_the_right_fact(profile, monkeypatch):
    monkeypatch.setattr("factkeep.service.search.tuning.EXACT_ROWS", 2)
    assert profile.keys(query="где живёт клиент")[0] == "city"
    assert profile.keys(query="does he have a cat")[0] == "pet"


def test_odd_values_and_queries_are_searched_without_error(ivan):
    values = ["", " ", "\x00", "🙂", [], {}, False, 10**40, "я" * 3_000, " " * 900, "東京に住む"]
    for number, value in enumerate(values):
        ivan.save(str(number), value)
    for query in ("🙂", "\x00", "\u200b", "_", "я" * 10_000, "a " * 5_000):
        ivan.list(query=query)
    reply = ivan.list(query="東京")
    assert (reply["facts"][0]["value"], reply["pending"]) == ("東京に住む", 0)
    assert ivan.keys(query=str(10**40))[0] == "7"
