"""A declaration as the inputs of its resource."""

from collections.abc import Mapping
from typing import Any, cast

from ..core.mark import identity_of
from ..core.platform import Kind
from ..core.state import State
from .plan import Declaration, Plan
from .variables import reveal


def state_of(
    declaration: Declaration, plan: Plan, links: dict[str, Any], secrets: Mapping[str, str] | None = None
) -> State:
    """With the stack's secrets, unless others are given."""
    kind, settings = cast(Kind[Any, Any], declaration.declarable), plan.config.settings
    fields, used_secrets = reveal(declaration.fields, settings.secrets if secrets is None else secrets)
    return State(
        kind=kind.name,
        address=declaration.server.spec.address,
        managed_by=plan.stack,
        identity=identity_of(kind.name, declaration.server.key, declaration.resource_name()),
        fields=fields,
        adopt=declaration.spec.adopt,
        ignored=tuple(declaration.ignored),
        links=links,
        secrets=(*used_secrets, *kind.secrets_in(fields)),
        paused=settings.paused and kind.is_job,
        imported=declaration.spec.imported,
    )
