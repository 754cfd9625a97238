"""Watches and breaks the ASE simulator between procedure calls."""

import itertools
from unittest import mock

from pulumi_dbjobs.core.errors import DbJobsError
from tests.simulators.ase.procedures import Refusal

BOTH_SERVERS = {"name": "both", "servers": ["EAST", "WEST"]}
OLD, NEW = "select 'old'\n" * 150, "select 'new'\n" * 150


def watch(server):
    """Collects what could have fired after each procedure call."""
    seen = set()

    def intercept(_procedure, arguments, run):
        status = run(**arguments)
        seen.update(server.live_commands().values())
        return status

    server.intercept = intercept
    return seen


def fail_at(server, number, for_good=False, of=""):
    """Refuses the call with this number, counting those `of` one procedure or of all from 0, and perhaps all later."""
    calls, has_failed = itertools.count(), False

    def intercept(procedure, arguments, run):
        nonlocal has_failed
        if (for_good and has_failed) or (procedure.startswith(of) and next(calls) == number):
            has_failed = True
            raise Refusal("The log is full.")
        return run(**arguments)

    server.intercept = intercept


def up_until_killed(quick, number, of=""):
    """Whether it was over before the call with this number."""
    fail_at(quick.backend.server, number, for_good=True, of=of)
    try:
        with mock.patch("pulumi_dbjobs.core.change._undo", return_value=""):
            quick.up()
    except DbJobsError:
        return False
    finally:
        quick.backend.server.intercept = None
    return True
