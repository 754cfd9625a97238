"""The ownership mark that a job carries on the server. Its text is a storage format."""

import hashlib
import re
import secrets
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple
from urllib.parse import quote, unquote

_MARK = re.compile(
    r"\[dbjobs:1 (?P<stack>[^\s\[\]]+)(?P<holders>(?: [0-9a-f]{8}\.[0-9a-f]{8})+)(?: =(?P<written>[0-9a-f]{8}))?"
    r"(?P<unfinished> unfinished)?(?P<secret> secret)?(?: off\((?P<off>[a-z0-9 ]+)\))?"
    r"(?P<holds>(?: hold\([^()\]]*\))*)\]"
)
_HOLD = re.compile(r"hold\(([^()]*)\)")
_RECOGNISABLE_REASON = 20


class Hold(NamedTuple):
    """One `dbjobs disable`."""

    reason: str
    by: str = ""
    at: str = ""
    """ISO 8601, in UTC."""

    def __str__(self) -> str:
        when = self.at.replace("T", " ").replace("Z", " UTC")
        notes = ", ".join(filter(None, (self.by and f"by {self.by}", when and f"since {when}")))
        return f"{self.reason} ({notes})".lstrip() if notes else self.reason


class Holder(NamedTuple):
    identity: str
    """Which resource: the same again when it is replaced."""
    token: str
    """Which `create` of it."""


@dataclass(frozen=True)
class Mark:
    """Names the stack, and each resource that holds the job.

    Pulumi renames a resource by creating the new one and then deleting the old, and may stop in between.
    With a holder each, either can go first, and the job stays until the last one lets go.
    """

    stack: str
    holders: tuple[Holder, ...]
    unfinished: bool = False
    """We, and not a person, keep the job disabled while we change it, so the next `up` may enable it."""
    holds: tuple[Hold, ...] = ()
    """The job stays disabled until each is lifted."""
    secret: bool = False
    """Its text holds a secret. The state may not know, if the `up` that wrote it was cut short."""
    off: tuple[str, ...] = ()
    """The switches that a person had turned off, which the server cannot tell once we have disabled the whole job."""
    written: str = ""
    """The fingerprint of what was last deployed. It tells the work of an `up` that was killed from an edit by hand."""

    def __str__(self) -> str:
        words = [self.stack, *(".".join(holder) for holder in self.holders)]
        if self.written:
            words.append(f"={self.written}")
        if self.unfinished:
            words.append("unfinished")
        if self.secret:
            words.append("secret")
        if self.off:
            words.append(f"off({' '.join(self.off)})")
        for hold in self.holds:
            # Percent-encoded, so that any description can hold any reason.
            parts = (quote(part, safe=" :/#!?@", errors="replace") for part in hold)
            words.append(f"hold({'|'.join(parts).rstrip('|')})")
        return f"[dbjobs:1 {' '.join(words)}]"

    def within(self, room: int) -> "Mark":
        """Cut to fit: a long description must not stand in the way of an emergency."""
        for mark in self._ever_shorter():
            if len(str(mark)) <= room:
                break
        return mark

    def _ever_shorter(self) -> Iterator["Mark"]:
        yield self
        bare = replace(self, written="")
        longest = max((len(hold.reason) for hold in self.holds), default=0)
        for length in reversed(range(min(longest, _RECOGNISABLE_REASON), longest + 1)):
            yield replace(bare, holds=tuple(hold._replace(reason=hold.reason[:length]) for hold in self.holds))
        for length in reversed(range(longest + 1)):
            yield replace(bare, holds=tuple(Hold(hold.reason[:length]) for hold in self.holds))

    def with_shortest_hold(self) -> "Mark":
        """What a description has to leave room for, or `dbjobs disable` would have to drop it."""
        return Mark(self.stack, self.holders, self.unfinished, (Hold(""),), self.secret)

    def is_held_by(self, token: str) -> bool:
        return any(holder.token == token for holder in self.holders)

    def others_than(self, holder: Holder) -> tuple[Holder, ...]:
        return tuple(each for each in self.holders if each.identity != holder.identity and each.token != holder.token)

    def without(self, token: str) -> "Mark":
        return replace(self, holders=tuple(holder for holder in self.holders if holder.token != token))


def new_token() -> str:
    return secrets.token_hex(4)


def identity_of(*urns: str) -> str:
    return hashlib.sha256("\n".join(urns).encode()).hexdigest()[:8]


def stack_digest(stack: str) -> str:
    """For objects that have room for a few digits and no more."""
    return identity_of(stack)[:4]


def mark_room(stack: str) -> int:
    """The characters to keep free beside a description: a separator, and a mark in mid-rename with one to spare."""
    return 1 + len(str(Mark(stack, (Holder("0" * 8, "0" * 8),) * 3)))


def with_mark(description: str, mark: Mark | None) -> str:
    return f"{description} {mark}".lstrip(" ") if mark else description


def split_mark(text: str) -> tuple[str, Mark | None]:
    """Ours is the last mark in the text: the description before it may quote one, and people add notes after it."""
    matches = list(_MARK.finditer(text))
    if not matches:
        return text, None
    last = matches[-1]
    mark = Mark(
        stack=last["stack"],
        holders=tuple(Holder(*entry.split(".")) for entry in last["holders"].split()),
        unfinished=bool(last["unfinished"]),
        holds=tuple(Hold(*map(unquote, each.split("|", 2))) for each in _HOLD.findall(last["holds"])),
        secret=bool(last["secret"]),
        off=tuple((last["off"] or "").split()),
        written=last["written"] or "",
    )
    return text[: last.start()].removesuffix(" ") + text[last.end() :], mark
