"""Reads a stack's job files into entries, with `defaults` and this environment's overrides applied."""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.errors import Refused
from ..core.specs import listed
from ..core.text import MAX_FILE_BYTES, suggest
from .config import StackConfig
from .document import Document, read_document
from .environments import Environments
from .limits import Tally, count_values
from .problems import KeyPath, Place, Problems
from .project import YAML_SUFFIXES, Project

JOBS = "jobs"
_WHAT_TO_RUN = {"sql", "file", "steps"}


@dataclass
class Entry:
    """One key under a section of a job file."""

    section: str
    key: str
    document: Document
    values: dict[str, Any]
    origins: dict[str, KeyPath]
    """For each value, the mapping in the document that gave it."""

    @property
    def label(self) -> str:
        return f"{self.section}.{self.key}"

    def place(self, path: KeyPath = ()) -> Place:
        own = (self.section, self.key)
        return self.document.place((*self.origins.get(str(path[0]), own), *path) if path else own)


def read_entries(project: Project, config: StackConfig, problems: Problems) -> dict[tuple[str, str], Entry]:
    sections = {each.section for server in config.servers.values() for each in server.platform.declarables}
    environments = Environments(project, config)
    entries: dict[tuple[str, str], Entry] = {}
    whole, counted = config.place("systemName"), dict[int, int]()
    copies, all_values = Tally.of_entries(whole), Tally.of_values(whole)
    documents = _documents(project, config, problems)
    for document in documents:
        for section, key, values in _declarations(document, sections, problems):
            entry = Entry(section, key, document, {}, {})
            if (section, key) in entries:
                first = entries[section, key].place()
                problems.add(entry.place(), f"{entry.label} is also declared at {first}; rename or remove one")
                continue
            layers = [(("defaults",), document.root.get("defaults") or {})] if section == JOBS else []
            with problems.gathering(document.place):
                for path, layer in [*layers, ((section, key), values)]:
                    _apply(entry, path, layer, environments)
                entries[section, key] = entry
            servers = _copies_of(entry, config.settings.environment)
            copies.add(servers)
            own = (value for name, value in entry.values.items() if name != "server")
            all_values.add(servers * sum(count_values(each, counted) for each in own))
    return entries


def _copies_of(entry: Entry, environment: str) -> int:
    """At least one, as reading it takes work even where it is not deployed."""
    deployed = environment in listed(entry.values.get("onlyIn") or environment)
    return max(len(listed(entry.values.get("server"))), 1) if deployed else 1


def _documents(project: Project, config: StackConfig, problems: Problems) -> list[Document]:
    settings = config.settings
    folders = [(settings.system_name, config.place("systemName"))]
    folders += [(name, config.place("include", index)) for index, name in enumerate(settings.include)]
    documents: dict[str, Document | None] = {}
    whole = config.place("systemName")
    size, entries, values = Tally.of_text(whole), Tally.of_entries(whole), Tally.of_values(whole)
    for name, place in folders:
        folder = project.jobs_folder / name
        # Reading either case as "no jobs" would plan to delete them all.
        if not folder.is_dir():
            known = [each.name for each in project.jobs_folder.glob("*") if each.is_dir()]
            problems.add(place, f"the folder {Place(folder).shown_file} does not exist{suggest(name, known)}")
            continue
        files = _job_files(folder, Tally.of_files(place), problems)
        importing = config.staging and config.staging.parent == folder
        if config.staging and importing:
            files |= _job_files(config.staging, Tally.of_files(place), problems)
        unread = {real_path: file for real_path, file in files.items() if real_path not in documents}
        size.add(sum(map(_size_of, unread.values())))
        for real_path, file in unread.items():
            documents[real_path] = None
            with problems.gathering(Document(file).place):
                documents[real_path] = read_document(file)
            if document := documents[real_path]:
                entries.add(_entry_count(document))
                values.add(document.value_count)
        if not importing and all(
            _is_blank(documents[real_path], needs_jobs=name == settings.system_name) for real_path in files
        ):
            message = "holds no job files (*.yaml with `jobs`). To really have no jobs, write `jobs: {}` in one"
            problems.add(place, f"the folder {Place(folder).shown_file} {message}")
    return [document for document in documents.values() if document and document.root is not None]


def _size_of(file: Path) -> int:
    """One that cannot be read, or is too large on its own, is reported as that."""
    with suppress(OSError):
        return min(file.stat().st_size, MAX_FILE_BYTES)
    return 0


def _entry_count(document: Document) -> int:
    sections = document.root if isinstance(document.root, dict) else {}
    return sum(len(content) for name, content in sections.items() if name != "defaults" and isinstance(content, dict))


def _is_blank(document: Document | None, *, needs_jobs: bool) -> bool:
    if document is None or not isinstance(document.root, dict | None):
        return False
    given = {key for key, value in (document.root or {}).items() if value not in (None, "")}
    return JOBS not in given if needs_jobs else not given


def _job_files(folder: Path, count: Tally, problems: Problems) -> dict[str, Path]:
    """By their real paths, so that a file reached twice counts once."""

    def unreadable(error: OSError) -> None:
        problems.add(Place(Path(error.filename)), f"cannot read this folder: {error.strerror}")

    found, seen = [], set()
    for parent, subfolders, names in os.walk(folder, onerror=unreadable, followlinks=True):
        seen.add(os.path.realpath(parent))
        subfolders[:] = sorted(
            name for name in subfolders if not name.startswith(".") and os.path.realpath(Path(parent, name)) not in seen
        )
        names = [name for name in sorted(names) if not name.startswith(".") and name.lower().endswith(YAML_SUFFIXES)]
        count.add(len(names))
        found.append((Path(parent), names))
    return {os.path.realpath(file): file for parent, names in found for file in map(parent.joinpath, names)}


def _declarations(document: Document, sections: Collection[str], problems: Problems) -> Iterator[tuple[str, str, Any]]:
    if not isinstance(document.root, dict):
        problems.add(Place(document.file), "a job file should be a mapping that starts with `jobs:`")
        return
    for section, content in document.root.items():
        if section not in sections and section != "defaults":
            hint = suggest(section, [*sections, "defaults"])
            problems.add(document.place((section,)), f"unknown section '{section}'{hint}")
        elif content and not isinstance(content, dict):
            problems.add(document.place((section,)), f"{section} should be a mapping by name, not a list or text")
        elif content and section != "defaults":
            yield from ((section, key, values) for key, values in content.items())


def _apply(entry: Entry, path: KeyPath, layer: Any, environments: Environments) -> None:
    """Lays a mapping, and then its override for this environment, over the entry."""
    values = dict(_mapping(layer, path))
    overrides = _mapping(values.pop("environments", None) or {}, (*path, "environments"))
    layers, names = {path: values}, dict[KeyPath, str]()
    for name, override in overrides.items():
        names[override_path := (*path, "environments", name)] = name
        override = _mapping(override or {}, override_path)
        if name == environments.own:
            layers[override_path] = override
    for at, own in layers.items():
        names |= {(*at, "onlyIn", index): str(name) for index, name in enumerate(listed(own.get("onlyIn")))}
        _overlay(entry, at, own)
    environments.check(names)


def _overlay(entry: Entry, path: KeyPath, values: dict[str, Any]) -> None:
    if any(values.get(key) is not None for key in _WHAT_TO_RUN):
        entry.values = {key: value for key, value in entry.values.items() if key not in _WHAT_TO_RUN}
    entry.values |= values
    entry.origins |= dict.fromkeys(values, path)


def _mapping(value: Any, path: KeyPath) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise Refused("should be a mapping of keys to values", *path)
    return value
