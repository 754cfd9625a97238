"""Checks that a server is fit to deploy to."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from threading import Event
from typing import Any

from ..core.errors import DbJobsError, NoDriver
from ..core.masking import mask
from ..core.operations import Finding, operations_of
from ..core.session import Session
from ..self_test.contract import SelfTest, self_test_of
from ..self_test.report import report_of
from ..self_test.runner import Result, basic_trial, make_check
from .stack import Site
from .visit import session_for

_PASSED = {"passed": True, "differs": True, "skipped": None}


@dataclass(frozen=True)
class Examination:
    findings: list[Finding]
    report: dict[str, Any] = field(default_factory=dict)
    """Of a full self-test."""


def examine(site: Site, interrupt: Event, *, self_test: bool) -> Examination:
    with session_for(site) as session:
        findings = _diagnosis(site, session)
        if self_test and _is_connected(findings):
            findings.append(_finding(make_check(basic_trial(site), site, session, interrupt)))
    return Examination(findings)


def examine_fully(site: Site, interrupt: Event, announce: Callable[[str], None]) -> Examination:
    self_test = self_test_of(site.platform)
    version, private, results = "", list[str](), []
    with session_for(site) as session:
        findings = _diagnosis(site, session)
        if _is_connected(findings):
            try:
                version, private = session.run(lambda client: _about(site, self_test, client))
            except DbJobsError as error:
                findings.append(Finding("self-test", False, f"cannot begin: {mask(str(error), site.secrets)}"))
            else:
                for check in (basic_trial(site), *self_test.checks):
                    announce(check.title)
                    results.append(make_check(check, site, session, interrupt))
    # Until the server has told us which names to hide, none of its messages can be shared.
    shared = findings if results else [replace(each, detail="") for each in findings]
    return Examination([*findings, *map(_finding, results)], report_of(site, version, shared, results, private))


def _about(site: Site, self_test: SelfTest, client: Any) -> tuple[str, list[str]]:
    jobs = operations_of(site.platform)(client).all_jobs(site.job_kind.fetch(client, None))
    return self_test.version(client), [*self_test.private_names(client), *(job.name for job in jobs)]


def _diagnosis(site: Site, session: Session) -> list[Finding]:
    try:
        session.attempt(lambda _: None)
    except DbJobsError as error:
        findings = [Finding("driver" if isinstance(error, NoDriver) else "connection", False, str(error))]
    else:
        findings = [
            Finding("driver", True, "loaded"),
            Finding("connection", True, f"signed in to {site.server.address}"),
        ]
        try:
            findings += session.run(lambda client: operations_of(site.platform)(client).diagnose())
        except DbJobsError as error:
            findings.append(Finding("rights", False, str(error)))
    # A program may give a host or a user as a secret.
    return [replace(each, detail=mask(each.detail, site.secrets)) for each in findings]


def _is_connected(findings: list[Finding]) -> bool:
    return bool(findings[0].passed)


def _finding(result: Result) -> Finding:
    said = {"interrupted": "interrupted", "skipped": f"skipped: {result.detail}"}.get(result.verdict, result.detail)
    if result.assumed is not None and result.verdict in ("failed", "differs"):
        said = f"{said.rstrip('.')}. We assume: {result.assumed}"
        said += ", but the code suits this too" if result.verdict == "differs" else ""
    text = f"{result.title}{'' if result.title.endswith('?') else ':'} {said}" if said else result.title
    text += "".join(f". Remove by hand {each.rstrip('.')}" for each in result.left)
    return Finding("self-test", False if result.is_fault else _PASSED[result.verdict], text)
