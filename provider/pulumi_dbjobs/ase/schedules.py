"""Schedules as Job Scheduler's options."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date, datetime, time

from ..core.errors import Refused
from ..schedule import ClockChange, Schedule, recurrence
from ..schedule.days import DAYS_OF_MONTH, LAST_DAY
from ..schedule.dayset import EVERY_DAY, DaySet
from ..schedule.grids import as_grids, partial_days, whole_days
from ..schedule.intervals import DAY, HOUR, MINUTE, Interval, even_intervals_near
from ..schedule.rules import Grid, Recurrence, Rule
from ..schedule.times import moment_of, seconds_of, time_of
from ..schedule.wording import WEEKDAY_NAMES, listing
from .layout import LAST_DAY_OF_MONTH

Options = dict[str, str]

CLOCK_CHANGE = ClockChange(elapsed=False)
MAX_TIMINGS = 24

_LAST_MINUTE = DAY - MINUTE


@dataclass(frozen=True)
class Timing:
    """One schedule on the server."""

    grid: Grid
    weekdays: tuple[int, ...] = ()
    dates: tuple[int, ...] = ()
    first_day: date | None = None
    last_day: date | None = None
    until: datetime | None = None
    """No run comes later."""

    @property
    def closes(self) -> int:
        """Whether a run on the end time happens is unconfirmed, so where it can, the window ends between two runs.

        A single time gets a window too, as a job may start at once when it is deployed within an open one.
        """
        grid, last = self.grid, self.grid.times[-1]
        if not grid.step:
            return last + MINUTE
        return min(max(grid.until // MINUTE * MINUTE, last + MINUTE * (grid.step > MINUTE)), _LAST_MINUTE)

    def __str__(self) -> str:
        step = self.grid.step
        options = {
            "repeats": step and (f"{step // MINUTE}minute" if step % HOUR else f"{step // HOUR}hour"),
            "days": ":".join(WEEKDAY_NAMES[day] for day in self.weekdays),
            "dates": ":".join(map(str, self.dates)),
            "starttime": f"{time_of(self.grid.first):%H:%M}",
            "endtime": self.closes < DAY and f"{time_of(self.closes):%H:%M}",
            "startdate": self.first_day and f"{self.first_day:%Y%m%d}",
            "enddate": self.last_day and f"{self.last_day:%Y%m%d}",
        }
        return timing_text(options)


def to_timings(schedule: Schedule) -> list[Timing]:
    """Schedules that together hold each run exactly once."""
    if schedule.on:
        raise Refused("Job Scheduler starts jobs by the clock only. Give `every` or `once` instead.", "on")
    key = next(key for key in ("once", "cron", "calendar", "every") if getattr(schedule, key))
    meaning = recurrence(schedule)
    timings = [Timing(Grid(seconds_of(at), seconds_of(at)), first_day=at.date(), until=at) for at in meaning.moments]
    for rule in meaning.rules:
        _check_counting(rule, key)
        for part, grid in _within_days(rule, listed=bool(schedule.at)):
            timings += _bounded(part, grid, meaning, "days" if schedule.days else key)
    if any(timing.grid.first % MINUTE or timing.grid.step % MINUTE for timing in timings):
        raise Refused("Job Scheduler has no seconds. Use whole minutes.", "at" if schedule.at else key)
    if not 0 < len(timings) <= MAX_TIMINGS:
        raise Refused(
            f"This needs {len(timings)} Job Scheduler schedules, as each holds one time or evenly spaced repeat, "
            f"and 1 to {MAX_TIMINGS} are possible. Change its times, or split it into several schedules.",
            key,
        )
    return timings


def options_of(timing: str) -> Options:
    return dict(option.split("=", 1) for option in timing.split(","))


def timing_text(options: Mapping[str, object]) -> str:
    return ",".join(f"{key}={value}" for key, value in options.items() if value)


def as_sent(timing: str) -> str:
    """In the forms that a server is known to take: both ends of a window, and `minute`, `hours` or `days`."""
    options = options_of(timing)
    if "repeats" in options:
        options["repeats"] = re.sub(r"(hour|day)$", r"\1s", options["repeats"])
    if "starttime" in options:
        opens = seconds_of(time.fromisoformat(options["starttime"]))
        closes = _LAST_MINUTE if "repeats" in options else min(opens + MINUTE, _LAST_MINUTE)
        options.setdefault("endtime", f"{time_of(closes):%H:%M}")
    elif "endtime" in options:
        options["starttime"] = "00:00"
    return timing_text(options)


def caveat(schedule: Schedule) -> str | None:
    """Why the schedule's next runs are only estimates here, if they are."""
    reasons = (reason for timing in to_timings(schedule) for reason in _doubts(timing))
    return " ".join(dict.fromkeys(reasons)) or None


def _doubts(timing: Timing) -> Iterator[str]:
    if timing.grid.step and timing.closes == timing.grid.times[-1]:
        yield f"Whether Job Scheduler runs at the window's end, {time_of(timing.closes):%H:%M}, is unconfirmed."
    if timing.last_day:
        yield "Whether Job Scheduler still runs on the day of `end` is unconfirmed."
    if any(28 < number < LAST_DAY_OF_MONTH for number in timing.dates):
        yield "Whether Job Scheduler skips a month without a day 29, 30 or 31 is unconfirmed."


def _check_counting(rule: Rule, key: str) -> None:
    if rule.pulse:
        step = rule.pulse.step
        raise Refused(
            f"Job Scheduler repeats within a day, so it cannot keep runs {Interval.of_seconds(step)} apart over "
            f"midnight. Use every {listing(even_intervals_near(step), 'or')}, or a window with `between`.",
            key,
        )
    if rule.cycle.count > 1:
        reason = (
            "ignores the end time of a repeat in days, so it might start the job as soon as it is deployed"
            if rule.cycle.unit in ("day", "week")
            else "cannot count months or years"
        )
        raise Refused(
            f"Every {rule.cycle.count} {rule.cycle.unit}s is not possible: Job Scheduler {reason}. "
            "Use days of the week or of the month, and if need be test the date in the SQL.",
            key,
        )


def _within_days(rule: Rule, listed: bool) -> Iterator[tuple[Rule, Grid]]:
    """ASE refuses a window over midnight, so it is cut in two."""
    grids = [rule.grid] if rule.grid else [Grid(at, at) for at in rule.times] if listed else as_grids(rule.times)
    for grid in grids:
        for offset, days in ((0, rule.days), (DAY, rule.days.a_day_later())):
            if times := [at - offset for at in grid.times if offset <= at < offset + DAY]:
                window = Grid(times[0], min(grid.until - offset, DAY - 1), grid.step)
                yield replace(rule, days=days), window if len(times) > 1 else Grid(times[0], times[0])


def _bounded(rule: Rule, grid: Grid, meaning: Recurrence, days_key: str) -> list[Timing]:
    for day, _ in partial_days(rule, grid, meaning.start, meaning.end):
        key = "start" if meaning.start and meaning.start.date() == day else "end"
        raise Refused(f"Job Scheduler begins and ends with whole days. Write `{key}: {day}`.", key)
    first, last = whole_days(grid, meaning.start, meaning.end)
    if first and last and first > last:
        return []
    timing = Timing(grid, first_day=first, last_day=last, until=moment_of(last, grid.times[-1]) if last else None)
    # With neither days nor a repeat, a schedule would run only once.
    return [timing if grid.step and rule.days == EVERY_DAY else _on_days(timing, rule.days, days_key)]


def _on_days(timing: Timing, days: DaySet, key: str) -> Timing:
    if weekdays := days.as_weekdays():
        return replace(timing, weekdays=tuple(sorted(day.weekdays[0] for day in weekdays)))
    dates = [day for day in (*DAYS_OF_MONTH, LAST_DAY) if DaySet.of([day]) <= days]
    if DaySet.of(dates) != days:
        raise Refused(
            "Job Scheduler picks days of the week or days of the month (and the last), never both, and no months. "
            "Run on more days and test the date in the SQL.",
            key,
        )
    if LAST_DAY in dates:
        dates = [day for day in dates if day.number != 31]
    return replace(timing, dates=tuple(LAST_DAY_OF_MONTH if day == LAST_DAY else day.nth or 0 for day in dates))
