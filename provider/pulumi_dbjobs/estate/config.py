"""A stack's config as its program gets it, secrets included."""

import json

from ..core.errors import DbJobsError
from ..core.pulumi_cli import run_pulumi
from ..core.stored import StackState
from ..stackfiles.config import StackConfig, has_secure_values, may_have_more, own_values, read_config
from ..stackfiles.project import Project, named_config_file, short_name
from ..stackfiles.resolved import Resolved


def read_stack_config(project: Project, stack: str, state: StackState | None) -> StackConfig | None:
    """With its secrets decrypted. None for a stack without job files, such as a Python program's."""
    document = project.stack_document(short_name(stack))
    if state and state.config and not named_config_file():
        return read_config(document, Resolved(state.config))
    resolved = None
    if has_secure_values(document) or may_have_more(document):
        try:
            resolved = read_config_values(project, stack)
        except DbJobsError:
            # With the backend gone, an emergency goes by the file alone, and is told so when the state is missed too.
            if has_secure_values(document) or state:
                raise
    return read_config(document, resolved) if (resolved.values if resolved else own_values(document)) else None


def read_config_values(project: Project, stack: str) -> Resolved:
    found = json.loads(_pulumi_config(project, stack, "--json", "--show-secrets"))
    texts = {key: each["value"] for key, each in found.items()}
    return Resolved.of(texts, {key for key, each in found.items() if each.get("secret")})


def set_secret(project: Project, stack: str, path: str, value: str) -> None:
    # On standard input, since other users of this machine can see a command line.
    _pulumi_config(project, stack, "set", "--secret", "--path", path, given=value)


def _pulumi_config(project: Project, stack: str, *arguments: str, given: str = "") -> bytes:
    options = [f"--config-file={named}"] if (named := named_config_file()) else []
    return run_pulumi(project.file.parent, stack, "config", *arguments, *options, given=given)
