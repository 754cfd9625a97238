"""`dbjobs doctor`."""

import json
import signal
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from pathlib import Path
from threading import Event

import typer
from rich.text import Text

from ..core.errors import DbJobsError
from ..core.operations import Finding
from ..estate.doctor import Examination, examine, examine_fully
from ..estate.stack import Site
from ..estate.visit import Visited, in_parallel
from ..self_test.scratch import PREFIX
from .output import ERROR, columns, complain
from .sites import choose_sites

_VERDICTS = {True: Text("ok", "green"), False: Text("FAILED", "red"), None: Text("unknown", "yellow")}
_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def show_doctor(stack: str | None, report: Path | None, *, self_test: bool, full: bool, as_json: bool) -> None:
    if report and not full:
        raise DbJobsError("--report is for the full self-test; add --self-test --full")
    chosen, interrupt = choose_sites(stack), Event()

    def look_at(site: Site) -> Examination:
        if full:
            return examine_fully(site, interrupt, lambda title: _announce(site, title, interrupt))
        return examine(site, interrupt, self_test=self_test)

    with ExitStack() as opened:
        # First, so that a path that cannot be written does not cost a whole run.
        file = opened.enter_context(report.open("w", encoding="utf-8")) if report else None
        if self_test or full:
            results = _to_the_end(look_at, chosen.sites, interrupt)
        else:
            results = in_parallel(look_at, chosen.sites)
        if file:
            print(json.dumps([each.report for each in results], indent=2, ensure_ascii=False), file=file)
    visits = [Visited(site, each.findings) for site, each in zip(chosen.sites, results, strict=True)]
    chosen.report(visits, "findings", None if as_json else _lines)
    if any(finding.passed is False for each in results for finding in each.findings):
        raise typer.Exit(ERROR)


def _to_the_end(work: Callable[[Site], Examination], sites: Sequence[Site], interrupt: Event) -> list[Examination]:
    """Ctrl-C only sets `interrupt`, so that the work can clean up. A second one ends the process."""

    def ask_to_stop(*_: object) -> None:
        interrupt.set()
        for number in _SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        complain(f"cleaning up. Interrupt again to quit at once, and leave objects named {PREFIX}... behind.", "note")

    with ExitStack() as restore:
        for number in _SIGNALS:
            restore.callback(signal.signal, number, signal.signal(number, ask_to_stop))
        with ThreadPoolExecutor(1) as pool:
            results = pool.submit(in_parallel, work, sites)
            # On Windows, a wait with no limit does not see a signal.
            while wait([results], timeout=0.2).not_done:
                pass
            return results.result()


def _announce(site: Site, title: str, interrupt: Event) -> None:
    if sys.stderr.isatty() and not interrupt.is_set():
        complain(title, site.key)


def _lines(findings: list[Finding]) -> list[Text]:
    return columns(["CHECK", "RESULT", ""], ([each.topic, _VERDICTS[each.passed], each.detail] for each in findings))
