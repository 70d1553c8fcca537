"""Exact things, slips of the keyboard, times, and what the block leaves out."""

from datetime import UTC, datetime, timedelta

import pytest

from benchmarks import recall as benchmark
from factkeep.service.search import excerpts
from factkeep.service.search.as_typed import meant
from factkeep.service.search.text import folded

sqlite_only = pytest.mark.parametrize("store", ["sqlite"])
either_way = pytest.mark.parametrize("model", ["on", "off"])


def sure(agent, query, **more):
    return [fact["key"] for fact in agent.list(query=query, **more)["facts"] if "weak" not in fact]


@sqlite_only
@either_way
def test_exact_things_match_exactly(ivan, load, elsewhere, model):
    hosts = {"db": "10.4.7.21", "cache": "10.4.21.7", "queue": "10.7.4.21:5672", "vpn": "10.74.2.1"}
    load(
        hosts
        | {"phone": "8 (912) 555-01-77", "phone_2": "+7 912 555-77-01"}
        | {"order_a": "ZX-48213", "order_b": {"id": "ZX-48231"}, "order_c": "AB 48213"}
        | {"mail": "anna.lee@example.com", "mail_2": "lee.anna@example.com"}
        | {"site": "db-1.prod.example.com", "site_2": "db-1.test.example.com"},
        "ivan",
    )
    agent = ivan if model == "on" else elsewhere(ivan, None, model="off")
    for query, key in {
        "10.7.4.21": "queue",
        "what is at 10.4.7.21?": "db",
        "89125550177": "phone",
        "+7-912-555-0177": "phone",
        "555 77 01": "phone_2",
        "zx48213": "order_a",
        "заказ 48231": "order_b",
        "Lee.Anna@example.com": "mail_2",
        "db-1.test.example.com": "site_2",
    }.items():
        assert agent.keys(query=query)[0] == key and sure(agent, query) == [key], query
    for query in ("ZX-99999", "QQ-48231", "10.4.7.2", "89125550178", "anna@example.com"):
        assert sure(agent, query) == [], query


@sqlite_only
@either_way
def test_a_name_is_found_however_it_is_typed(profile, load, elsewhere, model):
    load(
        {"doctor": "Dr. Núñez", "birthplace": "Łódź", "gp": "терапевт Кузнецова"}
        | {"lawyer": "Siobhan Gallagher", "tv": "Samsung", "bank": "Тинькофф"}
        | {
            "login": "olgasmirnova88",
            "tag": "#TeamPhoenix",
            "a": "田中さんと京都へ",
            "b": "中田さんと東京へ",
        },
        "ivan",
    )
    agent = profile if model == "on" else elsewhere(profile, None, model="off")
    for query, key in {
        "Nunez": "doctor",
        "Lodz": "birthplace",
        "Repytwjdf": "gp",
        "kuznetsova": "gp",
        "Кузницова": "gp",
        "Galagher": "lawyer",
        "самсунг": "tv",
        "ыфьыгтп": "tv",
        "tinkoff": "bank",
        "smirnova": "login",
        "phoenix": "tag",
        "田中": "a",
        "中田": "b",
    }.items():
        assert agent.keys(query=query)[:1] == [key], query


def test_the_model_reads_what_was_meant_and_right_text_is_left_alone(embedder):
    for typed, read in {
        "ult vjq pfrfp": "где мой заказ",
        "вудшмукн фввкуыы": "delivery address",
        "где мой pfrfp": "где мой заказ",
        "skolko stoit dostavka": "сколько стоит доставка",
        "адерс доставки": "адрес доставки",
    }.items():
        assert meant(typed, embedder.likelihood) == read
    for text in ("Where is my order?", "как зовут моего кота", "ZX-48213", "купил iPhone"):
        assert meant(text, embedder.likelihood) == text


@sqlite_only
def test_the_latest_order_comes_first_in_a_search_and_is_in_the_block(profile, load):
    days = [datetime(2025, 1, 5) + timedelta(days=6 * n) for n in range(60)]
    goods = [
        "чайник",
        "кроссовки",
        "лампа, заказ по телефону",
        "палатка",
        "книга",
        "наушники",
        "зонт",
    ]
    keys = [f"order_{day:%Y-%m-%d}" for day in days]
    load({key: goods[n % 7] for n, key in enumerate(keys)}, "ivan")
    profile.save("complaint_2025-12-30", "курьер опоздал")
    assert profile.keys(query="Где мой последний заказ?")[:3] == keys[:-4:-1]
    assert profile.keys(query="my first order")[0] == keys[0]
    assert profile.keys(query="последний заказ чайника")[0] == keys[56]
    assert profile.keys(query="most recent event")[0] == "complaint_2025-12-30"
    block = profile.post("/v1/context", {"query": "Где мой последний заказ?", "max_chars": 600})
    assert keys[-1] in block["text"]


def test_a_day_is_the_callers_day(bot, profile):
    profile.save("call", "спросил про тариф", happened_at="2025-11-08T22:30:00Z")
    profile.save("visit_2025-11-08", "был в салоне")
    profile.save("visit_2025-11-10", "забрал роутер")
    moscow = bot.at("ivan", headers={"X-Time-Zone": "Europe/Moscow"})
    assert sure(moscow, "что было 9 ноября") == ["call"]
    assert sorted(sure(profile, "что было 8 ноября")) == ["call", "visit_2025-11-08"]
    assert sure(profile, "визит 3 ноября") == []
    asked = {"query": "что было вчера", "now": "2025-11-11T09:00:00+03:00"}
    events = [f["key"] for f in moscow.post("/v1/context", asked)["facts"] if "2025" in f["key"]]
    assert events == ["visit_2025-11-10"]


@sqlite_only
def test_yesterday_goes_by_the_clock(profile):
    for days, value in enumerate(["bought a lamp", "lost the keys", "met Anna"]):
        profile.save(f"event_{datetime.now(UTC) - timedelta(days):%Y-%m-%d}", value)
    for query in ("что было вчера", "what happened yesterday"):
        assert profile.list(query=query)["facts"][0]["value"] == "lost the keys"


def test_since_until_and_order_narrow_and_sort_a_search(ivan, load):
    load({f"invoice_2025-{month:02}-15": "invoice paid" for month in range(1, 13)}, "ivan")
    found = ivan.keys(
        query="invoice", since="2025-03-15", until="2025-05-15", order="newest", limit=2
    )
    assert found == [f"invoice_2025-{month:02}-15" for month in (5, 4, 3)]


@sqlite_only
def test_the_newest_of_very_many_matches_comes_first(ivan, load, elsewhere):
    days = [datetime(2020, 1, 1) + timedelta(n) for n in range(1_200)]
    load({f"e_{day:%Y-%m-%d}": "paid" + " late" * (day.year - 2020) for day in days}, "ivan")
    reply = elsewhere(ivan, None, model="off").list(query="paid", order="newest", limit=2)
    assert [fact["key"] for fact in reply["facts"]] == [f"e_{d:%Y-%m-%d}" for d in days[:-3:-1]]


@sqlite_only
def test_the_block_has_rules_for_a_question_and_none_for_small_talk(profile, load, service):
    load({fact["id"]: fact["text"] for fact in benchmark.read(benchmark.OWN / "faq.facts.jsonl")})
    assert service.maintenance.run(60)

    def rules(message):
        facts = profile.post("/v1/context", {"query": message})["facts"]
        return [fact["key"] for fact in facts if fact["scope"] == "project"]

    for message in ("до свидания", "привет", "thanks!", "как сварить борщ", "как зовут моего кота"):
        assert rules(message) == [], message
    assert "sim_delivery" in rules("привет! сколько стоит доставка")
    assert "roaming_turkey_egypt" in (few := rules("роуминг в Турции")) and len(few) < 6
    assert profile.list(query="до свидания")["facts"]


def test_a_long_run_of_combining_marks_is_cut_before_it_is_normalised():
    assert len(folded("a" + "\u0316\u0300" * 5_000 + "b")) < 40


@sqlite_only
def test_a_large_json_value_is_parsed_for_its_first_excerpt_only(ivan, service, monkeypatch):
    items = [{"sku": n, "title": "steel bolt"} for n in range(60)] + [{"title": "garden hose"}]
    ivan.save("stock", items)
    assert service.maintenance.run(60)
    assert "garden hose" in ivan.list(query="hose")["facts"][0]["value"]
    monkeypatch.delattr(excerpts, "value_text")
    assert "garden hose" in ivan.list(query="garden")["facts"][0]["value"]
