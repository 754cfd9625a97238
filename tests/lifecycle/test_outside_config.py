"""Config that is not in the stack's file, through the real CLI.

ESC needs Pulumi Cloud. Pulumi merges an environment into the stack's config before anything of ours sees it, so here
a script in front of the CLI hands over the merged config with `--config-file`.
"""

import os
import shlex

import pytest
import yaml

from tools.pulumi_cli import find_pulumi

pytestmark = pytest.mark.parametrize("backend", ["postgres"], indirect=True)

OWN_FILE, OUTSIDE = "stacks/Pulumi.dev.yaml", "outside.yaml"
FROM_OUTSIDE = "--config-file", OUTSIDE


def set_outside(stack, plain=None, secure=None):
    content = yaml.safe_load((stack.files.folder / OWN_FILE).read_text())
    content["config"] |= {f"dbjobs:{key}": value for key, value in (plain or {}).items()}
    stack.files.write(OUTSIDE, content)
    for path, value in (secure or {}).items():
        stack.run("config", "set", "--secret", "--path", f"dbjobs:{path}", value, *FROM_OUTSIDE)


def import_environment(stack):
    stack.files.write(OWN_FILE, (stack.files.folder / OWN_FILE).read_text() + "environment: [shop/dev]\n")


def serve_environment(stack):
    script = stack.home / "in-front" / "pulumi"
    script.parent.mkdir()
    script.touch(mode=0o755)
    merged = shlex.join(FROM_OUTSIDE)
    script.write_text(f'#!/bin/sh\n[ "$1" = stack ] || set -- "$@" {merged}\nexec "{find_pulumi()}" "$@"\n')
    stack.environment["PATH"] = os.pathsep.join([str(script.parent), stack.environment["PATH"]])


def without_password(backend):
    return {key: value for key, value in backend.settings.items() if key != "passwordEnv"}


def test_a_secure_server_variable_and_a_misspelt_setting_are_refused(stack, backend):
    stack.declare({"call": {"sql": "SELECT '${var.key}'"}})
    set_outside(stack, {"pasued": True}, {"servers.main.variables.key": "MARKER"})

    outcome = stack.up(*FROM_OUTSIDE, "--diff", fails=True)

    assert "dbjobs:servers.main.variables.key: comes from outside this file" in outcome
    assert "pasued: unknown key; did you mean 'paused'?" in outcome
    assert "MARKER" not in outcome.output + stack.stored_text()
    assert backend.jobs() == {}


def test_the_commands_see_what_an_environment_adds(stack, backend):
    stack.declare({"call": {"sql": "SELECT '${secret.key}'"}}).configure(servers={"main": without_password(backend)})
    set_outside(stack, {"paused": True}, {"secrets.key": "MARKER", "servers.main.password": backend.password})
    import_environment(stack)
    serve_environment(stack)

    shown = stack.up("--diff").output

    assert (backend.jobs()["call"].sql, backend.jobs()["call"].enabled) == ("SELECT 'MARKER'", False)
    assert stack.dbjobs("validate") == "dev: 1 job, no problems\n"
    assert stack.dbjobs("next", "--json") == {"call": []}
    assert "no drift" in stack.dbjobs("drift")
    assert not any(secret in shown + stack.stored_text() for secret in ("MARKER", backend.password))
    assert "warning" not in shown


def test_an_environment_that_cannot_be_read_fails_drift_and_stops_no_emergency(stack, backend):
    """The file backend has no ESC."""
    stack.declare({"load": {}}).up()
    import_environment(stack)

    assert "ESC environments cannot be read" in stack.dbjobs("validate")
    assert "`pulumi config --json` failed" in stack.dbjobs("drift", status=2)
    stack.environment["PULUMI_BACKEND_URL"] += "-gone"
    assert "going by the files alone" in stack.dbjobs("disable", "load", "--reason", "Wrong data")
    assert not backend.jobs()["load"].enabled


def test_the_commands_take_a_config_file_as_pulumi_does(stack, backend):
    stack.declare({"call": {"sql": "SELECT '${secret.key}'"}})
    servers = {"main": without_password(backend) | {"password": "${secret.deploy}"}}
    secure = {"secrets.key": "MARKER", "secrets.deploy": backend.password}
    set_outside(stack, {"paused": True, "servers": servers}, secure)

    shown = stack.up(*FROM_OUTSIDE, "--diff").output

    assert "no drift" in stack.dbjobs("drift")
    assert not any(secret in shown + stack.stored_text() for secret in ("MARKER", backend.password))
    stack.environment["PULUMI_OPTION_CONFIG_FILE"] = OUTSIDE
    assert stack.dbjobs("validate") == "dev: 1 job, no problems\n"
    assert "no drift" in stack.dbjobs("drift")
    stack.preview(*FROM_OUTSIDE, "--expect-no-changes")


def test_nothing_in_the_stacks_own_file_is_taken_for_outside_config(stack, backend):
    """Pulumi gives types to values that we read as text."""
    variables = "a: 90, b: 1.5, c: true, d: no, e: 12:00, f: '007', g: off, h: '', i: 'True', j: Köln, k: \"x\\r\\ny\""
    text = f"""\
config:
  dbjobs:systemName: dev
  dbjobs:environment: dev
  dbjobs:paused: yes
  dbjobs:include: []
  dbjobs:variables: &shared {{{variables}}}
  dbjobs:servers:
    main: {{platform: postgres, host: 127.0.0.1, port: 1, tls: off, user: ~, variables: {{<<: *shared, z: -1}}}}
"""
    stack.declare({"load": {}}).files.write(OWN_FILE, text)
    stack.run("config", "set", "--secret", "--path", "dbjobs:servers.main.password", "x")

    assert "dbjobs:config" not in stack.preview()
