"""Dates and times as callers give them: in arguments, in keys, and by their time zone."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, tzinfo
from math import inf
from typing import NamedTuple
from zoneinfo import ZoneInfo

from factkeep.service.domain.clock import iso
from factkeep.service.domain.errors import BadInput
from factkeep.times import WHOLE_DAY, local_time

FIRST_YEAR, LAST_YEAR = 1000, 9000
_TICK = timedelta(microseconds=1)
_YEAR = r"(?:19|20)\d\d"
_MONTHS = """
    jan(?:uary)?|янв(?:аря)? feb(?:ruary)?|фев(?:раля)? mar(?:ch)?|мар(?:та)? apr(?:il)?|апр(?:еля)?
    may|мая june?|июня? july?|июля? aug(?:ust)?|авг(?:уста)? sep(?:t|tember)?|сен(?:тября)?
    oct(?:ober)?|окт(?:ября)? nov(?:ember)?|ноя(?:бря)? dec(?:ember)?|дек(?:абря)?
""".split()  # noqa: SIM905
_NAMED = rf"(?<![^\W\d_])(?P<name>{'|'.join(_MONTHS)})"
_HAS_YEAR = re.compile(_YEAR)
_IN_KEY = [
    re.compile(rf"(?<!\d){form}(?!\d)", re.IGNORECASE)
    for form in (
        rf"(?P<year>{_YEAR})([-_./])(?P<month>\d\d)\2(?P<day>\d\d)",
        rf"(?P<day>\d\d?)\.(?P<month>\d\d)\.(?P<year>{_YEAR})",
        rf"(?P<year>{_YEAR})-(?P<month>\d\d?)-(?P<day>\d\d?)",
        # 01/02/2030 is left alone, since either number could be the month.
        rf"(?P<day>1[3-9]|[23]\d)([-_/])(?P<month>\d\d)\2(?P<year>{_YEAR})",
        rf"(?P<month>\d\d)([-_/])(?P<day>1[3-9]|[23]\d)\2(?P<year>{_YEAR})",
        rf"(?<![^\W_])(?P<year>{_YEAR})(?P<month>\d\d)(?P<day>\d\d)(?![^\W_t])",
        rf"(?P<day>\d\d?)[-_. ]?{_NAMED}[-_. ]?(?P<year>{_YEAR})",
        rf"{_NAMED}[-_. ]?(?P<day>\d\d?),?[-_. ](?P<year>{_YEAR})",
    )
]


def time_zone(name: str | None) -> tzinfo:
    try:
        return ZoneInfo(name.strip()) if name else UTC
    except (ValueError, LookupError, OSError):
        raise BadInput(
            "The header X-Time-Zone names no time zone.",
            "The application must send an IANA name, such as Europe/Moscow.",
            code="bad_time_zone",
        ) from None


def date_in_key(key: str) -> str | None:
    """The date in a key such as `order_2030-01-31` or `заказ 31 января 2030`, as stored."""
    if not _HAS_YEAR.search(key):
        return None
    for found in (found for form in _IN_KEY for found in form.finditer(key)):
        parts = found.groupdict()
        month = parts.get("month") or next(
            n for n, names in enumerate(_MONTHS, 1) if re.fullmatch(names, parts["name"], re.I)
        )
        with suppress(ValueError):
            return f"{date(int(parts['year']), int(month), int(parts['day']))}{WHOLE_DAY}"
    return None


def read_date_or_time(given: object) -> date | datetime:
    """Raises ValueError, in words that follow the argument's name."""
    try:
        text = given.strip() if isinstance(given, str) else ""
        found = datetime.fromisoformat(text) if len(text) > 10 else date.fromisoformat(text)
    except ValueError:
        raise ValueError("should be a date or a time, as 2030-01-31 or 2030-01-31T14:30") from None
    if not FIRST_YEAR <= found.year <= LAST_YEAR:
        raise ValueError(f"should lie between the years {FIRST_YEAR} and {LAST_YEAR}")
    return found


def stored_time(given: date | datetime, zone: tzinfo) -> str:
    """A time with no offset is in the caller's zone."""
    if not isinstance(given, datetime):
        return f"{given}{WHOLE_DAY}"
    moment = _aware(given, zone)
    # 19:00 in New York is midnight in UTC, and must not be read back as the next day.
    return iso(moment + _TICK if moment.utcoffset() and iso(moment).endswith(WHOLE_DAY) else moment)


class Period(NamedTuple):
    """From `start` up to but not including `end`, in seconds since the epoch."""

    start: float = -inf
    end: float = inf
    zone: tzinfo = UTC

    @classmethod
    def between(cls, since: date | None, until: date | None, zone: tzinfo) -> "Period":
        """Both ends are included: `until` a date means to the end of that day."""
        start = _aware(since, zone).timestamp() if since else -inf
        step = _TICK if isinstance(until, datetime) else timedelta(days=1)
        end = (_aware(until, zone) + step).timestamp() if until else inf
        if start >= end:
            raise BadInput("`since` is later than `until`.", "Swap them, or leave one out.")
        return cls(start, end, zone)

    def holds(self, stored: str) -> bool:
        """A whole day counts if any part of it is inside."""
        first = local_time(stored, self.zone)
        last = first + timedelta(days=1) - _TICK if stored.endswith(WHOLE_DAY) else first
        return last.timestamp() >= self.start and first.timestamp() < self.end


def _aware(given: date, zone: tzinfo) -> datetime:
    if not isinstance(given, datetime):
        return datetime(given.year, given.month, given.day, tzinfo=zone)
    return given if given.tzinfo else given.replace(tzinfo=zone)
