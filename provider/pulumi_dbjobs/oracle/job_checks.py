"""Refuses the changes that could start a job, or give it runs that it has used."""

from ..core.errors import DbJobsError
from ..core.platform import Found
from .attributes import is_true, joined_name
from .auto_drop import is_dropped
from .catalog import Record
from .client import Client, Row
from .definitions import JobDefinition
from .endings import is_past_named_one_off
from .lightweight import STYLES
from .names import SYS, owner_of
from .triggers import observe_job_timing

_OPEN_WINDOW = (
    "SELECT w.window_name, m.window_group_name FROM all_scheduler_windows w "
    "LEFT JOIN all_scheduler_wingroup_members m ON m.window_name = w.window_name WHERE w.active = 'TRUE'"
)


def stopped_itself(row: Row, job: JobDefinition) -> bool:
    """Whether Oracle disabled the job for a reason that still holds under this definition."""
    if is_true(row["enabled"]):
        return False
    if row["state"] == "BROKEN" or has_had_its_runs(row, job):
        return True
    if row["state"] != "COMPLETED" or row["max_runs"] != job.max_runs:
        return False
    ends = any("existing" in each or ("until" in each and not row["schedule_name"]) for each in job.schedule)
    # Whether a window's end finishes its jobs is unconfirmed, so there it takes both the end and this state.
    ends |= row["schedule_owner"] == SYS and bool(row.get("shared_ended"))
    return ends and observe_job_timing(row, job.schedule) == job.schedule


def has_had_its_runs(row: Row, job: JobDefinition) -> bool:
    return bool(job.max_runs and (row["run_count"] or 0) >= job.max_runs)


def check_editable(row: Row, want: JobDefinition) -> None:
    if is_true(row["deferred_drop"]):
        raise DbJobsError("it was dropped, and goes when its run ends. Run `pulumi up` again then.")
    if row["job_style"] != STYLES[want.style]:
        raise DbJobsError(f"Oracle cannot change a job's style from {row['job_style']}. Give the job a new name too.")


def check_replaceable(old: Found[Record], want: JobDefinition) -> None:
    row = old.native.row
    # A lower limit is that of the runs that are left.
    limit = want.max_runs and max(want.max_runs, row["max_runs"] or 0)
    if is_dropped(old) or stopped_itself(row, want.model_copy(update={"max_runs": limit})):
        raise DbJobsError(
            f"it replaces '{old.name}', which is finished or broken, and under a new name it would run again. "
            "Rename it with `enabled: false`; enabling it later starts it afresh."
        )


def check_runs_left(old: Found[Record], want: JobDefinition) -> None:
    used, limit = old.native.row["run_count"] or 0, old.native.row["max_runs"] or 0
    if 0 < used < limit and limit - used < (want.max_runs or 0) <= limit:
        raise DbJobsError(
            f"it replaces '{old.name}', which has had {used} of its {limit} runs, and a new job counts from 0. "
            f"Along with the new name or server, set `maxRuns` to the runs that are left, {limit - used}."
        )


def check_not_due(row: Row) -> None:
    if is_true(row["enabled"]) and is_past_named_one_off(row):
        raise DbJobsError(
            "its one run is due or under way, so a change could lose it or start it again. "
            "Try again when it has ended. Disabling the job works at any time."
        )


def check_window_closed(client: Client, schedule: str | None) -> None:
    for window in client.query(_OPEN_WINDOW) if schedule and owner_of(schedule) == SYS else ():
        if schedule in (joined_name(name) for name in window.values()):
            raise DbJobsError(
                f"its window {window['window_name']} is open, so a change could start it again. "
                "Try again when the window has closed. Disabling the job works at any time."
            )
