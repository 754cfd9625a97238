"""Works out what to write: the declared definition, less what holds, switches and `ignoreChanges` leave alone."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from .change import Change
from .compare import SUMMARY, differences
from .drift import hold_on, live_fields
from .errors import DbJobsError
from .mark import Mark
from .ownership import other_holders
from .platform import Catalog, Fields, Found, Kind
from .state import State
from .switches import JOB, is_off, keep_disabled, switches_off, without_a_switch

Notify = Callable[[State, str], None]


@dataclass(frozen=True)
class Placed:
    """An object on a server, and the state that the preview took for it, if it had any."""

    found: Found[Any]
    state: State | None = None


def plan_change(
    kind: Kind[Any, Any],
    notify: Notify,
    catalog: Catalog[Any],
    desired: State,
    existing: Placed | None,
    predecessor: Placed | None = None,
    previewed: State | None = None,
) -> Change:
    """`predecessor` is another object that this one stands in for. Its holds and switches carry over."""
    found, before = existing.found if existing else None, None
    holders = (*other_holders(found, desired), desired.holder)
    mark = Mark(desired.managed_by, holders, secret=bool(desired.secrets), written=desired.fingerprint(kind))
    if (source := predecessor or existing) is None:
        return Change(catalog, None, None, desired, desired, mark)
    if existing:
        known = existing.state or desired
        before = replace(known, fields=live_fields(kind, existing.found, known))
    known, old = source.state or desired, source.found.mark or Mark("", ())
    live = before.fields if before and source is existing else live_fields(kind, source.found, known)
    live = _as_people_left_it(live, old, known, desired)
    # What a killed create of ours left is no change to ignore.
    if source.state or not old.unfinished:
        desired = desired.taking_ignored_from(live)
    previewed = previewed or source.state
    shown = previewed.taking_ignored_from(live).fields if previewed else {}
    if previewed and previewed.paused and JOB in old.off:
        shown = shown | {"enabled": True}
    _check_switches_can_stay(live, shown, desired.fields)
    kept = keep_disabled(live, shown, desired.fields, kind.shared_schedules_off(source.found, known.expected(kind)))
    if before and found and predecessor and known.address == desired.address:
        # It takes over a job that was there already, whose own switches count too.
        kept = keep_disabled(_as_people_left_it(before.fields, found.mark, desired, desired), {}, kept)
    if differences(kept, desired.fields):
        what = "was" if is_off(kept) and not is_off(desired.fields) else "has a schedule or target that was"
        notify(
            desired,
            f"{what} disabled on the server and stays so, because this preview "
            "could not show that. `pulumi up --refresh` will show it and enable it.",
        )
    off = [switch for switch in switches_off(kept) if switch not in switches_off(desired.fields)]
    # The end of a pause would otherwise enable it.
    if (
        desired.paused
        and is_off(live)
        and not is_off(shown)
        and (previewed or JOB in old.off or _was_deployed_on(kind, source, known, live))
    ):
        off.insert(0, JOB)
    holds = tuple(dict.fromkeys((*old.holds, *(found.mark.holds if found and found.mark else ()))))
    if holds:
        notify(
            desired,
            f"stays disabled until `dbjobs enable`, as it is on hold: {hold_on(source.found) or hold_on(found)}",
        )
        kept = kept | {"enabled": False}
    mark = replace(mark, holds=holds, off=tuple(dict.fromkeys(off)))
    return Change(catalog, found, before, desired, replace(desired, fields=kept), mark)


def _was_deployed_on(kind: Kind[Any, Any], job: Placed, known: State, live: Fields) -> bool:
    """Without a state, only its mark can tell that it was not a pause that disabled it."""
    mark = job.found.mark
    return mark is None or mark.written == replace(known, fields=live | {"enabled": True}).fingerprint(kind)


def _as_people_left_it(live: Fields, mark: Mark | None, known: State, desired: State) -> Fields:
    """Less our own disabling, for a hold or for a write."""
    if not (mark and (mark.holds or mark.unfinished) and "enabled" in live):
        return live
    return live | {"enabled": (known if mark.holds else desired).fields["enabled"] and JOB not in mark.off}


def _check_switches_can_stay(live: Fields, previewed: Fields, desired: Fields) -> None:
    if lost := without_a_switch(live, previewed, desired):
        raise DbJobsError(
            f"its schedule '{lost[0].get('name') or lost[0][SUMMARY]}' was disabled on the server, and the shared "
            "schedule that takes its place cannot be disabled for one job, so the job was left as it is. "
            "To let it run again, use `pulumi up --refresh`, or enable that schedule on the server."
        )
