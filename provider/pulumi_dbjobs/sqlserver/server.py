"""How to reach a SQL Server."""

from typing import ClassVar, Literal, Self

from pydantic import model_validator

from ..core.errors import Refused
from ..core.server import DatabaseServerSpec
from ..core.specs import Name

Hosting = Literal["windows", "linux", "managedInstance", "rds"]
Authentication = Literal[
    "sql",
    "windows",
    "entraPassword",
    "entraServicePrincipal",
    "entraManagedIdentity",
    "entraIntegrated",
    "entraInteractive",
]

_HOST_ENDINGS: dict[str, Hosting] = {".database.windows.net": "managedInstance", ".rds.amazonaws.com": "rds"}
_WITH_PASSWORD = ("sql", "entraPassword", "entraServicePrincipal")


class Server(DatabaseServerSpec):
    """A SQL Server instance with Agent."""

    database: Name = "msdb"
    """The database to sign in to. Only a contained availability group needs another."""
    authentication: Authentication = "sql"
    """How to sign in. `windows` uses the account that runs Pulumi."""
    driver: str | None = None
    """An ODBC driver's name or path; by default Microsoft's newest, or else FreeTDS."""
    strict_tls: bool = False
    """Start TLS before anything else (TDS 8.0), for a server that forces strict encryption."""
    hosting: Hosting | None = None
    """Lets a preview refuse what this kind of server cannot run. A deployment asks the server itself."""

    default_port: ClassVar[int] = 1433

    @model_validator(mode="after")
    def _complete_sign_in(self) -> Self:
        has_password = self.password is not None or self.password_env is not None
        if self.authentication in _WITH_PASSWORD and not (self.user and has_password):
            raise Refused("give `user` and `passwordEnv` (or `password`), or choose another `authentication`", "user")
        if self.authentication not in _WITH_PASSWORD and has_password:
            raise Refused(f"`{self.authentication}` sign-in takes no password", "authentication")
        if self.authentication in ("windows", "entraIntegrated") and self.user:
            raise Refused(f"`{self.authentication}` signs in as the account that runs Pulumi; leave this out", "user")
        if self.strict_tls and self.tls != "verify":
            raise Refused("strict encryption always checks the certificate; leave out `tls`", "strictTls")
        if "," in self.host:
            raise Refused("give the port as `port`, not after a comma", "host")
        return self

    @property
    def address(self) -> str:
        # A port reaches the instance by itself, as it does for the drivers.
        machine, _, instance = self.host.lower().partition("\\")
        place = self.host.lower() if instance and not self.port else f"{machine}:{self.port or self.default_port}"
        return place if self.database.lower() in ("msdb", "master") else f"{place}/{self.database.lower()}"

    @property
    def likely_hosting(self) -> Hosting | None:
        endings = (hosting for ending, hosting in _HOST_ENDINGS.items() if self.host.lower().endswith(ending))
        return self.hosting or next(endings, None)
