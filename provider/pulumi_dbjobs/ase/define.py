"""Turns specs into definitions, refusing what Job Scheduler cannot do."""

from datetime import timedelta

from ..core.compare import SUMMARY
from ..core.errors import Refused
from ..core.platform import Definition, Fields
from ..core.specs import NamedSchedule
from ..core.validation import Refusals
from ..schedule import Schedule, describe
from .native_timing import native_entry
from .schedules import to_timings
from .specs import Command, Job, JobDefinition, ScheduleDefinition, Server, SharedSchedule
from .text import check_name, check_object_name

_MINUTE = timedelta(minutes=1)


def define_schedule(schedule: NamedSchedule, server: Server) -> ScheduleDefinition:
    check_object_name(schedule.server_name)
    description = (schedule.description or "").strip()
    return ScheduleDefinition(name=schedule.server_name, description=description, schedule=_timings(schedule, server))


def define_job(job: Job, server: Server) -> JobDefinition:
    refusals, sql = Refusals(), ""
    with refusals.at():
        check_object_name(job.server_name)
    with refusals.at():
        sql = job.text()
    timeout = _minutes(job.timeout, refusals)
    if job.targets and not job.targets.servers:
        refusals.add("this group is empty, so the job would run nowhere", "targets")
    if job.targets and not job.schedule:
        refusals.add("only a scheduled job has a target server; add a `schedule`, or leave this out", "targets")
    places = [{"server": name} for name in sorted(set(job.targets.servers))] if job.targets else [{}]
    if job.scheduled_jobs:
        entries, scheduled_jobs = _one_by_one(job, server, refusals)
    else:
        entries, scheduled_jobs = _entries(job, server, refusals), []
    refusals.raise_any()
    return JobDefinition(
        name=job.server_name,
        description=job.description,
        enabled=job.enabled,
        database=job.database,
        timeout=timeout,
        steps=(Command(sql=sql),),
        schedule=[entry | place for entry in entries for place in places],
        scheduled_jobs=scheduled_jobs,
        properties=_flags(job.properties),
    )


def numbered(name: str, index: int) -> str:
    """The name of each of the server's schedules that one of ours becomes."""
    return f"{name} #{index + 1}" if index else name


def label_of(entry: Fields) -> str:
    return str(entry.get("uses") or entry["name"])


def schedule_name(job_name: str, entry: Fields) -> str:
    return label_of(entry) if "uses" in entry else f"{job_name}:{label_of(entry)}"


def shared_schedules(definition: Definition) -> list[str]:
    """The names of those that it uses."""
    entries = definition.schedule if isinstance(definition, JobDefinition) else []
    return list(dict.fromkeys(entry["uses"] for entry in entries if "uses" in entry))


def place_of(entry: Fields) -> tuple[str, str | None]:
    """What tells a job's scheduled jobs apart."""
    return label_of(entry), entry.get("server")


def own_settings(job: JobDefinition, entry: Fields) -> Fields:
    return next((each for each in job.scheduled_jobs if place_of(each) == place_of(entry)), {})


def link_settings(job: JobDefinition, entry: Fields) -> Fields:
    """The `name`, `server`, `timeout` and `properties` of an entry's scheduled job."""
    name = f"{job.name}:{label_of(entry)}" + (f"@{entry['server']}" if "server" in entry else "")
    usual = {"name": name, "server": entry.get("server"), "timeout": job.timeout, "properties": ""}
    settings = usual | own_settings(job, entry)
    # Pulumi turns numbers into floats.
    return settings | ({"timeout": int(settings["timeout"])} if isinstance(settings["timeout"], float) else {})


def _minutes(timeout: timedelta | None, refusals: Refusals) -> int | None:
    if timeout and timeout % _MINUTE:
        refusals.add(f"Job Scheduler counts whole minutes; give {timeout // _MINUTE + 1} minutes", "timeout")
    return timeout // _MINUTE if timeout else None


def _flags(properties: list[str]) -> str:
    return ":".join(sorted(set(properties)))


def _one_by_one(job: Job, server: Server, refusals: Refusals) -> tuple[list[Fields], list[Fields]]:
    """The definition's `schedule` and `scheduled_jobs`."""
    entries: list[Fields] = []
    settings: list[Fields] = []
    for position, each in enumerate(job.scheduled_jobs):
        with refusals.at("scheduledJobs", position):
            check_object_name(each.name)
            if not isinstance(each.schedule, NamedSchedule):
                raise Refused("should be a named schedule; declare it under `schedules`", "schedule")
            own = {"timeout": _minutes(each.timeout, refusals), "properties": _flags(each.properties)}
            off = {} if each.enabled and each.schedule.enabled else {"enabled": False}
            for index, entry in enumerate(_timings(each.schedule, server)):
                del entry["timing"]
                place = {"uses": numbered(each.schedule.server_name, index)}
                place |= {"server": each.server} if each.server else {}
                name = numbered(each.name, index)
                if any(place_of(other) == place_of(place) for other in settings):
                    raise Refused("has the schedule and server of another, so the job would run twice; remove one")
                entries.append(entry | place | off)
                settings.append({"name": name} | place | {key: value for key, value in own.items() if value})
    return entries, settings


def _timings(schedule: Schedule, server: Server) -> list[Fields]:
    server.check_zone(schedule)
    if isinstance(schedule, SharedSchedule) and schedule.native is not None:
        return [{SUMMARY: describe(schedule)} | native_entry(schedule)]
    timings = to_timings(schedule)
    return [
        {SUMMARY: describe(schedule) + (f" (part {number} of {len(timings)})" if len(timings) > 1 else "")}
        | {"timing": str(timing)}
        | ({"until": timing.until.isoformat()} if timing.until else {})
        for number, timing in enumerate(timings, start=1)
    ]


def _entries(job: Job, server: Server, refusals: Refusals) -> list[Fields]:
    entries: dict[str, Fields] = {}
    running: set[str] = set()
    own = 0
    for position, schedule in enumerate(job.schedule):
        with refusals.at("schedule", position):
            shared = isinstance(schedule, NamedSchedule)
            own += not shared
            label = (schedule.name or "").strip() or str(own)
            if not shared:
                check_name(label, ",=:\r\n")
            for index, entry in enumerate(_timings(schedule, server)):
                name, timing = numbered(label, index), entry["timing"]
                if name.casefold() in entries:
                    raise Refused(f"the job already has a schedule called '{name}'; rename or remove one")
                if schedule.enabled and timing in running:
                    raise Refused("repeats another of the job's schedules, so it would run twice; remove one")
                if shared:
                    del entry["timing"]
                entry["uses" if shared else "name"] = name
                entries[name.casefold()] = entry if schedule.enabled else entry | {"enabled": False}
                running |= {timing} if schedule.enabled else set()
    return list(entries.values())
