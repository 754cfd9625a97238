"""Finds a Pulumi project's stacks on disk, with no backend or passphrase."""

import os
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from ..core.errors import DbJobsError
from ..core.text import suggest
from .document import Document, read_document
from .problems import BadFiles, Place, Problem

YAML_SUFFIXES = (".yaml", ".yml")
CONFIG_FILE_VARIABLE = "PULUMI_OPTION_CONFIG_FILE"
"""A current Pulumi reads it as `--config-file`."""


def named_config_file() -> Path | None:
    """One that stands in for the stack's own."""
    return Path(named).absolute() if (named := os.environ.get(CONFIG_FILE_VARIABLE)) else None


def short_name(stack: str) -> str:
    """Pulumi also takes a stack as `<organization>/<project>/<stack>`; files and marks have only the last part."""
    return stack.rpartition("/")[2]


@dataclass(frozen=True)
class Project:
    file: Path
    name: str
    stacks_folder: Path
    backend_url: str | None = None

    @classmethod
    def nearest(cls, start: Path) -> "Project | None":
        for file in (folder / f"Pulumi{suffix}" for folder in (start, *start.parents) for suffix in YAML_SUFFIXES):
            if file.is_file():
                settings = read_document(file).root
                if not isinstance(settings, dict) or not settings.get("name"):
                    raise DbJobsError(f"{file} needs a `name`")
                stacks_folder = file.parent / str(settings.get("stackConfigDir") or "")
                backend_url = backend.get("url") if isinstance(backend := settings.get("backend"), dict) else None
                return cls(file, str(settings["name"]), stacks_folder, backend_url)
        return None

    @classmethod
    def around(cls, start: Path) -> "Project":
        if project := cls.nearest(start):
            return project
        raise DbJobsError("there is no Pulumi.yaml here or above; go to the project's folder, or run `dbjobs init`")

    @property
    def jobs_folder(self) -> Path:
        """Holds a folder for each system."""
        root = self.file.parent
        return root / "stacks" if self.stacks_folder == root else self.stacks_folder

    @cached_property
    def stack_files(self) -> dict[str, Path]:
        files = [file for file in self.stacks_folder.glob("Pulumi.*.*") if file.suffix in YAML_SUFFIXES]
        # Of a stack's two files, the one that Pulumi reads comes last and wins.
        files.sort(key=lambda file: (file.stem, file.suffix == self.file.suffix))
        return {file.stem.removeprefix("Pulumi."): file for file in files}

    @cached_property
    def _configs(self) -> list[dict[str, Any]]:
        """A stack file that is broken is reported when its own stack is read."""
        found = []
        for file in self.stack_files.values():
            with suppress(BadFiles, KeyError, TypeError, ValueError):
                found.append(dict(read_document(file).root["config"]))
        return [config for config in found if "dbjobs:environment" in config]

    @property
    def environments(self) -> set[str]:
        return {str(config["dbjobs:environment"]) for config in self._configs}

    def environments_of(self, system: str) -> set[str]:
        return {str(each["dbjobs:environment"]) for each in self._configs if each.get("dbjobs:systemName") == system}

    @property
    def platform_names(self) -> set[str]:
        names = set()
        for config in self._configs:
            with suppress(AttributeError, KeyError):
                names |= {str(server.get("platform")) for server in config["dbjobs:servers"].values()}
        return names

    def stack_document(self, stack: str) -> Document:
        """Empty for a stack without a file."""
        if named_config_file() or stack in self.stack_files:
            return read_document(self.stack_file(stack))
        return Document(self.stacks_folder / f"Pulumi.{stack}.yaml")

    def stack_file(self, stack: str) -> Path:
        if named := named_config_file():
            return named
        if stack not in self.stack_files:
            raise DbJobsError(f"there is no file for the stack '{stack}'{suggest(stack, self.stack_files)}")
        if (file := self.stack_files[stack]).suffix != self.file.suffix:
            raise BadFiles(Problem(Place(file), f"Pulumi does not read it; rename it to {file.stem}{self.file.suffix}"))
        return file
