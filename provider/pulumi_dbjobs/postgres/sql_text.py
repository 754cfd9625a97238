"""Divides SQL into statements where PostgreSQL does."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_LETTER = r"A-Za-z_\x80-\U0010ffff"
_TOKEN = re.compile(
    rf"""(?P<comment>--[^\n\r]*|/\*)
      | (?P<quoted>[eE]'(?:[^'\\]|\\.|'')*+'? | '[^']*'? | "[^"]*"?
          | (?P<tag>\$(?:[{_LETTER}][{_LETTER}0-9]*)?\$).*?(?:(?P=tag)|\Z))
      | [{_LETTER}][{_LETTER}0-9$]* | \S""",
    re.VERBOSE | re.DOTALL,
)
_COMMENT_EDGE = re.compile(r"/\*|\*/")
_ROUTINE = re.compile(r"CREATE (OR REPLACE )?(FUNCTION|PROCEDURE)\b")
_NEEDS_OWN_TRANSACTION = re.compile(
    r"VACUUM\b|ALTER SYSTEM\b|(CREATE|DROP) (DATABASE|TABLESPACE)\b|CLUSTER$"
    r"|(CREATE (UNIQUE )?|DROP )INDEX CONCURRENTLY\b|REINDEX\b.*\b(CONCURRENTLY|DATABASE|SCHEMA|SYSTEM)\b"
)
_TRANSACTION_CONTROL = re.compile(r"(BEGIN|START|COMMIT|END|ROLLBACK|ABORT|SAVEPOINT|RELEASE|PREPARE TRANSACTION)\b")


class SqlStatement(NamedTuple):
    text: str
    """With the comments before it, and its semicolon."""
    code: str
    """Its words and signs in capitals, a space apart, with `'` for anything quoted. Empty if it has none."""

    @property
    def controls_transaction(self) -> bool:
        return bool(_TRANSACTION_CONTROL.match(self.code))

    @property
    def needs_own_transaction(self) -> str | None:
        """The words for which PostgreSQL refuses it inside a transaction."""
        found = _NEEDS_OWN_TRANSACTION.match(self.code)
        return found[0] if found else None


def pieces(sql: str) -> Iterator[SqlStatement]:
    """Their texts add up to `sql`."""
    start = brackets = blocks = 0
    words: list[str] = []
    for word, end in _words(sql):
        if word == ";" and brackets <= 0 and blocks <= 0:
            yield SqlStatement(sql[start:end], " ".join(words))
            start, brackets, blocks, words = end, 0, 0, []
            continue
        brackets += (word == "(") - (word == ")")
        if blocks:
            blocks += (word == "CASE") - (word == "END")
        elif word == "ATOMIC" and words[-1:] == ["BEGIN"] and _ROUTINE.match(" ".join(words[:4])):
            blocks = 1
        words.append(word)
    if start < len(sql):
        yield SqlStatement(sql[start:], " ".join(words))


def statements_in(sql: str) -> list[SqlStatement]:
    return [each for each in pieces(sql) if each.code]


def has_several(sql: str) -> bool:
    return ";" in sql and len(statements_in(sql)) > 1


def statement_that_must_be_alone(sql: str) -> str | None:
    """Among several statements, the first that PostgreSQL refuses inside a transaction."""
    if not has_several(sql):
        return None
    return next(filter(None, (each.needs_own_transaction for each in statements_in(sql))), None)


def _words(sql: str) -> Iterator[tuple[str, int]]:
    position = 0
    while token := _TOKEN.search(sql, position):
        position = _end_of_comment(sql, token.end()) if token[0] == "/*" else token.end()
        if not token["comment"]:
            yield "'" if token["quoted"] else token[0].upper(), position


def _end_of_comment(sql: str, position: int) -> int:
    depth = 1
    for edge in _COMMENT_EDGE.finditer(sql, position):
        depth += 1 if edge[0] == "/*" else -1
        if not depth:
            return edge.end()
    return len(sql)
