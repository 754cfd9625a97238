"""Reads jobs with what SQLAgentUserRole may use: two views, the categories, and the sp_help procedures."""

from bisect import insort
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from operator import itemgetter

from ..core.errors import TryAgain
from ..core.odbc import Row, having
from ..core.platform import Catalog, Found, Tracked, Wanted
from .client import DEADLOCK, Client, ServerError, failure_of
from .facts import FACTS_QUERY, Facts
from .generated import DECLARE_STEPS, START_STEP, STARTER_INFIX, WAIT_STEP
from .marking import description_and_mark
from .schedule_rows import FAMILY_LENGTH, TIMING_COLUMNS, ScheduleRow
from .ssis import CATALOG_QUERY, SsisCatalog

CHANNELS = {"email": "email", "page": "page", "net_send": "netsend"}
"""Our name for each way to notify an operator, and msdb's."""

FAMILY = f"LEFT(UPPER(CONVERT(varchar(36), schedule_uid)), {FAMILY_LENGTH})"
SCHEDULES_QUERY = f"""SELECT {FAMILY} AS family, schedule_id, schedule_uid, name AS schedule_name, enabled,
  {", ".join(TIMING_COLUMNS)}
FROM msdb.dbo.sysschedules_localserver_view WHERE {{condition}} ORDER BY schedule_id;
"""

_NOT_FOUND = 14262
_WITH_STARTERS = """{0} OR RIGHT(j.name, 36) IN
  (SELECT CONVERT(nvarchar(36), j.job_id) FROM msdb.dbo.sysjobs_view AS j WHERE {0})"""
# Gathers in @reached the jobs that meet a condition, their starters, and all that they follow, however far back.
_WALK_BACK = f"""{DECLARE_STEPS}
DECLARE @reached TABLE (job_id uniqueidentifier);
DECLARE @commands nvarchar(max) = N'', @next uniqueidentifier;
WHILE 1 = 1
BEGIN
  SET @next = NULL;
  SELECT @next = j.job_id FROM msdb.dbo.sysjobs_view AS j WHERE j.job_id NOT IN (SELECT job_id FROM @reached)
    AND ({{condition}} OR @commands LIKE N'%' + CONVERT(nvarchar(36), j.job_id) + N'%'
      OR RIGHT(j.name, 36) IN (SELECT CONVERT(nvarchar(36), job_id) FROM @reached));
  IF @next IS NULL BREAK;
  INSERT @reached VALUES (@next);
  DELETE @steps;
  INSERT @steps EXEC msdb.dbo.sp_help_jobstep @job_id = @next;
  SELECT @commands = @commands + command FROM @steps
  WHERE name IN (N'{WAIT_STEP}', N'{START_STEP}') AND command IS NOT NULL;
END;
"""
# Otherwise the batch goes on, and FreeTDS reports what followed from the error in place of the error.
_UNTIL_AN_ERROR = "BEGIN TRY\n{}END TRY\nBEGIN CATCH THROW; END CATCH;\n"
_REACHED = "j.job_id IN (SELECT job_id FROM @reached)"
# Some kinds of server have no operators or no proxies, which matters only if a job has one.
_NAMES_QUERY = "".join(
    f"BEGIN TRY EXEC msdb.dbo.sp_help_{noun}; END TRY\n"
    f"BEGIN CATCH SELECT ERROR_NUMBER() AS caught, ERROR_MESSAGE() AS {noun}_error; END CATCH;\n"
    for noun in ("operator", "proxy")
)
# The procedures return one job at a time, so a loop on the server makes one round trip of it all.
_JOBS_QUERY = """SELECT j.job_id, j.name, j.enabled, j.description, j.start_step_id, j.category_id, c.name AS category,
  SUSER_SNAME(j.owner_sid) AS owner, j.notify_level_eventlog, j.notify_level_email, j.notify_level_netsend,
  j.notify_level_page, j.notify_email_operator_id, j.notify_netsend_operator_id, j.notify_page_operator_id,
  j.delete_level, j.version_number
FROM msdb.dbo.sysjobs_view AS j LEFT JOIN msdb.dbo.syscategories AS c ON c.category_id = j.category_id
WHERE j.master_server = 0 AND ({condition});
DECLARE @job uniqueidentifier;
DECLARE jobs CURSOR LOCAL STATIC FOR
  SELECT j.job_id FROM msdb.dbo.sysjobs_view AS j WHERE j.master_server = 0 AND ({condition});
OPEN jobs;
FETCH NEXT FROM jobs INTO @job;
WHILE @@FETCH_STATUS = 0
BEGIN
  SELECT @job AS details_of;
  EXEC msdb.dbo.sp_help_jobstep @job_id = @job;
  EXEC msdb.dbo.sp_help_jobschedule @job_id = @job;
  EXEC msdb.dbo.sp_help_jobserver @job_id = @job;
  FETCH NEXT FROM jobs INTO @job;
END;
CLOSE jobs;
DEALLOCATE jobs;
"""


def any_of(*tests: tuple[str, tuple[str, ...]]) -> tuple[str, list[str]]:
    """A condition that some expression has one of its values, with the parameters for it."""
    terms = [f"{expression} = ?" for expression, values in tests for _ in values]
    return " OR ".join(terms) or "1 = 0", [value for _, values in tests for value in values]


def families_among(rows: list[Row], now: datetime) -> dict[str, list[ScheduleRow]]:
    families = defaultdict(list)
    for row in having("family", rows):
        schedule = ScheduleRow.of(row, now)
        families[schedule.family].append(schedule)
    return dict(families)


@dataclass(eq=False)
class JobRows:
    job: Row
    catalog: "Jobs"
    steps: list[Row] = field(default_factory=list)
    schedules: list[ScheduleRow] = field(default_factory=list)
    servers: list[Row] = field(default_factory=list)
    starter: "JobRows | None" = None

    @property
    def id(self) -> str:
        return str(self.job["job_id"]).upper()


class Jobs(Catalog[JobRows]):
    def __init__(self, client: Client, wanted: Wanted | None, *, with_predecessors: bool = False) -> None:
        of_jobs, job_values = any_of(("j.job_id", wanted.ids), ("j.name", wanted.names)) if wanted else ("1 = 1", [])
        of_schedules, schedule_values = any_of((FAMILY, wanted.links)) if wanted else ("1 = 1", [])
        query = FACTS_QUERY + SCHEDULES_QUERY.format(condition=of_schedules)
        if with_predecessors:
            query += _WALK_BACK.format(condition=of_jobs) + _JOBS_QUERY.format(condition=_REACHED)
        else:
            query += _JOBS_QUERY.format(condition=_WITH_STARTERS.format(of_jobs) if wanted else of_jobs)
            job_values *= 4
        values = [*schedule_values, *job_values]
        try:
            rows = client.query(_UNTIL_AN_ERROR.format(query) + _NAMES_QUERY + CATALOG_QUERY, values)
        except ServerError as error:
            if error.number == _NOT_FOUND:
                raise TryAgain(f"a job was deleted while we read: {error}") from None
            raise
        self.facts = Facts.among(rows)
        self.now = self.facts.time_reached(client.server)
        self.families = families_among(rows, self.now)
        self._by_id = {str(row["job_id"]).upper(): JobRows(row, self) for row in having("start_step_id", rows)}
        self._by_name = {self.facts.fold(each.job["name"]): each for each in self._by_id.values()}
        self._add_details(rows)
        self._attach_starters()
        self.is_complete = wanted is None
        self.operators: dict[int, str] = {row["id"]: row["name"] for row in having("pager_days", rows)}
        self.proxies: dict[int, str] = {row["proxy_id"]: row["name"] for row in having("credential_identity", rows)}
        self.ssis = SsisCatalog.among(rows)
        self._require_names(rows)

    def by_id(self, tracked: Tracked, name: str) -> Found[JobRows] | None:
        return _found(self._by_id.get(tracked.ids[0]))

    def by_name(self, name: str) -> Found[JobRows] | None:
        return _found(self._by_name.get(self.facts.fold(name)))

    def all(self) -> list[Found[JobRows]]:
        return [found for rows in self._by_id.values() if (found := _found(rows))]

    def rows_of(self, job_id: str | None) -> JobRows | None:
        return self._by_id.get(job_id or "")

    def _attach_starters(self) -> None:
        """A starter is part of its job, and not a job to list."""
        for rows in list(self._by_id.values()):
            _, infix, job_id = rows.job["name"].rpartition(STARTER_INFIX)
            if infix and (started := self._by_id.get(job_id)) and not started.starter:
                started.starter = self._by_id.pop(rows.id)

    def _add_details(self, rows: list[Row]) -> None:
        unread = set(self._by_id)
        for row in rows:
            if "details_of" in row:
                job_id = str(row["details_of"]).upper()
                unread.discard(job_id)
                current = self._by_id.get(job_id) or JobRows({}, self)
            elif "step_id" in row:
                insort(current.steps, row, key=itemgetter("step_id"))
            elif "job_count" in row:
                current.schedules.append(ScheduleRow.of(row, self.now))
            elif "server_id" in row:
                current.servers.append(row)
        if unread:
            raise TryAgain("a job was deleted while we read")

    def _require_names(self, rows: list[Row]) -> None:
        jobs = self._by_id.values()
        in_use = {
            "operator": any(each.job[f"notify_{way}_operator_id"] for each in jobs for way in CHANNELS.values()),
            "proxy": any(step["proxy_id"] for each in jobs for step in each.steps),
        }
        for row in having("caught", rows):
            number, message = row.values()
            if number == DEADLOCK or any(used and f"{noun}_error" in row for noun, used in in_use.items()):
                raise failure_of(number, message)


def _found(rows: JobRows | None) -> Found[JobRows] | None:
    if rows is None:
        return None
    _, mark = description_and_mark(rows.job, rows.steps)
    return Found((rows.id,), rows.job["name"], mark, rows)
