"""Renames, replacements, failures, reverts, adoptions moves and edits by hand, mixed at random."""

import pytest

from tests.support.backends import ONE_PER_PLATFORM
from tests.support.effort import effort
from tests.support.engines import ModelStack, RealStack
from tests.support.ownership_machine import Machine
from tests.support.two_servers import second_server

STACKS = ("dev", "prod")


@pytest.mark.parametrize("seed", range(effort(1, 40)))
@pytest.mark.parametrize("backend", ONE_PER_PLATFORM, indirect=True)
def test_no_job_is_lost_stolen_doubled_overwritten_or_enabled_unasked(
    backend, open_backend, files, seed, no_pauses, tally
):
    stacks = [ModelStack(files, backend, name, diffs_across_providers=seed % 2) for name in STACKS]
    backends = backend, second_server(open_backend, backend)
    machine = Machine(backends, stacks, f"{backend.platform} {seed}").run(rounds=8)
    for label, count in machine.counts.items():
        tally(f"ownership machine: {label}", count)


@pytest.mark.parametrize(("platform", "seed"), effort([], [(each, 0) for each in ONE_PER_PLATFORM]))
def test_the_model_does_what_pulumi_does(open_backend, files, platform, seed, no_pauses, tally):
    traces = []
    for engine in (ModelStack, RealStack):
        backend = open_backend(platform)
        backends, stacks = (
            (backend, second_server(open_backend, backend)),
            [engine(files, backend, name) for name in STACKS],
        )
        machine = Machine(backends, stacks, f"{platform} {seed}", exact=True)
        traces.append(machine.run(rounds=3).trace)
        for each in backends:
            for name in each.jobs():
                each.drop(name)
    for modelled, real in zip(*traces, strict=True):
        assert modelled == real
    tally("ownership machine: operations repeated with Pulumi", len(traces[1]))
