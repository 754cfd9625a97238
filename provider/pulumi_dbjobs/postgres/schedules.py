"""Schedules to and from the `schedule` column of cron.job."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from functools import lru_cache

from pulumi_dbjobs.core.errors import Refused
from pulumi_dbjobs.schedule import ClockChange, Schedule, recurrence
from pulumi_dbjobs.schedule.cron import Cron, parse_cron
from pulumi_dbjobs.schedule.days import DAYS_OF_MONTH, DAYS_OF_WEEK, LAST_DAY, Day
from pulumi_dbjobs.schedule.dayset import ALL_MONTHS, EVERY_DAY, DaySet
from pulumi_dbjobs.schedule.grids import as_grids
from pulumi_dbjobs.schedule.intervals import DAY, HOUR, MINUTE, Interval, even_intervals_near
from pulumi_dbjobs.schedule.rules import Cycle, Recurrence, Rule
from pulumi_dbjobs.schedule.times import Window, time_of
from pulumi_dbjobs.schedule.wording import listing

CLOCK_CHANGE = ClockChange(skipped="lost", repeated="twice", elapsed=False)

# Any day's times fit in one line for each hour.
MAX_LINES = 24

_ON_START = "@reboot"
_SECONDS = re.compile(r"([0-9]{1,9}) seconds?")
_MOST_TIMES_LISTED = 4


def to_cron(schedule: Schedule) -> list[str]:
    """Lines that together hold each of the schedule's runs exactly once."""
    if schedule.on == "idle":
        raise Refused("pg_cron cannot tell when the server is idle. Run at a quiet time instead.", "on")
    meaning = recurrence(schedule)
    key = "calendar" if schedule.calendar else "once" if schedule.once else "every"
    if meaning.moments:
        raise Refused(
            "pg_cron has no years, so it would run this again every year. Run the statement by hand, "
            "or use a yearly `cron` line and remove the job afterwards.",
            key,
        )
    rules = [_without_cycle(rule, key) for rule in meaning.rules]
    _refuse_bounds(meaning)
    if schedule.on:
        return [_ON_START]
    if schedule.cron:
        return [schedule.cron]
    if meaning.spacing and meaning.spacing < MINUTE and all(rule.days == EVERY_DAY for rule in rules):
        return [f"{meaning.spacing} seconds"]
    _refuse_uneven(meaning, key)
    lines = [
        str(replace(dates, minutes=minutes, hours=hours))
        for days, times in _by_calendar_day(rules).items()
        for dates in _date_fields(days, "days" if schedule.days else key)
        for minutes, hours in _time_fields(times, "at" if schedule.at else key)
    ]
    if len(lines) > MAX_LINES:
        raise Refused(
            f"This needs {len(lines)} pg_cron entries, and the limit is {MAX_LINES}. "
            "Use an interval that divides the hour, or times that share their minutes.",
            key,
        )
    return lines


def from_cron(text: str) -> Schedule:
    """In words where those give the same line back, and otherwise as `cron`."""
    line = " ".join(text.lower().split())
    if line in (_ON_START, "@restart"):
        return Schedule.of(on="start")
    if match := _SECONDS.fullmatch(line):
        if not 1 <= int(match[1]) < MINUTE:
            raise Refused(f"pg_cron counts 1 to 59 seconds, not {match[1]}. Use five cron fields for longer intervals.")
        return Schedule.of(every=line)
    schedule = Schedule.of(cron=line)
    with suppress(Refused):
        if to_cron(in_words := _in_words(parse_cron(line))) == [schedule.cron]:
            return in_words
    return schedule


def needs_version(line: str) -> tuple[int, int]:
    """The first pg_cron that understands the line."""
    if "$" in line:
        return 1, 6
    return (1, 5) if _SECONDS.fullmatch(" ".join(line.lower().split())) else (1, 0)


def caveat(schedule: Schedule) -> str | None:
    """Why the schedule's next runs are only estimates on pg_cron, if they are."""
    lines = to_cron(schedule)
    if _SECONDS.fullmatch(lines[0]):
        return "pg_cron keeps the runs this far apart, but may not count from midnight."
    if "$" in (schedule.cron or "") and not {0, 23}.isdisjoint(parse_cron(lines[0]).hours):
        return "pg_cron's $ can miss the month's last day at this hour when the clock changes; `days: last` does not."
    if any("$" in line for line in lines):
        return "pg_cron before 1.6.5 has bugs in finding the month's last day."
    return None


def _refuse_bounds(meaning: Recurrence) -> None:
    if meaning.start:
        raise Refused(
            "pg_cron has no start date. Remove `start`, and keep the job at `enabled: false` until that day.", "start"
        )
    if meaning.end:
        raise Refused("pg_cron has no end date. Remove `end`, and disable or remove the job on that day.", "end")


def _refuse_uneven(meaning: Recurrence, key: str) -> None:
    step = next((rule.pulse.step for rule in meaning.rules if rule.pulse), meaning.spacing)
    if step and DAY % step and step >= MINUTE:
        window = (
            ', or write `every` with `between: "00:00-23:59"` to start afresh each day'
            if step % MINUTE == 0 and step < DAY
            else ""
        )
        raise Refused(
            f"pg_cron starts afresh each day, and {Interval.of_seconds(step)} does not divide the day, so the runs "
            f"would not be evenly spaced. Use every {listing(even_intervals_near(step), 'or')}{window}.",
            key,
        )
    if any(rule.pulse for rule in meaning.rules):
        raise _seconds_refusal(key)


def _seconds_refusal(key: str) -> Refused:
    return Refused(
        "pg_cron runs on whole minutes, or every 1 to 59 seconds round the clock with no `days` or `between`. "
        "Use whole minutes.",
        key,
    )


def _without_cycle(rule: Rule, key: str) -> Rule:
    """Cron cannot count, but every 2, 3, 4, 6 or 12 months comes to the same months each year."""
    cycle = rule.cycle
    if cycle.count == 1:
        return rule
    if cycle.unit != "month" or 12 % cycle.count:
        nearest = "`every: day` or certain weekdays" if cycle.unit == "day" else "days of the month, as in [1, 15]"
        raise Refused(
            f"pg_cron cannot count every {cycle.count} {cycle.unit}s. Use "
            f"{nearest if cycle.unit in ('day', 'week') else 'a `cron` line that names the months'}, "
            "or run more often and test the date in the SQL.",
            key,
        )
    months = [month for month in ALL_MONTHS if cycle.includes(date(cycle.anchor.year, month, 1))]
    rule = replace(rule, days=rule.days & DaySet.of_months(months), cycle=Cycle())
    if key == "every":
        same = f"a `cron` line for the months {','.join(map(str, months))}"
        with suppress(Refused, ValueError):
            [(days, times)] = _by_calendar_day([rule]).items()
            [dates], [(minutes, hours)] = _date_fields(days, key), _time_fields(times, key)
            same = f'`cron: "{replace(dates, minutes=minutes, hours=hours)}"`'
        raise Refused(f"pg_cron has no start date to count every {cycle.count} months from. Use {same}.", key)
    return rule


def _by_calendar_day(rules: Sequence[Rule]) -> dict[DaySet, list[int]]:
    """Cron gives the hours after midnight to the next day."""
    times_by_days: dict[DaySet, list[int]] = defaultdict(list)
    for rule in rules:
        if early := [time for time in rule.times if time < DAY]:
            times_by_days[rule.days] += early
        if late := [time - DAY for time in rule.times if time >= DAY]:
            times_by_days[rule.days.a_day_later()] += late
    return {days: times for days, times in times_by_days.items() if days}


def _time_fields(times: list[int], key: str) -> list[tuple[tuple[int, ...], tuple[int, ...]]]:
    """Pairs of minutes and hours, grouped whichever way gives fewer."""
    if any(time % MINUTE for time in times):
        raise _seconds_refusal(key)
    pairs = sorted(divmod(time // MINUTE, HOUR // MINUTE) for time in times)
    by_hour = [(minutes, hours) for hours, minutes in _rectangles(pairs)]
    by_minute = list(_rectangles(sorted((minute, hour) for hour, minute in pairs)))
    fewer = by_minute if len(by_minute) < len(by_hour) else by_hour
    return sorted(fewer, key=lambda fields: (fields[1][0], fields[0][0]))


def _rectangles(pairs: list[tuple[int, int]]) -> Iterator[tuple[tuple[int, ...], tuple[int, ...]]]:
    """Groups the first members of sorted pairs that have the same second members."""
    seconds_of_first, firsts_of_seconds = defaultdict(list), defaultdict(list)
    for first, second in pairs:
        seconds_of_first[first].append(second)
    for first, seconds in seconds_of_first.items():
        firsts_of_seconds[tuple(seconds)].append(first)
    return ((tuple(firsts), seconds) for seconds, firsts in firsts_of_seconds.items())


def _date_fields(days: DaySet, key: str) -> list[Cron]:
    """Lines that still lack their times."""
    if lines := _in_months(days, ALL_MONTHS) or _in_months(days, days.months()):
        return lines
    groups: list[tuple[int, ...]] = []
    for month in days.months():
        if not _in_months(days, (month,)):
            raise Refused(
                "pg_cron cannot pick exactly these days. It has days of the week, days of the month and the month's "
                "last day, but cannot require two of them at once, as 'second tue' or 'last weekday' does. Use a day "
                "of the month, or run on more days and test the date in the SQL.",
                key,
            )
        joins = next((i for i, group in enumerate(groups) if len(_in_months(days, (*group, month))) == 1), None)
        if joins is None:
            groups.append((month,))
        else:
            groups[joins] += (month,)
    return [line for group in groups for line in _in_months(days, group)]


@lru_cache(maxsize=1024)
def _in_months(days: DaySet, months: tuple[int, ...]) -> list[Cron]:
    """Lines for the days within these months, or none when cron cannot say them the same way for all."""
    within = DaySet.of_months(months)
    wanted, blank = days & within, Cron((), (), months=months)
    if wanted == within:
        return [blank]
    # When both day fields are restricted either may match, so one line holds their union and never runs twice.
    weekdays = [day for day in DAYS_OF_WEEK if DaySet.of([day]) & within <= wanted]
    named = replace(blank, weekdays=tuple(day.weekdays[0] for day in weekdays))
    numbers = [day for day in DAYS_OF_MONTH if (part := DaySet.of([day]) & within) and part <= wanted]
    if DaySet.of(weekdays + numbers) & within == wanted:
        return [replace(named, days=_numbers(numbers))]
    if DaySet.of([*weekdays, LAST_DAY]) & within == wanted:
        return [replace(named, days=(-1,))]
    # $ cannot be in a list, so it gets its own line, on days that the other one must never reach.
    if spelled := wanted.spelled_with([LAST_DAY, *numbers], months):
        return [replace(blank, days=_numbers(spelled[1:])), replace(blank, days=(-1,))]
    return []


def _numbers(days: list[Day]) -> tuple[int, ...]:
    return tuple(day.number for day in days if day.number)


def _in_words(cron: Cron) -> Schedule:
    """A guess that the caller verifies."""
    days = [*map(Day.of_month, cron.days), *map(Day.of_week, cron.weekdays)] or None
    grid, *others = as_grids(cron.times)
    whole_day = grid.step and grid.first == 0 and grid.times[-1] + grid.step == DAY
    if len(cron.times) <= _MOST_TIMES_LISTED and not whole_day:
        every = "month" if cron.days else "week" if cron.weekdays else "day"
        return Schedule.of(every=every, days=days, at=[time_of(time) for time in cron.times])
    if others:
        raise Refused("The times are neither few nor evenly spaced.")
    window = None if whole_day else Window(time_of(grid.first), time_of(grid.times[-1]))
    return Schedule.of(every=Interval.of_seconds(grid.step), days=days, between=window)
