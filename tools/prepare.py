"""`python -m tools.prepare demo|test` installs the programs that are missing, up front and in view."""

import argparse
import sys

from tools.check_plsql import find_grammar
from tools.chromium import find_chromium
from tools.odbc import odbc_settings
from tools.postgres_programs import find_current_postgres, find_pgbouncer, find_postgres
from tools.pulumi_cli import find_pulumi
from tools.scriptdom import find_powershell, find_scriptdom
from tools.toolbox import SetupError


def prepare(purpose: str) -> None:
    find_pulumi()
    find_postgres()
    if purpose == "test":
        find_current_postgres()
        find_pgbouncer()
        odbc_settings()
        find_powershell()
        find_scriptdom()
        find_grammar()
        find_chromium()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("purpose", choices=["demo", "test"])
    try:
        prepare(parser.parse_args().purpose)
    except SetupError as error:
        sys.exit(str(error))
