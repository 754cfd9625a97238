"""Several statements as one DO block. Its text is a storage format.

Once the first result of a command reaches pg_cron, as a notice or many rows make it do, pg_cron waits for the
others and starts no job meanwhile. A single statement has only one result.
"""

import json
import re
from collections.abc import Iterator
from itertools import count, groupby

from ..core.errors import Refused
from .specs import StepDefinition
from .sql_text import SqlStatement, pieces, statements_in

_BLOCK = re.compile(r"DO (\$dbjobs\d*\$) BEGIN\n(.*)END \1", re.DOTALL)
_JSON = r'"(?:[^"\\\x00-\x1f]|\\["\\bfnrt]|\\u[0-9a-f]{4})*+"'
# EXECUTE refuses a SELECT INTO only as its last statement.
_ONE_MORE = r" || E'\n;SELECT'"
_LINE = re.compile(
    rf"-- step: (?P<name>{_JSON})\n"
    rf"|EXECUTE (?P<tag>\$sql\d*\$)(?>(?P<sql>.*?)(?P=tag))(?:{re.escape(_ONE_MORE)})?;\n"
    rf"|(?P<action>[A-Z ,;]+) -- (?P<written>{_JSON})\n",
    re.DOTALL,
)
_BEGIN = re.compile(r"(?:BEGIN(?: WORK| TRANSACTION)?|START TRANSACTION|(?P<set>SET TRANSACTION))(?P<modes> [A-Z ,]+)?")
_END = re.compile(r"(?:(?P<commit>COMMIT|END)|ROLLBACK|ABORT)(?: WORK| TRANSACTION)?(?P<chain> AND(?: NO)? CHAIN)?")
_SETS_MODE = re.compile(r"SET (LOCAL |SESSION )?TRANSACTION(\b|_ISOLATION|_READ_ONLY|_DEFERRABLE)")
_SELECT_INTO = re.compile(r"(SELECT|WITH|\().* INTO ")
_SETS_TIMEOUT = re.compile(r"(RE)?SET (LOCAL |SESSION )?STATEMENT_TIMEOUT\b")
_TIMEOUT_BY_FUNCTION = re.compile(r"set_config\s*\(\s*'statement_timeout'", re.IGNORECASE)
_WHY = "several statements run as one DO block, or they could hold up every other job on the server"


def as_block(steps: list[StepDefinition]) -> str:
    _check([each for step in steps for each in statements_in(step.sql)])
    lines = []
    for step in steps:
        if len(steps) > 1:
            lines.append(f"-- step: {json.dumps(step.name)}\n")
        for is_control, group in groupby(pieces(step.sql), _is_control):
            if is_control:
                lines += [f"{_action(each.code)} -- {json.dumps(each.text)}\n" for each in group]
            else:
                lines.append(_execute(list(group)))
    inside = "".join(lines)
    tag = _free_tag("dbjobs", inside)
    return f"DO {tag} BEGIN\n{inside}END {tag}"


def steps_of_block(body: str, only_name: str) -> list[StepDefinition] | None:
    """None unless every line is as we write it: nothing that someone has added may go unnoticed."""
    if not (block := _BLOCK.fullmatch(body)) or block[1] in block[2]:
        return None
    steps: list[tuple[str, list[str]]] = []
    position = 0
    while position < len(block[2]):
        if not (line := _LINE.match(block[2], position)):
            return None
        position = line.end()
        if line["name"] or not steps:
            steps.append((json.loads(line["name"]) if line["name"] else only_name, []))
        if line["tag"]:
            steps[-1][1].append(line["sql"])
        elif line["action"]:
            steps[-1][1].append(written := json.loads(line["written"]))
            if [_action(each.code) for each in statements_in(written)] != [line["action"]]:
                return None
    return [StepDefinition(name=name, sql="".join(texts)) for name, texts in steps] or None


def _execute(group: list[SqlStatement]) -> str:
    sql = "".join(each.text for each in group)
    last = next((each.code for each in reversed(group) if each.code), "")
    tag = _free_tag("sql", sql)
    return f"EXECUTE {tag}{sql}{tag}{_ONE_MORE if _SELECT_INTO.match(last) else ''};\n"


def _free_tag(word: str, text: str) -> str:
    tags: Iterator[str] = (f"${word}{number or ''}$" for number in count())
    return next(tag for tag in tags if tag not in f"{text}$")


def _is_control(statement: SqlStatement) -> bool:
    return statement.controls_transaction or bool(_SETS_MODE.match(statement.code))


def _action(code: str) -> str | None:
    """What does the work of a statement that controls the transaction, which EXECUTE does not take."""
    if begin := _BEGIN.fullmatch(code):
        # The block itself has begun a transaction, whose mode can no longer change.
        return f"COMMIT; SET TRANSACTION{begin['modes']};" if begin["modes"] else "NULL;"
    if end := _END.fullmatch(code):
        return f"{'COMMIT' if end['commit'] else 'ROLLBACK'}{end['chain'] or ''};"
    return None


def _check(statements: list[SqlStatement]) -> None:
    is_open, is_fresh = False, True
    for each in statements:
        if _SETS_TIMEOUT.match(each.code) or ("SET_CONFIG" in each.code and _TIMEOUT_BY_FUNCTION.search(each.text)):
            raise Refused(
                f"{_WHY}, and statement_timeout cannot change within that. "
                "Set it for the job's role instead: ALTER ROLE ... SET statement_timeout"
            )
        if not _is_control(each):
            is_fresh = False
        elif end := _END.fullmatch(each.code):
            is_open = end["chain"] == " AND CHAIN"
            is_fresh = not is_open
        elif not (begin := _BEGIN.fullmatch(each.code)):
            raise Refused(
                f"{_WHY}, which cannot hold {' '.join(each.code.split()[:3])}. For a savepoint, write a DO block "
                "with an EXCEPTION clause; for a transaction's mode, BEGIN ISOLATION LEVEL or BEGIN READ ONLY"
            )
        elif begin["modes"] and not is_fresh:
            raise Refused(f"{_WHY}, where a transaction's mode has to be set once, at its start. Give it with BEGIN")
        else:
            is_open, is_fresh = is_open or not begin["set"], is_fresh and not begin["modes"]
    if is_open:
        raise Refused("it has a BEGIN with no COMMIT, so pg_cron would undo its work. Add the COMMIT")
