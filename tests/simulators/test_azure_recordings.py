"""The simulator against the real service's recorded replies, and its refusal of what it does not know."""

import json
import re
from datetime import timedelta

import pytest

from tests.simulators.azure import scheduler
from tests.simulators.azure.bodies import SCHEMAS
from tests.simulators.azure.errors import ArmError
from tests.simulators.azure.service import Service
from tests.support.azure_backend import AGENT, IDENTITY
from tests.support.outside_data import needs, vectors

GUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def comparable(value, key="", is_schedule=False):
    """Less what differs from one run to the next: generated ids, the times of events and the order of members."""
    if isinstance(value, dict):
        return {name: comparable(item, name, key == "schedule") for name, item in value.items()}
    if isinstance(value, list):
        items = [comparable(item) for item in value]
        return sorted(items, key=lambda item: json.dumps(item, sort_keys=True)) if key == "members" else items
    if key.endswith("Time") and not is_schedule:
        return "time"
    return GUID.sub("guid", value) if isinstance(value, str) else value


def set_the_scene(service, scenario):
    """Makes what the recording found in place."""
    first = scenario["exchanges"][0]
    server, agent_name = re.match(r"(.*)/jobAgents/([^/]+)", first["path"]).groups()
    node, agent_id = service.add_server(server), f"{server}/jobAgents/{agent_name}"
    if scenario["name"] == "agent-lifecycle":
        return
    service.handle("PUT", agent_id, {"location": "here", "properties": {"databaseId": f"{server}/databases/d"}})
    if scenario["method"] == "extracted":
        return

    def put(path, **properties):
        service.handle("PUT", f"{agent_id}/{path}", {"properties": properties})

    text = json.dumps(scenario["exchanges"])
    for name in {"c", *re.findall(r"/credentials/(\w+)", text)}:
        put(f"credentials/{name}", username="u", password="p")
    for name in {"g", *re.findall(r"/targetGroups/(\w+)", text)}:
        put(f"targetGroups/{name}", members=[])
    job, last = re.search(r"/jobs/(\w+)", first["path"])[1], first["path"].rpartition("/")[2]
    if scenario["name"] != "job-create-defaults":
        put(f"jobs/{job}")
    step = {"targetGroup": f"{agent_id}/targetGroups/g", "credential": f"{agent_id}/credentials/c"}
    for name in {"step-append": "ab", "step-update": [last], "execution-cancel": "a"}.get(scenario["name"], ()):
        put(f"jobs/{job}/steps/{name}", action={"value": "SELECT 1"}, **step)
    if scenario["name"] == "execution-cancel":
        scheduler.start(node.find("jobAgents", agent_name).find("jobs", job), service.now, last)


@vectors("azure/recorded-exchanges.json", under="scenarios", named_by="name")
def test_azure_simulator_gives_the_recorded_replies(case):
    service, ours = Service(), {}
    set_the_scene(service, case)
    for exchange in case["exchanges"]:
        if '"lifecycle": "Created"' not in json.dumps(exchange["response"]) and "/executions/" in exchange["path"]:
            for _ in range(2 if exchange["method"] == "GET" else 0):
                service.tick()
                service.clock_offset += timedelta(minutes=1)
        path = GUID.sub(lambda found: ours.get(found[0], found[0]), exchange["path"])
        try:
            status, reply, headers = service.handle(exchange["method"], path, exchange["request"])
        except ArmError as error:
            status, reply, headers = error.status, error.body, {}
        recorded_headers = exchange["headers"] or {}
        assert (status, comparable(reply)) == (exchange["status"], comparable(exchange["response"])), path
        assert headers.keys() == recorded_headers.keys()
        theirs = GUID.findall(
            json.dumps([exchange["response"], recorded_headers.get("Azure-AsyncOperation")], sort_keys=True)
        )
        mine = GUID.findall(json.dumps([reply, headers.get("Azure-AsyncOperation")], sort_keys=True))
        ours.update(zip(theirs, mine, strict=True))


@needs(SCHEMAS)
@pytest.mark.parametrize("backend", ["azure"], indirect=True)
def test_request_bodies_fit_the_published_schemas(quick, backend):
    """With them at hand, the simulator checks the bodies of every other test too."""
    with pytest.raises(ArmError, match=r"\$.properties.schedule.enabled"):
        backend.put("jobs/a", schedule={"enabled": "yes"})
    members = [{"server": "a"}, {"server": "a", "pool": "p"}, {"server": "a", "database": "d", "shardMap": "m"}]
    quick.declare(
        backend.field_changes,
        agents={"main": {"database": "jobs", "location": "westeurope", "identity": IDENTITY, "adopt": True}},
        credentials={"login": {"username": "u", "password": "p"}},
        targetGroups={"all": {"credential": "login", "include": members, "exclude": {"server": "a", "database": "d"}}},
    ).up()
    written = {request.path.split("/")[-2] for request in backend.server.requests if request.body}
    assert written == {"jobAgents", "credentials", "targetGroups", "jobs", "steps"}


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("PUT", "jobs/a", {"properties": {"owner": "me"}}),
        ("PUT", "jobs/a", {"description": "not under properties"}),
        ("PUT", "jobs/a", {"properties": {"schedule": {"type": "Recurring", "interval": "PT01H00M00S"}}}),
        ("PUT", "credentials/a", {"properties": {"username": "u"}}),
        ("PATCH", "jobs/a", {}),
        ("GET", "alerts", None),
    ],
)
def test_azure_simulator_rejects_what_it_does_not_know(open_backend, method, path, body):
    with pytest.raises(ArmError) as raised:
        open_backend("azure").service.handle(method, f"{AGENT}/{path}", body)
    assert raised.value.status == 400


def test_azure_simulator_makes_up_for_one_missed_run(open_backend):
    backend = open_backend("azure")
    backend.create_by_hand("load")
    backend.edit("load", type="Recurring", interval="P1D", startTime="2031-01-01T03:00:00Z", enabled=True)
    backend.advance(days=1)
    assert backend.runs("load") == ["03-03 12:00", "03-04 03:00"]
