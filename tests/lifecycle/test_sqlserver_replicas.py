"""Availability groups, with the simulator executing what we generate."""

from datetime import timedelta

import pytest

from pulumi_dbjobs.core.errors import DbJobsError
from tests.support.agent_estate import own_server, sign_in_as
from tests.support.pulumi_stack import PulumiStack

JOB = {"primaryOnly": "Warehouse", "schedule": None}


@pytest.fixture
def replica(files):
    with own_server(files, executes_steps=True) as stack:
        yield stack


def run(stack, name):
    server = stack.backend.server
    server.advance(timedelta(seconds=5))
    if stack.backend.is_running(name):
        server.advance(timedelta(minutes=1))
    else:
        stack.backend.call("sp_start_job", name)
    server.settle()


def last_run(stack):
    (site,) = stack.dbjobs("status", "load", "--json")
    return site["jobs"][0]["last"]


def test_a_skip_shows_as_skipped_and_never_satisfies_after(replica):
    backend = replica.backend
    sign_in_as(replica, "dba", "SQLAgentUserRole", "VIEW SERVER STATE")
    replica.declare({"load": JOB, "next": {"after": "load", "schedule": None}}).up()
    (starter,) = [name for name in backend.jobs() if "starter" in name]
    secondary, forwarder = (False, False, "skipped", 0), (True, False, "skipped", 0)
    for primary, writable, outcome, followed in (secondary, forwarder, (True, True, "succeeded", 1)):
        backend.server.set_replica("Warehouse", primary=primary, writable=writable)
        run(replica, "load")
        run(replica, starter)
        last = last_run(replica)
        assert (last["outcome"], backend.run_count("next")) == (outcome, followed)
        assert ("step 1" in [part["name"] for part in last["parts"]]) == writable
    replica.assert_settled()


def test_outside_a_group_it_runs_and_in_doubt_it_fails(replica):
    sign_in_as(replica, "dba", "SQLAgentUserRole")
    replica.declare({"load": JOB}).up()
    run(replica, "load")
    assert last_run(replica)["outcome"] == "succeeded"
    replica.backend.server.set_replica("Warehouse", primary=True)
    run(replica, "load")
    (part,) = last_run(replica)["parts"]
    assert part["outcome"] == "failed"
    assert "VIEW SERVER STATE" in part["message"]
    with pytest.raises(DbJobsError, match="Give dba VIEW SERVER STATE"):
        replica.declare({"load": JOB | {"description": "New"}}).up()
    assert replica.declare({"load": JOB | {"enabled": False}}).up() == {"load": "update"}


def test_a_copy_of_the_job_stops_itself_and_not_the_original(replica):
    backend = replica.backend
    replica.declare({"load": JOB}).up()
    backend.server.set_replica("Warehouse", primary=False)
    backend.create_by_hand("copy")
    backend.call(
        "sp_update_jobstep", "copy", step_id=1, command=backend.steps("load")[0]["command"], database_name="msdb"
    )
    run(replica, "copy")
    assert backend.call("sp_help_jobserver", "copy", show_last_run_details=1)[0]["last_run_outcome"] == 3


@pytest.mark.parametrize("listener", [("LOCALHOST", "10.0.0.9"), ("sales", "127.0.0.1")])
def test_a_listener_is_refused_for_reads_too(replica, listener):
    server = replica.backend.server
    server.set_replica("Warehouse", primary=True)
    server.add_listener("other", "10.0.0.8")
    replica.declare({"load": JOB}).up()
    server.add_listener(*listener)
    for act in (replica.refresh, replica.declare({"load": JOB, "new": {}}).up):
        with pytest.raises(DbJobsError, match="is the listener of the availability group AG"):
            act()
    server.add_listener(*listener, contained=True)
    assert replica.up() == {"new": "create"}


def test_one_job_on_two_replicas_runs_on_the_primary_and_leaves_both(files):
    with own_server(files) as first, own_server(files) as second:
        one, two = first.backend, second.backend
        stack = PulumiStack(files, one)
        stack.configure(servers={"one": one.settings, "two": two.settings_for(stack)})
        stack.declare({"load": JOB | {"server": ["one", "two"]}}).up()
        one.server.set_replica("Warehouse", primary=False)
        two.server.set_replica("Warehouse", primary=True)
        assert "load@two was started" in stack.dbjobs("run", "load")
        assert (one.run_count("load"), two.run_count("load")) == (0, 1)
        two.server.set_replica("Warehouse", primary=False)
        assert "0 say that they are the primary" in stack.dbjobs("run", "load", status=2)
        stack.declare({}).up()
        assert (one.jobs(), two.jobs()) == ({}, {})
