"""The commands on ASE Job Scheduler, against the simulator."""

import re

import pytest

from tests.simulators.ase.procedures import LINKS
from tests.support.ase_backend import DAILY
from tests.support.ase_faults import BOTH_SERVERS, watch

pytestmark = pytest.mark.parametrize("backend", ["ase", "ase-other-encoding"], indirect=True)


def test_exit_code_1_is_success(quick, backend):
    quick.declare({"load": {}}).up()
    for age, (state, code) in enumerate([("C2", 1), ("C2", 2), ("C2", 3), ("C2", 0), ("X2", 1), ("T2", 0), ("M", 0)]):
        backend.add_past_run("load", age, state=state, exit_code=code)
    (site,) = quick.dbjobs("history", "load", "--json")
    outcomes = [run["outcome"] for run in site["jobs"][0]["runs"]]
    assert outcomes == ["succeeded", "failed", "failed", "succeeded", "failed", "cancelled", "skipped"]


def test_a_run_without_an_exit_code_fails_by_its_sql_error(quick, backend):
    quick.declare({"load": {}}).up()
    for age, error in enumerate((0, 208, None)):
        backend.add_past_run("load", age, exit_code=0, atat_error=error)
    (site,) = quick.dbjobs("history", "load", "--failed", "--json")
    assert [run["message"] for run in site["jobs"][0]["runs"]] == ["It ended with error 208."]


def test_run_starts_one_run_on_each_target_and_reports_the_new_ones(quick, backend):
    def finish_at_once(_procedure, arguments, run):
        status = run(**arguments)
        (link,) = backend.server.find(LINKS, id=int(arguments["name"]))
        backend.server.storage.end_runs(link["id"], "C2", 1 if link["server"] == "EAST" else 2, backend.server.now())
        return status

    quick.declare({"load": {"targets": BOTH_SERVERS, "schedule": DAILY | {"at": ["02:00", "03:00"]}}}).up()
    backend.add_past_run("load", days_ago=1)
    backend.server.intercept = finish_at_once
    run = quick.dbjobs("run", "load", "--wait", "--json", status=1)
    assert [(part["name"], part["outcome"]) for part in run["parts"]] == [("EAST", "succeeded"), ("WEST", "failed")]
    assert backend.run_count("load") == 3


def test_run_waits_for_the_end_but_not_for_a_run_that_never_begins(quick, backend, monkeypatch):
    quick.declare({"load": {}}).up()
    assert "load  succeeded" in quick.dbjobs("run", "load", "--wait")
    backend.server.intercept = lambda *_: 0
    monkeypatch.setattr("pulumi_dbjobs.ase.operations.BEGIN_WITHIN_SECONDS", 0.2)
    run = quick.dbjobs("run", "load", "--wait", "--json", status=1)
    assert run["outcome"] == "unknown"
    assert "shows no new run" in run["message"]


def run_script(server, script):
    """As isql would, for just the statements that a script may hold."""
    variables = {}

    def value(expression):
        known = {
            "@@servername": "SIMULATOR",
            "char(10)": "\n",
            "char(13)": "\r",
            "convert(varchar(12), @id)": variables.get("@id"),
            **variables,
        }
        terms = re.findall(r"'(?:[^']|'')+'|\w+\(.*?\)(?:, @id\))?|@+\w+", expression)
        return "".join(term[1:-1].replace("''", "'") if term[0] == "'" else known[term] for term in terms)

    for line in script.replace("\n    + ", " + ").split("\n"):
        if found := re.fullmatch(r"select @id = \w+ from sybmgmtdb\.\.(\w+) where \w+ = (.*)", line):
            variables["@id"] = str(server.find(found[1], name=value(found[2]))[0]["id"])
        elif found := re.fullmatch(r"select (@\w+) = (.*)", line):
            variables[found[1]] = value(found[2])
        elif found := re.fullmatch(r"exec @status = sybmgmtdb\.\.(\w+) (.*)", line):
            server.by_hand(found[1], *map(value, re.findall(r"@\w+ = ('(?:[^']|'')+'|@\w+)", found[2])))
        elif line == "go":
            variables.clear()
        else:
            assert re.fullmatch(r"|-- .*|set language .*|declare .*|if @@error .* return", line)


def test_the_script_makes_what_a_deployment_makes(quick, backend):
    load = {
        "sql": "select 'it''s', é \\\n\ngo\r\n" * 40,
        "description": "a, 'b'",
        "database": "orders",
        "timeout": "1 hour",
        "targets": BOTH_SERVERS,
        "schedule": ["twice", DAILY],
    }
    quick.declare({"load": load, "off": {"enabled": False}}, schedules={"twice": DAILY | {"at": ["04:00", "05:00"]}})
    seen = watch(backend.server)
    run_script(backend.server, quick.dbjobs("script", "--json")["main"])
    scripted = backend.jobs()
    quick.up()
    assert len(backend.links("load")) == 6
    for name, job in backend.jobs().items():
        # The job's own row holds the mark, whose token is new.
        assert (job.id, job.sql, job.enabled) == (scripted[name].id, scripted[name].sql, scripted[name].enabled)
        assert [row["name"] for row in job.rows[1:]] == [row["name"] for row in scripted[name].rows[1:]]
    # Taking a job over reads its settings with the help of a scratch job.
    assert seen - {"select 1"} == {scripted["load"].rows[0] + "\n"}


def test_the_script_keeps_a_placeholder_in_one_piece(quick, backend):
    quick.configure(secrets={"key": "MARKER"})
    quick.declare({"load": {"sql": "-" * 250 + " ${secret.key}"}})
    assert "' ${secret.key}'" in quick.dbjobs("script")


def test_commands_that_are_refused(quick, backend):
    quick.declare({"load": {}, "off": {"enabled": False}}).up()
    backend.add_past_run("load", days_ago=9000)
    assert "might delete them all" in quick.dbjobs("purge", "load", "--before", "2020-01-01", "--yes", status=2)
    assert "runs only scheduled jobs" in quick.dbjobs("run", "off", status=2)
    assert backend.run_count("load") == 1


def test_lifting_a_hold_starts_nothing_that_was_not_deployed(quick, backend):
    quick.declare({"load": {"targets": BOTH_SERVERS | {"servers": "EAST"}}}).up()
    quick.dbjobs("disable", "load", "--reason", "busy")
    backend.server.by_hand("sp_sjobmodify", str(backend.links("load")[0]["id"]), "sjname=by hand")
    quick.declare({"load": {"targets": BOTH_SERVERS}}).dbjobs("enable", "load")
    assert list(backend.server.live_commands()) == ["by hand"]


def test_a_hold_fits_beside_a_long_description_and_covers_new_schedules(quick, backend):
    job = {"description": "d" * 70}
    quick.declare({"load": job}).up()
    quick.dbjobs("disable", "load", "--reason", "r" * 100)
    seen = watch(backend.server)
    quick.declare({"load": job | {"schedule": [DAILY, DAILY | {"at": "03:00"}]}}).up()
    assert seen == set()
    quick.dbjobs("enable", "load")
    assert len(backend.server.live_commands()) == 2
    quick.assert_settled()
