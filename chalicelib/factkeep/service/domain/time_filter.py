"""`since` and `until` in an admin's query."""

from datetime import UTC
from math import isfinite
from typing import NamedTuple

from factkeep.service.domain import inputs
from factkeep.service.domain.clock import iso
from factkeep.service.domain.dates import Period
from factkeep.service.domain.inputs import Input


class Bounds(NamedTuple):
    """Stored times from `start` up to but not including `end`. An open side is empty."""

    start: str
    end: str


class TimeFilter(Input):
    """A date, or a time with no offset, is in UTC. Both ends are included."""

    since: inputs.DateOrTime | None = None
    until: inputs.DateOrTime | None = None

    def bounds(self) -> Bounds:
        period = Period.between(self.since, self.until, UTC)
        return Bounds(*(iso(end) if isfinite(end) else "" for end in (period.start, period.end)))
