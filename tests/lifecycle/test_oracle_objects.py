"""The objects that Oracle's jobs use."""

from copy import deepcopy
from itertools import count

import pytest

from pulumi_dbjobs.core.errors import DbJobsError
from tests.lifecycle.test_python_api import write_program
from tests.simulators.oracle.packages import Credentials
from tests.simulators.oracle.simulator import ALL_RIGHTS
from tests.simulators.oracle.values import Ora

pytestmark = pytest.mark.parametrize("backend", ["oracle"], indirect=True)

DAILY = {"every": "day", "at": "02:00"}
NO_SQL, NO_SCHEDULE = {"sql": None}, {"schedule": None}
FIRST = {
    "schedules": {
        "holidays": {"calendar": "FREQ=YEARLY;BYDATE=1225"},
        "nightly": {"calendar": "FREQ=DAILY;BYHOUR=2;EXCLUDE=holidays"},
        "noon": {"every": "day", "at": "12:00"},
    },
    "credentials": {"login": {"username": "etl", "password": "first"}},
    "destinations": {"east": {"agent": "host1", "connect": "east"}},
    "targetGroups": {"sites": {"members": ["east"]}},
    "programs": {"report": {"procedure": "report", "arguments": ["day"]}, "block": {"sql": "NULL;"}},
    "chains": {"flow": {"steps": [{"name": "a", "program": "block"}, {"name": "b", "program": "block", "after": "a"}]}},
    "jobClasses": {"slow": {"consumerGroup": "low_group"}},
    "windows": {"night": {"schedule": DAILY, "duration": "2 hours"}, "day": {"schedule": "noon", "duration": "1 hour"}},
    "windowGroups": {"quiet": {"windows": "night"}},
    "jobs": {
        "reports": NO_SQL | {"program": "report", "arguments": {"day": 1}, "schedule": "nightly", "jobClass": "slow"},
        "chained": NO_SQL | {"chain": "flow", "schedule": ["nightly", "noon"]},
        "remote": NO_SCHEDULE | {"targets": "sites", "credential": "login", "windowGroup": "quiet"},
    },
}
SECOND = {
    "schedules": FIRST["schedules"] | {"nightly": DAILY | {"start": "2020-01-01"}},
    "credentials": {"login": {"username": "Etl", "password": "next", "windowsDomain": "corp", "enabled": False}},
    "destinations": {"east": {"agent": "host1", "connect": "east2", "description": "Moved"}},
    "targetGroups": {"sites": {"members": [{"destination": "east", "credential": "login"}], "local": True}},
    "programs": {
        "report": {
            "executable": "/bin/report",
            "arguments": [{"metadata": "job_name"}, {"name": "day", "type": "integer", "default": ""}],
            "detached": True,
        },
        "block": {"sql": "load(2);"},
    },
    "chains": {
        "flow": {
            "steps": [
                {"name": "a", "program": "block", "skip": True, "credential": "login", "destination": "east"},
                {"name": "c", "program": "block"},
            ],
            "rules": [
                {"condition": "true", "action": "start a,c"},
                {"condition": "a completed and c completed", "action": "end 0"},
            ],
            "evaluationInterval": "5 minutes",
        }
    },
    "jobClasses": {"slow": {"service": "batch", "logging": "full", "logHistory": 0}},
    "windows": {
        "night": {"schedule": "noon", "duration": "3 hours", "resourcePlan": "night_plan", "priority": "high"},
        "day": {"schedule": DAILY, "duration": "1 hour", "enabled": False},
    },
    "windowGroups": {"quiet": {"windows": ["night", "day"]}},
    "jobs": FIRST["jobs"] | {"reports": FIRST["jobs"]["reports"] | {"arguments": {"day": 2}, "priority": 1}},
}


@pytest.fixture(autouse=True)
def _simulated(backend):
    backend.needs_own_server()


def deploy(stack, content):
    return stack.declare(content["jobs"], **{key: value for key, value in content.items() if key != "jobs"}).up()


def on_server(backend):
    store, seen = backend.server.store, {}
    for name in backend.names():
        thing = backend.thing(name)
        values = {key: value for key, value in thing.values.items() if value is not None}
        rules = sorted(
            (rule["condition"], rule["action"].split()) for rule in store.rules.values() if rule["chain"] == thing.key
        )
        seen[name] = deepcopy((thing.id, thing.enabled, values, thing.arguments, thing.steps, thing.members, rules))
    return seen


def test_a_failed_adoption_puts_a_chains_rules_back_in_the_manuals_spelling(quick, backend):
    def fail_once_the_rules_are_replaced(name, *_):
        if name.upper() == "DROP_CHAIN_STEP" and next(drops) == 0:
            raise Ora(1653, "unable to extend table")

    def chain(step):
        steps = [{"name": step, "program": "block"}]
        return {
            "programs": {"block": {"sql": "NULL;", "adopt": True}},
            "chains": {"flow": {"steps": steps, "adopt": True}},
        }

    quick.declare({}, **chain("a")).up()
    quick.resources.clear()
    backend.thing("flow").values["comments"] = None
    before, drops = on_server(backend)["flow"], count()
    backend.server.before_call = fail_once_the_rules_are_replaced
    with pytest.raises(DbJobsError, match="as it was before"):
        quick.declare({}, **chain("b")).up()
    assert on_server(backend)["flow"] == before


def test_every_kind_changes_in_place_and_back_and_can_be_destroyed_and_made_again(quick, backend):
    deploy(quick, FIRST)
    quick.assert_settled()
    first = on_server(backend)
    assert backend.thing("nightly")["repeat_interval"].endswith(f'EXCLUDE=DEPLOY."{backend.prefix}holidays"')

    done = deploy(quick, SECOND)
    quick.assert_settled()
    second = on_server(backend)
    assert set(done.values()) == {"update"}
    assert {name for name in first if first[name] != second[name]} == first.keys() - {
        "holidays",
        "noon",
        "chained",
        "remote",
    }
    assert [each[0] for each in second.values()] == [each[0] for each in first.values()]

    deploy(quick, FIRST)
    assert on_server(backend) == first
    quick.destroy()
    assert backend.names() == []
    deploy(quick, FIRST)
    assert on_server(backend).keys() == first.keys()


def test_a_change_by_hand_to_any_kind_is_drift(quick, backend):
    deploy(quick, FIRST)
    state = dict(quick.resources)
    changed = deploy(quick, SECOND)
    quick.resources = state
    drifted = quick.refresh()
    assert [name for name in changed if f"{backend.prefix}{name}' on" not in drifted] == []


def test_a_failure_at_any_call_restores_the_object(quick, backend):
    deploy(quick, FIRST)
    before, restored = on_server(backend), set()
    deploy(quick, SECOND)
    after = on_server(backend)
    deploy(quick, FIRST)
    # Each `up` fails one call later than the last, within the first object that is still to change.
    position = {}

    def fail_next_call(procedure, arguments):
        name = next(iter(arguments.values())).split('"')[-2].removeprefix(backend.prefix)
        if not failed and next(made.setdefault(name, count())) == position.get(name, 0):
            position[name] = position.get(name, 0) + 1
            failed.append(name)
            raise Ora(1653, "unable to extend table")

    backend.server.before_call = fail_next_call
    while True:
        failed, made = [], {}
        try:
            deploy(quick, SECOND)
            break
        except DbJobsError as error:
            assert str(error).endswith("It is as it was before."), error
            assert " failed: ORA-01653" in str(error)
            assert on_server(backend)[failed[0]] == before[failed[0]]
            restored.add(failed[0])
    assert on_server(backend) == after
    assert restored == {name for name in before if before[name] != after[name]}


def test_a_job_that_is_cut_off_from_its_changed_program_is_enabled_by_the_next_up(quick, backend):
    def declare(content):
        job = NO_SQL | {"program": "report", "arguments": {"day": 1}}
        return quick.declare({"load": job}, programs={"report": content["programs"]["report"]})

    def fail_once_disabled(*_):
        if not job.enabled:
            raise Ora(1653, "unable to extend table")

    declare(FIRST).up()
    job, backend.server.before_call = backend.thing("load"), fail_once_disabled
    with pytest.raises(DbJobsError, match="may be left disabled"):
        declare(SECOND).up()
    backend.server.before_call = lambda *_: None
    quick.up()
    assert (job.enabled, job.arguments) == (True, {2: "1"})


def test_nothing_is_dropped_from_under_a_job_that_is_not_ours(quick, backend):
    deploy(quick, FIRST)
    named = {"program_name": backend.full("block"), "schedule_name": backend.full("nightly")}
    backend.create_by_hand("theirs", **named, job_class=f'SYS."{backend.prefix}slow"')
    backend.set("theirs", "destination_name", backend.full("east"))

    quick.destroy()

    assert backend.names() == ["block", "east", "holidays", "nightly", "slow", "theirs"]
    assert backend.jobs()["theirs"].enabled
    assert quick.messages.count(f"it is still used by {backend.prefix}theirs") == 4


def test_a_schedule_named_like_a_frequency_is_not_used_by_it(quick, backend):
    backend.create_by_hand("theirs")
    quick.configure(namePattern="{name}")
    quick.declare({}, schedules={"daily": DAILY}).up()
    assert ("DEPLOY", "DAILY") in backend.server.store.things
    quick.destroy()
    assert ("DEPLOY", "DAILY") not in backend.server.store.things


def test_a_failed_adoption_keeps_a_credentials_password(quick, backend):
    login = Credentials(backend.server.store, "DEPLOY", ALL_RIGHTS)
    login.create_credential(backend.full("login"), "etl", "theirs")

    def refuse_the_mark(_, arguments):
        if arguments["attribute"] == "comments":
            raise Ora(1653, "unable to extend table")

    backend.server.before_call = refuse_the_mark
    with pytest.raises(DbJobsError, match="as it was before"):
        quick.declare({}, credentials={"login": {"username": "etl", "password": "ours", "adopt": True}}).up()
    assert backend.thing("login")["password"] == "theirs"


def test_a_renamed_program_works_until_its_jobs_have_moved(quick, backend):
    jobs = {"load": NO_SQL | {"program": "block"}}
    quick.declare(jobs, programs={"block": {"sql": "NULL;"}}).up()
    job, things, usable = backend.thing("load"), backend.server.store.things, set()
    backend.server.before_call = lambda *_: usable.add(things[job["program_name"]].enabled)

    assert quick.declare(jobs, programs={"block": {"sql": "NULL;", "name": "new"}}).up()["block"] == "replace"

    assert usable == {True}
    assert job["program_name"][1] == backend.prefix + "new"


def test_a_python_program_passes_objects_and_keeps_the_password_secret(stack, backend):
    jobs = """
def make(kind, name, **args):
    return kind(name, server=server, name=prefix + name, **args)

login = make(db.Credential, "login", username="etl", password="MARKER")
holidays = make(db.Schedule, "holidays", calendar="FREQ=YEARLY;BYDATE=1225")
program = make(db.Program, "program", procedure="report", arguments=[{"name": "day", "default": "1"}])
chain = make(db.Chain, "chain", steps=[{"name": "a", "program": program}])
schedule = {"calendar": "FREQ=DAILY;BYHOUR=2;EXCLUDE=holidays"}
make(db.Job, "load", chain=chain, credential=login, schedule=schedule, uses_schedules=[holidays])
"""
    outcome = write_program(stack, jobs).up("--diff")
    assert (backend.thing("login")["password"], backend.jobs()["load"].enabled) == ("MARKER", True)
    assert "MARKER" not in outcome.output + stack.stored_text()
