"""Turns a job's rows into its definition. Pure."""

from ..core.compare import SUMMARY, in_order_of, pair_up
from ..core.odbc import Row
from ..core.platform import Expected, Fields
from .catalog import Native, Snapshot
from .define import own_settings, place_of
from .layout import JOBS, LINKS, SCHEDULES, Table, is_enabled
from .native_timing import entry_for
from .notes import UNDECODED, Notes, digest
from .specs import Command, JobDefinition
from .text import PARTIAL, split_command, split_description


def observe_job(native: Native, expected: Expected[JobDefinition]) -> JobDefinition:
    row, snapshot, job = native.row, native.snapshot, expected.definition
    notes = Notes(expected.tracked.memo, snapshot.proofs)
    links = snapshot.links(JOBS, row)
    is_due = any(should_be_live(job, entry, snapshot) for entry in job.schedule)
    # A job has no switch of its own, so its scheduled jobs tell, wherever they can.
    enabled = any(map(is_enabled, links)) or (job.enabled and not (is_due and links))
    command = snapshot.command(row)
    database, sql = split_command(command)
    if database and not job.database and command.removesuffix("\n") == job.steps[0].sql:
        database, sql = None, job.steps[0].sql
    live = [_schedule_of(link, native, notes, job) | placement(link, notes, job, snapshot) for link in links]
    own_timeouts = [
        minutes(LINKS, link, notes)
        for link, entry in zip(links, live, strict=True)
        if notes.is_news(LINKS, link, "timeout") and "timeout" not in own_settings(job, entry)
    ]
    by_place = dict(zip(map(place_of, live), links, strict=True))
    description, mark = split_description(row["description"])
    if notes.is_proven(JOBS, row):
        # It has to show as drift, so that an `up` follows, but is no edit by hand.
        description = description.removeprefix(PARTIAL).lstrip(" ")
    return JobDefinition(
        name=row["name"],
        description=description,
        enabled=enabled,
        database=database,
        timeout=next((each for each in own_timeouts if each != job.timeout), minutes(JOBS, row, notes)),
        steps=(Command(sql=sql),),
        schedule=_entries(native, job, live, switches_tell=enabled and not (mark and mark.unfinished)),
        scheduled_jobs=[_settings(each, by_place.get(place_of(each)), notes, snapshot) for each in job.scheduled_jobs],
        properties=job.properties and flags(JOBS, row, notes),
    )


def should_be_live(job: JobDefinition, entry: Fields, snapshot: Snapshot) -> bool:
    """What ASE does with a schedule whose time has passed is unconfirmed, so such a one is never switched on."""
    return job.enabled and entry.get("enabled", True) and not snapshot.is_over(entry)


def minutes(table: Table, row: Row, notes: Notes) -> int | str | None:
    """The column's unit is unconfirmed, so a value that we did not write never equals a declared one."""
    written = notes.written(table, row, "timeout")
    if written is None:
        return f"{UNDECODED}{row['timeout']}" if row["timeout"] else None
    return int(written) if written.isdigit() else written or None


def flags(table: Table, row: Row, notes: Notes) -> str:
    written = notes.written(table, row, "properties")
    return f"{UNDECODED}{row['properties']}" if written is None else written


def placement(link: Row, notes: Notes, job: JobDefinition, snapshot: Snapshot) -> Fields:
    """What only a new scheduled job can change: its server, and flags that someone set."""
    written, server = notes.written(LINKS, link, "server"), (link["server"] or "").strip()
    if written is not None:
        server = next((name for name in ("", *snapshot.servers) if digest(name) == written), server)
    elif server == snapshot.own_name and not any(entry.get("server") == server for entry in job.schedule):
        # The server might store "no target" as its own name.
        server = ""
    edited = flags(LINKS, link, notes) if notes.is_news(LINKS, link, "properties") else None
    if any(each.get("properties") == edited and each["name"] == link["name"] for each in job.scheduled_jobs):
        edited = None
    return {key: value for key, value in {"server": server, "properties": edited}.items() if value}


def _settings(declared: Fields, link: Row | None, notes: Notes, snapshot: Snapshot) -> Fields:
    """A scheduled job that is missing shows under `schedule`."""
    if link is None:
        return declared
    held = {"timeout": minutes(LINKS, link, notes), "properties": flags(LINKS, link, notes)}
    held |= {"name": link["name"]} if snapshot.layout.has(LINKS, "name") else {}
    return {key: value for key in declared if (value := held.get(key, declared[key]))}


def _entries(native: Native, job: JobDefinition, live: list[Fields], switches_tell: bool) -> list[Fields]:
    snapshot = native.snapshot
    links = snapshot.links(JOBS, native.row)
    partners, missing = pair_up(live, job.schedule, lambda have, want: place_of(have) == place_of(want))
    for entry, link, partner in zip(live, links, partners, strict=True):
        want = partner or {}
        if want.get("timing") == entry.get("timing"):
            entry |= {key: want[key] for key in (SUMMARY, "until") if key in want}
        # With the job off or in mid-change, or the schedule over, a switch does not tell that a person set it.
        if not (is_enabled(link) or (want.get("enabled", True) and (not switches_tell or snapshot.is_over(want)))):
            entry["enabled"] = False
    # A scheduled job cannot be created disabled, so one that should not run may be absent.
    return in_order_of(job.schedule, live + [want for want in missing if not should_be_live(job, want, snapshot)])


def _schedule_of(link: Row, native: Native, notes: Notes, job: JobDefinition) -> Fields:
    schedule = native.snapshot.rows[SCHEDULES].get(link["schedule"])
    if schedule is None:
        return {"uses": f"(the missing schedule {link['schedule']})"}
    if schedule not in native.snapshot.parts(JOBS, native.row):
        return {"uses": schedule["name"]}
    return {"name": schedule["name"].rpartition(":")[2]} | timing_entry(schedule, notes, job.schedule, native.snapshot)


def timing_entry(schedule: Row, notes: Notes, expected: list[Fields], snapshot: Snapshot) -> Fields:
    timing = notes.timing(schedule)
    # Our own notes have the very spelling that was declared.
    if notes.covers(SCHEDULES, schedule) and not notes.changed(SCHEDULES, schedule, *SCHEDULES.encoded):
        expected = [entry for entry in expected if entry.get("timing") == timing]
    return entry_for(timing, expected, snapshot.now.date())
