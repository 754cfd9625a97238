"""Finds or installs PostgreSQL's server programs with pg_cron, and PgBouncer."""

import platform
import re
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from tools.debian import install_packages, is_root, library_folder, package_lists, search_paths, unpack_packages
from tools.toolbox import SetupError, announce, install_once, user_cache

SYSTEM_ROOT = Path("/")
_CURRENT_RELEASE, _CURRENT_VERSION = "trixie", "17"
_READY = "ready"
# Another release's programs need its own C library, and so its loader. --argv0 lets them find each other's launchers.
_LAUNCHER = """#!/bin/sh
exec "{loader}" --library-path "{libraries}" --argv0 "$0" "$0.real" "$@"
"""


@dataclass(frozen=True)
class Programs:
    folder: Path
    environment: dict[str, str] = field(default_factory=dict)


def find_postgres() -> Programs:
    """The version that this system has."""
    if folder := _newest_with_pg_cron(SYSTEM_ROOT):
        return Programs(folder)
    if not _has_debian_packages():
        raise SetupError(
            "Found no PostgreSQL with pg_cron under /usr/lib/postgresql, and can install one only on Debian and "
            "Ubuntu, from postgresql-NN and postgresql-NN-cron. Elsewhere, use a Debian container."
        )
    root, environment = SYSTEM_ROOT, {}
    if is_root():
        _install_without_a_cluster()
    else:
        root = install_once("postgres", "usr/lib/postgresql", lambda to: unpack_packages(to, *_system_packages()))
        environment = search_paths(root)
    folder = _newest_with_pg_cron(root)
    assert folder
    return Programs(folder, environment)


def find_current_postgres() -> Programs:
    """With pg_cron 1.6 or later: this system's, or else Debian 13's."""
    own = find_postgres()
    extensions = own.folder.parents[3] / "share/postgresql" / own.folder.parent.name / "extension"
    if (extensions / "pg_cron--1.5--1.6.sql").exists():
        return own
    if platform.freedesktop_os_release()["ID"] != "debian":
        raise SetupError("The tests need pg_cron 1.6. Use Debian 12, Ubuntu 24.04 or later.")
    root = install_once(f"postgres-{_CURRENT_VERSION}", _READY, _unpack_current, _cache())
    return Programs(root / "usr/lib/postgresql" / _CURRENT_VERSION / "bin")


def find_pgbouncer() -> Programs:
    if found := shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin"):
        return Programs(Path(found).parent)
    # Never installed, as that would start it on port 6432.
    root = install_once("pgbouncer", "usr/sbin/pgbouncer", lambda to: unpack_packages(to, "pgbouncer"), _cache())
    return Programs(root / "usr/sbin", search_paths(root))


def _cache() -> Path:
    """Root's servers run as another user, who cannot enter root's home."""
    return Path("/var/cache", user_cache().name) if is_root() else user_cache()


def _newest_with_pg_cron(root: Path) -> Path | None:
    versions = [library.parent.parent for library in root.glob("usr/lib/postgresql/[0-9]*/lib/pg_cron.so")]
    return max(versions, key=lambda version: float(version.name)) / "bin" if versions else None


def _has_debian_packages() -> bool:
    try:
        release = platform.freedesktop_os_release()
    except OSError:
        return False
    return "debian" in (release["ID"], *release.get("ID_LIKE", "").split())


def _system_packages() -> tuple[str, str]:
    with package_lists() as lists:
        server = next(name for name in lists.dependencies("postgresql") if re.fullmatch(r"postgresql-\d+", name))
    return server, f"{server}-cron"


def _unpack_current(root: Path) -> None:
    packages = f"postgresql-{_CURRENT_VERSION}", f"postgresql-{_CURRENT_VERSION}-cron"
    announce(f"Unpacking Debian 13's {', '.join(packages)} into {root}")
    with package_lists(_CURRENT_RELEASE) as lists:
        # The just-in-time compiler would be most of the download.
        libraries = [name for name in lists.missing(*packages) if re.match(r"z?lib(?!llvm|z3|.*perl)", name)]
        lists.unpack(root, *packages, *libraries)
    programs = root / "usr/lib/postgresql" / _CURRENT_VERSION
    (programs / "lib/llvmjit.so").unlink(missing_ok=True)
    (loader,) = library_folder(root).glob("ld-linux*")
    for program in list((programs / "bin").iterdir()):
        program.rename(f"{program}.real")
        program.write_text(_LAUNCHER.format(loader=loader, libraries=library_folder(root)))
        program.chmod(0o755)
    (root / _READY).touch()


def _install_without_a_cluster() -> None:
    # Left to itself, Debian's package creates a server on port 5432 and starts it at every boot.
    override = Path("/etc/postgresql-common/createcluster.d/dbjobs.conf")
    override.parent.mkdir(parents=True, exist_ok=True)
    override.write_text("create_main_cluster = false\n")
    try:
        install_packages(*_system_packages())
    finally:
        override.unlink(missing_ok=True)
