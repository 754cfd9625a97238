"""The generated T-SQL of 0.2.0, which is no drift. A job's next update replaces it. Pure."""

from collections.abc import Sequence

from ..core.odbc import Row
from . import generated
from .batch import LOCK
from .generated import NO_ID, TIME_LENGTH

_OWN_ID = "CONVERT(uniqueidentifier, $(ESCAPE_NONE(JOBID)))"
_IS_PRIMARY = """(SELECT CASE WHEN replica_id IS NOT NULL THEN sys.fn_hadr_is_primary_replica(name)
  WHEN state_desc = N'ONLINE' THEN 1 END FROM sys.databases WHERE name = @database)"""


def is_released(step: Row) -> bool:
    return step["step_name"].startswith(generated.RESERVED) and _OWN_ID in (step["command"] or "")


def as_today(command: str) -> str:
    """Of a generated command with `NO_ID` for each id. Text that no release wrote stays different from today's."""
    if _OWN_ID not in command:
        return command
    match generated.declared_in(command):
        case {"after": list(names), **rest} if not rest:
            after = [str(name) for name in names]
            return generated.start_command(after) if command == _start_command(after) else command
    return command.replace(f"DECLARE @job uniqueidentifier = {_OWN_ID},", f"{generated.OWN_ID}\nDECLARE").replace(
        _IS_PRIMARY, generated.IS_PRIMARY.format(database="@database")
    )


def _start_command(after: Sequence[str]) -> str:
    return f"""{generated.header(after=after)}
DECLARE @job uniqueidentifier = '{NO_ID}', @starter uniqueidentifier = {_OWN_ID};
{generated.STOP_IF_JOB_IS_GONE}
{generated.DECLARE_ACTIVITY}
-- The lock keeps deployments and holds out until the decision is made.
BEGIN TRANSACTION;
DECLARE @rc int;
EXEC @rc = {LOCK};
DECLARE @note nvarchar(512) = (SELECT description FROM dbo.sysjobs_view WHERE job_id = @starter);
DECLARE @since datetime = CONVERT(datetime, RIGHT(@note, {TIME_LENGTH}), 126);
INSERT @activity EXEC dbo.sp_help_jobactivity @job_id = @job;
{generated.declare_predecessors(after)}
{generated.SINCE_LAST_START}
{generated.check_predecessors(after, "@ended > @since")}
{generated.START_IF_DUE}
COMMIT TRANSACTION;
-- Where the owner may, keep these checks from crowding out other jobs' history.
BEGIN TRY EXEC dbo.sp_purge_jobhistory @job_id = @starter; END TRY BEGIN CATCH END CATCH;"""
