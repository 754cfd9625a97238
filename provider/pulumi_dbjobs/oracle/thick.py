"""The driver's thick mode, which goes through an installed Oracle Client. Only that can use native encryption."""

import re
from collections.abc import Iterable

from ..core.errors import DbJobsError, NoDriver
from .server import Server

BANNERS = "SELECT network_service_banner FROM v$session_connect_info WHERE sid = SYS_CONTEXT('USERENV', 'SID')"
_ONE_MODE = (
    "the driver has one mode for all Oracle servers that a command visits. "
    "Give each of their entries `thick: true`, with the same `clientDir` and `configDir`."
)


def choose_mode(server: Server) -> None:
    import oracledb

    if not server.is_thick:
        # Thick mode would pass over `caFile` and ewallet.pem.
        if not oracledb.is_thin_mode():
            raise DbJobsError(_ONE_MODE)
        return
    try:
        oracledb.init_oracle_client(lib_dir=server.client_dir, config_dir=server.config_dir)
    except oracledb.Error as error:
        if re.search("DPY-201[79]", str(error)):
            raise DbJobsError(_ONE_MODE) from None
        raise NoDriver(
            f"the Oracle Client cannot be loaded ({str(error).partition('. See ')[0]}). Install Oracle Instant Client. "
            "On Linux put its folder in LD_LIBRARY_PATH; elsewhere give it as `clientDir`."
        ) from None


def check_encrypted(banners: Iterable[str | None]) -> None:
    """Every session lists the encryption service. Only one that uses it also lists a cipher's adapter."""
    if not any("encryption service adapter" in (banner or "").lower() for banner in banners):
        raise DbJobsError(
            "the session is not encrypted, as neither side asks for that. "
            "Put SQLNET.ENCRYPTION_CLIENT = REQUIRED into a sqlnet.ora, and give its folder as `configDir`."
        )
