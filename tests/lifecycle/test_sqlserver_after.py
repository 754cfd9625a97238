"""`after`, with the simulator executing what we generate, for a login with only SQLAgentUserRole."""

import json
import time
from contextlib import closing
from datetime import timedelta

import pytest

from pulumi_dbjobs.core.errors import DbJobsError
from pulumi_dbjobs.sqlserver.batch import LOCK
from tests.releases.project import RELEASES
from tests.simulators.sqlserver.instance import Instance
from tests.support.agent_estate import own_server, sign_in_as
from tests.support.in_process import InProcessStack
from tests.support.sqlserver_backend import FreeTdsBackend, SqlServerBackend

ON_DEMAND = {"schedule": None}
FAILING = ON_DEMAND | {"sql": "THROW 50000, 'boom', 1"}
AWKWARD = "it's 100% $(DATE) ?] 😀\\"
STARTED = {"after": ["a", "b"], "schedule": None}
WAITING = {"after": ["a", "b"], "waitFor": "30 minutes"}


class Agent:
    def __init__(self, stack):
        self.stack, self.backend, self.server = stack, stack.backend, stack.backend.server

    def deploy(self, c, **others):
        done = self.stack.declare({"c": c, "a": ON_DEMAND, "b": ON_DEMAND} | others).up()
        self.wait(seconds=5)
        return done

    def wait(self, **length):
        self.server.advance(timedelta(**length))
        self.server.settle()

    def run(self, *names):
        for name in names:
            self.backend.call("sp_start_job", name)
        self.server.settle()
        self.wait(seconds=15)

    @property
    def starters(self):
        return [name for name in self.backend.jobs() if "dbjobs starter" in name]

    def minute(self):
        """Does what the starters' schedules would, and returns how often `c` has started by now."""
        self.wait(minutes=1)
        self.run(*(name for name in self.starters if not self.backend.is_running(name)))
        assert all(self.last(name)["last_run_outcome"] != 0 for name in self.starters), self.history(self.starters[0])
        return self.backend.run_count("c")

    def last(self, name):
        return self.backend.call("sp_help_jobserver", name, show_last_run_details=1)[0]

    def history(self, name):
        rows = self.backend.call("sp_help_jobhistory", name, mode="FULL", oldest_first=1)
        return [(row["step_name"], row["run_status"], row["message"]) for row in rows if row["step_id"]]

    def steps_run(self):
        return [name for name, _, _ in self.history("c") if not name.startswith("dbjobs")]


@pytest.fixture(params=[SqlServerBackend])
def agent(request, files):
    with own_server(files, request.param, executes_steps=True, timezone="Asia/Tokyo") as stack:
        sign_in_as(stack, "dba", "SQLAgentUserRole")
        yield Agent(stack)


@pytest.mark.parametrize("agent", [SqlServerBackend, FreeTdsBackend], indirect=True)
def test_it_starts_once_each_time_all_have_succeeded(agent):
    agent.deploy(STARTED)
    (schedule,) = agent.backend.schedules(agent.starters[0])
    assert (schedule["freq_type"], schedule["freq_subday_type"], schedule["freq_subday_interval"]) == (4, 4, 1)
    agent.run("a")
    assert agent.minute() == 0
    agent.run("b")
    assert [agent.minute(), agent.minute()] == [1, 1]
    agent.run("b")
    assert agent.minute() == 1
    agent.run("a", "b")
    assert [agent.minute(), agent.minute()] == [2, 2]
    agent.stack.assert_settled()
    assert "starter" not in agent.stack.dbjobs("drift")
    agent.stack.destroy()
    assert (agent.backend.jobs(), agent.backend.all_schedules()) == ({}, {})


def test_neither_a_failure_nor_an_earlier_success_starts_it(agent):
    agent.deploy(ON_DEMAND)
    agent.run("a", "b")
    agent.deploy(STARTED, b=FAILING)
    assert agent.minute() == 0
    agent.run("a", "b")
    assert agent.minute() == 0
    agent.deploy(STARTED | {"after": "a"})
    assert agent.minute() == 0


@pytest.mark.parametrize("looked_meanwhile", [True, False])
@pytest.mark.parametrize("how", ["hold", "pause"])
def test_a_job_that_is_off_is_not_started_and_does_not_catch_up(agent, how, looked_meanwhile):
    def switch(on):
        if how == "hold":
            agent.stack.dbjobs(*(("enable", "c") if on else ("disable", "c", "--reason", "wait")))
        else:
            agent.stack.configure(paused=not on)
            agent.stack.up()

    agent.deploy(STARTED)
    switch(False)
    agent.run("a", "b")
    if looked_meanwhile:
        assert agent.minute() == 0
    switch(True)
    assert agent.minute() == 0
    agent.run("a", "b")
    assert agent.minute() == 1


def test_a_starter_waits_for_a_hold_that_is_being_written(agent):
    agent.deploy(STARTED)
    agent.run("a", "b")
    with closing(agent.server.connect()) as holder:
        holder.execute(f"BEGIN TRANSACTION; EXEC {LOCK};")
        agent.backend.call("sp_start_job", agent.starters[0])
        for _ in range(20):
            agent.server.advance(timedelta(seconds=1))
            time.sleep(0.01)
        assert agent.backend.is_running(agent.starters[0])
        agent.backend.disable("c")
        holder.execute("COMMIT TRANSACTION;")
    agent.server.settle()
    assert agent.minute() == 0


def test_a_success_outlasts_purges_restarts_edits_and_renames(agent):
    agent.deploy(STARTED)
    agent.run("a")
    agent.backend.query("EXEC msdb.dbo.sp_purge_jobhistory")
    agent.server.start_agent()
    assert agent.deploy(STARTED | {"sql": "SELECT 2"}, a=ON_DEMAND | {"name": AWKWARD}) == {
        "a": "update",
        "c": "update",
    }
    agent.stack.assert_settled()
    agent.run("b")
    assert agent.minute() == 1


def test_a_run_under_way_is_left_to_end_and_an_interrupted_one_is_not_repeated(agent):
    agent.deploy(STARTED | {"sql": "WAITFOR DELAY '00:30:00'"})
    agent.run("a", "b")
    assert agent.minute() == 1
    agent.run("a", "b")
    assert agent.minute() == 1
    agent.wait(minutes=30)
    assert agent.minute() == 2
    agent.server.start_agent()
    agent.minute()
    assert not agent.backend.is_running("c")


def test_a_start_by_hand_uses_the_successes_up(agent):
    agent.deploy(STARTED)
    agent.run("a", "b")
    agent.run("c")
    assert agent.minute() == 1


def test_a_predecessor_in_another_stack(agent, files):
    other = InProcessStack(files, agent.backend, "other")
    follower = ON_DEMAND | {"after": {"external": "theirs"}}
    other.declare({"theirs": ON_DEMAND}).up()
    with pytest.raises(DbJobsError, match=r"follows the job 'theirs'.*SQLAgentReaderRole"):
        agent.deploy(follower)
    sign_in_as(agent.stack, "dba", "SQLAgentReaderRole")
    before = agent.backend.jobs()["theirs"]
    agent.deploy(follower)
    assert agent.backend.jobs()["theirs"] == before
    with pytest.raises(DbJobsError, match="'theirs' after 'c' after 'theirs'"):
        other.declare({"theirs": {"after": {"external": "c"}}}).up()
    other.declare({"theirs": ON_DEMAND | {"name": "renamed"}}).up()
    agent.run("renamed")
    assert agent.minute() == 1
    other.destroy()
    assert "drifted: tampered" in agent.stack.refresh()
    other.declare({"theirs": ON_DEMAND}).up()
    agent.run("theirs")
    assert agent.minute() == 2


def test_with_a_schedule_it_waits_and_uses_each_success_once(agent):
    agent.deploy(WAITING, b=ON_DEMAND | {"name": AWKWARD})
    assert agent.starters == []
    agent.run("a", "c")
    agent.wait(minutes=10)
    assert agent.steps_run() == []
    agent.run(AWKWARD)
    assert agent.steps_run() == ["step 1"]
    agent.wait(days=1)
    agent.run("a", "c")
    agent.wait(minutes=29)
    assert agent.backend.is_running("c")
    agent.wait(minutes=1)
    assert agent.steps_run() == ["step 1"]
    assert f"the job {AWKWARD} has not succeeded" in agent.history("c")[-1][2]
    assert agent.last("c")["last_run_outcome"] == 0
    agent.stack.assert_settled()


def test_a_hold_ends_the_wait(agent):
    agent.deploy(WAITING)
    agent.run("c")
    agent.stack.dbjobs("disable", "c", "--reason", "wait")
    agent.run("a", "b")
    assert (agent.steps_run(), agent.backend.is_running("c")) == ([], False)


def test_jumps_and_the_start_step_stay_the_users(agent):
    steps = [
        {"name": "clean", "sql": "SELECT 1", "onSuccess": "succeed"},
        {"name": "load", "sql": FAILING["sql"], "onFailure": "clean"},
    ]
    for count, keys in enumerate([{}, WAITING, WAITING | {"primaryOnly": "Warehouse"}, STARTED, {}], start=1):
        agent.deploy({"steps": steps, "startStep": "load"} | keys)
        agent.run("a", "b")
        agent.run("c")
        assert agent.steps_run() == ["load", "clean"] * count
        agent.stack.assert_settled()
        assert [step["name"] for step in agent.stack.resources["jobs", "c"][1]["steps"]] == ["clean", "load"]
    assert agent.starters == []


@pytest.mark.parametrize(
    ("job", "tamper"),
    [
        (WAITING, lambda backend, name: backend.edit_sql(name, "outcome = 1", "1 = 1")),
        (WAITING, lambda backend, name: backend.edit_sql(name, backend.row("a")["job_id"], backend.row("b")["job_id"])),
        (WAITING, lambda backend, name: backend.call("sp_update_job", name, start_step_id=2)),
        (WAITING, lambda backend, name: backend.call("sp_update_jobstep", name, step_id=1, on_fail_action=3)),
        (WAITING, lambda backend, name: backend.call("sp_delete_jobstep", name, step_id=1)),
        (STARTED, lambda backend, name: backend.edit_sql(name, '{"after', "?")),
        (STARTED, SqlServerBackend.disable),
        (STARTED, SqlServerBackend.reschedule),
        (STARTED, SqlServerBackend.drop),
    ],
)
def test_tampering_is_drift_and_is_repaired(agent, job, tamper):
    agent.deploy(job)
    tamper(agent.backend, (agent.starters or ["c"])[0])
    assert "has drifted" in agent.stack.refresh()
    assert agent.stack.up() == {"c": "update"}
    agent.stack.assert_settled()


def test_a_starter_keeps_no_history_where_its_owner_may_purge(agent):
    sign_in_as(agent.stack, "dba", "SQLAgentOperatorRole")
    agent.deploy(STARTED)
    assert [agent.minute() for _ in range(3)] == [0, 0, 0]
    assert len(agent.history(agent.starters[0])) == 1


def test_otherwise_it_stays_running_and_records_one_run_a_day(agent):
    agent.deploy(STARTED)
    agent.minute()
    agent.run("a", "b")
    assert [agent.minute() for _ in range(5)] == [1] * 5
    assert agent.history(agent.starters[0]) == []
    agent.wait(days=1)
    assert [status for _, status, _ in agent.history(agent.starters[0])] == [1]


@pytest.mark.parametrize("how", ["job", "schedule", "rename"])
def test_a_running_starter_ends_when_it_is_disabled_or_changed(agent, how):
    agent.deploy(STARTED)
    agent.minute()
    agent.run("a", "b")
    (starter,) = agent.starters
    if how == "job":
        agent.backend.disable(starter)
    elif how == "schedule":
        agent.backend.call(
            "sp_update_schedule", schedule_id=agent.backend.schedules(starter)[0]["schedule_id"], enabled=0
        )
    else:
        agent.deploy(STARTED, a=ON_DEMAND | {"name": "renamed"})
    agent.wait(minutes=1)
    assert (agent.backend.is_running(starter), agent.backend.run_count("c")) == (False, 0)


def test_more_starters_than_may_stay_running_take_the_right_to_purge(agent):
    jobs = {"a": ON_DEMAND} | {f"after{number}": ON_DEMAND | {"after": "a"} for number in range(11)}
    with pytest.raises(DbJobsError, match=r"after10.*GRANT EXECUTE ON msdb.dbo.sp_purge_jobhistory"):
        agent.stack.declare(jobs).up()
    sign_in_as(agent.stack, "dba", "SQLAgentOperatorRole")
    assert agent.stack.up() == {"after10": "create"}
    sign_in_as(agent.stack, "dba", "SQLAgentUserRole")
    agent.run(*agent.starters)
    assert sum(map(agent.backend.is_running, agent.starters)) == 10


@pytest.mark.parametrize("job", [STARTED, WAITING])
def test_an_owner_who_could_not_run_the_generated_steps_is_refused(agent, job):
    sign_in_as(agent.stack, "dba", "sysadmin")
    for roles, advice in [((), "SQLAgentUserRole"), (("SQLAgentUserRole",), "SQLAgentReaderRole in msdb, to see")]:
        agent.server.add_login("app", "secret", roles=roles)
        with pytest.raises(DbJobsError, match=f"Give app {advice}"):
            agent.deploy(job | {"owner": "app"})
        assert sorted(agent.backend.jobs()) == ["a", "b"]
    with pytest.raises(DbJobsError, match="could not run as its owner, nobody"):
        agent.deploy(job | {"owner": "nobody"})
    agent.server.add_login("app", "secret", roles=("SQLAgentReaderRole",))
    agent.deploy(job | {"owner": "app"})
    agent.run("a", "b", *(["c"] if job is WAITING else []))
    agent.minute()
    assert agent.steps_run() == ["step 1"]


@pytest.mark.parametrize("session_name", [Instance.step_app_name, "Something else"])
def test_generated_steps_need_no_token_as_rds_has_none(files, monkeypatch, session_name):
    monkeypatch.setattr(Instance, "step_app_name", session_name)
    with own_server(files, executes_steps=True, hosting="rds") as stack:
        sign_in_as(stack, "dba", "SQLAgentUserRole")
        agent = Agent(stack)
        agent.deploy(WAITING | {"primaryOnly": "Warehouse"}, d=ON_DEMAND | {"after": "c"})
        agent.run("a", "b", "c")
        agent.minute()
        assert (agent.steps_run(), agent.backend.run_count("d")) == (["step 1"], 1)


@pytest.mark.parametrize(
    ("recorded", "job"),
    [
        ("started - dbjobs", ON_DEMAND | {"after": ["a", "b"]}),
        ("waiting", {"after": "a", "waitFor": "2 hours"}),
        ("replica", {"primaryOnly": "Warehouse"}),
    ],
)
def test_what_an_earlier_release_generated_is_no_drift_and_is_renewed_by_an_update(agent, recorded, job):
    others = {"a": ON_DEMAND | {"name": "v-plain"}, "b": ON_DEMAND | {"name": "v-rich"}}
    agent.deploy(job, **others)
    backend, name = agent.backend, (agent.starters or ["c"])[0]
    rows = json.loads((RELEASES / "0.2.0/sqlserver/server.json").read_text())
    ids = {row["name"]: row["job_id"] for table, row in rows if table == "sysjobs"}
    (job_id,) = (each for key, each in ids.items() if key.startswith(f"v-{recorded}"))
    (old,) = (
        row["command"]
        for table, row in rows
        if table == "sysjobsteps" and (row["job_id"], row["step_id"]) == (job_id, 1)
    )
    for then, now in {"v-plain": "v-plain", "v-rich": "v-rich", "v-started": "c"}.items():
        old = old.replace(ids[then], backend.row(now)["job_id"])
    new = backend.steps(name)[0]["command"]

    backend.call("sp_update_jobstep", name, step_id=1, command=old + " -- edited")
    assert "tampered" in agent.stack.dbjobs("drift", status=1)
    backend.call("sp_update_jobstep", name, step_id=1, command=old)
    agent.stack.assert_settled()
    assert "0.2.0 generated" in agent.stack.dbjobs("doctor")
    agent.deploy(job | {"description": "New"}, **others)
    assert backend.steps(name)[0]["command"] == new != old


def test_a_starter_whose_job_was_deleted_by_hand_switches_itself_off(agent):
    agent.deploy(STARTED)
    agent.backend.drop("c")
    agent.run(*agent.starters)
    assert not agent.backend.row(agent.starters[0])["enabled"]


def test_a_script_links_the_jobs_that_it_creates(agent):
    agent.stack.declare({"c": STARTED, "a": ON_DEMAND, "b": ON_DEMAND})
    for batch in agent.stack.dbjobs("script", "c").split("\nGO\n")[:-1]:
        agent.backend.query(batch)
    agent.wait(seconds=5)
    agent.run("a", "b")
    assert agent.minute() == 1


@pytest.mark.parametrize(
    ("jobs", "message"),
    [
        ({"a": {"after": "a"}}, "'a' after 'a'"),
        ({"a": {"after": "b"}, "b": {"after": "c"}, "c": {"after": "a"}}, "'a' after 'b' after 'c' after 'a'"),
        ({"a": {"after": {"external": "b"}}, "b": {"after": "a"}}, "'b' after 'a' after 'b'"),
        ({"load": {}, "b": {"after": "laod"}}, r"did you mean 'load'\? For one outside this stack"),
        ({"a": {}, "b": {"after": "a", "waitFor": "1 hour", "schedule": None}}, "both `after` and a `schedule`"),
        ({"a": {"steps": [{"name": "dbjobs: mine", "sql": "SELECT 1"}]}}, "for generated steps"),
    ],
)
def test_refused_before_anything_is_deployed(agent, jobs, message):
    with pytest.raises(DbJobsError, match=message):
        agent.stack.declare(jobs).up()
    assert agent.backend.jobs() == {}
