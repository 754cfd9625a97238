"""Proxies and their grants. An identity with a domain counts as a Windows account."""

from ..logins import SERVER_ROLES
from . import common
from .common import agent_procedure
from .refusals import notice, refusal

PROXY = "@proxy_id int = NULL, @proxy_name sysname = NULL"
SETTINGS = "@enabled tinyint = 1, @description nvarchar(512) = NULL, @credential_name sysname = NULL"
LOGIN, SERVER_ROLE, MSDB_ROLE = 0, 1, 2


@agent_procedure(f"@proxy_name sysname, {SETTINGS}", granted_to=None)
def sp_add_proxy(session, msdb, args):
    common.trim(args, "proxy_name", "description")
    if msdb.sysproxies.find(name=args.proxy_name):
        raise refusal(14261, "@name", args.proxy_name)
    common.check_choice("@enabled", args.enabled, (0, 1))
    msdb.sysproxies.insert(
        name=args.proxy_name, enabled=args.enabled, description=args.description or None, **_credential(msdb, args)
    )


@agent_procedure(f"{PROXY}, @new_name sysname = NULL, {common.optional(SETTINGS)}", granted_to=None)
def sp_update_proxy(session, msdb, args):
    proxy = common.find_proxy(msdb, args)
    common.trim(args, "new_name", "description")
    # Here empty text keeps, so a description cannot be cleared.
    common.empty_to_null(args, "new_name", "description")
    common.keep_stored(args, proxy, ("enabled", "description"))
    credential = _credential(msdb, args) if args.credential_name else {}
    settings = common.pick(args, ("enabled", "description"))
    msdb.sysproxies.update(proxy, name=args.new_name or proxy["name"], **settings, **credential)


@agent_procedure(PROXY, granted_to=None)
def sp_delete_proxy(session, msdb, args):
    proxy_id = common.find_proxy(msdb, args)["proxy_id"]
    if msdb.sysjobsteps.find(proxy_id=proxy_id):
        raise refusal(14518, proxy_id)
    for table in (msdb.sysproxysubsystem, msdb.sysproxylogin, msdb.sysproxies):
        table.delete(table.find(proxy_id=proxy_id))


@agent_procedure(f"{PROXY}, @subsystem_name sysname = NULL", granted_to=None)
def sp_grant_proxy_to_subsystem(session, msdb, args):
    grant = _subsystem_grant(msdb, args)
    if grant["subsystem_id"] == 1:
        raise refusal(14530)
    _add_once(msdb.sysproxysubsystem, grant)


@agent_procedure(f"{PROXY}, @subsystem_name sysname = NULL", granted_to=None)
def sp_revoke_proxy_from_subsystem(session, msdb, args):
    if not (grants := msdb.sysproxysubsystem.find(**_subsystem_grant(msdb, args))):
        raise refusal(14600, args.proxy_name, args.subsystem_name)
    msdb.sysproxysubsystem.delete(grants)


@agent_procedure(
    f"""@login_name nvarchar(256) = NULL, @fixed_server_role nvarchar(256) = NULL, @msdb_role nvarchar(256) = NULL,
    {PROXY}""",
    granted_to=None,
)
def sp_grant_login_to_proxy(session, msdb, args):
    names = [args.login_name, args.fixed_server_role, args.msdb_role]
    proxy, name = common.find_proxy(msdb, args), next(filter(None, names))
    flags = names.index(name)
    if (sid := _sid(session, name, flags)) is None:
        raise refusal(14520, name)
    if common.is_sysadmin_sid(session, sid):
        session.report(notice(14395, name))
    else:
        _add_once(msdb.sysproxylogin, {"proxy_id": proxy["proxy_id"], "sid": sid, "flags": flags})


@agent_procedure(f"@name nvarchar(256), {PROXY}", granted_to=None)
def sp_revoke_login_from_proxy(session, msdb, args):
    grants = msdb.sysproxylogin.find(proxy_id=common.find_proxy(msdb, args)["proxy_id"])
    login = session.instance.find_login(args.name)
    if login and login.is_sysadmin:
        raise notice(14395, args.name)
    if not login and session.transaction.depth and session.options.abort_on_error:
        # It tries EXECUTE AS LOGIN on a role's name, and swallows the error.
        session.transaction.doomed = True
        session.transaction.require_writable()
    if not (grants := [grant for grant in grants if grant["sid"] == _sid(session, args.name, grant["flags"])]):
        raise refusal(14523, args.name, args.proxy_name)
    msdb.sysproxylogin.delete(grants)


def _sid(session, name, flags):
    if flags == SERVER_ROLE:
        return name.lower().encode() if name.lower() in SERVER_ROLES else None
    if flags == LOGIN:
        return session.instance.sid_of(name)
    return (role := session.instance.msdb.database_principals.first(name=name)) and role["sid"]


def _add_once(table, grant):
    if table.find(**grant):
        raise refusal(14531)
    table.insert(**grant)


def _subsystem_grant(msdb, args):
    subsystem = common.require_row(msdb.syssubsystems, "@subsystem_name", subsystem=args.subsystem_name)
    return {"proxy_id": common.find_proxy(msdb, args)["proxy_id"], "subsystem_id": subsystem["subsystem_id"]}


def _credential(msdb, args):
    credential = common.require_row(msdb.credentials, "@credential_name", name=args.credential_name)
    if "\\" not in credential["credential_identity"]:
        raise refusal(14529, credential["credential_identity"])
    return {
        "credential_id": credential["credential_id"],
        "credential_date_created": credential["create_date"],
        "user_sid": b"\x01\x05",
    }
