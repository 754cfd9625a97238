"""The one comparison behind preview, refresh and `dbjobs drift`."""

import hashlib
from dataclasses import replace
from typing import Any

from .compare import differences
from .data import leaves, mentions
from .mark import Mark
from .platform import Fields, Found, Kind, Tracking
from .state import Seen, State
from .switches import JOB, MOVED, switched_off, switches_off, without_switches

MARK_DRIFT = "ownership mark"
ENABLED_ON_HOLD = " (on hold, but enabled)"
_WITHHELD = " (written since; not shown, as it may hold secrets)"


def changes(old: State, new: State) -> list[str]:
    """The names of the fields that differ."""
    found = differences(old.fields, new.taking_ignored_from(old.fields).fields)
    return [*found, MARK_DRIFT] if old.managed_by != new.managed_by else found


def hold_on(found: Found[Any] | None) -> str | None:
    """Every hold, in words."""
    return "; ".join(map(str, found.mark.holds)) if found and found.mark and found.mark.holds else None


def live_fields(kind: Kind[Any, Any], found: Found[Any], state: State) -> Fields:
    """Just what the server holds."""
    fields: Fields = kind.observe(found, as_switched(found.mark, state).expected(kind)).fields()
    return fields


def is_enabled(kind: Kind[Any, Any], found: Found[Any], state: State) -> bool:
    return kind.is_enabled(found, as_switched(found.mark, state).expected(kind))


def as_switched(mark: Mark | None, state: State) -> State:
    """`state` as we wrote it, with off whatever a hold or a person had turned off."""
    if mark is None or not (mark.off or mark.holds):
        return state
    return replace(state, fields=switched_off(state.fields, [*mark.off, *[JOB] * bool(mark.holds)]))


def observe(kind: Kind[Any, Any], found: Found[Any], state: State) -> State:
    """`state` as the server has it. Being disabled by a hold is no difference."""
    fields = live_fields(kind, found, state)
    if kind.tracking is not Tracking.MARK:
        return replace(state, fields=fields)
    manager = _manager(found.mark, state)
    if found.mark and found.mark.holds:
        manager += ENABLED_ON_HOLD if fields["enabled"] else ""
        fields["enabled"] = state.fields["enabled"] and JOB not in found.mark.off
    return replace(state, fields=fields, managed_by=manager)


def storable(kind: Kind[Any, Any], live: State, state: State, mark: Mark | None) -> State:
    """`live`, less the text that may hold a secret and that Pulumi would store in the clear. It is still drift."""
    if live == state:
        return live
    seen = Seen(mark.written if mark else "")
    if mark and (mark.without(state.tracked.token).holders or (mark.secret and not state.secrets)):
        # It may come from a write that `state` knows nothing of.
        switch = {"enabled": live.fields["enabled"]} if "enabled" in live.fields.keys() & state.fields.keys() else {}
        safe = replace(state, fields=switched_off(state.fields, switches_off(live.fields)) | switch)
    else:
        kept = {key for key in live.fields if _is_unguarded(key, live, state, mark)}
        fields = {key: value for key, value in live.fields.items() if key not in kept}
        safe = replace(live, fields=fields | {key: state.fields[key] for key in kept & state.fields.keys()})
    if not changes(safe, live):
        return replace(safe, seen=seen)
    stack = mark.stack if mark else state.managed_by.removesuffix(_WITHHELD)
    stack += ENABLED_ON_HOLD * (ENABLED_ON_HOLD in live.managed_by)
    return replace(safe, managed_by=stack + _WITHHELD, seen=seen._replace(withheld=withheld_digest(kind, live)))


def withheld_digest(kind: Kind[Any, Any], live: State) -> str:
    """Slow to make, so that the state does not help to guess a password in the text."""
    fingerprint = replace(live, fields=without_switches(live.fields)).fingerprint(kind)
    return hashlib.pbkdf2_hmac("sha256", fingerprint.encode(), live.tracked.token.encode(), 50_000, dklen=4).hex()


def _is_unguarded(key: str, live: State, state: State, mark: Mark | None) -> bool:
    """Pulumi encrypts only the keys that held a secret at the last `up` that it saved."""
    old, new = state.fields.get(key), live.fields[key]
    if old == new or any(mentions(old, secret) for secret in state.secrets):
        return False
    is_free_text = key not in ("name", "schedule") and any(isinstance(leaf, str) for leaf in leaves(new))
    return bool(mark and mark.secret and is_free_text) or any(mentions(new, secret) for secret in state.secrets)


def _manager(mark: Mark | None, state: State) -> str:
    if mark is None:
        return "(no mark)"
    if not mark.is_held_by(state.tracked.token):
        return f"{mark.stack} (another resource)"
    if MOVED in mark.off:
        return f"{mark.stack} (half moved to another server)"
    return f"{mark.stack} (unfinished)" if mark.unfinished else mark.stack
