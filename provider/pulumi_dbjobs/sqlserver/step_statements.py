"""The calls that bring a job's steps from what they are to what they should be. Pure."""

from collections.abc import Mapping

from .batch import JOB, Batch, Composed
from .catalog import JobRows
from .conditions import with_generated_steps, without_ids
from .marking import MARK_STEP
from .observe import observe_steps, observe_targets
from .specs import LOCAL, JobDefinition, StepDefinition
from .steps import jump_columns, setting_columns, step_id


def disturbs_a_run(existing: JobRows, job: JobDefinition) -> bool:
    """Whether the job leaves this server's Agent, or a step loses its number.

    Agent may look each next step up by its number, and would then skip or repeat one.
    """
    if LOCAL not in job.targets:
        return LOCAL in observe_targets(existing)
    job = with_generated_steps(job)
    present = [step for step in present_steps(existing, job) if step.name != MARK_STEP]
    in_place = [step.name for step in job.steps[: len(present)]]
    return len(in_place) < len(present) or list(_steps_to_keep(present, job.steps)) != in_place


def present_steps(existing: JobRows, job: JobDefinition) -> list[StepDefinition]:
    return [without_ids(step) for step in observe_steps(existing, job)]


def write_steps(
    batch: Batch, existing: list[StepDefinition], job: JobDefinition, start: int, generated: Mapping[str, Composed]
) -> None:
    """Steps that stay are changed in place, which keeps their logs. `generated` has those commands with their ids."""
    names = [step.name for step in job.steps]
    kept = _steps_to_keep(existing, job.steps)
    for position, step in reversed(list(enumerate(existing, start=1))):
        if step.name not in kept:
            batch.doing(f"removing the step '{step.name}'")
            batch.call("sp_delete_jobstep", job_id=JOB, step_id=position)
    for position, step in enumerate(job.steps, start=1):
        if step.name not in kept:
            add_step(batch, position, step, names, generated.get(step.name))
    # Inserting and deleting steps moves or resets jumps, in ways that differ between versions.
    renumbered = bool(kept) and not (len(kept) == len(existing) == len(names))
    for position, step in enumerate(job.steps, start=1):
        if renumbered or kept.get(step.name, step) != step:
            before = setting_columns(kept.get(step.name, step))
            columns = {key: value for key, value in setting_columns(step).items() if value != before[key]}
            if "command" in columns:
                columns["command"] = generated.get(step.name, columns["command"])
            batch.doing(f"step {position} '{step.name}'")
            batch.call("sp_update_jobstep", job_id=JOB, step_id=position, **columns, **jump_columns(step, names))
    if (wanted_start := step_id(job.start_step, names) if job.start_step else 1) != start:
        batch.doing("the start step")
        batch.call("sp_update_job", job_id=JOB, start_step_id=wanted_start)


def add_step(
    batch: Batch, position: int, step: StepDefinition, names: list[str], command: Composed | None = None
) -> None:
    batch.doing(f"step {position} '{step.name}'")
    columns = {key: value for key, value in (setting_columns(step) | jump_columns(step, names)).items() if value}
    columns |= {"command": command} if command else {}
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
