"""A move meets a fault at each request to either server. The job is never live twice, and the next `up` finishes."""

import random

import pytest

from tests.support.backends import ONE_PER_PLATFORM
from tests.support.effort import effort
from tests.support.engines import ModelStack
from tests.support.faults import FOR_EVER
from tests.support.two_servers import second_server
from tests.support.wire import Wire


@pytest.mark.parametrize("backend", ONE_PER_PLATFORM, indirect=True)
def test_a_move_leaves_one_live_copy_whatever_fails(files, backend, open_backend, no_pauses, tally):
    servers, stack = (backend, second_server(open_backend, backend)), ModelStack(files, backend)
    settings, port = (backend.settings, servers[1].settings_for(stack)), backend.port_setting

    def live_copies():
        return sum(job.enabled for each in servers for job in each.jobs().values())

    with Wire(settings[0][port]) as old, Wire(settings[1][port]) as new:
        wires = old, new

        def deploy_on(number):
            stack.configure(servers={"main": settings[number] | {port: wires[number].port}})
            return stack.declare({"load": {}}).deploy()

        def start_afresh():
            assert stack.tear_down().ok and deploy_on(0).ok
            for wire in wires:
                wire.reset()

        start_afresh()
        seen = []
        old.before_request = new.before_request = lambda: seen.append(live_copies())
        assert deploy_on(1).ok and max(seen) == 1
        cases = [
            (wire, fault, range(number, FOR_EVER if lasts else number + 1))
            for wire in wires
            for number in range(wire.requests)
            for fault, lasts in (("dropped", False), ("lost", False), ("dropped", True), ("lost", True))
        ]
        for wire, fault, numbers in (chosen := effort(random.Random(backend.platform).sample(cases, 3), cases)):
            start_afresh()
            wire.reset(fault, numbers)
            result = deploy_on(1)
            wire.reset()
            case = wires.index(wire), fault, numbers, result
            assert live_copies() == 1 or (live_copies() == 0 and "disabled" in result.output), case
            finished = deploy_on(1)
            assert finished.ok, (case, finished)
            assert (backend.jobs(), live_copies()) == ({}, 1), case
    tally(f"faults in a move on {backend.platform}", len(chosen))
