"""Every name and encoding of sybmgmtdb that we rely on. Few are confirmed, so `columns.py` looks for each.

The procedures' option keys appear in no catalog. Reading each write back covers those.
"""

from dataclasses import dataclass, field
from datetime import date, datetime, time
from typing import Any

from ..core.errors import DbJobsError
from ..core.odbc import Row

DATABASE = "sybmgmtdb"

CREATE, MODIFY, DROP = "sp_sjobcreate", "sp_sjobmodify", "sp_sjobdrop"
COMMAND, CONTROL = "sp_sjobcmd", "sp_sjobcontrol"
NAME, OPTION, TEXT = "@name", "@option", "@text"
ADD_TEXT, DROP_TEXT, ENABLE, DISABLE, ALL_USERS = "add", "drop", "enable", "disable", "all_users"
RUN_NOW, TERMINATE = "run_now", "terminate"
SERVER_KEY, RESET = "server", "reset=true"
LAST_DAY_OF_MONTH = 32
MAX_ARGUMENT_BYTES = 16384
NO_LOG = "no_job_log"
NO_COLUMN = "none"
PLACEHOLDER = "jcmd=select 1"
"""A job is known to be created only with a command, and a comma in the real one could start another option."""
NO_TIMEOUT_MINUTES = 1_000_000
"""Nearly two years, for a server that refuses a timeout of 0."""


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    columns: dict[str, str]
    """The server's name for each of ours."""
    noun: str = ""
    name_key: str = ""
    description_key: str = ""
    timeout_key: str = ""
    flags_key: str = ""
    flags: tuple[str, ...] = ()
    """The names that an import tries, to explain a row's properties."""
    patterns: dict[str, str] = field(default_factory=dict)
    """For each column whose name is a guess, what any name for it would hold."""
    dispensable: tuple[str, ...] = ()
    """Without one of these, its setting is still sent, but is neither read back nor watched for drift."""
    rarely_needed: tuple[str, ...] = ()
    """Those of them whose absence is not worth a word."""
    absent: tuple[str, ...] = ()
    """What one server lacks."""
    encoded: tuple[str, ...] = ()
    """Columns whose encoding is unknown. They are only compared with what they held after our own write."""


def _columns(prefix: str, *same: str, **other: str) -> dict[str, str]:
    return {ours: prefix + theirs for ours, theirs in (dict(zip(same, same, strict=True)) | other).items()}


_TIMING = ("interval", "interval_units", "days", "dates", "startdate", "starttime", "enddate", "endtime", "properties")
_SETTINGS = {"timeout": "time_?(out|limit)", "properties": "prop|flag"}

JOBS = Table(
    "js_jobs",
    _columns("job_", "id", "name", "description", "owner", "properties", timeout="default_timeout"),
    noun="job",
    name_key="jname",
    description_key="jdesc",
    timeout_key="default_timeout",
    flags_key="jproperties",
    flags=("multi_task", NO_LOG, "run_as_owner", "shared"),
    patterns=_SETTINGS,
    dispensable=("owner", *_SETTINGS),
    encoded=("timeout", "properties"),
)
SCHEDULES = Table(
    "js_schedules",
    _columns("sched_", "id", "name", "description", "owner", *_TIMING),
    noun="schedule",
    name_key="sname",
    description_key="sdesc",
    flags_key="sproperties",
    flags=("shared",),
    patterns={
        "startdate": "(start|begin|first)_?da",
        "starttime": "(start|begin|first)_?time",
        "enddate": "(end|stop)_?da",
        "endtime": "(end|stop)_?time",
        "dates": "dates|month",
        "days": "days|week",
        "properties": _SETTINGS["properties"],
    },
    dispensable=("owner", *_TIMING[2:]),
    rarely_needed=("owner",),
    encoded=_TIMING,
)
LINKS = Table(
    "js_scheduledjobs",
    _columns("sjob_", "id", "name", "enabled", "server", "owner", "locale", *_SETTINGS)
    | _columns("sjob_", job="job_id", schedule="sched_id"),
    noun="scheduled job",
    name_key="sjname",
    timeout_key="timeout",
    flags_key="sjproperties",
    flags=("delete_on_completion", "disable_on_failure", "only_at_starttime", "shared_run"),
    patterns={"server": "server|srv|target", "name": "name", "id": "^(s?job_?)?id$", "enabled": "enable|active"}
    | _SETTINGS,
    dispensable=("name", "server", "owner", "locale", *_SETTINGS),
    rarely_needed=("owner", "locale"),
    encoded=("server", "timeout", "properties"),
)
COMMANDS = Table(
    "js_commands",
    _columns("jcmd_", "text", job="job_id", position="seqno"),
    patterns={"position": "seq|line|order|pos|num", "job": "job|id$", "text": "text|command|cmd|sql"},
)
HISTORY = Table(
    "js_history",
    _columns("jsh_", "state", "exit_code", link="sjobid", started="jobstart", ended="jobend", error="atat_error"),
    patterns={"error": "error"},
    dispensable=("error",),
    rarely_needed=("error",),
)
TABLES = (JOBS, SCHEDULES, LINKS, COMMANDS, HISTORY)

HEALTH_QUERY = (
    "select proc_role('js_user_role') as is_user, value as is_on"
    " from master..sysconfigures where name = 'enable job scheduler'"
)


def is_enabled(link: Row) -> bool:
    """Each switch is read back through this, so a server that means something else fails its first deployment."""
    if link["enabled"] not in (0, 1):
        raise DbJobsError(
            f"cannot tell whether the scheduled job '{link['name']}' is enabled: {LINKS.columns['enabled']} holds "
            f"{link['enabled']!r}, not 0 or 1. Report this message with the output of `select @@version`."
        )
    return bool(link["enabled"])


def decode_timing(schedule: Row) -> tuple[dict[str, str], dict[str, Any]]:
    """The options that a schedule's columns prove by their data type, and the columns that prove nothing."""
    proven, rest = {}, {}
    for column in _TIMING:
        value = schedule[column]
        if column.endswith("time") and isinstance(value, datetime | time):
            proven[column] = f"{value:%H:%M}"
        elif column.endswith("date") and isinstance(value, date):
            proven[column] = f"{value:%Y%m%d}"
        elif value is not None:
            rest[SCHEDULES.columns[column]] = value
    return proven, rest
