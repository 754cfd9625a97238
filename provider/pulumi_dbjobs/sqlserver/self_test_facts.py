"""What the SQL Server code takes on trust, as questions that the self-test puts to a server."""

from collections.abc import Callable
from contextlib import closing
from datetime import UTC, datetime, timedelta
from typing import Any

from ..core.odbc import Row, having
from ..schedule import Schedule, runs
from ..self_test import Fact, Scratch, Skipped
from .batch import LOCKED, Batch
from .client import Client, ServerError
from .history import start_of
from .removals import detach
from .self_test_scratch import PROXY, by_hand, facts_of, job, rows_of, with_proxy

_LOCK_TIMED_OUT, _DOOMED = 1222, 3930
_TIME_FOR_AGENT = 10
_FAIL = "RAISERROR('This step is meant to fail.', 16, 1)"
_AS_WE_SAY = "when `dbjobs next` says"


def _succeeds(**changes: Any) -> Callable[[Scratch], str]:
    def ask(scratch: Scratch) -> str:
        scratch.deploy(job(**changes))
        run = scratch.run("job")
        scratch.notes += [part.message for part in run.parts]
        return "yes" if run.outcome == "succeeded" else "no"

    return ask


def _lock_keeps_others_out(scratch: Scratch) -> str:
    scratch.deploy(job())
    rows = rows_of(scratch)
    lock = f"""SET NOCOUNT ON; BEGIN TRANSACTION;
SELECT job_id FROM msdb.dbo.sysjobs_view {LOCKED} WHERE job_id = '{rows.id}';
SELECT name FROM msdb.dbo.sysschedules_localserver_view {LOCKED} WHERE schedule_id = {rows.schedules[0].id};"""
    edits = [f"sp_update_job @job_id = '{rows.id}'", f"sp_update_schedule @schedule_id = {rows.schedules[0].id}"]

    def waits(edit: str) -> bool:
        with closing(Client(scratch.server)) as other:
            try:
                other.query(f"SET XACT_ABORT ON; SET LOCK_TIMEOUT 500; EXEC msdb.dbo.{edit}, @enabled = 0;")
            except ServerError as error:
                if error.number != _LOCK_TIMED_OUT:
                    raise
                return True
        return False

    # Closing rolls the transaction back.
    with closing(Client(scratch.server)) as holder:
        holder.query(lock)
        return "yes" if all(map(waits, edits)) else "no"


def _agents_view(scratch: Scratch) -> Row:
    """The next run in this row comes from Agent's own cache."""
    rows = by_hand(scratch, "sp_help_jobs_in_schedule", schedule_id=rows_of(scratch).schedules[0].id)
    return having("next_run_schedule_id", rows)[0]


def _has_next_run(scratch: Scratch) -> bool:
    return bool(scratch.poll(lambda: _agents_view(scratch)["next_run_schedule_id"], _TIME_FOR_AGENT))


def _keeps_schedule_after(undo: Callable[[Scratch, int], object]) -> Callable[[Scratch], str]:
    def ask(scratch: Scratch) -> str:
        scratch.deploy(job())
        if not _has_next_run(scratch):
            raise Skipped("Agent tells no next run")
        undo(scratch, rows_of(scratch).schedules[0].id)
        # Agent may act on the removal late.
        scratch.poll(lambda: not _agents_view(scratch)["next_run_schedule_id"], 2)
        return "yes" if _has_next_run(scratch) else "no"

    return ask


def _roll_back(scratch: Scratch, schedule_id: int) -> None:
    by_hand(scratch, "sp_detach_schedule", commit=False, job_name=scratch.prefix + "job", schedule_id=schedule_id)


def _fail_as_we_would(scratch: Scratch, schedule_id: int) -> None:
    batch = Batch()
    detach(batch, rows_of(scratch).id, schedule_id)
    batch.add("THROW 50000, N'This batch is meant to fail.', 1;")
    scratch.send(lambda client: client.query(batch.sql, batch.parameters))


def _revoking_dooms(scratch: Scratch) -> str:
    with_proxy(scratch)
    try:
        by_hand(scratch, "sp_revoke_login_from_proxy", proxy_name=scratch.prefix + "proxy", name=PROXY["msdbRoles"])
    except ServerError as error:
        if error.number != _DOOMED:
            raise
        return "yes"
    return "no"


def _run_survives_edits(scratch: Scratch) -> str:
    pause = {"name": "pause", "sql": "WAITFOR DELAY '00:00:10'"}
    scratch.deploy(job(sql=None, steps=[pause, {"name": "last", "sql": "SELECT 1"}]))
    ticket = scratch.operate("job", lambda at, live: at.start(live, None, None)).ticket
    scratch.wait("the run to begin", lambda: any(run.started for run in scratch.running("job")))
    scratch.deploy(job(sql=None, steps=[pause, {"name": "last", "sql": _FAIL}]))

    def outcome() -> str | None:
        run = scratch.operate("job", lambda at, live: at.progress(live, ticket))
        return None if run.outcome == "running" else run.outcome

    ended = scratch.wait("the run to end", outcome)
    if ended not in ("failed", "succeeded"):
        return f"no, it is {ended}"
    scratch.notes.append(f"It used the {'new' if ended == 'failed' else 'old'} command.")
    return "yes"


def _jumps_follow(scratch: Scratch) -> str:
    steps = [{"name": "a", "sql": "SELECT 1", "onFailure": "b"}, {"name": "b", "sql": "SELECT 1"}]
    scratch.deploy(job(sql=None, steps=steps, enabled=False))
    by_hand(scratch, "sp_add_jobstep", job_name=scratch.prefix + "job", step_id=2, step_name="new")
    return "yes" if rows_of(scratch).steps[0]["on_fail_step_id"] == 3 else "no"


def _past_one_off(scratch: Scratch) -> str:
    scratch.deploy(job())
    by_hand(scratch, "sp_update_schedule", schedule_id=rows_of(scratch).schedules[0].id, active_start_date=20200101)
    disabled = scratch.poll(lambda: not rows_of(scratch).schedules[0].enabled, _TIME_FOR_AGENT)
    return "runs it" if scratch.history("job") else "disables it" if disabled else "leaves it"


def _next_run(question: str, timing: Callable[[datetime], dict[str, Any]]) -> Fact:
    """`dbjobs next` calls these runs estimates."""

    def ask(scratch: Scratch) -> str:
        before = facts_of(scratch).local_time
        scratch.deploy(job(schedule=timing(before)))
        if not _has_next_run(scratch) or not (row := _agents_view(scratch))["next_run_date"]:
            raise Skipped("Agent tells no next run")
        schedule, theirs = Schedule.model_validate(timing(before)), start_of(row, UTC, "next_")
        ours = [next(runs(schedule, now.replace(tzinfo=UTC), UTC)) for now in (before, facts_of(scratch).local_time)]
        if theirs in ours:
            return _AS_WE_SAY
        return f"at {theirs:%Y-%m-%d %H:%M}, and not {ours[0]:%Y-%m-%d %H:%M}; asked at {before:%Y-%m-%d %H:%M}"

    return Fact(f"When does Agent next run {question}?", _AS_WE_SAY, ask, either_way=True)


def _day(now: datetime, days_ago: int) -> str:
    return f"{now - timedelta(days=days_ago):%Y-%m-%d}"


def _weekday(now: datetime, days_ago: int) -> str:
    return ("mon", "tue", "wed", "thu", "fri", "sat", "sun")[(now.weekday() - days_ago) % 7]


_NAMED_AFTER_JOB = (
    "IF NOT EXISTS (SELECT 1 FROM msdb.dbo.sysjobs_view"
    f" WHERE APP_NAME() LIKE N'%' + CONVERT(nvarchar(34), CONVERT(binary(16), job_id), 1) + N'%') {_FAIL}"
)
FACTS = [
    Fact("Does our lock keep a hand edit of a job or schedule waiting?", "yes", _lock_keeps_others_out),
    Fact("Does a disabled job run on request?", "yes", _succeeds(enabled=False)),
    Fact("Does a run go on when a later step's command is changed?", "yes", _run_survives_edits),
    Fact("Is a step's session named after its job's id?", "yes", _succeeds(sql=_NAMED_AFTER_JOB), either_way=True),
    Fact("Does a step run with a $(...) in a comment that is no token?", "no", _succeeds(sql="SELECT 1 -- $(Name)")),
    Fact(
        "Does Agent keep a schedule whose removal is rolled back?",
        "no",
        _keeps_schedule_after(_roll_back),
        either_way=True,
    ),
    Fact(
        "Does Agent have the schedule after one of our batches fails?", "yes", _keeps_schedule_after(_fail_as_we_would)
    ),
    Fact("Does revoking a proxy from a role doom a transaction?", "yes", _revoking_dooms, either_way=True),
    Fact("Do jumps follow their steps when one is inserted?", "yes", _jumps_follow, either_way=True),
    Fact("What does Agent do with a one-off whose time has passed?", "disables it", _past_one_off, either_way=True),
    _next_run("day 31, from February", lambda _: {"every": "month", "days": 31, "at": "01:00", "start": "2090-02-01"}),
    _next_run("every 5 days", lambda now: {"every": "5 days", "at": "01:00", "start": _day(now, 2)}),
    _next_run(
        "every 3 weeks",
        lambda now: {"every": "3 weeks", "days": _weekday(now, 10), "at": "01:00", "start": _day(now, 10)},
    ),
    _next_run(
        "every 5 months", lambda now: {"every": "5 months", "days": 1, "at": "01:00", "start": _day(now, 70)[:8] + "01"}
    ),
    _next_run("every 7 hours", lambda now: {"every": "day", "repeat": "7 hours", "start": _day(now, 1)}),
    _next_run(
        "yesterday's window that goes on past midnight",
        lambda now: {"every": "week", "days": _weekday(now, 1), "repeat": "10 minutes", "between": "23:50-23:40"},
    ),
]
