from datetime import UTC, datetime, timedelta
from itertools import islice

import pytest
from hypothesis import given

from pulumi_dbjobs.azure.schedules import from_timing, to_timing
from pulumi_dbjobs.azure.timing import Timing
from pulumi_dbjobs.core.errors import DbJobsError, Refused
from pulumi_dbjobs.schedule import Schedule, runs
from tests.unit.schedule import strategies
from tests.unit.schedule.helpers import seeded

NOW = datetime(2031, 3, 3, 12, 0, 30, tzinfo=UTC)
DAILY = {"every": "day", "at": "03:00"}


def assert_same_runs(schedule, timing):
    found, now = [], NOW
    while len(found) < 40 and (now := timing.next_run(now)):
        assert timing.last_run(now) == now
        assert not found or timing.last_run(now - timedelta(seconds=1)) == found[-1]
        found.append(now)
    assert found == list(islice(runs(schedule, NOW, UTC), 40))
    assert found == list(islice(runs(from_timing(timing), NOW, UTC), 40))
    assert Timing.from_entry(timing.entry()) == Timing.from_wire(timing.wire(enabled=True)) == timing


@pytest.mark.parametrize(
    ("keys", "interval", "start"),
    [
        ({"every": "minute"}, "PT1M", "03-03T12:01"),
        ({"every": "month", "days": 3, "at": "03:00"}, "P1M", "04-03T03:00"),
        ({"every": "30 days", "at": "03:00", "start": "2031-03-01"}, "P30D", "03-31T03:00"),
        ({"every": "90 minutes"}, "PT90M", "03-03T13:30"),
        ({"every": "7 minutes", "start": "2031-03-03 11:55"}, "PT7M", "03-03T12:02"),
        ({"every": "day", "at": ["03:00", "15:00"]}, "PT12H", "03-03T15:00"),
        (DAILY | {"timezone": "Asia/Kolkata", "end": "2031-03-10"}, "P1D", "03-03T21:30"),
        (DAILY | {"timezone": "-03:00"}, "P1D", "03-04T06:00"),
        ({"every": "2 weeks", "days": "sat", "at": "08:00", "start": "2031-02-24"}, "P2W", "03-15T08:00"),
        ({"every": "year", "days": 28, "at": "08:00", "start": "2028-02-01"}, "P12M", "02-28T08:00"),
        ({"every": "day", "at": "03:00:30", "end": "2031-03-06 03:00:10"}, "P1D", "03-04T03:00"),
        ({"every": "7 minutes", "start": "2031-03-03 11:55:20"}, "PT7M", "03-03T12:02"),
        ({"every": "minute", "start": "2031-03-03 11:55:45", "end": "2031-03-03 12:05:45"}, "PT1M", "03-03T12:00"),
        ({"cron": "5 */6 * * *"}, "PT6H", "03-03T12:05"),
        ({"cron": "0 0 1 1,7 *"}, "P6M", "07-01T00:00"),
        ({"calendar": "FREQ=WEEKLY;BYDAY=TUE;BYHOUR=6"}, "P1W", "03-04T06:00"),
        ({"once": "2031-07-01 12:00", "timezone": "Europe/Berlin"}, None, "07-01T10:00"),
    ],
)
def test_a_schedule_is_sent_from_its_next_run(keys, interval, start):
    timing = to_timing(Schedule(**keys))
    assert (timing.wire(enabled=True).get("interval"), f"{timing.next_run(NOW):%m-%dT%H:%M}") == (interval, start)
    assert_same_runs(Schedule(**keys), timing)


@seeded(300)
@given(
    strategies.words()
    | strategies.with_bounds("cron", strategies.cron_lines)
    | strategies.with_bounds("calendar", strategies.calendars())
)
def test_any_schedule_is_exact_or_refused(keys):
    try:
        schedule = Schedule.of(**keys)
        timing = to_timing(schedule)
    except Refused:
        return
    assert_same_runs(schedule, timing)


@pytest.mark.parametrize(
    ("keys", "key", "reason"),
    [
        ({"every": "10 minutes", "between": "12:00-14:00"}, "between", "no daily window"),
        ({"every": "week", "days": "mon-fri", "at": "03:00"}, "days", "no list of days"),
        ({"every": "hour", "days": "mon"}, "days", "certain days"),
        (DAILY | {"timezone": "Europe/Berlin"}, "timezone", r'daylight saving.*"\+01:00"'),
        ({"every": "day", "at": ["07:00", "12:30"]}, "at", "not evenly spaced"),
        ({"every": "7 minutes"}, "every", "`6 minutes` or `8 minutes`"),
        ({"every": "30 seconds"}, "every", "whole minutes"),
        ({"every": "month", "days": 31, "at": "03:00"}, "days", "1 to 28"),
        ({"every": "month", "days": "second tue", "at": "03:00"}, "days", "1 to 28"),
        ({"every": "month", "days": 1, "at": "00:30", "timezone": "+01:00"}, "timezone", "date that varies"),
        ({"cron": "0 9-17 * * *"}, "cron", "not evenly spaced"),
        ({"on": "start"}, "on", "only by the clock"),
    ],
)
def test_refusals_give_the_key_and_the_reason(keys, key, reason):
    with pytest.raises(Refused, match=reason) as raised:
        to_timing(Schedule(**keys))
    assert raised.value.path == (key,)


def test_intervals_are_compared_by_length_and_months_apart():
    def read(interval):
        return Timing.from_wire(
            {"type": "Recurring", "interval": interval, "startTime": "2032-01-01T00:00:00.1234567Z"}
        )

    assert len({read("P1M"), read("P30D"), read("PT1M")}) == 3
    assert not read("P1M").has_same_runs(read("P30D"), NOW)
    for one, other in [("PT60M", "PT1H"), ("PT24H", "P1D"), ("P7D", "P1W"), ("PT1H30M", "PT90M"), ("P1Y", "P12M")]:
        assert read(one).has_same_runs(read(other), NOW)
    with pytest.raises(DbJobsError, match="not understood"):
        read("P1M1D")


def test_a_run_on_the_very_end_is_the_last():
    timing = to_timing(Schedule(**DAILY, end="2031-03-04 03:00"))
    assert timing.wire(enabled=True)["endTime"] == "2031-03-04T03:00:59Z"
    assert timing.last_run(NOW + timedelta(days=9)) == timing.next_run(NOW)
    assert timing.next_run(NOW + timedelta(days=1)) is None
