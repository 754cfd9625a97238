"""Records what a release stores: `python -m tests.releases.record VERSION CHECKOUT [PLATFORM...]`.

First copy the last release's folder to VERSION, and add to its projects whatever the new release can store.
CHECKOUT is that release's code, which deploys each project through the real Pulumi CLI.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.releases import by_hand
from tests.releases.project import HOLD_REASON, RELEASES, SERVER, STATE, held, released_stack
from tests.releases.snapshots import encode


def record(source, checkout, compiled):
    with tempfile.TemporaryDirectory() as home, released_stack(source, Path(home)) as stack:
        stack.environment |= {"PYTHONPATH": str(checkout / "provider"), "PYTHONPYCACHEPREFIX": str(compiled)}
        stack.environment.pop("PYTHONDONTWRITEBYTECODE", None)
        stack.run("config", "set", "--secret", "--path", "dbjobs:secrets.key", "MARKER")
        with stack.snapshot.taking() as items:
            getattr(by_hand, source.name)(stack.backend, stack.snapshot)
            stack.up()
            command = [sys.executable, "-c", "from pulumi_dbjobs.cli.main import app; app()"]
            for name in held(stack.backend.jobs()):
                hold = ["disable", name, "--reason", HOLD_REASON, "-s", stack.name]
                subprocess.run(command + hold, cwd=stack.files.folder, env=stack.environment, check=True)
        stack.assert_settled()
        _assert_only_ran(checkout, compiled)
        state = json.loads(stack.run("stack", "export", "--show-secrets").output)
        for resource in state["deployment"]["resources"]:
            for key in ("sourcePosition", "stackTrace"):  # Paths of the recording machine.
                resource.pop(key, None)
        config = "stacks/Pulumi.dev.yaml"
        texts = {
            config: (stack.files.folder / config).read_text(encoding="utf-8"),
            STATE: _one_a_line(state["deployment"].pop("resources"), within=state),
            SERVER: _one_a_line(items),
        }
        for name, text in texts.items():
            (source / name).write_text(stack.portable(text), encoding="utf-8")


def _assert_only_ran(checkout, compiled):
    """Python's cache mirrors the path of each module that any process imported."""
    packages = {Path("/", folder.relative_to(compiled)) for folder in compiled.rglob("pulumi_dbjobs")}
    assert packages == {checkout / "provider" / "pulumi_dbjobs"}, packages


def _one_a_line(items, within=None):
    lines = "[\n" + ",\n".join(json.dumps(item, default=encode, ensure_ascii=False) for item in items) + "\n]"
    if within:
        within["deployment"]["resources"] = "RESOURCES"
        lines = json.dumps(within).replace('"RESOURCES"', lines)
    return lines + "\n"


if __name__ == "__main__":
    version, checkout, *platforms = sys.argv[1:]
    with tempfile.TemporaryDirectory() as compiled:
        for source in sorted((RELEASES / version).iterdir()):
            if not platforms or source.name in platforms:
                record(source, Path(checkout).resolve(), Path(compiled))
