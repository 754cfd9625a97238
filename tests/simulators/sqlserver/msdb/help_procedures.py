"""The sp_help procedures: how a login without rights on the tables reads them.

Options that turn codes into prose (@suffix, @include_description) are left out, and so are refused.
"""

from datetime import datetime

from ..logins import ENUM_JOBS, OPERATOR_ROLE
from . import categories, common, targets
from .catalog import COLUMNS, TIMING, VERSIONING
from .common import JOB, agent_procedure
from .jobs import CHANNELS
from .refusals import refusal
from .schedules import find_schedule
from .storage import parse_columns

UNKNOWN = "(unknown)"
NOT_IDLE, EXECUTING, BETWEEN_RETRIES, IDLE, OUTCOME_UNKNOWN = 0, 1, 3, 4, 5


def nullable_columns(text):
    return tuple(column._replace(nullable=True) for column in parse_columns(text))


def _without(table, *names):
    return tuple(column for column in COLUMNS[table] if column.name not in names)


STEP_COLUMNS = _without("sysjobsteps", "job_id", "additional_parameters", "step_uid")
SCHEDULE_COLUMNS = nullable_columns(
    f"""schedule_id int, schedule_name sysname, enabled int, {TIMING}, date_created datetime,
    schedule_description nvarchar(4000), next_run_date int, next_run_time int, schedule_uid uniqueidentifier,
    job_count int"""
)
SERVER_COLUMNS = nullable_columns("server_id int, server_name sysname, enlist_date datetime, last_poll_date datetime")
LAST_RUN_COLUMNS = nullable_columns(
    """last_run_date int, last_run_time int, last_run_duration int, last_run_outcome tinyint,
    last_outcome_message nvarchar(4000)"""
)
JOB_COLUMNS = nullable_columns(
    f"""job_id uniqueidentifier, originating_server sysname, name sysname, enabled tinyint, description nvarchar(512),
    start_step_id int, category sysname, owner sysname, notify_level_eventlog int, notify_level_email int,
    notify_level_netsend int, notify_level_page int, notify_email_operator sysname, notify_netsend_operator sysname,
    notify_page_operator sysname, delete_level int, {VERSIONING}, last_run_date int, last_run_time int,
    last_run_outcome int, next_run_date int, next_run_time int, next_run_schedule_id int,
    current_execution_status int, current_execution_step nvarchar(max), current_retry_attempt int, has_step int,
    has_schedule int, has_target int, type int"""
)
OPERATOR_COLUMNS = _without("sysoperators", "category_id") + nullable_columns("category_name sysname")
PROXY_COLUMNS = nullable_columns(
    """proxy_id int, name sysname, credential_identity nvarchar(4000), enabled tinyint, description nvarchar(512),
    user_sid varbinary(85), credential_id int, credential_identity_exists int"""
)
TARGET_SERVER_COLUMNS = nullable_columns(
    """server_id int, server_name sysname, location nvarchar(200), time_zone_adjustment int, enlist_date datetime,
    last_poll_date datetime, status int, unread_instructions int, local_time datetime,
    enlisted_by_nt_user nvarchar(100), poll_interval int"""
)


def send(session, columns, rows):
    session.send_rows(columns, [[row[column.name] for column in columns] for row in rows])


def _sorted_by(session, column, rows):
    return sorted(rows, key=lambda row: session.instance.collation.key(row[column]))


@agent_procedure(f"{JOB}, @step_id int = NULL, @step_name sysname = NULL", writes=False)
def sp_help_jobstep(session, msdb, args):
    job = common.find_job(session, args)
    steps = msdb.sysjobsteps.find(job_id=job["job_id"])
    if args.step_id is not None:
        if not steps:
            raise refusal(14528, job["name"])
        common.check_range("@step_id", args.step_id, 1, len(steps))
        steps = [steps[args.step_id - 1]]
    elif args.step_name is not None:
        steps = [common.require_row(msdb.sysjobsteps, "@step_name", step_name=args.step_name, job_id=job["job_id"])]
    send(session, STEP_COLUMNS, steps)


@agent_procedure(f"{JOB}, @schedule_name sysname = NULL, @schedule_id int = NULL", writes=False)
def sp_help_jobschedule(session, msdb, args):
    name = common.trimmed(args.schedule_name) or None
    names_job = args.job_id is not None or args.job_name is not None
    if names_job == (args.schedule_id is not None) or (name and not names_job):
        raise refusal(14273)
    if not names_job:
        if len(msdb.sysjobschedules.find(schedule_id=args.schedule_id)) > 1:
            raise refusal(14369, args.schedule_id)
        args.job_id = common.require_row(msdb.sysjobschedules, "@schedule_id", schedule_id=args.schedule_id)["job_id"]
    job = common.find_job(session, args)
    wanted = {"job_id": job["job_id"]}
    if name or not names_job:
        wanted["schedule_id"] = find_schedule(session, args.schedule_id, name, attached_to=job)["schedule_id"]
    rows = []
    for link in msdb.sysjobschedules.find(**wanted):
        schedule = msdb.sysschedules.first(schedule_id=link["schedule_id"])
        extras = {
            "schedule_name": schedule["name"],
            "schedule_description": "(Description not requested.)",
            "job_count": msdb.sysjobschedules.count("schedule_id", link["schedule_id"]),
        }
        rows.append(schedule | link | extras)
    send(session, SCHEDULE_COLUMNS, rows)


@agent_procedure(f"{JOB}, @show_last_run_details tinyint = 0", writes=False)
def sp_help_jobserver(session, msdb, args):
    job = common.find_job(session, args)
    long_ago = datetime(1998, 11, 13)
    local = {"server_name": session.instance.name, "enlist_date": long_ago, "last_poll_date": long_ago}
    rows = [
        target | (msdb.systargetservers.first(server_id=target["server_id"]) or local)
        for target in msdb.sysjobservers.find(job_id=job["job_id"])
    ]
    send(session, SERVER_COLUMNS + LAST_RUN_COLUMNS if args.show_last_run_details else SERVER_COLUMNS, rows)


@agent_procedure("@schedule_name sysname = NULL, @schedule_id int = NULL", writes=False)
def sp_help_jobs_in_schedule(session, msdb, args):
    schedule = find_schedule(session, args.schedule_id, args.schedule_name)
    links = msdb.sysjobschedules.find(schedule_id=schedule["schedule_id"])
    jobs = [job for link in links for job in msdb.sysjobs_view.read(session, job_id=link["job_id"])]
    send(session, JOB_COLUMNS, [_job_summary(session, msdb, job) for job in jobs])


@agent_procedure("@execution_status int = NULL", writes=False)
def sp_help_job(session, msdb, args):
    """Only the form that lists jobs."""
    common.require_xps(session, ENUM_JOBS)
    common.check_choice("@execution_status", args.execution_status, (0, 1, 2, 3, 4, 5, 7))
    jobs = msdb.sysjobs_view.read(session)
    if args.execution_status == NOT_IDLE:
        jobs = [job for job in jobs if _execution_status(msdb, job) != IDLE]
    elif args.execution_status is not None:
        jobs = [job for job in jobs if _execution_status(msdb, job) == args.execution_status]
    send(session, JOB_COLUMNS, [_job_summary(session, msdb, job) for job in jobs])


def _execution_status(msdb, job):
    execution = msdb.service.executions.get(job["job_id"])
    return IDLE if not (execution and execution.started) else BETWEEN_RETRIES if execution.retries else EXECUTING


def _execution_step(msdb, job):
    if _execution_status(msdb, job) != IDLE:
        step_id = msdb.service.executions[job["job_id"]].step_id
        if step := msdb.sysjobsteps.first(job_id=job["job_id"], step_id=step_id):
            return f"{step_id} ({step['step_name']})"
    return f"0 {UNKNOWN}"


def _job_summary(session, msdb, job):
    target_ids = common.target_ids(msdb, job)
    summary = job | {
        "category": msdb.syscategories.first(category_id=job["category_id"])["name"],
        "owner": common.owner_name(session, job["owner_sid"]),
        "last_run_outcome": OUTCOME_UNKNOWN,
        "current_execution_status": _execution_status(msdb, job),
        "current_execution_step": _execution_step(msdb, job),
        "has_step": msdb.sysjobsteps.count("job_id", job["job_id"]),
        "has_schedule": msdb.sysjobschedules.count("job_id", job["job_id"]),
        "has_target": len(target_ids),
        "type": categories.MULTI_SERVER if any(target_ids) else categories.LOCAL if target_ids else 0,
    }
    if schedule_ids := msdb.service.cached_schedules(job):
        summary["next_run_schedule_id"] = schedule_ids[0]
    for channel in CHANNELS:
        operator = msdb.sysoperators.first(id=job[f"notify_{channel}_operator_id"])
        summary[f"notify_{channel}_operator"] = operator["name"] if operator else UNKNOWN
    return {column.name: 0 for column in JOB_COLUMNS} | summary


@agent_procedure("@operator_name sysname = NULL, @operator_id int = NULL", writes=False)
def sp_help_operator(session, msdb, args):
    wanted = {}
    if name := common.trimmed(args.operator_name):
        wanted["name"] = common.require_row(msdb.sysoperators, "@operator_name", name=name)["name"]
    if args.operator_id is not None:
        wanted["id"] = common.require_row(msdb.sysoperators, "@operator_id", id=args.operator_id)["id"]
    rows = [
        operator | {"category_name": msdb.syscategories.first(category_id=operator["category_id"])["name"]}
        for operator in msdb.sysoperators.find(**wanted)
    ]
    send(session, OPERATOR_COLUMNS, _sorted_by(session, "name", rows))


@agent_procedure("@proxy_id int = NULL, @proxy_name sysname = NULL", writes=False)
def sp_help_proxy(session, msdb, args):
    is_named = args.proxy_id is not None or common.trimmed(args.proxy_name)
    proxies = [common.find_proxy(msdb, args)] if is_named else msdb.sysproxies.find()
    credential = {"credential_identity": "SIM\\proxy", "credential_identity_exists": 1}
    if not session.login.acts_as(OPERATOR_ROLE):
        proxies = [proxy for proxy in proxies if common.may_use_proxy(session, session.login.sid, proxy)]
        credential = dict.fromkeys((*credential, "user_sid"))
    send(session, PROXY_COLUMNS, [proxy | credential for proxy in proxies])


@agent_procedure("@server_name sysname = NULL", granted_to=OPERATOR_ROLE, writes=False)
def sp_help_targetserver(session, msdb, args):
    name = args.server_name
    servers = msdb.systargetservers.find() if name is None else [targets.find_target_server(msdb, name)]
    rows = [server | {"unread_instructions": 0, "local_time": msdb.now()} for server in servers]
    send(session, TARGET_SERVER_COLUMNS, _sorted_by(session, "server_name", rows))


@agent_procedure("@name sysname = NULL", granted_to=None, writes=False)
def sp_help_targetservergroup(session, msdb, args):
    if args.name is None:
        send(session, COLUMNS["systargetservergroups"], msdb.systargetservergroups.find())
    else:
        send(session, SERVER_COLUMNS[:2], targets.members_of(msdb, targets.find_group(msdb, "@name", args.name)))


@agent_procedure("@class varchar(8) = 'JOB', @type varchar(12) = NULL, @name sysname = NULL", writes=False)
def sp_help_category(session, msdb, args):
    wanted = {"category_class": categories.class_number(args)}
    category_type = categories.type_number(args, wanted["category_class"])
    if name := common.trimmed(args.name):
        wanted["name"] = name
        if not msdb.syscategories.find(**wanted):
            raise refusal(14526, name, wanted["category_class"])
    rows = [row for row in msdb.syscategories.find(**wanted) if category_type in (None, row["category_type"])]
    rows = sorted(_sorted_by(session, "name", rows), key=lambda row: row["category_type"])
    send(session, _without("syscategories", "category_class"), rows)
