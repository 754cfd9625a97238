"""SQL Server's part of the full self-test: what has to work. `self_test_facts.py` has what is unconfirmed."""

from typing import Any

from ..core.errors import DbJobsError
from ..self_test import Files, Scratch, SelfTest, Skipped, Trial, deploying, expect, operating
from .catalog import Jobs
from .client import Client
from .facts import FACTS_QUERY, Facts
from .generated import PRIMARY_STEP
from .importer import AgentImporter
from .self_test_facts import FACTS
from .self_test_scratch import FAR_OFF, HARMLESS, PROXY, by_hand, facts_of, job, rows_of, sysadmin_on, with_proxy

_EVERY_TYPE: list[dict[str, Any]] = [
    FAR_OFF,
    {"every": "3 days", "at": "01:00", "start": "2090-01-01"},
    {"every": "week", "days": "mon-fri", "repeat": "30 seconds", "between": "22:00-02:00", "start": "2090-01-01"},
    {"every": "month", "days": 15, "at": "01:00", "start": "2090-01-01", "end": "2091-01-01"},
    {"every": "month", "days": "last weekday", "at": "01:00", "start": "2090-01-01", "enabled": False},
    {"on": "start"},
]
_A, _B, _C = ({"name": name, "sql": f"SELECT '{name}'"} for name in "abc")
_NOBODY = "nobody@example.invalid"


def _sharing(*times: str, name: str = "shared") -> Files:
    schedule = {"name": name, "every": "day", "at": list(times), "start": "2090-01-01"}
    return {"schedules": {"shared": schedule}, **job(schedule="shared")}


def _running_jobs(_scratch: Scratch) -> Files:
    steps = {
        "quick": {"sql": "PRINT 'one'\nGO\nPRINT 'two'", "logToTable": "overwrite"},
        "failing": {"sql": "RAISERROR('This step is meant to fail.', 16, 1)"},
        "slow": {"sql": "WAITFOR DELAY '00:03:00'"},
    }
    return {"jobs": {key: job(sql=None, steps=[step])["jobs"]["job"] for key, step in steps.items()}}


def _repair(scratch: Scratch) -> None:
    scratch.deploy(job())
    by_hand(scratch, "sp_delete_jobserver", job_name=scratch.prefix + "job", server_name="(local)")
    expect("the drift", scratch.drift("jobs/job"), ["targets"])
    scratch.deploy(job())


def _import(scratch: Scratch) -> None:
    def read(client: Client) -> dict[str, Any]:
        catalog = Jobs(client, None)
        found = catalog.by_name(scratch.prefix + "job")
        assert found
        return AgentImporter(client, catalog).job(found, lambda *_, **__: "")

    scratch.deploy(job(schedule=None))
    expect("the imported step", scratch.send(read)["steps"], [{"name": "step 1", "sql": HARMLESS["sql"]}])


def _category(scratch: Scratch) -> None:
    sysadmin_on(scratch, "remove a category again")
    name = scratch.prefix + "category"
    remove = (
        "IF EXISTS (SELECT 1 FROM msdb.dbo.syscategories WHERE name = ?)"
        " EXEC msdb.dbo.sp_delete_category @class = 'JOB', @name = ?;"
    )
    scratch.remove_later(f"the category {name}", lambda client: client.query(remove, [name, name]))
    for files in (job(category=name), job()):
        scratch.deploy(files)


def _other_subsystems(scratch: Scratch) -> None:
    sysadmin_on(scratch, "run steps other than T-SQL without a proxy", "linux", "managedInstance", "rds")
    package = {"folder": "None", "project": "None", "package": "None", "parameters": {"Days(Int32)": "1"}}
    steps = [{"subsystem": "CmdExec", "command": "rem"}, {"subsystem": "PowerShell", "command": "#"}, {"ssis": package}]
    scratch.deploy(job(sql=None, steps=steps, enabled=False, schedule={"on": "idle"}))


def _operator(scratch: Scratch) -> None:
    sysadmin_on(scratch, "manage operators", "rds")
    for changes in ({}, {"name": "renamed", "email": None, "pager": _NOBODY, "pagerDays": ["sat"]}):
        operator = {"email": _NOBODY, "enabled": False} | changes
        scratch.deploy({"operators": {"operator": operator}, **job(enabled=False, notify="operator")})
    scratch.deploy({})


def _alert(scratch: Scratch) -> None:
    sysadmin_on(scratch, "manage alerts", "linux", "managedInstance", "rds")
    rest = {"operators": {"operator": {"email": _NOBODY, "enabled": False}}, **job(enabled=False)}
    alert = {"severity": 25, "containing": scratch.prefix, "enabled": False}
    paging = {"operator": "operator", "by": "page"}
    for changes in ({"notify": "operator", "job": "job"}, {"notify": paging, "name": "renamed"}, {"delay": "1 minute"}):
        scratch.deploy({**rest, "alerts": {"alert": alert | changes}})
    scratch.deploy({})


def _proxy(scratch: Scratch) -> None:
    with_proxy(scratch)
    changes = {"name": "renamed", "subsystems": "PowerShell", "msdbRoles": [], "serverRoles": "bulkadmin"}
    for files in ({"proxies": {"proxy": PROXY | changes}}, {}):
        scratch.deploy(files)


def _target_group(scratch: Scratch) -> None:
    """No job is sent to a target server."""
    sysadmin_on(scratch, "manage target groups", "managedInstance", "rds")
    enlisted = scratch.send(lambda client: client.query("SELECT TOP 1 server_name FROM msdb.dbo.systargetservers;"))
    if not enlisted:
        raise Skipped("it takes a master server with an enlisted target")
    for group in ({"servers": [enlisted[0]["server_name"]]}, {"servers": [], "name": "renamed"}):
        scratch.deploy({"targetGroups": {"group": group}})
    scratch.deploy({})


def _another_owner(scratch: Scratch) -> None:
    sysadmin_on(scratch, "give a job away")
    login = scratch.prefix + "login"
    drop = f"IF SUSER_SID(N'{login}') IS NOT NULL DROP LOGIN [{login}];"
    scratch.remove_later(f"the login {login}", lambda client: client.query(drop))
    scratch.send(lambda client: client.query(f"CREATE LOGIN [{login}] WITH PASSWORD = N'{scratch.password}';"))
    for files in (job(), job(owner=login)):
        scratch.deploy(files)
    query = "SELECT SUSER_SNAME(owner_sid) AS owner FROM msdb.dbo.sysschedules_localserver_view WHERE name = ?;"
    owners = scratch.send(lambda client: client.query(query, [scratch.prefix + "job"]))
    expect("the owner of the job's schedule", owners, [{"owner": login}])
    refusal = ""
    try:
        scratch.deploy(job(owner=login, primaryOnly="tempdb"))
    except DbJobsError as error:
        refusal = str(error)
    scratch.notes.append(refusal)
    expect("whether an owner with no rights is refused `primaryOnly`", "SQLAgentUserRole" in refusal, True)


def _wait_step(scratch: Scratch) -> None:
    waiting = job(after="first", waitFor="2 minutes", primaryOnly="tempdb")["jobs"]
    scratch.deploy({"jobs": {"first": HARMLESS, **waiting}})
    expect("whether tempdb has its primary here", scratch.operate("job", lambda at, live: at.is_primary(live)), True)
    _run_after_deployment(scratch, "first")
    run = scratch.run("job")
    scratch.notes += [f"{part.name}: {part.message}" for part in run.parts]
    expect("the outcome", run.outcome, "succeeded")
    expect("the first step", run.parts[0].name, PRIMARY_STEP)


def _starter(scratch: Scratch) -> None:
    scratch.deploy({"jobs": {"first": HARMLESS, "job": HARMLESS | {"after": "first"}}})
    _run_after_deployment(scratch, "first")
    ended = scratch.wait(
        "the starter to start the job", lambda: [run for run in scratch.history("job") if run.outcome != "running"]
    )
    scratch.notes += [run.message for run in ended]
    expect("the outcomes", [run.outcome for run in ended], ["succeeded"])
    expect("whether it has its starter", bool(rows_of(scratch).starter), True)


def _run_after_deployment(scratch: Scratch, key: str) -> None:
    """Agent's times are whole seconds, and only a later success counts."""
    deployed = facts_of(scratch).local_time
    scratch.wait("the server's clock", lambda: (facts_of(scratch).local_time - deployed).total_seconds() > 1)
    expect(f"the outcome of {key}", scratch.run(key).outcome, "succeeded")


def _purge(scratch: Scratch) -> None:
    query = "SELECT HAS_PERMS_BY_NAME('msdb.dbo.sp_purge_jobhistory', 'OBJECT', 'EXECUTE') AS may;"
    if not scratch.send(lambda client: client.query(query))[0]["may"]:
        raise Skipped("it takes SQLAgentOperatorRole, or EXECUTE on sp_purge_jobhistory")
    scratch.deploy({"jobs": {"job": HARMLESS, "other": HARMLESS}})
    first, _ = scratch.run("job"), scratch.run("other")
    assert first.started
    limit = first.started.replace(year=2090)
    expect("the runs to purge", scratch.operate("job", lambda at, live: at.count_ended(live, limit)), 1)
    scratch.purge("job")
    expect("the numbers of runs after purging", [len(scratch.history(key)) for key in ("job", "other")], [0, 1])


def _version(client: Client) -> str:
    (row,) = client.query("SELECT @@VERSION AS version;")
    return " ".join(row["version"].split())


def _private_names(client: Client) -> list[str]:
    query = "SELECT @@SERVERNAME AS server, CONVERT(nvarchar(128), SERVERPROPERTY('MachineName')) AS machine;"
    rows = client.query(FACTS_QUERY + query)
    names = [Facts.among(rows).login, *filter(None, rows[-1].values())]
    return [*names, *(part for name in names for part in name.split("\\"))]


SELF_TEST = SelfTest(
    checks=[
        deploying(
            "Change a job's steps, settings and name",
            job(description="Two\nlines, it's 100% 😀"),
            job(sql=None, steps=[_A | {"onFailure": "c", "retries": 2, "retryDelay": "1 minute"}, _B, _C]),
            job(sql=None, steps=[_B, _A | {"onFailure": "c", "outputInHistory": True}, _C], startStep="a"),
            job(sql=f"SELECT '${{secret.password}}' -- {'long ' * 2000}", description="x" * 512),
            job(enabled=False, name="renamed", category="Database Maintenance"),
        ),
        deploying(
            "Give a job every type of schedule",
            job(enabled=False, schedule=_EVERY_TYPE),
            job(enabled=False, schedule=[FAR_OFF | {"once": "2090-02-01 12:00"}, _EVERY_TYPE[1] | {"enabled": False}]),
            job(enabled=False, schedule=None),
        ),
        deploying(
            "Change a shared schedule",
            _sharing("01:00"),
            _sharing("01:00", "02:20", "07:00"),
            _sharing("03:00", name="renamed"),
        ),
        Trial("Notice an edit by hand, and repair it", _repair),
        Trial("Read a job as import does", _import),
        Trial("Create a category", _category),
        Trial("Store CmdExec, PowerShell and SSIS steps", _other_subsystems),
        Trial("Change an operator", _operator),
        Trial("Change an alert", _alert),
        Trial("Change a proxy and its grants", _proxy),
        Trial("Change a target group", _target_group),
        Trial("Give a job to another owner", _another_owner),
        *operating(_running_jobs, kept_by_purge=None),
        Trial("Purge a job's history", _purge),
        Trial("Run a job with `primaryOnly` that waits for another", _wait_step),
        Trial("Have a starter start a job after another", _starter),
        *FACTS,
    ],
    version=_version,
    private_names=_private_names,
)
