"""A job's ended runs, from cron.job_run_details."""

from collections.abc import Sequence
from datetime import datetime, timedelta, tzinfo
from math import inf

from ..core.operations import Outcome, Part, Run, RunFilter
from ..core.platform import Tracked
from .catalog import Entries, Entry
from .client import Row, Statement

Ids = dict[int, float]
"""The ids that a job's runs are logged under, each until a time: ids start again if the extension is reinstalled."""

_FORMER_IDS, _MOST_FORMER_IDS = "formerIds", 100
_CANCELLED = ("job canceled", "due to user request")
_ENDED = """FROM cron.job_run_details AS d
JOIN unnest(%s::int[], %s::bigint[], %s::float8[]) AS own (job, jobid, until) USING (jobid)
WHERE d.jobid = ANY(%s::bigint[]) AND status IN ('succeeded', 'failed')
  AND (until = 'infinity' OR start_time <= to_timestamp(until))"""
# Times travel as numbers, since their text depends on DateStyle and IntervalStyle.
_COLUMNS = """runid::text AS id, database, status, coalesce(return_message, '') AS message,
  extract(epoch FROM start_time)::float8 AS started, extract(epoch FROM end_time - start_time)::float8 AS seconds"""


def remembering(before: Tracked, catalog: Entries, existing: list[Entry], ids: list[int], now: float) -> Row:
    """The memo's part that keeps the runs of entries that are gone, whether this write removed them or not."""
    gone = {str(entry.id) for entry in existing} | {id_ for id_ in before.ids if not catalog.has_id(id_)}
    former = {**before.memo.get(_FORMER_IDS, {}), **dict.fromkeys(gone, now)}
    newest = sorted(former.keys() - set(map(str, ids)), key=lambda id_: (former[id_], id_))[-_MOST_FORMER_IDS:]
    return {_FORMER_IDS: {id_: former[id_] for id_ in newest}} if newest else {}


def ids_of(entries: list[Entry], tracked: Tracked) -> Ids:
    former = {int(id_): float(until) for id_, until in tracked.memo.get(_FORMER_IDS, {}).items()}
    return former | {entry.id: inf for entry in entries}


def ended(jobs: Sequence[Ids], wanted: RunFilter) -> Statement:
    """Newest first. Each row has the position of its `job`."""
    source, values = _ended(jobs)
    if wanted.since:
        source, values = (
            f"{source} AND coalesce(start_time >= to_timestamp(%s), true)",
            [*values, wanted.since.timestamp()],
        )
    if wanted.only_failed:
        source += " AND status = 'failed' AND coalesce(return_message, '') NOT LIKE ALL (%s)"
        values = [*values, [f"%{words}%" for words in _CANCELLED]]
    if len(jobs) == 1 or wanted.count is None:
        return Statement(f"SELECT job, {_COLUMNS} {source} ORDER BY runid DESC LIMIT %s", [*values, wanted.count])
    newest = f"SELECT job, max(runid) AS runid {source} GROUP BY job"
    if wanted.count != 1:
        ranked = f"SELECT job, runid, row_number() OVER (PARTITION BY job ORDER BY runid DESC) AS place {source}"
        newest, values = f"SELECT job, runid FROM ({ranked}) AS ranked WHERE place <= %s", [*values, wanted.count]
    return Statement(
        f"SELECT job, {_COLUMNS} FROM ({newest}) AS newest JOIN cron.job_run_details USING (runid) ORDER BY runid DESC",
        values,
    )


def count_ended(job: Ids, before: datetime) -> Statement:
    source, values = _ended_before(job, before)
    return Statement(f"SELECT count(*) {source}", values)


def purge(job: Ids, before: datetime) -> Statement:
    source, values = _ended_before(job, before)
    return Statement(f"DELETE FROM cron.job_run_details WHERE runid IN (SELECT runid {source})", values)


def _ended(jobs: Sequence[Ids]) -> Statement:
    positions = [position for position, ids in enumerate(jobs) for _ in ids]
    every_id = [id_ for ids in jobs for id_ in ids]
    return Statement(_ENDED, [positions, every_id, [until for ids in jobs for until in ids.values()], every_id])


def _ended_before(job: Ids, before: datetime) -> Statement:
    source, values = _ended([job])
    return Statement(f"{source} AND start_time < to_timestamp(%s)", [*values, before.timestamp()])


def run_of(row: Row, zone: tzinfo, *, name_database: bool) -> Run:
    message = row["message"].strip()
    cancelled = row["status"] == "failed" and any(words in message for words in _CANCELLED)
    outcome: Outcome = "cancelled" if cancelled else row["status"]
    started = None if row["started"] is None else datetime.fromtimestamp(row["started"], zone)
    duration = None if row["seconds"] is None else timedelta(seconds=row["seconds"])
    parts = [Part(row["database"], outcome, duration)] if name_database else []
    return Run(row["id"], started, outcome, duration, message, parts=parts)
