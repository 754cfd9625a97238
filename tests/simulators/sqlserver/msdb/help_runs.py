"""The sp_help procedures for activity, history and step logs. Filters and modes that are left out are refused."""

from . import common
from .common import JOB, agent_procedure
from .help_procedures import nullable_columns, send
from .refusals import refusal

ACTIVITY_COLUMNS = nullable_columns(
    """session_id int, job_id uniqueidentifier, job_name sysname, run_requested_date datetime,
    run_requested_source sysname, queued_date datetime, start_execution_date datetime, last_executed_step_id int,
    last_executed_step_date datetime, stop_execution_date datetime, next_scheduled_run_date datetime,
    job_history_id int, message nvarchar(4000), run_status int, operator_id_emailed int, operator_id_netsent int,
    operator_id_paged int"""
)
HISTORY_COLUMNS = nullable_columns(
    """instance_id int, job_id uniqueidentifier, job_name sysname, step_id int, step_name sysname, sql_message_id int,
    sql_severity int, message nvarchar(4000), run_status int, run_date int, run_time int, run_duration int,
    operator_emailed sysname, operator_netsent sysname, operator_paged sysname, retries_attempted int, server sysname"""
)
LOG_COLUMNS = nullable_columns(
    """job_id uniqueidentifier, job_name sysname, step_id int, step_name sysname, step_uid uniqueidentifier,
    date_created datetime, date_modified datetime, log_size bigint, log nvarchar(max)"""
)


@agent_procedure(f"{JOB}, @session_id int = NULL", writes=False)
def sp_help_jobactivity(session, msdb, args):
    session_id = args.session_id or msdb.syssessions.find()[-1]["session_id"]
    common.require_row(msdb.syssessions, "@session_id", session_id=session_id)
    rows = [
        (msdb.sysjobhistory.first(instance_id=row["job_history_id"]) or {}) | row | {"job_name": job["name"]}
        for job in _named_or_all(session, msdb, args)
        for row in msdb.sysjobactivity.find(job_id=job["job_id"], session_id=session_id)
    ]
    _send_with_nulls(session, ACTIVITY_COLUMNS, rows)


@agent_procedure(
    f"{JOB}, @step_id int = NULL, @start_run_date int = NULL, @oldest_first int = 0, @mode varchar(7) = 'SUMMARY'",
    writes=False,
)
def sp_help_jobhistory(session, msdb, args):
    common.check_choice("@mode", (args.mode or "").upper(), ("FULL",))
    common.check_range("@start_run_date", args.start_run_date, 19900101, 99991231)
    jobs = _named_or_all(session, msdb, args)
    if _names_job(args) and common.is_multi_server(msdb, jobs[0]):
        rows = [_last_on_target(msdb, jobs[0], row) for row in msdb.sysjobservers.find(job_id=jobs[0]["job_id"])]
    else:
        rows = [
            row | {"job_name": job["name"]}
            for job in jobs
            for row in msdb.sysjobhistory.find(job_id=job["job_id"])
            if args.step_id in (None, row["step_id"]) and row["run_date"] >= (args.start_run_date or 0)
        ]
        rows.sort(key=lambda row: row["instance_id"], reverse=args.oldest_first != 1)
    _send_with_nulls(session, HISTORY_COLUMNS, rows)


@agent_procedure(f"{JOB}, @step_id int = NULL", writes=False)
def sp_help_jobsteplog(session, msdb, args):
    job = common.find_job(session, args)
    steps = msdb.sysjobsteps.find(job_id=job["job_id"])
    if args.step_id is not None and not steps:
        raise refusal(14528, job["name"])
    common.check_range("@step_id", args.step_id, 1, len(steps))
    rows = [
        step | log | {"job_name": job["name"]}
        for step in steps
        if args.step_id in (None, step["step_id"])
        for log in msdb.sysjobstepslogs.find(step_uid=step["step_uid"])
    ]
    send(session, LOG_COLUMNS, rows)


def _names_job(args):
    return args.job_id is not None or args.job_name is not None


def _named_or_all(session, msdb, args):
    return [common.find_job(session, args)] if _names_job(args) else msdb.sysjobs_view.read(session)


def _last_on_target(msdb, job, target):
    return {
        "job_id": job["job_id"],
        "job_name": job["name"],
        "message": target["last_outcome_message"],
        "run_status": target["last_run_outcome"],
        "server": msdb.systargetservers.first(server_id=target["server_id"])["server_name"],
        **{name: target[f"last_{name}"] for name in ("run_date", "run_time", "run_duration")},
    }


def _send_with_nulls(session, columns, rows):
    send(session, columns, [dict.fromkeys(column.name for column in columns) | row for row in rows])
