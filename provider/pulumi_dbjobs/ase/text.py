"""How users' text is stored, so that neither ASE's parser nor the option syntax can alter it. A storage format."""

import re
from collections.abc import Iterator
from urllib.parse import quote, unquote

from ..core.errors import DbJobsError, Refused
from ..core.mark import Mark, split_mark, with_mark
from .layout import JOBS, SCHEDULES, SERVER_KEY
from .specs import IDENTIFIER

# Should `use` fail, the next batch would run in the wrong database, so the session ends there.
_IN_DATABASE = "use {0}\ngo\nif db_name() != '{0}' select syb_quit()\ngo\n"
PARTIAL = "[dbjobs:half]"
"""Opens the description while the SQL is rewritten, where the mark may not say `unfinished`."""
SCRATCH = "dbjobs scratch "
"""Opens the name of an object that is made only to see how the server stores it."""
_ESCAPE = r"%(?:2C|25|[01][0-9A-F])"


def command_text(database: str | None, sql: str) -> str:
    """The final line break keeps blanks at the end of the SQL from being stripped."""
    return (_IN_DATABASE.format(database) if database else "") + sql + "\n"


def split_command(text: str) -> tuple[str | None, str]:
    """The database and the SQL."""
    text = text.removesuffix("\n")
    use = re.match(f"use ({IDENTIFIER})\n", text)
    if use and text.startswith(opening := _IN_DATABASE.format(use[1])):
        return use[1], text.removeprefix(opening)
    return None, text


def pieces(text: str, size: int) -> Iterator[str]:
    """Parts of at most `size` bytes. None ends in a blank, which a column would strip, or holds a backslash before
    a line break, which a literal would drop. A script's placeholder for a secret opens a part, to stay whole."""
    for stretch in re.split(r"(?<=\\)(?=[\r\n])|(?<=[^ ])(?= *\$\{secret\.)", text):
        position = 0
        while position < len(stretch):
            piece = stretch[position : position + size].encode()[:size].decode(errors="ignore").rstrip(" ")
            if not piece:
                raise DbJobsError(f"ASE cannot store {size} blanks in a row in a job's SQL; use space(n) for them")
            yield piece
            position += len(piece)


def description_text(description: str, mark: Mark | None) -> str:
    """A comma would start another option, and has no escape of its own."""
    return with_mark(re.sub(rf"[,\x00-\x1f]|(?={_ESCAPE})%", lambda found: quote(found[0]), description), mark)


def split_description(text: str | None) -> tuple[str, Mark | None]:
    description, mark = split_mark(text or "")
    return re.sub(_ESCAPE, lambda found: unquote(found[0]), description.strip(" ")), mark


def check_whole(stored_description: str | None) -> None:
    description, mark = split_description(stored_description)
    if description.startswith(PARTIAL) or (mark and mark.unfinished):
        raise DbJobsError(
            "the job's description says that a deployment has not finished, so it may hold only part of its SQL; "
            "finish that with `pulumi up --refresh` first"
        )


def option(key: str, value: object) -> str:
    """Names are checked in the files too, but not those that come from a secret or from the server."""
    if "," in str(value):
        raise DbJobsError(f"'{value}' holds a comma, which Job Scheduler would read as another option; rename it")
    return f"{key}={value}"


def link_options(server: str | None, job: str, schedule: str) -> str:
    """As in SAP's own example, which names the server even where that is the scheduler's own."""
    options = {SERVER_KEY: server, JOBS.name_key: job, SCHEDULES.name_key: schedule}
    return ",".join(option(key, value) for key, value in options.items() if value)


def check_name(name: str, forbidden: str = ",=") -> None:
    if held := [character for character in forbidden if character in name]:
        raise Refused(f"cannot hold '{held[0]}' in Job Scheduler; use '-' or a blank instead", "name")


def check_object_name(name: str) -> None:
    check_name(name)
    if name[0].isdigit():
        raise Refused("cannot start with a digit in Job Scheduler, which reads a number as an id", "name")
