"""Azure's part of the full self-test."""

from datetime import datetime, timedelta
from typing import Any

from ..core.operations import RunFilter
from ..core.platform import Fields
from ..self_test import Files, Scratch, SelfTest, Skipped, Trial, deploying, expect, operating
from .client import Client, Forbidden
from .history import newest_runs
from .job_database import NotSetUp
from .self_test_facts import FACTS
from .self_test_jobs import FAILING, FAR_OFF, LOGIN, QUICK, SELECT, SLOW, has_identity, job_files, set_schedule, start

_TIME_TO_DEPLOY = timedelta(seconds=45)
_SCHEDULES = (
    {"every": "7 minutes", "start": "2099-01-01 00:00:20", "end": "2099-02-01"},
    FAR_OFF | {"every": "2 weeks", "days": "mon", "enabled": False},
    FAR_OFF | {"every": "3 months", "days": 28},
    {"once": "2099-01-01 12:00"},
    None,
)


def _change_a_job(scratch: Scratch) -> None:
    def steps(*names: str, **keys: Any) -> Fields:
        return {"steps": [SELECT | {"name": name} | keys for name in names]}

    table = {"server": scratch.server.sql_host, "database": "${var.prefix}missing", "table": "results"}
    options = {"timeout": "1 hour", "retries": 2, "retryDelay": "5 seconds", "maxRetryDelay": "1 hour", "backoff": 5.2}
    for job in (
        steps("a", "b", "c") | {"description": "Two\nlines, it's 100% 😀"},
        steps("b", "it's ?#& 😀", "c", "a"),
        steps("c", "a", sql="SELECT '${secret.password}'\r\n-- Größe ", output=table, targets="missing", **options),
        *(steps("a") | {"schedule": schedule} for schedule in _SCHEDULES),
        steps() | {"enabled": False},
    ):
        scratch.deploy(job_files(scratch, job=job))
        expect("the number of runs that deploying started", len(scratch.history("job")), 0)
    scratch.deploy({})


def _change_a_group(scratch: Scratch) -> None:
    server, database = {"server": scratch.server.sql_host}, {"database": "${var.prefix}missing"}
    others = [server | {"pool": "${var.prefix}pool"}, server | database | {"shardMap": "map"}]
    login = {} if has_identity(scratch) else {"credential": "login"}
    for group in (
        {"include": [server, *others], "exclude": [server | database]},
        {"include": [database | {"server": scratch.server.path.server}]},
    ):
        scratch.deploy({"credentials": {"login": LOGIN} if login else {}, "targetGroups": {"group": group | login}})
    scratch.deploy({})


def _repair(scratch: Scratch) -> None:
    files = job_files(scratch, job=QUICK)
    scratch.deploy(files)
    set_schedule(scratch, "job", {"type": "Once", "startTime": "2099-06-01T00:00:00Z", "enabled": True})
    expect("whether the edit shows as drift", bool(scratch.drift("jobs/job")), True)
    scratch.deploy(files)


def _edit_while_running(scratch: Scratch) -> None:
    scratch.deploy(job_files(scratch, slow=SLOW))
    start(scratch, "slow")
    scratch.deploy(job_files(scratch, slow={"steps": [SELECT | {"name": "new"}]}))
    expect("the runs after the edit", [run.outcome for run in scratch.history("slow")], ["running"])


def _search_history(scratch: Scratch) -> None:
    scratch.deploy(job_files(scratch, job=QUICK, idle=QUICK))
    name, hour = scratch.prefix + "job", timedelta(hours=1)
    ids = [scratch.run("job").id for _ in range(2)]
    now = _now(scratch)

    def listed(**filters: Any) -> list[str]:
        return scratch.send(lambda client: [each["name"] for each in client.executions(name, **filters)])

    def ended_before(time: datetime) -> int:
        return scratch.operate("job", lambda operations, job: operations.count_ended(job, time))

    scratch.notes.append(f"the {'oldest' if listed() == ids else 'newest'} run is listed first")
    expect("the runs from an hour ahead", listed(create_time_min=now + hour), [])
    expect("the runs until an hour ago", listed(create_time_max=now - hour), [])
    expect("the count of runs that ended an hour ago, and by now", list(map(ended_before, (now - hour, now))), [0, 2])
    (newest,) = scratch.operate("job", lambda operations, job: operations.history([job], RunFilter(count=1)))
    expect("the newest run", [run.id for run in newest], ids[1:])
    together = scratch.send(lambda client: newest_runs(client, [name, scratch.prefix + "idle"], bool, None, now - hour))
    expect("the runs in the agent's list", [[run.id for run in runs] for runs in together.values()], [ids[::-1], []])


def _purge(scratch: Scratch) -> None:
    scratch.deploy(job_files(scratch, job=QUICK, other=QUICK))
    for key in ("other", "other", "job", "job"):
        scratch.run(key)
    try:
        scratch.purge("job")
    except NotSetUp as error:
        raise Skipped(str(error).partition("\n")[0]) from None
    expect("whether the older run is gone", len(scratch.history("job")) < 2, True)
    expect("the number of another job's runs", len(scratch.history("other")), 2)


def _read_the_agent(scratch: Scratch) -> None:
    scratch.send(lambda client: client.private_endpoints())
    try:
        names = [agent["name"].casefold() for agent in scratch.send(lambda client: client.agents())]
    except Forbidden:
        raise Skipped("only a stack that declares its agent needs this, and a role on the logical server") from None
    expect("whether its server lists the agent", scratch.server.path.agent.casefold() in names, True)


def _running_jobs(scratch: Scratch) -> Files:
    return job_files(scratch, quick=QUICK, failing=FAILING, slow=SLOW)


def _due_soon(scratch: Scratch) -> dict[str, str]:
    return {"once": f"{_now(scratch) + _TIME_TO_DEPLOY:%Y-%m-%d %H:%M:%S}"}


def _now(scratch: Scratch) -> datetime:
    now: datetime = scratch.send(lambda client: client.now)
    return now


def _version(client: Client) -> str:
    agent = client.agent()
    return f"Azure Elastic Jobs, {client.server.cloud} cloud, sku {(agent.get('sku') or {}).get('name')}"


def _private_names(client: Client) -> list[str]:
    identity = client.agent().get("identity") or {}
    assigned = identity.get("userAssignedIdentities") or {}
    ids = [identity.get("tenantId") or "", *(value for each in assigned.values() for value in each.values())]
    return [client.server.sql_host, client.job_database(), *ids, *(each.rpartition("/")[2] for each in assigned)]


SELF_TEST = SelfTest(
    checks=[
        Trial("Change a job's steps, schedule and switch", _change_a_job),
        Trial("Change a target group's members", _change_a_group),
        deploying(
            "Change a credential",
            {"credentials": {"login": LOGIN}},
            {"credentials": {"login": {"username": "${var.prefix}other", "password": "${secret.password}2"}}},
        ),
        Trial("Notice an edit by hand, and repair it", _repair),
        Trial("Read the agent and its private endpoints", _read_the_agent),
        # Purging has a trial of its own, as it takes a driver and rights that nothing else does.
        *operating(_running_jobs, due_soon=_due_soon, kept_by_purge=None),
        Trial("Edit a job while it runs", _edit_while_running),
        Trial("Search the history by time, and count it", _search_history),
        Trial("Purge the history", _purge),
        *FACTS,
    ],
    version=_version,
    private_names=_private_names,
)
