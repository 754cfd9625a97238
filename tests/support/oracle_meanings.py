"""What a simulator's objects mean, worked out without the product: dateutil lists a calendar's runs."""

import re
from datetime import datetime
from itertools import islice
from zoneinfo import ZoneInfo

from dateutil.rrule import rrulestr

from tests.simulators.oracle.values import is_expression

_TIMING = ("repeat_interval", "start_date", "end_date")
_NO_START = datetime(1990, 1, 1)
_RUNS = 60


def meanings(store, prefix):
    return {key: _meaning(store, thing) for key, thing in store.things.items() if key[1].startswith(prefix)}


def _meaning(store, thing):
    values = {key: value for key, value in thing.values.items() if value not in (None, 0) and key not in _TIMING}
    values.pop("next_run_date", None)
    values["comments"] = re.sub(r" ?\[dbjobs:.*", "", thing["comments"] or "")
    for key in values.keys() & {"job_action", "program_action"}:
        # PL/SQL that lacks its last semicolon is given one, and a last `--` comment is closed.
        values[key] = values[key].removesuffix("\n;").removesuffix("\n/* end */")
    rules = sorted(
        (rule["condition"], rule["action"], re.sub(r"SCHED_RULE.*|DBJOBS_.*", "", name), rule["comments"] or "")
        for (_, name), rule in store.rules.items()
        if rule["chain"] == thing.key
    )
    parts = (thing.arguments, thing.steps, thing.members, thing.notifications)
    counts = (thing.run_count, thing.failure_count)
    sort = thing.kind, thing.style
    return sort, thing.enabled, values, rules, _timing(store, thing), counts, *(part.copy() for part in parts)


def _timing(store, thing):
    calendar, start, end = (thing[key] for key in _TIMING)
    # An end is sent a fraction later, so that it is included.
    end = end and end.moment.replace(microsecond=0)
    if is_expression(calendar):
        return calendar, end
    if thing["event_spec"]:
        return start and start.moment, end
    # Without a start date a calendar counts from when it was enabled, which its next run shows.
    start = start or thing["next_run_date"]
    if not (calendar or start):
        return None
    zone = start.moment.tzinfo if start else ZoneInfo(store.default_timezone)
    since = start.moment.replace(tzinfo=None) if start else _NO_START
    clauses = dict(each.strip().split("=") for each in calendar.upper().split(";")) if calendar else {}
    excluded = clauses.pop("EXCLUDE", "").removeprefix(f"{thing.key[0]}.")
    # Hours and less keep elapsed time, which differs from times of day where the clocks change.
    changes = zone.utcoffset(datetime(2030, 1, 1)) != zone.utcoffset(datetime(2030, 7, 1))
    elapsed = changes and clauses.get("FREQ") in ("HOURLY", "MINUTELY", "SECONDLY")
    return str(zone), elapsed, excluded, end, _runs(clauses, since) if calendar else [since]


def _runs(clauses, since):
    if times := clauses.pop("BYTIME", None):
        each = ({"BYHOUR": at[:2], "BYMINUTE": at[2:4], "BYSECOND": at[4:]} for at in times.split(","))
        return sorted(run for time in each for run in _runs(clauses | time, since))[:_RUNS]
    if dates := clauses.pop("BYDATE", None):
        runs = []
        for date in dates.split(","):
            found = _runs(clauses | {"BYMONTH": date[-4:-2], "BYMONTHDAY": date[-2:]}, since)
            runs += [run for run in found if date[:-4] in ("", str(run.year))]
        return sorted(runs)[:_RUNS]
    text = ";".join(f"{key}={value}" for key, value in clauses.items()).replace("=MAR", "=3")
    text = re.sub(r"(MO|TU|WE|TH|FR|SA|SU)[NEDUIT](?=[,;]|$)", r"\1", text)
    return list(islice(rrulestr(text, dtstart=since), _RUNS))
