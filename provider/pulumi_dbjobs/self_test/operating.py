"""The trials of the day-to-day commands, which are the same on every platform."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from ..core.operations import Run
from ..estate.holds import hold, lift_hold
from ..estate.jobs import statuses
from ..stackfiles.entries import JOBS
from .contract import Trial, expect
from .scratch import Files, Scratch

_OUTCOMES = {"quick": "succeeded", "failing": "failed"}


def operating(
    files: Callable[[Scratch], Files],
    *,
    due_soon: Callable[[Scratch], Mapping[str, Any]] | None = None,
    kept_by_purge: int | None = 0,
) -> list[Trial]:
    """`files` has three enabled jobs whose schedules are far off: `quick`, `failing`, and `slow`, which takes minutes.

    With `due_soon`, a schedule that is about to run once, the scheduler starts them for the last trial; else we do.
    `kept_by_purge` is how many of a job's newest runs the server spares, or None where it cannot purge.
    """

    def holding(scratch: Scratch) -> None:
        scratch.deploy(files(scratch))
        scratch.visit("quick", lambda at, job: hold(at, job, "self-test"))
        expect("the job's state", _state(scratch, "quick"), "held")
        expect("what the hold changed", scratch.drift(f"{JOBS}/quick"), [])
        scratch.visit("quick", lift_hold)
        expect("the job's state after the hold", _state(scratch, "quick"), "idle")
        expect("what enabling changed", scratch.drift(f"{JOBS}/quick"), [])
        expect("the number of runs that enabling started", len(scratch.history("quick")), 0)

    def requesting(scratch: Scratch) -> None:
        scratch.deploy(files(scratch))
        for key in _OUTCOMES:
            _expect_outcome(scratch, key, scratch.run(key))

    def following(scratch: Scratch) -> None:
        declared = files(scratch)
        scratch.deploy(declared)
        if due_soon:
            schedule = due_soon(scratch)
            scratch.deploy(
                {**declared, JOBS: {key: {**job, "schedule": schedule} for key, job in declared[JOBS].items()}}
            )
        else:
            for key in (*_OUTCOMES, "slow"):
                scratch.operate(key, lambda operations, job: operations.start(job, None, None))
        for key in _OUTCOMES:
            runs = scratch.wait(f"a run of {key} in the history", partial(_ended, scratch, key))
            _expect_outcome(scratch, key, runs[0])
            expect(f"the number of runs of {key}", len(runs), 1)
        scratch.wait("slow to show as running", lambda: _state(scratch, "slow") == "running")
        scratch.stop("slow")
        stopped = scratch.wait("the stopped run in the history", partial(_ended, scratch, "slow"))[0]
        # A server may log it as failed, as pg_cron does when the session had to be ended.
        scratch.notes.append(f"slow {stopped.outcome}: {stopped.message}")
        expect("whether the stopped run reads as a success", stopped.outcome == "succeeded", False)
        if kept_by_purge is not None:
            _purge(scratch, kept_by_purge)

    purging = "" if kept_by_purge is None else ", and purge"
    return [
        Trial("Hold a job, and enable it again", holding),
        Trial("Run jobs on request", requesting),
        Trial(f"Follow real runs, stop one{purging}", following),
    ]


def _purge(scratch: Scratch, kept: int) -> None:
    for _ in range(kept):
        scratch.run("quick")
    scratch.purge("quick")
    expect("the number of runs after purging", len(scratch.history("quick")), kept)
    expect("the number of another job's runs after purging", len(scratch.history("failing")), 1)


def _state(scratch: Scratch, key: str) -> str:
    return scratch.visit(key, lambda at, job: statuses(at, [job])[0].state)


def _ended(scratch: Scratch, key: str) -> list[Run]:
    return [run for run in scratch.history(key) if run.outcome != "running"]


def _expect_outcome(scratch: Scratch, key: str, run: Run) -> None:
    scratch.notes.append(f"{key} {run.outcome}: {run.message}")
    expect(f"the outcome of {key}", run.outcome, _OUTCOMES[key])
