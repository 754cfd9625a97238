"""A server entry: one elastic job agent, and how to sign in to Azure."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AfterValidator, Field, model_validator

from ..core.errors import Refused
from ..core.server import ServerSpec
from ..core.specs import STAND_IN, Name
from ..schedule import Zone, same_clock

_AGENT_ID = "/subscriptions/{}/resourceGroups/{}/providers/Microsoft.Sql/servers/{}/jobAgents/{}"
_AGENT_PATTERN = re.compile(_AGENT_ID.format(*[r"([^/\\?<>*%&:]{0,127}[^/\\?<>*%&:. ])"] * 4) + "/?", re.IGNORECASE)
_SQL_DOMAINS = {
    "public": "database.windows.net",
    "usGovernment": "database.usgovcloudapi.net",
    "china": "database.chinacloudapi.cn",
}


class AgentPath(NamedTuple):
    subscription: str
    resource_group: str
    server: str
    agent: str

    @classmethod
    def of(cls, agent_id: str) -> Self:
        if STAND_IN in agent_id:
            return cls(*[STAND_IN] * 4)
        if match := _AGENT_PATTERN.fullmatch(agent_id):
            return cls(*match.groups())
        raise Refused(f"should be the agent's resource id: {_AGENT_ID.format('ID', 'GROUP', 'SERVER', 'AGENT')}")

    def __str__(self) -> str:
        return _AGENT_ID.format(*self)

    def database_id(self, database: str) -> str:
        return f"{str(self).rsplit('/', 2)[0]}/databases/{database}"


class Server(ServerSpec):
    agent: Annotated[str, AfterValidator(lambda text: str(AgentPath.of(text)))]
    """The resource id of the elastic job agent, whether this stack makes it or not."""
    sign_in: Literal["default", "cli", "environment", "managedIdentity"] = "default"
    """The azure-identity credential: its default chain, `az login`, the AZURE_* variables, or a managed identity."""
    client_id: Name | None = None
    """With `signIn: managedIdentity`, which user-assigned identity deploys."""
    cloud: Literal["public", "usGovernment", "china"] = "public"
    """The Azure cloud that holds the agent."""
    driver: str | None = None
    """For `dbjobs purge`, the name or path of Microsoft's ODBC driver; by default its newest."""
    timezone: Zone | None = "UTC"
    """Only UTC, the clock of every agent."""
    simulator_port: Annotated[int, Field(ge=1, le=65535)] | None = None
    """For tests: talk to a simulator on this port of 127.0.0.1, without signing in or verifying who answers."""

    address_keys = ("agent", "simulator_port")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not same_clock(self.zone, "UTC"):
            raise Refused("an agent's clock is UTC; leave this out, or give a schedule its own `timezone`", "timezone")
        if self.client_id and self.sign_in != "managedIdentity":
            raise Refused("needs `signIn: managedIdentity`; a service principal uses AZURE_CLIENT_ID", "clientId")
        if self.simulator_port and (self.sign_in, self.cloud) != ("default", "public"):
            raise Refused("bypasses Azure, so it cannot go with `signIn` or `cloud`; remove one", "simulatorPort")
        return self

    @property
    def path(self) -> AgentPath:
        return AgentPath.of(self.agent)

    @property
    def sql_host(self) -> str:
        """Of the job database, which is always on the agent's own logical server."""
        return "127.0.0.1" if self.simulator_port else f"{self.path.server}.{_SQL_DOMAINS[self.cloud]}"

    @property
    def sql_scope(self) -> str:
        return f"https://{_SQL_DOMAINS[self.cloud]}/.default"

    def _readings_of(self, address: str) -> Iterator[dict[str, Any]]:
        *simulator, subscription, group, server, agent = address.split("/")
        port = int(simulator[0].rpartition(":")[2]) if simulator else None
        yield {"agent": str(AgentPath(subscription, group, server, agent)), "simulator_port": port}

    @property
    def address(self) -> str:
        simulator = [f"127.0.0.1:{self.simulator_port}"] if self.simulator_port else []
        return "/".join([*simulator, *self.path]).lower()
