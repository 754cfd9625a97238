"""Create, read, update and delete, for every kind on every platform."""

from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from typing import Any

from .change import Change, apply, fetch
from .drift import changes, hold_on, observe, storable
from .errors import DbJobsError, TryAgain
from .hand_edits import HandEdits, check_not_moving, deleted_by_hand
from .handover import Handover, Predecessor, stays_in_place
from .mark import new_token
from .noticeboard import Noticeboard
from .ownership import check_rename, check_succession, claim, find, is_ours, other_holders, twin_of
from .planning import Notify, Placed, plan_change
from .platform import Catalog, Client, Found, Kind, Tracked, Tracking
from .removal import Removal
from .roster import Roster
from .servers import Servers, reach
from .session import Session
from .state import State
from .stored import StateReader


class Lifecycle:
    """Serves one server for one Pulumi operation."""

    def __init__(
        self, session: Session, notify: Notify, board: Noticeboard | None = None, stack: StateReader | None = None
    ) -> None:
        stack = stack or StateReader()
        self.roster = Roster(session.platform, board)
        self.servers = Servers(session, stack)
        self._session = session
        self._notify = notify
        self._hand_edits = HandEdits(self.roster, stack)
        self._removal = Removal(self.servers, stack, self.roster, self._hand_edits, notify)

    def create(self, inputs: State) -> State:
        desired = replace(inputs, tracked=Tracked(new_token()))
        if old := self._predecessor(inputs):
            handover = Handover(self._session, self.roster, self._hand_edits, old, desired)
            return self.roster.note_written(handover.run(partial(self._create, desired, old.state)))
        return self.roster.note_written(self._create(desired, None, None))

    def read(self, state: State) -> State | None:
        kind = self._kind(state)
        found = self._find(kind, state)
        if found is None:
            self._notify(state, "is no longer on the server")
            return None
        if (reason := hold_on(found)) is not None:
            self._notify(state, f"is on hold: {reason}")
        live = observe(kind, found, state)
        if drifted := changes(state, live):
            self._notify(state, f"has drifted: {', '.join(drifted)}")
        return storable(kind, live, state, found.mark)

    def update(self, state: State, inputs: State) -> State:
        kind, desired = self._kind(inputs), replace(inputs, tracked=state.tracked)
        previous = replace(state, managed_by=inputs.managed_by)

        def prepare(client: Client, is_resumed: bool) -> Change:
            catalog = fetch(kind, client, previous, desired)
            if existing := find(kind, client, catalog, previous):
                return self._in_place(client, catalog, existing, state, desired, None, is_resumed=is_resumed)
            raise deleted_by_hand()

        updated = self.roster.note_written(apply(reach(self._session), kind, prepare))
        if state.identity != inputs.identity and state.name != updated.name:
            # A plain revert tells Pulumi of a delete and a create, and nothing ties the two together.
            self._notify(
                replace(updated, secrets=state.secrets + updated.secrets),
                f"was renamed from '{state.name}'. To undo that and keep its history, "
                "give the old key a `renamedFrom` (in Python, an alias) in turn.",
            )
        return updated

    def delete(self, state: State) -> None:
        self._removal.delete(state)

    def changes_login(self, old: State, new: State) -> bool:
        """Whether it goes to an entry for the same server with another user, who may not see it."""
        if old.identity == new.identity:
            return False
        predecessor = self._predecessor(new)
        return predecessor is not None and predecessor.session is not self._session

    def _kind(self, state: State) -> Kind[Any, Any]:
        return self._session.platform.kind(state.kind)

    def _find(self, kind: Kind[Any, Any], state: State) -> Found[Any] | None:
        """With `--run-program`, Pulumi reads a job that is about to move through its new server entry."""

        def find_on(session: Session) -> Found[Any] | None:
            return reach(session).run(lambda client: find(kind, client, session.snapshot(kind, client), state))

        if state.address != self._session.server.address:
            return find_on(self._deployed_with(state) or self.servers.session_at(state.address))
        try:
            return find_on(self._session)
        except DbJobsError:
            if (session := self._deployed_with(state)) is None or session is self._session:
                raise
            return find_on(session)

    def _deployed_with(self, state: State) -> Session | None:
        with suppress(DbJobsError):
            if stored := self.servers.stored(state):
                return self.servers.session_of(stored)
        return None

    def _predecessor(self, inputs: State) -> Predecessor | None:
        """The resource that this one replaces. Before 3.151, Pulumi asks for no diff when the provider changes."""
        previous = self.roster.previous(inputs.identity)
        if (former := previous or self.roster.former_inputs(inputs.identity)) is None:
            return None
        moves = former.address != inputs.address
        # Another entry's password is not for the old server.
        may_use_ours = previous and (former.identity == inputs.identity or not moves)
        stored = None
        if moves or not previous or former.identity != inputs.identity:
            with suppress(DbJobsError) if may_use_ours or not moves else nullcontext():
                stored = self.servers.stored(former)
        if stored:
            return Predecessor(self.servers.session_of(stored), previous or stored.outputs)
        if previous and may_use_ours:
            return Predecessor(self.servers.session_at(former.address), previous)
        if moves:
            raise DbJobsError(f"the state does not say how to reach its old server, {former.address}")
        return None

    def _create(self, desired: State, old: State | None, predecessor: Placed | None) -> State:
        kind = self._kind(desired)

        def prepare(client: Client, is_resumed: bool) -> Change:
            catalog = fetch(kind, client, *filter(None, (old, desired)))
            if old and stays_in_place(kind, old, desired) and (twin := twin_of(kind, catalog, old, desired)):
                successor = replace(desired, tracked=replace(old.tracked, token=desired.tracked.token))
                return self._in_place(client, catalog, twin, old, successor, predecessor, is_resumed=is_resumed)
            source = predecessor
            if existing := self._namesake(kind, catalog, desired):
                if old and old.name != desired.name and old.address == desired.address:
                    check_succession(kind, existing, old, desired)
                if not (old and old.address != desired.address):
                    check_not_moving(existing, desired)
                if not is_resumed:
                    self._check_takeover(kind, client, existing, desired)
            elif not (source or self.roster.shares_name(desired)) and (
                earlier := catalog.made_by(desired.managed_by, desired.name)
            ):
                self._hand_edits.check_if_deployed(kind, client, earlier, desired)
                source = Placed(earlier)
            return plan_change(kind, self._notify, catalog, desired, Placed(existing) if existing else None, source)

        return apply(self._session, kind, prepare)

    def _in_place(
        self,
        client: Client,
        catalog: Catalog[Any],
        existing: Found[Any],
        previous: State,
        desired: State,
        predecessor: Placed | None,
        *,
        is_resumed: bool,
    ) -> Change:
        kind, alone = self._kind(desired), desired.adopt == desired.managed_by
        known = replace(previous, managed_by=desired.managed_by)
        claim(kind, existing, replace(desired, tracked=previous.tracked), deployed_by_us=True)
        moves = previous.address != desired.address
        if not moves:
            check_not_moving(existing, desired)
        if not (is_resumed or (alone and moves)):
            self._hand_edits.check(kind, client, existing, previous, desired, is_copy=moves)
        if existing.name != desired.name and "name" not in desired.ignored:
            others = set(other_holders(existing, known)) & set(other_holders(existing, desired))
            check_rename(
                kind, catalog, existing, desired, shared=known.name != desired.name and not alone and bool(others)
            )
        change = plan_change(kind, self._notify, catalog, desired, Placed(existing, known), predecessor)
        if alone:
            return replace(change, mark=replace(change.mark, holders=(desired.holder,)))
        if moves:
            # If this is a copy of the old server, the old resource's delete will never get here.
            return replace(change, mark=change.mark.without(previous.tracked.token))
        return change

    def _check_takeover(self, kind: Kind[Any, Any], client: Client, existing: Found[Any], desired: State) -> None:
        edits, mark = self._hand_edits, existing.mark
        if mark is None:
            edits.check_imported(kind, client, existing, desired)
        if mark is None or desired.adopt == mark.stack == desired.managed_by:
            edits.check_if_deployed(kind, client, existing, desired)
        elif is_ours(mark, desired):
            edits.check(kind, client, existing, None, desired)
            if kind.is_job and not (
                mark.is_held_by(desired.tracked.token) or edits.deployed_as(kind, existing, desired)
            ):
                self._notify(
                    desired,
                    f"was there already, marked {mark.stack}, and is this state's now. "
                    "If another team uses that project and stack name, rename one project.",
                )

    def _namesake(self, kind: Kind[Any, Any], catalog: Catalog[Any], desired: State) -> Found[Any] | None:
        """The object that already has the desired name, if we may take it over."""
        if kind.tracking is Tracking.ID and not desired.adopt:
            return None
        if adopted_id := desired.adopted_id if kind.tracking is Tracking.ID else None:
            existing = catalog.by_id(Tracked("", (adopted_id,)), desired.name)
        else:
            existing = catalog.by_name(desired.name)
        if existing:
            claim(kind, existing, desired, deployed_by_us=False)
        for holder in other_holders(existing, desired):
            if declared := self.roster.declared(holder.identity):
                raise TryAgain(
                    f"the {kind.noun} that has this name is still declared, as '{declared.name}'. "
                    "Rename that one in one `pulumi up`, and reuse its name in the next."
                )
        return existing
