"""Generated steps run as the job's owner. This asks, before the first write, whether the owner may do what they do."""

from collections.abc import Iterable

from ..core.errors import DbJobsError
from ..core.odbc import Row, having
from .catalog import JobRows
from .client import AGENT_XPS, Client, ServerError
from .facts import Facts
from .specs import JobDefinition

MAY_EXECUTE_XPS = ", ".join(f"HAS_PERMS_BY_NAME('master.sys.{xp}', 'OBJECT', 'EXECUTE') AS {xp}" for xp in AGENT_XPS)

_CANNOT_IMPERSONATE = (15404, 15406, 916)
_RIGHTS = f"""IF @owner <> SUSER_SNAME() EXECUTE AS LOGIN = @owner;
SELECT HAS_PERMS_BY_NAME('dbo.sp_help_jobserver', 'OBJECT', 'EXECUTE') AS may_use_agent,
  HAS_PERMS_BY_NAME('dbo.sp_purge_jobhistory', 'OBJECT', 'EXECUTE') AS may_purge,
  IS_SRVROLEMEMBER('sysadmin') AS is_sysadmin, IS_MEMBER('SQLAgentReaderRole') AS is_reader,
  HAS_PERMS_BY_NAME(NULL, NULL, 'VIEW SERVER STATE') AS sees_state,
  HAS_PERMS_BY_NAME(NULL, NULL, 'VIEW SERVER PERFORMANCE STATE') AS sees_performance,
  (SELECT COUNT(*) FROM sys.databases WHERE name = @database AND replica_id IS NOT NULL) AS is_in_group,
  {MAY_EXECUTE_XPS};"""
# EXECUTE AS ends with the inner batch, whatever happens in it.
_QUERY = """SET NOCOUNT ON; DECLARE @login sysname = ?, @name sysname = ?;
IF ISNULL(IS_SRVROLEMEMBER('sysadmin', @login), 0) = 0
  EXEC msdb.sys.sp_executesql N'{}', N'@owner sysname, @database sysname', @owner = @login, @database = @name;
""".format(_RIGHTS.replace("'", "''"))
_AGENTS_ACCOUNT = "$(SQLAgentAccount)"


def rights_of(client: Client, facts: Facts, owner: str, job: JobDefinition) -> Row | None:
    """None for a sysadmin, and for an owner whom msdb will refuse anyway."""
    if owner == _AGENTS_ACCOUNT or facts.sysadmin == (owner.casefold() == facts.login.casefold()):
        return None
    try:
        rows = having("may_use_agent", client.query(_QUERY, [owner, job.primary_only or "master"]))
    except ServerError as error:
        if error.number not in _CANNOT_IMPERSONATE:
            raise
        raise DbJobsError(f"its steps could not run as its owner, {owner}: {error}") from None
    return next((row for row in rows if not row["is_sysadmin"]), None)


def require_rights(rights: Row, facts: Facts, owner: str, job: JobDefinition, predecessors: Iterable[JobRows]) -> None:
    lacking = []
    if rights["may_use_agent"] == 0:
        lacking.append("SQLAgentUserRole in msdb")
    hidden = [rows.job["name"] for rows in predecessors if (rows.job["owner"] or "").casefold() != owner.casefold()]
    if hidden and not rights["is_reader"]:
        lacking.append(f"SQLAgentReaderRole in msdb, to see the job '{hidden[0]}'")
    if rights["is_in_group"] and not (rights["sees_state"] or rights["sees_performance"]):
        lacking.append(f"VIEW SERVER STATE, to tell whether this is the primary of {job.primary_only}")
    if missing := missing_xps(rights, facts):
        lacking.append(missing)
    if lacking:
        key = "after" if job.after else "primaryOnly"
        raise DbJobsError(
            f"`{key}` runs as the job's owner, and would fail. Give {owner} {'; and '.join(lacking)}. "
            "Or choose another `owner`."
        )


def missing_xps(rights: Row, facts: Facts) -> str | None:
    missing = [xp for xp in AGENT_XPS if facts.hosting == "managedInstance" and rights[xp] == 0]
    return f"a user in master with EXECUTE on {', '.join(missing)}" if missing else None
