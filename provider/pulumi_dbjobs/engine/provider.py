"""The dynamic provider. State names this module and class, so neither can move."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from pulumi import dynamic

from ..core.drift import changes
from ..core.errors import DbJobsError
from ..core.lifecycle import Lifecycle
from ..core.masking import mask, mask_echo
from ..core.noticeboard import Noticeboard, notices_in, operation_at
from ..core.platform import Tracking, server_from
from ..core.session import Session
from ..core.state import SERVER_KEY, State
from ..core.stored import StackState, StateReader, read_state
from ..core.switches import enables
from ..core.validation import explain

Properties = dict[str, Any]


class Provider(dynamic.ResourceProvider):
    """Pickled with no attributes: everything it needs arrives through `configure`, once per server."""

    serialize_as_secret_always = False

    def configure(self, req: dynamic.ConfigureRequest) -> None:
        # Pulumi prints whatever a provider raises with its traceback. This process runs nothing but providers.
        sys.tracebacklimit = 0
        self._platform, self._server = server_from(req.config.require(SERVER_KEY))
        # A provider's argument is the engine's address, which is new in each operation.
        self._board = Noticeboard(operation_at(next(iter(sys.argv[1:]), "")))
        self._stack = ""
        self._enabling: set[str] = set()
        stack = StateReader(self._read_state)
        self._lifecycle = Lifecycle(Session(self._platform, self._server), self._notify, self._board, stack)

    def check(self, _olds: Properties, news: Properties) -> dynamic.CheckResult:
        # The program has validated already: Pulumi skips `check` while a server is unknown.
        inputs, former = self._load(news), State.load(_olds) if "dbjobs" in _olds else None
        if isinstance(inputs.fields["name"], str) and isinstance(inputs.address, str):
            self._lifecycle.roster.note_declared(inputs, former)
            for warning in self._platform.kind(inputs.kind).warnings(inputs.fields, self._server):
                self._notify(inputs, f"may not run: {explain(warning)}")
            # Said here, as a move to another server entry may skip `diff`.
            if former:
                self._say_if_enabled(former, inputs)
            if former and former.address != inputs.address and self._platform.kind(inputs.kind).is_job:
                self._notify(
                    replace(inputs, secrets=inputs.secrets + former.secrets),
                    f"moves from {former.address}: it is disabled there, created here with its holds and switches, and "
                    "then deleted there with its history. If both addresses lead to one server, it stays in place.",
                )
        return dynamic.CheckResult(news, [])

    def diff(self, _id: str, _olds: Properties, _news: Properties) -> dynamic.DiffResult:
        old, new = State.load(_olds), State.load(_news)
        self._lifecycle.roster.note_previous(new, old)
        # Refresh calls `diff` too, without a `check` before it, and enables nothing.
        deploying = self._lifecycle.roster.declared(new.identity) is not None
        if deploying:
            self._say_if_enabled(old, new)
        with self._reporting(new, old):
            if old.address != new.address or (deploying and self._lifecycle.changes_login(old, new)):
                return dynamic.DiffResult(changes=True, replaces=["address"], delete_before_replace=False)
        kind, changed = self._platform.kind(new.kind), changes(old, new)
        if deploying and kind.fixed_fields:
            with self._reporting(new):
                # A value that is still unknown may turn out the same.
                kind.check_changeable(key for key in changed if isinstance(new.fields.get(key), str))
        if "name" in changed and not kind.can_rename:
            return dynamic.DiffResult(changes=True, replaces=["name"], delete_before_replace=False)
        needs_update = bool(changed) or old.bookkeeping != new.bookkeeping
        if deploying and not needs_update:
            self._lifecycle.roster.note_untouched(new, old)
        return dynamic.DiffResult(changes=needs_update)

    def create(self, props: Properties) -> dynamic.CreateResult:
        inputs = self._load(props)
        with self._reporting(inputs, self._lifecycle.roster.former_inputs(inputs.identity) or inputs):
            created = self._lifecycle.create(inputs)
        # Pulumi cannot encrypt an id. Some hold a name and a user, and only those that others link to are read again.
        is_linked = self._platform.kind(inputs.kind).tracking is Tracking.ID
        id_ = created.tracked.ids[0]
        return dynamic.CreateResult(id_ if is_linked else mask(id_, inputs.secrets), created.outputs())

    def read(self, id_: str, props: Properties) -> dynamic.ReadResult:
        state = self._load(props)
        with self._reporting(state):
            live = self._lifecycle.read(state)
        if live is None:
            return dynamic.ReadResult("", {})
        # New inputs make the next preview show the drift line by line. Sending them costs as much as the read.
        # What is ignored may have drifted earlier, and has to show once it no longer is.
        return dynamic.ReadResult(id_, live.outputs(), live.inputs() if live != state or state.ignored else None)

    def update(self, _id: str, _olds: Properties, _news: Properties) -> dynamic.UpdateResult:
        inputs, state = self._load(_news), State.load(_olds)
        with self._reporting(inputs, state):
            return dynamic.UpdateResult(self._lifecycle.update(state, inputs).outputs())

    def delete(self, _id: str, _props: Properties) -> None:
        state = self._load(_props)
        with self._reporting(state):
            self._lifecycle.delete(state)

    def _say_if_enabled(self, old: State, new: State) -> None:
        if new.identity not in self._enabling and enables(old.fields, new.taking_ignored_from(old.fields).fields):
            self._enabling.add(new.identity)
            self._notify(new, "or one of its schedules is disabled on the server; this update enables it")

    def _load(self, properties: Properties) -> State:
        state = State.load(properties)
        # A refresh overwrites the stack's name with what the mark says, and then adds a note.
        if " " not in str(state.managed_by):
            self._stack = str(state.managed_by)
        return state

    def _read_state(self) -> StackState:
        if not self._stack:
            raise DbJobsError("a refresh has overwritten the stack's name; run `pulumi up` first")
        file = self._board.program_file(self._stack)
        heading = next(notices_in(file), None) if file else None
        organization = heading["organization"] if isinstance(heading, dict) else None
        is_named = organization not in (None, "", "organization")
        return read_state(Path.cwd(), f"{organization}/{self._stack}" if is_named else self._stack.rpartition("/")[2])

    def _label(self, state: State) -> str:
        return f"{self._platform.kind(state.kind).noun} '{state.name}' on {state.address}"

    def _notify(self, state: State, message: str) -> None:
        # Pulumi shows each line of stderr as a diagnostic. One write keeps the threads' lines apart.
        sys.stderr.write(mask(f"{self._label(state)} {message}\n", state.secrets))

    @contextmanager
    def _reporting(self, *states: State) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            expected = isinstance(error, DbJobsError)
            text = str(error) if expected else "".join(traceback.format_exception(error, limit=50))
            secrets = [secret for state in states for secret in state.secrets]
            raise DbJobsError(f"{mask(self._label(states[0]), secrets)}: {mask_echo(text, secrets)}") from None
