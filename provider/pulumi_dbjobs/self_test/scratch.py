"""One check's objects on a server. All of their names start with its prefix, and it touches no others."""

import secrets
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from threading import Event
from typing import Any, TypeVar

from ..core.change import fetch
from ..core.drift import changes
from ..core.errors import DbJobsError
from ..core.lifecycle import Lifecycle
from ..core.mark import identity_of
from ..core.operations import LiveJob, Operations, Run, RunFilter
from ..core.platform import Found, Kind, Tracking
from ..core.session import Session
from ..core.specs import Spec, link_to
from ..core.state import State
from ..core.validation import validate
from ..estate.stack import Managed, Site
from ..estate.visit import Visit
from ..stackfiles.entries import JOBS
from ..stackfiles.variables import Scope, reveal

T = TypeVar("T")

Files = Mapping[str, Mapping[str, Mapping[str, Any]]]
"""A job file's content, each entry after those that it uses. It may hold `${var.prefix}` and `${secret.password}`."""

PREFIX = "dbjobs_test_"
PATIENCE_SECONDS = 150
POLL_SECONDS = 0.5
_CLEAN_UP_ROUNDS = 3


class Interrupted(Exception):
    """Raised between two calls and never within one, so that no write is cut short."""


class Scratch:
    def __init__(self, site: Site, session: Session, interrupt: Event) -> None:
        self.server: Any = site.server
        self.prefix = f"{PREFIX}{secrets.token_hex(3)}_"
        self.password = f"Aa1-{secrets.token_hex(12)}"
        self.notes: list[str] = []
        """For the report: whatever else the server said that is worth knowing."""
        self._site = replace(site, objects=[])
        self._session = session
        self._interrupt = interrupt
        self._objects: dict[str, Managed] = {}
        self._removals: dict[str, Callable[[], object]] = {}

    def deploy(self, files: Files) -> None:
        """As `pulumi up` and then `refresh` would, which has to find no drift. What `files` lacks is deleted."""
        declared = []
        for link, wanted in self._declared(files):
            self._stop_if_interrupted()
            declared.append(link)
            self._write(link, wanted)
        for link in declared:
            if drifted := self.drift(link):
                raise DbJobsError(f"{link} reads back with another {', '.join(drifted)}")
        for link in [link for link in reversed(self._objects) if link not in declared]:
            self._stop_if_interrupted()
            self._lifecycle().delete(self._deployed(link))
            if self._namesake(self._objects[link]):
                raise DbJobsError(f"{link} is still there after it was deleted")
            del self._removals[_called(self._objects.pop(link))]

    def drift(self, link: str) -> list[str]:
        """Refreshes an entry, given as `<section>/<key>`. Returns the fields that the server has otherwise."""
        state = self._deployed(link)
        if (live := self._lifecycle().read(state)) is None:
            raise DbJobsError(f"{link} cannot be found again")
        self._objects[link].deployed = live
        drifted = changes(state, live)
        if drifted:
            differing = [key for key in live.fields if live.fields[key] != state.fields.get(key)]
            self.notes += [f"{link}: {key} was {state.fields.get(key)!r}, is {live.fields[key]!r}" for key in differing]
        return drifted

    def send(self, work: Callable[[Any], T]) -> T:
        """Calls `work` once, with the platform's client."""
        self._stop_if_interrupted()
        try:
            return self._session.attempt(work)
        finally:
            self._session.change(lambda _: None)  # Forgets what it has read.

    def visit(self, key: str, work: Callable[[Visit, Managed], T]) -> T:
        """Calls `work` once, as a command would for the job with this key."""
        site = replace(self._site, objects=list(self._objects.values()))
        return self.send(lambda client: work(Visit(site, client), self._objects[link_to(JOBS, key)]))

    def operate(self, key: str, work: Callable[[Operations[Any, Any], LiveJob[Any, Any]], T]) -> T:
        return self.visit(key, lambda at, job: work(at.operations, at.own_job(job)))

    def history(self, key: str) -> list[Run]:
        return self.operate(key, lambda operations, job: operations.history([job], RunFilter())[0])

    def run(self, key: str, step: str | None = None) -> Run:
        """As `dbjobs run --wait`."""
        limit = timedelta(seconds=PATIENCE_SECONDS)
        started = self.operate(key, lambda operations, job: operations.start(job, step, limit))

        def ended() -> Run | None:
            run = self.operate(key, lambda operations, job: operations.progress(job, started.ticket))
            return None if run.outcome == "running" else run

        return started.finished or self.wait(f"the run of {key} to end", ended)

    def stop(self, key: str) -> None:
        """Stops whatever runs the job has, and waits until they have ended."""
        if runs := self.running(key):
            self.operate(key, lambda operations, job: operations.stop(job, runs))
            self.wait(f"the run of {key} to stop", lambda: not self.running(key))

    def running(self, key: str) -> list[Run]:
        return list(self.operate(key, lambda operations, job: operations.running(job)))

    def purge(self, key: str) -> None:
        tomorrow = datetime.now(UTC) + timedelta(days=1)
        self.operate(key, lambda operations, job: operations.purge(job, tomorrow))

    def poll(self, look: Callable[[], T | None], seconds: float) -> T | None:
        """Returns the first answer that is not empty, or None once the time is up."""
        deadline = time.monotonic() + seconds
        while not (answer := look()):
            if time.monotonic() >= deadline:
                return None
            self._interrupt.wait(POLL_SECONDS)
            self._stop_if_interrupted()
        return answer

    def wait(self, what: str, look: Callable[[], T | None]) -> T:
        if (answer := self.poll(look, PATIENCE_SECONDS)) is None:
            raise DbJobsError(f"waited {PATIENCE_SECONDS} seconds in vain for {what}")
        return answer

    def remove_later(self, what: str, remove: Callable[[Any], object]) -> None:
        """Call it before making something by hand. `remove` takes a client, and may find nothing to remove."""
        self._removals[what] = partial(self._session.change, remove)

    def clean_up(self) -> list[str]:
        """Returns what is left, each with the reason."""
        self._interrupt = Event()
        left: list[str] = []
        # One may be in use by another, or begin a run between our stopping and our deleting it.
        for _ in range(_CLEAN_UP_ROUNDS):
            left = []
            for what, remove in reversed(list(self._removals.items())):
                try:
                    remove()
                    del self._removals[what]
                except DbJobsError as error:
                    left.append(f"{what}: {error}")
        return left

    def _declared(self, files: Files) -> Iterator[tuple[str, State]]:
        site, scope = self._site, Scope({"prefix": self.prefix}, ["password"])
        specs: dict[str, Spec] = {}
        links: dict[str, Any] = {}

        def look_up(section: str, key: str) -> Spec:
            if (used := self._objects.get(link := link_to(section, key))) and used.kind.tracking is Tracking.ID:
                links[link] = self._deployed(link).tracked.ids[0]
            return specs[link]

        for section, entries in files.items():
            kind = site.platform.section(section)
            assert kind and not kind.is_scheduler, f"{section} cannot hold scratch objects"
            for key, values in entries.items():
                links.clear()
                own = {"key": key, "name": self.prefix + values.get("name", key)}
                spec = validate(kind.spec, scope.substitute(dict(values)) | own, look_up)
                specs[link := link_to(section, key)] = spec
                if isinstance(kind, Kind):
                    defined = kind.define(spec, site.server, site.managed_by).fields()
                    fields, used = reveal(defined, {"password": self.password})
                    state = State(
                        kind.name, site.server.address, site.managed_by, identity_of(self.prefix, link), fields
                    )
                    hidden = (*used, *kind.secrets_in(fields))
                    yield link, replace(state, adopt=spec.adopt, links=dict(links), secrets=hidden)

    def _write(self, link: str, wanted: State) -> None:
        key, kind = link.partition("/")[2], self._site.platform.kind(wanted.kind)
        managed = self._objects.pop(link, None) or Managed(key, key, kind, wanted, None)
        self._objects[link], deployed = managed, managed.deployed
        assert kind.can_rename or managed.wanted.name == wanted.name, f"{link} cannot be renamed; use a new key"
        # Before the write, which may fail after it has made something. Each comes after those that it uses.
        attempt = replace(managed, declared=wanted, deployed=None)
        self._removals.pop(_called(attempt), None)
        self._removals[_called(attempt)] = partial(self._remove, attempt, managed)
        if deployed is None:
            managed.deployed = self._lifecycle().create(wanted)
        elif changes(deployed, wanted) or deployed.links != wanted.links:
            managed.deployed = self._lifecycle().update(deployed, wanted)
        managed.declared = wanted

    def _remove(self, named: Managed, managed: Managed) -> None:
        """Goes by the name in the end, since a failed write leaves no state, and a check may have spoiled the mark."""
        if managed.kind.section == JOBS and managed.deployed and self._namesake(named):
            with suppress(DbJobsError):
                self.stop(managed.key)
                if self.history(managed.key):
                    self.purge(managed.key)
        if managed.deployed:
            with suppress(DbJobsError):
                self._lifecycle().delete(managed.deployed)
        if found := self._namesake(named):
            expected = managed.wanted.expected(managed.kind)
            reason = self._session.change(lambda client: managed.kind.remove(client, found, expected))
            if self._namesake(named):
                raise DbJobsError(reason or "it is still there after it was deleted")

    def _namesake(self, managed: Managed) -> Found[Any] | None:
        state = managed.wanted
        return self._session.run(lambda client: fetch(managed.kind, client, state).by_name(state.name))

    def _deployed(self, link: str) -> State:
        state = self._objects[link].deployed
        assert state
        return state

    def _lifecycle(self) -> Lifecycle:
        return Lifecycle(self._session, lambda state, message: self.notes.append(f"{state.name} {message}"))

    def _stop_if_interrupted(self) -> None:
        if self._interrupt.is_set():
            raise Interrupted


def _called(managed: Managed) -> str:
    return f"the {managed.kind.noun} {managed.wanted.name}"
