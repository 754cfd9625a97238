"""Each way to rename or replace a job: finished at once, or failing halfway and then finished or reverted."""

import random
from itertools import product
from typing import NamedTuple

import pytest

from tests.support.backends import ONE_PER_PLATFORM
from tests.support.effort import effort
from tests.support.engines import ModelStack, RealStack

EDITS = ("key", "key, told", "name", "entry", "entry, told", "replace")
ENDINGS = ("at once", "finished", "refreshed and finished", "reverted", "refreshed and reverted")
NIGHTLY = "nightly"

on_every_platform = pytest.mark.parametrize("backend", ONE_PER_PLATFORM, indirect=True)


class Case(NamedTuple):
    edit: str
    ending: str
    adopted: bool


CASES = [Case(*each) for each in product(EDITS, ENDINGS, (False, True))]


def sample(count, seed):
    return random.Random(seed).sample(CASES, count)


def deploy(stack, case, *, edited, broken=False, undoing=False):
    """The edit changes the job's SQL too, and the job uses a named schedule. `undoing` follows the printed advice."""
    backend, edit = stack.backend, case.edit if edited else ""
    job = {"name": "load", "schedule": NIGHTLY, "adopt": case.adopted, **(backend.field_changes["sql"] if edit else {})}
    job |= {"key, told": {"name": "new", "renamedFrom": "old"}, "name": {"name": "new"}}.get(edit, {})
    job |= {"renamedFrom": "new"} if undoing and case.edit == "key, told" else {}
    told = {"renamedFrom": "main"} if edit == "entry, told" else {}
    stack.configure(servers={"primary" if edit.startswith("entry") else "main": backend.settings | told})
    jobs = {"new" if edit.startswith("key") else "old": job}
    jobs |= {"broken": backend.rejected_by_server} if broken else {}
    result = stack.declare(jobs, schedules={NIGHTLY: backend.named_schedules[0]}).deploy(["old"] * (edit == "replace"))
    assert (result.ok, "broken" in result.output) == (not broken, broken), result.output
    return job, result.output


def play(stack, case):
    backend = stack.backend
    if case.adopted:
        backend.create_by_hand("load")
    deploy(stack, case, edited=False)
    # What was disabled when it was adopted takes a second `up`.
    if not backend.jobs()["load"].enabled:
        deploy(stack, case, edited=False)
    first = backend.jobs()["load"]

    if case.ending != "at once":
        _, output = deploy(stack, case, edited=True, broken=True)
        assert ("To undo that" in output) == (case.edit == "key, told" and backend.can_rename)
        assert first.id in backend.ids().values()
        assert sum(job.enabled for job in backend.jobs().values()) == 1
    if "refreshed" in case.ending:
        assert stack.read().ok
    is_reverted = "reverted" in case.ending
    declared, _ = deploy(stack, case, edited=not is_reverted, undoing=is_reverted)

    ((name, job),) = backend.jobs().items()
    assert (name, job.enabled, job.sql == first.sql) == (declared["name"], True, is_reverted)
    assert job.id == first.id or (name == "new" and not backend.can_rename)
    refreshed = stack.read()
    assert refreshed.ok and "' on " not in refreshed.output, refreshed.output
    assert stack.tear_down().ok
    assert backend.jobs() == {}


@pytest.mark.parametrize(
    ("backend", "case"),
    [(platform, case) for platform in ONE_PER_PLATFORM for case in effort(sample(4, platform), CASES)],
    indirect=["backend"],
    ids=str,
)
def test_the_job_stays_with_its_id(backend, files, case, tally):
    play(ModelStack(files, backend, diffs_across_providers=CASES.index(case) % 4 == 0), case)
    tally("renames and replacements, in process", 1)


@pytest.mark.parametrize(
    ("backend", "case"),
    # Two processes of the provider have to agree here.
    [(platform, Case("entry", "reverted", False)) for platform in effort(["sqlserver"], ONE_PER_PLATFORM)]
    + effort([], [(platform, case) for platform in ONE_PER_PLATFORM for case in sample(1, f"real {platform}")]),
    indirect=["backend"],
    ids=str,
)
def test_it_does_with_pulumi_itself(backend, files, case, tally):
    play(RealStack(files, backend), case)
    tally("renames and replacements, with Pulumi", 1)


@on_every_platform
def test_swapping_two_names_is_refused(backend, files, no_pauses):
    stack = ModelStack(files, backend)
    assert stack.declare({"first": {"name": "a"}, "second": {"name": "b", "description": "Other"}}).deploy().ok
    before = backend.jobs()
    assert not stack.declare({"first": {"name": "b"}, "second": {"name": "a", "description": "Other"}}).deploy().ok
    assert backend.jobs() == before


@pytest.mark.parametrize(
    ("backend", "section"),
    [
        ("sqlserver", {"operators": {"dba": {"email": "dba@example.com"}}}),
        ("azure", {"credentials": {"login": {"username": "runner", "password": "first", "adopt": True}}}),
    ],
    indirect=["backend"],
)
def test_an_unused_object_without_a_mark_survives_a_new_key_for_its_server(backend, files, section):
    stack = ModelStack(files, backend).declare({}, **section)
    assert stack.deploy().ok
    stack.configure(servers={"primary": backend.settings})
    assert stack.deploy().ok
    assert (stack.read().output, len(stack.state())) == ("", 1)
    assert stack.tear_down().ok


@on_every_platform
def test_a_reverted_entry_restores_a_job_with_secrets(backend, files):
    stack, job = ModelStack(files, backend), {"name": "load", "sql": backend.plain_job["sql"] + " -- ${secret.key}"}
    stack.configure(secrets={"key": "MARKER"})

    def deploy_on(entry, jobs):
        stack.configure(servers={entry: backend.settings})
        return stack.declare(jobs).deploy()

    assert deploy_on("main", {"load": job}).ok
    before = backend.jobs()
    assert not deploy_on("primary", {"new": job, "broken": backend.rejected_by_server}).ok
    assert deploy_on("main", {"load": job}).ok
    assert not deploy_on("primary", {"new": job | {"description": "New"}, "broken": backend.rejected_by_server}).ok
    assert deploy_on("main", {"load": job}).ok
    assert "MARKER" not in "".join(file.read_text() for file in (files.folder.parent / "home/dbjobs").iterdir())
    assert backend.jobs() == before


@on_every_platform
def test_a_job_that_was_renamed_and_unmarked_by_hand_is_not_made_twice(quick, backend):
    backend.needs_renaming()
    quick.declare({"load": {"description": "Loads"}}).up()
    before = backend.jobs()
    backend.remove_mark("load")
    backend.rename("load", "by-hand")
    assert "name, ownership mark" in quick.refresh()
    assert quick.up() == {"load": "update"}
    assert backend.jobs() == before


@on_every_platform
def test_adopt_takes_only_the_job_that_it_names(backend, files):
    dev, prod = ModelStack(files, backend), ModelStack(files, backend, "prod")
    assert dev.declare({"load": {}}).deploy().ok
    assert prod.declare({"load": {"adopt": "shop/dev"}}).deploy().ok
    taken = backend.jobs()["load"]
    dev.declare({"load": {"name": "other", "adopt": "shop/prod"}}).deploy()
    assert backend.jobs()["load"] == taken
