"""A job with `autoDrop` goes when it finishes, and its mark with it. The state remembers what would finish it."""

from collections import defaultdict
from dataclasses import replace

from ..core.errors import DbJobsError
from ..core.mark import Mark, split_mark
from ..core.platform import Found, Tracked
from . import runs
from .catalog import Record
from .client import Client
from .definitions import JobDefinition
from .endings import Endings, has_no_run_left, watched_schedule
from .names import quoted
from .timing import is_over
from .traces import has_trace

_KEY = "drops"


class RememberedMark(Mark):
    """That of a job which Oracle has dropped."""


def remembering(tracked: Tracked, job: JobDefinition, mark: Mark | None) -> Tracked:
    ends = {key: value for each in job.schedule for key, value in each.items() if key == "until"}
    if schedule := watched_schedule(job):
        ends["schedule"] = schedule
    if mark and job.max_runs and (job.enabled or mark.holds):
        ends["runs"] = job.max_runs
    return _with(tracked, ends, mark) if mark and ends and job.auto_drop else tracked


def counts_runs(tracked: Tracked) -> bool:
    return "runs" in tracked.memo.get(_KEY, {})


def still_dropped(tracked: Tracked, mark: Mark) -> Tracked:
    return _with(tracked, tracked.memo[_KEY], mark)


def _with(tracked: Tracked, ends: dict[str, object], mark: Mark) -> Tracked:
    own = Mark(mark.stack, tuple(holder for holder in mark.holders if holder.token == tracked.token))
    return replace(tracked, memo={**tracked.memo, _KEY: ends | {"mark": str(own)}})


def dropped(tracked: Tracked, name: str, now_utc: str, endings: Endings) -> Found[Record] | None:
    """Stands for a missing job that has finished. Its count of runs went with it, so any `maxRuns` is taken as used."""
    ends = tracked.memo.get(_KEY, {})
    has_ended = is_over([ends], now_utc) or ("schedule" in ends and endings.has_ended(ends["schedule"]))
    if not (has_ended or "runs" in ends) or not (mark := split_mark(ends["mark"])[1]):
        return None
    record = Record(tracked.memo["owner"], defaultdict(lambda: None, now_utc=now_utc, has_ended=has_ended))
    return Found(tracked.ids, name, RememberedMark(mark.stack, mark.holders), record)


def is_dropped(job: Found[Record] | None) -> bool:
    return job is not None and isinstance(job.mark, RememberedMark)


def starts_again(client: Client, job: Found[Record], tracked: Tracked, want: JobDefinition) -> bool:
    """As for a finished job that stayed: only with a later end, or more runs."""
    ends, has_ended = tracked.memo[_KEY], job.native.row["has_ended"]
    is_on_same = "schedule" in ends and ends["schedule"] == watched_schedule(want)
    if (has_ended and is_on_same) or has_no_run_left(client, want):
        return False
    return has_ended or want.max_runs is None or want.max_runs > ends["runs"]


def check_not_spent(client: Client, want: JobDefinition) -> None:
    """For a job that no state remembers: under a new key, in `up --replace`, or gone since it was imported."""
    if want.auto_drop and (want.max_runs or want.max_failures):
        (last,) = runs.last_ended(client, [want.name])
        is_logged = last and (want.max_runs or last.outcome != "succeeded")
        if is_logged or (want.max_runs and has_trace(client, quoted(client.server.schema_name, want.name))):
            raise DbJobsError(
                "a job of this name was here, and Oracle may have dropped it as finished or broken. "
                "Remove it from the files, or give a new key a `renamedFrom`. "
                "To start it afresh, deploy it with `enabled: false` and then enable it."
            )
