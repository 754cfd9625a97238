"""Exact or refused: what a platform cannot honour fails before any server is asked."""

import pytest

DAILY = {"every": "day", "at": "02:00"}


def steps(*settings):
    return {"sql": None, "steps": [{"sql": "SELECT 1", **each} for each in settings]}


@pytest.mark.parametrize(
    ("job", "problem"),
    [
        ({"schedule": None}, "no on-demand jobs"),
        ({"schedule": {"cron": "0 0 12 * * *"}}, "five"),
        ({"schedule": {"cron": "0 0 31 2 *"}}, "never"),
        ({"schedule": DAILY | {"timezone": "Europe/Berlin"}}, "give the server a `timezone`"),
        ({"schedule": [DAILY, {"every": "hour"}]}, "would run the job twice"),
        (steps({"retries": 1}), "does not retry"),
        (steps({}, {"sql": "/* first */ vacuum analyze"}), "where VACUUM fails"),
        ({"sql": "ANALYZE; REINDEX TABLE CONCURRENTLY t"}, "one transaction"),
        ({"database": "a", "targets": {"databases": ["b"]}}, "not both"),
        ({"sql": " \n"}, "nothing to run"),
        ({"sql": "SELECT '\0'"}, "U+0000"),
    ],
)
def test_pg_cron(shop, job, problem):
    (found,) = shop.on("postgres").problems({"jobs": {"job": {"sql": "SELECT 1", "schedule": DAILY} | job}})
    assert problem in found


@pytest.mark.parametrize(
    "job",
    [
        {"sql": "VACUUM t; -- then; vacuum more"},
        {"sql": "SELECT 'a; VACUUM'; SELECT $x$ ; VACUUM $x$"},
        {"schedule": [{"every": "week", "days": "mon-fri", "at": "02:00"}, {"cron": "0 2 * * sat"}]},
        {"schedule": DAILY | {"timezone": "+00:00"}},
    ],
)
def test_pg_cron_accepts(shop, job):
    shop.on("postgres", timezone="UTC")
    assert list(shop.definitions({"jobs": {"job": {"sql": "SELECT 1", "schedule": DAILY} | job}})) == ["job"]


@pytest.mark.parametrize(
    ("job", "problem"),
    [
        ({"database": None}, "a T-SQL step needs one"),
        ({"name": "😀" * 65}, "shorten it by 2"),
        ({"description": "x" * 513}, "shorten it by"),
        ({"name": "all", "schedule": DAILY}, "reserves the schedule name ALL"),
        ({"schedule": DAILY | {"timezone": "America/Chicago"}}, "give the times in Europe/Berlin"),
        ({"schedule": {"every": "5 seconds"}}, "10"),
        ({"startStep": "nope"}, "no step is called 'nope'"),
        ({"steps": [{"sql": "SELECT 1"}]}, "a job has `steps`, or else"),
        ({"options": {"ignoreChanges": ["enable"]}}, "did you mean 'enabled'?"),
        ({"adopt": "prod"}, "<project>/<stack>"),
        (steps({"retryDelay": "30 seconds"}), "whole minutes"),
        (steps({"name": "a"}, {"name": "A"}), "two steps are called"),
        (steps({"name": "a", "onFailure": "a"}), "cannot go to itself"),
        (steps({"onFailure": "next"}), "there is no next step"),
        (steps({"onFailure": "next"}, {"name": "next"}), "write `go to next`"),
        (steps({"server": "other"}), "use a linked server"),
        (steps({"databaseUser": "u"}) | {"targets": {"servers": ["EAST"]}}, "use EXECUTE AS"),
        (steps({"proxy": "Files"}), "a T-SQL step cannot have one"),
        (steps({"subsystem": "Powershel"}), "did you mean 'PowerShell'?"),
    ],
)
def test_agent(shop, job, problem):
    shop.on("sqlserver", timezone="Europe/Berlin")
    (found,) = shop.problems({"jobs": {"job": {"sql": "SELECT 1", "database": "Orders"} | job}})
    assert problem in found


@pytest.mark.parametrize(
    ("settings", "step", "problem"),
    [
        ({"hosting": "linux"}, {"subsystem": "SSIS"}, "Linux cannot run SSIS"),
        ({"host": "x.database.windows.net"}, {"subsystem": "CmdExec", "proxy": "Files"}, "Managed Instance does not"),
        ({"host": "x.eu-west-1.rds.amazonaws.com"}, {"database": "d", "outputFile": "D:\\x"}, "RDS does not"),
    ],
)
def test_a_preview_knows_the_limits_of_the_kind_of_server(shop, settings, step, problem):
    (found,) = shop.on("sqlserver", **settings).problems({"jobs": {"job": steps(step)}})
    assert problem in found
