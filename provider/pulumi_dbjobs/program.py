"""The Pulumi program that deploys a stack's job files."""

from typing import Any

import pulumi

from .core.errors import DbJobsError
from .core.platform import Kind
from .engine.registration import ServerProvider, announce, inputs_of, links_to, register, urn_of
from .program_config import current_plan
from .stackfiles.plan import Declaration, Plan
from .stackfiles.states import state_of


def deploy() -> None:
    """Declares everything in the current stack's job files. With any problem in them, it declares nothing."""
    try:
        plan = current_plan()
    except DbJobsError as error:
        raise pulumi.RunError(str(error)) from None
    servers = {}
    for key, server in plan.config.servers.items():
        opts = pulumi.ResourceOptions(aliases=[pulumi.Alias(name=former) for former in server.former_keys])
        servers[key] = ServerProvider(key, server.platform, server.spec.settings(), opts)
    resources: dict[int, pulumi.CustomResource] = {}
    for each in plan.declarations:
        if isinstance(each.declarable, Kind):
            used = {
                use.link: (use.declarable, resources[id(use)]) for use in each.uses if isinstance(use.declarable, Kind)
            }
            resources[id(each)] = _register(plan, each, each.declarable, servers[each.server.key], used)


def _register(
    plan: Plan,
    declaration: Declaration,
    kind: Kind[Any, Any],
    server: ServerProvider,
    used: dict[str, tuple[Kind[Any, Any], pulumi.CustomResource]],
) -> pulumi.CustomResource:
    name, placement = declaration.resource_name(), declaration.placement
    state = state_of(declaration, plan, links_to(used))
    announce(kind, state)
    opts = pulumi.ResourceOptions(
        provider=server,
        depends_on=[resource for _, resource in used.values()] or None,
        protect=placement.options.protect,
        retain_on_delete=placement.options.retain_on_delete,
        ignore_changes=declaration.ignored,
        aliases=[urn_of(declaration.server.platform, kind, former) for former in declaration.former_names()],
    )
    return register(declaration.server.platform, kind, name, inputs_of(state), opts)
