"""Job Scheduler's part of the full self-test."""

from collections.abc import Mapping
from typing import Any

from ..core.errors import DbJobsError
from ..core.operations import LiveJob, Operations
from ..self_test import Fact, Files, Scratch, SelfTest, Skipped, Trial, deploying, expect, operating
from . import layout
from .catalog import Snapshot
from .client import Client
from .layout import JOBS, LINKS, SCHEDULES, TABLES
from .platform import PLATFORM
from .self_test_runs import FAILING, FAR_OFF, RUN_CHECKS, SLOW, job, next_minute, once_at

_LATER = {"start": "2077-01-01"}
_MONDAYS = {"every": "week", "days": ["mon", "fri"], "at": "23:59"} | _LATER
_NATIVE = {"every": "3 days", "at": "22:00"} | _LATER
_NATIVE_OPTIONS = "repeats=3day,starttime=22:00,endtime=23:00,startdate=20770101"


def _shared(times: Mapping[str, object], **changes: object) -> Files:
    return {"schedules": {"times": times}, **job(**{"schedule": "times"} | changes)}


def _listed(**settings: object) -> Files:
    scheduled = [{"name": "${var.prefix}run", "schedule": "times"} | settings]
    return _shared(FAR_OFF, schedule=None, scheduledJobs=scheduled, properties="shared")


def _running_jobs(_scratch: Scratch) -> Files:
    commands = {"quick": "select 1", "failing": FAILING, "slow": SLOW}
    return {"jobs": {key: {"sql": sql, "schedule": FAR_OFF} for key, sql in commands.items()}}


def _decode(scratch: Scratch) -> None:
    scratch.deploy(job(timeout="1 hour"))

    def edit(client: Client) -> None:
        client.call(layout.MODIFY, f"{SCHEDULES.name_key}={scratch.prefix}job:1", "days=Sunday")
        client.call(layout.MODIFY, f"{JOBS.name_key}={scratch.prefix}job", f"{JOBS.timeout_key}=5")

    def decoded(operations: Operations[Any, Any], live: LiveJob[Any, Any]) -> tuple[object, bool]:
        kind = PLATFORM.kind("Job")
        kind.decode(operations.client, live.found)
        held = kind.observe(live.found, live.expected)
        return held.timeout, held.schedule[0]["timing"].startswith("days=Sunday,")

    scratch.send(edit)
    found = scratch.operate("job", decoded)
    expect("the timeout, and whether the days were decoded", found, (5, True))
    expect("whether the edits show as drift", len(scratch.drift("jobs/job")) > 1, True)
    scratch.deploy(job(timeout="1 hour"))


def _as_a_target(scratch: Scratch) -> None:
    snapshot = scratch.send(lambda client: Snapshot(client, SCHEDULES, None))
    if snapshot.own_name not in snapshot.servers:
        raise Skipped("the server has no name of its own in sysservers, and no other target is tried")
    scratch.deploy({"targetGroups": {"here": {"servers": snapshot.own_name}}, **job(targets="here")})
    expect("the outcome", scratch.run("job").outcome, "succeeded")


def _column_names(scratch: Scratch) -> str:
    found = scratch.send(lambda client: client.layout)
    scratch.notes += [
        f"{owner}: {', '.join(f'{name}({size})' for name, size in parts.items())}"
        for owner, parts in found.widths.items()
    ]
    others = [
        f"{ours} is {found.of(table).columns.get(key, 'absent')}"
        for table in TABLES
        for key, ours in table.columns.items()
        if found.of(table).columns.get(key) != ours
    ]
    return ", ".join(others) or "yes"


def _takes(table: layout.Table, options: str) -> Fact:
    def ask(scratch: Scratch) -> str:
        scratch.deploy(job())
        name = f"{table.name_key}={scratch.prefix}job" + ("" if table is JOBS else ":1")
        try:
            scratch.send(lambda client: client.call(layout.MODIFY, name, options))
        except DbJobsError as error:
            return f"no: {error}"
        return "yes"

    return Fact(f"Does a {table.noun} take {options}?", "yes", ask, either_way=True)


def _same_names(scratch: Scratch) -> str:
    listed = [{"name": "${var.prefix}run", "schedule": key} for key in ("times", "other")]
    scratch.deploy({"schedules": {"times": FAR_OFF, "other": _MONDAYS}, **job(schedule=None, scheduledJobs=listed)})
    return "yes"


def _version(client: Client) -> str:
    return str(client.query("select @@version as version")[0]["version"])


SELF_TEST = SelfTest(
    checks=[
        Fact("Are the columns called as we guess?", "yes", _column_names, either_way=True),
        deploying(
            "Change a job's SQL, description, timeout, switch and name",
            job(description="a,\nb=c", timeout="1 hour"),
            job(sql="select '${secret.password}', 'it''s, \\\n'  \n" * 60, timeout="2 hours"),
            job(enabled=False),
            job(name="new"),
        ),
        deploying(
            "Store each kind of schedule",
            job(schedule=_MONDAYS),
            job(schedule={"every": "month", "days": [1, "last"], "at": "02:00", "end": "2077-12-31"} | _LATER),
            job(schedule=[{"every": "10 minutes", "between": "22:00-02:00"} | _LATER, {"every": "2 hours"} | _LATER]),
            job(),
        ),
        deploying(
            "Change a shared schedule under a job",
            _shared(_MONDAYS),
            _shared(_MONDAYS | {"at": ["02:00", "03:20"], "name": "new", "description": "Twice"}),
            _shared(_NATIVE | {"native": _NATIVE_OPTIONS}),
        ),
        deploying(
            "Set properties and a scheduled job's own timeout",
            _shared(FAR_OFF),
            _listed(timeout="5 minutes", properties="delete_on_completion"),
            _listed(),
        ),
        Fact("May scheduled jobs share a name?", "yes", _same_names),
        Trial("Decode an edit by hand, and repair it", _decode),
        Trial("Run a job on a named target", _as_a_target),
        *operating(_running_jobs, due_soon=lambda scratch: once_at(next_minute(scratch)), kept_by_purge=None),
        *RUN_CHECKS,
        _takes(JOBS, f"{JOBS.timeout_key}=0"),
        *(_takes(table, f"{table.flags_key}={flag}") for table in (JOBS, SCHEDULES, LINKS) for flag in table.flags),
    ],
    version=_version,
    private_names=lambda client: [client.login, client.own_name or "", *Snapshot(client, SCHEDULES, None).servers],
)
