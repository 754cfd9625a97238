"""The statements that would create some jobs, as text for psql."""

from collections.abc import Sequence
from typing import Any

from ..core.operations import Scripted
from .client import ISOLATED, Statement
from .facts import Facts
from .specs import Server
from .statements import write_job


def script(server: Server, objects: Sequence[Scripted]) -> str:
    role = server.user or "postgres"
    facts = Facts(role)
    transactions = []
    for each in objects:
        job = each.expected.definition
        statements = write_job([], job, job.owner or role, each.mark, facts, server.zone)
        transactions.append("".join(f"{line};\n" for line in ("BEGIN", ISOLATED, *map(_text, statements), "COMMIT")))
    return "\n".join(["SET client_encoding = 'UTF8';\nSET standard_conforming_strings = on;\n", *transactions])


def _text(statement: Statement) -> str:
    return statement.sql % tuple(map(_literal, statement.values))


def _literal(value: Any) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, list):
        return f"ARRAY[{', '.join(map(_literal, value))}]"
    return "'" + value.replace("'", "''") + "'" if isinstance(value, str) else str(value).lower()
