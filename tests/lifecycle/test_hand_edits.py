"""An `up` never undoes what someone did by hand, unless a refresh has shown it."""

from contextlib import contextmanager

import pytest

from pulumi_dbjobs.core.errors import DbJobsError
from tests.support.backends import ONE_PER_PLATFORM
from tests.support.in_process import InProcessStack

pytestmark = pytest.mark.parametrize("backend", ONE_PER_PLATFORM, indirect=True)

WEEKLY, MONTHLY = ({"every": "week", "days": "mon", "at": "04:00"}, {"every": "month", "days": 1, "at": "05:00"})


def sql(backend, comment):
    return f"/* {comment} */ {backend.plain_job['sql']}"


def stopped(quick, backend):
    """Returns the error of an `up` that must change nothing."""
    before = backend.jobs()
    with pytest.raises(DbJobsError) as error:
        quick.up()
    assert backend.jobs() == before
    return str(error.value)


@contextmanager
def killed(quick):
    saved = dict(quick.resources)
    yield
    quick.resources = saved


@pytest.mark.parametrize("change", [{"description": "New"}, {"name": "renamed"}, {"enabled": False}], ids=str)
def test_a_hot_fix_stops_the_update_until_a_refresh_has_shown_it(quick, backend, change):
    job = {"sql": sql(backend, "all rows")}
    quick.declare({"load": job}).up()
    backend.edit_sql("load", "all rows", "no rows")

    message = stopped(quick.declare({"load": job | change}), backend)

    assert f"- {sql(backend, 'all rows')}" in message and f"+ {sql(backend, 'no rows')}" in message
    assert "copy it into the files" in message and "pulumi up --refresh" in message
    quick.refresh()
    quick.up()
    assert [job.sql for job in backend.jobs().values()] == [sql(backend, "all rows")]


def test_a_second_edit_since_the_refresh_stops_it_again(quick, backend):
    quick.declare({"load": {"sql": sql(backend, "first")}}).up()
    backend.edit_sql("load", "first", "second")
    quick.refresh()
    backend.edit_sql("load", "second", "first")
    assert "/* first" in stopped(
        quick.declare({"load": {"sql": sql(backend, "second"), "description": "New"}}), backend
    )


def test_a_new_time_stops_it_too(quick, backend):
    quick.declare({"load": {}}).up()
    backend.reschedule("load")
    assert "schedule" in stopped(quick.declare({"load": {"description": "New"}}), backend)


def test_a_job_enabled_by_hand_is_not_disabled_again(quick, backend):
    quick.declare({"load": {}}).up()
    quick.declare({"load": {"enabled": False}}).up()
    with killed(quick):
        quick.declare({"load": {}}).up()
    backend.edit_sql("load", backend.plain_job["sql"], sql(backend, "new"))
    assert "enabled" in stopped(quick.declare({"load": {"enabled": False, "sql": sql(backend, "new")}}), backend)


def test_a_new_key_does_not_get_round_a_hot_fix(quick, backend):
    job = {"name": "load", "sql": sql(backend, "all rows")}
    quick.declare({"old": job}).up()
    backend.edit_sql("load", "all rows", "no rows")
    assert "no rows" in stopped(quick.declare({"new": job}), backend)
    quick.refresh()
    quick.up()
    assert backend.jobs()["load"].sql == job["sql"]


def test_a_new_key_and_an_edit_go_together(quick, backend):
    quick.declare({"old": {"name": "load", "schedule": WEEKLY}}).up()
    ids = backend.ids()
    quick.declare({"new": {"name": "load", "schedule": MONTHLY, "sql": sql(backend, "new")}}).up()
    assert (backend.ids(), backend.jobs()["load"].sql) == (ids, sql(backend, "new"))
    quick.assert_settled()


def test_a_hand_edit_that_equals_the_files_is_no_conflict(quick, backend):
    quick.declare({"load": {"sql": sql(backend, "all rows")}}).up()
    backend.edit_sql("load", "all rows", "no rows")
    assert quick.declare({"load": {"sql": sql(backend, "no rows"), "description": "New"}}).up() == {"load": "update"}
    quick.assert_settled()


def test_an_ignored_field_is_no_conflict(quick, backend):
    job = {"sql": sql(backend, "all rows"), "options": {"ignoreChanges": ["sql"]}}
    quick.declare({"load": job}).up()
    backend.edit_sql("load", "all rows", "no rows")
    quick.declare({"load": job | {"description": "New"}}).up()
    assert backend.jobs()["load"].sql == sql(backend, "no rows")


def test_secrets_are_masked_and_a_refresh_that_withholds_them_still_counts(quick, backend):
    quick.configure(secrets={"own": "OWN-MARKER", "other": "OTHER-MARKER"})
    jobs = {"load": {"sql": sql(backend, "line\n${secret.own}")}, "other": {"sql": sql(backend, "${secret.other}")}}
    quick.declare(jobs).up()
    backend.edit_sql("load", "line", "OTHER-MARKER")
    backend.edit_sql("other", "OTHER-MARKER", "ROTATED-MARKER")

    for key in jobs:
        message = stopped(quick.declare(jobs | {key: jobs[key] | {"description": "New"}}), backend)
        assert "[secret]" in message and "MARKER" not in message

    quick.refresh()
    quick.up()
    assert "ROTATED" not in backend.jobs()["other"].sql


def test_a_job_deleted_by_hand_is_not_made_again(quick, backend):
    quick.declare({"load": {}}).up()
    backend.drop("load")
    assert "pulumi up --refresh" in stopped(quick.declare({"load": {"description": "New"}}), backend)
    quick.refresh()
    assert quick.up() == {"load": "create"}


@pytest.mark.parametrize("edited", ["nowhere", "in the files", "on the server", "on the server, its time"])
def test_a_job_edited_between_import_and_up(quick, backend, files, edited):
    backend.create_by_hand("load")
    quick.dbjobs("import", "--match", backend.prefix + "*")
    (file,) = (files.folder / "stacks/dev").glob("*.yaml")
    if edited == "on the server, its time":
        backend.reschedule("load")
    elif edited == "on the server":
        backend.edit_sql("load", "99", "66")
    elif edited == "in the files":
        file.write_text(file.read_text().replace("99", "66").replace(*_fingerprints(file)))

    if "server" in edited:
        edit = backend.meanings()
        with pytest.raises(DbJobsError, match="since `dbjobs import`"):
            quick.up()
        assert backend.meanings() == edit
        for each in file.parent.rglob("*.yaml"):
            each.write_text("".join(line for line in each.read_text().splitlines(True) if "imported:" not in line))
    quick.up()

    assert ("66" in backend.jobs()["load"].sql) == (edited == "in the files")
    quick.assert_settled()


def _fingerprints(file):
    """As a replacement of 99 garbles it, and as it was."""
    (line,) = (line for line in file.read_text().splitlines() if "imported:" in line)
    return line.replace("99", "66"), line


def test_a_second_team_with_the_same_project_and_stack_name_overwrites_nothing(quick, backend, files):
    quick.declare({"load": {"sql": sql(backend, "ours")}}).up()
    second = InProcessStack(files, backend)

    message = stopped(second.declare({"load": {"sql": sql(backend, "theirs")}}), backend)
    assert "another team" in message and "adopt: shop/dev" in message

    second.declare({"load": {"sql": sql(backend, "theirs"), "adopt": "shop/dev"}}).up()
    assert "another team" in stopped(
        quick.declare({"load": {"sql": sql(backend, "ours"), "description": "New"}}), backend
    )


@pytest.mark.parametrize("then", [{}, {"schedule": MONTHLY, "description": "Third"}], ids=["finished", "edited"])
def test_what_a_killed_up_left_is_no_conflict(quick, backend, then):
    quick.declare({"load": {}}).up()
    second = {"sql": sql(backend, "second"), "schedule": WEEKLY, "description": "Second"}
    with killed(quick):
        quick.declare({"load": second}).up()
    assert quick.declare({"load": second | then}).up() == {"load": "update"}
    quick.assert_settled()


def test_a_hot_fix_after_a_killed_up_is_still_one(quick, backend):
    quick.declare({"load": {}}).up()
    with killed(quick):
        quick.declare({"load": {"sql": sql(backend, "all rows")}}).up()
    backend.edit_sql("load", "all rows", "no rows")
    assert "no rows" in stopped(quick, backend)


@pytest.mark.parametrize("state", ["kept", "lost"])
def test_so_is_one_on_a_job_that_was_disabled_as_well(quick, backend, files, state):
    quick.declare({"load": {}}).up()
    with killed(quick):
        quick.declare({"load": {"sql": sql(backend, "all rows")}}).up()
    backend.disable("load")
    backend.edit_sql("load", "all rows", "no rows")
    assert "no rows" in stopped(quick if state == "kept" else InProcessStack(files, backend), backend)


@pytest.mark.parametrize("adopt", ["shop/dev", True])
def test_an_adopt_that_was_left_in_the_files_does_not_get_round_a_hot_fix(quick, backend, adopt):
    job = {"name": "load", "sql": sql(backend, "all rows"), "adopt": adopt}
    quick.declare({"old": job}).up()
    backend.edit_sql("load", "all rows", "no rows")
    if adopt is True:
        backend.remove_mark("load")
    assert "no rows" in stopped(quick.declare({"new": job}), backend)


def test_taking_over_what_another_state_deployed_is_said(quick, backend, files):
    quick.declare({"load": {}}).up()
    (second := InProcessStack(files, backend)).up()
    assert "was there already, marked shop/dev" in second.messages
