"""The life cycle that all of the scheduler's objects share. Each keeps our mark in its comments."""

import re
from abc import abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, TypeVar

from ..core.errors import DbJobsError
from ..core.mark import Mark, mark_room, split_mark, with_mark
from ..core.platform import Expected, Fields, Found, Kind, Tracked, Wanted
from ..core.validation import Refusals
from .attributes import Attribute, changed_attributes, columns_of, is_true, read_attributes
from .block import Block
from .catalog import Objects, Record, View, object_id
from .client import Client, OracleError
from .definitions import ObjectDefinition, SwitchedDefinition, Timed
from .names import MAX_TEXT_BYTES, SYS, check_size, quoted, stored
from .server import Server
from .timing import check_default_zone

DefinitionT = TypeVar("DefinitionT", bound=ObjectDefinition)


class Use(NamedTuple):
    """Where other objects name one of a kind."""

    view: str
    user: str
    condition: str
    """Binds {owner}, {name}, {full} for both quoted, and {word} for a pattern that finds the name in a text."""
    column: str | None = None
    names_in: Callable[[str], str] = str
    """Narrows the text of `column` to the names in it, which {word} then has to match too."""


class SchedulerKind(Kind[DefinitionT, Record]):
    atomic = False
    can_rename = False

    view: ClassVar[View]
    parts: ClassVar[tuple[View, ...]] = ()
    catalog: ClassVar[type[Objects]] = Objects
    attributes: ClassVar[tuple[Attribute, ...]] = ()
    uses: ClassVar[tuple[Use, ...]] = ()
    drop: ClassVar[tuple[str, str]]
    """The procedure and its parameter."""
    database_wide: ClassVar[bool] = False
    right_to_see: ClassVar[str | None] = "CREATE ANY JOB"
    """Needed to see one outside the login's own schema."""

    @abstractmethod
    def define_fields(self, spec: Any, server: Server, refusals: Refusals) -> Fields:
        """The definition's fields that are not simply the spec's."""

    @abstractmethod
    def create(self, block: Block, name: str, want: DefinitionT, comments: str) -> DefinitionT:
        """Adds the call that creates it, and returns what that call leaves."""

    def observe_fields(self, record: Record, expected: DefinitionT) -> Fields:
        """The definition's fields that are not in `attributes`."""
        return {}

    def change(self, block: Block, name: str, have: DefinitionT, want: DefinitionT, record: Record | None) -> None:
        for attribute, value in changed_attributes(self.attributes, have, want):
            self.set(block, name, attribute, value)

    def finish(self, block: Block, name: str, want: DefinitionT, record: Record | None) -> None:
        """The calls that can wait until it is enabled again, so that no refusal of them leaves it disabled."""

    def set(self, block: Block, name: str, attribute: str, value: Any) -> None:
        block.set(name, attribute, value)

    def switch(self, block: Block, name: str, *, on: bool) -> None:
        # Here `force` only lets a run finish, or the object's users stay as they are.
        block.call("ENABLE" if on else "DISABLE", name=name, force=None if on else True)

    def pauses_for(self, have: DefinitionT, want: DefinitionT) -> bool:
        """Whether it must be disabled while it changes."""
        return False

    def survives_reenabling(self, have: DefinitionT, want: DefinitionT) -> bool:
        """Oracle disables an object and enables it afresh around any change, even of its comments."""
        return True

    def may_enable(self, client: Client, record: Record | None, want: DefinitionT) -> bool:
        return True

    def check_adoptable(self, client: Client, name: str) -> None:
        """Raises if being enabled afresh, as it gets its mark, could start a job."""

    def check_changeable(self, changed: Iterable[str]) -> None:
        # A new name makes a new object.
        if "name" not in (keys := list(changed)):
            super().check_changeable(keys)

    def owner(self, server: Server) -> str:
        return SYS if self.database_wide else server.schema_name

    def fold(self, name: str) -> str:
        return name.strip('"').casefold()

    def define(self, spec: Any, server: Server, stack: str) -> DefinitionT:
        refusals, description = Refusals(), spec.description or ""
        fields = {key: getattr(spec, key) for key in self.definition.model_fields if key in type(spec).model_fields}
        with refusals.at("name"):
            fields["name"] = stored(spec.server_name)
        with refusals.at("description"):
            check_size(description, limit=MAX_TEXT_BYTES - mark_room(stack))
        with refusals.at():
            fields |= self.define_fields(spec, server, refusals)
        refusals.raise_any()
        return self.definition.model_validate(fields | {"description": description.strip()})

    def fetch(self, client: Client, wanted: Wanted | None) -> Objects:
        columns = ("comments", *self.view.columns, *columns_of(self.attributes))
        view = replace(self.view, columns=columns)
        return self.catalog(client, self.owner(client.server), view, self.parts, wanted.names if wanted else None)

    def observe(self, found: Found[Record], expected: Expected[DefinitionT]) -> DefinitionT:
        row = found.native.row
        fields = {"name": found.name, "description": split_mark(row["comments"] or "")[0]}
        switched = {"enabled": is_true(row["enabled"])} if "enabled" in row else {}
        special = self.observe_fields(found.native, expected.definition)
        return self.definition.model_validate(fields | switched | read_attributes(self.attributes, row) | special)

    def write(
        self,
        client: Client,
        catalog: Any,
        existing: Found[Record] | None,
        desired: Expected[DefinitionT],
        mark: Mark | None,
    ) -> Tracked:
        if mark is None:
            # An adoption may have failed before it left the mark or the id that we find an object by.
            existing = existing or catalog.by_name(desired.definition.name)
            if existing and not existing.mark and self.observe(existing, desired) == desired.definition:
                return desired.tracked
        want, owner, record = desired.definition, self.owner(client.server), existing.native if existing else None
        name = quoted(owner, want.name)
        if existing and mark and not existing.mark:
            self.check_adoptable(client, name)
        if _is_on_utc(want) and not (existing and _is_on_utc(self.observe(existing, desired))):
            check_default_zone(client)
        wanted_on = getattr(want, "enabled", False) and self.may_enable(client, record, want)
        client.run(self.calls(name, existing, desired, mark, wanted_on=wanted_on))
        return self.tracked(client, record, desired, mark)

    def tracked(
        self, client: Client, record: Record | None, desired: Expected[DefinitionT], mark: Mark | None
    ) -> Tracked:
        owner, name = self.owner(client.server), desired.definition.name
        identity = record.row["object_id"] if record else object_id(client, owner, name)
        memo = {"owner": owner, "object": str(identity), "written": mark.written if mark else ""}
        return Tracked(desired.tracked.token, (quoted(owner, name),), memo)

    def calls(
        self,
        name: str,
        existing: Found[Record] | None,
        desired: Expected[DefinitionT],
        mark: Mark | None,
        *,
        wanted_on: bool,
    ) -> Block:
        """Pure. Disables the object if the change needs that, changes what differs, and enables it last."""
        want, block, changes = desired.definition, Block(), Block()
        final = _comments(want.description, mark)
        interim = _comments(want.description, replace(mark, unfinished=True)) if mark and wanted_on else final
        if existing:
            have, comments = self.observe(existing, desired), existing.native.row["comments"] or ""
            on = is_true(existing.native.row["enabled"]) if "enabled" in existing.native.row else _is_on(have)
        else:
            have, comments = self.create(block, name, want, interim), interim
            on = _is_on(have)
        self.change(changes, name, have, want, existing.native if existing else None)
        self.finish(last := Block(), name, want, existing.native if existing else None)
        pause = on and (not wanted_on or (bool(changes.calls) and self.pauses_for(have, want)))
        marking = Block()
        is_off_by_us = mark is not None and (wanted_on or mark.unfinished) and (pause or not on)
        meanwhile = interim if is_off_by_us else final
        # A new mark precedes the changes, so that they never pass for a person's. An undo takes it off last.
        is_new = mark is not None and mark.written != desired.tracked.memo.get("written", "")
        if (is_off_by_us or (is_new and (changes.calls or last.calls))) and comments != meanwhile:
            self.set(marking, name, "comments", comments := meanwhile)
        # It also precedes a pause where it can, so that after any failure the next `up` knows who disabled it.
        if existing and is_off_by_us and self.survives_reenabling(have, want):
            block.calls += marking.calls
            marking.calls.clear()
        if pause:
            self.switch(block, name, on=False)
        block.calls += marking.calls + changes.calls
        if wanted_on and (pause or not on):
            self.switch(block, name, on=True)
        block.calls += last.calls
        if comments != final:
            self.set(block, name, "comments", final)
        return block

    def set_mark(self, client: Client, existing: Found[Record], mark: Mark) -> None:
        client.run(self.marking(existing, mark))

    def marking(self, existing: Found[Record], mark: Mark) -> Block:
        block, description = Block(), split_mark(existing.native.row["comments"] or "")[0]
        self.set(block, existing.ids[0], "comments", _comments(description, mark))
        return block

    def remove(self, client: Client, existing: Found[Record], last: Expected[DefinitionT]) -> str | None:
        """Never with `force`, which disables whatever uses the object."""
        if users := self._users(client, existing):
            return f"it is still used by {', '.join(users)}"
        procedure, parameter = self.drop
        try:
            client.call(procedure, **{parameter: existing.ids[0]})
        except OracleError as error:
            if error.code != "ORA-27479":
                raise
            return "it is still used by something that this login cannot see"
        return None

    def confirm_gone(self, client: Client, catalog: Objects, last: Expected[DefinitionT]) -> None:
        server, right = client.server, self.right_to_see
        if right and self.owner(server) != server.login_schema and right not in client.privileges:
            raise DbJobsError(f"it may only be hidden from {server.user}. Grant that user {right}.")

    def _users(self, client: Client, existing: Found[Record]) -> list[str]:
        """Oracle itself lets some objects go while in use, and silently takes them out of their groups."""
        literal = re.sub(r"([.*+?^$|(){}\[\]\\])", r"\\\1", existing.name)
        word = rf'(^|[=,. "]){literal}($|[;,+ "])'
        known = {"owner": existing.native.owner, "name": existing.name, "full": existing.ids[0], "word": word}
        users: set[str] = set()
        for use in self.uses:
            keys = re.findall(r"{(\w+)}", use.condition)
            condition = use.condition.format(**{key: f":{number}" for number, key in enumerate(keys, 1)})
            columns = ", ".join(filter(None, (use.user, use.column)))
            for row in client.query(
                f"SELECT {columns} FROM {use.view} WHERE {condition}", [known[key] for key in keys]
            ):
                if not use.column or re.search(word, use.names_in(row[use.column]), re.I):
                    users.add(row[use.user])
        return sorted(users)


def _comments(description: str, mark: Mark | None) -> str:
    return with_mark(description, mark and mark.within(MAX_TEXT_BYTES - len(description.encode()) - 1))


def _is_on_utc(definition: ObjectDefinition) -> bool:
    return isinstance(definition, Timed) and any(each.get("start", "").endswith(" UTC") for each in definition.schedule)


def _is_on(definition: ObjectDefinition) -> bool:
    return isinstance(definition, SwitchedDefinition) and definition.enabled
