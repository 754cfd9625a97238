"""Elastic jobs as job files. Credentials are only named, as their passwords cannot be read."""

from contextlib import suppress
from dataclasses import replace
from datetime import UTC, timedelta
from functools import cached_property

from ..core.errors import Refused
from ..core.importer import Importer, Need, Values
from ..core.platform import Fields, Found
from ..schedule.intervals import duration_text
from ..schedule.rules import ORIGIN
from .agent_job import AgentJob
from .group_kind import GroupKind
from .job_kind import fetch_all_steps
from .limits import NOT_IN_JOB, checked_name
from .schedules import from_timing
from .specs import TargetGroup
from .timing import Timing
from .wire import read_members


class ElasticImporter(Importer[AgentJob]):
    def job(self, job: Found[AgentJob], need: Need) -> Values:
        checked_name(job.name, NOT_IN_JOB, "name")
        if job.name != job.name.strip():
            raise Refused("job files cannot say the blanks around it; rename it in T-SQL", "name")
        live = job.native
        values: Values = {"description": live.description} if live.description else {}
        if live.timing != Timing():
            values |= {"schedule": _schedule(live)} | ({} if live.enabled else {"enabled": False})
        steps = [
            _as_written(step.model_dump(by_alias=True, exclude_defaults=True))
            | {"targets": self._targets(step.targets, need)}
            for step in live.steps
        ]
        return values | {"steps": steps}

    def _targets(self, name: str, need: Need) -> str | Values:
        if group := self._free_groups.get(name.casefold()):
            # A name that does not fit the stack's pattern can still be referred to.
            with suppress(Refused):
                return need("targetGroups", group, _group(group))
        return {"name": name}

    @cached_property
    def _free_groups(self) -> dict[str, Found[Fields]]:
        """A group has no mark, but one that a managed job uses may be that stack's."""
        managed = [job for job in self.catalog.everything() if job.mark]
        taken = {step.targets.casefold() for step in fetch_all_steps(managed)}
        groups = GroupKind("TargetGroup", "targetGroups", TargetGroup).fetch(self.client, None).everything()
        return {group.name.casefold(): group for group in groups if group.name.casefold() not in taken}


def _group(group: Found[Fields]) -> Values:
    values: Values = {"include": []}
    for member in read_members(group.native):
        target = _as_written(member.model_dump(by_alias=True, exclude_defaults=True, exclude={"excluded"}))
        values.setdefault("exclude" if member.excluded else "include", []).append(target)
    return values


def _schedule(job: AgentJob) -> Values:
    timing = job.timing
    if timing.start.year < ORIGIN.year:
        timing = replace(
            timing, start=timing.next_run(job.seen_at) or timing.next_run(ORIGIN.replace(tzinfo=UTC)) or timing.start
        )
    try:
        return from_timing(timing).fields()
    except Refused as refusal:
        raise Refused(str(refusal), "schedule") from None


def _as_written(definition: Values) -> Values:
    values: Values = {}
    for key, value in definition.items():
        if key.endswith("Seconds"):
            values[key.removesuffix("Seconds")] = duration_text(timedelta(seconds=value))
        elif key == "credential":
            values[key] = {"name": value}
        else:
            values[key] = _as_written(value) if key == "output" else value
    return values


IMPORTER = ElasticImporter
