"""The config that Pulumi hands to the program, and the plan that follows from it."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import pulumi
from pulumi.runtime.config import is_config_secret

from .core.errors import DbJobsError
from .stackfiles.config import PREFIX, Settings, read_config
from .stackfiles.document import Document, read_document
from .stackfiles.plan import Plan, plan_stack
from .stackfiles.project import Project

_STRUCTURED = ("include", "variables", "secrets", "servers")


def current_plan() -> Plan:
    project, stack = Project.around(Path.cwd()), pulumi.get_stack()
    file = project.stack_file(stack) if stack in project.stack_files else None
    document = read_document(file) if file else Document(project.stacks_folder / f"Pulumi.{stack}.yaml")
    return plan_stack(project, stack, read_config(document, _resolved_config()))


def _resolved_config() -> dict[str, Any]:
    config, values = pulumi.Config(PREFIX.rstrip(":")), {}
    for key in Settings.field_keys():
        if is_config_secret(PREFIX + key) and key not in ("secrets", "servers"):
            raise DbJobsError(f"{PREFIX}{key} holds a secure value, which belongs in {PREFIX}secrets")
        values[key] = text = config.get(key)
        if text and key in _STRUCTURED:
            # `include` may be one folder, as plain text.
            with suppress(ValueError):
                values[key] = json.loads(text)
    return values
