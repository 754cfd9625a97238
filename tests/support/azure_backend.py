import sys
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from datetime import UTC, datetime, timedelta
from typing import ClassVar
from unittest import mock
from urllib.parse import quote

from tests.simulators.azure import AzureSimulator, scheduler
from tests.simulators.azure.errors import ArmError
from tests.simulators.sqlserver import MICROSOFT_DRIVER
from tests.support.backend import Backend, LiveJob, Trouble, port_that_refuses

GROUP = "/subscriptions/11111111-1111-1111-1111-111111111111/resourceGroups/shop"
SERVER = f"{GROUP}/providers/Microsoft.Sql/servers/control"
AGENT = f"{SERVER}/jobAgents/jobs"
IDENTITY = f"{GROUP}/providers/Microsoft.ManagedIdentity/userAssignedIdentities/runner"
NOON = datetime(2031, 3, 3, 12, 0, 30, tzinfo=UTC)
"""Far from this machine's clock, which the provider must not go by."""

_STEP = {"sql": "SELECT 1"}


class AzureBackend(Backend):
    """An agent made elsewhere, with a managed identity, two target groups and a credential."""

    platform = "azure"
    can_rename = False
    has_host = False
    port_setting = "simulatorPort"
    kinds_that_enable = ()
    plain_job: ClassVar = {**_STEP, "targets": {"name": "shops"}, "schedule": {"every": "day", "at": "02:00"}}
    rejected_by_server: ClassVar = {"targets": {"name": "no_such_group"}}
    field_changes: ClassVar = {
        "description": {"description": "Two\nlines"},
        "enabled": {"enabled": False},
        "sql": {"sql": "SELECT 2"},
        "steps": {"steps": [_STEP, {"sql": "SELECT 2"}]},
        "step-name": {"steps": [_STEP | {"name": "load"}]},
        "schedule": {"schedule": {"every": "week", "days": "mon", "at": "02:00"}},
        "schedule-end": {"schedule": {"every": "day", "at": "02:00", "end": "2040-01-01"}},
        "schedule-start": {"schedule": {"every": "day", "at": "02:00", "start": "2040-01-01"}},
        "schedule-enabled": {"schedule": {"every": "day", "at": "02:00", "enabled": False}},
        "once": {"schedule": {"once": "2040-01-01 12:00"}},
        "on-demand": {"schedule": None},
        "targets": {"targets": {"name": "archives"}},
        "credential": {"credential": {"name": "reporter"}},
        "timeout": {"steps": [_STEP | {"timeout": "1 hour"}]},
        "retries": {"steps": [_STEP | {"retries": 10}]},
        "retry-delay": {"steps": [_STEP | {"retryDelay": "30 seconds"}]},
        "max-retry-delay": {"steps": [_STEP | {"maxRetryDelay": "1 hour"}]},
        "backoff": {"steps": [_STEP | {"backoff": 5.2}]},
        "output": {"steps": [_STEP | {"output": {"server": "s", "database": "d", "table": "t"}}]},
    }
    awkward_name = "it's ?#&_[x]; 😀"
    odd_names = ("CON", "con.", "a: *?@x", "Größe ${var.x}", "null")
    named_schedules: ClassVar = ({"every": "day", "at": "02:00"}, {"every": "day", "at": ["03:00", "15:00"]})
    wrong_settings: ClassVar = (
        ({"agent": AGENT + "-typo"}, "JobAgentNotFound.*Check the server entry's `agent`"),
        ({"agent": AGENT.replace("control", "typo")}, "ServerNotInSubscriptionResourceGroup"),
    )

    @classmethod
    def start(cls):
        return AzureSimulator()

    @classmethod
    def real_server(cls):
        return None

    def __init__(self, server):
        super().__init__(server)
        server.reset()
        self.service = server.service
        self.service.clock_offset = NOON - datetime.now(UTC)
        self.environment = {}
        self.settings = {"platform": "azure", "agent": AGENT, "simulatorPort": server.port, "driver": MICROSOFT_DRIVER}
        self.sql_server = self.service.add_server(SERVER)
        identity = {"type": "UserAssigned", "userAssignedIdentities": {IDENTITY: {}}}
        agent = {
            "location": "westeurope",
            "identity": identity,
            "properties": {"databaseId": f"{SERVER}/databases/jobs"},
        }
        self.service.handle("PUT", AGENT, agent)
        self.put("credentials/reporter", username="reporter", password="by hand")
        for name in ("shops", "archives"):
            self.put(f"targetGroups/{name}", members=[{"type": "SqlDatabase", "serverName": "s", "databaseName": name}])
        self.agent.hidden["runs"] = {"takes": timedelta(0)}

    def __exit__(self, *_):
        self.server.reset()

    @contextmanager
    def refusing(self, numbers, passing=False):
        calls = []

        def refuse(request):
            calls.append(request)
            if len(calls) - 1 in numbers:
                throttled = ArmError(429, "TooManyRequests", "Slow down.", {"Retry-After": "0"})
                raise throttled if passing else ArmError(400, "Injected", "A fault from the test.")

        with mock.patch.object(self.server, "before", refuse):
            yield lambda: len(calls)

    @contextmanager
    def refusing_kind(self, kind):
        sent = []

        def refuse(request):
            if request.method != "GET":
                sent.append(f"{request.method} {request.path.split('/')[-2]}")
                if sent[-1] == kind:
                    raise ArmError(403, "AuthorizationFailed", "A fault from the test.")

        with mock.patch.object(self.server, "before", refuse):
            yield sent

    @contextmanager
    def trouble(self, name):
        def answer(status, code):
            def refuse(_request):
                raise ArmError(status, code, "Refused.")

            return mock.patch.object(self.server, "before", refuse)

        def over_https(*arguments, base_url, **options):
            return SqlManagementClient(*arguments, base_url=base_url.replace("http:", "https:"), **options)

        with ExitStack() as during:
            match name:
                case "wrong password":
                    during.enter_context(answer(401, "InvalidAuthenticationToken"))
                    yield Trouble("cannot sign in to Azure", "az login")
                case "host down":
                    closed = during.enter_context(port_that_refuses())
                    yield Trouble("cannot connect to Azure", "server is up", {"simulatorPort": closed})
                case "untrusted certificate":
                    from azure.mgmt.sql import SqlManagementClient

                    during.enter_context(mock.patch("pulumi_dbjobs.azure.connection.SqlManagementClient", over_https))
                    yield Trouble("certificate verify failed", "REQUESTS_CA_BUNDLE")
                case "missing driver":
                    during.enter_context(mock.patch.dict(sys.modules, {"pulumi_dbjobs.azure.connection": None}))
                    yield Trouble("azure-mgmt-sql cannot be loaded", "pip install")
                case "missing right":
                    during.enter_context(answer(403, "AuthorizationFailed"))
                    yield Trouble("403 AuthorizationFailed", r"jobAgents/\*")
                case "scheduler off":
                    self.agent.properties["state"] = "Disabled"
                    yield Trouble("the agent is Disabled", "check its job database", stops_up=False)

    def settings_for(self, stack):
        return self.settings

    @property
    def agent(self):
        return self.sql_server.find("jobAgents", "jobs")

    def node(self, name, collection="jobs"):
        return self.agent.find(collection, self.prefix + name)

    def put(self, path, **properties):
        with self.server.lock:
            self.service.handle("PUT", f"{AGENT}/{quote(path)}", {"properties": properties})
            self.service.tick()

    def put_step(self, job, name, sql, **properties):
        step = {"targetGroup": f"{AGENT}/targetGroups/shops", "action": {"value": sql}}
        self.put(f"jobs/{self.prefix}{job}/steps/{name}", **step | properties)

    def steps(self, name):
        return {step.name: deepcopy(dict(sorted(step.properties.items()))) for step in self.node(name).all("steps")}

    def schedule(self, name):
        return self.node(name).properties["schedule"]

    def runs(self, name):
        """When each began, to the minute."""
        return [f"{run.hidden['began']:%m-%d %H:%M}" for run in self.node(name).all("executions")]

    def jobs(self):
        # A test that looks between hundreds of deployments would otherwise wait for the quota.
        self.server.refill()
        jobs = {}
        for job in self.agent.all("jobs"):
            name = job.name.removeprefix(self.prefix)
            steps, schedule = self.steps(name), dict(self.schedule(name))
            sql = next((step["action"]["value"] for step in steps.values()), "")
            rows = job.properties["description"], schedule, list(steps.items())
            jobs[name] = LiveJob(job.serial, schedule["enabled"], sql, rows)
        return jobs

    def advance(self, **length):
        """Lets time pass, with the scheduler looking once an hour."""
        left = timedelta(**length)
        while left:
            step = min(left, timedelta(hours=1))
            self.service.clock_offset += step
            left -= step
            with self.server.lock:
                self.service.tick()

    def pass_time(self):
        self.advance(days=35)

    def create_by_hand(self, name):
        self.put(f"jobs/{self.prefix}{name}")
        self.put_step(name, "JobStep", "SELECT 99")

    def edit(self, name, description=None, **schedule):
        job = self.node(name)
        description = job.properties["description"] if description is None else description
        self.put(f"jobs/{job.name}", description=description, schedule=self.schedule(name) | schedule)

    def disable(self, name):
        self.edit(name, enabled=False)

    def edit_sql(self, name, old, new):
        step_name, step = next(iter(self.steps(name).items()))
        action = {"value": step["action"]["value"].replace(old, new)}
        self.put(f"jobs/{self.prefix}{name}/steps/{step_name}", **step | {"action": action})

    def reschedule(self, name):
        self.edit(name, startTime=f"{self.service.now + timedelta(days=1):%Y-%m-%d}T06:30:00Z")

    def remove_mark(self, name):
        self.edit(name, description="")

    def create_at_random(self, name, rng, command):
        recurring = {"type": "Recurring", "interval": rng.choice(["PT7M", "PT5H", "P1D", "P2W", "P3M"])}
        later = {"startTime": "2031-04-06T09:15:40Z", "enabled": rng.random() < 0.5}
        schedule = rng.choice([{}, later, recurring | later, recurring | later | {"endTime": "2033-01-01T00:00:39Z"}])
        self.put(f"jobs/{self.prefix}{name}", description=rng.choice(["", "By hand"]), schedule=schedule)
        login = {"credential": f"{AGENT}/credentials/reporter"}
        output = {"output": {"serverName": "s", "databaseName": "d", "tableName": "t", **login}}
        options = {"executionOptions": {"timeoutSeconds": 90, "initialRetryIntervalSeconds": 0, "retryAttempts": 0}}
        for number in range(rng.randint(0, 3)):
            self.put_step(name, f"s{number}", command, **rng.choice([{}, login, login | output, options]))

    def meanings(self):
        return {name: job.rows[1:] for name, job in self.jobs().items()}

    def create_unrepresentable(self, name):
        self.create_by_hand(name)
        self.edit(name, type="Recurring", interval="P1M", startTime="2031-05-31T00:00:00Z")
        return "schedule[1].days"

    def failing_job(self, name):
        self.agent.hidden["runs"] |= {"outcome": "Failed", "error": "boom"}
        return {"sql": "THROW 50000, 'boom', 1"}

    def endless_job(self, name):
        self.agent.hidden["runs"] |= {"takes": timedelta(hours=1)}
        return {"sql": "WAITFOR DELAY '01:00'"}

    def add_past_run(self, name, days_ago, succeeded=True):
        job, began = self.node(name), datetime.now(UTC) - timedelta(days=days_ago)
        scheduler.start(job, began).hidden["outcome"] = "Succeeded" if succeeded else "Failed"
        scheduler.tick(job, began + timedelta(seconds=90))

    def run_count(self, name):
        return len(self.runs(name))

    def is_running(self, name):
        self.advance(seconds=1)
        return any("endTime" not in run.properties for run in self.node(name).all("executions"))

    def drop(self, name):
        self.node(name).remove()
