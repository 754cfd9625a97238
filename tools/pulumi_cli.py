"""The Pulumi CLI, and an environment in which it needs no account.

`python -m tools.pulumi_cli` installs the two that the tests use: a current one, and the oldest that we support.
"""

import os
import shutil
import sys
import tempfile
from functools import cache
from pathlib import Path

from semver import Version

from tools.toolbox import SetupError, announce, install_from_conda_forge, install_once, run_quietly, user_cache

OLDEST = "3.125.0"
NEWEST = "3.281.0"
CURRENT_FROM = "3.256.0"
"""The last release known to have changed something that we rely on."""

_SCRIPTS_FROM = "3.272.0"
"""With an older Python SDK than itself, the launcher of 3.281 ends every failed program in an AttributeError."""
_MODULES = "github.com/pulumi/pulumi"
_NEWEST_NAME = f"pulumi-{NEWEST}"
_CLI = "bin/pulumi"
_OFFLINE = {"PULUMI_SKIP_UPDATE_CHECK": "true", "PULUMI_HIDE_NOTIFICATIONS": "true", "PULUMI_DISABLE_HINTS": "true"}


def find_pulumi() -> Path:
    """The oldest if `DBJOBS_PULUMI` says so; else a current one if there is one, and else any. It never builds."""
    if (wanted := os.environ.get("DBJOBS_PULUMI")) == "oldest":
        return _oldest()
    if wanted:
        raise SetupError(f"DBJOBS_PULUMI is '{wanted}'; set it to 'oldest', or leave it unset")
    return _current() or _on_path() or _oldest()


def install_for_tests() -> None:
    _oldest()
    if not _current():
        install_once(_NEWEST_NAME, _CLI, _install_newest, user_cache())
    announce(f"Using Pulumi {version_of(find_pulumi())} from {find_pulumi().parent}")


def pulumi_environment(folder: Path) -> dict[str, str]:
    """A whole process environment that keeps Pulumi's state and home under `folder`."""
    state = folder.absolute() / "state"
    state.mkdir(parents=True, exist_ok=True)
    # The interpreter leads, since the CLI's folder may hold another Python, which lacks our packages.
    search_path = [str(Path(sys.executable).parent), str(find_pulumi().parent), os.environ.get("PATH", os.defpath)]
    return {
        **{name: value for name, value in os.environ.items() if not name.startswith("PULUMI_")},
        **_OFFLINE,
        "PATH": os.pathsep.join(search_path),
        "PULUMI_BACKEND_URL": f"file://{state.as_posix()}",
        "PULUMI_CONFIG_PASSPHRASE": "throw-away",
        "PULUMI_HOME": str(folder.absolute() / "home"),
    }


@cache
def version_of(cli: Path) -> Version:
    with tempfile.TemporaryDirectory() as home:
        printed = run_quietly(cli, "version", env={**os.environ, **_OFFLINE, "PULUMI_HOME": home})
    return Version.parse(printed.split()[0].removeprefix("v"))


def _on_path() -> Path | None:
    return Path(found).absolute() if (found := shutil.which("pulumi")) else None


def _current() -> Path | None:
    if (on_path := _on_path()) and version_of(on_path) >= CURRENT_FROM:
        return on_path
    return built if (built := user_cache() / _NEWEST_NAME / _CLI).exists() else None


def _oldest() -> Path:
    return install_once("pulumi", _CLI, _install_oldest) / _CLI


def _install_oldest(folder: Path) -> None:
    if shutil.which("micromamba"):
        announce(f"Installing Pulumi {OLDEST} from conda-forge into {folder}")
        install_from_conda_forge(folder, "--no-deps", f"pulumi-core={OLDEST}", f"pulumi-sdk-python={OLDEST}")
    else:
        _download(OLDEST, folder)


def _install_newest(folder: Path) -> None:
    if shutil.which("go"):
        _build(folder)
    else:
        _download(NEWEST, folder)


def _download(version: str, folder: Path) -> None:
    # Imported here because it takes most of a second.
    from pulumi.automation import PulumiCommand

    announce(f"Installing Pulumi {version} with Pulumi's installer into {folder}")
    PulumiCommand.install(version=Version.parse(version), root=str(folder))


def _build(folder: Path) -> None:
    announce(f"Building Pulumi {NEWEST} with Go into {folder}. This takes several minutes, once")
    programs, tag = folder / "bin", f"v{NEWEST}"
    programs.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch:
        # `go install` refuses a module with `replace` lines, so a module of our own requires it.
        module = Path(scratch)
        run_quietly("go", "mod", "init", "build", cwd=module)
        run_quietly("go", "get", f"{_MODULES}/pkg/v3@{tag}", f"{_MODULES}/sdk/v3@{tag}", cwd=module)
        stamp = f"-ldflags=-s -w -X {_MODULES}/sdk/v3/go/common/version.Version={tag}"
        options = ["-mod=mod", "-trimpath", "-tags=osusergo,grpcnotrace", stamp]
        run_quietly("go", "build", *options, "-o", programs / "unfinished", f"{_MODULES}/pkg/v3/cmd/pulumi", cwd=module)
    run_quietly("go", "mod", "download", sdk := f"{_MODULES}/sdk/v3@v{_SCRIPTS_FROM}")
    scripts = Path(run_quietly("go", "env", "GOMODCACHE").strip(), sdk, "python")
    # The language host is a Go module without releases. The oldest serves, with newer scripts.
    shutil.copy(_oldest().with_name("pulumi-language-python"), programs)
    for script in ("cmd/pulumi-language-python-exec", "dist/pulumi-resource-pulumi-python"):
        Path(shutil.copy(scripts / script, programs)).chmod(0o755)
    (programs / "unfinished").rename(folder / _CLI)


if __name__ == "__main__":
    try:
        install_for_tests()
    except SetupError as error:
        sys.exit(str(error))
