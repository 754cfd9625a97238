"""`primaryOnly` and `after` as steps in front of the user's own, and back again. Pure."""

from typing import Any

from ..core.errors import Refused
from ..core.validation import Refusals
from ..schedule.intervals import parse_duration
from .catalog import JobRows
from .generated import (
    NO_ID,
    PRIMARY_STEP,
    RESERVED,
    START_STEP,
    WAIT_STEP,
    around_ids,
    declared_in,
    ids_in,
    primary_command,
    start_command,
    wait_command,
)
from .limits import MAX_INT, NAME_LENGTH, check_length
from .released import as_today
from .specs import USUAL_WAIT, Job, JobDefinition, StepDefinition
from .steps import GO_TO

STARTER = "starter job"


def define_conditions(job: Job, refusals: Refusals) -> dict[str, Any]:
    for key, name in [("primaryOnly", job.primary_only), *(("after", name) for name in job.after)]:
        with refusals.at(key):
            check_length(name, NAME_LENGTH)
    for index, step in enumerate(job.steps):
        if (step.name or "").lower().startswith(RESERVED):
            refusals.add(
                f"names that begin with '{RESERVED}' are for generated steps; rename it", "steps", index, "name"
            )
    if job.after and job.targets:
        refusals.add("a job on target servers cannot follow others; deploy it to each with `server`", "after")
    waits = bool(job.after and job.schedule)
    if job.wait_for is not None and not waits:
        refusals.add("is for a job with both `after` and a `schedule`; leave it out", "waitFor")
    if job.wait_for and job.wait_for.total_seconds() > MAX_INT:
        refusals.add("is too long", "waitFor")
    wait_for = USUAL_WAIT if job.wait_for is None else job.wait_for
    return {"primary_only": job.primary_only, "after": sorted(set(job.after)), "wait_for": wait_for if waits else None}


def has_starter(job: JobDefinition) -> bool:
    return bool(job.after) and job.wait_for is None


def starter_step(after: list[str]) -> StepDefinition:
    return _step(START_STEP, start_command(after))


def with_generated_steps(job: JobDefinition) -> JobDefinition:
    """The job as msdb holds it, with `NO_ID` for itself and for each job that it follows."""
    steps = [_step(PRIMARY_STEP, primary_command(job.primary_only))] if job.primary_only else []
    if job.after and job.wait_for is not None:
        steps.append(_step(WAIT_STEP, wait_command(job.after, job.wait_for)))
    if not steps:
        return job
    if job.start_step:
        steps[-1] = steps[-1].model_copy(update={"on_success": GO_TO + job.start_step})
    return job.model_copy(update={"steps": [*steps, *job.steps], "start_step": None})


def without_generated_steps(native: JobDefinition, rows: JobRows) -> JobDefinition:
    """Each generated command says what it was made from. It is intact if making it again gives the same."""
    generated = [step for step in native.steps if step.name.startswith(RESERVED)]
    own = [step for step in native.steps if step not in generated]
    commands = [step.sql for step in generated]
    commands += [row["command"] or "" for row in rows.starter.steps] if rows.starter else []
    if not commands and not rows.starter:
        return native
    start = native.start_step
    if generated:
        onward = generated[-1].on_success or ""
        start = onward.removeprefix(GO_TO) if onward.startswith(GO_TO) else None
    job = native.model_copy(update={"steps": own, "start_step": start, **_declared(commands)})
    tampered = []
    again = with_generated_steps(job)
    if (again.steps, again.start_step) != ([without_ids(step) for step in native.steps], native.start_step):
        tampered.append("generated steps")
    if has_starter(job) != bool(rows.starter):
        tampered.append(STARTER)
    return job.model_copy(update={"tampered": tampered})


def without_ids(step: StepDefinition) -> StepDefinition:
    """A generated step as `with_generated_steps` has it, if nobody has changed it."""
    if not step.name.startswith(RESERVED):
        return step
    return step.model_copy(update={"sql": as_today(NO_ID.join(around_ids(step.sql)))})


def followed_ids(rows: JobRows) -> dict[str, str]:
    """The jobs that it follows, by the names that they had when it was written."""
    for row in [*rows.steps, *(rows.starter.steps if rows.starter else [])]:
        if row["step_name"] in (WAIT_STEP, START_STEP):
            command = row["command"] or ""
            names = _declared([command]).get("after", [])
            return dict(zip(names, ids_in(command)[-len(names) :], strict=False))
    return {}


def _step(name: str, command: str) -> StepDefinition:
    return StepDefinition(name=name, sql=command, database="msdb")


def _declared(commands: list[str]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for command in commands:
        match declared_in(command):
            case {"primaryOnly": str(database)}:
                found["primary_only"] = database
            case {"after": list(names), **rest} if "after" not in found:
                try:
                    wait_for = parse_duration(rest["waitFor"]) if rest else None
                except (KeyError, Refused):
                    continue
                found |= {"after": [str(name) for name in names], "wait_for": wait_for}
    return found
