"""What a read learns about the server and the role, besides the jobs."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ..core.errors import DbJobsError, Refused
from ..schedule import parse_zone, same_clock
from .client import Statement
from .specs import Server

_ZONE = "cron.timezone"
_FIRST_HAD = {_ZONE: (1, 5), "cron.launch_active_jobs": (1, 6)}
_POSIX_OFFSET = re.compile(r"(?:[A-Za-z]*|<[^>]*>)([+-]?)(\d\d?)(?::(\d\d))?")
READ_SETTINGS = "GRANT pg_read_all_settings to the deploying role"

# pg_settings leaves out what the role may not read, but being refused a setting shows that the library has it.
FACTS = (
    Statement(
        f"""DO $$ DECLARE name text; hidden text[] := '{{}}'; BEGIN
  FOREACH name IN ARRAY '{{{",".join(_FIRST_HAD)}}}'::text[] LOOP
    BEGIN PERFORM current_setting(name, true); EXCEPTION WHEN insufficient_privilege THEN hidden := hidden || name; END;
  END LOOP;
  PERFORM set_config('dbjobs.hidden', hidden::text, true);
END $$"""
    ),
    Statement(
        """SELECT current_user::text AS role,
  current_setting('is_superuser')::boolean AS is_superuser,
  row_security_active('cron.job') AS sees_only_own,
  has_table_privilege('cron.job', 'UPDATE') AS may_rename,
  (SELECT extversion FROM pg_extension WHERE extname = 'pg_cron') AS version,
  (SELECT nullif(attlen, -1) - 1 FROM pg_attribute WHERE attrelid = 'cron.job'::regclass AND attname = 'jobname')
    AS name_bytes,
  (SELECT coalesce(json_object_agg(name, setting), '{}') FROM pg_settings WHERE starts_with(name, 'cron.')) AS settings,
  current_setting('dbjobs.hidden')::text[] AS hidden,
  getdatabaseencoding()::text AS encoding,
  (SELECT coalesce(json_object_agg(datname, pg_encoding_to_char(encoding)), '{}') FROM pg_database
    WHERE pg_encoding_to_char(encoding) NOT IN (getdatabaseencoding(), 'SQL_ASCII')) AS other_encodings"""
    ),
)


@dataclass(frozen=True)
class Facts:
    role: str
    is_superuser: bool = False
    sees_only_own: bool = False
    may_rename: bool = False
    version: str = ""
    """The extension's. Until ALTER EXTENSION UPDATE it can be older than the library, which runs the jobs."""
    name_bytes: int | None = None
    settings: Mapping[str, str] = field(default_factory=dict)
    hidden: Sequence[str] = ()
    encoding: str = ""
    other_encodings: Mapping[str, str] = field(default_factory=dict)
    """By database, where it differs from that of pg_cron's own."""

    @property
    def release(self) -> tuple[int, ...]:
        """The library's."""
        shown = [first for name, first in _FIRST_HAD.items() if name in self.settings or name in self.hidden]
        return max([tuple(map(int, re.findall(r"\d+", self.version)[:2])), *shown])

    @property
    def title(self) -> str:
        return f"pg_cron {'.'.join(map(str, self.release))}"

    @property
    def background_workers(self) -> bool | None:
        """None if the role may not know."""
        return {"on": True, "off": False}.get(self.settings.get("cron.use_background_workers", ""))

    def check_clock(self, server: Server) -> str | None:
        """Returns the scheduler's zone, if we can read it."""
        setting = "GMT" if self.release < (1, 5) else self.settings.get(_ZONE)
        if setting is None:
            if server.timezone is None:
                raise DbJobsError(
                    f"{self.role} may not read {_ZONE}, so nothing says when its jobs would run. "
                    f"Give the server a `timezone` (pg_cron's default is UTC), or {READ_SETTINGS}."
                )
            return None
        zone = _as_we_write_it(setting)
        try:
            agrees = same_clock(parse_zone(zone), server.zone)
        except Refused:
            raise DbJobsError(
                f"{_ZONE} is '{setting}', which no `timezone` can name. Set it to an IANA name such as Europe/Berlin."
            ) from None
        shown = zone if zone == setting else f"{zone} (which PostgreSQL writes {setting})"
        if not agrees:
            raise DbJobsError(
                f"{self.title} runs on {shown} here, not on {server.timezone or 'UTC'}. "
                f"Set the server's `timezone` to {zone}, and check the times of its jobs."
            )
        return shown


def _as_we_write_it(setting: str) -> str:
    """PostgreSQL follows POSIX, where an offset counts westwards."""
    if offset := _POSIX_OFFSET.fullmatch(setting):
        return f"{'+' if offset[1] == '-' else '-'}{offset[2]:0>2}:{offset[3] or '00'}"
    return setting
