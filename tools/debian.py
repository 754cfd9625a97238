"""Debian packages: installed system-wide by root, unpacked into a folder by anyone else."""

import os
import platform
import re
import sysconfig
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tools.toolbox import SetupError, announce, require_unix, run_quietly

_KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def is_root() -> bool:
    require_unix("Installing a Debian package")
    return os.geteuid() == 0


def install_packages(*packages: str) -> None:
    announce(f"Installing {', '.join(packages)} with apt")
    apt_get = ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-o", "DPkg::Lock::Timeout=300"]
    run_quietly(*apt_get, "update")
    run_quietly(*apt_get, "install", "--yes", "--no-install-recommends", "--no-upgrade", *packages)


class PackageLists:
    """Fresh lists in a scratch folder: the system's may be empty, and only root can update them."""

    def __init__(self, folder: Path, *options: str) -> None:
        (folder / "lists" / "partial").mkdir(parents=True)
        self._folder = folder
        options = (f"Dir::State::Lists={folder / 'lists'}", f"Dir::Cache={folder}", *options)
        self._options = [word for option in options for word in ("-o", option)]
        self._apt_get("update", "--error-on=any")

    def missing(self, *packages: str) -> list[str]:
        """What installing the packages would install."""
        plan = self._apt_get("install", "--simulate", "--no-install-recommends", *packages)
        return re.findall(r"^Inst (\S+)", plan, flags=re.MULTILINE)

    def dependencies(self, package: str) -> list[str]:
        return re.findall(
            r"Depends: (\S+)", run_quietly("env", "LC_ALL=C", "apt-cache", *self._options, "depends", package)
        )

    def unpack(self, target: Path, *packages: str) -> None:
        self._apt_get("download", *sorted(set(packages)))
        for archive in self._folder.glob("*.deb"):
            run_quietly("dpkg-deb", "--extract", archive, target)

    def _apt_get(self, *arguments: str) -> str:
        return run_quietly("apt-get", *self._options, *arguments, cwd=self._folder)


@contextmanager
def package_lists(release: str | None = None) -> Iterator[PackageLists]:
    """This system's, or those of another Debian release from the same mirror, as if nothing were installed."""
    with tempfile.TemporaryDirectory() as scratch:
        folder, options = Path(scratch), []
        if release:
            (folder / "status").touch()
            (folder / "sources.list").write_text(f"deb [signed-by={_KEYRING}] {_mirror()} {release} main\n")
            options = [
                f"Dir::State::status={folder / 'status'}",
                f"Dir::Etc::SourceList={folder / 'sources.list'}",
                f"Dir::Etc::SourceParts={os.devnull}",
            ]
        yield PackageLists(folder, *options)


def _mirror() -> str:
    own = f"Release: {platform.freedesktop_os_release()['VERSION_CODENAME']}"
    mirrors = run_quietly("apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)", own).split()
    if not mirrors:
        raise SetupError("apt's sources name no Debian mirror")
    return mirrors[0]


def unpack_packages(folder: Path, *packages: str) -> None:
    """Unpack the packages, and those of their dependencies that the machine lacks."""
    announce(f"Unpacking {', '.join(packages)} into {folder}")
    with package_lists() as lists:
        lists.unpack(folder, *packages, *lists.missing(*packages))


def library_folder(root: Path) -> Path:
    return root / "usr" / "lib" / str(sysconfig.get_config_var("MULTIARCH"))


def search_paths(root: Path) -> dict[str, str]:
    """The environment variables with which programs unpacked under `root` find each other and their libraries."""
    additions = {
        "PATH": [root / "usr" / "bin"],
        "LD_LIBRARY_PATH": [library_folder(root), root / "lib" / library_folder(root).name],
    }
    return {
        name: os.pathsep.join(filter(None, [*map(str, folders), os.environ.get(name)]))
        for name, folders in additions.items()
    }
