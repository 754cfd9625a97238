"""What is under an agent. Azure knows these things only by name, in any case."""

from typing import Any, ClassVar, Generic

from ..core.errors import DbJobsError
from ..core.mark import identity_of
from ..core.platform import Catalog, DefinitionT, Expected, Fields, Found, Kind, NativeT, Tracked, Wanted
from .client import Client, Collection
from .pacing import several_at_once
from .specs import StepDefinition
from .wire import read_steps


class Listing(Catalog[NativeT]):
    """Lists the whole collection for a refresh. A write asks only for the names that it needs."""

    def __init__(self, kind: "ChildKind[Any, NativeT]", client: Client, wanted: Wanted | None) -> None:
        self._kind = kind
        self._client = client
        self.is_complete = wanted is None
        self._names = wanted.names if wanted else ()
        listed = client.all(kind.collection) if self.is_complete else []
        self._resources = {each["name"].casefold(): each for each in listed}
        self._found: dict[str, Found[NativeT] | None] = {}

    def everything(self) -> list[Found[NativeT]]:
        return [found for each in self._resources.values() if (found := self.by_name(each["name"]))]

    def fetched_besides(self, name: str) -> list[Found[NativeT]]:
        """A write asks for a second name when it replaces that object."""
        return [found for each in self._names if each.casefold() != name.casefold() and (found := self.by_name(each))]

    def by_id(self, tracked: Tracked, name: str) -> Found[NativeT] | None:
        found = self.by_name(name)
        return found if found and self._kind.recognises(found, tracked) else None

    def by_name(self, name: str) -> Found[NativeT] | None:
        key = name.casefold()
        if key not in self._found:
            # A list that changed between its pages can miss one, so only a 404 counts as gone.
            resource = self._resources.get(key) or self._client.get(self._kind.collection, name)
            self._found[key] = self._kind.found(self._client, resource) if resource else None
        return self._found[key]


class ChildKind(Kind[DefinitionT, NativeT], Generic[DefinitionT, NativeT]):
    collection: ClassVar[Collection]
    can_rename = False

    def found(self, client: Client, resource: Fields) -> Found[Any]:
        return Found(ids_of(resource["name"]), resource["name"], None, resource)

    def recognises(self, found: Found[NativeT], tracked: Tracked) -> bool:
        """Whether this is the object that we deployed, rather than a namesake made since."""
        return True

    def fetch(self, client: Client, wanted: Wanted | None) -> Listing[NativeT]:
        return Listing(self, client, wanted)

    def confirm_gone(self, client: Client, catalog: Listing[NativeT], last: Expected[DefinitionT]) -> None:
        if not catalog.is_complete:
            client.agent()


def ids_of(name: str) -> tuple[str, ...]:
    """A digest, as ids are stored in the clear."""
    return (identity_of(name.casefold()),)


def all_steps(client: Client) -> list[tuple[str, StepDefinition]]:
    """With the name of each one's job."""

    def steps_of(job: str) -> list[tuple[str, StepDefinition]]:
        try:
            return [(job, step) for step in read_steps(client.steps(job))]
        except DbJobsError:
            # Pulumi deletes in parallel, so a job may go between the two reads.
            if client.get("jobs", job):
                raise
            return []

    return [pair for pairs in several_at_once(steps_of, [job["name"] for job in client.all("jobs")]) for pair in pairs]
