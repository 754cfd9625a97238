"""What operators, alerts and proxies share: a unique name, an id, and nowhere to put a mark."""

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, TypeVar

from ..core.errors import DbJobsError, Refused
from ..core.mark import Mark
from ..core.odbc import Row, having
from ..core.platform import Catalog, DefinitionT, Expected, Found, Kind, Tracked, Tracking, Wanted
from .batch import Argument, Batch
from .client import Client, ServerError
from .facts import FACTS_QUERY, Facts
from .limits import TITLES
from .server import Hosting, Server

T = TypeVar("T")

_IN_USE, _FAIL_SAFE_OPERATOR, _MASTERS_OPERATOR = 50002, 14504, 14223
_HAS_TO_STAY = (_IN_USE, _FAIL_SAFE_OPERATOR, _MASTERS_OPERATOR)


@dataclass
class ByName(Catalog[T], Generic[T]):
    facts: Facts
    objects: dict[str, Found[T]]
    rows: list[Row] = field(default_factory=list)

    def by_id(self, tracked: Tracked, name: str) -> Found[T] | None:
        return self.objects.get(tracked.ids[0])

    def by_name(self, name: str) -> Found[T] | None:
        fold = self.facts.fold
        return next((each for each in self.objects.values() if fold(each.name) == fold(name)), None)


@dataclass
class Rows:
    own: Row
    parts: list[Row]
    """Its notifications or grants."""


def changed(wanted: dict[str, Argument], present: dict[str, Argument] | None) -> dict[str, Argument]:
    """The arguments to send. Empty text clears a setting, and so has no place in a new object's."""
    return {key: value for key, value in wanted.items() if value != (present[key] if present else "")}


class NamedKind(Kind[DefinitionT, Rows]):
    tracking = Tracking.NAME

    query: ClassVar[str]
    """Selects each object with `id` and `name`, and its parts with that id as `part_of`."""
    id_query: ClassVar[str]
    """Selects the `id` for a name, with whatever else is to be remembered of the write."""
    in_use: ClassVar[str | None] = None
    """A condition on the object's `{id}`."""
    missing_on: ClassVar[tuple[Hosting, ...]]
    name_parameter: ClassVar[str] = "name"

    @abstractmethod
    def _define(self, spec: Any) -> DefinitionT: ...

    @abstractmethod
    def _write(
        self, batch: Batch, catalog: ByName[Rows], existing: Rows | None, desired: Expected[DefinitionT]
    ) -> None:
        """`existing` has the desired name by now."""

    def define(self, spec: Any, server: Server, stack: str) -> DefinitionT:
        self._check_hosting(server.likely_hosting)
        return self._define(spec)

    def fetch(self, client: Client, wanted: Wanted | None) -> ByName[Rows]:
        try:
            rows = client.query(FACTS_QUERY + self.query)
        except ServerError as error:
            if error.number != 229:
                raise
            raise DbJobsError(
                f"only a sysadmin may manage {self.section}. Deploy as one, or have one create this {self.noun} "
                "and leave it out of the stack: jobs can still name it."
            ) from None
        objects = {
            str(row["id"]): Found((str(row["id"]),), row["name"], None, Rows(row, [])) for row in having("id", rows)
        }
        for part in having("part_of", rows):
            if owner := objects.get(str(part["part_of"])):
                owner.native.parts.append(part)
        return ByName(Facts.among(rows), objects, rows)

    def write(
        self,
        client: Client,
        catalog: ByName[Rows],
        existing: Found[Rows] | None,
        desired: Expected[DefinitionT],
        mark: Mark | None,
    ) -> Tracked:
        self._check_hosting(catalog.facts.hosting)
        if existing and not desired.tracked.ids:
            # Taken over, it gets a new id, so that the resource it came from no longer deletes it.
            # One that is in use needs no such protection, and keeps its id.
            try:
                return self._finish(client, self._deleting(existing), catalog, None, desired)
            except ServerError as error:
                if error.number not in _HAS_TO_STAY:
                    raise
        batch = Batch()
        if existing and existing.name != (name := desired.definition.name):
            # By way of another name, as msdb refuses to change only the case.
            passing = f"dbjobs {desired.tracked.token}"
            for old, new in ((existing.name, passing), (passing, name)):
                batch.call(f"sp_update_{self.noun}", **{self.name_parameter: old}, new_name=new)
        return self._finish(client, batch, catalog, existing.native if existing else None, desired)

    def remove(self, client: Client, existing: Found[Rows], last: Expected[DefinitionT]) -> str | None:
        batch = self._deleting(existing)
        self._clean_up(batch, last)
        try:
            client.run(batch)
        except ServerError as error:
            if error.number not in _HAS_TO_STAY:
                raise
            return "it is still in use"
        return None

    def _after_commit(self, client: Client, existing: Rows, desired: Expected[DefinitionT]) -> None:
        """For what msdb cannot do within a transaction."""

    def _clean_up(self, batch: Batch, last: Expected[DefinitionT]) -> None:
        """Removes what was made along with the object."""

    def _memo(self, catalog: ByName[Rows], desired: Expected[DefinitionT], written: Row) -> dict[str, Any]:
        return {}

    def _present(self, existing: Rows, desired: Expected[DefinitionT]) -> DefinitionT:
        return self.observe(Found((), desired.definition.name, None, existing), desired)

    def _deleting(self, existing: Found[Rows]) -> Batch:
        batch = Batch()
        if self.in_use:
            batch.add(f"IF {self.in_use.format(id=int(existing.ids[0]))} THROW {_IN_USE}, N'It is in use.', 1;")
        self._delete(batch, existing.name, existing.native)
        return batch

    def _delete(self, batch: Batch, name: str, existing: Rows) -> None:
        batch.call(f"sp_delete_{self.noun}", **{self.name_parameter: name})

    def _finish(
        self, client: Client, batch: Batch, catalog: ByName[Rows], existing: Rows | None, desired: Expected[DefinitionT]
    ) -> Tracked:
        self._write(batch, catalog, existing, desired)
        batch.add(self.id_query, desired.definition.name)
        (written,) = client.run(batch)
        if existing:
            self._after_commit(client, existing, desired)
        return Tracked(desired.tracked.token, (str(written["id"]),), self._memo(catalog, desired, written))

    def _check_hosting(self, hosting: Hosting | None) -> None:
        if hosting and hosting in self.missing_on:
            raise Refused(f"{TITLES[hosting]} has no {self.section}; leave this out there, with `onlyIn` or `server`")
