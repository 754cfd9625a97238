"""Deletes a resource. Its object goes only if no other resource or stack needs it."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from .change import Change, apply, fetch
from .errors import DbJobsError
from .hand_edits import HandEdits, deleted_by_hand
from .handover import predecessor_deleted
from .mark import Holder, Mark
from .masking import mask_echo
from .operations import LiveJob, operations_of
from .ownership import find, holder_advice, is_ours, locate
from .planning import Notify, Placed, plan_change
from .platform import Client, Kind, Tracking
from .roster import Need, Roster
from .running import await_idle
from .servers import Servers, reach
from .session import Session
from .state import State
from .stored import StateReader, Stored


class Removal:
    def __init__(
        self, servers: Servers, stack: StateReader, roster: Roster, hand_edits: HandEdits, notify: Notify
    ) -> None:
        self._servers = servers
        self._stack = stack
        self._roster = roster
        self._hand_edits = hand_edits
        self._notify = notify

    def delete(self, state: State) -> None:
        session = self._servers.session_to_delete(state)
        kind = session.platform.kind(state.kind)
        if not kind.has_mark and self._is_needed(kind, state):
            return
        with predecessor_deleted(kind, state, self._roster.declared(state.identity)):
            heir = reach(session).change(lambda client: self._release(kind, client, state))
        if heir:
            self._hand_back(kind, state, heir)

    def _is_needed(self, kind: Kind[Any, Any], state: State) -> bool:
        """With no mark to list its holders, only this operation can tell that another resource needs the object."""
        own = self._roster.need_of(state)
        if kind.tracking is Tracking.ID:
            return any(need.object_id == own.object_id for need in self._roster.checked_needs())
        needs = self._roster.needs_of(state)
        if any(need.address == own.address for need in needs):
            return True
        return any(self._may_be_one_server(state, need) for need in needs if need.object_id in (own.object_id, ""))

    def _may_be_one_server(self, state: State, need: Need) -> bool:
        """Whether the two addresses may lead to one server. Then both show the same marks."""
        with suppress(DbJobsError):
            if stored := self._deployed(need):
                here, there = (
                    _holders_on(each)
                    for each in (self._servers.session_to_delete(state), self._servers.session_of(stored))
                )
                return here == there or not here.isdisjoint(there)
        return True

    def _release(self, kind: Kind[Any, Any], client: Client, state: State) -> State | None:
        """Lets go of the object, or returns the resource that it has to go back to."""
        catalog = fetch(kind, client, state)
        existing = find(kind, client, catalog, state)
        if existing is None:
            kind.remove_remains(client, state.expected(kind))
            return None
        if not kind.has_mark:
            if set(existing.ids).isdisjoint(state.tracked.ids):
                return None
        elif existing.mark is None:
            raise DbJobsError(
                "its ownership mark was removed, so it may be someone else's now. To delete it, keep it declared, "
                "run `pulumi up --refresh` to restore the mark, and try again. "
                "To leave it on the server, forget it with `pulumi state delete`."
            )
        elif not is_ours(existing.mark, state) and existing.mark.stack != self._roster.stack:
            self._notify(state, f"was left alone: the stack {existing.mark.stack} manages it now")
            return None
        elif existing.mark.is_held_by(state.tracked.token) and (heir := self._heir(existing.mark, state)):
            return heir
        elif (rest := existing.mark.without(state.tracked.token)).holders:
            if rest != existing.mark:
                kind.set_mark(client, existing, rest)
            declared = {need.identity for need in self._roster.checked_needs()}
            is_declared = self._roster.needs_of(state) or any(holder.identity in declared for holder in rest.holders)
            advice = "" if is_declared else f". {holder_advice(state)}"
            self._notify(state, f"stays on the server: another resource of this stack holds it{advice}")
            return None
        self._check_successors(kind, state)
        if kind.is_job:
            await_idle(self._servers.own.platform, client, LiveJob(existing, state.expected(kind), catalog))
        if reason := kind.remove(client, existing, state.expected(kind)):
            self._notify(state, f"stays on the server: {reason}")
        return None

    def _check_successors(self, kind: Kind[Any, Any], state: State) -> None:
        """With `--continue-on-error` or `--target`, Pulumi deletes whether or not it has created."""

        def is_deployed(need: Need) -> bool:
            stored = self._deployed(need)
            return stored is not None and stored.outputs.tracked.token != state.tracked.token

        if self._roster.has_unnamed(state):
            cause = f"the program declares a {kind.noun} whose name is not known yet, and that may be this one"
        elif not all(need.object_id or is_deployed(need) for need in self._roster.needs_of(state)):
            cause = "it is still declared, under another key or server that has not been deployed"
        else:
            return
        raise DbJobsError(
            f"it was not deleted, as {cause}. Mend whatever stopped that, and run `pulumi up` without `--target`."
        )

    def _deployed(self, need: Need) -> Stored | None:
        resources = (each for each in self._stack.get().current if each.outputs.identity == need.identity)
        return next((each for each in resources if self._roster.need_of(each.outputs)[:2] == need[:2]), None)

    def _heir(self, mark: Mark, state: State) -> State | None:
        """A resource that stays declared under this name, and that Pulumi takes to be as it should."""
        address = self._roster.need_of(state).address
        for need in self._roster.needs_of(state):
            if need.untouched and (need.address == address or mark.is_held_by(need.untouched)):
                if heir := self._roster.previous(need.identity):
                    return heir
                if mark.holders[-1].token != need.untouched and (stored := self._deployed(need)):
                    return stored.outputs
        return None

    def _hand_back(self, kind: Kind[Any, Any], state: State, heir: State) -> None:
        """A rename was abandoned halfway. It has written its definition over that of the resource that stays."""

        def prepare(client: Client, is_resumed: bool) -> Change:
            catalog = fetch(kind, client, state, heir)
            if not (existing := locate(kind, catalog, state)):
                raise deleted_by_hand()
            if not is_resumed:
                self._hand_edits.check(kind, client, existing, state, heir)
            # The preview showed a delete, and no enabling.
            change = plan_change(kind, self._notify, catalog, heir, Placed(existing, state), previewed=heir)
            return replace(change, mark=change.mark.without(state.tracked.token))

        try:
            apply(self._servers.session_to_delete(state), kind, prepare)
        except DbJobsError as error:
            raise DbJobsError(mask_echo(str(error), heir.secrets)) from None
        self._notify(state, "stays on the server, as the resource that is still declared defines it")


def _holders_on(session: Session) -> set[Holder]:
    def holders(client: Client) -> set[Holder]:
        jobs = operations_of(session.platform)(client).all_jobs(session.snapshot(session.platform.kind("Job"), client))
        return {holder for job in jobs if job.mark for holder in job.mark.holders}

    return session.run(holders)
