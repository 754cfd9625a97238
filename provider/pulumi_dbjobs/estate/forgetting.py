"""Takes a server that is gone for good out of a stack's state, which Pulumi would otherwise try to reach for ever."""

import json
from dataclasses import dataclass
from typing import Any

from ..core.errors import DbJobsError
from ..core.masking import mask
from ..core.platform import server_from
from ..core.pulumi_cli import run_pulumi
from ..core.session import Session
from ..core.state import SERVER_KEY, State
from ..core.stored import export_state, is_dbjobs, name_in, reference_to, revealed
from ..core.text import suggest
from ..stackfiles.project import Project

Resource = dict[str, Any]


@dataclass(frozen=True)
class Forgetting:
    address: str
    resources: list[str]
    session: Session | None
    """With the settings that they were deployed with."""
    state_without: Any


def plan_forgetting(project: Project, stack: str, server: str) -> Forgetting:
    exported = export_state(project.file.parent, stack)
    deployment = exported["deployment"]
    resources: list[Resource] = deployment.get("resources") or []
    states = {id(each): State.load(revealed(each["outputs"])) for each in resources if is_dbjobs(each)}
    secrets = [secret for state in states.values() for secret in state.secrets]
    places = {
        (name_in(each["provider"].rpartition("::")[0]), states[id(each)].address)
        for each in filter(is_dbjobs, resources)
    }
    shown = {address: mask(address, secrets) for _, address in places}
    addresses = {address for key, address in places if server in (key, address, address.lower(), shown[address])}
    if not addresses:
        known = [name for key, address in sorted(places) for name in (key, shown[address])]
        raise DbJobsError(f"the state of {stack} has nothing on a server '{server}'{suggest(server, known)}")
    if len(addresses) > 1:
        raise DbJobsError(
            f"'{server}' has several addresses; name one: {', '.join(sorted(map(shown.__getitem__, addresses)))}"
        )
    (address,) = addresses
    gone = [each for each in resources if is_dbjobs(each) and states[id(each)].address == address]
    used = {each["provider"] for each in gone}
    servers = [server_from(revealed(each["inputs"])[SERVER_KEY]) for each in resources if reference_to(each) in used]
    deployment["resources"] = _without(resources, gone)
    deployment["pending_operations"] = [
        each
        for each in deployment.get("pending_operations") or ()
        if not (is_dbjobs(each["resource"]) and each["resource"].get("provider") in used)
    ]
    session = next((Session(platform, at) for platform, spec in servers if (at := spec.at(address))), None)
    return Forgetting(shown[address], [name_in(each["urn"]) for each in gone], session, exported)


def forget(project: Project, stack: str, forgetting: Forgetting) -> None:
    # On standard input, as it holds the secrets in the clear. Pulumi encrypts them again.
    run_pulumi(project.file.parent, stack, "stack", "import", given=json.dumps(forgetting.state_without))


def _without(resources: list[Resource], gone: list[Resource]) -> list[Resource]:
    """Pulumi refuses a state in which anything refers to a resource that does not come before it."""
    gone_ids, kept, earlier = set(map(id, gone)), [], set[str]()
    for each in (each for each in resources if id(each) not in gone_ids):
        if each.get("parent") and each["parent"] not in earlier:
            raise DbJobsError(f"{name_in(each['urn'])} is a child of a job there; remove it with `pulumi state delete`")
        each["dependencies"] = [urn for urn in each.get("dependencies") or () if urn in earlier]
        for key, urns in (each.get("propertyDependencies") or {}).items():
            each["propertyDependencies"][key] = [urn for urn in urns or () if urn in earlier]
        if each.get("deletedWith") not in earlier:
            each.pop("deletedWith", None)
        earlier.add(each["urn"])
        kept.append(each)
    return kept
