"""DBJOBS_TEST_<PLATFORM> sends the suite to a server that it did not start. Here, this process has started it."""

import json
import os
import subprocess
import sys

import pytest

from tests.support.effort import effort
from tests.support.files import CHECKOUT
from tests.support.wire import Wire

TESTS = ("test_every_field_can_be_set_and_cleared_again", "test_wrong_settings_name_the_cause_and_write_nothing")
AS_MAKE_DOES = """import sys, pytest
from tests.real_servers.__main__ import point_at
point_at(sys.argv[1])
sys.exit(pytest.main(sys.argv[2:]))"""


@pytest.mark.parametrize("backend", effort(["postgres"], ["postgres", "sqlserver", "oracle"]), indirect=True)
def test_the_suite_goes_to_the_server_that_is_named(backend):
    backend.needs_own_server()
    with Wire(backend.settings["port"]) as wire:
        entry = backend.settings | {"port": wire.port, "passwordEnv": "PASSWORD"}
        named = {f"DBJOBS_TEST_{backend.platform.upper()}": json.dumps(entry), "PASSWORD": backend.password}
        tests = [f"tests/lifecycle/test_promises.py::{test}[{backend.platform}]" for test in TESTS]
        done = subprocess.run(
            [sys.executable, "-c", AS_MAKE_DOES, backend.platform, *tests],
            cwd=CHECKOUT,
            env=os.environ | named,
            capture_output=True,
            encoding="utf-8",
            timeout=600,
        )
    assert done.returncode == 0 and "2 passed" in done.stdout, done.stdout + done.stderr
    assert wire.requests > len(backend.field_changes)
