"""The batches that create, change and remove a job. Pure."""

from uuid import UUID

from ..core.errors import DbJobsError
from ..core.mark import Mark
from ..core.platform import Expected
from ..core.specs import link_to
from .batch import JOB, LOCKED, SCHEDULE, Argument, Batch
from .catalog import CHANNELS, JobRows, Jobs
from .categories import ensure_category
from .conditions import with_generated_steps, without_ids
from .limits import DESCRIPTION_LENGTH, check_length
from .marking import MARK_STEP, description_and_mark, mark_row, mark_step, marked, with_mark_step
from .observe import LEVELS, UNCATEGORIZED, is_shared, observe_steps, observe_targets
from .predecessors import Predecessors, write_predecessors
from .schedule_rows import PRIVATE_TAG, ScheduleRow, columns_of, lock_rows, new_uid, pair_rows, update_row
from .specs import LOCAL, JobDefinition, StepDefinition
from .starter import count_from_now, remove_starter
from .steps import jump_columns, setting_columns, step_id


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
    for target in old_targets:
        if target not in job.targets:
            batch.call("sp_delete_jobserver", job_id=JOB, server_name=target)
    if job.category:
        ensure_category(batch, job.category, "JOB", "LOCAL" if LOCAL in job.targets else "MULTI-SERVER")
    batch.doing("the job's settings")
    start, old_steps = 1, []
    if existing:
        # Anyone but a sysadmin is refused for naming an owner, even the present one.
        new_owner = owner if (owner or "").casefold() != (existing.job["owner"] or "").casefold() else None
        start = _update_settings(batch, existing, job, settings | {"owner_login_name": new_owner})
        old_steps = _present_steps(existing, job)
        if new_owner:
            # A new owner may have cleared every step's database user.
            old_steps = [each.model_copy(update={"database_user": each.database_user and "?"}) for each in old_steps]
    else:
        settings = {key: value for key, value in settings.items() if value != ""}
        settings |= {"category_name": job.category, "owner_login_name": owner}
        batch.call("sp_add_job", job_name=job.name, **settings, job_id=JOB.output)
    _write_steps(batch, old_steps, job, start)
    adopted = _write_own_schedules(batch, catalog, existing, desired)
    _attach_shared_schedules(batch, catalog, existing.schedules if existing else [], desired)
    write_predecessors(batch, existing, desired.definition, predecessors, owner)
    _add_targets(batch, job, [target for target in job.targets if target not in old_targets])
    batch.add("SELECT job_id, SUSER_SNAME(owner_sid) AS owner FROM msdb.dbo.sysjobs_view WHERE job_id = @job;")
    return batch, adopted


def disturbs_a_run(existing: JobRows, job: JobDefinition) -> bool:
    """Whether the job leaves this server's Agent, or a step loses its number.

    Agent may look each next step up by its number, and would then skip or repeat one.
    """
    if LOCAL not in job.targets:
        return LOCAL in observe_targets(existing)
    job = with_generated_steps(job)
    present = [step for step in _present_steps(existing, job) if step.name != MARK_STEP]
    in_place = [step.name for step in job.steps[: len(present)]]
    return len(in_place) < len(present) or list(_steps_to_keep(present, job.steps)) != in_place


def set_mark(existing: JobRows, mark: Mark) -> Batch:
    batch = _open(existing)
    if description := _place_mark(batch, existing, mark):
        batch.call("sp_update_job", job_id=JOB, description=description)
    return batch


def switch(existing: JobRows, expected: Expected[JobDefinition], mark: Mark, *, enabled: bool) -> Batch:
    batch = _open(existing)
    for row in existing.schedules:
        # Its time passed during the hold, and nothing should rest on Agent declining to catch up.
        if enabled and row.enabled and row.is_spent and _is_own(row, expected):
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
    for row in existing.schedules:
        if _is_own(row, last):
            batch.call("sp_detach_schedule", job_id=JOB, schedule_id=row.id, delete_unused_schedule=True)
    remove_starter(batch, existing)
    batch.call("sp_delete_job", job_id=JOB, delete_unused_schedule=False)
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
    _add_step(batch, len(existing.steps) + 1, step, [step.name])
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
    # Losing its last target costs a job its category.
    if not is_in_category or observe_targets(existing) != job.targets:
        changes["category_name"] = job.category or "[DEFAULT]"
    # msdb refuses any change while the start step is far out.
    start: int = row["start_step_id"]
    if start > len(existing.steps) + 1:
        start = changes["start_step_id"] = 1
    if changes:
        batch.call("sp_update_job", job_id=JOB, **changes)
    return start


def _present_steps(existing: JobRows, job: JobDefinition) -> list[StepDefinition]:
    return [without_ids(step) for step in observe_steps(existing, job)]


def _write_steps(batch: Batch, existing: list[StepDefinition], job: JobDefinition, start: int) -> None:
    """Steps that stay are changed in place, which keeps their logs."""
    names = [step.name for step in job.steps]
    kept = _steps_to_keep(existing, job.steps)
    for position, step in reversed(list(enumerate(existing, start=1))):
        if step.name not in kept:
            batch.doing(f"removing the step '{step.name}'")
            batch.call("sp_delete_jobstep", job_id=JOB, step_id=position)
    for position, step in enumerate(job.steps, start=1):
        if step.name not in kept:
            _add_step(batch, position, step, names)
    # Inserting and deleting steps moves or resets jumps, in ways that differ between versions.
    renumbered = bool(kept) and not (len(kept) == len(existing) == len(names))
    for position, step in enumerate(job.steps, start=1):
        if renumbered or kept.get(step.name, step) != step:
            before = setting_columns(kept.get(step.name, step))
            columns = {key: value for key, value in setting_columns(step).items() if value != before[key]}
            batch.doing(f"step {position} '{step.name}'")
            batch.call("sp_update_jobstep", job_id=JOB, step_id=position, **columns, **jump_columns(step, names))
    if (wanted_start := step_id(job.start_step, names) if job.start_step else 1) != start:
        batch.doing("the start step")
        batch.call("sp_update_job", job_id=JOB, start_step_id=wanted_start)


def _add_step(batch: Batch, position: int, step: StepDefinition, names: list[str]) -> None:
    batch.doing(f"step {position} '{step.name}'")
    columns = {key: value for key, value in (setting_columns(step) | jump_columns(step, names)).items() if value}
    batch.call("sp_add_jobstep", job_id=JOB, step_id=position, step_name=step.name, subsystem=step.subsystem, **columns)


def _steps_to_keep(existing: list[StepDefinition], desired: list[StepDefinition]) -> dict[str, StepDefinition]:
    positions = {step.name: position for position, step in enumerate(desired)}
    kept, reached = {}, -1
    for step in existing:
        if (position := positions.get(step.name, -1)) <= reached:
            continue
        want = desired[position]
        # sp_update_jobstep trims a command's outer spaces, and sp_add_jobstep does not.
        if want.subsystem == step.subsystem and want.sql in (step.sql, want.sql.strip(" ")):
            kept[step.name], reached = step, position
    return kept


def _is_own(row: ScheduleRow, expected: Expected[JobDefinition]) -> bool:
    """Whether we may change or delete an attached schedule: made for this job or taken over with it, and unshared."""
    if row.job_count > 1 or is_shared(row, expected):
        return False
    return row.uid.startswith(PRIVATE_TAG) or row.uid in expected.tracked.memo.get("schedules", ())


def _write_own_schedules(
    batch: Batch, catalog: Jobs, existing: JobRows | None, desired: Expected[JobDefinition]
) -> list[str]:
    entries = [entry for entry in desired.definition.schedule if "shared" not in entry]
    attached = existing.schedules if existing else []
    unshared = [row for row in attached if not is_shared(row, desired)]
    taking_over = not desired.tracked.ids
    editable = [row for row in unshared if _is_own(row, desired) or (taking_over and row.job_count == 1)]
    partners, _ = pair_rows(entries, unshared, editable)
    for row in attached:
        if row not in partners and not _stays_attached(row, desired):
            batch.doing(f"removing the schedule '{row.name}'")
            delete = _is_own(row, desired)
            batch.call("sp_detach_schedule", job_id=JOB, schedule_id=row.id, delete_unused_schedule=delete)
    for entry, partner in zip(entries, partners, strict=True):
        batch.doing(f"the schedule '{entry['name']}'")
        if partner:
            update_row(batch, partner, entry)
        else:
            columns = columns_of(entry, catalog.now)
            batch.call(
                "sp_add_jobschedule", job_id=JOB, name=entry["name"], schedule_uid=new_uid(PRIVATE_TAG), **columns
            )
    return [row.uid for row in editable if row in partners and not row.uid.startswith(PRIVATE_TAG)]


def _shared_families(desired: Expected[JobDefinition]) -> dict[str, str | None]:
    """By key. With `ignoreChanges`, the definition is the server's, and may name schedules that we have no link to."""
    keys = [entry["shared"] for entry in desired.definition.schedule if "shared" in entry]
    return {key: desired.links.get(link_to("schedules", key)) for key in keys}


def _stays_attached(row: ScheduleRow, desired: Expected[JobDefinition]) -> bool:
    families = _shared_families(desired).values()
    return row.family in families or (None in families and is_shared(row, desired))


def _attach_shared_schedules(
    batch: Batch, catalog: Jobs, attached: list[ScheduleRow], desired: Expected[JobDefinition]
) -> None:
    attached_ids = {row.id for row in attached}
    for key, family in _shared_families(desired).items():
        if family is None:
            continue
        activity = f"the shared schedule '{key}'"
        if family not in catalog.families:
            raise DbJobsError(f"{activity} is no longer on the server; run `pulumi up --refresh` to create it again")
        batch.doing(activity)
        for row in catalog.families[family]:
            if row.id not in attached_ids:
                # By uid, which a script knows before the schedule has an id.
                batch.add(
                    "SET @schedule = (SELECT MIN(schedule_id) FROM msdb.dbo.sysschedules_localserver_view"
                    f" WHERE schedule_uid = '{UUID(row.uid)}');"
                )
                batch.call("sp_attach_schedule", job_id=JOB, schedule_id=SCHEDULE)


def _add_targets(batch: Batch, job: JobDefinition, targets: list[str]) -> None:
    """Last, since this is what hands the job to Agent."""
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
