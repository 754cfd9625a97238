"""Faults at every request, for credentials, target groups, the agent, and a job of several steps."""

from copy import deepcopy

import pytest

from tests.support.azure_backend import IDENTITY
from tests.support.faults import Scenario, try_faults, try_refusals

pytestmark = pytest.mark.parametrize("backend", ["azure"], indirect=True)


def others(backend):
    nodes = [backend.agent, *backend.agent.all("credentials"), *backend.agent.all("targetGroups")]
    return {node.id: deepcopy((node.properties, node.top.get("sku"), node.hidden.get("password"))) for node in nodes}


def login(password):
    return {"credentials": {"login": {"username": "runner", "password": password}}}


def group(*servers):
    return {"targetGroups": {"all": {"include": [{"server": server} for server in servers]}}}


def agent(tier):
    settings = {"database": "jobs", "location": "westeurope", "identity": IDENTITY, "adopt": True}
    return {"agents": {"main": settings | {"tier": tier}}}


def steps(names, sql):
    return {"load": {"steps": [{"name": name, "sql": sql} for name in names]}}


def with_credential(jobs):
    return {key: job | {"credential": {"name": "reporter"}} for key, job in jobs.items()}


SCENARIOS = {
    "create": Scenario({}, {}, look=others, sections_after=login("first") | group("a")),
    "update": Scenario(
        {}, {}, look=others, sections_before=login("first") | group("a"), sections_after=login("new") | group("b", "c")
    ),
    "delete": Scenario({}, {}, sections_before=login("first") | group("a")),
    "agent": Scenario({}, {}, look=others, sections_before=agent("JA100"), sections_after=agent("JA200")),
    "steps": Scenario(steps("ab", "SELECT 1"), steps("ca", "SELECT 2")),
    "no-credential": Scenario(with_credential(steps("a", "SELECT 1")), steps("a", "SELECT 1")),
}


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_fault_at_any_request_is_finished_by_the_next_up(quick, backend, wire, no_pauses, tally, name):
    def destroy_and_unmark():
        """The agent stays, as it holds other people's groups. The next trial adopts it afresh."""
        destroy()
        backend.agent.top.pop("tags", None)

    destroy, quick.destroy = quick.destroy, destroy_and_unmark
    before = others(backend).keys()
    tally("faults on azure", try_faults(quick, wire, SCENARIOS[name]))
    assert others(backend).keys() == before


@pytest.mark.parametrize("name", ["update", "steps", "no-credential"])
def test_a_lasting_refusal_leaves_the_job_whole(quick, wire, no_pauses, tally, name):
    tally("lasting refusals on azure", try_refusals(quick, wire, SCENARIOS[name]))
