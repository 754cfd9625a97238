"""What is refused, and what is defined, with no server."""

import json
import re

import pytest
from typer.testing import CliRunner

from pulumi_dbjobs.cli.main import app
from pulumi_dbjobs.core.errors import DbJobsError
from pulumi_dbjobs.oracle.client import connect_params
from pulumi_dbjobs.oracle.server import Server
from tests.support.files import CHECKOUT
from tools.check_plsql import syntax_errors

SERVER = {"platform": "oracle", "host": "127.0.0.1", "database": "pdb", "user": "app"}
SQL, DAILY = {"sql": "NULL;"}, {"every": "day", "at": "02:00"}
PROGRAMS = {"programs": {"p": {"procedure": "p", "arguments": ["day", {"name": "mode", "default": "x"}]}, "q": SQL}}
PROGRAMS["programs"]["off"] = SQL | {"enabled": False}


@pytest.fixture
def oracle(shop):
    return shop.configure(servers={"main": SERVER})


def chain(*steps, rules=()):
    steps = [{"program": "q"} | step for step in steps]
    return {"chains": {"c": {"steps": steps, "rules": [{"condition": when, "action": do} for when, do in rules]}}}


@pytest.mark.parametrize(
    ("job", "message"),
    [
        (SQL | {"name": "a,b"}, "name: cannot hold ','"),
        (SQL | {"name": 'a"b'}, "name: cannot hold '\"'"),
        (SQL | {"name": "é" * 65}, "name: is 130 bytes long"),
        ({"sql": "-- " + "é" * 2000 + "\nNULL;"}, "Oracle holds 4,000; move the code"),
        (SQL | {"schedule": {"calendar": "FREQ=DAILY;BYHOUR=24"}}, "BYHOUR cannot take"),
        (SQL | {"schedule": DAILY | {"start": "2030-01-02", "end": "2030-01-01"}}, "before it starts"),
        (SQL | {"schedule": DAILY | {"start": "2030-03-31 02:30", "timezone": "Europe/Berlin"}}, "skip"),
        (SQL | {"schedule": [DAILY, DAILY | {"at": "03:10"}]}, "give the job the list of their names"),
        (SQL | {"schedule": {"calendar": "FREQ=DAILY;EXCLUDE=holidays"}}, "'holidays' is not declared"),
        (SQL | {"procedure": "p"}, "give `sql` or `procedure`, not both"),
        (SQL | {"arguments": [1]}, "takes none"),
        (SQL | {"type": "sqlScript"}, "credential: is required"),
        (SQL | {"maxRunDuration": "100 days"}, "1 second to 99 days"),
        (SQL | {"notify": "operators"}, "e-mail address"),
        ({"sql": "exec load_sales"}, "EXEC is not PL/SQL"),
        ({"steps": [{"sql": "/* c */ truncate table t"}]}, "steps[1]: PL/SQL cannot TRUNCATE"),
        ({"sql": "-- Load\nSET SERVEROUTPUT ON\nBEGIN NULL; END;"}, "SET is a command of SQL*Plus"),
        ({"sql": "WHENEVER SQLERROR EXIT 1\nBEGIN NULL; END;"}, "WHENEVER is a command of SQL*Plus"),
        ({"sql": "BEGIN NULL; END;\n/ -- run\nEXIT"}, "goes on after its `/`"),
        ({"steps": [SQL | {"retries": 2}]}, "restartOnFailure"),
        ({"procedure": "load(1)"}, "is a name alone"),
        ({"program": "off", "schedule": DAILY}, "every run would fail"),
        ({"program": "p"}, "argument day has no default"),
        ({"program": "p", "arguments": {"dya": 1}}, "did you mean 'DAY'"),
    ],
)
def test_a_job_is_refused(oracle, job, message):
    (problem,) = oracle.problems(PROGRAMS | {"jobs": {"load": job}})
    assert message in problem


A, B = {"name": "a"}, {"name": "b"}


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        (chain(A | {"after": "b"}, B | {"after": "a"}), "wait for each other"),
        (chain(A | {"after": "c"}), "no step 'C'"),
        (chain(A | {"program": "p"}), "give each argument a `default`"),
        (chain(A | {"program": "off"}), "every run would fail"),
        (chain({"name": "load-sales"}), "cannot stand in Oracle's rules"),
        (chain(A, rules=[("TRUE", "START a"), ("b SUCCEEDED", "END")]), "condition: the chain has no step 'B'"),
        (chain(A, rules=[("TRUE", "START a, b"), ("a FAILED", "END")]), "action: the chain has no step 'B'"),
        (chain(A, rules=[("TRUE", "START a"), (":b.state = 'FAILED'", "END")]), "no step 'B'"),
        (chain(A, rules=[("TRUE", "START a"), ("a SUCEEDED", "END")]), "should be TRUE"),
        (chain(A, rules=[("TRUE", "START a")]), "no rule ends"),
        (chain(A, rules=[("a FAILED", "START a"), ("a SUCCEEDED", "END")]), "no rule starts the chain"),
        (chain({"name": "a", "program": None, "chain": "c"}), "would use itself"),
        ({"schedules": {"s": {"calendar": "FREQ=DAILY;EXCLUDE=s"}}}, "would use itself"),
        ({"jobClasses": {"default_job_class": {}}}, "default class cannot be changed"),
        ({"targetGroups": {"none": {}}}, "would run nowhere"),
        ({"windows": {"w": {"schedule": DAILY, "duration": "30 seconds"}}}, "1 minute to 99 days"),
    ],
)
def test_another_object_is_refused(oracle, sections, message):
    (problem,) = oracle.problems(PROGRAMS | sections | {"jobs": {}})
    assert message in problem


def test_rules_are_written_from_what_steps_wait_for(oracle):
    content = PROGRAMS | chain(A, B, {"name": "c", "after": ["a", "b"]}) | {"jobs": {}}
    assert [tuple(rule.values()) for rule in oracle.definitions(content)["c"]["rules"]] == [
        ("TRUE", "START A, B"),
        ("A SUCCEEDED AND B SUCCEEDED", "START C"),
        ("A SUCCEEDED AND B SUCCEEDED AND C SUCCEEDED", "END"),
        (
            "A COMPLETED AND B COMPLETED AND (C COMPLETED OR NOT (A SUCCEEDED AND B SUCCEEDED)) "
            "AND NOT (A SUCCEEDED AND B SUCCEEDED AND C SUCCEEDED)",
            "END 1",
        ),
    ]


def test_raw_rules_may_use_all_of_the_grammar(oracle):
    rules = [
        ("true", 'start "A"'),
        ("a error_code not in (1,-2) and not (a stopped or a error_code >= 5)", "after 00:10:00 start b"),
        (":a.completed = 'TRUE' and :b.error_code > 0", "end b.error_code"),
    ]
    assert len(oracle.definitions(PROGRAMS | chain(A, B, rules=rules) | {"jobs": {}})["c"]["rules"]) == 3


def test_the_manuals_example_is_valid_and_scripts_as_plsql(oracle):
    example = (CHECKOUT / "docs/oracle.md").read_text().split("```yaml\n")[2].partition("```")[0]
    assert len(oracle.definitions(example)) == 8
    script = CliRunner().invoke(app, ["script", "-s", "dev"]).stdout
    blocks = re.findall(r"^BEGIN\n.*?^END;", script, re.S | re.M)
    assert (len(blocks), syntax_errors(blocks)) == (8, {})


def test_names_fold_as_in_sql_and_zones_become_regions(oracle):
    job = SQL | {"schedule": DAILY | {"timezone": "W. Europe Standard Time"}}
    defined = oracle.definitions({"jobs": {"load": job, "load-sales": job, "x": job | {"name": '"Mixed"'}}})
    assert [each["name"] for each in defined.values()] == ["LOAD", "load-sales", "Mixed"]
    assert defined["load"]["schedule"][0]["start"] == "1990-01-01 00:00:00 Europe/Berlin"


def test_next_runs_follow_the_schedules_that_a_calendar_names(oracle):
    schedules = {"holidays": {"calendar": "FREQ=YEARLY;BYDATE=1225,1226"}}
    job = SQL | {"schedule": {"calendar": "FREQ=DAILY;BYHOUR=2;EXCLUDE=HOLIDAYS"}}
    oracle.plan({"schedules": schedules, "jobs": {"load": job}})
    result = CliRunner().invoke(app, ["next", "-s", "dev", "-n", "2", "--from", "2030-12-24", "--json"])
    assert json.loads(result.stdout) == {"load": ["2030-12-24T02:00:00+00:00", "2030-12-27T02:00:00+00:00"]}


@pytest.mark.parametrize(
    ("dsn", "message"),
    [
        ("tcp://127.0.0.1/pdb", "is not encrypted"),
        ("(DESCRIPTION=(ADDRESS=(HOST=127.0.0.1)(PORT=1)(PROTOCOL=tcp))(CONNECT_DATA=(SID=x)))", "is not encrypted"),
        ("tcps://127.0.0.1/pdb?ssl_server_dn_match=no", "SSL_SERVER_DN_MATCH"),
    ],
)
def test_a_connect_string_cannot_weaken_tls(dsn, message):
    with pytest.raises(DbJobsError, match=message):
        connect_params(Server(dsn=dsn, user="app"))


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"tls": "native", "caFile": "ca.pem"}, "cwallet.sso"), ({"clientDir": "client"}, "add `thick: true`")],
)
def test_a_setting_that_the_mode_would_pass_over_is_refused(shop, settings, message):
    (problem,) = shop.configure(servers={"main": SERVER | settings}).problems({"jobs": {}})
    assert message in problem
