"""A declared job is live on exactly one server. The engine is a model here, and Pulumi itself in test_moves.py."""

import pytest

from tests.support.backends import ONE_PER_PLATFORM
from tests.support.engines import ModelStack
from tests.support.two_servers import alias_of, copy_job, second_server
from tests.support.wire import Wire

pytestmark = pytest.mark.parametrize("backend", ONE_PER_PLATFORM, indirect=True)
with_both_engines = pytest.mark.parametrize("diffs", [True, False], ids=["current", "before 3.151"])


@pytest.fixture
def diffs():
    return True


@pytest.fixture
def model(files, backend, diffs, no_pauses):
    return ModelStack(files, backend, diffs_across_providers=diffs)


@pytest.fixture
def other(open_backend, backend):
    return second_server(open_backend, backend)


def enabled(backend):
    return {name: job.enabled for name, job in backend.jobs().items()}


def state_of(stack, key):
    return next(each.outputs for each in stack.stack_state().current if each.resource_name == key)


def assert_kept(result, backend, before):
    assert not result.ok and "it is still declared" in result.output
    assert backend.jobs() == before


def test_a_new_key_whose_create_fails_does_not_cost_the_job(model, backend):
    assert model.declare({"old": {"name": "load"}}).deploy().ok
    before = backend.jobs()
    model.declare({"new": {"name": "load", **backend.rejected_by_server}})
    assert_kept(model.deploy(continuing=True), backend, before)
    model.declare({"new": {"name": "load"}})
    assert_kept(model.deploy(targets=["old"]), backend, before)
    assert model.deploy().ok and backend.ids() == {"load": before["load"].id}


def test_a_new_server_key_with_wrong_settings_does_not_cost_its_jobs(model, backend):
    assert model.declare({"load": {}}).deploy().ok
    before = backend.jobs()
    model.configure(servers={"primary": backend.settings | backend.wrong_settings[1][0]})
    assert_kept(model.declare({"new": {"name": "load"}}).deploy(continuing=True), backend, before)


def test_a_copy_goes_only_once_the_others_are_deployed(model, backend, other):
    second = other.settings_for(model)
    model.configure(servers={"main": backend.settings, "other": second, "third": second})
    assert model.declare({"load": {"server": ["main", "other"]}}).deploy().ok
    before = other.jobs()
    model.declare({"load": {"server": ["main", "third"]}})
    assert_kept(model.deploy(targets=["load@other"]), other, before)
    assert model.declare({"load": {"server": "main"}}).deploy().ok
    assert (list(backend.jobs()), other.jobs()) == (["load"], {})


@with_both_engines
def test_a_new_address_moves_jobs_with_their_holds_and_switches(model, backend, other):
    assert model.declare({"plain": {}, "held": {}, "off": {}, "renamed": {"name": "old"}}).deploy().ok
    model.dbjobs("disable", "held", "--reason", "Waiting")
    backend.disable("off")

    model.configure(servers={"main": other.settings_for(model)})
    result = model.declare({"plain": {}, "held": {}, "off": {}, "renamed": {"name": "new"}}).deploy()

    assert result.ok and "moves from" in result.output
    assert (backend.jobs(), enabled(other)) == ({}, {"plain": True, "held": False, "off": False, "new": True})
    assert model.declare({key: {"description": "New"} for key in ("plain", "held", "off")}).deploy().ok
    model.dbjobs("enable", "held")
    assert enabled(other) == {"plain": True, "held": True, "off": False}


@with_both_engines
@pytest.mark.parametrize("then", ["finished", "reverted"])
def test_a_move_that_fails_halfway_leaves_each_job_live_once(model, backend, other, then):
    jobs = {"first": {}, "second": {}}
    assert model.declare(jobs).deploy().ok
    ids = backend.ids()

    model.configure(servers={"main": other.settings_for(model)})
    assert not model.declare(jobs | {"second": backend.rejected_by_server}).deploy().ok
    assert (enabled(backend), enabled(other)) == ({"first": False, "second": True}, {"first": True})
    assert model.read().ok

    if then == "reverted":
        model.configure(servers={"main": backend.settings})
    assert model.declare(jobs).deploy().ok
    kept, left = (backend, other) if then == "reverted" else (other, backend)
    assert (enabled(kept), left.jobs()) == ({"first": True, "second": True}, {})
    assert then == "finished" or backend.ids() == ids


def test_a_move_that_was_killed_is_finished(model, backend, other):
    assert model.declare({"load": {}}).deploy().ok
    model.configure(servers={"main": other.settings_for(model)})
    with model.forgetting():
        assert not model.declare({"load": {}, "broken": backend.rejected_by_server}).deploy().ok
    assert model.declare({"load": {}}).deploy().ok
    assert (backend.jobs(), enabled(other)) == ({}, {"load": True})


def test_a_move_that_was_killed_is_not_reverted_into_a_second_live_copy(model, backend, other):
    assert model.declare({"load": {}}).deploy().ok
    model.configure(servers={"main": other.settings_for(model)})
    with model.forgetting():
        assert not model.declare({"load": {}, "broken": backend.rejected_by_server}).deploy().ok

    model.declare({"load": {}}).configure(servers={"main": backend.settings})
    assert "half moved" in model.dbjobs("drift", status=1)
    assert model.read().ok and "finish the move" in model.deploy().output
    assert (enabled(backend), enabled(other)) == ({"load": False}, {"load": True})

    for settings in (other.settings_for(model), backend.settings):
        model.configure(servers={"main": settings})
        assert model.deploy().ok
    assert (enabled(backend), other.jobs()) == ({"load": True}, {})


def test_a_server_added_in_front_of_the_list_disables_nothing(model, backend, other):
    model.configure(servers={"main": backend.settings, "other": other.settings_for(model)})
    assert model.declare({"load": {"server": "main"}}).deploy().ok
    model.declare({"load": {"server": ["other", "main"]}})
    with Wire(other.settings[other.port_setting]) as relay:
        seen = []
        relay.before_request = lambda: seen.append(enabled(backend))
        model.configure(
            servers={"main": backend.settings, "other": other.settings_for(model) | {other.port_setting: relay.port}}
        )
        assert model.deploy().ok
    assert all(each == {"load": True} for each in (*seen, enabled(backend), enabled(other)))


def test_a_hot_fix_on_the_old_server_stops_the_move(model, backend, other):
    assert model.declare({"load": {}}).deploy().ok
    backend.edit_sql("load", backend.plain_job["sql"], backend.field_changes["sql"]["sql"])
    before = backend.jobs()
    model.configure(servers={"main": other.settings_for(model)})
    assert "changed on the server" in model.deploy().output
    assert (backend.jobs(), other.jobs()) == (before, {})
    assert model.read().ok and model.deploy().ok


def test_a_move_stops_while_the_old_server_is_out_of_reach(model, backend, other):
    with Wire(backend.settings[backend.port_setting]) as relay:
        model.configure(servers={"main": backend.settings | {backend.port_setting: relay.port}})
        assert model.declare({"load": {}}).deploy().ok
    model.configure(servers={"main": other.settings_for(model)})
    for result in (model.deploy(), model.read(), model.tear_down()):
        assert not result.ok and f"`dbjobs forget {state_of(model, 'load').address}`" in result.output
    assert other.jobs() == {}


@with_both_engines
@pytest.mark.parametrize("name", ["load", "renamed"])
def test_two_addresses_of_one_server_are_no_move(model, backend, name):
    schedules = {"nightly": backend.named_schedules[0], "unused": backend.named_schedules[0]}
    assert model.declare({"load": {"schedule": "nightly"}, "held": {}}, schedules=schedules).deploy().ok
    model.dbjobs("disable", "held", "--reason", "Waiting")
    ids = backend.ids()

    model.configure(servers={"main": alias_of(backend)})
    assert model.declare({"load": {"schedule": "nightly", "name": name}, "held": {}}, schedules=schedules).deploy().ok

    assert enabled(backend) == {name: True, "held": False}
    assert backend.ids()[name] == ids["load"] or not (backend.can_rename or name == "load")
    refreshed = model.read().output
    assert "drifted" not in refreshed and "no longer" not in refreshed
    assert model.tear_down().ok and backend.jobs() == {}


@with_both_engines
def test_moving_to_a_copy_of_the_server_takes_over_the_copies(model, backend, other):
    assert model.declare({"load": {}, "held": {}}).deploy().ok
    for key in ("load", "held"):
        copy_job(state_of(model, key), backend, other)
    model.dbjobs("disable", "held", "--reason", "Since the copy")
    ids = other.ids()

    model.configure(servers={"primary": other.settings_for(model)})
    assert model.deploy().ok

    assert (backend.jobs(), other.ids(), enabled(other)) == ({}, ids, {"load": True, "held": False})
    assert model.tear_down().ok and other.jobs() == {}


@pytest.mark.parametrize("disabled", ["the original", "the copy"])
def test_a_copy_gets_the_switch_of_its_original(model, backend, other, disabled):
    assert model.declare({"load": {}}).deploy().ok
    copy_job(state_of(model, "load"), backend, other)
    (backend if disabled == "the original" else other).disable("load")
    model.configure(servers={"main": other.settings_for(model)})
    assert model.deploy().ok
    assert (backend.jobs(), enabled(other)) == ({}, {"load": disabled == "the copy"})


def test_a_copy_that_was_edited_is_overwritten_only_with_adopt(model, backend, other):
    assert model.declare({"load": {}}).deploy().ok
    copy_job(state_of(model, "load"), backend, other)
    other.edit_sql("load", backend.plain_job["sql"], backend.field_changes["sql"]["sql"])
    model.configure(servers={"main": other.settings_for(model)})
    assert "adopt: shop/dev" in model.deploy().output and enabled(backend) == {"load": True}
    assert "yet to be moved" in model.dbjobs("drift", status=1)
    assert model.declare({"load": {"adopt": "shop/dev"}}).deploy().ok
    assert (backend.jobs(), other.jobs()["load"].sql) == ({}, backend.plain_job["sql"])


def strays(stack):
    (site,) = stack.dbjobs("drift", "--json", status=1)
    prefix = stack.backend.prefix
    found = [each for each in site["drift"]["drifted"] if each["name"].startswith(prefix)]
    return {each["name"].removeprefix(prefix): (each["state"], each["managed_by"]) for each in found}


def test_a_job_that_a_lost_state_left_is_a_stray(model, backend):
    with model.forgetting():
        assert model.declare({"left": {}}).deploy().ok
    assert model.declare({"load": {}}).deploy().ok

    assert strays(model) == {"left": ("stray", "shop/dev")}
    assert "stray of shop/dev" in model.dbjobs("status")
    assert "(a stray of shop/dev) is on hold" in model.dbjobs("disable", backend.prefix + "left", "--reason", "Whose?")
    assert enabled(backend) == {"left": False, "load": True}
    model.dbjobs("enable", backend.prefix + "left")
    assert enabled(backend) == {"left": True, "load": True}


def test_jobs_copied_from_prod_are_strays_on_the_test_server(model, backend, other, files):
    prod = ModelStack(files, backend, "prod")
    prod.configure(servers={"main": other.settings_for(prod)})
    model.neighbours = [prod]
    assert prod.declare({"load": {}, "export": {}}).deploy().ok
    assert model.declare({"load": {}}).deploy().ok
    backend.drop("load")
    for key in ("load", "export"):
        copy_job(state_of(prod, key), other, backend)

    assert strays(model) == dict.fromkeys(("load", "export"), ("stray", "shop/prod"))
    assert model.dbjobs("status").count("stray of shop/prod") == 2
    model.dbjobs("disable", "load", backend.prefix + "export", "--reason", "Copied from prod")
    assert (enabled(backend), enabled(other)) == ({"load": False, "export": False}, {"load": True, "export": True})


def test_another_stacks_jobs_on_a_shared_server_are_no_strays(model, backend, files):
    prod = ModelStack(files, backend, "prod")
    prod.configure(servers={"main": alias_of(backend) if backend.has_host else backend.settings})
    model.neighbours = [prod]
    assert model.declare({"load": {}}).deploy().ok
    assert prod.declare({"load": {"adopt": "shop/dev"}, "export": {}}).deploy().ok

    assert strays(model) == {"load": ("foreign", "shop/prod")}
    assert "managed by the stack shop/prod" in model.dbjobs("status")
    for name in ("load", backend.prefix + "export"):
        model.dbjobs("disable", name, "--reason", "Not mine", status=2)
    assert enabled(backend) == {"load": True, "export": True}
