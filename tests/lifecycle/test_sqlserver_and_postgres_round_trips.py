"""Round trips as the network sees them, so that those which a driver adds count too."""

import pytest

from pulumi_dbjobs.core.session import Session

ALL = ["postgres", "sqlserver", "sqlserver-freetds"]
PACKAGE = {"ssis": {"folder": "Sales", "project": "Load", "package": "Main", "environment": "prod"}}


@pytest.fixture
def trips(wire, monkeypatch):
    """Counts those of an action, from sign-in to signing out."""
    connect, close, counts = Session._connect, Session.close, []

    def signing_in(session):
        client = connect(session)
        wire.reset()
        return client

    monkeypatch.setattr(Session, "_connect", signing_in)
    monkeypatch.setattr(Session, "close", lambda session: (counts.append(wire.requests), close(session)))
    return lambda action: (action(), counts[-1])[1]


@pytest.mark.parametrize("backend", ALL, indirect=True)
def test_a_job_takes_one_read_and_one_write(quick, trips):
    assert trips(quick.declare({"load": {}}).up) == 2
    assert trips(quick.declare({"load": {"sql": "SELECT 2" + " -- é😀" * 5000}}).up) == 2
    # Deleting `load` first asks whether it is running.
    assert trips(quick.declare({f"job-{number}": {} for number in range(10)}).up) == 2 * 10 + 3
    assert trips(quick.refresh) == 1


@pytest.mark.parametrize("backend", ALL[1:], indirect=True)
def test_a_job_that_uses_everything_takes_three_and_a_refresh_one_for_each_kind(quick, backend, trips):
    backend.server.set_ssis_reference(1, "Sales", "Load", "prod")
    sections = {
        "schedules": {"nightly": {"every": "day", "at": "02:00"}},
        "targetGroups": {"branches": {"servers": ["EAST"]}},
        "operators": {"dba": {"email": "dba@example.com"}},
        "proxies": {"etl": {"identity": "CORP\\etl", "password": "secret", "subsystems": "SSIS"}},
        "alerts": {"fatal": {"severity": 20}},
    }
    job = {"notify": "dba", "schedule": "nightly", "steps": [PACKAGE | {"proxy": "etl"}]}
    chain = {
        "a": job,
        "b": job | {"after": "a"},
        "c": job | {"after": "b", "schedule": None},
        "d": job | {"after": "c"},
    }
    quick.declare(chain, **sections).up()

    assert trips(quick.declare(chain | {"e": job | {"after": "d"}}, **sections).up) == 3
    # Removing its first step asks whether it is running.
    assert trips(quick.declare(chain | {"e": job | {"after": ["a", "d"], "schedule": None}}, **sections).up) == 4
    assert trips(quick.refresh) == 6
    assert quick.messages == ""
    quick.destroy()
