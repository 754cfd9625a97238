"""Scheduler jobs as job files."""

import re
from dataclasses import replace
from typing import get_args

from ..core.errors import Refused
from ..core.importer import Importer, Need, Values
from ..core.platform import Found
from .attributes import is_true, joined_name
from .catalog import Objects, Record
from .client import Client, Row
from .definitions import JobDefinition
from .endings import is_past_named_one_off
from .import_needs import Needs, observed
from .import_passwords import Passwords
from .import_timing import zone_of
from .import_values import MAY_BE_ANYDATA, action_values, defaults_of, name_values, names_of
from .job_specs import Event
from .lightweight import STYLES
from .names import SYS
from .same_runs import moment_and_zone
from .timing import is_over
from .triggers import is_event_job
from .unseen import Unseen

_SPELLED_APART = ("name", "type", "steps", "calls", "argumentCount", "arguments", "schedule", "enabled", "destination")
# What Oracle submits for a refresh group.
_REFRESH = re.compile(r"""dbms_refresh\.refresh\('"[^"]+"\."[^"]+"'\);""")


class SchedulerImporter(Importer[Record]):
    def __init__(self, client: Client, catalog: Objects) -> None:
        super().__init__(client, catalog)
        self._unseen = Unseen(client, [job.native.row for job in catalog.everything() if not job.mark])
        self._passwords = Passwords(client)
        self._needs = Needs(client, self._unseen, self._passwords)

    def vendor(self, job: Found[Record]) -> str | None:
        row, is_from_dbms_job = job.native.row, job.name.startswith("DBMS_JOB$_")
        if job.name.startswith("MV_RF$J_") or (is_from_dbms_job and _REFRESH.fullmatch(row["job_action"] or "")):
            return "a materialized view"
        is_oracles = (is_true(row["system"]) and not is_from_dbms_job) or job.name.startswith(("ORA$", "RUN_CHAIN$"))
        return "Oracle" if is_oracles else None

    def unreadable(self) -> dict[str, Refused]:
        reason = "the scheduler does not list it, as it is for another Data Guard role; import it where that role is"
        return dict.fromkeys(self._unseen.jobs_of_other_roles(), Refused(reason, "database_role"))

    def job(self, job: Found[Record], need: Need) -> Values:
        row: Row = job.native.row | self._unseen.flags(job.native.row)
        needs = self._needs
        job = replace(job, native=replace(job.native, row=row))
        if row["job_style"] not in STYLES.values():
            raise Refused("in-memory jobs cannot be managed", "job_style")
        if row["max_run_duration"] and "JOB_OVER_MAX_DUR" not in (row["raise_events"] or ""):
            raise Refused("it has a max_run_duration that raises nothing; add JOB_OVER_MAX_DUR", "raise_events")
        if row.get("floating") and row.get("follow_default_timezone"):
            reason = "it counts from when it was enabled, and the start date that would keep its runs fixes its zone"
            raise Refused(f"{reason}; give its calendar BYHOUR, BYMINUTE and BYSECOND", "follow_default_timezone")
        # Whether e-mail raises its own events is unconfirmed, so those stay in the files.
        events = [each for each in get_args(Event) if each != "overMaxDuration" or not row["max_run_duration"]]
        live: JobDefinition = observed("jobs", job, events=events)
        if live.notify and live.notify.uneven:
            raise Refused("not everyone gets the same mail for the same events", "notify")
        values = name_values(job.name) | action_values(live, self._passwords)
        values |= {key: value for key, value in live.fields().items() if key not in _SPELLED_APART}
        for key, use in {"program": needs.program, "chain": needs.chain}.items():
            if key in values:
                values[key] = use(values[key], need)
        for key in values.keys() & {"jobClass", "credential", "connectCredential"}:
            values[key] = needs.existing(values[key], SYS if key == "jobClass" else None)
        if live.arguments:
            values["arguments"] = self._arguments(live, declared=isinstance(values.get("program"), str))
        if live.destination:
            values |= needs.place(live.destination, need)
        if row["nls_env"] and not self._unseen.is_usual_nls(row["nls_env"]):
            values["nlsEnv"] = row["nls_env"]
        switch = {} if live.enabled else {"enabled": False}
        if live.schedule and live.schedule[0].keys() & {"queue", "expression"}:
            values |= needs.trigger(row, live.schedule[0]) | switch
        elif any(row[column] for column in ("schedule_name", "repeat_interval", "start_date", "end_date")):
            values |= needs.timing(row, need) | switch
            self._check_timing(row, is_declared="schedule" in values)
        return values

    def _arguments(self, live: JobDefinition, *, declared: bool) -> list[str] | dict[str, str]:
        given = dict(sorted(live.arguments.items(), key=lambda pair: int(pair[0])))
        if "" in given.values():
            raise Refused(MAY_BE_ANYDATA, "arguments")
        found = self._needs.find("programs", live.program) if live.program else None
        program = observed("programs", found) if found else None
        names, defaults = (names_of(program), defaults_of(program)) if program else ({}, {})
        calls, known_as = (program or live).calls or "", self._unseen.argument_names(live.name) | names
        values = self._passwords.in_arguments(calls, defaults | given, known_as)
        if declared and given.keys() <= names.keys():
            return {names[position]: values[position] for position in given}
        return [values[position] for position in given]

    def _check_timing(self, row: Row, *, is_declared: bool) -> None:
        """Oracle enables a job afresh when it gets its mark, which must neither start nor move it."""
        shared = joined_name(row["schedule_owner"], row["schedule_name"])
        found = self._needs.find("schedules", shared) if shared else None
        if not is_true(row["enabled"]) or is_event_job(row):
            return
        is_own_one_off = not (shared or row["repeat_interval"])
        if is_past_named_one_off(row) or (is_own_one_off and is_over([{"until": row["start_date"]}], row["now_utc"])):
            raise Refused("its one run is due or under way; import it when that has ended", "schedule")
        if shared and not found:
            return
        timing = found.native.row if found else row
        next_run = row["next_run_date"] if is_declared and not timing["start_date"] else None
        if next_run and (zone := moment_and_zone(next_run)[1]) != zone_of(timing):
            raise Refused(
                f"it has no start date, and runs on {zone} in place of the scheduler's default zone; set start_date",
                "schedule",
            )


IMPORTER = SchedulerImporter
