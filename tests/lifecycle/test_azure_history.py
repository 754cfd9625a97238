"""The commands read few more runs than they show, in whatever order Azure lists them."""

from datetime import timedelta

import pytest

pytestmark = pytest.mark.parametrize("backend", ["azure"], indirect=True)

RUNS = 5000


def fill_history(backend, name, count, last_ago, failed=()):
    """A run each minute. Run 0 is the newest."""
    for number in reversed(range(count)):
        began = backend.service.now - last_ago - timedelta(minutes=number)
        run = backend.node(name).add("executions", f"run{number}")
        run.hidden = {"began": began, "ended": began + timedelta(seconds=20)}
        run.properties = {
            "lifecycle": "Failed" if number in failed else "Succeeded",
            "createTime": began.isoformat(),
            "startTime": began.isoformat(),
            "endTime": run.hidden["ended"].isoformat(),
        }


def shown(quick, *options):
    return [run["id"] for run in quick.dbjobs("history", "load", "--json", *options)[0]["jobs"][0]["runs"]]


@pytest.mark.parametrize("order", [list, reversed])
@pytest.mark.parametrize(("last_ago", "most_rows"), [(timedelta(minutes=1), 70), (timedelta(days=9), 900)])
def test_status_and_history_leave_old_runs_unread(quick, backend, order, last_ago, most_rows):
    quick.declare({"load": {}}).up()
    fill_history(backend, "load", RUNS, last_ago, failed=[0])
    backend.service.list_order = order

    assert shown(quick, "-n", "3") == ["run0", "run1", "run2"]
    assert backend.service.rows_listed < most_rows

    backend.service.rows_listed = 0
    assert "failed" in quick.dbjobs("status")
    assert backend.service.rows_listed < most_rows


def test_no_run_is_lost_or_repeated_between_periods(quick, backend):
    quick.declare({"load": {}}).up()
    fill_history(backend, "load", 400, timedelta(hours=45), failed=[5, 390])
    assert shown(quick, "-n", "250") == [f"run{number}" for number in range(250)]
    assert shown(quick, "-n", "0") == [f"run{number}" for number in range(400)]
    assert shown(quick, "--failed") == ["run5", "run390"]


def test_purge_counts_runs_without_reading_them(quick, backend):
    quick.declare({"load": {}}).up()
    fill_history(backend, "load", RUNS, timedelta(minutes=1))
    # This run began before that time and ended after it.
    before = backend.node("load").find("executions", "run4000").hidden["began"] + timedelta(seconds=10)

    said = quick.dbjobs("purge", "load", "--before", f"{before:%Y-%m-%dT%H:%M:%S}Z", answer="y\n")

    assert "Delete 999 runs" in said and "Deleted 999 runs" in said
    assert backend.run_count("load") == 4001
    assert backend.service.rows_listed < 30
