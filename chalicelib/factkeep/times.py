"""A stored time as its reader's calendar shows it. The service and the client both use this."""

from datetime import datetime, tzinfo

WHOLE_DAY = "T00:00:00.000000Z"
"""Ends a stored time that stands for a calendar day, which is the same day in every time zone."""


def local_time(stored: str, zone: tzinfo) -> datetime:
    """A whole day becomes its first moment in that zone."""
    moment = datetime.fromisoformat(stored)
    return moment.replace(tzinfo=zone) if stored.endswith(WHOLE_DAY) else moment.astimezone(zone)
