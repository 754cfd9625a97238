"""A stack's config as its program gets it, secrets included."""

import json
from typing import Any

from ..core.pulumi_cli import run_pulumi
from ..stackfiles.config import PREFIX, StackConfig, has_secure_values, is_configured, read_config
from ..stackfiles.document import read_document
from ..stackfiles.project import Project, short_name


def read_stack_config(project: Project, stack: str) -> StackConfig | None:
    """With its secrets decrypted. None for a stack without job files."""
    name = short_name(stack)
    document = read_document(project.stack_file(name)) if name in project.stack_files else None
    if document is None or not is_configured(document):
        return None
    resolved = read_config_values(project, stack, PREFIX) if has_secure_values(document) else None
    return read_config(document, resolved)


def read_config_values(project: Project, stack: str, prefix: str) -> dict[str, Any]:
    values = json.loads(run_pulumi(project.file.parent, stack, "config", "--json", "--show-secrets"))
    own = {key.removeprefix(prefix): value for key, value in values.items() if key.startswith(prefix)}
    return {key: value.get("objectValue", value.get("value")) for key, value in own.items()}


def set_secret(project: Project, stack: str, path: str, value: str) -> None:
    # On standard input, since other users of this machine can see a command line.
    run_pulumi(project.file.parent, stack, "config", "set", "--secret", "--path", path, given=value)
