"""A job's rows as a definition. Pure."""

from typing import get_args

from ..core.platform import Expected, Fields
from .catalog import CHANNELS, JobRows
from .conditions import STARTER, has_starter, without_generated_steps
from .marking import description_and_mark, without_mark_step
from .predecessors import lost_predecessors
from .schedule_rows import SHARED_TAG, ScheduleRow, observe_entries
from .specs import LOCAL, JobDefinition, Notification, Notify, StepDefinition, When
from .ssis import observe_ssis
from .starter import is_intact
from .steps import observe_step, spelled_like, step_name

LEVELS: tuple[When, ...] = get_args(When)
_NO_DESCRIPTION = "No description available."
UNCATEGORIZED = (0, 2)


def observe_job(rows: JobRows, expected: Expected[JobDefinition]) -> JobDefinition:
    job = without_generated_steps(_observe_native(rows, expected), rows)
    tampered = [*job.tampered, *(lost_predecessors(rows) if rows.catalog.is_complete else [])]
    if has_starter(job) and not is_intact(rows, job.after):
        tampered.append(STARTER)
    return job.model_copy(update={"tampered": tampered})


def _observe_native(rows: JobRows, expected: Expected[JobDefinition]) -> JobDefinition:
    job, want = rows.job, expected.definition
    steps = without_mark_step(observe_steps(rows, want))
    description = description_and_mark(job, rows.steps)[0].strip()
    start = job["start_step_id"]
    category = spelled_like(want.category, job["category"])
    owner = job["owner"] or "(unknown login)"
    owner_is_as_deployed = owner == expected.tracked.memo.get("owner", owner)
    return JobDefinition(
        name=job["name"],
        description="" if job["description"] == _NO_DESCRIPTION else description,
        enabled=bool(job["enabled"]),
        owner=None if want.owner is None and owner_is_as_deployed else spelled_like(want.owner, owner),
        category=None if job["category_id"] in UNCATEGORIZED and category != want.category else category,
        steps=steps,
        start_step=None if start == 1 else step_name(start, [step.name for step in steps]),
        schedule=_schedule(rows, expected),
        notify=_notify(rows, want.notify),
        targets=observe_targets(rows),
        deletes_itself=LEVELS[job["delete_level"]],
    )


def observe_steps(rows: JobRows, want: JobDefinition) -> list[StepDefinition]:
    names = [row["step_name"] for row in rows.steps]
    expected = {step.name: step for step in want.steps}
    steps = []
    for row in rows.steps:
        wanted = expected.get(row["step_name"])
        step = observe_step(row, names, rows.catalog.proxies, wanted)
        if wanted and wanted.ssis and (ssis := observe_ssis(step.sql, rows.catalog.ssis, wanted.ssis)):
            step = step.model_copy(update={"sql": "", "ssis": ssis})
        steps.append(step)
    return steps


def observe_targets(rows: JobRows) -> tuple[str, ...]:
    return tuple(sorted(LOCAL if row["server_id"] == 0 else row["server_name"].upper() for row in rows.servers))


def is_shared(row: ScheduleRow, expected: Expected[JobDefinition]) -> bool:
    return row.uid.startswith(SHARED_TAG) or row.family in expected.links.values()


def shared_schedules_off(rows: JobRows, expected: Expected[JobDefinition]) -> set[str]:
    off = [row for row in rows.schedules if is_shared(row, expected) and not (row.enabled or row.is_spent)]
    return {_shared_key(row.family, row.name, expected) for row in off}


def _shared_key(family: str, name: str, expected: Expected[JobDefinition]) -> str:
    keys = {linked: link.partition("/")[2] for link, linked in expected.links.items()}
    return keys.get(family, f"{name} (another)")


def _schedule(rows: JobRows, expected: Expected[JobDefinition]) -> list[Fields]:
    own = [row for row in rows.schedules if not is_shared(row, expected)]
    entries = observe_entries(own, [entry for entry in expected.definition.schedule if "shared" not in entry])
    attached = {row.id for row in rows.schedules}
    shared = []
    for family, name in {row.family: row.name for row in rows.schedules if row not in own}.items():
        complete = all(row.id in attached for row in rows.catalog.families.get(family, []))
        shared.append({"shared": _shared_key(family, name, expected)} | ({} if complete else {"partly": True}))
    return [*entries, *sorted(shared, key=lambda entry: str(entry["shared"]))]


def _notify(rows: JobRows, want: Notify) -> Notify:
    notifications = {}
    for ours, theirs in CHANNELS.items():
        level, operator_id = rows.job[f"notify_level_{theirs}"], rows.job[f"notify_{theirs}_operator_id"]
        if level and operator_id:
            expected = getattr(want, ours)
            operator = rows.catalog.operators.get(operator_id, f"(operator {operator_id})")
            operator = spelled_like(expected and expected.operator, operator) or operator
            notifications[ours] = Notification(operator=operator, when=LEVELS[level])
    return Notify(event_log=LEVELS[rows.job["notify_level_eventlog"]], **notifications)
