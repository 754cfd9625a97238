"""Operators, alerts and proxies."""

import re
from datetime import timedelta

import pytest

from pulumi_dbjobs.core.errors import DbJobsError
from tests.support.agent_estate import own_server, sign_in_as
from tests.support.commands import dbjobs
from tests.support.in_process import InProcessStack
from tests.support.sqlserver_backend import FreeTdsBackend, SqlServerBackend

PASSWORD = "it's ]; a $(secret) \\"
PROXY = {"identity": "CORP\\etl", "password": "${secret.etl}", "subsystems": ["cmdexec", "SSIS"], "logins": "reporter"}
JOB = {"notify": "dba", "steps": [{"subsystem": "CmdExec", "command": "dir", "proxy": "etl"}]}


@pytest.fixture(params=[SqlServerBackend])
def estate(request, files):
    with own_server(files, request.param, operators=(), proxies=(), target_servers=()) as stack:
        stack.configure(secrets={"etl": PASSWORD})
        yield stack


def declare(stack, job=JOB, operator=None, proxy=None, alert=None):
    return stack.declare(
        {"load": job},
        alerts={"fatal": {"severity": 20, "notify": "dba", "job": "load"} | (alert or {})},
        operators={"dba": {"name": "DBA's", "email": "dba@example.com"} | (operator or {})},
        proxies={"etl": PROXY | (proxy or {})},
    )


def table(stack, name):
    return stack.backend.query(f"SELECT * FROM {name if '.' in name else f'msdb.dbo.{name}'}")


@pytest.mark.parametrize("estate", [SqlServerBackend, FreeTdsBackend], indirect=True)
def test_they_come_before_their_users_and_go_after_them(estate):
    assert list(declare(estate).up()) == ["dba", "etl", "load", "fatal"]
    (operator,), (alert,), job = table(estate, "sysoperators"), table(estate, "sysalerts"), estate.backend.row("load")
    assert (operator["name"], job["notify_email_operator_id"]) == ("DBA's", operator["id"])
    assert (alert["severity"], alert["job_id"]) == (20, job["job_id"])
    assert estate.backend.server.secret_of("etl") == PASSWORD
    estate.assert_settled()
    estate.destroy()
    assert not any(table(estate, name) for name in ("sysoperators", "sysalerts", "sysproxies", "sys.credentials"))


def test_every_key_changes_in_place_and_back(estate):
    declare(estate).up()
    before = [table(estate, name) for name in ("sysoperators", "sysalerts", "sysnotifications")]
    changes = {
        "operator": {"name": "dba'S", "email": None, "pager": "p@example.com", "netSend": "desk", "category": "Team"}
        | {"pagerDays": ["sat", "mon"], "saturdayPager": "0:00-23:59:59"},
        "alert": {"name": "FATAL", "severity": None, "error": 823, "database": "warehouse", "containing": "disk"}
        | {"notify": {"operator": "DBA's", "by": ["page", "email"]}, "job": None, "delay": "5 minutes"}
        | {"message": "Call", "errorTextIn": [], "category": "Disks"},
        "proxy": {
            "name": "ETL 2",
            "subsystems": ["PowerShell", "CmdExec"],
            "logins": [],
            "msdbRoles": "SQLAgentUserRole",
        },
    }
    changes["alert"]["notify"]["operator"] = "dba"
    assert set(declare(estate, **changes).up().values()) == {"update"}
    assert table(estate, "sysoperators")[0]["pager_days"] == 66
    assert table(estate, "sysnotifications")[0]["notification_method"] == 3
    assert [row["name"] for row in table(estate, "sys.credentials")] == ["ETL 2"]
    estate.assert_settled()
    declare(estate).up()
    assert [table(estate, name) for name in ("sysoperators", "sysalerts", "sysnotifications")] == before


def test_changes_by_hand_are_drift_and_are_repaired(estate):
    declare(estate).up()
    backend = estate.backend
    backend.server.advance(timedelta(seconds=1))
    backend.call("sp_update_operator", name="DBA's", email_address="other@example.com")
    backend.call("sp_delete_notification", alert_name="fatal", operator_name="DBA's")
    backend.query("ALTER CREDENTIAL etl WITH IDENTITY = 'CORP\\etl', SECRET = 'other'")
    assert "it's" not in str(estate.dbjobs("drift", status=1))
    assert re.findall("drifted: (.*)", estate.refresh()) == ["email", "password", "notify"]
    estate.up()
    assert backend.server.secret_of("etl") == PASSWORD
    estate.assert_settled()


def writes_of(estate, **changes):
    with estate.backend.refusing_kind(None) as called:
        declare(estate, **changes).up()
    estate.assert_settled()
    return called


def test_only_the_grants_and_notifications_that_differ_are_written(estate):
    roles = {"msdbRoles": ["SQLAgentUserRole", "SQLAgentReaderRole"], "serverRoles": "bulkadmin"}
    declare(estate, proxy=roles).up()
    assert writes_of(estate, proxy=roles | {"enabled": False}, alert={"message": "Call"}) == [
        "sp_update_proxy",
        "sp_update_alert",
    ]
    assert writes_of(estate, proxy={"msdbRoles": ["SQLAgentUserRole", "SQLAgentOperatorRole"]})[1:-1] == [
        "sp_grant_login_to_proxy",
        *["sp_revoke_login_from_proxy"] * 2,
    ]


def test_revoking_a_role_spares_the_login_of_its_name_and_a_sysadmins_grant_is_no_drift(estate):
    estate.backend.server.add_login("SQLAgentUserRole", "secret", roles=())
    estate.backend.server.add_login("promoted", "secret", roles=())
    declare(estate, proxy={"logins": ["SQLAgentUserRole", "promoted"], "msdbRoles": "SQLAgentUserRole"}).up()
    estate.backend.server.add_login("promoted", "secret")
    estate.assert_settled()
    writes_of(estate, proxy={"logins": "SQLAgentUserRole"})
    assert [row["flags"] for row in table(estate, "sysproxylogin")] == [0, 0]


@pytest.mark.parametrize("kind", ["operator", "alert", "proxy"])
def test_a_disable_after_our_read_stays(estate, kind):
    name, rows = {
        "operator": ({"name": "DBA's"}, "sysoperators"),
        "alert": ({"name": "fatal"}, "sysalerts"),
        "proxy": ({"proxy_name": "etl"}, "sysproxies"),
    }[kind]
    change = {"operator": {"email": "new@example.com"}, "alert": {"message": "New"}, "proxy": {"description": "New"}}

    def disable(procedure):
        if procedure == "sp_getapplock":
            estate.backend.call(f"sp_update_{kind}", **name, enabled=0)

    declare(estate).up()
    with estate.backend.server.before_each_call(disable):
        declare(estate, **{kind: change[kind]}).up()
    assert table(estate, rows)[0]["enabled"] == 0


def test_a_job_that_is_created_again_gets_its_alert_back(estate):
    declare(estate).up()
    estate.backend.drop("load")
    estate.refresh()
    assert estate.up() == {"load": "create", "fatal": "update"}
    assert table(estate, "sysalerts")[0]["job_id"] == estate.backend.row("load")["job_id"]


def test_what_another_job_uses_stays(estate):
    declare(estate).up()
    estate.backend.call("sp_add_job", "theirs", notify_level_email=2, notify_email_operator_name="DBA's")
    estate.backend.call("sp_add_jobstep", "theirs", step_name="a", subsystem="CmdExec", proxy_name="etl")
    estate.destroy()
    assert estate.messages.count("stays on the server: it is still in use") == 2
    assert estate.backend.row("theirs")["notify_level_email"] == 2
    assert estate.backend.server.secret_of("etl") == PASSWORD


def test_only_an_identical_one_is_taken_over_without_adopt(estate):
    estate.backend.call("sp_add_operator", name="dba", email_address="old@example.com")
    estate.backend.call("sp_add_job", "theirs", notify_level_email=2, notify_email_operator_name="dba")
    before = table(estate, "sysoperators")
    with pytest.raises(DbJobsError, match="differs in email"):
        estate.declare({}, operators={"dba": {"email": "new@example.com"}}).up()
    estate.declare({}, operators={"dba": {"email": "old@example.com"}}).up()
    assert table(estate, "sysoperators") == before


def test_a_proxy_that_never_reached_the_state_is_taken_up_by_its_own_stack_alone(estate, files):
    proxies = {"etl": PROXY | {"password": "theirs"}}
    estate.declare({}, proxies={"etl": PROXY}).up()
    with pytest.raises(DbJobsError, match="differs in password"):
        InProcessStack(files, estate.backend, "other").declare({}, proxies=proxies).up()
    assert estate.backend.server.secret_of("etl") == PASSWORD
    estate.resources.clear()
    assert estate.up() == {"etl": "create"}
    estate.assert_settled()
    estate.destroy()
    assert table(estate, "sys.credentials") == []


def test_someone_elses_credential_is_used_but_never_changed(estate):
    estate.backend.query("CREATE CREDENTIAL etl WITH IDENTITY = 'CORP\\other', SECRET = 'theirs'")
    with pytest.raises(DbJobsError, match="already exists, and is not this proxy's"):
        estate.declare({}, proxies={"etl": PROXY}).up()
    estate.declare({}, proxies={"etl": {"credential": "etl", "subsystems": "CmdExec"}}).up()
    estate.assert_settled()
    estate.destroy()
    assert estate.backend.server.secret_of("etl") == "theirs"


@pytest.mark.parametrize("password", ["${secret.etl}", "it's plain"])
def test_a_script_has_no_password(estate, password):
    declare(estate, proxy={"password": password})
    script = str(dbjobs("script", "-s", "dev"))
    assert "CREATE CREDENTIAL" in script
    assert not re.search("it'+s", script)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"alert": {"error": 823}}, "either `severity` or `error`"),
        ({"alert": {"job": "laod"}}, "did you mean 'load'"),
        ({"operator": {"email": "x" * 101}}, "shorten it by 1"),
        ({"proxy": {"password": None}}, "give `identity` and `password`"),
        ({"proxy": {"subsystems": "tsql"}}, "cannot have a proxy"),
        ({"proxy": {"logins": "sa"}}, "leave this login out"),
    ],
)
def test_refusals(estate, changes, message):
    with pytest.raises(DbJobsError, match=message):
        declare(estate, **changes).up()


def test_they_take_a_sysadmin(estate):
    sign_in_as(estate, "dba", "SQLAgentUserRole")
    with pytest.raises(DbJobsError, match="only a sysadmin may manage operators"):
        declare(estate).up()


def test_with_several_servers_an_alert_has_to_name_its_own(estate):
    settings = estate.backend.settings
    estate.configure(servers={"main": settings, "other": settings | {"host": "127.0.0.1"}})
    estate.declare({}, alerts={"fatal": {"severity": 20}})
    assert "is required with several servers" in dbjobs("validate", "-s", "dev", status=2)
