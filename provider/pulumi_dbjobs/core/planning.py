"""Works out what to write: the declared definition, less what holds, switches and `ignoreChanges` leave alone."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from .change import Change
from .compare import differences, keep_disabled
from .drift import hold_on, live_fields
from .mark import Mark
from .ownership import other_holders
from .platform import Catalog, Fields, Found, Kind
from .state import State

Notify = Callable[[State, str], None]


def plan_change(
    kind: Kind[Any, Any],
    notify: Notify,
    catalog: Catalog[Any],
    existing: Found[Any] | None,
    desired: State,
    previous: State | None,
    predecessor: Found[Any] | None = None,
    previewed: State | None = None,
) -> Change:
    """`predecessor` is the object that a new one stands in for. What people switched off there stays off."""
    mark = Mark(desired.managed_by, (*other_holders(existing, desired), desired.holder), secret=bool(desired.secrets))
    source, known = existing or predecessor, previous or desired
    if source is None:
        return Change(catalog, None, None, desired, mark)
    live = live_fields(kind, source, known)
    before = replace(known, fields=live) if existing else None
    if (reason := hold_on(source)) is not None:
        notify(desired, f"stays disabled until `dbjobs enable`, as it is on hold: {reason}")
        mark, live = (
            replace(mark, holds=source.mark.holds if source.mark else ()),
            live | {"enabled": known.fields["enabled"]},
        )
    elif source.mark and source.mark.unfinished:
        live = live | {"enabled": desired.fields["enabled"]}
    # What a killed create of ours left is no change to ignore.
    if previous or not (source.mark and source.mark.unfinished):
        desired = desired.taking_ignored_from(live)
    previewed = previewed or previous
    shown = previewed.taking_ignored_from(live).fields if previewed else {}
    return Change(catalog, existing, before, _keep_disabled(notify, live, shown, desired), mark)


def _keep_disabled(notify: Notify, live: Fields, previewed: Fields, desired: State) -> State:
    kept = keep_disabled(live, previewed, desired.fields)
    if stays_off := differences(kept, desired.fields):
        notify(
            desired,
            f"was disabled on the server and stays so ({', '.join(stays_off)}), because this preview "
            "could not show that. `pulumi up --refresh` will show it and enable it.",
        )
    return replace(desired, fields=kept)
