"""Calls the provider as Pulumi would, without Pulumi, for cases that are about a server and not about the engine."""

import io
import json
import sys
from contextlib import ExitStack, contextmanager, redirect_stderr
from types import SimpleNamespace
from unittest import mock
from uuid import uuid4

from pulumi_dbjobs.core.platform import Kind, Tracking
from pulumi_dbjobs.core.state import State
from pulumi_dbjobs.core.stored import StackState, Stored
from pulumi_dbjobs.engine.provider import Provider
from pulumi_dbjobs.stackfiles.plan import plan_from_files
from pulumi_dbjobs.stackfiles.project import Project
from pulumi_dbjobs.stackfiles.states import state_of
from tests.support.commands import dbjobs
from tests.support.files import StackFiles


class InProcessStack(StackFiles):
    def __init__(self, files, backend, name="dev"):
        super().__init__(files, backend, name)
        self.resources = {}
        self.messages = ""
        self._settings = backend.settings
        self._replaced = []
        """Still to be deleted. Pulumi too keeps these until that succeeds."""

    def up(self):
        """Returns what it did, such as {"load": "update"}."""
        done, declared = {}, []
        with self._provider() as (provider, plan):
            kinds = [each for each in plan.declarations if isinstance(each.declarable, Kind)]
            for each in kinds:
                _, old = self.resources.get((each.entry.section, each.entry.key), (None, {}))
                provider.check(old, self._inputs(plan, each, linked=False))
            for each in kinds:
                place, inputs = (each.entry.section, each.entry.key), self._inputs(plan, each)
                declared.append(place)
                if place not in self.resources:
                    created = provider.create(inputs)
                    self.resources[place], done[each.entry.key] = (created.id, as_stored(created.outs)), "create"
                elif (diff := provider.diff(*self.resources[place], inputs)).replaces:
                    created = provider.create(inputs)
                    self._replaced.append(self.resources[place])
                    self.resources[place], done[each.entry.key] = (created.id, as_stored(created.outs)), "replace"
                elif diff.changes:
                    outputs = as_stored(provider.update(*self.resources[place], inputs).outs)
                    self.resources[place], done[each.entry.key] = (self.resources[place][0], outputs), "update"
            while self._replaced:
                provider.delete(*self._replaced[-1])
                self._replaced.pop()
            for place in [place for place in reversed(self.resources) if place not in declared]:
                provider.delete(*self.resources[place])
                del self.resources[place]
                done[place[1]] = "delete"
        return {key: action for key, action in done.items() if key not in self.backend.section_keys()}

    def refresh(self):
        """Returns the provider's notices."""
        with self._provider() as (provider, _):
            for place, resource in list(self.resources.items()):
                read = provider.read(*resource)
                self.resources[place] = read.id, as_stored(read.outs)
                if not read.id:
                    del self.resources[place]
        return self.messages

    def dbjobs(self, *arguments, status=0, answer=None):
        with self.as_pulumis_state():
            return dbjobs(
                *arguments, *(() if "--all" in arguments else ("-s", self.name)), status=status, answer=answer
            )

    @contextmanager
    def as_pulumis_state(self):
        """Lets the commands read this stack's resources where they would ask Pulumi."""
        with state_from(self), mock.patch.dict("os.environ", self.backend.environment):
            yield

    def stack_state(self):
        def stored(key, id_, outputs):
            return Stored(key, id_, "main", self._settings, State.load(outputs), State.load(outputs))

        current = [stored(key, *resource) for (_, key), resource in self.resources.items()]
        return StackState(current, [stored("", *resource) for resource in self._replaced])

    def destroy(self):
        self.declare({})
        return self.up()

    def assert_settled(self):
        assert self.refresh() == ""
        assert self.up() == {}

    def _inputs(self, plan, declaration, linked=True):
        links = {
            use.link: self.resources[use.entry.section, use.entry.key][0]
            for use in declaration.uses
            if linked and isinstance(use.declarable, Kind) and use.declarable.tracking is Tracking.ID
        }
        return as_stored(state_of(declaration, plan, links).inputs())

    @contextmanager
    def _provider(self):
        plan = plan_from_files(Project.around(self.files.folder), self.name)
        (server,) = plan.config.servers.values()
        self._settings = server_settings(server)
        provider, messages = start_provider(self._settings, self.files, uuid4()), io.StringIO()
        try:
            with self.as_pulumis_state(), redirect_stderr(messages):
                yield provider, plan
        finally:
            self.messages = messages.getvalue()
            stop_provider(provider)


@contextmanager
def state_from(*stacks):
    """Stands in for `pulumi stack export`."""

    def read_state(_folder, name):
        return next((stack.stack_state() for stack in stacks if stack.name == name), StackState())

    with ExitStack() as patches:
        for module in ("estate.stack", "importing.server", "engine.provider"):
            patches.enter_context(mock.patch(f"pulumi_dbjobs.{module}.read_state", read_state))
        yield


def server_settings(entry):
    return as_stored({"platform": entry.platform.name, **entry.spec.settings()})


def start_provider(settings, files, operation):
    provider = Provider()
    with (
        mock.patch.object(sys, "tracebacklimit", None, create=True),
        mock.patch.object(sys, "argv", ["provider", str(operation)]),
        mock.patch.dict("os.environ", PULUMI_HOME=str(files.folder.parent / "home")),
    ):
        provider.configure(SimpleNamespace(config=SimpleNamespace(require=lambda _: settings)))
    return provider


def stop_provider(provider):
    provider._lifecycle.servers.close()
    provider._board.close()


def as_stored(value):
    """As it comes back from Pulumi: numbers are floats, and keys have lost their order."""
    return json.loads(json.dumps(value, sort_keys=True), parse_int=float)
