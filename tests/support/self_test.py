"""Runs `dbjobs doctor --self-test --full`, and compares what it sends with what a platform's code can send."""

import ast
import json
import re
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from unittest import mock

from pulumi_dbjobs.self_test import scratch
from tests.releases.snapshots import SNAPSHOTS

BYSTANDER = "payroll"
_NOT_SENT = ("self_test", "resources")


def full_self_test(quick, only="", *, checks=None, status=0, patience=10, leaves=False):
    """Returns the report's checks by title. `only` is a pattern for titles; `checks` take the place of the platform's.

    Whatever the outcome, a job beside them has to be untouched, the report has to name nothing private, and unless it
    `leaves` something, the server has to hold what it held before.
    """
    backend, module = quick.backend, import_module(f"pulumi_dbjobs.{quick.backend.platform}.self_test")
    backend.needs_own_server()
    if BYSTANDER not in backend.jobs():
        backend.create_by_hand(BYSTANDER)
    quick.declare({})
    snapshot, file = SNAPSHOTS[backend.platform](backend), quick.files.folder / "report.json"
    objects, bystander = snapshot.objects(), backend.jobs()[BYSTANDER]
    chosen = checks or [check for check in module.SELF_TEST.checks if re.search(only, check.title)]
    assert chosen, f"no check is called {only}"
    with (
        mock.patch.object(module, "SELF_TEST", replace(module.SELF_TEST, checks=chosen)),
        mock.patch.multiple(scratch, PATIENCE_SECONDS=patience, POLL_SECONDS=0.1),
    ):
        quick.dbjobs("doctor", "--self-test", "--full", "--report", str(file), status=status)
    assert (snapshot.objects() != objects) == leaves, snapshot.objects() ^ objects
    assert backend.jobs()[BYSTANDER] == bystander
    (report,) = json.loads(file.read_text(encoding="utf-8"))
    said = json.dumps([[each["detail"], each.get("notes")] for each in (*report["findings"], *report["checks"])])
    private = [backend.settings.get(key) for key in ("host", "user", "agent")]
    for name in filter(None, (*private, getattr(backend, "password", None), backend.prefix + BYSTANDER)):
        assert not re.search(rf"\b{re.escape(name)}\b", said, re.I), name
    return {check["title"]: check for check in report["checks"]}


def titles(checks, verdict):
    return [title for title, check in checks.items() if check["verdict"] == verdict]


def names_in(texts, pattern):
    """With a group in the pattern, what that matches."""
    return {name.lower() for text in texts for name in re.findall(pattern, text)}


def strings_in_code(platform):
    """The text constants of a platform's modules, without docstrings and without the self-test's own."""
    folder = Path(import_module(f"pulumi_dbjobs.{platform}").__file__).parent
    for file in folder.glob("*.py"):
        if not file.stem.startswith(_NOT_SENT):
            nodes = list(ast.walk(ast.parse(file.read_text(encoding="utf-8"))))
            docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
            constants = (node for node in nodes if isinstance(node, ast.Constant) and node not in docstrings)
            yield from (node.value for node in constants if isinstance(node.value, str))


def assert_covers(in_code, sent, *, exempt=()):
    """`exempt` maps each name that cannot be tried harmlessly to the reason. The manual has to own up to each."""
    assert in_code, "the pattern finds nothing in the code"
    assert in_code - sent == {name.lower() for name in exempt}
    manual = (Path(__file__).parents[2] / "docs").glob("*.md")
    text = "".join(page.read_text(encoding="utf-8") for page in manual).lower()
    assert [name for name in exempt if name.lower() not in text] == []
