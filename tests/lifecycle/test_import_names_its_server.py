import pytest


@pytest.mark.parametrize("backend", ["postgres"], indirect=True)
def test_import_says_which_stack_and_server_it_is_about(quick, backend):
    quick.declare({}).configure(servers={"first": backend.settings, "second": backend.settings})
    command = "import", "--server", "second", "--match", backend.prefix + "*"
    address = f"127.0.0.1:{backend.settings['port']}/postgres"

    title = quick.dbjobs(*command).splitlines()[0]
    report = quick.dbjobs(*command, "--json")

    assert title == f"dev: second (pg_cron, {address})"
    assert (report["stack"], report["server"], report["address"]) == ("dev", "second", address)
