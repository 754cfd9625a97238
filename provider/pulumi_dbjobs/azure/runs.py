"""Job executions as runs."""

from datetime import datetime

from ..core.operations import Outcome, Part, Run
from ..core.platform import Fields
from .wire import name_in

_OUTCOMES: dict[str, Outcome] = {
    "Created": "running",
    "InProgress": "running",
    "WaitingForChildJobExecutions": "running",
    "WaitingForRetry": "running",
    "Succeeded": "succeeded",
    "SucceededWithSkipped": "skipped",  # Some of its targets did no work.
    "Failed": "failed",
    "TimedOut": "failed",
    "Canceled": "cancelled",
    "Skipped": "skipped",
}


def created(execution: Fields) -> datetime:
    return datetime.fromisoformat(execution["properties"]["createTime"])


def job_of(execution: Fields) -> str:
    return (name_in(execution["id"]) or "").rsplit("/", 2)[0]


def run_of(execution: Fields) -> Run:
    facts = execution["properties"]
    started, ended = (
        datetime.fromisoformat(facts[key]) if facts.get(key) else None for key in ("startTime", "endTime")
    )
    return Run(
        id=execution["name"],
        started=started,
        outcome=_OUTCOMES.get(facts["lifecycle"], "unknown"),
        duration=ended - started if started and ended else None,
        message=facts.get("lastMessage", ""),
    )


def parts_of(targets: list[Fields]) -> list[Part]:
    return sorted(map(_part, sorted(targets, key=created)), key=lambda part: part.outcome == "running")


def _part(execution: Fields) -> Part:
    facts, run = execution["properties"], run_of(execution)
    place = "/".join(filter(None, map(facts.get("target", {}).get, ("serverName", "databaseName"))))
    return Part(f"{facts['stepName']} on {place}", run.outcome, run.duration, run.message)
