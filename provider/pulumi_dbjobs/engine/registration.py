"""Registers servers and definitions with Pulumi, for stack files and Python programs alike."""

import types
import weakref
from collections.abc import Collection, Mapping
from functools import cache
from typing import Any

import pulumi
from pulumi import dynamic
from pydantic.alias_generators import to_snake

from ..core.compare import digest_of
from ..core.data import mentions
from ..core.errors import DbJobsError
from ..core.noticeboard import Noticeboard, operation_at
from ..core.platform import Kind, Platform, Tracking
from ..core.roster import need_of
from ..core.state import SERVER_KEY, State
from .provider import Provider
from .sdk_internals import engine_address, start_registrations

# Keyed by the run's root, since the Automation API runs many programs in one process.
_boards: weakref.WeakKeyDictionary[Any, Noticeboard | None] = weakref.WeakKeyDictionary()


def stack_name() -> str:
    return f"{pulumi.get_project()}/{pulumi.get_stack()}"


def type_options(platform: Platform, kind: Kind[Any, Any]) -> dict[str, str]:
    """The class keywords that give a dynamic resource its type, which is part of its URN."""
    return {"module": f"dbjobs/{platform.name}", "name": kind.name}


def type_of(platform: Platform, kind: Kind[Any, Any]) -> str:
    return "pulumi-python:dynamic/{module}:{name}".format(**type_options(platform, kind))


class ServerProvider(pulumi.ProviderResource):
    """A server is a provider resource: its settings are stored once, and changing them touches no job."""

    def __init__(
        self, name: str, platform: Platform, settings: Mapping[str, Any], opts: pulumi.ResourceOptions | None = None
    ) -> None:
        secret = platform.server.secret_keys()
        guarded = {key: pulumi.Output.secret(value) if key in secret else value for key, value in settings.items()}
        place = {key: value for key, value in settings.items() if to_snake(key) in platform.server.address_keys}
        # Replacing it keeps the old settings in the state until the last job has left the old server.
        trigger = pulumi.Output.from_input(place).apply(lambda known: digest_of(sorted(map(str, known.values()))))
        opts = pulumi.ResourceOptions.merge(opts, pulumi.ResourceOptions(replacement_trigger=trigger))
        super().__init__("pulumi-python", name, {SERVER_KEY: {"platform": platform.name, **guarded}}, opts)
        start_registrations()


def announce(kind: Kind[Any, Any], state: State) -> None:
    """Tells the providers what is declared. With `--target`, Pulumi does not."""
    if pulumi.runtime.is_dry_run() or not (root := pulumi.runtime.get_root_resource()):
        return
    try:
        if root not in _boards:
            _boards[root] = _open_board(root)
        if board := _boards[root]:
            board.post(need_of(board, kind, state))
    except DbJobsError as error:
        raise pulumi.RunError(str(error)) from None


def _open_board(root: object) -> Noticeboard | None:
    if not (address := engine_address()):
        return None
    board = Noticeboard(operation_at(address), program_of=stack_name())
    weakref.finalize(root, board.close)
    board.post({"organization": pulumi.get_organization()})
    return board


def inputs_of(state: State, secret_keys: Collection[str] = ()) -> dict[str, Any]:
    """Each key that holds a secret is encrypted whole, so that whatever refresh finds under it is as well."""
    inputs = state.inputs()
    for key, value in inputs.items():
        revealing = key in state.fields or key in ("address", "secrets")
        if key in secret_keys or (revealing and any(mentions(value, secret) for secret in state.secrets)):
            inputs[key] = pulumi.Output.secret(value)
    return inputs


def links_to(used: Mapping[str, tuple[Kind[Any, Any], pulumi.CustomResource]]) -> dict[str, pulumi.Output[str]]:
    """Only objects whose names may repeat have to be known by id."""
    return {link: resource.id for link, (kind, resource) in used.items() if kind.tracking is Tracking.ID}


def urn_of(platform: Platform, kind: Kind[Any, Any], name: str) -> str:
    """For aliases, where `pulumi.Alias` would cost a quarter as much again as the resource itself."""
    return f"urn:pulumi:{pulumi.get_stack()}::{pulumi.get_project()}::{type_of(platform, kind)}::{name}"


def register(
    platform: Platform, kind: Kind[Any, Any], name: str, inputs: dict[str, Any], opts: pulumi.ResourceOptions
) -> dynamic.Resource:
    return _resource_class(**type_options(platform, kind))(Provider(), name, inputs, opts)


@cache
def _resource_class(module: str, name: str) -> type[dynamic.Resource]:
    return types.new_class(name, (dynamic.Resource,), {"module": module, "name": name})
