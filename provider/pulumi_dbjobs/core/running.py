"""No deployment aborts or doubles a run."""

import time
from typing import Any

from .errors import DbJobsError, TryAgain
from .operations import LiveJob, operations_of
from .platform import Client, Platform

WAIT_SECONDS = 10.0
_POLL_SECONDS = 0.25


def await_idle(platform: Platform, client: Client, job: LiveJob[Any, Any]) -> None:
    """Returns only if the job is not running. After a wait, whatever was read of it has to be read again."""
    operations, deadline, waited = operations_of(platform)(client), time.monotonic() + WAIT_SECONDS, False
    while runs := operations.running(job):
        if time.monotonic() >= deadline:
            started = min((run.started for run in runs if run.started), default=None)
            since = f"has been running since {started:%Y-%m-%d %H:%M:%S %Z}" if started else "is about to start running"
            raise DbJobsError(
                f"it {since}, so it was left as it is. "
                "Let the run end, or end it with `dbjobs stop`, and run Pulumi again."
            )
        time.sleep(_POLL_SECONDS)
        waited = True
    if waited:
        raise TryAgain("it keeps running. Put it on hold with `dbjobs disable`, and run Pulumi again.")
