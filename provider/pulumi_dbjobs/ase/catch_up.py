"""Makes up for a run that fell due while a deployment had its scheduled job switched off."""

import time
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from ..core.errors import DbJobsError, Refused, may_leave
from ..core.odbc import Row
from ..core.operations import RunFilter
from ..schedule import runs
from .decoding import Decoder
from .history import History
from .layout import RUN_NOW, SCHEDULES, is_enabled
from .native_timing import from_timing
from .notes import UNDECODED, Notes
from .schedules import timing_text
from .writer import Writer

PAUSES_SECONDS = (2,) * 35
"""ASE may start the run by itself once it is switched on, and looks at its schedules once a minute."""
_LAG = timedelta(seconds=1)
"""The scheduler may not yet have begun a run that was due this recently."""
_FORGOTTEN_AFTER = timedelta(hours=1)


class _Source(NamedTuple):
    """A scheduled job, with its schedule as it then was."""

    link: Row
    schedule: Row
    timing: str


_stopped: dict[tuple[str, int], list[tuple[datetime, _Source]]] = {}
"""By server and job. It outlasts the connection, as a retry or an undo may be what switches the job on again."""


def note_stop(writer: Writer, links: Iterable[Row], notes: Notes) -> None:
    """Call this before these scheduled jobs are switched off, or their schedules are changed under them."""
    for source in _sources(writer, filter(is_enabled, links), notes):
        key = writer.client.server.address, source.link["job"]
        _stopped.setdefault(key, []).append((writer.snapshot.now - _LAG, source))


def forget_stop(writer: Writer, job: Row) -> None:
    _stopped.pop((writer.client.server.address, job["id"]), None)


def catch_up(writer: Writer, job: Row, links: Iterable[Row], notes: Notes) -> None:
    """`links` are those that should run. Only a time that the old and the new schedules agree on is owed."""
    stopped, now = _stopped.get((writer.client.server.address, job["id"]), []), writer.snapshot.now
    sources = _sources(writer, links, notes)
    owed: dict[str, tuple[datetime, Row]] = {}
    left = "It has its new definition, but a run that fell due meanwhile may not have begun; see `dbjobs history`."
    with may_leave(left, can_be_undone=False):
        for since, old in (each for each in stopped if now - each[0] < _FORGOTTEN_AFTER):
            place = _server_of(writer, old.link)
            for new in (each for each in sources if _server_of(writer, each.link) == place):
                if times := (due := _due(writer, old, since, now)) and due & _due(writer, new, since, now):
                    owed.setdefault(place, (min(times), new.link))
        everything = [source.link for source in (*sources, *(old for _, old in stopped))]
        for pause in (0, *PAUSES_SECONDS):
            time.sleep(pause if owed else 0)
            owed = {
                place: (due_at, link)
                for place, (due_at, link) in owed.items()
                if not _has_run(
                    writer, [each["id"] for each in everything if _server_of(writer, each) == place], due_at
                )
            }
        forget_stop(writer, job)
        try:
            for _, link in owed.values():
                writer.control(link, RUN_NOW)
        except DbJobsError as error:
            # Never tried again: the request may have arrived.
            raise DbJobsError(str(error)) from None


def _sources(writer: Writer, links: Iterable[Row], notes: Notes) -> list[_Source]:
    pairs = ((link, writer.snapshot.rows[SCHEDULES].get(link["schedule"])) for link in links)
    return [_Source(link, schedule, notes.timing(schedule)) for link, schedule in pairs if schedule]


def _server_of(writer: Writer, link: Row) -> str:
    return (link["server"] or "").strip() or writer.client.own_name or ""


def _due(writer: Writer, source: _Source, since: datetime, until: datetime) -> set[datetime]:
    """Runs fall on whole minutes, which spares most deployments the decoding of a shared schedule."""
    due: set[datetime] = set()
    if until.replace(second=0, microsecond=0) < since:
        return due
    with suppress(Refused):
        timing = source.timing
        if timing.startswith(UNDECODED):
            timing = timing_text(Decoder(writer.scratch).timing(source.schedule))
        for moment in runs(from_timing(timing), since.replace(tzinfo=UTC), UTC):
            if moment.replace(tzinfo=None) > until:
                break
            due.add(moment.replace(tzinfo=None))
    return due


def _has_run(writer: Writer, links: list[int], due: datetime) -> bool:
    """A run that is still going counts, as ASE would have skipped the next."""
    history = History(writer.client)
    since = history.recent([links], RunFilter((due - _LAG).replace(tzinfo=UTC)))
    return any(run.outcome != "skipped" for run in since) or bool(history.running(links))
