"""Changes a job's steps, one request each.

A step whose credential was made in T-SQL cannot be written back once it is gone. So whatever Azure may refuse is tried
before any step changes, and steps are deleted last.
"""

from difflib import SequenceMatcher

from ..core.errors import DbJobsError
from ..core.mark import new_token
from .client import Client, check_addressable
from .specs import JobDefinition, StepDefinition
from .wire import step_body


class StepWriter:
    def __init__(self, client: Client, job: JobDefinition, live: list[StepDefinition]) -> None:
        """`live` is spelled as `job` is."""
        self._client, self._job, self._live = client, job, live
        wanted = {step.name: step for step in job.steps}
        self._order = [step.name for step in live]
        in_place = _in_order([step.name for step in live if step == wanted.get(step.name)], list(wanted))
        self._to_put = [step for step in job.steps if step.name not in in_place]
        self._to_delete = [name for name in self._order if name not in wanted]
        self._to_remake = {step.name for step in live if _loses_a_credential(step, wanted.get(step.name, step))}
        self._writes = 0

    def check(self) -> None:
        """Changes nothing."""
        if not self._live:
            return
        for name in self._to_delete:
            check_addressable(name)
        in_use = {step.targets.casefold() for step in self._live}
        for group in dict.fromkeys(step.targets for step in self._to_put):
            if group.casefold() not in in_use and not self._client.get("job_target_groups", group):
                raise DbJobsError(f"the agent has no target group '{group}'. Declare it under `targetGroups`.")
        if self._to_delete or self._trials():
            self._client.check_delete("job_steps", self._job.name, _scratch_name())

    def write(self) -> int:
        """The job is disabled meanwhile. Returns the number of writes, each of which makes a new version of it."""
        for step in self._trials():
            trial = step.model_copy(update={"name": _scratch_name(), "sql": "SELECT 1"})
            self._put(trial, after=self._order[-1])
            self._delete(trial.name)
        names = [step.name for step in self._job.steps]
        before = dict(zip(names[1:], names, strict=False))
        for step in self._to_put:
            if step.name in self._to_remake:
                self._delete(step.name)
            self._put(step, after=before.get(step.name))
        for name in self._to_delete:
            self._delete(name)
        return self._writes

    def _trials(self) -> list[StepDefinition]:
        """A step for each set of credentials. The first write is its own trial, unless a delete precedes it."""
        trials = {step.credentials: step for step in self._to_put} if self._live else {}
        if trials and (first := self._to_put[0]).name not in self._to_remake:
            del trials[first.credentials]
        return list(trials.values())

    def _put(self, step: StepDefinition, after: str | None) -> None:
        self._order = [name for name in self._order if name != step.name]
        index = self._order.index(after) + 1 if after else 0
        self._order.insert(index, step.name)
        body = step_body(step, index + 1, self._client.server.agent)
        self._client.put("job_steps", self._job.name, step.name, properties=body)
        self._writes += 1

    def _delete(self, name: str) -> None:
        self._client.delete("job_steps", self._job.name, name)
        self._order.remove(name)
        self._writes += 1


def _in_order(names: list[str], wanted: list[str]) -> set[str]:
    """Those that can stay where they are."""
    blocks = SequenceMatcher(None, names, wanted, autojunk=False).get_matching_blocks()
    return {name for block in blocks for name in names[block.a : block.a + block.size]}


def _loses_a_credential(live: StepDefinition, wanted: StepDefinition) -> bool:
    """An update keeps a credential that it leaves out, so such a step has to be made anew."""
    return any(old and not new for old, new in zip(live.credentials, wanted.credentials, strict=True))


def _scratch_name() -> str:
    return f"dbjobs-check-{new_token()}"
