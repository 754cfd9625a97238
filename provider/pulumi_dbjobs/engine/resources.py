"""The base classes of the Python API."""

import asyncio
from collections.abc import Awaitable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, ClassVar
from weakref import WeakKeyDictionary

import pulumi
from pulumi import dynamic

from ..core.data import leaves, map_leaves, mentions
from ..core.errors import DbJobsError, Refused
from ..core.mark import identity_of
from ..core.masking import mask_echo
from ..core.platform import Declarable, Kind, Platform
from ..core.references import DeclaredName, cycle_from, cycle_message
from ..core.server import ServerSpec
from ..core.specs import AFTER, STAND_IN, Spec, link_to
from ..core.state import State
from ..core.validation import validate
from .arguments import Resolved, outputs_in, with_outputs
from .provider import Provider
from .registration import ServerProvider, announce, inputs_of, links_to, stack_name, type_of, type_options

# Keyed by the run's root, since the Automation API runs many programs in one process.
_declared_names: WeakKeyDictionary[Any, dict[tuple[str, ...], str]] = WeakKeyDictionary()
_predecessors: WeakKeyDictionary[Any, dict[str, dict[str, list[str]]]] = WeakKeyDictionary()


class BaseServer(ServerProvider):
    _platform: ClassVar[Platform]

    def __init__(self, name: str, arguments: Mapping[str, Any], opts: pulumi.ResourceOptions | None) -> None:
        settings = with_outputs(arguments)
        # Definitions never depend on a password, so they neither wait for one nor become secret through it.
        self._settings = settings | dict.fromkeys(settings.keys() & self._platform.server.secret_keys(), "unused")
        self._place = _place(name, "pulumi:providers:pulumi-python", opts)
        self._spec: ServerSpec | None = None
        self._resources: list[BaseResource] = []
        if not outputs_in(self._settings):
            with _reporting(f"server '{name}'"):
                self._spec = validate(self._platform.server, self._settings)
        super().__init__(name, self._platform, settings, opts)

    def _resolve(self, resolved: Resolved) -> ServerSpec | None:
        return self._spec or resolved.attempt(
            lambda values: validate(self._platform.server, values), resolved.fill(self._settings)
        )


class Declared:
    """Something that a program declares, and that others may use. On its own, it is held in the jobs that do."""

    _platform: ClassVar[Platform]
    _declarable: ClassVar[Declarable]

    def __init__(
        self, name: str, server: BaseServer | None, arguments: Mapping[str, Any], opts: pulumi.ResourceOptions | None
    ) -> None:
        self._key = name
        self._server = server
        self._arguments = with_outputs(arguments)
        self._uses: list[Declared] = [leaf for leaf in leaves(self._arguments) if isinstance(leaf, Declared)]
        # Those who use it neither wait for its password nor become secret through it.
        hidden = self._arguments.keys() & self._declarable.secret_fields
        self._lent = self._arguments | dict.fromkeys(hidden, "unused")
        borrowed = [used._lent_late for used in self._uses]
        lent = self._arguments.get("name") if self._declarable.spec.used_by_name else [self._lent, borrowed]
        self._lent_late: list[pulumi.Output[Any]] = outputs_in(lent)
        self._late = outputs_in([self._arguments, borrowed])
        if not self._late and not isinstance(self._declarable, Kind):
            with _reporting(self._label):
                self._validate(_values(self._arguments, Resolved()))

    @property
    def _label(self) -> str:
        return f"{self._declarable.noun} '{self._key}'"

    def _validate(self, values: dict[str, Any]) -> Spec:
        return validate(self._declarable.spec, {**values, "key": self._key})


class BaseResource(Declared, dynamic.Resource):
    """A declaration with an object of its own on the server."""

    _declarable: ClassVar[Kind[Any, Any]]

    name: pulumi.Output[str]
    """The name on the server."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__(**type_options(cls._platform, cls._declarable))

    def __init__(
        self, name: str, server: BaseServer, arguments: Mapping[str, Any], opts: pulumi.ResourceOptions | None
    ) -> None:
        Declared.__init__(self, name, server, arguments, opts)
        opts = pulumi.ResourceOptions.merge(opts, pulumi.ResourceOptions(provider=server))
        kind = self._declarable
        with _reporting(self._label):
            if opts.import_ or opts.id:
                raise Refused(
                    "Pulumi cannot import a dynamic resource. Leave out `import_` and `id`, and pass `adopt=True`, "
                    "which takes over the object of this name and keeps its history"
                )
            self._ignored = opts.ignore_changes = kind.ignorable(opts.ignore_changes or [])
            used = self._used_resources(server)
        self._places = [server._place, _place(name, type_of(self._platform, kind), opts)]
        depends_on: Any = [resource for _, resource in used.values()]
        if self._late:
            depends_on = asyncio.ensure_future(_with_sources(depends_on, self._late))
        if late := outputs_in([self._late, server._settings, self._places]):
            building = asyncio.ensure_future(self._build_later(server, late))
            keys = [*kind.definition.field_keys(), "address", "managedBy", "dbjobs", "secrets", "tracked"]
            inputs: dict[str, Any] = {key: asyncio.ensure_future(_input_later(building, key)) for key in keys}
        else:
            inputs = self._build(server, Resolved())
        if links := links_to(used):
            inputs["links"] = links
        if depends_on:
            opts = pulumi.ResourceOptions.merge(opts, pulumi.ResourceOptions(depends_on=depends_on))
        dynamic.Resource.__init__(self, Provider(), name, inputs, opts)

    def _used_resources(self, server: BaseServer) -> dict[str, tuple[Kind[Any, Any], pulumi.CustomResource]]:
        if not isinstance(server, BaseServer) or server._platform is not self._platform:
            raise Refused(f"`server` should be a {self._platform.name}.Server")
        for used in self._uses:
            if isinstance(used, BaseResource) and used._server is not server:
                raise Refused(f"{used._label} is on another server; declare one on this server too")
        if self._declarable.is_scheduler and server._resources:
            raise Refused(f"declare it before {server._resources[0]._label}, as the first thing on its server")
        scheduler = [first for first in server._resources[:1] if first._declarable.is_scheduler]
        server._resources.append(self)
        return {
            link_to(used._declarable.section, used._key): (used._declarable, used)
            for used in [*self._uses, *scheduler]
            if isinstance(used, BaseResource)
        }

    async def _build_later(self, server: BaseServer, late: list[pulumi.Output[Any]]) -> dict[str, Any]:
        return self._build(server, await Resolved.of(late))

    def _build(self, server: BaseServer, resolved: Resolved) -> dict[str, Any]:
        kind, stack = self._declarable, stack_name()
        own_secrets = resolved.secrets_in(self._late)
        secrets = own_secrets + resolved.secrets_in(outputs_in(server._settings))
        with _reporting(self._label, secrets):
            server_spec = server._resolve(resolved)
            address = server_spec.address if server_spec and not resolved.incomplete else STAND_IN

            def define(values: dict[str, Any]) -> tuple[Spec, dict[str, Any]]:
                spec = self._validate(values)
                return spec, kind.define(spec, server_spec, stack).fields()

            defined = resolved.attempt(define, _values(self._arguments, resolved)) if server_spec else None
            adopt, fields = (defined[0].adopt, defined[1]) if defined else (False, {})
            if resolved.incomplete:
                fields = dict.fromkeys(kind.definition.field_keys(), STAND_IN)
            self._claim_name(address, fields["name"])
            _refuse_cycle(address, fields)
        secrets += [secret for secret in kind.secrets_in(fields) if secret != STAND_IN]
        identity = identity_of(kind.name, *resolved.fill(self._places))
        state = State(
            kind.name,
            address,
            stack,
            identity,
            fields,
            adopt,
            tuple(self._ignored),
            secrets=tuple(secrets),
            imported=defined[0].imported if defined else "",
        )
        state = replace(state, in_python=state.digest())
        # The name may be known where the rest is not.
        name = resolved.fill(self._arguments.get("name")) or self._key if resolved.incomplete else fields["name"]
        announce(kind, replace(state, fields={"name": STAND_IN if mentions(name, STAND_IN) else name}))
        # A secret that no field quotes was reworded or counted, and could be in any of them.
        untraceable = not all(mentions(fields, secret) for secret in own_secrets)
        inputs = inputs_of(state, fields.keys() if untraceable else ())
        if secrets:
            # That output may hold the name or the server's user, and is encrypted only if this input is.
            inputs["tracked"] = pulumi.Output.secret({})
        return inputs | {key: pulumi.UNKNOWN for key, value in state.inputs().items() if mentions(value, STAND_IN)}

    def _claim_name(self, address: str, name: str) -> None:
        if mentions([address, name], STAND_IN):
            return
        names = _declared_names.setdefault(pulumi.runtime.get_root_resource(), {})
        claimed = self._platform.name, address, self._declarable.name, self._declarable.fold(name)
        if claimed in names:
            raise Refused(f"{names[claimed]} is also called '{name}' on {address}; rename one")
        names[claimed] = self._label


def _refuse_cycle(address: str, fields: dict[str, Any]) -> None:
    """Objects cannot form one, but names given as external can."""
    if AFTER in fields and not mentions([address, fields["name"], fields[AFTER]], STAND_IN):
        graph = _predecessors.setdefault(pulumi.runtime.get_root_resource(), {}).setdefault(address, {})
        graph[fields["name"]] = fields[AFTER]
        if cycle := cycle_from(fields["name"], graph):
            raise Refused(cycle_message(cycle))


def _values(arguments: dict[str, Any], resolved: Resolved) -> dict[str, Any]:
    def spec_of(leaf: Any) -> Any:
        if isinstance(leaf, Declared) and leaf._declarable.spec.used_by_name:
            return DeclaredName(resolved.fill(leaf._lent.get("name")) or leaf._key)
        if isinstance(leaf, Declared):
            return resolved.attempt(leaf._validate, _values(leaf._lent, resolved)) or STAND_IN
        return leaf

    return dict(map_leaves(resolved.fill(arguments), spec_of))


def _place(name: str, resource_type: str, opts: pulumi.ResourceOptions | None) -> pulumi.Input[str]:
    """What sets a resource's URN apart from the others of its type."""
    return pulumi.create_urn(name, resource_type, opts.parent) if opts and opts.parent else name


async def _input_later(building: Awaitable[dict[str, Any]], key: str) -> Any:
    return (await building).get(key)


async def _with_sources(resources: list[pulumi.Resource], outputs: list[pulumi.Output[Any]]) -> list[pulumi.Resource]:
    """Inputs are rebuilt from the outputs' values, which loses track of the resources that those came from."""
    return [*resources, *[source for output in outputs for source in await output.resources()]]


@contextmanager
def _reporting(label: str, secrets: list[str] | None = None) -> Iterator[None]:
    try:
        yield
    except DbJobsError as error:
        raise pulumi.RunError(f"{label}: {mask_echo(str(error), secrets or ())}") from None
