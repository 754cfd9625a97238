import re
from datetime import UTC, datetime
from itertools import islice

import pytest
from dateutil.rrule import rrulestr
from hypothesis import given

from pulumi_dbjobs.core.errors import Refused
from pulumi_dbjobs.schedule import Schedule, describe, parse_zone, runs
from tests.support.outside_data import vectors
from tests.unit.schedule import strategies
from tests.unit.schedule.helpers import dump, next_runs, seeded, valid, wall_runs

FILE = "oracle-calendar.json"
NAMED = {
    "holidays": Schedule(calendar="FREQ=YEARLY;BYDATE=0129,1225"),
    "noon": Schedule(every="day", at="12:00"),
    "quarters": Schedule(calendar="FREQ=YEARLY;BYDATE=0301,0601,0901,1201;PERIODS=4"),
    "nights": Schedule(every="4 hours", between="22:00-02:00"),
    "itself": Schedule(calendar="FREQ=DAILY;EXCLUDE=itself"),
}


def runs_of(case, text, count):
    schedule = Schedule(calendar=text, start=case["start_date"], timezone=case.get("time_zone"))
    named = {name: Schedule(calendar=other) for name, other in case.get("schedules", {}).items()}
    since = datetime.fromisoformat(case["after"] or case["start_date"] or "2027-01-01")
    since = since if since.tzinfo else since.replace(tzinfo=UTC)
    found = (run for run in runs(schedule, since, UTC, named=named) if not case["after"] or run > since)
    return [run.isoformat() for run in islice(found, count)]


@vectors(FILE, lambda case: case.get("invalid"))
def test_invalid_vectors(case):
    with pytest.raises(Refused):
        Schedule.of(calendar=case["repeat_interval"])


@vectors(FILE, lambda case: not case.get("invalid"))
def test_valid_vectors(case):
    text = case["repeat_interval"]
    schedule = Schedule(calendar=text)
    assert Schedule(**dump(schedule)) == schedule
    assert "=" not in describe(schedule)
    try:
        found = runs_of(case, text, 60)
    except Refused as refusal:
        assert "depend on the schedule" in str(refusal)
        assert not case.keys() & {"schedules", "next_runs", "includes", "equivalent_to"}
        return
    assert len(found) == 60
    expected = case.get("next_runs", [])
    assert [run[: len(wanted)] for run, wanted in zip(found, expected, strict=False)] == expected
    assert set(case.get("includes", [])) <= {run[:19] for run in found}
    assert not set(case.get("excludes", [])) & {run[:10] for run in found}
    for other in case.get("equivalent_to", []):
        assert runs_of(case, other, 60) == found


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("FREQ=YEARLY;BYDATE=0201^SPAN:1W;BYDAY=SUN", "2027-01-31, 2028-01-30, 2029-02-04"),
        ("FREQ=YEARLY;BYDATE=0102-SPAN:3D", "2027-01-01, 2027-01-02, 2027-12-31"),
        ("FREQ=YEARLY;BYDATE=0110^SPAN:2D", "2027-01-09, 2027-01-10, 2027-01-11"),
        ("FREQ=DAILY;BYDATE=20270301,25000101+1W", "2027-03-01, 2500-01-08"),
        ("FREQ=YEARLY;BYDATE=0229;BYDAY=MON", "2044-02-29, 2072-02-29, 2112-02-29"),
        ("FREQ=YEARLY;BYYEARDAY=69", "2027-03-10, 2028-03-09, 2029-03-10"),
        ("FREQ=YEARLY;BYWEEKNO=-1;BYDAY=SUN", "2027-01-03, 2028-01-02, 2028-12-31"),
        ("FREQ=YEARLY;BYDAY=40MON", "2027-10-04, 2028-10-02, 2029-10-01"),
        ("FREQ=MONTHLY;BYDAY=-2SAT,SUN;BYMONTHDAY=23,24", "2027-01-23, 2027-01-24, 2027-05-23"),
        ("FREQ=DAILY;BYTIME=070000,123000", "2027-01-01 07:00, 2027-01-01 12:30, 2027-01-02 07:00"),
        ("FREQ=HOURLY;BYTIME=1530", "2027-01-01 00:15:30, 2027-01-01 01:15:30, 2027-01-01 02:15:30"),
        ("FREQ=MONTHLY;BYDAY=MON;BYHOUR=1,2;BYSETPOS=2,3", "2027-01-04 02:00, 2027-01-11 01:00, 2027-02-01 02:00"),
        ("FREQ=MONTHLY;BYDAY=MON,TUE,WED,THU,FRI;EXCLUDE=Holidays;BYSETPOS=-1", "2027-01-28, 2027-02-26, 2027-03-31"),
        ("FREQ=DAILY;BYHOUR=9,12;EXCLUDE=noon", "2027-01-01 09:00, 2027-01-02 09:00, 2027-01-03 09:00"),
        ("FREQ=DAILY;BYHOUR=9;INTERSECT=holidays", "2027-01-29 09:00, 2027-12-25 09:00, 2028-01-29 09:00"),
        ("FREQ=MONTHLY;BYHOUR=9;INCLUDE=holidays+1D", "2027-01-30 09:00, 2027-12-26 09:00, 2028-01-30 09:00"),
        ("holidays+OFFSET:2W,quarters", "2027-01-08, 2027-02-12, 2027-03-01"),
        ("nights", "2027-01-01 02:00, 2027-01-01 22:00, 2027-01-02 02:00"),
        ("FREQ=quarters;BYDAY=-1WED", "2027-02-24, 2027-05-26, 2027-08-25"),
        ("FREQ=quarters;BYDAY=MON,TUE,WED,THU,FRI;BYPERIOD=2,4;BYSETPOS=-1", "2027-02-26, 2027-08-31, 2028-02-29"),
    ],
)
def test_rules(text, expected):
    found = next_runs({"calendar": text}, "2027-01-01", 3, named=NAMED)
    assert ", ".join(run.removesuffix(" 00:00") for run in found) == expected


def test_hourly_keeps_elapsed_time_in_spring():
    since = datetime(2027, 3, 28, tzinfo=UTC)
    found = runs(Schedule(calendar="FREQ=HOURLY;INTERVAL=3"), since, parse_zone("Europe/London"))
    assert [run.hour for run in islice(found, 3)] == [0, 4, 7]


@pytest.mark.parametrize(("text", "words"), [("FREQ=DAILY;EXCLUDE=missing", "Declare it"), ("itself", "circle")])
def test_references_must_resolve(text, words):
    with pytest.raises(Refused, match=words):
        next_runs({"calendar": text}, "2027-01-01", 1, named=NAMED)


@seeded(150)
@given(strategies.calendars(), strategies.dates, strategies.minutes)
def test_agrees_with_rfc_5545_where_they_overlap(text, day, clock):
    start = datetime.combine(day, clock)
    if schedule := valid({"calendar": text, "start": start}):
        found = wall_runs(schedule, start, 6)
        rule = rrulestr(re.sub(r"(MON|TUE|WED|THU|FRI|SAT|SUN)\b", lambda name: name[0][:2], text), dtstart=start)
        assert found == list(islice(rule, len(found)))
