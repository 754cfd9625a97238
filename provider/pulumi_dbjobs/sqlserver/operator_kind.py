"""Operators: the people whom jobs and alerts notify."""

import re
from typing import Annotated, ClassVar, Literal, get_args

from pydantic import AfterValidator, Field

from ..core.errors import Refused
from ..core.platform import Definition, Expected, Found
from ..core.specs import Name, OneOrMore, Spec
from .batch import Argument, Batch
from .categories import category_argument, observe_category
from .limits import NAME_LENGTH, check_length
from .named_kind import ByName, NamedKind, Rows, changed

Day = Literal["sun", "mon", "tue", "wed", "thu", "fri", "sat"]
"""In the order of msdb's bits."""

_ADDRESSES = {"email": "email_address", "pager": "pager_address", "net_send": "netsend_address"}
_ADDRESS_LENGTH = 100
_SHIFTS = ("weekday_pager", "saturday_pager", "sunday_pager")
_USUAL_SHIFT = "09:00-18:00"
_TIME = r"([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?"


def _shift_numbers(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(rf"{_TIME} ?- ?{_TIME}", text)):
        raise Refused(f"should be two times of day, as in {_USUAL_SHIFT}")
    digits = "".join(part.zfill(2) for part in match.groups("0"))
    return int(digits[:6]), int(digits[6:])


def _shift_text(*numbers: int) -> str:
    return "-".join(
        f"{each // 10000:02}:{each // 100 % 100:02}:{each % 100:02}".removesuffix(":00") for each in numbers
    )


Shift = Annotated[str, AfterValidator(lambda text: _shift_text(*_shift_numbers(text)))]


class Operator(Spec):
    """Someone whom jobs and alerts notify."""

    enabled: bool = True
    """A disabled operator is sent nothing."""
    email: Name | None = None
    """One e-mail address, or several with `;` between them."""
    pager: Name | None = None
    """The pager's e-mail address."""
    net_send: Name | None = None
    """A computer or user, for net send."""
    pager_days: OneOrMore[Day] = Field(default_factory=list)
    """The days on which the pager is on duty."""
    weekday_pager: Shift = _USUAL_SHIFT
    """The pager's hours from Monday to Friday, such as `08:00-20:00`."""
    saturday_pager: Shift = _USUAL_SHIFT
    """The pager's hours on Saturday."""
    sunday_pager: Shift = _USUAL_SHIFT
    """The pager's hours on Sunday."""
    category: Name | None = None
    """The operator's category. It is created if it is missing."""

    used_by_name: ClassVar[bool] = True


class OperatorDefinition(Definition):
    enabled: bool
    email: str | None = None
    pager: str | None = None
    net_send: str | None = None
    pager_days: list[str] = Field(default_factory=list)
    weekday_pager: str = _USUAL_SHIFT
    saturday_pager: str = _USUAL_SHIFT
    sunday_pager: str = _USUAL_SHIFT
    category: str | None = None


class OperatorKind(NamedKind[OperatorDefinition]):
    definition = OperatorDefinition
    missing_on = ("rds",)
    query = """SELECT o.*, c.name AS category FROM msdb.dbo.sysoperators AS o
LEFT JOIN msdb.dbo.syscategories AS c ON c.category_id = o.category_id;"""
    id_query = "SELECT id FROM msdb.dbo.sysoperators WHERE name = ?;"
    # sp_delete_operator would silently switch those notifications off.
    in_use = """EXISTS (SELECT 1 FROM msdb.dbo.sysnotifications WHERE operator_id = {id})
OR EXISTS (SELECT 1 FROM msdb.dbo.sysjobs
  WHERE {id} IN (notify_email_operator_id, notify_page_operator_id, notify_netsend_operator_id))"""

    def _define(self, spec: Operator) -> OperatorDefinition:
        check_length(spec.server_name, NAME_LENGTH, "name")
        check_length(spec.category, NAME_LENGTH, "category")
        for key, address in {"email": spec.email, "pager": spec.pager, "netSend": spec.net_send}.items():
            check_length(address, _ADDRESS_LENGTH, key)
        days = [day for day in get_args(Day) if day in spec.pager_days]
        return OperatorDefinition(**spec.model_dump(exclude={"adopt", "pager_days"}), pager_days=days)

    def observe(self, found: Found[Rows], expected: Expected[OperatorDefinition]) -> OperatorDefinition:
        row = found.native.own
        return OperatorDefinition(
            name=found.name,
            enabled=bool(row["enabled"]),
            pager_days=[day for bit, day in enumerate(get_args(Day)) if row["pager_days"] >> bit & 1],
            category=observe_category(row["category_id"], row["category"], expected.definition.category),
            **{ours: row[theirs] or None for ours, theirs in _ADDRESSES.items()},
            **{shift: _shift_text(row[f"{shift}_start_time"], row[f"{shift}_end_time"]) for shift in _SHIFTS},
        )

    def _write(
        self, batch: Batch, catalog: ByName[Rows], existing: Rows | None, desired: Expected[OperatorDefinition]
    ) -> None:
        operator = desired.definition
        columns = changed(_columns(operator), _columns(self._present(existing, desired)) if existing else None)
        if "category_name" in columns:
            columns["category_name"] = category_argument(batch, operator.category, "OPERATOR")
        if columns:
            batch.call("sp_update_operator" if existing else "sp_add_operator", name=operator.name, **columns)


def _columns(operator: OperatorDefinition) -> dict[str, Argument]:
    columns: dict[str, Argument] = {theirs: getattr(operator, ours) or "" for ours, theirs in _ADDRESSES.items()}
    for shift in _SHIFTS:
        columns[f"{shift}_start_time"], columns[f"{shift}_end_time"] = _shift_numbers(getattr(operator, shift))
    days = sum(1 << get_args(Day).index(day) for day in operator.pager_days)
    return columns | {"enabled": operator.enabled, "pager_days": days, "category_name": operator.category}
