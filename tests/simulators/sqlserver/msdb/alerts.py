"""Alerts on errors, and whom they notify. None ever fires, and every error number counts as known."""

from . import common
from .categories import ALERT_CLASS
from .common import JOB, agent_procedure
from .refusals import refusal

NO_JOB = "00000000-0000-0000-0000-000000000000"
UNCATEGORISED_ALERTS = 98
SETTINGS = """@message_id int = 0, @severity int = 0, @enabled tinyint = 1, @delay_between_responses int = 0,
    @notification_message nvarchar(512) = NULL, @include_event_description_in tinyint = 5,
    @database_name sysname = NULL, @event_description_keyword nvarchar(100) = NULL,
    @performance_condition nvarchar(512) = NULL, @category_name sysname = NULL"""
TEXTS = ("notification_message", "database_name", "event_description_keyword", "performance_condition")
CONDITION = ("message_id", "severity", "database_name", "event_description_keyword", "performance_condition")
NOTIFICATION = "@alert_name sysname, @operator_name sysname"


@agent_procedure(f"@name sysname, {SETTINGS}, {JOB}", granted_to=None)
def sp_add_alert(session, msdb, args):
    common.trim(args, "name", "job_name", *TEXTS)
    args.category_name = args.category_name or "[DEFAULT]"
    msdb.sysalerts.insert(name=args.name, **_verified(session, msdb, args, args.name, None))


@agent_procedure(f"@name sysname, @new_name sysname = NULL, {common.optional(SETTINGS)}, {JOB}", granted_to=None)
def sp_update_alert(session, msdb, args):
    common.trim(args, "new_name", "job_name", *TEXTS)
    alert = common.require_row(msdb.sysalerts, "@name", name=args.name)
    stored = alert | {
        "include_event_description_in": alert["include_event_description"],
        "category_name": (msdb.syscategories.first(category_id=alert["category_id"]) or {"name": "[DEFAULT]"})["name"],
    }
    common.keep_stored(args, stored, common.names_in(SETTINGS))
    if args.job_id is None and args.job_name is None and alert["job_id"] != NO_JOB:
        args.job_id = alert["job_id"]
    settings = _verified(session, msdb, args, args.new_name, alert)
    msdb.sysalerts.update(alert, name=args.new_name or args.name, **settings)
    msdb.service.read_again("alert", alert["id"])


@agent_procedure("@name sysname", granted_to=None)
def sp_delete_alert(session, msdb, args):
    alert = common.require_row(msdb.sysalerts, "@name", name=common.trimmed(args.name))
    msdb.sysnotifications.delete(msdb.sysnotifications.find(alert_id=alert["id"]))
    msdb.sysalerts.delete([alert])
    msdb.service.forget("alert", alert["id"])


@agent_procedure(f"{NOTIFICATION}, @notification_method tinyint", granted_to=None)
def sp_add_notification(session, msdb, args):
    pair = _pair(msdb, args)
    common.check_range("@notification_method", args.notification_method, 1, 7)
    if msdb.sysnotifications.find(**pair):
        raise refusal(14261, "Notification", f"{args.alert_name} / {args.operator_name}")
    msdb.sysnotifications.insert(**pair, notification_method=args.notification_method)


@agent_procedure(f"{NOTIFICATION}, @notification_method tinyint", granted_to=None)
def sp_update_notification(session, msdb, args):
    common.check_range("@notification_method", args.notification_method, 1, 7)
    row = common.require_row(msdb.sysnotifications, "Notification", **_pair(msdb, args))
    msdb.sysnotifications.update(row, notification_method=args.notification_method)


@agent_procedure(NOTIFICATION, granted_to=None)
def sp_delete_notification(session, msdb, args):
    msdb.sysnotifications.delete([common.require_row(msdb.sysnotifications, "Notification", **_pair(msdb, args))])


def _pair(msdb, args):
    return {
        "alert_id": common.require_row(msdb.sysalerts, "@alert_name", name=args.alert_name)["id"],
        "operator_id": common.require_row(msdb.sysoperators, "@operator_name", name=args.operator_name)["id"],
    }


def _verified(session, msdb, args, new_name, alert):
    common.refuse_on_managed_instance(session, True, "alerting")
    common.empty_to_null(args, *TEXTS)
    if msdb.sysalerts.find(name=new_name):
        raise refusal(14261, "@name", new_name)
    if sum(map(bool, (args.message_id, args.severity, args.performance_condition))) != 1:
        raise refusal(14500)
    common.check_range("@severity", args.severity, 0, 25)
    common.check_choice("@enabled", args.enabled, (0, 1))
    common.check_range("@delay_between_responses", args.delay_between_responses, 0, 2**31 - 1)
    common.check_range("@include_event_description_in", args.include_event_description_in, 0, 7)
    if args.database_name and not session.instance.find_database(args.database_name):
        raise refusal(15010, args.database_name)
    job = common.find_job(session, args) if args.job_id or args.job_name else None
    if job and common.LOCAL_SERVER_ID not in common.target_ids(msdb, job):
        raise refusal(14527, job["name"])
    category_id = UNCATEGORISED_ALERTS
    if args.category_name != "[DEFAULT]":
        wanted = {"name": args.category_name, "category_class": ALERT_CLASS}
        category_id = common.require_row(msdb.syscategories, "@category_name", **wanted)["category_id"]
    key = session.instance.collation.key
    for other in msdb.sysalerts.find():
        if other is not alert and all(key(other[name]) == key(getattr(args, name)) for name in CONDITION):
            raise refusal(14501, other["name"])
    return common.pick(args, (*CONDITION, "enabled", "delay_between_responses", "notification_message")) | {
        "include_event_description": args.include_event_description_in,
        "job_id": job["job_id"] if job else NO_JOB,
        "category_id": category_id,
    }
