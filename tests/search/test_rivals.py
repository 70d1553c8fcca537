import pytest

from benchmarks import rivals as benchmark
from benchmarks.search_cost import Meter
from factkeep.service.search.rivals import may_be_rivals

sqlite_only = pytest.mark.parametrize("store", ["sqlite"])


def similar(agent, key, value, **more):
    return [fact["key"] for fact in agent.save(key, value, **more).get("similar", ())]


def test_a_new_instance_names_a_rival_in_either_language(ivan, elsewhere):
    for key, value in {"city": "Leeds", "phone": "555-01-77", "pet": "cat"}.items():
        ivan.save(key, value, check_similar=False)
    assert similar(elsewhere(ivan, None), "residence", "York") == ["city"]
    assert "city" in similar(elsewhere(ivan), "город", "Казань")
    assert similar(ivan, "phone_number", "555-02-88") == ["phone"]
    assert similar(ivan, "wife_phone", "555-03-99") == similar(ivan, "diet", "vegan") == []


@sqlite_only
def test_rivals_are_live_facts_of_the_same_scope_and_user(bot, ivan):
    bot.at("olga").save("city", "Leeds")
    ivan.save("city", "Leeds", scope="project")
    ivan.save("pet", "cat")
    ivan.save("town", "Hull")
    ivan.delete("town")
    assert similar(ivan, "residence", "York") == []


@sqlite_only
def test_with_no_model_spelling_still_finds_one(ivan, elsewhere):
    ivan.save("phone", "555-01-77")
    assert similar(elsewhere(ivan, None, model="off"), "phone_number", "555-02-88") == ["phone"]


@sqlite_only
def test_a_large_shared_scope_is_not_read_whole(ivan, load, elsewhere, service):
    load({f"n{n}": "note" for n in range(2_000)} | {"return_window": "14 days"})
    service.table = meter = Meter(service.table)
    other = elsewhere(ivan, None, model="off")
    assert similar(other, "window_return", "30 days", scope="project") == ["return_window"]
    assert 0 < meter.counts["items"] < 600
    service.table = meter._table


@sqlite_only
def test_most_labelled_rivals_are_named_and_most_other_saves_pass(bot):
    benchmark.save_profiles(bot)
    saves = benchmark.read(benchmark.OWN / "rivals.saves.jsonl")
    named, alarms = map(float, benchmark.score(bot, saves))
    assert named >= 80 and alarms <= 50


def test_keys_for_other_people_places_or_numbers_are_no_rivals():
    for pair in ("phone son_phone", "work_email home_email", "ticket_1 ticket_2", "имя имя_жены"):
        assert not may_be_rivals(*pair.split()), pair
    for pair in ("address home_address", "spouse имя_жены", "phone phone_2"):
        assert may_be_rivals(*pair.split()), pair


@sqlite_only
def test_two_facts_about_one_relative_are_not_rivals_for_that_alone(ivan):
    ivan.save("wife_name", "Alsu")
    assert similar(ivan, "wife_employer", "Kazan University") == []
    assert similar(ivan, "имя_жены", "Алсу") == ["wife_name"]
