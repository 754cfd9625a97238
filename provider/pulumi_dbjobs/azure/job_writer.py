"""Writes a job's description, mark and schedule, which are one request, so that no run is lost or added.

Azure runs a job at once if it is enabled with a start in the past. So the start that we send is the first run that is
still to happen: the next one, or one that fell due while we had the job disabled.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from time import sleep

from ..core.errors import DbJobsError, TryAgain
from ..core.late_holds import check_no_new_hold
from ..core.mark import Mark, split_mark, with_mark
from ..core.platform import Found
from .agent_job import AgentJob
from .client import Client, Overtaken
from .limits import DESCRIPTION_LENGTH, length_of
from .timing import Timing

_TIME_TO_EDIT = timedelta(seconds=15)
_TIME_TO_BEGIN = timedelta(seconds=10)
_LATEST_RUN = timedelta(minutes=30)
"""After an edit that was cut short, a run that comes later than this would be a surprise."""
_TRIES = 8


class JobWriter:
    """Serves one edit. Of `makers`, the jobs that have been making its runs, it makes up for a run that none began."""

    def __init__(
        self,
        client: Client,
        name: str,
        existing: Found[AgentJob] | None,
        makers: Sequence[Found[AgentJob]],
        *,
        rereads: bool = False,
    ) -> None:
        """With `rereads`, each write first looks for what a person has done to the job since it was read."""
        self._rereads = rereads
        self._client, self._name, self._unwritten = client, name, existing
        jobs = [existing, *makers] if existing else makers
        self._began = min((job.native.seen_at for job in jobs), default=client.now)
        self._names = {job.name.casefold(): job.name for job in jobs}
        self._in_force = [job.native.timing for job in makers if job.native.enabled or is_paused(job.mark)]

    def put(self, description: str, mark: Mark | None, timing: Timing, *, enabled: bool) -> int:
        """Returns the job's version."""
        for _ in range(_TRIES):
            with suppress(Overtaken):
                return self._put(description, mark, timing, enabled=enabled)
        raise DbJobsError("Azure kept failing or throttling while a run of it was due; try again later.")

    def _put(self, description: str, mark: Mark | None, timing: Timing, *, enabled: bool) -> int:
        planned, mark = mark, mark and mark.within(DESCRIPTION_LENGTH - length_of(description) - 1)
        now, paused = self._client.now, is_paused(mark)
        overdue = self._overdue_run(timing, now) if enabled or paused else None
        if start := overdue or timing.next_run(now):
            timing, enabled = replace(timing, start=start), enabled and not (overdue and paused)
        else:
            # Whoever finishes the edit would take a start in the past for a run that is owed.
            timing, enabled = Timing() if paused else timing, False
        if (
            (found := self._unwritten)
            and (found.native.description, found.mark, found.native.enabled) == (description, mark, enabled)
            and found.native.timing.has_same_runs(timing, now)
        ):
            return found.native.version
        if self._rereads and self._name.casefold() in self._names:
            self._check_untouched(planned)
        self._unwritten = None
        job = {"description": with_mark(description, mark), "schedule": timing.wire(enabled=enabled)}
        # Repeated after its run has begun, the request might bring a second one.
        with self._client.not_repeating_after(start if enabled else None):
            written = self._client.put("jobs", self._name, properties=job)
        self._names[self._name.casefold()] = self._name
        return int(written["properties"].get("version", 0))

    def _check_untouched(self, mark: Mark | None) -> None:
        if not (resource := self._client.get("jobs", self._name)):
            raise TryAgain("it was deleted while it was changed. Run `pulumi up --refresh`.")
        job = resource["properties"]
        check_no_new_hold(split_mark(job.get("description") or "")[1], mark)
        if self._unwritten and self._unwritten.native.enabled and not job.get("schedule", {}).get("enabled"):
            raise TryAgain("it was disabled while it was changed. Run `pulumi up` again.")

    def _overdue_run(self, timing: Timing, now: datetime) -> datetime | None:
        if not (due := timing.last_run(now)):
            return None
        was_expected = now - due < _LATEST_RUN and any(each.last_run(due) == due for each in self._in_force)
        if due <= self._began and not was_expected:
            return None
        # Whether Azure keeps to the second is unconfirmed.
        since = due.replace(second=0)
        has_begun = any(any(self._client.executions(name, create_time_min=since)) for name in self._names.values())
        return None if has_begun else due


def put_switch(client: Client, job: Found[AgentJob], mark: Mark, *, enabled: bool) -> None:
    JobWriter(client, job.name, job, [job]).put(job.native.description, mark, job.native.timing, enabled=enabled)


def let_a_due_run_begin(client: Client, job: AgentJob, wanted: Timing) -> None:
    """Keeps a write from racing the scheduler. After the wait, the job has to be read again."""
    now = client.now
    due = job.timing.next_run(now - _TIME_TO_BEGIN)
    if job.enabled and due and due < now + _TIME_TO_EDIT and due == wanted.next_run(now - _TIME_TO_BEGIN):
        sleep((due + _TIME_TO_BEGIN - now).total_seconds() + 2)  # Our reading of the clock wavers by a second.
        raise TryAgain("a run of it was about to begin each time. Run `pulumi up` again.")


def is_paused(mark: Mark | None) -> bool:
    """Whether the job is off only because we are changing it."""
    return bool(mark and mark.unfinished and not mark.holds and not mark.off)
