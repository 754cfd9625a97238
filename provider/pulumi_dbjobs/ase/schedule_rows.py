"""Writes schedules, for a job's own and for shared ones alike."""

from typing import Any, NamedTuple

from ..core.compare import pair_up
from ..core.errors import DbJobsError
from ..core.odbc import Row
from .catalog import Snapshot, is_part
from .layout import RESET, SCHEDULES, decode_timing
from .notes import UNDECODED, Notes, note
from .schedules import as_sent, options_of
from .writer import Writer


class Slot(NamedTuple):
    """A schedule that should exist, and the row that will be it, if there is one."""

    name: str
    timing: str
    row: Row | None


def assign_rows(snapshot: Snapshot, timings: dict[str, str], rows: list[Row]) -> tuple[list[Slot], list[Row]]:
    """A slot for each name and timing, and the rows that are left over. Writes nothing."""
    namesakes = {name: snapshot.named(SCHEDULES, name) for name in timings}
    for name, namesake in namesakes.items():
        if namesake and namesake not in rows:
            # What a job that was dropped by hand left behind is still ours.
            if not is_part(namesake) or snapshot.links(SCHEDULES, namesake):
                raise DbJobsError(f"it needs a schedule called '{name}', and another has that name; rename one")
            rows = [*rows, namesake]
    partners, left = pair_up(list(timings), rows, lambda name, row: row is namesakes[name], lambda name, row: True)
    return [Slot(name, timings[name], row) for name, row in zip(timings, partners, strict=True)], left


def is_retimed(slot: Slot, notes: Notes) -> bool:
    return slot.row is not None and notes.timing(slot.row) != slot.timing


def write_slot(writer: Writer, slot: Slot, description: str, notes: Notes) -> None:
    name, timing, row = slot
    if timing.startswith(UNDECODED) and (row is None or is_retimed(slot, notes)):
        raise DbJobsError(f"the schedule '{name}' was not set by this stack, and cannot be put back: it was {timing}")
    if row is None:
        writer.create(SCHEDULES, name, description, as_sent(timing))
        writer.expect(
            f"the timing of the schedule '{name}'",
            lambda now: (made := now.named(SCHEDULES, name)) and _agrees(made, timing),
        )
        return
    writer.rename(SCHEDULES, row, name)
    writer.describe(SCHEDULES, row, description)
    if is_retimed(slot, notes):
        # Other options than those that we know the row to hold must change it, whatever the encoding.
        before = notes.timing(row)
        must_change = not before.startswith(UNDECODED) and _without_start(before) != _without_start(timing)
        must_change &= not set(SCHEDULES.encoded) & set(writer.client.layout.of(SCHEDULES).absent)
        writer.modify(
            SCHEDULES,
            row,
            f"{RESET},{as_sent(timing)}",
            "timing",
            lambda now: _agrees(now, timing) and not (must_change and decode_timing(now) == decode_timing(row)),
        )


def slot_notes(writer: Writer, slots: list[Slot]) -> dict[str, Any]:
    memo: dict[str, Any] = {}
    for slot in slots:
        memo |= note(SCHEDULES, writer.current(SCHEDULES, slot.name), {"timing": slot.timing})
    return memo


def _without_start(timing: str) -> dict[str, str]:
    """Naming the start date that the server had chosen by itself changes nothing."""
    return options_of(as_sent(timing)) | {"startdate": ""}


def _agrees(row: Row, timing: str) -> bool:
    proven, _ = decode_timing(row)
    return all(proven.get(key, value) == value for key, value in options_of(timing).items())
