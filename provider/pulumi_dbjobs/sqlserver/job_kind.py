"""An Agent job's place in the life cycle."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from ..core.errors import DbJobsError, Refused
from ..core.mark import Mark
from ..core.platform import Expected, Fields, Found, Kind, Tracked, Wanted
from ..core.validation import Invalid
from . import statements
from .batch import Batch
from .catalog import JobRows, Jobs
from .client import Client, ServerError
from .define import define_job
from .limits import job_refusals
from .observe import observe_job, shared_schedules_off
from .predecessors import find_predecessors
from .server import Server
from .specs import Job, JobDefinition
from .step_statements import disturbs_a_run
from .tokens import token_faults

_NAME_TAKEN = 14261


class JobKind(Kind[JobDefinition, JobRows]):
    definition = JobDefinition

    def define(self, spec: Job, server: Server, stack: str) -> JobDefinition:
        return define_job(spec, server)

    def warnings(self, fields: Fields, server: Server) -> Iterator[Refused]:
        for index, step in enumerate(steps if isinstance(steps := fields.get("steps"), list) else ()):
            texts = [step.get(key) for key in ("sql", "outputFile")] if isinstance(step, dict) else []
            faults = (
                fault for text in texts if isinstance(text, str) for fault in token_faults(text, server.likely_hosting)
            )
            yield from (Refused(fault, "steps", index) for fault in islice(faults, 1))

    def fetch(self, client: Client, wanted: Wanted | None) -> Jobs:
        return Jobs(client, wanted)

    def observe(self, found: Found[JobRows], expected: Expected[JobDefinition]) -> JobDefinition:
        return observe_job(found.native, expected)

    def write(
        self,
        client: Client,
        catalog: Jobs,
        existing: Found[JobRows] | None,
        desired: Expected[JobDefinition],
        mark: Mark | None,
    ) -> Tracked:
        job = desired.definition
        catalog.facts.check(client.server)
        if refusals := list(job_refusals(job, catalog.facts.hosting)):
            raise Invalid(refusals)
        owner = job.owner or desired.tracked.memo.get("owner")
        rows = existing.native if existing else None
        predecessors = find_predecessors(client, catalog.facts, job, rows, owner)
        batch, adopted = statements.write_job(catalog, rows, desired, owner, mark, predecessors)
        (written,) = client.run(batch)
        memo: dict[str, Any] = {"schedules": adopted, "owner": None if job.owner else written["owner"]}
        return Tracked(
            desired.tracked.token,
            (str(written["job_id"]).upper(),),
            {key: value for key, value in memo.items() if value},
        )

    def ends_a_run(self, catalog: Jobs, existing: Found[JobRows], desired: Expected[JobDefinition]) -> bool:
        return disturbs_a_run(existing.native, desired.definition)

    def shared_schedules_off(self, found: Found[JobRows], expected: Expected[JobDefinition]) -> set[str]:
        return shared_schedules_off(found.native, expected)

    def set_mark(self, client: Client, existing: Found[JobRows], mark: Mark) -> None:
        client.run(statements.set_mark(existing.native, mark))

    def remove(self, client: Client, existing: Found[JobRows], last: Expected[JobDefinition]) -> None:
        client.run(statements.remove_job(existing.native, last))

    def confirm_gone(self, client: Client, catalog: Jobs, last: Expected[JobDefinition]) -> None:
        if catalog.facts.sysadmin or catalog.by_name(last.definition.name):
            return
        # Another login's job is invisible, but its name is still taken. The attempt is always rolled back.
        probe = Batch(commit=False)
        probe.call("sp_add_job", job_name=last.definition.name, enabled=False)
        try:
            client.run(probe)
        except ServerError as error:
            if error.number != _NAME_TAKEN:
                raise
            raise DbJobsError(
                f"it belongs to another login, so {catalog.facts.login} cannot see it. "
                "Have a sysadmin give it back, or deploy as its owner."
            ) from None
