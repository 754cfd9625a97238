"""Keeps secrets out of what we print. A server may give one back escaped, in another case, or cut short."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from urllib.parse import quote

MASK = "[secret]"

_SHORTEST_PIECE = 8
# Such as "password" in a sentence. It is no echo, though a secret may hold that word too.
_ORDINARY_WORD = re.compile(r"""(?<!['"])[ `]*[a-z]{1,10}[ `.,]*""")

Span = tuple[int, int]


def mask(text: str, secrets: Iterable[str]) -> str:
    """Hides whole secrets."""
    spellings = _spellings(tuple(secrets))
    return _hidden(text, _occurrences(_folded(text), spellings)) if spellings else text


def mask_echo(message: str, secrets: Iterable[str]) -> str:
    """Hides pieces of secrets as well, for a message that may quote a word or a line of a statement."""
    if not (spellings := _spellings(tuple(secrets))):
        return message
    folded, known = _folded(message), _pieces_of(spellings)
    pieces = merged((at, at + _SHORTEST_PIECE) for at, piece in enumerate(_pieces(folded)) if piece in known)
    echoes = [span for span in pieces if not _ORDINARY_WORD.fullmatch(folded, *span)]
    return _hidden(message, [*echoes, *_occurrences(folded, spellings)])


@lru_cache(maxsize=16)
def _spellings(secrets: tuple[str, ...]) -> frozenset[str]:
    return frozenset(
        _folded(spelling)
        for secret in filter(None, map(str.strip, secrets))
        for spelling in (
            secret,
            secret.replace("'", "''"),
            secret.replace('"', '""'),
            secret.replace("\r\n", "\n"),
            json.dumps(secret)[1:-1],
            repr(secret)[1:-1],
            quote(secret, safe="", errors="replace"),
        )
    )


@lru_cache(maxsize=16)
def _pieces_of(spellings: frozenset[str]) -> frozenset[str]:
    return frozenset(piece for spelling in spellings for piece in _pieces(spelling))


def _pieces(text: str) -> Iterator[str]:
    return (text[at : at + _SHORTEST_PIECE] for at in range(len(text) - _SHORTEST_PIECE + 1))


def _folded(text: str) -> str:
    """Of the same length, so that positions carry over: the dotted I alone has two characters in lower case."""
    return text.replace("İ", "I").lower()


def _occurrences(text: str, spellings: Iterable[str]) -> Iterator[Span]:
    for spelling in spellings:
        at = -1
        while (at := text.find(spelling, at + 1)) >= 0:
            yield at, at + len(spelling)


def merged(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def _hidden(text: str, spans: Iterable[Span]) -> str:
    parts, position = [], 0
    for start, end in merged(spans):
        parts += [text[position:start], MASK]
        position = end
    return "".join([*parts, text[position:]])
