"""Turns a stack's config and job files into the declarations to deploy."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

from ..core.errors import DbJobsError, Refused, Undeclared
from ..core.platform import Declarable, Fields, Kind, Tracking
from ..core.references import cycle_from, cycle_message
from ..core.specs import AFTER, Spec, link_to
from ..core.text import suggest
from ..core.validation import validate
from .config import ServerEntry, StackConfig, read_config, shared_settings
from .document import read_document
from .entries import JOBS, Entry, read_entries
from .expansion import Expander
from .limits import Tally
from .placement import PLACEMENT_KEYS, Placement, split_placement
from .problems import Problems
from .project import Project, short_name

_MOST_SUGGESTIONS = 20
"""Each one compares a name with every key of its section."""


@dataclass
class Declaration:
    """One entry on one server."""

    entry: Entry
    placement: Placement
    server: ServerEntry
    declarable: Declarable
    spec: Spec
    uses: list["Declaration"]
    fields: Fields = field(default_factory=dict)
    """The definition, with placeholders for secrets. Empty for what is held in its jobs."""
    ignored: list[str] = field(default_factory=list)
    copies: list["Declaration"] = field(default_factory=list, repr=False, compare=False)
    """This entry on each of its servers."""

    @property
    def link(self) -> str:
        return link_to(self.entry.section, self.entry.key)

    def resource_name(self) -> str:
        return f"{self.entry.key}@{self.server.key}" if len(self.copies) > 1 else self.entry.key

    def former_names(self) -> list[str]:
        """What it was called under an earlier key, or with more or fewer servers."""
        keys = [self.entry.key, *self.placement.renamed_from]
        names = [f"{key}@{server}" for key in keys for server in (self.server.key, *self.server.former_keys)]
        names += keys if self.copies[0] is self else []
        return [name for name in dict.fromkeys(names) if name != self.resource_name()]


@dataclass(frozen=True)
class Plan:
    stack: str
    """As `<project>/<stack>`."""
    config: StackConfig
    declarations: list[Declaration]
    """Each comes after those that it uses."""
    keys: set[tuple[str, str]]
    """Every section and key in the files, those of other environments too."""

    @property
    def jobs(self) -> list[Declaration]:
        return [each for each in self.declarations if each.entry.section == JOBS]


def plan_from_files(project: Project, stack: str) -> Plan:
    stack = short_name(stack)
    return plan_stack(project, stack, read_config(read_document(project.stack_file(stack))))


def plan_stack(project: Project, stack: str, config: StackConfig) -> Plan:
    return _Planner(project, f"{project.name}/{stack}", config).plan()


class _AlreadyReported(DbJobsError):
    """Stops work on an entry that uses a faulty one."""


class _ComesFirst(DbJobsError):
    """Puts off work on an entry until one that it uses is declared. Recursion would limit how long a chain can be."""

    def __init__(self, entry: Entry) -> None:
        self.entry = entry


class _Planner:
    def __init__(self, project: Project, stack: str, config: StackConfig) -> None:
        self._stack = stack
        self._config = config
        self._problems = Problems()
        for place, message in shared_settings(read_document(project.file)):
            self._problems.add(place, message)
        self._entries = read_entries(project, config, self._problems)
        self._expander = Expander(config)
        self._text = Tally.of_text(config.place("systemName"))
        self._placements: dict[tuple[str, str], Placement] = {}
        self._declared: dict[tuple[str, str, str], Declaration | None] = {}
        self._building: dict[tuple[str, str], Entry] = {}
        self._suggestions: dict[tuple[str, str], str] = {}
        self._finished: list[Declaration] = []
        self._schedulers: dict[str, list[Declaration]] = {}

    def plan(self) -> Plan:
        for identity, entry in self._entries.items():
            with self._problems.gathering(entry.place, entry.label):
                self._placements[identity] = self._place(entry)
        wanted = [
            (self._entries[identity], placement, server)
            for identity, placement in self._placements.items()
            if self._is_in_environment(placement)
            for server in self._servers_of(self._entries[identity], placement)
        ]
        # In a pass of its own, so that too much text is refused before it fills the memory.
        for each in wanted:
            with suppress(Refused):
                for size in self._expander.sizes(*each):
                    self._text.add(size)
        for entry, _, server in wanted:
            self._declare(entry, server)
        self._name_resources()
        self._refuse_cycles()
        self._problems.raise_any()
        return Plan(self._stack, self._config, self._finished, set(self._entries))

    def _place(self, entry: Entry) -> Placement:
        if not entry.key.strip() or "::" in entry.key or "@" in entry.key:
            raise Refused("a key cannot be empty or hold '::' or '@'; choose a plainer key, and put this in `name`")
        values, _ = split_placement(entry.values)
        placement = validate(Placement, values)
        if not self._is_in_environment(placement):
            return placement
        if any("${" in key for key in placement.server or ()):
            self._text.add(self._expander.scope.size_of(placement.server))
            placement = validate(Placement, values | self._expander.scope.substitute({"server": values["server"]}))
        if placement.server == []:
            raise Refused("is empty; name a server, or use `onlyIn` to leave this environment out", "server")
        for index, key in enumerate(placement.server or ()):
            if key not in self._config.servers:
                raise Refused(f"'{key}' is not in dbjobs:servers{suggest(key, self._config.servers)}", "server", index)
        kinds = filter(None, (server.platform.section(entry.section) for server in self._config.servers.values()))
        needs_server = entry.section == JOBS or any(kind.is_scheduler or kind.stands_alone for kind in kinds)
        if needs_server and not placement.server and len(self._config.servers) > 1:
            raise Refused(f"is required with several servers; choose from {', '.join(self._config.servers)}", "server")
        return placement

    def _is_in_environment(self, placement: Placement) -> bool:
        return placement.only_in is None or self._config.settings.environment in placement.only_in

    def _servers_of(self, entry: Entry, placement: Placement) -> list[ServerEntry]:
        """With several servers and none named, a schedule or group goes wherever a job uses it."""
        servers = self._config.servers
        return [servers[key] for key in placement.server or (servers if len(servers) == 1 else ())]

    def _declare(self, entry: Entry, server: ServerEntry) -> Declaration | None:
        waiting = [] if (entry.section, entry.key, server.key) in self._declared else [entry]
        while waiting:
            current, declaration = waiting[-1], None
            self._building[current.section, current.key] = current
            self._declared[current.section, current.key, server.key] = None
            try:
                with self._problems.gathering(current.place, current.label), suppress(_AlreadyReported):
                    declaration = self._build(current, server)
                    self._finished.append(declaration)
            except _ComesFirst as first:
                waiting.append(first.entry)
                continue
            self._declared[current.section, current.key, server.key] = declaration
            del self._building[current.section, current.key]
            waiting.pop()
        return self._declared[entry.section, entry.key, server.key]

    def _build(self, entry: Entry, server: ServerEntry) -> Declaration:
        settings, placement = self._config.settings, self._placements[entry.section, entry.key]
        declarable = server.platform.section(entry.section)
        if declarable is None:
            raise Refused(f"{server.platform.title} has no {entry.section}")
        values = self._expander.values(entry, placement, server)
        name = values.get("name", entry.key)
        if name and isinstance(name, str) and not declarable.is_scheduler:
            name = settings.name_on_server(name)
        values |= {"key": entry.key, "name": name}
        uses = [] if declarable.is_scheduler else self._schedulers_of(server)

        def look_up(section: str, key: str) -> Spec:
            uses.append(self._use(section, key, server))
            return uses[-1].spec

        spec = validate(declarable.spec, values, look_up, other_keys=[*PLACEMENT_KEYS, "environments"])
        if settings.paused and entry.section == JOBS:
            spec = spec.model_copy(update={"enabled": False})
        declaration = Declaration(entry, placement, server, declarable, spec, uses)
        if isinstance(declarable, Kind):
            declaration.ignored = declarable.ignorable(placement.options.ignore_changes)
            if settings.paused and "enabled" in declaration.ignored:
                declaration.ignored.remove("enabled")
            declaration.fields = declarable.define(spec, server.spec, self._stack).fields()
        return declaration

    def _schedulers_of(self, server: ServerEntry) -> list[Declaration]:
        """The scheduler itself, where this stack makes it."""
        if server.key not in self._schedulers:
            declared = [
                self._declare(entry, server)
                for identity, placement in self._placements.items()
                if _is_scheduler(entry := self._entries[identity], server)
                and self._is_in_environment(placement)
                and server in self._servers_of(entry, placement)
            ]
            self._schedulers[server.key] = list(filter(None, declared))
        return list(self._schedulers[server.key])

    def _use(self, section: str, key: str, server: ServerEntry) -> Declaration:
        key = self._key_for(section, key, server)
        if (section, key) not in self._entries:
            raise Undeclared(f"'{key}' is not declared under `{section}`{self._suggestion(section, key)}")
        if (section, key) in self._building:
            waiting = [each.key for each in self._building.values() if each.section == section]
            raise Refused(cycle_message([*waiting[waiting.index(key) :], key]))
        placement = self._placements.get((section, key))
        if placement and not self._is_in_environment(placement):
            raise Refused(f"{section}.{key} is not in this environment; widen its `onlyIn`")
        if placement and placement.server and server.key not in placement.server:
            raise Refused(f"{section}.{key} is not on the server '{server.key}'; add that to its `server`")
        if placement and (section, key, server.key) not in self._declared:
            raise _ComesFirst(self._entries[section, key])
        if (declaration := self._declared.get((section, key, server.key))) is None:
            raise _AlreadyReported
        return declaration

    def _suggestion(self, section: str, key: str) -> str:
        if (section, key) not in self._suggestions and len(self._suggestions) < _MOST_SUGGESTIONS:
            known = [known for known_section, known in self._entries if known_section == section]
            self._suggestions[section, key] = suggest(key, known)
        return self._suggestions.get((section, key), "")

    def _key_for(self, section: str, key: str, server: ServerEntry) -> str:
        """What is used by name may also be called by its `name`."""
        declarable = server.platform.section(section)
        if (section, key) in self._entries or not (declarable and declarable.spec.used_by_name):
            return key
        return self._keys_by_name.get((section, key), key)

    @cached_property
    def _keys_by_name(self) -> dict[tuple[str, str], str]:
        named = (each for each in reversed(self._entries.values()) if isinstance(each.values.get("name"), str))
        return {(each.section, each.values["name"]): each.key for each in named}

    def _refuse_cycles(self) -> None:
        """Those that run through a name given as external."""
        followers: dict[str, dict[str, Declaration]] = {}
        for each in self._finished:
            if AFTER in each.fields:
                followers.setdefault(each.server.spec.address, {})[each.spec.server_name] = each
        for jobs in followers.values():
            graph = {name: job.fields[AFTER] for name, job in jobs.items()}
            try:
                TopologicalSorter(graph).prepare()
            except CycleError as error:
                last = next(name for name in reversed(jobs) if name in error.args[1])
                entry = jobs[last].entry
                self._problems.add(entry.place((AFTER,)), f"{entry.label}: {cycle_message(cycle_from(last, graph))}")

    def _name_resources(self) -> None:
        """Refuses two claims to one name on a server, or to one resource in the state."""
        copies: dict[tuple[str, str], list[Declaration]] = {}
        for each in self._finished:
            copies.setdefault((each.entry.section, each.entry.key), []).append(each)
        names: dict[tuple[str, ...], Declaration] = {}
        heirs: dict[tuple[str, str], Entry] = {identity: group[0].entry for identity, group in copies.items()}
        for each in self._finished:
            entry, kind = each.entry, each.declarable
            each.copies = copies[entry.section, entry.key]
            for old_key in each.placement.renamed_from:
                if (heir := heirs.setdefault((entry.section, old_key), entry)) is not entry:
                    message = f"renamedFrom: '{old_key}' is still in use, at {heir.place()}; remove one of the two"
                    self._problems.add(entry.place(("renamedFrom",)), f"{entry.label}: {message}")
            if isinstance(kind, Kind) and (kind.tracking is not Tracking.ID or each.spec.adopt is True):
                address, name = each.server.spec.address, each.spec.server_name
                name = each.fields["name"] if kind.is_scheduler else name
                first = names.setdefault((each.server.platform.name, address, kind.name, kind.fold(name)), each)
                if first is not each:
                    message = f"{first.entry.label} at {first.entry.place()} is also called '{name}' on {address}"
                    self._problems.add(entry.place(("name",)), f"{entry.label}: {message}; rename one")


def _is_scheduler(entry: Entry, server: ServerEntry) -> bool:
    declarable = server.platform.section(entry.section)
    return declarable is not None and declarable.is_scheduler
