"""An agent's place in the life cycle. Its mark is a tag."""

import re
from dataclasses import dataclass

from ..core.compare import differences
from ..core.errors import Refused
from ..core.mark import Mark, split_mark
from ..core.platform import Catalog, Expected, Fields, Found, Kind, Tracked, Wanted
from ..core.specs import STAND_IN
from .catalog import ids_of
from .client import Client, Collection
from .limits import NOT_IN_REFERENCE, checked_name
from .receipts import PREFIX as RECEIPT
from .server import Server
from .specs import Agent, AgentDefinition
from .wire import spelled_as

MARK_TAG = "dbjobs"

_IDENTITY = "/subscriptions/{}/resourceGroups/{}/providers/Microsoft.ManagedIdentity/userAssignedIdentities/{}"
_CONTENTS: dict[Collection, str] = {"jobs": "job", "job_target_groups": "target group", "job_credentials": "credential"}


@dataclass
class Agents(Catalog[AgentDefinition]):
    resources: list[Fields]

    def by_id(self, tracked: Tracked, name: str) -> Found[AgentDefinition] | None:
        return self.by_name(name)

    def by_name(self, name: str) -> Found[AgentDefinition] | None:
        return next((_found(each) for each in self.resources if each["name"].casefold() == name.casefold()), None)


class AgentKind(Kind[AgentDefinition, AgentDefinition]):
    definition = AgentDefinition
    is_scheduler = True
    fixed_fields = ("database", "location")

    def define(self, spec: Agent, server: Server, stack: str) -> AgentDefinition:
        name = server.path.agent
        if spec.server_name.casefold() not in (spec.key.casefold(), name.casefold()):
            raise Refused(f"the server entry's `agent` calls it '{name}'; leave this out", "name")
        identity = spec.identity
        if identity and STAND_IN not in identity and not re.fullmatch(_IDENTITY.format(*["[^/]+"] * 3), identity, re.I):
            raise Refused(f"should be a resource id: {_IDENTITY.format('ID', 'GROUP', 'NAME')}", "identity")
        if MARK_TAG in map(str.lower, spec.tags):
            raise Refused(f"the tag '{MARK_TAG}' holds the ownership mark; choose another name", "tags")
        return AgentDefinition(
            name=name,
            database=checked_name(spec.database, NOT_IN_REFERENCE, "database"),
            location=_region(spec.location),
            tier=spec.tier,
            identity=identity,
            tags=spec.tags,
        )

    def fetch(self, client: Client, wanted: Wanted | None) -> Agents:
        return Agents(client.agents())

    def observe(self, found: Found[AgentDefinition], expected: Expected[AgentDefinition]) -> AgentDefinition:
        return spelled_as(expected.definition, found.native)

    def write(
        self,
        client: Client,
        catalog: Agents,
        existing: Found[AgentDefinition] | None,
        desired: Expected[AgentDefinition],
        mark: Mark | None,
    ) -> Tracked:
        agent = desired.definition
        if existing:
            self.check_changeable(differences(self.observe(existing, desired).fields(), agent.fields()))
        _put(client, existing, agent, mark)
        return Tracked(desired.tracked.token, ids_of(agent.name))

    def set_mark(self, client: Client, existing: Found[AgentDefinition], mark: Mark) -> None:
        _put(client, existing, existing.native, mark)

    def remove(self, client: Client, existing: Found[AgentDefinition], last: Expected[AgentDefinition]) -> str | None:
        for collection, noun in _CONTENTS.items():
            if left := [each for each in client.all(collection) if not each["name"].startswith(RECEIPT)]:
                return f"it still has the {noun} '{left[0]['name']}'"
        if endpoints := client.private_endpoints():
            return f"it still has the private endpoint '{endpoints[0]['name']}'"
        client.delete_agent()
        return None


def _put(client: Client, existing: Found[AgentDefinition] | None, agent: AgentDefinition, mark: Mark | None) -> None:
    def is_as_wanted(found: Found[AgentDefinition]) -> bool:
        return (spelled_as(agent, found.native), found.mark) == (agent, mark)

    def is_done(resource: Fields | None) -> bool:
        return (
            resource is not None and resource["properties"].get("state") == "Ready" and is_as_wanted(_found(resource))
        )

    if existing and is_as_wanted(existing):
        return
    body = _body(client.server, agent, mark)
    if existing and existing.native.identity and not agent.identity:
        body["identity"] = {"type": "None"}
    client.put_agent(body, is_done)


def _region(location: str) -> str:
    return location.replace(" ", "").lower()


def _found(resource: Fields) -> Found[AgentDefinition]:
    tags, sku = dict(resource.get("tags") or {}), resource.get("sku") or {}
    _, mark = split_mark(tags.pop(MARK_TAG, ""))
    identities = (resource.get("identity") or {}).get("userAssignedIdentities") or {}
    agent = AgentDefinition(
        name=resource["name"],
        database=resource["properties"]["databaseId"].rpartition("/")[2],
        location=_region(resource["location"]),
        # Older agents have a sku that is just called Agent.
        tier=sku["name"] if sku.get("name", "").startswith("JA") else f"JA{sku.get('capacity', 100)}",
        identity=next(iter(identities), None),
        tags=tags,
    )
    return Found(ids_of(agent.name), agent.name, mark, agent)


def _body(server: Server, agent: AgentDefinition, mark: Mark | None) -> Fields:
    body: Fields = {
        "location": agent.location,
        "sku": {"name": agent.tier, "capacity": int(agent.tier.removeprefix("JA"))},
        "tags": agent.tags | ({MARK_TAG: str(mark)} if mark else {}),
        "properties": {"databaseId": server.path.database_id(agent.database)},
    }
    if agent.identity:
        body["identity"] = {"type": "UserAssigned", "userAssignedIdentities": {agent.identity: {}}}
    return body
