"""Builds the ODBC connection string for Microsoft's driver or FreeTDS, and signs in."""

import re
from contextlib import nullcontext
from typing import Any

from ..core import freetds, odbc
from ..core.errors import DbJobsError, NoDriver
from ..core.freetds import is_freetds
from .server import Server

_ENTRA_METHODS = {
    "entraPassword": "ActiveDirectoryPassword",
    "entraServicePrincipal": "ActiveDirectoryServicePrincipal",
    "entraManagedIdentity": "ActiveDirectoryMsi",
    "entraIntegrated": "ActiveDirectoryIntegrated",
    "entraInteractive": "ActiveDirectoryInteractive",
}
_INSTALL = f"{odbc.INSTALL_MICROSOFTS_DRIVER}, or FreeTDS (apt-get install tdsodbc)."


def connect(server: Server) -> tuple[Any, str]:
    """The connection, and the driver that made it."""
    installed = odbc.installed_drivers("sqlserver", _INSTALL)
    driver = server.driver or choose_driver(installed)
    with freetds.configured(server, "7.4") if is_freetds(driver) else nullcontext():
        return odbc.sign_in(connection_string(server, driver), lambda text: _advice(server, text)), driver


def choose_driver(installed: list[str]) -> str:
    microsoft = sorted(name for name in installed if re.fullmatch(r"ODBC Driver \d\d for SQL Server", name))
    if chosen := microsoft[-1:] or [name for name in installed if is_freetds(name)]:
        return chosen[0]
    raise NoDriver(f"no ODBC driver for SQL Server is installed. {_INSTALL}")


def connection_string(server: Server, driver: str) -> str:
    free = is_freetds(driver)
    if free and server.authentication in _ENTRA_METHODS:
        raise DbJobsError(f"FreeTDS cannot sign in with Entra. {odbc.INSTALL_MICROSOFTS_DRIVER}.")
    if server.strict_tls and (free or re.search(r"(?i)(Driver |msodbcsql-)1[0-7]\b", driver)):
        raise DbJobsError(f"`strictTls` needs another driver than {driver}. {odbc.INSTALL_MICROSOFTS_DRIVER}.")
    settings = {
        **({"Servername": freetds.SERVER_NAME, "ClientCharset": "UTF-8"} if free else _microsoft_settings(server)),
        "Trusted_Connection": "yes" if server.authentication == "windows" else None,
        "Database": server.database,
        "APP": "pulumi-dbjobs",
        "UID": server.user,
        "PWD": server.current_password(),
    }
    return odbc.join_settings(driver, settings, freetds.quote if free else odbc.quote)


def _microsoft_settings(server: Server) -> dict[str, str | None]:
    return {
        "Server": f"tcp:{server.host},{server.port}" if server.port else f"tcp:{server.host}",
        "Encrypt": "strict" if server.strict_tls else "no" if server.tls == "off" else "yes",
        "TrustServerCertificate": "no" if server.tls == "verify" else "yes",
        "Authentication": _ENTRA_METHODS.get(server.authentication),
    }


def _advice(server: Server, text: str) -> str:
    trust = "If its certificate is self-signed, add it to this machine's trusted ones, or set `tls: trust`."
    if "Login failed" in text:
        return server.password_advice
    if odbc.is_driver_missing(text):
        return f"Check `driver`. {_INSTALL}"
    if "certificate" in text.lower():
        return "Add its certificate to this machine's trusted ones." if server.strict_tls else trust
    # FreeTDS reports a refused certificate as it does a server that is down.
    unclear = "FreeTDS" in text and server.tls == "verify"
    strict = (
        "Strict encryption takes SQL Server 2022"
        if server.strict_tls
        else "If it forces strict encryption, set `strictTls: true`"
    )
    return f"Check `host` and `port`, and that the server is up. {strict}." + (f" {trust}" if unclear else "")
