"""The settings that every platform's servers share."""

import os
import re
from collections.abc import Iterator
from datetime import UTC, tzinfo
from typing import Annotated, Any, ClassVar, Literal, Self, get_args

from pydantic import BeforeValidator, Field, SecretStr, model_validator

from ..schedule import Schedule, Zone, parse_zone, same_clock
from .errors import DbJobsError, Refused
from .model import Model

CONNECT_TIMEOUT_SECONDS = 15
CALL_TIMEOUT_SECONDS = 120


def _off_if_false(value: Any) -> Any:
    # Tools that follow YAML 1.1 rewrite `off` as false.
    return "off" if value in (False, "false") else value


class ServerSpec(Model):
    timezone: Zone | None = None
    """The scheduler's clock; checked against the server where it can be read."""

    address_keys: ClassVar[tuple[str, ...]] = ("host", "port", "database")
    """The fields that `address` is made of."""

    @classmethod
    def secret_keys(cls) -> set[str]:
        """The settings that are secrets, in both spellings."""
        secret = {name: info for name, info in cls.model_fields.items() if SecretStr in get_args(info.annotation)}
        return {*secret, *(info.alias for info in secret.values() if info.alias)}

    def settings(self) -> dict[str, Any]:
        """As plain data for the provider, secrets included."""
        values = self.model_dump(by_alias=True, exclude_defaults=True)
        return {
            key: value.get_secret_value() if isinstance(value, SecretStr) else value for key, value in values.items()
        }

    @property
    def address(self) -> str:
        """Where the jobs live. Entries with one address are one server, and a new address is a new server."""
        raise NotImplementedError

    def at(self, address: str) -> Self | None:
        """These settings, for the server that has this address."""
        if address == self.address:
            return self
        candidates = (self.model_copy(update=values) for values in self._readings_of(address))
        return next((each for each in candidates if each.address == address), None)

    def _readings_of(self, address: str) -> Iterator[dict[str, Any]]:
        """Values for `address_keys` that may give this address."""
        return iter(())

    @property
    def login(self) -> str | None:
        """Who deploys, where that decides which jobs can be seen."""
        return None

    @property
    def zone(self) -> tzinfo:
        return parse_zone(self.timezone) if self.timezone else UTC

    def check_zone(self, schedule: Schedule) -> None:
        """For schedulers that know only their own clock."""
        if schedule.timezone is None:
            return
        if self.timezone is None:
            raise Refused(
                "this scheduler runs on the server's own clock; give the server a `timezone`, so that we can tell "
                f"whether that is {schedule.timezone}",
                "timezone",
            )
        if not same_clock(parse_zone(schedule.timezone), self.zone):
            raise Refused(
                f"this scheduler runs on the server's own clock, {self.timezone}; "
                f"leave out {schedule.timezone} and give the times in {self.timezone}",
                "timezone",
            )


class DatabaseServerSpec(ServerSpec):
    """A server that is reached by host and port."""

    host: Annotated[str, Field(min_length=1)]
    """The server's name or address."""
    port: Annotated[int, Field(ge=1, le=65535)] | None = None
    """By default the platform's usual port."""
    user: str | None = None
    """The login that deploys."""
    password: SecretStr | None = None
    """Kept encrypted in the stack's state. Prefer `passwordEnv`."""
    password_env: str | None = None
    """The environment variable that holds the password; read at each use and never stored."""
    tls: Annotated[Literal["verify", "trust", "off"], BeforeValidator(_off_if_false)] = "verify"
    """`verify` encrypts and checks the certificate, `trust` encrypts only, `off` does neither."""

    default_port: ClassVar[int]

    @model_validator(mode="after")
    def _one_password(self) -> Self:
        if self.password is not None and self.password_env is not None:
            raise Refused("give `password` or `passwordEnv`, not both", "passwordEnv")
        return self

    @property
    def address(self) -> str:
        return f"{self.host.lower()}:{self.port or self.default_port}"

    @property
    def login(self) -> str | None:
        return self.user

    def _readings_of(self, address: str) -> Iterator[dict[str, Any]]:
        if parts := re.fullmatch(r"(.+?)(?::(\d+))?(?:/(.+))?", address):
            database = type(self).model_fields.get("database")
            place = {"host": parts[1], "port": parts[2] and int(parts[2])}
            yield place | ({"database": parts[3] or database.default} if database else {})

    def current_password(self) -> str | None:
        if self.password_env is None:
            return self.password.get_secret_value() if self.password else None
        if self.password_env not in os.environ:
            raise DbJobsError(f"set the environment variable {self.password_env} to the password for {self.address}")
        return os.environ[self.password_env]

    @property
    def password_advice(self) -> str:
        if self.password_env:
            return f"Check `user`, and the password in {self.password_env}."
        return (
            "Check `user` and `password`; Pulumi keeps the last one deployed, so after changing it "
            "run `pulumi up --refresh=false` with this server entry still declared."
        )
