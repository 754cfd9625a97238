"""Makes up for a run that fell due while a deployment had its scheduled job switched off."""

import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from ..core.errors import DbJobsError, Refused, may_leave
from ..core.odbc import Row
from ..core.operations import RunFilter
from ..schedule import runs
from .catalog import Snapshot
from .decoding import Decoder
from .history import History
from .layout import JOBS, LINKS, RUN_NOW, SCHEDULES, is_enabled
from .native_timing import from_timing
from .notes import UNDECODED, Notes, digest
from .schedules import timing_text
from .text import split_description
from .writer import Writer

PAUSES_SECONDS = (2,) * 35
"""ASE may start the run by itself once it is switched on, and looks at its schedules once a minute."""
_LAG = timedelta(seconds=70)
"""The scheduler may not yet have begun a run that was due this recently."""
_ROUNDING = timedelta(seconds=1)
_FORGOTTEN_AFTER = timedelta(hours=1)


class _Source(NamedTuple):
    """A scheduled job, with its schedule as it then was."""

    link: Row
    schedule: Row
    timing: str
    place: str


_stopped: dict[tuple[str, int], list[tuple[datetime, _Source]]] = {}
"""By server and job. It outlasts the connection, as a retry or an undo may be what switches the job on again."""


def note_stop(writer: Writer, links: Iterable[Row], notes: Notes) -> None:
    """Call this before these scheduled jobs are switched off, or their schedules are changed under them."""
    since = max(writer.snapshot.now - _LAG, notes.live_since or datetime.min)
    for source in _sources(writer, filter(is_enabled, links), notes):
        key = writer.client.server.address, source.link["job"]
        _stopped.setdefault(key, []).append((since, source))


def forget_stop(writer: Writer, job: Row) -> None:
    _stopped.pop((writer.client.server.address, job["id"]), None)


def catch_up(writer: Writer, job: Row, links: Iterable[Row], lapsed: Collection[int], notes: Notes) -> None:
    """`links` are those that should run, of which we left the `lapsed` off because their last time has passed.

    Only a time that the old and the new schedules agree on is owed.
    """
    stopped, now = _stopped.get((writer.client.server.address, job["id"]), []), writer.snapshot.now
    sources = _sources(writer, links, notes)
    places = {source.link["id"]: source.place for source in (*(old for _, old in stopped), *sources)}
    owed: dict[str, tuple[datetime, Row]] = {}
    left = "It has its new definition, but a run that fell due meanwhile may not have begun; see `dbjobs history`."
    with may_leave(left, can_be_undone=False):
        for since, old in (each for each in stopped if now - each[0] < _FORGOTTEN_AFTER):
            for new in (each for each in sources if each.place == places[old.link["id"]]):
                times = (due := _due(writer, old, since, now)) and due & _due(writer, new, since, now)
                # The latest, as an earlier one may have begun before the stop.
                if times and (new.place not in owed or owed[new.place][0] < max(times)):
                    owed[new.place] = max(times), new.link
        for pause in (0, *PAUSES_SECONDS):
            time.sleep(pause if owed else 0)
            owed = {
                place: (due_at, link)
                for place, (due_at, link) in owed.items()
                if not _has_run(writer, [each for each in places if places[each] == place], due_at)
            }
        forget_stop(writer, job)
        try:
            for _, link in owed.values():
                if _is_still_wanted(writer.reread(), link, is_lapsed=link["id"] in lapsed):
                    writer.control(link, RUN_NOW)
        except DbJobsError as error:
            # Never tried again: the request may have arrived.
            raise DbJobsError(str(error)) from None


def _is_still_wanted(now: Snapshot, link: Row, *, is_lapsed: bool) -> bool:
    """A person may have disabled, held or dropped it while we waited."""
    job, fresh = now.rows[JOBS].get(link["job"]), now.rows[LINKS].get(link["id"])
    if not (job and fresh and fresh["job"] == job["id"]):
        return False
    mark = split_description(job["description"])[1]
    return not (mark and mark.holds) and (is_enabled(fresh) or (is_lapsed and not is_enabled(link)))


def _sources(writer: Writer, links: Iterable[Row], notes: Notes) -> list[_Source]:
    pairs = ((link, writer.snapshot.rows[SCHEDULES].get(link["schedule"])) for link in links)
    return [
        _Source(link, schedule, notes.timing(schedule), _place_of(writer, link, notes))
        for link, schedule in pairs
        if schedule
    ]


def _place_of(writer: Writer, link: Row, notes: Notes) -> str:
    """Stands for its target server. Without a column for that, only our notes know."""
    if writer.client.layout.has(LINKS, "server"):
        server: str | None = digest((link["server"] or "").strip())
    else:
        server = notes.written(LINKS, link, "server")
    return f"number {link['id']}" if server is None else server or digest(writer.client.own_name)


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
    since = history.recent([links], RunFilter((due - _ROUNDING).replace(tzinfo=UTC)))
    return any(run.outcome != "skipped" for run in since) or bool(history.running(links))
