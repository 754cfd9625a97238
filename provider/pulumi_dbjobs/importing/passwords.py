"""Finds the passwords, keys and tokens in a command or its arguments, and wherever else they stand."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from ..core.masking import Span, merged
from .built_strings import BuiltStrings
from .secret_names import is_password_name, is_value, named_secrets
from .secret_places import placed_secrets
from .secret_shapes import shaped_secrets

_SHORTEST_TO_SEARCH, _SHORTEST_WITHIN_WORDS = 4, 8
_ORDINARY = re.compile(r"[A-Z]?[a-z_]{1,11}|[A-Z_]{1,11}|[0-9]{1,11}")
_OPTION = re.compile(r"--?[\w-]+[=:]?|/\w+[=:]?|\w+[=:]")
_LOGIN = re.compile(r"(?:\w+=)?[\w$#]+/([^\s/@]+)@\S+")
_SETS_PASSWORD = re.compile(
    r'(?:passw(?:or)?d|pwd|(?:set|put|store|save)\w*(?:secret|api_?key|token))"?$', re.IGNORECASE
)
_READS = re.compile(r"\b(?:get|read|fetch|notify)[^.]*$", re.IGNORECASE)
_WHOSE = re.compile("user|login|name|schema|account|owner", re.IGNORECASE)
_IDENTIFIER = r'(?:"[^"\n]+"|[\w$#]+)'
_SQL_TOKEN = re.compile(
    rf"(?P<string>\bn?q'(?:\[.*?\]|\{{.*?\}}|\(.*?\)|<.*?>|(?P<quote>\S).*?(?P=quote))'|(?:\bn)?'(?:[^']|'')*')"
    rf"|--[^\n]*|/\*.*?\*/|(?P<name>{_IDENTIFIER}(?:\.{_IDENTIFIER})*)(?P<call>\s*\()?|=>|[(),]",
    re.IGNORECASE | re.DOTALL,
)

PasswordPositions = Callable[[str], Collection[int]]
"""Takes a procedure's name as it is called, and gives the positions, from 1, at which it takes a password."""


class _Parameter(NamedTuple):
    procedure: str
    name: str | None
    position: int
    """From 1, or 0 if it is passed by name."""


class WithPasswords(str):
    """A value that may hold secrets, with those that an importer has found by what it knows of the server."""

    passwords: Collection[str]


def with_passwords(text: str, passwords: Collection[str]) -> str:
    marked = WithPasswords(text)
    marked.passwords = passwords
    return marked


def split_passwords(
    command: str,
    reference: Callable[[str], str],
    literal: Callable[[str], str],
    known: Iterable[str] = (),
    found: Collection[str] = (),
) -> str:
    """The command with each password given to `reference`, and all that lies between them to `literal`.

    `known` passwords may be anywhere, or nowhere. Those that an importer has `found` are in this command.
    """
    spans = _own_spans(command, found)
    # The same password may stand again where no pattern would know it.
    for password in {*known, *found, *(command[start:end] for start, end in spans)}:
        if len(password) >= _SHORTEST_TO_SEARCH and password in command:
            spans += [match.span() for match in re.finditer(_elsewhere(password), command)]
    pieces, position = [], 0
    for start, end in merged(spans):
        pieces += [literal(command[position:start]), reference(command[start:end])]
        position = end
    return "".join([*pieces, literal(command[position:])])


def passwords_in(command: str, found: Collection[str] = ()) -> set[str]:
    return {command[start:end] for start, end in _own_spans(command, found)}


def _own_spans(command: str, found: Collection[str]) -> list[Span]:
    words = (_as_word(password) for password in found or passwords_in_calls(command))
    return [*_spans(command), *(match.span() for word in words for match in re.finditer(word, command))]


def _as_word(text: str) -> str:
    return rf"(?<!\w){re.escape(text)}(?!\w)"


def _elsewhere(password: str) -> str:
    """`sales` may also be a table, which rotating the password must not change."""
    if _ORDINARY.fullmatch(password):
        return rf"(?:^|(?<=')){password}(?='|\Z)"
    return re.escape(password) if len(password) >= _SHORTEST_WITHIN_WORDS else _as_word(password)


def passwords_in_arguments(
    command: str, arguments: Sequence[tuple[str | None, str]], positions: Collection[int] = ()
) -> list[list[str]]:
    """For each argument, given as a name and a value. `positions` are those known to take a password."""
    # Some patterns know a password only by the command or the option before it.
    line = " ".join([command, *(value for _, value in arguments)])
    in_line, found, start, before = _spans(line), [], len(command) + 1, ""
    for position, (name, value) in enumerate(arguments, 1):
        end = start + len(value)
        is_option = _OPTION.fullmatch(before) and is_password_name(before)
        if is_option or _takes_password(command, name, position, positions):
            parts = [value]
        else:
            parts = [value[first:last] for first, last in _spans(value)]
            # An argument is one word, whatever blanks it holds.
            parts += [value for first, _ in in_line if first == start]
            parts += [line[first : min(last, end)] for first, last in in_line if start < first < end]
            parts += login.groups() if (login := _LOGIN.fullmatch(value)) else ()
        found.append(list(filter(None, parts)))
        start, before = end + 1, value
    return found


def passwords_in_calls(sql: str, positions_of: PasswordPositions | None = None) -> set[str]:
    """The strings that are passed to a procedure as its password."""
    return {
        text
        for (procedure, name, position), text in _passed_strings(sql)
        if is_value(text)
        and _takes_password(procedure, name, position, positions_of(procedure) if positions_of else ())
    }


def _takes_password(procedure: str, name: str | None, position: int, positions: Collection[int]) -> bool:
    if position in positions or is_password_name(name or ""):
        return True
    # Where its parameters do not tell, any value for the likes of `set_password` may be the one.
    sets_one = _SETS_PASSWORD.search(procedure) and not _READS.search(procedure)
    return not positions and bool(sets_one) and not _WHOSE.search(name or "")


def _passed_strings(sql: str) -> Iterator[tuple[_Parameter, str]]:
    """A string within nested calls counts for each of them."""
    calls: list[_Parameter] = []
    name, keys = "", BuiltStrings(sql).keys
    for token in _SQL_TOKEN.finditer(sql):
        if token["string"] and (token.start() + 1, token.end() - 1) not in keys:
            prefix, _, rest = token["string"].partition("'")
            yield from ((call, rest[1:-2] if "q" in prefix.lower() else rest[:-1]) for call in calls if call.procedure)
        elif token["call"] or token[0] == "(":
            calls.append(_Parameter(token["name"] or "", None, 1))
        elif calls and token[0] == ")":
            calls.pop()
        elif calls and token[0] == ",":
            calls[-1] = calls[-1]._replace(name=None, position=calls[-1].position + 1)
        elif calls and token[0] == "=>":
            calls[-1] = calls[-1]._replace(name=name, position=0)
        name = token["name"] or name


@cache
def _spans(text: str) -> tuple[Span, ...]:
    built = BuiltStrings(text)
    spans = [*named_secrets(text), *placed_secrets(text)]
    for string in built.strings:
        for span in (*named_secrets(string.text), *placed_secrets(string.text)):
            spans += string.in_command(*span)
    return tuple(merged([*(span for span in spans if span not in built.keys), *shaped_secrets(text)]))
