"""What the checks of Oracle's self-test share: a harmless job, and a DBA's hands and eyes on it."""

from datetime import timedelta
from typing import Any

from ..core.platform import Wanted
from ..self_test import Files, Scratch, Skipped
from .block import Block
from .client import Client, Row
from .names import quoted, stored
from .platform import PLATFORM
from .runs import utc
from .timing import server_time

FAR_OFF = {"every": "day", "at": "02:00", "start": "2090-01-01", "timezone": "Europe/Berlin"}
FAILS = "RAISE_APPLICATION_ERROR(-20001, 'as the self-test asked');"
_TIME_TO_DEPLOY = timedelta(seconds=20)


def job(**changes: Any) -> dict[str, Any]:
    """None leaves a key out."""
    return {key: value for key, value in ({"sql": "NULL;", "schedule": FAR_OFF} | changes).items() if value is not None}


def one_job(**changes: Any) -> Files:
    return {"jobs": {"job": job(**changes)}}


def name_of(scratch: Scratch, key: str = "job") -> str:
    return quoted(scratch.server.schema_name, stored(scratch.prefix + key))


def row_of(scratch: Scratch) -> Row:
    name = stored(scratch.prefix + "job")
    found = scratch.send(lambda client: PLATFORM.kind("Job").fetch(client, Wanted((), (name,))).by_name(name))
    assert found
    row: Row = found.native.row
    return row


def call(scratch: Scratch, procedure: str, **arguments: Any) -> None:
    scratch.send(lambda client: client.call(procedure, **arguments))


def set_by_hand(scratch: Scratch, **attributes: Any) -> None:
    block = Block()
    for attribute, value in attributes.items():
        block.set(name_of(scratch), attribute, value)
    scratch.send(lambda client: client.run(block))


def has_right(scratch: Scratch, right: str) -> bool:
    """`right` is as for the user's own schema."""
    anywhere = right.replace("CREATE ", "CREATE ANY ")
    enough = {right, anywhere} if scratch.server.schema_name == scratch.server.login_schema else {anywhere}
    return not enough.isdisjoint(scratch.send(lambda client: client.privileges))


def need(scratch: Scratch, *rights: str) -> None:
    if lacking := [right for right in rights if not has_right(scratch, right)]:
        raise Skipped(f"it takes {', '.join(lacking)}")


def need_chains(scratch: Scratch) -> None:
    need(scratch, "CREATE RULE", "CREATE RULE SET", "CREATE EVALUATION CONTEXT")


def need_mail(scratch: Scratch) -> None:
    if scratch.server.schema_name != scratch.server.login_schema:
        raise Skipped("only a job's owner can add e-mail to it")
    if not scratch.send(_has_email_server):
        raise Skipped("it takes the scheduler's attribute email_server")


def soon(scratch: Scratch) -> dict[str, str]:
    """A one-off schedule, on a clock that never changes."""
    due = utc(scratch.send(server_time)) + _TIME_TO_DEPLOY + timedelta(hours=9)
    return {"once": f"{due:%Y-%m-%d %H:%M:%S}", "timezone": "Asia/Tokyo"}


def _has_email_server(client: Client) -> bool:
    rows = client.query("SELECT value FROM all_scheduler_global_attribute WHERE attribute_name = 'EMAIL_SERVER'")
    return any(row["value"] for row in rows)
