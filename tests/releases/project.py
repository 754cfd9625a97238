"""A release's project, copied beside a fresh server. Its files hold stand-ins for whatever differs between runs."""

import json
import re
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from tests.releases.snapshots import SNAPSHOTS, decode
from tests.support.backends import BACKENDS
from tests.support.files import ProjectFiles
from tests.support.pulumi_stack import PulumiStack
from tools.pulumi_cli import pulumi_environment

RELEASES = Path(__file__).parent
STATE, SERVER = "state.json", "server.json"
PREFIX = "v-"
HELD, HOLD_REASON = "held", "Waiting for (the) fix"


class ReleasedStack(PulumiStack):
    def __init__(self, source, home, backend):
        self.source, self.home, self.backend, self.name = source, home, backend, "dev"
        self.files = ProjectFiles(home / "project")
        self.environment = pulumi_environment(home) | backend.environment
        self.snapshot = SNAPSHOTS[backend.platform](backend)
        settings = backend.settings
        stand_ins = {
            "65432": settings[backend.port_setting],
            "/stand-in/ca.pem": settings.get("caFile"),
            "/stand-in/driver.so": settings.get("driver") if backend.platform != "ase" else None,
            "stand-in-password": getattr(backend, "password", None),
        }
        self._real = {stand_in: str(value) for stand_in, value in stand_ins.items() if value}
        for file in [*source.rglob("*.yaml"), *source.rglob("*.sql"), *source.glob("*.py")]:
            self.files.write(file.relative_to(source), self._localised(file))
        self.run("stack", "init")

    def restore(self):
        items = json.loads(self._localised(self.source / SERVER), object_hook=decode)
        state = json.loads(self._localised(self.source / STATE))
        with self.snapshot.clock_at(datetime.fromisoformat(state["deployment"]["manifest"]["time"])):
            self.snapshot.restore(items)
        state = self.snapshot.renumbered(state, items)
        (self.home / STATE).write_text(json.dumps(state), encoding="utf-8")
        self.run("stack", "import", "--file", str(self.home / STATE))

    def portable(self, text):
        return _replaced(text, {real: stand_in for stand_in, real in self._real.items()})

    def _localised(self, file):
        return _replaced(file.read_text(encoding="utf-8"), self._real)


def held(jobs):
    """The jobs that were put on hold: `held`, `held-light` and so on, but not their starters."""
    return [name for name in jobs if re.fullmatch(rf"{HELD}(-\w+)?", name)]


@contextmanager
def released_stack(source, home):
    kind = BACKENDS[source.name]
    with kind.start() as server, kind(server) as backend:
        backend.prefix = PREFIX
        yield ReleasedStack(source, home, backend)


def _replaced(text, words):
    pattern = "|".join(map(re.escape, words))
    return re.sub(rf"(?<![\w.+-])({pattern})(?![\w+-])", lambda found: words[found[0]], text)
