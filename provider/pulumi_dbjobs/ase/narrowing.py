"""Picks out the rows that one write needs, so that its cost does not grow with the server's other jobs."""

import re
from collections.abc import Iterable

from ..core.platform import Wanted
from .client import literal
from .layout import COMMANDS, DATABASE, JOBS, LINKS, SCHEDULES, Table
from .overflow import OVERFLOW
from .text import SCRATCH


def conditions(table: Table, wanted: Wanted, part_tags: Iterable[str]) -> dict[Table, str]:
    """For the wanted jobs or shared schedules, what belongs to them, and whatever has a name that they may need."""
    by_id = [f"{table.columns['id']} = {int(each)}" for each in wanted.ids]
    own = _any(*by_id, *_called(table, wanted.names))
    parts = _any(
        *(f"{SCHEDULES.columns['description']} = {literal(tag)}" for tag in part_tags),
        *(_begins(SCHEDULES, name + (":" if table is JOBS else " #")) for name in wanted.names),
    )
    if table is JOBS:
        of_job = _among(LINKS, "job", JOBS, "id", own)
        found = {
            JOBS: own,
            SCHEDULES: _any(
                parts, *_called(SCHEDULES, wanted.names), _among(SCHEDULES, "id", LINKS, "schedule", of_job)
            ),
            LINKS: _any(of_job, _among(LINKS, "schedule", SCHEDULES, "id", parts)),
        }
    else:
        on_schedule = _among(LINKS, "schedule", SCHEDULES, "id", _any(own, parts))
        found = {
            JOBS: _among(JOBS, "id", LINKS, "job", on_schedule),
            SCHEDULES: _any(own, parts),
            LINKS: _among(LINKS, "job", LINKS, "job", on_schedule),
        }
    found[SCHEDULES] = _any(found[SCHEDULES], _begins(SCHEDULES, OVERFLOW))
    found = {each: _any(condition, _begins(each, SCRATCH)) for each, condition in found.items()}
    return found | ({COMMANDS: _among(COMMANDS, "job", JOBS, "id", own)} if table is JOBS else {})


def _any(*tests: str) -> str:
    return " or ".join(tests)


def _called(table: Table, names: Iterable[str]) -> list[str]:
    return [f"{table.columns['name']} = {literal(name)}" for name in names]


def _begins(table: Table, prefix: str) -> str:
    """Matching a few rows too many does no harm, so a character that `like` treats specially stands for any."""
    pattern = re.sub(r"[%\[]", "_", prefix) + "%"
    return f"{table.columns['name']} like {literal(pattern)}"


def _among(table: Table, column: str, other: Table, other_column: str, condition: str) -> str:
    values = f"select {other.columns[other_column]} from {DATABASE}..{other.name} where {condition}"
    return f"{table.columns[column]} in ({values})"
