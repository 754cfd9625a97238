"""Moves, partial deployments and lost servers, with Pulumi itself and real PostgreSQL."""

import pytest

from tests.support.two_servers import alias_of, second_server
from tests.support.wire import Wire

pytestmark = pytest.mark.parametrize("backend", ["postgres"], indirect=True)


def enabled(backend):
    return {name: job.enabled for name, job in backend.jobs().items()}


def test_neither_continue_on_error_nor_target_deletes_a_declared_job(stack, backend):
    stack.declare({"old": {"name": "load", "sql": "SELECT 'in-clear'"}}).up()
    before = backend.jobs()

    stack.declare({"new": {"name": "load", **backend.rejected_by_server}}).up("--continue-on-error", fails=True)
    assert "it is still declared" in stack.up("--target", stack.urn("old"), fails=True)
    stack.configure(servers={"primary": backend.settings | {"user": "mistyped"}})
    stack.declare({"old": {"name": "load"}}).up("--continue-on-error", fails=True)

    assert backend.jobs() == before
    stack.preview()
    notices = "".join(file.read_text() for file in (stack.home / "home/dbjobs").iterdir())
    assert notices and not any(text in notices for text in ("SELECT", "load", "127.0.0.1", "postgres"))


def test_a_server_that_is_gone_is_let_go_of_with_forget(stack, backend, open_backend):
    other = second_server(open_backend, backend)
    stack.run("config", "set", "--secret", "--path", "dbjobs:secrets.key", "MARKER")
    with Wire(backend.settings["port"]) as relay:
        stack.configure(servers={"main": backend.settings | {"port": relay.port}, "kept": backend.settings})
        job = {"sql": "SELECT '${secret.key}'"}
        stack.declare({"load": job | {"server": "main"}, "stays": job | {"server": "kept"}}).up()
    address = f"127.0.0.1:{relay.port}/postgres"

    stack.configure(servers={"main": other.settings_for(stack), "kept": backend.settings})
    assert f"`dbjobs forget {address}`" in stack.up(fails=True)
    assert other.jobs() == {}
    assert "nothing was forgotten" in stack.dbjobs("forget", address, status=2)
    assert "did you mean 'main'" in stack.dbjobs("forget", "mian", status=2)
    assert "Forgot 1 resource of dev" in stack.dbjobs("forget", address, "--yes")

    stack.up()
    assert enabled(other) == {"load": True}
    assert "MARKER" not in stack.stored_text()
    stack.assert_settled()


def test_another_address_of_the_same_server_keeps_a_renamed_job(stack, backend):
    stack.declare({"load": {}}).up()
    ids = backend.ids()
    stack.configure(servers={"main": alias_of(backend)})
    stack.declare({"load": {"name": "renamed"}}).up()
    assert (backend.ids(), enabled(backend)) == ({"renamed": ids["load"]}, {"renamed": True})


def test_a_move_can_be_refreshed_with_the_program_and_so_destroyed(stack, backend, open_backend):
    other = second_server(open_backend, backend)
    stack.declare({"load": {}}).up()
    stack.configure(servers={"main": other.settings_for(stack)})
    assert "moves from" in stack.preview()

    stack.up("--refresh", "--run-program")

    assert (backend.jobs(), enabled(other)) == ({}, {"load": True})
    stack.run("destroy", "--yes", "--skip-preview", "--run-program")
    assert other.jobs() == {}


@pytest.mark.parametrize("options", [(), ("--refresh", "--run-program")], ids=["plain", "run-program"])
def test_a_job_moves_between_two_roles_of_one_server(stack, backend, options):
    roles = {key: backend.prefix + key for key in ("first", "second")}
    for role in roles.values():
        backend.connection.execute(
            f"""CREATE ROLE "{role}" LOGIN PASSWORD '{backend.password}'; GRANT USAGE ON SCHEMA cron TO "{role}";
            GRANT EXECUTE ON FUNCTION cron.schedule_in_database, cron.alter_job TO "{role}" """
        )
    stack.configure(servers={key: backend.settings | {"user": role} for key, role in roles.items()})
    stack.declare({"load": {"server": "first"}}).up()

    stack.declare({"load": {"server": "second"}}).up(*options)

    assert [row[5:] for row in backend.entries()] == [(roles["second"], True)]
    stack.assert_settled()
    stack.destroy()
    assert backend.jobs() == {}


def test_import_points_to_adopt(stack, backend, files):
    files.write(
        "__main__.py",
        """import pulumi
from pulumi_dbjobs import postgres
server = postgres.Server("main", host="127.0.0.1")
postgres.Job("load", server=server, sql="SELECT 1", schedule={"cron": "0 2 * * *"},
             opts=pulumi.ResourceOptions(import_="1"))
""",
    )
    assert "pass `adopt=True`" in stack.preview(fails=True)


@pytest.mark.parametrize("late", ["name=NAME, enabled=first.id.apply(bool)", "name=first.id.apply(lambda _: NAME)"])
def test_a_job_whose_arguments_never_arrive_is_still_declared(stack, backend, files, late):
    def program(*jobs):
        server = {key: backend.settings[key] for key in ("host", "port", "user")}
        lines = [
            "from functools import partial",
            "from pulumi_dbjobs import postgres",
            f"NAME = {backend.prefix + 'load'!r}",
            f"server = postgres.Server('main', **{server}, password_env='TEST_POSTGRES_PASSWORD', tls='trust')",
            "job = partial(postgres.Job, server=server, sql='SELECT 1', schedule={'cron': '0 2 * * *'})",
        ]
        files.write("__main__.py", "\n".join([*lines, *jobs]))

    program("job('old', name=NAME)")
    stack.up()
    program("first = job('first')", f"job('new', {late})")
    assert "it was not deleted" in stack.up("--target", stack.urn("old"), fails=True)
    assert list(backend.jobs()) == ["load"]


def test_a_hot_fix_outlasts_the_end_of_ignore_changes_until_a_refresh(stack, backend):
    stack.declare({"load": {}}).up()
    backend.edit_sql("load", "SELECT 1", "SELECT 666")
    stack.declare({"load": {"description": "New", "options": {"ignoreChanges": ["sql"]}}}).up()

    assert "no refresh has shown that" in stack.declare({"load": {"description": "New"}}).up(fails=True)

    assert "SELECT 666" in stack.up("--refresh", "--diff")
    assert backend.jobs()["load"].sql == "SELECT 1"
