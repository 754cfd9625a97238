import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import psycopg
import pytest

from tools import postgres_programs
from tools.postgres import ThrowawayPostgres
from tools.toolbox import SetupError

HOLD_A_SERVER = """
import signal, time
from tools.postgres import ThrowawayPostgres

signal.signal(signal.SIGINT, signal.default_int_handler)
with ThrowawayPostgres() as server:
    print(server.port, server.folder, flush=True)
    time.sleep(60)
"""


@pytest.fixture(scope="module")
def server():
    with ThrowawayPostgres(
        settings={"cluster_name": "it's a\\b", "max_connections": 23},
        programs=postgres_programs.find_current_postgres(),
    ) as server:
        yield server


def wait_for(condition, seconds):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return result


def test_applies_extra_settings(server):
    with server.connect() as connection:
        assert connection.execute("SHOW cluster_name").fetchone() == ("it's a\\b",)
        assert connection.execute("SHOW max_connections").fetchone() == ("23",)


def test_checks_passwords(server):
    with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
        server.connect(password="wrong")


@pytest.mark.parametrize("name", ["localhost", "127.0.0.1"])
def test_certificate_is_valid_for(server, name):
    login = {"hostaddr": server.host, "port": server.port, "user": server.user, "password": server.password}
    with psycopg.connect(host=name, sslmode="verify-full", sslrootcert=str(server.ca_file), **login) as connection:
        assert connection.pgconn.ssl_in_use


def test_runs_the_job_of_an_ordinary_role(server):
    with server.connect() as connection:
        connection.execute("CREATE ROLE clerk LOGIN PASSWORD 'secret'; GRANT USAGE ON SCHEMA cron TO clerk")
    with server.connect(user="clerk", password="secret") as connection:
        connection.execute("SELECT cron.schedule('1 seconds', 'SELECT 1')")
        finished = "SELECT status, return_message FROM cron.job_run_details WHERE status IN ('succeeded', 'failed')"

        assert wait_for(lambda: connection.execute(finished).fetchone(), seconds=130) == ("succeeded", "1 row")


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=lambda ending: ending.name)
def test_leaves_nothing_behind_after(ending):
    command = [sys.executable, "-c", HOLD_A_SERVER]
    checkout = Path(__file__).parents[2]
    with subprocess.Popen(command, cwd=checkout, stdout=subprocess.PIPE, text=True, start_new_session=True) as holder:
        port, folder = holder.stdout.readline().strip().split(maxsplit=1)
        os.killpg(holder.pid, ending)

    wait_for(lambda: not Path(folder).exists(), seconds=30)
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", int(port)))


def test_a_failed_start_shows_the_log_and_leaves_nothing():
    server = ThrowawayPostgres(settings={"no_such_setting": 1})

    with pytest.raises(SetupError, match="no_such_setting"), server:
        pass

    assert not server.folder.exists()


def test_says_what_to_install_on_other_systems(tmp_path, monkeypatch):
    monkeypatch.setattr(postgres_programs, "SYSTEM_ROOT", tmp_path)
    monkeypatch.setattr("platform.freedesktop_os_release", lambda: {"ID": "fedora"})

    with pytest.raises(SetupError, match="postgresql-NN-cron"):
        postgres_programs.find_postgres()


@pytest.mark.parametrize(
    ("system", "version"),
    [({"ID": "debian"}, "15"), ({"ID": "debian"}, "17"), ({"ID": "ubuntu", "ID_LIKE": "debian"}, "16")],
)
def test_installs_the_version_that_the_system_has(tmp_path, monkeypatch, system, version):
    def unpack(root, *packages):
        assert packages == (f"postgresql-{version}", f"postgresql-{version}-cron")
        (root / f"usr/lib/postgresql/{version}/lib").mkdir(parents=True)
        (root / f"usr/lib/postgresql/{version}/lib/pg_cron.so").touch()

    monkeypatch.setattr(postgres_programs, "SYSTEM_ROOT", tmp_path)
    monkeypatch.setattr(postgres_programs, "is_root", lambda: False)
    monkeypatch.setattr(postgres_programs, "unpack_packages", unpack)
    monkeypatch.setattr("platform.freedesktop_os_release", lambda: system)
    monkeypatch.setattr("tools.toolbox.TOOLBOX", tmp_path)
    monkeypatch.setattr("tools.debian.run_quietly", lambda *_, **__: f"postgresql\n  Depends: postgresql-{version}\n")

    assert postgres_programs.find_postgres().folder == tmp_path / f"postgres/usr/lib/postgresql/{version}/bin"
