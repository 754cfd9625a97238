"""An `up` never undoes a change on the server that its preview could not show."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from .compare import compare, differences
from .data import leaves
from .drift import ENABLED_ON_HOLD, live_fields, observe, withheld_digest
from .errors import DbJobsError
from .line_diff import LEGEND, line_diff
from .masking import mask
from .ownership import is_ours
from .platform import Client, Found, Kind
from .roster import Roster
from .state import State
from .stored import StateReader
from .switches import JOB, MOVED, is_off, shared_entries, switches_off, without_switches
from .three_way import would_be_lost

_MOST_LINES = 40
_KEEP = "To keep the change, copy it into the files."


def check_not_moving(found: Found[Any], desired: State) -> None:
    """For a job that is to stay where it is."""
    if found.mark and MOVED in found.mark.off and desired.adopt != desired.managed_by:
        raise DbJobsError(
            "an interrupted `up` was moving it to another server, where it may be live, so it stays disabled here. "
            "Give the entry that server's address again and finish the move; then move it back. "
            f"If that server has no copy of it, deploy it once with `adopt: {desired.managed_by}`."
        )


def deleted_by_hand() -> DbJobsError:
    return DbJobsError(
        "it was deleted on the server, and no refresh has shown that, so it was not created again. "
        "To create it again, run `pulumi up --refresh`. To let it go, remove it from the files."
    )


class HandEdits:
    def __init__(self, roster: Roster, stack: StateReader) -> None:
        self._roster = roster
        self._stack = stack

    def check(
        self,
        kind: Kind[Any, Any],
        client: Client,
        found: Found[Any],
        previous: State | None,
        desired: State,
        *,
        is_copy: bool = False,
    ) -> None:
        """Raises unless `desired` may overwrite `found`, an object of this stack that the state has as `previous`."""
        mark = found.mark
        if mark and mark.unfinished:
            return
        if self._is_as_expected(kind, found, previous, desired):
            return
        kind.decode(client, found)
        if self._is_as_expected(kind, found, previous, desired):
            return
        known, interrupted = [previous] if previous else [], False
        if not previous or (mark and mark.holders[-1].token != previous.tracked.token):
            stack = self._stack.get()
            holding = [each.outputs for each in (*stack.current, *stack.replaced) if _holds(each.outputs, found, kind)]
            if any(not self._unseen(kind, found, state, desired) for state in holding):
                return
            known += holding
            pending = (each.fingerprint(kind) for each in stack.interrupted if each.kind == kind.name)
            interrupted = bool(mark and mark.written in pending)
        is_our_write = not mark or interrupted or mark.holders[-1].token in {each.tracked.token for each in known}
        if _is_left_by_a_kill(kind, found, known, desired, is_our_write=is_our_write):
            return
        is_copy = is_copy or (not previous and all(each.address != desired.address for each in known))
        raise self._conflict(kind, found, known, desired, is_our_write=is_our_write, is_copy=is_copy)

    def check_if_deployed(self, kind: Kind[Any, Any], client: Client, found: Found[Any], desired: State) -> None:
        """For what `adopt` may overwrite, unless this stack's state has it under another key."""
        if not self._is_as_expected(kind, found, None, desired) and (state := self.deployed_as(kind, found, desired)):
            self.check(kind, client, found, state, desired)

    def deployed_as(self, kind: Kind[Any, Any], found: Found[Any], desired: State) -> State | None:
        # Adopting must not depend on a passphrase that only the terminal has.
        with suppress(DbJobsError):
            states = (each.outputs for each in (*self._stack.get().current, *self._stack.get().replaced))
            return next(
                (each for each in states if each.address == desired.address and _holds(each, found, kind)), None
            )
        return None

    def check_imported(self, kind: Kind[Any, Any], client: Client, found: Found[Any], desired: State) -> None:
        """For an object that nothing manages yet."""

        def is_unedited() -> bool:
            return not {desired.imported, desired.fingerprint(kind)}.isdisjoint(_fingerprints(kind, found, [desired]))

        if not desired.imported or is_unedited():
            return
        kind.decode(client, found)
        if not is_unedited():
            raise DbJobsError(
                f"it was changed on the server since `dbjobs import`, so it was not adopted ({LEGEND}):\n"
                f"{self._differences(kind, found, [], desired, hide=False)}\n"
                f"{_KEEP} To overwrite it, remove `imported` from its file."
            )

    def _is_as_expected(self, kind: Kind[Any, Any], found: Found[Any], previous: State | None, desired: State) -> bool:
        if previous:
            return not self._unseen(kind, found, previous, desired)
        if desired.fingerprint(kind) not in _fingerprints(kind, found, [desired]):
            return False
        # The fingerprint does not tell one shared schedule from another.
        return not differences(*map(shared_entries, (live_fields(kind, found, desired), desired.fields)))

    def _unseen(self, kind: Kind[Any, Any], found: Found[Any], state: State, desired: State) -> list[str]:
        """The keys under which the server differs from `state` in a way that `desired` would undo."""
        live = live_fields(kind, found, state)
        keys, previewed = [*_switched_on(found, live, state, desired)], state
        if (unignored := set(state.ignored) - set(desired.ignored)) and (
            inputs := self._roster.former_inputs(desired.identity)
        ):
            # The state has what the server had, but the preview went by the last inputs.
            previewed = replace(state, ignored=tuple(unignored)).taking_ignored_from(inputs.fields)
        had, has, wants = (without_switches(each) for each in (previewed.fields, live, desired.fields))
        edited = [
            key
            for key in (had.keys() | has.keys()) - set(kind.secret_fields)
            if would_be_lost(had.get(key), has.get(key), wants.get(key), self._roster.renames)
        ]
        if edited:
            # What means the same as the files may be spelled another way.
            has = without_switches(live_fields(kind, found, replace(desired, tracked=state.tracked)))
            keys += [key for key in edited if differences(has.get(key), wants.get(key))]
        keys = [key for key in keys if key not in desired.ignored]
        if keys and state.seen.withheld and state.seen.withheld == withheld_digest(kind, observe(kind, found, state)):
            return [key for key in keys if key == "enabled"]
        return keys

    def _conflict(
        self,
        kind: Kind[Any, Any],
        found: Found[Any],
        known: Sequence[State],
        desired: State,
        *,
        is_our_write: bool,
        is_copy: bool,
    ) -> DbJobsError:
        mark, cause, keep = found.mark, "it was changed on the server, and no refresh has shown that", _KEEP
        if mark and not is_our_write and is_ours(mark, desired):
            cause = f"it bears the name {mark.stack}, but was last deployed from another state than this one"
            keep = "If another team uses that project and stack name, rename one project."
        # A refresh reads the old server, and not a copy of it.
        overwrite = (
            "run `pulumi up --refresh`"
            if known and not is_copy
            else f"deploy it once with `adopt: {desired.managed_by}`"
        )
        # What an `up` that we know nothing of wrote may hold secrets that we do not know.
        hide = bool(mark and mark.secret and not any(_last_written(kind, each) == mark.written for each in known))
        lines = self._differences(kind, found, known, desired, hide=hide)
        return DbJobsError(
            f"{cause}, so it was left as it is ({LEGEND}):\n{lines}\n{keep} To overwrite it, {overwrite}."
        )

    def _differences(
        self, kind: Kind[Any, Any], found: Found[Any], known: Sequence[State], desired: State, *, hide: bool
    ) -> str:
        # People paste one job's secret into another.
        states = [desired, *known, *self._roster.all_declared()]
        with suppress(DbJobsError):
            states += [each.outputs for each in self._stack.get().current]
        secrets = [*{secret for state in states for secret in state.secrets}]
        dropped = {secret for state in known for secret in state.secrets} - set(desired.secrets)
        live = live_fields(kind, found, known[0] if known else desired)
        keys = self._unseen(kind, found, known[0], desired) if known else live.keys() | desired.fields.keys()
        wanted = desired.fields | ({"enabled": False} if found.mark and found.mark.holds else {})
        lines = []
        for key in sorted(set(keys) - set(desired.ignored)):
            for path, ours, theirs in compare(wanted.get(key), live.get(key), key):
                diff = line_diff(ours, theirs, secrets, hide=hide or bool(dropped))
                lines += [f"  {mask(path, secrets)}", *(f"    {line}" for line in diff)]
        more = ["  ... `dbjobs drift` shows the rest"] if lines[_MOST_LINES:] else []
        return "\n".join(lines[:_MOST_LINES] + more)


def _holds(state: State, found: Found[Any], kind: Kind[Any, Any]) -> bool:
    if found.mark:
        return found.mark.is_held_by(state.tracked.token)
    return (state.kind, state.tracked.ids) == (kind.name, found.ids)


def _switched_on(found: Found[Any], live: dict[str, Any], state: State, desired: State) -> Iterator[str]:
    for switch in set(switches_off(state.fields)).intersection(switches_off(desired.fields)) - set(switches_off(live)):
        yield "enabled" if switch == JOB else "schedule"
    if found.mark and found.mark.holds and not is_off(live) and ENABLED_ON_HOLD not in state.managed_by:
        yield "enabled"


def _is_left_by_a_kill(
    kind: Kind[Any, Any], found: Found[Any], known: Sequence[State], desired: State, *, is_our_write: bool
) -> bool:
    """Whether the last write never reached the state, and nobody has touched its work since."""
    written = found.mark.written if found.mark else ""
    if not written or written in (_last_written(kind, each) for each in known):
        return False
    if written == desired.fingerprint(kind):
        # Without a transaction it may be half made, and a job then is disabled.
        is_live = kind.is_job and not is_off(live_fields(kind, found, desired))
        if not (kind.atomic or is_live) and _has_only_known_steps(kind, found, [desired, *known]):
            return True
    elif not is_our_write:
        return False
    return written in _fingerprints(kind, found, [desired, *known])


def _has_only_known_steps(kind: Kind[Any, Any], found: Found[Any], states: Sequence[State]) -> bool:
    """Half a write may lack steps or parts of them, but only a person brings in new text."""

    def texts(fields: dict[str, Any]) -> list[str]:
        return [leaf for leaf in leaves(fields.get("steps")) if isinstance(leaf, str)]

    known = [text for state in states for text in texts(state.fields)]
    spellings = (texts(live_fields(kind, found, state)) for state in states)
    return any(all(any(text in whole for whole in known) for text in spelling) for spelling in spellings)


def _last_written(kind: Kind[Any, Any], state: State) -> str:
    return state.seen.written or state.fingerprint(kind)


def _fingerprints(kind: Kind[Any, Any], found: Found[Any], spellings: Sequence[State]) -> Iterator[str]:
    """What may have been written, for the server to hold `found` with at most its switch turned off since."""
    secrets = tuple(secret for state in spellings for secret in state.secrets)
    for state in spellings:
        live = replace(state, fields=live_fields(kind, found, state), secrets=secrets, ignored=spellings[0].ignored)
        yield live.fingerprint(kind)
        if is_off(live.fields):
            yield replace(live, fields=live.fields | {"enabled": True}).fingerprint(kind)
