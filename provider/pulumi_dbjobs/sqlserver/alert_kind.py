"""Alerts: what Agent does when the server logs an error."""

from collections.abc import Iterable
from datetime import timedelta
from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, Field

from ..core.errors import Refused
from ..core.model import Model
from ..core.platform import Definition, Expected, Found
from ..core.specs import Name, OneOrMore, Spec, Text, short_for
from ..schedule import Duration
from .batch import Argument, Batch
from .categories import category_argument, observe_category
from .limits import DESCRIPTION_LENGTH, MAX_INT, NAME_LENGTH, check_length
from .named_kind import ByName, NamedKind, Rows, changed
from .specs import JobName, OperatorName
from .steps import spelled_like

Channel = Literal["email", "page", "netSend"]
"""In the order of msdb's bits."""

_EMAIL: Channel = "email"
_KEYWORD_LENGTH = 100
_SECOND = timedelta(seconds=1)


class Recipient(Model):
    operator: OperatorName
    """A key under `operators`, or an operator that exists on the server."""
    by: Annotated[OneOrMore[Channel], Field(min_length=1)] = Field(default_factory=lambda: [_EMAIL])
    """`email` (the default), `page`, `netSend`, or several."""


class Alert(Spec):
    """A response to errors that the server logs."""

    enabled: bool = True
    """A disabled alert does nothing."""
    severity: Annotated[int, Field(ge=1, le=25)] | None = None
    """Respond to every logged error of this severity."""
    error: Annotated[int, Field(ge=1, le=MAX_INT)] | None = None
    """Respond to the logged error with this number, in place of `severity`."""
    database: Name | None = None
    """Respond only to errors in this database."""
    containing: Name | None = None
    """Respond only to errors whose text contains this."""
    notify: OneOrMore[Annotated[Recipient, short_for("operator", "operators")]] = Field(default_factory=list)
    """Operators to e-mail, or each as `operator` and `by`."""
    job: JobName | None = None
    """A job to start: its key, or `{external: <name>}`."""
    delay: Duration = timedelta(0)
    """The least time between two responses."""
    message: Annotated[Text, AfterValidator(str.strip)] = ""
    """Text to add to each notification."""
    error_text_in: OneOrMore[Channel] = Field(default_factory=lambda: [_EMAIL])
    """The notifications that quote the error; by default `email`."""
    category: Name | None = None
    """The alert's category. It is created if it is missing."""


class AlertDefinition(Definition):
    enabled: bool
    severity: int | None = None
    error: int | None = None
    database: str | None = None
    containing: str | None = None
    notify: dict[str, list[str]] = Field(default_factory=dict)
    """The channels, by operator."""
    job: str | None = None
    delay: Duration = timedelta(0)
    message: str = ""
    error_text_in: list[str]
    category: str | None = None
    condition: str | None = None
    """A performance condition or WMI query, which only a change by hand sets."""


def _bits(channels: Iterable[str]) -> int:
    return sum(1 << get_args(Channel).index(channel) for channel in set(channels))


def _channels(bits: int) -> list[str]:
    return [channel for bit, channel in enumerate(get_args(Channel)) if bits >> bit & 1]


class AlertKind(NamedKind[AlertDefinition]):
    definition = AlertDefinition
    stands_alone = True
    missing_on = ("linux", "managedInstance", "rds")
    query = """SELECT a.*, j.name AS job, c.name AS category FROM msdb.dbo.sysalerts AS a
LEFT JOIN msdb.dbo.sysjobs AS j ON j.job_id = a.job_id
LEFT JOIN msdb.dbo.syscategories AS c ON c.category_id = a.category_id;
SELECT n.alert_id AS part_of, o.name, n.notification_method FROM msdb.dbo.sysnotifications AS n
JOIN msdb.dbo.sysoperators AS o ON o.id = n.operator_id;"""
    id_query = "SELECT id FROM msdb.dbo.sysalerts WHERE name = ?;"

    def _define(self, spec: Alert) -> AlertDefinition:
        if (spec.severity is None) == (spec.error is None):
            raise Refused("give either `severity` or `error`")
        for key in ("name", "database", "job", "category"):
            check_length(getattr(spec, key), NAME_LENGTH, key)
        check_length(spec.containing, _KEYWORD_LENGTH, "containing")
        check_length(spec.message, DESCRIPTION_LENGTH, "message")
        if spec.delay // _SECOND > MAX_INT:
            raise Refused("is too long", "delay")
        notify: dict[str, list[str]] = {}
        for index, recipient in enumerate(spec.notify):
            check_length(recipient.operator, NAME_LENGTH, "notify", index)
            if recipient.operator.casefold() in map(str.casefold, notify):
                raise Refused("this operator is listed twice; list the channels under one `by`", "notify", index)
            notify[recipient.operator] = _channels(_bits(recipient.by))
        as_given = spec.model_dump(exclude={"adopt", "notify", "error_text_in"})
        return AlertDefinition(**as_given, notify=notify, error_text_in=_channels(_bits(spec.error_text_in)))

    def observe(self, found: Found[Rows], expected: Expected[AlertDefinition]) -> AlertDefinition:
        row, want = found.native.own, expected.definition
        spellings = {name.casefold(): name for name in want.notify}
        return AlertDefinition(
            name=found.name,
            enabled=bool(row["enabled"]),
            severity=row["severity"] or None,
            error=row["message_id"] or None,
            database=spelled_like(want.database, row["database_name"]),
            containing=row["event_description_keyword"] or None,
            notify={
                spellings.get(part["name"].casefold(), part["name"]): _channels(part["notification_method"])
                for part in found.native.parts
            },
            job=spelled_like(want.job, row["job"]),
            delay=row["delay_between_responses"] * _SECOND,
            message=row["notification_message"] or "",
            error_text_in=_channels(row["include_event_description"]),
            category=observe_category(row["category_id"], row["category"], want.category),
            condition=row["performance_condition"] or None,
        )

    def _write(
        self, batch: Batch, catalog: ByName[Rows], existing: Rows | None, desired: Expected[AlertDefinition]
    ) -> None:
        alert = desired.definition
        if existing and existing.own["performance_condition"]:
            # An update keeps an alert's type.
            self._delete(batch, alert.name, existing)
            existing = None
        present = self._present(existing, desired) if existing else None
        columns = changed(_columns(alert), _columns(present) if present else None)
        if "category_name" in columns:
            columns["category_name"] = category_argument(batch, alert.category, "ALERT")
        if columns:
            batch.call("sp_update_alert" if existing else "sp_add_alert", name=alert.name, **columns)
        notified = present.notify if present else {}
        for operator, channels in alert.notify.items():
            if channels != notified.get(operator):
                batch.doing(f"notifying '{operator}'")
                procedure = "sp_update_notification" if operator in notified else "sp_add_notification"
                batch.call(
                    procedure, alert_name=alert.name, operator_name=operator, notification_method=_bits(channels)
                )
        for operator in sorted(notified.keys() - alert.notify.keys()):
            batch.call("sp_delete_notification", alert_name=alert.name, operator_name=operator)

    def _delete(self, batch: Batch, name: str, existing: Rows) -> None:
        delay = int(existing.own["delay_between_responses"])
        batch.remind_agent(f"sp_update_alert @name = ?, @delay_between_responses = {delay}", existing.own["name"])
        super()._delete(batch, name, existing)


def _columns(alert: AlertDefinition) -> dict[str, Argument]:
    return {
        "enabled": alert.enabled,
        "severity": alert.severity or 0,
        "message_id": alert.error or 0,
        "delay_between_responses": alert.delay // _SECOND,
        "include_event_description_in": _bits(alert.error_text_in),
        "category_name": alert.category,
        "database_name": alert.database or "",
        "event_description_keyword": alert.containing or "",
        "notification_message": alert.message,
        "job_name": alert.job or "",
    }
