"""Printing. Names and messages come from users and servers, so none is ever read as markup or as a control code."""

import dataclasses
import json
import re
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any

import typer
from rich.cells import cell_len
from rich.text import Text

DRIFT_OR_FAILED_RUN, ERROR = 1, 2

_STYLES = {
    "succeeded": "green",
    "running": "cyan",
    "failed": "red",
    "missing": "red",
    "broken": "red",
    "foreign": "red",
    "held": "yellow",
    "cancelled": "yellow",
    "skipped": "yellow",
    "disabled": "dim",
}
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def plain(text: str, style: str = "") -> Text:
    return Text(_CONTROL.sub("\ufffd", text.replace("\r\n", "\n")), style)


def word(text: str) -> Text:
    """A state or an outcome, in its colour."""
    return Text(text, _STYLES.get(text, ""))


def show(*lines: Text | str) -> None:
    text = Text("\n").join(plain(line) if isinstance(line, str) else line for line in lines)
    if sys.stdout.isatty():
        from rich.console import Console

        Console(soft_wrap=True, highlight=False).print(text)
    else:
        typer.echo(text.plain)


def complain(message: str, label: str = "error") -> None:
    typer.echo(plain(f"{label}: {message}").plain, err=True)


def agrees(question: str) -> bool:
    try:
        return typer.confirm(question)
    except typer.Abort:
        return False


def columns(headings: Sequence[str], rows: Iterable[Sequence[Text | str]]) -> list[Text]:
    """Aligned, and never cut or wrapped, so that a pipe gets one whole row per line."""
    table = [[Text(heading, "dim") for heading in headings]]
    table += [[plain(cell) if isinstance(cell, str) else cell for cell in row] for row in rows]
    widths = [max(cell_len(cell.plain) for cell in column) for column in zip(*table, strict=True)]
    lines = []
    for row in table:
        line = Text()
        for cell, width in zip(row, widths, strict=True):
            line.append(cell).append(" " * (width - cell_len(cell.plain) + 2))
        line.rstrip()
        lines.append(line)
    return lines


def show_json(value: Any) -> None:
    typer.echo(json.dumps(value, indent=2, default=_as_json))


def _as_json(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, timedelta):
        return value.total_seconds()
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}


def moment(time: datetime | None) -> str:
    return f"{time:%a %Y-%m-%d %H:%M:%S %Z}" if time else ""


def length(duration: timedelta | None) -> str:
    if duration is None:
        return ""
    if (seconds := duration.total_seconds()) < 10:
        return f"{round(seconds, 1):g} s"
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return " ".join(f"{count} {unit}" for count, unit in ((hours, "h"), (minutes, "min"), (rest, "s")) if count)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
