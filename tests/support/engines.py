"""Two engines with one interface: a quick model of Pulumi's, and the real CLI to check the model against."""

import io
import json
from contextlib import closing, contextmanager, nullcontext, redirect_stderr
from copy import deepcopy
from dataclasses import dataclass
from unittest import mock
from uuid import uuid4

from pulumi_dbjobs.core.errors import DbJobsError
from pulumi_dbjobs.core.noticeboard import Noticeboard
from pulumi_dbjobs.core.platform import Kind, Tracking
from pulumi_dbjobs.core.roster import need_of
from pulumi_dbjobs.core.state import State
from pulumi_dbjobs.core.stored import StackState, Stored
from pulumi_dbjobs.stackfiles.plan import plan_from_files
from pulumi_dbjobs.stackfiles.project import Project
from pulumi_dbjobs.stackfiles.states import state_of
from tests.support.commands import dbjobs
from tests.support.files import StackFiles
from tests.support.in_process import as_stored, server_settings, start_provider, state_from, stop_provider
from tests.support.pulumi_stack import PulumiStack

# Each resource waits for the one before, so that an `up` fails at the same place in both engines.
IN_FILE_ORDER = """
import pulumi
from pulumi_dbjobs import program

register, made = program.register, []


def after_the_last(platform, kind, name, inputs, opts):
    opts = pulumi.ResourceOptions.merge(opts, pulumi.ResourceOptions(depends_on=made[-1:]))
    made.append(register(platform, kind, name, inputs, opts))
    return made[-1]


program.register = after_the_last
program.deploy()
"""


@dataclass(frozen=True)
class Result:
    ok: bool
    output: str


@dataclass(eq=False)
class Entry:
    """A server's provider resource. A new address replaces it, and the old one stays for the resources that have it."""

    key: str
    address: str
    settings: dict


@dataclass(eq=False)
class Resource:
    kind: str
    name: str
    entry: Entry
    id: str
    inputs: dict
    outputs: dict
    replaced: bool = False
    """It waits to be deleted, at the end of this `up` or a later one."""
    uses: tuple = ()

    def stored(self):
        states = State.load(self.inputs), State.load(self.outputs)
        return Stored(self.name, self.id, self.entry.key, self.entry.settings, *states)


class ModelStack(StackFiles):
    """Creates before it deletes, follows aliases, and gives each server entry a provider of its own."""

    def __init__(self, files, backend, name="dev", *, diffs_across_providers=True):
        """Before version 3.151, Pulumi replaced a resource whose provider changed, and asked for no diff."""
        super().__init__(files, backend, name)
        self.environment = dict(backend.environment)
        self.neighbours = []
        """The project's other stacks."""
        self._diffs_across_providers = diffs_across_providers
        self._resources, self._entries = [], {}

    def deploy(self, replacing=(), *, continuing=False, targets=None):
        """As `--replace`, `--continue-on-error` and `--target`, which gets only keys that are no longer declared."""
        plan = plan_from_files(Project.around(self.files.folder), self.name)
        kinds = [each for each in plan.declarations if isinstance(each.declarable, Kind)]
        with self._operation(continuing) as attempt:
            self._announce(plan, kinds)
            if targets is not None:
                self._delete([each for each in self._resources if each.name in targets], attempt)
            else:
                self._deploy_all(plan, kinds, replacing, attempt)
        return self._result

    def _deploy_all(self, plan, kinds, replacing, attempt):
        for key, entry in plan.config.servers.items():
            self._register_entry(key, entry)
        declared, failed = {}, []
        for each in kinds:
            uses = [use for use in each.uses if isinstance(use.declarable, Kind)]
            with attempt():
                failed.append(self._current(each))
                if all(id(use) in declared for use in uses):
                    links = {use.link: declared[id(use)].id for use in uses if use.declarable.tracking is Tracking.ID}
                    inputs = as_stored(state_of(each, plan, links).inputs())
                    declared[id(each)] = self._register(each, inputs, each.resource_name() in replacing)
                    declared[id(each)].uses = tuple(declared[id(use)] for use in uses)
                    failed.pop()
                    self._put_in_order(declared.values())
        kept = [*declared.values(), *failed, *(use for each in failed if each for use in each.uses)]
        self._delete([each for each in self._resources if each not in kept], attempt)
        self._entries = {key: self._entries[key] for key in plan.config.servers}

    def read(self):
        with self._operation():
            for each in list(self._resources):
                read = self._provider(each.entry).read(each.id, each.outputs)
                each.outputs, each.inputs = as_stored(read.outs), as_stored(read.inputs or each.inputs)
                if not read.id:
                    self._resources.remove(each)
        return self._result

    def tear_down(self):
        with self._operation() as attempt:
            self._delete(list(self._resources), attempt)
            self._entries = {}
        return self._result

    def dbjobs(self, *arguments, status=0):
        with state_from(self, *self.neighbours), mock.patch.dict("os.environ", self.environment):
            return dbjobs(*arguments, "-s", self.name, status=status)

    @contextmanager
    def forgetting(self):
        """As when Pulumi is killed before it saves anything."""
        saved = deepcopy((self._resources, self._entries))
        yield
        self._resources, self._entries = saved

    def state(self):
        return sorted((each.name, each.entry.key, each.replaced) for each in self._resources)

    def stack_state(self):
        return StackState(
            *([each.stored() for each in self._resources if each.replaced == is_old] for is_old in (False, True))
        )

    def _announce(self, plan, declarations):
        with mock.patch.dict("os.environ", PULUMI_HOME=str(self.files.folder.parent / "home")):
            board = Noticeboard(str(self._operation_id), program_of=plan.stack)
        with closing(board):
            for each in declarations:
                board.post(need_of(board, each.declarable, state_of(each, plan, {})))

    def _register_entry(self, key, declared):
        former = next((each for each in declared.former_keys if each in self._entries), None)
        if former and key not in self._entries:
            self._entries[key] = self._entries.pop(former)
            for entry in {self._entries[key], *(each.entry for each in self._resources if each.entry.key == former)}:
                entry.key = key
        if key not in self._entries or self._entries[key].address != declared.spec.address:
            self._entries[key] = Entry(key, declared.spec.address, {})
        self._entries[key].settings = server_settings(declared)

    def _current(self, declaration):
        kind = declaration.declarable.name
        current = {each.name: each for each in self._resources if each.kind == kind and not each.replaced}
        return next(filter(None, map(current.get, (declaration.resource_name(), *declaration.former_names()))), None)

    def _register(self, declaration, inputs, must_replace):
        name, entry, old = (
            declaration.resource_name(),
            self._entries[declaration.server.key],
            self._current(declaration),
        )
        provider = self._provider(entry)
        provider.check(old.inputs if old and not must_replace else {}, inputs)
        if old and not must_replace and (old.entry is entry or self._diffs_across_providers):
            diff = provider.diff(old.id, old.outputs, inputs)
            if not diff.replaces:
                if diff.changes:
                    old.outputs = as_stored(provider.update(old.id, old.outputs, inputs).outs)
                self._follow_alias(old, name)
                old.entry, old.inputs = entry, inputs
                return old
        if old:
            provider.check({}, inputs)
        created = provider.create(inputs)
        if old:
            self._follow_alias(old, name)
            old.replaced = True
        return Resource(declaration.declarable.name, name, entry, created.id, inputs, as_stored(created.outs))

    def _follow_alias(self, old, name):
        """Its copies that wait to be deleted get the new name too."""
        for each in [each for each in self._resources if (each.kind, each.name) == (old.kind, old.name)]:
            each.name = name

    def _put_in_order(self, registered):
        self._resources = [*registered, *(each for each in self._resources if each not in registered)]

    def _delete(self, resources, attempt):
        for each in reversed(resources):
            if not any(each in user.uses for user in resources if user in self._resources):
                with attempt():
                    self._provider(each.entry).delete(each.id, each.outputs)
                    self._resources.remove(each)

    def _provider(self, entry):
        if entry not in self._providers:
            self._providers[entry] = start_provider(entry.settings, self.files, self._operation_id)
        return self._providers[entry]

    @contextmanager
    def _operation(self, continuing=False):
        """Yields a context for each step."""
        self._providers, self._operation_id, output, errors = {}, uuid4(), io.StringIO(), []

        @contextmanager
        def noting_errors():
            try:
                yield
            except DbJobsError as error:
                assert "Traceback" not in str(error), error
                errors.append(str(error))

        try:
            with (
                mock.patch.dict("os.environ", self.environment),
                state_from(self),
                redirect_stderr(output),
                noting_errors(),
            ):
                yield noting_errors if continuing else nullcontext
            self._result = Result(not errors, output.getvalue() + "\n".join(errors))
        finally:
            for provider in self._providers.values():
                stop_provider(provider)


class RealStack(PulumiStack):
    def __init__(self, files, backend, name="dev"):
        super().__init__(files, backend, name)
        files.write("__main__.py", IN_FILE_ORDER)

    def deploy(self, replacing=(), *, continuing=False, targets=None):
        options = [f"--replace={self.urn(name)}" for name in replacing] + ["--continue-on-error"] * continuing
        return self._operate("up", *options, *(f"--target={self.urn(name)}" for name in targets or ()))

    def read(self):
        return self._operate("refresh")

    def tear_down(self):
        return self._operate("destroy")

    @contextmanager
    def forgetting(self):
        saved = self._checkpoint.read_bytes()
        yield
        self._checkpoint.write_bytes(saved)

    def state(self):
        resources = json.loads(self._checkpoint.read_text())["checkpoint"].get("latest", {}).get("resources", ())
        return sorted(
            (each["urn"].split("::")[-1], each["provider"].split("::")[-2], each.get("delete", False))
            for each in resources
            if "dynamic/dbjobs" in each["type"]
        )

    @property
    def _checkpoint(self):
        return self.home / f"state/.pulumi/stacks/shop/{self.name}.json"

    def _operate(self, *arguments):
        outcome = self.run(*arguments, "--yes", "--skip-preview", "--parallel=1", fails=None)
        return Result(outcome.succeeded, outcome.output)
