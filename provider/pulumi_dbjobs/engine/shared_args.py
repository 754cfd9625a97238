"""The keyword arguments that all platforms share. Generated from the specs by tools/generate_args.py."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, TypedDict

from pulumi import Input


class ScheduleArgs(TypedDict, total=False):
    name: Input[str] | None
    """A label, on servers that name their schedules."""
    every: Input[str] | None
    """How often: day, week, month, 2 weeks, 3 months; or hour, 10 minutes, 30 seconds."""
    days: Input[str | int | Sequence[Input[str | int]]] | None
    """Which days: [mon, wed] or mon-fri; [1, 15, last]; second tue or last weekday."""
    at: Input[str | Sequence[Input[str]]] | None
    """A time of day or a list of them, as in "02:00"."""
    repeat: Input[str] | None
    """An interval within the day, for an `every` of a day or longer."""
    between: Input[str | Sequence[Input[str]]] | None
    """The daily window for repeats, both ends included, as in "08:00-18:00"; it may run over midnight."""
    start: Input[str] | None
    """The first date, with or without a time; every N days, weeks or months counts from it."""
    end: Input[str] | None
    """The last date, with or without a time; a date alone includes that day."""
    once: Input[str] | None
    """One date and time, as in "2027-04-23 12:00"; if it has passed, the job does not run."""
    cron: Input[str] | None
    """Five cron fields, as in "0 2 * * *"."""
    calendar: Input[str] | None
    """A calendar string, as in FREQ=DAILY;BYHOUR=2."""
    on: Input[Literal["start", "idle"]] | None
    """An event instead of a time: start (when the scheduler starts) or idle (when the server is idle)."""
    timezone: Input[str] | None
    """An IANA or Windows zone name, or an offset; by default the server's."""
    enabled: Input[bool]
    """Whether the schedule starts runs."""
    description: Input[str] | None
    """A note for people."""


class NamedScheduleArgs(TypedDict, total=False):
    name: Input[str] | None
    """The name on the server; by default the key."""
    every: Input[str] | None
    """How often: day, week, month, 2 weeks, 3 months; or hour, 10 minutes, 30 seconds."""
    days: Input[str | int | Sequence[Input[str | int]]] | None
    """Which days: [mon, wed] or mon-fri; [1, 15, last]; second tue or last weekday."""
    at: Input[str | Sequence[Input[str]]] | None
    """A time of day or a list of them, as in "02:00"."""
    repeat: Input[str] | None
    """An interval within the day, for an `every` of a day or longer."""
    between: Input[str | Sequence[Input[str]]] | None
    """The daily window for repeats, both ends included, as in "08:00-18:00"; it may run over midnight."""
    start: Input[str] | None
    """The first date, with or without a time; every N days, weeks or months counts from it."""
    end: Input[str] | None
    """The last date, with or without a time; a date alone includes that day."""
    once: Input[str] | None
    """One date and time, as in "2027-04-23 12:00"; if it has passed, the job does not run."""
    cron: Input[str] | None
    """Five cron fields, as in "0 2 * * *"."""
    calendar: Input[str] | None
    """A calendar string, as in FREQ=DAILY;BYHOUR=2."""
    on: Input[Literal["start", "idle"]] | None
    """An event instead of a time: start (when the scheduler starts) or idle (when the server is idle)."""
    timezone: Input[str] | None
    """An IANA or Windows zone name, or an offset; by default the server's."""
    enabled: Input[bool]
    """Whether the schedule starts runs."""
    description: Input[str] | None
    """A note for people."""
    adopt: Input[bool | str]
    """Take over an object of this name: `true` if nothing manages it, or the `<project>/<stack>` that does.  Where
    names may repeat, `id:<id>` says which one."""
    imported: Input[str]
    """Written by `dbjobs import`: a fingerprint of what the server had. Adopting stops if that was edited since."""
