"""A deployment on the real server, while someone else edits the job or the scheduler runs it."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from unittest import mock

import psycopg
import pytest

from pulumi_dbjobs.core.errors import DbJobsError, TryAgain
from pulumi_dbjobs.core.operations import LiveJob, operations_of
from pulumi_dbjobs.core.platform import Expected, Tracked, get_platform
from pulumi_dbjobs.core.state import State
from pulumi_dbjobs.estate.jobs import RUNS_FOR_FIGURES
from pulumi_dbjobs.postgres.client import Client, Statement
from pulumi_dbjobs.postgres.running import running
from pulumi_dbjobs.postgres.runs import run_of
from pulumi_dbjobs.postgres.specs import Job, Server
from tests.support.postgres_backend import wait_until

pytestmark = pytest.mark.parametrize("backend", ["postgres-current"], indirect=True)

KIND = get_platform("postgres").kind("Job")
LOG = "job_run_details"
TWICE = {"schedule": {"every": "day", "at": ["02:00", "03:30"]}}


@pytest.fixture(params=["superuser", "ordinary"])
def role(request, quick, backend):
    backend.needs_own_server()
    if request.param == "ordinary":
        backend.deploy_as_new_role(quick)
    return request.param


class Deployed:
    """The job `tidy` as one read found it."""

    def __init__(self, quick, backend):
        settings = {key: value for key, value in backend.settings.items() if key not in ("platform", "passwordEnv")}
        self.client = Client(Server.model_validate(settings | {"user": backend.role, "password": backend.password}))
        self.state = State.load(quick.resources["jobs", "tidy"][1])
        self.catalog, self.backend = KIND.fetch(self.client, None), backend
        self.found = self.catalog.by_name(self.state.name)

    def desired(self, **changes):
        job = self.backend.job(**changes)
        spec = Job.model_validate(job | {"name": self.backend.prefix + job.get("name", "tidy")})
        return Expected(KIND.define(spec, self.client.server, ""), {}, self.state.tracked)

    def write(self, **changes):
        KIND.write(self.client, self.catalog, self.found, self.desired(**changes), self.found.mark)

    def remove(self):
        KIND.remove(self.client, self.found, self.state.expected(KIND))

    def running(self):
        job = LiveJob(self.found, self.state.expected(KIND), self.catalog)
        return operations_of(get_platform("postgres"))(self.client).running(job)

    def close(self):
        self.client.close()


@pytest.fixture
def deployed(quick, backend):
    backend.needs_own_server()
    opened = []

    def deploy(job=None):
        if job is not None:
            quick.declare({"tidy": job}).up()
        opened.append(Deployed(quick, backend))
        return opened[-1]

    yield deploy
    for each in opened:
        each.close()


def log_run(backend, id_, status):
    backend.connection.execute(
        "INSERT INTO cron.job_run_details (jobid, database, username, command, status)"
        " SELECT jobid, database, username, command, %s FROM cron.job WHERE jobid = %s",
        [status, id_],
    )


@contextmanager
def executing(backend):
    """The job's command in a session, as the scheduler runs it when its log is off."""
    with closing(backend.server.connect(user=backend.role)) as session, ThreadPoolExecutor() as pool:
        run = pool.submit(session.execute, backend.entries()[0][3])
        wait_until(lambda: backend.is_waiting_for("PgSleep"))
        try:
            yield
        finally:
            session.cancel()
            with suppress(psycopg.errors.QueryCanceled):
                run.result()


@pytest.mark.parametrize("action", ["update", "drop an entry", "remove"])
def test_a_disable_that_commits_while_a_write_waits_for_the_row_stands(backend, role, deployed, action):
    job = deployed(TWICE)
    actions = {"update": lambda: job.write(sql="SELECT 2", **TWICE), "drop an entry": job.write, "remove": job.remove}
    with ThreadPoolExecutor() as pool:
        with backend.connection.transaction():
            backend.disable("tidy [dbjobs 2]")
            by_hand = backend.entries()
            write = pool.submit(actions[action])
            wait_until(lambda: backend.is_waiting_for("transactionid"))
        with pytest.raises(TryAgain):
            write.result()
    assert backend.entries() == by_hand


def test_a_job_that_commits_while_a_create_waits_for_its_name_stands(quick, backend):
    with ThreadPoolExecutor() as pool:
        with backend.connection.transaction():
            backend.create_by_hand("tidy")
            up = pool.submit(quick.declare({"tidy": {}}).up)
            wait_until(lambda: backend.is_waiting_for("transactionid"))
        with pytest.raises(DbJobsError, match="no stack manages it"):
            up.result()
    assert backend.jobs()["tidy"].sql == "SELECT 99"


def test_only_a_write_that_removes_or_switches_an_entry_ends_a_run(role, deployed):
    job = deployed(TWICE)

    def ends_a_run(**changes):
        return KIND.ends_a_run(job.catalog, job.found, job.desired(**TWICE | changes))

    assert not ends_a_run(sql="SELECT 2", description="New", database="shop_eu")
    assert not ends_a_run(schedule={"every": "day", "at": ["01:00", "04:30", "05:45"]})
    assert ends_a_run(schedule={"every": "day", "at": "02:00"})
    assert ends_a_run(enabled=False)
    assert ends_a_run(name="renamed") == (role == "ordinary")


@pytest.mark.parametrize("status", ["starting", "connecting", "sending"])
def test_a_run_that_starts_after_the_check_still_stops_the_write(backend, role, deployed, status):
    job = deployed(TWICE)
    before = backend.entries()
    assert job.running() == []
    log_run(backend, before[1][0], status)
    assert [(run.outcome, run.started) for run in job.running()] == [("running", None)]
    for action in (job.write, job.remove, lambda: job.write(enabled=False, **TWICE)):
        with pytest.raises(TryAgain, match="it is running"):
            action()
    assert backend.entries() == before

    # What a crash leaves unended is over once there is a later run.
    log_run(backend, before[1][0], "succeeded")
    job.write()
    assert len(backend.entries()) == 1


def test_a_run_that_is_due_this_moment_stops_the_write(deployed):
    job = deployed({})
    with (
        mock.patch("pulumi_dbjobs.postgres.running.runs", lambda *_: iter([datetime.now(UTC)])),
        pytest.raises(TryAgain, match="about to"),
    ):
        job.remove()


def test_a_run_with_no_log_is_seen_after_its_command_has_changed(backend, role, deployed):
    deployed({"sql": "SELECT pg_sleep(60)"})
    with executing(backend):
        deployed().write(sql="SELECT 2", description="New", database="shop_eu")
        (run,) = deployed().running()
        assert run.id.startswith("pid-")
    assert deployed().running() == []


def test_looking_for_runs_reads_little_of_a_long_log(backend, deployed):
    job = deployed({})
    backend.connection.execute(
        "INSERT INTO cron.job_run_details (jobid, status, start_time)"
        " SELECT %s, 'succeeded', now() - interval '1 day' FROM generate_series(1, 20000)",
        [job.found.native[0].id],
    )
    backend.connection.execute("ANALYZE cron.job_run_details")
    count = Statement("SELECT seq_tup_read + idx_tup_fetch AS n FROM pg_stat_xact_all_tables WHERE relname = %s", [LOG])
    (before,), runs, (after,) = job.client.run(count, running(job.found.native), count)
    backend.connection.execute(f"TRUNCATE cron.{LOG}")
    assert runs == []
    assert 0 < after["n"] - before["n"] < 2000


def test_history_reads_only_the_runs_that_it_shows(quick, backend):
    quick.declare({"first": {}, "second": {}}).up()
    for name in ("first", "second"):
        for days_ago in reversed(range(1, RUNS_FOR_FIGURES + 20)):
            backend.add_past_run(name, days_ago, succeeded=days_ago != RUNS_FOR_FIGURES + 10)
    for jobs in (["first"], []):
        with mock.patch("pulumi_dbjobs.postgres.runs.run_of", side_effect=run_of) as read:
            assert quick.dbjobs("history", *jobs, "-n", "1", "--failed").count("boom") == (len(jobs) or 2)
        assert read.call_count <= (RUNS_FOR_FIGURES + 1) * (len(jobs) or 2)


def test_history_keeps_the_runs_of_entries_that_are_gone(quick, backend, role):
    quick.declare({"tidy": TWICE}).up()
    backend.add_past_run("tidy", days_ago=3, entry=1)
    quick.declare({"tidy": {}}).up()
    backend.add_past_run("tidy", days_ago=2, succeeded=False)
    quick.declare({"tidy": {"name": "renamed"}}).up()
    quick.assert_settled()
    history = quick.dbjobs("history", "tidy")
    assert "succeeded" in history and "boom" in history
    assert "failed" in quick.dbjobs("status")
    assert "Deleted 2 runs" in quick.dbjobs("purge", "tidy", "--before", "1d", "--yes")


def test_a_former_id_that_is_given_out_again_is_not_ours(quick, backend):
    quick.declare({"tidy": TWICE}).up()
    former = backend.entries()[1][0]
    quick.declare({"tidy": {}}).up()
    backend.create_by_hand("theirs")
    backend.connection.execute("UPDATE cron.job SET jobid = %s WHERE jobid = %s", [former, backend.jobs()["theirs"].id])
    backend.add_past_run("theirs", days_ago=0)
    assert "succeeded" not in quick.dbjobs("history", "tidy")


def test_former_ids_are_bounded(deployed):
    job = deployed({})
    many = Tracked(job.state.tracked.token, tuple(map(str, range(10**6, 10**6 + 500))))
    desired = Expected(job.desired().definition, {}, many)
    assert len(KIND.write(job.client, job.catalog, job.found, desired, job.found.mark).memo["formerIds"]) == 100
