"""Picks out the rows that one write needs, so that its cost does not grow with the server's other jobs."""

import re
from collections.abc import Iterable

from ..core.platform import Wanted
from .client import literal
from .columns import Layout
from .layout import COMMANDS, DATABASE, JOBS, LINKS, SCHEDULES, Table
from .overflow import OVERFLOW
from .text import SCRATCH


def conditions(layout: Layout, table: Table, wanted: Wanted, part_tags: Iterable[str]) -> dict[Table, str]:
    """For the wanted jobs or shared schedules, what belongs to them, and whatever has a name that they may need."""
    jobs, schedules, links, itself = map(layout.of, (JOBS, SCHEDULES, LINKS, table))
    by_id = [f"{itself.columns['id']} = {int(each)}" for each in wanted.ids]
    own = _any(*by_id, *_called(itself, wanted.names))
    parts = _any(
        *(f"{schedules.columns['description']} = {literal(tag)}" for tag in part_tags),
        *(_begins(schedules, name + (":" if table is JOBS else " #")) for name in wanted.names),
    )
    if table is JOBS:
        of_job = _among(links, "job", jobs, "id", own)
        found = {
            JOBS: own,
            SCHEDULES: _any(
                parts, *_called(schedules, wanted.names), _among(schedules, "id", links, "schedule", of_job)
            ),
            LINKS: _any(of_job, _among(links, "schedule", schedules, "id", parts)),
            COMMANDS: _among(layout.of(COMMANDS), "job", jobs, "id", own),
        }
    else:
        on_schedule = _among(links, "schedule", schedules, "id", _any(own, parts))
        found = {
            JOBS: _among(jobs, "id", links, "job", on_schedule),
            SCHEDULES: _any(own, parts),
            LINKS: _among(links, "job", links, "job", on_schedule),
        }
    return found | {
        JOBS: _any(found[JOBS], _begins(jobs, SCRATCH)),
        SCHEDULES: _any(found[SCHEDULES], _begins(schedules, SCRATCH), _begins(schedules, OVERFLOW)),
        LINKS: _any(found[LINKS], _among(links, "job", jobs, "id", _begins(jobs, SCRATCH))),
    }


def links_of_job(layout: Layout, name: str) -> str:
    jobs = layout.of(JOBS)
    return _among(layout.of(LINKS), "job", jobs, "id", *_called(jobs, [name]))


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
