"""A second server, a second address for the first, and copies of jobs from one server to the other."""

from contextlib import closing
from dataclasses import replace
from unittest import mock

import pytest

from pulumi_dbjobs.core.change import fetch
from pulumi_dbjobs.core.drift import live_fields
from pulumi_dbjobs.core.platform import Tracked, server_from
from pulumi_dbjobs.core.session import Session


def second_server(open_backend, backend):
    backend.needs_own_server()
    other = open_backend(backend.platform, 2)
    other.prefix = backend.prefix
    return other


def alias_of(backend):
    """The server's entry with another name for its host."""
    if not backend.has_host:
        pytest.skip("this platform has one address for a server")
    host = "localhost" if backend.settings["host"] == "127.0.0.1" else "127.0.0.1"
    return backend.settings | {"host": host} | ({} if backend.settings.get("tls") == "off" else {"tls": "trust"})


def copy_job(state, source, target):
    """As restoring a backup does, mark and all. `state` is what the job was deployed as."""

    def on(backend, work):
        with mock.patch.dict("os.environ", backend.environment), closing(Session(*server_from(backend.settings))) as at:
            return at.run(lambda client: work(at.platform.kind("Job"), client))

    def read(kind, client):
        found = fetch(kind, client, state).by_name(state.name)
        return found.mark, live_fields(kind, found, state)

    mark, fields = on(source, read)
    copy = replace(state, fields=fields, tracked=Tracked(state.tracked.token))
    on(target, lambda kind, client: kind.write(client, fetch(kind, client, copy), None, copy.expected(kind), mark))
