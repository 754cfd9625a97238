"""`dbjobs script`."""

from dataclasses import replace
from typing import Any

import typer

from ..core.errors import DbJobsError
from ..core.mark import Mark
from ..core.operations import Scripted, operations_of
from ..core.platform import Kind, Tracked, Tracking
from ..core.text import suggest
from ..stackfiles.plan import Declaration, Plan
from ..stackfiles.states import state_of
from .output import show_json
from .selection import chosen_jobs, chosen_plan

# Should someone run the script, the next `pulumi up` takes its jobs over as it would after a lost reply.
_TOKEN = "00000000"


def show_script(stack: str | None, job: str | None, server_key: str | None, *, as_json: bool) -> None:
    plan = chosen_plan(stack)
    if server_key and server_key not in plan.config.servers:
        raise DbJobsError(f"'{server_key}' is not in dbjobs:servers{suggest(server_key, plan.config.servers)}")
    chosen = chosen_jobs(plan, job) if job else plan.declarations
    if job and server_key and all(each.server.key != server_key for each in chosen):
        raise DbJobsError(f"job '{job}' is on {', '.join(each.server.key for each in chosen)}, not on {server_key}")
    needed = {id(each) for each in _with_uses(chosen)}
    scripts = {}
    for key, server in plan.config.servers.items():
        own = [each for each in plan.declarations if id(each) in needed and each.server is server]
        objects = [_scripted(plan, each, each.declarable) for each in own if isinstance(each.declarable, Kind)]
        if objects and server_key in (None, key):
            scripts[key] = operations_of(server.platform).script(server.spec, objects)
    if as_json:
        show_json(scripts)
        return
    for key, text in scripts.items():
        if len(scripts) > 1:
            typer.echo(f"-- For the server {' '.join(key.split())}; --server prints one alone.")
        # As bytes, so that no console's encoding or line endings change a command.
        typer.echo(text.encode())


def _with_uses(declarations: list[Declaration]) -> list[Declaration]:
    found = {id(each): each for each in declarations}
    waiting = list(declarations)
    for each in waiting:
        waiting += [found.setdefault(id(used), used) for used in each.uses if id(used) not in found]
    return waiting


def _scripted(plan: Plan, declaration: Declaration, kind: Kind[Any, Any]) -> Scripted:
    placeholders = {name: f"${{secret.{name}}}" for name in plan.config.settings.secrets}
    uses = [use for use in declaration.uses if isinstance(use.declarable, Kind)]
    links = {use.link: use.link for use in uses if getattr(use.declarable, "tracking", None) is Tracking.ID}
    state = replace(state_of(declaration, plan, links, placeholders), tracked=Tracked(_TOKEN))
    # A password that a job file gives as plain text is still a secret.
    hidden = {
        key: "<password>" for key in kind.secret_fields if state.fields.get(key) not in (None, *placeholders.values())
    }
    expected = replace(state, fields=state.fields | hidden).expected(kind)
    return Scripted(
        declaration.link, kind, expected, Mark(plan.stack, (state.holder,), written=state.fingerprint(kind))
    )
