"""What the self-test asks Azure, of the points that docs/azure.md lists as unconfirmed."""

from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial

from ..core.errors import DbJobsError
from ..core.platform import Fields
from ..schedule.intervals import DAY
from ..self_test import Fact, Scratch, Skipped
from .client import Client
from .runs import created
from .self_test_jobs import LOGIN, QUICK, SELECT, SLOW, has_identity, job_files, set_schedule, start
from .timing import Timing, interval_of
from .wire import read_steps, step_body

_DAILY = interval_of(DAY)
_SECONDS_FOR_A_RUN = 90
_SECONDS_FOR_ANOTHER = 30


def _runs_after(scratch: Scratch, schedule: Fields, earlier: int = 0) -> list[Fields]:
    """All of the job's runs, once the scheduler has had time for this schedule."""

    def more_than(count: int) -> list[Fields]:
        runs: list[Fields] = scratch.send(lambda client: list(client.executions(scratch.prefix + "job")))
        return runs if len(runs) > count else []

    set_schedule(scratch, "job", schedule)
    scratch.poll(partial(more_than, earlier), _SECONDS_FOR_ANOTHER if earlier else _SECONDS_FOR_A_RUN)
    return more_than(0)


def _with_a_job(scratch: Scratch) -> datetime:
    """Returns Azure's time."""
    scratch.deploy(job_files(scratch, job=QUICK))
    now: datetime = scratch.send(lambda client: client.now)
    return now.replace(microsecond=0)


def _overdue(timing: Callable[[datetime], Timing], scratch: Scratch) -> str:
    due = _with_a_job(scratch) - timedelta(minutes=5)
    if not _runs_after(scratch, timing(due).wire(enabled=True)):
        return "never"
    return "more than once" if scratch.poll(lambda: scratch.history("job")[1:], _SECONDS_FOR_ANOTHER) else "once"


def _enabled_again(scratch: Scratch) -> str:
    schedule = Timing(_with_a_job(scratch) - timedelta(minutes=5)).wire(enabled=True)
    if not _runs_after(scratch, schedule):
        return "it never ran"
    scratch.wait("the run to end", lambda: not scratch.running("job"))
    return "yes" if len(_runs_after(scratch, schedule, earlier=1)) > 1 else "no"


def _on_the_end(scratch: Scratch) -> str:
    schedule = Timing(_with_a_job(scratch) + timedelta(seconds=15), _DAILY).wire(enabled=True)
    return "yes" if _runs_after(scratch, schedule | {"endTime": schedule["startTime"]}) else "no"


def _on_the_second(scratch: Scratch) -> str:
    due = (_with_a_job(scratch) + timedelta(seconds=30)).replace(second=45)
    if not (runs := _runs_after(scratch, Timing(due, _DAILY).wire(enabled=True))):
        raise DbJobsError("the scheduler did not start the job")
    scratch.notes.append(f"it began {(created(runs[0]) - due).total_seconds():.0f} seconds after its start")
    return "yes" if created(runs[0]) < due else "no"


def _respells_intervals(scratch: Scratch) -> str:
    _with_a_job(scratch)
    sent = ("PT90M", "PT36H", "P10D", "P2W", "P12M")
    stored = [set_schedule(scratch, "job", {"type": "Recurring", "interval": each})["interval"] for each in sent]
    return ", ".join(f"{one} as {other}" for one, other in zip(sent, stored, strict=True) if one != other) or "no"


def _ignores_case(scratch: Scratch) -> str:
    _with_a_job(scratch)
    return "yes" if scratch.send(lambda client: client.get("jobs", scratch.prefix + "JOB")) else "no"


def _is_allowed(scratch: Scratch, request: Callable[[Client], object]) -> str:
    try:
        scratch.send(request)
    except DbJobsError as error:
        scratch.notes.append(str(error))
        return "no"
    return "yes"


def _deletes_a_running_job(scratch: Scratch) -> str:
    scratch.deploy(job_files(scratch, slow=SLOW))
    start(scratch, "slow")
    return _is_allowed(scratch, lambda client: client.delete("jobs", scratch.prefix + "slow"))


def _deletes_a_missing_step(scratch: Scratch) -> str:
    _with_a_job(scratch)
    return _is_allowed(scratch, lambda client: client.delete("job_steps", scratch.prefix + "job", "missing"))


def _with_a_credential(scratch: Scratch) -> None:
    try:
        scratch.deploy({"credentials": {"login": LOGIN}, **job_files(scratch, job=QUICK | {"credential": "login"})})
    except DbJobsError as error:
        if has_identity(scratch):
            raise Skipped(f"it takes an agent without a managed identity: {error}") from None
        raise


def _deletes_a_used_credential(scratch: Scratch) -> str:
    _with_a_credential(scratch)
    return _is_allowed(scratch, lambda client: client.delete("job_credentials", scratch.prefix + "login"))


def _clears_a_credential(scratch: Scratch) -> str:
    _with_a_credential(scratch)
    name = scratch.prefix + "job"
    (step,) = read_steps(scratch.send(lambda client: client.steps(name)))
    body = step_body(step.model_copy(update={"credential": None}), 1, scratch.server.agent)
    _is_allowed(scratch, lambda client: client.put("job_steps", name, step.name, properties=body))
    return "no" if read_steps(scratch.send(lambda client: client.steps(name)))[0].credential else "yes"


def _timeout_counts_from(scratch: Scratch) -> str:
    """The one check that needs SQL to run. The job database is the only one that we know of."""
    needed = "it takes a managed identity that has a user in the job database"
    if not has_identity(scratch):
        raise Skipped(needed)
    member = {"server": scratch.server.sql_host, "database": scratch.send(lambda client: client.job_database())}
    steps = [{"sql": "WAITFOR DELAY '00:01'"}, SELECT | {"timeout": "50 seconds"}]
    jobs = {"sign_in": QUICK | {"targets": "own"}, "timed": {"steps": steps, "targets": "own"}}
    scratch.deploy({"targetGroups": {"own": {"include": [member]}}, "jobs": jobs})
    if scratch.run("sign_in").outcome != "succeeded":
        raise Skipped(needed)
    run = scratch.run("timed")
    lifecycle = scratch.send(lambda client: client.execution(scratch.prefix + "timed", run.id))["properties"][
        "lifecycle"
    ]
    return {"Succeeded": "the step's start", "TimedOut": "the job's start"}.get(lifecycle, f"unclear: {run.message}")


FACTS = [
    Fact("Does Azure match names in any case?", "yes", _ignores_case),
    Fact("How often does an overdue run happen?", "once", partial(_overdue, lambda due: Timing(due, _DAILY))),
    Fact("How often does an overdue one-off happen?", "once", partial(_overdue, Timing)),
    Fact(
        "How often does an overdue run happen after the schedule's end?",
        "once",
        partial(_overdue, lambda due: Timing(due, _DAILY, due)),
    ),
    Fact("Does a one-off that is enabled again run again?", "no", _enabled_again, either_way=True),
    Fact("Does a run exactly on the end happen?", "yes", _on_the_end, either_way=True),
    Fact("Does a run begin before the second of its start?", "no", _on_the_second, either_way=True),
    Fact("Does Azure respell intervals?", "no", _respells_intervals, either_way=True),
    Fact("Can a running job be deleted?", "no", _deletes_a_running_job, either_way=True),
    Fact("Can a credential in use be deleted?", "yes", _deletes_a_used_credential, either_way=True),
    Fact("Does deleting a missing step succeed?", "yes", _deletes_a_missing_step, either_way=True),
    Fact("Can a step's credential be cleared?", "no", _clears_a_credential, either_way=True),
    Fact("What does a step's timeout count from?", "the step's start", _timeout_counts_from, either_way=True),
]
