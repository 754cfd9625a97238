"""Finds the passwords that jobs and programs pass to procedures, by the names of those procedures' parameters."""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property

from ..importing.passwords import passwords_in_arguments, passwords_in_calls, with_passwords
from ..importing.secret_names import is_password_name
from .client import MANY_ROWS, Client

_PARAMETERS = (
    "SELECT owner, package_name, object_name, position, argument_name FROM all_arguments "
    "WHERE data_level = 0 AND REGEXP_LIKE(argument_name, 'PASS|PW|SECRET|KEY|TOKEN', 'i')"
)
_SYNONYMS = "SELECT synonym_name, table_name FROM all_synonyms WHERE synonym_name <> table_name"


class Passwords:
    def __init__(self, client: Client) -> None:
        self._client = client

    def in_code(self, sql: str) -> str:
        return with_passwords(sql, passwords_in_calls(sql, self._positions))

    def in_arguments(self, calls: str, values: Mapping[str, str], names: Mapping[str, str]) -> dict[str, str]:
        """All are by position."""
        positions = [str(number) for number in range(1, max(map(int, values), default=0) + 1)]
        arguments = [(names.get(each), values.get(each, "")) for each in positions]
        found = passwords_in_arguments(calls, arguments, self._positions(calls))
        return {position: with_passwords(value, found[int(position) - 1]) for position, value in values.items()}

    def _positions(self, procedure: str) -> set[int]:
        """Of every overload, and of every schema's procedure that the name may stand for."""
        *within, name = [part.strip('"') for part in re.findall(r'"[^"]+"|[^."]+', procedure.upper())] or [""]
        holders = self._spellings(within[-1]) if within else {""}
        keys = ((holder, each) for holder in holders for each in self._spellings(name))
        return {position for key in keys for position in self._parameters.get(key, ())}

    def _spellings(self, name: str) -> set[str]:
        return {name, *self._synonyms.get(name, ())}

    @cached_property
    def _parameters(self) -> dict[tuple[str, str], set[int]]:
        """By what stands before the procedure's name in a call, and by that name."""
        found = defaultdict(set)
        for row in self._client.query(_PARAMETERS, rows_per_trip=MANY_ROWS):
            if is_password_name(row["argument_name"]):
                for holder in [row["package_name"]] if row["package_name"] else [row["owner"], ""]:
                    found[holder.upper(), row["object_name"].upper()].add(row["position"])
        return found

    @cached_property
    def _synonyms(self) -> dict[str, set[str]]:
        found = defaultdict(set)
        for row in self._client.query(_SYNONYMS, rows_per_trip=MANY_ROWS):
            found[row["synonym_name"].upper()].add(row["table_name"].upper())
        return found
