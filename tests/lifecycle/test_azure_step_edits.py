"""A step edit that Azure refuses leaves the job as it was, even where the old steps could not be written back."""

import pytest

from pulumi_dbjobs.core.errors import DbJobsError
from pulumi_dbjobs.core.mark import split_mark
from tests.simulators.azure import scheduler
from tests.simulators.azure.errors import ArmError, operation_failed

pytestmark = pytest.mark.parametrize("backend", ["azure"], indirect=True)


def step(name, credential=None, **keys):
    return {"name": name, "sql": "SELECT 1", **({"credential": {"name": credential}} if credential else {}), **keys}


def job(*steps):
    return {"load": {"steps": list(steps)}}


def writes_for(quick, backend, jobs):
    backend.server.requests.clear()
    quick.declare(jobs).up()
    sent = [(each.method, each.path.rpartition("/")[2]) for each in backend.server.requests if "/steps/" in each.path]
    return [f"{method} {name}" for method, name in sent if not name.startswith("dbjobs-check-")]


@pytest.fixture
def old_job(quick, backend):
    """On an agent with no identity. Its first two steps use a credential that was made in T-SQL."""
    del backend.agent.top["identity"]
    backend.put("credentials/tsql", username="u", password="p")
    quick.declare(job(step("a", "tsql"), step("b", "tsql"), step("c", "reporter"))).up()
    backend.agent.find("credentials", "tsql").hidden["madeInTSql"] = True
    return backend.jobs()


@pytest.mark.parametrize(
    ("steps", "reason"),
    [
        ([step("renamed", "tsql"), step("b", "tsql"), step("c", "reporter")], "GRANT CONTROL"),
        ([step("a", "reporter"), step("b", "tsql", sql="SELECT 2"), step("c", "reporter")], "GRANT CONTROL"),
        ([step("a", "reporter"), step("b", "typo")], "Cannot reference the credential 'typo'"),
        ([step("a", "reporter"), step("b", "reporter", targets={"name": "typo"})], "no target group 'typo'"),
        ([step("a"), step("b", "tsql")], "A credential is required"),
    ],
    ids=["rename", "second write", "missing credential", "missing group", "no credential"],
)
def test_a_refused_edit_changes_no_step(quick, backend, old_job, steps, reason):
    with pytest.raises(DbJobsError, match=f"{reason}.*as it was before"):
        quick.declare(job(*steps)).up()
    assert backend.jobs() == old_job


def test_steps_beside_one_that_cannot_be_written_can_change_and_it_can_go(quick, backend, old_job):
    moved = job(step("c", "reporter"), step("a", "tsql"), step("b", "tsql"))
    assert writes_for(quick, backend, moved) == ["PUT c"]
    assert writes_for(quick, backend, job(step("new", "reporter"), step("b", "reporter"))) == [
        *("PUT new", "PUT b", "DELETE c", "DELETE a")
    ]
    quick.assert_settled()


def test_the_new_mark_is_in_place_before_any_step_changes(quick, backend):
    def look(request):
        written = split_mark(backend.node("load").properties["description"])[1].written
        seen.append((list(backend.steps("load")), written))

    quick.declare(job(step("a"))).up()
    backend.server.after, seen = look, []
    quick.declare(job(step("b", "reporter"), step("c"))).up()
    assert {written for names, written in seen if names != ["a"]} == {seen[-1][1]} != {seen[0][1]}


def test_moving_the_first_step_to_the_end_is_one_write(quick, backend):
    quick.declare(job(*map(step, "abcd"))).up()
    assert writes_for(quick, backend, job(*map(step, "bcda"))) == ["PUT a"]
    assert list(backend.steps("load")) == list("bcda")


def test_a_lock_against_deleting_stops_the_edit_before_its_first_write(quick, backend):
    def locked(request):
        if request.method == "DELETE":
            raise ArmError(409, "ScopeLocked", "The scope cannot perform delete operation because it is locked.")

    quick.declare(job(step("a"))).up()
    backend.server.requests.clear()
    backend.server.before = locked
    with pytest.raises(DbJobsError, match=r"ScopeLocked.*as it was before"):
        quick.declare(job(step("b"))).up()
    assert "PUT" not in [request.method for request in backend.server.requests]


@pytest.mark.parametrize("reply", [ArmError(404, "ResourceNotFound", "No."), operation_failed("Step not found.")])
def test_any_reply_to_deleting_a_missing_step_will_do(quick, backend, reply):
    def complain(request):
        if "dbjobs-check-" in request.path:
            raise reply

    quick.declare(job(step("a"))).up()
    backend.server.before = complain
    quick.declare(job(step("b"))).up()
    assert list(backend.steps("load")) == ["b"]


def test_a_run_under_way_goes_on_with_its_own_steps(quick, backend):
    backend.endless_job("load")
    quick.declare(job(step("a"))).up()
    run = scheduler.start(backend.node("load"), backend.service.now)
    quick.declare(job(step("b"))).up()
    assert backend.is_running("load")
    backend.advance(hours=1)
    assert (run.properties["lifecycle"], [each.name for each in run.all("steps")]) == ("Succeeded", ["a"])
    assert backend.run_count("load") == 1
