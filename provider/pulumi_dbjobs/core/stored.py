"""A stack's whole state. Pulumi itself tells a provider of one resource at a time."""

import json
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .errors import DbJobsError
from .pulumi_cli import run_pulumi
from .state import SERVER_KEY, State

_SIGNATURE, _SECRET = "4dabf18193072939515e22adb298388d", "1b47061264138c4ac30d75fd1eb44270"
_OUR_TYPES = "pulumi-python:dynamic/dbjobs/"
CONFIG_OUTPUT = "dbjobs:config"


@dataclass(frozen=True)
class Stored:
    """One of our resources in the state."""

    resource_name: str
    id: str
    server_key: str
    server_settings: dict[str, Any]
    inputs: State
    outputs: State


@dataclass(frozen=True)
class StackState:
    current: Sequence[Stored] = ()
    replaced: Sequence[Stored] = ()
    """Waiting to be deleted."""
    interrupted: Sequence[State] = ()
    """The inputs of what was being created when Pulumi was killed."""
    config: dict[str, Any] | None = None
    """What the last `up` was given, if that was not the stack's own file."""


class StateReader:
    """Reads the state at most once, and only for a rename, a move or a conflict: that takes a process of Pulumi's."""

    def __init__(self, read: Callable[[], StackState] = StackState) -> None:
        self._read = read
        self._outcome: StackState | DbJobsError | None = None
        self._lock = threading.Lock()

    def get(self) -> StackState:
        with self._lock:
            if self._outcome is None:
                try:
                    self._outcome = self._read()
                except DbJobsError as error:
                    self._outcome = error
        if isinstance(self._outcome, DbJobsError):
            raise DbJobsError(f"the stack's state is needed for this, and cannot be read: {self._outcome}")
        return self._outcome


def read_state(folder: Path, stack: str) -> StackState:
    deployment = revealed(export_state(folder, stack))["deployment"]
    resources = deployment.get("resources") or ()
    providers = {reference_to(each): each for each in resources if SERVER_KEY in each.get("inputs", {})}

    def stored(resource: dict[str, Any]) -> Stored:
        provider = providers[resource["provider"]]
        return Stored(
            resource_name=name_in(resource["urn"]),
            id=resource["id"],
            server_key=name_in(provider["urn"]),
            server_settings=provider["inputs"][SERVER_KEY],
            inputs=State.load(resource["inputs"]),
            outputs=State.load(resource["outputs"]),
        )

    pending = [each["resource"] for each in deployment.get("pending_operations") or () if each["type"] == "creating"]
    outputs = next((each.get("outputs") for each in resources if each["type"] == "pulumi:pulumi:Stack"), None) or {}
    return StackState(
        config=json.loads(outputs.get(CONFIG_OUTPUT, "null")),
        current=[stored(each) for each in resources if is_dbjobs(each) and not each.get("delete")],
        replaced=[stored(each) for each in resources if is_dbjobs(each) and each.get("delete")],
        interrupted=[State.load(each["inputs"]) for each in pending if is_dbjobs(each)],
    )


def export_state(folder: Path, stack: str) -> Any:
    return json.loads(run_pulumi(folder, stack, "stack", "export", "--show-secrets"))


def is_dbjobs(resource: dict[str, Any]) -> bool:
    return bool(resource["type"].startswith(_OUR_TYPES))


def reference_to(provider: dict[str, Any]) -> str:
    """During a move, two providers have one URN."""
    return f"{provider['urn']}::{provider.get('id')}"


def name_in(urn: str) -> str:
    return urn.split("::", 3)[3]


def revealed(value: Any) -> Any:
    if isinstance(value, list):
        return [revealed(item) for item in value]
    if not isinstance(value, dict):
        return value
    if value.get(_SIGNATURE) == _SECRET:
        return revealed(json.loads(value["plaintext"]))
    return {key: revealed(item) for key, item in value.items()}
