"""Holds that `dbjobs disable` places while a job is being changed, on platforms without transactions."""

from dataclasses import replace
from typing import Any

from .errors import TryAgain
from .mark import Mark
from .platform import DefinitionT, Expected, Found


def check_no_new_hold(fresh: Mark | None, planned: Mark | None) -> None:
    """Call this with a fresh read, just before a write that enables the job or replaces its mark."""
    if _has_new_hold(fresh, planned):
        raise TryAgain("it was put on hold while it was changed. Run `pulumi up` again.")


def keeping_holds(
    existing: Found[Any] | None, desired: Expected[DefinitionT], mark: Mark | None
) -> tuple[Expected[DefinitionT], Mark | None]:
    """An undo comes with the mark from before the change, which lacks any hold placed since."""
    fresh = existing.mark if existing else None
    if not (fresh and _has_new_hold(fresh, mark)):
        return desired, mark
    # A hold needs a mark to stay in, even where an adoption is undone.
    mark = mark or replace(fresh, unfinished=False, written="")
    held = replace(mark, holds=fresh.holds, off=tuple(dict.fromkeys((*mark.off, *fresh.off))))
    return replace(desired, definition=desired.definition.model_copy(update={"enabled": False})), held


def _has_new_hold(fresh: Mark | None, planned: Mark | None) -> bool:
    """The server may hold a planned one with its reason cut short."""
    holds, known = fresh.holds if fresh else (), planned.holds if planned else ()
    return len(holds) > len(known) or not all(any(old.reason.startswith(new.reason) for old in known) for new in holds)
