"""Substitutes `${var.x}` and `${secret.x}`, and leaves every other `$` alone."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from ..core.data import map_leaves
from ..core.errors import Refused
from ..core.text import suggest
from .problems import KeyPath

SECRET_KEYS = ("sql", "command", "password")
"""Where a secret may stand. Anywhere else it would show in names, messages or summaries."""
SECRET_VALUES = "parameters"
"""A mapping in which any value may be one."""
SECRET_ARGUMENTS = "arguments"
"""A list or mapping in which any value may be one, and so may an item's `default`."""

# With near misses, or `${secrets.x}` would be deployed as the password itself.
_REFERENCE = re.compile(r"\$\{(!*)\s*((?i:vars?|variables?|secrets?))\.([^{}\n]*?)\s*\}")
# Secrets stay placeholders until a definition is complete, so no check or message ever sees one.
_PLACEHOLDER = re.compile("\ue000secret\\.([^\ue000]*)\ue000")


@dataclass(frozen=True)
class Scope:
    variables: Mapping[str, str]
    secret_names: Collection[str]

    def within(self, variables: Mapping[str, str]) -> "Scope":
        """Adds variables, which win over the present ones and may use them."""
        expanded = {name: self._expand(text, ("variables", name)) for name, text in variables.items()}
        return Scope({**self.variables, **expanded}, self.secret_names)

    def substitute(self, value: Any, path: KeyPath = ()) -> Any:
        if isinstance(value, dict):
            return {key: self.substitute(item, (*path, key)) for key, item in value.items() if item is not None}
        if isinstance(value, list):
            return [self.substitute(item, (*path, index)) for index, item in enumerate(value)]
        if not isinstance(value, str) or "${" not in value:
            return value
        text = self._expand(value, path)
        if not _may_hold_secret(path) and _PLACEHOLDER.search(text):
            places = "a step's SQL, command or parameters, in arguments, or as a password"
            raise Refused(f"a secret can be used only in {places}", *path)
        return text

    def size_of(self, value: Any) -> int:
        """At least as many characters as substituting would give, without making them."""
        if isinstance(value, dict | list):
            return sum(map(self.size_of, value.values() if isinstance(value, dict) else value))
        if not isinstance(value, str):
            return 0
        return len(value) + sum(count * len(self.variables.get(name, "")) for name, count in _uses(value).items())

    def _expand(self, text: str, path: KeyPath) -> str:
        def value_of(match: re.Match[str]) -> str:
            escaped, namespace, name = match.groups()
            if escaped:
                return match[0].replace("!", "", 1)
            if namespace not in ("var", "secret"):
                meant = "var" if namespace[0] in "vV" else "secret"
                advice = f"write ${{{meant}.{name}}}, or {escape(match[0])} to keep it as text"
                raise Refused(f"{match[0]} would not be replaced; {advice}", *path)
            known = self.variables if namespace == "var" else self.secret_names
            if name not in known:
                where = f" (line {text.count(chr(10), 0, match.start()) + 1} of its text)" if "\n" in text else ""
                setting = "variables" if namespace == "var" else "secrets"
                raise Refused(f"{match[0]}{where} is not in dbjobs:{setting}{suggest(name, known)}", *path)
            return self.variables[name] if namespace == "var" else f"\ue000secret.{name}\ue000"

        return _REFERENCE.sub(value_of, text)


@lru_cache(maxsize=64)
def _uses(text: str) -> dict[str, int]:
    return Counter(match[3] for match in _REFERENCE.finditer(text)) if "${" in text else {}


def _may_hold_secret(path: KeyPath) -> bool:
    is_default = path[-3:-2] == (SECRET_ARGUMENTS,) and path[-1] == "default"
    return is_default or path[-1] in SECRET_KEYS or path[-2:-1] in ((SECRET_VALUES,), (SECRET_ARGUMENTS,))


def is_reference(text: str) -> bool:
    return bool(_REFERENCE.fullmatch(text))


def escape(text: str) -> str:
    """Text that substitution turns back into `text`."""
    return _REFERENCE.sub(lambda match: "${!" + match[0][2:], text)


def reveal(fields: dict[str, Any], secrets: Mapping[str, str]) -> tuple[dict[str, Any], list[str]]:
    """A definition with its secrets filled in, and the values that went in."""
    used: dict[str, None] = {}

    def value_of(match: re.Match[str]) -> str:
        used[secrets[match[1]]] = None
        return secrets[match[1]]

    revealed = map_leaves(fields, lambda leaf: _PLACEHOLDER.sub(value_of, leaf) if isinstance(leaf, str) else leaf)
    return revealed, list(used)
