"""ASE's schedule mapping, refusals and connection strings. SAP's driver is not at hand, so only its settings are."""

import re
from calendar import monthrange
from datetime import UTC, date, datetime, timedelta
from itertools import takewhile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pulumi_dbjobs.ase.connection import choose_driver, connection_string
from pulumi_dbjobs.ase.define import define_job
from pulumi_dbjobs.ase.native_timing import from_timing
from pulumi_dbjobs.ase.schedules import caveat, to_timings
from pulumi_dbjobs.ase.specs import Job, Server
from pulumi_dbjobs.ase.text import description_text, pieces, split_description
from pulumi_dbjobs.core.errors import DbJobsError
from pulumi_dbjobs.core.validation import validate
from pulumi_dbjobs.schedule import Schedule, runs
from tests.simulators.ase.storage import WEEKDAYS

SAP = "Adaptive Server Enterprise"
SIGN_IN = {"host": "ase01", "user": "deploy", "password": "secret"}
FIRST, LAST = date(2028, 1, 1), date(2028, 4, 30)


def runs_of(timing, includes_end_time):
    """The options as our sources read them."""
    options = dict(option.split("=") for option in timing.split(","))
    first, last = (
        date.fromisoformat(options.get(key, str(day))) for key, day in (("startdate", FIRST), ("enddate", LAST))
    )
    opens, closes = (
        int(text[:2]) * 60 + int(text[3:]) for text in (options["starttime"], options.get("endtime", "24:00"))
    )
    count, unit = re.fullmatch(r"(\d+)(minute|hour)", options.get("repeats", "24hour")).groups()
    minutes = range(opens, closes + includes_end_time, int(count) * (60 if unit == "hour" else 1))
    for offset in range((last - first).days + 1 if options.keys() & {"repeats", "days", "dates"} else 1):
        day = datetime(first.year, first.month, first.day, tzinfo=UTC) + timedelta(days=offset)
        numbers = {str(day.day), "32"} if day.day == monthrange(day.year, day.month)[1] else {str(day.day)}
        on_weekday = "days" not in options or WEEKDAYS[day.weekday()] in options["days"].split(":")
        if on_weekday and ("dates" not in options or numbers & set(options["dates"].split(":"))):
            yield from (day + timedelta(minutes=minute) for minute in minutes)


def runs_until_last(schedule):
    return list(takewhile(lambda run: run.date() <= LAST, runs(schedule, datetime(2028, 1, 1, tzinfo=UTC), UTC)))


@pytest.mark.parametrize("includes_end_time", [False, True])
@pytest.mark.parametrize(
    "keys",
    [
        {"every": "day", "at": ["00:00", "12:30", "23:59"]},
        {"every": "10 minutes", "between": "00:01-23:59"},
        {"every": "10 minutes", "days": ["mon", "wed"], "between": "12:00-14:00"},
        {"every": "90 minutes"},
        {"every": "hour", "days": "fri-sun", "between": "22:00-02:00", "start": "2028-01-08", "end": "2028-02-11"},
        {"every": "hour", "days": "last", "between": "22:00-00:00"},
        {"every": "month", "days": [1, 30, 31, "last"], "at": "06:00"},
        {"every": "day", "at": "06:00", "start": "2028-01-05 07:00", "end": "2028-01-09 05:00"},
        {"once": "2028-02-29 12:00"},
        {"cron": "*/20 9-17 * * 1-5"},
        {"calendar": "FREQ=MONTHLY;BYMONTHDAY=-1;BYHOUR=6,18"},
    ],
)
def test_no_run_is_gained_lost_or_doubled_however_the_end_time_is_read(keys, includes_end_time):
    schedule = Schedule.of(**keys)
    found = (run for timing in to_timings(schedule) for run in runs_of(str(timing), includes_end_time))
    read_back = (from_timing(str(timing)) for timing in to_timings(schedule))
    assert (
        sorted(found) == runs_until_last(schedule) == sorted(run for each in read_back for run in runs_until_last(each))
    )


@pytest.mark.parametrize(
    ("keys", "doubt"),
    [
        ({"every": "minute", "between": "08:00-09:00"}, "window's end, 09:00"),
        ({"every": "day", "at": "02:00", "end": "2030-01-01"}, "the day of `end`"),
        ({"every": "month", "days": 31, "at": "02:00"}, "skips a month"),
    ],
)
def test_unconfirmed_counting_makes_estimates(keys, doubt):
    assert doubt in caveat(Schedule.of(**keys))
    assert caveat(Schedule.of(every="month", days="last", at="02:00")) is None


@pytest.mark.parametrize(
    ("job", "message"),
    [
        ({"schedule": {"every": "30 seconds"}}, "no seconds"),
        ({"schedule": {"every": "month", "days": "second tue", "at": "02:00"}}, "test the date in the SQL"),
        ({"schedule": {"every": "2 days", "at": "02:00", "start": "2030-01-01"}}, "as soon as it is deployed"),
        ({"schedule": {"every": "3 months", "days": 1, "at": "02:00", "start": "2030-01-01"}}, "cannot count months"),
        ({"schedule": {"every": "7 minutes", "start": "2030-01-01 08:00"}}, "6 minutes or 8 minutes"),
        ({"schedule": {"every": "hour", "end": "2030-01-01 08:00"}}, "Write `end: 2030-01-01`"),
        ({"schedule": {"on": "start"}}, "by the clock only"),
        ({"schedule": [{"every": "hour"}, {"every": "60 minutes"}]}, "would run twice"),
        ({"schedule": {"every": "hour", "name": "a,b"}}, "cannot hold ','"),
        ({"name": "a,server=b"}, "cannot hold ','"),
        ({"name": "12"}, "cannot start with a digit"),
        ({"steps": [{"sql": "select 1"}]}, "no steps or retries"),
        ({"timeout": "90 seconds"}, "give 2 minutes"),
        ({"database": "a\ngo"}, "ASE identifier"),
        ({"targets": {"name": "g", "servers": "a,jname=b"}}, "ASE identifier"),
        ({"targets": {"name": "g", "servers": "EAST"}}, "add a `schedule`"),
    ],
)
def test_refusals(job, message):
    with pytest.raises(DbJobsError, match=message):
        define_job(validate(Job, {"key": "load", "sql": "select 1"} | job), Server(**SIGN_IN))


@given(st.text(" \\\r\n'aé😀").filter(lambda text: " " * 5 not in text))
def test_pieces_survive_literals_and_columns(text):
    parts = list(pieces(text + "\n", 8))
    assert "".join(re.sub(r"\\\r?\n", "", part).rstrip(" ") for part in parts) == text + "\n"
    assert max(len(part.encode()) for part in parts) <= 8


@given(st.text("%25C0A,\n\\= ").map(str.strip))
def test_descriptions_hold_no_separator_and_come_back(text):
    stored = description_text(text, None)
    assert "," not in stored
    assert split_description(stored) == (text, None)


def settings(driver, **server):
    text = connection_string(validate(Server, SIGN_IN | server), driver)
    return dict(part.split("=", 1) for part in text.removesuffix(";").split(";"))


def test_saps_driver_comes_first_and_encrypts_and_verifies():
    assert choose_driver(["FreeTDS", "SQLite database", SAP]) == SAP
    found = settings(SAP, caFile="/etc/ase.pem")
    assert (found["Encryption"], found["TrustedFile"], found["EncryptPassword"]) == ("ssl", "/etc/ase.pem", "1")
    assert settings(SAP, tls="off")["EncryptPassword"] == "1"


@pytest.mark.parametrize(
    ("driver", "server", "message"),
    [
        ("FreeTDS", {}, "FreeTDS has no TLS for ASE"),
        (SAP, {}, "needs `caFile`"),
        (SAP, {"tls": "trust"}, "without checking the certificate"),
        (SAP, {"tls": "off", "password": "x;EncryptPassword=0"}, "not known to take a password"),
    ],
)
def test_a_connection_is_never_weaker_than_its_settings(driver, server, message):
    with pytest.raises(DbJobsError, match=message):
        settings(driver, **server)
