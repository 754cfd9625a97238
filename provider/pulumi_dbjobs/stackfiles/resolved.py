"""A stack's `dbjobs:` config as Pulumi resolves it: from the stack's file, ESC or `--config-file`."""

import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

from ..core.platform import PLATFORM_NAMES, get_platform
from .problems import KeyPath

PREFIX = "dbjobs:"

_STRUCTURED = ("include", "variables", "secrets", "servers")
_IN_THE_CLEAR = f"would be stored in the clear; only passwords and {PREFIX}secrets can be secure values"
_MAY_BE_SECURE = (
    f"comes from outside this file and could be a secure value, as Pulumi marks all of {PREFIX}servers as secret. "
    f"That would be stored in the clear. Keep secure values in {PREFIX}secrets alone, and give a password as "
    '`password: "${secret.NAME}"` or `passwordEnv`'
)


@dataclass(frozen=True)
class Resolved:
    values: dict[str, Any]
    secret_keys: Collection[str] = ()
    """Those with a secure value anywhere within. Pulumi does not say where."""

    @classmethod
    def of(cls, texts: Mapping[str, str], secret_keys: Collection[str]) -> Self:
        """From full keys, and values as a program gets them."""
        values = {key.removeprefix(PREFIX): text for key, text in texts.items() if key.startswith(PREFIX)}
        for key in values.keys() & _STRUCTURED:
            # `include` may be one folder, as plain text.
            with suppress(ValueError):
                values[key] = json.loads(values[key])
        return cls(values, {key for key in values if PREFIX + key in secret_keys})

    def follows_from(self, written: dict[str, Any]) -> bool:
        """Whether these could be the values that a file has, decrypted."""
        ours, theirs = _by_path(self.values), _by_path(written)
        return ours.keys() == theirs.keys() and all(
            is_encrypted(value) or value == ours[path] for path, value in theirs.items()
        )


def is_encrypted(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() == {"secure"}


def misplaced_secrets(written: dict[str, Any], resolved: Resolved | None) -> list[tuple[KeyPath, str]]:
    """A program gets a secure value as plain text, so one in any other place would reach the state unencrypted."""
    if found := [(path, _IN_THE_CLEAR) for path, value in _unguarded(written).items() if is_encrypted(value)]:
        return found
    if resolved is None:
        return []
    found = [((key,), _IN_THE_CLEAR) for key in resolved.secret_keys if key not in ("secrets", "servers")]
    if "servers" in resolved.secret_keys:
        # Only what the file has in plain text is known to be no secret.
        plain = _by_path(written)
        servers = _unguarded({"servers": resolved.values["servers"]})
        found += [(path, _MAY_BE_SECURE) for path, value in servers.items() if plain.get(path) != value]
    return found


def _unguarded(values: dict[str, Any]) -> dict[KeyPath, Any]:
    """Those that are not kept secret once they are decrypted."""

    def is_password(path: KeyPath) -> bool:
        if len(path) != 3 or path[0] != "servers" or path[2] == "platform":
            return False
        platform = by_path.get((*path[:2], "platform"))
        # An unknown platform is reported later, as what it is.
        return platform not in PLATFORM_NAMES or path[2] in get_platform(platform).server.secret_keys()

    by_path = _by_path(values)
    return {path: value for path, value in by_path.items() if path[0] != "secrets" and not is_password(path)}


def _by_path(values: dict[str, Any]) -> dict[KeyPath, Any]:
    """Each value that is given, spelt the same whether or not Pulumi has given it a type."""

    def walk(value: Any, path: KeyPath) -> Iterator[tuple[KeyPath, Any]]:
        if path and is_encrypted(value):
            yield path, value
        elif isinstance(value, dict | list):
            for key, item in value.items() if isinstance(value, dict) else enumerate(value):
                yield from walk(item, (*path, key))
        elif value not in (None, ""):
            text = str(value)
            yield path, text.lower() if text.lower() in ("true", "false") else text

    return dict(walk(values, ()))
