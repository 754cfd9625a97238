"""What `dbjobs import` writes on Oracle, and what it leaves out."""

from datetime import timedelta
from unittest.mock import ANY

import pytest
import yaml

from pulumi_dbjobs.core.errors import DbJobsError
from tests.lifecycle import test_import
from tests.lifecycle.test_import import import_all
from tests.simulators.oracle.values import Ora, Timestamp
from tests.support.effort import effort
from tests.support.in_process import InProcessStack
from tests.support.oracle_natives import COMPLETE, GERMAN

pytestmark = pytest.mark.parametrize("backend", ["oracle"], indirect=True)

BERLIN, UTC = "Europe/Berlin", "UTC"
FUTURE = {"repeat_interval": None, "start_date": "2090-01-01 10:00:00.0 UTC", "auto_drop": False}
NO_START = {"repeat_interval": COMPLETE[0], "start_date": None}


@pytest.fixture(autouse=True)
def _simulated(backend):
    backend.needs_own_server()


def written(files):
    entries = {}
    for file in (files.folder / "stacks/dev").rglob("*.yaml"):
        for section, found in (yaml.safe_load(file.read_text()) or {}).items():
            entries |= {f"{section}.{key}": values for key, values in (found or {}).items()}
    return entries


def adopt(quick, backend):
    """Imports and deploys, which may set nothing but the marks."""
    import_all(quick.declare({}))
    calls = set()
    backend.server.before_call = lambda procedure, arguments: calls.add((procedure, arguments.get("attribute")))
    quick.up()
    backend.server.before_call = lambda *_: None
    assert calls == {("set_attribute", "comments")}
    quick.assert_settled()
    return written(quick.files)


def left_out(quick, backend):
    report = import_all(quick.declare({}), status=1)
    return {name.removeprefix(backend.prefix): reasons[0] for name, reasons in report["left_out"].items()}


def test_schedules_are_in_words_only_where_those_are_exact(quick, backend):
    cases = {
        ("freq=daily; byhour=5", BERLIN): {"every": "day", "at": "05:00"},
        ("FREQ=DAILY;BYDAY=MON,TUE,WED,THU,FRI", BERLIN): {"every": "week", "days": "mon-fri", "at": "00:00"},
        ("FREQ=WEEKLY;INTERVAL=2", BERLIN): {"every": "2 weeks", "days": "tue", "at": "00:00"},
        ("FREQ=MONTHLY;BYDAY=-1FRI", BERLIN): {"every": "month", "days": "last fri", "at": "00:00"},
        ("FREQ=MONTHLY;BYMONTHDAY=1,-1", BERLIN): {"every": "month", "days": [1, "last"], "at": "00:00"},
        ("FREQ=HOURLY;INTERVAL=5", BERLIN): {"every": "5 hours"},
        ("FREQ=MINUTELY;INTERVAL=15", UTC): {"every": "15 minutes"},
        ("FREQ=HOURLY;BYHOUR=8,9,10,11", UTC): {"every": "hour", "between": "08:00-11:00"},
        # Elapsed time, where `every: 6 hours` keeps to the clock.
        ("FREQ=HOURLY;INTERVAL=6", BERLIN): {"calendar": "FREQ=HOURLY;INTERVAL=6"},
        ("FREQ=YEARLY;BYWEEKNO=2", UTC): {"calendar": "FREQ=YEARLY;BYWEEKNO=2"},
    }
    for number, (calendar, zone) in enumerate(cases):
        backend.create_by_hand(f"j{number}", repeat_interval=calendar, start_date=f"2021-06-01 00:00:00.0 {zone}")
    entries = adopt(quick, backend)
    schedules = [entries[f"jobs.j{number}"]["schedule"] for number in range(len(cases))]
    assert [str(each.pop("start"))[:10] for each in schedules] == ["2021-06-01"] * len(cases)
    assert schedules == [words | {"timezone": zone} for (_, zone), words in cases.items()]


def test_a_change_to_a_respelled_schedule_is_still_drift(quick, backend):
    backend.create_by_hand("load", repeat_interval="FREQ=HOURLY;INTERVAL=6", start_date="2021-06-01 00:00:00.0 UTC")
    adopt(quick, backend)
    backend.set("load", "repeat_interval", "FREQ=HOURLY;INTERVAL=8")
    assert "schedule" in quick.dbjobs("drift", status=1)


def test_a_one_off_that_runs_before_the_up_is_not_started_again(quick, backend):
    backend.create_by_hand("load", **FUTURE)
    import_all(quick.declare({}))
    assert written(quick.files)["jobs.load"]["schedule"] == {"once": "2090-01-01 10:00", "timezone": UTC}
    backend.server.store.advance(timedelta(days=40_000))
    backend.server.store.finish(backend.thing("load"), "SUCCEEDED")
    quick.up()
    quick.assert_settled()
    assert backend.thing("load").state == "SUCCEEDED"


def test_an_adopted_one_off_comes_back_from_a_hold_only_before_its_time(quick, backend):
    backend.create_by_hand("load", **FUTURE)
    adopt(quick, backend)
    for days, enabled in ((0, True), (40_000, False)):
        quick.dbjobs("disable", "load", "--reason", "wait")
        backend.server.store.advance(timedelta(days=days))
        quick.dbjobs("enable", "load")
        assert backend.thing("load").enabled is enabled


@pytest.mark.parametrize("timing", [FUTURE, NO_START])
def test_status_shows_the_next_run_of_a_job_with_no_calendar_or_no_start(quick, backend, timing):
    backend.create_by_hand("load", **timing)
    adopt(quick, backend)
    assert ("10:00" if timing is FUTURE else "05:00") in str(quick.dbjobs("status", "--json"))


def test_a_quoted_name_in_lower_case_keeps_its_case(quick, backend):
    backend.prefix = backend.prefix.replace("-", "_")
    backend.create_by_hand("load")
    quick.configure(namePattern="{name}")
    assert adopt(quick, backend)[f"jobs.{backend.prefix}load"]["name"] == f'"{backend.prefix}load"'


def test_a_start_date_that_oracle_fills_in_is_no_drift(quick, backend):
    backend.server.store.default_timezone = BERLIN
    backend.create_by_hand("load", **NO_START)
    assert adopt(quick, backend)["jobs.load"]["schedule"] == {"every": "day", "at": "05:00", "timezone": BERLIN}
    backend.thing("load").values["start_date"] = Timestamp.parse(f"2021-06-01 10:11:12.0 {BERLIN}")
    quick.assert_settled()
    backend.thing("load").values["start_date"] = Timestamp.parse(f"2090-06-01 10:11:12.0 {BERLIN}")
    assert "schedule" in quick.dbjobs("drift", status=1)


def test_counts_history_mail_and_nls_settings_stay(quick, backend):
    for name in ("german", "usual"):
        backend.create_by_hand(name)
    backend.set("german", "nls_env", GERMAN)
    backend.call("ADD_JOB_EMAIL_NOTIFICATION", job_name=backend.full("german"), recipients="a@b.c", events="JOB_FAILED")
    backend.server.store.end_run(backend.thing("german"), failed=True)
    entries, job = adopt(quick, backend), backend.thing("german")
    assert (entries["jobs.german"]["nlsEnv"], "nlsEnv" in entries["jobs.usual"]) == (GERMAN, False)
    assert entries["jobs.german"]["notify"] == {"to": ["a@b.c"], "on": ["failed"]}
    assert (job.run_count, job.failure_count, backend.run_count("german")) == (1, 1, 1)
    backend.set("german", "nls_env", "NLS_LANGUAGE='FRENCH'")
    assert "nlsEnv" in quick.dbjobs("drift", status=1)


def test_each_job_that_is_left_out_has_its_field_and_reason(quick, backend):
    cases = {
        "silent": ({}, "raise_events: "),
        "standby": ({}, "database_role: "),
        "due": (FUTURE, "schedule: its one run is due"),
        "floating": ({"schedule_name": backend.full("times")}, f"schedules.{backend.prefix}times: it has no start"),
        "following": ({"start_date": None, "enabled": False}, "follow_default_timezone: it counts from"),
        "elsewhere": (NO_START, f"schedule: it has no start date, and runs on {BERLIN}"),
    }
    backend.call("CREATE_SCHEDULE", schedule_name=backend.full("times"), repeat_interval="FREQ=DAILY")
    for name, (arguments, _) in cases.items():
        backend.create_by_hand(name, **arguments)
    backend.set("following", "follow_default_timezone", True)
    backend.set("silent", "max_run_duration", timedelta(hours=1))
    backend.set("silent", "raise_events", "4")
    backend.set("standby", "database_role", "LOGICAL STANDBY")
    backend.thing("due").values["start_date"] = Timestamp.parse("2021-01-01 00:00:00.0 UTC")
    backend.thing("elsewhere").values["next_run_date"] = Timestamp.parse(f"2090-01-01 05:00:00.0 {BERLIN}")
    reasons = left_out(quick, backend)
    assert {name: reasons[name][: len(start)] for name, (_, start) in cases.items()} == {
        name: start for name, (_, start) in cases.items()
    }
    assert written(quick.files) == {}


def test_a_chain_comes_with_its_programs_or_not_at_all(quick, backend):
    steps = [{"name": "A", "program": "work"}, {"name": "B", "program": "work", "after": "A"}]
    programs = {"work": {"sql": "work;"}, "other": {"sql": "other;"}}
    chains = {"good": {"steps": steps}, "bad": {"steps": [{"name": "A", "program": "other"}]}}
    jobs = {f"runs-{chain}": {"sql": None, "chain": chain} for chain in chains}
    quick.declare(jobs, programs=programs, chains=chains).up()
    for name in backend.names():
        backend.remove_mark(name)
    quick.resources = {}
    backend.thing("bad").steps["A"]["program_name"] = None

    assert "steps[A]: event steps" in left_out(quick, backend)["runs-bad"]
    entries = written(quick.files)
    assert entries.keys() == {"jobs.runs-good", "chains.good", "programs.work"}
    assert entries["chains.good"] == {"adopt": True, "imported": ANY, "steps": steps}


def test_another_stacks_program_stays_its_own(quick, backend, files):
    InProcessStack(files, backend, "other").declare({}, programs={"work": {"sql": "work;"}}).up()
    backend.create_by_hand("load", program_name=backend.full("work"))
    entries = adopt(quick, backend)
    assert entries.keys() == {"jobs.load"}
    assert entries["jobs.load"]["program"] == {"existing": f'"{backend.prefix}work"'}


def test_an_open_window_is_not_adopted_until_it_closes(quick, backend):
    window = f'"SYS"."{backend.prefix}night"'
    timing = {"repeat_interval": COMPLETE[0], "duration": timedelta(hours=1)}
    backend.call("CREATE_WINDOW", window_name=window, resource_plan="", **timing)
    backend.create_by_hand("load", schedule_name=window)
    import_all(quick.declare({}))
    backend.thing("night").running = True
    with pytest.raises(DbJobsError, match="is open"):
        quick.up()
    assert backend.thing("night")["comments"] is None
    backend.thing("night").running = False
    quick.up()
    quick.assert_settled()


def test_a_flag_that_cannot_be_read_leaves_the_job_out(quick, backend, monkeypatch):
    def refuse(what):
        if what == "get_attribute":
            raise Ora(27486, "insufficient privileges")

    backend.create_by_hand("load")
    monkeypatch.setattr(backend.server, "before_read", refuse)
    assert left_out(quick, backend)["load"].startswith("follow_default_timezone: it cannot be read: ORA-27486")


def test_a_mail_text_of_its_own_reaches_the_files(quick, backend):
    backend.create_by_hand("load")
    mail = {"recipients": "a@b.c", "events": "JOB_FAILED", "subject": "Look"}
    backend.call("ADD_JOB_EMAIL_NOTIFICATION", job_name=backend.full("load"), **mail)
    assert adopt(quick, backend)["jobs.load"]["notify"] == {"to": ["a@b.c"], "on": ["failed"], "subject": "Look"}


def create_with_program(backend, name, argument="region", default="ALL", program=None):
    program = program or backend.full(f"{name}-work")
    action = {"program_type": "STORED_PROCEDURE", "program_action": "work", "number_of_arguments": 1}
    backend.call("CREATE_PROGRAM", program_name=program, **action)
    defined = {"argument_name": argument, "argument_type": "VARCHAR2", "default_value": default}
    backend.call("DEFINE_PROGRAM_ARGUMENT", program_name=program, argument_position=1, **defined)
    backend.call("ENABLE", name=program)
    backend.call("CREATE_JOB", job_name=backend.full(name), program_name=program, auto_drop=False)


def test_a_programs_own_priority_and_nls_settings_are_reported(quick, backend):
    settings = {"priority": 1, "weight": 2, "nls_env": GERMAN}
    for column, value in settings.items():
        create_with_program(backend, column)
        backend.thing(f"{column}-work").values[column] = value
    create_with_program(backend, "usual")
    backend.thing("usual-work").values |= {"priority": 3, "weight": 1}
    fields = {name: reason.partition(": ")[0].rpartition(".")[2] for name, reason in left_out(quick, backend).items()}
    assert fields == {column: column for column in settings}
    assert written(quick.files).keys() == {"jobs.usual", "programs.usual-work"}


def test_only_a_rule_that_was_named_by_hand_has_a_name_in_the_files(quick, backend):
    create_with_program(backend, "load")
    for name, rule_name in {"named": "finish", "unnamed": None}.items():
        chain = backend.full(f"{name}-chain")
        backend.call("CREATE_CHAIN", chain_name=chain)
        backend.call("DEFINE_CHAIN_STEP", chain_name=chain, step_name="a", program_name=backend.full("load-work"))
        backend.call("DEFINE_CHAIN_RULE", chain_name=chain, condition="TRUE", action="START a")
        backend.call("DEFINE_CHAIN_RULE", chain_name=chain, condition="a COMPLETED", action="END", rule_name=rule_name)
        backend.call("CREATE_JOB", job_name=backend.full(name), job_type="CHAIN", job_action=chain, auto_drop=False)
    entries = adopt(quick, backend)
    names = {
        key: [rule.get("name") for rule in entries[f"chains.{key}-chain"]["rules"]] for key in ("named", "unnamed")
    }
    assert names == {"named": [None, "FINISH"], "unnamed": [None, None]}


def test_passwords_in_arguments_and_calls_become_secrets(stack, backend, monkeypatch):
    def give(name, *values):
        for position, value in enumerate(values, 1):
            argument = {"argument_position": position, "argument_value": value}
            backend.call("SET_JOB_ARGUMENT_VALUE", job_name=backend.full(name), **argument)

    store = backend.server.store
    monkeypatch.setattr(store, "procedures", {("ETL", "FTP", "FETCH"): ["P_HOST", "P_PASSWORD"]})
    monkeypatch.setattr(store, "synonyms", {"TRANSFER": "FTP"})
    inline = {
        "option": ("EXECUTABLE", "/bin/load", ["--password", "MARKER"]),
        "login": ("EXECUTABLE", "/bin/load", ["scott/MARKER@north"]),
        "parameter": ("STORED_PROCEDURE", "etl.ftp.fetch", ["north", "MARKER"]),
        "namesake": ("STORED_PROCEDURE", "mail.fetch", ["north", "inbox"]),
        "call": ("PLSQL_BLOCK", "transfer.fetch('north', 'MARKER');", []),
    }
    for name, (job_type, action, values) in inline.items():
        action = {"job_type": job_type, "job_action": action, "number_of_arguments": len(values)}
        backend.call("CREATE_JOB", job_name=backend.full(name), **action)
        give(name, *values)
    create_with_program(backend, "default", "p_pwd", "MARKER")
    create_with_program(backend, "named", "p_pass", "MARKER")
    create_with_program(backend, "foreign", "api_key", None, program=f'"OTHER"."{backend.prefix}work"')
    for name in ("named", "foreign"):
        give(name, "MARKER")
    before = backend.meanings()

    report = import_all(stack.declare({}))

    (name,), entries = report["secrets"][:1], written(stack.files)
    secret = f"${{secret.{name}}}"
    assert {key: entry.get("arguments") or entry.get("sql") for key, entry in entries.items()} == {
        "jobs.option": ["--password", secret],
        "jobs.login": [f"scott/{secret}@north"],
        "jobs.parameter": ["north", secret],
        "jobs.namesake": ["north", "inbox"],
        "jobs.call": f"transfer.fetch('north', '{secret}');",
        "jobs.default": None,
        "jobs.named": {"P_PASS": secret},
        "jobs.foreign": [secret],
        "programs.default-work": [{"name": "P_PWD", "default": secret}],
        "programs.named-work": [{"name": "P_PASS", "default": secret}],
    }
    output = stack.up("--diff").output
    assert backend.meanings() == before
    give("parameter", "north", "MARKER2")
    output += stack.dbjobs("drift", status=1)
    assert "arguments" in output
    assert "MARKER" not in str(report) + output + stack.stored_text()


@pytest.mark.parametrize("enabled", [True, False])
def test_a_job_made_with_oracles_defaults_keeps_its_times(quick, backend, enabled):
    backend.create_by_hand("load", repeat_interval="FREQ=DAILY;BYHOUR=2", start_date=None, enabled=enabled)
    job = backend.thing("load")
    job.values["next_run_date"] = Timestamp.parse(f"2090-06-05 02:17:43.0 {BERLIN}") if enabled else None
    import_all(quick.declare({}))
    entry = written(quick.files)["jobs.load"]
    assert (entry["autoDrop"], entry["schedule"]["at"]) == (True, "02:17:43" if enabled else "02:00")
    quick.up()
    quick.assert_settled()
    assert str(job["start_date"]) == ("2090-06-05 02:17:43 EUROPE/BERLIN" if enabled else "None")

    quick.files.write("stacks/dev/load.yaml", {"jobs": {"load": entry | {"enabled": True}}})
    quick.up()
    quick.assert_settled()
    assert (job.enabled, job["start_date"].moment.minute) == (True, 17 if enabled else 0)


@pytest.mark.parametrize("seed", effort([3], range(100, 160)))
def test_more_random_jobs(quick, backend, open_backend, files, request, tally, seed):
    test_import.test_random_jobs_are_adopted_as_they_are_and_deploy_the_same_elsewhere(
        quick, backend, open_backend, files, seed, request
    )
    tally("random jobs imported on oracle", len(backend.jobs()))
