"""Drives the real Pulumi CLI."""

import re
import subprocess
import zlib
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from unittest import mock

import psutil

from tests.support.commands import dbjobs
from tests.support.files import StackFiles
from tools.pulumi_cli import pulumi_environment

ONE_THREAD = """\
import asyncio, concurrent.futures
asyncio.get_event_loop().set_default_executor(concurrent.futures.ThreadPoolExecutor(1))
"""


@dataclass
class Outcome:
    output: str
    succeeded: bool = True

    @property
    def changes(self):
        """Such as {"updated": 1}. Servers count too, and the stack's own resource."""
        summary = self.output.rpartition("Resources:")[2]
        return {verb: int(count) for count, verb in re.findall(r"^\s+[-+~]+\s*(\d+) (?:to )?(\w+)", summary, re.M)}

    def __contains__(self, text):
        return text in self.output

    def __repr__(self):
        return self.output


def kill_with_plugins(process):
    """As when a machine is switched off. Each plugin has a process group of its own."""
    with suppress(psutil.NoSuchProcess):
        for each in (process, *process.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                each.kill()


class PulumiStack(StackFiles):
    def __init__(self, files, backend, name="dev"):
        super().__init__(files, backend, name)
        self.home = files.folder.parent
        self.environment = pulumi_environment(self.home) | backend.environment
        self.run("stack", "init")

    def run(self, *arguments, fails=False):
        """With `fails=None`, either end will do."""
        with self._in_order() if "--parallel=1" in arguments else nullcontext():
            done = subprocess.run(self.command(*arguments), **self._process_options(), timeout=600)
        assert fails in (None, done.returncode != 0), done.stdout
        assert "Traceback" not in done.stdout, done.stdout
        return Outcome(done.stdout, done.returncode == 0)

    @contextmanager
    def started(self, *arguments):
        """Yields the CLI's process, and leaves nothing of it running."""
        with psutil.Popen(self.command(*arguments), **self._process_options()) as process:
            try:
                yield process
            finally:
                kill_with_plugins(process)

    @contextmanager
    def _in_order(self):
        """A current Pulumi registers resources from four threads even with --parallel=1, so any could come first."""
        program = (self.files.folder / "__main__.py").read_text(encoding="utf-8")
        self.files.write("__main__.py", ONE_THREAD + program)
        try:
            yield
        finally:
            self.files.write("__main__.py", program)

    def _process_options(self):
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return {"cwd": self.files.folder, "env": self.environment, "encoding": "utf-8", **streams}

    def command(self, *arguments):
        return ["pulumi", *arguments, "--stack", self.name, "--non-interactive", "--color=never"]

    def up(self, *options, fails=False):
        return self.run("up", "--yes", "--skip-preview", *options, fails=fails)

    def preview(self, *options, fails=False):
        return self.run("preview", "--diff", *options, fails=fails)

    def refresh(self, fails=False):
        return self.run("refresh", "--yes", "--skip-preview", fails=fails)

    def destroy(self, fails=False):
        return self.run("destroy", "--yes", "--skip-preview", fails=fails)

    def dbjobs(self, *arguments, status=0):
        with mock.patch.dict("os.environ", self.environment, clear=True):
            return dbjobs(*arguments, "-s", self.name, status=status)

    def assert_settled(self):
        """Neither a refresh nor the preview after it finds anything."""
        outcome = self.preview("--refresh", "--expect-no-changes")
        assert "drifted" not in outcome, outcome

    def urn(self, name, kind="Job"):
        return f"urn:pulumi:{self.name}::shop::pulumi-python:dynamic/dbjobs/{self.backend.platform}:{kind}::{name}"

    def stored_text(self):
        """All that Pulumi keeps: the state, its backups and history, and its home folder."""
        files = [file for folder in ("state", "home") for file in (self.home / folder).rglob("*") if file.is_file()]
        return "".join(_unpacked(file.read_bytes()).decode(errors="replace") for file in files)


def _unpacked(content):
    """A command's log is encrypted or only compressed, and may be cut short."""
    is_compressed = content.startswith(b"\x1f\x8b")
    return zlib.decompressobj(wbits=31).decompress(content) if is_compressed else content
