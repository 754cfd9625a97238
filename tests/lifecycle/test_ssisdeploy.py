"""`dbjobs import --ssisdeploy`."""

import json
import re

import pytest

from tests.support.commands import dbjobs
from tests.support.in_process import InProcessStack
from tests.support.outside_data import needs, outside_path
from tests.support.saving import SAVES
from tests.support.sqlserver_backend import SqlServerBackend

THEIR_FILES = str(outside_path("ssisdeploy"))
IDS = {"SystemName": "Shop", "SubsystemName": "Load", "EnvironmentName": "Prod"}
JOB = IDS | {"JobStartType": "Scheduled", "JobCodeText": "EXEC dbo.Load", "JobCodeDatabase": "Shop"}
SCHEDULE = IDS | {"ScheduleType": "Weekly", "DaysOfTheWeek": "MON,WED", "JobStartTime": "2:30", "Enabled": "True"}


@pytest.fixture
def agent():
    if SqlServerBackend.real_server():
        pytest.skip("needs a server that the suite starts itself")
    with SqlServerBackend.start(databases=("SSISDBHelper",)) as server, SqlServerBackend(server) as backend:
        backend.prefix = ""
        yield backend


def deploy_all(files, agent, names=()):
    stacks = []
    for name in names or [file.stem.removeprefix("Pulumi.") for file in files.folder.glob("stacks/Pulumi.*.yaml")]:
        stack = InProcessStack(files, agent, name)
        stack.configure(**dict(zip(("systemName", "environment"), name.split("-"), strict=True)))
        stack.up()
        stacks.append(stack)
    return stacks


@needs("ssisdeploy")
def test_the_tools_own_files_deploy_and_adopt_its_jobs(files, agent):
    deployed = "SCHEDULED-SalesProcessing-_MasterSalesProcessing-GeneralOperation (Managed)"
    manual = "MANUAL-DayAnalysis-_MasterDayAnalysis-GeneralOperation (Managed)"
    agent.create_by_hand(deployed)
    old_id = agent.ids()[deployed]

    output = dbjobs("import", "--ssisdeploy", THEIR_FILES, "--operator", "On call")

    assert f"{manual} is Manual but has a schedule" in output
    stacks = deploy_all(files, agent)
    assert (len(stacks), len(agent.jobs()), len(agent.all_schedules()), agent.ids()[deployed]) == (5, 5, 5, old_id)
    assert [row["enabled"] for row in agent.schedules(manual)] == [0]
    (quarterly,) = agent.schedules("SCHEDULED-OrderDataWarehouse-_MasterOrderDataWarehouse-GeneralOperation (Managed)")
    assert [quarterly[key] for key in ("freq_type", "freq_interval", "freq_recurrence_factor")] == [16, 6, 3]
    assert all(len(agent.steps(name)) == 1 for name in agent.jobs())
    assert sum(file.read_text().count("# Depends on") for file in files.folder.glob("stacks/*/*.yaml")) == 6
    for stack in stacks:
        stack.assert_settled()
    assert "nothing was written" in dbjobs("import", "--ssisdeploy", THEIR_FILES, status=2)


@needs("ssisdeploy")
def test_dependencies_are_enforced_on_request(files, agent):
    output = dbjobs("import", "--ssisdeploy", THEIR_FILES, "--enforce-dependencies")
    stacks = deploy_all(files, agent, re.search("in this order: (.*)", output)[1].split(", "))
    assert sum(len(state.get("after", ())) for stack in stacks for _, state in stack.resources.values()) == 6
    assert len(agent.steps("SCHEDULED-SalesProcessing-_MasterSalesProcessing-GeneralOperation (Managed)")) == 2
    for stack in stacks:
        stack.assert_settled()


def convert(files, job=JOB, schedule=SCHEDULE, save=str.encode, status=0):
    files.write("tool/JOBS_Definition.json", save(json.dumps({"Jobs": [job]}, indent=1)))
    files.write("tool/jobs_schedules.json", save(json.dumps({"jobschedule": [schedule]}, indent=1)))
    return dbjobs("import", "--ssisdeploy", "tool", status=status)


@pytest.mark.parametrize("save", SAVES.values(), ids=list(SAVES))
def test_keys_in_any_case_and_files_as_powershell_saves_them(files, save):
    convert(files, {key.upper(): value for key, value in JOB.items()}, SCHEDULE | {"SystemName": "SHOP"}, save)
    assert dbjobs("next", "--from", "2030-01-01", "-n", "2", "--json") == {
        "Load": ["2030-01-02T02:30:00+00:00", "2030-01-07T02:30:00+00:00"]
    }


def test_a_scheduled_job_whose_schedule_is_not_found_is_pointed_out(files):
    manual = JOB | {"SubsystemName": "Fix", "JobStartType": "Manual"}
    files.write("tool/JOBS_Definition.json", json.dumps({"Jobs": [JOB, manual]}))
    files.write("tool/JOBS_Schedules.json.txt", json.dumps({"JobSchedule": [SCHEDULE]}))
    output = dbjobs("import", "--ssisdeploy", "tool")
    assert re.findall("note: (.*) has no entry in JOBS_Schedules", output) == ["SCHEDULED-Shop-Load-Prod (Managed)"]


def test_any_note_makes_a_comment(files):
    convert(files, JOB | {"Notes": "\x1b[32mGröße\r\nsql: x\0"})
    (file,) = files.folder.glob("stacks/*/*.yaml")
    assert file.read_text(encoding="utf-8").startswith("# [32mGröße sql: x\n")
    assert "no problems" in dbjobs("validate")


@pytest.mark.parametrize(
    ("job", "schedule", "message"),
    [
        (JOB | {"JobType": "SSIS"}, SCHEDULE, "JOBS_Definition.json:3: JobType"),
        (JOB | {"SystemName": "../x"}, SCHEDULE | {"SystemName": "../x"}, "cannot be part of a stack's name"),
        (JOB, SCHEDULE | {"JobStartDate": "03/04/2027"}, "jobs_schedules.json:3: '03/04/2027' is not a date"),
        (JOB | {"JOBCODETEXT": '"{'}, SCHEDULE, "JOBS_Definition.json:3: 'jobcodetext' is given twice"),
        (JOB, SCHEDULE | {"DaysOfWeek": "MON"}, "did you mean 'DaysOfTheWeek'?"),
        (JOB, SCHEDULE | {"SubsystemName": "Other"}, "which is not in JOBS_Definition.json"),
    ],
)
def test_bad_files_write_nothing(files, job, schedule, message):
    assert message in convert(files, job, schedule, status=2)
    assert not (files.folder / "stacks").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"Jobs": [\n{"Notes": "}",\n}]}', ": not valid JSON"),
        (
            f'{{"Jobs": [\n{json.dumps(JOB | {"Notes": "{"})},\n{json.dumps(JOB)}]}}',
            ":3: shop/load/prod is defined twice",
        ),
        ("[" * 100_000, "nested too deeply"),
        ("\n", "JOBS_Definition.json is empty"),
    ],
    ids=["comma", "duplicate", "nesting", "empty"],
)
def test_bad_json(files, text, message):
    files.write("tool/JOBS_Definition.json", text)
    assert message in dbjobs("import", "--ssisdeploy", "tool", status=2)
