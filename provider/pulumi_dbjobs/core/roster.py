"""What one Pulumi operation has told its providers of its resources."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

from .noticeboard import Noticeboard, notices_in
from .platform import Kind, Platform
from .specs import STAND_IN
from .state import State


class Need(NamedTuple):
    """A declared resource's claim on the object of its name. It goes on the noticeboard, and so is all digests."""

    name: str
    address: str
    identity: str
    object_id: str = ""
    """Empty until the resource is written or found unchanged."""
    untouched: str = ""
    """Its token, while Pulumi has found nothing to update."""


def need_of(board: Noticeboard, kind: Kind[Any, Any], state: State) -> Need:
    name = board.digest(kind.name, kind.fold(state.name))
    object_id = board.digest(*state.tracked.ids) if state.tracked.ids else ""
    return Need(name, board.digest(state.address), state.identity, object_id)


Needs = dict[str, dict[str, Need]]
"""By name, and then by resource."""


class Roster:
    """Pulumi checks and diffs every targeted resource before it deletes any, and none in a refresh or destroy."""

    def __init__(self, platform: Platform, board: Noticeboard | None = None) -> None:
        self._platform = platform
        self._board = board or Noticeboard("")
        self._posts = board is not None
        self._declared: dict[str, State] = {}
        self._former: dict[str, State] = {}
        self._previous: dict[str, State] = {}
        self._needs: Needs = defaultdict(dict)
        self._announcements: tuple[object, Needs] = None, {}
        self.stack: str | None = None
        """A refresh overwrites the name that the state has with what the mark says."""
        self.renames: set[tuple[str, str]] = set()
        """Of what this operation renames, which the objects that use it then show."""

    def note_declared(self, inputs: State, former_inputs: State | None = None) -> None:
        self._declared[inputs.identity], self.stack = inputs, inputs.managed_by
        if former_inputs:
            self._former[inputs.identity] = former_inputs
            if former_inputs.name != inputs.name:
                self.renames.add((former_inputs.name, inputs.name))
        self._note(self.need_of(inputs))

    def note_previous(self, inputs: State, state: State) -> None:
        self._previous[inputs.identity] = state

    def note_untouched(self, inputs: State, state: State) -> None:
        need = self.need_of(inputs)._replace(object_id=self.need_of(state).object_id, untouched=state.tracked.token)
        self._note(need)

    def note_written(self, state: State) -> State:
        if declared := self.declared(state.identity):
            self._note(self.need_of(declared)._replace(object_id=self.need_of(state).object_id))
        return state

    def declared(self, identity: str) -> State | None:
        return self._declared.get(identity)

    def all_declared(self) -> list[State]:
        return list(self._declared.values())

    def previous(self, identity: str) -> State | None:
        """The state that a resource is about to update or replace, if Pulumi has asked for a diff."""
        return self._previous.get(identity)

    def former_inputs(self, identity: str) -> State | None:
        return self._former.get(identity)

    def need_of(self, state: State) -> Need:
        return need_of(self._board, self._platform.kind(state.kind), state)

    def shares_name(self, state: State) -> bool:
        return any(identity != state.identity for identity in self._needs.get(self.need_of(state).name, ()))

    def needs_of(self, state: State) -> list[Need]:
        """Of the declared resources with this name, on any server. Only a delete knows them all."""
        own = self.need_of(state)
        checked = self._checked_elsewhere.get(own.name, {}) | self._needs.get(own.name, {})
        announced = self._announced(state)
        if state.identity not in checked and announced.get(own.name, {}).get(state.identity) == own._replace(
            object_id=""
        ):
            # Declared, not checked, and yet deleted: this is `destroy --run-program`.
            return []
        return list((announced.get(own.name, {}) | checked).values())

    def has_unnamed(self, state: State) -> bool:
        """Whether a program declares one of this kind whose name comes from a resource that is not deployed."""
        return self.need_of(replace(state, fields={"name": STAND_IN})).name in self._announced(state)

    def stays_declared(self, state: State, but_for: State) -> bool:
        """Whether a resource other than `but_for` declares this name on this server, as far as is known yet."""
        own = self.need_of(state)
        needs = self._announced(but_for).get(own.name, {}) | self._needs.get(own.name, {})
        return any(need.address == own.address and need.identity != but_for.identity for need in needs.values())

    def checked_needs(self) -> Iterator[Need]:
        for needs in (self._needs, self._checked_elsewhere):
            yield from (need for by_resource in list(needs.values()) for need in by_resource.values())

    def _announced(self, state: State) -> Needs:
        """The program may still be adding to them."""
        stack = state.managed_by.partition(" ")[0]
        if not (self._posts and (file := self._board.program_file(stack if "/" in stack else None))):
            return {}
        if (version := (file, file.stat().st_size)) != self._announcements[0]:
            self._announcements = version, self._indexed(notices_in(file))
        return self._announcements[1]

    @cached_property
    def _checked_elsewhere(self) -> Needs:
        return self._indexed(self._board.from_others())

    def _indexed(self, notices: Iterator[Any]) -> Needs:
        needs: Needs = defaultdict(dict)
        for need in (Need(*notice) for notice in notices if isinstance(notice, list)) if self._posts else ():
            needs[need.name][need.identity] = need
        return needs

    def _note(self, need: Need) -> None:
        self._needs[need.name][need.identity] = need
        if self._posts:
            self._board.post(need)
