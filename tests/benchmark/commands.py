"""The `dbjobs` commands, each as a new process."""

import sys
from pathlib import Path

from tests.benchmark.deployments import UP
from tests.benchmark.jobs import generated_jobs
from tests.benchmark.programs import stack_with
from tests.benchmark.timing import command_cost, heading, median, pulumi_cost, row, seconds
from tests.support.backends import BACKENDS

DBJOBS = Path(sys.executable).with_name("dbjobs")
COMMANDS = ("validate", "next", "script", "calendar", "status", "history", "drift", "doctor")
FOR_ONE_JOB = {"disable": ("--reason", "timing"), "enable": (), "stop": (), "purge": ("--before", "90d", "--yes")}


def time_commands(platforms, counts, *, delay, servers, repeat, seed):
    print(f"\nDelay {delay} ms, {servers} server(s), median of {repeat}. Seconds, and the most memory in MB")
    heading("Platform", "Jobs", *(f"`{name}`" for name in (*COMMANDS, *FOR_ONE_JOB, "import", "preview --refresh")))
    for platform in platforms:
        with BACKENDS[platform].start() as server:
            for count in counts:
                with BACKENDS[platform](server) as backend:
                    cells = _cells(backend, generated_jobs(backend, count, seed), delay, servers, repeat)
                row(platform, f"{count:,}", *cells)


def _cells(backend, jobs, delay, servers, repeat):
    def cell(stack, *arguments, times=1):
        command = [DBJOBS, *arguments, "-s", "dev"]
        # The servers are one server behind several ports, so each shows the others' jobs as strays.
        statuses = (1,) if servers > 1 and arguments == ("drift",) else (0,)
        cost = median([command_cost(command, stack.files.folder, stack.environment, statuses) for _ in range(times)])
        return f"{seconds(cost, simulated=not backend.is_real and cost.simulator > 0.05)}, {cost.megabytes:.0f}"

    with stack_with(backend, "files", jobs, delay=delay, servers=servers) as stack:
        stack.run(*UP)
        cells = [cell(stack, name, times=repeat) for name in COMMANDS]
        cells += [
            "" if name in backend.lacks else cell(stack, name, "job0", *arguments)
            for name, arguments in FOR_ONE_JOB.items()
        ]
        by_pulumi = median([pulumi_cost(stack, "preview", "--refresh") for _ in range(repeat)])
        # An Agent schedule that a stack made would be left out of the import.
        if by_hand := backend.platform == "sqlserver":
            stack.destroy()
    for name in jobs:
        backend.create_by_hand(name) if by_hand else backend.remove_mark(name)
    with stack_with(backend, "files", {}, delay=delay) as empty:
        return [*cells, cell(empty, "import"), seconds(by_pulumi)]


def time_start_up(repeat, seed):
    commands = {
        "import pulumi": [sys.executable, "-c", "import pulumi"],
        "--help": [DBJOBS, "--help"],
        **{name: [DBJOBS, name, "-s", "dev"] for name in ("validate", "next")},
    }
    with (
        BACKENDS["postgres"].start() as server,
        BACKENDS["postgres"](server) as backend,
        stack_with(backend, "files", generated_jobs(backend, 10, seed)) as stack,
    ):
        turns = [
            [command_cost(command, stack.files.folder, stack.environment) for command in commands.values()]
            for _ in range(repeat)
        ]
    baseline, *ours = map(median, zip(*turns, strict=True))
    print(f"\nTen jobs, median of {repeat}")
    heading(*(f"`{name}`" for name in commands))
    row(seconds(baseline), *(seconds(cost, against=baseline) for cost in ours))
