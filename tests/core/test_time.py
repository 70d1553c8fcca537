"""When an event took place, and listing by time."""

import pytest

from factkeep.service.domain.dates import date_in_key
from tests.support.site import refused


def zoned(agent, zone):
    return agent.at("ivan", "chat-1", {"X-Time-Zone": zone})


@pytest.mark.parametrize(
    ("key", "given", "expected"),
    [
        ("order_2030-01-31", None, "2030-01-31T00:00:00"),
        ("заказ 9.11.2026, чайник", None, "2026-11-09T00:00:00"),
        ("visit_2026_02_30_2026_03_01", None, "2026-03-01T00:00:00"),
        *(
            (f"order_{day}_kettle", None, "2030-01-31T00:00:00")
            for day in ("20300131", "2030-1-31", "31_01_2030", "01/31/2030", "jan_31_2030")
        ),
        ("Заказ 9 Ноября 2026", None, "2026-11-09T00:00:00"),
        ("order_2030-01-31", "2029-12-01", "2029-12-01T00:00:00"),
        ("call", "2026-05-01T12:30", "2026-05-01T09:30:00"),
        ("call", "2026-05-01 12:30:00+01:00", "2026-05-01T11:30:00"),
        ("born", "1958-03-02", "1958-03-02T00:00:00"),
    ],
)
def test_an_events_time_is_given_or_in_its_key(ivan, key, given, expected):
    fact = zoned(ivan, "Europe/Moscow").save(key, 1, happened_at=given)["fact"]
    assert fact["happened_at"] == f"{expected}.000000Z"


@pytest.mark.parametrize(
    "key", ["call_01-02-2030", "id_a20300131f", "sku_203001310", "omar_3_2030"]
)
def test_what_may_be_no_date_is_not_taken_for_one(key):
    assert date_in_key(key) is None


def test_an_events_time_outlasts_an_edit_and_another_facts_does_not(ivan):
    for key, kind in {"trip": "episodic", "city": "semantic"}.items():
        ivan.save(key, "Sochi", happened_at="2026-07-01", memory_type=kind)
    trip, city = (ivan.save(key, "Yalta")["fact"] for key in ("trip", "city"))
    assert trip["happened_at"][:10] == "2026-07-01" and city["happened_at"] == city["created_at"]


def test_events_go_by_when_they_happened_and_other_facts_by_their_last_change(ivan):
    ivan.save("name", "Иван")
    for day in ("2020-03-05", "2020-12-01", "2020-03-01"):
        ivan.save(f"order_{day}", 1, memory_type="episodic")
    ivan.save("call", 1, scope="thread", memory_type="episodic", happened_at="2020-03-05T10:00Z")
    ivan.save("city", "Уфа")
    ivan.save("name", "Ваня")
    orders = ["order_2020-12-01", "call", "order_2020-03-05", "order_2020-03-01"]
    assert ivan.keys(order="newest", limit=2) == ["name", "city", *orders]
    assert ivan.keys(order="newest", memory_type="episodic", limit=1) == orders
    assert ivan.keys(since="2020-03-02", until="2020-03-05") == orders[1:3]
    assert ivan.keys(since="2020-03-05T11:00Z", until="2020-11-30") == ["order_2020-03-05"]
    assert ivan.keys(since="2021-01-01") == ["name", "city"]


@pytest.mark.parametrize(
    ("zone", "day"), [("UTC", "02"), ("Asia/Vladivostok", "02"), ("America/New_York", "01")]
)
def test_a_day_is_the_callers_own(ivan, zone, day):
    ivan.save("visit_2020-06-02", 1)
    ivan.save("call", 1, happened_at="2020-06-01T20:00-04:00")
    agent = zoned(ivan, zone)
    assert "call" in agent.keys(since=f"2020-06-{day}", until=f"2020-06-{day}")
    assert "visit_2020-06-02" in agent.keys(since="2020-06-02", until="2020-06-02")
    assert "visit_2020-06-02" not in agent.keys(until="2020-06-01") + agent.keys(since="2020-06-03")


def test_the_model_is_told_todays_date_in_the_callers_zone(ivan, clock):
    clock.now = 1_896_130_800  # 2030-01-31T23:00Z
    ivan.save("name", "Иван")
    for zone, today in {"UTC": "Thursday 2030-01-31", "Europe/Moscow": "Friday 2030-02-01"}.items():
        assert zoned(ivan, zone).get("/v1/tools")["instructions"].endswith(f"Today is {today}.")
        assert f"Today is {today}." in zoned(ivan, zone).post("/v1/context", {})["text"]


def test_bad_times_are_refused_by_name(ivan):
    for bad in ("yesterday", "31.01.2030", 2030, "2030-13-01", "9999-12-31"):
        assert "`since`" in refused(ivan.tool("list_memories", since=bad), 400)
        assert "`happened_at`" in refused(
            ivan.tool("save_memory", key="k", value=1, happened_at=bad), 400
        )
    assert "later" in refused(
        ivan.tool("list_memories", since="2030-02-01", until="2030-01-31"), 400
    )
    for zone in ("Moscow", "../etc/passwd", "Europe", "+03:00"):
        assert "IANA" in refused(zoned(ivan, zone).tool("list_memories"), 400, "bad_time_zone")


def test_an_evening_in_the_west_comes_before_the_next_day(ivan):
    agent = zoned(ivan, "America/Los_Angeles")
    agent.save("order_2020-06-02", "order")
    agent.save("order_by_phone", "order", memory_type="episodic", happened_at="2020-06-01T19:30")
    newest = ["order_2020-06-02", "order_by_phone"]
    assert agent.keys(order="newest", limit=1) == newest
    assert agent.keys(query="order", order="newest") == agent.keys(query="last order") == newest
    assert [fact["key"] for fact in agent.post("/v1/context", {})["facts"]] == newest[::-1]
