"""Decides whose an object is."""

from typing import Any

from .compare import differences
from .errors import DbJobsError, TryAgain
from .mark import Holder, Mark, stack_digest
from .platform import Catalog, Client, Found, Kind, Tracking
from .state import State


def locate(kind: Kind[Any, Any], catalog: Catalog[Any], state: State) -> Found[Any] | None:
    """The object that `state` was deployed as: under its id, or else put back under its name."""
    if found := catalog.by_id(state.tracked, state.name):
        return found
    if kind.tracking is Tracking.ID:
        return None
    if (found := catalog.by_name(state.name)) and (kind.tracking is Tracking.NAME or is_ours(found.mark, state)):
        return found
    return _renamed_and_unmarked(kind, catalog, state)


def _renamed_and_unmarked(kind: Kind[Any, Any], catalog: Catalog[Any], state: State) -> Found[Any] | None:
    """What has its id and does what it did is ours. To take it for deleted would be to make it run twice."""
    found = catalog.under_reused_id(state.tracked)
    if found is None or found.mark or found.name == state.name:
        return None
    changed = differences(kind.observe(found, state.expected(kind)).fields(), state.fields)
    return found if set(changed) <= {"name", "description", "enabled"} else None


def find(kind: Kind[Any, Any], client: Client, catalog: Catalog[Any], state: State) -> Found[Any] | None:
    """As `locate`, where None has to mean that the object is really gone."""
    found = locate(kind, catalog, state)
    if found is None:
        kind.confirm_gone(client, catalog, state.expected(kind))
    return found


def twin_of(kind: Kind[Any, Any], catalog: Catalog[Any], old: State, desired: State) -> Found[Any] | None:
    """The object that `old` was deployed as, or a copy of it, as the server entry of `desired` finds it."""
    if old.address == desired.address or kind.tracking is Tracking.ID:
        return locate(kind, catalog, old)
    # On another server, the same id or name alone may well be someone else's.
    if not (found := catalog.by_name(old.name)):
        return None
    if kind.has_mark:
        return found if found.mark and found.mark.is_held_by(old.tracked.token) else None
    is_same = (found.ids, old.name) == (old.tracked.ids, desired.name)
    return found if is_same and not differences(kind.observe(found, old.expected(kind)).fields(), old.fields) else None


def is_ours(mark: Mark | None, state: State) -> bool:
    # The token still tells after `pulumi stack rename`.
    return mark is not None and (mark.stack == state.managed_by or mark.is_held_by(state.tracked.token))


def other_holders(found: Found[Any] | None, state: State) -> tuple[Holder, ...]:
    if found and found.mark and is_ours(found.mark, state):
        return found.mark.others_than(state.holder)
    return ()


def claim(kind: Kind[Any, Any], found: Found[Any], desired: State, *, deployed_by_us: bool) -> None:
    """Raises unless `desired` may overwrite `found`."""
    if kind.tracking is not Tracking.MARK:
        stacks = (stack_digest(desired.managed_by), stack_digest(str(desired.adopt)))
        if not deployed_by_us and found.stack_digest not in (None, *stacks):
            instead = "Leave out `adopt`" if kind.tracking is Tracking.ID else "Choose another name"
            raise DbJobsError(
                f"another stack made this {kind.noun}. {instead} to get one of your own, "
                "or take it over with `adopt: <project>/<stack>`."
            )
        if deployed_by_us or desired.adopt:
            return
        if changes := differences(kind.observe(found, desired.expected(kind)).fields(), desired.fields):
            raise DbJobsError(
                f"a {kind.noun} of this name already exists and differs in {', '.join(changes)}. "
                "Choose another name, or take it over with `adopt: true`."
            )
    elif found.mark is None:
        if not deployed_by_us and desired.adopt is not True:
            raise DbJobsError(
                f"a {kind.noun} of this name already exists, and no stack manages it. "
                "Choose another name, or take it over with `adopt: true`."
            )
    elif not is_ours(found.mark, desired) and desired.adopt != found.mark.stack:
        raise DbJobsError(
            f"it is managed by the stack {found.mark.stack}. Choose another name, remove it from this stack, "
            f"or take it over with `adopt: {found.mark.stack}`."
        )


def check_rename(
    kind: Kind[Any, Any], catalog: Catalog[Any], existing: Found[Any], desired: State, *, shared: bool
) -> None:
    """`shared` says that other holders may still need the object under its present name."""
    if existing.mark and not is_ours(existing.mark, desired):
        raise DbJobsError(
            f"it is managed by the stack {existing.mark.stack}, as '{existing.name}', and `adopt` takes over only "
            f"the {kind.noun} that it names. Declare that name, or remove it from this stack."
        )
    if kind.tracking is not Tracking.ID:
        namesake = catalog.by_name(desired.name)
        if namesake and set(namesake.ids).isdisjoint(existing.ids):
            raise TryAgain(f"it cannot be renamed from '{existing.name}': another {kind.noun} has this name.")
    if shared:
        raise DbJobsError(
            f"it cannot be renamed from '{existing.name}' while another resource of this stack also holds it. "
            f"Run one `pulumi up` with the old name, declared once. {holder_advice(desired)}"
        )


def check_succession(kind: Kind[Any, Any], existing: Found[Any], replaced: State, desired: State) -> None:
    """As `check_rename`, where a new name is a replacement. Its holder may be declared further down."""
    others, mark = other_holders(existing, desired), existing.mark
    is_way_back = mark and (mark.unfinished or mark.holders != others)
    if others and not is_way_back and desired.adopt != desired.managed_by:
        raise DbJobsError(
            f"it cannot be renamed from '{replaced.name}': another {kind.noun} has this name. "
            f"Free the name in one `pulumi up`, and reuse it in the next. {holder_advice(desired)}"
        )


def holder_advice(state: State) -> str:
    """A holder outlives its resource after `retainOnDelete` or `pulumi state delete`."""
    return f"If there is no other, update it once with `adopt: {state.managed_by}` to make it one resource's again."
