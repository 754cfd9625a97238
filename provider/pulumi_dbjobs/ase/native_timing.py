"""A schedule that somebody made with Job Scheduler's own options, which say more than our words do."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from itertools import chain

from ..core.compare import SUMMARY
from ..core.errors import Refused
from ..core.platform import Fields
from ..schedule import Schedule, describe, recurrence
from ..schedule.wording import WEEKDAY_NAMES
from .layout import SCHEDULES
from .notes import UNDECODED
from .schedules import Options, caveat, options_of, timing_text, to_timings
from .specs import SharedSchedule

_TIME, _DATE, _WEEKDAY = r"([01]\d|2[0-3]):[0-5]\d", r"\d{8}", f"({'|'.join(WEEKDAY_NAMES)})"
_FORMS = {
    "repeats": r"[1-9]\d*(minute|hour|day)",
    "days": f"{_WEEKDAY}(:{_WEEKDAY})*",
    "dates": r"\d+(:\d+)*",
    "starttime": _TIME,
    "endtime": _TIME,
    "startdate": _DATE,
    "enddate": _DATE,
    SCHEDULES.flags_key: r"\w+(:\w+)*",
}
_MINUTES_IN = {"minute": 1, "hour": 60, "day": 24 * 60}


def from_timing(timing: str) -> Schedule:
    """The runs that options stand for."""
    options = options_of(timing)
    start, end = (date.fromisoformat(options[key]) if key in options else None for key in ("startdate", "enddate"))
    days = [day.replace("32", "last") for day in (options.get("days") or options.get("dates", "")).split(":") if day]
    keys, at = {"days": days or None, "start": start, "end": end}, options.get("starttime", "00:00")
    step = _repeat_minutes(options)
    if _counts_days(options):
        return Schedule.of(every=options["repeats"], at=at, **keys)
    if step and step <= _window_minutes(options):
        return Schedule.of(every=options["repeats"], between=f"{at}-{_window_end(options)}", **keys)
    if days or step:
        return Schedule.of(every="week" if "days" in options else "month" if days else "day", at=at, **keys)
    return Schedule.of(once=f"{start} {at}")


def as_words(options: Options, today: date) -> tuple[Fields, str]:
    """A shared schedule's keys, with `native` only where the words would lose something; and the timing they define."""
    timing = timing_text(_without_past_start(options, today))
    schedule = from_timing(timing)
    with suppress(Refused):
        ours = [str(each) for each in to_timings(schedule)]
        if len(ours) == 1 and is_same_timing(options, ours[0], today):
            return schedule.fields(), ours[0]
    return schedule.fields() | {"native": timing}, timing


def as_defined(options: Options, today: date) -> str:
    """As `define` would spell them. The server fills in the day of creation, so a start that has passed is left out."""
    try:
        return as_words(options, today)[1]
    except ValueError:
        return timing_text(options)


def entry_for(timing: str, expected: Sequence[Fields], today: date) -> Fields:
    """A row's `timing` and `until`, spelled as an expected entry that means the same."""
    if timing.startswith(UNDECODED):
        return {"timing": timing}
    known = [each for each in expected if not each.get("timing", UNDECODED).startswith(UNDECODED)]
    exact = (each for each in known if each["timing"] == timing)
    alike = (each for each in known if is_same_timing(options_of(timing), each["timing"], today))
    if entry := next(chain(exact, alike), None):
        return {key: entry[key] for key in (SUMMARY, "timing", "until") if key in entry}
    until = None
    with suppress(ValueError):
        until = _until(meant := from_timing(timing))
        until = next((ours.until for ours in to_timings(meant) if str(ours) == timing), until)
    return {"timing": timing} | ({"until": until.isoformat()} if until else {})


def is_same_timing(options: Options, timing: str, today: date) -> bool:
    return _essence(options, today) == _essence(options_of(timing), today)


def native_entry(schedule: SharedSchedule) -> Fields:
    timing = schedule.native or ""
    for item in timing.split(","):
        key, _, value = item.partition("=")
        if key not in _FORMS or not re.fullmatch(_FORMS[key], value):
            raise Refused(f"'{item}' is not an option as `dbjobs import` writes them; remove `native`", "native")
    try:
        meant = from_timing(timing)
    except ValueError as error:
        raise Refused(f"is no schedule: {error}", "native") from None
    if recurrence(meant) != recurrence(schedule):
        raise Refused(f"says '{describe(meant)}', unlike the other keys; remove it, or change it too", "native")
    until = _until(meant)
    return {"timing": timing} | ({"until": until.isoformat()} if until else {})


def _until(meant: Schedule) -> datetime | None:
    if not meant.end:
        return meant.once
    over_midnight = bool(meant.between and meant.between.over_midnight)
    return datetime.combine(meant.end, time(23, 59)) + timedelta(days=over_midnight)


def any_caveat(schedule: Schedule) -> str | None:
    try:
        return caveat(schedule)
    except Refused:  # Only `native` gets such a schedule past validation.
        return "How Job Scheduler counts the runs of `native` options is unconfirmed."


def _essence(options: Options, today: date) -> Options:
    essence = _without_past_start(options, today)
    if (step := _repeat_minutes(options)) and not _counts_days(options):
        essence["repeats"] = str(step)
    # A single time needs no window, and we give it the shortest.
    if not step and (options.get("endtime", "00:00") == "00:00" or _window_minutes(options) <= 1):
        essence.pop("endtime", None)
    return essence


def _without_past_start(options: Options, today: date) -> Options:
    """The server fills in the day of creation, which matters only to a single run or to a count of days."""
    is_once = options.keys().isdisjoint(("repeats", "days", "dates"))
    matters = is_once or (_counts_days(options) and options["repeats"] != "1day")
    has_passed = options.get("startdate", "") <= f"{today:%Y%m%d}"
    return {key: value for key, value in options.items() if key != "startdate" or matters or not has_passed}


def _counts_days(options: Options) -> bool:
    return options.get("repeats", "").endswith("day")


def _repeat_minutes(options: Options) -> int:
    repeat = re.fullmatch(r"(\d+)(\D+)", options.get("repeats", ""))
    return int(repeat[1]) * _MINUTES_IN[repeat[2]] if repeat else 0


def _window_end(options: Options) -> str:
    """An end of 00:00 is the end of the day."""
    return options.get("endtime", "00:00").replace("00:00", "23:59")


def _window_minutes(options: Options) -> int:
    first, last = (
        datetime.strptime(text, "%H:%M") for text in (options.get("starttime", "00:00"), _window_end(options))
    )
    return (last - first).seconds // 60
