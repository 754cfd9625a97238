from dataclasses import astuple, replace
from datetime import datetime, timedelta
from itertools import islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pulumi_dbjobs.core.errors import Refused
from pulumi_dbjobs.schedule import Schedule, parse_zone, runs
from pulumi_dbjobs.sqlserver.schedules import CLOCK_CHANGE, Timing, caveat, from_timing, to_timings
from tests.support.outside_data import vectors
from tests.unit.schedule import strategies
from tests.unit.schedule.agent_reading import fire_times
from tests.unit.schedule.helpers import next_runs, seeded, valid, wall_runs

FILE = "sqlserver-schedules.json"
OPEN = (19900101, 99991231)


def assert_same_runs(schedule, rows, since, count=60, readings=(True, False)):
    expected = wall_runs(schedule, since, count)
    until = expected[-1] if len(expected) == count else since + timedelta(days=900)
    until = min(until, since + timedelta(days=900))
    for included in readings:
        fired = sorted(at for row in rows for at in fire_times(row, since, until, end_time_included=included))
        assert fired == [run for run in expected if run <= until]


@vectors(FILE, lambda case: case["kind"] in ("real_row", "encoding", "normalised"))
def test_stored_rows_read_and_write(case):
    row = Timing(**case["row"])
    schedule = from_timing(row)
    [written] = to_timings(schedule)
    assert from_timing(written) == schedule == from_timing(Timing(**case.get("sent", case["row"])))
    kept = ("freq_type", "freq_interval", "active_start_date", "active_end_date", "active_start_time")
    assert [getattr(written, column) for column in kept] == [getattr(row, column) for column in kept]
    assert written.active_end_time - row.active_end_time in (0, 1)
    if not schedule.on:
        since = datetime.strptime(str(row.active_start_date), "%Y%m%d")
        assert_same_runs(schedule, [row], since, readings=[True])
        assert_same_runs(schedule, [written], since)


@vectors(FILE, lambda case: case["kind"] == "rejected")
def test_rejected_rows_are_refused(case):
    with pytest.raises(Refused):
        from_timing(Timing(**case["sent"]))


@vectors(FILE, lambda case: case["kind"] == "run_times")
def test_published_run_times(case):
    row = Timing(**case["row"])
    if "first_run" in case:
        created = datetime.fromisoformat(case["created"])
        schedule = from_timing(replace(row, active_start_date=int(f"{created:%Y%m%d}")))
        assert wall_runs(schedule, created, 1) == [datetime.fromisoformat(case["first_run"])]
        assert caveat(schedule)
    elif "consecutive_runs" in case:
        zone = parse_zone(case["time_zone"])
        expected = [datetime.fromisoformat(run).replace(second=0, tzinfo=zone) for run in case["consecutive_runs"]]
        assert list(islice(runs(from_timing(row), expected[0], zone, CLOCK_CHANGE), len(expected))) == expected
    elif "last_run_text" in case:
        # The source gives the end time only to the hour; its last run fits a window that closes just before it.
        schedule = from_timing(replace(row, active_end_date=20110224, active_end_time=75959))
        assert f"{wall_runs(schedule, datetime(2011, 2, 24), 99)[-1]:%H:%M on %d}" in case["last_run_text"]
    else:
        ended = datetime.fromisoformat(f"2027-01-01T{case['run_ended']}")
        assert f"{wall_runs(from_timing(row), ended, 1)[0]:%H:%M:%S}" == case["next_run"]


@pytest.mark.parametrize(
    ("keys", "rows"),
    [
        ({"once": "2027-05-01 12:00"}, [(1, 0, 0, 0, 0, 0, 20270501, 99991231, 120000, 235959)]),
        ({"on": "idle"}, [(128, 0, 0, 0, 0, 0, *OPEN, 0, 235959)]),
        (
            {"every": "2 weeks", "days": "mon-sun", "at": "1:00", "start": "2027-01-04"},
            [(8, 127, 1, 0, 0, 2, 20270104, 99991231, 10000, 235959)],
        ),
        (
            {"every": "10 minutes", "days": "mon,wed,fri", "between": "12:00-14:00"},
            [(8, 42, 4, 10, 0, 1, *OPEN, 120000, 140001)],
        ),
        ({"every": "hour", "between": "18:00-00:00"}, [(4, 1, 8, 1, 0, 0, *OPEN, 180000, 1)]),
        ({"every": "hour", "between": "18:30-00:00"}, [(4, 1, 8, 1, 0, 0, *OPEN, 183000, 235959)]),
        ({"every": "month", "days": [31, "last"], "at": "0:00"}, [(32, 8, 1, 0, 16, 1, *OPEN, 0, 235959)]),
        (
            {"every": "3 months", "days": [1, 15], "at": "0:00", "start": "2027-01-10"},
            [(16, 1, 1, 0, 0, 3, 20270401, 99991231, 0, 235959), (16, 15, 1, 0, 0, 3, 20270110, 99991231, 0, 235959)],
        ),
        (
            {"every": "hour", "start": "2027-01-01 09:30"},
            [
                (4, 1, 8, 1, 0, 0, 20270101, 20270101, 93000, 235959),
                (4, 1, 8, 1, 0, 0, 20270102, 99991231, 3000, 235959),
            ],
        ),
        ({"cron": "*/5 * * * *"}, [(4, 1, 4, 5, 0, 0, *OPEN, 0, 235959)]),
        ({"cron": "0 0 1 */3 *", "start": "2027-02-01"}, [(16, 1, 1, 0, 0, 3, 20270401, 99991231, 0, 235959)]),
        (
            {"calendar": "FREQ=MONTHLY;BYDAY=MON,TUE,WED,THU,FRI;BYSETPOS=-1"},
            [(32, 9, 1, 0, 16, 1, *OPEN, 0, 235959)],
        ),
        ({"calendar": "FREQ=YEARLY;BYDATE=20270301"}, [(1, 0, 0, 0, 0, 0, 20270301, 99991231, 0, 235959)]),
    ],
)
def test_writes(keys, rows):
    assert [astuple(row) for row in to_timings(Schedule(**keys))] == rows


@pytest.mark.parametrize("window", ["12:00-14:00", "18:00-00:00", "22:00-02:00", "00:59:59-23:59:59", "08:00-17:30"])
def test_a_window_reads_back_as_written(window):
    schedule = Schedule(every="hour", between=window)
    assert [from_timing(row) for row in to_timings(schedule)] == [schedule]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"every": "5 seconds"}, "every 10 seconds"),
        ({"every": "7 minutes", "start": "2027-01-01 09:00"}, "6 minutes or 8 minutes"),
        ({"every": "36 hours", "start": "2027-01-01"}, "Count in days"),
        ({"every": "month", "days": [30, "last"], "at": "1:00"}, "twice"),
        ({"every": "month", "days": "fifth mon", "at": "1:00"}, "first to fourth or last"),
        ({"every": "month", "days": "1-20", "at": "1:00,2:30"}, "more than 32"),
        ({"cron": "0 0 1 * mon"}, "twice"),
        ({"cron": "0 0 25 12 *"}, "Add `start`"),
        ({"calendar": "FREQ=DAILY;EXCLUDE=holidays"}, "HOLIDAYS"),
        ({"once": "1989-12-31 12:00"}, "1990"),
        ({"on": "start", "start": "2027-01-01 09:00"}, "whole days"),
    ],
)
def test_refusals(keys, words):
    with pytest.raises(Refused, match=words):
        to_timings(Schedule(**keys))


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"every": "day", "at": "2:00"}, None),
        ({"every": "7 minutes", "between": "8:00-9:00"}, None),
        ({"every": "month", "days": "last", "at": "2:00"}, None),
        ({"every": "7 minutes"}, "afresh"),
        ({"every": "month", "days": 31, "at": "2:00"}, "day 31"),
        ({"every": "2 weeks", "days": "mon", "at": "2:00", "start": "2027-01-04"}, "2 weeks"),
    ],
)
def test_caveats(keys, words):
    found = caveat(Schedule(**keys))
    assert words in found if words else found is None


def test_the_first_date_is_a_start_only_when_it_anchors():
    assert from_timing(Timing(4, 1)).start is None
    assert next_runs(from_timing(Timing(4, 2)).model_dump(), "1990-01-02", 1) == ["1990-01-03 00:00"]


@seeded(400)
@given(
    strategies.words()
    | strategies.words()
    | strategies.with_bounds("cron", strategies.cron_lines)
    | strategies.with_bounds("calendar", strategies.calendars())
)
def test_rows_hold_exactly_the_schedules_runs(keys):
    if not (schedule := valid(keys)):
        return
    try:
        rows = to_timings(schedule)
    except Refused:
        return
    read = [from_timing(row) for row in rows]
    assert [to_timings(part) for part in read] == [[row] for row in rows]
    for bound in {schedule.start, schedule.end} - {None} or {datetime(2028, 2, 28)}:
        since = datetime(bound.year, bound.month, bound.day) - timedelta(hours=6)
        assert_same_runs(schedule, rows, since)
        assert sorted(run for part in read for run in wall_runs(part, since, 10))[:10] == wall_runs(schedule, since, 10)


clocks = strategies.clocks.map(lambda clock: int(f"{clock:%H%M%S}"))
dates = strategies.dates.map(lambda day: int(f"{day:%Y%m%d}"))
frequencies = st.one_of(
    st.tuples(st.just(kind), st.integers(1, most)) for kind, most in {4: 9, 8: 127, 16: 31, 32: 10}.items()
)
repeats = st.sampled_from([(1, 0), (1, 4), (2, 1000), (4, 60), (4, 35), (8, 1), (8, 24), (8, 36)])


@seeded(150)
@given(frequencies, repeats, st.sampled_from([1, 2, 4, 8, 16]), st.integers(1, 3), dates, dates, clocks, clocks)
def test_any_stored_row_keeps_its_meaning(frequency, repeat, position, factor, day, other_day, opens, closes):
    first, last = sorted((day, other_day))
    row = Timing(*frequency, *repeat, position, factor, first, last, opens, closes or 235959)
    if row.active_end_time == opens and repeat[0] != 1:
        return
    since = datetime(2027, 12, 1)
    try:
        schedule = from_timing(row)
    except Refused:
        assert not fire_times(row, since, datetime(2029, 1, 1), end_time_included=True)
        return
    [written] = to_timings(schedule)
    assert_same_runs(schedule, [row], since, 10_000, readings=[True])
    assert_same_runs(schedule, [written], since)
