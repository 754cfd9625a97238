"""Compares definitions."""

import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from .mark import identity_of
from .platform import Fields

WantT = TypeVar("WantT")
HaveT = TypeVar("HaveT")

SUMMARY = "summary"
"""A schedule in words. It is shown and never compared, so that better wording is not a change."""


class Difference(NamedTuple):
    path: str
    """Such as `steps[load].sql`."""
    old: Any
    new: Any


def compare(old: Any, new: Any, path: str = "") -> Iterator[Difference]:
    if old == new:
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for key in sorted((old.keys() | new.keys()) - {SUMMARY}):
            yield from compare(old.get(key), new.get(key), f"{path}.{key}" if path else key)
    elif isinstance(old, list) and isinstance(new, list) and (labels := _labels(old)) and labels == _labels(new):
        for label, before, after in zip(labels, old, new, strict=True):
            yield from compare(before, after, path + label)
    else:
        yield Difference(path, old, new)


def differences(old: Any, new: Any) -> list[str]:
    return [difference.path for difference in compare(old, new)]


def _labels(items: list[Any]) -> list[str]:
    if not all(isinstance(item, dict) for item in items):
        return []
    names = [item.get("name") for item in items]
    if None in names or len(set(names)) < len(names):
        names = list(range(1, len(items) + 1))
    return [f"[{name}]" if len(items) > 1 else "" for name in names]


def pair_up(
    wanted: Sequence[WantT], existing: Sequence[HaveT], *tests: Callable[[WantT, HaveT], bool]
) -> tuple[list[HaveT | None], list[HaveT]]:
    """For each wanted item its existing partner, by the earliest test that finds one; and the existing ones left."""
    partners: list[HaveT | None] = [None] * len(wanted)
    left = list(existing)
    for test in tests:
        for index, want in enumerate(wanted):
            if partners[index] is None:
                position = next((position for position, have in enumerate(left) if test(want, have)), None)
                if position is not None:
                    partners[index] = left.pop(position)
    return partners, left


def in_order_of(expected: Sequence[Fields], live: Sequence[Fields]) -> list[Fields]:
    """Puts a list whose order means nothing into the expected order."""
    partners, left = pair_up(
        expected,
        live,
        lambda want, have: not differences(want, have),
        same_timing,
        lambda want, have: True,
    )
    return [*filter(None, partners), *left]


def same_timing(first: Fields, second: Fields) -> bool:
    return timing_of(first) == timing_of(second)


def settled(value: Any) -> Any:
    """The same whether or not it has been through Pulumi, and whatever its schedules are called in words."""
    if isinstance(value, dict):
        return {key: settled(item) for key, item in value.items() if key != SUMMARY and item is not None}
    if isinstance(value, list):
        return list(map(settled, value))
    return value if isinstance(value, str) else float(value)


def digest_of(value: Any) -> str:
    return identity_of(json.dumps(settled(value), sort_keys=True))


def timing_of(entry: Fields) -> Fields:
    """What identifies an entry in a definition's `schedule` list."""
    return {key: value for key, value in entry.items() if key not in (SUMMARY, "enabled", "name")}
