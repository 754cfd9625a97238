"""Marker values are planted as secrets, and then looked for in all that is printed or kept."""

import json
import re
from contextlib import nullcontext

import pytest
import typer
import yaml

from pulumi_dbjobs.cli.main import app
from pulumi_dbjobs.core.errors import DbJobsError
from tests.support.backends import ONE_PER_PLATFORM
from tests.support.effort import THOROUGH, effort
from tests.support.indiscreet import fail_runs, password_changed, refusing_new_jobs

SECRET = 'MarkerOne it\'s "a" MarkerTwo\\é MarkerThree'
PASSWORD = "MarkerPass-1"
ECHO = "echoed: near '{}' in N'{}', {}, {} and {}...".format(
    "MarkerTwo", SECRET.replace("'", "''"), json.dumps(SECRET), SECRET.upper(), SECRET[:-2]
)
WITH_PASSWORDS = [platform for platform in ONE_PER_PLATFORM if platform != "azure"]

WITH_THE_FILES = ["validate", "validate --json", "next", "script", "script --json"]
WITH_THE_SERVER = [
    "drift",
    "run call --wait",
    "run call --wait --json",
    "status",
    "status --json",
    "history",
    "history --json",
    "stop call",
    "disable call --reason test",
    "drift --json",
    "drift --markdown",
    "enable call",
    "purge call --before 2000-01-01 --yes",
    "doctor --self-test",
    "doctor --json",
]
WITH_BOTH = ["calendar --history", "import", "import --json"]
EVERY_COMMAND = [*WITH_THE_FILES, *WITH_THE_SERVER, *WITH_BOTH]
WITH_PULUMI_ITSELF = ["forget main"]

PROGRAM = """
import os
import pulumi
from pulumi_dbjobs import {platform} as db

settings, plain = {settings!r}, {plain!r}
secrets = {{key: pulumi.Output.secret(settings.pop(key)) for key in ("user", "host") if key in settings}}
if secrets:
    secrets["password"] = pulumi.Output.secret(os.environ["PASSWORD"])
server = db.Server("main", **settings, **secrets)
sql = pulumi.Output.secret(os.environ["SECRET"]).apply(lambda secret: plain["sql"] + " -- " + secret)
for key in os.environ["JOBS"].split():
    db.Job(key, server=server, name={prefix!r} + key, **plain | {{"sql": sql}})
db.Job("named", server=server, name=pulumi.Output.secret({prefix!r} + os.environ["NAME"]), **plain)
"""


def markers_in(text):
    return re.findall(r"(?i).{0,80}marker.{0,40}", text)


def with_secret(backend):
    return {"sql": backend.plain_job["sql"] + " -- ${secret.key}"}


def run_all(stack, commands):
    return "\n".join(stack.dbjobs(*command.split(), status=None) for command in commands)


def written_text(stack, but=None):
    """The project with its reports, the state with its history and backups, and Pulumi's home."""
    files = [file for file in stack.files.folder.parent.rglob("*") if file.is_file() and file.name != but]
    return "\n".join(file.read_text(errors="replace") for file in files)


def use_stored_password(stack, password, entries=("main",)):
    settings = {key: value for key, value in stack.backend.settings.items() if key != "passwordEnv"}
    stack.configure(servers=dict.fromkeys(entries, settings))
    for key in entries:
        stack.run("config", "set", "--secret", "--path", f"dbjobs:servers.{key}.password", password)


def test_no_command_that_reads_a_stack_is_left_out():
    assert {"init", *(command.split()[0] for command in EVERY_COMMAND + WITH_PULUMI_ITSELF)} == set(
        typer.main.get_command(app).commands
    )


@pytest.mark.parametrize("backend", ONE_PER_PLATFORM, indirect=True)
def test_no_command_or_failure_shows_a_secret(quick, backend, tally):
    backend.needs_own_server()
    quick.configure(secrets={"key": SECRET})
    quick.declare({"call": with_secret(backend)}).up()
    assert SECRET in backend.jobs()["call"].sql
    with refusing_new_jobs(backend, ECHO), pytest.raises(DbJobsError, match="echoed") as failure:
        quick.declare({"call": with_secret(backend), "refused": with_secret(backend)}).up()
    quick.declare({"call": with_secret(backend)}).up()
    backend.edit_sql("call", "MarkerThree", "MarkerFour")
    backend.create_by_hand("copy")
    backend.edit_sql("copy", "99", f"99 /* {SECRET} */")
    runs_echo = fail_runs(backend, "call", ECHO)

    shown = run_all(quick, EVERY_COMMAND) + quick.refresh()

    assert "has drifted" in shown
    assert ("echoed" in shown) == runs_echo
    # With no Pulumi to encrypt it, the config has the secret in the clear.
    kept = written_text(quick, but="Pulumi.dev.yaml")
    assert "99 /* ${secret.key} */" in kept
    assert markers_in(f"{failure.value}\n{shown}\n{kept}") == []
    tally("commands searched for secrets, in process", len(EVERY_COMMAND))


@pytest.mark.parametrize("backend", ONE_PER_PLATFORM, indirect=True)
def test_refresh_stores_no_secret_under_a_key_that_is_not_encrypted(quick, backend):
    quick.configure(secrets={"key": "MarkerOne"})
    quick.declare({"call": with_secret(backend)}).up()
    before = dict(quick.resources)
    # As when someone pastes it there, or a killed `up` of a Python program wrote one that the state does not know.
    quick.declare({"call": with_secret(backend) | {"description": "Now MarkerTwo"}}).up()
    quick.resources = before

    assert "has drifted: description" in quick.refresh()

    assert "MarkerTwo" not in str(quick.resources)
    assert quick.declare({"call": with_secret(backend)}).up() == {"call": "update"}
    quick.assert_settled()


@pytest.mark.parametrize(
    ("backend", "in_python"),
    effort([("oracle", True)], [(each, python) for each in ONE_PER_PLATFORM for python in (False, True)]),
    indirect=["backend"],
)
def test_pulumi_shows_and_keeps_no_secret(stack, backend, in_python, tally):
    backend.needs_own_server()

    def declare(*keys):
        stack.environment["JOBS"] = " ".join(keys)
        return stack if in_python else stack.declare(dict.fromkeys(keys, with_secret(backend)))

    with password_changed(backend, PASSWORD) if backend.has_host else nullcontext():
        if in_python:
            settings = {key: value for key, value in backend.settings.items() if key not in ("platform", "passwordEnv")}
            program = PROGRAM.format(
                platform=backend.platform, settings=settings, plain=backend.plain_job, prefix=backend.prefix
            )
            stack.files.write("__main__.py", program)
            config = yaml.safe_load((stack.files.folder / "stacks/Pulumi.dev.yaml").read_text())
            stack.files.write("stacks/Pulumi.dev.yaml", config | {"config": {}})
            stack.environment |= {"PASSWORD": PASSWORD, "SECRET": SECRET, "NAME": "MarkerName"}
        else:
            if backend.has_host:
                use_stored_password(stack, PASSWORD)
            stack.run("config", "set", "--secret", "--path", "dbjobs:secrets.key", SECRET)

        outputs = [declare("call").up("--diff")]
        assert SECRET in backend.jobs()["call"].sql
        with refusing_new_jobs(backend, ECHO):
            outputs.append(declare("call", "refused").up("--diff", fails=True))
        assert "echoed" in outputs[-1]
        declare("call")
        backend.edit_sql("call", "MarkerThree", "MarkerFour")
        fail_runs(backend, "call", ECHO)
        commands = effort(["drift", "status --json"], WITH_THE_SERVER if in_python else EVERY_COMMAND)
        commands = [*commands, *WITH_PULUMI_ITSELF]
        shown = run_all(stack, commands)
        assert "differs" in shown
        outputs.append(stack.run("refresh", "--yes", "--skip-preview", "--diff"))
        assert "has drifted" in outputs[-1]
        outputs += [stack.preview(), stack.up("--diff"), stack.run("stack", "history", "--json")] if THOROUGH else []
        outputs.append(stack.run("destroy", "--yes", "--skip-preview", "--diff"))

    assert backend.jobs() == {}
    kept = written_text(stack)
    assert "ciphertext" in kept
    assert markers_in("\n".join([shown, kept, *map(str, outputs)])) == []
    tally("commands searched for secrets, with Pulumi", len(commands) + len(outputs))


@pytest.mark.parametrize("backend", effort(["postgres"], WITH_PASSWORDS), indirect=True)
def test_a_rotated_password_has_the_way_forward_that_the_error_names(stack, backend):
    backend.needs_own_server()
    use_stored_password(stack, backend.password)
    stack.declare({"load": {}}).up()
    with password_changed(backend, PASSWORD):
        use_stored_password(stack, PASSWORD)
        assert "run `pulumi up --refresh=false`" in stack.refresh(fails=True)
        assert stack.up("--refresh=false").changes == {"updated": 1}
        stack.destroy()
    assert backend.jobs() == {}
    assert markers_in(written_text(stack)) == []


@pytest.mark.skipif(not THOROUGH, reason="only in `make thorough`")
@pytest.mark.parametrize("backend", ["postgres"], indirect=True)
def test_a_password_rotated_while_its_entry_gets_a_new_key(stack, backend):
    backend.needs_own_server()
    use_stored_password(stack, backend.password)
    stack.declare({"load": {}}).up()
    ids = backend.ids()
    with password_changed(backend, PASSWORD):
        use_stored_password(stack, PASSWORD, ["primary"])
        stack.up()
        stack.assert_settled()
    assert backend.ids() == ids
