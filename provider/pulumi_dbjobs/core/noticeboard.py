"""Lets the program and the provider processes of one Pulumi operation tell each other what is still declared.

A resource is deleted by the process of the server entry that made it. If that entry has a new key now, or if `--target`
leaves the rest out, Pulumi tells the process nothing else, exactly as in a destroy. Notices are files, so they hold
digests in place of names, hosts and SQL.
"""

import hashlib
import json
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, BinaryIO

from filelock import FileLock, Timeout

from .errors import DbJobsError
from .mark import identity_of, new_token

_PROGRAM_SUFFIX = ".program"


def operation_at(engine_address: str) -> str:
    """Pulumi's engine listens on a new port in each operation."""
    return engine_address.rpartition(":")[2]


class Noticeboard:
    """A provider's notices count while it holds its lock: Pulumi kills its providers, and `operation` may recur."""

    def __init__(self, operation: str, *, program_of: str | None = None) -> None:
        """A stack's program posts notices that outlive it, as Pulumi deletes after the program has ended."""
        self._folder = Path(os.environ.get("PULUMI_HOME") or Path.home() / ".pulumi") / "dbjobs"
        self._operation = identity_of(operation)
        self._stack = program_of and identity_of(program_of)
        own = f"{self._stack}{_PROGRAM_SUFFIX}" if program_of else f"{new_token()}.jsonl"
        self._own = self._folder / f"{self._operation}-{own}"
        self._file: BinaryIO | None = None
        self._held = ExitStack()
        self._writing = threading.Lock()

    def digest(self, *parts: str) -> str:
        return hashlib.sha256(repr((self._operation, parts)).encode()).hexdigest()[:20]

    def post(self, notice: Any) -> None:
        with self._writing:
            self._file = self._file or self._open()
            self._file.write(json.dumps(notice).encode() + b"\n")
            self._file.flush()

    def program_file(self, stack: str | None) -> Path | None:
        """Of this operation, for that stack or else for any."""
        return next(
            self._folder.glob(f"{self._operation}-{identity_of(stack) if stack else '*'}{_PROGRAM_SUFFIX}"), None
        )

    def from_others(self) -> Iterator[Any]:
        for file in self._folder.glob(f"{self._operation}-*.jsonl"):
            if file != self._own and not _clear_if_abandoned(file):
                yield from notices_in(file)

    def close(self) -> None:
        self._held.close()

    def _open(self) -> BinaryIO:
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            for file in self._folder.glob("*.jsonl"):
                _clear_if_abandoned(file)
            if self._stack:
                # Or a later `destroy` whose engine gets the same port would take them for its own.
                for file in self._folder.glob(f"*-{self._stack}{_PROGRAM_SUFFIX}"):
                    file.unlink(missing_ok=True)
            else:
                self._held.enter_context(_lock_of(self._own))
            return self._held.enter_context(self._own.open("wb"))
        except OSError as error:
            raise DbJobsError(
                f"cannot write to {self._folder}: {error.strerror}. Set PULUMI_HOME to a folder that you can write to."
            ) from None


def notices_in(file: Path) -> Iterator[Any]:
    # A line that is still being written has no end.
    return map(json.loads, file.read_bytes().split(b"\n")[:-1])


def _lock_of(file: Path) -> FileLock:
    return FileLock(file.with_suffix(".lock"), timeout=0, thread_local=False)


def _clear_if_abandoned(file: Path) -> bool:
    try:
        with _lock_of(file):
            file.unlink(missing_ok=True)
    except Timeout:
        return False
    # Windows refuses while another process is clearing it too.
    with suppress(OSError):
        file.with_suffix(".lock").unlink()
    return True
