"""`dbjobs disable` and `dbjobs enable`."""

from collections.abc import Callable

from ..core.errors import DbJobsError
from ..core.switches import JOB
from ..estate.holds import hold, lift_hold, listed
from ..estate.stack import Managed
from ..estate.strays import stray_in_place_of
from ..estate.visit import ManagedElsewhere, Visit
from .sites import choose_sites, for_each

MAX_REASON = 100


def disable_jobs(stack: str | None, names: list[str], reason: str) -> None:
    if not 0 < len(reason := " ".join(reason.split())) <= MAX_REASON:
        raise DbJobsError(f"give a --reason of 1 to {MAX_REASON} characters")

    def disable(at: Visit, job: Managed) -> str:
        holds, running = hold(at, job, reason)
        several = f" It has {len(holds)} holds:{listed(holds)}" if holds[1:] else ""
        return "is on hold." + (f" {at.operations.hold_and_running}" if running else "") + several

    _switch(stack, names, disable)


def enable_jobs(stack: str | None, names: list[str], which: str | None) -> None:
    def enable(at: Visit, job: Managed) -> str:
        lifted = lift_hold(at, job, which)
        if lifted.was_only_broken:
            return "was broken, and runs again."
        if lifted.left:
            return f"is no longer on hold for '{lifted.hold.reason}', but stays disabled for:{listed(lifted.left)}"
        if JOB in lifted.off_by_hand:
            return "is no longer on hold, but stays disabled, as someone had disabled it on the server before."
        if not lifted.enabled:
            return "is no longer on hold, but stays disabled, as deployed."
        parts = " A schedule or target that someone had disabled on the server stays so." if lifted.off_by_hand else ""
        return f"is no longer on hold, and runs as deployed.{parts}"

    _switch(stack, names, enable)


def _switch(stack: str | None, names: list[str], act: Callable[[Visit, Managed], str]) -> None:
    def on_job_or_stray(at: Visit, job: Managed) -> str:
        try:
            outcome = act(at, job)
        except ManagedElsewhere:
            if not (stray := stray_in_place_of(at, job)):
                raise
            outcome, job = act(at, stray), stray
        return f"(a stray of {job.stray_of}) {outcome}" if job.stray_of else outcome

    for_each(choose_sites(stack).jobs_or_strays(names), on_job_or_stray)
