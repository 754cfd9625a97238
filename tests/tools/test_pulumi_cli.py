import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tools import toolbox
from tools.pulumi_cli import NEWEST, OLDEST, find_pulumi, pulumi_environment


@pytest.mark.parametrize(
    ("on_path", "is_built", "wanted", "found_in"),
    [
        ("3.300.0", True, "", "path"),
        ("3.200.0", True, "", "cache"),
        ("3.200.0", False, "", "path"),
        (None, True, "", "cache"),
        (None, False, "", "tools"),
        ("3.300.0", True, "oldest", "tools"),
    ],
)
def test_finds_a_current_cli_if_there_is_one_and_builds_none(
    tmp_path, monkeypatch, on_path, is_built, wanted, found_in
):
    versions = {
        "path": on_path,
        f"cache/pulumi-dbjobs/pulumi-{NEWEST}/bin": is_built and NEWEST,
        "tools/pulumi/bin": OLDEST,
    }
    for folder, version in versions.items():
        (tmp_path / folder).mkdir(parents=True)
        if version:
            (tmp_path / folder / "pulumi").touch(mode=0o755)
            (tmp_path / folder / "pulumi").write_text(f"#!/bin/sh\necho v{version}\n")
    monkeypatch.setenv("PATH", str(tmp_path / "path"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("DBJOBS_PULUMI", wanted)
    monkeypatch.setattr(toolbox, "TOOLBOX", tmp_path / "tools")

    assert find_pulumi().relative_to(tmp_path).parts[0] == found_in


def test_environment_drops_the_callers_settings_and_finds_our_python(tmp_path, monkeypatch):
    monkeypatch.setenv("PULUMI_STACK", "prod")
    environment = pulumi_environment(tmp_path)

    assert "PULUMI_STACK" not in environment
    assert Path(shutil.which("python3", path=environment["PATH"])).parent == Path(sys.executable).parent


def test_cli_keeps_its_state_in_the_folder(tmp_path):
    (tmp_path / "Pulumi.yaml").write_text("name: sample\nruntime: python\n")
    folder = tmp_path / "with space"

    subprocess.run(["pulumi", "stack", "init", "dev"], cwd=tmp_path, env=pulumi_environment(folder), check=True)

    assert list((folder / "state").rglob("dev.json"))
