"""Turns a job's spec into its definition, refusing what pg_cron cannot do."""

from functools import lru_cache
from itertools import combinations

from ..core.compare import SUMMARY
from ..core.errors import Refused
from ..core.platform import Fields
from ..core.specs import steps_of
from ..core.validation import Refusals
from ..schedule import describe, recurrence
from .command import body_for, join_steps
from .month_end import exact_lines
from .names import NUMBERED, split_role
from .schedules import from_cron, to_cron
from .specs import Job, JobDefinition, Server, Step, StepDefinition
from .sql_text import statement_that_must_be_alone


def define_job(job: Job, server: Server) -> JobDefinition:
    refusals = Refusals()
    steps = _steps(job, refusals)
    lines = _cron_lines(job, server, refusals)
    if job.targets and job.database:
        refusals.add("give `database` or `targets`, not both; `database: null` clears a default", "targets")
    if job.targets and not job.targets.databases:
        refusals.add("this group is empty, so the job would run nowhere", "targets")
    databases = sorted(set(job.targets.databases)) if job.targets else [job.database or server.database]
    schedule = [entry(line, words, database, enabled) for line, words, enabled in lines for database in databases]
    name, role = split_role(job.server_name)
    if role and job.owner not in (None, role):
        refusals.add(f"the name says that it is {role}'s job; make the two agree", "owner")
    if NUMBERED in name:
        refusals.add(f"cannot hold '{NUMBERED}', which numbers the entries of one job", "name")
    refusals.raise_any()
    return JobDefinition(
        name=job.server_name,
        description=job.description,
        enabled=job.enabled,
        owner=role or job.owner,
        steps=steps,
        schedule=schedule,
    )


def entry(line: str, words: str, database: str, enabled: bool) -> Fields:
    return {SUMMARY: words, "cron": line, "database": database} | ({} if enabled else {"enabled": False})


@lru_cache(maxsize=4096)
def in_words(line: str) -> str:
    try:
        return describe(from_cron(line))
    except Refused as refusal:
        return f"Not understood: {refusal}"


def _steps(job: Job, refusals: Refusals) -> list[StepDefinition]:
    steps = []
    with refusals.at():
        for path, step in steps_of(job, job.steps, Step):
            with refusals.at(*path):
                if step.retries or step.retry_delay:
                    key = "retries" if step.retries else "retryDelay"
                    refusals.add("pg_cron does not retry; leave this out, or schedule the job more often", key)
                steps.append(StepDefinition(name=step.name or "", sql=step.text()))
    key = "steps" if job.steps else "sql"
    if statement := statement_that_must_be_alone(join_steps(steps)):
        refusals.add(
            f"pg_cron runs a job's statements as one transaction, where {statement} fails; give it a job of its own",
            key,
        )
    elif len(steps) > 1 or not job.adopt:
        # An adopted command stays as it is, whatever it holds.
        with refusals.at(key):
            body_for(steps)
    return steps


def _cron_lines(job: Job, server: Server, refusals: Refusals) -> list[tuple[str, str, bool]]:
    """Each line, with its words and whether it is enabled."""
    if not job.schedule:
        refusals.add(
            "pg_cron has no on-demand jobs; give it a schedule, with `enabled: false` if it should not run yet",
            "schedule",
        )
    lines = []
    for index, schedule in enumerate(job.schedule):
        with refusals.at("schedule", index):
            server.check_zone(schedule)
            own = to_cron(schedule)
            if not schedule.cron:
                own = [exact for line in own for exact in exact_lines(line, server.zone)]
            for line in own:
                words = describe(schedule.model_copy(update={"enabled": True})) if len(own) == 1 else in_words(line)
                lines.append((index, line, words, schedule.enabled))
    for (first, line, words, on), (second, other, other_words, other_on) in combinations(lines, 2):
        if first != second and on and other_on and _overlap(line, other):
            refusals.add(
                f"'{words}' and '{other_words}' share run times, at which pg_cron would run the job "
                "twice at once; change one so that they do not meet",
                "schedule",
                second,
            )
            break
    return [each[1:] for each in lines]


def _overlap(line: str, other: str) -> bool:
    return line == other or any(
        first.days & second.days and not set(first.times).isdisjoint(second.times)
        for first in recurrence(from_cron(line)).rules
        for second in recurrence(from_cron(other)).rules
    )
