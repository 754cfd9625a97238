"""What people have met on real Oracle servers."""

from unittest import mock

import oracledb
import pytest

from pulumi_dbjobs.core.errors import DbJobsError
from tests.lifecycle.test_oracle import watch_calls

pytestmark = pytest.mark.parametrize("backend", ["oracle"], indirect=True)

MAIL = {"to": "a@example.com", "on": ["failed", "broken"]}


@pytest.fixture(autouse=True)
def _simulated(backend):
    backend.needs_own_server()


@pytest.mark.parametrize("change", [{"to": "b@example.com"}, {"subject": "New"}, {"on": "stopped"}])
def test_where_no_mail_can_be_added_a_job_keeps_its_own_and_can_be_edited(quick, backend, monkeypatch, change):
    quick.declare({"load": {"notify": MAIL}}).up()
    monkeypatch.setattr(backend.server.store, "email_server", False)
    quick.declare({"load": {"notify": MAIL, "sql": "load(2);"}}).up()
    before = backend.jobs()
    with pytest.raises(DbJobsError, match=r"ORA-24098.*email_server.*as it was before"):
        quick.declare({"load": {"notify": MAIL | change, "sql": "load(3);"}}).up()
    assert backend.jobs() == before


def test_only_the_mail_that_differs_is_written(quick, backend):
    quick.declare({"load": {"notify": MAIL | {"to": ["a@example.com", "b@example.com"]}}}).up()
    calls = watch_calls(backend)
    quick.declare({"load": {"notify": MAIL | {"to": ["b@example.com", "c@example.com"]}}}).up()
    sent = [(procedure[:3], given["recipients"]) for procedure, given in calls if "recipients" in given]
    assert sent == [("add", "c@example.com"), ("rem", "a@example.com")]
    quick.assert_settled()


def test_a_subject_given_by_hand_is_drift(quick, backend):
    quick.declare({"load": {"notify": MAIL}}).up()
    before, job = backend.jobs()["load"].rows[2:], backend.thing("load")
    job.notifications = {pair: mail | {"subject": "By hand"} for pair, mail in job.notifications.items()}
    assert quick.refresh().endswith("has drifted: notify.subject\n")
    quick.up()
    assert backend.jobs()["load"].rows[2:] == before


def test_in_another_schema_mail_and_classes_name_what_they_need(quick, backend, monkeypatch):
    quick.configure(servers={"main": backend.settings | {"owner": "modest"}})
    with pytest.raises(DbJobsError, match=r"ORA-24093.*`user: deploy\[app\]`.*Nothing was created"):
        quick.declare({"load": {"notify": MAIL}}).up()
    with pytest.raises(DbJobsError, match=r'GRANT EXECUTE ON SYS.<class> TO "MODEST".*Nothing was created'):
        quick.declare({"load": {"jobClass": {"existing": "batch"}}}).up()
    monkeypatch.setattr(backend.server.store, "class_grants", {("MODEST", ("SYS", "BATCH"))})
    quick.up()
    assert backend.thing("load").enabled


@pytest.mark.parametrize(
    ("sql", "sent"),
    [
        ("load(1); -- nightly", "load(1); -- nightly\n/* end */"),
        ("load(1) -- nightly", "load(1) -- nightly\n;"),
        ("load('--');", "load('--');"),
        ("BEGIN NULL; END;\n/\n-- done", "BEGIN NULL; END;"),
        ("BEGIN NULL; END; -- one\n/ /* two */\n", "BEGIN NULL; END; -- one\n/* end */"),
        ("SET TRANSACTION READ ONLY; load(4 / 2);", None),
    ],
)
def test_plsql_as_people_save_it_runs(quick, backend, sql, sent):
    jobs = {"load": {"sql": sql}, "other": {"sql": None, "program": "block"}}
    quick.declare(jobs, programs={"block": {"sql": sql}}).up()
    assert backend.thing("load")["job_action"] == backend.thing("block")["program_action"] == (sent or sql)
    quick.assert_settled()
    for key in jobs:
        quick.dbjobs("run", key, "--wait")


def test_argument_types_are_no_drift_in_the_spelling_of_the_view(quick, backend):
    types = ["boolean", "pls_integer", "xmltype", "order_list", "sales.order_list", '"Mixed"']
    arguments = [{"name": f"a{number}", "type": each} for number, each in enumerate(types)]
    quick.declare({}, programs={"report": {"procedure": "report", "arguments": arguments}}).up()
    quick.assert_settled()
    backend.thing("report").arguments[5]["argument_type"] = "OTHER.ORDER_LIST"
    assert quick.refresh().endswith("has drifted: arguments.5.type\n")


def test_import_takes_the_shops_dbms_jobs_and_no_materialized_views(quick, backend, monkeypatch):
    refresh = """dbms_refresh.refresh('"DEPLOY"."TOTALS"');"""
    with monkeypatch.context() as patch:
        patch.setattr(backend, "prefix", "")
        quick.configure(namePattern="{name}")
        for name, action in {"DBMS_JOB$_21": "load(1);", "DBMS_JOB$_22": refresh, "MV_RF$J_0_S_41": refresh}.items():
            backend.create_by_hand(name, job_action=action)
        output = quick.declare({}).dbjobs("import", "--server", "main", "--match", "*$*")
        for name in backend.jobs():
            backend.drop(name)
    assert output.count("a materialized view") == 2
    assert [file for file in (quick.files.folder / "stacks").rglob("*.yaml") if "DBMS_JOB$_21" in file.read_text()]


def test_doctor_knows_that_the_scheduler_is_disabled(quick, backend, monkeypatch):
    monkeypatch.setattr(backend.server.store, "scheduler_disabled", True)
    assert "SCHEDULER_DISABLED is TRUE" in quick.declare({}).dbjobs("doctor", status=2)


def on_plain_port(quick, **settings):
    plain = {"port": quick.backend.server.plain_port, "caFile": None}
    quick.configure(servers={"main": quick.backend.settings | plain | settings})
    return quick.declare({"load": {}})


@pytest.mark.parametrize("tls", ["verify", "off"])
def test_a_server_that_requires_native_encryption_names_the_remedy(quick, backend, tls):
    with backend.server.requiring_native_encryption():
        output = on_plain_port(quick, tls=tls).dbjobs("doctor", status=2)
    assert ("`tls: native`" in output, "DPY-3001" in output) == (True, tls == "off")


def test_native_encryption_is_checked_before_anything_is_sent(quick, backend, monkeypatch):
    """No Oracle Client is at hand, so the thin driver stands in for it."""
    monkeypatch.setattr(oracledb, "init_oracle_client", load := mock.Mock())
    backend.server.statements.clear()
    with pytest.raises(DbJobsError, match=r"not encrypted.*ENCRYPTION_CLIENT = REQUIRED"):
        on_plain_port(quick, tls="native", clientDir="client").up()
    assert len(backend.server.statements) == 1
    load.assert_called_with(lib_dir="client", config_dir=None)
    monkeypatch.setattr(backend.server.store, "cipher", "AES256")
    quick.up()
    quick.assert_settled()


def test_thick_and_thin_servers_in_one_command_are_refused(quick, monkeypatch):
    # This process has connected in thin mode.
    assert "Give each of their entries `thick: true`" in on_plain_port(quick, thick=True).dbjobs("doctor", status=2)
    monkeypatch.setattr(oracledb, "is_thin_mode", lambda: False)
    assert "Give each of their entries `thick: true`" in on_plain_port(quick, tls="off").dbjobs("doctor", status=2)


def test_a_missing_oracle_client_is_named(stack, tmp_path):
    output = on_plain_port(stack, tls="native", clientDir=str(tmp_path)).up(fails=True)
    assert "DPI-1047" in output
    assert "Install Oracle Instant Client" in output
