"""A server's unmanaged jobs, and what they use, as entries that are yet to be checked."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from ..core.errors import Refused
from ..core.importer import Values, importer_of
from ..core.platform import Found, Kind, Tracking
from ..core.validation import Invalid, explain
from ..estate.stack import Managed
from ..estate.visit import Visit
from ..stackfiles.config import StackConfig
from ..stackfiles.entries import JOBS
from .writing import slug


@dataclass(eq=False)
class Draft:
    section: str
    key: str
    found: Found[Any]
    values: Values
    needs: list["Draft"] = field(default_factory=list)


@dataclass
class Report:
    imported: dict[str, str] = field(default_factory=dict)
    """Each job's file, by its name on the server."""
    left_out: dict[str, list[str]] = field(default_factory=dict)
    """What could not be represented, field by field."""
    skipped: dict[str, str] = field(default_factory=dict)
    """Whose they are."""
    secrets: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Drafter:
    def __init__(
        self, visit: Visit, config: StackConfig, taken_keys: set[tuple[str, str]], declared: Sequence[Managed]
    ) -> None:
        self._visit = visit
        self._settings = config.settings
        self._taken_keys = set(taken_keys)
        self._declared = declared
        self._declared_keys = {
            handle: each.key
            for each in reversed(declared)
            if each.declared
            for handle in _handles(each.kind, each.wanted.name, (*each.wanted.tracked.ids, each.wanted.adopted_id))
        }
        self._shared: dict[tuple[str, tuple[str, ...]], Draft] = {}

    def jobs(self, pattern: str, report: Report) -> list[Draft]:
        site, client = self._visit.site, self._visit.client
        catalog = site.job_kind.fetch(client, None)
        importer = importer_of(site.platform)(client, catalog)
        importer.stack = site.managed_by
        fold = site.job_kind.fold
        declared = {fold(each.wanted.name) for each in self._declared if each.kind is site.job_kind}
        drafts = []
        matching = [found for found in self._visit.operations.all_jobs(catalog) if _matches(found.name, pattern)]
        site.job_kind.read_ahead(found for found in matching if not found.mark)
        for found in sorted(matching, key=lambda job: job.name):
            if found.mark:
                report.skipped[found.name] = f"managed by the stack {found.mark.stack}"
            elif fold(found.name) in declared:
                report.skipped[found.name] = "already in this stack's files"
            elif found.name.casefold() != pattern.casefold() and (vendor := importer.vendor(found)):
                report.skipped[found.name] = f"belongs to {vendor}"
            else:
                try:
                    drafts.append(self._job(importer, found))
                except Refused as refusal:
                    report.left_out[found.name] = [explain(refusal)]
                except Invalid as error:
                    report.left_out[found.name] = list(map(explain, error.refusals))
        for name, reason in sorted(importer.unreadable().items()):
            if _matches(name, pattern):
                report.left_out[name] = [explain(reason)]
        report.notes = importer.notes()
        return drafts

    def _job(self, importer: Any, found: Found[Any]) -> Draft:
        needs: list[Draft] = []

        def need(
            section: str, found: Found[Any], values: Values | Callable[[], Values], *, optional: bool = False
        ) -> str:
            kind = self._visit.site.platform.section(section)
            assert isinstance(kind, Kind)
            if key := self._declared_key(kind, found):
                return key
            if optional and (found.mark or self._settings.name_in_files(found.name) is None):
                return ""
            if found.mark:
                raise Refused(f"the stack {found.mark.stack} manages it; give this job its own", section, found.name)
            # Also for one that is drafted already, so that this job too needs all that it does.
            values = values() if callable(values) else values
            if (section, found.ids) not in self._shared:
                by_id = kind.tracking is Tracking.ID
                draft = self._draft(section, found, values, f"id:{found.ids[0]}" if by_id else True)
                self._shared[section, found.ids] = draft
            needs.append(self._shared[section, found.ids])
            return needs[-1].key

        draft = self._draft(JOBS, found, importer.job(found, need), True)
        draft.needs = needs
        return draft

    def _declared_key(self, kind: Kind[Any, Any], found: Found[Any]) -> str | None:
        handles = _handles(kind, found.name, found.ids)
        return next((self._declared_keys[each] for each in handles if each in self._declared_keys), None)

    def _draft(self, section: str, found: Found[Any], values: Values, adopt: bool | str) -> Draft:
        name = self._settings.name_in_files(found.name)
        if name is None:
            pattern = self._settings.name_pattern
            raise Refused(
                f"'{found.name}' does not fit dbjobs:namePattern, {pattern}; import it into another stack", "name"
            )
        base = name if not any(part in name for part in ("@", "::", "${", "<<")) else slug(name)
        key, number = base, 1
        while (section, key) in self._taken_keys:
            number += 1
            key = f"{base}-{number}"
        self._taken_keys.add((section, key))
        return Draft(section, key, found, ({} if key == name else {"name": name}) | {"adopt": adopt} | values)


def _handles(kind: Kind[Any, Any], name: str, ids: Sequence[str | None]) -> list[tuple[str, str, str]]:
    """Two objects that share one of these are the same."""
    by_name = [] if kind.tracking is Tracking.ID else [(kind.name, "name", kind.fold(name))]
    return [(kind.name, "id", each) for each in ids if each] + by_name


def _matches(name: str, pattern: str) -> bool:
    return fnmatchcase(name.casefold(), pattern.casefold()) or name == pattern
