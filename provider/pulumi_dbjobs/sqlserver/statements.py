"""The batches that create, change and remove a job. Pure."""

from uuid import UUID

from ..core.mark import Mark
from ..core.platform import Expected
from .batch import JOB, LOCKED, Argument, Batch
from .catalog import CHANNELS, JobRows, Jobs
from .categories import ensure_category
from .conditions import with_generated_steps
from .limits import DESCRIPTION_LENGTH, check_length
from .marking import description_and_mark, mark_row, mark_step, marked, with_mark_step
from .observe import LEVELS, UNCATEGORIZED, observe_targets
from .predecessors import Predecessors, generated_commands, up_to_date, write_starter
from .removals import delete_job, leave_target
from .schedule_rows import lock_rows
from .schedule_statements import detach_schedules, is_own, write_schedules
from .specs import LOCAL, JobDefinition
from .starter import count_from_now, remove_starter
from .step_statements import add_step, present_steps, write_steps


def write_job(
    catalog: Jobs,
    existing: JobRows | None,
    desired: Expected[JobDefinition],
    owner: str | None,
    mark: Mark | None,
    predecessors: Predecessors,
) -> tuple[Batch, list[str]]:
    """The batch, which ends by selecting the job's id and owner; and the uids of schedules that it took over."""
    batch = _open(existing) if existing else Batch()
    job, description = _as_stored(desired.definition, existing, mark)
    settings = _settings(job, description)
    old_targets = observe_targets(existing) if existing else ()
    if job.category:
        ensure_category(batch, job.category, "JOB", "LOCAL" if LOCAL in job.targets else "MULTI-SERVER")
    if existing and LOCAL in job.targets:
        # They would limit its owner, operators and steps.
        _leave_targets(batch, existing, job)
    batch.doing("the job's settings")
    start, old_steps, generated = 1, [], generated_commands(job, predecessors)
    if existing:
        # Anyone but a sysadmin is refused for naming an owner, even the present one.
        new_owner = owner if (owner or "").casefold() != (existing.job["owner"] or "").casefold() else None
        start = _update_settings(batch, existing, job, settings | {"owner_login_name": new_owner})
        stale = generated.keys() - up_to_date(existing, job, predecessors)
        old_steps = [
            each.model_copy(update={"sql": "?"}) if each.name in stale else each
            for each in present_steps(existing, job)
        ]
        if new_owner:
            # A new owner may have cleared every step's database user.
            old_steps = [each.model_copy(update={"database_user": each.database_user and "?"}) for each in old_steps]
    else:
        settings = {key: value for key, value in settings.items() if value != ""}
        settings |= {"category_name": job.category, "owner_login_name": owner}
        batch.call("sp_add_job", job_name=job.name, **settings, job_id=JOB.output)
    write_steps(batch, old_steps, job, start, generated)
    present_owner = existing.job["owner"] if existing else None
    adopted, unwanted = write_schedules(batch, catalog, existing, desired, owner or present_owner)
    starter_goes = write_starter(batch, existing, desired.definition, predecessors, owner)
    if existing and _leaves_this_server(existing, job):
        # This server excludes target servers, and their categories.
        _leave_targets(batch, existing, job)
        if job.category:
            batch.call("sp_update_job", job_id=JOB, category_name=job.category)
    _add_targets(batch, job, [target for target in job.targets if target not in old_targets])
    if existing and LOCAL not in (*old_targets, *job.targets):
        _leave_targets(batch, existing, job)
    detach_schedules(batch, unwanted, desired)
    if existing and starter_goes:
        remove_starter(batch, existing)
    batch.add("SELECT job_id, SUSER_SNAME(owner_sid) AS owner FROM msdb.dbo.sysjobs_view WHERE job_id = @job;")
    return batch, adopted


def set_mark(existing: JobRows, mark: Mark) -> Batch:
    batch = _open(existing)
    if description := _place_mark(batch, existing, mark):
        batch.call("sp_update_job", job_id=JOB, description=description)
    return batch


def switch(existing: JobRows, expected: Expected[JobDefinition], mark: Mark, *, enabled: bool) -> Batch:
    batch = _open(existing)
    for row in existing.schedules:
        # Its time passed during the hold, and nothing should rest on Agent declining to catch up.
        if enabled and row.enabled and row.is_spent and is_own(row, expected):
            batch.call("sp_update_schedule", schedule_id=row.id, enabled=False)
    if enabled:
        count_from_now(batch, existing)
    # msdb refuses any change while the start step is further out than this. It stays a missing step.
    start = min(existing.job["start_step_id"], len(existing.steps) + 1)
    description = _place_mark(batch, existing, mark)
    batch.call("sp_update_job", job_id=JOB, enabled=enabled, description=description, start_step_id=start)
    return batch


def remove_job(existing: JobRows, last: Expected[JobDefinition]) -> Batch:
    batch = _open(existing)
    delete_job(batch, existing, [row.id for row in existing.schedules if is_own(row, last)])
    remove_starter(batch, existing)
    return batch


def _open(existing: JobRows) -> Batch:
    """Locks the job and its schedules, and goes on only if they are as we read them."""
    batch = Batch()
    batch.add("SET @job = ?;", existing.id)
    for rows in filter(None, (existing, existing.starter)):
        batch.give_up_if(
            f"NOT EXISTS (SELECT 1 FROM msdb.dbo.sysjobs_view {LOCKED}"
            f" WHERE job_id = '{UUID(rows.id)}' AND version_number = {int(rows.job['version_number'])})"
        )
    lock_rows(batch, existing.schedules)
    return batch


def _as_stored(job: JobDefinition, existing: JobRows | None, mark: Mark | None) -> tuple[JobDefinition, str]:
    """The job with all its steps, and its description. One of the two bears the mark."""
    job, description = with_generated_steps(job), _description(job, existing)
    if (with_its_mark := marked(description, mark)) is None:
        return job.model_copy(update={"steps": with_mark_step(job.steps, mark)}), description
    return job, with_its_mark


def _place_mark(batch: Batch, existing: JobRows, mark: Mark) -> str | None:
    """Returns the description that goes with it, unless that stays as it is."""
    step = mark_step(mark)
    if row := mark_row(existing.steps):
        batch.call("sp_update_jobstep", job_id=JOB, step_id=row["step_id"], command=step.sql)
        return None
    description, _ = description_and_mark(existing.job, existing.steps)
    if text := marked(description, mark):
        return text
    add_step(batch, len(existing.steps) + 1, step, [step.name])
    return description


def _description(job: JobDefinition, existing: JobRows | None) -> str:
    """White space around it is no difference, so what the server has stays."""
    check_length(job.description, DESCRIPTION_LENGTH, "description")
    present = description_and_mark(existing.job, existing.steps)[0] if existing else ""
    return present if job.description and present.strip() == job.description else job.description


def _settings(job: JobDefinition, description: str) -> dict[str, Argument]:
    settings: dict[str, Argument] = {
        "enabled": job.enabled,
        "description": description,
        "delete_level": LEVELS.index(job.deletes_itself),
        "notify_level_eventlog": LEVELS.index(job.notify.event_log),
    }
    for ours, theirs in CHANNELS.items():
        notification = getattr(job.notify, ours)
        settings[f"notify_level_{theirs}"] = LEVELS.index(notification.when) if notification else 0
        settings[f"notify_{theirs}_operator_name"] = notification.operator if notification else ""
    return settings


def _update_settings(batch: Batch, existing: JobRows, job: JobDefinition, settings: dict[str, Argument]) -> int:
    """Sends those that differ. Returns the start step that the job is left with."""
    row = existing.job
    present = row | {"description": row["description"] or "", "new_name": row["name"]}
    wanted = settings | {"new_name": job.name}
    changes: dict[str, Argument] = {key: new for key, new in wanted.items() if new not in (None, present.get(key))}
    for way in CHANNELS.values():
        # msdb checks a level and its operator as a pair.
        level, name = f"notify_level_{way}", f"notify_{way}_operator_name"
        operator = existing.catalog.operators.get(row[f"notify_{way}_operator_id"], "")
        if level in changes or changes[name] != operator:
            changes[level] = settings[level]
        else:
            del changes[name]
    is_in_category = row["category"] == job.category if job.category else row["category_id"] in UNCATEGORIZED
    if not (is_in_category or (job.category and _leaves_this_server(existing, job))):
        changes["category_name"] = job.category or "[DEFAULT]"
    # msdb refuses any change while the start step is far out.
    start: int = row["start_step_id"]
    if start > len(existing.steps) + 1:
        start = changes["start_step_id"] = 1
    if changes:
        batch.call("sp_update_job", job_id=JOB, **changes)
    return start


def _leaves_this_server(existing: JobRows, job: JobDefinition) -> bool:
    return LOCAL in observe_targets(existing) and LOCAL not in job.targets


def _leave_targets(batch: Batch, existing: JobRows, job: JobDefinition) -> None:
    for target in observe_targets(existing):
        if target not in job.targets:
            batch.doing(f"leaving the target {target}")
            leave_target(batch, existing, target)


def _add_targets(batch: Batch, job: JobDefinition, targets: list[str]) -> None:
    """Once the job is whole, since this is what hands it to Agent."""
    for target in targets:
        batch.doing(f"the target {target}")
        batch.call("sp_add_jobserver", job_id=JOB, server_name=target)
    if targets and job.category:
        # sp_add_jobserver silently swaps a category of the other kind for the default one.
        batch.add(
            "IF NOT EXISTS (SELECT 1 FROM msdb.dbo.sysjobs_view AS j"
            " JOIN msdb.dbo.syscategories AS c ON c.category_id = j.category_id WHERE j.job_id = @job AND c.name = ?)"
            " THROW 50000, N'Local and multi-server jobs cannot share a category. Choose another one.', 1;",
            job.category,
        )
