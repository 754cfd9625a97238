"""A hold that is placed in mid-edit outlasts the edit, and its undoing."""

from contextlib import nullcontext

import pytest

from pulumi_dbjobs.ase.job_writer import JobWriter
from pulumi_dbjobs.azure.step_writer import StepWriter
from pulumi_dbjobs.core.errors import DbJobsError


@pytest.mark.parametrize("fails", [False, True], ids=["finished", "undone"])
@pytest.mark.parametrize(
    ("backend", "writer", "stage"),
    [
        ("azure", StepWriter, "check"),
        ("azure", StepWriter, "write"),
        *(("ase", JobWriter, stage) for stage in ("_check", "_write_definition", "_finish")),
    ],
    indirect=["backend"],
)
def test_a_hold_in_mid_edit_stays(quick, backend, monkeypatch, no_pauses, writer, stage, fails):
    def hold_first(*arguments):
        monkeypatch.setattr(writer, stage, original)
        quick.dbjobs("disable", "load", "--reason", "not today")
        if fails:
            raise DbJobsError("A fault from the test.")
        return original(*arguments)

    quick.declare({"load": {}}).up()
    original = getattr(writer, stage)
    monkeypatch.setattr(writer, stage, hold_first)
    with pytest.raises(DbJobsError, match="as it was before") if fails else nullcontext():
        quick.declare({"load": {"sql": "select 2"}}).up()
    assert not backend.jobs()["load"].enabled
    assert "no longer on hold" in quick.dbjobs("enable", "load")
    assert backend.jobs()["load"].enabled
    quick.up()
    quick.assert_settled()


@pytest.mark.parametrize("backend", ["azure"], indirect=True)
def test_a_job_that_is_disabled_by_hand_before_the_first_write_stays_off(quick, backend, monkeypatch, no_pauses):
    quick.declare({"load": {}}).up()
    monkeypatch.setattr(StepWriter, "check", lambda _writer: backend.disable("load"))
    quick.declare({"load": {"sql": "select 2"}}).up()
    assert not backend.jobs()["load"].enabled
