"""Calls one agent through azure-mgmt-sql, in plain JSON and with errors for DBAs."""

import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from itertools import islice
from time import sleep
from typing import Any, Literal

from ..core.errors import DbJobsError, MissingDriver, TryAgain
from ..core.platform import Fields
from .limits import is_addressable
from .pacing import pace
from .server import Server

Collection = Literal["jobs", "job_steps", "job_target_groups", "job_credentials"]

_AGENT_WAIT = timedelta(minutes=30)
_AGENT_POLL_SECONDS = 15
# Covers the fraction that the Date header drops, so that a run which has just begun is never the next one.
_CLOCK_MARGIN = timedelta(seconds=2)
_LONGEST_QUOTA = timedelta(hours=1)
_TRACK = (
    "The resource group's activity log says which. To see Azure's reason here, "
    "give this identity Microsoft.Sql/locations/*/read on the resource group."
)
_IF_GONE = "`dbjobs forget` lets go of one that is gone for good."
_GRANT = (
    "A credential made in T-SQL needs this in the job database: "
    "GRANT CONTROL ON DATABASE SCOPED CREDENTIAL::[its name] TO jobs_resource_manager. "
    "One that does not exist has to be declared under `credentials`."
)


class TooManyPages(Exception):
    pass


class Overtaken(Exception):
    """A request was not sent again, as what it says is out of date."""


class Forbidden(DbJobsError):
    """The identity lacks a right."""


class _Invalid(DbJobsError):
    pass


class _Missing(DbJobsError):
    """The object, or something above it."""


class _NotFound(_Missing):
    """The one 404 that can mean the object itself."""


class Client:
    def __init__(self, server: Server) -> None:
        try:
            from .connection import credential_for, open_sdk
        except ImportError as error:
            raise MissingDriver("azure-mgmt-sql", "azure", error) from None
        self.server = server
        self._agent = server.path[1:]
        self._clock_error = timedelta(0)
        self._repeat_until: datetime | None = None
        self._wait_until: datetime | None = None
        with self._explaining():
            self._credential = credential_for(server)
            self._sdk, self._transport = open_sdk(server, self._credential, self._on_request, self._on_reply)
        # Signs in now, so that one failure stands for all resources. The agent itself may be still to come.
        self._agent_if_any()

    @property
    def now(self) -> datetime:
        """By Azure's clock: on a machine that is behind, a start that looks ahead would run at once."""
        return datetime.now(UTC) + self._clock_error + _CLOCK_MARGIN

    def get(self, collection: Collection, name: str) -> Fields | None:
        with suppress(_NotFound), self._explaining():
            return _plain(getattr(self._sdk, collection).get(*self._under_agent(name)))
        return None

    def all(self, collection: Collection) -> list[Fields]:
        with self._explaining():
            return [_plain(each) for each in getattr(self._sdk, collection).list_by_agent(*self._agent)]

    def steps(self, job: str) -> list[Fields]:
        with self._explaining():
            return [_plain(each) for each in self._sdk.job_steps.list_by_job(*self._under_agent(job))]

    def executions(self, job: str, **filters: Any) -> Iterator[Fields]:
        """Reads each page when it is reached."""
        with self._explaining():
            yield from map(_plain, self._sdk.job_executions.list_by_job(*self._under_agent(job), **filters))

    def all_executions(self, most_pages: int, **filters: Any) -> Iterator[Fields]:
        with self._explaining():
            pages = self._sdk.job_executions.list_by_agent(*self._agent, **filters).by_page()
            for page in islice(pages, most_pages):
                yield from map(_plain, page)
        if getattr(pages, "continuation_token", None):
            raise TooManyPages

    def execution(self, job: str, run_id: str) -> Fields:
        with self._explaining():
            return _plain(self._sdk.job_executions.get(*self._under_agent(job, run_id)))

    def target_executions(self, job: str, run_id: str) -> list[Fields]:
        path = self._under_agent(job, run_id)
        with self._explaining():
            return [_plain(each) for each in self._sdk.job_target_executions.list_by_job_execution(*path)]

    def start(self, job: str, run_id: str) -> None:
        with self._explaining():
            self._sdk.job_executions.begin_create_or_update(*self._under_agent(job, run_id), polling=False)

    def cancel(self, job: str, run_id: str) -> None:
        with self._explaining():
            self._sdk.job_executions.cancel(*self._under_agent(job, run_id))

    def put(self, collection: Collection, *names: str, properties: Fields) -> Fields:
        path, body = self._under_agent(*names), {"properties": properties}
        with self._explaining():
            return _plain(getattr(self._sdk, collection).create_or_update(*path, body))

    def delete(self, collection: Collection, *names: str) -> None:
        with self._explaining():
            getattr(self._sdk, collection).delete(*self._under_agent(*names))

    def check_delete(self, collection: Collection, *names: str) -> None:
        """Deletes what does not exist, which fails if a role or a lock forbids deleting."""
        with suppress(_Missing, _Invalid):
            self.delete(collection, *names)

    def agents(self) -> list[Fields]:
        with self._explaining():
            return [_plain(each) for each in self._sdk.job_agents.list_by_server(*self._agent[:2])]

    def agent(self) -> Fields:
        with self._explaining():
            return _plain(self._sdk.job_agents.get(*self._agent))

    def job_database(self) -> str:
        return str(self.agent()["properties"]["databaseId"]).rpartition("/")[2]

    def private_endpoints(self) -> list[Fields]:
        with self._explaining():
            return [_plain(each) for each in self._sdk.job_private_endpoints.list_by_agent(*self._agent)]

    def put_agent(self, body: Fields, is_done: Callable[[Fields | None], bool]) -> None:
        with self._explaining():
            operation = self._sdk.job_agents.begin_create_or_update(*self._agent, body)
        self._finish(operation, is_done)

    def delete_agent(self) -> None:
        with self._explaining():
            operation = self._sdk.job_agents.begin_delete(*self._agent)
        self._finish(operation, lambda agent: agent is None)

    def database_token(self) -> str:
        with self._explaining():
            return self._credential.get_token(self.server.sql_scope).token

    @contextmanager
    def not_repeating_after(self, time: datetime | None) -> Iterator[None]:
        """From that time on, raises `Overtaken` where the SDK would send a request again."""
        self._repeat_until = time
        try:
            yield
        finally:
            self._repeat_until = None

    @contextmanager
    def waiting_out_quotas(self) -> Iterator[None]:
        """To give up on an hourly quota would leave a job half changed, as it would refuse the undo too."""
        self._wait_until = self.now + _LONGEST_QUOTA
        try:
            yield
        finally:
            self._wait_until = None

    def close(self) -> None:
        # Drops the sockets but stays usable, as a refresh's catalog goes on reading steps through its client.
        if self._transport.session:
            self._transport.session.close()

    def _finish(self, operation: Any, is_done: Callable[[Fields | None], bool]) -> None:
        deadline = self.now + _AGENT_WAIT
        try:
            with self._explaining():
                operation.wait(_AGENT_WAIT.total_seconds())
        except Forbidden:
            # The operation's status lies under the resource group, but the agent itself shows when it is done.
            while not is_done(self._agent_if_any()):
                if self.now > deadline:
                    raise DbJobsError(f"the change to the agent has failed or is not done yet. {_TRACK}") from None
                sleep(_AGENT_POLL_SECONDS)
        if not operation.done():
            raise DbJobsError(
                "Azure is still working on the agent. When the portal shows it done, run `pulumi up` again."
            )

    def _agent_if_any(self) -> Fields | None:
        with suppress(_Missing):
            return self.agent()
        return None

    def _under_agent(self, *names: str) -> Any:
        for name in names:
            check_addressable(name)
        return *self._agent, *names

    def _on_request(self, request: Any) -> None:
        if request.context.get("was_sent") and self._repeat_until and self.now >= self._repeat_until:
            raise Overtaken
        request.context["was_sent"] = True

    def _on_reply(self, reply: Any) -> None:
        headers = reply.http_response.headers
        with suppress(KeyError, TypeError, ValueError):
            self._clock_error = parsedate_to_datetime(headers["Date"]) - datetime.now(UTC)
        pace(headers, self._wait_until - self.now if self._wait_until else timedelta(0))

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        from azure.core import exceptions

        try:
            yield
        except exceptions.ClientAuthenticationError as error:
            raise DbJobsError(
                f"cannot sign in to Azure with `signIn: {self.server.sign_in}`: {_gist(error.message)}. "
                "Run `az login`, or set AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET."
            ) from None
        except exceptions.HttpResponseError as error:
            code, text = (error.error.code, error.error.message) if error.error else (None, error.message)
            raise _explained(error.status_code, code or "", text or "") from None
        except exceptions.AzureError as error:
            advice = (
                "If a proxy inspects TLS, put its CA certificate in the file that REQUESTS_CA_BUNDLE names."
                if "CERTIFICATE_VERIFY_FAILED" in error.message
                else "Check the network, any proxy, and that the server is up."
            )
            raise DbJobsError(f"cannot connect to Azure: {_gist(error.message)}. {advice}") from None


def check_addressable(name: str) -> None:
    if not is_addressable(name):
        raise DbJobsError(f"the name '{name}' cannot be reached through Azure's API. Rename it in T-SQL.")


def _gist(text: str) -> str:
    """One short line: azure-identity reports on each link of its chain."""
    return textwrap.shorten(text, 300, placeholder=" [more]").rstrip(".")


def _explained(status: int | None, code: str, text: str) -> DbJobsError:
    message = f"Azure answered {status} {code}: {' '.join(text.split()).rstrip('.')}."
    if code == "ElasticJobAgentObjectiveAssignmentInProgress":
        return TryAgain(f"{message} Run `pulumi up` again when the change of tier is done.")
    if code == "JobCredentialPermissionError" or "Cannot reference the credential" in text:
        return DbJobsError(f"{message} {_GRANT}")
    if status == 404 and code != "PropertyChangeUnsupported":
        error = _NotFound if code == "ResourceNotFound" else _Missing
        return error(f"{message} Check the server entry's `agent`, and that this agent exists. {_IF_GONE}")
    if status == 403:
        return Forbidden(f"{message} Give this identity a role with Microsoft.Sql/servers/jobAgents/* on the server.")
    if status == 429:
        return DbJobsError(
            f"{message} Azure is still throttling after several waits; try again later. "
            "Outside the public cloud, its quotas are by the hour."
        )
    return _Invalid(message) if status == 400 else DbJobsError(message)


def _plain(model: Any) -> Fields:
    return dict(model.as_dict())
