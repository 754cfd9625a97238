"""Files mean the same however people type them and however Windows saves them, on every platform."""

import json
import os
import subprocess

import pytest

from pulumi_dbjobs.core.platform import PLATFORM_NAMES
from pulumi_dbjobs.estate.config import read_config_values
from pulumi_dbjobs.stackfiles.config import read_config
from pulumi_dbjobs.stackfiles.document import read_document
from pulumi_dbjobs.stackfiles.project import Project
from tests.support.backends import ONE_PER_PLATFORM
from tests.support.commands import dbjobs
from tests.support.effort import effort
from tests.support.offline import NEEDED, OfflineStack, server_entry
from tests.support.saving import SAVES
from tools.pulumi_cli import pulumi_environment

SCRIPT = "-- Größe\nSELECT '${var.note}'\nFROM t;\n"
CONFIG = """\
config:
  dbjobs:systemName: orders
  dbjobs:environment: dev
  dbjobs:paused: "False"
  dbjobs:variables:
    at: 12:00
    switch: no
    note: |-
      Köln
      Bonn
  dbjobs:servers:
    main: {server}
"""
JOBS = """\
jobs:
  load:
    description: |
      Größe
      Menge
    file: sql\\load.sql
    schedule:
      every: day
      at: ${var.at}
"""


@pytest.fixture(params=PLATFORM_NAMES)
def offline(request, files):
    return OfflineStack(files, request.param)


def write_jobs(stack, text, save=str.encode, name="jobs.yaml"):
    stack.files.write(f"stacks/orders/{name}", save(f"{text}defaults: {json.dumps(NEEDED.get(stack.platform, {}))}\n"))
    return stack


def write_all(stack, save):
    server = json.dumps(server_entry(stack.platform))
    stack.files.write("Pulumi.yaml", save("name: shop\nruntime: python\nstackConfigDir: stacks\n"))
    stack.files.write("stacks/Pulumi.dev.yaml", save(CONFIG.format(server=server)))
    stack.files.write("stacks/orders/sql/load.sql", save(SCRIPT))
    return write_jobs(stack, JOBS, save)


def test_every_encoding_and_line_ending_gives_the_same_job(offline, tally):
    plain = write_all(offline, str.encode).definitions()
    assert "-- Größe\\nSELECT 'Köln\\nBonn'\\nFROM t;" in json.dumps(plain, ensure_ascii=False)
    assert (plain["load"]["description"], plain["load"]["enabled"]) == ("Größe\nMenge", True)
    for name, save in SAVES.items():
        assert write_all(offline, save).definitions() == plain, name
        tally("files: encodings and line endings that gave the same job", 1)


@pytest.mark.parametrize("name", effort(["byte-order mark", "UTF-16 from SSMS"], list(SAVES)))
def test_pulumi_reads_stack_config_as_we_do(files, tmp_path, monkeypatch, name):
    stack = write_all(OfflineStack(files, "sqlserver"), str.encode)
    expected = read_config(read_document(files.folder / "stacks/Pulumi.dev.yaml")).settings
    for variable, value in pulumi_environment(tmp_path).items():
        monkeypatch.setenv(variable, value)
    subprocess.run(["pulumi", "stack", "init", "dev"], check=True, capture_output=True, timeout=120)
    write_all(stack, SAVES[name])

    resolved = read_config_values(Project.around(files.folder), "dev")

    theirs = read_config(read_document(files.folder / "stacks/Pulumi.dev.yaml"), resolved)
    assert theirs.settings.model_dump(exclude={"servers"}) == expected.model_dump(exclude={"servers"})
    assert theirs.servers["main"].spec.address == "127.0.0.1:1"


@pytest.mark.parametrize("backend", ONE_PER_PLATFORM, indirect=True)
def test_a_windows_checkout_shows_no_diff(quick, backend, files):
    def git(*arguments):
        settings = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
        subprocess.run(["git", *settings, *arguments], env=environment, check=True, capture_output=True, timeout=60)

    quick.declare({"load": {"sql": None, "file": "load.sql"}})
    files.write("stacks/dev/load.sql", f"-- Two\n-- lines\n{backend.plain_job['sql']}\n")
    inline = "jobs:\n  inline:\n    description: |\n      Two\n      lines\n    sql: |\n      -- Note\n      {}\n"
    inline += "defaults: {}\n"
    files.write("stacks/dev/more.yml", inline.format(backend.plain_job["sql"], json.dumps(backend.job(sql=None))))
    assert quick.up() == {"load": "create", "inline": "create"}
    before = backend.jobs()
    git("init")
    git("add", ".")
    git("commit", "-m", "Jobs")
    checked_out = list(files.folder.glob("stacks/**/*.*"))
    for file in checked_out:
        file.unlink()

    git("-c", "core.autocrlf=true", "checkout", ".")

    assert [b"\r\n" in file.read_bytes() for file in checked_out] == [True] * 4
    quick.assert_settled()
    assert backend.jobs() == before


@pytest.mark.parametrize(
    ("typed", "plain", "refused_on"),
    [
        ("schedule: {every: day, at: 12:00}", 'schedule: {every: day, at: "12:00"}', ()),
        ("schedule: {every: day, at: 2:00}", 'schedule: {every: day, at: "02:00"}', ()),
        ("schedule: {every: Day, at: 2:30 PM}", 'schedule: {every: day, at: "14:30"}', ()),
        ("schedule: {every: week, days: Monday, at: 2:00}", 'schedule: {every: week, days: mon, at: "02:00"}', ()),
        (
            "schedule:\n      every: week\n      days: MON,WED\n      at: 2:00",
            'schedule: {every: week, days: [mon, wed], at: "02:00"}',
            ("azure",),
        ),
        ('enabled: "False"', "enabled: false", ()),
        ('steps: [{sql: x, retries: "2"}]', "steps: [{sql: x, retries: 2}]", ("ase", "oracle", "postgres")),
    ],
    ids=["12:00", "2:00", "2:30 PM", "Monday", "MON,WED", "False", "retries"],
)
def test_values_as_people_type_them(offline, typed, plain, refused_on, tally):
    def job(line):
        others = {"schedule": "schedule: {every: hour}", "steps": "sql: x"}
        lines = others | {line.partition(":")[0]: line}
        return "jobs:\n  load:\n" + "".join(f"    {each}\n" for each in lines.values())

    if offline.platform in refused_on:
        write_jobs(offline, job(typed))
        assert "jobs.load: " in dbjobs("validate", status=2)
        return
    expected = write_jobs(offline, job(plain)).definitions()
    assert expected != write_jobs(offline, job("sql: x").replace("    sql: x\n", "", 1)).definitions()
    (offline.files.folder / "stacks/orders/jobs.yaml").unlink()
    assert write_jobs(offline, job(typed), name="jobs.yml").definitions() == expected
    tally("files: values as people type them that gave the same job", 1)


@pytest.mark.parametrize(
    ("lines", "problem"),
    [
        ("    shedule: {every: hour}", "jobs.yaml:4: jobs.load: shedule: unknown key; did you mean 'schedule'?"),
        ("    schedule: {evry: hour}", "jobs.yaml:4: jobs.load: schedule[1].evry: unknown key; did you mean 'every'?"),
        ("    sql: y", "jobs.yaml:4: 'sql' is given twice, here and on line 3"),
        ("  load: {sql: y}", "jobs.yaml:4: 'load' is given twice, here and on line 2"),
        ("  other: {sql: y}", "more.yaml:2: jobs.other is also declared at stacks/orders/jobs.yaml:4"),
        ("    description: ${var.nope}", "jobs.yaml:4: jobs.load: description: ${var.nope} is not in dbjobs:variables"),
        ("    schedule:\n      once: 03/04/2027 12:00", "jobs.yaml:5: jobs.load: schedule[1].once: '03/04/2027 12:00'"),
        ("\xa0\xa0\xa0\xa0enabled: false", "jobs.yaml:4: replace the no-break spaces here"),
        ("    options:\n      protect:\xa0true", "jobs.yaml:5: replace the no-break spaces here"),
        ("  empty: {file: empty.sql}", "jobs.yaml:4: jobs.empty: file: empty.sql is empty"),
        ('  sql: {file: "sql\\01.sql"}', "jobs.yaml:4: jobs.sql: file: a file's name cannot hold a NUL"),
    ],
    ids=lambda value: value.strip()[:20],
)
def test_mistakes_name_their_file_and_line(offline, lines, problem, tally):
    write_jobs(offline, "jobs:\n  other: {sql: x, schedule: {every: hour}}\n", name="more.yaml")
    offline.files.write("stacks/orders/empty.sql", "\n")
    for save in (SAVES["LF"], SAVES["UTF-16 from SSMS"]):
        write_jobs(offline, f"jobs:\n  load:\n    sql: x\n{lines}\n", save)
        assert f"stacks/orders/{problem}" in dbjobs("validate", status=2)
        tally("files: mistakes reported with file and line", 1)


@pytest.mark.parametrize(
    "line", ["  paused: true", "  shop:paused: true", "  DbJobs:paused: true", "dbjobs:paused: true"]
)
def test_a_pause_that_pulumi_would_pass_over_is_refused(files, line):
    OfflineStack(files, "sqlserver").declare({"load": {}})
    text = (files.folder / "stacks/Pulumi.dev.yaml").read_text()
    files.write("stacks/Pulumi.dev.yaml", f"{text}{line}\n")
    assert (
        f"Pulumi.dev.yaml:{len(text.splitlines()) + 1}: '{line.strip().removesuffix(': true')}' has no effect; "
        "write dbjobs:paused"
    ) in dbjobs("validate", status=2)


def test_a_no_break_space_hides_no_setting_and_stays_in_text(files):
    stack = write_jobs(OfflineStack(files, "sqlserver"), "jobs:\n  größe:\n    sql: x\n    description: Note:\xa0a\n")
    assert stack.definitions()["größe"]["description"] == "Note:\xa0a"
    text = (files.folder / "stacks/Pulumi.dev.yaml").read_text()
    files.write("stacks/Pulumi.dev.yaml", f"# 😀😀😀😀\n{text}\xa0\xa0dbjobs:paused: true\n")
    assert "replace the no-break spaces" in dbjobs("validate", status=2)
