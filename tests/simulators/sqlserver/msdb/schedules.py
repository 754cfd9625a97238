"""Schedules, and their links to jobs."""

from ..logins import OPERATOR_ROLE
from . import common
from .common import AUTOMATIC_POST, JOB, agent_procedure
from .refusals import notice, refusal
from .timing import IDLE, verify_timing

SCHEDULE = "@schedule_id int = NULL, @schedule_name sysname = NULL"
DETAILS = """@freq_interval int = 0, @freq_subday_type int = 0, @freq_subday_interval int = 0,
    @freq_relative_interval int = 0, @freq_recurrence_factor int = 0, @active_start_date int = NULL,
    @active_end_date int = 99991231, @active_start_time int = 0, @active_end_time int = 235959"""
STORED = ("enabled", "freq_type", *common.names_in(DETAILS))
CHANGES = common.optional(f"@new_name sysname, @enabled tinyint, @freq_type int, {DETAILS}, @owner_login_name sysname")
UID_OUTPUT, ID_OUTPUT = "@schedule_uid uniqueidentifier = NULL OUTPUT", "@schedule_id int = NULL OUTPUT"
ZERO_GUID = "00000000-0000-0000-0000-000000000000"


@agent_procedure(
    f"""@schedule_name sysname, @enabled tinyint = 1, @freq_type int = 0, {DETAILS},
    @owner_login_name sysname = NULL, {UID_OUTPUT}, {ID_OUTPUT}, @originating_server sysname = NULL"""
)
def sp_add_schedule(session, msdb, args):
    _refuse_idle_on_managed_instance(session, args)
    args.schedule_id = 0
    _store(session, msdb, args, args.schedule_name, _named_owner(session, args) or session.login.sid)


@agent_procedure(
    f"""{JOB}, @name sysname, @enabled tinyint = 1, @freq_type int = 1, {DETAILS}, {ID_OUTPUT}, {AUTOMATIC_POST},
    {UID_OUTPUT}"""
)
def sp_add_jobschedule(session, msdb, args):
    _refuse_idle_on_managed_instance(session, args)
    job = common.find_job(session, args)
    common.require_owner(session, job)
    _store(session, msdb, args, args.name, job["owner_sid"])
    _attach(msdb, job, find_schedule(session, args.schedule_id, None))


@agent_procedure(f"@schedule_id int = NULL, @name sysname = NULL, {CHANGES}, {AUTOMATIC_POST}")
def sp_update_schedule(session, msdb, args):
    _refuse_idle_on_managed_instance(session, args)
    args.new_name = common.trimmed(args.new_name) or None
    new_owner = _named_owner(session, args)
    schedule = find_schedule(session, args.schedule_id, args.name, name_parameter="@name")
    given = {name for name in common.names_in(CHANGES) if getattr(args, name) is not None}
    common.require_owner(session, schedule, 14394, only_enabling=given == {"enabled"})
    common.keep_stored(args, schedule, STORED)
    settings = _verified_settings(msdb, args, args.new_name or schedule["name"])
    owner = new_owner or schedule["owner_sid"]
    msdb.sysschedules.update(schedule, owner_sid=owner, **settings, **msdb.next_version(schedule))
    msdb.changed_schedules.append(schedule)
    msdb.service.read_again("schedule", schedule["schedule_id"])


@agent_procedure(f"{SCHEDULE}, @force_delete bit = 0, {AUTOMATIC_POST}")
def sp_delete_schedule(session, msdb, args):
    schedule = find_schedule(session, args.schedule_id, args.schedule_name)
    common.require_owner(session, schedule, 14394)
    links = msdb.sysjobschedules.find(schedule_id=schedule["schedule_id"])
    if links and args.force_delete == 0:
        raise refusal(14372)
    msdb.sysjobschedules.delete(links)
    msdb.sysschedules.delete([schedule])


@agent_procedure(f"{JOB}, {SCHEDULE}, {AUTOMATIC_POST}")
def sp_attach_schedule(session, msdb, args):
    job = common.find_job(session, args)
    schedule = find_schedule(session, args.schedule_id, args.schedule_name)
    common.require_owner(session, job, 14377)
    _attach(msdb, job, schedule)


@agent_procedure(f"{JOB}, {SCHEDULE}, @delete_unused_schedule bit = 0, {AUTOMATIC_POST}")
def sp_detach_schedule(session, msdb, args):
    job = common.find_job(session, args)
    schedule = find_schedule(session, args.schedule_id, args.schedule_name, attached_to=job)
    links = _links(msdb, job, schedule)
    if not links:
        raise notice(14374, schedule["name"], job["name"])  # Only the return code says that it failed.
    common.require_owner(session, job, 14391)
    if args.delete_unused_schedule:
        common.require_owner(session, schedule, 14394)
    msdb.sysjobschedules.delete(links)
    if args.delete_unused_schedule and not msdb.sysjobschedules.find(schedule_id=schedule["schedule_id"]):
        msdb.sysschedules.delete([schedule])
    common.touch_job(msdb, job)
    msdb.service.forget("schedule", schedule["schedule_id"], job["job_id"])


def find_schedule(session, schedule_id, name, name_parameter="@schedule_name", attached_to=None):
    """`attached_to` narrows a search by name to one job's schedules."""
    msdb = session.instance.msdb
    name = common.trimmed(name) or None
    if (name is None) == (schedule_id is None):
        raise refusal(14373, name_parameter)
    view = msdb.sysschedules_localserver_view
    found = view.read(session, name=name) if name else view.read(session, schedule_id=schedule_id)
    if name and attached_to:
        found = [schedule for schedule in found if _links(msdb, attached_to, schedule)]
    if len(found) > 1:
        raise refusal(14371, name)
    if not found:
        raise refusal(14262, "@schedule_name" if name else "@schedule_id", name or schedule_id)
    return found[0]


def _links(msdb, job, schedule):
    return msdb.sysjobschedules.find(job_id=job["job_id"], schedule_id=schedule["schedule_id"])


def _attach(msdb, job, schedule):
    if not _links(msdb, job, schedule):
        msdb.sysjobschedules.insert(job_id=job["job_id"], schedule_id=schedule["schedule_id"])
        msdb.service.read_again("schedule", schedule["schedule_id"], job["job_id"])


def _refuse_idle_on_managed_instance(session, args):
    common.refuse_on_managed_instance(session, args.freq_type == IDLE, "Schedule job ONIDLE")


def _named_owner(session, args):
    name = common.trimmed(args.owner_login_name)
    if name and common.owner_sid(session, name) is None:
        raise refusal(14262, "@owner_login_name", name)
    return common.owner_sid(session, name) if name else None


def _verified_settings(msdb, args, name):
    if name and name.upper() == "ALL":
        raise refusal(14200, "@name")
    common.check_choice("@enabled", args.enabled, (0, 1))
    verify_timing(args, msdb.now())
    return {"name": name, **common.pick(args, STORED)}


def _store(session, msdb, args, name, owner):
    if owner != session.login.sid and not session.login.acts_as(OPERATOR_ROLE):
        raise refusal(14366)
    settings = _verified_settings(msdb, args, common.trimmed(name))
    args.schedule_uid = args.schedule_uid or common.new_guid()
    schedule = args.schedule_uid != ZERO_GUID and msdb.sysschedules.first(schedule_uid=args.schedule_uid)
    if schedule:
        # A known uid overwrites that schedule, whoever owns it, and leaves its owner and version alone.
        msdb.sysschedules.update(schedule, **{column: value for column, value in settings.items() if value is not None})
    else:
        schedule = msdb.sysschedules.insert(
            schedule_uid=args.schedule_uid, owner_sid=owner, **settings, **msdb.new_version()
        )
    args.schedule_id = schedule["schedule_id"]
    msdb.changed_schedules.append(schedule)
