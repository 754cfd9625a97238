"""What is particular to importing from SQL Server Agent."""

import random

import pytest
import yaml

from tests.support.agent_estate import own_server
from tests.support.effort import effort

pytestmark = pytest.mark.parametrize("backend", ["sqlserver"], indirect=True)


def test_operators_come_with_their_jobs_and_vendors_jobs_stay_behind(quick, backend, files):
    operator = backend.prefix + "DBA team"
    backend.call("sp_add_operator", name=operator, email_address="dba@example.com")
    for name in ("load", "plan"):
        backend.create_by_hand(name)
    backend.call("sp_update_job", "load", notify_level_email=2, notify_email_operator_name=operator)
    backend.call("sp_add_jobstep", "plan", step_name="p", subsystem="SSIS", command='/SQL "Maintenance Plans\\Nightly"')
    before = backend.row("load")["notify_email_operator_id"]

    report = quick.declare({}).dbjobs("import", "--match", backend.prefix + "*", "--json")

    assert report["skipped"] == {backend.prefix + "plan": "belongs to a maintenance plan"}
    written = yaml.safe_load((files.folder / "stacks/dev/operators/dba-team.yaml").read_text())["operators"]
    assert written["DBA team"].items() >= {"adopt": True, "email": "dba@example.com"}.items()
    assert "      email: DBA team\n" in (files.folder / "stacks/dev/load.yaml").read_text()
    assert quick.up() == {"DBA team": "create", "load": "create"}
    assert backend.row("load")["notify_email_operator_id"] == before
    quick.assert_settled()
    quick.destroy()


def test_adopting_keeps_a_step_whose_command_ends_in_a_space(quick, backend):
    backend.create_by_hand("load")
    backend.call("sp_add_jobstep", "load", step_name="spaced", command=" SELECT 1 ")
    before = backend.steps("load")
    quick.declare({}).dbjobs("import", "--match", backend.prefix + "*")
    quick.up()
    assert backend.steps("load") == before


def test_a_failing_starter_shows_and_an_orphaned_one_is_not_imported(quick, backend):
    backend.needs_own_server()
    quick.declare({"first": {}, "second": {"schedule": None, "after": "first"}}).up()
    (starter,) = (name for name in backend.jobs() if "starter" in name)
    backend.add_past_run(starter, days_ago=0, succeeded=False)
    assert "Its starter job failed" in quick.dbjobs("history", "second", "--failed")
    assert quick.dbjobs("status", "second", "--json")[0]["jobs"][0]["last"]["outcome"] == "failed"

    backend.drop("second")
    report = quick.dbjobs("import", "--match", backend.prefix + "*", "--json")
    assert "whose starter it was" in report["skipped"][backend.prefix + starter]


GUID = "5B3A1F0E-7C55-4C0A-9E0B-1D2C3B4A5F60"
SUBSCRIPTION = f"exec [ReportServer].dbo.AddEvent @EventType='TimedSubscription', @EventData='{GUID}'"
BY_WHAT_THEY_RUN = {
    "LSBackup_Sales": ("log shipping", [rf'"C:\Program Files\Binn\sqllogship.exe" -Backup {GUID} -server SQL01']),
    "LSAlert_SQL01": ("log shipping", ["exec sys.sp_check_log_shipping_monitor_alert"]),
    "cdc.Sales_capture": ("change data capture", ["RAISERROR(22801, 10, -1)", "sys.sp_MScdc_capture_job"]),
    "Agent history clean up": ("replication", ["EXEC dbo.sp_MShistory_cleanup @history_retention = 48"]),
    "collection_set_2_upload": (
        "the data collector",
        ["\n  EXEC [dbo].[sp_syscollector_purge_collection_logs]\n", 'dcexec -u -s 2 -i "SQL01"'],
    ),
    "mdw_purge_data_[mdw]": ("the data collector", ["exec core.sp_purge_data"]),
    GUID: ("Reporting Services", [SUBSCRIPTION]),
    "Send the report": (None, [SUBSCRIPTION]),
    "Collect waits": (None, ["EXEC dbo.CollectWaits"]),
    "Tidy up": (None, ["EXEC dbo.Tidy", "EXEC dbo.sp_MShistory_cleanup @history_retention = 48"]),
    "Tidy more": (None, ["EXEC dbo.sp_MShistory_cleanup; EXEC dbo.Tidy"]),
}


def test_the_servers_own_jobs_are_known_by_what_they_run_and_not_by_category(files, backend):
    backend.needs_own_server()
    with own_server(files) as stack:
        for name, (_, commands) in BY_WHAT_THEY_RUN.items():
            stack.backend.call("sp_add_job", name, category_name="Data Collector")
            for number, command in enumerate(commands):
                stack.backend.call("sp_add_jobstep", name, step_name=f"step {number}", command=command)
            stack.backend.call("sp_add_jobserver", name)
        report = stack.declare({}).dbjobs("import", "--json")
        theirs = {name: f"belongs to {whose}" for name, (whose, _) in BY_WHAT_THEY_RUN.items() if whose}
        assert (report["skipped"], report["imported"].keys()) == (theirs, BY_WHAT_THEY_RUN.keys() - theirs.keys())
        assert not stack.dbjobs("import", "--match", "LSAlert*", "--json")["imported"]
        assert list(stack.dbjobs("import", "--match", "lsalert_sql01", "--json")["imported"]) == ["LSAlert_SQL01"]


def test_a_description_with_no_room_for_the_mark_stays_whole(quick, backend):
    full = "x" * 512
    backend.create_by_hand("load")
    backend.call("sp_update_job", "load", description=full)
    quick.declare({"load": {"adopt": True, "description": full}}).up()
    quick.dbjobs("disable", "load", "--reason", "disk full")
    assert "disk full" in quick.dbjobs("drift")
    quick.dbjobs("enable", "load")
    quick.declare({"load": {"description": full, "steps": [{"sql": "SELECT 1"}, {"sql": "SELECT 2"}]}}).up()
    quick.assert_settled()
    assert backend.row("load")["description"] == full
    steps = [(step["step_name"], step["on_success_action"]) for step in backend.steps("load")]
    assert steps == [("step 1", 3), ("step 2", 1), ("dbjobs: ownership mark", 2)]

    backend.call("sp_add_jobstep", "load", step_name="by hand", command="SELECT 3")
    assert "has drifted: steps" in quick.refresh()
    quick.up()
    backend.call("sp_delete_jobstep", "load", step_id=3)
    assert "has drifted: ownership mark" in quick.refresh()
    quick.up()
    quick.assert_settled()

    quick.declare({"load": {"description": "short"}}).up()
    assert [step["step_name"] for step in backend.steps("load")] == ["step 1"]
    assert quick.destroy() == {"load": "delete"}


def test_a_job_with_no_server_is_not_given_one(quick, backend):
    backend.create_by_hand("load")
    backend.call("sp_delete_jobserver", "load", server_name="(local)")
    report = quick.declare({}).dbjobs("import", "--match", backend.prefix + "*", "--json", status=1)
    assert "so it never runs" in report["left_out"][backend.prefix + "load"][0]


@pytest.mark.parametrize("seed", range(100, 100 + effort(1, 30)))
def test_random_jobs_keep_every_row_when_adopted(quick, backend, tally, seed):
    rng = random.Random(seed)
    for number in range(10):
        backend.create_at_random(f"job{number}", rng, "EXECUTE dbo.DatabaseBackup\r\n@Databases = 'USER_DATABASES'")
    before, schedules = backend.meanings(), backend.all_schedules()
    assert len(quick.declare({}).dbjobs("import", "--match", backend.prefix + "*", "--json")["imported"]) == 10
    quick.up()
    assert (backend.meanings(), backend.all_schedules()) == (before, schedules)
    quick.assert_settled()
    tally("random jobs adopted on sqlserver", 10)


def ssis_command(server, options):
    return (
        rf'/ISSERVER "\"\SSISDB\Sales\Load\Main.dtsx\"" /SERVER {server} {options}'
        r' /Par "\"$ServerOption::LOGGING_LEVEL(Int16)\"";1 /Par "\"$ServerOption::SYNCHRONIZED(Boolean)\"";True'
        " /CALLERINFO SQLAGENT /REPORTING E"
    )


def test_an_ssis_step_names_its_environment_and_so_deploys_elsewhere(files, backend):
    backend.needs_own_server()
    with own_server(files) as stack:
        backend, here = stack.backend, stack.backend.server.server_name
        backend.server.set_ssis_reference(7, "Sales", "Load", "prod")
        backend.create_by_hand("load")
        for name, server, reference in [("named", here, 7), ("remote", "ETL01", 7), ("lost", here, 8)]:
            text = ssis_command(server, f"/ENVREFERENCE {reference} /Par Region;north")
            backend.call("sp_add_jobstep", "load", step_name=name, subsystem="SSIS", command=text)
        before = backend.steps("load")
        stack.declare({}).dbjobs("import")
        stack.up()
        stack.assert_settled()
        assert backend.steps("load") == before
    _, named, remote, lost = yaml.safe_load((files.folder / "stacks/dev/load.yaml").read_text())["jobs"]["load"][
        "steps"
    ]
    assert (named["ssis"]["environment"], named["ssis"]["parameters"]) == ("prod", {"Region": "north"})
    assert "ssis" not in remote | lost
    with own_server(files) as stack:
        stack.backend.server.set_ssis_reference(41, "Sales", "Load", "prod")
        stack.up()
        assert "/ENVREFERENCE 41 " in stack.backend.steps("load")[1]["command"]


@pytest.mark.parametrize("server", [None, "ETL01"])
@pytest.mark.parametrize(
    "parameter",
    [
        r'"\"CM.Source.Password\"";"\"MARKER\""',
        r'"\"$Project::PasswordFtp\"";MARKER',
        r'"\"Source\"";"\"Server=a;Pwd=MARKER;\""',
        "Passphrase;MARKER",
        "Ftp;Known1Zz",
    ],
)
def test_a_password_among_ssis_parameters_stays_out_of_the_files(quick, backend, files, monkeypatch, parameter, server):
    backend.needs_own_server()
    secrets = {"known": "Known1Zz"}
    monkeypatch.setattr("pulumi_dbjobs.importing.server.set_secret", lambda *call: secrets.update(new=call[-1]))
    quick.configure(secrets=secrets)
    backend.create_by_hand("load")
    command = ssis_command(server or backend.server.server_name, f"/Par {parameter}")
    backend.call("sp_add_jobstep", "load", step_name="run", subsystem="SSIS", command=command)
    quick.declare({}).dbjobs("import", "--match", backend.prefix + "*")
    written = (files.folder / "stacks/dev/load.yaml").read_text()
    assert secrets.get("new") == ("MARKER" if "MARKER" in parameter else None)
    assert [secret for secret in secrets.values() if secret in written] == []
    assert ("ssis:" in written) == (server is None)

    quick.configure(secrets={"known": "Known1Zz", "load-password": "MARKER"})
    quick.up()
    assert backend.steps("load")[-1]["command"] == command
