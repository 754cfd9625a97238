"""When a job, window or schedule is due: defining, reading and changing it.

A definition's `schedule` has at most one item. It holds `shared`, the name of a schedule, window or window group;
or `calendar`, `start` and perhaps `end`; or see `triggers.py`. Two keys are ours alone: no run is later than `until`,
and an `existing` schedule may end without our knowing.
"""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from ..core.compare import SUMMARY
from ..core.errors import DbJobsError, Refused
from ..core.platform import Fields
from ..schedule import Schedule, describe, parse_zone, same_clock
from ..schedule.calendar_syntax import Calendar, parse_calendar
from ..schedule.rules import ORIGIN
from .attributes import joined_name
from .block import NULL, Block, Moment
from .client import Client, Row
from .names import check_size, in_calendar, quoted, stored
from .references import Reference
from .same_runs import has_passed, instant, needs_start, same_runs
from .schedules import SEVERAL, compile_schedule, spelled_out, with_names
from .server import Server
from .specs import SharedSchedule

# The driver cannot fetch a time that has a region for its zone.
OWN_COLUMNS = (
    "repeat_interval",
    *(f"TO_CHAR({column}, 'YYYY-MM-DD HH24:MI:SS TZR') AS {column}" for column in ("start_date", "end_date")),
    "(SELECT value FROM all_scheduler_global_attribute WHERE attribute_name = 'DEFAULT_TIMEZONE') AS default_zone",
)
NOW = "TO_CHAR(SYS_EXTRACT_UTC(SYSTIMESTAMP), 'YYYY-MM-DD HH24:MI:SS') AS now_utc"
COLUMNS = (*OWN_COLUMNS, "schedule_owner", "schedule_name", NOW)

_KEYS = {"schedule_name": "shared", "repeat_interval": "calendar", "start_date": "start", "end_date": "end"}
_COMPARED = (*_KEYS.values(), "expression", "queue")


def define_own(schedule: Schedule, uses: Sequence[Reference], server: Server) -> Fields:
    compiled, zone = compile_schedule(schedule), zone_for(schedule.timezone, server)
    calendar = str(_with_server_names(compiled.calendar, uses, server))
    check_size(calendar, "calendar")
    dates = dates_in(zone, start=compiled.start, end=compiled.end, until=compiled.until)
    return {SUMMARY: describe(schedule), "calendar": calendar, **dates}


def dates_in(zone: str, **moments: datetime | None) -> Fields:
    for key in ("start", "end"):
        _check_exists(moments[key], zone, key)
    return {key: f"{moment.isoformat(' ')} {zone}" for key, moment in moments.items() if moment}


def define_timing(schedules: Sequence[Schedule], uses: Sequence[Reference], server: Server) -> list[Fields]:
    """Oracle cannot switch a schedule off, so one that is off is left out, unless all are."""
    schedules = [each for each in schedules if each.enabled] or schedules
    named = [each for each in schedules if isinstance(each, SharedSchedule)]
    if len(schedules) > 1:
        if len(named) < len(schedules):
            raise Refused(f"an Oracle job has one schedule of its own. {SEVERAL}")
        return [_union(named, server)]
    if not named:
        return [define_own(each, uses, server) for each in schedules]
    own = define_own(named[0], named[0].uses_schedules, server)
    shared = quoted(server.schema_name, stored(named[0].server_name))
    return [{"shared": shared} | ({"until": own["until"]} if "until" in own else {})]


def _union(schedules: list[SharedSchedule], server: Server) -> Fields:
    zones = {zone_for(each.timezone, server) for each in schedules}
    if len(zones) > 1 or any(compile_schedule(each).until for each in schedules):
        raise Refused("schedules in a list must share a zone and have no end; give the odd one a job of its own")
    names = ",".join(in_calendar(server.schema_name, stored(each.server_name)) for each in schedules)
    return {"calendar": str(parse_calendar(names)), "start": f"{ORIGIN} {zones.pop()}"}


def zone_for(timezone: str | None, server: Server) -> str:
    """A region wherever there is one, since an offset ignores daylight saving."""
    name = timezone or server.timezone or "UTC"
    return str(getattr(parse_zone(name), "key", name))


def check_default_zone(client: Client) -> None:
    """Definitions are made offline, where UTC stands in for a clock that the files do not name."""
    if client.server.timezone is None and (other := next((each for each in client.zones if not _is_utc(each)), None)):
        raise DbJobsError(
            f"the server's clock is on {other}, and schedules that name no zone would run on UTC. "
            "Give the server the `timezone` that they are meant in, as a region such as Europe/Berlin, or UTC."
        )


def _is_utc(zone: str) -> bool:
    with suppress(Refused):
        return same_clock(parse_zone(zone), UTC)
    return False


def _check_exists(moment: datetime | None, zone: str, key: str) -> None:
    if moment and moment.year < datetime.max.year:
        clock = parse_zone(zone)
        if moment.replace(tzinfo=clock).astimezone(UTC).astimezone(clock).replace(tzinfo=None) != moment:
            raise Refused(
                f"the clocks in {zone} skip {moment}, so Oracle refuses it; give a time outside that hour", key
            )


def _with_server_names(calendar: Calendar, uses: Sequence[Reference], server: Server) -> Calendar:
    declared = {use.declared.key.upper(): stored(use.existing) for use in uses if use.declared}

    def on_server(name: str) -> str:
        if (key := name.strip('"').upper()) in declared:
            return in_calendar(server.schema_name, declared[key])
        if "." not in name:
            raise Refused(f"{name} is not among `usesSchedules`; for one on the server, write SCHEMA.NAME", "calendar")
        return name

    return with_names(calendar, on_server)


def observe_timing(row: Row, expected: list[Fields], *, named: bool = False) -> list[Fields]:
    want = expected[0] if expected else {}
    if shared := joined_name(row.get("schedule_owner"), row.get("schedule_name")):
        return expected if shared == want.get("shared") else [{"shared": shared}]
    live = {key: row[column] for column, key in _KEYS.items() if row.get(column)}
    if not want and live.keys() == {"start"} and row.get("enabled") == "FALSE":
        return []  # Oracle may fill in a start date when someone enables an on-demand job.
    as_stored = dict(live)
    for key, value in live.items():
        if key in want and _meaning(key, value, want) == _meaning(key, want[key], want):
            live[key] = want[key]
    # A calendar of ours that has no start follows the scheduler's default zone.
    dated = {"start": f"{ORIGIN} {row['default_zone']}"} | want if row["default_zone"] else want
    if all(live.get(key) == want.get(key) for key in _COMPARED) or same_runs(as_stored, dated, row, named=named):
        return expected
    until = live.get("end" if "calendar" in live else "start")
    return [live | ({"until": until} if until else {})] if live else []


def _meaning(key: str, text: str, timing: Fields) -> str:
    if key != "calendar":
        return text.upper().replace("+00:00", "UTC")
    with suppress(Refused):  # A job's may be a PL/SQL expression.
        return str(spelled_out(parse_calendar(text), datetime.fromisoformat(timing.get("start", str(ORIGIN))[:19])))
    return text


def is_over(timing: list[Fields], now_utc: str) -> bool:
    return any("until" in each and has_passed(each["until"], now_utc) for each in timing)


def is_over_now(timing: list[Fields], client: Client) -> bool:
    ends = any("until" in each for each in timing)
    return ends and is_over(timing, server_time(client))


def server_time(client: Client) -> str:
    """In UTC."""
    return str(client.query(f"SELECT {NOW} FROM dual")[0]["now_utc"])


def as_schedule(row: Row) -> Schedule | None:
    """None unless it is a one-off, or a calendar that we can read and that has a start date or needs none."""
    start, _, zone = (row["start_date"] or f"{ORIGIN} {row['default_zone'] or ''}").rpartition(" ")
    with suppress(Refused):
        if not row["repeat_interval"]:
            return Schedule.of(once=start, timezone=zone) if row["start_date"] else None
        if not row["start_date"] and (not zone or needs_start(parse_calendar(row["repeat_interval"]))):
            return None
        return Schedule.of(
            calendar=row["repeat_interval"], start=start, end=(row["end_date"] or "")[:19] or None, timezone=zone
        )
    return None


def timing_arguments(timing: list[Fields]) -> dict[str, Any]:
    """By the name of the attribute, which is also that of the parameter."""
    item = timing[0] if timing else {}
    return {
        "schedule_name": item.get("shared"),
        "repeat_interval": item.get("calendar") or item.get("expression"),
        "start_date": item.get("start") and start_date(item["start"]),
        # Our end is included. The fraction makes it so, whichever way Oracle compares.
        "end_date": item.get("end") and _moment(item["end"], "900000"),
        "event_condition": item.get("condition"),
        "queue_spec": item.get("queue"),
    }


def start_date(text: str) -> Moment:
    return _moment(text, "000000")


def _moment(text: str, fraction: str) -> Moment:
    return Moment(f"{text[:19]}.{fraction}{text[19:]}")


def change_timing(block: Block, name: str, have: list[Fields], want: list[Fields], *, is_live: bool = False) -> None:
    """A named schedule `is_live`: it cannot be disabled meanwhile."""
    old, new = timing_arguments(have), timing_arguments(want)
    if old == new:
        return
    old_event, event = ((each.pop("event_condition"), each.pop("queue_spec")) for each in (old, new))
    if any(old_event) and not any(event):
        block.set(name, "event_spec", None)
    # An old end could stop the jobs of a live schedule halfway through the change, so it goes first.
    lifts_end = is_live and sum(old[key] != new[key] for key in old) > 1
    cleared = [key for key in reversed(old) if old[key] and (not new[key] or (key == "end_date" and lifts_end))]
    if new["schedule_name"] and not old["schedule_name"] and "start_date" not in cleared:
        cleared.append("start_date")
    for key in cleared:
        block.set(name, key, None)
    # The start has to stay before the end.
    starts_after_end = old["end_date"] and new["start_date"] and instant(want[0]["start"]) >= instant(have[0]["end"])
    for key, value in reversed(new.items()) if starts_after_end and not lifts_end else new.items():
        if value and (value != old[key] or key in cleared):
            block.set(name, key, value)
    if any(event) and event != old_event:
        block.call("SET_ATTRIBUTE", name=name, attribute="event_spec", value=event[0] or NULL, value2=event[1])
