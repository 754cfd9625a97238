import subprocess
import sys

import pytest

from pulumi_dbjobs.core.platform import PLATFORM_NAMES
from tests.support.commands import dbjobs
from tests.support.offline import OfflineStack

JOBS = """\
defaults: {database: Orders}
jobs:
  load:
    name: "[red]Load"
    sql: SELECT 1
    schedule: [{every: day, at: "02:30"}, {every: week, days: mon, at: ["02:30", "12:00"]}]
  off: {sql: SELECT 1, enabled: false, schedule: {every: hour}}
  manual: {sql: SELECT 1}
"""


@pytest.fixture
def orders(shop):
    shop.on("sqlserver", timezone="Europe/Berlin").files.write("stacks/orders/jobs.yaml", JOBS)
    return shop


def test_next_merges_a_jobs_schedules_on_the_servers_clock(orders):
    assert dbjobs("next", "-s", "dev", "-n", "4", "--from", "2027-03-27T02:30", "--json") == {
        "load": [
            "2027-03-27T02:30:00+01:00",
            "2027-03-28T03:00:00+02:00",
            "2027-03-29T02:30:00+02:00",
            "2027-03-29T12:00:00+02:00",
        ],
        "off": [],
        "manual": [],
    }


def test_next_finds_a_job_by_its_name_on_the_server(orders):
    assert dbjobs("next", "[red]Load", "-s", "dev", "-n", "1", "--from", "2027-01-05T01:31Z").splitlines() == [
        "load: Every day at 02:30; Every Monday at 02:30 and 12:00",
        "  Wed 2027-01-06 02:30:00 CET",
    ]


@pytest.mark.parametrize(
    ("platform", "keys", "words"),
    [
        ("sqlserver", {}, "On demand"),
        ("sqlserver", {"after": {"external": "Extract"}}, "After Extract"),
        ("oracle", {}, "On demand"),
        ("oracle", {"onEvent": "arrivals"}, "At times that the server decides"),
        ("oracle", {"existingSchedule": "nightly"}, "At times that the server decides"),
        ("oracle", {"window": {"existing": "night"}}, "At times that the server decides"),
    ],
)
def test_only_a_job_that_nothing_starts_is_called_on_demand(files, platform, keys, words):
    OfflineStack(files, platform).declare({"load": keys})
    assert dbjobs("next") == f"load: {words}\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["next", "lod", "-s", "dev"], "did you mean 'load'?"),
        (["next", "-s", "prd"], "did you mean 'prod'?"),
        (["next"], "add -s and one of dev, prod"),
        (["next", "-s", "dev", "--from", "03/04/2027"], "is not a time"),
        (["init", "orders", "-p", "postgress"], "did you mean 'postgres'?"),
        (["init", "../orders"], "cannot be part of a stack's name"),
    ],
)
def test_errors_exit_with_2(orders, arguments, message):
    assert message in dbjobs(*arguments, status=2)


def test_validate(orders):
    assert dbjobs("validate") == "dev: 3 jobs, no problems\nprod: 3 jobs, no problems\n"
    orders.files.write("stacks/orders/more.yaml", "jobs:\n  bad: {sql: SELECT 1}\n")
    (problem,) = dbjobs("validate", "-s", "dev", "--json", status=2)["problems"]
    assert (problem["file"], problem["line"]) == ("stacks/orders/more.yaml", 2)


@pytest.mark.parametrize("platform", PLATFORM_NAMES)
def test_init_starts_a_project_and_then_adds_stacks_without_overwriting(tmp_path, monkeypatch, platform):
    monkeypatch.chdir(tmp_path)
    dbjobs("init", "orders", "--environment", "dev", "--platform", platform)
    jobs = tmp_path / "stacks/orders/jobs.yaml"
    jobs.write_text(jobs.read_text().replace("sample:", "mine:"))

    dbjobs("init", "orders", "--environment", "prod", "--platform", platform)

    assert "already exists" in dbjobs("init", "orders", "--environment", "prod", status=2)
    runs = dbjobs("next", "-s", "orders-prod", "-n", "1", "--from", "2027-01-01", "--json")
    assert runs == {"mine": ["2027-01-01T02:00:00+00:00"]}


def test_commands_import_neither_pulumi_nor_a_driver(orders):
    script = (
        "import sys; from pulumi_dbjobs.cli.main import app; app(['validate'], standalone_mode=False);"
        "print(sys.modules.keys() & {'pulumi', 'pyodbc', 'psycopg'})"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).endswith("no problems\nset()\n")
