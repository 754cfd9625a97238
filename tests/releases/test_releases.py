"""What each release left in stack files, in the state and on servers, under today's code and the real Pulumi CLI."""

import json
from contextlib import ExitStack

import pytest

from pulumi_dbjobs.core.mark import split_mark
from tests.releases.project import HELD, HOLD_REASON, RELEASES, STATE, held, released_stack
from tests.support.backends import BACKENDS
from tests.support.effort import THOROUGH

RECORDED = sorted(file.parent for file in RELEASES.glob(f"*/*/{STATE}"))


@pytest.fixture(params=RECORDED, ids=lambda source: f"{source.name}-{source.parent.name}")
def stack(request, tmp_path, monkeypatch):
    if BACKENDS[request.param.name].real_server():
        pytest.skip("needs a server that the suite starts itself")
    with ExitStack() as running:
        stack = running.enter_context(released_stack(request.param, tmp_path))
        monkeypatch.chdir(stack.files.folder)
        stack.objects_before = stack.snapshot.objects()
        stack.restore()
        yield stack


def assert_lifted(stack, name):
    assert not stack.backend.jobs()[name].enabled
    stack.dbjobs("enable", name)
    job = stack.backend.jobs()[name]
    assert job.enabled
    assert "hold(" not in repr(job.rows)


def assert_destroyed(stack):
    assert stack.snapshot.objects() > stack.objects_before
    stack.destroy()
    assert stack.snapshot.objects() == stack.objects_before


def test_it_has_no_drift_and_is_updated_in_place_and_destroyed(stack):
    backend = stack.backend
    before, objects = backend.jobs(), stack.snapshot.objects()
    edited = [name for name, job in before.items() if "edition one" in repr(job.rows)]
    assert {HELD, "plain", "secret", "python"} <= set(edited)

    stack.assert_settled()

    # One hold is lifted only after the update, and the others as the release wrote them.
    for name in set(held(before)) - {HELD}:
        assert_lifted(stack, name)
    before = backend.jobs()

    stack.configure(variables={"edition": "edition two"})
    outcome = stack.up()
    after = backend.jobs()
    assert outcome.changes == {"updated": len(edited)}, outcome
    assert stack.snapshot.objects() == objects
    assert {name: (job.id, job.enabled, job.sql) for name, job in after.items()} == {
        name: (job.id, job.enabled, job.sql.replace("edition one", "edition two")) for name, job in before.items()
    }
    assert "MARKER" in after["secret"].sql
    assert "MARKER" not in outcome.output + stack.stored_text()

    assert_lifted(stack, HELD)
    assert_destroyed(stack)


@pytest.mark.skipif(not THOROUGH, reason="only in `make thorough`")
def test_nothing_needs_a_refresh_or_an_update_first(stack):
    stack.preview("--expect-no-changes")
    assert HOLD_REASON in json.dumps(stack.dbjobs("drift", "--json"))
    assert_lifted(stack, HELD)
    assert_destroyed(stack)


@pytest.mark.parametrize(
    ("hold", "reason"), [("Gr%C3%B6%C3%9Fe%2C %28a%7Cb%29 %5Bc%5D 100%25", "Größe, (a|b) [c] 100%"), ("", "")]
)
def test_the_mark_of_an_up_that_was_killed_during_a_rename_is_read(hold, reason):
    """As 0.2.0 wrote it. A recorded project cannot hold it, since it has no drift."""
    description, mark = split_mark(
        f"Load [dbjobs:1 shop/dev 0123abcd.11111111 4567abcd.22222222 unfinished secret hold({hold})]"
    )
    assert (description, mark.stack, mark.unfinished, mark.secret) == ("Load", "shop/dev", True, True)
    assert mark.holders == (("0123abcd", "11111111"), ("4567abcd", "22222222"))
    assert [each.reason for each in mark.holds] == [reason]
