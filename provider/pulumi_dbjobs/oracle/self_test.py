"""Oracle's part of the full self-test."""

from typing import Any

from ..core.platform import Wanted
from ..estate.holds import lift_hold
from ..self_test import Files, Scratch, SelfTest, Trial, expect, operating
from . import thick
from .client import Client
from .importer import SchedulerImporter
from .names import stored
from .platform import PLATFORM
from .self_test_facts import FACTS
from .self_test_objects import DEPLOYMENTS
from .self_test_scratch import FAILS, has_right, job, need_chains, one_job, row_of, set_by_hand, soon

_COMMANDS = {"quick": "BEGIN NULL; END; -- a last comment", "failing": FAILS, "slow": "DBMS_SESSION.SLEEP(180);"}
_NAMES = ("SESSION_USER", "DB_NAME", "CON_NAME", "SERVER_HOST")


def _running_jobs(_scratch: Scratch) -> Files:
    return {"jobs": {key: job(sql=sql) for key, sql in _COMMANDS.items()}}


def _operating() -> list[Trial]:
    *others, purging = operating(_running_jobs, due_soon=soon)
    *_, following = operating(_running_jobs, due_soon=soon, kept_by_purge=None)

    def follow(scratch: Scratch) -> None:
        if not (may_purge := has_right(scratch, "MANAGE SCHEDULER")):
            scratch.notes.append("purge was left out, as it takes MANAGE SCHEDULER")
        (purging if may_purge else following).run(scratch)

    return [*others, Trial(purging.title, follow)]


def _repair(scratch: Scratch) -> None:
    scratch.deploy(one_job())
    set_by_hand(scratch, job_priority=1)
    expect("what the edit changed", scratch.drift("jobs/job"), ["priority"])
    scratch.deploy(one_job())


def _halted(scratch: Scratch) -> str | None:
    return scratch.operate("job", lambda operations, live: operations.activity([live])[0].halted)


def _count_runs(scratch: Scratch) -> None:
    scratch.deploy(one_job(maxRuns=2))
    scratch.run("job")
    scratch.wait("the run to be counted", lambda: row_of(scratch)["run_count"])
    for enabled in (False, True):
        scratch.deploy(one_job(maxRuns=2, enabled=enabled))
    expect("why the job is off, with a run left", _halted(scratch), None)
    scratch.run("job")
    expect("why the job is off", scratch.wait("the job to finish", lambda: _halted(scratch)), "finished")


def _revive(scratch: Scratch) -> None:
    scratch.deploy(one_job(sql=FAILS, maxFailures=1))
    scratch.run("job")
    expect("why the job is off", scratch.wait("the job to break", lambda: _halted(scratch)), "broken")
    scratch.visit("job", lift_hold)
    expect("the job's state once revived", row_of(scratch)["state"], "SCHEDULED")


def _run_chain(scratch: Scratch) -> None:
    need_chains(scratch)
    steps = [{"name": "a", "program": "block"}, {"name": "b", "program": "block", "after": "a"}]
    chain: Files = {"programs": {"block": {"sql": "NULL;"}}, "chains": {"chain": {"steps": steps}}}
    scratch.deploy({**chain, **one_job(sql=None, chain="chain")})
    run = scratch.run("job")
    scratch.notes.append(f"its steps in the history: {[(part.name, part.outcome) for part in run.parts]}")
    expect("the chain's outcome", run.outcome, "succeeded")


def _import(scratch: Scratch) -> None:
    declared = {"procedure": "dbms_session.sleep", "arguments": ["0"], "priority": 2}
    scratch.deploy(one_job(sql=None, **declared))

    def spelled(client: Client) -> dict[str, Any]:
        name = stored(scratch.prefix + "job")
        catalog: Any = PLATFORM.kind("Job").fetch(client, Wanted((), (name,)))
        importer = SchedulerImporter(client, catalog)
        importer.unreadable()
        return dict(importer.job(catalog.by_name(name), lambda *_, **__: ""))

    values = scratch.send(spelled)
    expect("what import reads", {key: values.get(key) for key in declared}, declared)


def _read_encryption(scratch: Scratch) -> None:
    expect(
        "whether the session shows its services", bool(scratch.send(lambda client: client.query(thick.BANNERS))), True
    )


def _version(client: Client) -> str:
    rows = client.query("SELECT product, version FROM product_component_version WHERE product LIKE 'Oracle%'")
    return ", ".join(f"{row['product'].strip()} {row['version']}" for row in rows)


def _private_names(client: Client) -> list[str]:
    columns = ", ".join(f"SYS_CONTEXT('USERENV', '{name}') AS {name.lower()}" for name in _NAMES)
    return [client.server.schema_name, *filter(None, client.query(f"SELECT {columns} FROM dual")[0].values())]


SELF_TEST = SelfTest(
    checks=[
        *DEPLOYMENTS,
        Trial("Notice an edit by hand, and repair it", _repair),
        Trial("Read a job as import does", _import),
        Trial("Read whether the session is encrypted", _read_encryption),
        *_operating(),
        Trial("Run a chain", _run_chain),
        Trial("Keep a job's count of runs while it is disabled", _count_runs),
        Trial("Revive a broken job", _revive),
        *FACTS,
    ],
    version=_version,
    private_names=_private_names,
)
