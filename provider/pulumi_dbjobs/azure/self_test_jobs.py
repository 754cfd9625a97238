"""The scratch jobs of Azure's self-test. They need no database of the user's, and so can touch no data."""

from typing import Any

from ..core.platform import Fields
from ..self_test import Files, Scratch

FAR_OFF = {"every": "day", "at": "03:00", "start": "2099-01-01"}
SELECT = {"sql": "SELECT 1"}
LOGIN = {"username": "${var.prefix}login", "password": "${secret.password}"}

# With no target, a run succeeds. In a database that does not exist it fails, and with retries it takes minutes to.
QUICK: Fields = {"steps": [SELECT]}
FAILING: Fields = QUICK | {"targets": "missing"}
SLOW: Fields = FAILING | {"steps": [SELECT | {"retries": 3, "retryDelay": "1 minute", "backoff": 1}]}


def has_identity(scratch: Scratch) -> bool:
    agent = scratch.send(lambda client: client.agent())
    return bool((agent.get("identity") or {}).get("userAssignedIdentities"))


def job_files(scratch: Scratch, **jobs: Fields) -> Files:
    """With the groups and the credential that the jobs need."""
    members = {"empty": [], "missing": [{"server": scratch.server.sql_host, "database": "${var.prefix}missing"}]}
    usual: Fields = {"targets": "empty", "schedule": FAR_OFF}
    files: dict[str, Any] = {}
    if not has_identity(scratch):
        files["credentials"], usual["credential"] = {"login": LOGIN}, "login"
    files["targetGroups"] = {key: {"include": include} for key, include in members.items()}
    return files | {"jobs": {key: usual | job for key, job in jobs.items()}}


def start(scratch: Scratch, key: str) -> None:
    scratch.operate(key, lambda operations, job: operations.start(job, None, None))
    scratch.wait(f"{key} to show as running", lambda: scratch.running(key))


def set_schedule(scratch: Scratch, key: str, schedule: Fields) -> Fields:
    """As someone in the portal would. Returns the schedule as Azure has it then."""
    name = scratch.prefix + key
    description = scratch.send(lambda client: client.get("jobs", name))["properties"]["description"]
    scratch.send(lambda client: client.put("jobs", name, properties={"description": description, "schedule": schedule}))
    return dict(scratch.send(lambda client: client.get("jobs", name))["properties"]["schedule"])
