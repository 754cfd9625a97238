"""The checks of the full self-test that only real runs can settle."""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

from ..core.errors import DbJobsError
from ..core.operations import Run
from ..schedule.wording import WEEKDAY_NAMES
from ..self_test import Check, Fact, Files, Scratch, Skipped, Trial, expect
from .catalog import CLOCK

FAR_OFF: dict[str, object] = {"once": "2078-01-01 12:00"}
FAILING = "select 1 / 0"
SLOW = "waitfor delay '00:03:00'"

_MINUTE = timedelta(minutes=1)
_TIME_TO_DEPLOY = timedelta(seconds=15)
_TIME_TO_START = timedelta(seconds=70)
_LONGEST_WAIT_SECONDS = 300


def job(**changes: object) -> Files:
    return {"jobs": {"job": {"sql": "select 1", "schedule": FAR_OFF} | changes}}


def next_minute(scratch: Scratch) -> datetime:
    return (_now(scratch) + _TIME_TO_DEPLOY + _MINUTE).replace(second=0, microsecond=0)


def once_at(moment: datetime) -> dict[str, str]:
    return {"once": f"{moment:%Y-%m-%d %H:%M}"}


def _now(scratch: Scratch) -> datetime:
    now: datetime = scratch.send(lambda client: client.query(CLOCK))[0]["local_time"]
    return now


def _runs_by(scratch: Scratch, moment: datetime, key: str = "job") -> int:
    """How many it has had, once any that was due by then has had time to start."""
    if not scratch.poll(lambda: _now(scratch) > moment + _TIME_TO_START, _LONGEST_WAIT_SECONDS):
        raise DbJobsError("the server's clock does not advance")
    return len(scratch.history(key))


def _on_their_days(scratch: Scratch) -> None:
    due = next_minute(scratch)
    schedules = {}
    for when, day in (("today", due), ("later", due + timedelta(days=2))):
        schedules[f"weekly-{when}"] = {"every": "week", "days": WEEKDAY_NAMES[day.weekday()][:3].lower()}
        schedules[f"monthly-{when}"] = {"every": "month", "days": str(day.day)}
    at = {"at": f"{due:%H:%M}"}
    scratch.deploy({"jobs": {key: {"sql": "select 1", "schedule": each | at} for key, each in schedules.items()}})
    for key in schedules:
        expect(f"the number of runs of {key}", _runs_by(scratch, due, key), int(key.endswith("today")))


def _runs_on(question: str, assumed: str, schedule: Callable[[datetime], dict[str, Any]], beyond: int = 0) -> Fact:
    """Whether a job has more runs than `beyond`, by that many minutes after the next."""

    def ask(scratch: Scratch) -> str:
        due = next_minute(scratch)
        scratch.deploy(job(schedule=schedule(due)))
        return "yes" if _runs_by(scratch, due + beyond * _MINUTE) > beyond else "no"

    return Fact(question, assumed, ask, either_way=True)


def _open_window(due: datetime) -> dict[str, str]:
    opens, closes = due - 5 * _MINUTE, due + 10 * _MINUTE
    if opens.date() != closes.date():
        raise Skipped("it is too near midnight for a window")
    return {"every": "10 minutes", "between": f"{opens:%H:%M}-{closes:%H:%M}"}


def _in_a_database(scratch: Scratch) -> None:
    scratch.deploy(job(database="tempdb", sql=f"if db_name() != 'tempdb' {FAILING}"))
    expect("the outcome", scratch.run("job").outcome, "succeeded")


def _exit_code(scratch: Scratch) -> str:
    scratch.deploy(job())
    run = scratch.run("job")
    expect("the outcome", run.outcome, "succeeded")
    return "0" if run.message else "1"


def _while_disabled(scratch: Scratch) -> str:
    scratch.deploy(job())
    scratch.deploy(job(enabled=False))
    try:
        return "yes" if scratch.run("job").outcome == "succeeded" else "no"
    except DbJobsError as error:
        return f"no: {error}"


def _start_slow(scratch: Scratch, **changes: object) -> Run:
    scratch.deploy(job(sql=SLOW, **changes))
    scratch.operate("job", lambda operations, live: operations.start(live, None, None))
    return scratch.wait("the run to begin", lambda: next((run for run in scratch.running("job") if run.started), None))


def _edit_under_a_run(scratch: Scratch) -> str:
    run, answer = _start_slow(scratch), "yes"
    try:
        scratch.deploy(job(sql="select 2", schedule={"once": "2078-01-02 12:00"}))
    except DbJobsError as error:
        answer = f"no: {error}"
    runs = [(each.id, each.outcome) for each in scratch.history("job")]
    expect("the runs after the edit", runs, [(run.id, "running")])
    return answer


def _time_out(scratch: Scratch) -> None:
    _start_slow(scratch, timeout="1 minute")
    scratch.poll(lambda: not scratch.running("job"), _LONGEST_WAIT_SECONDS)
    run = scratch.history("job")[0]
    expect("how the run ended", (run.outcome, run.message), ("failed", "It timed out."))
    expect("whether it had its minute", (run.duration or timedelta()) > _MINUTE * 0.9, True)


RUN_CHECKS: list[Check] = [
    Trial("Run on the days that were sent, and on no others", _on_their_days),
    Trial("Run a job in a database, after a `go`", _in_a_database),
    Fact("May a running job be edited?", "yes", _edit_under_a_run, either_way=True),
    Trial("End a run after a timeout of one minute", _time_out),
    Fact("Which exit code has a job that sets none?", "1", _exit_code, either_way=True),
    Fact("Does a disabled job run on request?", "yes", _while_disabled, either_way=True),
    _runs_on("Does a job start at once within an open window?", "no", _open_window),
    _runs_on(
        "Does a job run on the day of `end`?",
        "yes",
        lambda due: {"every": "day", "at": f"{due:%H:%M}", "end": f"{due:%Y-%m-%d}"},
    ),
    _runs_on(
        "Does a repeat run at its window's end?",
        "yes",
        lambda due: {"every": "minute", "between": f"{due:%H:%M}-{due + _MINUTE:%H:%M}"},
        beyond=1,
    ),
]
