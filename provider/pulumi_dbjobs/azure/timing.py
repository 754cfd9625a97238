"""Azure's own form of a schedule: a first run, one interval and an end, all in UTC."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Self

from dateutil.relativedelta import relativedelta

from ..core.errors import DbJobsError
from ..core.platform import Fields
from ..schedule.intervals import SECONDS_IN, Interval

NO_START = datetime.min.replace(tzinfo=UTC)

_ISO_FORMS = {"month": "P{}M", "week": "P{}W", "day": "P{}D", "hour": "PT{}H", "minute": "PT{}M", "second": "PT{}S"}
_ISO = re.compile(r"P(?:(\d+)Y)?(?:(\d+)M)?(?:(\d+)W)?(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:(\d+)S)?)?")


def interval_of(seconds: int) -> Interval:
    return Interval.of_seconds(seconds, tuple(SECONDS_IN))


def last_chance(start: datetime, end: datetime) -> datetime:
    """Runs are whole minutes apart, so all ends from this one to 59 seconds later mean the same."""
    return end - timedelta(seconds=(end.second - start.second) % 60)


@dataclass(frozen=True)
class Timing:
    """Times are whole seconds. Without an interval it runs once; with no start either, it is no schedule at all."""

    start: datetime = NO_START
    interval: Interval | None = None
    end: datetime | None = None
    """On the same second of the minute as every run; see `last_chance`."""

    @classmethod
    def from_wire(cls, schedule: Fields) -> Self:
        start = _moment(schedule["startTime"]) if schedule.get("startTime") else NO_START
        start = NO_START if start.year == 1 and schedule.get("type") != "Recurring" else start
        if schedule.get("type") != "Recurring":
            return cls(start)
        end = schedule.get("endTime") or "9999"
        interval = _parse_interval(schedule.get("interval", ""))
        if end[:4] == "9999":
            return cls(start, interval)
        # Dropping the start's fraction of a second must not let in a run that fell just after the end.
        fraction = datetime.fromisoformat(schedule.get("startTime") or end).microsecond
        is_short = datetime.fromisoformat(end).microsecond < fraction
        return cls(start, interval, last_chance(start, _moment(end) - timedelta(seconds=is_short)))

    @classmethod
    def from_entry(cls, entry: Fields) -> Self:
        if "once" in entry:
            return cls(_moment(entry["once"]))
        end = _moment(entry["until"]) if "until" in entry else None
        return cls(_moment(entry["from"]), _parse_interval(entry["interval"]), end)

    def entry(self) -> Fields:
        if self.interval is None:
            return {"once": _text(self.start)}
        end = {"until": _text(self.end)} if self.end else {}
        return {"from": _text(self.start), "interval": _iso(self.interval), **end}

    def wire(self, *, enabled: bool) -> Fields:
        schedule: Fields = {"type": "Recurring" if self.interval else "Once", "enabled": enabled}
        if self.start != NO_START:
            schedule["startTime"] = _text(self.start)
        if self.interval:
            schedule["interval"] = _iso(self.interval)
        if self.end:
            # Whether a run that falls exactly on the end happens is unconfirmed.
            schedule["endTime"] = _text(self.end + timedelta(seconds=59))
        return schedule

    def next_run(self, now: datetime) -> datetime | None:
        run = self.start
        if run <= now and self.interval:
            try:
                run = self._repeat(self._repeats_until(now, self.interval) + 1, self.interval)
            except (OverflowError, ValueError):  # It is beyond the year 9999.
                return None
        return run if now < run <= (self.end or run) else None

    def last_run(self, now: datetime) -> datetime | None:
        until = min(now, self.end or now)
        if until < self.start or self == Timing():
            return None
        return self._repeat(self._repeats_until(until, self.interval), self.interval) if self.interval else self.start

    def has_same_runs(self, other: "Timing", now: datetime) -> bool:
        """From now on. Each write moves the start along, so the starts themselves differ."""
        if self.interval is None:
            return self == other
        return (self.interval, self.end, self.next_run(now)) == (other.interval, other.end, other.next_run(now))

    def _repeats_until(self, now: datetime, interval: Interval) -> int:
        if interval.unit != "month":
            return (now - self.start) // timedelta(seconds=interval.seconds)
        count = ((now.year - self.start.year) * 12 + now.month - self.start.month) // interval.count
        return count if self._repeat(count, interval) <= now else count - 1

    def _repeat(self, number: int, interval: Interval) -> datetime:
        if interval.unit == "month":
            return self.start + relativedelta(months=number * interval.count)
        return self.start + number * timedelta(seconds=interval.seconds)


def _parse_interval(text: str) -> Interval:
    if match := _ISO.fullmatch(text):
        years, months, *counts = (int(part or 0) for part in match.groups())
        seconds = sum(count * length for count, length in zip(counts, SECONDS_IN.values(), strict=True))
        if bool(seconds) != bool(years or months):
            return interval_of(seconds) if seconds else Interval(12 * years + months, "month")
    raise DbJobsError(f"its interval on Azure, '{text}', is not understood. Set a plain one in the portal.")


def _iso(interval: Interval) -> str:
    return _ISO_FORMS[interval.unit].format(interval.count)


def _moment(text: str) -> datetime:
    moment = datetime.fromisoformat(text).replace(microsecond=0)
    return moment.astimezone(UTC) if moment.tzinfo and moment.year > 1 else moment.replace(tzinfo=UTC)


def _text(moment: datetime) -> str:
    return moment.isoformat().replace("+00:00", "Z")
