"""A stack's `dbjobs:` settings."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from ..core.errors import Refused
from ..core.model import Model
from ..core.platform import PLATFORM_NAMES, Platform, get_platform
from ..core.server import ServerSpec
from ..core.specs import Name, OneOrMore
from ..core.text import suggest
from ..core.validation import validate
from .document import Document
from .problems import KeyPath, Place, Problems
from .resolved import PREFIX as PREFIX
from .resolved import Resolved, is_encrypted, misplaced_secrets
from .variables import Scope, is_reference, reveal

_NAME_PARTS = ("name", "system", "environment")
_NAME_PART = re.compile(r"\{([^{}]*)\}")
# Unquoted text that Pulumi reads as a number, a date or a switch, and what of that it hands on unchanged.
_TYPED = re.compile(
    r"(?i)[-+]?(\.?\d[\d_]*\.?[\d_]*(e[-+]?\d+)?|0[box][\da-f_]+)|\d{4}-\d\d?-\d\d?([t ]\d.*)?|true|false"
    r"|[-+]?\.inf|\.nan"
)
_UNCHANGED = re.compile(r"0|-?[1-9]\d{0,14}|-?(0|[1-9]\d{0,5})\.\d{0,2}[1-9]|true|false")


def _subfolder(text: str) -> str:
    path = PureWindowsPath(text)
    if path.anchor or ".." in path.parts or not path.parts:
        raise Refused("should be a folder under stacks/")
    return path.as_posix()


def _name_pattern(text: str) -> str:
    parts = _NAME_PART.findall(text)
    for part in parts:
        if part not in _NAME_PARTS:
            raise Refused(f"unknown part {{{part}}}{suggest(part, _NAME_PARTS)}")
    if "name" not in parts:
        raise Refused("needs {name}, or all jobs would be called the same")
    return text


def _as_typed(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool) else value


Subfolder = Annotated[Name, AfterValidator(_subfolder)]
Variables = dict[str, Annotated[str, BeforeValidator(_as_typed)]]


class Settings(Model):
    system_name: Subfolder
    """Jobs come from the YAML files in this folder under stacks/."""
    environment: Name
    """Chooses among a job's `environments` and `onlyIn`."""
    include: OneOrMore[Subfolder] = Field(default_factory=list)
    """Further folders under stacks/, shared between systems."""
    paused: bool = False
    """Deploy every job disabled."""
    name_pattern: Annotated[str, AfterValidator(_name_pattern)] = "{name}"
    """How names look on the server, from `{name}`, `{system}` and `{environment}`."""
    variables: Variables = Field(default_factory=dict)
    """Values for `${var.x}`."""
    secrets: Variables = Field(default_factory=dict)
    """Values for `${secret.x}`."""
    servers: Annotated[dict[str, dict[str, Any]], Field(min_length=1)]
    """The servers, by a key that jobs use."""

    def name_on_server(self, name: str) -> str:
        parts = {"name": name, "system": self.system_name, "environment": self.environment}
        return _NAME_PART.sub(lambda match: parts[match[1]], self.name_pattern)

    def name_in_files(self, name_on_server: str) -> str | None:
        before, _, after = self.name_on_server("\0").partition("\0")
        name = name_on_server.removeprefix(before).removesuffix(after)
        return name if name and self.name_on_server(name) == name_on_server else None


class EntrySettings(Model):
    platform: str
    """The scheduler: `ase`, `azure`, `oracle`, `postgres` or `sqlserver`."""
    renamed_from: OneOrMore[Name] = Field(default_factory=list)
    """The entry's former key."""
    variables: Variables = Field(default_factory=dict)
    """Win over the stack's."""


@dataclass(frozen=True)
class ServerEntry:
    key: str
    platform: Platform
    spec: ServerSpec
    variables: dict[str, str]
    former_keys: list[str]


@dataclass(frozen=True)
class StackConfig:
    document: Document
    settings: Settings
    servers: dict[str, ServerEntry]
    staging: Path | None = None
    """Files that an import is about to add to the system's folder."""

    def place(self, *path: str | int) -> Place:
        return _place(self.document, path)


def read_config(document: Document, resolved: Resolved | None = None) -> StackConfig:
    """Without `resolved`, it goes by the file alone, and secrets are left encrypted."""
    problems = Problems()
    own = own_values(document)
    for path, message in [*_mangled_values(document), *misplaced_secrets(own, resolved)]:
        problems.add(_place(document, path), f"{PREFIX}{'.'.join(map(str, path))}: {message}")
    for path, meant in _stray_settings(document, own):
        problems.add(
            document.place(path), f"'{path[-1]}' has no effect; write {PREFIX}{meant}, indented under `config:`"
        )
    values = _without_ciphertext(own) if resolved is None else resolved.values
    for key in (own | values).keys() - (known := Settings.field_keys()):
        problems.add(_place(document, (key,)), f"config: {key}: unknown key{suggest(key, known)}")
    problems.raise_any()
    locate = partial(_place, document)
    with problems.gathering(locate, "config"):
        settings = validate(Settings, {key: value for key, value in values.items() if value not in (None, "")})
    problems.raise_any()
    servers = {}
    for key, entry in settings.servers.items():
        with problems.gathering(locate, f"server '{key}'", under=("servers", key)):
            servers[key] = _server_entry(key, entry, settings.secrets)
            if in_use := settings.servers.keys() & servers[key].former_keys:
                raise Refused(f"'{min(in_use)}' is still in use; remove one of the two", "renamedFrom")
    problems.raise_any()
    return StackConfig(document, settings, servers)


def shared_settings(project_document: Document) -> Iterator[tuple[Place, str]]:
    """Pulumi hands these to every stack's program, and the commands would go by other settings than `up`."""
    for key in own_values(project_document):
        yield _place(project_document, (key,)), f"move {PREFIX}{key} into each stack's own file"


def may_have_more(document: Document) -> bool:
    """Whether ESC can add settings: the file imports environments, or there is no file, as with remote config."""
    return not document.file.is_file() or (isinstance(document.root, dict) and bool(document.root.get("environment")))


def has_secure_values(document: Document) -> bool:
    own = own_values(document)
    return bool(own != _without_ciphertext(own))


def own_values(document: Document) -> dict[str, Any]:
    written = document.root.get("config") if isinstance(document.root, dict) else None
    written = written if isinstance(written, dict) else {}
    return {key.removeprefix(PREFIX): value for key, value in written.items() if key.startswith(PREFIX)}


def _place(document: Document, path: KeyPath) -> Place:
    return document.place(("config", f"{PREFIX}{path[0]}", *path[1:]) if path else ("config",))


def _server_entry(key: str, entry: dict[str, Any], secrets: dict[str, str]) -> ServerEntry:
    if "::" in key:
        raise Refused("a key cannot hold '::'")
    entry = {name: value for name, value in entry.items() if value not in (None, "")}
    if "platform" not in entry:
        raise Refused(f"is required; choose from {', '.join(PLATFORM_NAMES)}", "platform")
    keys = EntrySettings.field_keys()
    own = validate(EntrySettings, {key: entry.pop(key) for key in keys if key in entry})
    platform = get_platform(own.platform)
    for name in entry.keys() & platform.server.secret_keys():
        if isinstance(entry[name], str) and is_reference(entry[name]):
            entry |= reveal(Scope({}, secrets).substitute({name: entry[name]}), secrets)[0]
    return ServerEntry(
        key, platform, validate(platform.server, entry, other_keys=keys), own.variables, own.renamed_from
    )


def _without_ciphertext(value: Any) -> Any:
    if is_encrypted(value):
        return "(encrypted)"
    return {key: _without_ciphertext(item) for key, item in value.items()} if isinstance(value, dict) else value


def _stray_settings(document: Document, own: Collection[str]) -> Iterator[tuple[KeyPath, str]]:
    """Pulumi passes over these, and a `paused` that is passed over lets every job run."""
    root = document.root if isinstance(document.root, dict) else {}
    for key in root:
        if key.lower().startswith(PREFIX) or key == "paused":
            yield (key,), key.rpartition(":")[2]
    for key in root["config"] if isinstance(root.get("config"), dict) else ():
        name = key.rpartition(":")[2]
        ours = key.lower().startswith(PREFIX) or (name == "paused" and name not in own)
        if ours and not key.startswith(PREFIX):
            yield ("config", key), name


def _mangled_values(document: Document) -> Iterator[tuple[KeyPath, str]]:
    for path, text in document.unquoted.items():
        if len(path) > 1 and path[0] == "config" and str(path[1]).startswith(PREFIX):
            is_text = bool({"variables", "secrets", "password"} & {str(part).removeprefix(PREFIX) for part in path})
            own_path = (str(path[1]).removeprefix(PREFIX), *path[2:])
            if not text and len(own_path) > 1 and own_path[-2] in ("variables", "secrets"):
                yield own_path, 'has no value; give it one, or "" for empty text'
            elif _TYPED.fullmatch(text) and not _UNCHANGED.fullmatch(text if is_text else text.lower()):
                yield (
                    own_path,
                    "put this value in quotes, or Pulumi reads it as a number, date or switch and respells it",
                )
