"""Builds the SDK's client. Only here is the SDK told where to go and whom to be."""

from typing import Any

from azure.core import AzureClouds
from azure.core.credentials import AccessToken, TokenCredential
from azure.core.pipeline.policies import HeadersPolicy
from azure.core.pipeline.transport import RequestsTransport
from azure.mgmt.sql import SqlManagementClient

from ..core.errors import MissingDriver
from ..core.server import CALL_TIMEOUT_SECONDS, CONNECT_TIMEOUT_SECONDS
from .server import Server

_CLOUDS = {
    "public": (AzureClouds.AZURE_PUBLIC_CLOUD, "login.microsoftonline.com"),
    "usGovernment": (AzureClouds.AZURE_US_GOVERNMENT, "login.microsoftonline.us"),
    "china": (AzureClouds.AZURE_CHINA_CLOUD, "login.chinacloudapi.cn"),
}


class _SimulatorCredential:
    def get_token(self, *_scopes: str, **_options: Any) -> AccessToken:
        return AccessToken("simulator", 0)


def open_sdk(
    server: Server, credential: TokenCredential, on_request: Any, on_reply: Any
) -> tuple[SqlManagementClient, RequestsTransport]:
    transport = RequestsTransport(
        connection_timeout=CONNECT_TIMEOUT_SECONDS,
        read_timeout=CALL_TIMEOUT_SECONDS,
        use_env_settings=not server.simulator_port,
    )
    if server.simulator_port:
        # The host is no setting, so neither plain HTTP nor the fixed token can be aimed at another machine.
        route: dict[str, Any] = {
            "base_url": f"http://127.0.0.1:{server.simulator_port}",
            "authentication_policy": HeadersPolicy({"Authorization": "Bearer simulator"}),
            "permit_redirects": False,
            "retry_backoff_factor": 0,
            "polling_interval": 0,
        }
    else:
        route = {"cloud_setting": _CLOUDS[server.cloud][0]}
    # The SDK waits as long as Retry-After says, which `pace` bounds. `on_request` may forbid a repeat.
    retries: dict[str, Any] = {"retry_status": 8, "retry_backoff_max": 5}
    hooks = {"raw_request_hook": on_request, "raw_response_hook": on_reply}
    sdk = SqlManagementClient(credential, server.path.subscription, transport=transport, **hooks, **retries, **route)
    return sdk, transport


def credential_for(server: Server) -> TokenCredential:
    if server.simulator_port:
        return _SimulatorCredential()
    try:
        from azure import identity
    except ImportError as error:
        raise MissingDriver("azure-identity", "azure", error) from None
    authority = _CLOUDS[server.cloud][1]
    if server.sign_in == "cli":
        return identity.AzureCliCredential()
    if server.sign_in == "environment":
        return identity.EnvironmentCredential(authority=authority)
    if server.sign_in == "managedIdentity":
        return identity.ManagedIdentityCredential(client_id=server.client_id)
    return identity.DefaultAzureCredential(authority=authority)
