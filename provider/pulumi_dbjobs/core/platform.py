"""The interface that a platform fills in.

Users write a *spec*. `Kind.define` turns it into a *definition*: exactly what the server should hold, in one spelling.
Definitions are what previews show, state stores and refresh compares, so their fields are a storage format.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from importlib import import_module
from typing import Any, ClassVar, Generic, Protocol, TypeVar, cast

from pydantic.alias_generators import to_camel

from ..schedule import ClockChange, Schedule
from .errors import Refused
from .mark import Mark
from .model import Model
from .server import ServerSpec
from .specs import Spec
from .text import suggest
from .validation import validate

PLATFORM_NAMES = ("ase", "azure", "oracle", "postgres", "sqlserver")

Fields = dict[str, Any]
"""A definition as plain data."""


class Definition(Model):
    name: str


DefinitionT = TypeVar("DefinitionT", bound=Definition)
NativeT = TypeVar("NativeT")


@dataclass(frozen=True)
class Tracked:
    """How state finds its object again. It is stored in the clear, so it holds none of the user's text."""

    token: str
    ids: tuple[str, ...] = ()
    memo: Mapping[str, Any] = field(default_factory=dict)
    """What the platform noted at its last write."""


@dataclass(frozen=True)
class Expected(Generic[DefinitionT]):
    """What an object should be."""

    definition: DefinitionT
    links: Mapping[str, str]
    """The ids of the objects that it uses, by `<section>/<key>`."""
    tracked: Tracked
    stack: str = ""


@dataclass(frozen=True)
class Found(Generic[NativeT]):
    """An object as it is on the server."""

    ids: tuple[str, ...]
    name: str
    mark: Mark | None
    native: NativeT
    stack_digest: str | None = None
    """Of the stack that made it, where that is all that it can carry."""


@dataclass(frozen=True)
class Wanted:
    """Narrows a fetch to what one write needs."""

    ids: tuple[str, ...]
    names: tuple[str, ...]
    links: tuple[str, ...] = ()


class Catalog(ABC, Generic[NativeT]):
    """The objects that one fetch brought. Refresh asks it once per resource, so look-ups are indexed."""

    @abstractmethod
    def by_id(self, tracked: Tracked, name: str) -> Found[NativeT] | None: ...

    @abstractmethod
    def by_name(self, name: str) -> Found[NativeT] | None: ...

    def under_reused_id(self, tracked: Tracked) -> Found[NativeT] | None:
        """Where ids may be given out again, so that `by_id` wants a name or a mark too: whatever has them now."""
        return None

    def made_by(self, stack: str, name: str) -> Found[NativeT] | None:
        """Where names may repeat: an object of this name that the stack made earlier."""
        return None


class Client(Protocol):
    def close(self) -> None: ...


class Tracking(Enum):
    """How we know that an object is ours."""

    MARK = auto()
    NAME = auto()
    """Nowhere to put a mark, and names are unique: an identical object is taken over."""
    ID = auto()
    """Nowhere to put a mark, and names may repeat: only `adopt` takes one over."""


@dataclass(frozen=True)
class Declarable:
    """Something that users declare. Unless it is a `Kind`, it has no object of its own and is held in its jobs."""

    name: str
    """Its Python class, and part of its URN."""
    section: str
    """Its heading in job files."""
    spec: type[Spec]

    is_scheduler: ClassVar[bool] = False
    """It is what the server entry points at: the entry names it, and all else on that server depends on it."""
    stands_alone: ClassVar[bool] = False
    """No job uses it, so none can bring it to a server."""
    secret_fields: ClassVar[tuple[str, ...]] = ()
    """Keys of the spec and the definition that are secret however they were given."""

    @property
    def is_job(self) -> bool:
        return self.section == "jobs"

    @property
    def noun(self) -> str:
        return "".join(f" {letter}" if letter.isupper() else letter for letter in self.name).strip().lower()


class Kind(Declarable, ABC, Generic[DefinitionT, NativeT]):
    """One kind of object on one platform."""

    definition: type[DefinitionT]
    tracking: ClassVar[Tracking] = Tracking.MARK
    atomic: ClassVar[bool] = True
    """If not, a failed `write` is undone by another one, back to what `observe` gave before."""
    can_rename: ClassVar[bool] = True
    """If not, a new name is a replacement."""
    fixed_fields: ClassVar[tuple[str, ...]] = ()
    """Keys of the definition that cannot change, where a replacement would lose too much."""

    @property
    def has_mark(self) -> bool:
        return self.tracking is Tracking.MARK

    @abstractmethod
    def define(self, spec: Any, server: Any, stack: str) -> DefinitionT:
        """Pure. Raises `Refused` or `Invalid` for whatever the platform cannot honour exactly."""

    @abstractmethod
    def fetch(self, client: Any, wanted: Wanted | None) -> Catalog[NativeT]:
        """Reads the wanted objects, or all of them, in a fixed number of round trips."""

    @abstractmethod
    def observe(self, found: Found[NativeT], expected: Expected[DefinitionT]) -> DefinitionT:
        """Pure. What the server holds, spelled as `expected` wherever the two mean the same."""

    @abstractmethod
    def write(
        self,
        client: Any,
        catalog: Any,
        existing: Found[NativeT] | None,
        desired: Expected[DefinitionT],
        mark: Mark | None,
    ) -> Tracked:
        """Creates or changes the object. Raises `TryAgain` if `existing` is out of date.

        Unless it is atomic, it first disables a job, marking it `unfinished` if it is to be enabled again, and
        enables it last. It then works from any state that it can leave behind. The mark is None only to undo adoption.
        """

    @abstractmethod
    def remove(self, client: Any, existing: Found[NativeT], last: Expected[DefinitionT]) -> str | None:
        """Deletes the object, or returns why it has to stay."""

    def ends_a_run(self, catalog: Any, existing: Found[NativeT], desired: Expected[DefinitionT]) -> bool:
        """Pure. Whether this `write` could abort or double a run that is under way, and so has to wait for its end."""
        return False

    def check_successor(self, client: Any, old: Found[NativeT], desired: Expected[DefinitionT]) -> None:
        """Raises if a new object in place of `old`, as on another server, would make runs that `old` has had."""

    def remove_remains(self, client: Any, last: Expected[DefinitionT]) -> None:
        """The object is not on the server. Deletes what was kept beside it."""

    def set_mark(self, client: Any, existing: Found[NativeT], mark: Mark) -> None:
        """Changes the mark and nothing else."""
        raise NotImplementedError

    def read_ahead(self, found: Iterable[Found[NativeT]]) -> None:
        """These are about to be observed. For a platform where that takes a request each."""

    def decode(self, client: Any, found: Found[NativeT]) -> None:
        """For a platform whose rows only the memo of their last write explains: works out what `found` holds, so that
        `observe` needs no memo for it. This is costly, and is asked only before refusing to overwrite it."""

    def shared_schedules_off(self, found: Found[NativeT], expected: Expected[DefinitionT]) -> Collection[str]:
        """Pure. The `shared` of each entry in a job's `schedule` whose schedule is disabled on the server."""
        return ()

    def is_enabled(self, found: Found[NativeT], expected: Expected[DefinitionT]) -> bool:
        """Of a job, as `observe` has it."""
        return bool(self.observe(found, expected).fields()["enabled"])

    def confirm_gone(self, client: Any, catalog: Any, last: Expected[DefinitionT]) -> None:
        """Raises if the object may only be hidden from this login."""

    def ignorable(self, keys: Iterable[str]) -> list[str]:
        """The definition's keys for the `ignoreChanges` that a user gave."""
        known = self.definition.field_keys()
        ignored = ["steps" if key in ("sql", "file") else to_camel(key) for key in keys]
        for key in ignored:
            if key not in known:
                raise Refused(f"changes to '{key}' cannot be ignored{suggest(key, known)}", "options", "ignoreChanges")
        return list(dict.fromkeys(ignored))

    def check_changeable(self, changed: Iterable[str]) -> None:
        if fixed := [key for key in changed if key in self.fixed_fields]:
            raise Refused(
                f"its {' and '.join(fixed)} cannot be changed. "
                f"Declare what it has now, or make a new {self.noun} under another name."
            )

    def secrets_in(self, fields: Fields) -> list[str]:
        return [fields[key] for key in self.secret_fields if fields.get(key)]

    def runs_of(self, entry: Fields) -> Any:
        """An entry of `schedule`, as plain data that is the same however the server comes to spell it."""
        return entry

    def warnings(self, fields: Fields, server: Any) -> Iterable[Refused]:
        """Pure. What the server will store, and probably fail to run. In a preview, any field may be unknown."""
        return ()

    def fold(self, name: str) -> str:
        """Two names that fold to the same text may be one object."""
        return name.casefold()


@dataclass(frozen=True)
class Platform:
    name: str
    title: str
    server: type[ServerSpec]
    declarables: tuple[Declarable, ...]
    connect: Callable[[Any], Client]
    """Takes the server's spec. The driver is imported here, on first use."""
    clock_change: ClockChange
    caveat: Callable[[Schedule], str | None]
    """Why a schedule's next runs are only estimates here."""

    def declarable(self, name: str) -> Declarable:
        return next(each for each in self.declarables if each.name == name)

    def kind(self, name: str) -> Kind[Any, Any]:
        return cast(Kind[Any, Any], self.declarable(name))

    def section(self, section: str) -> Declarable | None:
        return next((each for each in self.declarables if each.section == section), None)


def server_from(settings: Mapping[str, Any]) -> tuple[Platform, ServerSpec]:
    """From a provider's one input."""
    platform = get_platform(settings["platform"])
    return platform, validate(platform.server, {key: value for key, value in settings.items() if key != "platform"})


def get_platform(name: str) -> Platform:
    if name not in PLATFORM_NAMES:
        raise Refused(f"unknown platform '{name}'{suggest(name, PLATFORM_NAMES)}", "platform")
    platform: Platform = import_module(f"pulumi_dbjobs.{name}.platform").PLATFORM
    return platform
