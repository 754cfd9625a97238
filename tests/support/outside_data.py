"""Reference data that is not ours to ship. Tests find it in the folder that DBJOBS_VECTORS names, or skip."""

import json
import os
from pathlib import Path

import pytest


def outside_path(name):
    """None without the folder. With it, a missing file is an error."""
    folder = os.environ.get("DBJOBS_VECTORS")
    return Path(folder, name) if folder else None


def needs(name):
    return pytest.mark.skipif(not outside_path(name), reason=f"set DBJOBS_VECTORS to the folder that holds {name}")


def vectors(file, keep=lambda case: True, under="cases", named_by="id"):
    """Parametrizes `case` over a list in a JSON file."""
    if not (path := outside_path(file)):
        return pytest.mark.parametrize("case", [pytest.param(None, marks=needs(file))])
    cases = [case for case in json.loads(path.read_text(encoding="utf-8"))[under] if keep(case)]
    assert cases, f"{file} has no such cases"
    return pytest.mark.parametrize("case", cases, ids=[case[named_by] for case in cases])
