"""Routes one request to the resource tree."""

import re
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit
from uuid import uuid4

from tests.simulators.azure import scheduler, writes
from tests.simulators.azure.bodies import check_body
from tests.simulators.azure.errors import ArmError, not_found, operation_failed, unsupported
from tests.simulators.azure.tree import Node

_PATH = re.compile(r"(/subscriptions/[^/]+/resourceGroups/[^/]+/providers/Microsoft.Sql)/(servers|locations)/(.+)")
_CHILDREN = {
    "servers": {"jobAgents"},
    "jobAgents": {"credentials", "targetGroups", "jobs", "executions", "privateEndpoints"},
    "jobs": {"steps", "executions"},
    "executions": {"steps", "targets"},
    "steps": {"targets"},
}
_TIME_FILTERS = {
    "createTimeMin": lambda run, time: run.hidden["began"] >= time,
    "createTimeMax": lambda run, time: run.hidden["began"] < time,
    "endTimeMax": lambda run, time: "endTime" in run.properties and run.hidden["ended"] < time,
}
_PARAMETERS = {"api-version", "$skip", "$top", "isActive", *_TIME_FILTERS}


class Service:
    def __init__(self, base_url=""):
        self.base_url = base_url
        self.servers = {}
        self.page_size = 50
        self.list_order = list
        """The real order is undocumented."""
        self.rows_listed = 0
        self.clock_offset = timedelta(0)
        self.agent_takes = timedelta(0)
        """To be made, changed or deleted. In the recording, that took one to two minutes."""
        self.has_right_on_resource_group = True
        self._operations = {}
        self._polled = False

    @property
    def now(self):
        return datetime.now(UTC) + self.clock_offset

    def add_server(self, server_id):
        collection, _, name = server_id.rpartition("/")
        return self.servers.setdefault(server_id.casefold(), Node(None, f"{collection}/", name))

    def tick(self):
        now = self.now
        for server in self.servers.values():
            for agent in list(server.all("jobAgents")):
                if agent.hidden.get("busyUntil", datetime.max.replace(tzinfo=UTC)) <= now:
                    _settle(agent)
                for job in agent.all("jobs"):
                    scheduler.tick(job, now)

    def handle(self, method, url, body=None):
        """Returns the status, the body and further headers."""
        parts = urlsplit(url)
        query = dict(parse_qsl(parts.query))
        if not (match := _PATH.fullmatch(parts.path)) or query.keys() - _PARAMETERS:
            raise unsupported(url)
        provider, names = unquote(match[1]), [unquote(name) for name in match[3].split("/")]
        if match[2] == "locations":
            return self._poll(names[-1])
        node = self.servers.get(f"{provider}/servers/{names.pop(0)}".casefold())
        if node is None:
            raise ArmError(404, "ServerNotInSubscriptionResourceGroup", "Specified server does not exist.")
        collections = ["servers", *names[::2]]
        while len(names) > 2:
            node = self._child(node, names.pop(0), names.pop(0))
        match method, names:
            case "POST", ["start"] if node.collection == "jobs":
                run = scheduler.start(node, self.now)
                return 200, run.json(), {"Location": self.base_url + run.id}
            case "PUT", ["executions", name] if node.collection == "jobs":
                if node.find("executions", name):
                    raise operation_failed(f"A job execution with id '{name}' already exists.")
                return 201, scheduler.start(node, self.now, name).json(), {}
            case "POST", ["cancel"] if node.collection == "executions":
                scheduler.cancel(node, self.now)
                return 200, None, {"Location": self.base_url + node.id}
            case "GET", [collection]:
                return 200, self._page(self._listed(node, collection), parts.path, query), {}
            case "GET", [collection, name]:
                return 200, self._child(node, collection, name, is_parent=False).json(), {}
            case "PUT" | "DELETE", [collection, name] if collection in writes.PUTS and "executions" not in collections:
                self._listed(node, collection)
                if collection == "jobAgents":
                    self._change_agent(node, collections, name, body)
                    return self._accept(provider, method)
                return *(_put(node, collections, name, body) if method == "PUT" else _delete(node, *names)), {}
        raise unsupported(f"{method} {url}")

    def _child(self, node, collection, name, is_parent=True):
        self._listed(node, collection)
        if child := node.find(collection, name):
            return child
        if collection == "jobAgents" and is_parent:
            raise ArmError(404, "JobAgentNotFound", "Specified job agent does not exist in the specified server.")
        raise not_found(f"{node.type}/{collection}", name)

    def _listed(self, node, collection):
        if collection not in _CHILDREN.get(node.type.rpartition("/")[2], ()):
            raise unsupported(f"{collection} under {node.type}")
        between = {("jobAgents", "executions"): "jobs", ("executions", "targets"): "steps"}
        parents = node.all(middle) if (middle := between.get((node.collection, collection))) else [node]
        return [each for parent in parents for each in parent.all(collection)]

    def _page(self, nodes, path, query):
        if query.get("isActive") == "true":
            nodes = [node for node in nodes if "endTime" not in node.properties]
        for key in query.keys() & _TIME_FILTERS.keys():
            time = datetime.fromisoformat(query[key])
            nodes = [node for node in nodes if _TIME_FILTERS[key](node, time)]
        first = int(query.get("$skip", 0))
        end = first + min(self.page_size, int(query.get("$top", self.page_size)))
        page = {"value": [node.json() for node in list(self.list_order(nodes))[first:end]]}
        self.rows_listed += len(page["value"])
        if end < len(nodes):
            page["nextLink"] = f"{self.base_url}{path}?{urlencode(query | {'$skip': end})}"
        return page

    def _change_agent(self, server, collections, name, body):
        status, _ = _put(server, collections, name, body) if body else (None, None)
        if agent := server.find("jobAgents", name):
            agent.properties["state"] = {201: "Creating", 200: "Updating", None: "Deleting"}[status]
            agent.hidden["busyUntil"] = self.now + self.agent_takes
            if not self.agent_takes:
                _settle(agent)

    def _accept(self, provider, method):
        name, started = str(uuid4()), self.now.isoformat()
        self._operations[name] = started
        url = f"{self.base_url}{provider}/locations/here/jobAgent{{}}/{name}?api-version=2025-01-01"
        headers = {
            "Azure-AsyncOperation": url.format("AzureAsyncOperation"),
            "Location": url.format("OperationResults"),
        }
        operation = "UpsertJobAccount" if method == "PUT" else "DeleteJobAccount"
        return 202, {"operation": operation, "startTime": started}, headers | {"Retry-After": "0"}

    def _poll(self, name):
        """The first poll of the first operation finds it unfinished, as in the recording."""
        if not self.has_right_on_resource_group:
            action = "Microsoft.Sql/locations/jobAgentAzureAsyncOperation/read"
            raise ArmError(403, "AuthorizationFailed", f"The client may not perform action '{action}'.")
        if name not in self._operations:
            raise not_found("Microsoft.Sql/locations/jobAgentAzureAsyncOperation", name)
        status, self._polled = "Succeeded" if self._polled else "InProgress", True
        return 200, {"name": name, "status": status, "startTime": self._operations[name]}, {"Retry-After": "0"}


def _settle(agent):
    del agent.hidden["busyUntil"]
    if agent.properties["state"] == "Deleting":
        agent.remove()
    agent.properties["state"] = "Ready"


def _put(parent, collections, name, body):
    check_body(collections, body)
    collection = collections[-1]
    existing = parent.find(collection, name)
    node = existing or Node(parent, collection, name)
    writes.PUTS[collection](node, body)
    if node not in parent.all(collection):
        parent.all(collection).append(node)
    return 200 if existing else 201, node.json()


def _delete(parent, collection, name):
    if node := parent.find(collection, name):
        writes.delete(node)
    return 200 if node else 204, None
