"""Finds the options that a row was made with. A guess counts only if the server stores it as that very row."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime, time
from typing import Any

from ..core.errors import Refused
from ..core.odbc import Row
from ..schedule.wording import WEEKDAY_NAMES
from .layout import LAST_DAY_OF_MONTH, NO_TIMEOUT_MINUTES, SCHEDULES, Table, decode_timing
from .schedules import Options, timing_text
from .scratch import Scratch

_WINDOW = "starttime=00:00,endtime=23:59"
_MINUTES_OF_DAY = range(24 * 60)
_ORDINALS = range(date(2000, 1, 1).toordinal(), date.max.toordinal() + 1)
_TIMEOUTS = range(1, 2**20)


class Decoder:
    """Each method raises `Refused` for a value that it cannot prove."""

    def __init__(self, scratch: Scratch) -> None:
        self._scratch = scratch

    def timing(self, row: Row) -> Options:
        self._check_readable(SCHEDULES, *SCHEDULES.encoded)
        plain, options = self._scratch.plain(SCHEDULES), {}
        if row["interval"]:
            options["repeats"] = self._repeats(row)
        for key, items in (("days", WEEKDAY_NAMES), ("dates", range(1, LAST_DAY_OF_MONTH + 1))):
            if row[key] != plain[key]:
                options[key] = self._subset(SCHEDULES, key, key, list(map(str, items)), row)
        for key in ("starttime", "endtime", "startdate", "enddate"):
            is_default = key in ("enddate", "endtime") and row[key] == plain[key]
            if row[key] is not None and not (is_default and (key == "enddate" or not row["interval"])):
                options[key] = self._moment(key, row)
        if flags := self.flags(SCHEDULES, row):
            options[SCHEDULES.flags_key] = flags
        twin = self._scratch.stored(SCHEDULES, timing_text(options))
        if twin and "endtime" not in options:
            # We always send one, and this row was made without.
            twin = twin | {"endtime": row["endtime"]}
        if twin is None or _timing_columns(twin) != _timing_columns(row):
            raise Refused(f"this server stores no options that we know as {decode_timing(row)[1]}; set its times again")
        return options

    def minutes(self, table: Table, row: Row) -> int | None:
        self._check_readable(table, "timeout")
        if not row["timeout"]:
            return None
        minutes = self._number(table, table.timeout_key, "timeout", _TIMEOUTS, str, row)
        return None if minutes == NO_TIMEOUT_MINUTES else minutes

    def flags(self, table: Table, row: Row) -> str:
        self._check_readable(table, "properties")
        if row["properties"] == self._scratch.plain(table)["properties"]:
            return ""
        return self._subset(table, table.flags_key, "properties", table.flags, row)

    def _check_readable(self, table: Table, *columns: str) -> None:
        if set(columns) & set(self._scratch.layout.unsettled(table)):
            raise Refused(self._scratch.layout.advice(table))

    def _value(self, table: Table, options: str, column: str) -> Any:
        return (self._scratch.stored(table, options) or {}).get(column)

    def _repeats(self, row: Row) -> str:
        count = re.match(r"\d*", str(row["interval"]).strip())
        for unit in ("minute", "hour", "day"):
            repeats = f"{count and count[0]}{unit}"
            twin = self._scratch.stored(SCHEDULES, f"repeats={repeats},{_WINDOW}")
            if twin and all(twin[column] == row[column] for column in ("interval", "interval_units")):
                return repeats
        raise _unproven(SCHEDULES, "interval_units", row)

    def _moment(self, key: str, row: Row) -> str:
        if isinstance(row[key], datetime | time) and key.endswith("time") and row[key].second:
            raise _unproven(SCHEDULES, key, row)
        if by_type := decode_timing(row)[0].get(key):
            return by_type
        numbers, spell = (_MINUTES_OF_DAY, _time_text) if key.endswith("time") else (_ORDINALS, _date_text)
        return spell(self._number(SCHEDULES, key, key, numbers, spell, row))

    def _number(
        self, table: Table, key: str, column: str, numbers: range, spell: Callable[[int], str], row: Row
    ) -> int:
        """For any encoding that keeps the order."""

        def stored(number: int) -> Any:
            value = self._value(table, f"{key}={spell(number)}", column)
            if not isinstance(value, type(row[column])):
                raise _unproven(table, column, row)
            return value

        for index in _likely_places(numbers, stored, row[column]):
            if 0 <= index < len(numbers) and stored(numbers[index]) == row[column]:
                return numbers[index]
        raise _unproven(table, column, row)

    def _subset(self, table: Table, key: str, column: str, items: Sequence[str], row: Row) -> str:
        """Looks in the row for what sets each item apart when it is stored alone."""
        alone = {item: self._value(table, f"{key}={item}", column) for item in items}
        for read in (_bits, _words, _characters):
            traits, held = {item: read(value) for item, value in alone.items()}, read(row[column])
            everything = (read(self._scratch.plain(table)[column]), *traits.values())
            seen = Counter(trait for each in everything for trait in each)
            guess = ":".join(item for item in items if any(seen[trait] == 1 for trait in traits[item] & held))
            if guess and self._value(table, f"{key}={guess}", column) == row[column]:
                return guess
        raise _unproven(table, column, row)


def _likely_places(numbers: range, stored: Callable[[int], Any], value: Any) -> Iterator[int]:
    """Each look costs round trips, so a straight line is tried before a search."""
    if isinstance(value, int) and (slope := stored(numbers[1]) - stored(numbers[0])):
        yield (value - stored(numbers[0])) // slope
    yield bisect_left(numbers, value, key=stored)


def _timing_columns(row: Row) -> tuple[dict[str, str], dict[str, Any]]:
    """The unit of a repeat that was switched off means nothing."""
    return decode_timing(row if row["interval"] else row | {"interval": None, "interval_units": None})


def _bits(value: Any) -> set[Any]:
    if isinstance(value, str) and re.fullmatch("[0-9a-fA-F]+", value):
        value = int(value, 16)
    elif isinstance(value, bytes):
        value = int.from_bytes(value, "little")
    return {bit for bit in range(64) if value >> bit & 1} if isinstance(value, int) else set()


def _words(value: Any) -> set[Any]:
    return set(re.findall(r"\w+", str(value)))


def _characters(value: Any) -> set[Any]:
    return set(enumerate(str(value)))


def _time_text(minutes: int) -> str:
    return f"{minutes // 60:02}:{minutes % 60:02}"


def _date_text(ordinal: int) -> str:
    return f"{date.fromordinal(ordinal):%Y%m%d}"


def _unproven(table: Table, column: str, row: Row) -> Refused:
    name = table.columns[column]
    return Refused(f"{name} holds {row[column]!r}, which no option that we know gives on this server")
