"""Damaged and odd text for our own parsers: only our own errors escape, nothing hangs, and round trips hold."""

import random
import re
import signal
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from itertools import islice, pairwise

import pytest
from pydantic import ValidationError

from pulumi_dbjobs.core.errors import DbJobsError, Refused
from pulumi_dbjobs.core.mark import Hold, Holder, Mark, split_mark, with_mark
from pulumi_dbjobs.core.platform import PLATFORM_NAMES, get_platform
from pulumi_dbjobs.core.validation import Invalid, validate
from pulumi_dbjobs.postgres.command import Command, join_steps, split_steps
from pulumi_dbjobs.postgres.specs import StepDefinition
from pulumi_dbjobs.postgres.sql_text import statement_that_must_be_alone
from pulumi_dbjobs.schedule import Schedule, describe, parse_zone, runs
from tests.support.effort import effort
from tests.support.offline import NEEDED, OfflineStack, server_entry

WORDS = [
    {"every": "day", "at": "02:30, 2:30 PM", "end": "2029-12-31 23:59"},
    {"every": "2 weeks", "days": "mon-fri", "at": "07:00", "start": "2027-01-09"},
    {"every": "3 months", "days": "last weekday", "at": "17:30", "start": "2027-04-06 10:00"},
    {"every": "month", "days": "1, 15, 31", "repeat": "90 minutes", "between": "22:00-06:00"},
    {"every": "10 minutes", "days": "second tue", "between": "12:00-14:00", "timezone": "Europe/Berlin"},
    {"every": "36 hours", "start": "2028-02-29 12:00", "end": "2031-01-31", "timezone": "+05:30"},
    {"every": "year", "days": "29", "at": "noon", "start": "2028-02-01"},
    {"every": "30 seconds"},
    {"once": "2027-10-31T02:30+02:00"},
]
CRON = [
    {"cron": line} for line in ("*/15 9-17 * * mon-fri", "0 2 $ * *", "5 4 1,15 jan-mar/2 7", "0 0 */2 2 1", "@daily")
]
CALENDARS = [
    {"calendar": "FREQ=MONTHLY;BYDAY=2TUE,-1FRI;BYHOUR=6"},
    {"calendar": "FREQ=YEARLY;BYDATE=0229+SPAN:5D,1231-OFFSET:2W;BYTIME=143000"},
    {"calendar": "FREQ=YEARLY;BYDATE=20280229,20301231"},
    {"calendar": "FREQ=MONTHLY;INTERVAL=3;BYDAY=MON,TUE;BYSETPOS=-1", "start": "2027-01-31"},
    {"calendar": "FREQ=YEARLY;BYWEEKNO=1,53;BYDAY=SUN", "end": "2040-01-01"},
    {"calendar": "FREQ=MINUTELY;INTERVAL=7;BYHOUR=2,3;BYMONTHDAY=31", "start": "2027-03-28 02:30"},
    {"calendar": 'FREQ=DAILY;BYYEARDAY=60,-1;EXCLUDE=hr."Days off"+OFFSET:1D'},
]
NUMBERS = [str(number) for number in (-1, 0, 1, 2, 7, 12, 23, 24, 29, 31, 53, 59, 60, 366, 1900, 9999, 2**31 - 1)]
ODD = [*" \t\n\r\x00\x85\u2028\xa0\u0663\u00b2\u00df\u0130😀\\'\"%*$/-+,;=.:^()[]", "9" * 5000, "T", "Z"]
MARKS = ["[dbjobs:1 a/b 00000000.11111111]", "[dbjobs:", "[dbjobs:1 ", " hold(", ")]", " secret", "%5D", "-- ", "\n-- "]
STEPS = ["-- step: a\n", "\n;\n", "SELECT 1", "VACUUM", "$$", "$a$", "/*", "*/", "E'", "--"]


@contextmanager
def trying(case):
    """A hang is judged by CPU time, at many times what any case needs, so that a busy machine does not matter."""

    def hung(*_):
        raise TimeoutError

    before = signal.signal(signal.SIGVTALRM, hung)
    signal.setitimer(signal.ITIMER_VIRTUAL, 30)
    try:
        yield
    except Exception as error:
        error.add_note(f"The case: {case!r:.1000}")
        raise
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


def pieces_of(text):
    return re.findall(r"\d+|[A-Za-z]+|.", text, re.DOTALL)


def damaged(rng, text, donors):
    pieces = pieces_of(text)
    for _ in range(rng.choice([1, 1, 1, 2, 4])):
        numbers = [index for index, piece in enumerate(pieces) if piece.isdigit()]
        if numbers and rng.random() < 0.6:
            pieces[rng.choice(numbers)] = rng.choice(NUMBERS)
        else:
            other, at = pieces_of(rng.choice(donors)), rng.randint(0, len(pieces))
            start = rng.randrange(len(other))
            pieces[at : at + rng.randint(0, 2)] = rng.choice([[], [rng.choice(ODD)], other[start : start + 4]])
    return "".join(pieces)


def scraps(rng, pieces):
    return "".join(rng.choices(pieces, k=rng.randint(0, 6)))


def first_runs(schedule, since):
    with suppress(Refused):  # It names other schedules.
        return [run.timestamp() for run in islice(runs(schedule, since, parse_zone("America/Havana")), 4)]
    return []


SAMPLES = {"schedules in words": WORDS, "cron lines": CRON, "calendar strings": CALENDARS}


@pytest.mark.parametrize("kind_of_text", SAMPLES)
def test_schedules(kind_of_text, tally):
    rng, samples, accepted, count = random.Random(1), SAMPLES[kind_of_text], 0, effort(250, 10_000)
    platforms = {name: get_platform(name) for name in PLATFORM_NAMES}
    for _ in range(count):
        keys = dict(rng.choice(samples))
        for key in rng.choices(list(keys), k=rng.choice([1, 1, 2])):
            keys[key] = damaged(rng, keys[key], [each[key] for each in samples if key in each])
        since = datetime(rng.choice([1900, 2027, 2028, 9999]), rng.choice([2, 3, 12]), 28, tzinfo=UTC)
        with trying(keys):
            try:
                schedule = Schedule.model_validate(keys)
            except ValidationError as report:
                assert all(isinstance(each["ctx"]["error"], Refused) for each in report.errors())
                continue
            accepted += 1
            assert Schedule.of(**schedule.fields()) == schedule
            assert describe(schedule)
            found = first_runs(schedule, since)
            assert all(earlier < later for earlier, later in pairwise([since.timestamp() - 1, *found]))
            if found:
                assert first_runs(schedule, datetime.fromtimestamp(found[0], UTC)) == found
            for name, platform in platforms.items():
                settings = {key: value for key, value in server_entry(name).items() if key != "platform"}
                job, kind = {"key": "a", "sql": "x", "schedule": keys, **NEEDED.get(name, {})}, platform.kind("Job")
                with suppress(Refused, Invalid):
                    kind.define(validate(kind.spec, job), validate(platform.server, settings), "shop/dev")
                    platform.caveat(schedule)
    tally(f"fuzz: {kind_of_text}", count)
    tally(f"fuzz: {kind_of_text} accepted", accepted)
    assert count // 10 < accepted < count * 9 // 10


def any_mark(rng):
    holders = tuple(Holder(*(f"{rng.getrandbits(32):08x}" for _ in range(2))) for _ in range(rng.randint(1, 3)))
    hold = rng.choice([None, scraps(rng, ODD + MARKS)])
    holds = () if hold is None else (Hold(hold), Hold("", hold, "2027-01-04T16:30Z"))[: rng.randint(1, 2)]
    extras = rng.random() < 0.5, rng.choice([(), ("job", "0a1b")]), rng.choice(["", "0123abcd"])
    return Mark(rng.choice(["shop/dev", "a.b_c/D-1"]), holders, rng.random() < 0.5, holds, *extras)


def test_marks(tally):
    rng, count = random.Random(2), effort(1_000, 100_000)
    tally("fuzz: marks", count)
    for _ in range(count):
        mark, description = any_mark(rng), scraps(rng, ODD + MARKS).strip()
        text = damaged(rng, with_mark(description, mark), MARKS)
        with trying((description, mark, text)):
            assert split_mark(with_mark(description, mark)) == (description, mark)
            assert split_mark(with_mark(description, mark) + " A note")[1] == mark
            rest, found = split_mark(text)
            assert split_mark(str(found)) == ("", found) if found else rest == text


def test_pg_cron_commands(tally):
    rng, count = random.Random(3), effort(1_000, 100_000)
    tally("fuzz: pg_cron commands", count)
    for _ in range(count):
        names = [f"step {number}" for number in range(rng.randint(1, 3))]
        steps = [StepDefinition(name=name, sql=scraps(rng, ODD + MARKS + STEPS)) for name in names]
        command = Command(scraps(rng, ODD + MARKS), any_mark(rng), join_steps(steps))
        text = damaged(rng, str(command), MARKS + STEPS)
        with trying((command, text)):
            assert Command.parse(str(command)) == command
            header, _, body = str(command).partition("\n")
            assert (body, "\r" in header) == (command.body, False)
            assert split_steps(command.body, steps) == steps
            found = Command.parse(text)
            assert Command.parse(str(found)) == found
            assert join_steps(split_steps(found.body, steps)) == found.body
            assert (statement_that_must_be_alone(found.body) or "VACUUM") == "VACUUM"


JOB_FILE = """\
defaults: &all {database: Orders, variables: {a: "1"}}
schedules:
  nightly: {every: day, at: ["02:00"], environments: {dev: {enabled: false}}}
jobs:
  load:
    <<: *all
    server: [main]
    onlyIn: dev
    schedule: [nightly, {cron: "0 2 * * *"}]
    steps:
      - {name: one, sql: "SELECT ${var.a}", retries: 2}
    options: {protect: true, ignoreChanges: [enabled]}
  next: {sql: x, after: load, renamedFrom: old, name: Next}
"""


def test_job_files(files, tally):
    rng, stack, accepted, count = random.Random(4), OfflineStack(files, "sqlserver"), 0, effort(150, 10_000)
    for _ in range(count):
        text = damaged(rng, JOB_FILE, [JOB_FILE, "[] {} null ~ [[a]] {a: b} *all ? !!int"])
        files.write("stacks/orders/jobs.yaml", text)
        with trying(text), suppress(DbJobsError):
            accepted += bool(stack.definitions())
    tally("fuzz: job files", count)
    tally("fuzz: job files accepted", accepted)
    assert count // 10 < accepted < count * 9 // 10
