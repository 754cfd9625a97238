"""Tells the jobs that SQL Server's own features make by what they run. Anyone may use their categories. Pure."""

import re

from ..core.odbc import Row
from .generated import STARTER_INFIX
from .limits import REPLICATION


def _call(procedures: str) -> str:
    """A step that is one call and nothing else."""
    argument = r"(?:@\w+\s*=\s*)?(?:N?'[^']*'|[-\w.]+)"
    name = rf"(?:(?:\[[^\]]*\]|\w*)\.)*\[?(?:{procedures})\]?"
    return rf"(?:exec(?:ute)?\s+)?{name}(?:\s+{argument}(?:\s*,\s*{argument})*)?\s*;?"


_STEPS = {
    "replication": _call(
        "sp_MSdistribution_cleanup|sp_MShistory_cleanup|sp_expired_subscription_cleanup|sp_replication_agent_checkup"
        "|sp_MSreinit_failed_subscriptions|sp_replmonitorrefreshjob"
    ),
    "change data capture": _call("sp_MScdc_capture_job|sp_MScdc_cleanup_job") + r"|RAISERROR\s*\(22801,.*",
    "log shipping": r'"?[^"]*sqllogship\.exe"? -(?:backup|copy|restore) .*|'
    + _call("sp_check_log_shipping_monitor_alert|sp_log_shipping_monitor_(?:backup|restore)"),
    "the data collector": r"dcexec -[cu] .*|" + _call(r"sp_syscollector_\w+|core\]?\.\[?sp_purge_data"),
    "database mirroring": _call("sp_dbmmonitorupdate"),
}
# Users fire subscriptions with the same call, from jobs that have proper names.
_SUBSCRIPTION = _call("AddEvent")
_GUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_RESERVED_NAMES = ("syspolicy_", "sysutility_", "ssis server maintenance job", "ssis failover monitor job")


def vendor_of(name: str, steps: list[Row]) -> str | None:
    subsystems = [step["subsystem"].lower() for step in steps]
    commands = [(step["command"] or "").strip() for step in steps]

    def all_are(pattern: str) -> bool:
        return bool(commands) and all(re.fullmatch(pattern, command, re.IGNORECASE) for command in commands)

    if any(kind == "ssis" and "Maintenance Plans\\" in text for kind, text in zip(subsystems, commands, strict=True)):
        return "a maintenance plan"
    if any(kind.lower() in subsystems for kind in REPLICATION):
        return "replication"
    if STARTER_INFIX in name:
        return "a job that is gone, whose starter it was"
    if name.lower().startswith(_RESERVED_NAMES):
        return "SQL Server itself"
    if re.fullmatch(_GUID, name, re.IGNORECASE) and all_are(_SUBSCRIPTION):
        return "Reporting Services"
    return next((vendor for vendor, pattern in _STEPS.items() if all_are(pattern)), None)
