"""Holds: `dbjobs disable` and `dbjobs enable`, the same way on every platform."""

import getpass
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from ..core.compare import same_timing
from ..core.drift import live_fields
from ..core.errors import DbJobsError
from ..core.mark import Hold, Mark
from ..core.operations import LiveJob, Run
from ..core.switches import JOB, MOVED, is_off, switched_off, switches_off
from .stack import Managed
from .visit import Visit


@dataclass(frozen=True)
class Lifted:
    hold: Hold
    left: Sequence[Hold]
    enabled: bool
    off_by_hand: Sequence[str]
    """The switches that were off before the hold, and stay so."""
    was_only_broken: bool = False
    """It had no hold, and was revived."""


def hold(visit: Visit, job: Managed, reason: str) -> tuple[Sequence[Hold], Sequence[Run]]:
    """Returns all of its holds, and the runs that are under way, which a hold does not stop."""
    live = _as_deployed(visit, job)
    if (mark := live.found.mark) is None:
        raise DbJobsError(
            f"job '{job.label}' has lost its ownership mark, which is where a hold is kept. Disable it with the "
            "server's own tools: `pulumi up` will not enable it without saying so."
        )
    new = Hold(reason, _who(), f"{datetime.now(UTC):%Y-%m-%dT%H:%MZ}")
    holds = mark.holds if any(each[:2] == new[:2] for each in mark.holds) else (*mark.holds, new)
    running = visit.operations.running(live)
    visit.operations.switch(live, replace(mark, holds=holds, off=_off_by_hand(job, live, mark)), enabled=False)
    return holds, running


def lift_hold(visit: Visit, job: Managed, which: str | None = None) -> Lifted:
    live = _as_deployed(visit, job)
    mark = live.found.mark
    if (
        mark
        and not (mark.holds or mark.unfinished or which)
        and _should_run(job)
        and visit.operations.revive(live, mark)
    ):
        return Lifted(Hold(""), (), enabled=True, off_by_hand=(), was_only_broken=True)
    if mark is None or not mark.holds:
        raise DbJobsError(
            f"job '{job.label}' is not on hold. To enable a job, use its files and `pulumi up --refresh`."
        )
    position = _position_of(which, mark.holds, job)
    left, off = mark.holds[:position] + mark.holds[position + 1 :], _off_by_hand(job, live, mark)
    # Files that say more than was deployed wait for their preview, and half a job for the `up` that finishes it.
    enabled = _should_run(job) and not (left or mark.unfinished or JOB in off)
    lifted = replace(mark, holds=left, off=off)
    if not (enabled and visit.operations.revive(live, lifted)):
        visit.operations.switch(_with_off(job, live, off), lifted, enabled=enabled)
    return Lifted(mark.holds[position], left, enabled, off)


def reasons_of(holds: Sequence[Hold]) -> str | None:
    return "; ".join(each.reason for each in holds) if holds else None


def listed(holds: Sequence[Hold]) -> str:
    return "".join(f"\n  {number}. {each}" for number, each in enumerate(holds, 1))


def _position_of(which: str | None, holds: Sequence[Hold], job: Managed) -> int:
    if which is None:
        found = list(range(len(holds)))
    else:
        reason, numbered = " ".join(which.split()).casefold(), list(enumerate(holds))
        found = [index for index, each in numbered if each.reason.casefold() == reason] or [
            index for index, _ in numbered if str(index + 1) == reason
        ]
    if len(found) != 1:
        count = f"{len(found)} holds" if found else "no hold"
        raise DbJobsError(
            f"job '{job.label}' has {count}{f' with the reason {which!r}' if which else ''}. "
            f"Name the hold to lift with --hold, by its number or its reason:{listed(holds)}"
        )
    return found[0]


def _off_by_hand(job: Managed, live: LiveJob[Any, Any], mark: Mark) -> tuple[str, ...]:
    state = job.deployed or job.wanted
    off = switches_off(live_fields(job.kind, live.found, state))
    parts = [switch for switch in off if switch not in (JOB, *switches_off(state.fields))]
    is_off_anyway = mark.holds or mark.unfinished or not _should_run(job)
    parts += [MOVED] * (MOVED in mark.off)
    return tuple(dict.fromkeys([JOB] * (JOB in (mark.off if is_off_anyway else off)) + parts))


def _with_off(job: Managed, live: LiveJob[Any, Any], off: Sequence[str]) -> LiveJob[Any, Any]:
    """So that the platform leaves those parts off, even one that was added by hand."""
    state = job.deployed or job.wanted
    fields = switched_off(state.fields, [switch for switch in off if switch != JOB])
    if fields is state.fields:
        return live
    added = [
        entry
        for entry in live_fields(job.kind, live.found, state).get("schedule", ())
        if is_off(entry) and not any(same_timing(entry, known) for known in fields.get("schedule", ()))
    ]
    fields = fields | {"schedule": [*fields.get("schedule", ()), *added]}
    return replace(live, expected=replace(state, fields=fields).expected(job.kind))


def _should_run(job: Managed) -> bool:
    return all(state.fields["enabled"] for state in (job.declared, job.deployed) if state)


def _as_deployed(visit: Visit, job: Managed) -> LiveJob[Any, Any]:
    """A switch must not act on edits to the files that no preview has shown."""
    live = visit.own_job(job)
    return replace(live, expected=job.deployed.expected(job.kind)) if job.deployed else live


def _who() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        # A container's user may have no name.
        return ""
