"""Which entries are running. Neither pg_cron's log nor the server's sessions would tell alone.

The log can be off or purged, shows a run that was disabled midway as failed, and with background workers shows one as
succeeded after its first statement. A session shows only the start of its query, and none exists while a run starts.
"""

import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import takewhile

from ..core.errors import DbJobsError, Refused
from ..schedule import runs
from .catalog import Entry
from .client import Client, Statement, try_again_if
from .schedules import CLOCK_CHANGE, from_cron

RUN_BY_HAND = "dbjobs run "
"""With an entry's id, the application name of `dbjobs run`."""

# The log's only index is on runid, so it is read backwards, to a little before the oldest session that may be a run.
_RUNNING = f"""WITH job AS (SELECT * FROM cron.job WHERE jobid = ANY(%s::bigint[])),
holder AS (SELECT * FROM unnest(%s::bigint[], %s::text[]) AS holder (jobid, word)),
session AS (SELECT *, coalesce(query_start, backend_start) AS began FROM pg_stat_activity
  WHERE state IN ('active', 'disabled') AND backend_type IN ('client backend', 'pg_cron') AND pid <> pg_backend_pid()),
logged AS (SELECT *, runid = max(runid) OVER (PARTITION BY jobid) AND status NOT IN ('succeeded', 'failed') AS is_open
  FROM cron.job_run_details WHERE jobid IN (SELECT jobid FROM job) AND runid BETWEEN coalesce((
    SELECT runid FROM cron.job_run_details WHERE start_time < (
      SELECT least(now(), min(began)) - interval '1 minute' FROM session
      WHERE began < backend_start + interval '1 minute')
    ORDER BY runid DESC OFFSET 100 LIMIT 1), 0) AND (SELECT max(runid) FROM cron.job_run_details)),
in_log AS (SELECT d.jobid, d.runid::text AS id, d.database, s.pid, d.start_time AS began
  FROM logged AS d JOIN job USING (jobid)
  LEFT JOIN session AS s ON s.pid = d.job_pid AND (d.is_open OR s.query <> '' AND starts_with(d.command, s.query)
    AND d.start_time >= s.backend_start - interval '1 minute')
  WHERE s.pid IS NOT NULL OR d.is_open AND job.active),
marked AS MATERIALIZED (SELECT pid, datname, query FROM session WHERE query LIKE '%%[dbjobs:%%'),
recognised AS (SELECT pid, jobid FROM session JOIN job ON application_name = '{RUN_BY_HAND}' || jobid
  UNION SELECT pid, jobid FROM marked JOIN job ON datname = database AND starts_with(command, query)
  UNION SELECT pid, jobid FROM marked JOIN holder ON query LIKE '-- %%[dbjobs:1 %%' || word || '%%'),
not_in_log AS (SELECT DISTINCT ON (pid) jobid, 'pid-' || pid, datname::text, pid, began
  FROM recognised JOIN session USING (pid) JOIN job USING (jobid)
  WHERE NOT EXISTS (SELECT FROM in_log WHERE in_log.pid = session.pid)
  ORDER BY pid, datname <> database, jobid)
SELECT jobid, id, database, pid, 'running' AS status, '' AS message, extract(epoch FROM began)::float8 AS started,
  extract(epoch FROM clock_timestamp() - began)::float8 AS seconds
FROM (TABLE in_log UNION ALL TABLE not_in_log) AS run ORDER BY began DESC"""
_DUE = """SELECT FROM unnest(%s::float8[]) AS due
WHERE to_timestamp(due) BETWEEN now() - interval '2 seconds' AND clock_timestamp() + interval '0.5 seconds'"""
_CLOCKS_DIFFER_BY = timedelta(minutes=10)
_POLLS, _POLL_SECONDS = 20, 0.1


def running(entries: Sequence[Entry]) -> Statement:
    holders = [(entry.id, word) for entry in entries for word in _words_of_mark(entry)]
    return Statement(
        _RUNNING, [[entry.id for entry in entries], [id_ for id_, _ in holders], [word for _, word in holders]]
    )


def _words_of_mark(entry: Entry) -> list[str]:
    """What an update keeps of the mark, and so tells a run of an earlier command: one of these at least."""
    holders = entry.command.mark.holders if entry.command.mark else ()
    return [word for holder in holders for word in (f" {holder.identity}.", f".{holder.token}")]


def unless_running(entries: Sequence[Entry], zone: tzinfo) -> list[Statement]:
    """Stops the transaction if a run is under way, or so nearly due that the scheduler may be starting it unseen."""
    now, due = running(entries), [each for entry in entries if entry.active for each in _due_soon(entry.cron, zone)]
    condition = Statement(f"EXISTS ({now.sql}) OR EXISTS ({_DUE})", [*now.values, due])
    return try_again_if(condition, "it is running or about to, so it was left as it is. Try again after that run")


def _due_soon(line: str, zone: tzinfo) -> list[float]:
    now = datetime.now(UTC)
    with suppress(Refused):
        if not line.lower().rstrip().endswith(("second", "seconds")):
            due = runs(from_cron(line), now - _CLOCKS_DIFFER_BY, zone, CLOCK_CHANGE)
            return [each.timestamp() for each in takewhile(lambda each: each < now + _CLOCKS_DIFFER_BY, due)]
    return []


def end_queries(client: Client, entries: Sequence[Entry], run_ids: Collection[str]) -> None:
    """Asks first, and then ends the session: a query may catch a cancellation and carry on."""
    now = running(entries)
    chosen = Statement(f"FROM ({now.sql}) AS run WHERE id = ANY(%s)", [*now.values, list(run_ids)])
    for signal in ("pg_cancel_backend", "pg_terminate_backend"):
        client.run(Statement(f"SELECT {signal}(pid) {chosen.sql}", chosen.values))
        for _ in range(_POLLS):
            if not client.run(Statement(f"SELECT id {chosen.sql}", chosen.values))[0]:
                return
            time.sleep(_POLL_SECONDS)
    raise DbJobsError("its query has not ended yet, although its session was told to")
