"""Where the programs that the machine lacks are kept: the checkout's `.tools` folder, or the user's cache."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

TOOLBOX = Path(__file__).resolve().parent.parent / ".tools"


class SetupError(Exception):
    """Something could not be installed or started; the message is meant for the user."""


def user_cache() -> Path:
    """For what takes too long to make again in each checkout."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pulumi-dbjobs"


def require_unix(purpose: str) -> None:
    """On Windows, a test that gets here is skipped."""
    if os.name == "nt":
        from unittest import SkipTest

        raise SkipTest(f"{purpose} needs Linux")


def announce(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def run_quietly(*command: str | Path, cwd: Path | None = None, env: dict[str, str] | None = None) -> str:
    """Return the command's output, which the user sees only if it fails."""
    result = subprocess.run(
        command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    if result.returncode != 0:
        raise SetupError(f"`{' '.join(map(str, command))}` failed:\n{result.stdout}")
    return result.stdout


def install_once(name: str, proof: str, install: Callable[[Path], None], parent: Path | None = None) -> Path:
    """Return the folder NAME in `parent` or `.tools`, which `install` creates unless the file `proof` is in it."""
    require_unix(f"Installing {name}")
    import fcntl

    parent = parent or TOOLBOX
    folder = parent / name
    parent.mkdir(parents=True, exist_ok=True)
    with (parent / f"{name}.lock").open("w") as lock:
        # Parallel test workers ask for the same program at the same moment.
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / proof).exists():
            shutil.rmtree(folder, ignore_errors=True)
            try:
                install(folder)
            except BaseException:
                # Half an installation must not pass for a whole one next time.
                shutil.rmtree(folder, ignore_errors=True)
                raise
    return folder


def install_from_conda_forge(folder: Path, *arguments: str) -> None:
    run_quietly("micromamba", "create", "--yes", "--prefix", folder, "--channel", "conda-forge", *arguments)
