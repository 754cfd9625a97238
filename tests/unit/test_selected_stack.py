"""Without -s, a command is about the stack that Pulumi has selected, or about none."""

import os
import subprocess
from unittest import mock

import pytest

from tests.support.commands import dbjobs
from tools.pulumi_cli import CURRENT_FROM, find_pulumi, pulumi_environment, version_of

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs the oldest CLI, and links")


@pytest.fixture
def pulumi(shop, tmp_path, monkeypatch):
    """Runs a real CLI. The dev and the prod stack each have one job, of their own name."""
    if version_of(find_pulumi()) < CURRENT_FROM:
        pytest.skip("needs a current CLI")
    jobs = {name: {"sql": "SELECT 1", "database": "Orders", "onlyIn": name} for name in ("dev", "prod")}
    shop.files.write("stacks/orders/jobs.yaml", {"jobs": jobs})
    for variable, value in pulumi_environment(tmp_path).items():
        monkeypatch.setenv(variable, value)

    def run(*arguments, cli=""):
        with mock.patch.dict("os.environ", DBJOBS_PULUMI=cli):
            subprocess.run([find_pulumi(), *arguments, "--non-interactive"], check=True, timeout=120)

    return run


def selected():
    (job,) = dbjobs("next", "--json")
    return job


def test_a_selection_from_before_an_upgrade_counts_only_until_the_next(pulumi):
    pulumi("stack", "init", "prod", cli="oldest")
    assert selected() == "prod"
    pulumi("stack", "init", "dev")
    assert selected() == "dev"
    pulumi("stack", "select", "prod", cli="oldest")
    assert selected() == "prod"


def test_each_backend_has_its_own_selection(pulumi, files, tmp_path, monkeypatch):
    pulumi("stack", "init", "prod")
    first = os.environ["PULUMI_BACKEND_URL"]
    monkeypatch.delenv("PULUMI_BACKEND_URL")
    pulumi("login", f"file://{tmp_path}")
    assert "cannot tell which stack is selected" in dbjobs("disable", "prod", "--reason", "x", status=2)
    assert dbjobs("validate") == "dev: 1 job, no problems\nprod: 1 job, no problems\n"

    pulumi("stack", "init", "dev")
    assert selected() == "dev"
    files.write("Pulumi.yaml", (files.folder / "Pulumi.yaml").read_text() + f"backend:\n  url: {first}\n")
    assert selected() == "prod"
    monkeypatch.setenv("PULUMI_STACK", "dev")
    assert selected() == "dev"


def test_a_folder_that_is_reached_through_a_link(pulumi, files, tmp_path, monkeypatch):
    pulumi("stack", "init", "prod", cli="oldest")
    (tmp_path / "link").symlink_to(files.folder)
    monkeypatch.setenv("PWD", str(tmp_path / "link"))
    pulumi("stack", "init", "dev", cli="oldest")
    assert "two paths, which have dev and prod selected; add -s" in dbjobs("next", status=2)
    pulumi("stack", "select", "dev")
    assert selected() == "dev"


def test_an_unreadable_selection_does_not_mean_the_only_stack_file(pulumi, files, tmp_path):
    pulumi("stack", "init", "dev")
    (files.folder / "stacks/Pulumi.dev.yaml").unlink()
    (workspace,) = (tmp_path / "home/workspaces").iterdir()
    workspace.write_text("{")
    assert "cannot be read; add -s" in dbjobs("next", status=2)
