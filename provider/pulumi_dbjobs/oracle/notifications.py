"""A job's events, and the e-mail that they send."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count
from typing import get_args

from ..core.errors import Refused
from ..core.platform import Fields
from .block import Block
from .catalog import View
from .client import Row
from .definitions import JobDefinition, NotifyDefinition
from .job_specs import Event, Notify
from .names import check_size

_TEXTS = {"sender": "sender", "subject": "subject", "body": "body", "filter": "filter_condition"}
_EVENTS: tuple[Event, ...] = get_args(Event)
_ABBREVIATED = {
    "scheduleLimitReached": "SCH_LIM_REACHED",
    "chainStalled": "CHAIN_STALLED",
    "overMaxDuration": "OVER_MAX_DUR",
}
_NAMES = {event: f"JOB_{_ABBREVIATED.get(event, event.upper())}" for event in _EVENTS}
_TROUBLE = ("failed", "broken", "scheduleLimitReached", "chainStalled", "overMaxDuration")
_DEFAULT_SUBJECT = "Oracle Scheduler Job Notification - %job_owner%.%job_name%.%job_subname% %event_type%"
_DEFAULT_BODY = (
    "Job: %job_owner%.%job_name%.%job_subname%\nEvent: %event_type%\nDate: %event_timestamp%\nLog id: %log_id%\n"
    "Job class: %job_class_name%\nRun count: %run_count%\nFailure count: %failure_count%\n"
    "Retry count: %retry_count%\nError code: %error_code%\nError message:\n%error_message%\n"
)
_DEFAULTS = {"subject": _DEFAULT_SUBJECT, "body": _DEFAULT_BODY}
_SENDER = "(SELECT value FROM all_scheduler_global_attribute WHERE attribute_name = 'EMAIL_SENDER') AS default_sender"

NOTIFICATIONS = View("all_scheduler_notifications", "job_name", ("recipient", "event", *_TEXTS.values(), _SENDER))
Pairs = set[tuple[str, str]]


def in_order(events: Iterable[str]) -> list[Event]:
    given = set(events)
    return [event for event in _EVENTS if event in given]


def define_notify(notify: Notify) -> NotifyDefinition:
    if not notify.to or not all(re.fullmatch(r"[^\s,;@]+@[^\s,;@]+", address) for address in notify.to):
        raise Refused("should be an e-mail address, or a list of them", "to")
    texts = {key: getattr(notify, key) for key in _TEXTS}
    for key, text in texts.items():
        check_size(text or "", key)
    return NotifyDefinition(to=sorted(set(notify.to)), on=in_order(notify.on or _TROUBLE), **texts)


def observe_notify(rows: list[Row], expected: NotifyDefinition | None) -> NotifyDefinition | None:
    if not rows:
        return None
    to, on = sorted({row["recipient"] for row in rows}), _named(row["event"] for row in rows)
    texts = [_texts(row, expected) for row in rows]
    uneven = len(rows) != len(to) * len(on) or any(each != texts[0] for each in texts)
    return NotifyDefinition(to=to, on=on, uneven=uneven, **texts[0])


def _texts(row: Row, expected: NotifyDefinition | None) -> Fields:
    """None for a default that the files do not spell out."""
    defaults = _DEFAULTS | {"sender": row["default_sender"] or "", "filter": ""}
    texts = {key: row[column] for key, column in _TEXTS.items()}
    return {
        key: text if getattr(expected, key, None) or (text or "").split() != defaults[key].split() else None
        for key, text in texts.items()
    }


def observe_events(row: Row, notify: NotifyDefinition | None, expected: JobDefinition) -> list[Event]:
    """Less those that Oracle adds for a time limit, or may add for e-mail."""
    implied = {*(notify.on if notify else ()), *(["overMaxDuration"] if row["max_run_duration"] else [])}
    live = _named((row["raise_events"] or "").split(","))
    return [event for event in live if event in expected.events or event not in implied]


def change_events(block: Block, name: str, row: Row | None, have: JobDefinition, want: JobDefinition) -> None:
    """After `max_run_duration` is set and mail is added, which both add events of their own."""
    implied = {*(want.notify.on if want.notify else ()), *(["overMaxDuration"] if want.max_run_duration else [])}
    live, events = set(_named((row["raise_events"] or "").split(",")) if row else ()), {*want.events, *implied}
    is_changed = (have.events, have.max_run_duration, have.notify) != (want.events, want.max_run_duration, want.notify)
    if is_changed and live != events:
        block.set(name, "raise_events", sum(1 << _EVENTS.index(event) for event in in_order(events)) or None)


class MailChange:
    """Oracle has one notification for each recipient and event, and no call to change one.

    Adding can be refused for good, so nothing is removed before an add has worked. Where only texts change, and no
    source says what adding a pair twice does, that add is for a stand-in recipient.
    """

    def __init__(self, job: str, rows: list[Row], want: NotifyDefinition | None) -> None:
        self._job, self._want = job, want
        live = {(row["recipient"], row["event"]): _texts(row, want) for row in rows}
        wanted = {(to, _NAMES[event]) for to in want.to for event in want.on} if want else set()
        if observe_notify(rows, want) == want:
            wanted, live = set(), {}
        texts = {key: getattr(want, key, None) for key in _TEXTS}
        self._new = wanted - live.keys()
        self._reworded = {pair for pair in wanted & live.keys() if live[pair] != texts}
        self._surplus = live.keys() - wanted
        if self._reworded and not self._new:
            # One that a failed change left behind has old texts, and proves nothing.
            stand_ins = ((f"dbjobs{number}@example.invalid", min(self._reworded)[1]) for number in count(1))
            self._new = {next(pair for pair in stand_ins if pair not in live)}
            self._surplus |= self._new

    def begin(self, block: Block) -> None:
        self._add(block, self._new)

    def finish(self, block: Block) -> None:
        self._remove(block, self._reworded)
        self._add(block, self._reworded)
        self._remove(block, self._surplus)

    def _add(self, block: Block, pairs: Pairs) -> None:
        # The defaults are sent too, so that they read back the same from every release of Oracle.
        texts = {parameter: getattr(self._want, key, None) or _DEFAULTS.get(key) for key, parameter in _TEXTS.items()}
        for lists in _as_lists(pairs):
            block.call("ADD_JOB_EMAIL_NOTIFICATION", job_name=self._job, **lists, **texts)

    def _remove(self, block: Block, pairs: Pairs) -> None:
        for lists in _as_lists(pairs):
            block.call("REMOVE_JOB_EMAIL_NOTIFICATION", job_name=self._job, **lists)


def _as_lists(pairs: Pairs) -> Iterator[dict[str, str]]:
    """A call covers each of its recipients with each of its events."""
    recipients = defaultdict(list)
    for to in sorted({to for to, _ in pairs}):
        recipients[",".join(sorted(event for each, event in pairs if each == to))].append(to)
    for events, addresses in recipients.items():
        yield {"recipients": ",".join(addresses), "events": events}


def _named(names: Iterable[str]) -> list[Event]:
    given = {name.strip().upper() for name in names}
    return [event for event, name in _NAMES.items() if name in given]
