import random
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from factkeep.service.search.dates import named_time

# A Wednesday.
NOW = datetime(2030, 11, 13, 12, tzinfo=ZoneInfo("Europe/Moscow"))


@pytest.mark.parametrize(
    ("queries", "first", "last"),
    [
        ("9 ноября|9-го ноября|on Nov 9th|the 9th of November|от 09.11", "2030-11-09", None),
        ("9.11.30|2030-11-09|2030-11-09T10:00|в субботу|last Saturday|9/11", "2030-11-09", None),
        ("25 декабря|December 25, 2029|12/25|25 дек прошлого года", "2029-12-25", None),
        ("что было вчера|Вчерашний заказ|last night|1 day ago", "2030-11-12", None),
        ("позавчера|the day before yesterday|пару дней назад", "2030-11-11", None),
        ("завтра|next Thursday", "2030-11-14", None),
        ("29 февраля", "2028-02-29", None),
        ("на прошлой неделе|last week|неделю назад|a week ago", "2030-11-04", "2030-11-10"),
        ("на выходных|last weekend", "2030-11-09", "2030-11-10"),
        ("two months ago|2 месяца назад|в позапрошлом месяце", "2030-09-01", "2030-09-30"),
        ("в мае|майский счёт|in May|May 2030|last May|2030-05", "2030-05-01", "2030-05-31"),
        ("в ноябре|this month", "2030-11-01", "2030-11-30"),
        ("last November|в ноябре 2029 года", "2029-11-01", "2029-11-30"),
        ("летом|прошлым летом|in the summer", "2030-06-01", "2030-08-31"),
        ("зимой|last winter", "2029-12-01", "2030-02-28"),
        ("в прошлом году|in 2029|a year ago", "2029-01-01", "2029-12-31"),
        ("last quarter", "2030-07-01", "2030-09-30"),
        ("за последние 10 дней|in the past ten days|last 10 days", "2030-11-03", "2030-11-13"),
        ("since October|с октября", "2030-10-01", "2030-11-13"),
        ("с марта по май|from March to May|between March and May", "2030-03-01", "2030-05-31"),
        ("с 3 по 7 июня|3-7 June", "2030-06-03", "2030-06-07"),
    ],
)
def test_a_query_names_a_period(queries, first, last):
    for query in queries.split("|"):
        start, end = named_time(query, NOW).periods[0]
        assert (str(start), str(end - timedelta(days=1))) == (first, last or first), query


def test_words_and_numbers_that_only_look_like_a_time_name_none():
    for query in (
        "may I return it",
        "did he fall",
        "что на завтрак",
        "сыну 15 лет",
        "host 10.12.11.21",
        "31.02",
        "open 24/7",
        "мартышка",
        "my last name",
        "ZK-2030-11",
    ):
        assert named_time(query, NOW) == ((), None, query), query


def test_a_date_with_no_year_may_be_the_coming_one_or_an_earlier_one():
    assert [p.start.year for p in named_time("5 марта", NOW).periods[:3]] == [2030, 2031, 2029]


def test_the_latest_and_the_first_are_an_order():
    assert named_time("Где мой последний заказ?", NOW) == ((), "newest", "где мой   заказ?")
    assert named_time("my very first order", NOW).order == "oldest"
    both = named_time("most recent order in May", NOW)
    assert (both.periods[0].start.month, both.order, both.rest) == (5, "newest", "order in")
    assert named_time("last week", NOW).order is None


def test_a_day_begins_at_the_callers_midnight():
    start, end, _ = named_time("today", NOW).periods[0].period(NOW.tzinfo)
    assert (NOW.timestamp() - start, end - start) == (12 * 3600, 24 * 3600)


def test_any_mix_of_such_words_gives_periods_that_can_be_used():
    chance = random.Random(1)
    parts = """
        до с по since before to last next позапрошлой 0 1 31 999 1900-01-01 2099 29.02 13/13 00/00
        мая february лет дней weeks назад ago года зимой friday вчера последние past the in
    """
    for _ in range(5_000):
        query = " ".join(chance.choices(parts.split(), k=4))
        for days in named_time(query, NOW).periods:
            assert days.period(NOW.tzinfo).start < days.period(NOW.tzinfo).end, query
