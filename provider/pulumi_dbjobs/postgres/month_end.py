"""pg_cron's `$` takes a day for the month's last if it is the 1st 24 hours later. Days of 23 and 25 hours fool it."""

from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache
from itertools import product

from ..core.errors import Refused
from ..schedule.cron import parse_cron

# Fixed years, so that an answer never changes overnight. They hold every date on which a yearly rule can fall.
_YEARS = range(2027, 2039)
_LAST_DAYS = {31: (1, 3, 5, 7, 8, 10, 12), 30: (4, 6, 9, 11), -1: (2,)}
_DAY = timedelta(days=1)


def exact_lines(line: str, zone: tzinfo) -> list[str]:
    """The line, or if it would misfire, lines that give the months' last days by number."""
    if not misfires(line, zone):
        return [line]
    cron = parse_cron(line)
    lines = [
        str(replace(cron, days=(day,), months=own))
        for day, months in _LAST_DAYS.items()
        if (own := tuple(month for month in months if month in cron.months))
    ]
    if any(misfires(each, zone) for each in lines):
        raise Refused(
            "pg_cron cannot find the last day of February at this time, as the server's clock can change then. "
            "Use a time from 01:00 to 22:59.",
            "days",
        )
    return lines


def misfires(line: str, zone: tzinfo) -> bool:
    with suppress(Refused):
        if "$" in line:
            cron = parse_cron(line)
            return not _misjudged(zone).isdisjoint(product(cron.months, cron.hours))
    return False


@lru_cache(maxsize=64)
def _misjudged(zone: tzinfo) -> frozenset[tuple[int, int]]:
    """Months and hours."""
    firsts = (datetime(year, month, 1, tzinfo=zone) for year, month in product(_YEARS, range(1, 13)))
    offsets = [timedelta(minutes=minutes) for minutes in range(-48 * 60, 24 * 60, 30)]
    return frozenset(
        (moment.month, moment.hour)
        for first in firsts
        if (first - 3 * _DAY).utcoffset() != (first + 3 * _DAY).utcoffset()
        for moment in ((first.astimezone(UTC) + offset).astimezone(zone) for offset in offsets)
        if ((moment.astimezone(UTC) + _DAY).astimezone(zone).day == 1) != ((moment.date() + _DAY).day == 1)
    )
