"""What `pulumi stack select` last chose, from Pulumi's home folder. Asking Pulumi itself would need its backend."""

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..core.errors import DbJobsError
from .project import Project


class UnclearSelection(DbJobsError):
    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause}; add -s STACK")


def selected_stack(project: Project) -> str | None:
    """None only if nothing is selected at all."""
    if named := os.environ.get("PULUMI_STACK"):
        return named
    workspaces = [_read(_workspace_file(project, spelling)) for spelling in _spellings(project.file)]
    # From 3.256 Pulumi keeps a stack for each backend, and leaves an earlier `stack` behind, stale.
    if by_backend := workspaces[0].get("stacks"):
        if selected := by_backend.get(_backend_url(project)):
            return str(selected)
        raise UnclearSelection("cannot tell which stack is selected for the backend in use")
    chosen = {str(each["stack"]) for each in workspaces if each.get("stack")}
    if len(chosen) > 1:
        raise UnclearSelection(f"this folder has two paths, which have {' and '.join(sorted(chosen))} selected")
    return chosen.pop() if chosen else None


def _spellings(file: Path) -> list[Path]:
    """A current CLI goes by the real path. An older one goes by the shell's, which may lead through a link."""
    shells = Path(os.environ.get("PWD", ""))
    for folder in (shells, *shells.parents):
        with suppress(OSError):
            if folder.samefile(file.parent):
                return [file.resolve(), folder / file.name, file]
    return [file.resolve(), file]


def _home() -> Path:
    return Path(os.environ.get("PULUMI_HOME") or Path.home() / ".pulumi")


def _workspace_file(project: Project, spelling: Path) -> Path:
    digest = hashlib.sha1(os.fsencode(spelling), usedforsecurity=False).hexdigest()
    return _home() / "workspaces" / f"{project.name}-{digest}-workspace.json"


def _backend_url(project: Project) -> str | None:
    login = Path(os.environ.get("PULUMI_CREDENTIALS_PATH") or _home(), "credentials.json")
    return os.environ.get("PULUMI_BACKEND_URL") or project.backend_url or _read(login).get("current")


def _read(file: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(file.read_bytes()))
    except FileNotFoundError:
        return {}
    except (OSError, TypeError, ValueError):
        raise UnclearSelection(f"cannot tell which stack is selected, as {file} cannot be read") from None
