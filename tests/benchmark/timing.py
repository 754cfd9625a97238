"""Clocks, memory, and the table that they go into."""

import os
import re
import statistics
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    simulator: float = 0
    """The processor time of this process, which holds the simulators and the relay."""
    megabytes: float = 0


def median(costs):
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def cost_of(work):
    before, own = time.perf_counter(), time.process_time()
    megabytes = work()
    return Cost(time.perf_counter() - before, time.process_time() - own, megabytes)


def command_cost(command, folder, environment, statuses=(0,)):
    def run():
        # GNU time is small, whereas a process that we fork starts out with all of our memory on its account.
        timed = ["time", "--format", "%M", *command]
        done = subprocess.run(timed, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True)
        assert done.returncode in statuses, (done.stdout[-2000:], done.stderr)
        return int(done.stderr.split()[-1]) / 1024

    return cost_of(run)


def pulumi_cost(stack, *arguments):
    def run():
        with _provider_memory(stack.files.folder) as peaks:
            stack.run(*arguments)
        return max(peaks)

    return cost_of(run)


@contextmanager
def _provider_memory(folder):
    peaks, done = [0], threading.Event()

    def watch():
        while not done.wait(0.2):
            for process in filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208
                with suppress(OSError, TypeError):
                    place = Path("/proc", process)
                    if (place / "cwd").readlink() == folder and "pulumi.dynamic" in (place / "cmdline").read_text():
                        peaks.append(int(re.search(r"VmHWM:\s*(\d+)", (place / "status").read_text())[1]) / 1024)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield peaks
    finally:
        done.set()


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def seconds(cost, *, simulated=False, against=None):
    notes = [f"{cost.seconds / against.seconds:.2f}x"] if against else []
    notes += [f"sim {cost.simulator:.1f}"] if simulated else []
    return f"{cost.seconds:.{2 if cost.seconds < 10 else 1}f}" + (f" ({', '.join(notes)})" if notes else "")
