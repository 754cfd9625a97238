import pytest

from pulumi_dbjobs.stackfiles.config import read_config
from pulumi_dbjobs.stackfiles.document import read_document
from pulumi_dbjobs.stackfiles.problems import BadFiles
from pulumi_dbjobs.stackfiles.resolved import Resolved

STACK = """\
config:
  dbjobs:systemName: orders
  dbjobs:environment: dev
  {line}
  dbjobs:servers:
    main: {{platform: postgres, host: 127.0.0.1, {server}}}
"""


def write(shop, line="other:key: 007", server=""):
    shop.files.write("stacks/Pulumi.dev.yaml", STACK.format(line=line, server=server))
    shop.files.write("stacks/orders/jobs.yaml", "jobs: {}")
    return shop


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("dbjobs:pause: true", "unknown key; did you mean 'paused'?"),
        ("dbjobs:namePattern: '{system}'", "needs {name}"),
        ("dbjobs:namePattern: '{name}-{env}'", "unknown part {env}"),
        ("dbjobs:include: [../elsewhere]", "should be a folder under stacks/"),
        ("dbjobs:variables: {key: {secure: v1:x}}", "would be stored in the clear"),
        *(
            (f"dbjobs:variables: {{a: {value}}}", "put this value in quotes")
            for value in ("007", "1.10", "1e3", "2027-01-01", "0x1F", "1_000", "True")
        ),
    ],
)
def test_bad_settings(shop, line, problem):
    (found,) = write(shop, line).problems()
    assert found.startswith("Pulumi.dev.yaml:4: ")
    assert problem in found


@pytest.mark.parametrize(
    ("server", "problem"),
    [
        ("pasword: x", "did you mean 'password'?"),
        ("user: {secure: v1:x}", "would be stored in the clear"),
        ("password: {secure: v1:x}, passwordEnv: X", "not both"),
        ("tls: maybe", "'verify', 'trust' or 'off'"),
        ("timezone: Europe/Berlim", "Europe/Berlin"),
        ("port: 70000", "65535"),
    ],
)
def test_bad_servers(shop, server, problem):
    (found,) = write(shop, server=server).problems()
    assert found.startswith("Pulumi.dev.yaml:6: ")
    assert problem in found


def test_values_that_pulumi_hands_on_unchanged_need_no_quotes(shop):
    variables = "dbjobs:variables: {a: 90, b: 1.5, c: true, d: no, e: 12:00, f: '007', g: 10.0.0.1, h: 7 days}"
    config = write(shop, variables, "tls: off").plan().config
    assert list(config.settings.variables.values()) == ["90", "1.5", "true", "no", "12:00", "007", "10.0.0.1", "7 days"]
    assert config.servers["main"].spec.tls == "off"


def test_a_password_may_name_a_secret(shop):
    (problem,) = write(shop, "dbjobs:secrets: {deploy: x}", "password: '${secret.deplyo}'").problems()
    assert "password: ${secret.deplyo} is not in dbjobs:secrets; did you mean 'deploy'?" in problem
    for written, meant in [("${secret.deploy}", "x"), ("a${secret.deploy}", "a${secret.deploy}")]:
        config = write(shop, "dbjobs:secrets: {deploy: x}", f"password: '{written}'").plan().config
        assert config.servers["main"].spec.current_password() == meant


@pytest.mark.parametrize(
    ("settings", "entry", "where"),
    [
        ({}, {"variables": {"key": "MARKER"}}, "servers.main.variables.key"),
        ({}, {"host": "MARKER"}, "servers.main.host"),
        ({}, {"port": "MARKER"}, "servers.main.port"),
        ({}, {"platform": "MARKER"}, "servers.main.platform"),
        ({}, {"renamedFrom": ["MARKER"]}, "servers.main.renamedFrom.0"),
        ({"variables": {"key": "MARKER"}}, {}, "variables"),
        ({"namePattern": "MARKER"}, {}, "namePattern"),
    ],
)
def test_what_may_be_a_secure_value_from_outside_is_refused_and_not_shown(shop, settings, entry, where):
    document = read_document(write(shop, server="port: 5432").files.folder / "stacks/Pulumi.dev.yaml")
    written = {"platform": "postgres", "host": "127.0.0.1", "port": 5432, "password": "from outside"}
    own = {"systemName": "orders", "environment": "dev", "servers": {"main": written}}
    assert read_config(document, Resolved(own, ["servers"])).servers["main"].spec.current_password() == "from outside"

    with pytest.raises(BadFiles, match=f"dbjobs:{where}: .*stored in the clear") as raised:
        read_config(document, Resolved(own | settings | {"servers": {"main": written | entry}}, ["servers", *settings]))
    assert "MARKER" not in str(raised.value)


def test_an_unknown_platform(shop):
    assert "did you mean 'sqlserver'?" in shop.configure(servers={"main": {"platform": "sql-server"}}).problems()[0]


@pytest.mark.parametrize(("typed", "meant"), [("pasued", "paused"), ("name_pattern", "namePattern")])
def test_a_misspelt_setting_stops_a_deployment_too(shop, typed, meant):
    write(shop, f"dbjobs:{typed}: true")
    resolved = {"systemName": "orders", "environment": "dev", "servers": {"main": shop.servers["postgres"]}}
    with pytest.raises(BadFiles, match=f"Pulumi.dev.yaml:4: config: {typed}: unknown key; did you mean '{meant}'"):
        read_config(read_document(shop.files.folder / "stacks/Pulumi.dev.yaml"), Resolved(resolved))


def test_a_stack_file_counts_only_with_the_ending_of_the_projects(shop):
    file = write(shop).files.folder / "stacks/Pulumi.dev.yaml"
    shop.files.write("stacks/Pulumi.dev.yml", file.read_text().replace("127.0.0.1", "127.0.0.2"))
    assert shop.plan().config.servers["main"].spec.host == "127.0.0.1"
    file.unlink()
    assert shop.problems() == ["Pulumi.dev.yml:1: Pulumi does not read it; rename it to Pulumi.dev.yaml"]


def test_a_setting_in_the_projects_file_is_refused(shop):
    project = "name: shop\nstackConfigDir: stacks\nconfig:\n  other:key: 1\n  dbjobs:paused: {value: true}\n"
    write(shop).files.write("Pulumi.yaml", project)
    assert shop.problems() == ["Pulumi.yaml:5: move dbjobs:paused into each stack's own file"]
