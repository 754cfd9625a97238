"""How to reach an Oracle database."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, SecretStr, model_validator

from ..core.errors import Refused
from ..core.server import DatabaseServerSpec, _off_if_false
from ..core.specs import Name
from .names import SYS, stored


class Server(DatabaseServerSpec):
    host: str = ""
    """The server's name or address, unless `dsn` is given."""
    user: Name
    """The login that deploys; `deploy[app]` connects through a proxy."""
    database: Name | None = None
    """The service name, to go with `host`."""
    dsn: Name | None = None
    """An Easy Connect string or a TNS alias, in place of `host`, `port` and `database`."""
    config_dir: str | None = None
    """The folder that holds tnsnames.ora; by default `wallet`, or else TNS_ADMIN."""
    wallet: str | None = None
    """The folder that holds ewallet.pem; in thick mode, cwallet.sso."""
    wallet_password: SecretStr | None = None
    """The password of `wallet`, if it has one."""
    ca_file: str | None = None
    """The certificates to verify the server with; by default the system's and the wallet's."""
    tls: Annotated[Literal["verify", "trust", "native", "off"], BeforeValidator(_off_if_false)] = "verify"  # type: ignore[assignment]
    """`verify` encrypts and checks the certificate, `trust` encrypts only, `off` does neither.
    `native` uses Native Network Encryption in place of TLS."""
    thick: bool = False
    """Connect through an installed Oracle Client. `tls: native` always does."""
    client_dir: str | None = None
    """On Windows and macOS, the folder of that client's libraries; by default the system looks for them."""
    owner: Name | None = None
    """The schema that holds the jobs, and that they run as; by default the user's."""

    default_port: ClassVar[int] = 1521
    address_keys = ("host", "port", "database", "dsn", "owner")

    @model_validator(mode="after")
    def _one_way_to_connect(self) -> Self:
        if self.dsn and (self.host or self.port or self.database):
            raise Refused("give `dsn`, or else `host`, `port` and `database`", "dsn")
        if self.dsn and "@" in self.dsn:
            raise Refused("cannot hold a login; give that as `user` and `passwordEnv`", "dsn")
        if not self.dsn and not (self.host and self.database):
            raise Refused("is required: give `host` and `database` (the service name), or `dsn`", self._missing)
        if self.client_dir and not self.is_thick:
            raise Refused("is for thick mode; add `thick: true`, or leave it out", "clientDir")
        if self.is_thick and (self.ca_file or self.wallet_password):
            reason = "the Oracle Client does not read it; give `wallet`, a folder that holds cwallet.sso"
            raise Refused(reason, "caFile" if self.ca_file else "walletPassword")
        if self.schema_name == SYS:
            raise Refused("jobs cannot be kept in SYS; name another schema", "owner" if self.owner else "user")
        return self

    @property
    def is_thick(self) -> bool:
        return self.thick or self.tls == "native"

    @property
    def uses_tcps(self) -> bool:
        return self.tls in ("verify", "trust")

    @property
    def _missing(self) -> str:
        return "database" if self.host else "host"

    @property
    def login_schema(self) -> str:
        return stored(self.user.removesuffix("]").rpartition("[")[2], "user")

    @property
    def schema_name(self) -> str:
        return stored(self.owner, "owner") if self.owner else self.login_schema

    def _readings_of(self, address: str) -> Iterator[dict[str, Any]]:
        service, _, schema = address.rpartition("/")
        owners = [(service, f'"{schema}"')] if "/" in service or schema != schema.lower() else []
        for place, owner in (*owners, (address, None)):
            if re.search(r":\d+/", place):
                yield from (each | {"dsn": None, "owner": owner} for each in super()._readings_of(place))
            yield {"dsn": place, "host": "", "port": None, "database": None, "owner": owner}

    @property
    def address(self) -> str:
        # The user is left out: a new login must not look like a new server, and get a second copy of every job.
        service = (self.dsn or f"{super().address}/{self.database}").lower()
        return f"{service}/{self.schema_name}" if self.owner else service
