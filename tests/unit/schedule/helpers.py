"""Shorthands."""

from datetime import UTC, datetime
from itertools import islice

from hypothesis import HealthCheck, settings

from pulumi_dbjobs.core.errors import Refused
from pulumi_dbjobs.schedule import Schedule, runs


def seeded(examples):
    return settings(
        max_examples=examples, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
    )


def dump(schedule):
    return schedule.model_dump(mode="json", by_alias=True, exclude_defaults=True)


def valid(keys):
    """The schedule, or None when it is refused."""
    try:
        return Schedule.of(**keys)
    except Refused:
        return None


def wall_runs(schedule, since, count, **options):
    """Runs on a clock that never changes."""
    found = runs(schedule, since.replace(tzinfo=UTC), UTC, **options)
    return [run.replace(tzinfo=None) for run in islice(found, count)]


def next_runs(keys, since, count, **options):
    found = wall_runs(Schedule(**keys), datetime.fromisoformat(since), count, **options)
    return [run.isoformat(" ", "seconds" if run.second else "minutes") for run in found]
