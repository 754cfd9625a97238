"""The servers that a job runs on, and groups of target servers."""

from ..tsql.errors import SqlError
from . import common
from .categories import LOCAL
from .common import AUTOMATIC_POST, JOB, LOCAL_SERVER_ID, agent_procedure
from .jobs import CHANNELS
from .refusals import notice, refusal

NEVER_RAN = 5
MEMBER = "@group_name sysname, @server_name sysname"


@agent_procedure(f"{JOB}, @server_name sysname = NULL, {AUTOMATIC_POST}")
def sp_add_jobserver(session, msdb, args):
    _add_target(session, msdb, common.find_job(session, args), args.server_name)


@agent_procedure(f"{JOB}, @server_name sysname")
def sp_delete_jobserver(session, msdb, args):
    if args.server_name is None:
        raise refusal(14043, "@server_name")
    job = common.find_job(session, args)
    _delete_target(session, msdb, job, args.server_name)
    if common.LOCAL_SERVER_ID not in common.target_ids(msdb, job):
        msdb.service.forget("job", job["job_id"])


@agent_procedure(
    f"""{JOB}, @target_server_groups nvarchar(2048) = NULL, @target_servers nvarchar(2048) = NULL,
    @operation varchar(7) = 'APPLY'""",
    granted_to=None,
)
def sp_apply_job_to_targets(session, msdb, args):
    job = common.find_job(session, args)
    operation = (common.trimmed(args.operation) or "").upper()
    common.check_choice("@operation", operation, ("APPLY", "REMOVE"))
    if args.target_server_groups is None and args.target_servers is None:
        raise refusal(14283)
    names = [name.upper() for name in _split(args.target_servers)]
    for group_name in _split(args.target_server_groups):
        group = common.require_row(msdb.systargetservergroups, "@target_server_groups", name=group_name)
        names += [server["server_name"] for server in members_of(msdb, group)]
    remote_ids = set(common.target_ids(msdb, job)) - {LOCAL_SERVER_ID}
    current = {msdb.systargetservers.first(server_id=server_id)["server_name"] for server_id in remote_ids}
    applying = operation == "APPLY"
    names = [name for name in dict.fromkeys(names) if (name in current) != applying]
    for name in names:
        try:
            (_add_target if applying else _delete_target)(session, msdb, job, name)
        except SqlError as error:
            session.report(error)  # The return code stays 0.
    session.report(notice(14240 if applying else 14241, len(names)))


@agent_procedure("@name sysname", granted_to=None)
def sp_add_targetservergroup(session, msdb, args):
    msdb.systargetservergroups.insert(name=_free_group_name(msdb, "@name", args.name))


@agent_procedure("@name sysname, @new_name sysname", granted_to=None)
def sp_update_targetservergroup(session, msdb, args):
    group = find_group(msdb, "@name", args.name)
    msdb.systargetservergroups.update(group, name=_free_group_name(msdb, "@new_name", args.new_name))


@agent_procedure("@name sysname", granted_to=None)
def sp_delete_targetservergroup(session, msdb, args):
    group = find_group(msdb, "@name", args.name)
    for table in (msdb.systargetservergroupmembers, msdb.systargetservergroups):
        table.delete(table.find(servergroup_id=group["servergroup_id"]))


@agent_procedure(MEMBER, granted_to=None)
def sp_add_targetsvrgrp_member(session, msdb, args):
    membership = _membership(msdb, args)
    if msdb.systargetservergroupmembers.find(**membership):
        raise refusal(14263, args.server_name, args.group_name)
    msdb.systargetservergroupmembers.insert(**membership)


@agent_procedure(MEMBER, granted_to=None)
def sp_delete_targetsvrgrp_member(session, msdb, args):
    rows = msdb.systargetservergroupmembers.find(**_membership(msdb, args))
    if not rows:
        raise refusal(14264, args.server_name, args.group_name)
    msdb.systargetservergroupmembers.delete(rows)


def find_group(msdb, parameter, name):
    return common.require_row(msdb.systargetservergroups, parameter, name=common.trimmed(name))


def find_target_server(msdb, name):
    return common.require_row(msdb.systargetservers, "@server_name", server_name=name and name.strip(" ").upper())


def members_of(msdb, group):
    members = msdb.systargetservergroupmembers.find(servergroup_id=group["servergroup_id"])
    return [msdb.systargetservers.first(server_id=member["server_id"]) for member in members]


def _split(names):
    return [] if names is None else [name.strip(" ") for name in names.split(",")]


def _free_group_name(msdb, parameter, name):
    name = common.trimmed(name)
    if msdb.systargetservergroups.find(name=name):
        raise refusal(14261, parameter, name)
    if name and "," in name:
        raise refusal(14289, parameter)
    return name


def _membership(msdb, args):
    return {
        "servergroup_id": find_group(msdb, "@group_name", args.group_name)["servergroup_id"],
        "server_id": find_target_server(msdb, args.server_name)["server_id"],
    }


def _server_name(session, name):
    name = "(LOCAL)" if name is None else name.strip(" ").upper()
    return session.instance.name if name == "(LOCAL)" else name


def _add_target(session, msdb, job, name):
    name = _server_name(session, name)
    is_local = name == session.instance.name
    if not is_local:
        _check_fit_for_remote_targets(session, msdb, job)
    server_id = LOCAL_SERVER_ID if is_local else find_target_server(msdb, name)["server_id"]
    current = common.target_ids(msdb, job)
    if server_id in current:
        raise refusal(14269, job["name"], name)
    if current and is_local != (LOCAL_SERVER_ID in current):
        raise refusal(14290 if is_local else 14291)
    if current:  # The procedure checks operators only from the second remote target on.
        allowed = (0, msdb.sysoperators.first(name=common.MSX_OPERATOR)["id"])
        if any(job[f"notify_{channel}_operator_id"] not in allowed for channel in CHANNELS):
            raise refusal(14221)
    msdb.sysjobservers.insert(job_id=job["job_id"], server_id=server_id, last_run_outcome=NEVER_RAN)
    if is_local:
        msdb.service.notice_job(job["job_id"])
    if is_local != (msdb.syscategories.first(category_id=job["category_id"])["category_type"] == LOCAL):
        fallback = common.UNCATEGORISED_LOCAL if is_local else common.UNCATEGORISED_MULTI_SERVER
        msdb.sysjobs.update(job, category_id=fallback)


def _check_fit_for_remote_targets(session, msdb, job):
    if not session.login.is_sysadmin:
        raise refusal(14398)
    if not common.is_sysadmin_sid(session, job["owner_sid"]):
        raise refusal(14544, common.owner_name(session, job["owner_sid"]))
    if any(step["database_user_name"] for step in msdb.sysjobsteps.find(job_id=job["job_id"])):
        raise refusal(14542)


def _delete_target(session, msdb, job, name):
    name = _server_name(session, name)
    server_id = LOCAL_SERVER_ID if name == session.instance.name else find_target_server(msdb, name)["server_id"]
    rows = msdb.sysjobservers.find(job_id=job["job_id"], server_id=server_id)
    if not rows:
        raise refusal(14270, job["name"], name)
    msdb.sysjobservers.delete(rows)
