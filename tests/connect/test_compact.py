"""What a model reads of a tool's reply."""

import json
from datetime import date

import pytest

from factkeep import Memory

pytestmark = pytest.mark.parametrize("store", ["sqlite"])
RULE = "Доставка по городу стоит 300 рублей, а при заказе от 3000 рублей она бесплатна, пункт"


@pytest.fixture
def ivans(site, bot, clock):
    clock.now = 1_896_130_800  # 2030-01-31T23:00Z
    with Memory(site.url, bot.key, user="ivan", thread="t", time_zone="Europe/Moscow") as memory:
        yield memory


def test_defaults_and_nulls_are_left_out_and_data_keeps_them(ivans):
    ivans.save("total", False, source="extracted", confidence=0.5)
    result = ivans.call_tool("save_memory", '{"key": "total", "value": [1.10, null]}')
    assert '"value":[1.10,null]' in result.text
    assert json.loads(result.text) | {"hint": None} == {
        "status": "updated",
        "fact": {
            "scope": "user",
            "key": "total",
            "value": [1.1, None],
            "date": "2030-02-01 02:00",
            "version": result.data["fact"]["version"],
        },
        "previous": {"value": False, "date": "2030-02-01 02:00"},
        "hint": None,
    }
    assert result.data["fact"]["confidence"] == 1
    assert ivans.call_tool("retrieve_memory", {"key": "zzz"}).text == '{"found":false}'
    assert ivans.call_tool("delete_memory", {"key": "zzz"}).text == '{"deleted":false}'


def test_what_a_model_must_know_stays(ivans):
    ivans.save("diet", "vegan", source="extracted", confidence=0.2, ttl_seconds=86_400)
    ivans.save("trip", "Сочи", scope="thread", memory_type="episodic", happened_at=date(2029, 7, 1))
    trip, diet = json.loads(ivans.call_tool("list_memories", {}).text)["facts"]
    assert (trip["scope"], trip["date"], trip["memory_type"]) == (
        "thread",
        "2029-07-01",
        "episodic",
    )
    assert (diet["source"], diet["confidence"], diet["expires_at"]) == (
        "extracted",
        0.2,
        "2030-02-02",
    )


def test_a_searchs_text_is_mostly_values(ivans, admin):
    for number in range(12):
        rule = {"scope": "project", "key": f"delivery_{number}", "value": f"{RULE} {number}"}
        admin.post("/v1/admin/projects/default/facts", rule)
    result = ivans.call_tool("list_memories", {"query": "сколько стоит доставка"})
    shown = json.loads(result.text)
    values = sum(len(fact["value"]) for fact in shown["facts"])
    assert len(shown["facts"]) == 10 and values > len(result.text) / 2
    assert shown["each"].items() >= {"scope": "project", "locked": True}.items()


def test_the_clients_search_says_when_it_is_partial(ivans):
    ivans.save("city", "Казань")
    found = ivans.search("Казань")
    assert [fact.key for fact in found] == ["city"] and isinstance(found, list)
    assert (
        found.search == "keywords" and "keywords only" in found.note and found.note in repr(found)
    )


def test_the_client_has_each_addition(ivans):
    ivans.save("city", "Уфа")
    assert ivans.save("city", "Казань").previous.value == "Уфа"
    assert [past.value for past in ivans.retrieve("city", history=True).earlier] == ["Уфа"]
    assert ivans.save("city", "Омск", append=True).fact.value == ["Казань", "Омск"]
    assert not ivans.save("home_city", "Тверь").similar
    assert ivans.save("city_now", "Тула", check_similar=True).similar
    ivans.save("trip", "Сочи", happened_at=date(2029, 7, 1))
    assert [fact.key for fact in ivans.facts(until=date(2029, 7, 1))] == ["trip"]
    assert ivans.list(order="newest", limit=1).facts[0].key == "city_now"
    assert ivans.forget_everything().deleted == 4 and not list(ivans.facts())
