"""The time that a query names, in Russian or English: a period, or "the latest".

Date libraries read a point in time, not a period, and miss most of what people type in a sentence
(«в марте», «на прошлой неделе», «летом»).
"""

import re
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import Literal, NamedTuple

from dateutil.relativedelta import relativedelta

from factkeep.service.domain.dates import FIRST_YEAR, Period
from factkeep.service.domain.keys import fold


class Days(NamedTuple):
    """Whole days, from `start` up to but not including `end`."""

    start: date
    end: date

    def period(self, zone: tzinfo | None) -> Period:
        """The same in seconds, for someone in that time zone."""
        return Period.between(self.start, self.end - _DAY, zone or UTC)


class When(NamedTuple):
    periods: tuple[Days, ...]
    """What it may mean, likeliest first: "in March" is the last March, or else another year's."""
    order: Literal["newest", "oldest"] | None
    rest: str
    """The query without the words that name the time."""


def named_time(query: str, now: datetime) -> When:
    """`now` is in the caller's time zone."""
    rest = fold(query)
    periods: tuple[Days, ...] = ()
    if _HINT.search(rest):
        periods, rest = _first_period(rest, now.date())
    if found := _ORDER.search(rest):
        return When(periods, "newest" if found["newest"] else "oldest", _without(found))
    return When(periods, None, rest if periods else query)


def _first_period(text: str, today: date, *, whole: bool = True) -> tuple[tuple[Days, ...], str]:
    for pattern, read in _RULES:
        for found in pattern.finditer(text):
            try:
                periods = [days for days in read(found, today) if days.start < days.end]
            except (ValueError, OverflowError):
                # It only looked like a date, as 31.02 does.
                continue
            if periods and not whole:
                return tuple(periods), _without(found)
            if periods:
                return _extended(periods, _without(found), text[: found.start()], today)
    return (), text


def _extended(
    periods: list[Days], rest: str, before: str, today: date
) -> tuple[tuple[Days, ...], str]:
    """Reads the word before a period: "since March", «до 5 мая», "from May to July"."""
    first = periods[0]
    if since := _SINCE.search(before):
        last, rest = _first_period(rest, today, whole=False)
        ends = [period.end for period in last if period.end > first.start]
        if ends or since["open"]:
            return (Days(first.start, min(ends, default=max(today + _DAY, first.end))),), rest
    elif until := _UNTIL.search(before):
        begun, rest = _first_period(rest, today, whole=False)
        if starts := [period.start for period in begun if period.start < first.end]:
            return (Days(max(starts), first.end),), rest
        if until["open"]:
            return (Days(_LONG_AGO, first.start),), rest
    return tuple(periods), rest


def _without(found: re.Match[str]) -> str:
    return f"{found.string[: found.start()]} {found.string[found.end() :]}".strip()


class _Words:
    """Patterns of words, each with its meaning. In a format string it matches any of them."""

    def __init__(self, patterns: str, first: int = 0) -> None:
        self._patterns = patterns.split()
        self._first = first

    def __str__(self) -> str:
        return "|".join(self._patterns)

    def number(self, word: str) -> int:
        if word.isdigit():
            return int(word)
        return next(n for n, p in enumerate(self._patterns, self._first) if re.fullmatch(p, word))


_ENDING = r"(?:[ьяеаюу]|[ео]м|[ео]вск\w+|ь?ск\w+)?"
_MONTHS = _Words(
    rf"""январ{_ENDING}|янв|jan(?:uary)? феврал{_ENDING}|февр?|feb(?:ruary)?
    март{_ENDING}|mar(?:ch)? апрел{_ENDING}|апр|apr(?:il)? ма[йяею]|майск\w+|may
    июн{_ENDING}|june? июл{_ENDING}|july? август{_ENDING}|авг|aug(?:ust)?
    сентябр{_ENDING}|сент?|sep(?:t|tember)? октябр{_ENDING}|окт|oct(?:ober)?
    ноябр{_ENDING}|нояб?|nov(?:ember)? декабр{_ENDING}|дек|dec(?:ember)?""",
    first=1,
)
_WEEKDAYS = _Words(
    r"""понедельник[ае]?|monday вторник[ае]?|tuesday сред[уы]|wednesday четверг[ае]?|thursday
    пятниц[ауые]|friday суббот[ауые]|saturday воскресень[ея]|sunday"""
)
_SEASONS = _Words(
    r"""зим(?:ой|[аыу])|winter весн(?:ой|[аыу])|spring лет(?:ом|[оа])|summer
    осен(?:ью|[ьи])|autumn|fall"""
)
_UNITS = _Words(
    r"""день|дн(?:я|ей|и)|сут(?:ки|ок)|days? недел\w+|weeks? месяц\w*|months? квартал\w*|quarters?
    год[ауе]?|лет|years?"""
)
_LENGTHS = (
    relativedelta(days=1),
    relativedelta(weeks=1),
    relativedelta(months=1),
    relativedelta(months=3),
    relativedelta(years=1),
)
_COUNTS = _Words(
    r"""од(?:ин|ну)|one|an? дв[ае]|пар[уы]|two|couple(?:\sof)? три|несколько|three|few|several
    четыре|four пять|five шесть|six семь|seven восемь|eight девять|nine десять|ten
    одиннадцать|eleven двенадцать|twelve""",
    first=1,
)
_SHIFTS = _Words(
    r"""позапрошл\w+ прошл\w+|прошедш\w+|предыдущ\w+|last|previous
    эт(?:от|ом|ой|у|им|и|их|о|ого)|текущ\w+|this следующ\w+|будущ\w+|next""",
    first=-2,
)
_NEAR_DAYS = _Words(
    r"""позавчера\w*|day\sbefore\syesterday вчера\w*|yesterday|last\snight
    сегодня\w*|today|tonight|this\s(?:morning|afternoon|evening) завтра(?:шн\w+)?|tomorrow
    послезавтра|day\safter\stomorrow""",
    first=-2,
)

_DAY = timedelta(days=1)
_LONG_AGO = date(FIRST_YEAR, 1, 1)
_YEARS_BACK = 10
_SINCE = re.compile(r"\b(?:(?P<open>since|after|со?|после)|from|between|между) (?:the )?$")
_UNTIL = re.compile(r"\b(?:(?P<open>before|until|till|до)|to|and|по|и) (?:the )?$")
_ORDER = re.compile(
    r"\b(?:(?:сам\w+ )?(?P<newest>последн\w+|крайн(?:ий|яя|юю)|недавн\w+|свеж(?:ий|ая|ую)|на днях"
    r"|latest|newest|last|(?:most )?recent(?:ly)?|lately)"
    r"|(?:сам\w+ )?перв(?:ый|ая|ое|ую|ого|ой|ом)|впервые|earliest|oldest|first)\b"
    r"(?! name\b)(?: раз\b| time\b)?"
)


def _around(day: date, unit: int) -> Days:
    """The calendar's day, week, month, quarter or year that holds a day."""
    start = (
        day,
        day - day.weekday() * _DAY,
        day.replace(day=1),
        date(day.year, day.month - (day.month - 1) % 3, 1),
        date(day.year, 1, 1),
    )[unit]
    return Days(start, start + _LENGTHS[unit])


def _yearly(found: re.Match[str], today: date, of_year: Callable[[int], Days]) -> list[Days]:
    """In the year that is named. If none is: the last one that has begun, the next, the earlier."""
    parts = found.groupdict()
    if year := parts.get("year"):
        return [of_year(int(year) + 2000 * (len(year) == 2))]
    if shift := parts.get("year_shift"):
        return [of_year(today.year + _SHIFTS.number(shift))]
    periods = []
    for number in range(today.year + 1, today.year - _YEARS_BACK, -1):
        try:
            periods.append(of_year(number))
        except ValueError:
            continue
    return _likeliest_first(periods, parts.get("shift"), today)


def _likeliest_first(periods: list[Days], shift: str | None, today: date) -> list[Days]:
    """`periods` are the times that something recurs, newest first."""
    coming = [period for period in periods if period.start > today][-1:]
    begun = [period for period in periods if period.start <= today]
    steps = _SHIFTS.number(shift) if shift else 0
    if steps < 0:
        return [period for period in begun if period.end <= today][-steps - 1 :][:2]
    return coming if steps else [*begun[:1], *coming, *begun[1:]]


def _day(found: re.Match[str], today: date) -> list[Days]:
    month, day = _MONTHS.number(found["month"]), int(found["day"])
    return _days(found, today, month, day, int(found.groupdict().get("last_day") or day))


def _slashed(found: re.Match[str], today: date) -> list[Days]:
    """11/03 is in March for most of the world, and in November for Americans."""
    one, other = int(found["day"]), int(found["month"])
    readings = [(month, day) for month, day in ((other, one), (one, other)) if month <= 12]
    return [
        period for month, day in readings for period in _days(found, today, month, day, day)[:2]
    ]


def _days(found: re.Match[str], today: date, month: int, first: int, last: int) -> list[Days]:
    return _yearly(
        found, today, lambda year: Days(date(year, month, first), date(year, month, last) + _DAY)
    )


def _month(found: re.Match[str], today: date) -> list[Days]:
    month = _MONTHS.number(found["month"])
    return _yearly(found, today, lambda year: _around(date(year, month, 1), 2))


def _season(found: re.Match[str], today: date) -> list[Days]:
    def of_year(year: int) -> Days:
        start = date(year - 1, 12, 1) + _LENGTHS[3] * _SEASONS.number(found["season"])
        return Days(start, start + _LENGTHS[3])

    return _yearly(found, today, of_year)


def _ago(found: re.Match[str], today: date) -> list[Days]:
    """People round, so the calendar's period is followed by a wider one."""
    unit = _UNITS.number(found["unit"])
    length = _LENGTHS[unit]
    day = today - length * _COUNTS.number(found["count"] or "1")
    return [_around(day, unit), Days(day - length, min(day + length, today) + _DAY)]


def _half_year_ago(_: re.Match[str], today: date) -> list[Days]:
    return [Days(today - relativedelta(months=7), today - relativedelta(months=5))]


def _past(found: re.Match[str], today: date) -> list[Days]:
    length = _LENGTHS[_UNITS.number(found["unit"])] * _COUNTS.number(found["count"] or "1")
    return [Days(today - length, today + _DAY)]


def _shifted(found: re.Match[str], today: date) -> list[Days]:
    unit = _UNITS.number(found["unit"])
    return [_around(today + _LENGTHS[unit] * _SHIFTS.number(found["shift"]), unit)] if unit else []


def _near_day(found: re.Match[str], today: date) -> list[Days]:
    return [_around(today + _NEAR_DAYS.number(found[0]) * _DAY, 0)]


def _weekday(found: re.Match[str], today: date) -> list[Days]:
    weekday, days = (_WEEKDAYS.number(found["weekday"]), 1) if found["weekday"] else (5, 2)
    first = _around(today, 1).start + weekday * _DAY
    starts = [first + timedelta(weeks=n) for n in (1, 0, -1, -2)]
    periods = [Days(start, start + days * _DAY) for start in starts]
    return _likeliest_first(periods, found["shift"], today)[:2]


def _year(found: re.Match[str], _: date) -> list[Days]:
    return [_around(date(int(found["year"]), 1, 1), 4)]


_YEAR = r"(?P<year>(?:19|20)\d\d)"
_OF_YEAR = (
    rf"(?:,? (?:of )?(?:{_YEAR}(?: ?(?:года?|г)\b)?|(?P<year_shift>{_SHIFTS}) (?:года|year)))?"
)
_SHIFT = rf"(?:(?P<shift>{_SHIFTS}) )?"
_MONTH = rf"(?P<month>{_MONTHS})"
_TH = r"(?:st|nd|rd|th|-?го|-?о?е)?"
_AMOUNT = rf"(?:(?P<count>\d{{1,3}}|{_COUNTS}) )?(?P<unit>{_UNITS})"
# These are also ordinary words, so they need a preposition or a year to be taken for a time.
_DOUBTFUL = r"(?:may|mar|march|jan|sep|сен|дек|spring|fall)\b(?! \d{4})"
_PREPOSITIONS = "in of the since from during before after until between and to for"
_PREPOSITION = "|".join(f"(?<={word} )" for word in _PREPOSITIONS.split())
_SURE = rf"(?:(?(shift)|(?:{_PREPOSITION}|(?!{_DOUBTFUL}))))"

# The most exact first.
_RULES = [
    (re.compile(rf"(?<![\w./-])(?:{pattern})(?!\w|[./-]\d)"), read)
    for pattern, read in (
        (rf"{_YEAR}[-./](?P<month>\d\d?)[-./](?P<day>\d\d?)(?:t[\d:]+z?)?", _day),
        (r"(?P<day>\d\d?)\.(?P<month>\d\d)(?:\.(?P<year>(?:19|20)?\d\d))?", _day),
        (r"(?!24/7)(?P<day>\d\d?)/(?P<month>\d\d?)(?:/(?P<year>(?:19|20)?\d\d))?", _slashed),
        (rf"(?:с )?(?P<day>\d\d?)(?: по |[-–])(?P<last_day>\d\d?) {_MONTH}{_OF_YEAR}", _day),
        (rf"(?P<day>\d\d?){_TH} (?:of )?{_MONTH}{_OF_YEAR}", _day),
        (rf"(?=[a-z]){_MONTH}\.? (?:the )?(?P<day>\d\d?){_TH}{_OF_YEAR}", _day),
        (rf"{_YEAR}-(?P<month>\d\d)", _month),
        (rf"{_AMOUNT} (?:тому )?(?:назад|ago|back)", _ago),
        (r"полгода назад|half a year ago", _half_year_ago),
        (rf"{_SHIFT}{_SURE}{_MONTH}{_OF_YEAR}", _month),
        (rf"{_NEAR_DAYS}", _near_day),
        (rf"{_SHIFT}(?:(?P<weekday>{_WEEKDAYS})|выходны[ех]|weekend)", _weekday),
        (rf"{_SHIFT}{_SURE}(?P<season>{_SEASONS}){_OF_YEAR}", _season),
        (rf"(?:последн\w+|past|the last|last(?= (?:\d+|{_COUNTS}) )) {_AMOUNT}", _past),
        (rf"(?P<shift>{_SHIFTS}) (?P<unit>{_UNITS})", _shifted),
        (rf"(?:in|during|since|в|за|с) {_YEAR}(?: (?:год[ау]?|г))?", _year),
    )
]
# One quick test spares most queries all the rules.
_HINT = re.compile(
    rf"\d|\b(?:{_MONTHS}|{_WEEKDAYS}|{_SEASONS}|{_UNITS}|{_NEAR_DAYS}|полгода|выходны.|weekend)\b"
)
