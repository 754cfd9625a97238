"""A job's runs, from the scheduler's log and its list of running jobs. The server picks those that are wanted."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from ..core.operations import Outcome, Part, Run, RunFilter
from .client import MANY_ROWS, Client, Row
from .timing import NOW

_OUTCOMES: dict[str, Outcome] = {"SUCCEEDED": "succeeded", "FAILED": "failed", "STOPPED": "cancelled"}
_LOG = "all_scheduler_job_run_details"
_DETAILS = ("log_id", "job_name", "job_subname", "status", "run_duration", "additional_info", "errors", "output")
# A run that could not start has no start date.
_BEGAN = "COALESCE(actual_start_date, log_date)"
_STARTED = f"TO_CHAR(SYS_EXTRACT_UTC({_BEGAN}), 'YYYY-MM-DD HH24:MI:SS')"
# On RAC each instance has a range of ids, so the highest need not be the newest.
_PLACE = f"ROW_NUMBER() OVER (PARTITION BY job_name ORDER BY {_BEGAN} DESC, log_id DESC)"
_LONGEST_LIST = 1000


def running(client: Client, names: Sequence[str]) -> list[list[Run]]:
    jobs, values = _of_jobs(client, names)
    sql = f"SELECT job_name, job_subname, log_id, elapsed_time, {NOW} FROM all_scheduler_running_jobs WHERE {jobs}"
    return [
        [
            Run(
                str(row["log_id"] or row["job_name"]),
                utc(row["now_utc"]) - (row["elapsed_time"] or timedelta(0)),
                "running",
                row["elapsed_time"],
                parts=[
                    Part(step["job_subname"], "running", step["elapsed_time"]) for step in rows if step["job_subname"]
                ],
            )
            for row in rows
            if not row["job_subname"]
        ]
        for rows in _by_job(client.query(sql, values), names)
    ]


def last_ended(client: Client, names: Sequence[str]) -> list[Run | None]:
    return [next(iter(runs), None) for runs in ended(client, names, RunFilter(count=1), with_steps=False)]


def ended(client: Client, names: Sequence[str], wanted: RunFilter, *, with_steps: bool = True) -> list[list[Run]]:
    """Newest first."""
    condition, values = _of_jobs(client, names)
    condition += " AND job_subname IS NULL" + (" AND status = 'FAILED'" if wanted.only_failed else "")
    if wanted.since:
        condition += f" AND {_STARTED} >= '{_text(wanted.since)}'"
    columns = f"{', '.join(_DETAILS)}, owner, log_date, {_BEGAN} AS began, {_STARTED} AS started, {_PLACE} AS place"
    runs = f"(SELECT {columns} FROM {_LOG} WHERE {condition}) r"
    newest = f" WHERE r.place <= {wanted.count:d}" if wanted.count else ""
    rows = client.query(f"SELECT {', '.join(_DETAILS)}, started FROM {runs}{newest} ORDER BY place", values, MANY_ROWS)
    steps = _steps(client, runs, newest, values) if rows and with_steps else {}
    return [
        [Run(str(row["log_id"]), utc(row["started"]), *_details(row), steps.get(row["log_id"], ())) for row in of_job]
        for of_job in _by_job(rows, names)
    ]


def count_ended(client: Client, name: str, before: datetime) -> int:
    job, values = _of_jobs(client, [name])
    sql = f"SELECT COUNT(*) AS runs FROM {_LOG} WHERE {job} AND job_subname IS NULL AND {_STARTED} < '{_text(before)}'"
    return int(client.query(sql, values)[0]["runs"])


def utc(text: str) -> datetime:
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def _steps(client: Client, runs: str, newest: str, values: list[str]) -> dict[int, list[Part]]:
    """By run. A chain's steps are logged under its job, and belong to the run during which they started."""
    sql = (
        f"SELECT r.log_id AS run_id, {', '.join(f's.{column}' for column in _DETAILS)} FROM {runs} JOIN {_LOG} s "
        "ON s.owner = r.owner AND s.job_name = r.job_name AND s.job_subname IS NOT NULL "
        f"AND s.actual_start_date BETWEEN r.began AND r.log_date{newest} ORDER BY s.actual_start_date, s.log_id"
    )
    steps = defaultdict(list)
    for row in client.query(sql, values, MANY_ROWS):
        steps[row["run_id"]].append(Part(row["job_subname"], *_details(row)))
    return steps


def _details(row: Row) -> tuple[Outcome, timedelta | None, str, str]:
    message = row["errors"] or row["additional_info"] or ""
    return _OUTCOMES.get(row["status"], "unknown"), row["run_duration"], message, row["output"] or ""


def _of_jobs(client: Client, names: Sequence[str]) -> tuple[str, list[str]]:
    binds = [f":{number}" for number in range(2, len(names) + 2)]
    lists = (", ".join(binds[start : start + _LONGEST_LIST]) for start in range(0, len(binds), _LONGEST_LIST))
    among = " OR ".join(f"job_name IN ({each})" for each in lists)
    return f"owner = :1 AND ({among})", [client.server.schema_name, *names]


def _by_job(rows: list[Row], names: Sequence[str]) -> list[list[Row]]:
    found = defaultdict(list)
    for row in rows:
        found[row["job_name"]].append(row)
    return [found[name] for name in names]


def _text(moment: datetime) -> str:
    return moment.astimezone(UTC).replace(tzinfo=None).isoformat(" ", "seconds")
