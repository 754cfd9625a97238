"""What only the server can refuse: the limits of its version, roles and encodings."""

from ..core.errors import DbJobsError
from ..core.platform import Expected, Found
from .catalog import Entries, Entry
from .client import Statement
from .facts import READ_SETTINGS, Facts
from .names import entry_name, split_role, with_role
from .schedules import needs_version
from .specs import JobDefinition


def check_version(job: JobDefinition, facts: Facts) -> None:
    for want in job.schedule:
        if (needed := needs_version(want["cron"])) > facts.release:
            raise DbJobsError(
                f"the schedule '{want['cron']}' needs pg_cron {needed[0]}.{needed[1]}, and the server has {facts.title}"
            )
    longest = len(entry_name(split_role(job.name)[0], len(job.schedule)).encode())
    if facts.name_bytes and longest > facts.name_bytes:
        raise DbJobsError(
            f"version {facts.version} of the extension cuts names at {facts.name_bytes} bytes; "
            f"shorten this one by {longest - facts.name_bytes}, or update pg_cron to 1.5 or later"
        )


def check_encoding(body: str, databases: set[str], facts: Facts) -> list[Statement]:
    """Returns statements that fail on a character which one of the databases lacks, as each run would."""
    others = {name: encoding for name, encoding in facts.other_encodings.items() if name in databases}
    if body.isascii():
        return []
    if others and facts.background_workers is not False:
        name, encoding = min(others.items())
        unsure = "" if facts.background_workers else f" If the server does not use them, {READ_SETTINGS}."
        raise DbJobsError(
            f"its SQL is not all ASCII, and pg_cron's background workers do not convert it from {facts.encoding} to "
            f"the {encoding} of the database {name}. Write such characters as escapes, as in U&'caf\\00e9'.{unsure}"
        )
    return [Statement("SELECT length(convert_to(%s, %s))", [body, encoding]) for encoding in set(others.values())]


def check_role(
    catalog: Entries, existing: Found[list[Entry]] | None, desired: Expected[JobDefinition], owner: str
) -> None:
    """A name is unique only within a role."""
    full_name = with_role(split_role(desired.definition.name)[0], owner)
    if existing is None and catalog.by_name(full_name):
        raise DbJobsError(
            f"the role {owner} has a job of this name, which is managed as '{full_name}'. "
            "Declare it under that name, or choose another."
        )
