"""The runs of scheduled jobs, and how each ended."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, tzinfo

from ..core.errors import DbJobsError
from ..core.odbc import Row
from ..core.operations import Outcome, Run, RunFilter
from .catalog import rows_of, select
from .client import Client
from .layout import DATABASE, HISTORY

_LONGEST_LIST = 200
_COMPLETED = "C2"
_QUEUED_OR_STARTING = ("Q", "R1")
# Exit code 1 is success. A job that sets none may be left with 0, and then only an SQL error tells of a failure.
_BY_EXIT_CODE: dict[int, tuple[Outcome, str]] = {
    0: ("succeeded", "It completed, and set no exit code."),
    1: ("succeeded", ""),
    2: ("failed", "Exit code 2."),
    3: ("failed", "Exit code 3: it failed outside the job, as when a connection is lost."),
}
_BY_STATE: dict[str, tuple[Outcome, str]] = {
    **dict.fromkeys(("W", "Q", "R1", "R2", "C1", "T1", "X1"), ("running", "")),
    "T2": ("cancelled", ""),
    "X2": ("failed", "It timed out."),
    "B": ("skipped", "An earlier run was still going."),
    "M": ("skipped", "The scheduler was down."),
}


class History:
    """A server may keep millions of runs, so each method asks for just those that it returns, in one round trip."""

    def __init__(self, client: Client, zone: tzinfo = UTC) -> None:
        self._client, self._zone = client, zone
        self._table = client.layout.of(HISTORY)
        self._link, self._state, self._started = (self._table.columns[key] for key in ("link", "state", "started"))
        self._is_running = self._in_state(_states("running"))

    def running(self, links: Sequence[int]) -> list[Run]:
        return self._read([select(self._table, f"{self._of(links)} and {self._is_running}")] if links else [])

    def is_about_to_run(self, links: Sequence[int]) -> bool:
        condition = f"{self._of(links)} and {self._in_state(_QUEUED_OR_STARTING)}" if links else ""
        return bool(links and self._read([select(self._table, condition)]))

    def latest(self, links: Sequence[int]) -> list[Run]:
        """Those that are under way, and of each scheduled job the last that has ended."""
        if not links:
            return []
        has_ended = f"not {self._is_running}"
        newest = (
            f"select {self._link} as last_link, max({self._started}) as last_start from {DATABASE}..{self._table.name}"
            f" where {self._of(links)} and {has_ended} group by {self._link}"
        )
        last = (
            f"{select(self._table)}, ({newest}) newest"
            f" where {self._link} = last_link and {self._started} = last_start and {has_ended}"
        )
        return self._read([select(self._table, f"{self._of(links)} and {self._is_running}"), last])

    def recent(self, jobs: Sequence[Sequence[int]], wanted: RunFilter) -> list[Run]:
        """`jobs` has the scheduled jobs of each. ASE allows no `top` in a subquery, so each gets a statement."""
        links = [link for job in jobs for link in job]
        if not links:
            return []
        tests = [f"not ({self._is_running} and {self._started} is null)"]
        tests += [f"{self._started} >= {self._moment(wanted.since)}"] if wanted.since else []
        tests += [self._has_failed()] if wanted.only_failed else []
        statements = [
            select(self._table, " and ".join((self._of(job), *tests)), top=wanted.count)
            + f" order by {self._started} desc"
            for job in (filter(None, jobs) if wanted.count else [links])
        ]
        queued = select(self._table, f"{self._of(links)} and {self._is_running} and {self._started} is null")
        return self._read([queued, *statements])

    def count_ended(self, links: Sequence[int], before: datetime) -> int:
        if not links:
            return 0
        condition = f"{self._of(links)} and not {self._is_running} and {self._started} < {self._moment(before)}"
        (row,) = self._client.query(f"select count(*) as runs from {DATABASE}..{self._table.name} where {condition}")
        return int(row["runs"])

    def _read(self, statements: list[str]) -> list[Run]:
        rows = rows_of(self._table, self._client.query(*statements)) if statements else []
        return newest_first(_run(row, self._zone) for row in rows)

    def _of(self, links: Sequence[int]) -> str:
        """How long a list ASE takes is unconfirmed."""
        ids = sorted(set(map(int, links)))
        lists = (", ".join(map(str, ids[at : at + _LONGEST_LIST])) for at in range(0, len(ids), _LONGEST_LIST))
        return f"({' or '.join(f'{self._link} in ({each})' for each in lists)})"

    def _in_state(self, states: Iterable[str]) -> str:
        return f"{self._state} in ({', '.join(map(repr, states))})"

    def _has_failed(self) -> str:
        codes = ", ".join(str(code) for code, (outcome, _) in _BY_EXIT_CODE.items() if outcome == "failed")
        code, error = self._table.columns["exit_code"], self._table.columns.get("error")
        by_error = f" or {code} = 0 and {error} <> 0" if error else ""
        by_code = f"{self._in_state([_COMPLETED])} and ({code} in ({codes}){by_error})"
        return f"({self._in_state(_states('failed'))} or {by_code})"

    def _moment(self, moment: datetime) -> str:
        """A date without separators reads the same under every `dateformat`."""
        return f"convert(datetime, '{moment.astimezone(self._zone):%Y%m%d %H:%M:%S}')"


def ids_of(links: Iterable[Row]) -> list[int]:
    return [link["id"] for link in links]


def check_idle(client: Client, links: Sequence[Row]) -> None:
    """Before dropping these scheduled jobs, which ASE may refuse halfway, or do at the cost of the run."""
    for run in History(client).running(ids_of(links)):
        name = next(link["name"] for link in links if link["id"] == link_of(run))
        since = f" since {run.started:%Y-%m-%d %H:%M} by the server's clock" if run.started else ""
        raise DbJobsError(
            f"the scheduled job '{name}' has to be dropped, and is running{since}; "
            "deploy again once that run is over, or end it with `dbjobs stop`"
        )


def by_link(runs: Iterable[Run]) -> dict[int, list[Run]]:
    groups = defaultdict(list)
    for run in runs:
        groups[link_of(run)].append(run)
    return groups


def newest_first(runs: Iterable[Run]) -> list[Run]:
    def place(run: Run) -> float:
        return run.started.timestamp() if run.started else float("inf" if run.outcome == "running" else "-inf")

    return sorted(runs, key=place, reverse=True)


def _states(outcome: Outcome) -> list[str]:
    return [state for state, (meaning, _) in _BY_STATE.items() if meaning == outcome]


def link_of(run: Run) -> int:
    return int(run.id.partition("-")[0])


def _run(row: Row, zone: tzinfo) -> Run:
    state, code, started, ended = row["state"].strip(), row["exit_code"], row["started"], row["ended"]
    known = _BY_EXIT_CODE.get(code) if state == _COMPLETED else _BY_STATE.get(state)
    if (state, code) == (_COMPLETED, 0) and row["error"]:
        known = "failed", f"It ended with error {row['error']}."
    outcome, message = known or ("unknown", f"State {state}, exit code {code}.")
    return Run(
        # The column that numbers runs is unconfirmed, and a scheduled job has one run at a time.
        id=f"{row['link']}-{started:%Y%m%d%H%M%S}" if started else str(row["link"]),
        started=started and started.replace(tzinfo=zone),
        outcome=outcome,
        duration=ended - started if started and ended else None,
        message=message,
    )
