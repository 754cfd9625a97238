"""The scratch objects of SQL Server's self-test, and ways to look at them."""

from typing import Any

from ..core.errors import DbJobsError
from ..core.odbc import Row
from ..self_test import Files, Scratch, Skipped
from .batch import Argument, Batch
from .catalog import JobRows
from .facts import FACTS_QUERY, Facts
from .limits import TITLES
from .server import Hosting

FAR_OFF = {"once": "2090-01-01 12:00"}
HARMLESS: dict[str, Any] = {"sql": "SELECT 1", "database": "tempdb"}
# msdb wants an account that exists. The proxy is disabled, and its password is not that account's.
PROXY: dict[str, Any] = {
    "identity": "NT AUTHORITY\\LOCAL SERVICE",
    "password": "${secret.password}",
    "enabled": False,
    "subsystems": "CmdExec",
    "msdbRoles": "SQLAgentOperatorRole",
}


def job(**changes: Any) -> Files:
    values = HARMLESS | {"schedule": FAR_OFF} | changes
    return {"jobs": {"job": {key: value for key, value in values.items() if value is not None}}}


def facts_of(scratch: Scratch) -> Facts:
    return Facts.among(scratch.send(lambda client: client.query(FACTS_QUERY)))


def rows_of(scratch: Scratch) -> JobRows:
    rows: JobRows = scratch.operate("job", lambda _, live: live.found.native)
    return rows


def sysadmin_on(scratch: Scratch, purpose: str, *missing_on: Hosting) -> None:
    facts = facts_of(scratch)
    if facts.hosting in missing_on:
        raise Skipped(f"{TITLES[facts.hosting]} does not have this")
    if not facts.sysadmin:
        raise Skipped(f"it takes a sysadmin to {purpose}")


def with_proxy(scratch: Scratch) -> None:
    sysadmin_on(scratch, "manage proxies", "linux", "managedInstance", "rds")
    try:
        scratch.deploy({"proxies": {"proxy": PROXY}})
    except DbJobsError as error:
        if "error 14529" not in str(error):
            raise
        raise Skipped(f"this Windows has another name for {PROXY['identity']}") from None


def by_hand(scratch: Scratch, procedure: str, *, commit: bool = True, **arguments: Argument) -> list[Row]:
    batch = Batch(commit=commit)
    batch.call(procedure, **arguments)
    rows: list[Row] = scratch.send(lambda client: client.run(batch))
    return rows
