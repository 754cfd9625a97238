"""A schedule that nothing uses, whose comments hold something for a job. Its name is a storage format."""

from ..core.mark import identity_of, split_mark
from .block import Block
from .catalog import View
from .client import Client
from .names import owner_of, quoted

_PREFIX = "DBJOBS$"
_SCHEDULES = View(
    "all_scheduler_schedules", "schedule_name", ("comments",), condition=f"schedule_name LIKE '{_PREFIX}%'"
)


def all_comments(client: Client, owner: str) -> dict[str, str]:
    """By the schedule's name."""
    return {row["schedule_name"]: row["comments"] or "" for row in _SCHEDULES.rows(client, owner, None)}


class SideSchedule:
    def __init__(self, job: str, purpose: str = "") -> None:
        self.name = f"{_PREFIX}{purpose}{identity_of(job)}{identity_of(job, job)}".upper()
        self._owner = owner_of(job)
        self._full_name = quoted(self._owner, self.name)

    def comments(self, client: Client) -> str | None:
        """None if it is not there."""
        return next((row["comments"] or "" for row in _SCHEDULES.rows(client, self._owner, [self.name])), None)

    def write(self, block: Block, text: str | None, *, exists: bool) -> None:
        """With no text, it goes."""
        if text and exists:
            block.set(self._full_name, "comments", text)
        elif text:
            block.call("CREATE_SCHEDULE", schedule_name=self._full_name, repeat_interval="FREQ=YEARLY", comments=text)
        elif exists:
            block.call("DROP_SCHEDULE", schedule_name=self._full_name)

    def drop(self, client: Client, held_by: str | None = None) -> None:
        """If it is there, and has that token: it outlives a job that Oracle or a person dropped."""
        if (comments := self.comments(client)) is None:
            return
        if not held_by or ((mark := split_mark(comments)[1]) and mark.is_held_by(held_by)):
            self.write(block := Block(), None, exists=True)
            client.run(block)
