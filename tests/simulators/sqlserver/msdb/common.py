"""Look-ups and checks that several procedures share.

A check on NULL passes, as `IF @x <> 1` does in T-SQL; the NULL then fails at the table, with error 515.
"""

import functools
import uuid

from ..logins import IS_STARTING, NOTIFY, OPERATOR_ROLE, USER_ROLE
from ..tsql.errors import Reach, SqlError
from ..tsql.procedures import procedure
from .refusals import refusal

JOB = "@job_id uniqueidentifier = NULL, @job_name sysname = NULL"
AUTOMATIC_POST = "@automatic_post bit = 1"
AGENT_ACCOUNT, AGENT_ACCOUNT_SID = "$(SQLAgentAccount)", b"\xff\xff\xff\xff"
AGENT_STOPPED = "SQLServerAgent is not currently running so it cannot be notified of this action."
MSX_OPERATOR = "MSXOperator"
LOCAL_SERVER_ID = 0
UNCATEGORISED_LOCAL, JOBS_FROM_MSX, UNCATEGORISED_MULTI_SERVER, UNCATEGORISED_OPERATORS = 0, 1, 2, 99


def agent_procedure(signature, granted_to=USER_ROLE, writes=True):
    """Declares a procedure whose body takes (session, msdb, args) and runs under msdb's lock."""

    def declare(body):
        @functools.wraps(body)
        def run(session, args):
            msdb = session.instance.msdb
            if writes:
                session.transaction.require_writable()
                require_xps(session, IS_STARTING, NOTIFY)
            session.transaction.lock_msdb()
            earlier_changes = len(msdb.undo_log)
            try:
                return body(session, msdb, args)
            except SqlError as error:
                if error.reach is not Reach.NOTHING:
                    msdb.undo(keep=earlier_changes)
                raise

        return procedure(signature, granted_to)(run)

    return declare


def require_xps(session, *names):
    for name in names if session.instance.is_managed_instance else ():
        session.login.require_xp(name)


def optional(signature):
    """The same parameters with NULL, which means "keep", as every default."""
    return ", ".join(part.split("=")[0].strip() + " = NULL" for part in signature.split(","))


def names_in(signature):
    return tuple(part.split()[0][1:] for part in signature.split(","))


def new_guid():
    return str(uuid.uuid4()).upper()


def trimmed(text):
    """Only spaces go: tabs and line breaks stay."""
    return text and text.strip(" ")


def trim(args, *names):
    for name in names:
        setattr(args, name, trimmed(getattr(args, name)))


def empty_to_null(args, *names):
    for name in names:
        setattr(args, name, getattr(args, name) or None)


def keep_stored(args, stored, names):
    for name in names:
        if getattr(args, name) is None:
            setattr(args, name, stored[name])


def pick(args, names):
    return {name: getattr(args, name) for name in names}


def check_choice(parameter, value, choices):
    if value is not None and value not in choices:
        raise refusal(14266, parameter, ", ".join(map(str, choices)))


def check_range(parameter, value, lowest, highest):
    if value is not None and not lowest <= value <= highest:
        raise refusal(14266, parameter, f"{lowest}..{highest}")


def check_time(parameter, value):
    check_range(parameter, value, 0, 235959)
    if value and value // 100 % 100 > 59:
        raise refusal(14287, parameter, "minute")
    if value and value % 100 > 59:
        raise refusal(14287, parameter, "second")


def require_row(table, parameter, **wanted):
    """The first of `wanted` is what the error names."""
    if row := table.first(**wanted):
        return row
    raise refusal(14262, parameter, next(iter(wanted.values())))


def require_owner(session, row, error=14525, only_enabling=False):
    login = session.login
    if not (login.is_sysadmin or row["owner_sid"] == login.sid or (only_enabling and login.acts_as(OPERATOR_ROLE))):
        raise refusal(error)


def refuse_on_managed_instance(session, is_used, feature):
    if is_used and session.instance.is_managed_instance:
        raise refusal(41914, feature)


def owner_name(session, sid):
    return AGENT_ACCOUNT if sid == AGENT_ACCOUNT_SID else session.instance.name_of(sid)


def owner_sid(session, name):
    return AGENT_ACCOUNT_SID if name == AGENT_ACCOUNT else session.instance.sid_of(name)


def is_sysadmin_sid(session, sid):
    return sid == AGENT_ACCOUNT_SID or bool((login := session.instance.login_with_sid(sid)) and login.is_sysadmin)


def find_job(session, args):
    """A job that the caller may not see is reported as missing."""
    name = trimmed(args.job_name) or None
    if (name is None) == (args.job_id is None):
        raise refusal(14294)
    parameter, column, value = ("@job_name", "name", name) if name else ("@job_id", "job_id", args.job_id)
    for job in session.instance.msdb.sysjobs_view.read(session, **{column: value}):
        return job
    raise refusal(14262, parameter, value)


def find_proxy(msdb, args):
    name = trimmed(args.proxy_name) or None
    if (name is None) == (args.proxy_id is None):
        raise refusal(14524, "@proxy_id", "@proxy_name")
    if name:
        return require_row(msdb.sysproxies, "@proxy_name", name=name)
    return require_row(msdb.sysproxies, "@proxy_id", proxy_id=args.proxy_id)


def may_use_proxy(session, sid, proxy):
    login = session.instance.login_with_sid(sid)
    granted = {grant["sid"] for grant in session.instance.msdb.sysproxylogin.find(proxy_id=proxy["proxy_id"])}
    is_granted = login and (proxy["name"] in login.proxies or granted & {sid, *(role.encode() for role in login.roles)})
    return is_sysadmin_sid(session, sid) or bool(is_granted)


def target_ids(msdb, job):
    return [target["server_id"] for target in msdb.sysjobservers.find(job_id=job["job_id"])]


def is_multi_server(msdb, job):
    return any(server_id != LOCAL_SERVER_ID for server_id in target_ids(msdb, job))


def touch_job(msdb, job):
    msdb.sysjobs.update(job, **msdb.next_version(job))
