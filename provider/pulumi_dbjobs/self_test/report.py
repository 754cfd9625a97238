"""A self-test's results as they can be shown to strangers: with no secrets, hosts, logins or names of users' jobs."""

import getpass
import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict
from importlib import metadata
from typing import Any
from urllib.parse import quote

from ..core.data import leaves, map_leaves
from ..core.masking import mask_echo
from ..core.operations import Finding
from ..core.server import DatabaseServerSpec
from ..estate.stack import Site
from .runner import Result

HIDDEN = "[hidden]"

_HARMLESS_SETTINGS = ("timezone", "tls", "signIn", "cloud", "hosting", "authentication", "encryptPassword")
_OUR_WORDS = ("title", "verdict", "assumed", "topic")
_IP_ADDRESS = r"(?<![\d.])\d{1,3}(?:\.\d{1,3}){3}(?!\.?\d)|(?:[0-9a-f]{1,4}:){7}[0-9a-f]{1,4}|[0-9a-f:]*::[0-9a-f:]+"


def report_of(
    site: Site, version: str, findings: Sequence[Finding], results: Sequence[Result], private: Iterable[str]
) -> dict[str, Any]:
    names = sorted({*_names_in(site), *_operator(), *filter(None, map(str.strip, private))}, key=len, reverse=True)
    pattern = re.compile(rf"(?<![^\W_])(?:{'|'.join([*map(re.escape, names), _IP_ADDRESS])})(?![^\W_])", re.I)
    secrets = [*site.secrets, *_passwords(site)]

    def hide(value: Any) -> Any:
        return pattern.sub(HIDDEN, mask_echo(value, secrets)) if isinstance(value, str) else value

    def shown(item: Finding | Result) -> dict[str, Any]:
        fields = asdict(item)
        ours = [*_OUR_WORDS, *(["detail"] if fields["detail"] == fields.get("assumed") else [])]
        return {key: value if key in ours else map_leaves(value, hide) for key, value in fields.items()}

    return {
        "dbjobs": metadata.version("pulumi-dbjobs"),
        "platform": site.platform.name,
        "version": version,
        "findings": list(map(shown, findings)),
        "checks": list(map(shown, results)),
    }


def _names_in(site: Site) -> Iterable[str]:
    """A message may quote one part of a setting: a host's first label, or the subscription in an agent's id."""
    settings = {key: value for key, value in site.server.settings().items() if key not in _HARMLESS_SETTINGS}
    texts = [site.server.address, site.managed_by, *(leaf for leaf in leaves(settings) if isinstance(leaf, str))]
    parts = [part for text in texts for part in re.findall(r"[\w.$#-]+", text)]
    labels = [part.partition(".")[0] for part in parts]
    names = [each.wanted.name for each in site.objects]
    return (name for name in (*texts, *parts, *labels, *names) if name and not name.isdigit())


def _operator() -> Iterable[str]:
    """A hold names who placed it, and a mark has that name percent-encoded."""
    with suppress(KeyError, OSError):
        login = getpass.getuser()
        yield from (login, quote(login, safe=" @"))


def _passwords(site: Site) -> Iterable[str]:
    settings = site.server.settings()
    yield from (settings[key] for key in site.server.secret_keys() if key in settings)
    if isinstance(site.server, DatabaseServerSpec) and site.server.password_env:
        yield os.environ.get(site.server.password_env, "")
