"""A stack's whole state. Pulumi itself tells a provider of one resource at a time."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .pulumi_cli import run_pulumi
from .state import SERVER_KEY, State

_SIGNATURE, _SECRET = "4dabf18193072939515e22adb298388d", "1b47061264138c4ac30d75fd1eb44270"
_OUR_TYPES = "pulumi-python:dynamic/dbjobs/"


@dataclass(frozen=True)
class Stored:
    """One of our resources in the state."""

    resource_name: str
    id: str
    server_key: str
    server_settings: dict[str, Any]
    inputs: State
    outputs: State


def read_state(folder: Path, stack: str) -> list[Stored]:
    exported = _revealed(json.loads(run_pulumi(folder, stack, "stack", "export", "--show-secrets")))
    resources = [each for each in exported["deployment"].get("resources") or () if not each.get("delete")]
    providers = {each["urn"]: each for each in resources if SERVER_KEY in each.get("inputs", {})}
    stored = []
    for resource in (each for each in resources if each["type"].startswith(_OUR_TYPES)):
        provider = providers[resource["provider"].rpartition("::")[0]]
        stored.append(
            Stored(
                resource_name=_name_in(resource["urn"]),
                id=resource["id"],
                server_key=_name_in(provider["urn"]),
                server_settings=provider["inputs"][SERVER_KEY],
                inputs=State.load(resource["inputs"]),
                outputs=State.load(resource["outputs"]),
            )
        )
    return stored


def _name_in(urn: str) -> str:
    return urn.split("::", 3)[3]


def _revealed(value: Any) -> Any:
    if isinstance(value, list):
        return [_revealed(item) for item in value]
    if not isinstance(value, dict):
        return value
    if value.get(_SIGNATURE) == _SECRET:
        return _revealed(json.loads(value["plaintext"]))
    return {key: _revealed(item) for key, item in value.items()}
