"""Reads the strings that a command builds from parts, and its lists of keys and values, as the server will."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count, groupby, takewhile

from ..core.masking import Span

_TOKEN = re.compile(
    r"""\bn?q'[\[{(<!](?P<oracle>.*?)[\]})>!]'|(?:\b[ne])?'(?P<string>(?:[^']|'')*)'|"(?P<double>[^"]*)\""""
    r"|(?P<tag>\$\w*\$)(?P<dollar>.*?)(?P=tag)"
    r"|--(?P<line>[^\n]*)|/\*(?P<block>.*?)\*/"
    r"|(?P<cast>::\s*\w+(?:\[\])?|\bas\s+(?:text|n?varchar2?)\b(?:\(\w+\))?)"
    r"|(?P<open>array\s*\[|(?:[\w.]+\s*)?\()|(?P<close>[)\]])|(?P<join>\|\||\+)|\[[^\[\]'\"]*\]|[@$]*[\w.]+|\S",
    re.IGNORECASE | re.DOTALL,
)
_STRINGS, _COMMENTS = ("oracle", "string", "double", "dollar"), ("line", "block")
_DOUBLED = re.compile("''(.*?)''", re.DOTALL)
_PLACEHOLDER = re.compile(r"%%|%(?:(?P<from_one>\d+)(?:\$[sLI]|!)|[sLId]|(?P<from_zero>\d))|\{(?P<braced>\d+)\}")
_FORMATS = re.compile(r"format|format_?message")
_PASSES_ON = re.compile(r"cast|trim|\w*encode|escape|convert_to|cast_to_\w+")
_TAKES_PAIRS = re.compile(r"\w+_build_object|jsonb?_object|hstore|http_headers?")
_CONTEXT, _DEEPEST = 80, 3


@dataclass(frozen=True)
class Built:
    text: str
    places: tuple[int | None, ...]
    """Where each character stands in the command, if it is from a string there."""
    elements: tuple["Built", ...] = ()
    """Of an array."""

    def __add__(self, other: "Built") -> "Built":
        return Built(self.text + other.text, self.places + other.places)

    def part(self, start: int, end: int | None = None) -> "Built":
        return Built(self.text[start:end], self.places[start:end])

    def in_command(self, start: int = 0, end: int | None = None) -> Iterator[Span]:
        """Where this part is written, up to the first value that only the server knows."""
        places = takewhile(lambda place: place is not None, self.places[start:end])
        for _, run in groupby(enumerate(filter(None, places)), lambda each: each[1] - each[0]):
            adjacent = [place for _, place in run]
            yield adjacent[0], adjacent[-1] + 1


def _added(text: str) -> Built:
    return Built(text, (None,) * len(text))


_UNKNOWN, _QUOTE = _added("_"), _added("'")


@dataclass
class _Call:
    name: str
    start: int
    arguments: list[Built] = field(default_factory=list)
    parts: list[Built] = field(default_factory=list)
    """Of the expression that is being read, which began at `parts_start`."""
    parts_start: int = 0
    is_joining: bool = False
    expressions: int = 0


class BuiltStrings:
    def __init__(self, command: str) -> None:
        self.strings: list[Built] = []
        """Each as if it were written in one piece, after what stands before it. A pair reads `'key':'value'`."""
        self.keys: set[Span] = set()
        self._command = command
        self._read(command, 0, _DEEPEST)

    def _read(self, code: str, offset: int, depth: int) -> None:
        calls = [_Call("", offset)]
        for token in _TOKEN.finditer(code):
            call, kind, start = calls[-1], token.lastgroup, offset + token.start()
            if kind and kind in _STRINGS + _COMMENTS:
                inner, first = token[kind], offset + token.start(kind)
                if kind in _STRINGS:
                    self._take(call, Built(inner, tuple(range(first, first + len(inner)))), start)
                if depth and "'" in inner:
                    # Dynamic SQL, a block's body, or a line that is switched off. Blanks keep each character's place.
                    self._read(_DOUBLED.sub(r" '\1' ", inner) if kind == "string" else inner, first, depth - 1)
            elif kind == "open":
                calls.append(_Call(token[0][:-1].strip().rpartition(".")[2].lower(), start))
            elif kind == "close" and len(calls) > 1:
                calls.pop().arguments.append(self._end_expression(call))
                self._take(calls[-1], self._result(call), call.start)
            elif kind == "join":
                call.is_joining = True
            elif token[0] == ",":
                call.arguments.append(self._end_expression(call))
            elif kind != "cast":
                self._take(call, _UNKNOWN, start)
        for call in calls:
            self._end_expression(call)

    def _take(self, call: _Call, value: Built, start: int) -> None:
        if not call.is_joining:
            self._end_expression(call)
            call.parts_start = start
            call.expressions += 1
        call.parts.append(value)
        call.is_joining = False

    def _end_expression(self, call: _Call) -> Built:
        parts, call.parts = call.parts, []
        value = parts[0] if len(parts) == 1 else _joined(parts)
        if len(parts) > 1:
            self._keep(value, call.parts_start)
        return value

    def _keep(self, value: Built, start: int) -> Built:
        if any(value.places):
            self.strings.append(_added(self._command[max(start - _CONTEXT, 0) : start]) + _quoted(value))
        return value

    def _result(self, call: _Call) -> Built:
        name, (first, *rest) = call.name, call.arguments
        if _TAKES_PAIRS.fullmatch(name):
            self._keep_pairs(call)
        elif name == "array":
            return Built(_UNKNOWN.text, _UNKNOWN.places, tuple(call.arguments))
        elif name == "concat":
            return self._keep(_joined(call.arguments), call.start)
        elif name == "concat_ws":
            return self._keep(_joined(part for each in rest for part in (_added(first.text), each)), call.start)
        elif _FORMATS.fullmatch(name):
            return self._keep(_filled(first, rest), call.start)
        elif name == "replace" and len(rest) > 1 and any(rest[0].places):
            before, found, _ = first.text.partition(rest[0].text)
            replaced = first.part(0, len(before)) + rest[1] + first.part(len(before + found))
            return self._keep(replaced, call.start) if found else first
        elif name in ("quote_literal", "quotename"):
            return _quoted(_quoted(first))
        elif _PASSES_ON.fullmatch(name) if name else call.expressions == 1:  # Brackets, but no subquery
            return first
        return _UNKNOWN

    def _keep_pairs(self, call: _Call) -> None:
        first, last = call.arguments[0], call.arguments[-1]
        if first.elements and first is not last:
            pairs = zip(first.elements, last.elements, strict=False)
        elif first.elements or call.name != "json_object":
            listed = first.elements or call.arguments
            pairs = zip(listed[::2], listed[1::2], strict=False)
        else:
            return  # The standard's json_object has a whole pair in each argument.
        for key, value in pairs:
            self.keys.update(key.in_command())
            self.strings.append(_added(f"'{key.text}':") + _quoted(value))


def _quoted(value: Built) -> Built:
    return _QUOTE + value + _QUOTE


def _joined(parts: Iterable[Built]) -> Built:
    listed = list(parts)
    return Built("".join(part.text for part in listed), tuple(place for part in listed for place in part.places))


def _filled(template: Built, values: list[Built]) -> Built:
    parts, position, following = [], 0, count()
    for match in _PLACEHOLDER.finditer(template.text):
        if match[0] != "%%":
            index = int(match[match.lastgroup]) - bool(match["from_one"]) if match.lastgroup else next(following)
            following = count(index + 1)
            value = values[index] if 0 <= index < len(values) else _UNKNOWN
            parts += [template.part(position, match.start()), _quoted(_quoted(value)) if "L" in match[0] else value]
            position = match.end()
    return _joined([*parts, template.part(position)])
