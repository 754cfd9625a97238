"""What becomes of a pg_cron job's SQL and month ends, with no server."""

import random
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from pulumi_dbjobs.core.errors import DbJobsError, Refused
from pulumi_dbjobs.postgres.command import body_for, split_steps
from pulumi_dbjobs.postgres.facts import Facts
from pulumi_dbjobs.postgres.month_end import exact_lines
from pulumi_dbjobs.postgres.specs import Server, StepDefinition
from pulumi_dbjobs.postgres.sql_text import pieces, statements_in
from pulumi_dbjobs.schedule.cron import parse_cron

SCRAPS = [*";;; \n'\"()$😀", "SELECT 1", "INTO ", "COMMIT;", "$sql$", "$sql", "$dbjobs$", "--", "/*", "*/", "E'\\"]


def steps(*texts):
    return [StepDefinition(name=f"step {number}", sql=sql) for number, sql in enumerate(texts, 1)]


@pytest.mark.parametrize(
    ("sql", "count"),
    [
        ("SELECT 1;; -- ; and more", 1),
        ("SELECT ';', \";\", E'\\';', $a$ $$; $a$ /* /* ; */ ; */", 1),
        ("SELECT a$b$; SELECT c$b$", 2),
        ("SELECT '\\'; SELECT 2", 2),
        ("SELECT 1 -- old Mac\r; SELECT 2", 2),
        ("CREATE RULE r AS ON INSERT TO t DO (SELECT 1; SELECT 2)", 1),
        ("CREATE PROCEDURE p() BEGIN ATOMIC SELECT CASE WHEN true THEN 1 END; SELECT 2; END; CALL p()", 2),
    ],
)
def test_statements_end_where_postgresql_ends_them(sql, count):
    assert len(statements_in(sql)) == count
    assert (body_for(steps(sql)) == sql) == (count == 1)


def test_any_steps_are_one_statement_and_read_back():
    rng, blocks = random.Random(1), 0
    for _ in range(3000):
        declared = steps(*("".join(rng.choices(SCRAPS, k=rng.randint(1, 8))) for _ in range(rng.randint(1, 3))))
        assert "".join(each.text for each in pieces(declared[0].sql)) == declared[0].sql
        try:
            body = body_for(declared)
        except Refused:
            continue
        assert len(statements_in(body)) <= 1
        if body.startswith("DO "):
            blocks += 1
            assert split_steps(body, steps("other")) == declared
    assert blocks > 500


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("DELETE FROM t", "DELETE FROM t WHERE false"),
        ("BEGIN\n", "BEGIN\nRETURN;\n"),
        ("\nCOMMIT; --", "\nROLLBACK; --"),
        ("\nEXECUTE", "\n-- EXECUTE"),
        ("END $dbjobs$", "END $dbjobs$; DROP TABLE t"),
    ],
)
def test_an_edit_to_the_block_shows(old, new):
    declared = steps("BEGIN; DELETE FROM t; COMMIT;", "SELECT 1")
    assert old in body_for(declared)
    assert split_steps(body_for(declared).replace(old, new), declared) != declared


@pytest.mark.parametrize(
    ("sql", "problem"),
    [
        ("SET statement_timeout = '1h'; CALL load()", "ALTER ROLE"),
        ("SELECT set_config('statement_timeout', '0', true); CALL load()", "ALTER ROLE"),
        ("BEGIN; SAVEPOINT a; COMMIT", "cannot hold SAVEPOINT A"),
        ("SELECT 1; SET TRANSACTION READ ONLY", "at its start"),
        ("BEGIN; DELETE FROM t", "no COMMIT"),
    ],
)
def test_what_a_block_cannot_do_is_refused(shop, sql, problem):
    (found,) = shop.on("postgres").problems({"jobs": {"job": {"sql": sql, "schedule": {"cron": "0 2 * * *"}}}})
    assert problem in found


def fires(line, moment, zone):
    """As ShouldRunTask in pg_cron 1.6 decides."""
    cron, local = parse_cron(line), moment.astimezone(zone)
    is_day = (moment + timedelta(hours=24)).astimezone(zone).day == 1 if cron.days == (-1,) else local.day in cron.days
    return is_day and local.month in cron.months and local.hour in cron.hours


@pytest.mark.parametrize("zone", ["UTC", "Europe/Berlin", "America/New_York", "Australia/Sydney"])
@pytest.mark.parametrize("hour", [0, 2, 23])
def test_the_last_day_is_found_across_changes_of_clock(zone, hour):
    zone = ZoneInfo(zone)
    lines = exact_lines(f"0 {hour} $ * *", zone)
    assert len(lines) == 1 or (hour != 2 and zone.key != "UTC")
    firsts = [datetime(year, month, 1, tzinfo=UTC) for year in range(2027, 2055) for month in (3, 4, 5, 10, 11)]
    for moment in (first + timedelta(hours=hours) for first in firsts for hours in range(-62, 30)):
        local = moment.astimezone(zone)
        is_due = local.hour == hour and (local.date() + timedelta(days=1)).day == 1
        assert sum(fires(line, moment, zone) for line in lines) == is_due, local


@pytest.mark.parametrize(
    ("setting", "zone"),
    [("UTC+3", "-03:00"), ("+05:30", "-05:30"), ("<+03>-3", "+03:00"), ("Etc/GMT+3", "-03:00"), ("GMT0", "UTC")],
)
def test_a_zone_is_read_as_postgresql_means_it(setting, zone):
    facts = Facts("deploy", version="1.6", settings={"cron.timezone": setting})
    assert facts.check_clock(Server(host="127.0.0.1", timezone=zone))
    with pytest.raises(DbJobsError, match="not on"):
        facts.check_clock(Server(host="127.0.0.1", timezone="+01:00"))
