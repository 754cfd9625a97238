"""`dbjobs drift`."""

import re
from collections.abc import Iterator, Sequence

import typer
from rich.text import Text

from ..core.line_diff import LEGEND
from ..estate.drift import ObjectDrift, SiteDrift, find_drift
from ..estate.visit import Visited, visit_all
from .output import DRIFT_OR_FAILED_RUN, counted, plain, show
from .sites import Chosen, choose_sites

_DIFF_STYLES = {"-": "red", "+": "green"}
_STRAY_ADVICE = (
    "`dbjobs disable` stops a stray. Then delete it on the server, or declare it with `adopt: <the stack in its mark>`."
    " After a move that failed halfway, finishing the `up` deletes it."
)


def show_drift(stack: str | None, every: bool, *, as_json: bool, as_markdown: bool) -> None:
    chosen = choose_sites(stack, every, needs_state=True)
    visits = visit_all(chosen.sites, find_drift)
    if as_markdown and not as_json:
        show(*_markdown(chosen, visits))
    else:
        chosen.report(visits, "drift", None if as_json else lambda report: list(_lines(report)))
    chosen.finish(visits)
    if any(each.result and each.result.drifted for each in visits):
        raise typer.Exit(DRIFT_OR_FAILED_RUN)


def _summary(report: SiteDrift) -> str:
    found = f"{len(report.drifted)} with drift" if report.drifted else "no drift"
    return f"{counted(report.checked, 'object')} checked, {found}."


def _verdict(drift: ObjectDrift) -> str:
    if drift.state == "stray":
        return f"is a stray: it bears the mark of {drift.managed_by}, which does not put it on this server"
    if drift.state == "foreign":
        return f"is managed by the stack {drift.managed_by}"
    return f"differs ({LEGEND})" if drift.fields else f"is {drift.state}"


def _lines(report: SiteDrift) -> Iterator[Text | str]:
    for drift in report.drifted:
        yield plain(f"{drift.kind} {drift.key} {_verdict(drift)}", "yellow")
        for field in drift.fields:
            yield f"  {field.field}"
            yield from (plain(f"    {line}", _DIFF_STYLES.get(line[0], "dim")) for line in field.diff)
    yield from (f"job {key} is on hold: {reason}" for key, reason in report.holds.items())
    if any(drift.state == "stray" for drift in report.drifted):
        yield _STRAY_ADVICE
    if report.unmanaged:
        yield f"Nothing manages {counted(len(report.unmanaged), 'job')}:"
        yield from (plain(f"  {name}", "dim") for name in report.unmanaged)
    yield _summary(report)


def _markdown(chosen: Chosen, visits: Sequence[Visited[SiteDrift]]) -> Iterator[str]:
    for stack, error in chosen.unreadable.items():
        yield from (f"### {_code(stack)}", "", f"**Not checked:** {_code(error)}", "")
    for visited in visits:
        yield from (f"### {_code(visited.site.title)}", "")
        if (report := visited.result) is None:
            yield from (f"**Not checked:** {_code(visited.error or '')}", "")
            continue
        yield from (_summary(report), "")
        for drift in report.drifted:
            yield from (f"**{drift.kind.capitalize()} {_code(drift.key)} {_verdict(drift)}**", "")
            if lines := [line for field in drift.fields for line in (f"@@ {field.field} @@", *field.diff)]:
                fence = _fence("\n".join(lines), 3)
                yield from (f"{fence}diff", *lines, fence, "")
        for key, reason in report.holds.items():
            yield from (f"Job {_code(key)} is on hold: {_code(reason)}", "")
        if report.unmanaged:
            yield from (f"Nothing manages {', '.join(map(_code, report.unmanaged))}.", "")


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(ticks) + 1 for ticks in re.findall("`+", text))])


def _code(text: str) -> str:
    text = " ".join(text.split())
    fence, padding = _fence(text, 1), " " if "`" in text else ""
    return f"{fence}{padding}{text}{padding}{fence}"
