"""Runs the Pulumi CLI, which alone can reach a stack's backend and decrypt its secrets."""

import shutil
import subprocess
from pathlib import Path

from .errors import DbJobsError
from .server import CALL_TIMEOUT_SECONDS


def run_pulumi(folder: Path, stack: str, *arguments: str, given: str = "") -> bytes:
    if not (cli := shutil.which("pulumi")):
        raise DbJobsError("the Pulumi CLI is not on PATH")
    command = [cli, *arguments, "--stack", stack, "--non-interactive"]
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            input=given.encode(),
            capture_output=True,
            timeout=CALL_TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise DbJobsError(f"Pulumi's backend did not answer within {CALL_TIMEOUT_SECONDS} seconds") from None
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().removeprefix("error: ").partition("\n")[0]
        raise DbJobsError(f"`pulumi {' '.join(arguments[:2])}` failed: {cause}")
    return done.stdout
