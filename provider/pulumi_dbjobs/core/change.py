"""Makes one change to one object. Where the platform has no transactions, it undoes a change that fails."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from .errors import DbJobsError
from .mark import Mark
from .operations import LiveJob
from .ownership import locate
from .platform import Catalog, Client, Found, Kind, Platform, Tracking, Wanted
from .running import await_idle
from .session import Session
from .state import State


@dataclass(frozen=True)
class Change:
    catalog: Catalog[Any]
    existing: Found[Any] | None
    before: State | None
    """`existing` as a definition."""
    desired: State
    """What the state keeps. It says what the files say, so that no later `up` finds anything to enable."""
    written: State
    """`desired`, with off whatever a hold or a person has turned off."""
    mark: Mark


def fetch(kind: Kind[Any, Any], client: Client, *states: State) -> Catalog[Any]:
    names = tuple(dict.fromkeys(state.name for state in states))
    links = tuple(dict.fromkeys(link for state in states for link in state.links.values()))
    return kind.fetch(client, Wanted(states[0].tracked.ids, names, links))


def apply(session: Session, kind: Kind[Any, Any], prepare: Callable[[Client, bool], Change]) -> State:
    """`prepare` is told whether what it finds may be an earlier attempt's half-made work."""
    begun: list[Change] = []

    def write(client: Client) -> State:
        change = prepare(client, bool(begun) and not kind.atomic)
        expected = change.written.expected(kind)
        if change.existing and kind.ends_a_run(change.catalog, change.existing, expected):
            await_idle(session.platform, client, LiveJob(change.existing, expected, change.catalog))
        begun.append(change)
        return replace(
            change.desired, tracked=kind.write(client, change.catalog, change.existing, expected, change.mark)
        )

    try:
        return session.change(write)
    except DbJobsError as error:
        if kind.atomic or not begun or not error.aftermath.can_be_undone:
            raise
        try:
            # Later attempts started from our own half-made work, so only the first one saw the old object.
            outcome = session.change(lambda client: _undo(session.platform, kind, client, begun[0]))
        except DbJobsError as second:
            can_be_disabled = kind.tracking is Tracking.MARK and "enabled" in begun[0].desired.fields
            left = "disabled and half changed" if can_be_disabled else "half changed"
            outcome = f"Undoing that failed too, so it may be left {left} until the next `pulumi up`: {second}"
        raise DbJobsError(f"{str(error).rstrip('.')}. {outcome}") from None


def _undo(platform: Platform, kind: Kind[Any, Any], client: Client, change: Change) -> str:
    if change.existing and change.before:
        before = replace(change.before, tracked=replace(change.before.tracked, ids=change.existing.ids))
        catalog = fetch(kind, client, before, change.desired)
        kind.write(client, catalog, locate(kind, catalog, before), before.expected(kind), change.existing.mark)
        return "It is as it was before."
    catalog = fetch(kind, client, change.desired)
    made = catalog.by_name(change.desired.name)
    # Without our token on it, it may be the namesake that made us fail.
    if made and made.mark and made.mark.is_held_by(change.desired.tracked.token):
        if kind.is_job:
            await_idle(platform, client, LiveJob(made, change.desired.expected(kind), catalog))
        kind.remove(client, made, change.desired.expected(kind))
    elif made:
        return f"A {kind.noun} of this name is on the server now, and was left there."
    else:
        kind.remove_remains(client, change.desired.expected(kind))
    return "Nothing was created."
