"""Reads YAML with libyaml, finding the line of a value when asked, and writes it.

Scalars follow YAML 1.2, except that all but `null` stay text until a field gives them a type. So `no`, `12:00`,
`007` and `1.10` arrive as they were typed.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

from ..core.errors import Refused
from ..core.text import read_text
from .limits import MAX_ENTRIES
from .problems import BadFiles, KeyPath, Place, Problem

MAX_DEPTH = 30
MAX_VALUES = 1_000_000
"""With aliases counted in full, since a few lines of them can stand for billions."""

_TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH} levels"
_TOO_LONG = f"over the limit of {MAX_ENTRIES:,} jobs or other items in one list or mapping"
_HIDDEN_KEY = re.compile(r"\xa0|[\w:.-]+:\xa0")
_HASH_WORD = re.compile(r"[ \t]+(#[^\s#]\S*|##\w\S*)")
_PASTED = "as text from a web page has, with plain ones"
_NULLS = ("null", "Null", "NULL", "~")


@dataclass
class Document:
    file: Path
    root: Any = None
    text: str = field(default="", repr=False)
    value_count: int = 0
    """With aliases counted in full."""

    @cached_property
    def _layout(self) -> "_Layout":
        # A second reading, so that a file without problems does not pay for it.
        return _Layout(self.text)

    @property
    def unquoted(self) -> dict[KeyPath, str]:
        return self._layout.unquoted

    def place(self, path: KeyPath) -> Place:
        """The nearest line to `path`, which may lead to a missing key, or index a value written without a list."""
        lines = self._layout.lines
        reached: KeyPath = ()
        for part in path:
            if (*reached, part) in lines:
                reached = (*reached, part)
            elif isinstance(part, str):
                break
        return Place(self.file, lines.get(reached, 1))


def read_document(file: Path) -> Document:
    try:
        text = read_text(file)
        return _Reader(file, text).read()
    except Refused as refusal:
        raise BadFiles(Problem(Place(file), str(refusal))) from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        raise BadFiles(Problem(Place(file, line + 1), _syntax_message(error, text, line))) from None
    except yaml.YAMLError as error:
        raise BadFiles(Problem(Place(file), f"not valid YAML: {str(error).splitlines()[0]}")) from None


def _syntax_message(error: yaml.MarkedYAMLError, text: str, line: int) -> str:
    if "nesting depth" in str(error.problem):  # Some builds of libyaml have a limit too, and look ahead.
        return _TOO_DEEP
    source = "".join(text.split("\n")[line : line + 1])
    if "\t" in source:
        advice = "indent with spaces, not tabs"
    elif "\xa0" in "".join(text.split("\n")[max(line - 1, 0) : line + 1]):
        advice = f"replace the no-break spaces here or in the line before, {_PASTED}"
    elif source.startswith("```"):
        advice = "remove the ``` lines"
    elif "escape" in str(error.problem) or "hexdecimal" in str(error.problem):
        advice = "put text that holds backslashes in single quotes"
    else:
        advice = "check the indentation, and put quotes around text that holds `: `, `${` or a leading `*`"
    return f"not valid YAML ({error.problem}); {advice}"


class _Reader:
    def __init__(self, file: Path, text: str) -> None:
        self._next: Callable[[], Any] = yaml.CBaseLoader(text).get_event
        self._document = Document(file, text=text)
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        self._count = 0
        self._deepest = 0

    def read(self) -> Document:
        while event := self._next():
            if isinstance(event, yaml.NodeEvent) and (value := self._value(event, 0)) not in (None, ""):
                if self._document.root is not None:
                    raise self._problem(event, "a second document starts here; give it a file of its own")
                self._document.root = value
        self._document.value_count = self._count
        return self._document

    def _value(self, event: Any, depth: int) -> Any:
        if not event.anchor:
            self._grow(event, 1, depth)
            return self._node(event, depth)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._problem(event, f"*{event.anchor} has no anchor before it; if it is text, put it in quotes")
            value, count, height = self._anchors[event.anchor]
            self._grow(event, 1 + count, depth + height)
            return value
        count_before, deepest_before, self._deepest = self._count, self._deepest, 0
        self._grow(event, 1, depth)
        value = self._node(event, depth)
        self._anchors[event.anchor] = value, self._count - count_before, self._deepest - depth
        self._deepest = max(self._deepest, deepest_before)
        return value

    def _node(self, event: Any, depth: int) -> Any:
        if event.tag and not event.tag.startswith("tag:yaml.org,2002:"):
            raise self._problem(event, f"unknown tag {event.tag}; if it is text, put it in quotes")
        if isinstance(event, yaml.ScalarEvent):
            if "\xa0" in event.value:
                self._check_spaces(event)
            return None if event.value in _NULLS and not (event.style or event.tag) else event.value
        return self._mapping(depth + 1) if isinstance(event, yaml.MappingStartEvent) else self._sequence(depth + 1)

    def _sequence(self, depth: int) -> list[Any]:
        items: list[Any] = []
        while not isinstance(event := self._next(), yaml.SequenceEndEvent):
            if len(items) == MAX_ENTRIES:
                raise self._problem(event, _TOO_LONG)
            items.append(self._value(event, depth))
        return items

    def _mapping(self, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        lines: dict[str, int] = {}
        while not isinstance(key := self._next(), yaml.MappingEndEvent):
            if not isinstance(key, yaml.ScalarEvent):
                raise self._problem(key, "a key should be plain text; if this is a value, put it in quotes")
            if "\xa0" in key.value:
                self._check_spaces(key)
            if key.value in mapping:
                raise self._problem(
                    key, f"'{key.value}' is given twice, here and on line {lines[key.value]}; remove one"
                )
            if len(mapping) == MAX_ENTRIES:
                raise self._problem(key, _TOO_LONG)
            lines[key.value] = _line(key)
            event = self._next()
            mapping[key.value] = value = self._value(event, depth)
            if value == "":
                self._check_colon(key, event)
            elif key.value in ("sql", "command") and isinstance(event, yaml.ScalarEvent):
                self._check_code(key.value, event)
        if "<<" not in mapping:
            return mapping
        bases, merged = mapping.pop("<<"), dict[str, Any]()
        for base in reversed(bases) if isinstance(bases, list) else [bases]:
            if not isinstance(base, dict):
                raise BadFiles(Problem(Place(self._document.file, lines["<<"]), "`<<` should merge a mapping"))
            merged |= base
        return merged | mapping

    def _check_spaces(self, event: Any) -> None:
        """To YAML a no-break space is a letter, so one that indents a key, or follows its colon, hides the key."""
        begin = event.start_mark.index
        before = self._document.text[begin - event.start_mark.column : begin]
        if not event.style and not before.strip(" -") and _HIDDEN_KEY.match(event.value):
            raise self._problem(event, f"replace the no-break spaces here, {_PASTED}")

    def _check_colon(self, key: Any, event: Any) -> None:
        """To YAML, what follows the comma in `{sql: SELECT id, description}` is a key with no value."""
        if ":" not in self._document.text[key.end_mark.index : event.end_mark.index]:
            advice = "inside { }, put quotes around text that holds a comma, or [ ] around a list"
            raise self._problem(key, f"'{key.value}' is read as a key with no value; {advice}")

    def _check_code(self, key: str, event: Any) -> None:
        """Valid YAML can cut a statement short, and what is left of a DELETE may still run."""
        text, begin, end = self._document.text, event.start_mark.index, event.end_mark.index
        advice = f"write `{key}: |` with the text on the lines below"
        if not event.style and (cut := _HASH_WORD.match(text, end)):
            message = f"YAML drops '{cut[1]}' and the rest of its line; {advice}, or a space after the # of a comment"
            raise self._problem(event, message)
        folded = event.style in ("", None, ">") and event.start_mark.line != event.end_mark.line
        if key == "sql" and folded and "--" in event.value:
            lines = text[begin - event.start_mark.column : end].split("\n")[:-1]
            kept = {line.partition("--")[2].rstrip() for line in event.value.split("\n")}
            comments = {line.partition("--")[2].rstrip() for line in lines if "--" in line and not _wrapped(line)}
            if not comments <= kept:
                raise self._problem(event, f"YAML joins these lines, so a -- comment would hide the next one; {advice}")

    def _grow(self, event: Any, count: int, depth: int) -> None:
        self._count += count
        if depth > self._deepest:
            self._deepest = depth
            if depth > MAX_DEPTH:
                raise self._problem(event, _TOO_DEEP)
        if self._count > MAX_VALUES:
            raise self._problem(event, f"over the limit of {MAX_VALUES:,} values in a file, counting aliases in full")

    def _problem(self, event: Any, message: str) -> BadFiles:
        return BadFiles(Problem(Place(self._document.file, _line(event)), message))


class _Layout:
    """Where and how each value is written, in text that `_Reader` has accepted."""

    def __init__(self, text: str) -> None:
        self.lines: dict[KeyPath, int] = {}
        self.unquoted: dict[KeyPath, str] = {}
        self._next: Callable[[], Any] = yaml.CBaseLoader(text).get_event
        while event := self._next():
            self._note(event, ())

    def _note(self, event: Any, path: KeyPath) -> None:
        if isinstance(event, yaml.ScalarEvent):
            if not (event.style or event.tag):
                self.unquoted[path] = event.value
        elif isinstance(event, yaml.CollectionStartEvent):
            keyed, index = isinstance(event, yaml.MappingStartEvent), 0
            while not isinstance(first := self._next(), yaml.CollectionEndEvent):
                own = (*path, first.value if keyed else index)
                self.lines[own], index = _line(first), index + 1
                self._note(self._next() if keyed else first, own)


def _wrapped(line: str) -> bool:
    """Where a program that writes YAML breaks one long line, which is meant to be joined again."""
    return len(line.rpartition(" ")[0]) <= 80 < len(line)


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1
