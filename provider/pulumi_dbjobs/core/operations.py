"""What a platform does for the `dbjobs` commands, beyond deploying. It lives in the platform's `operations.py`."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta, tzinfo
from importlib import import_module
from itertools import islice
from typing import Any, ClassVar, Generic, Literal

from ..schedule import Schedule
from .mark import Mark
from .platform import DefinitionT, Expected, Found, Kind, NativeT, Platform

Outcome = Literal["running", "succeeded", "failed", "cancelled", "skipped", "unknown"]


@dataclass(frozen=True)
class Part:
    """A step or a target within a run."""

    name: str
    outcome: Outcome
    duration: timedelta | None = None
    message: str = ""
    output: str = ""


@dataclass(frozen=True)
class Run:
    id: str
    """What `stop` takes."""
    started: datetime | None
    """With a zone. None while the run is only requested."""
    outcome: Outcome
    duration: timedelta | None = None
    message: str = ""
    output: str = ""
    parts: Sequence[Part] = ()
    """While it runs, those that have ended and then the running ones."""


@dataclass(frozen=True)
class RunFilter:
    """Which of a job's runs a command shows. A server may keep millions, so a platform reads no others."""

    since: datetime | None = None
    """With a zone. A run that has not started yet counts as later."""
    only_failed: bool = False
    count: int | None = None
    """Of each job, the newest."""

    def pick(self, newest_first: Iterable[Run]) -> list[Run]:
        recent = (run for run in newest_first if not (self.since and run.started) or run.started >= self.since)
        return list(islice((run for run in recent if not self.only_failed or run.outcome == "failed"), self.count))


@dataclass(frozen=True)
class Activity:
    running: Sequence[Run] = ()
    last: Run | None = None
    """The newest that has ended."""
    halted: Literal["broken", "finished"] | None = None
    """Why the scheduler itself starts it no more. `revive` starts a broken job again."""
    next_run: datetime | None = None
    """The scheduler's own word, where it gives one. With a zone."""
    remark: str = ""
    """Whatever else the scheduler says of its state."""


@dataclass(frozen=True)
class Started:
    ticket: str
    """Whatever `progress` needs to tell this run from earlier ones."""
    note: str = ""
    finished: Run | None = None
    """If starting it was running it."""


@dataclass(frozen=True)
class Finding:
    topic: Literal["driver", "connection", "rights", "scheduler", "clock", "self-test"]
    passed: bool | None
    """None if this login cannot tell."""
    detail: str
    """If it did not pass, with the fix."""


@dataclass(frozen=True)
class LiveJob(Generic[DefinitionT, NativeT]):
    found: Found[NativeT]
    expected: Expected[DefinitionT]
    """From the files, or else the state. Its ids, links and memo are empty if the state could not be read."""
    catalog: Any = field(repr=False)
    shared_memo: Mapping[str, Any] = field(default_factory=dict)
    """What the platform noted of the server's other objects."""


@dataclass(frozen=True)
class Scripted:
    link: str
    """How the `links` of later objects name this one. Their values are that name again, as no id exists yet."""
    kind: Kind[Any, Any]
    expected: Expected[Any]
    mark: Mark


class Operations(ABC, Generic[DefinitionT, NativeT]):
    """Works through one client. Where the platform cannot do a thing, it raises `DbJobsError` and says why.

    Methods that take several jobs answer in the same order, in as few round trips as the platform allows.
    """

    hold_and_running: ClassVar[str] = "Its present run goes on; end it with `dbjobs stop`."
    """What disabling a job does to a run that is under way."""

    def __init__(self, client: Any) -> None:
        self.client = client

    @abstractmethod
    def all_jobs(self, catalog: Any) -> Sequence[Found[NativeT]]:
        """Every job in a full fetch, whoever owns it."""

    @abstractmethod
    def schedules(self, job: LiveJob[DefinitionT, NativeT]) -> Sequence[Schedule]:
        """The enabled schedules that the job has on the server, shared ones included, as far as we can read them."""

    def zone(self, job: LiveJob[DefinitionT, NativeT]) -> tzinfo:
        """The scheduler's clock."""
        zone: tzinfo = self.client.server.zone
        return zone

    def is_primary(self, job: LiveJob[DefinitionT, NativeT]) -> bool | None:
        """Whether this is the replica on which the job does its work. None if it works wherever it is."""
        return None

    @abstractmethod
    def activity(self, jobs: Sequence[LiveJob[DefinitionT, NativeT]]) -> list[Activity]: ...

    def running(self, job: LiveJob[DefinitionT, NativeT]) -> Sequence[Run]:
        """Asked before each delete, so a platform for which the last run is costly to find leaves that out."""
        return self.activity([job])[0].running

    @abstractmethod
    def history(self, jobs: Sequence[LiveJob[DefinitionT, NativeT]], wanted: RunFilter) -> list[list[Run]]:
        """Newest first."""

    def count_ended(self, job: LiveJob[DefinitionT, NativeT], before: datetime) -> int:
        """How many runs `purge` would delete. A platform whose history has no limit counts without reading them."""
        (runs,) = self.history([job], RunFilter())
        return sum(bool(run.started and run.started < before and run.outcome != "running") for run in runs)

    @abstractmethod
    def start(self, job: LiveJob[DefinitionT, NativeT], step: str | None, timeout: timedelta | None) -> Started:
        """Starts one run, and never a second. `timeout` is only for a platform on which this call is the run."""

    @abstractmethod
    def progress(self, job: LiveJob[DefinitionT, NativeT], ticket: str) -> Run:
        """The run that `start` asked for, and never an earlier one. It is `running` from the request on."""

    @abstractmethod
    def stop(self, job: LiveJob[DefinitionT, NativeT], runs: Sequence[Run], /) -> None:
        """Stops these of the job's running runs, which may be none."""

    @abstractmethod
    def purge(self, job: LiveJob[DefinitionT, NativeT], before: datetime) -> None:
        """Deletes the ended runs of this job, and of no other, that started before that time."""

    @abstractmethod
    def switch(self, job: LiveJob[DefinitionT, NativeT], mark: Mark, *, enabled: bool) -> None:
        """Sets the mark and the job's switch, and nothing else, whatever has drifted. It starts no catch-up run."""

    def revive(self, job: LiveJob[DefinitionT, NativeT], mark: Mark) -> bool:
        """Enables a job that the scheduler gave up as broken, and sets its mark. False for any other job."""
        return False

    @abstractmethod
    def diagnose(self) -> list[Finding]:
        """The rights, the scheduler and the clock."""

    @classmethod
    @abstractmethod
    def scratch_job(cls, server: Any) -> dict[str, dict[str, dict[str, Any]]]:
        """A job file's content for the self-test: one harmless job, after whatever it refers to."""

    @classmethod
    @abstractmethod
    def script(cls, server: Any, objects: Sequence[Scripted]) -> str:
        """What deploying would send to an empty server, from the code that deploys. Needs no driver."""


def operations_of(platform: Platform) -> type[Operations[Any, Any]]:
    operations: type[Operations[Any, Any]] = import_module(f"pulumi_dbjobs.{platform.name}.operations").OPERATIONS
    return operations
