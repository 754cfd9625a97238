"""What is particular to SQL Server Agent, through both drivers."""

import secrets
from contextlib import ExitStack
from datetime import date, timedelta

import pytest

from pulumi_dbjobs.core.errors import DbJobsError
from pulumi_dbjobs.core.stored import StackState
from pulumi_dbjobs.sqlserver.specs import SUBSYSTEMS
from tests.simulators.sqlserver import FREETDS_DRIVER
from tests.support.in_process import InProcessStack

pytestmark = pytest.mark.parametrize("backend", ["sqlserver", "sqlserver-freetds"], indirect=True)

DAILY = {"every": "day", "at": "02:00", "name": "daily"}


def step(name, **settings):
    return {"name": name, "sql": f"PRINT '{name}'", **settings}


def jumps(backend, job):
    """Each step's name, with the step that its failure goes to; and the start step."""
    steps = backend.steps(job)
    names = [each["step_name"] for each in steps]
    targets = [names[each["on_fail_step_id"] - 1] if each["on_fail_action"] == 4 else None for each in steps]
    assert [each["on_success_action"] for each in steps] == [3] * (len(steps) - 1) + [1]
    return list(zip(names, targets, strict=True)), names[backend.row(job)["start_step_id"] - 1]


@pytest.fixture
def sign_in(quick, backend):
    backend.needs_own_server()

    def as_new_login(password="secret", roles=("SQLAgentUserRole",), **settings):
        login = f"login-{secrets.token_hex(3)}"
        backend.server.add_login(login, password, roles=roles)
        own = {key: value for key, value in backend.settings.items() if key != "passwordEnv"}
        quick.configure(servers={"main": own | {"user": login, "password": password} | settings})
        return login

    return as_new_login


@pytest.fixture
def on_new_server(backend, files):
    backend.needs_own_server()
    with ExitStack() as running:

        def start(**options):
            other = running.enter_context(type(backend)(running.enter_context(backend.start(**options))))
            return InProcessStack(files, other), other

        yield start


def test_jumps_and_the_start_step_stay_right_as_steps_come_and_go(quick, backend):
    a, b, c = step("a", onFailure="c"), step("b"), step("c")
    uids = None
    for steps in ([a, b, c], [step("new"), a, b, c], [step("new"), a, c], [c, a], [a, c, step("last", onFailure="a")]):
        quick.declare({"load": {"steps": steps, "startStep": "c"}}).up()
        assert jumps(backend, "load") == ([(each["name"], each.get("onFailure")) for each in steps], "c")
        quick.assert_settled()
        if steps[-1] is c:
            uids = uids or {each["step_name"]: each["step_uid"] for each in backend.steps("load")}
            assert backend.steps("load")[-1]["step_uid"] == uids["c"]


def test_an_error_on_the_third_step_leaves_the_old_job_whole(quick, backend):
    quick.declare({"load": {"steps": [step("a"), step("b")]}}).up()
    before = backend.jobs()
    broken = [step("a", retries=5), step("other"), step("c", database="Gone")]
    with pytest.raises(DbJobsError, match=r"job '.*load'.*step 3 'c': .*Gone.* does not exist.*error 14262"):
        quick.declare({"load": {"steps": broken, "category": backend.prefix + "new"}}).up()
    assert backend.jobs() == before
    assert backend.query("SELECT name FROM msdb.dbo.syscategories WHERE name = ?", backend.prefix + "new") == []


def test_steps_of_every_subsystem(on_new_server):
    # The last version with ActiveX scripts.
    quick, backend = on_new_server(major_version=12)
    steps = [{"name": name, "subsystem": name.lower(), "command": f"run {name}"} for name in SUBSYSTEMS]
    steps = [each | ({"server": "cubes", "database": "Sales"} if "ANALYSIS" in each["name"] else {}) for each in steps]
    quick.declare({"load": {"steps": steps}}).up()
    assert [(each["subsystem"], each["command"]) for each in backend.steps("load")] == [
        (name, f"run {name}") for name in SUBSYSTEMS
    ]
    quick.assert_settled()


def test_every_type_of_schedule(quick, backend):
    schedules = [
        {"once": "2040-01-01 12:00"},
        {"every": "3 days", "at": "01:00", "start": "2027-01-01"},
        {"every": "week", "days": "mon-fri", "repeat": "30 seconds", "between": "22:00-02:00"},
        {"every": "month", "days": 15, "at": "01:00"},
        {"every": "month", "days": "last weekday", "at": "01:00"},
        {"on": "start"},
        {"on": "idle"},
    ]
    named = {f"s{index}": schedule for index, schedule in enumerate(schedules)}
    quick.declare({"own": {"schedule": schedules}, "shared": {"schedule": list(named)}}, schedules=named).up()
    for job in ("own", "shared"):
        assert [row["freq_type"] for row in backend.schedules(job)] == [1, 4, 8, 16, 32, 64, 128]
    quick.assert_settled()
    quick.destroy()


def test_a_spent_schedule_that_agent_disabled_is_not_drift_and_can_be_used_again(on_new_server):
    quick, backend = on_new_server()
    soon, later = date.today() + timedelta(days=3), date.today() + timedelta(days=400)
    jobs = {
        "once": {"schedule": {"once": f"{soon} 12:00"}},
        "ending": {"schedule": {"every": "day", "at": "02:00", "end": str(soon)}},
        "passed": {"schedule": {"once": "2020-01-01 12:00"}},
        "shared": {"schedule": "noon"},
    }
    named = {"noon": {"once": f"{soon} 12:00"}}
    quick.declare(jobs, schedules=named).up()
    assert [backend.schedules(job)[0]["enabled"] for job in jobs] == [1, 1, 0, 1]
    backend.pass_time()
    assert [backend.schedules(job)[0]["enabled"] for job in jobs] == [0, 0, 0, 0]
    quick.assert_settled()

    jobs["ending"]["description"] = "Edited"
    jobs["once"]["schedule"] = named["noon"] = {"once": f"{later} 12:00"}
    quick.declare(jobs, schedules=named).up()
    assert [backend.schedules(job)[0]["enabled"] for job in jobs] == [1, 0, 0, 1]


@pytest.mark.parametrize("shared", [False, True])
def test_a_schedule_disabled_by_hand_is_enabled_only_after_a_preview_says_so(quick, backend, shared):
    def deploy(at):
        schedule = {"every": "day", "at": at}
        quick.declare({"load": {"schedule": "s" if shared else schedule}}, schedules={"s": schedule}).up()
        return [(row["active_start_time"], row["enabled"]) for row in backend.schedules("load")]

    deploy("02:00")
    backend.call("sp_update_schedule", schedule_id=backend.schedules("load")[0]["schedule_id"], enabled=0)
    assert deploy("03:00") == deploy("03:00") == [(30000, 0)]
    quick.refresh()
    assert deploy("03:00") == [(30000, 1)]
    assert "this update enables it" in quick.messages
    quick.destroy()


def test_two_jobs_each_own_a_schedule_called_daily(quick, backend):
    quick.declare({"first": {"schedule": DAILY}, "second": {"schedule": DAILY}}).up()
    (first,), (second,) = backend.schedules("first"), backend.schedules("second")
    assert first["name"] == second["name"] == "daily"
    quick.declare({"second": {"schedule": DAILY}}).up()
    assert first["schedule_id"] not in backend.all_schedules()
    assert backend.schedules("second") == [second]


def test_destroying_a_job_leaves_a_shared_schedule(quick, backend):
    quick.declare({"load": {"schedule": "nightly"}}, schedules={"nightly": DAILY}).up()
    (shared,) = backend.schedules("load")
    quick.declare({}, schedules={"nightly": DAILY}).up()
    assert shared["schedule_id"] in backend.all_schedules()
    quick.destroy()
    assert shared["schedule_id"] not in backend.all_schedules()


def test_a_shared_schedule_changes_in_place_and_stays_while_another_job_uses_it(quick, backend):
    quick.declare({"load": {"schedule": "nightly"}}, schedules={"nightly": DAILY}).up()
    (shared,) = backend.schedules("load")
    backend.create_by_hand("theirs")
    backend.call("sp_attach_schedule", "theirs", schedule_id=shared["schedule_id"])

    changed = {"nightly": DAILY | {"at": "04:00", "name": "early"}}
    assert quick.declare({"load": {"schedule": "nightly"}}, schedules=changed).up() == {"nightly": "update"}
    quick.destroy()

    assert "jobs still use it" in quick.messages
    assert backend.all_schedules()[shared["schedule_id"]]["active_start_time"] == 40000


def test_a_shared_schedule_deleted_by_hand_comes_back_for_its_jobs(quick, backend):
    quick.declare({"load": {"schedule": "nightly"}}, schedules={"nightly": DAILY}).up()
    before = backend.jobs()
    backend.call("sp_delete_schedule", schedule_id=backend.schedules("load")[0]["schedule_id"], force_delete=1)
    assert "has drifted: schedule" in quick.refresh()
    assert quick.up() == {"nightly": "create", "load": "update"}
    assert backend.jobs() == before
    quick.destroy()


def test_someone_elses_schedule_is_detached_and_never_changed(quick, backend):
    quick.declare({"load": {}}).up()
    before = backend.jobs()
    backend.call("sp_add_schedule", schedule_name=backend.prefix + "theirs", freq_type=4, freq_interval=1)
    backend.call("sp_attach_schedule", "load", schedule_name=backend.prefix + "theirs")
    theirs = backend.schedules("load")[1]
    assert "has drifted: schedule" in quick.refresh()
    quick.up()
    assert backend.jobs() == before
    assert backend.all_schedules()[theirs["schedule_id"]] == theirs


def test_adopting_keeps_the_ids_of_schedules(quick, backend):
    backend.create_by_hand("load")
    backend.call("sp_add_schedule", schedule_name=backend.prefix + "nightly", freq_type=4, freq_interval=1)
    backend.call("sp_attach_schedule", "load", schedule_name=backend.prefix + "nightly")
    ids = [row["schedule_id"] for row in backend.schedules("load")]
    nightly = {"nightly": {"every": "day", "at": "23:00", "adopt": True}}

    quick.declare({"load": {"adopt": True, "schedule": [DAILY, "nightly"]}}, schedules=nightly).up()

    assert [(row["schedule_id"], row["active_start_time"]) for row in backend.schedules("load")] == [
        (ids[0], 20000),
        (ids[1], 230000),
    ]
    quick.assert_settled()
    quick.destroy()
    assert backend.all_schedules().keys().isdisjoint(ids)


@pytest.mark.parametrize(
    ("procedure", "change", "field"),
    [
        ("sp_update_job", {"delete_level": 1}, "deletesItself"),
        ("sp_update_job", {"owner_login_name": "reporter"}, "owner"),
        ("sp_update_job", {"start_step_id": 2}, "startStep"),
        ("sp_delete_jobserver", {"server_name": "(local)"}, "targets"),
        ("sp_add_jobstep", {"step_id": 1, "step_name": "extra", "command": "PRINT 1"}, "steps"),
        ("sp_delete_jobstep", {"step_id": 0}, "steps"),
        ("sp_update_jobstep", {"step_id": 1, "on_fail_action": 4, "on_fail_step_id": 9}, "steps.onFailure"),
    ],
)
def test_changes_that_no_job_file_could_make_are_drift_too(quick, backend, procedure, change, field):
    quick.declare({"load": {}}).up()
    before = backend.jobs()
    backend.call(procedure, "load", **change)
    assert quick.refresh().endswith(f"has drifted: {field}\n")
    quick.up()
    assert backend.jobs() == before


def test_names_that_the_server_spells_its_own_way_are_not_drift(quick, backend):
    job = {"owner": "REPORTER", "category": "database maintenance", "notify": "ON CALL", "database": "TEMPDB"}
    quick.declare({"load": job}).up()
    quick.assert_settled()


def test_target_groups(quick, backend):
    backend.needs_own_server()

    def deploy(*servers, targets="fleet", key="fleet"):
        groups = {key: {"name": "fleet", "servers": servers}}
        quick.declare({"load": {"targets": targets and key}}, targetGroups=groups).up()
        quick.assert_settled()
        of_job = backend.call("sp_help_jobserver", "load")
        members = backend.query(
            "SELECT s.server_name FROM msdb.dbo.systargetservergroupmembers AS m"
            " JOIN msdb.dbo.systargetservers AS s ON s.server_id = m.server_id"
            " JOIN msdb.dbo.systargetservergroups AS g ON g.servergroup_id = m.servergroup_id WHERE g.name = ?",
            backend.prefix + "fleet",
        )
        return sorted(row["server_name"] for row in of_job if row["server_id"]), sorted(
            r["server_name"] for r in members
        )

    assert deploy("west", "east") == (["EAST", "WEST"], ["EAST", "WEST"])
    ids = backend.ids()
    assert deploy("north", "east") == (["EAST", "NORTH"], ["EAST", "NORTH"])
    assert deploy("north", "east", key="renamed") == (["EAST", "NORTH"], ["EAST", "NORTH"])
    assert deploy("north", key="renamed", targets=None) == ([], ["NORTH"])
    assert backend.ids() == ids
    with pytest.raises(DbJobsError, match="differs in servers"):
        deploy("west", key="another")
    quick.destroy()
    assert (
        backend.query("SELECT 1 AS found FROM msdb.dbo.systargetservergroups WHERE name LIKE ?", backend.prefix + "%")
        == []
    )


def test_a_login_with_only_the_user_role_has_a_whole_life_cycle(quick, backend, sign_in):
    login = sign_in()
    job = {"steps": [step("a", onFailure="b"), step("b")], "schedule": [DAILY, "nightly"], "owner": login}
    quick.declare({"load": job}, schedules={"nightly": DAILY | {"at": "03:00"}}).up()
    ids = list(backend.ids().values())

    job |= {"name": "renamed", "steps": [step("b")], "category": "Database Maintenance", "notify": "On call"}
    quick.declare({"load": job}, schedules={"nightly": DAILY | {"at": ["03:00", "03:20", "07:30"]}}).up()
    assert list(backend.ids().values()) == ids
    quick.assert_settled()

    backend.drop("renamed")
    assert "is no longer on the server" in quick.refresh()
    assert backend.jobs() == {}
    quick.up()
    quick.destroy()
    assert backend.jobs() == {}


def test_a_new_owner_gets_the_jobs_own_schedules_too(quick, backend):
    backend.needs_own_server()
    before = backend.all_schedules()
    quick.declare({"load": {}}).up()
    quick.declare({"load": {"owner": "reporter"}}).up()
    own = {key: value for key, value in backend.settings.items() if key != "passwordEnv"}
    quick.configure(servers={"main": own | {"user": "reporter", "password": "reporter"}})
    quick.declare({"load": {"owner": "reporter", "schedule": DAILY | {"at": "03:00"}}}).up()
    assert backend.schedules("load")[0]["active_start_time"] == 30000
    quick.destroy()
    assert (backend.jobs(), backend.all_schedules()) == ({}, before)


def test_a_schedule_left_with_a_former_owner_does_not_keep_the_job_from_being_deleted(quick, backend, sign_in):
    sign_in()
    quick.declare({"load": {}}).up()
    (schedule,) = backend.schedules("load")
    backend.call("sp_update_schedule", schedule_id=schedule["schedule_id"], owner_login_name="sa")
    quick.destroy()
    assert backend.jobs() == {}


def test_a_job_given_to_another_login_is_not_taken_for_deleted(quick, backend, sign_in, monkeypatch):
    sign_in()
    # Or the state would name the backend's sysadmin as the login that deployed it.
    monkeypatch.setattr(quick, "stack_state", StackState)
    quick.declare({"load": {}}).up()
    backend.call("sp_update_job", "load", owner_login_name="reporter")
    with pytest.raises(DbJobsError, match="belongs to another login"):
        quick.refresh()


@pytest.mark.parametrize("password", ["a;b=c", "{a", "a}b", " a b ", "pässwörd'\""])
def test_any_password_signs_in(quick, backend, sign_in, password):
    login = sign_in(password)
    assert quick.declare({"load": {"owner": login}}).up() == {"load": "create"}


def test_the_certificate_is_verified_unless_a_setting_says_otherwise(quick, backend, stack):
    backend.needs_own_server()
    # Processes of their own, since the drivers keep the certificates that they first loaded.
    stack.configure(servers={"main": backend.settings | {"host": "127.1"}})
    assert "tls: trust" in stack.declare({"load": {}}).up(fails=True), "the certificate is for another name"
    stack.configure(servers={"main": backend.settings})
    del stack.environment["SSL_CERT_FILE"]
    assert "tls: trust" in stack.declare({"load": {}}).up(fails=True)
    for tls, encrypted in [("trust", True), ("off", False)]:
        quick.configure(servers={"main": backend.settings | {"tls": tls}})
        quick.declare({tls: {}}).up()
        assert backend.server.logins_seen[-1].encrypted is encrypted


def test_a_deadlock_is_retried(quick, backend):
    backend.needs_own_server()
    backend.server.fail_next("sp_add_jobstep", 1205, "Transaction was deadlocked.", skip=1)
    quick.declare({"load": {"steps": [step("a"), step("b")]}}).up()
    assert [each["step_name"] for each in backend.steps("load")] == ["a", "b"]


@pytest.mark.parametrize(
    ("hosting", "job", "message"),
    [
        ("linux", {"steps": [step("a", subsystem="PowerShell")]}, "Linux cannot run PowerShell"),
        ("rds", {"notify": "On call"}, "RDS cannot notify"),
        ("managedInstance", {"schedule": {"on": "idle"}}, "no idle schedules"),
        ("managedInstance", {"notify": {"eventLog": "failure"}}, "cannot notify"),
    ],
)
def test_the_server_itself_says_what_kind_it_is(on_new_server, hosting, job, message):
    quick, backend = on_new_server(hosting=hosting)
    quick.declare({"load": {}}).up()
    quick.assert_settled()
    before = backend.jobs()
    with pytest.raises(DbJobsError, match=message):
        quick.declare({"load": job}).up()
    assert backend.jobs() == before


@pytest.mark.parametrize("version", [13, 16])
def test_the_servers_clock_is_checked(on_new_server, version):
    quick, backend = on_new_server(timezone="Europe/Berlin", major_version=version)
    quick.configure(servers={"main": backend.settings | {"timezone": "America/Chicago"}})
    with pytest.raises(DbJobsError, match="not on America/Chicago"):
        quick.declare({"load": {}}).up()
    quick.configure(servers={"main": backend.settings | {"timezone": "Europe/Vienna"}})
    assert quick.up() == {"load": "create"}


@pytest.mark.parametrize("case_sensitive", [False, True])
def test_names_compare_as_the_server_does(on_new_server, case_sensitive):
    quick, backend = on_new_server(case_sensitive=case_sensitive)
    backend.create_by_hand("LOAD")
    quick.declare({"load": {"adopt": True}}).up()
    assert sorted(backend.jobs()) == (["LOAD", "load"] if case_sensitive else ["load"])


def test_a_disabled_shared_schedule_stays_so_when_it_is_made_anew_or_gains_a_time(quick, backend):
    def deploy(key, at):
        quick.declare({"load": {"schedule": key}}, schedules={key: DAILY | {"at": at}}).up()
        return [row["enabled"] for row in backend.schedules("load")]

    for change in [("old", ["02:00", "05:30", "05:40"]), ("new", "02:00")]:
        assert deploy("old", "02:00") == [1]
        backend.call("sp_update_schedule", schedule_id=backend.schedules("load")[0]["schedule_id"], enabled=0)
        assert set(deploy(*change)) == {0}
        quick.refresh()
    quick.destroy()


def test_another_stacks_shared_schedule_is_adopted_only_by_naming_that_stack(quick, backend, files):
    quick.declare({"load": {"schedule": "n"}}, schedules={"n": DAILY}).up()
    other = InProcessStack(files, backend, "prod")
    with pytest.raises(DbJobsError, match="another stack made this schedule"):
        other.declare({}, schedules={"n": DAILY | {"at": "09:00", "adopt": True}}).up()
    other.declare({}, schedules={"n": DAILY | {"at": "09:00", "adopt": "shop/dev"}}).up()
    assert backend.schedules("load")[0]["active_start_time"] == 90000
    quick.destroy()


def test_ignoring_the_schedule_covers_shared_ones(quick, backend):
    job = {"schedule": ["kept", "detached"], "options": {"ignoreChanges": ["schedule"]}}
    schedules = {"kept": {"every": "hour"}, "detached": DAILY}
    quick.declare({"load": job}, schedules=schedules).up()
    kept, detached = backend.schedules("load")
    backend.call("sp_detach_schedule", "load", schedule_id=detached["schedule_id"])
    for schedule in (job["schedule"], "detached"):
        quick.declare({"load": job | {"description": str(schedule), "schedule": schedule}}, schedules=schedules).up()
        assert backend.schedules("load") == [kept]
    quick.destroy()


def test_a_new_owner_does_not_silently_cost_a_step_its_database_user(quick, backend):
    backend.needs_own_server()
    backend.server.add_database(backend.prefix + "db", users=("loader",))
    job = {"steps": [step("a", database=backend.prefix + "db", databaseUser="loader")]}
    quick.declare({"load": job}).up()
    quick.declare({"load": job | {"owner": "reporter"}}).up()
    assert backend.steps("load")[0]["database_user_name"] == "loader"


def test_the_mark_is_never_a_jobs_only_step(quick, backend):
    with pytest.raises(DbJobsError, match="description: a job with no steps has room for 230"):
        quick.declare({"load": {"steps": [], "description": "x" * 231}}).up()
    quick.declare({"load": {"steps": [], "description": "x" * 230}}).up()
    quick.dbjobs("disable", "load", "--reason", "y" * 100)
    assert backend.steps("load") == []

    backend.call("sp_add_job", "full", description="x" * 512)
    backend.call("sp_add_jobserver", "full")
    report = quick.dbjobs("import", "--match", backend.prefix + "full", "--json", status=1)
    assert "a job with no steps" in report["left_out"][backend.prefix + "full"][0]


def test_a_server_that_forces_strict_encryption(backend, stack):
    backend.needs_own_server()
    # Processes of their own, since the drivers keep the certificates that they first loaded.
    with backend.start() as server, type(backend)(server) as strict:
        server.force_strict_encryption()
        stack.environment.update(strict.environment)
        stack.configure(servers={"main": strict.settings | {"strictTls": True}})
        if backend.driver == FREETDS_DRIVER:
            assert "`strictTls` needs another driver" in stack.declare({}).dbjobs("doctor", status=2)
        else:
            assert "sa is a sysadmin" in stack.declare({}).dbjobs("doctor")
        stack.configure(servers={"main": strict.settings})
        assert "set `strictTls: true`" in stack.dbjobs("doctor", status=2)
