"""SQL Server's full self-test, with the simulator executing the steps."""

from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import pytest

from pulumi_dbjobs.self_test import Scratch
from pulumi_dbjobs.sqlserver import self_test_facts, vendors
from tests.simulators.sqlserver.instance import Instance
from tests.simulators.sqlserver.logins import AGENT_XPS
from tests.simulators.sqlserver.msdb import help_procedures, jobs
from tests.simulators.sqlserver.msdb.service import Service
from tests.simulators.sqlserver.tsql.transaction import Transaction
from tests.support.agent_estate import own_server, sign_in_as
from tests.support.self_test import assert_covers, full_self_test, names_in, strings_in_code, titles

CALLS_AND_VIEWS = r"\bsp_\w+[a-z]\b|(?<=dbo\.)sys\w+|(?<=\bsys\.)(?!xp_|sp_)\w+|\brds_fn_\w+|(?<=catalog\.)\w+"
PUT_TOGETHER = {f"sp_{verb}_{noun}" for verb in ("update", "delete") for noun in ("operator", "alert", "proxy")}
PUT_TOGETHER |= {"sp_help_operator", "sp_help_proxy"}


@pytest.fixture
def server(files, monkeypatch):
    """Time passes while the self-test waits, and starters start as their schedules would have them."""
    poll = Scratch.poll
    monkeypatch.setattr("pulumi_dbjobs.sqlserver.control.SECOND_LOOK_SECONDS", 0)

    @contextmanager
    def start(**options):
        with own_server(files, executes_steps=True, **options) as stack:
            backend = stack.backend

            def polling(scratch, look, seconds):
                def later():
                    backend.server.advance(timedelta(seconds=4))
                    for row in backend.query("SELECT name FROM sysjobs WHERE name LIKE '% starter %'"):
                        if not backend.is_running(row["name"]):
                            backend.call("sp_start_job", row["name"])
                    backend.server.settle()
                    return look()

                return poll(scratch, later, 0 if seconds <= self_test_facts._TIME_FOR_AGENT else seconds)

            monkeypatch.setattr(Scratch, "poll", polling)
            yield stack

    return start


def run(stack, only="", **options):
    return full_self_test(stack, only, patience=20, **options)


def test_it_passes_and_sends_all_that_the_code_can(server):
    with server() as stack:
        categories = stack.backend.query("SELECT name FROM syscategories")
        checks = run(stack)
        sent = stack.backend.server.batches
        assert stack.backend.query("SELECT name FROM syscategories") == categories
    assert titles(checks, "differs") == []
    assert titles(checks, "skipped") == [title for title in checks if title.startswith("When does Agent next run")]
    with server(hosting="rds") as stack:
        sign_in_as(stack, "master", "SQLAgentUserRole")
        checks = run(stack, "shared|starter|Purge|another owner")
        sent += stack.backend.server.batches
    assert {"Change a shared schedule", "Have a starter start a job after another"} < set(titles(checks, "passed"))

    only_recognised = names_in([Path(vendors.__file__).read_text()], CALLS_AND_VIEWS)
    in_code = names_in(strings_in_code("sqlserver"), CALLS_AND_VIEWS) - only_recognised
    assert_covers(in_code | PUT_TOGETHER, names_in(sent, CALLS_AND_VIEWS))


@pytest.mark.parametrize("hosting", ["linux", "managedInstance"])
def test_what_a_kind_of_server_lacks_is_skipped(server, hosting):
    with server(hosting=hosting) as stack:
        sign_in_as(stack, "dba", "sysadmin", *AGENT_XPS)
        checks = run(stack, "Store|operator|alert|proxy and")
    assert titles(checks, "passed")[1:] == ["Change an operator"]


def without_emoji(*arguments, verified=jobs._verified_settings):
    settings = verified(*arguments)
    return settings | {"description": (settings["description"] or "").replace("😀", "??")}


def summary_with(**columns):
    summary = help_procedures._job_summary
    return lambda *arguments: summary(*arguments) | columns


@pytest.mark.parametrize(
    ("target", "title", "said"),
    [
        ((Transaction, "keep_msdb", lambda _: None), "our lock", "no"),
        ((Service, "read_again", lambda *_: None), "one of our batches", "no"),
        ((jobs, "_verified_settings", without_emoji), "Change a job's steps", "reads back with another description"),
        ((Instance, "may_execute", lambda *_: 1), "another owner", "is refused `primaryOnly` is False"),
    ],
)
def test_it_fails_on_a_server_that_differs(server, monkeypatch, target, title, said):
    with server() as stack:
        monkeypatch.setattr(*target)
        checks = run(stack, title, status=2)
    (failed,) = titles(checks, "failed")
    assert said in checks[failed]["detail"]


@pytest.mark.parametrize(("day", "verdict"), [(20900331, "passed"), (20900228, "differs")])
def test_agents_next_run_is_compared_with_ours(server, monkeypatch, day, verdict):
    monkeypatch.setattr(help_procedures, "_job_summary", summary_with(next_run_date=day, next_run_time=10000))
    with server() as stack:
        assert list(run(stack, "day 31").values())[-1]["verdict"] == verdict
