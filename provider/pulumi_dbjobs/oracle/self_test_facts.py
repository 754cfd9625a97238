"""The points of Oracle's behaviour that no source settles, asked of a server."""

from typing import Any

from ..core.errors import DbJobsError
from ..core.operations import Activity
from ..schedule import Schedule, parse_zone, runs
from ..self_test import Fact, Scratch, Skipped
from .attributes import is_true
from .platform import PLATFORM
from .runs import utc
from .schedules import CLOCK_CHANGE
from .self_test_scratch import FAILS, FAR_OFF, call, name_of, need_mail, one_job, row_of, set_by_hand, soon
from .timing import server_time, start_date

_SECONDS_TO_START = 15
_SECONDS_UNTIL_DUE = 60


def _yes_or_no(answer: object) -> str:
    return "yes" if answer else "no"


def _runs_at_its_end(scratch: Scratch) -> str:
    due = soon(scratch)
    day, time = due["once"].split()
    scratch.deploy(
        one_job(schedule={"every": "day", "at": time, "start": day, "end": due["once"], "timezone": due["timezone"]})
    )
    return _yes_or_no(scratch.poll(lambda: scratch.history("job"), _SECONDS_UNTIL_DUE))


def _runs_when_enabled_late(question: str, **timing: Any) -> Fact:
    def ask(scratch: Scratch) -> str:
        scratch.deploy(one_job(schedule=None))
        set_by_hand(scratch, start_date=start_date("2020-01-01 00:00:00 UTC"), **timing)
        call(scratch, "ENABLE", name=name_of(scratch))
        return _yes_or_no(scratch.poll(lambda: scratch.history("job"), _SECONDS_TO_START))

    return Fact(question, "yes", ask, either_way=True)


def _stores_past_dates(scratch: Scratch) -> str:
    try:
        scratch.deploy(one_job(schedule={"once": "2020-01-01 12:00", "timezone": FAR_OFF["timezone"]}))
    except DbJobsError as error:
        return f"no: {error}"
    return "yes"


def _mail_adds_events(scratch: Scratch) -> str:
    need_mail(scratch)
    scratch.deploy(one_job())
    mail = {"recipients": "a@example.invalid", "events": "JOB_FAILED"}
    call(scratch, "ADD_JOB_EMAIL_NOTIFICATION", job_name=name_of(scratch), **mail)
    return _yes_or_no(row_of(scratch)["raise_events"])


def _default_texts(scratch: Scratch) -> str:
    _mail_adds_events(scratch)
    notify = scratch.operate("job", lambda _, job: PLATFORM.kind("Job").observe(job.found, job.expected).notify)
    return _yes_or_no(not (notify.subject or notify.body or notify.sender))


def _stays_broken(scratch: Scratch) -> str:
    scratch.deploy(one_job(sql=FAILS, maxFailures=1))
    scratch.run("job")
    scratch.wait("the job to break", lambda: row_of(scratch)["state"] == "BROKEN")
    set_by_hand(scratch, job_priority=1)
    return _yes_or_no(row_of(scratch)["state"] == "BROKEN")


def _fills_in_start(scratch: Scratch) -> str:
    scratch.deploy(one_job(schedule=None))
    set_by_hand(scratch, repeat_interval="FREQ=YEARLY;BYDATE=0229;BYHOUR=2;BYMINUTE=0;BYSECOND=0")
    call(scratch, "ENABLE", name=name_of(scratch))
    return _yes_or_no(row_of(scratch)["start_date"])


def _restartable_sets_both(scratch: Scratch) -> str:
    scratch.deploy(one_job(restartable=True))
    row = row_of(scratch)
    return _yes_or_no(is_true(row["restart_on_failure"]) and is_true(row["restart_on_recovery"]))


def _zeroes_the_count(question: str, assumed: str, *calls: tuple[str, dict[str, Any]]) -> Fact:
    def ask(scratch: Scratch) -> str:
        scratch.deploy(one_job(maxRuns=9))
        scratch.run("job")
        scratch.wait("the run to be counted", lambda: row_of(scratch)["run_count"])
        for procedure, arguments in calls:
            call(scratch, procedure, name=name_of(scratch), **arguments)
        return _yes_or_no(not row_of(scratch)["run_count"])

    return Fact(question, assumed, ask)


def _last_comment_fails(scratch: Scratch) -> str:
    scratch.deploy(one_job())
    set_by_hand(scratch, job_action="NULL; -- last")
    return _yes_or_no(scratch.run("job").outcome == "failed")


def _first_run(what: str, **timing: str) -> Fact:
    def ask(scratch: Scratch) -> str:
        schedule = {"start": "2090-01-04", "timezone": FAR_OFF["timezone"]} | timing
        scratch.deploy(one_job(schedule=schedule))
        activity: Activity = scratch.operate("job", lambda operations, job: operations.activity([job])[0])
        if activity.next_run is None:
            raise Skipped("the server shows no next run")
        now = utc(scratch.send(server_time))
        ours = next(runs(Schedule.of(**schedule), now, parse_zone(schedule["timezone"]), CLOCK_CHANGE))
        return "yes" if activity.next_run.timestamp() == ours.timestamp() else f"no: {activity.next_run}, not {ours}"

    return Fact(f"Does {what} first run when `dbjobs next` says?", "yes", ask)


FACTS = [
    Fact("Does a run at a schedule's very end happen?", "yes", _runs_at_its_end),
    _runs_when_enabled_late("Does a past one-off run when enabled?"),
    _runs_when_enabled_late("Does an expression run when enabled after its start?", repeat_interval="SYSDATE + 9999"),
    Fact("Is a calendar stored whose dates have all passed?", "yes", _stores_past_dates),
    Fact("Does e-mail add to raise_events?", "yes", _mail_adds_events, either_way=True),
    Fact("Are the default texts of e-mail those that we know?", "yes", _default_texts, either_way=True),
    Fact("Does an edit keep a job's state BROKEN?", "yes", _stays_broken, either_way=True),
    Fact("Is a missing start date filled in?", "no", _fills_in_start, either_way=True),
    Fact("Does restartable set the two newer flags?", "no", _restartable_sets_both, either_way=True),
    _zeroes_the_count("Does enabling zero a job's counts?", "yes", ("DISABLE", {"force": True}), ("ENABLE", {})),
    _zeroes_the_count(
        "Does a new comment zero them?", "no", ("SET_ATTRIBUTE", {"attribute": "comments", "value": "x"})
    ),
    Fact("Does PL/SQL fail that ends in a -- comment?", "yes", _last_comment_fails, either_way=True),
    _first_run("every 2 weeks", every="2 weeks", days="mon", at="02:00"),
    _first_run("a time that the clocks skip", every="day", at="02:30", start="2037-03-29"),
    _first_run(
        "BYSETPOS", calendar="FREQ=MONTHLY;BYDAY=MON,TUE,WED,THU,FRI;BYHOUR=2;BYMINUTE=0;BYSECOND=0;BYSETPOS=-1"
    ),
    _first_run("BYWEEKNO", calendar="FREQ=YEARLY;BYWEEKNO=5;BYDAY=MON;BYHOUR=2;BYMINUTE=0;BYSECOND=0"),
    _first_run(
        "a long BYTIME", calendar=f"FREQ=DAILY;BYTIME={','.join(f'{hour:02}{hour + 7:02}00' for hour in range(1, 24))}"
    ),
]
