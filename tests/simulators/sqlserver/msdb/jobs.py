"""Adding, changing and deleting jobs."""

from . import common
from .alerts import NO_JOB
from .categories import JOB_CLASS, LOCAL, MULTI_SERVER
from .common import AUTOMATIC_POST, JOB, agent_procedure
from .refusals import notice, refusal

NO_DESCRIPTION = "No description available."
CHANNELS = ("email", "netsend", "page")
OPERATOR_NAMES = tuple(f"notify_{channel}_operator_name" for channel in CHANNELS)
BASICS = """@enabled tinyint = 1, @description nvarchar(512) = NULL, @start_step_id int = 1,
    @category_name sysname = NULL"""
OWNER_AND_NOTIFICATIONS = """@owner_login_name sysname = NULL, @notify_level_eventlog int = 2,
    @notify_level_email int = 0, @notify_level_netsend int = 0, @notify_level_page int = 0,
    @notify_email_operator_name sysname = NULL, @notify_netsend_operator_name sysname = NULL,
    @notify_page_operator_name sysname = NULL, @delete_level int = 0"""
CHANGES = common.optional(f"@new_name sysname, {BASICS}, {OWNER_AND_NOTIFICATIONS}")
LEVELS = ("notify_level_eventlog", *(f"notify_level_{channel}" for channel in CHANNELS))
STORED_AS_GIVEN = ("enabled", "description", "start_step_id", "delete_level", *LEVELS)
TEXTS = ("description", "category_name", *OPERATOR_NAMES)


@agent_procedure(
    f"""@job_name sysname, {BASICS}, @category_id int = NULL, {OWNER_AND_NOTIFICATIONS},
    @job_id uniqueidentifier = NULL OUTPUT, @originating_server sysname = NULL"""
)
def sp_add_job(session, msdb, args):
    _adapt_to_hosting(session, args)
    common.trim(args, "job_name", *TEXTS)
    common.empty_to_null(args, *TEXTS)
    args.description = args.description or NO_DESCRIPTION
    login, owner = session.login, args.owner_login_name
    if owner is not None and not login.is_sysadmin and not session.instance.collation.same(owner, login.name):
        raise refusal(14515)
    if args.category_id is not None:
        if args.category_name:
            raise refusal(14524, "@category_id", "@category_name")
        args.category_name = common.require_row(msdb.syscategories, "@category_id", category_id=args.category_id)[
            "name"
        ]
    elif args.category_name:
        common.require_row(msdb.syscategories, "@category_name", name=args.category_name)
    if not _is_this_server(session, args.originating_server):
        raise refusal(14275)
    sid = login.sid if owner is None else common.owner_sid(session, owner)
    settings = _verified_settings(session, msdb, args, None, args.job_name, sid)
    if args.job_id is not None:
        raise refusal(14274)
    args.job_id = msdb.sysjobs.insert(job_id=common.new_guid(), **settings, **msdb.new_version())["job_id"]


@agent_procedure(f"{JOB}, {CHANGES}, {AUTOMATIC_POST}")
def sp_update_job(session, msdb, args):
    _adapt_to_hosting(session, args)
    common.trim(args, "new_name", *TEXTS)
    job = common.find_job(session, args)
    given = {name for name in common.names_in(CHANGES) if getattr(args, name) is not None}
    common.require_owner(session, job, only_enabling=given == {"enabled"})
    category = msdb.syscategories.first(category_id=job["category_id"])
    if category["category_type"] == MULTI_SERVER and not session.login.is_sysadmin:
        raise refusal(14396)

    sid = job["owner_sid"]
    if "owner_login_name" in given:
        if session.login.is_sysadmin:
            sid = common.owner_sid(session, args.owner_login_name)
        else:
            session.report(refusal(14242))  # The procedure carries on after this one.
        if common.is_multi_server(msdb, job) and not common.is_sysadmin_sid(session, sid):
            raise refusal(14543)

    stored = job | {"category_name": category["name"]}
    for channel, parameter in zip(CHANNELS, OPERATOR_NAMES, strict=True):
        operator = msdb.sysoperators.first(id=job[f"notify_{channel}_operator_id"])
        stored[parameter] = operator and operator["name"]
    common.keep_stored(args, stored, (*STORED_AS_GIVEN, *TEXTS))
    common.empty_to_null(args, *TEXTS)
    settings = _verified_settings(session, msdb, args, job, args.new_name or job["name"], sid)
    if "owner_login_name" in given and not common.is_sysadmin_sid(session, sid):
        for step in msdb.sysjobsteps.find(job_id=job["job_id"]):
            msdb.sysjobsteps.update(step, database_user_name=None)
    msdb.sysjobs.update(job, **settings, **msdb.next_version(job))
    if given - {"description", "category_name"}:
        msdb.service.read_again("job", job["job_id"])
    if not msdb.service.is_running and common.LOCAL_SERVER_ID in common.target_ids(msdb, job):
        session.report(notice(22022, common.AGENT_STOPPED))


@agent_procedure(f"{JOB}, @originating_server sysname = NULL, @delete_history bit = 1, @delete_unused_schedule bit = 1")
def sp_delete_job(session, msdb, args):
    server = common.trimmed(args.originating_server) or None
    job = None if args.job_id is None and args.job_name is None else common.find_job(session, args)
    if (job is None) == (server is None):
        raise refusal(14279)
    if job is None:
        raise refusal(14274)  # Deleting by originating server is Agent's own business.
    common.require_owner(session, job)
    links = msdb.sysjobschedules.find(job_id=job["job_id"])
    for alert in msdb.sysalerts.find(job_id=job["job_id"]):
        if not session.login.is_sysadmin:
            session.report(refusal(15003, "sysadmin"))  # From sp_update_alert. The procedure carries on.
            continue
        msdb.sysalerts.update(alert, job_id=NO_JOB)
    if args.delete_history:
        msdb.sysjobhistory.delete(msdb.sysjobhistory.find(job_id=job["job_id"]))
    for table in (msdb.sysjobactivity, msdb.sysjobschedules, msdb.sysjobservers, msdb.sysjobsteps, msdb.sysjobs):
        table.delete(table.find(job_id=job["job_id"]))
    msdb.service.forget("job", job["job_id"])
    for link in links if args.delete_unused_schedule else ():
        if not msdb.sysjobschedules.find(schedule_id=link["schedule_id"]):
            msdb.sysschedules.delete(msdb.sysschedules.find(schedule_id=link["schedule_id"]))


def _is_this_server(session, name):
    return (common.trimmed(name) or "").upper() in ("", "(LOCAL)", session.instance.name)


def _adapt_to_hosting(session, args):
    common.refuse_on_managed_instance(session, args.notify_level_netsend, "NetSend")
    if session.instance.is_managed_instance:
        args.notify_level_eventlog = 0


def _verified_settings(session, msdb, args, job, name, sid):
    if any(other is not job for other in msdb.sysjobs.find(name=name)):
        raise refusal(14261, "@name", name)
    common.check_choice("@enabled", args.enabled, (0, 1))
    step_count = len(msdb.sysjobsteps.find(job_id=job["job_id"])) if job else 0
    common.check_range("@start_step_id", args.start_step_id, 1, step_count + 1)
    category_id = _category_id(msdb, args.category_name, common.target_ids(msdb, job) if job else [])
    if sid is None:
        raise refusal(14234, "@owner_login_name", "sp_helplogins")
    for level in LEVELS:
        common.check_choice(f"@{level}", getattr(args, level), range(4))
    settings = common.pick(args, STORED_AS_GIVEN) | {"name": name, "owner_sid": sid, "category_id": category_id}
    for channel, parameter in zip(CHANNELS, OPERATOR_NAMES, strict=True):
        operator_name, level = getattr(args, parameter), f"notify_level_{channel}"
        operator = msdb.sysoperators.first(name=operator_name)
        if session.instance.collation.same(operator_name, common.MSX_OPERATOR) and not msdb.systargetservers.find():
            raise refusal(14251)
        if operator_name and not operator:
            raise refusal(14234, f"@{parameter}", "sp_help_operator")
        if operator:
            common.check_choice(f"@{level}", settings[level], (1, 2, 3))
        else:
            settings[level] = 0
        settings[f"notify_{channel}_operator_id"] = operator["id"] if operator else 0
    common.check_choice("@delete_level", args.delete_level, range(4))
    return settings


def _category_id(msdb, name, target_ids):
    is_local = common.LOCAL_SERVER_ID in target_ids
    is_multi_server = bool(target_ids) and not is_local
    if name is None:
        return common.UNCATEGORISED_LOCAL
    if name == "[DEFAULT]":
        return common.UNCATEGORISED_MULTI_SERVER if is_multi_server else common.UNCATEGORISED_LOCAL
    category = msdb.syscategories.first(name=name, category_class=JOB_CLASS)
    if category is None:
        raise refusal(14234, "@category_name", "sp_help_category")
    if is_local and category["category_type"] == MULTI_SERVER:
        raise refusal(14285)
    if is_multi_server and category["category_type"] == LOCAL:
        raise refusal(14286)
    if category["category_id"] == common.JOBS_FROM_MSX:
        raise refusal(14267, name)
    return category["category_id"]
