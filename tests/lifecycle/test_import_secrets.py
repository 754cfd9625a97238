"""Tokens leave the files on every platform, and the job on the server stays as it was."""

import random

import pytest

from tests.lifecycle.test_import import each_platform, import_all
from tests.secrets_in_commands.commands import made_up


def add_to_a_job(backend, text):
    backend.create_by_hand("load")
    old = backend.jobs()["load"].sql
    backend.edit_sql("load", old, old + text)
    return backend.jobs()["load"].sql


def job_files(stack):
    return "".join(file.read_text() for file in (stack.files.folder / "stacks/dev").rglob("*.*"))


@each_platform
def test_tokens_move_and_states_stay(quick, backend, monkeypatch):
    stored = []
    monkeypatch.setattr("pulumi_dbjobs.importing.server.set_secret", lambda *arguments: stored.append(arguments[-1]))
    jwt, key = (made_up(kind, random.Random(1)) for kind in ("jwt", "hex32"))
    calls = f"""post('{{"Authorization": "Bearer {jwt}"}}', jsonb_build_object('apikey', '{key}'));"""
    add_to_a_job(backend, f" -- {calls} update t set token=NULL, secret = 'expired', password=old_password;")

    import_all(quick.declare({}))

    assert sorted(stored) == sorted([jwt, key])
    assert not [secret for secret in stored if secret in job_files(quick)]


@pytest.mark.parametrize("backend", ["postgres"], indirect=True)
def test_a_private_key_keeps_its_line_endings(stack, backend):
    lines = made_up("pem", random.Random(1)).splitlines()
    before = add_to_a_job(backend, ",\r\n'" + "\r\n".join(lines) + "'")

    assert import_all(stack.declare({}))["secrets"] == ["load-password"]

    stack.up()
    assert backend.jobs()["load"].sql == before
    assert not [line for line in lines if line in job_files(stack) + stack.stored_text()]
