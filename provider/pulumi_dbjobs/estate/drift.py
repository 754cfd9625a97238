"""The files against one server."""

import re
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from ..core.compare import Difference, compare
from ..core.data import mentions
from ..core.drift import MARK_DRIFT, observe
from ..core.line_diff import line_diff
from ..core.masking import MASK, mask
from ..core.platform import Found
from .holds import reasons_of
from .stack import Managed
from .strays import find_strays
from .visit import Visit


@dataclass(frozen=True)
class FieldDrift:
    field: str
    diff: list[str]
    """Lines that start with `-` are the files', with `+` the server's, and with a space both's."""


@dataclass(frozen=True)
class ObjectDrift:
    kind: str
    key: str
    name: str
    state: Literal["changed", "missing", "not deployed", "no longer declared", "yet to be moved", "foreign", "stray"]
    fields: list[FieldDrift] = field(default_factory=list)
    managed_by: str | None = None
    """For a stray or a foreign object, the stack that its mark names."""


@dataclass
class SiteDrift:
    drifted: list[ObjectDrift] = field(default_factory=list)
    holds: dict[str, str] = field(default_factory=dict)
    unmanaged: list[str] = field(default_factory=list)
    checked: int = 0


def find_drift(visit: Visit) -> SiteDrift:
    site, report, ours = visit.site, SiteDrift(), set[str]()
    kinds = {each.kind.name: each.kind for each in site.objects} | {site.job_kind.name: site.job_kind}
    catalogs = {name: kind.fetch(visit.client, None) for name, kind in kinds.items()}
    pairs = [(each, visit.find(each, catalogs[each.kind.name])) for each in site.objects]
    site.job_kind.read_ahead(found for each, found in pairs if found and each.kind is site.job_kind)
    jobs = catalogs[site.job_kind.name]
    strays = {site.job_kind.fold(stray.key): stray for stray in find_strays(visit, jobs)}
    for each, found in pairs:
        if found and each.kind is site.job_kind:
            ours.update(found.ids)
        if stack := visit.other_manager(each, catalogs[each.kind.name], found):
            is_stray = each.kind.is_job and strays.pop(each.kind.fold(each.wanted.name), None) is not None
            drift: ObjectDrift | None = ObjectDrift(
                each.kind.noun, each.label, each.wanted.name, "stray" if is_stray else "foreign", managed_by=stack
            )
        else:
            drift = _drift_of(each, found)
            if found and found.mark and (reasons := reasons_of(found.mark.holds)) is not None:
                report.holds[each.label] = reasons
        if drift:
            report.drifted.append(replace(drift, name=mask(drift.name, each.secrets)))
        report.checked += 1
    for stray in strays.values():
        name = mask(stray.key, site.secrets)
        report.drifted.append(ObjectDrift(stray.kind.noun, name, name, "stray", managed_by=stray.stray_of))
    report.unmanaged = [
        job.name for job in visit.operations.all_jobs(jobs) if not job.mark and ours.isdisjoint(job.ids)
    ]
    report.unmanaged.sort()
    return report


def _drift_of(each: Managed, found: Found[Any] | None) -> ObjectDrift | None:
    wanted = each.wanted
    drift = ObjectDrift(each.kind.noun, each.label, wanted.name, "changed")
    if each.declared is None:
        return replace(drift, state="yet to be moved" if each.moves else "no longer declared") if found else None
    if each.deployed is None:
        return replace(drift, state="not deployed")
    if found is None:
        return replace(drift, state="missing")
    live = observe(each.kind, found, wanted).taking_ignored_from(wanted.fields)
    differences = list(compare(wanted.fields, live.fields))
    if live.managed_by != wanted.managed_by:
        differences.append(Difference(MARK_DRIFT, wanted.managed_by, live.managed_by))
    # The server never tells these, so only the last deployment can.
    for key in each.kind.secret_fields:
        if wanted.fields.get(key) != each.deployed.fields.get(key):
            differences.append(Difference(key, MASK, MASK))
    if wanted.in_python and wanted.in_python != wanted.digest():
        differences.append(Difference("found by `pulumi refresh`", None, "`pulumi preview --diff` shows the change"))
    # What another stack or an interrupted `up` wrote may hold secrets that we do not know.
    mark = found.mark
    foreign = mark is not None and (mark.stack != wanted.managed_by or (mark.secret and not each.deployed.secrets))
    # Nor can we tell where a secret that the files no longer use has got to, or what it has become.
    dropped = [secret for secret in each.deployed.secrets if secret not in wanted.secrets]
    unsafe = {key for key, value in each.deployed.fields.items() if any(mentions(value, old) for old in dropped)}
    fields = []
    for path, ours, theirs in differences:
        hidden = (foreign and path != MARK_DRIFT) or re.split(r"[.\[]", path)[0] in unsafe
        fields.append(FieldDrift(mask(path, each.secrets), line_diff(ours, theirs, each.secrets, hide=hidden)))
    return replace(drift, fields=fields) if fields else None
