"""Agents, credentials and target groups on the simulator, and the examples."""

import shutil
from datetime import timedelta

import pytest

from pulumi_dbjobs.core.errors import DbJobsError
from tests.lifecycle.test_examples import deploy_example
from tests.support.azure_backend import AGENT, IDENTITY, SERVER
from tests.support.files import CHECKOUT
from tests.support.in_process import InProcessStack

pytestmark = pytest.mark.parametrize("backend", ["azure"], indirect=True)

NEW_AGENT = {"database": "jobs", "location": "West Europe"}
LOGIN = {"username": "runner", "password": "first"}
INCLUDED = [{"server": "a"}, {"server": "b", "pool": "p"}, {"server": "c", "database": "d", "shardMap": "m"}]
GROUP = {"credential": "login", "include": INCLUDED, "exclude": {"server": "a", "database": "d"}}
USER = {"targets": "all", "credential": "login"}

PROGRAM = """
import pulumi
from nightly_statistics import nightly_statistics
from pulumi import dynamic
from pulumi_dbjobs import azure


class Echo(dynamic.ResourceProvider):
    def create(self, props):
        return dynamic.CreateResult("echo", {{key + "_out": value for key, value in props.items()}})


class Infrastructure(dynamic.Resource):
    pass


values = {{"agent": {agent!r}, "target": "tenants.database.windows.net"}}
made = Infrastructure(Echo(), "infrastructure", values | {{key + "_out": None for key in values}})
server = azure.Server("main", agent=made.agent_out, simulator_port={port})
azure.Agent("jobs", server=server, database="jobs", location="westeurope")
job = nightly_statistics(server, made.target_out, pulumi.Output.secret("MARKER"))
pulumi.export("name", job.name)
"""


def declare(stack, jobs=None, login=LOGIN, group=GROUP, **sections):
    jobs = {"load": USER} if jobs is None else jobs
    return stack.declare(jobs, credentials={"login": login}, targetGroups={"all": group}, **sections)


def members(backend, name="all"):
    return backend.node(name, "targetGroups").properties["members"]


def test_member_order_is_no_change_and_an_added_member_is_drift(quick, backend):
    declare(quick).up()
    before = members(backend)
    assert sorted((each["type"], each["membershipType"], "refreshCredential" in each) for each in before) == [
        ("SqlDatabase", "Exclude", False),
        ("SqlElasticPool", "Include", True),
        ("SqlServer", "Include", True),
        ("SqlShardMap", "Include", True),
    ]
    backend.put(
        f"targetGroups/{backend.prefix}all",
        members=[each | {"serverName": each["serverName"].upper()} for each in before],
    )
    declare(quick, group=GROUP | {"include": INCLUDED[::-1]}).assert_settled()

    backend.put(f"targetGroups/{backend.prefix}all", members=[*before, {"type": "SqlServer", "serverName": "extra"}])
    assert "has drifted: members" in quick.refresh()
    assert quick.up() == {"all": "update"}
    assert members(backend) == before


def test_a_renamed_group_and_credential_take_their_users_along(quick, backend):
    declare(quick).up()
    ids = backend.ids()
    declare(quick, group=GROUP | {"name": "every"}).up()
    assert (backend.node("all", "targetGroups"), backend.ids()) == (None, ids)
    declare(quick, group=GROUP | {"name": "every"}, login=LOGIN | {"name": "other"}).up()
    assert backend.node("login", "credentials") is None
    assert backend.steps("load")["step 1"]["credential"].endswith("other")
    quick.assert_settled()


def test_what_someone_elses_job_uses_is_not_deleted(quick, backend):
    declare(quick).up()
    backend.create_by_hand("theirs")
    backend.put_step("theirs", "uses", "SELECT 1", targetGroup=backend.node("all", "targetGroups").id)
    quick.destroy()
    assert f"the job '{backend.prefix}theirs' uses it" in quick.messages
    assert f"the target group '{backend.prefix}all' uses it" in quick.messages
    assert backend.node("all", "targetGroups") and backend.node("login", "credentials")


def test_a_job_that_goes_meanwhile_does_not_fail_a_groups_deletion(quick, backend):
    declare(quick, jobs={}).up()
    backend.create_by_hand("other")
    backend.server.before = lambda request: request.path.endswith("/steps") and backend.drop("other")
    assert quick.destroy() == {"all": "delete", "login": "delete"}


def test_import_adopts_a_group_without_writing_it_unless_a_managed_job_uses_it(quick, backend):
    server = {"type": "SqlServer", "serverName": "a", "refreshCredential": f"{AGENT}/credentials/reporter"}
    excluded = {"type": "SqlDatabase", "serverName": "a", "databaseName": "d", "membershipType": "Exclude"}
    backend.put(f"targetGroups/{backend.prefix}all", members=[server, excluded])
    backend.agent.find("credentials", "reporter").hidden["madeInTSql"] = True
    backend.create_by_hand("theirs")
    backend.put_step("theirs", "uses", "SELECT 1", targetGroup=backend.node("all", "targetGroups").id)
    quick.declare({"ours": {}}).up()
    before = members(backend)

    quick.dbjobs("import")

    assert quick.up() == {"all": "create", "theirs": "create"}
    assert members(backend) == before
    quick.assert_settled()


def test_a_password_changes_in_place_and_only_on_our_own_credential(quick, backend):
    backend.put(f"credentials/{backend.prefix}login", username="runner", password="theirs")
    credential = backend.node("login", "credentials")
    with pytest.raises(DbJobsError, match="adopt: true"):
        declare(quick).up()
    assert credential.hidden["password"] == "theirs"

    declare(quick, login=LOGIN | {"adopt": True}).up()
    assert declare(quick, login=LOGIN | {"password": "second"}).up() == {"login": "update"}
    assert credential.hidden["password"] == "second"
    quick.assert_settled()


def test_a_credential_that_a_killed_up_made_is_that_stacks_alone(quick, backend, files):
    declare(quick, jobs={}).up()
    quick.resources.clear()
    other = InProcessStack(files, backend, "other")
    with pytest.raises(DbJobsError, match="another stack made this credential"):
        declare(other, jobs={}, login=LOGIN | {"password": "theirs"}).up()
    assert declare(quick, jobs={}).up()["login"] == "create"
    assert backend.node("login", "credentials").hidden["password"] == "first"

    declare(other, jobs={}, login=LOGIN | {"password": "theirs", "adopt": "shop/dev"}).up()
    other.destroy()
    assert [group.name for group in backend.agent.all("targetGroups")] == ["shops", "archives"]


def test_the_receipt_of_a_credential_that_someone_dropped_does_not_outlive_its_resource(quick, backend):
    declare(quick, jobs={}).up()
    backend.agent.all("credentials").remove(backend.node("login", "credentials"))
    quick.destroy()
    assert [group.name for group in backend.agent.all("targetGroups")] == ["shops", "archives"]
    backend.put(f"credentials/{backend.prefix}login", **LOGIN | {"password": "theirs"})
    with pytest.raises(DbJobsError, match="adopt: true"):
        declare(quick, jobs={}).up()
    assert backend.node("login", "credentials").hidden["password"] == "theirs"


def test_a_credential_made_in_t_sql_names_the_grant(quick, backend):
    backend.put(f"credentials/{backend.prefix}login", **LOGIN)
    backend.node("login", "credentials").hidden["madeInTSql"] = True
    grant = "GRANT CONTROL ON DATABASE SCOPED CREDENTIAL.*jobs_resource_manager"
    with pytest.raises(DbJobsError, match=f"{grant}.*Nothing was created"):
        quick.declare({"load": {"credential": {"name": backend.prefix + "login"}}}).up()
    with pytest.raises(DbJobsError, match=grant):
        declare(quick, login=LOGIN | {"adopt": True}).up()


def test_an_agent_changes_in_place(quick, backend):
    backend.agent.remove()
    declare(quick, agents={"main": NEW_AGENT}).up()
    agent = backend.agent
    for identity in (IDENTITY, IDENTITY + "2"):
        changed = NEW_AGENT | {"tier": "JA400", "identity": identity, "tags": {"team": "dba"}}
        assert declare(quick, agents={"main": changed}).up() == {"main": "update"}
        assert list(agent.top["identity"]["userAssignedIdentities"]) == [identity]
    assert (agent.top["sku"]["name"], agent.top["tags"]["team"]) == ("JA400", "dba")
    quick.assert_settled()

    agent.top["tags"]["team"] = "other"
    assert "has drifted: tags.team" in quick.refresh()
    declare(quick, agents={"main": NEW_AGENT}).up()
    assert (backend.agent, "identity" in agent.top, list(agent.top["tags"])) == (agent, False, ["dbjobs"])
    with pytest.raises(DbJobsError, match="its database cannot be changed"):
        declare(quick, agents={"main": NEW_AGENT | {"database": "other"}}).up()


def test_an_agent_is_adopted_only_when_asked_and_stays_while_it_has_jobs(quick, backend):
    with pytest.raises(DbJobsError, match="adopt: true"):
        quick.declare({}, agents={"main": NEW_AGENT}).up()
    quick.declare({"load": {}}, agents={"main": NEW_AGENT | {"adopt": True, "identity": IDENTITY}}).up()
    quick.declare({"load": {}}).up()
    assert "it still has the job" in quick.messages
    assert backend.jobs()["load"].enabled


def test_a_whole_stack_from_its_agent_up_keeps_the_password_secret(stack, backend):
    backend.agent.remove()
    stack.run("config", "set", "--secret", "--path", "dbjobs:secrets.login", "MARKER")
    declare(stack, login=LOGIN | {"password": "${secret.login}"}, agents={"main": NEW_AGENT})
    deployed = stack.up("--diff")
    assert backend.node("login", "credentials").hidden["password"] == "MARKER"
    stack.assert_settled()
    assert "MARKER" not in deployed.output + stack.stored_text()
    stack.destroy()
    assert backend.agent is None


def test_a_new_name_that_fails_halfway_and_is_reverted_leaves_one_live_job(stack, backend):
    stack.declare({"load": {}}).up()
    ids = backend.ids()
    stack.declare({"load": {"name": "new"}, "broken": backend.rejected_by_server}).up("--parallel=1", fails=True)
    assert {name: job.enabled for name, job in backend.jobs().items()} == {"load": False, "new": True}

    stack.declare({"load": {}}).up()
    assert (backend.ids(), backend.jobs()["load"].enabled) == (ids, True)


def test_the_python_example_with_an_agent_and_a_target_unknown_at_first(stack, backend):
    backend.agent.remove()
    backend.prefix = ""
    shutil.copy(CHECKOUT / "examples/azure-python/nightly_statistics.py", stack.files.folder)
    program = PROGRAM.format(agent=AGENT, port=backend.server.port)
    stack.files.write("__main__.py", program + 'azure.Job("bad", server=server, sql="SELECT 1")')
    assert "job 'bad': has nowhere to run" in stack.preview(fails=True)

    stack.files.write("__main__.py", program)
    deployed = stack.run("up", "--yes", "--diff")

    assert "dbjobsunknown" not in deployed
    assert '"update-statistics"' in deployed
    group = backend.agent.find("targetGroups", "tenants").properties["members"]
    assert {member["serverName"] for member in group} == {"tenants.database.windows.net"}
    assert backend.agent.find("credentials", "maintenance").hidden["password"] == "MARKER"
    assert backend.jobs()["update-statistics"].enabled
    stack.assert_settled()
    assert "MARKER" not in deployed.output + stack.stored_text()
    stack.destroy()
    assert backend.agent is None


def test_the_example_stack(files, backend):
    stack = deploy_example(files, backend, "tenants-prod")
    backend.advance(days=2)
    assert backend.runs("update-statistics") == ["03-04 03:00", "03-05 03:00"]
    assert sorted((member["type"], member["membershipType"]) for member in members(backend, "tenants")) == [
        ("SqlDatabase", "Exclude"),
        ("SqlElasticPool", "Include"),
        ("SqlServer", "Include"),
    ]
    stack.assert_settled()


def test_an_agent_that_has_a_private_endpoint_stays(quick, backend):
    backend.agent.remove()
    quick.declare({}, agents={"main": NEW_AGENT}).up()
    backend.agent.add("privateEndpoints", "to-shops").properties = {"targetServerAzureResourceId": SERVER}
    quick.destroy()
    assert "it still has the private endpoint 'to-shops'" in quick.messages
    assert backend.agent


def test_a_role_on_the_logical_server_is_enough_for_an_agent(quick, backend, monkeypatch):
    monkeypatch.setattr("pulumi_dbjobs.azure.client.sleep", lambda seconds: backend.advance(seconds=seconds))
    backend.agent.remove()
    backend.service.has_right_on_resource_group = False
    backend.service.agent_takes = timedelta(minutes=1)
    for tier in ("JA100", "JA200"):
        quick.declare({}, agents={"main": NEW_AGENT | {"tier": tier}}).up()
        assert (backend.agent.properties["state"], backend.agent.top["sku"]["name"]) == ("Ready", tier)

    backend.server.after = lambda request: backend.agent.top.update(sku={"name": "JA200"})
    monkeypatch.setattr("pulumi_dbjobs.azure.client.sleep", lambda seconds: backend.advance(minutes=10))
    with pytest.raises(DbJobsError, match=r"has failed or is not done.*locations/\*/read on the resource group"):
        quick.declare({}, agents={"main": NEW_AGENT | {"tier": "JA400"}}).up()

    backend.server.after = lambda request: None
    quick.destroy()
    assert backend.agent is None
