"""`make real-servers`: the suites that all platforms share, against the servers of compose.yaml.

A platform whose DBJOBS_TEST_<PLATFORM> is set runs against that server instead.
"""

import json
import os
import sys

import pytest

from tests.simulators.sqlserver import MICROSOFT_DRIVER

_LOCAL = {"host": "127.0.0.1", "passwordEnv": "SERVER_PASSWORD"}
SERVERS = {
    "sqlserver": _LOCAL | {"port": 11433, "user": "sa", "tls": "trust", "hosting": "linux", "driver": MICROSOFT_DRIVER},
    "oracle": _LOCAL | {"port": 11521, "user": "deploy", "tls": "off", "database": "FREEPDB1"},
}
SUITES = [f"tests/lifecycle/test_{name}.py" for name in ("life_cycle", "promises", "commands", "import")]


def point_at(name):
    """Under the password variable that the suites' own servers have, which their messages are checked for."""
    variable, password = f"DBJOBS_TEST_{name.upper()}", f"TEST_{name.upper()}_PASSWORD"
    entry = json.loads(os.environ[variable]) if variable in os.environ else SERVERS.get(name, {})
    if entry.get("passwordEnv", "") not in os.environ:
        sys.exit(
            f"Set {variable} and its passwordEnv, or use compose.yaml with SERVER_PASSWORD; see docs/development.md."
        )
    os.environ[password] = os.environ[entry["passwordEnv"]]
    os.environ[variable] = json.dumps({"platform": name, **entry, "passwordEnv": password})


if __name__ == "__main__":
    platforms = sys.argv[1:] or list(SERVERS)
    for name in platforms:
        point_at(name)
    sys.exit(pytest.main([*SUITES, "-k", f"({' or '.join(platforms)}) and not freetds and not postgres-current"]))
