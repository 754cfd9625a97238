"""Picks runs from Agent's history on the server, so that only their rows travel. Pure.

SQLAgentUserRole can read the history only through a procedure, which filters by day and knows nothing of runs. So the
batch takes a job's last days into a table variable, and goes further back only while it has too few.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta, tzinfo
from uuid import UUID

from ..core.operations import RunFilter
from .limits import MAX_INT

_FIRST_DAY = date(1990, 1, 1)
_DAYS_BACK = (1, 16, 256)
_NEWEST_FIRST = "o.run_date DESC, o.run_time DESC, o.instance_id DESC"
_OLDEST_FIRST = "o.run_date, o.run_time, o.instance_id"
_RUNS_AROUND_A_LIMIT = 50
_IS_OUTCOME = "{0}.step_id = 0 AND {0}.run_status <> 4"
_LAST_OUTCOME = f"SELECT MAX(p.instance_id) FROM @history AS p WHERE {_IS_OUTCOME.format('p')}"
_DECLARE_HISTORY = """\
DECLARE @history TABLE (instance_id int PRIMARY KEY, job_id uniqueidentifier, job_name nvarchar(128), step_id int,
  step_name nvarchar(128), message_id int, severity int, message nvarchar(4000), run_status int, run_date int,
  run_time int, run_duration int, emailed nvarchar(128), sent nvarchar(128), paged nvarchar(128), retries int,
  server nvarchar(128));"""


@dataclass(frozen=True)
class Span:
    """Which ended runs to read. The rows that follow the last outcome are always read."""

    condition: str = "1 = 1"
    """On `o`, a run's outcome row."""
    count: int = MAX_INT
    first_day: date = _FIRST_DAY
    """No run that began earlier meets the condition."""
    others: str = ""
    """A query for more runs, which does not make the search go further back."""
    has_gaps: bool = False


LAST_RUN = Span(count=1)


def shown_by(wanted: RunFilter, zone: tzinfo) -> Span:
    conditions, first_day = ["o.run_status = 0" if wanted.only_failed else "1 = 1"], _FIRST_DAY
    if wanted.since:
        conditions.append(f"NOT {_began_before(wanted.since, zone)}")
        first_day = max(wanted.since.astimezone(zone).date(), first_day)
    # The last run tells whose the steps' logs are.
    others = _runs("1 = 1", 1, _NEWEST_FIRST) if wanted.only_failed else ""
    return Span(" AND ".join(conditions), min(wanted.count or MAX_INT, MAX_INT), first_day, others, wanted.only_failed)


def later_than(instance_id: int, day: date) -> Span:
    return Span(f"o.instance_id > {int(instance_id)}", first_day=day)


def around(limit: datetime, zone: tzinfo) -> Span:
    """Many on each side, as runs overlap in an hour that the clock repeats."""
    earlier = _began_before(limit, zone)
    return Span(earlier, _RUNS_AROUND_A_LIMIT, others=_runs(f"NOT {earlier}", _RUNS_AROUND_A_LIMIT, _OLDEST_FIRST))


def rows_query(job_ids: Sequence[str], span: Span, today: date) -> str:
    days = {span.first_day - timedelta(days=1), *(today - timedelta(days=back) for back in _DAYS_BACK)}
    listed = ", ".join(f"({day:%Y%m%d})" for day in sorted({_FIRST_DAY, *days}) if day >= _FIRST_DAY)
    jobs = "\n".join(f"INSERT @jobs VALUES ('{UUID(job_id)}');" for job_id in job_ids)
    others = f"INSERT @runs {span.others};" if span.others else ""
    # An outcome bears the day on which its run began. Until an earlier one is there, steps may be another run's.
    return f"""{_DECLARE_HISTORY}
DECLARE @runs TABLE (last_row int, row_before int);
DECLARE @days TABLE (day int);
DECLARE @jobs TABLE (job_id uniqueidentifier);
DECLARE @of uniqueidentifier, @day int;
INSERT @days VALUES {listed};
{jobs}
DECLARE histories CURSOR LOCAL STATIC FOR SELECT job_id FROM @jobs;
OPEN histories;
FETCH NEXT FROM histories INTO @of;
WHILE @@FETCH_STATUS = 0
BEGIN
  SET @day = (SELECT MAX(day) FROM @days);
  WHILE @day IS NOT NULL
  BEGIN
    DELETE @history;
    DELETE @runs;
    INSERT @history EXEC msdb.dbo.sp_help_jobhistory @job_id = @of, @start_run_date = @day, @mode = 'FULL';
    INSERT @runs {_runs(span.condition, span.count, _NEWEST_FIRST)};
    INSERT @runs SELECT {MAX_INT}, ({_LAST_OUTCOME});
    IF (@day <= {span.first_day:%Y%m%d} OR (SELECT COUNT(*) FROM @runs) > {span.count})
      AND NOT EXISTS (SELECT 1 FROM @runs WHERE row_before IS NULL) BREAK;
    SET @day = (SELECT MAX(day) FROM @days WHERE day < @day);
  END;
  {others}
  SELECT DISTINCT h.instance_id, h.job_id, h.step_id, h.step_name, h.message, h.run_status, h.run_date, h.run_time,
    h.run_duration
  FROM @runs AS r JOIN @history AS h ON h.instance_id > ISNULL(r.row_before, 0) AND h.instance_id <= r.last_row;
  FETCH NEXT FROM histories INTO @of;
END;
CLOSE histories;
DEALLOCATE histories;"""


def count_query(job_id: str, before: datetime, zone: tzinfo) -> str:
    return f"""SET NOCOUNT ON;
{_DECLARE_HISTORY}
INSERT @history EXEC msdb.dbo.sp_help_jobhistory @job_id = '{UUID(job_id)}', @step_id = 0, @mode = 'FULL';
SELECT COUNT(*) AS runs FROM @history AS o WHERE {_IS_OUTCOME.format("o")} AND {_began_before(before, zone)};"""


def _runs(condition: str, count: int, order: str) -> str:
    return f"""SELECT TOP ({count}) o.instance_id,
      ({_LAST_OUTCOME} AND p.instance_id < o.instance_id)
    FROM @history AS o WHERE {_IS_OUTCOME.format("o")} AND {condition} ORDER BY {order}"""


def _began_before(moment: datetime, zone: tzinfo) -> str:
    local = moment.astimezone(zone)
    # Agent's times are whole seconds.
    earlier = "<=" if local.microsecond else "<"
    return f"(o.run_date < {local:%Y%m%d} OR (o.run_date = {local:%Y%m%d} AND o.run_time {earlier} {local:%H%M%S}))"
