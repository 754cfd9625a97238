"""The Agent service, as far as it runs jobs on request. Steps succeed unexecuted unless it is given
`run_step`, and schedules start nothing.

It has no thread: whoever next takes msdb's lock first lets it catch up with the clock.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta

from ...tds.datatypes import Variant
from ..tsql.values import INT
from .agent import date_number

FAILED, SUCCEEDED, RETRY, CANCELLED = 0, 1, 2, 3
QUIT_WITH_SUCCESS, QUIT_WITH_FAILURE, NEXT_STEP = 1, 2, 3
MOMENT = timedelta(milliseconds=50)
MOST_ROWS, MOST_ROWS_PER_JOB = 1000, 100
MOST_STEPS_AT_ONCE = 200  # Jumps can form a loop.
OUTCOME_WORDS = {FAILED: "failed", SUCCEEDED: "succeeded", CANCELLED: "was stopped"}


@dataclass(frozen=True)
class Behaviour:
    """What a job's steps do in place of succeeding: one named step, or all of them."""

    error: str | None = None  # Without one, the step never ends
    step_name: str | None = None


@dataclass
class Execution:
    job: dict
    step_id: int
    behaviour: Behaviour | None
    due: datetime
    started: datetime | None = None
    step_started: datetime | None = None
    retries: int = 0
    runner: object = None

    @property
    def is_busy(self):
        if self.runner:
            return self.runner.is_busy or self.runner.errors is not None
        return self.due != datetime.max


def clock_number(duration):
    minutes, seconds = divmod(int(duration.total_seconds()), 60)
    return minutes // 60 * 10000 + minutes % 60 * 100 + seconds


def _as_last_run(history_row):
    return {f"last_{name}": history_row[name] for name in ("run_date", "run_time", "run_duration")}


class Service:
    def __init__(self, msdb, server_name):
        self.is_running = False
        self.behaviours = {}
        self.executions = {}
        self.run_step = None
        self.limits_history = True
        self.forgotten = set()
        """What Agent was told is gone. What a rollback does to its cache is unconfirmed; here, nothing."""
        self._msdb = msdb
        self._server_name = server_name
        self._session_id = None
        self._switch = msdb.configurations.insert(name="Agent XPs", value_in_use=Variant(INT, 0))

    def start(self):
        msdb = self._msdb
        self.stop()
        self.forgotten.clear()
        self.is_running = True
        self._session_id = msdb.syssessions.insert(agent_start_date=msdb.now())["session_id"]
        msdb.configurations.update(self._switch, value_in_use=Variant(INT, 1))
        msdb.dm_exec_sessions.insert(session_id=50, program_name="SQLAgent - Generic Refresher")
        for target in msdb.sysjobservers.find(server_id=0):
            self.notice_job(target["job_id"])

    def stop(self):
        """Runs under way get no outcome, and their activity rows stay open."""
        msdb = self._msdb
        self.is_running = False
        self.executions.clear()
        msdb.configurations.update(self._switch, value_in_use=Variant(INT, 0))
        msdb.dm_exec_sessions.delete(msdb.dm_exec_sessions.find())

    def forget(self, *what):
        self.forgotten.add(what)

    def read_again(self, *what):
        self.forgotten = {each for each in self.forgotten if each[: len(what)] != what}

    def cached_schedules(self, job):
        job_id, msdb = job["job_id"], self._msdb
        if not self.is_running or not job["enabled"] or ("job", job_id) in self.forgotten:
            return []
        attached = [link["schedule_id"] for link in msdb.sysjobschedules.find(job_id=job_id)]
        known = [each for each in attached if ("schedule", each, job_id) not in self.forgotten]
        return [each for each in known if msdb.sysschedules.first(schedule_id=each)["enabled"]]

    def notice_job(self, job_id):
        self.read_again("job", job_id)
        if self.is_running and not self._activity(job_id):
            self._msdb.sysjobactivity.insert(session_id=self._session_id, job_id=job_id)

    def request(self, job, step_id):
        now, activity = self._msdb.now(), self._activity(job["job_id"])
        blank = {name: None for name in activity if name not in ("session_id", "job_id")}
        request = {"run_requested_date": now.replace(microsecond=0), "run_requested_source": "4"}
        self._msdb.sysjobactivity.update(activity, **blank | request)
        self.executions[job["job_id"]] = Execution(job, step_id, self.behaviours.get(job["name"]), now + MOMENT)

    def cancel(self, job):
        execution, now = self.executions[job["job_id"]], self._msdb.now()
        if execution.started and (step := self._step(execution)):
            self.log(job, step, CANCELLED, execution.step_started, now, "The simulated step was cancelled.")
        self._finish(execution, CANCELLED, now)

    def catch_up(self):
        for job_id, execution in list(self.executions.items()):
            if not self._msdb.sysjobs.find(job_id=job_id):
                del self.executions[job_id]
            for _ in range(MOST_STEPS_AT_ONCE):
                if job_id not in self.executions or execution.due > self._msdb.now():
                    break
                if execution.runner and execution.runner.errors is None:
                    break
                self._advance(execution)

    def log(self, job, step, status, started, ended, message, retries=0):
        """Writes the history row of a step, or with None that of the whole run."""
        return self._msdb.sysjobhistory.insert(
            job_id=job["job_id"],
            step_id=step["step_id"] if step else 0,
            step_name=step["step_name"] if step else "(Job outcome)",
            message=message,
            run_status=status,
            run_date=date_number(started),
            run_time=int(f"{started:%H%M%S}"),
            run_duration=clock_number(ended - started),
            retries_attempted=retries,
            server=self._server_name,
        )

    def log_outcome(self, job, status, started, ended):
        msdb = self._msdb
        row = self.log(job, None, status, started, ended, f"The job {OUTCOME_WORDS[status]}. The run was simulated.")
        last = _as_last_run(row)
        for target in msdb.sysjobservers.find(job_id=job["job_id"], server_id=0):
            msdb.sysjobservers.update(target, last_run_outcome=status, last_outcome_message=row["message"], **last)
        if self.limits_history:
            msdb.sysjobhistory.delete(msdb.sysjobhistory.find(job_id=job["job_id"])[:-MOST_ROWS_PER_JOB])
            msdb.sysjobhistory.delete(msdb.sysjobhistory.find()[:-MOST_ROWS])
        return row

    def _activity(self, job_id):
        return self._msdb.sysjobactivity.first(job_id=job_id, session_id=self._session_id)

    def _step(self, execution):
        return self._msdb.sysjobsteps.first(job_id=execution.job["job_id"], step_id=execution.step_id)

    def _advance(self, execution):
        now, step, behaviour = execution.due, self._step(execution), execution.behaviour
        if execution.started is None:
            execution.started = now
            activity = self._activity(execution.job["job_id"])
            self._msdb.sysjobactivity.update(activity, start_execution_date=now.replace(microsecond=0))
            self._go_to(execution, execution.step_id, now)
        elif step is None:
            self._finish(execution, FAILED, now)
        elif behaviour is None or behaviour.step_name not in (None, step["step_name"]):
            self._execute(execution, step)
        elif behaviour.error is None:
            execution.due = datetime.max
        else:
            self._fail_step(execution, step, f"Simulated error: {behaviour.error}.")

    def _execute(self, execution, step):
        job = execution.job
        if not self.run_step or step["subsystem"].upper() != "TSQL":
            self._end_step(execution, step, SUCCEEDED, "The step was simulated, not executed. The step succeeded.")
        elif execution.runner is None:
            execution.runner = self.run_step(job, step, lambda: self.executions.get(job["job_id"]) is not execution)
        else:
            errors, execution.runner, execution.due = execution.runner.errors, None, self._msdb.now()
            if errors:
                self._fail_step(execution, step, " ".join(errors))
            else:
                self._end_step(execution, step, SUCCEEDED, "The step succeeded.")

    def _fail_step(self, execution, step, error):
        status = RETRY if execution.retries < step["retry_attempts"] else FAILED
        self._end_step(execution, step, status, f"{error} The step failed.")

    def _end_step(self, execution, step, status, message):
        msdb, now = self._msdb, execution.due
        row = self.log(execution.job, step, status, execution.step_started, now, message, execution.retries)
        msdb.sysjobsteps.update(step, last_run_outcome=status, **_as_last_run(row))
        self._log_to_table(step, f"Simulated output of {step['step_name']}\n", now)
        if status == RETRY:
            execution.retries += 1
            execution.due = now + timedelta(minutes=step["retry_interval"]) + MOMENT
            return
        msdb.sysjobactivity.update(
            self._activity(step["job_id"]),
            last_executed_step_id=step["step_id"],
            last_executed_step_date=execution.step_started.replace(microsecond=0),
        )
        prefix = "on_success" if status == SUCCEEDED else "on_fail"
        action = step[f"{prefix}_action"]
        if action in (QUIT_WITH_SUCCESS, QUIT_WITH_FAILURE):
            self._finish(execution, SUCCEEDED if action == QUIT_WITH_SUCCESS else FAILED, now)
        else:
            self._go_to(execution, step["step_id"] + 1 if action == NEXT_STEP else step[f"{prefix}_step_id"], now)

    def _log_to_table(self, step, text, now):
        overwrites, appends = step["flags"] & 8, step["flags"] & 16
        if overwrites or appends:
            logs = self._msdb.sysjobstepslogs
            row = logs.first(step_uid=step["step_uid"])
            row = row or logs.insert(log="", date_created=now, date_modified=now, step_uid=step["step_uid"])
            text = row["log"] + text if appends else text
            logs.update(row, log=text, log_size=2 * len(text), date_modified=now)

    def _go_to(self, execution, step_id, now):
        execution.step_id, execution.step_started, execution.retries, execution.due = step_id, now, 0, now + MOMENT

    def _finish(self, execution, status, now):
        job = execution.job
        del self.executions[job["job_id"]]
        row = self.log_outcome(job, status, execution.started or now, now)
        self._msdb.sysjobactivity.update(
            self._activity(job["job_id"]),
            stop_execution_date=now.replace(microsecond=0),
            job_history_id=row["instance_id"],
        )
