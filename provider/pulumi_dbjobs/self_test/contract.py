"""What a platform supplies for `dbjobs doctor --self-test --full`: a `SELF_TEST` in its `self_test.py`."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from ..core.errors import DbJobsError
from ..core.platform import Platform
from .scratch import Files, Scratch


class Skipped(DbJobsError):
    """This server or login cannot make the check. The message says what it would take."""


@dataclass(frozen=True)
class Trial:
    """Something that has to work. It fails by raising `DbJobsError`."""

    title: str
    run: Callable[[Scratch], None]


@dataclass(frozen=True)
class Fact:
    """A point that the code takes on trust, and that a server can settle."""

    title: str
    """The question, as the platform's page lists it."""
    assumed: str
    ask: Callable[[Scratch], str]
    """Returns the server's answer, in the words of `assumed` if it agrees."""
    either_way: bool = False
    """The code suits any answer, so another one is reported and is no failure."""


Check = Trial | Fact


@dataclass(frozen=True)
class SelfTest:
    checks: Sequence[Check]
    """Each gets a `Scratch` of its own, and runs whatever became of the others."""
    version: Callable[[Any], str]
    """Takes a client. The server's product, version and edition."""
    private_names: Callable[[Any], Iterable[str]]
    """Takes a client. What the server calls itself and the login, which its messages may quote."""


def deploying(title: str, *in_turn: Files) -> Trial:
    """Deploys each job file over the one before, and then removes it all."""

    def run(scratch: Scratch) -> None:
        for files in (*in_turn, {}):
            scratch.deploy(files)

    return Trial(title, run)


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise DbJobsError(f"{what} is {found!r}, and should be {wanted!r}")


def self_test_of(platform: Platform) -> SelfTest:
    self_test: SelfTest = import_module(f"pulumi_dbjobs.{platform.name}.self_test").SELF_TEST
    return self_test
