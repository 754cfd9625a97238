"""Works out what rows hold that our notes do not explain, and keeps that in their snapshot's `proofs`."""

from collections.abc import Iterator
from contextlib import suppress

from ..core.errors import Refused
from ..core.odbc import Row
from .catalog import Native
from .decoding import Decoder
from .layout import JOBS, LINKS, SCHEDULES, Table
from .native_timing import as_defined
from .notes import note
from .scratch import Declined, Scratch


def prove(scratch: Scratch, native: Native) -> None:
    """What cannot be proven is left out."""
    decoder, snapshot = Decoder(scratch), native.snapshot
    readers = {
        "timing": lambda _, row: as_defined(decoder.timing(row), snapshot.now.date()),
        "timeout": decoder.minutes,
        "properties": decoder.flags,
    }
    for table, row in _rows_of(native):
        proven = {}
        for key in ("timing",) if table is SCHEDULES else ("timeout", "properties"):
            with suppress(Refused, Declined):
                proven[key] = readers[key](table, row)
        snapshot.proofs |= note(table, row, proven)


def _rows_of(native: Native) -> Iterator[tuple[Table, Row]]:
    table, snapshot = native.snapshot.table, native.snapshot
    yield table, native.row
    yield from ((SCHEDULES, part) for part in snapshot.parts(table, native.row))
    if table is JOBS:
        yield from ((LINKS, link) for link in snapshot.links(JOBS, native.row))
