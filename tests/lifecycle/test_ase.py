"""What is particular to ASE Job Scheduler, through FreeTDS against the simulator."""

from importlib import resources

import pytest
from typer.testing import CliRunner

from pulumi_dbjobs.ase.client import Client
from pulumi_dbjobs.cli.main import app
from pulumi_dbjobs.core.errors import DbJobsError
from tests.lifecycle.test_examples import deploy_example
from tests.simulators.ase.procedures import JOBS, LINKS, SCHEDULES
from tests.support.ase_backend import DAILY
from tests.support.ase_faults import BOTH_SERVERS, NEW
from tests.support.in_process import InProcessStack


@pytest.fixture(params=["ase", "ase-other-encoding"])
def backend(request, open_backend):
    return open_backend(request.param)


def link_names(backend, job):
    return [link["name"].replace(backend.prefix, "") for link in backend.links(job)]


def test_a_command_comes_back_unchanged_and_sets_no_option(quick, backend):
    size = backend.encoding.piece_bytes
    sql = "x" * (size - 3) + "      select a,server=EAST,jname=other, 'it''s' \"q\" \\\n\\\r\n\\\\\n"
    sql += "".join("é😀" * count + " " * count for count in range(90)) + "  "
    assert len(sql.encode()) > 20_000

    quick.declare({"load": {"sql": sql, "description": "a,default_timeout=5,%2C 100%"}}).up()

    assert backend.jobs()["load"].sql == sql
    assert backend.row("load")["default_timeout"] is None
    assert backend.links("load")[0]["server"] == "SIMULATOR"
    quick.assert_settled()


@pytest.mark.parametrize(
    ("kind", "option", "field"),
    [
        *(
            ("sname", option, "schedule.timing")
            for option in ("repeats=5minute", "dates=3", "starttime=01:00", "endtime=03:00", "enddate=20900101")
        ),
        ("sjname", "server=EAST", "schedule.server"),
        ("sjname", "sjproperties=delete_on_completion", "schedule.properties"),
        ("sjname", "timeout=5", "timeout"),
    ],
)
def test_drift_is_found_without_decoding_and_repaired(quick, backend, kind, option, field):
    quick.declare({"load": {}}).up()
    before = backend.jobs()
    backend.server.by_hand("sp_sjobmodify", f"{kind}={backend.prefix}load:1", option)
    assert field in quick.refresh()
    assert quick.up() == {"load": "update"}
    assert backend.jobs() == before
    quick.assert_settled()


def test_a_timeout_set_by_hand_is_not_taken_for_minutes(quick, backend):
    job = {"timeout": "1 hour"}
    quick.declare({"load": job}).up()
    # Where the column counts seconds, it now holds the 60 that was declared.
    backend.server.by_hand("sp_sjobmodify", f"jname={backend.prefix}load", "default_timeout=1")
    assert "has drifted: timeout" in quick.refresh()
    quick.declare({"load": job | {"sql": NEW, "options": {"ignoreChanges": ["timeout"]}}}).up()
    assert backend.row("load")["default_timeout"] == backend.encoding.timeout(1)
    quick.declare({"load": job}).up()
    assert backend.row("load")["default_timeout"] == backend.encoding.timeout(60)
    quick.assert_settled()


def test_a_timing_set_by_hand_is_decoded_only_as_far_as_its_types_prove(quick, backend):
    quick.declare({"load": {}}).up()
    backend.reschedule("load")
    quick.refresh()
    (entry,) = quick.resources["jobs", "load"][1]["schedule"]
    assert f"sched_days={backend.encoding.days(['Sunday'])}" in entry["timing"]
    assert ("starttime=02:00" in entry["timing"]) == (backend.encoding.moment_type == "ase_datetime")


def test_a_shared_schedule_edited_by_hand_drifts_alone_and_is_repaired(quick, backend):
    quick.declare({"load": {"schedule": "nightly"}}, schedules={"nightly": DAILY}).up()
    before = backend.jobs()
    backend.reschedule("load")
    (notice,) = quick.refresh().splitlines()
    assert notice.startswith("schedule ") and notice.endswith("has drifted: schedule.timing")
    assert quick.up() == {"nightly": "update"}
    assert backend.jobs() == before


def test_each_target_has_a_scheduled_job_that_keeps_its_id(quick, backend):
    def deploy(job, schedule, servers):
        jobs = {"load": {"name": job, "schedule": "nightly", "targets": "shops"}}
        quick.declare(jobs, schedules={"nightly": DAILY | schedule}, targetGroups={"shops": {"servers": servers}}).up()
        quick.assert_settled()

    deploy("load", {}, ["WEST", "EAST"])
    assert link_names(backend, "load") == ["load:nightly@EAST", "load:nightly@WEST"]
    west = backend.links("load")[1]["id"]

    deploy("fill", {"name": "late", "at": ["03:00", "05:00"]}, ["WEST"])
    assert link_names(backend, "fill") == ["fill:late #2@WEST", "fill:late@WEST"]
    assert (backend.links("fill")[1]["id"], backend.links("fill")[1]["server"]) == (west, "WEST")
    quick.destroy()
    assert [backend.server.find(table) for table in (JOBS, SCHEDULES, LINKS)] == [[], [], []]


def test_one_target_disabled_by_hand_stays_so_through_an_edit(quick, backend):
    quick.declare({"load": {"targets": BOTH_SERVERS}}).up()
    backend.server.by_hand("sp_sjobcontrol", str(backend.links("load")[0]["id"]), "disable")
    quick.declare({"load": {"targets": BOTH_SERVERS, "sql": NEW}}).up()
    assert [link["enabled"] for link in backend.links("load")] == [0, 1]


def test_someone_elses_job_keeps_our_schedule(quick, backend):
    quick.declare({}, schedules={"twice": DAILY | {"at": ["02:00", "03:00"]}}).up()
    backend.create_by_hand("theirs")
    backend.server.by_hand("sp_sjobcreate", "late", f"jname={backend.prefix}theirs,sname={backend.prefix}twice #2")
    before = backend.jobs()
    with pytest.raises(DbJobsError, match="would stop the scheduled job 'late'"):
        quick.declare({}, schedules={"twice": DAILY}).up()
    quick.destroy()
    assert "jobs still use it" in quick.messages
    assert backend.jobs() == before


@pytest.mark.parametrize(
    ("job", "message"),
    [
        ({"name": "n" * 70}, "holds 64 bytes in a job's name"),
        ({"name": "n" * 52, "targets": BOTH_SERVERS}, "holds 64 bytes in a scheduled job's name"),
        ({"description": "é" * 60}, "holds 128 bytes in a job's description.*shorten it by 37"),
        ({"description": "d" * 85}, "in a job's description.*shorten it by 2"),
        ({"sql": "select '" + " " * 2000 + "'"}, "blanks in a row"),
        ({"targets": {"name": "g", "servers": "EASTT"}}, "'EASTT' is not in sysservers; did you mean 'EAST'"),
    ],
)
def test_what_the_server_cannot_hold_stops_before_any_write(quick, backend, job, message):
    backend.server.batches.clear()
    with pytest.raises(DbJobsError, match=message):
        quick.declare({"load": job}).up()
    assert not any("exec " in batch for batch in backend.server.batches)


def test_the_password_travels_in_the_clear_only_when_asked(quick, backend):
    before = backend.server.passwords_in_clear
    quick.declare({"load": {}}).up()
    assert backend.server.passwords_in_clear == before
    quick.configure(servers={"main": backend.settings | {"encryptPassword": False}})
    quick.refresh()
    assert backend.server.passwords_in_clear == before + 1


def test_the_memo_names_no_login_and_no_target(quick, backend):
    quick.declare({"load": {"targets": BOTH_SERVERS}}).up()
    memo = str(quick.resources["jobs", "load"][1]["tracked"])
    assert [name for name in ("deploy", "EAST", "WEST", "load") if name in memo] == []


def test_rights(quick, backend):
    def sign_in_as(user):
        quick.configure(servers={"main": backend.settings | {"user": user}})

    quick.declare({"load": {}, "dropped": {}}).up()
    backend.drop("dropped")
    for user, message in (("guest", "needs js_user_role"), ("other", "may be hidden from other")):
        sign_in_as(user)
        with pytest.raises(DbJobsError, match=message):
            quick.refresh()
    sign_in_as("admin")
    quick.declare({"load": {"sql": NEW}}).up()
    quick.destroy()
    assert backend.jobs() == {}


def test_a_refresh_takes_at_most_ten_round_trips_whatever_the_number_of_jobs(quick, backend, wire):
    def round_trips(count):
        jobs = {f"job{number}": {"schedule": [f"s{number}", DAILY | {"at": "04:00"}]} for number in range(count)}
        quick.declare(jobs, schedules={f"s{number}": DAILY for number in range(count)}).up()
        wire.reset()
        assert quick.refresh() == ""
        return wire.requests

    assert 0 < round_trips(1) == round_trips(10) <= 10


def test_a_write_reads_no_more_rows_beside_many_jobs_than_beside_one(quick, backend, monkeypatch):
    def rows_read(others):
        jobs = {
            f"job{number}": {"schedule": ["all", f"s{number}", DAILY | {"at": "04:00"}]} for number in range(others)
        }
        schedules = {f"s{number}": DAILY | {"at": "03:00"} for number in range(others)} | {"all": DAILY}
        quick.declare(jobs, schedules=schedules).up()
        counts.clear()
        for sql in ("select 1", "select 2"):
            job = {"sql": sql, "schedule": ["all", "own", DAILY | {"at": "04:00"}]}
            quick.declare(jobs | {"a%[_": job}, schedules=schedules | {"own": DAILY | {"at": "05:00"}}).up()
        quick.declare(jobs, schedules=schedules).up()
        return sum(counts)

    def counted(client, *statements):
        counts.append(len(rows := query(client, *statements)))
        return rows

    # An edit over the turn of a minute also looks for a run that fell due.
    now = backend.server.now().replace(second=30)
    monkeypatch.setattr(backend.server, "now", lambda: now)
    counts, query = [], Client.query
    monkeypatch.setattr(Client, "query", counted)
    assert 0 < rows_read(1) == rows_read(6)


def test_scheduled_jobs_may_share_a_name(quick, backend):
    listed = [{"name": "_night", "schedule": "nightly", "server": server} for server in ("EAST", "WEST")]
    job = {"schedule": None, "scheduledJobs": listed}
    quick.declare({"a": job, "b": job}, schedules={"nightly": DAILY}).up()
    assert [link["name"] for link in backend.server.find(LINKS)] == ["_night"] * 4
    quick.assert_settled()


def test_history_is_read_for_more_scheduled_jobs_than_a_list_may_hold(quick, backend, monkeypatch):
    monkeypatch.setattr("pulumi_dbjobs.ase.history._LONGEST_LIST", 1)
    quick.declare({"a": {}, "b": {}, "c": {}}).up()
    for name in "abc":
        backend.add_past_run(name, 1)
    assert quick.dbjobs("history", "a", "c").count("1 run shown") == 2


@pytest.mark.parametrize("backend", ["ase"], indirect=True)
def test_init_writes_templates_that_deploy(files, backend):
    assert CliRunner().invoke(app, ["init", "dev", "--environment", "first", "--platform", "ase"]).exit_code == 0
    names = sorted(file.stem for file in (files.folder / "stacks/dev/templates").iterdir())
    assert names == ["configure", "cpu_tripwire", "dump_database", "dump_log", "reorg", "update_statistics"]
    quick = InProcessStack(files, backend)
    quick.configure(
        variables=dict.fromkeys(("database", "folder", "table", "action", "setting", "value", "percent"), "x")
    )

    quick.declare({name: {"sql": None, "file": f"templates/{name}.sql"} for name in names}).up()

    assert "dump transaction x to @file" in backend.jobs()["dump_log"].sql
    assert [name for name, job in backend.jobs().items() if "${" not in job.sql] == names


@pytest.mark.parametrize("backend", ["ase"], indirect=True)
def test_the_example_stack(files, backend):
    stack = deploy_example(files, backend, "maintenance-prod")

    def timing(job):
        row = backend.schedules(job)[0]
        return row["interval"], row["days"], f"{row['starttime']:%H:%M}-{row['endtime']:%H:%M}"

    assert {job: (link_names(backend, job), *timing(job)) for job in backend.jobs()} == {
        "ping": (["ping:ten-minutes@EAST", "ping:ten-minutes@WEST"], 10, None, "00:01-23:59"),
        "statistics": (["statistics:weeknights"], None, 0b0011111, "23:59-23:59"),
        "dump": (["dump:evening"], None, 0b1111111, "18:00-18:01"),
        "reorg": (["reorg:saturday"], None, 0b0100000, "09:00-09:01"),
    }
    for copy in (files.folder / "stacks/maintenance/templates").iterdir():
        assert copy.read_text() == (resources.files("pulumi_dbjobs.ase") / "sample/templates" / copy.name).read_text()
    backend.pass_time()
    stack.assert_settled()
