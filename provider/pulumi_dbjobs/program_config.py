"""The config that Pulumi hands to the program, and the plan that follows from it."""

import json
from pathlib import Path

import pulumi
from pulumi.runtime import get_config, get_config_env, is_config_secret

from .core.stored import CONFIG_OUTPUT
from .stackfiles.config import PREFIX, Settings, may_have_more, own_values, read_config
from .stackfiles.plan import Plan, plan_stack
from .stackfiles.project import Project
from .stackfiles.resolved import Resolved


def current_plan() -> Plan:
    project, stack, resolved = Project.around(Path.cwd()), pulumi.get_stack(), _resolved_config()
    document = project.stack_document(stack)
    plan = plan_stack(project, stack, read_config(document, resolved))
    if not may_have_more(document) and not resolved.follows_from(own_values(document)):
        # Pulumi does not keep the name of a `--config-file`, and the commands have to go by what was deployed.
        pulumi.export(CONFIG_OUTPUT, pulumi.Output.secret(json.dumps(resolved.values)))
    return plan


def _resolved_config() -> Resolved:
    keys = {*get_config_env(), *(PREFIX + key for key in Settings.field_keys())}
    texts = {key: text for key in keys if (text := get_config(key)) is not None}
    return Resolved.of(texts, {key for key in texts if is_config_secret(key)})
