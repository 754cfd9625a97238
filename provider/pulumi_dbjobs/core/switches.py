"""A job's switch, and those of its schedules and targets. What a person turned off stays off."""

from collections.abc import Collection

from .compare import SUMMARY, differences, digest_of, pair_up, same_timing, timing_of
from .platform import Fields

JOB = "job"
"""In a mark's `off`, the switch of the whole job."""
MOVED = "moved"
"""In a mark's `off`: we disabled the job for a successor on another server, which may be live."""

_PLACE_KEYS = ("database", "server")


def is_off(fields: Fields) -> bool:
    return fields.get("enabled") is False


def switches_off(fields: Fields) -> list[str]:
    """As a mark's `off` names them."""
    return [JOB] * is_off(fields) + [_switch_of(entry) for entry in _own_entries(fields) if is_off(entry)]


def shared_entries(fields: Fields) -> list[Fields]:
    return [entry for entry in _entries(fields) if "shared" in entry]


def switched_off(fields: Fields, switches: Collection[str]) -> Fields:
    if not switches:
        return fields
    off = [entry for entry in _own_entries(fields) if _switch_of(entry) in switches]
    return _with_entries_off(fields, off) | ({"enabled": False} if JOB in switches else {})


def without_switches(fields: Fields) -> Fields:
    bare = {key: value for key, value in fields.items() if key != "enabled"}
    if _entries(fields):
        bare["schedule"] = [
            {key: value for key, value in entry.items() if key not in ("enabled", SUMMARY)}
            for entry in fields["schedule"]
        ]
    return bare


def keep_disabled(live: Fields, previewed: Fields, desired: Fields, shared_off: Collection[str] = ()) -> Fields:
    """`desired`, less any enabling that the preview, which compared it with `previewed`, could not have shown.

    `shared_off` are the shared schedules of `live` that are disabled.
    """
    entries, had = _own_entries(desired), _own_entries(live)
    partners, gone = pair_up(entries, had, lambda want, have: not differences(want, have), same_timing)
    new = [want for want, have in zip(entries, partners, strict=True) if have is None]
    surprises = _surprises(live, previewed, desired)
    off = [want for want, have in zip(entries, partners, strict=True) if have in surprises]
    for entry in surprises:
        is_whole_place_off = all(is_off(each) for each in had if _place(each) == _place(entry))
        # A new entry may be the disabled one, moved or split; or another time for a target that is off.
        if entry in gone or (is_whole_place_off and _place(entry) != _place({})):
            off += _successors(entry, new, had)
    if any({"shared": key} not in _entries(desired) for key in shared_off):
        off += new
    kept = _with_entries_off(desired, off)
    return kept | {"enabled": False} if is_off(live) and not is_off(previewed) else kept


def without_a_switch(live: Fields, previewed: Fields, desired: Fields) -> list[Fields]:
    """The schedules that a person disabled and that give way to a shared one, which no single job can switch off."""
    if all(entry in _entries(live) for entry in shared_entries(desired)):
        return []
    return pair_up(_own_entries(desired), _surprises(live, previewed, desired), same_timing)[1]


def enables(old: Fields, new: Fields) -> bool:
    return bool(differences(keep_disabled(old, {}, new), new) or without_a_switch(old, {}, new))


def _surprises(live: Fields, *known: Fields) -> list[Fields]:
    surprises = list(filter(is_off, _own_entries(live)))
    for fields in known:
        _, surprises = pair_up(list(filter(is_off, _own_entries(fields))), surprises, same_timing)
    return surprises


def _successors(entry: Fields, new: list[Fields], had: list[Fields]) -> list[Fields]:
    if all(_place(each) == _place(entry) for each in had):
        times = _times(entry)
        return [each for each in new if _times(each) == times] or new
    return [each for each in new if _place(each) == _place(entry)]


def _place(entry: Fields) -> tuple[object, ...]:
    return tuple(map(entry.get, _PLACE_KEYS))


def _times(entry: Fields) -> Fields:
    return {key: value for key, value in timing_of(entry).items() if key not in _PLACE_KEYS}


def _switch_of(entry: Fields) -> str:
    return digest_of(timing_of(entry))[:5]


def _with_entries_off(fields: Fields, off: list[Fields]) -> Fields:
    if not off:
        return fields
    return fields | {"schedule": [each | {"enabled": False} if each in off else each for each in fields["schedule"]]}


def _entries(fields: Fields) -> list[Fields]:
    entries = fields.get("schedule")
    return entries if isinstance(entries, list) else []


def _own_entries(fields: Fields) -> list[Fields]:
    """A shared schedule is switched on and off as a resource of its own."""
    return [entry for entry in _entries(fields) if "shared" not in entry]
