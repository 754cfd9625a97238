"""A job's description and mark, where together they outgrow their column. A storage format.

The column then has a short form, and schedules that no job uses hold the whole text in their own descriptions. Their
names tie them to that short form, so one call switches from the old text to the new, and an edit by hand wins.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from ..core.mark import split_mark, with_mark
from ..core.odbc import Row
from .notes import digest
from .text import pieces

OVERFLOW = "dbjobs mark "
_NAME = re.compile(rf"{OVERFLOW}(?P<job>\d+) (?P<short>\w+) (?P<serial>\d+) (?P<number>\d+)/(?P<count>\d+)")
_OPENING = "+"
"""Keeps a leading blank from the option parser."""


def short_form(text: str, size: int) -> str:
    description, mark = split_mark(text)
    if mark is None or len(text.encode()) <= size:
        return text
    room = size - len(description.encode()) - bool(description)
    if len(str(short := mark.within(room))) > room:
        short = replace(mark.with_shortest_hold(), holds=mark.with_shortest_hold().holds if mark.holds else ())
    kept = description.encode()[: max(size - len(str(short)) - 1, 0)].decode(errors="ignore")
    return with_mark(kept, short)


def job_of(schedule: Row) -> int | None:
    return int(found["job"]) if (found := _NAME.fullmatch(schedule["name"] or "")) else None


def new_schedules(job: Row, text: str, short: str, size: int, present: list[Row]) -> Iterator[tuple[str, str]]:
    """The name and description of each."""
    serial = 1 + max((int(name["serial"]) for name, _ in _parsed(present)), default=0)
    parts = list(pieces(text, size - len(_OPENING)))
    for number, part in enumerate(parts, start=1):
        yield f"{OVERFLOW}{job['id']} {digest(short)} {serial} {number}/{len(parts)}", _OPENING + part


def whole_text(short: str, present: list[Row]) -> str:
    """The newest text for this short form that was written to its end."""
    texts: dict[tuple[int, int], dict[int, str]] = defaultdict(dict)
    for name, row in _parsed(present):
        if name["short"] == digest(short):
            texts[int(name["serial"]), int(name["count"])][int(name["number"])] = row["description"] or ""
    for (_, count), parts in sorted(texts.items(), reverse=True):
        if len(parts) == count:
            return "".join(parts[number].removeprefix(_OPENING) for number in sorted(parts))
    return short


def _parsed(schedules: list[Row]) -> Iterator[tuple[re.Match[str], Row]]:
    return ((name, row) for row in schedules if (name := _NAME.fullmatch(row["name"])))
