"""The config that Pulumi hands to the program, and the plan that follows from it."""

from pathlib import Path

import pulumi
from pulumi.runtime import get_config, get_config_env, is_config_secret

from .stackfiles.config import PREFIX, Settings, may_have_more, own_values, read_config
from .stackfiles.plan import Plan, plan_stack
from .stackfiles.problems import Place
from .stackfiles.project import CONFIG_FILE_VARIABLE, Project
from .stackfiles.resolved import Resolved


def current_plan() -> Plan:
    project, stack, resolved = Project.around(Path.cwd()), pulumi.get_stack(), _resolved_config()
    document = project.stack_document(stack)
    plan = plan_stack(project, stack, read_config(document, resolved))
    if not may_have_more(document) and not resolved.follows_from(own_values(document)):
        pulumi.warn(
            f"this is not the config in {Place(document.file).shown_file}; for `dbjobs drift` and the other commands, "
            f"set {CONFIG_FILE_VARIABLE} to the file that --config-file names"
        )
    return plan


def _resolved_config() -> Resolved:
    keys = {*get_config_env(), *(PREFIX + key for key in Settings.field_keys())}
    texts = {key: text for key in keys if (text := get_config(key)) is not None}
    return Resolved.of(texts, {key for key in texts if is_config_secret(key)})
