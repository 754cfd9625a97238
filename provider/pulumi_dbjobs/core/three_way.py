"""Compares what the server has with what it had and with what it is to have."""

from collections.abc import Collection, Iterator
from typing import Any

from .compare import differences, pair_up

Renames = Collection[tuple[str, str]]


def would_be_lost(before: Any, live: Any, desired: Any, renames: Renames = ()) -> bool:
    """Whether `live` has a change from `before` that `desired` lacks. `renames` are changes that are our own."""
    if not differences(before, live) or not differences(live, desired):
        return False
    if all(isinstance(each, dict) for each in (before, live, desired)):
        keys = before.keys() | live.keys()
        return any(would_be_lost(before.get(key), live.get(key), desired.get(key), renames) for key in keys)
    if all(isinstance(each, list | None) for each in (before, live, desired)):
        return any(_lost_in_list(before or [], live or [], desired or [], renames))
    if isinstance(before, dict) and isinstance(live, dict):
        return would_be_lost(before, live, {}, renames)
    return not (isinstance(before, str) and isinstance(live, str) and (before, live) in renames)


def _lost_in_list(before: list[Any], live: list[Any], desired: list[Any], renames: Renames) -> Iterator[bool]:
    def is_same(old: Any, new: Any) -> bool:
        return not would_be_lost(old, new, old, renames)

    olds, removed = pair_up(live, before, lambda item, old: is_same(old, item), _same_name)
    news, _ = pair_up(live, desired, is_same, _same_name)
    for old, item, new in zip(olds, live, news, strict=True):
        yield would_be_lost(old, item, new, renames)
    _, unmatched = pair_up(live, desired, is_same)
    yield any(pair_up(removed, unmatched, is_same, _same_name)[0])
    if not _is_in_order([before.index(old) for old in olds if old is not None]):
        yield not _is_in_order([desired.index(new) for new in news if new is not None])


def _same_name(first: Any, second: Any) -> bool:
    return isinstance(first, dict) and isinstance(second, dict) and first.get("name", 0) == second.get("name", 1)


def _is_in_order(positions: list[int]) -> bool:
    return positions == sorted(positions)
