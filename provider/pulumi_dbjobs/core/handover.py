"""A job that moves, or that cannot be renamed, is replaced. Pulumi deletes the old one last; only one may be live."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from .change import fetch
from .compare import differences
from .drift import is_enabled, live_fields
from .errors import DbJobsError
from .hand_edits import HandEdits, deleted_by_hand
from .mark import Mark
from .operations import LiveJob
from .ownership import claim, find, is_ours, locate, twin_of
from .planning import Placed
from .platform import Client, Fields, Found, Kind
from .roster import Roster
from .running import await_idle
from .servers import reach
from .session import Session
from .state import State
from .switches import MOVED, is_off, switches_off


@dataclass(frozen=True)
class Predecessor:
    session: Session
    state: State


class Handover:
    def __init__(
        self, session: Session, roster: Roster, hand_edits: HandEdits, old: Predecessor, desired: State
    ) -> None:
        self._session = session
        self._roster = roster
        self._hand_edits = hand_edits
        self._old = old
        self._desired = desired
        self._kind = session.platform.kind(desired.kind)

    def run(self, create: Callable[[Placed | None], State]) -> State:
        """`create` is given the object whose holds and switches carry over, unless that is the one that it writes."""
        kind, old, desired = self._kind, self._old, self._desired
        twin, namesake = self._session.run(self._look_here)
        in_place = twin if stays_in_place(kind, old.state, desired) else None
        if in_place and old.state.address == desired.address:
            return create(None)
        with self._naming_old_server():
            there = reach(old.session).run(self._look_there)
        ours_here = in_place or (namesake if namesake and is_ours(namesake.mark, desired) else None)
        if there is None and not ours_here:
            raise deleted_by_hand()
        if namesake and not in_place:
            # Before the old job is disabled for a successor that cannot be made.
            claim(kind, namesake, desired, deployed_by_us=False)
        if there is None or (there.mark and not self._is_ours(there.mark)):
            return create(None)
        if self._roster.stays_declared(old.state, but_for=desired):
            return create(Placed(there, old.state))
        if ours_here and there.mark and self._looks_the_same(ours_here, there):
            created = create(Placed(there, old.state))
            # Under another address of the same server, the job now bears the new token. On a copy of it, not.
            with self._naming_old_server():
                self._disable(old, [])
            return created
        if not in_place:
            self._session.run(partial(kind.check_successor, old=there, desired=desired.expected(kind)))
        with ExitStack() as disabled:
            there = disabled.enter_context(self._disabled(old)) or there
            if twin and not in_place and old.session is not self._session:
                disabled.enter_context(self._disabled(Predecessor(self._session, old.state)))
            has_moved_before = ours_here and there.mark and there.mark.unfinished and not in_place
            return create(None if has_moved_before else Placed(there, old.state))

    def _is_ours(self, mark: Mark) -> bool:
        return is_ours(mark, self._desired) or mark.is_held_by(self._old.state.tracked.token)

    def _looks_the_same(self, first: Found[Any], second: Found[Any]) -> bool:
        if (first.ids, first.mark) != (second.ids, second.mark):
            return False
        return not differences(*(live_fields(self._kind, each, self._old.state) for each in (first, second)))

    def _look_here(self, client: Client) -> tuple[Found[Any] | None, Found[Any] | None]:
        kind, old, desired = self._kind, self._old.state, self._desired
        catalog = fetch(kind, client, old, desired)
        return twin_of(kind, catalog, old, desired), catalog.by_name(desired.name) if kind.has_mark else None

    def _look_there(self, client: Client) -> Found[Any] | None:
        kind, old = self._kind, self._old.state
        found = find(kind, client, fetch(kind, client, old), old)
        if self._roster.stays_declared(old, but_for=self._desired):
            # Another resource has it now, and may have written it already.
            return found
        if found and kind.is_job and found.mark is None:
            raise DbJobsError(
                "its ownership mark was removed, so both would run. "
                "Run `pulumi up --refresh` with the old name and server to restore the mark, and then try again."
            )
        if found and (found.mark is None or self._is_ours(found.mark)):
            self._hand_edits.check(kind, client, found, old, self._desired)
        return found

    @contextmanager
    def _disabled(self, old: Predecessor) -> Iterator[Found[Any] | None]:
        """Yields the job as it was just before. If its successor cannot be made, it is put back."""
        was: list[tuple[Fields, Mark]] = []
        try:
            with self._naming_old_server():
                found = self._disable(old, was)
            yield found
        except DbJobsError as error:
            if not was:
                raise
            raise DbJobsError(f"{str(error).rstrip('.')}. {self._put_back(old, *was[0])}") from None

    def _disable(self, old: Predecessor, was: list[tuple[Fields, Mark]]) -> Found[Any] | None:
        """Anything but a job has to keep working until the jobs that use it have moved to its successor."""
        kind, state, seen = self._kind, old.state, list[Found[Any]]()

        def disable(client: Client) -> None:
            catalog = fetch(kind, client, state)
            if not (found := locate(kind, catalog, state)) or not (mark := found.mark) or not self._is_ours(mark):
                return
            live = live_fields(kind, found, state)
            if not was:
                seen[:] = [found]
                if mark.is_held_by(self._desired.tracked.token):
                    return
                await_idle(old.session.platform, client, LiveJob(found, state.expected(kind), catalog))
                if is_off(live):
                    return
                was.append((live, mark))
            live, mark = was[0]
            moved = [MOVED] * (state.address != self._desired.address)
            off = replace(state, fields=live | {"enabled": False}).expected(kind)
            kind.write(client, catalog, found, off, replace(mark, unfinished=True, off=(*moved, *switches_off(live))))

        if kind.is_job:
            old.session.change(disable)
        return next(iter(seen), None)

    def _put_back(self, old: Predecessor, live: Fields, mark: Mark) -> str:
        kind, state, desired = self._kind, replace(old.state, fields=live), self._desired
        name = f"'{state.name}'" if state.address == desired.address else f"The job on {state.address}"

        def is_successor_live(client: Client) -> bool:
            made = fetch(kind, client, desired).by_name(desired.name)
            return bool(
                made and made.mark and made.mark.is_held_by(desired.tracked.token) and is_enabled(kind, made, desired)
            )

        def write(client: Client) -> None:
            catalog = fetch(kind, client, state)
            if found := locate(kind, catalog, state):
                kind.write(client, catalog, found, state.expected(kind), mark)

        try:
            if self._session.run(is_successor_live):
                return f"{name} stays disabled, as its successor is live; run `pulumi up` again."
            old.session.change(write)
        except DbJobsError as error:
            return f"{name} may be left disabled until the next `pulumi up --refresh`: {error}"
        return f"{name} is as it was before."

    @contextmanager
    def _naming_old_server(self) -> Iterator[None]:
        try:
            yield
        except DbJobsError as error:
            old = self._old.state
            what = f"replace '{old.name}'" if old.address == self._desired.address else f"be moved from {old.address}"
            raise DbJobsError(f"it cannot {what}: {error}") from None


def stays_in_place(kind: Kind[Any, Any], old: State, desired: State) -> bool:
    return kind.can_rename or old.name == desired.name


@contextmanager
def predecessor_deleted(kind: Kind[Any, Any], old: State, new: State | None) -> Iterator[None]:
    """If deleting `old` fails, says what its replacement by `new` did to it."""
    try:
        yield
    except DbJobsError as error:
        if not (new and kind.is_job and not stays_in_place(kind, old, new)):
            raise
        outcome = f"It stays disabled beside '{new.name}' until a `pulumi up` deletes it."
        raise DbJobsError(f"{str(error).rstrip('.')}. {outcome}") from None
