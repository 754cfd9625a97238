"""Makes checks on one server, and cleans up after each, however it ends."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from threading import Event
from typing import Literal

from ..core.errors import DbJobsError
from ..core.masking import mask_echo
from ..core.operations import operations_of
from ..core.session import Session
from ..estate.stack import Site
from ..stackfiles.entries import JOBS
from .contract import Check, Fact, Skipped, Trial
from .scratch import Interrupted, Scratch

Verdict = Literal["passed", "failed", "differs", "skipped", "interrupted"]


@dataclass(frozen=True)
class Result:
    title: str
    verdict: Verdict
    detail: str = ""
    """Why it did not pass, or the server's answer to a fact."""
    assumed: str | None = None
    notes: Sequence[str] = field(default_factory=list)
    left: Sequence[str] = field(default_factory=list)
    """The scratch objects that could not be removed."""

    @property
    def is_fault(self) -> bool:
        return self.verdict in ("failed", "interrupted") or bool(self.left)


def make_check(check: Check, site: Site, session: Session, interrupt: Event) -> Result:
    scratch = Scratch(site, session, interrupt)
    try:
        verdict, detail = _outcome(check, scratch, interrupt)
    finally:
        notes = list(scratch.notes)
        left = scratch.clean_up()

    def hide(text: str) -> str:
        return mask_echo(text, [*site.secrets, scratch.password])

    result = Result(check.title, verdict, hide(detail), notes=list(map(hide, notes)), left=list(map(hide, left)))
    return replace(result, assumed=check.assumed) if isinstance(check, Fact) else result


def _outcome(check: Check, scratch: Scratch, interrupt: Event) -> tuple[Verdict, str]:
    try:
        if interrupt.is_set():
            raise Interrupted
        if isinstance(check, Trial):
            check.run(scratch)
            return "passed", ""
        answer = check.ask(scratch)
        return "passed" if answer == check.assumed else "differs" if check.either_way else "failed", answer
    except Interrupted:
        return "interrupted", ""
    except Skipped as reason:
        return "skipped", str(reason)
    except DbJobsError as error:
        return "failed", str(error)
    except Exception as error:
        # An answer that the code never expected is what a self-test is there to report.
        return "failed", f"{type(error).__name__}: {error}"


def basic_trial(site: Site) -> Trial:
    """All that is tried without `--full`. Nothing runs."""

    def run(scratch: Scratch) -> None:
        files = operations_of(site.platform).scratch_job(site.server)
        for description in ("Made by dbjobs doctor", "Changed by dbjobs doctor"):
            jobs = {key: job | {"enabled": False, "description": description} for key, job in files[JOBS].items()}
            scratch.deploy(files | {JOBS: jobs})
        scratch.deploy({})

    return Trial("Create, read, change and delete a disabled scratch job", run)
